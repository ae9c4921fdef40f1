//! How a pure operation changes the shapes of its operands.

use smallvec::SmallVec;

use super::{Assumes, Shape};
use crate::ir::{Function, IntCond, Op, Value};

/// A constant period of fewer strides than this puts a border in too many packets.
const SHORTEST_PERIOD: u64 = 32;

/// Why the result of a pure operation on linear operands is linear.
/// The analysis reads the assumption from it, and the vectoriser the check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    /// Wrapping arithmetic keeps strides.
    Arithmetic,
    /// The operands are all uniform.
    UniformOperands,
    /// The operand does not wrap within the packet, so it can be widened or exactly divided.
    InRange { signed: bool },
    /// The operand at this position is compared with a uniform one, alike for the whole packet.
    Compared { moving: usize, cond: IntCond },
    /// The operand at this position wins a minimum or maximum for the whole packet.
    Unclamped { moving: usize, cond: IntCond },
    /// The select takes the operand at this position for the whole packet.
    Selected { arm: usize },
    /// The packet's dividends all have one quotient by the second operand.
    OneQuotient { signed: bool },
    /// The packet's values all lie between two multiples of this power of two.
    OnePeriod(u64),
    /// A uniform operand leaves alone the bits in which the one at this position moves.
    OtherBits { moving: usize },
}

/// The shape of a pure instruction. `is_small` tells values that are known to be local ids.
pub(super) fn transfer(
    function: &Function,
    value: Value,
    operands: &[Shape],
    is_small: impl Fn(Value) -> bool,
) -> Shape {
    let strides: Option<SmallVec<[i64; 4]>> = operands.iter().map(|shape| shape.stride()).collect();
    let Some((stride, reason)) = strides.and_then(|strides| derive(function, value, &strides))
    else {
        return Shape::Varying;
    };
    let inst = &function[value];
    let is_long = inst.ty.lane_bits() == 64;
    let count =
        inst.args.get(1).and_then(|&arg| function.as_const(arg)).map_or(0, |count| count % 64);
    let inherited = operands.iter().fold(Assumes::empty(), |all, shape| all | shape.assumes());
    // Only arithmetic keeps the error of a wrap a multiple of 2^32.
    let strict = if inherited.is_empty() { inherited } else { Assumes::NO_BORDER };
    let may_wrap =
        if inherited.contains(Assumes::NO_WRAP) { strict } else { inherited | Assumes::NO_WRAP };
    let assumes = match (reason, inst.op) {
        (Reason::Arithmetic, Op::Select) if !operands[0].is_exact() => strict,
        (Reason::Arithmetic, op) if !is_long || (op == Op::Shl && count >= 32) => {
            inherited - Assumes::NO_WRAP
        }
        (Reason::Arithmetic, _) => inherited,
        (Reason::UniformOperands, _) => strict,
        (Reason::InRange { .. }, _) if is_small(inst.args[0]) => inherited,
        // Producers also widen with a pair of shifts, or a mask, in 64 bits.
        (Reason::InRange { .. }, _) if is_long && count <= 32 => may_wrap,
        (Reason::OnePeriod(period), Op::And) if period >> 32 != 0 && stride != 0 => may_wrap,
        // A uniform condition can pick the other arm for every packet, and a check would not help.
        (Reason::Selected { .. }, _) if operands[0].is_exact() => return Shape::Varying,
        _ => Assumes::NO_BORDER,
    };
    Shape::Linear { stride, assumes }
}

/// The stride of a pure instruction whose operands have these strides, and why it has it.
pub(crate) fn derive(function: &Function, value: Value, strides: &[i64]) -> Option<(i64, Reason)> {
    let inst = &function[value];
    if strides.iter().all(|&stride| stride == 0) {
        return Some((0, Reason::UniformOperands));
    }
    let source = function.ty(*inst.args.last()?);
    if inst.ty.is_vector() || source.is_vector() || inst.ty.is_float() {
        return None;
    }
    let constant = inst.args.get(1).and_then(|&arg| function.as_const(arg));
    if let Some(stride) = wrapping_stride(inst.op, strides, constant, source.lane_bits()) {
        return Some((inst.ty.scalar().signed(stride as u64), Reason::Arithmetic));
    }
    // A border is rare only if a packet spans a small part of the type's range.
    let is_short = |stride: &i64| stride.unsigned_abs() <= source.scalar().mask() >> 16;
    if source.lane_bits() < 32 || !strides.iter().all(is_short) {
        return None;
    }
    match (inst.op, strides, constant) {
        (Op::And | Op::LShr | Op::AShr, &[stride, 0], Some(constant)) => {
            by_power_of_two(inst.op, stride, constant, source.lane_bits())
        }
        _ => between_borders(function, value, strides, constant),
    }
}

