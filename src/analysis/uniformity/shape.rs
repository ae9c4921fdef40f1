//! How a value differs between work-items that run side by side, and how operations change that.

use crate::ir::{Function, IntCond, Op, Value};

/// How a value differs from one work-item to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shape {
    /// Each item's value is the one before plus `stride`, wrapping, provided that the assumptions
    /// hold. With a stride of 0 and no assumption, the value is *uniform*.
    Linear {
        /// The difference between neighbours.
        stride: i64,
        /// What the code must check before it relies on the stride.
        assumes: Assumes,
    },
    /// Nothing is known.
    Varying,
}

bitflags::bitflags! {
    /// Conditions that hold for nearly all packets, and that a few scalar instructions can check.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Assumes: u8 {
        /// A 32-bit value that was widened did not wrap within the packet.
        /// If it did, some items are off by a multiple of 2^32.
        const NO_WRAP = 1;
        /// No border falls within the packet: that of a comparison, a clamp or a remainder.
        const NO_BORDER = 1 << 1;
    }
}

/// A constant period shorter than this puts a border in too many packets.
const SHORTEST_PERIOD: u64 = 64;

/// Borders are assumed away only for strides up to this, so that a packet spans a short range.
const LONGEST_STRIDE: i64 = 1 << 16;

impl Shape {
    /// The same for every item.
    pub const UNIFORM: Self = Self::exact(0);

    /// Linear with no assumption.
    pub const fn exact(stride: i64) -> Self {
        Self::Linear { stride, assumes: Assumes::empty() }
    }

    /// Whether every item certainly has the same value.
    pub fn is_uniform(self) -> bool {
        self == Self::UNIFORM
    }

    /// Whether the first item's value certainly gives all the others.
    pub fn is_exact(self) -> bool {
        matches!(self, Self::Linear { assumes, .. } if assumes.is_empty())
    }

    /// The difference between neighbours, when the assumptions hold.
    pub fn stride(self) -> Option<i64> {
        match self {
            Self::Linear { stride, .. } => Some(stride),
            Self::Varying => None,
        }
    }

    /// What the stride depends on.
    pub fn assumes(self) -> Assumes {
        match self {
            Self::Linear { assumes, .. } => assumes,
            Self::Varying => Assumes::empty(),
        }
    }

    /// The shape of a value that may be either.
    pub(super) fn meet(self, other: Self) -> Self {
        match (self.stride(), other.stride()) {
            (Some(stride), Some(same)) if stride == same => {
                Self::Linear { stride, assumes: self.assumes() | other.assumes() }
            }
            _ => Self::Varying,
        }
    }
}

impl std::fmt::Display for Shape {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let checked = if self.assumes().is_empty() { "" } else { " if checked" };
        match self.stride() {
            None => out.write_str("varying"),
            Some(0) => write!(out, "uniform{checked}"),
            Some(stride) => write!(out, "stride {stride}{checked}"),
        }
    }
}

/// Why the result of a pure operation on linear operands is linear.
/// The analysis reads the assumption from it, and the vectoriser the check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    /// Wrapping arithmetic keeps strides.
    Arithmetic,
    /// The operands are all uniform.
    UniformOperands,
    /// The operand is widened, and does not wrap within the packet.
    Widened { signed: bool },
    /// The operand at this position is compared with a uniform one, alike for the whole packet.
    Compared { moving: usize, cond: IntCond },
    /// The operand at this position wins a minimum or maximum for the whole packet.
    Unclamped { moving: usize, cond: IntCond },
    /// The select takes the operand at this position for the whole packet.
    Selected { arm: usize },
    /// The packet's dividends all have one quotient.
    OneQuotient { signed: bool },
}

