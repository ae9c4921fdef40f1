//! Arithmetic on scalar integers. Those of under 32 bits are computed in 32.

use std::cmp::Reverse;

use iced_x86::OpKind;

use super::Selector;
use crate::emit::x64::code::{
    Address, Condition, IMPLIED, INTEGER, Operand, Reg, Role, VECTOR, byte, read, word,
};
use crate::emit::x64::convention::{RAX, RCX, RDX};
use crate::emit::x64::table::{self, Form};
use crate::ir::{Op, Type, Value};

/// The size of the registers that a type is computed in.
pub(super) fn working_bytes(ty: Type) -> u32 {
    ty.bytes().max(4)
}

/// A constant as the second operand of arithmetic or a comparison, in its shortest form.
pub(super) fn constant_operand(number: i32, bytes: u32) -> (Form, Operand) {
    let kind = match bytes {
        _ if i8::try_from(number).is_err() => return (Form::Word, word(number, bytes)),
        1 => OpKind::Immediate8,
        2 => OpKind::Immediate8to16,
        4 => OpKind::Immediate8to32,
        _ => OpKind::Immediate8to64,
    };
    (Form::Byte, Operand::Imm(kind, number.into()))
}

impl Selector<'_> {
    pub(super) fn integer(&mut self, value: Value) -> Reg {
        let inst = &self.function[value];
        let (op, ty, a, b) = (inst.op, inst.ty, inst.args[0], inst.args[inst.args.len() - 1]);
        let bytes = working_bytes(ty);
        match op {
            Op::Add | Op::PtrAdd => self.add(value),
            Op::Sub if self.immediate(a) == Some(0) => {
                let b = self.register(b);
                self.update(table::NEGATE, bytes, b, &[])
            }
            Op::Xor if self.immediate(b) == Some(-1) => {
                let a = self.register(a);
                self.update(table::NOT, bytes, a, &[])
            }
            Op::And => match self.and_not(a, b) {
                Some((inverted, other)) => {
                    let sources = [self.get(inverted, bytes), self.source(other, bytes)];
                    self.make_integer(table::AND_NOT, bytes, &sources)
                }
                None => self.arithmetic(op, a, b),
            },
            Op::Sub | Op::Mul | Op::Or | Op::Xor => self.arithmetic(op, a, b),
            Op::SMulHi | Op::UMulHi => self.multiply_high(op, a, b),
            Op::SDiv | Op::UDiv | Op::SRem | Op::URem => self.divide(op, a, b),
            Op::SMin | Op::SMax | Op::UMin | Op::UMax => self.extreme(op, a, b),
            Op::Shl | Op::LShr | Op::AShr => self.shift(op, a, b),
            Op::Rotl => self.rotate(a, b),
            Op::Clz | Op::Ctz | Op::Popcount => self.count_bits(op, a),
            Op::SExt if self.ty(a).is_bool() => {
                let bit = self.extended(a, false);
                self.update(table::NEGATE, bytes, bit, &[])
            }
            Op::ZExt | Op::SExt => self.extended(a, op == Op::SExt),
            _ => self.unsupported(ty),
        }
    }

    /// `register op constant`
    pub(super) fn with_constant(&mut self, op: Op, bytes: u32, a: Reg, number: i32) -> Reg {
        let (form, constant) = constant_operand(number, bytes);
        self.update(table::arithmetic((op, form)), bytes, a, &[constant])
    }

    /// `register op register`
    pub(super) fn with_register(&mut self, op: Op, bytes: u32, a: Reg, b: Reg) -> Reg {
        self.update(table::arithmetic((op, Form::Register)), bytes, a, &[read(b, bytes)])
    }

    pub(super) fn shift_by(&mut self, op: Op, bytes: u32, a: Reg, count: u32) -> Reg {
        self.update(table::shift(op), bytes, a, &[byte(count)])
    }

    /// `lea` adds up to three things, and overwrites none of them.
    fn add(&mut self, sum: Value) -> Reg {
        let (a, b, bytes) = (self.arg(sum, 0), self.arg(sum, 1), working_bytes(self.ty(sum)));
        let is_slot = matches!(self.op(a), Op::SlotAddr(_));
        let address = match self.immediate(b) {
            Some(_) if is_slot && self.without_offset(sum).0 != sum => self.address(sum),
            Some(_) if self.dies_here(a) || is_slot => return self.arithmetic(Op::Add, a, b),
            Some(number) => Address::new(self.base(a), number),
            None => {
                let is_scaled = [a, b].iter().any(|&part| self.without_scale(part).1 > 0);
                let can_add = [a, b].iter().any(|&part| self.dies_here(part));
                if can_add && !is_scaled && !is_slot {
                    return self.arithmetic(Op::Add, a, b);
                }
                self.sum_of_two(sum, 0)
            }
        };
        self.make_integer(table::ADDRESS, bytes, &[Operand::Mem(address)])
    }

    /// A two-address instruction. If it is commutative, it overwrites an operand that dies.
    fn arithmetic(&mut self, op: Op, mut a: Value, mut b: Value) -> Reg {
        let bytes = working_bytes(self.ty(a));
        if op != Op::Sub {
            let second_is_better = |value: Value| {
                let is_loaded = self.loaded(value, bytes).is_some();
                let is_kept = Reverse(self.suits_overwriting(value, bytes));
                (self.immediate(value).is_some(), is_loaded, is_kept)
            };
            if second_is_better(a) > second_is_better(b) {
                (a, b) = (b, a);
            }
        }
        match self.immediate(b) {
            Some(factor) if op == Op::Mul => {
                let sources = [self.source(a, bytes), word(factor, bytes)];
                self.make_integer(table::MULTIPLY_BY_CONSTANT, bytes, &sources)
            }
            Some(number) => {
                let a = self.register(a);
                self.with_constant(op, bytes, a, number)
            }
            None => {
                let (a, b) = (self.register(a), self.source(b, bytes));
                self.update(table::arithmetic((op, Form::Register)), bytes, a, &[b])
            }
        }
    }

    /// If one operand of an `and` inverts a value, gives that value and the other operand.
    pub(super) fn and_not(&self, a: Value, b: Value) -> Option<(Value, Value)> {
        [(a, b), (b, a)].into_iter().find_map(|(not, other)| {
            let inverts = self.op(not) == Op::Xor
                && !self.ty(not).is_bool()
                && self.function.as_signed(self.arg(not, 1)) == Some(-1);
            (inverts && self.is_local(not)).then(|| (self.arg(not, 0), other))
        })
    }

    /// An integer or bool, extended to 64 bits.
    pub(super) fn extended(&mut self, a: Value, signed: bool) -> Reg {
        let bytes = self.ty(a).bytes();
        if bytes == 8 || (!signed && self.is_zero_extended(a)) {
            return self.register(a);
        }
        if let Some(number) = self.immediate(a) {
            return self.integer_constant(i64::from(number) as u64);
        }
        let (op, written) = if signed { (Op::SExt, 8) } else { (Op::ZExt, 4) };
        let source = self.source(a, bytes);
        self.make(table::integer(op).at(bytes), INTEGER, written, &[source])
    }

    /// Whether the instruction that is selected for a value clears the rest of its register.
    fn is_zero_extended(&self, value: Value) -> bool {
        use Op::*;
        let ty = self.ty(value);
        match self.op(value) {
            Const(_) | Load(_) | Extract(_) | ZExt | Icmp(_) | Fcmp(_) => true,
            Add | Sub | Mul | And | Or | Xor | Shl | LShr | Clz | Ctz | Popcount => ty == Type::I32,
            _ => false,
        }
    }

    /// An operand of which all the working bytes matter.
    fn widened(&mut self, a: Value, signed: bool) -> Reg {
        if self.ty(a).bytes() < 4 { self.extended(a, signed) } else { self.register(a) }
    }

    fn shift(&mut self, op: Op, a: Value, count: Value) -> Reg {
        let (bits, bytes) = (self.ty(a).lane_bits(), working_bytes(self.ty(a)));
        let a = if op == Op::Shl { self.register(a) } else { self.widened(a, op == Op::AShr) };
        if let Some(count) = self.function.as_const(count) {
            return self.shift_by(op, bytes, a, count as u32 % bits);
        }
        let mut count = self.register(count);
        if bits < 32 {
            count = self.with_constant(Op::And, 4, count, bits as i32 - 1);
        }
        self.make_integer(table::integer(op), bytes, &[read(a, bytes), read(count, bytes)])
    }

    fn rotate(&mut self, a: Value, count: Value) -> Reg {
        let (bits, bytes) = (self.ty(a).lane_bits(), self.ty(a).bytes());
        if let Some(count) = self.function.as_const(count).filter(|_| bytes >= 4) {
            let sources = [self.source(a, bytes), byte((count as u32).wrapping_neg() % bits)];
            return self.make_integer(table::ROTATE_RIGHT_BY_CONSTANT, bytes, &sources);
        }
        let (a, count) = (self.register(a), self.register(count));
        self.update(table::ROTATE_LEFT, bytes, a, &[Operand::Reg(count, 1, Role::ReadFrom(RCX))])
    }

    fn count_bits(&mut self, op: Op, a: Value) -> Reg {
        let (bits, bytes) = (self.ty(a).lane_bits() as i32, working_bytes(self.ty(a)));
        let mut a = self.widened(a, false);
        if bits < 32 && op == Op::Ctz {
            a = self.with_constant(Op::Or, 4, a, 1 << bits);
        }
        let count = self.make_integer(table::integer(op), bytes, &[read(a, bytes)]);
        if bits < 32 && op == Op::Clz {
            return self.with_constant(Op::Sub, 4, count, 32 - bits);
        }
        count
    }

    fn extreme(&mut self, op: Op, a: Value, b: Value) -> Reg {
        let (ty, (a, b)) = (self.ty(a), if self.dies_here(b) { (b, a) } else { (a, b) });
        let (a, b) = (self.register(a), self.register(b));
        self.extreme_of_registers(op, ty, a, b)
    }

    pub(super) fn extreme_of_registers(&mut self, op: Op, ty: Type, a: Reg, b: Reg) -> Reg {
        let second_wins = match op {
            Op::SMin => Condition::Greater,
            Op::SMax => Condition::Less,
            Op::UMin => Condition::Above,
            _ => Condition::Below,
        };
        let bytes = ty.bytes();
        self.emit(table::compare(Form::Register).at(bytes), &[read(a, bytes), read(b, bytes)]);
        self.move_if(second_wins, working_bytes(ty), b, a)
    }

    fn multiply_high(&mut self, op: Op, a: Value, b: Value) -> Reg {
        let bits = self.ty(a).lane_bits();
        let [a, b] = [a, b].map(|factor| self.extended(factor, op == Op::SMulHi));
        if bits == 64 {
            return self.double_width(op, 8, b, &[Operand::Reg(a, IMPLIED, Role::ReadFrom(RAX))]).1;
        }
        let product = self.with_register(Op::Mul, 8, a, b);
        self.shift_by(Op::LShr, 8, product, bits)
    }

    /// A multiplication or division. Gives what it leaves in `rax` and in `rdx`.
    fn double_width(&mut self, op: Op, bytes: u32, by: Reg, implied: &[Operand]) -> (Reg, Reg) {
        let (low, high) = (self.fresh(INTEGER), self.fresh(INTEGER));
        let mut operands = vec![read(by, bytes)];
        operands.extend_from_slice(implied);
        operands.push(Operand::Reg(low, IMPLIED, Role::WriteTo(RAX)));
        operands.push(Operand::Reg(high, IMPLIED, Role::WriteTo(RDX)));
        self.emit(table::double_width(op).at(bytes), &operands);
        (low, high)
    }

    /// The instructions trap on 0, and on -1 if the quotient overflows. Both are replaced by 1.
    fn divide(&mut self, op: Op, a: Value, b: Value) -> Reg {
        let (signed, bytes) = (matches!(op, Op::SDiv | Op::SRem), working_bytes(self.ty(a)));
        let is_safe = self.function.as_signed(b).is_some_and(|by| by != 0 && by != -1);
        let (dividend, divisor) = (self.widened(a, signed), self.widened(b, signed));
        let mut safe = divisor;
        if !is_safe {
            let one = self.integer_constant(1);
            let moved =
                if signed { self.with_constant(Op::Add, bytes, divisor, 1) } else { divisor };
            self.compare_with(moved, bytes, 2);
            safe = self.move_if(Condition::Below, bytes, one, divisor);
        }
        let low = Operand::Reg(dividend, IMPLIED, Role::ReadFrom(RAX));
        let high = if signed {
            let signs = self.fresh(INTEGER);
            let written = Operand::Reg(signs, IMPLIED, Role::WriteTo(RDX));
            self.emit(table::SPREAD_SIGN.at(bytes), &[written, low]);
            signs
        } else {
            self.integer_constant(0)
        };
        let high = Operand::Reg(high, IMPLIED, Role::ReadFrom(RDX));
        let (quotient, remainder) = self.double_width(op, bytes, safe, &[low, high]);
        match op {
            Op::SRem | Op::URem => remainder,
            Op::SDiv if !is_safe => {
                let negated = self.update(table::NEGATE, bytes, dividend, &[]);
                self.compare_with(divisor, bytes, -1);
                self.move_if(Condition::Equal, bytes, negated, quotient)
            }
            _ => quotient,
        }
    }

    /// The low bytes of an integer register in the lowest lane of a vector register.
    pub(super) fn move_to_vector(&mut self, integer: Reg, bytes: u32) -> Reg {
        self.make(table::TO_VECTOR.at(bytes), VECTOR, 16, &[read(integer, bytes)])
    }

    /// The lowest lane of a vector register in an integer register.
    pub(super) fn move_from_vector(&mut self, vector: Reg, bytes: u32) -> Reg {
        self.make_integer(table::FROM_VECTOR, bytes, &[read(vector, 16)])
    }
}
