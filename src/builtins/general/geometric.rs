//! The geometric functions, for floats and doubles.
//!
//! `length` and `normalize` must not overflow or underflow on the way to a result that fits. They
//! first scale the vector by a power of two, which is exact, to bring its largest lane near 1.

use super::common::{larger, signed_one, smaller};
use super::{bits_of, exponent_mask, fraction_bits, number, relational};
use crate::ir::{Builder, Builtin, FloatCond, Op, Operands, Value};

/// Not fused, so that parallel vectors give exactly zero.
pub(super) fn cross(b: &mut Builder<'_>, p: Value, q: Value) -> Value {
    let [p, q] = [p, q].map(|vector| b.lanes(vector));
    let minor = |(i, j): (usize, usize)| {
        let [plus, minus] = [(i, j), (j, i)].map(|(i, j)| b.binary(Op::FMul, p[i], q[j]));
        b.binary(Op::FSub, plus, minus)
    };
    let mut lanes = Operands::from_slice(&[(1, 2), (2, 0), (0, 1)].map(minor));
    lanes.resize(p.len(), number(b, p[0], 0.0));
    b.build(&lanes)
}

pub(super) fn dot(b: &mut Builder<'_>, p: Value, q: Value) -> Value {
    let left = b.lanes(p);
    let right = if p == q { left.clone() } else { b.lanes(q) };
    let first = b.binary(Op::FMul, left[0], right[0]);
    let rest = left.into_iter().zip(right).skip(1);
    rest.fold(first, |sum, (x, y)| b.inst(Op::Fma, b.ty(sum), &[x, y, sum]))
}

pub(super) fn fast_length(b: &mut Builder<'_>, p: Value) -> Value {
    let squares = dot(b, p, p);
    b.unary(Op::Sqrt, squares)
}

pub(super) fn length(b: &mut Builder<'_>, p: Value) -> Value {
    if !b.ty(p).is_vector() {
        return b.unary(Op::FAbs, p);
    }
    let magnitude = magnitude(b, p);
    let (unit, inverse) = unit_and_inverse(b, magnitude);
    let scaled = scale(b, p, inverse);
    let length = fast_length(b, scaled);
    b.binary(Op::FMul, length, unit)
}

/// A vector whose squares underflow, such as zero, stays as it is.
pub(super) fn fast_normalize(b: &mut Builder<'_>, p: Value) -> Value {
    let squares = dot(b, p, p);
    let (least, one) = (least_normal(b, squares), number(b, squares, 1.0));
    let vanishes = b.fcmp(FloatCond::Olt, squares, least);
    let squares = b.select(vanishes, one, squares);
    let length = b.unary(Op::Sqrt, squares);
    let inverse = b.binary(Op::FDiv, one, length);
    scale(b, p, inverse)
}

/// Infinite lanes count as ±1 and make the finite ones count as 0. A NaN spreads to every lane.
pub(super) fn normalize(b: &mut Builder<'_>, p: Value) -> Value {
    let magnitude = magnitude(b, p);
    let (_, inverse) = unit_and_inverse(b, magnitude);
    let [zero, infinity] = [0.0, f64::INFINITY].map(|constant| number(b, magnitude, constant));
    let finite = b.fcmp(FloatCond::Olt, magnitude, infinity);
    let factor = b.select(finite, inverse, zero);
    let scaled = scale(b, p, factor);
    let (infinite, units) = (relational::classify(b, Builtin::IsInf, p), signed_one(b, p));
    let tame = b.select(infinite, units, scaled);
    fast_normalize(b, tame)
}

/// The largest lane without its sign and fraction: 0, a power of two or infinity, and never NaN.
fn magnitude(b: &mut Builder<'_>, p: Value) -> Value {
    let ty = b.ty(p);
    let bits = bits_of(b, p);
    let exponents = b.binary_imm(Op::And, bits, exponent_mask(ty));
    let powers = b.bitcast(exponents, ty);
    let powers = b.lanes(powers);
    powers[1..].iter().fold(powers[0], |most, &power| larger(b, power, most))
}

/// The power of two nearest to `magnitude` that is normal and has a normal inverse, and the inverse.
fn unit_and_inverse(b: &mut Builder<'_>, magnitude: Value) -> (Value, Value) {
    let ty = b.ty(magnitude);
    let (infinity, step) = (exponent_mask(ty), 1 << fraction_bits(ty));
    let (least, most) = (least_normal(b, magnitude), b.constant(ty, infinity - 2 * step));
    let raised = larger(b, magnitude, least);
    let unit = smaller(b, raised, most);
    let (twice_bias, exponent) = (b.constant(ty.as_int(), infinity - step), bits_of(b, unit));
    let negated = b.binary(Op::Sub, twice_bias, exponent);
    (unit, b.bitcast(negated, ty))
}

fn least_normal(b: &mut Builder<'_>, like: Value) -> Value {
    b.constant(b.ty(like), 1 << fraction_bits(b.ty(like)))
}

fn scale(b: &mut Builder<'_>, p: Value, factor: Value) -> Value {
    let factor = b.splat(factor, b.ty(p).lanes());
    b.binary(Op::FMul, p, factor)
}
