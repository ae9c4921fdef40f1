//! Integer arithmetic that has no instruction at some lane width.

use super::registers::{Registers, Vector};
use crate::ir::{Flags, IntCond, Op, Type, Value};

impl Registers<'_> {
    /// A minimum or maximum.
    pub(super) fn extreme(&mut self, op: Op, a: Value, b: Value) -> Value {
        if self.ty(a).lane_bits() < 64 {
            return self.binary(op, a, b);
        }
        let cond = match op {
            Op::SMin => IntCond::Slt,
            Op::SMax => IntCond::Sgt,
            Op::UMin => IntCond::Ult,
            _ => IntCond::Ugt,
        };
        let first_wins = self.compare_ints(cond, a, b);
        self.blend(first_wins, a, b)
    }

    pub(super) fn multiply(&mut self, a: &Vector, b: &Vector) -> Vector {
        if self.is_x86 && self.shape(a).lane_bits() == 8 {
            let products = self.full_products(a, b, false);
            return self.truncate(products, Type::I8);
        }
        self.lanewise(Op::Mul, [a, b], Flags::empty())
    }

    pub(super) fn multiply_high(&mut self, op: Op, a: &Vector, b: &Vector) -> Vector {
        let ty = self.shape(a);
        if ty.lane_bits() == 64 {
            return self.by_lanes(op, ty, [a, b]);
        }
        let products = self.full_products(a, b, op == Op::SMulHi);
        self.slice_lanes(&products, ty, ty.scalar().bytes() as usize)
    }

    /// Products in lanes of twice the width. The extensions become part of the multiplication.
    pub(super) fn full_products(&mut self, a: &Vector, b: &Vector, signed: bool) -> Vector {
        let wide = Type::int(2 * self.shape(a).lane_bits()).expect("the lanes can be widened");
        let [a, b] = [a, b].map(|factor| self.extend(factor.clone(), wide, signed));
        self.lanewise(Op::Mul, [&a, &b], Flags::empty())
    }

    /// Divides as floats that are wide enough for the whole part of the quotient to be exact.
    pub(super) fn divide(&mut self, op: Op, a: &Vector, b: &Vector) -> Vector {
        let ty = self.shape(a);
        if ty.lane_bits() == 64 {
            return self.by_lanes(op, ty, [a, b]);
        }
        let divisor = self.map([b], |r, [b]| {
            let zero = r.constant(r.ty(b), 0);
            let is_zero = r.compare_ints(IntCond::Eq, b, zero);
            r.binary(Op::Sub, b, is_zero)
        });
        let float = if ty.lane_bits() == 32 { Type::F64 } else { Type::F32 };
        let signed = matches!(op, Op::SDiv | Op::SRem);
        let [x, y] = [a, &divisor].map(|ints| self.ints_to_floats(ints.clone(), float, signed));
        let ratio = self.lanewise(Op::FDiv, [&x, &y], Flags::empty());
        let quotient = if float == Type::F64 {
            self.doubles_to_words(&ratio)
        } else {
            let words = self.floats_to_ints(&ratio, Type::I32, true, Flags::IN_RANGE);
            self.truncate(words, ty)
        };
        if matches!(op, Op::SDiv | Op::UDiv) {
            return quotient;
        }
        let product = self.multiply(&quotient, &divisor);
        self.lanewise(Op::Sub, [a, &product], Flags::empty())
    }

    /// `clz`, `ctz` or `popcount`.
    pub(super) fn count_bits(&mut self, op: Op, vector: &Vector) -> Vector {
        let ty = self.shape(vector);
        match (op, ty.lane_bits()) {
            (Op::Popcount, _) => self.map([vector], |r, [a]| r.popcount(a)),
            (_, 64) => self.by_lanes(op, ty, [vector]),
            (Op::Clz, 32) => self.map([vector], |r, [a]| r.leading_zeros_of_words(a)),
            (Op::Clz, bits) => self.map([vector], |r, [mut a]| {
                for step in 0..bits.ilog2() {
                    let lower = r.shift_by(Op::LShr, a, 1 << step);
                    a = r.binary(Op::Or, a, lower);
                }
                let leading = r.not(a);
                r.popcount(leading)
            }),
            _ => self.map([vector], |r, [a]| {
                let (below, inverse) = (r.with_constant(Op::Sub, a, 1), r.not(a));
                let trailing = r.binary(Op::And, below, inverse);
                r.popcount(trailing)
            }),
        }
    }

    /// Counts the bits of each byte, and adds up the bytes of each lane.
    fn popcount(&mut self, a: Value) -> Value {
        let ty = self.ty(a);
        let bytes = self.cast(a, Type::I8.register());
        let counts = self.inst(Op::Popcount, Type::I8.register(), &[bytes]);
        let mut sums = self.cast(counts, ty);
        for step in 3..ty.lane_bits().ilog2() {
            let upper = self.shift_by(Op::LShr, sums, 1 << step);
            sums = self.binary(Op::Add, sums, upper);
        }
        if ty.lane_bits() == 8 { sums } else { self.with_constant(Op::And, sums, 0xff) }
    }

    /// Reads the position of the top bit from the exponent of the lane as a float.
    fn leading_zeros_of_words(&mut self, a: Value) -> Value {
        let ty = self.ty(a);
        // With the bit under the top one clear, rounding cannot reach the next power of two.
        let under = self.shift_by(Op::LShr, a, 1);
        let keep = self.not(under);
        let sparse = self.binary(Op::And, a, keep);
        let float = self.inst(Op::SToF, Type::F32.register(), &[sparse]);
        let bits = self.cast(float, ty);
        let exponent = self.shift_by(Op::LShr, bits, 23);
        let top = self.constant(ty, 127 + 31);
        let zeros = self.binary(Op::Sub, top, exponent);
        // A sign bit makes the count negative, and the exponent of zero makes it too large.
        let zeros = self.with_constant(Op::SMax, zeros, 0);
        self.with_constant(Op::SMin, zeros, 32)
    }
}
