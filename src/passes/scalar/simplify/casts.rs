//! Rules for changes of width and type.

use super::{Node, Simplifier};
use crate::analysis::known_bits::sign_bit;
use crate::ir::{Op, Scalar, Type, Value};

/// How many levels of arithmetic a truncation is moved through.
const NARROWING_DEPTH: u32 = 4;

impl Simplifier<'_> {
    pub(super) fn truncate(&mut self, n: &Node) -> Option<Value> {
        if self.possible(n.a) & n.ones() == 0 {
            return Some(self.constant(n.ty, 0));
        }
        let inner = self.node(n.a);
        match inner.op {
            Op::Trunc | Op::ZExt | Op::SExt => Some(self.resize(inner.op, inner.a, n.ty)),
            Op::And | Op::Or | Op::Xor | Op::Add if self.hides(&inner, n.ones()) => {
                let kept = if self.possible(inner.a) & n.ones() == 0 { inner.b } else { inner.a };
                Some(self.make(Op::Trunc, n.ty, &[kept]))
            }
            // `total += wider` is a sum in the total's own type, which shows it as a reduction.
            Op::Add | Op::Sub | Op::Or | Op::Xor
                if self.is_used_once(n.a)
                    && [inner.a, inner.b].iter().any(|&it| self.is_widened_phi(it, n.ty)) =>
            {
                let [a, b] = [inner.a, inner.b].map(|it| self.make(Op::Trunc, n.ty, &[it]));
                Some(self.binary(inner.op, a, b))
            }
            Op::LShr | Op::AShr if n.width() == 8 && inner.width() > 16 => {
                // A byte of a weighted sum, such as `(a * 77 + b * 150) >> 8`, needs only words.
                let words = n.ty.with_scalar(Scalar::I16);
                let count = self.as_const(inner.b).filter(|&count| count <= 8)?;
                let narrows =
                    self.is_used_once(n.a) && self.can_narrow(inner.a, words, NARROWING_DEPTH);
                narrows.then(|| {
                    let sum = self.narrow(inner.a, words);
                    let shifted = self.imm(Op::LShr, sum, count);
                    self.make(Op::Trunc, n.ty, &[shifted])
                })
            }
            _ => self.can_narrow(n.a, n.ty, NARROWING_DEPTH).then(|| self.narrow(n.a, n.ty)),
        }
    }

    fn is_widened_phi(&self, value: Value, ty: Type) -> bool {
        let n = self.node(value);
        matches!(n.op, Op::ZExt | Op::SExt) && self.ty(n.a) == ty && self.node(n.a).op == Op::Phi
    }

    /// Whether one operand makes no difference to these low bits of the result.
    fn hides(&self, n: &Node, low: u64) -> bool {
        match n.op {
            Op::And => self.as_const(n.b).is_some_and(|mask| mask & low == low),
            _ => self.possible(n.a) & low == 0 || self.possible(n.b) & low == 0,
        }
    }

    /// Whether C's promotions alone made this expression wider than `ty`.
    fn can_narrow(&self, value: Value, ty: Type, depth: u32) -> bool {
        let n = self.node(value);
        let narrows = |operand| self.can_narrow(operand, ty, depth - 1);
        // Vector units neither multiply nor shift bytes.
        let has_words = ty.lane_bits() > 8;
        match n.op {
            Op::Const(_) | Op::ConstVector => true,
            Op::ZExt | Op::SExt => self.ty(n.a).lane_bits() <= ty.lane_bits(),
            _ if depth == 0 || !self.is_used_once(value) => false,
            Op::Add | Op::Sub | Op::And | Op::Or | Op::Xor => narrows(n.a) && narrows(n.b),
            Op::Mul => has_words && narrows(n.a) && narrows(n.b),
            Op::Shl => {
                let stays = |count| count < u64::from(ty.lane_bits());
                has_words && self.as_const(n.b).is_some_and(stays) && narrows(n.a)
            }
            Op::Select => narrows(n.b) && narrows(n.c),
            _ => false,
        }
    }

    fn narrow(&mut self, value: Value, ty: Type) -> Value {
        let n = self.node(value);
        match n.op {
            Op::Const(_) | Op::ConstVector => self.make(Op::Trunc, ty, &[value]),
            Op::ZExt | Op::SExt => self.resize(n.op, n.a, ty),
            Op::Select => {
                let (yes, no) = (self.narrow(n.b, ty), self.narrow(n.c, ty));
                self.make(Op::Select, ty, &[n.a, yes, no])
            }
            _ => {
                let (a, b) = (self.narrow(n.a, ty), self.narrow(n.b, ty));
                self.binary(n.op, a, b)
            }
        }
    }

    pub(super) fn extend(&mut self, n: &Node) -> Option<Value> {
        let inner = self.node(n.a);
        match inner.op {
            Op::ZExt => Some(self.make(Op::ZExt, n.ty, &[inner.a])),
            Op::SExt if n.op == Op::SExt => Some(self.make(Op::SExt, n.ty, &[inner.a])),
            // A table's index needs no sign. A sum keeps its `sext`, which goes with its `nsw`.
            Op::And | Op::Or | Op::Xor | Op::LShr if n.op == Op::SExt => {
                self.is_non_negative(n.a).then(|| self.make(Op::ZExt, n.ty, &[n.a]))
            }
            Op::Trunc => {
                let room =
                    if n.op == Op::SExt { sign_bit(inner.ty.scalar()) - 1 } else { inner.ones() };
                (self.possible(inner.a) <= room).then(|| self.resize(Op::ZExt, inner.a, n.ty))
            }
            _ => None,
        }
    }

    pub(super) fn bitcast(&mut self, n: &Node) -> Option<Value> {
        if self.ty(n.a) == n.ty {
            return Some(n.a);
        }
        let choice = self.node(n.a);
        if choice.op == Op::Select && n.ty.is_float() && choice.ty.lanes() == n.ty.lanes() {
            let was_float =
                |arm| self.operand_of(Op::Bitcast, arm).is_some_and(|x| self.ty(x) == n.ty);
            let arms = [choice.b, choice.c];
            if arms.iter().all(|&arm| was_float(arm) || self.is_constant(arm)) {
                let [yes, no] = arms.map(|arm| self.make(Op::Bitcast, n.ty, &[arm]));
                return Some(self.make(Op::Select, n.ty, &[choice.a, yes, no]));
            }
        }
        let original = self.operand_of(Op::Bitcast, n.a)?;
        // A pointer that was an integer in between may have any address space.
        let launders = self.ty(original).is_ptr() && n.ty.is_ptr() && !self.ty(n.a).is_ptr();
        (!launders || self.ty(original) == n.ty).then(|| self.make(Op::Bitcast, n.ty, &[original]))
    }
}