/// The stride of an operation that needs no assumption.
fn wrapping_stride(op: Op, strides: &[i64], constant: Option<u64>, bits: u32) -> Option<i64> {
    let all = u64::MAX >> (64 - bits);
    // The bits below a stride's lowest are the same in every lane.
    let is_below = |changed: u64, stride: i64| changed >> stride.trailing_zeros() == 0;
    Some(match (op, strides) {
        (Op::Add | Op::PtrAdd, &[a, b]) => a.wrapping_add(b),
        (Op::Sub, &[a, b]) => a.wrapping_sub(b),
        (Op::Mul, &[a, 0]) => a.wrapping_mul(constant? as i64),
        (Op::Shl, &[a, 0]) => a << (constant? % u64::from(bits)),
        (Op::Xor, &[a, 0]) if constant? == all => a.wrapping_neg(),
        (Op::Or | Op::Xor, &[a, 0]) if is_below(constant?, a) => a,
        (Op::And, &[a, 0]) if is_below(!constant? & all, a) => a,
        (Op::Trunc | Op::Bitcast, &[a]) => a,
        (Op::Select, &[0, a, b]) if a == b => a,
        _ => return None,
    })
}

/// Masks and right shifts by a constant.
fn by_power_of_two(op: Op, stride: i64, constant: u64, bits: u32) -> Option<(i64, Reason)> {
    let (low, kept) = match op {
        Op::And => (constant.trailing_zeros(), constant.count_ones()),
        _ => (constant as u32 % bits, 0),
    };
    let is_exact = low <= stride.trailing_zeros();
    if is_exact && op != Op::And {
        return Some((stride >> low, Reason::InRange { signed: op == Op::AShr }));
    }
    let is_one_field = constant.checked_shr(low)?.trailing_ones() == kept;
    let (period, result) = match is_exact {
        true if is_one_field => (low + kept, stride),
        true => return None,
        false => (low, 0),
    };
    let period = 1u64.checked_shl(period).filter(|_| period < bits)?;
    (period / stride.unsigned_abs() >= SHORTEST_PERIOD)
        .then_some((result, Reason::OnePeriod(period)))
}

/// Operations that are linear between borders.
fn between_borders(
    function: &Function,
    value: Value,
    strides: &[i64],
    constant: Option<u64>,
) -> Option<(i64, Reason)> {
    let inst = &function[value];
    let moving = usize::from(strides[0] == 0);
    let is_long = |period: u64| period / strides[moving].unsigned_abs() >= SHORTEST_PERIOD;
    let unclamped = |cond| (strides[moving], Reason::Unclamped { moving, cond });
    let is_one_less = |mask: Value| {
        function.op(mask) == Op::Add && function.as_signed(function[mask].args[1]) == Some(-1)
    };
    Some(match (inst.op, strides) {
        (Op::SExt | Op::ZExt, &[a]) => (a, Reason::InRange { signed: inst.op == Op::SExt }),
        (Op::Icmp(cond), [_, 0]) => (0, Reason::Compared { moving, cond }),
        (Op::Icmp(cond), [0, _]) => (0, Reason::Compared { moving, cond: cond.swapped() }),
        (Op::SMin, [_, 0] | [0, _]) => unclamped(IntCond::Sle),
        (Op::SMax, [_, 0] | [0, _]) => unclamped(IntCond::Sge),
        (Op::UMin, [_, 0] | [0, _]) => unclamped(IntCond::Ule),
        (Op::UMax, [_, 0] | [0, _]) => unclamped(IntCond::Uge),
        (Op::Select, &[0, a, 0]) => (a, Reason::Selected { arm: 1 }),
        (Op::Select, &[0, 0, b]) => (b, Reason::Selected { arm: 2 }),
        (Op::UDiv | Op::URem | Op::SDiv | Op::SRem, &[a, 0]) if constant.is_none_or(is_long) => {
            let stride = if matches!(inst.op, Op::URem | Op::SRem) { a } else { 0 };
            (stride, Reason::OneQuotient { signed: matches!(inst.op, Op::SDiv | Op::SRem) })
        }
        (Op::Or | Op::Xor, [_, 0] | [0, _])
            if constant
                .is_none_or(|bits| is_long(2 * (bits & bits.wrapping_neg()).min(1 << 62))) =>
        {
            (strides[moving], Reason::OtherBits { moving })
        }
        (Op::And, [_, 0] | [0, _]) if is_one_less(inst.args[1 - moving]) => {
            (strides[moving], Reason::OtherBits { moving })
        }
        _ => return None,
    })
}
