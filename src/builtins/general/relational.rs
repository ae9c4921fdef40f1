//! The relational functions that are not comparisons.

use super::{bits_of, exponent_mask, fraction_bits, sign_mask};
use crate::ir::{Builder, Builtin, IntCond, Op, Value};

/// Tests a float by its bits, which needs no conversion for halves.
pub(super) fn classify(b: &mut Builder<'_>, test: Builtin, x: Value) -> Value {
    let ty = b.ty(x);
    let bits = bits_of(b, x);
    if test == Builtin::SignBit {
        return b.icmp_imm(IntCond::Slt, bits, 0);
    }
    let magnitude = b.binary_imm(Op::And, bits, sign_mask(ty) - 1);
    let (infinity, least_normal) = (exponent_mask(ty), 1 << fraction_bits(ty));
    match test {
        Builtin::IsInf => b.icmp_imm(IntCond::Eq, magnitude, infinity),
        Builtin::IsFinite => b.icmp_imm(IntCond::Slt, magnitude, infinity),
        _ => {
            // One more in the exponent makes infinity and NaN negative.
            let raised = b.binary_imm(Op::Add, magnitude, least_normal);
            b.icmp_imm(IntCond::Sgt, raised, 2 * least_normal - 1)
        }
    }
}

/// Each bit comes from `set` where `mask` has it set, and else from `clear`.
pub(super) fn bitselect(b: &mut Builder<'_>, clear: Value, set: Value, mask: Value) -> Value {
    let ty = b.ty(clear);
    let [clear, set, mask] = [clear, set, mask].map(|operand| bits_of(b, operand));
    let differing = b.binary(Op::Xor, clear, set);
    let flipped = b.binary(Op::And, differing, mask);
    let chosen = b.binary(Op::Xor, clear, flipped);
    b.bitcast(chosen, ty)
}
