//! Compares a 64-bit id with a bound in 32-bit lanes, as the test of a loop over `size_t` does.
//!
//! The lanes of a linear value lie within a short *reach* of the first. So scalar code can replace
//! the first lane and the bound with 32-bit numbers for which every lane gets the same answer. The
//! masks then take half the registers, and are as wide as the data that they guard.
//!
//! | The lanes | First lane | Bound |
//! |---|---|---|
//! | Do not wrap | 0 | How far the bound lies past the first lane, up to just beyond the reach |
//! | Wrap round to 0 | Its low 32 bits | Its low 32 bits if it is as near to the end, and else itself up to just beyond the reach |

use super::Widener;
use crate::ir::{IntCond, Op, Type, Value};

/// Up to this stride, a packet's reach is far below 2^31.
const LONGEST_STRIDE: i64 = 1 << 20;

impl Widener<'_> {
    /// The lanes of a comparison, if it asks whether a rising linear `i64` is below a bound.
    pub(super) fn compare_in_32_bits(&mut self, comparison: Value) -> Option<Value> {
        let inst = &self.source[comparison];
        let (Op::Icmp(cond), &[a, b]) = (inst.op, &inst.args[..]) else { return None };
        let (cond, moving, bound) =
            if self.shape(a).is_uniform() { (cond.swapped(), b, a) } else { (cond, a, b) };
        let narrow_cond = match cond {
            IntCond::Slt | IntCond::Ult => IntCond::Slt,
            IntCond::Sge | IntCond::Uge => IntCond::Sge,
            _ => return None,
        };
        let stride = self.shape(moving).stride().filter(|it| (1..=LONGEST_STRIDE).contains(it))?;
        let is_linear = self.shape(moving).is_exact() && self.shape(bound).is_uniform();
        if self.source.ty(moving) != Type::I64 || !is_linear {
            return None;
        }
        let steps: Vec<u64> = (0..self.width as u64).map(|lane| lane * stride as u64).collect();
        let reach = steps[self.width - 1];

        // Flipping the top bit turns signed order into unsigned order, and back.
        let [first, bound] = [moving, bound].map(|value| {
            let first = self.first(value);
            self.b.binary_imm(Op::Xor, first, u64::from(cond.is_signed()) << 63)
        });
        let b = &mut self.b;
        let start = b.binary(Op::UMin, first, bound);
        let distance = b.binary(Op::Sub, bound, start);
        let [past_first, past_zero] =
            [distance, bound].map(|it| b.binary_imm(Op::UMin, it, reach + 1));
        let [wraps, is_near_end] = [first, bound].map(|it| b.icmp_imm(IntCond::Ugt, it, !reach));
        let (zero, if_wrapping) =
            (b.constant(Type::I64, 0), b.select(is_near_end, bound, past_zero));
        let short = [b.select(wraps, first, zero), b.select(wraps, if_wrapping, past_first)];
        let [first, bound] = short.map(|number| {
            let low = b.resize_unsigned(number, Type::I32);
            let signed = b.binary_imm(Op::Xor, low, 1 << 31);
            b.splat(signed, self.width)
        });
        let steps = b.function.constant_lanes(b.ty(first), &steps);
        let lanes = b.binary(Op::Add, first, steps);
        Some(b.icmp(narrow_cond, lanes, bound))
    }
}
