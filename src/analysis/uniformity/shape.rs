//! How a value differs between work-items that run side by side.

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
