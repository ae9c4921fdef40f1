//! Arithmetic to which spirlift gives a result, although SPIR-V leaves it open.

use crate::ir::eval::decode_float;
use crate::ir::{Flags, Inst, Op, Scalar};

/// Whether another compiler may give another result for this lane of a lane-wise instruction.
pub(super) fn is_unspecified(inst: &Inst, source: Scalar, [a, b]: [u64; 2]) -> bool {
    let result = inst.ty.scalar();
    let half = || 1i128 << (result.bits() - 1);
    let fits_signed = |number: i128| (-half()..half()).contains(&number);
    let fits_unsigned = |number: i128| (0..2 * half()).contains(&number);
    let signed = || [a, b].map(|bits| i128::from(source.signed(bits)));
    let overflows = |exact: fn(i128, i128) -> i128| {
        let [x, y] = signed();
        (inst.flags.contains(Flags::NSW) && !fits_signed(exact(x, y)))
            || (inst.flags.contains(Flags::NUW) && !fits_unsigned(exact(a.into(), b.into())))
    };
    let float = || decode_float(source, a);
    match inst.op {
        Op::UDiv | Op::URem => b == 0,
        Op::SDiv | Op::SRem => b == 0 || signed() == [-half(), -1],
        Op::Shl | Op::LShr | Op::AShr if b >= source.bits().into() => true,
        Op::Shl => overflows(|x, count| x << count),
        Op::Add => overflows(i128::saturating_add),
        Op::Sub => overflows(i128::saturating_sub),
        Op::Mul => overflows(i128::saturating_mul),
        Op::FToS => float().is_nan() || !fits_signed(float() as i128),
        Op::FToU => float().is_nan() || !fits_unsigned(float() as i128),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Type;

    #[test]
    fn only_operands_outside_an_operations_domain_are_unspecified() {
        let (none, least, float) = (Flags::empty(), 1 << 31, |x: f32| x.to_bits().into());
        let minus_one = u32::MAX.into();
        let edges = [
            (Op::URem, none, [7, 1], [7, 0]),
            (Op::SDiv, none, [least + 1, minus_one], [least, minus_one]),
            (Op::AShr, none, [1, 31], [1, 32]),
            (Op::Shl, Flags::NSW, [1, 30], [1, 31]),
            (Op::Add, Flags::NSW, [minus_one, 1], [least - 1, 1]),
            (Op::Sub, Flags::NUW, [least, 1], [0, 1]),
            (Op::Mul, Flags::NUW, [1 << 16, 1 << 15], [1 << 16, 1 << 16]),
            (Op::FToS, none, [float(-2147483648.0), 0], [float(2147483648.0), 0]),
            (Op::FToU, none, [float(-0.5), 0], [float(f32::NAN), 0]),
        ];
        for (op, flags, inside, outside) in edges {
            let inst = Inst { flags, ..Inst::new(op, Type::I32, &[]) };
            let source = if matches!(op, Op::FToS | Op::FToU) { Scalar::F32 } else { Scalar::I32 };
            let found = [inside, outside].map(|operands| is_unspecified(&inst, source, operands));
            assert_eq!(found, [false, true], "{op:?}");
        }
    }
}
