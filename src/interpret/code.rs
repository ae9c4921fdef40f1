//! A function decoded into a flat list of steps over numbered registers.
//!
//! A register holds one lane, and a value has as many consecutive registers as lanes. Blocks are
//! laid out in [`Loops::order`], so a lower step number means "earlier" to the scheduler.

use rustc_hash::FxHashMap;

use super::program::{Program, Site, scope_of};
use crate::analysis::loops::{LoopId, Loops, Structure};
use crate::ir::{Block, FuncId, Function, Id, IdMap, Op, Scalar, SlotId, Terminator, Value};

/// One instruction or transfer of control.
pub(super) struct Step {
    pub(super) action: Action,
    /// The instruction, or for a transfer of control the value that steers it.
    pub(super) value: Value,
    /// The first register of the result.
    pub(super) to: usize,
    /// The lanes of the result.
    pub(super) lanes: usize,
    /// The first register of each of the first three operands.
    pub(super) args: [usize; 3],
}

/// What a step does. Targets are labels.
pub(super) enum Action {
    /// A lane-wise operation, with the types of its result and first operand.
    Lanewise(Op, Scalar, Scalar),
    /// A `select` between whole values.
    Choose,
    /// Fills the result from these registers.
    Gather(Box<[usize]>),
    /// Any other operation that needs only its operands.
    Evaluate,
    /// An operation that needs memory or the launch, but no other work-item.
    Effect,
    Call(FuncId),
    ForEachItem(FuncId),
    /// A barrier or collective.
    Wait,
    /// The end of an iteration, where a sub-group gathers before it goes on to the next step.
    Rejoin,
    /// Makes the moves, each as destination and source, in order, and then jumps.
    Jump(Box<[(usize, usize)]>, usize),
    Branch(usize, usize),
    /// The cases are sorted.
    Switch(Box<[(u64, usize)]>, usize),
    /// Gives the lanes of the first operand, or with no lanes zero.
    Return,
}

pub(super) struct Code {
    pub(super) function: FuncId,
    pub(super) steps: Box<[Step]>,
    /// The step that each label stands for.
    pub(super) labels: Box<[usize]>,
    /// The first register of each value.
    pub(super) registers: IdMap<Value, usize>,
    pub(super) register_count: usize,
    /// What the lowest registers hold from the start of a call.
    pub(super) constants: Box<[u64]>,
    /// The slots that are used, each with the register for its address.
    pub(super) slots: Box<[(SlotId, usize)]>,
}

const UNASSIGNED: usize = usize::MAX;

impl Code {
    pub(super) fn new(program: &Program, id: FuncId) -> Self {
        let function = &program.module[id];
        let loops = Structure::new(function).loops;
        let mut decoder = Decoder {
            function,
            loops: &loops,
            steps: Vec::with_capacity(function.size()),
            labels: vec![0; function.block_capacity()],
            rejoins: FxHashMap::default(),
            registers: IdMap::filled(UNASSIGNED, function.value_capacity()),
            register_count: 0,
        };
        let (constants, slots) = decoder.assign_registers(program);
        decoder.find_rejoins(program);
        loops.order().iter().for_each(|&block| decoder.block(block));
        Self {
            function: id,
            steps: decoder.steps.into(),
            labels: decoder.labels.into(),
            registers: decoder.registers,
            register_count: decoder.register_count.max(1),
            constants: constants.into(),
            slots: slots.into(),
        }
    }

    pub(super) fn site(&self, step: &Step) -> Site {
        Site { function: self.function, value: step.value }
    }
}

struct Decoder<'a> {
    function: &'a Function,
    loops: &'a Loops,
    steps: Vec<Step>,
    /// The first labels are the blocks' ids.
    labels: Vec<usize>,
    /// The label of the end of each loop in which a sub-group waits.
    rejoins: FxHashMap<LoopId, usize>,
    registers: IdMap<Value, usize>,
    register_count: usize,
}

