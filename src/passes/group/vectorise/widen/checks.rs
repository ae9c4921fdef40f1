//! The scalar checks that tell whether a packet's values are as linear as their shapes say.

use smallvec::SmallVec;

use super::Widener;
use crate::analysis::uniformity::{Assumes, Reason, derive};
use crate::ir::{IntCond, Op, Type, Value};

/// The values that one operand takes across the packet, if it does not wrap.
struct Span {
    low: Value,
    high: Value,
    length: u64,
}

impl Widener<'_> {
    /// Both checks, where `None` always passes.
    pub(super) fn both(&mut self, one: Option<Value>, other: Option<Value>) -> Option<Value> {
        match (one, other) {
            (Some(one), Some(other)) if one != other => Some(self.b.binary(Op::And, one, other)),
            _ => one.or(other),
        }
    }

    /// Whether a value has its stride in this packet.
    pub(super) fn all_checks(&mut self, value: Value) -> Option<Value> {
        self.both(self.forms[value].no_wrap, self.forms[value].no_border)
    }

    /// Whether an address has its stride, given that the first lane accesses it.
    pub(super) fn address_checks(&mut self, address: Value) -> Option<Value> {
        // After a wrap, two lanes would be at least 4 GiB apart in one buffer.
        let forms = self.forms[address];
        self.both(forms.no_wrap_if_accessed.filter(|_| !self.small_launch), forms.no_border)
    }

    /// Writes the checks of an instruction: its own, and those of its operands.
    pub(super) fn write_checks(&mut self, value: Value) {
        let inst = &self.source[value];
        let strides: SmallVec<[i64; 4]> =
            inst.args.iter().filter_map(|&arg| self.shape(arg).stride()).collect();
        let (_, reason) =
            derive(self.source, value, &strides).expect("the analysis found a stride");
        let (mut no_wrap, mut no_border, mut if_accessed) = (None, None, None);
        for &arg in &inst.args {
            no_wrap = self.both(no_wrap, self.forms[arg].no_wrap);
            no_border = self.both(no_border, self.forms[arg].no_border);
            if_accessed = self.both(if_accessed, self.forms[arg].no_wrap_if_accessed);
        }
        let own = self.own_check(value, reason);
        if self.shape(value).assumes().contains(Assumes::NO_WRAP) {
            no_wrap = self.both(no_wrap, own);
            let own = self.index_check(value, own);
            if_accessed = self.both(if_accessed, own);
        } else {
            // Arithmetic in 32 bits cannot see a wrap.
            let wrap_matters = reason != Reason::Arithmetic || inst.ty.lane_bits() > 32;
            let inherited = self.both(no_border, no_wrap.take().filter(|_| wrap_matters));
            no_border = self.both(inherited, own);
            if_accessed = None;
        }
        let forms = &mut self.forms[value];
        (forms.no_wrap, forms.no_border, forms.no_wrap_if_accessed) =
            (no_wrap, no_border, if_accessed);
    }

    fn own_check(&mut self, value: Value, reason: Reason) -> Option<Value> {
        let args = &self.source[value].args;
        match reason {
            Reason::Arithmetic | Reason::UniformOperands => None,
            Reason::InRange { signed } => self.stays_in_range(args[0], signed),
            Reason::Selected { arm } => {
                let cond = self.first(args[0]);
                Some(if arm == 1 { cond } else { self.b.not(cond) })
            }
            Reason::Compared { moving, cond } => {
                let (span, bound) = (self.span(args[moving]), self.first_int(args[1 - moving]));
                let mut distance = self.b.binary(Op::Sub, bound, span.low);
                if matches!(cond, IntCond::Eq | IntCond::Ne) {
                    return Some(self.b.icmp_imm(IntCond::Ugt, distance, span.length));
                }
                if matches!(cond, IntCond::Slt | IntCond::Ult | IntCond::Sge | IntCond::Uge) {
                    distance = self.b.binary_imm(Op::Sub, distance, 1);
                }
                let outside = self.b.icmp_imm(IntCond::Uge, distance, span.length);
                let ordered = self.stays_in_range(args[moving], cond.is_signed());
                self.both(ordered, Some(outside))
            }
            Reason::Unclamped { moving, cond } => {
                let (span, bound) = (self.span(args[moving]), self.first_int(args[1 - moving]));
                let nearest =
                    if matches!(cond, IntCond::Sle | IntCond::Ule) { span.high } else { span.low };
                let inside = self.b.icmp(cond, nearest, bound);
                let ordered = self.stays_in_range(args[moving], cond.is_signed());
                self.both(ordered, Some(inside))
            }
            Reason::OneQuotient { signed } => self.has_one_quotient(value, signed),
            Reason::OnePeriod(period) => {
                let span = self.span(args[0]);
                let within = self.b.binary_imm(Op::And, span.low, period - 1);
                Some(self.b.icmp_imm(IntCond::Ult, within, period - span.length))
            }
            Reason::OtherBits { moving } => {
                let (span, mut touched) = (self.span(args[moving]), self.first(args[1 - moving]));
                if self.source.op(value) == Op::And {
                    touched = self.b.not(touched);
                }
                let (less, clear) = (self.b.binary_imm(Op::Sub, touched, 1), self.b.not(touched));
                let below_lowest = self.b.binary(Op::And, less, clear);
                let moved = self.b.binary(Op::Xor, span.low, span.high);
                Some(self.b.icmp(IntCond::Ule, moved, below_lowest))
            }
        }
    }

    fn has_one_quotient(&mut self, value: Value, signed: bool) -> Option<Value> {
        let args = &self.source[value].args;
        let span = self.span(args[0]);
        let divisor = self.first(args[1]);
        let remainder = self.b.binary(if signed { Op::SRem } else { Op::URem }, span.low, divisor);
        let last = self.b.binary_imm(Op::Add, remainder, span.length);
        let fits = self.b.icmp(if signed { IntCond::Slt } else { IntCond::Ult }, last, divisor);
        let most = self.b.ty(last).scalar().mask() >> u32::from(signed);
        let ordered = self.b.icmp_imm(IntCond::Ule, span.low, most - span.length);
        self.both(Some(ordered), Some(fits))
    }

    fn first_int(&mut self, value: Value) -> Value {
        let first = self.first(value);
        self.b.bitcast(first, Type::as_int(self.b.ty(first)))
    }

    /// How far the last lane is from the first.
    fn reach(&self, value: Value) -> i64 {
        self.shape(value).stride().unwrap_or(0) * (self.width as i64 - 1)
    }

    fn span(&mut self, value: Value) -> Span {
        let (first, reach) = (self.first_int(value), self.reach(value));
        let last = self.b.binary_imm(Op::Add, first, reach as u64);
        let (low, high) = if reach < 0 { (last, first) } else { (first, last) };
        Span { low, high, length: reach.unsigned_abs() }
    }

    /// Whether the lanes of a value do not wrap round the end of the signed or unsigned range.
    pub(super) fn stays_in_range(&mut self, value: Value, signed: bool) -> Option<Value> {
        if self.source.op(value) == Op::Param(0) {
            return None;
        }
        let (first, reach) = (self.first_int(value), self.reach(value));
        let most = self.b.ty(first).scalar().mask() >> u32::from(signed);
        let (cond, end) = match (reach > 0, signed) {
            (true, true) => (IntCond::Sle, most),
            (true, false) => (IntCond::Ule, most),
            (false, true) => (IntCond::Sge, !most),
            (false, false) => (IntCond::Uge, 0),
        };
        Some(self.b.icmp_imm(cond, first, end.wrapping_sub(reach as u64)))
    }
}
