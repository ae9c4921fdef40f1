//! The integer functions. None needs lanes wider than its result's.

use super::relational::bitselect;
use super::sign_mask;
use crate::ir::{Builder, Builtin, IntCond, Op, Type, Value};

pub(super) fn expand(b: &mut Builder<'_>, builtin: Builtin, result: Type, args: &[Value]) -> Value {
    use Builtin::*;
    match (builtin, args) {
        (SAbs, &[x]) => abs(b, x),
        (SAbsDiff, &[x, y]) => abs_diff(b, x, y, [Op::SMax, Op::SMin]),
        (UAbsDiff, &[x, y]) => abs_diff(b, x, y, [Op::UMax, Op::UMin]),
        (SAddSat, &[x, y]) => signed_saturating(b, Op::Add, x, y),
        (SSubSat, &[x, y]) => signed_saturating(b, Op::Sub, x, y),
        (UAddSat, &[x, y]) => unsigned_add_sat(b, x, y),
        (USubSat, &[x, y]) => unsigned_sub_sat(b, x, y),
        (SHadd, &[x, y]) => average(b, x, y, [Op::And, Op::AShr, Op::Add]),
        (UHadd, &[x, y]) => average(b, x, y, [Op::And, Op::LShr, Op::Add]),
        (SRhadd, &[x, y]) => average(b, x, y, [Op::Or, Op::AShr, Op::Sub]),
        (URhadd, &[x, y]) => average(b, x, y, [Op::Or, Op::LShr, Op::Sub]),
        (SMadSat, &[x, y, z]) => signed_mad_sat(b, x, y, z),
        (UMadSat, &[x, y, z]) => unsigned_mad_sat(b, x, y, z),
        (SMod, &[x, y]) => floored_mod(b, x, y),
        (Upsample, &[high, low]) => upsample(b, high, low, result),
        (BitReverse, &[x]) => reverse_bits(b, x),
        (BitFieldInsert, &[base, field, offset, count]) => insert(b, base, field, offset, count),
        (BitFieldUExtract, &[base, offset, count]) => extract(b, base, offset, count, false),
        (BitFieldSExtract, &[base, offset, count]) => extract(b, base, offset, count, true),
        _ => unreachable!("`accepts` lets no other integer builtin through"),
    }
}

fn abs(b: &mut Builder<'_>, x: Value) -> Value {
    let zero = b.constant(b.ty(x), 0);
    let negated = b.binary(Op::Sub, zero, x);
    b.binary(Op::SMax, x, negated)
}

fn abs_diff(b: &mut Builder<'_>, x: Value, y: Value, max_and_min: [Op; 2]) -> Value {
    let [most, least] = max_and_min.map(|op| b.binary(op, x, y));
    b.binary(Op::Sub, most, least)
}

/// `x + y` is `2(x & y) + (x ^ y)`, whose half rounds down, and `2(x | y) - (x ^ y)`, whose half
/// rounds up.
fn average(b: &mut Builder<'_>, x: Value, y: Value, [shared, halve, join]: [Op; 3]) -> Value {
    let [shared, differing] = [shared, Op::Xor].map(|op| b.binary(op, x, y));
    let half = b.binary_imm(halve, differing, 1);
    b.binary(join, shared, half)
}

/// All ones if `x` is negative, and else zero.
fn sign_fill(b: &mut Builder<'_>, x: Value) -> Value {
    b.binary_imm(Op::AShr, x, u64::from(b.ty(x).lane_bits() - 1))
}

/// The least integer if `x` is negative, and else the greatest.
fn limit_beyond(b: &mut Builder<'_>, x: Value) -> Value {
    let fill = sign_fill(b, x);
    b.binary_imm(Op::Xor, fill, sign_mask(b.ty(x)) - 1)
}

fn signed_saturating(b: &mut Builder<'_>, op: Op, x: Value, y: Value) -> Value {
    let wrapped = b.binary(op, x, y);
    // It overflowed if the sign changed from that of `x`, though `y` led away from zero.
    let changed = b.binary(Op::Xor, wrapped, x);
    let outward = b.binary(Op::Xor, if op == Op::Add { wrapped } else { x }, y);
    let both = b.binary(Op::And, changed, outward);
    let overflowed = b.icmp_imm(IntCond::Slt, both, 0);
    let limit = limit_beyond(b, x);
    b.select(overflowed, limit, wrapped)
}

fn unsigned_add_sat(b: &mut Builder<'_>, x: Value, y: Value) -> Value {
    let room = b.not(y);
    let fitting = b.binary(Op::UMin, x, room);
    b.binary(Op::Add, fitting, y)
}

