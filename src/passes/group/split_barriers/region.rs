//! Makes a function of one region.
//!
//! Its parameters are the three local ids, and then whatever it needs from the driver. It loads
//! saved values where it uses them, and stores what later regions need on its way out.

use rustc_hash::FxHashMap;

use super::Plan;
use super::crossing::Crossing;
use super::item_memory::Cursor;
use crate::ir::{
    Block, Builder, Flags, Function, Inst, IntCond, Loc, Op, Operands, Query, Scalar, SlotId,
    Space, Terminator, Type, Value,
};
use crate::passes::scalar::remove_dead_code;

/// Something that a region gets from the driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Capture {
    /// What an operation with no operands gives the driver: an argument, a query or an address.
    Fact(Op, Type),
    /// A shared value of the kernel.
    Shared(Value),
    /// Where to put a shared value.
    Output(Value),
    /// Where to put the number of the next region.
    Next,
}

/// The place of an item that has returned. It is later than any other.
pub(super) const FINISHED: u64 = u32::MAX as u64;

/// A region as a function.
pub(super) struct Outlined {
    pub(super) function: Function,
    pub(super) captures: Vec<Capture>,
    /// The regions that it can go on to. `None` is the end of the kernel.
    pub(super) successors: Vec<Option<usize>>,
    /// Whether it is the same for every item, and changes nothing but shared values.
    pub(super) runs_once: bool,
}

pub(super) fn outline(plan: &Plan<'_>, index: usize) -> Outlined {
    let mut function =
        Function::new(format!("{}.region{index}", plan.kernel.name), &[Type::I32; 3], Type::VOID);
    let entry = function.add_block();
    let mut outliner = Outliner {
        plan,
        index,
        b: Builder::new(&mut function, entry),
        entry,
        captures: Vec::new(),
        params: FxHashMap::default(),
        values: FxHashMap::default(),
        fetched: FxHashMap::default(),
        blocks: FxHashMap::default(),
        slots: FxHashMap::default(),
        exits: Vec::new(),
        cursor: None,
    };
    outliner.run();
    let successors = outliner.exits.iter().map(|exit| exit.next).collect();
    let captures = outliner.captures;
    remove_dead_code::run(&mut function);
    let runs_once = is_same_for_all(&function, &captures);
    Outlined { function, captures, successors, runs_once }
}

/// Whether a region ignores which item it runs for, and only writes to the driver's variables.
fn is_same_for_all(function: &Function, captures: &[Capture]) -> bool {
    let ids = &function.params()[..3];
    let mut uses_id = function.contains(|op| matches!(op, Op::Query(..)));
    function.for_each_use(|value| uses_id |= ids.contains(&value));
    let is_output = |address: Value| match function.op(address) {
        Op::Param(position) => {
            matches!(captures[position as usize - ids.len()], Capture::Output(_) | Capture::Next)
        }
        _ => false,
    };
    let mut effects =
        function.insts().map(|value| &function[value]).filter(|inst| inst.has_effect());
    !uses_id && effects.all(|inst| matches!(inst.op, Op::Store(_)) && is_output(inst.args[0]))
}

/// The block through which a region goes on to one other.
struct Exit {
    next: Option<usize>,
    block: Block,
    sources: Vec<Block>,
}

struct Outliner<'a> {
    plan: &'a Plan<'a>,
    index: usize,
    b: Builder<'a>,
    entry: Block,
    captures: Vec<Capture>,
    params: FxHashMap<Capture, Value>,
    /// The copies of the values that the region defines.
    values: FxHashMap<Value, Value>,
    /// Values from other regions, as each block has loaded or computed them.
    fetched: FxHashMap<(Block, Value), Value>,
    blocks: FxHashMap<Block, Block>,
    slots: FxHashMap<SlotId, SlotId>,
    exits: Vec<Exit>,
    cursor: Option<Cursor>,
}

