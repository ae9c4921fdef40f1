//! Whether neighbouring iterations of a loop may access memory side by side.
//!
//! In vectors, each access is made for all lanes before the next access is made for any. That
//! changes nothing unless a later access of one iteration meets an earlier access of a following
//! one, and one of them writes. Two accesses are cleared by being in different objects, by a
//! constant distance, or by a check before the loop that their ranges do not overlap.

use super::Refusal;
use crate::analysis::alias::{Aliases, Location, root};
use crate::analysis::counted_loop::CountedLoop;
use crate::analysis::origins::Origins;
use crate::ir::{Block, Builder, Flags, Function, IntCond, Module, Op, Space, Type, Value};
use crate::passes::edit::loop_prefix::Iteration;

/// Each pair is compared, so loops with more accesses are left alone.
const MOST_ACCESSES: usize = 64;

/// The most pairs of ranges that are compared at run time.
const MOST_CHECKS: usize = 16;

/// A load or store of the loop.
#[derive(Clone, Copy, Debug)]
pub(super) struct Access {
    pub(super) value: Value,
    pub(super) address: Value,
    pub(super) ty: Type,
    pub(super) writes: bool,
    pub(super) block: Block,
    pub(super) place: Location,
}

impl Access {
    fn size(&self) -> i64 {
        self.ty.bytes().into()
    }
}

/// The loads and stores of a loop in order, unless it has other effects.
pub(super) fn accesses(
    module: &Module,
    function: &Function,
    counted: &CountedLoop<'_>,
) -> Option<Vec<Access>> {
    let mut found = Vec::new();
    for &block in counted.blocks() {
        for (value, inst) in function[block].insts.iter().map(|&it| (it, &function[it])) {
            let (ty, writes) = match inst.op {
                _ if inst.flags.contains(Flags::VOLATILE) => return None,
                Op::Load(_) => (inst.ty, false),
                Op::Store(_) => (function.ty(inst.args[1]), true),
                Op::Call(callee) if module.function(callee).is_some_and(ignores_memory) => continue,
                op if op.is_pure() => continue,
                _ => return None,
            };
            let place = Location::new(function, inst.args[0], Some(ty.bytes().into()));
            found.push(Access { value, address: inst.args[0], ty, writes, block, place });
        }
    }
    let is_near = |access: &Access| access.place.offset.unsigned_abs() < 1 << 40;
    (found.len() <= MOST_ACCESSES && found.iter().all(is_near)).then_some(found)
}

/// Whether a function only computes, from its arguments and the library's constant tables.
fn ignores_memory(function: &Function) -> bool {
    let is_harmless = |value: Value| match function.op(value) {
        Op::Load(_) => {
            let root = root(function, function[value].args[0]);
            matches!(function.op(root), Op::GlobalAddr(_))
                && function.ty(root).space() == Some(Space::Constant)
        }
        op => op.is_pure(),
    };
    !function.is_declaration() && function.insts().all(is_harmless)
}

/// The bytes that the accesses from one base touch in one iteration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stream {
    base: Value,
    stride: i64,
    low: i64,
    high: i64,
}

/// What must be checked before the loop.
#[derive(Debug, Default)]
pub(super) struct Checks {
    /// Pairs that must not overlap.
    pub(super) apart: Vec<[Stream; 2]>,
    /// Bases whose stride was relied on.
    even: Vec<Value>,
}

pub(super) const MAY_MEET: Refusal = "one iteration may access what another stores";

