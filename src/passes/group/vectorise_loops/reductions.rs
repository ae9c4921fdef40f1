//! Finds the sums, minima and the like that a loop may keep in parts, one for each lane.
//!
//! A *fold* combines its parts with an associative operation. A [choice](super::choices) keeps the
//! values of one iteration, such as the least element and its position.

use rustc_hash::FxHashSet;

use super::Refusal;
use super::choices::{self, Choice};
use crate::analysis::counted_loop::CountedLoop;
use crate::ir::{Builder, Flags, Function, Op, Value};

/// Each is followed through the whole loop, so loops with more are left alone.
const MOST_CARRIED: usize = 16;

/// A phi of the header that is no counter.
#[derive(Clone, Copy, Debug)]
pub(super) struct Carried {
    pub(super) phi: Value,
    pub(super) start: Value,
    /// Its value at the end of an iteration.
    pub(super) next: Value,
}

/// A value that only gathers what the iterations give it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fold {
    pub(super) value: Carried,
    /// What combines two parts.
    pub(super) op: Op,
}

impl Fold {
    /// What each lane's part starts as, given the value that the whole starts as.
    pub(super) fn first_part(&self, b: &mut Builder<'_>, start: Value) -> Value {
        let ty = b.ty(start);
        match self.op {
            Op::Add | Op::Or | Op::Xor => b.constant(ty, 0),
            Op::And => b.constant(ty, u64::MAX),
            Op::Mul => b.constant(ty, 1),
            Op::FAdd => b.function.float_constant(ty, -0.0),
            Op::FMul => b.function.float_constant(ty, 1.0),
            // A minimum or maximum may meet a value any number of times.
            _ => start,
        }
    }
}

/// All that goes round a loop besides its counters.
#[derive(Debug, Default)]
pub(super) struct Reductions {
    pub(super) folds: Vec<Fold>,
    pub(super) choices: Vec<Choice>,
}

impl Reductions {
    /// The values, folds first. Their parts lie in memory in this order.
    pub(super) fn values(&self) -> impl Iterator<Item = Carried> + '_ {
        let chosen = self.choices.iter().flat_map(|choice| &choice.members);
        self.folds.iter().map(|fold| fold.value).chain(chosen.copied())
    }
}

const RECURRENCE: Refusal = "each iteration needs a result of the one before";

/// The reductions of a loop, if its header has no phis but these and counters.
pub(super) fn find(function: &Function, counted: &CountedLoop<'_>) -> Result<Reductions, Refusal> {
    let (mut found, mut others) = (Reductions::default(), Vec::new());
    let phis = function[counted.header].phis.iter();
    for phi in phis.filter(|phi| counted.counter(phi.value).is_none()) {
        let start = phi.input(counted.preheader).ok_or(RECURRENCE)?;
        let next = phi.input(counted.latch).ok_or(RECURRENCE)?;
        let (value, ty) = (Carried { phi: phi.value, start, next }, function.ty(next));
        if !ty.is_number() || found.folds.len() + others.len() == MOST_CARRIED {
            return Err(RECURRENCE);
        }
        match combining_op(function, counted, phi.value, next) {
            Ok(op) => found.folds.push(Fold { value, op }),
            Err(RECURRENCE) => others.push(value),
            Err(reason) => return Err(reason),
        }
    }
    found.choices = choices::find(function, counted, &others).ok_or(RECURRENCE)?;
    Ok(found)
}

/// The values of the loop that are computed from a phi within one iteration, with the phi itself.
pub(super) fn chain_of(
    function: &Function,
    counted: &CountedLoop<'_>,
    phi: Value,
) -> FxHashSet<Value> {
    let mut chain = FxHashSet::from_iter([phi]);
    loop {
        let before = chain.len();
        for &block in counted.blocks() {
            for merge in function[block].phis.iter().filter(|_| block != counted.header) {
                if merge.incoming.iter().any(|edge| chain.contains(&edge.1)) {
                    chain.insert(merge.value);
                }
            }
            for &value in &function[block].insts {
                if function[value].args.iter().any(|arg| chain.contains(arg)) {
                    chain.insert(value);
                }
            }
        }
        if chain.len() == before {
            return chain;
        }
    }
}

/// The one operation that extends the chain from `phi` to `next`, if nothing else looks at it.
fn combining_op(
    function: &Function,
    counted: &CountedLoop<'_>,
    phi: Value,
    next: Value,
) -> Result<Op, Refusal> {
    let (chain, ty) = (chain_of(function, counted, phi), function.ty(phi));
    if !chain.contains(&next) {
        return Err(RECURRENCE);
    }
    let (mut found, mut is_ordered) = (None, false);
    for &block in counted.blocks() {
        let data = &function[block];
        for merge in data.phis.iter().filter(|merge| merge.value != phi) {
            let linked = merge.incoming.iter().filter(|edge| chain.contains(&edge.1)).count();
            let expected = if chain.contains(&merge.value) { merge.incoming.len() } else { 0 };
            if linked != expected {
                return Err(RECURRENCE);
            }
        }
        for &value in data.insts.iter().filter(|value| chain.contains(value)) {
            let inst = &function[value];
            let linked: Vec<bool> = inst.args.iter().map(|arg| chain.contains(arg)).collect();
            let op = match (inst.op, &linked[..]) {
                (Op::Select, [false, true, true]) => continue,
                (Op::Sub, [true, false]) => Op::Add,
                (Op::FSub, [true, false]) | (Op::Fma, [false, false, true]) => Op::FAdd,
                (op, [true, false] | [false, true]) if is_associative(op) => op,
                _ => return Err(RECURRENCE),
            };
            if *found.get_or_insert(op) != op {
                return Err(RECURRENCE);
            }
            is_ordered |= ty.is_float() && !inst.flags.contains(Flags::FAST);
        }
        if data.terminator.operands().iter().any(|operand| chain.contains(operand)) {
            return Err(RECURRENCE);
        }
    }
    if is_ordered {
        return Err("its floats must be combined in order; -cl-fast-relaxed-math lifts that");
    }
    found.ok_or(RECURRENCE)
}

/// For floats, that holds only up to rounding.
fn is_associative(op: Op) -> bool {
    use Op::*;
    matches!(op, Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax | FAdd | FMul)
}