/// The stride of a pure instruction whose operands have these strides, and why it has it.
pub(crate) fn derive(function: &Function, value: Value, strides: &[i64]) -> Option<(i64, Reason)> {
    let inst = &function[value];
    if strides.iter().all(|&stride| stride == 0) {
        return Some((0, Reason::UniformOperands));
    }
    let source = function.ty(*inst.args.last()?);
    if inst.ty.is_vector() || source.is_vector() || inst.ty.is_float() {
        return None;
    }
    let constant = inst.args.get(1).and_then(|&arg| function.as_const(arg));
    let arithmetic =
        |stride: i64| Some((inst.ty.scalar().signed(stride as u64), Reason::Arithmetic));
    match (inst.op, strides) {
        (Op::Add | Op::PtrAdd, &[a, b]) => return arithmetic(a.wrapping_add(b)),
        (Op::Sub, &[a, b]) => return arithmetic(a.wrapping_sub(b)),
        (Op::Mul, &[a, 0]) => return arithmetic(a.wrapping_mul(constant? as i64)),
        (Op::Shl, &[a, 0]) => return arithmetic(a << (constant? % u64::from(source.lane_bits()))),
        (Op::Xor, &[a, 0]) if constant? == source.scalar().mask() => {
            return arithmetic(a.wrapping_neg());
        }
        (Op::Trunc | Op::Bitcast, &[a]) => return arithmetic(a),
        (Op::Select, &[0, a, b]) if a == b => return arithmetic(a),
        _ => {}
    }

    let short = |stride: &i64| (-LONGEST_STRIDE..=LONGEST_STRIDE).contains(stride);
    if source.lane_bits() < 32 || !strides.iter().all(short) {
        return None;
    }
    let moving = usize::from(strides[0] == 0);
    let unclamped = |cond| Some((strides[moving], Reason::Unclamped { moving, cond }));
    let long = |period: u64| period >= SHORTEST_PERIOD * strides[0] as u64;
    match (inst.op, strides) {
        (Op::SExt, &[a]) => Some((a, Reason::Widened { signed: true })),
        (Op::ZExt, &[a]) => Some((a, Reason::Widened { signed: false })),
        (Op::Icmp(cond), [_, 0]) => Some((0, Reason::Compared { moving, cond })),
        (Op::Icmp(cond), [0, _]) => Some((0, Reason::Compared { moving, cond: cond.swapped() })),
        (Op::SMin, [_, 0] | [0, _]) => unclamped(IntCond::Sle),
        (Op::SMax, [_, 0] | [0, _]) => unclamped(IntCond::Sge),
        (Op::UMin, [_, 0] | [0, _]) => unclamped(IntCond::Ule),
        (Op::UMax, [_, 0] | [0, _]) => unclamped(IntCond::Uge),
        (Op::Select, &[0, a, 0]) => Some((a, Reason::Selected { arm: 1 })),
        (Op::Select, &[0, 0, b]) => Some((b, Reason::Selected { arm: 2 })),
        (Op::UDiv | Op::URem | Op::SDiv | Op::SRem, &[a @ (1..), 0])
            if constant.is_none_or(long) =>
        {
            let stride = if matches!(inst.op, Op::URem | Op::SRem) { a } else { 0 };
            Some((stride, Reason::OneQuotient { signed: matches!(inst.op, Op::SDiv | Op::SRem) }))
        }
        (Op::And | Op::LShr | Op::AShr, &[a @ (1..), 0]) if long(period(function, value)?) => {
            Some((if inst.op == Op::And { a } else { 0 }, Reason::OneQuotient { signed: false }))
        }
        _ => None,
    }
}

/// The power of two that a mask or right shift by a constant divides by.
pub(crate) fn period(function: &Function, value: Value) -> Option<u64> {
    let inst = &function[value];
    let constant = function.as_const(inst.args[1])?;
    let period = match inst.op {
        Op::And => constant.checked_add(1)?,
        Op::LShr | Op::AShr => 1 << (constant % u64::from(inst.ty.lane_bits())),
        _ => return None,
    };
    (period.is_power_of_two() && period <= inst.ty.scalar().mask()).then_some(period)
}

/// The shape of a pure instruction. `is_small` tells values that are known to be local ids.
pub(super) fn transfer(
    function: &Function,
    value: Value,
    operands: &[Shape],
    is_small: impl Fn(Value) -> bool,
) -> Shape {
    let strides: Option<smallvec::SmallVec<[i64; 4]>> =
        operands.iter().map(|shape| shape.stride()).collect();
    let Some((stride, reason)) = strides.and_then(|strides| derive(function, value, &strides))
    else {
        return Shape::Varying;
    };
    let inherited = operands.iter().fold(Assumes::empty(), |all, shape| all | shape.assumes());
    // Only arithmetic keeps the error of a wrap a multiple of 2^32.
    let strict = if inherited.is_empty() { inherited } else { Assumes::NO_BORDER };
    let assumes = match reason {
        Reason::Arithmetic if function.op(value) == Op::Select && !operands[0].is_exact() => strict,
        Reason::Arithmetic if function.ty(value).lane_bits() <= 32 => inherited - Assumes::NO_WRAP,
        Reason::Arithmetic => inherited,
        Reason::UniformOperands => strict,
        Reason::Widened { .. } if is_small(function[value].args[0]) => inherited,
        Reason::Widened { .. } => inherited | Assumes::NO_WRAP,
        // A uniform condition can pick the other arm for every packet, and a check would not help.
        Reason::Selected { .. } if operands[0].is_exact() => return Shape::Varying,
        _ => Assumes::NO_BORDER,
    };
    Shape::Linear { stride, assumes }
}