fn unsigned_sub_sat(b: &mut Builder<'_>, x: Value, y: Value) -> Value {
    let most = b.binary(Op::UMax, x, y);
    b.binary(Op::Sub, most, y)
}

fn unsigned_mad_sat(b: &mut Builder<'_>, x: Value, y: Value, z: Value) -> Value {
    let [low, high] = [Op::Mul, Op::UMulHi].map(|op| b.binary(op, x, y));
    let sum = unsigned_add_sat(b, low, z);
    let fits = b.icmp_imm(IntCond::Eq, high, 0);
    let limit = b.constant(b.ty(x), u64::MAX);
    b.select(fits, sum, limit)
}

/// Adds in two words. The sum fits in the low one if the high one only repeats its sign.
fn signed_mad_sat(b: &mut Builder<'_>, x: Value, y: Value, z: Value) -> Value {
    let [low, high] = [Op::Mul, Op::SMulHi].map(|op| b.binary(op, x, y));
    let low = b.binary(Op::Add, low, z);
    let carried = b.icmp(IntCond::Ult, low, z);
    let (carry, z_high) = (b.resize_unsigned(carried, b.ty(x)), sign_fill(b, z));
    let high = [carry, z_high].into_iter().fold(high, |sum, term| b.binary(Op::Add, sum, term));
    let low_sign = sign_fill(b, low);
    let fits = b.icmp(IntCond::Eq, high, low_sign);
    let limit = limit_beyond(b, high);
    b.select(fits, low, limit)
}

fn floored_mod(b: &mut Builder<'_>, x: Value, y: Value) -> Value {
    let remainder = b.binary(Op::SRem, x, y);
    let signs = b.binary(Op::Xor, remainder, y);
    let opposed = b.icmp_imm(IntCond::Slt, signs, 0);
    let inexact = b.icmp_imm(IntCond::Ne, remainder, 0);
    let wrong_side = b.binary(Op::And, opposed, inexact);
    let moved = b.binary(Op::Add, remainder, y);
    b.select(wrong_side, moved, remainder)
}

fn upsample(b: &mut Builder<'_>, high: Value, low: Value, result: Type) -> Value {
    let [high, low] = [high, low].map(|half| b.resize_unsigned(half, result));
    let high = b.binary_imm(Op::Shl, high, u64::from(result.lane_bits() / 2));
    b.binary(Op::Or, high, low)
}

/// Exchanges neighbouring bits, then neighbouring pairs, and so on up to the two halves.
fn reverse_bits(b: &mut Builder<'_>, x: Value) -> Value {
    (0..b.ty(x).lane_bits().ilog2()).fold(x, |x, stage| {
        let distance = 1 << stage;
        let lower_of_each_pair = u64::MAX / ((1 << distance) + 1);
        let lower = b.binary_imm(Op::And, x, lower_of_each_pair);
        let raised = b.binary_imm(Op::Shl, lower, distance);
        let shifted = b.binary_imm(Op::LShr, x, distance);
        let lowered = b.binary_imm(Op::And, shifted, lower_of_each_pair);
        b.binary(Op::Or, raised, lowered)
    })
}

/// The lowest `count` bits, where `count` may be the whole width.
fn low_bits(b: &mut Builder<'_>, count: Value) -> Value {
    let ones = b.constant(b.ty(count), u64::MAX);
    let above = b.binary(Op::Shl, ones, count);
    let partial = b.not(above);
    let whole = b.icmp_imm(IntCond::Uge, count, b.ty(count).lane_bits().into());
    b.select(whole, ones, partial)
}

fn insert(b: &mut Builder<'_>, base: Value, field: Value, offset: Value, count: Value) -> Value {
    let mask = low_bits(b, count);
    let [field, mask] = [field, mask].map(|low| b.binary(Op::Shl, low, offset));
    bitselect(b, base, field, mask)
}

fn extract(b: &mut Builder<'_>, base: Value, offset: Value, count: Value, signed: bool) -> Value {
    let mask = low_bits(b, count);
    let shifted = b.binary(Op::LShr, base, offset);
    let field = b.binary(Op::And, shifted, mask);
    if !signed {
        return field;
    }
    let below_top = b.binary_imm(Op::LShr, mask, 1);
    let top = b.binary(Op::Xor, mask, below_top);
    let flipped = b.binary(Op::Xor, field, top);
    b.binary(Op::Sub, flipped, top)
}
