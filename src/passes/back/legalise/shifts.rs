//! Shifts and rotations. Apart from AVX2's, the instructions shift all lanes by one count.

use super::registers::{Registers, Vector};
use crate::ir::eval::Lanes;
use crate::ir::{Flags, IntCond, MachineOp, Op, Type, Value};

impl Registers<'_> {
    /// Shifts each lane by the same lane of `counts`.
    pub(super) fn shift(&mut self, op: Op, a: Value, counts: Value) -> Value {
        if self.shifts_each(counts) {
            let wrapped = self.wrap(counts);
            return self.shift_each(op, a, wrapped);
        }
        if let Some(count) = self.uniform(counts) {
            return self.shift_all(op, a, count);
        }
        match (op, self.ty(a).lane_bits()) {
            (_, 64) => {
                let shifted = [0, 1].map(|lane| {
                    let count = self.extract(counts, lane);
                    self.shift_all(op, a, count)
                });
                self.shuffle(self.ty(a), shifted, |byte| byte + byte / 8 * 16)
            }
            (Op::Shl, 32) => {
                let factors = self.powers_of_two(counts);
                self.binary(Op::Mul, a, factors)
            }
            (Op::LShr, 32) => {
                // a >> n is (a << (31 - n)) >> 31, in 64 bits.
                let complement = self.not(counts);
                let raised = self.shift_into_double_words(a, complement);
                let lowered = self.map([&raised], |r, [wide]| r.shift_by(Op::LShr, wide, 31));
                self.truncate(lowered, Type::I32).registers[0]
            }
            (_, 32) => {
                let signs = self.shift_by(Op::AShr, a, 31);
                let positive = self.binary(Op::Xor, a, signs);
                let shifted = self.shift(Op::LShr, positive, counts);
                self.binary(Op::Xor, shifted, signs)
            }
            (_, bits) => (0..bits.ilog2()).fold(a, |a, step| {
                let bit = self.constant(self.ty(a), 1 << step);
                let tested = self.binary(Op::And, counts, bit);
                let is_set = self.compare_ints(IntCond::Eq, tested, bit);
                let shifted = self.shift_by(op, a, 1 << step);
                self.blend(is_set, shifted, a)
            }),
        }
    }

    /// Rotates each lane left by the same lane of `counts`.
    pub(super) fn rotate(&mut self, a: Value, counts: Value) -> Value {
        let ty = self.ty(a);
        let size = ty.scalar().bytes() as usize;
        let (left, right) = match (self.as_const(counts), self.uniform(counts)) {
            (Some(count), _) if count.is_multiple_of(8) => {
                let back = size - (count / 8 % size as u64) as usize;
                return self.shuffle(ty, [a, a], |byte| byte / size * size + (byte + back) % size);
            }
            (Some(count), _) => {
                (self.shift_by(Op::Shl, a, count), self.shift_by(Op::LShr, a, count.wrapping_neg()))
            }
            _ if self.shifts_each(counts) => {
                let (wrapped, width) = (self.wrap(counts), self.constant(ty, 8 * size as u64));
                let rest = self.binary(Op::Sub, width, wrapped);
                (self.shift_each(Op::Shl, a, wrapped), self.shift_each(Op::LShr, a, rest))
            }
            (_, Some(count)) => {
                let rest = self.negate(count);
                (self.shift_all(Op::Shl, a, count), self.shift_all(Op::LShr, a, rest))
            }
            _ if size == 4 => {
                let raised = self.shift_into_double_words(a, counts);
                [0, 4].map(|offset| self.slice_lanes(&raised, ty, offset).registers[0]).into()
            }
            _ => {
                let rest = self.negate(counts);
                (self.shift(Op::Shl, a, counts), self.shift(Op::LShr, a, rest))
            }
        };
        self.binary(Op::Or, left, right)
    }

    /// Shifts every lane by a constant.
    pub(super) fn shift_by(&mut self, op: Op, a: Value, count: u64) -> Value {
        let ty = self.ty(a);
        let count = self.constant(ty.element(), count % u64::from(ty.lane_bits()));
        self.shift_all(op, a, count)
    }

    /// Whether to shift by these counts lane by lane, which is no slower than by one variable count.
    fn shifts_each(&self, counts: Value) -> bool {
        self.is_avx2 && self.ty(counts).lane_bits() >= 32 && self.as_const(counts).is_none()
    }

    /// The counts, modulo the width of a lane.
    fn wrap(&mut self, counts: Value) -> Value {
        let (ty, most) = (self.ty(counts), u64::from(self.ty(counts).lane_bits()) - 1);
        if let Some(mut lanes) = self.b.function.as_lanes(counts) {
            lanes.iter_mut().for_each(|lane| *lane &= most);
            return self.constant_register(ty, &lanes);
        }
        let is_wrapped = self.op(counts) == Op::And
            && self.as_const(self.arg(counts, 1)).is_some_and(|mask| mask <= most);
        if is_wrapped { counts } else { self.with_constant(Op::And, counts, most) }
    }

    /// Shifts by counts that do not wrap.
    fn shift_each(&mut self, op: Op, a: Value, counts: Value) -> Value {
        let op = match op {
            Op::Shl => MachineOp::ShlEach,
            Op::LShr => MachineOp::LShrEach,
            _ if self.ty(a).lane_bits() == 32 => MachineOp::AShrEach,
            _ => return self.shift_with_sign(a, |r, a| r.shift_each(Op::LShr, a, counts)),
        };
        self.machine(op, self.ty(a), &[a, counts])
    }

    /// Makes an arithmetic shift of a logical one, by inverting negative lanes before and after.
    fn shift_with_sign(&mut self, a: Value, shift: impl Fn(&mut Self, Value) -> Value) -> Value {
        let zero = self.constant(self.ty(a), 0);
        let signs = self.compare_ints(IntCond::Slt, a, zero);
        let positive = self.binary(Op::Xor, a, signs);
        let shifted = shift(self, positive);
        self.binary(Op::Xor, shifted, signs)
    }

    /// Shifts bytes in pairs, and clears the bits that came from a neighbour.
    fn shift_bytes(&mut self, op: Op, a: Value, count: Value) -> Value {
        let ty = self.ty(a);
        let (count, kept) = match self.as_const(count).map(|count| count % 8) {
            Some(count) => {
                let kept = if op == Op::Shl { 0xff << count } else { 0xff >> count };
                (self.constant(Type::I16, count), self.constant(Type::I8, kept))
            }
            None => {
                let (wrapped, ones) =
                    (self.with_constant(Op::And, count, 7), self.constant(Type::I8, 0xff));
                (self.inst(Op::ZExt, Type::I16, &[wrapped]), self.binary(op, ones, count))
            }
        };
        let pairs = self.cast(a, Type::I16.filling(ty.bytes()));
        let shifted = self.shift_all(op, pairs, count);
        let (shifted, kept) = (self.cast(shifted, ty), self.splat(kept, ty));
        self.binary(Op::And, shifted, kept)
    }

    fn shift_all(&mut self, op: Op, a: Value, count: Value) -> Value {
        let bits = self.ty(a).lane_bits();
        let op = match op {
            // More of the processor's units add than shift.
            Op::Shl if self.as_const(count) == Some(1) => return self.binary(Op::Add, a, a),
            Op::AShr if self.is_avx2 && matches!(bits, 8 | 64) => {
                return self.shift_with_sign(a, |r, a| r.shift_all(Op::LShr, a, count));
            }
            _ if self.is_avx2 && bits == 8 => return self.shift_bytes(op, a, count),
            Op::Shl => MachineOp::Shl,
            Op::LShr => MachineOp::LShr,
            _ => MachineOp::AShr,
        };
        self.machine(op, self.ty(a), &[a, count])
    }

    /// The scalar that is known to be in every lane.
    fn uniform(&mut self, register: Value) -> Option<Value> {
        matches!(self.op(register), Op::Const(_) | Op::Splat).then(|| self.extract(register, 0))
    }

    fn negate(&mut self, a: Value) -> Value {
        let zero = self.constant(self.ty(a), 0);
        self.binary(Op::Sub, zero, a)
    }

    /// Shifts 32-bit lanes left into 64-bit lanes, by multiplying.
    fn shift_into_double_words(&mut self, a: Value, counts: Value) -> Vector {
        let ty = self.ty(a);
        let factors = self.powers_of_two(counts);
        self.full_products(&self.repeat(a, ty.lanes()), &self.repeat(factors, ty.lanes()), false)
    }

    /// `1 << count` in 32-bit lanes, made as the exponent of a float.
    fn powers_of_two(&mut self, counts: Value) -> Value {
        let ty = self.ty(counts);
        if let Some(counts) = self.b.function.as_lanes(counts) {
            let powers: Lanes = counts.iter().map(|count| 1 << (count % 32)).collect();
            return self.constant_register(ty, &powers);
        }
        let wrapped = self.with_constant(Op::And, counts, 31);
        let exponents = self.shift_by(Op::Shl, wrapped, 23);
        // The floats are negative because -2^31 fits an integer, and 2^31 does not.
        let bits = self.with_constant(Op::Add, exponents, (-1f32).to_bits().into());
        let floats = self.cast(bits, Type::F32.narrow_register());
        let negative = self.flagged(Op::FToS, ty, &[floats], Flags::IN_RANGE);
        self.negate(negative)
    }
}
