//! Runs several copies of a region in lockstep, for neighbours along one axis.
//!
//! Each instruction is made for every copy before the next is made for any, and one that does not
//! depend on the axis is made once. Work-items of a region may run in any order, so that is right
//! as long as the copies take the same branches. Where they may not, the code checks, and starts
//! again with one copy after another.

use crate::analysis::loops::Structure;
use crate::ir::{
    Block, Builder, Flags, FuncId, Function, IdMap, IntCond, Module, Op, Operands, Terminator,
    Type, Value,
};
use crate::passes::edit::copy::Copier;

/// The position of the local id in x among a region's parameters.
pub(super) const X: usize = 0;

/// Adds a variant that runs `count` neighbours in x of a region or packet, if they keep in step.
pub(super) fn side_by_side(module: &mut Module, id: FuncId, count: u8) -> Option<FuncId> {
    let source = &module[id];
    let structure = Structure::new(source);
    if !can_start_again(source, &structure, &own_values(source, &structure, X)) {
        return None;
    }
    let name = format!("{}.each{count}", source.name);
    let mut function = Function::new(name, &source.param_types(), Type::VOID);
    (function.width, function.narrower) = (count * source.width, Some(id));
    let (entry, x) = (function.add_block(), function.params()[X]);
    let mut b = Builder::new(&mut function, entry);
    let end = b.binary_imm(Op::Add, x, b.function.width.into());
    let in_turn = one_at_a_time(b.function, id, X, source.width, end);
    append(&mut b, source, X, count, in_turn);
    function.remove_unreachable_blocks();
    Some(module.add_function(function))
}

/// The values that differ between copies, or that each copy must compute for itself.
pub(super) fn own_values(
    function: &Function,
    structure: &Structure,
    axis: usize,
) -> IdMap<Value, bool> {
    let mut is_own: IdMap<Value, bool> = IdMap::with_capacity(function.value_capacity());
    is_own[function.params()[axis]] = true;
    function.for_each_use(|value| is_own[value] |= matches!(function.op(value), Op::SlotAddr(_)));
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in structure.cfg.order() {
            for phi in &function[block].phis {
                if !is_own[phi.value] && phi.incoming.iter().any(|edge| is_own[edge.1]) {
                    (is_own[phi.value], changed) = (true, true);
                }
            }
            for &value in &function[block].insts {
                let inst = &function[value];
                // The same store for each copy is made once.
                let is_plain_store =
                    matches!(inst.op, Op::Store(_)) && !inst.flags.contains(Flags::VOLATILE);
                let repeats = inst.has_effect() && !is_plain_store;
                if !is_own[value] && (repeats || inst.args.iter().any(|&it| is_own[it])) {
                    (is_own[value], changed) = (true, true);
                }
            }
        }
    }
    is_own
}

/// Whether copies can part only outside loops, where nothing visible has happened yet.
pub(super) fn can_start_again(
    function: &Function,
    structure: &Structure,
    is_own: &IdMap<Value, bool>,
) -> bool {
    let has_effect =
        |&block: &Block| function[block].insts.iter().any(|&it| function[it].has_effect());
    let mut is_late: IdMap<Block, bool> = IdMap::default();
    let mut pending: Vec<Block> = function.blocks().filter(has_effect).collect();
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut is_late[block], true) {
            pending.extend(function[block].terminator.successors());
        }
    }
    function.blocks().all(|block| {
        let may_part = function[block].terminator.operands().iter().any(|&cond| is_own[cond]);
        !may_part || (!is_late[block] && structure.loops.of(block).is_none())
    })
}

