//! Which loops are worth unrolling.

use super::MOST_TRIPS;
use crate::analysis::alias::{base_and_offset, root};
use crate::analysis::loops::{LoopId, Loops, Structure};
use crate::analysis::trips::{self, Trips};
use crate::ir::{Block, Function, IdMap, Op, SlotId, Space, Terminator, Traits, Unroll, Value};
use crate::passes::budgets::LARGEST_SLOT;

/// The most instructions that unrolling may leave of a loop: of any loop, of one whose unrolling
/// decides a branch, and of one whose unrolling lets a private array be promoted.
const PLAIN_LIMIT: usize = 96;
const DECIDING_LIMIT: usize = 256;
const PROMOTING_LIMIT: usize = 3000;

/// The same for a loop whose hint asks for it.
const HINTED_LIMIT: usize = 512;

/// What a loop and those inside it contain.
#[derive(Clone, Copy, Default)]
struct Contents {
    /// All instructions, and a measure of those that would not fold away.
    size: usize,
    cost: usize,
    is_convergent: bool,
    /// Whether it indexes a private array that unrolling could free.
    indexes_array: bool,
    /// Whether a branch in its own body depends only on its counter.
    decides_branch: bool,
    has_chosen_loop: bool,
}

/// The headers of loops to unroll, none inside another.
pub(super) fn choose(
    function: &Function,
    structure: &Structure,
    budget: &mut usize,
) -> Vec<(Block, Trips)> {
    let loops = &structure.loops;
    let mut counts: IdMap<LoopId, Option<Trips>> = IdMap::default();
    let hint = |id: LoopId| function[loops[id].header].unroll;
    for id in loops.ids() {
        // A loop that runs once is no loop, whatever its hint.
        let most = if hint(id) == Some(Unroll::Never) { 1 } else { MOST_TRIPS };
        counts[id] = trips::count(function, structure, id, most);
    }
    if loops.ids().all(|id| counts[id].is_none()) {
        return Vec::new();
    }
    let mut contents = measure(function, structure, &foldable(function, structure, &counts));
    let mut chosen = Vec::new();
    for id in loops.ids().rev() {
        let mut inner = contents[id];
        let is_wanted = match hint(id) {
            Some(Unroll::By(factor)) => counts[id].is_some_and(|it| it.count <= factor as usize),
            other => other == Some(Unroll::Fully),
        };
        let limit = match inner {
            Contents { indexes_array: true, .. } => PROMOTING_LIMIT,
            _ if is_wanted => HINTED_LIMIT,
            Contents { decides_branch: true, .. } if loops[id].is_innermost => DECIDING_LIMIT,
            _ if loops[id].is_innermost => PLAIN_LIMIT,
            _ => 0,
        };
        if let Some(trips) = counts[id].filter(|_| !inner.has_chosen_loop) {
            let growth = inner.size * (trips.count - 1);
            let pays = inner.cost * trips.count <= limit && !inner.is_convergent;
            if trips.count == 1 || (pays && growth <= *budget) {
                *budget -= growth;
                inner.has_chosen_loop = true;
                chosen.push((loops[id].header, trips));
            }
        }
        if let Some(parent) = loops[id].parent {
            let outer = &mut contents[parent];
            outer.size += inner.size;
            outer.cost += inner.cost;
            outer.is_convergent |= inner.is_convergent;
            outer.indexes_array |= inner.indexes_array;
            outer.has_chosen_loop |= inner.has_chosen_loop;
        }
    }
    chosen
}

