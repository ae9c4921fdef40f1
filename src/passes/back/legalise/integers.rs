//! Integer arithmetic that has no instruction at some lane width.

use super::registers::{Registers, Vector};
use super::shuffles::BYTES;
use crate::ir::{Flags, IntCond, MachineOp, Op, Type, Value};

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
        self.map([a, b], |r, [a, b]| match r.ty(a).lane_bits() {
            64 if let Some(product) = r.multiply_by_shifts(a, b) => product,
            64 if r.is_avx2 => r.multiply_longs(a, b),
            _ => r.binary(Op::Mul, a, b),
        })
    }

    /// A product with a constant that is the sum or difference of two powers of two.
    fn multiply_by_shifts(&mut self, a: Value, factor: Value) -> Option<Value> {
        let factor = self.as_const(factor).filter(|_| !self.fits_word(a, false))?;
        let lowest = factor & factor.wrapping_neg();
        let choices = [(Op::Add, factor - lowest), (Op::Sub, factor.wrapping_add(lowest))];
        let (op, highest) = choices.into_iter().find(|choice| choice.1.is_power_of_two())?;
        let [high, low] = [highest, lowest].map(|power| match power {
            1 => a,
            _ => self.shift_by(Op::Shl, a, power.ilog2().into()),
        });
        Some(self.binary(op, high, low))
    }

    /// Long multiplication in 32-bit digits, without the products that are known to be zero.
    fn multiply_longs(&mut self, a: Value, b: Value) -> Value {
        let ty = self.ty(a);
        if self.fits_word(a, true) && self.fits_word(b, true) {
            return self.machine(MachineOp::SMulWide, ty, &[a, b]);
        }
        let low = self.machine(MachineOp::UMulWide, ty, &[a, b]);
        let mut crossed = None;
        for (long, other) in [(a, b), (b, a)] {
            if !self.fits_word(long, false) {
                let upper = self.upper_words(long);
                let product = self.machine(MachineOp::UMulWide, ty, &[upper, other]);
                crossed = Some(crossed.map_or(product, |sum| self.binary(Op::Add, sum, product)));
            }
        }
        let Some(crossed) = crossed else { return low };
        let raised = self.shift_by(Op::Shl, crossed, 32);
        self.binary(Op::Add, low, raised)
    }

    /// The upper 32 bits of each 64-bit lane.
    fn upper_words(&mut self, a: Value) -> Value {
        match self.as_const(a) {
            Some(bits) => self.constant(self.ty(a), bits >> 32),
            None => self.shift_by(Op::LShr, a, 32),
        }
    }

    /// Whether each 64-bit lane is known to be the extension of its lower 32 bits.
    fn fits_word(&self, a: Value, signed: bool) -> bool {
        let second = || self.as_const(self.arg(a, 1));
        match self.op(a) {
            Op::Const(bits) if signed => i32::try_from(bits as i64).is_ok(),
            Op::Const(bits) => u32::try_from(bits).is_ok(),
            Op::Splat => {
                let lane = self.arg(a, 0);
                self.op(lane) == if signed { Op::SExt } else { Op::ZExt }
            }
            Op::Machine(MachineOp::SExt) => signed,
            Op::Machine(MachineOp::ZExt) => !signed,
            Op::And => !signed && second().is_some_and(|mask| u32::try_from(mask).is_ok()),
            Op::Machine(MachineOp::LShr) => !signed && second().is_some_and(|by| by % 64 >= 32),
            _ => false,
        }
    }

    /// The high halves of 32-bit products: those of the even lanes, and then of the odd ones.
    fn multiply_words_high(&mut self, op: Op, a: Value, b: Value) -> Value {
        let (ty, longs) = (self.ty(a), Type::I64.filling(self.ty(a).bytes()));
        let op = if op == Op::SMulHi { MachineOp::SMulWide } else { MachineOp::UMulWide };
        let even = [a, b].map(|factor| self.cast(factor, longs));
        let odd = even.map(|factor| self.upper_words(factor));
        let [even, odd] = [even, odd].map(|factors| self.machine(op, longs, &factors));
        let lowered = self.upper_words(even);
        self.shuffle(ty, [lowered, odd], |byte| byte + byte / 4 % 2 * BYTES)
    }

    pub(super) fn multiply_high(&mut self, op: Op, a: &Vector, b: &Vector) -> Vector {
        let ty = self.shape(a);
        if ty.lane_bits() == 64 {
            return self.by_lanes(op, ty, [a, b]);
        }
        if self.is_avx2 && ty.lane_bits() == 32 {
            return self.map([a, b], |r, [a, b]| r.multiply_words_high(op, a, b));
        }
        if self.is_avx2 && ty.lane_bits() == 16 {
            return self.lanewise(op, [a, b], Flags::empty());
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
        let bytes = self.cast(a, Type::I8.filling(ty.bytes()));
        let counts = self.popcount_of_bytes(bytes);
        let mut sums = self.cast(counts, ty);
        for step in 3..ty.lane_bits().ilog2() {
            let upper = self.shift_by(Op::LShr, sums, 1 << step);
            sums = self.binary(Op::Add, sums, upper);
        }
        if ty.lane_bits() == 8 { sums } else { self.with_constant(Op::And, sums, 0xff) }
    }

    /// AVX2 looks each nibble up in a table.
    fn popcount_of_bytes(&mut self, bytes: Value) -> Value {
        let ty = self.ty(bytes);
        if !self.is_avx2 {
            return self.inst(Op::Popcount, ty, &[bytes]);
        }
        let table: Vec<u64> = (0..ty.lanes()).map(|at| (at % 16).count_ones().into()).collect();
        let table = self.constant_register(ty, &table);
        let nibbles = [self.with_constant(Op::And, bytes, 15), self.shift_by(Op::LShr, bytes, 4)];
        let [low, high] = nibbles.map(|it| self.machine(MachineOp::Lookup, ty, &[table, it]));
        self.binary(Op::Add, low, high)
    }

    /// Reads the position of the top bit from the exponent of the lane as a float.
    fn leading_zeros_of_words(&mut self, a: Value) -> Value {
        let ty = self.ty(a);
        // With the bit under the top one clear, rounding cannot reach the next power of two.
        let under = self.shift_by(Op::LShr, a, 1);
        let keep = self.not(under);
        let sparse = self.binary(Op::And, a, keep);
        let float = self.inst(Op::SToF, Type::F32.filling(ty.bytes()), &[sparse]);
        let bits = self.cast(float, ty);
        let exponent = self.shift_by(Op::LShr, bits, 23);
        let top = self.constant(ty, 127 + 31);
        let zeros = self.binary(Op::Sub, top, exponent);
        // A sign bit makes the count negative, and the exponent of zero makes it too large.
        let zeros = self.with_constant(Op::SMax, zeros, 0);
        self.with_constant(Op::SMin, zeros, 32)
    }
}
