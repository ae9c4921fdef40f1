//! Rules for integer sums, products, quotients and extrema.

use super::{NO_WRAP, Node, Simplifier};
use crate::analysis::known_bits::sign_bit;
use crate::ir::{Flags, Op, Scalar, Value, eval};

impl Simplifier<'_> {
    pub(super) fn add(&mut self, n: &Node) -> Option<Value> {
        if let Some(step) = self.as_const(n.b) {
            if step == 0 {
                return Some(n.a);
            }
            if let Some((x, earlier)) = self.with_const(Op::Add, n.a) {
                let kept = n.flags & self.function[n.a].flags;
                let flags = kept & unwrapped(n.ty.scalar(), earlier, step, |a, b| a + b);
                return Some(self.flagged_imm(Op::Add, x, earlier.wrapping_add(step), flags));
            }
            let (minuend, x) = self.operands_of(Op::Sub, n.a)?;
            let total = self.constant(n.ty, self.as_const(minuend)?.wrapping_add(step));
            return Some(self.binary(Op::Sub, total, x));
        }
        for (x, y) in [(n.a, n.b), (n.b, n.a)] {
            match self.operands_of(Op::Sub, y) {
                Some((minuend, subtrahend)) if subtrahend == x => return Some(minuend),
                Some((zero, negated)) if self.as_const(zero) == Some(0) => {
                    let flags = n.flags & self.function[y].flags & Flags::NSW;
                    return Some(self.flagged(Op::Sub, n.ty, &[x, negated], flags));
                }
                _ => {}
            }
        }
        self.rotation(n)
    }

    pub(super) fn sub(&mut self, n: &Node) -> Option<Value> {
        if let Some(step) = self.as_const(n.b) {
            let negates = step != sign_bit(n.ty.scalar());
            let flags = if negates { n.flags & Flags::NSW } else { Flags::empty() };
            return Some(self.flagged_imm(Op::Add, n.a, step.wrapping_neg(), flags));
        }
        let ((left, added), (right, taken)) = (self.less_constant(n.a), self.less_constant(n.b));
        if left == right {
            return Some(self.constant(n.ty, added.wrapping_sub(taken)));
        }
        match self.operands_of(Op::Add, n.a) {
            Some((x, y)) if y == n.b => return Some(x),
            Some((x, y)) if x == n.b => return Some(y),
            _ => {}
        }
        let (minuend, x) = self.operands_of(Op::Sub, n.b)?;
        if minuend == n.a {
            return Some(x);
        }
        (self.as_const(minuend) == Some(0)).then(|| self.binary(Op::Add, n.a, x))
    }

    /// The value as something plus a constant.
    fn less_constant(&self, value: Value) -> (Value, u64) {
        self.with_const(Op::Add, value).unwrap_or((value, 0))
    }

    pub(super) fn mul(&mut self, n: &Node) -> Option<Value> {
        let factor = self.as_const(n.b)?;
        if factor == 0 {
            return Some(n.b);
        }
        if factor == n.ones() {
            let zero = self.constant(n.ty, 0);
            return Some(self.flagged(Op::Sub, n.ty, &[zero, n.a], n.flags & Flags::NSW));
        }
        if let Some((x, earlier)) = self.scaled(n.a) {
            let kept = n.flags & self.function[n.a].flags;
            let flags = kept & unwrapped(n.ty.scalar(), earlier, factor, i128::saturating_mul);
            return Some(self.flagged_imm(Op::Mul, x, earlier.wrapping_mul(factor), flags));
        }
        let kept = if factor == sign_bit(n.ty.scalar()) { Flags::NUW } else { NO_WRAP };
        let count = factor.trailing_zeros().into();
        factor.is_power_of_two().then(|| self.flagged_imm(Op::Shl, n.a, count, n.flags & kept))
    }

    /// The value as something times a constant.
    pub(super) fn scaled(&self, value: Value) -> Option<(Value, u64)> {
        let top = u64::from(self.ty(value).lane_bits()) - 1;
        let shifted = self.with_const(Op::Shl, value).filter(|&(_, count)| count < top);
        shifted.map(|(x, count)| (x, 1 << count)).or_else(|| self.with_const(Op::Mul, value))
    }

    pub(super) fn divide(&mut self, n: &Node) -> Option<Value> {
        let is_quotient = matches!(n.op, Op::SDiv | Op::UDiv);
        let divisor = self.as_const(n.b)?;
        if divisor <= 1 {
            return Some(if is_quotient { n.a } else { self.constant(n.ty, 0) });
        }
        if matches!(n.op, Op::SDiv | Op::SRem) {
            let unsigned = if is_quotient { Op::UDiv } else { Op::URem };
            let agrees = self.is_non_negative(n.a) && self.is_non_negative(n.b);
            return agrees.then(|| self.binary(unsigned, n.a, n.b));
        }
        if self.possible(n.a) < divisor {
            return Some(if is_quotient { self.constant(n.ty, 0) } else { n.a });
        }
        if divisor.is_power_of_two() {
            return Some(match is_quotient {
                true => self.imm(Op::LShr, n.a, divisor.trailing_zeros().into()),
                false => self.imm(Op::And, n.a, divisor - 1),
            });
        }
        // Vector units have nothing for the high half of a 64-bit product.
        (n.width() == 64 && (self.possible(n.a) | divisor) >> 32 == 0).then(|| {
            let narrow = self.make(Op::Trunc, n.ty.with_scalar(Scalar::I32), &[n.a]);
            let result = self.imm(n.op, narrow, divisor);
            self.make(Op::ZExt, n.ty, &[result])
        })
    }

    pub(super) fn extremum(&mut self, n: &Node) -> Option<Value> {
        if n.a == n.b {
            return Some(n.a);
        }
        let bound = self.as_const(n.b)?;
        let scalar = n.ty.scalar();
        let (least, most) = match n.op {
            Op::SMin | Op::SMax if !self.is_non_negative(n.a) => {
                (sign_bit(scalar), sign_bit(scalar) - 1)
            }
            _ => (0, self.possible(n.a)),
        };
        let pick = |x| eval::evaluate_lane(n.op, scalar, scalar, [x, bound, 0]);
        match (pick(least)?, pick(most)?) {
            ends if ends == (least, most) => Some(n.a),
            ends if ends == (bound, bound) => Some(n.b),
            _ => self.merge_constants(n),
        }
    }

    /// `(x op A) op B` is `x op (A op B)`, for an associative operation.
    pub(super) fn merge_constants(&mut self, n: &Node) -> Option<Value> {
        let (x, inner) = self.operands_of(n.op, n.a)?;
        (self.is_constant(inner) && self.is_constant(n.b)).then(|| {
            let merged = self.binary(n.op, inner, n.b);
            self.binary(n.op, x, merged)
        })
    }
}

/// In which senses two constants combine without wrapping.
fn unwrapped(scalar: Scalar, a: u64, b: u64, combine: fn(i128, i128) -> i128) -> Flags {
    let signed = combine(scalar.signed(a).into(), scalar.signed(b).into());
    let mut flags = Flags::empty();
    flags.set(Flags::NSW, i128::from(scalar.signed(signed as u64)) == signed);
    flags.set(Flags::NUW, combine(a.into(), b.into()) <= scalar.mask().into());
    flags
}