impl Decoder<'_> {
    fn assign(&mut self, value: Value) {
        self.registers[value] = self.register_count;
        self.register_count += self.function.ty(value).lanes();
    }

    fn assign_registers(&mut self, program: &Program) -> (Vec<u64>, Vec<(SlotId, usize)>) {
        let function = self.function;
        let (mut constants, mut slots) = (Vec::new(), Vec::new());
        function.for_each_use(|value| {
            if self.registers[value] != UNASSIGNED {
                return;
            }
            match function.op(value) {
                Op::Const(_) | Op::ConstVector => {
                    constants.extend(function.as_lanes(value).unwrap_or_default());
                }
                Op::GlobalAddr(global) => constants.push(program.variables[global]),
                Op::SlotAddr(slot) => {
                    slots.push((slot, constants.len()));
                    constants.push(0);
                }
                _ => return,
            }
            self.assign(value);
        });
        function.params().iter().for_each(|&param| self.assign(param));
        for block in function.blocks() {
            function[block].values().for_each(|value| self.assign(value));
        }
        (constants, slots)
    }

    fn find_rejoins(&mut self, program: &Program) {
        let (function, loops) = (self.function, self.loops);
        let waits = |&inst: &Value| program.waits_for_sub_group(function.op(inst));
        for block in function.blocks().filter(|&block| function[block].insts.iter().any(waits)) {
            for id in loops.around(block) {
                if self.rejoins.contains_key(&id) {
                    break;
                }
                let label = self.new_label();
                self.rejoins.insert(id, label);
            }
        }
    }

    fn new_label(&mut self) -> usize {
        self.labels.push(0);
        self.labels.len() - 1
    }

    fn block(&mut self, block: Block) {
        let (function, loops) = (self.function, self.loops);
        self.labels[block.index()] = self.steps.len();
        function[block].insts.iter().for_each(|&inst| self.inst(inst));
        self.terminator(block);
        for id in loops.around(block).take_while(|&id| loops.blocks(id).last() == Some(&block)) {
            if let Some(&label) = self.rejoins.get(&id) {
                self.labels[label] = self.steps.len();
                self.control(Action::Rejoin, None);
                self.control(Action::Jump(Box::default(), loops[id].header.index()), None);
            }
        }
    }

    fn inst(&mut self, value: Value) {
        let inst = &self.function[value];
        let register = |position| inst.args.get(position).map(|&arg| self.registers[arg]);
        // A missing operand reads as the first, whose registers cover every lane.
        let args = [0, 1, 2].map(|position| register(position).or(register(0)).unwrap_or(0));
        let source = inst.args.first().map_or(inst.ty, |&arg| self.function.ty(arg));
        let lanes = inst.ty.lanes();
        let action = match inst.op {
            Op::Select if !source.is_vector() => Action::Choose,
            op if op.is_lanewise() => Action::Lanewise(op, inst.ty.scalar(), source.scalar()),
            Op::Splat => Action::Gather(vec![args[0]; lanes].into()),
            Op::Build => Action::Gather((0..lanes).filter_map(register).collect()),
            Op::Extract(lane) => Action::Gather([args[0] + usize::from(lane)].into()),
            Op::Bitcast if source.lanes() == lanes => {
                Action::Gather((args[0]..args[0] + lanes).collect())
            }
            Op::Bitcast | Op::MaskBits | Op::Any | Op::All | Op::Machine(_) => Action::Evaluate,
            Op::Call(callee) => Action::Call(callee),
            Op::ForEachItem(region) => Action::ForEachItem(region),
            op if scope_of(op).is_some() => Action::Wait,
            _ => Action::Effect,
        };
        self.steps.push(Step { action, value, to: self.registers[value], lanes, args });
    }

    fn control(&mut self, action: Action, operand: Option<Value>) {
        let (register, lanes) =
            operand.map_or((0, 0), |used| (self.registers[used], self.function.ty(used).lanes()));
        let value = operand.unwrap_or(Value::new(0));
        self.steps.push(Step { action, value, to: 0, lanes, args: [register; 3] });
    }

    fn terminator(&mut self, block: Block) {
        let terminator = &self.function[block].terminator;
        // Each edge of a branch is a step of its own, which sets the target's phis.
        let targets = terminator.successors();
        let first_label = self.labels.len();
        let label = |to: &Block| {
            let position = targets.binary_search(to).ok();
            first_label + position.or(targets.iter().position(|found| found == to)).unwrap_or(0)
        };
        match terminator {
            Terminator::Jump(to) => return self.edge(block, *to, &[]),
            Terminator::JumpWith(to, values) => return self.edge(block, *to, values),
            Terminator::Branch(cond, yes, no) => {
                self.control(Action::Branch(label(yes), label(no)), Some(*cond));
            }
            Terminator::Switch(selector, cases, default) => {
                let mut cases: Vec<_> = cases.iter().map(|(bits, to)| (*bits, label(to))).collect();
                cases.sort_by_key(|case| case.0);
                cases.dedup_by_key(|case| case.0);
                self.control(Action::Switch(cases.into(), label(default)), Some(*selector));
            }
            Terminator::Return(value) => self.control(Action::Return, *value),
            Terminator::Unreachable => self.control(Action::Return, None),
        }
        for to in targets {
            self.labels.push(self.steps.len());
            self.edge(block, to, &[]);
        }
    }

    fn edge(&mut self, from: Block, to: Block, values: &[Value]) {
        let target = &self.function[to];
        let phis = target.phis.iter().filter_map(|phi| Some((phi.value, phi.input(from)?)));
        let mut moves = Vec::new();
        for (set, input) in phis.chain(target.params.iter().copied().zip(values.iter().copied())) {
            let (to, from) = (self.registers[set], self.registers[input]);
            moves.extend((0..self.function.ty(set).lanes()).map(|lane| (to + lane, from + lane)));
        }
        let repeated = self.loops.headed_by(to).filter(|&id| self.loops.contains(id, from));
        let label = repeated.and_then(|id| self.rejoins.get(&id).copied()).unwrap_or(to.index());
        let moves = self.in_sequence(moves);
        self.control(Action::Jump(moves.into(), label), None);
    }

    /// Turns moves that happen at once, to consecutive registers, into moves that happen in turn.
    fn in_sequence(&mut self, moves: Vec<(usize, usize)>) -> Vec<(usize, usize)> {
        let first = moves.first().map_or(0, |step| step.0);
        if !moves.iter().any(|&(to, from)| (first..to).contains(&from)) {
            return moves;
        }
        let spare = self.register_count..;
        self.register_count += moves.len();
        let saves = moves.iter().zip(spare.clone()).map(|(step, spare)| (spare, step.1));
        saves.chain(moves.iter().zip(spare).map(|(step, spare)| (step.0, spare))).collect()
    }
}
