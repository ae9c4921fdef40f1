//! Rules for logic and shifts.

use super::{NO_WRAP, Node, Simplifier};
use crate::ir::{Flags, Op, Scalar, Value};

const LOW_HALF: u64 = u32::MAX as u64;

impl Simplifier<'_> {
    pub(super) fn and(&mut self, n: &Node) -> Option<Value> {
        let possible = self.possible(n.a);
        if possible & self.possible(n.b) == 0 || self.are_complements(n.a, n.b) {
            return Some(self.constant(n.ty, 0));
        }
        let Some(mask) = self.as_const(n.b) else { return self.lattice(n, Op::Or) };
        if possible & !mask == 0 {
            return Some(n.a);
        }
        // LLVM writes a zero extension of the low half as a mask, and moves shifts inside it.
        let (x, count) = self.with_const(Op::Shl, n.a).unwrap_or((n.a, 0));
        if n.width() == 64 && count < 32 && mask == LOW_HALF << count {
            let widened = self.extend_low(Op::ZExt, x, Scalar::I32);
            return Some(self.imm(Op::Shl, widened, count));
        }
        if n.width() == 64 && mask == LOW_HALF {
            return Some(self.extend_low(Op::ZExt, n.a, Scalar::I32));
        }
        for op in [Op::Or, Op::Xor] {
            let Some((x, y)) = self.operands_of(op, n.a) else { continue };
            for (kept, hidden) in [(x, y), (y, x)] {
                if self.possible(hidden) & mask == 0 {
                    return Some(self.binary(Op::And, kept, n.b));
                }
            }
        }
        self.merge_constants(n).or_else(|| self.on_bools(n))
    }

    pub(super) fn or(&mut self, n: &Node) -> Option<Value> {
        if self.are_complements(n.a, n.b) {
            return Some(self.constant(n.ty, u64::MAX));
        }
        let Some(bits) = self.as_const(n.b) else {
            return self.lattice(n, Op::And).or_else(|| self.rotation(n)).or_else(|| self.blend(n));
        };
        match self.possible(n.a) {
            _ if bits == 0 => Some(n.a),
            possible if possible & !bits == 0 => Some(n.b),
            // LLVM writes a sum that cannot carry as `or`, which hides it from address arithmetic.
            possible if possible & bits == 0 && bits < 1 << possible.trailing_zeros() => {
                Some(self.flagged(Op::Add, n.ty, &[n.a, n.b], NO_WRAP))
            }
            _ => self.merge_constants(n),
        }
    }

    pub(super) fn xor(&mut self, n: &Node) -> Option<Value> {
        match self.as_const(n.b) {
            _ if n.a == n.b => return Some(self.constant(n.ty, 0)),
            Some(0) => return Some(n.a),
            Some(_) if n.ty.is_bool() && self.is_used_once(n.a) => {
                let inner = self.node(n.a);
                if let Op::Icmp(cond) = inner.op {
                    return Some(self.compare(cond.negated(), inner.a, inner.b));
                }
            }
            _ => {}
        }
        for (x, y) in [(n.a, n.b), (n.b, n.a)] {
            match self.operands_of(Op::Xor, x) {
                Some((kept, twice) | (twice, kept)) if twice == y => return Some(kept),
                _ => {}
            }
        }
        self.merge_constants(n).or_else(|| self.on_bools(n)).or_else(|| self.rotation(n))
    }

    fn are_complements(&self, a: Value, b: Value) -> bool {
        self.complement_of(a) == Some(b) || self.complement_of(b) == Some(a)
    }

    /// The laws that `and` and `or` share. `dual` is the other one.
    fn lattice(&mut self, n: &Node, dual: Op) -> Option<Value> {
        if n.a == n.b {
            return Some(n.a);
        }
        for (x, y) in [(n.a, n.b), (n.b, n.a)] {
            let involves = |op| self.operands_of(op, y).is_some_and(|(p, q)| p == x || q == x);
            if involves(dual) {
                return Some(x);
            }
            if involves(n.op) {
                return Some(y);
            }
        }
        // The two sides of a branch meet again: `(m & c) | (m & !c)` is `m`.
        if let (Some(left), Some(right)) =
            (self.operands_of(dual, n.a), self.operands_of(dual, n.b))
        {
            for (shared, c) in [left, (left.1, left.0)] {
                for (other, d) in [right, (right.1, right.0)] {
                    if shared == other && self.are_complements(c, d) {
                        return Some(shared);
                    }
                }
            }
        }
        self.merge_constants(n).or_else(|| self.on_bools(n))
    }

    /// clang writes `c ? x : y` on vectors as `(x & mask) | (y & !mask)`.
    fn blend(&mut self, n: &Node) -> Option<Value> {
        let masked = |side: Value| {
            let (a, b) = self.operands_of(Op::And, side)?;
            [(a, b), (b, a)].into_iter().find_map(|(kept, mask)| {
                Some((kept, self.operand_of(Op::SExt, mask).filter(|&c| self.ty(c).is_bool())?))
            })
        };
        let ((yes, cond), (no, other)) = (masked(n.a)?, masked(n.b)?);
        let (one, two) = (self.node(cond), self.node(other));
        let are_opposite_tests = matches!(one.op, Op::Icmp(test) if two.op == Op::Icmp(test.negated()))
            && (one.a, one.b) == (two.a, two.b);
        (are_opposite_tests || self.are_complements(cond, other))
            .then(|| self.make(Op::Select, n.ty, &[cond, yes, no]))
    }

    /// Logic on widened bools is logic on the bools, widened.
    fn on_bools(&mut self, n: &Node) -> Option<Value> {
        let widened = self.node(n.a);
        if !matches!(widened.op, Op::ZExt | Op::SExt) || !self.ty(widened.a).is_bool() {
            return None;
        }
        let (bools, truth) =
            (self.ty(widened.a), if widened.op == Op::ZExt { 1 } else { n.ones() });
        let other = match self.as_const(n.b) {
            Some(1) if n.op == Op::And => return Some(self.make(Op::ZExt, n.ty, &[widened.a])),
            Some(bits) if bits == truth => self.constant(bools, 1),
            _ => self.operand_of(widened.op, n.b).filter(|&other| self.ty(other) == bools)?,
        };
        let combined = self.binary(n.op, widened.a, other);
        Some(self.make(widened.op, n.ty, &[combined]))
    }

    /// Two opposite shifts of one value, joined by `or`, `xor` or `add`.
    pub(super) fn rotation(&mut self, n: &Node) -> Option<Value> {
        let halves =
            |left, right| self.operands_of(Op::Shl, left).zip(self.operands_of(Op::LShr, right));
        let ((x, up), (same, down)) = halves(n.a, n.b).or_else(|| halves(n.b, n.a))?;
        let is_opposite = |count: Value, other: Value| {
            self.operands_of(Op::Sub, count).is_some_and(|(whole, part)| {
                part == other && self.as_const(whole).is_some_and(|bits| bits % n.width() == 0)
            })
        };
        let complete = match (self.as_const(up), self.as_const(down)) {
            (Some(up), Some(down)) => up < n.width() && down < n.width() && up + down == n.width(),
            // With a count of zero both halves are the whole value, which only `or` forgives.
            _ => n.op == Op::Or && (is_opposite(up, down) || is_opposite(down, up)),
        };
        (x == same && complete).then(|| self.binary(Op::Rotl, x, up))
    }

    pub(super) fn shift(&mut self, n: &Node) -> Option<Value> {
        let wrap = n.width() - 1;
        if self.as_const(n.a) == Some(0) || self.possible(n.b) & wrap == 0 {
            return Some(n.a);
        }
        if let Some(widened) = self.extension_by_shifts(n) {
            return Some(widened);
        }
        if n.op == Op::AShr && self.is_non_negative(n.a) {
            return Some(self.binary(Op::LShr, n.a, n.b));
        }
        let Some(count) = self.as_const(n.b) else {
            let (count, _) = self.with_const(Op::And, n.b).filter(|mask| mask.1 & wrap == wrap)?;
            return Some(self.flagged(n.op, n.ty, &[n.a, count], n.flags));
        };
        if count > wrap {
            return Some(self.flagged_imm(n.op, n.a, count & wrap, n.flags));
        }
        if let Some((x, earlier)) = self.with_const(n.op, n.a) {
            let total = (earlier & wrap) + count;
            return Some(match n.op {
                Op::AShr => self.imm(n.op, x, total.min(wrap)),
                Op::Shl | Op::LShr if total > wrap => self.constant(n.ty, 0),
                _ => self.flagged_imm(n.op, x, total, n.flags & self.function[n.a].flags),
            });
        }
        match n.op {
            Op::Shl => self.shift_left(n, count),
            Op::LShr if self.possible(n.a) >> count == 0 => Some(self.constant(n.ty, 0)),
            Op::LShr => {
                let (x, _) = self.with_const(Op::Shl, n.a).filter(|inner| inner.1 == count)?;
                Some(self.imm(Op::And, x, n.ones() >> count))
            }
            Op::AShr => {
                self.operand_of(Op::SExt, n.a).filter(|&x| self.ty(x).is_bool()).map(|_| n.a)
            }
            _ => None,
        }
    }

    fn shift_left(&mut self, n: &Node, count: u64) -> Option<Value> {
        if (self.possible(n.a) << count) & n.ones() == 0 {
            return Some(self.constant(n.ty, 0));
        }
        if let Some((x, factor)) = self.with_const(Op::Mul, n.a)
            && self.is_used_once(n.a)
            && factor.leading_zeros() as u64 > 64 - n.width() + count
        {
            let flags = n.flags & self.function[n.a].flags;
            return Some(self.flagged_imm(Op::Mul, x, factor << count, flags));
        }
        let (x, _) = self.with_const(Op::LShr, n.a).filter(|inner| inner.1 == count)?;
        Some(self.imm(Op::And, x, n.ones() << count))
    }

    /// LLVM writes an extension of the low half as shifts, and moves arithmetic between them.
    fn extension_by_shifts(&mut self, n: &Node) -> Option<Value> {
        let (extend, flags) = match n.op {
            Op::AShr => (Op::SExt, Flags::NSW),
            Op::LShr => (Op::ZExt, Flags::NUW),
            _ => return None,
        };
        let count = self.as_const(n.b).filter(|count| (1..=32).contains(count))?;
        (n.width() == 64 && self.has_only_high_half(n.a, 3)).then(|| {
            let high = self.high_half(n.a);
            let widened = self.make(extend, n.ty, &[high]);
            self.flagged_imm(Op::Shl, widened, 32 - count, flags)
        })
    }

    fn has_only_high_half(&self, value: Value, depth: u32) -> bool {
        let n = self.node(value);
        let both = |test: fn(bool, bool) -> bool| {
            depth > 0
                && test(
                    self.has_only_high_half(n.a, depth - 1),
                    self.has_only_high_half(n.b, depth - 1),
                )
        };
        match n.op {
            Op::Const(bits) => bits & LOW_HALF == 0,
            Op::Shl => self.as_const(n.b).is_some_and(|count| (32..64).contains(&count)),
            Op::Add | Op::Sub => both(|a, b| a && b),
            Op::Mul => both(|a, b| a || b),
            _ => false,
        }
    }

    /// The high half of a value that has no other.
    fn high_half(&mut self, value: Value) -> Value {
        let n = self.node(value);
        let half = n.ty.with_scalar(Scalar::I32);
        match n.op {
            Op::Const(bits) => self.constant(half, bits >> 32),
            Op::Shl => {
                let low = self.make(Op::Trunc, half, &[n.a]);
                self.imm(Op::Shl, low, self.as_const(n.b).unwrap_or(32) - 32)
            }
            Op::Mul => {
                let (high, low) =
                    if self.has_only_high_half(n.b, 2) { (n.b, n.a) } else { (n.a, n.b) };
                let (high, low) = (self.high_half(high), self.make(Op::Trunc, half, &[low]));
                self.binary(Op::Mul, low, high)
            }
            _ => {
                let (a, b) = (self.high_half(n.a), self.high_half(n.b));
                self.binary(n.op, a, b)
            }
        }
    }

    /// Extends the low part of a value over the rest of it.
    fn extend_low(&mut self, extend: Op, value: Value, part: Scalar) -> Value {
        let low = self.make(Op::Trunc, self.ty(value).with_scalar(part), &[value]);
        self.make(extend, self.ty(value), &[low])
    }
}
