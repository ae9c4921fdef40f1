//! Finds the regions in which a work-item may wait for another. Lanes move in step, so one that
//! spins on a lock would keep its holder from releasing it.

use super::cost::Model;
use crate::analysis::loops::{LoopId, Loops};
use crate::ir::{Block, FuncId, Function, IdMap, Op, Terminator, Value};

pub(super) fn may_wait_for_another_item(
    Model { module, function, structure, .. }: &Model<'_>,
) -> bool {
    let is_atomic = |op| matches!(op, Op::Atomic(..));
    let callees: Vec<FuncId> =
        function.insts().filter_map(|value| function.op(value).callee()).collect();
    if !callees.is_empty() {
        let reached = module.reachable_functions(callees);
        if module.functions().any(|(id, callee)| reached[id] && callee.contains(is_atomic)) {
            return true;
        }
    }
    let loops = &structure.loops;
    if loops.is_empty() || !function.contains(is_atomic) {
        return false;
    }
    let (uses, defining_blocks) = (function.use_counts(), function.defining_blocks());
    // Whether each loop, or one around it, may go on for as long as an atomic says.
    let mut may_spin: IdMap<LoopId, bool> = IdMap::default();
    for id in loops.ids() {
        may_spin[id] = loops[id].parent.is_some_and(|parent| may_spin[parent])
            || !only_counts(function, loops, &defining_blocks, id);
    }
    let mut spinning = function.blocks().filter(|&it| loops.of(it).is_some_and(|id| may_spin[id]));
    spinning.any(|block| {
        function[block].insts.iter().any(|&value| is_atomic(function.op(value)) && uses[value] > 0)
    })
}

/// Whether a simple loop ends only where a counter with a fixed step meets a fixed bound.
fn only_counts(
    function: &Function,
    loops: &Loops,
    defining_blocks: &IdMap<Value, Option<Block>>,
    id: LoopId,
) -> bool {
    let is_fixed = |value: Value| defining_blocks[value].is_none_or(|it| !loops.contains(id, it));
    let (header, latch) = (loops[id].header, loops[id].latches[0]);
    let is_counted = |mut value: Value| {
        if matches!(function.op(value), Op::SExt | Op::ZExt | Op::Trunc) {
            value = function[value].args[0];
        }
        let (Op::Add, &[from, step]) = (function.op(value), &function[value].args[..]) else {
            return false;
        };
        let mut phis = function[header].phis.iter();
        is_fixed(step) && phis.any(|phi| phi.value == from && phi.input(latch) == Some(value))
    };
    // The test must run in every iteration, so it is the one that leads to the latch.
    let [(test, _)] = loops.exits(function, id)[..] else { return false };
    let Terminator::Branch(cond, yes, no) = function[test].terminator else { return false };
    let mut others = loops.blocks(id).iter().filter(|&&block| block != test);
    (yes == latch || no == latch)
        && others.all(|&block| !function[block].terminator.successors().contains(&latch))
        && matches!(function.op(cond), Op::Icmp(_))
        && function[cond].args.iter().all(|&arg| is_fixed(arg) || is_counted(arg))
}
