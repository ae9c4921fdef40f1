//! Rules for integer comparisons.

use super::{Node, Simplifier};
use crate::analysis::alias::base_and_offset;
use crate::analysis::known_bits::sign_bit;
use crate::ir::{Flags, IntCond, Op, Scalar, Type, Value, eval};

fn holds(cond: IntCond, scalar: Scalar, a: u64, b: u64) -> bool {
    eval::evaluate_lane(Op::Icmp(cond), Scalar::Bool, scalar, [a, b, 0]) == Some(1)
}

fn is_equality(cond: IntCond) -> bool {
    matches!(cond, IntCond::Eq | IntCond::Ne)
}

impl Simplifier<'_> {
    pub(super) fn icmp(&mut self, n: &Node, cond: IntCond) -> Option<Value> {
        let scalar = self.ty(n.a).scalar();
        if self.is_constant(n.a) {
            return Some(self.compare(cond.swapped(), n.b, n.a));
        }
        if n.a == n.b {
            return Some(self.constant(n.ty, holds(cond, scalar, 0, 0).into()));
        }
        if self.ty(n.a).is_ptr() {
            return self.compare_pointers(n, cond);
        }
        if let Some(bits) = self.as_const(n.b) {
            return self.compare_with_constant(n, cond, bits);
        }
        if let Some(narrower) = self.compare_widened_counter(n, cond) {
            return Some(narrower);
        }
        let (left, right) = (self.node(n.a), self.node(n.b));
        let widened_alike = matches!(left.op, Op::ZExt | Op::SExt)
            && left.op == right.op
            && self.ty(left.a) == self.ty(right.a)
            && self.ty(left.a).is_int();
        (widened_alike && (left.op == Op::SExt || !cond.is_signed()))
            .then(|| self.compare(cond, left.a, right.a))
    }

    /// LLVM widens `int` counters to 64 bits, and in vectors their tests then cost twice as much.
    fn compare_widened_counter(&mut self, n: &Node, cond: IntCond) -> Option<Value> {
        let bound = self.operand_of(Op::SExt, n.b).filter(|&x| self.ty(x) == Type::I32)?;
        let (counter, step) = self.with_const(Op::Add, n.a)?;
        (cond == IntCond::Slt && (self.possible(counter) | step) >> 31 == 0).then(|| {
            let narrow = self.make(Op::Trunc, Type::I32, &[counter]);
            let end = self.imm(Op::SMax, bound, 0);
            let last = self.imm(Op::Sub, end, step);
            self.compare(cond, narrow, last)
        })
    }

    fn compare_pointers(&mut self, n: &Node, cond: IntCond) -> Option<Value> {
        let (base, left) = base_and_offset(self.function, n.a);
        let (other, right) = base_and_offset(self.function, n.b);
        let is_object = matches!(self.function.op(base), Op::SlotAddr(_) | Op::GlobalAddr(_));
        let answer = if base == other && is_equality(cond) {
            (left == right) == (cond == IntCond::Eq)
        } else if base == other && is_object && [left, right].iter().all(|&at| at >> 31 == 0) {
            holds(cond, Scalar::I64, left as u64, right as u64)
        } else if is_object && left == 0 && self.as_const(n.b) == Some(0) && is_equality(cond) {
            cond == IntCond::Ne
        } else {
            return None;
        };
        Some(self.constant(n.ty, answer.into()))
    }

    fn compare_with_constant(&mut self, n: &Node, cond: IntCond, bits: u64) -> Option<Value> {
        let left = self.node(n.a);
        let scalar = left.ty.scalar();
        if let Some(answer) = self.decided_by_range(n.a, cond, bits) {
            return Some(self.constant(n.ty, answer.into()));
        }
        // A bool, widened or not, has two values to try.
        let two_valued = match left.op {
            _ if left.ty.is_bool() => Some((n.a, 1)),
            Op::ZExt if self.ty(left.a).is_bool() => Some((left.a, 1)),
            Op::SExt if self.ty(left.a).is_bool() => Some((left.a, left.ones())),
            _ => None,
        };
        if let Some((flag, truth)) = two_valued {
            return Some(match [truth, 0].map(|value| holds(cond, scalar, value, bits)) {
                [true, false] => flag,
                [false, true] => self.not(flag),
                [same, _] => self.constant(n.ty, same.into()),
            });
        }
        match (cond, left.op) {
            // The ends of the range were decided above, so these cannot wrap.
            (IntCond::Sle, _) => Some(self.compare_imm(IntCond::Slt, n.a, bits.wrapping_add(1))),
            (IntCond::Ule, _) => Some(self.compare_imm(IntCond::Ult, n.a, bits.wrapping_add(1))),
            (IntCond::Sge, _) => Some(self.compare_imm(IntCond::Sgt, n.a, bits.wrapping_sub(1))),
            (IntCond::Uge, _) => Some(self.compare_imm(IntCond::Ugt, n.a, bits.wrapping_sub(1))),
            (IntCond::Ugt, _) if bits == 0 => Some(self.compare_imm(IntCond::Ne, n.a, 0)),
            (IntCond::Ult, _) if bits == 1 => Some(self.compare_imm(IntCond::Eq, n.a, 0)),
            (_, Op::ZExt | Op::SExt) => self.compare_narrower(&left, cond, bits),
            (_, Op::Sub | Op::Xor) if is_equality(cond) && bits == 0 && self.is_used_once(n.a) => {
                Some(self.compare(cond, left.a, left.b))
            }
            (_, Op::SRem) if is_equality(cond) && bits == 0 => {
                let divisor = self.as_const(left.b).filter(|divisor| divisor.is_power_of_two())?;
                let low = self.imm(Op::And, left.a, divisor - 1);
                Some(self.compare(cond, low, n.b))
            }
            (_, Op::Add) if self.is_used_once(n.a) => {
                let step = self.as_const(left.b)?;
                let bound = i128::from(scalar.signed(bits)) - i128::from(scalar.signed(step));
                let is_exact = cond.is_signed()
                    && left.flags.contains(Flags::NSW)
                    && i128::from(scalar.signed(bound as u64)) == bound;
                (is_equality(cond) || is_exact)
                    .then(|| self.compare_imm(cond, left.a, bound as u64))
            }
            _ => None,
        }
    }

    /// The answer, if it is the same for every value that the left side can have.
    fn decided_by_range(&self, left: Value, cond: IntCond, bits: u64) -> Option<bool> {
        let (scalar, possible) = (self.ty(left).scalar(), self.possible(left));
        if is_equality(cond) {
            return (bits & !possible != 0).then_some(cond == IntCond::Ne);
        }
        let sign = if cond.is_signed() { sign_bit(scalar) } else { 0 };
        let [low, high] =
            [possible & sign, possible & !sign].map(|end| holds(cond, scalar, end, bits));
        (low == high).then_some(low)
    }

    fn compare_narrower(&mut self, widened: &Node, cond: IntCond, bits: u64) -> Option<Value> {
        let narrow = self.ty(widened.a).scalar();
        let fits = match widened.op {
            Op::SExt => narrow.signed(bits) == widened.ty.scalar().signed(bits),
            _ => bits <= narrow.mask(),
        };
        let cond = match (widened.op, cond) {
            (Op::ZExt, IntCond::Slt) => IntCond::Ult,
            (Op::ZExt, IntCond::Sgt) => IntCond::Ugt,
            _ => cond,
        };
        // Below 32 bits a comparison is no cheaper, and its mask would need widening.
        let pays = narrow.bits() >= 32 || self.is_used_once(widened.value);
        (fits && pays).then(|| self.compare_imm(cond, widened.a, bits))
    }
}
