//! Rules for floats. Each gives the same bits for every input, counting all NaNs as one.

use super::{Node, Simplifier};
use crate::ir::{FloatCond, Op, Scalar, Type, Value, eval};

impl Simplifier<'_> {
    fn as_float(&self, value: Value) -> Option<f64> {
        self.as_const(value).map(|bits| eval::decode_float(self.ty(value).scalar(), bits))
    }

    /// Whether the value is this constant, with this sign if it is zero.
    fn is_float(&self, value: Value, number: f64) -> bool {
        self.as_float(value).is_some_and(|found| found.to_bits() == number.to_bits())
    }

    pub(super) fn float_arithmetic(&mut self, n: &Node) -> Option<Value> {
        let negated = [n.a, n.b].map(|operand| self.operand_of(Op::FNeg, operand));
        let (op, args): (Op, &[Value]) = match (n.op, negated) {
            (Op::FAdd, _) if self.is_float(n.b, -0.0) => return Some(n.a),
            (Op::FAdd, _) if self.is_float(n.b, 0.0) && self.is_unsigned(n.a, 4) => {
                return Some(n.a);
            }
            (Op::FSub, _) if self.is_float(n.b, 0.0) => return Some(n.a),
            (Op::FMul | Op::FDiv, _) if self.is_float(n.b, 1.0) => return Some(n.a),
            (Op::FSub, _) if self.is_float(n.a, -0.0) => (Op::FNeg, &[n.b]),
            (Op::Fma, _) if self.is_float(n.b, 1.0) => (Op::FAdd, &[n.a, n.c]),
            (Op::Fma, _) if self.is_float(n.b, -1.0) => (Op::FSub, &[n.c, n.a]),
            (Op::Fma, _) if self.is_float(n.c, -0.0) => (Op::FMul, &[n.a, n.b]),
            (Op::Fma, _) if self.is_float(n.a, 0.0) && self.is_float(n.b, 0.0) => {
                (Op::FAdd, &[n.c, n.a])
            }
            (Op::FAdd, [_, Some(b)]) => (Op::FSub, &[n.a, b]),
            (Op::FAdd, [Some(a), _]) => (Op::FSub, &[n.b, a]),
            (Op::FSub, [_, Some(b)]) => (Op::FAdd, &[n.a, b]),
            (Op::FMul | Op::FDiv, [Some(a), Some(b)]) => (n.op, &[a, b]),
            (Op::FMul | Op::FDiv, [Some(a), _]) if self.is_constant(n.b) => {
                (n.op, &[a, self.make(Op::FNeg, n.ty, &[n.b])])
            }
            (Op::Fma, [Some(a), _]) if self.is_constant(n.b) => {
                (n.op, &[a, self.make(Op::FNeg, n.ty, &[n.b]), n.c])
            }
            (Op::FDiv, _) => (Op::FMul, &[n.a, self.exact_reciprocal(n.b)?]),
            _ => return None,
        };
        Some(self.flagged(op, n.ty, args, n.flags))
    }

    /// Whether the value is a sum of squares, or otherwise has no minus sign, even on a zero.
    fn is_unsigned(&self, value: Value, depth: u32) -> bool {
        let n = self.node(value);
        match n.op {
            Op::FAbs | Op::UToF => true,
            Op::FMul => n.a == n.b,
            Op::Fma => n.a == n.b && depth > 0 && self.is_unsigned(n.c, depth - 1),
            _ => false,
        }
    }

    fn exact_reciprocal(&mut self, divisor: Value) -> Option<Value> {
        let number = self.as_float(divisor)?;
        let is_power_of_two = number.is_normal() && number.to_bits() << 12 == 0;
        is_power_of_two.then(|| self.exactly(self.ty(divisor), 1.0 / number))?
    }

    /// The constant of this type that equals the number, if there is one.
    fn exactly(&mut self, ty: Type, number: f64) -> Option<Value> {
        let bits = eval::encode_float(ty.scalar(), number);
        (eval::decode_float(ty.scalar(), bits) == number).then(|| self.constant(ty, bits))
    }

    pub(super) fn float_sign(&mut self, n: &Node) -> Option<Value> {
        let inner = self.node(n.a);
        match (n.op, inner.op) {
            (Op::FNeg, Op::FNeg) => Some(inner.a),
            (Op::FAbs, Op::FNeg | Op::FAbs) => Some(self.make(Op::FAbs, n.ty, &[inner.a])),
            _ => None,
        }
    }

    /// The `f32` that an `f64` is known to equal.
    fn as_single(&mut self, value: Value) -> Option<Value> {
        let single = self.ty(value).with_scalar(Scalar::F32);
        match self.as_float(value) {
            _ if self.ty(value).scalar() != Scalar::F64 => None,
            Some(number) => self.exactly(single, number),
            None => self.operand_of(Op::FResize, value).filter(|&from| self.ty(from) == single),
        }
    }

    /// `x * 0.5` computes in double. Rounding to double first never changes the nearest float
    /// to the result of one basic operation on floats.
    pub(super) fn float_resize(&mut self, n: &Node) -> Option<Value> {
        let wide = self.node(n.a);
        if n.ty.scalar() != Scalar::F32 {
            return None;
        }
        match wide.op {
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv => {
                let args = [self.as_single(wide.a)?, self.as_single(wide.b)?];
                Some(self.flagged(wide.op, n.ty, &args, wide.flags))
            }
            Op::Sqrt | Op::FNeg | Op::FAbs | Op::Floor | Op::Ceil => {
                let operand = self.as_single(wide.a)?;
                Some(self.flagged(wide.op, n.ty, &[operand], wide.flags))
            }
            _ => self.as_single(n.a),
        }
    }

    /// Machines convert signed 32-bit integers best.
    pub(super) fn int_to_float(&mut self, n: &Node) -> Option<Value> {
        let source = self.node(n.a);
        let word = source.ty.with_scalar(Scalar::I32);
        let is_small = self.possible(n.a) >> 31 == 0 && self.is_non_negative(n.a);
        let (op, operand) = match source.op {
            _ if is_small && source.width() == 64 => (Op::SToF, self.make(Op::Trunc, word, &[n.a])),
            Op::SExt if n.op == Op::SToF && self.ty(source.a) == word => (Op::SToF, source.a),
            Op::ZExt if self.ty(source.a) == word => (Op::UToF, source.a),
            _ if n.op == Op::UToF && self.is_non_negative(n.a) => (Op::SToF, n.a),
            _ => return None,
        };
        Some(self.make(op, n.ty, &[operand]))
    }

    pub(super) fn fcmp(&mut self, n: &Node, cond: FloatCond) -> Option<Value> {
        let args = [self.as_single(n.a)?, self.as_single(n.b)?];
        Some(self.flagged(Op::Fcmp(cond), n.ty, &args, n.flags))
    }
}
