//! Comparisons, and the branches and selects that they are fused with.
//!
//! The flags are set right before the one instruction that reads them, and never live longer. The
//! allocator may put moves and spills in between, but those leave the flags alone.

use super::Selector;
use super::integers::{constant_operand, working_bytes};
use crate::emit::x64::code::{Action, Condition, Label, Operand, Reg, byte, read, word};
use crate::emit::x64::table::{self, Form};
use crate::ir::{FloatCond, Inst, IntCond, MachineOp, Op, Type, Value};

/// How many `and`s or `or`s of checks become branches of their own.
const DEEPEST_CHAIN: u32 = 4;

impl Selector<'_> {
    pub(super) fn branch(&mut self, cond: Value, yes: Label, no: Label) {
        self.branch_in_steps(cond, yes, no, DEEPEST_CHAIN);
    }

    /// Checks that guard a cold path are well predicted, so each is quickest as its own branch.
    fn branch_in_steps(&mut self, cond: Value, yes: Label, no: Label, depth: u32) {
        let is_cold = |label: Label| self.listing.labels[label].is_cold;
        let is_chain = match self.op(cond) {
            Op::And => is_cold(no) && !is_cold(yes),
            Op::Or => is_cold(yes) && !is_cold(no),
            _ => false,
        };
        if is_chain && depth > 0 && self.is_private(cond) {
            let second = self.new_label();
            let (first_yes, first_no) =
                if self.op(cond) == Op::And { (second, no) } else { (yes, second) };
            self.branch_in_steps(self.arg(cond, 0), first_yes, first_no, depth - 1);
            self.push(Action::Label(second), &[]);
            return self.branch_in_steps(self.arg(cond, 1), yes, no, depth - 1);
        }
        // A terminator has no location of its own, but a branch is fused with its comparison.
        self.origin = Some(cond).filter(|&cond| self.facts[cond].block.is_some());
        let condition = self.test(cond);
        self.push(Action::Branch(condition, yes, no), &[]);
    }

    /// A comparison's result as 0 or 1. `setcc` keeps the rest of its register, so unless that is
    /// cleared first, it waits for whatever last wrote there.
    pub(super) fn truth(&mut self, comparison: Value) -> Reg {
        let cleared = self.integer_constant(0);
        let condition = self.compare(comparison, true);
        self.update(table::conditional(condition), 1, cleared, &[])
    }

    /// Sets the flags, and gives the condition that they meet if a bool is true.
    fn test(&mut self, mut cond: Value) -> Condition {
        let mut is_only_use = self.facts[cond].uses == 1;
        let is_negated = self.op(cond) == Op::Xor && self.immediate(self.arg(cond, 1)) == Some(1);
        if is_negated {
            cond = self.arg(cond, 0);
            is_only_use &= self.facts[cond].uses == 1;
        }
        let condition = match self.op(cond) {
            Op::Icmp(_) | Op::Fcmp(_) if self.is_local(cond) => self.compare(cond, is_only_use),
            op => {
                let both = match op == Op::And && self.is_private(cond) {
                    true => [self.arg(cond, 0), self.arg(cond, 1)],
                    false => [cond; 2],
                };
                let operands = both.map(|bit| self.get(bit, 1));
                self.emit(table::TEST.at(1), &operands);
                Condition::NotEqual
            }
        };
        if is_negated { condition.negated() } else { condition }
    }

    /// Sets the flags for a comparison.
    fn compare(&mut self, comparison: Value, is_made_once: bool) -> Condition {
        let (a, b) = (self.arg(comparison, 0), self.arg(comparison, 1));
        self.comparing(is_made_once, |this| match this.op(comparison) {
            Op::Icmp(cond) => this.compare_integers(cond, a, b),
            Op::Fcmp(cond) => this.compare_floats(cond, a, b),
            op => unreachable!("{op} is no comparison"),
        })
    }

    /// A comparison that is made again for each user takes in no load, so that all of them see the
    /// same number even if another thread writes it.
    fn comparing<T>(&mut self, is_made_once: bool, select: impl FnOnce(&mut Self) -> T) -> T {
        let epoch = self.epoch;
        if !is_made_once {
            self.epoch = 0;
        }
        let result = select(self);
        self.epoch = epoch;
        result
    }

    pub(super) fn compare_with(&mut self, a: Reg, bytes: u32, number: i32) {
        let (form, constant) = constant_operand(number, bytes);
        self.emit(table::compare(form).at(bytes), &[read(a, bytes), constant]);
    }

    fn compare_integers(&mut self, mut cond: IntCond, mut a: Value, mut b: Value) -> Condition {
        let bytes = self.ty(a).bytes();
        // As a signed number, true is -1.
        if cond.is_signed() && self.ty(a).is_bool() {
            cond = cond.swapped();
        }
        if self.immediate(b).is_none() && self.ordered(a, b, bytes).0 != a {
            (cond, a, b) = (cond.swapped(), b, a);
        }
        match self.immediate(b) {
            Some(0) if self.loaded(a, bytes).is_none() => self.compare_with_zero(a),
            Some(number) => {
                let (a, (form, constant)) =
                    (self.source(a, bytes), constant_operand(number, bytes));
                self.emit(table::compare(form).at(bytes), &[a, constant]);
            }
            None => {
                let operands = [self.get(a, bytes), self.source(b, bytes)];
                self.emit(table::compare(Form::Register).at(bytes), &operands);
            }
        }
        match cond {
            IntCond::Eq => Condition::Equal,
            IntCond::Ne => Condition::NotEqual,
            IntCond::Slt => Condition::Less,
            IntCond::Sle => Condition::LessOrEqual,
            IntCond::Sgt => Condition::Greater,
            IntCond::Sge => Condition::GreaterOrEqual,
            IntCond::Ult => Condition::Below,
            IntCond::Ule => Condition::BelowOrEqual,
            IntCond::Ugt => Condition::Above,
            IntCond::Uge => Condition::AboveOrEqual,
        }
    }

    /// `test` leaves the flags as comparing the `and` of its operands with zero would.
    fn compare_with_zero(&mut self, a: Value) {
        let bytes = self.ty(a).bytes();
        let (a, b) = match self.op(a) == Op::And && self.is_private(a) {
            true => (self.arg(a, 0), self.arg(a, 1)),
            false => (a, a),
        };
        let a = self.get(a, bytes);
        match self.immediate(b).filter(|_| bytes >= 4) {
            Some(mask) => self.emit(table::TEST_CONSTANT.at(bytes), &[a, word(mask, bytes)]),
            None => {
                let b = self.get(b, bytes);
                self.emit(table::TEST.at(bytes), &[a, b]);
            }
        }
    }

    /// `vucomiss` sets the flags as for unsigned numbers, and a NaN counts as both below and equal.
    fn compare_floats(&mut self, cond: FloatCond, a: Value, b: Value) -> Condition {
        use FloatCond::*;
        let (condition, a, b) = match cond {
            Ogt => (Condition::Above, a, b),
            Oge => (Condition::AboveOrEqual, a, b),
            Olt => (Condition::Above, b, a),
            Ole => (Condition::AboveOrEqual, b, a),
            Ult => (Condition::Below, a, b),
            Ule => (Condition::BelowOrEqual, a, b),
            Ugt => (Condition::Below, b, a),
            Uge => (Condition::BelowOrEqual, b, a),
            Ueq => (Condition::Equal, a, b),
            One => (Condition::NotEqual, a, b),
            Unordered => (Condition::Parity, a, b),
            Ordered => (Condition::NoParity, a, b),
            // These two are no single condition.
            Oeq | Une => {
                let mask = self.float_mask(cond, a, b);
                let bits = self.move_from_vector(mask, 4);
                self.emit(table::TEST.at(4), &[read(bits, 4); 2]);
                return Condition::NotEqual;
            }
        };
        let bytes = self.ty(a).bytes();
        let operands = [self.get(a, bytes), self.source(b, bytes)];
        self.emit(table::COMPARE_FLOATS.at(bytes), &operands);
        condition
    }

    /// Compares floats, one or a register of them, and gives all ones where the condition holds.
    pub(super) fn float_mask(&mut self, cond: FloatCond, a: Value, b: Value) -> Reg {
        use FloatCond::*;
        let (ty, bytes) = (self.ty(a), self.ty(a).bytes());
        let is_swapped = self.ordered(a, b, bytes).0 != a;
        // The predicates of `vcmpps`, as they are and with the operands exchanged.
        let predicates: [u8; 2] = match cond {
            Oeq => [0; 2],
            Olt => [1, 14],
            Ole => [2, 13],
            Unordered => [3; 2],
            Une => [4; 2],
            Uge => [5, 10],
            Ugt => [6, 9],
            Ordered => [7; 2],
            Ueq => [8; 2],
            Ult => [9, 6],
            Ule => [10, 5],
            One => [12; 2],
            Oge => [13, 2],
            Ogt => [14, 1],
        };
        let (a, b) = if is_swapped { (b, a) } else { (a, b) };
        let predicate = byte(predicates[usize::from(is_swapped)]);
        let sources = [self.get(a, bytes), self.source(b, bytes), predicate];
        self.make_vector(table::machine((MachineOp::Fcmp(cond), ty.scalar())), bytes, &sources)
    }

    /// `yes` if the flags meet the condition, and else `no`.
    pub(super) fn move_if(&mut self, condition: Condition, bytes: u32, yes: Reg, no: Reg) -> Reg {
        self.update(table::conditional(condition), bytes, no, &[read(yes, bytes)])
    }

    /// A `select` of scalars, with no branch.
    pub(super) fn choice(&mut self, inst: &Inst) -> Reg {
        let (cond, yes, no) = (inst.args[0], inst.args[1], inst.args[2]);
        if inst.ty.is_float() {
            return self.float_choice(cond, yes, no);
        }
        let overwrites_yes = self.dies_here(yes) && !self.dies_here(no);
        let (yes, no, bytes) = (self.register(yes), self.register(no), working_bytes(inst.ty));
        let condition = self.test(cond);
        match overwrites_yes {
            true => self.move_if(condition.negated(), bytes, no, yes),
            false => self.move_if(condition, bytes, yes, no),
        }
    }

    fn float_choice(&mut self, cond: Value, yes: Value, no: Value) -> Reg {
        let (ty, bytes) = (self.ty(yes), self.ty(yes).bytes());
        let compared = match (self.op(cond), &self.function[cond].args[..]) {
            (Op::Fcmp(test), &[a, b]) if self.ty(a) == ty => Some((test, a, b)),
            _ => None,
        };
        if let Some((FloatCond::Olt, less, more) | (FloatCond::Ogt, more, less)) = compared
            && ((yes, no) == (less, more) || (yes, no) == (more, less))
        {
            let op = if yes == less { MachineOp::Min } else { MachineOp::Max };
            let sources = [self.get(yes, bytes), self.source(no, bytes)];
            return self.make_vector(table::machine((op, ty.scalar())), bytes, &sources);
        }
        let mask = match compared {
            Some((test, a, b)) if self.is_local(cond) => {
                self.comparing(self.is_private(cond), |this| this.float_mask(test, a, b))
            }
            _ => {
                let bit = self.extended(cond, false);
                let ones = self.update(table::NEGATE, bytes, bit, &[]);
                self.move_to_vector(ones, bytes)
            }
        };
        let sources: [Operand; 3] = [self.get(no, 16), self.get(yes, 16), read(mask, 16)];
        let blend = table::machine((MachineOp::Blend, Type::as_int(ty).scalar()));
        self.make_vector(blend, 16, &sources)
    }
}
