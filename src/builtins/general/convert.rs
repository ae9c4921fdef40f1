//! Conversions with saturation and directed rounding.
//!
//! The CPU rounds to nearest. To round another way, convert back to see on which side the result
//! fell, and if that is the wrong side step to the neighbouring float.

use super::{bits_of, fraction_bits, number, resize_float, sign_mask};
use crate::ir::{Builder, FloatCond, IntCond, Numeric, Op, Rounding, Scalar, Type, Value};

/// Writes the body of [`Op::Convert`] at the builder, and gives its result.
pub(crate) fn convert(
    b: &mut Builder<'_>,
    from: Numeric,
    to: Numeric,
    rounding: Rounding,
    result: Type,
    x: Value,
) -> Value {
    let signed = |numeric| numeric == Numeric::Signed;
    match (from, to) {
        (Numeric::Float, Numeric::Float) => float_to_float(b, x, result, rounding),
        (Numeric::Float, _) => float_to_int(b, x, result, signed(to), rounding),
        (_, Numeric::Float) => int_to_float(b, x, signed(from), result, rounding),
        _ => saturate(b, x, signed(from), result, signed(to)),
    }
}

fn range(ty: Type, signed: bool) -> (i128, i128) {
    let half = i128::from(sign_mask(ty));
    if signed { (-half, half - 1) } else { (0, 2 * half - 1) }
}

fn saturate(b: &mut Builder<'_>, mut x: Value, signed: bool, to: Type, to_signed: bool) -> Value {
    let ((least, most), (low, high)) = (range(b.ty(x), signed), range(to, to_signed));
    if least < low {
        x = b.binary_imm(Op::SMax, x, low as u64);
    }
    if most > high {
        x = b.binary_imm(if signed { Op::SMin } else { Op::UMin }, x, high as u64);
    }
    if signed { b.resize_signed(x, to) } else { b.resize_unsigned(x, to) }
}

fn float_to_int(b: &mut Builder<'_>, x: Value, to: Type, signed: bool, how: Rounding) -> Value {
    let x = if b.ty(x).scalar() == Scalar::F16 { resize_float(b, x, Scalar::F32) } else { x };
    let whole = match how {
        Rounding::NearestEven => b.unary(Op::RoundToEven, x),
        Rounding::Up => b.unary(Op::Ceil, x),
        Rounding::Down => b.unary(Op::Floor, x),
        Rounding::TowardZero => x,
    };
    b.inst(if signed { Op::FToS } else { Op::FToU }, to, &[whole])
}

fn float_to_float(b: &mut Builder<'_>, x: Value, to: Type, how: Rounding) -> Value {
    let from = b.ty(x);
    let nearest = resize_float(b, x, to.scalar());
    if how == Rounding::NearestEven || to.lane_bits() >= from.lane_bits() {
        return nearest;
    }
    let back = resize_float(b, nearest, from.scalar());
    let [above, below] = [FloatCond::Ogt, FloatCond::Olt].map(|side| b.fcmp(side, back, x));
    redirect(b, nearest, above, below, how)
}

fn int_to_float(b: &mut Builder<'_>, x: Value, signed: bool, to: Type, how: Rounding) -> Value {
    let from = b.ty(x);
    let nearest = b.inst(if signed { Op::SToF } else { Op::UToF }, to, &[x]);
    if how == Rounding::NearestEven || from.lane_bits() <= fraction_bits(to) {
        return nearest;
    }
    let back = b.inst(if signed { Op::FToS } else { Op::FToU }, from, &[nearest]);
    let sides = if signed { [IntCond::Sgt, IntCond::Slt] } else { [IntCond::Ugt, IntCond::Ult] };
    let [above, mut below] = sides.map(|side| b.icmp(side, back, x));
    // Converting back saturates, which hides that a result lies outside the integer's range.
    let end = number(b, nearest, (range(from, signed).1 + 1) as f64);
    let past_end = b.fcmp(FloatCond::Oge, nearest, end);
    let above = b.binary(Op::Or, above, past_end);
    if to.scalar() == Scalar::F16 {
        let bottom = number(b, nearest, f64::NEG_INFINITY);
        let overflowed = b.fcmp(FloatCond::Oeq, nearest, bottom);
        below = b.binary(Op::Or, below, overflowed);
    }
    redirect(b, nearest, above, below, how)
}

/// Rounds as asked, given the nearest float and whether it is above or below the exact value.
///
/// Adding 1 to a float's bits moves it away from zero, from 0 itself all the way to infinity.
fn redirect(
    b: &mut Builder<'_>,
    nearest: Value,
    above: Value,
    below: Value,
    how: Rounding,
) -> Value {
    let bits = bits_of(b, nearest);
    let negative = b.icmp_imm(IntCond::Slt, bits, 0);
    let [inward, outward] = [u64::MAX, 1].map(|step| b.constant(b.ty(bits), step));
    let (wrong, step) = match how {
        Rounding::Up => (below, b.select(negative, inward, outward)),
        Rounding::Down => (above, b.select(negative, outward, inward)),
        _ => (b.select(negative, below, above), inward),
    };
    let neighbour = b.binary(Op::Add, bits, step);
    let chosen = b.select(wrong, neighbour, bits);
    b.bitcast(chosen, b.ty(nearest))
}
