//! What producers often write, and what random operations would almost never come to.

use rspirv::spirv::{BuiltIn, Capability, Op, StorageClass};

use super::writer::{Ty, Val};
use super::{Features, Generation};

impl Generation<'_> {
    /// An integer or a bool.
    pub(super) fn idiom(&mut self, uniform: bool) -> Val {
        match self.choices.below(9) {
            8 if self.has(Features::WIDTHS) => self.widened_test(uniform),
            7 => self.quotient_and_remainder(uniform),
            6 => self.rotation(uniform),
            5 => self.masked_choice(uniform),
            4 if self.has(Features::WIDTHS) => self.shifted_index(uniform),
            3 if self.has(Features::WIDTHS) => self.punned(uniform),
            2 if !uniform && !self.body.records.is_empty() => self.compared_addresses(),
            1 if !uniform => self.linear_id(),
            _ => self.is_multiple(uniform),
        }
    }

    /// An `int` counter that LLVM has widened, stepped and tested against an `int`.
    fn widened_test(&mut self, uniform: bool) -> Val {
        let (counter, bound) = (self.small(0xff, uniform), self.expression(Ty::U32, uniform));
        let counter = self.out.op(Op::UConvert, Ty::U64, &[counter.id]);
        let next = self.out.with_constant(Op::IAdd, counter, self.choices.pick(&[1, 4, 64]));
        let bound = self.out.op(Op::SConvert, Ty::U64, &[bound.id]);
        self.out.compare(Op::SLessThan, next, bound)
    }

    /// `x / y ^ x % y`, with a positive `y`.
    fn quotient_and_remainder(&mut self, uniform: bool) -> Val {
        let (x, y) = (self.expression(Ty::U32, uniform), self.small(0xfff, uniform));
        let y = self.out.with_constant(Op::IAdd, y, 1);
        let ops = self.choices.pick(&[[Op::UDiv, Op::UMod], [Op::SDiv, Op::SRem]]);
        let [quotient, remainder] = ops.map(|op| self.out.binary(op, x, y));
        self.out.binary(Op::BitwiseXor, quotient, remainder)
    }

    /// `x << n | x >> (32 - n)`, with `n` from 1 to 16.
    fn rotation(&mut self, uniform: bool) -> Val {
        let (x, count) = (self.expression(Ty::U32, uniform), self.small(15, uniform));
        let (up, width) = (self.out.with_constant(Op::IAdd, count, 1), self.out.constant(x.ty, 32));
        let down = self.out.binary(Op::ISub, width, up);
        let [high, low] = [(Op::ShiftLeftLogical, up), (Op::ShiftRightLogical, down)]
            .map(|(op, count)| self.out.binary(op, x, count));
        self.out.binary(Op::BitwiseOr, high, low)
    }

    /// `a & -c | b & -!c`, which is how a vector `select` is written.
    fn masked_choice(&mut self, uniform: bool) -> Val {
        let condition = self.condition(uniform);
        let opposite = self.out.op(Op::LogicalNot, Ty::BOOL, &[condition.id]);
        let [ones, zero] = [u64::MAX, 0].map(|bits| self.out.constant(Ty::U32, bits));
        let [yes, no] = [condition, opposite].map(|chosen| {
            let (value, mask) =
                (self.expression(Ty::U32, uniform), self.out.select(chosen, ones, zero));
            self.out.binary(Op::BitwiseAnd, value, mask)
        });
        self.out.binary(Op::BitwiseOr, yes, no)
    }

    /// LLVM's way to widen and scale a 32-bit index: `((x << 32) + (c << 32)) >> 30`.
    fn shifted_index(&mut self, uniform: bool) -> Val {
        let wide = self.expression(Ty::U64, uniform);
        let mut high = self.out.with_constant(Op::ShiftLeftLogical, wide, 32);
        high = match self.choices.below(3) {
            2 => self.out.with_constant(Op::IMul, high, self.choices.below(9) as u64),
            1 => self.out.with_constant(Op::IAdd, high, self.choices.bits() << 32),
            _ => high,
        };
        let shift = self.choices.pick(&[Op::ShiftRightArithmetic, Op::ShiftRightLogical]);
        self.out.with_constant(shift, high, self.choices.pick(&[32, 30, 29, 35]))
    }

    /// A union: a variable that is written whole, and then written and read in other pieces.
    fn punned(&mut self, uniform: bool) -> Val {
        let lanes = if self.has(Features::VECTORS) { self.choices.pick(&[1, 2, 4]) } else { 1 };
        let whole = Ty::int(self.choices.pick(&[64, 32, 16])).with_lanes(lanes);
        let (value, type_id) = (self.expression(whole, uniform), self.out.ty(whole));
        let variable = self.private(type_id);
        self.out.effect(Op::Store, &[variable, value.id]);
        let [written, read] = [(); 2].map(|()| {
            let bits = self.choices.pick(&[8, 16, 32, 64]).min(8 * whole.bytes());
            let piece = Ty::int(bits);
            let pointer = self.out.pointer_to(StorageClass::Function, piece);
            let base = if piece == whole {
                variable
            } else {
                self.out.raw(Op::Bitcast, pointer, &[variable])
            };
            let index = self.choices.below((whole.bytes() / piece.bytes()) as usize);
            let index = self.out.constant(Ty::U64, index as u64);
            (self.element(StorageClass::Function, base, piece, index), piece)
        });
        let part = self.expression(written.1, uniform);
        self.out.effect(Op::Store, &[written.0, part.id]);
        self.out.op(Op::Load, read.1, &[read.0])
    }

    /// Compares the addresses of two elements of one private array.
    fn compared_addresses(&mut self) -> Val {
        let record = self.choices.pick(&self.body.records);
        let addresses = [(); 2].map(|()| self.member_address(record, 1));
        if self.has(Features::EXTENSIONS) && self.choices.one_in(2) {
            self.out.require_version(4);
            let op = self.choices.pick(&[Op::PtrEqual, Op::PtrNotEqual]);
            return self.out.op(op, Ty::BOOL, &addresses);
        }
        let [left, right] = addresses.map(|it| self.out.op(Op::ConvertPtrToU, Ty::U64, &[it]));
        self.out.compare(
            self.choices.pick(&[Op::IEqual, Op::INotEqual, Op::ULessThan]),
            left,
            right,
        )
    }

    fn linear_id(&mut self) -> Val {
        if self.has(Features::SUB_GROUPS) {
            use BuiltIn::{NumSubgroups, SubgroupId, SubgroupLocalInvocationId, SubgroupSize};
            self.out.require(Capability::Groups);
            let all = [SubgroupId, SubgroupLocalInvocationId, SubgroupSize, NumSubgroups];
            return self.out.builtin(self.choices.pick(&all), Ty::U32);
        }
        let is_local = self.has(Features::GROUP_IDS) && self.choices.one_in(2);
        let builtin =
            if is_local { BuiltIn::LocalInvocationIndex } else { BuiltIn::GlobalLinearId };
        self.out.builtin(builtin, Ty::U64)
    }

    /// `x % 4 == 0`, with a signed `x`.
    fn is_multiple(&mut self, uniform: bool) -> Val {
        let (number, zero) = (self.expression(Ty::U32, uniform), self.out.constant(Ty::U32, 0));
        let rest = self.out.with_constant(Op::SRem, number, self.choices.pick(&[2, 4, 3]));
        self.out.compare(self.choices.pick(&[Op::IEqual, Op::INotEqual]), rest, zero)
    }
}