/// Goes on from the builder's block to `count` copies of `source`, which has the same parameters.
pub(super) fn append(
    b: &mut Builder<'_>,
    source: &Function,
    axis: usize,
    count: u8,
    in_turn: Block,
) {
    let (structure, params) = (Structure::new(source), b.function.params().to_vec());
    let is_own = own_values(source, &structure, axis);
    let mut copiers: Vec<Copier<'_>> = (0..count).map(|_| Copier::out_of(source)).collect();
    let step = if axis == X { source.width.into() } else { 1 };
    for (copier, number) in copiers.iter_mut().zip((0..).step_by(step)) {
        source.params().iter().zip(&params).for_each(|(&old, &new)| copier.bind(old, new));
        let (number, small) = (b.constant(Type::I32, number), Flags::NSW | Flags::NUW);
        let id = b.flagged(Op::Add, Type::I32, &[params[axis], number], small);
        copier.bind(source.params()[axis], id);
    }
    let mut starts: IdMap<Block, Option<Block>> = IdMap::default();
    for &block in structure.loops.order() {
        let start = b.function.add_block();
        b.function[start].cold = source[block].cold;
        starts[block] = Some(start);
    }
    let start_of = |block: Block| starts[block].expect("every block is reachable");
    b.jump(start_of(source.entry()));

    let mut ends: IdMap<Block, Option<Block>> = IdMap::default();
    for &block in structure.loops.order() {
        b.block = start_of(block);
        for value in source[block].values() {
            copy_for_all(b, source, &mut copiers, value, is_own[value]);
        }
        let mut terminator = source[block].terminator.clone();
        terminator.map_successors(start_of);
        for cond in terminator.operands_mut() {
            if is_own[*cond] {
                leave_unless_agreed(b, &mut copiers, *cond, in_turn);
            }
            *cond = copiers[0].value(b.function, *cond);
        }
        b.terminate(terminator);
        ends[block] = Some(b.block);
    }
    for &block in structure.loops.order() {
        for phi in &source[block].phis {
            for copier in &mut copiers[..if is_own[phi.value] { count.into() } else { 1 }] {
                for &(from, input) in &phi.incoming {
                    let [copy, input] = [phi.value, input].map(|it| copier.value(b.function, it));
                    let from = ends[from].expect("every block is reachable");
                    b.function.add_phi_input(start_of(block), copy, from, input);
                }
            }
        }
    }
}

/// Appends a phi or an instruction for each copy, or one for all of them.
fn copy_for_all(
    b: &mut Builder<'_>,
    source: &Function,
    copiers: &mut [Copier<'_>],
    value: Value,
    is_own: bool,
) {
    let mut shared = None;
    for copier in copiers {
        let copy = match shared {
            Some(copy) => copy,
            None if source.op(value) == Op::Phi => {
                b.loc = source[value].loc;
                b.phi(source.ty(value), &[])
            }
            None => {
                let copy = copier.copy_inst(b.function, value);
                b.place(copy)
            }
        };
        copier.bind(value, copy);
        shared = (!is_own).then_some(copy);
    }
}

/// Goes to `in_turn` unless a condition is the same in all copies.
fn leave_unless_agreed(
    b: &mut Builder<'_>,
    copiers: &mut [Copier<'_>],
    cond: Value,
    in_turn: Block,
) {
    let conds: Vec<Value> =
        copiers.iter_mut().map(|copier| copier.value(b.function, cond)).collect();
    let mut differ = b.constant(Type::BOOL, 0);
    for &other in &conds[1..] {
        let differs = b.binary(Op::Xor, conds[0], other);
        differ = b.binary(Op::Or, differ, differs);
    }
    let onward = b.new_block();
    b.branch(differ, in_turn, onward);
    b.block = onward;
}

/// Adds a block that calls `callee` in steps along an axis up to `end`, and then returns.
pub(super) fn one_at_a_time(
    function: &mut Function,
    callee: FuncId,
    axis: usize,
    step: u8,
    end: Value,
) -> Block {
    let (block, mut args) = (function.add_block(), function.params().to_vec());
    let mut b = Builder::new(function, block);
    b.repeat(&[args[axis]], |b, id| {
        args[axis] = id[0];
        b.inst(Op::Call(callee), Type::VOID, &args);
        let next = b.binary_imm(Op::Add, id[0], step.into());
        (Operands::from_slice(&[next]), b.icmp(IntCond::Ult, next, end))
    });
    b.terminate(Terminator::Return(None));
    block
}