pub(super) fn analyse(
    function: &Function,
    counted: &CountedLoop<'_>,
    aliases: Aliases<'_>,
    accesses: &[Access],
    width: usize,
) -> Result<Checks, Refusal> {
    let stream = |base: Value| {
        let own = || accesses.iter().filter(|access| access.place.base == base);
        let low = own().map(|access| access.place.offset).min()?;
        let high = own().map(|access| access.place.offset + access.size()).max()?;
        Some(Stream { base, stride: counted.stride(base)?, low, high })
    };
    let mut checks = Checks::default();
    for (position, earlier) in accesses.iter().enumerate() {
        // The lanes of one store write in order, so it cannot upset itself in an innermost loop.
        let others = &accesses[position + usize::from(counted.is_innermost())..];
        for later in others.iter().filter(|later| earlier.writes || later.writes) {
            if aliases.are_apart(function, &earlier.place, &later.place) {
                continue;
            }
            let pair = [
                stream(earlier.place.base).ok_or(MAY_MEET)?,
                stream(later.place.base).ok_or(MAY_MEET)?,
            ];
            checks.even.extend([earlier.place.base, later.place.base]);
            if earlier.place.base == later.place.base {
                let is_ordered = counted.is_innermost()
                    && counted.structure.dominators.dominates(earlier.block, later.block);
                let meets = |one, other| meets_within(width, pair[0].stride, one, other);
                if meets(later, earlier) || (!is_ordered && meets(earlier, later)) {
                    return Err(MAY_MEET);
                }
            } else if !checks.apart.iter().any(|&[a, b]| [a, b] == pair || [b, a] == pair) {
                checks.apart.push(pair);
            }
        }
    }
    checks.even.sort_unstable();
    checks.even.dedup();
    if checks.apart.len() > MOST_CHECKS {
        return Err("too many of its pointers may overlap; `restrict` says that they do not");
    }
    Ok(checks)
}

/// Whether `one` touches bytes that `other` touches in one of the next iterations of a vector.
fn meets_within(width: usize, stride: i64, one: &Access, other: &Access) -> bool {
    (1..width as i64).any(|distance| {
        let start = other.place.offset + distance * stride;
        start < one.place.offset + one.size() && one.place.offset < start + other.size()
    })
}

impl Checks {
    /// Whether two streams move through one buffer at different rates, as a row and a column do.
    pub(super) fn may_well_fail(&self, function: &Function, origins: &Origins) -> bool {
        self.apart.iter().any(|pair| {
            let [one, other] = pair.map(|stream| origins.of(function, stream.base));
            let [rate, other_rate] = pair.map(|stream| stream.stride);
            one.is_some() && one == other && rate != other_rate && rate != 0 && other_rate != 0
        })
    }
    /// Writes the checks for the iterations from `first` to `last`, and gives whether all pass.
    pub(super) fn write<'a>(
        &self,
        b: &mut Builder<'_>,
        first: &mut Iteration<'a>,
        last: &mut Iteration<'a>,
    ) -> Value {
        let mut passes = b.constant(Type::BOOL, 1);
        for &base in &self.even {
            let is_even = last.moved_evenly(b, first, base);
            passes = b.binary(Op::And, passes, is_even);
        }
        for &pair in &self.apart {
            let [(low, high), (other_low, other_high)] = pair.map(|stream| {
                let (mut from, mut to) = (first.value(b, stream.base), last.value(b, stream.base));
                if stream.stride < 0 {
                    (from, to) = (to, from);
                }
                (address(b, from, stream.low), address(b, to, stream.high))
            });
            // Differences, unlike the addresses of accesses that never run, do not wrap.
            let below = is_at_most(b, high, other_low);
            let above = is_at_most(b, other_high, low);
            let mut is_safe = b.binary(Op::Or, below, above);
            if can_work_in_place(pair) {
                let is_same = b.icmp(IntCond::Eq, low, other_low);
                is_safe = b.binary(Op::Or, is_safe, is_same);
            }
            passes = b.binary(Op::And, passes, is_safe);
        }
        passes
    }
}

/// Whether two streams that start at one address meet only within each iteration.
fn can_work_in_place([one, other]: [Stream; 2]) -> bool {
    let longest = (one.high - one.low).max(other.high - other.low);
    one.stride == other.stride
        && one.high - one.low == other.high - other.low
        && longest <= one.stride.abs()
}

fn address(b: &mut Builder<'_>, base: Value, offset: i64) -> Value {
    let pointer = b.ptr_offset(base, offset);
    b.bitcast(pointer, Type::I64)
}

fn is_at_most(b: &mut Builder<'_>, address: Value, other: Value) -> Value {
    let difference = b.binary(Op::Sub, other, address);
    b.icmp_imm(IntCond::Sge, difference, 0)
}