/// The values that would be constants, or constant places in an object, with every loop that can
/// be unrolled unrolled.
fn foldable(
    function: &Function,
    Structure { loops, .. }: &Structure,
    counts: &IdMap<LoopId, Option<Trips>>,
) -> IdMap<Value, bool> {
    let mut folds: IdMap<Value, bool> = IdMap::with_capacity(function.value_capacity());
    let is_fixed = |folds: &IdMap<Value, bool>, value: Value| {
        let op = function.op(value);
        folds[value] || (op.is_floating() && !matches!(op, Op::Param(_)))
    };
    for &block in loops.order() {
        // An inner loop may get its count once the loop around it is unrolled.
        if let Some(id) = loops.headed_by(block)
            && (counts[id].is_some() || may_get_count(function, loops, id, |v| is_fixed(&folds, v)))
        {
            for phi in &function[block].phis {
                folds[phi.value] = phi.incoming.iter().all(|&(from, input)| {
                    let inst = &function[input];
                    let steps = inst.args.len() == 2
                        && inst.op.is_lanewise()
                        && inst.args.iter().all(|&a| a == phi.value || is_fixed(&folds, a));
                    if loops.contains(id, from) { steps } else { is_fixed(&folds, input) }
                });
            }
        }
        for &value in &function[block].insts {
            let inst = &function[value];
            let can_fold = match inst.op {
                Op::Load(_) => function.ty(inst.args[0]).space() == Some(Space::Constant),
                op => op.is_lanewise() || op == Op::Bitcast,
            };
            folds[value] = can_fold && inst.args.iter().all(|&arg| is_fixed(&folds, arg));
        }
    }
    folds
}

/// Whether a nested loop's test compares with something that is fixed.
fn may_get_count(
    function: &Function,
    loops: &Loops,
    id: LoopId,
    is_fixed: impl Fn(Value) -> bool,
) -> bool {
    let Terminator::Branch(cond, ..) = function[loops[id].latches[0]].terminator else {
        return false;
    };
    loops[id].parent.is_some() && function[cond].args.iter().any(|&arg| is_fixed(arg))
}

fn measure(
    function: &Function,
    Structure { loops, .. }: &Structure,
    folds: &IdMap<Value, bool>,
) -> IdMap<LoopId, Contents> {
    let stays_in_memory = slots_that_stay(function, folds);
    let mut contents: IdMap<LoopId, Contents> = IdMap::default();
    for &block in loops.order() {
        let Some(id) = loops.of(block) else { continue };
        let found = &mut contents[id];
        found.size += 1 + function[block].phis.len() + function[block].insts.len();
        found.cost += usize::from(block != loops[id].header) * 4;
        if let Terminator::Branch(cond, yes, no) = function[block].terminator {
            found.decides_branch |=
                folds[cond] && loops.contains(id, yes) && loops.contains(id, no);
        }
        for &value in &function[block].insts {
            let inst = &function[value];
            let is_promotable = inst.args.first().is_some_and(|&first| {
                slot_of(function, first).is_some_and(|slot| !stays_in_memory[slot])
            });
            found.is_convergent |= is_convergent(inst.op);
            found.indexes_array |= is_promotable && is_indexed(function, inst.args[0]);
            found.cost += match inst.op {
                _ if folds[value] || is_promotable => 0,
                Op::PtrAdd => 0,
                Op::Builtin(_) | Op::Convert(..) => 12,
                op if op.is_pure() || matches!(op, Op::Load(_) | Op::Store(_)) => 1,
                _ => 24,
            };
        }
    }
    contents
}

/// A function that is still called has no barriers or collectives.
fn is_convergent(op: Op) -> bool {
    op.traits().contains(Traits::CONVERGENT) && !matches!(op, Op::Call(_))
}

/// The slot that a pointer points into.
fn slot_of(function: &Function, pointer: Value) -> Option<SlotId> {
    match function.ty(pointer).is_ptr().then(|| function.op(root(function, pointer)))? {
        Op::SlotAddr(slot) => Some(slot),
        _ => None,
    }
}

fn is_indexed(function: &Function, pointer: Value) -> bool {
    let (base, _) = base_and_offset(function, pointer);
    !matches!(function.op(base), Op::SlotAddr(_))
}

/// The slots that no unrolling would let `split-aggregates` take.
fn slots_that_stay(function: &Function, folds: &IdMap<Value, bool>) -> IdMap<SlotId, bool> {
    let mut stays: IdMap<SlotId, bool> = IdMap::default();
    for value in function.insts() {
        let inst = &function[value];
        for (position, &arg) in inst.args.iter().enumerate() {
            let Some(slot) = slot_of(function, arg) else { continue };
            let is_followed = match inst.op {
                Op::PtrAdd | Op::Bitcast => folds[value],
                Op::Load(_) | Op::Store(_) => position == 0,
                Op::Copy | Op::Fill => function.as_const(inst.args[2]).is_some(),
                _ => false,
            };
            stays[slot] |= !is_followed || function[slot].size > LARGEST_SLOT;
        }
    }
    stays
}