impl Outliner<'_> {
    fn run(&mut self) {
        let kernel = self.plan.kernel;
        let blocks = &self.plan.regions.list[self.index].blocks;
        // 1. Copy the blocks. A value from another region is fetched where it is used.
        for &block in blocks {
            let copy = self.b.function.add_block();
            self.b.function[copy].cold = kernel[block].cold;
            self.b.function[copy].unroll = kernel[block].unroll;
            self.blocks.insert(block, copy);
        }
        self.enter(self.blocks[&blocks[0]]);
        blocks.iter().for_each(|&block| self.copy_block(block));
        // 2. Give the phis their inputs, which all exist by now.
        for &block in &blocks[1..] {
            for (position, phi) in kernel[block].phis.iter().enumerate() {
                let incoming = self.phi_inputs(phi.incoming.iter().copied());
                self.b.function[self.blocks[&block]].phis[position].incoming = incoming.into();
            }
        }
        // 3. On each way out, store what the next region needs.
        (0..self.exits.len()).for_each(|exit| self.leave(exit));
        // 4. Take from the driver what only a kernel can ask.
        self.capture_queries();
    }

    /// Sends away the items that are at another place.
    fn enter(&mut self, start: Block) {
        let Some(places) = self.plan.places.filter(|_| self.index != 0) else {
            return self.b.jump(start);
        };
        let place = self.load_saved(places, Type::I32);
        let here = self.b.icmp_imm(IntCond::Eq, place, self.plan.place(Some(self.index)));
        let away = self.b.new_block();
        self.b.function[away].terminator = Terminator::Return(None);
        self.b.branch(here, start, away);
    }

    fn copy_block(&mut self, block: Block) {
        let (kernel, regions) = (self.plan.kernel, &self.plan.regions);
        self.b.block = self.blocks[&block];
        if regions.starting_at(block).is_none() {
            for phi in &kernel[block].phis {
                let copy = self.b.phi(kernel.ty(phi.value), &[]);
                self.b.function[copy].loc = kernel[phi.value].loc;
                self.values.insert(phi.value, copy);
            }
        }
        for &value in
            kernel[block].insts.iter().filter(|&&value| !matches!(kernel.op(value), Op::Barrier(_)))
        {
            let copy = self.copy_inst(value);
            self.values.insert(value, copy);
        }
        let mut terminator = match &kernel[block].terminator {
            Terminator::Return(_) | Terminator::Unreachable => {
                Terminator::Jump(self.exit(None, block))
            }
            other => {
                let mut copy = other.clone();
                copy.map_successors(|to| match regions.starting_at(to) {
                    Some(next) => self.exit(Some(next), block),
                    None => self.blocks[&to],
                });
                copy
            }
        };
        terminator.operands_mut().iter_mut().for_each(|operand| *operand = self.get(*operand));
        self.b.terminate(terminator);
    }

    fn copy_inst(&mut self, value: Value) -> Value {
        let inst = &self.plan.kernel[value];
        let args: Operands = inst.args.iter().map(|&arg| self.get(arg)).collect();
        let copy = self.b.function.add_inst(Inst { args, ..inst.clone() });
        self.b.place(copy)
    }

    fn exit(&mut self, next: Option<usize>, from: Block) -> Block {
        let position = self.exits.iter().position(|exit| exit.next == next).unwrap_or_else(|| {
            self.exits.push(Exit { next, block: self.b.function.add_block(), sources: Vec::new() });
            self.exits.len() - 1
        });
        let exit = &mut self.exits[position];
        if exit.sources.last() != Some(&from) {
            exit.sources.push(from);
        }
        exit.block
    }

    fn phi_inputs(&mut self, edges: impl Iterator<Item = (Block, Value)>) -> Vec<(Block, Value)> {
        let inputs = edges.map(|(from, input)| {
            self.b.block = self.blocks[&from];
            (self.b.block, self.get(input))
        });
        inputs.collect()
    }

    /// Fills an exit block: stores what the next region needs, and says which region that is.
    fn leave(&mut self, exit: usize) {
        let Plan { kernel, regions, crossings, .. } = self.plan;
        let (next, block) = (self.exits[exit].next, self.exits[exit].block);
        let sources = std::mem::take(&mut self.exits[exit].sources);
        let mut outputs = Vec::new();
        if let Some(next) = next {
            let phis: FxHashMap<_, _> = kernel[regions.list[next].start()]
                .phis
                .iter()
                .map(|phi| (phi.value, phi))
                .collect();
            for &value in &crossings.live[next] {
                let Some(phi) = phis.get(&value) else {
                    outputs
                        .extend(self.values.get(&value).map(|&defined_here| (value, defined_here)));
                    continue;
                };
                let edges: Vec<_> =
                    sources.iter().filter_map(|&from| Some((from, phi.input(from)?))).collect();
                if !edges.iter().all(|edge| self.is_in_place(edge.1, value)) {
                    let incoming = self.phi_inputs(edges.into_iter());
                    let merged = match incoming[..] {
                        [(_, only)] => only,
                        _ => self.b.function.add_phi(block, kernel.ty(value), &incoming),
                    };
                    if incoming.len() > 1 {
                        self.b.function[merged].loc = kernel[value].loc;
                    }
                    outputs.push((value, merged));
                }
            }
        }

        self.b.block = block;
        for (value, computed) in outputs {
            self.b.loc = kernel[value].loc;
            if let Crossing::Saved(offset) = crossings.how[value] {
                self.store_saved(offset, computed);
            } else {
                let output = self.capture(Capture::Output(value));
                self.b.store(output, computed);
            }
        }
        self.b.loc = Loc::default();
        if let Some(places) = self.plan.places {
            let place = self.b.constant(Type::I32, self.plan.place(next));
            self.store_saved(places, place);
        } else if self.exits.len() > 1 {
            let (output, number) =
                (self.capture(Capture::Next), self.b.constant(Type::I32, exit as u64));
            self.b.store(output, number);
        }
        self.b.terminate(Terminator::Return(None));
    }

    /// Whether a phi's array already holds its input.
    fn is_in_place(&self, input: Value, phi: Value) -> bool {
        let how = &self.plan.crossings.how;
        matches!(how[phi], Crossing::Saved(_))
            && how[input] == how[phi]
            && !self.values.contains_key(&input)
    }

    /// A value of the kernel, at the builder's place.
    fn get(&mut self, value: Value) -> Value {
        let kernel = self.plan.kernel;
        let (op, ty) = (kernel.op(value), kernel.ty(value));
        match op {
            Op::Param(_) => return self.capture_for(value, Capture::Fact(op, ty)),
            Op::GlobalAddr(_) if ty.space() == Some(Space::Local) => {
                return self.capture(Capture::Fact(op, ty));
            }
            Op::SlotAddr(slot) => {
                let function = &mut *self.b.function;
                let copy = *self
                    .slots
                    .entry(slot)
                    .or_insert_with(|| function.add_slot(kernel[slot].size, kernel[slot].align));
                return function.slot_addr(copy);
            }
            _ => {}
        }
        let known =
            self.values.get(&value).or_else(|| self.fetched.get(&(self.b.block, value))).copied();
        if let Some(known) = known.or_else(|| self.b.function.import(kernel, value)) {
            return known;
        }
        let fetched = match self.plan.crossings.how[value] {
            Crossing::Saved(offset) => {
                let outer = std::mem::replace(&mut self.b.loc, kernel[value].loc);
                let loaded = self.load_saved(offset, ty);
                self.b.loc = outer;
                loaded
            }
            // The budget for recomputing bounds this recursion.
            Crossing::Recomputed => self.copy_inst(value),
            Crossing::Shared | Crossing::Local => self.capture_for(value, Capture::Shared(value)),
        };
        self.fetched.insert((self.b.block, value), fetched);
        fetched
    }

    /// The parameter that brings a value of the kernel.
    fn capture_for(&mut self, value: Value, capture: Capture) -> Value {
        let param = self.capture(capture);
        self.b.function.note_successor(self.plan.kernel[value].loc, param);
        param
    }

    fn capture(&mut self, capture: Capture) -> Value {
        let ty = match capture {
            Capture::Fact(_, ty) => ty,
            Capture::Shared(value) => self.plan.kernel.ty(value),
            Capture::Output(_) | Capture::Next => Type::ptr(Space::Private),
        };
        *self.params.entry(capture).or_insert_with(|| {
            self.captures.push(capture);
            self.b.function.add_param(ty)
        })
    }

    fn element(&mut self, offset: u64, ty: Type) -> Value {
        let make = || Cursor::new(&mut Builder::new(self.b.function, self.entry), self.plan.size);
        let cursor = *self.cursor.get_or_insert_with(make);
        cursor.element(&mut self.b, offset, ty)
    }

    fn load_saved(&mut self, offset: u64, ty: Type) -> Value {
        let stored = if ty.is_bool() { ty.with_scalar(Scalar::I8) } else { ty };
        let at = self.element(offset, stored);
        let loaded =
            self.b.flagged(Op::Load(stored.scalar().bytes()), stored, &[at], Flags::SPECULATIVE);
        if ty.is_bool() { self.b.icmp_imm(IntCond::Ne, loaded, 0) } else { loaded }
    }

    fn store_saved(&mut self, offset: u64, value: Value) {
        let stored =
            if self.b.ty(value).is_bool() { self.b.resize_signed(value, Type::I8) } else { value };
        let ty = self.b.ty(stored);
        let at = self.element(offset, ty);
        self.b.flagged(
            Op::Store(ty.scalar().bytes()),
            Type::VOID,
            &[at, stored],
            Flags::SPECULATIVE,
        );
    }

    /// Replaces what only a kernel can ask with parameters.
    fn capture_queries(&mut self) {
        let mut replaced = crate::ir::Replacements::default();
        for block in self.b.function.blocks().collect::<Vec<_>>() {
            let mut insts = std::mem::take(&mut self.b.function[block].insts);
            insts.retain(|&value| match self.b.function.op(value) {
                Op::Query(Query::LocalId, dimension) => {
                    let id = self.b.function.params()[usize::from(dimension)];
                    self.b.function.overwrite(value, Op::ZExt, Type::I64, &[id]);
                    true
                }
                // Only `pack-sub-groups` leaves this, and it answers it.
                Op::Query(Query::SubGroupLocalId, _) => true,
                op @ (Op::Query(..) | Op::ArgumentSize(_) | Op::ItemMemory | Op::Services) => {
                    replaced.insert(value, self.capture(Capture::Fact(op, self.b.ty(value))));
                    false
                }
                _ => true,
            });
            self.b.function[block].insts = insts;
        }
        replaced.apply(self.b.function);
    }
}
