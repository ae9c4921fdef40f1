//! The types of values: a scalar, repeated over one or more lanes.

use std::fmt;

use serde::{Deserialize, Serialize};

named_enum! {
    /// An OpenCL address space.
    #[derive(Serialize, Deserialize)]
    #[serde(rename_all = "snake_case")]
    Space {
        Private = "private",
        Global = "global",
        Constant = "constant",
        Local = "local",
        Generic = "generic",
    }
}

/// The type of one lane. Integers have no sign; operations do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Scalar {
    /// No value.
    Void,
    /// 0 or 1. In memory it takes a byte.
    Bool,
    /// An 8-bit integer.
    I8,
    /// A 16-bit integer.
    I16,
    /// A 32-bit integer.
    I32,
    /// A 64-bit integer.
    I64,
    /// IEEE 754 binary16.
    F16,
    /// IEEE 754 binary32.
    F32,
    /// IEEE 754 binary64.
    F64,
    /// A 64-bit byte address.
    Ptr(Space),
}

const SCALAR_NAMES: [(Scalar, &str); 14] = [
    (Scalar::Void, "void"),
    (Scalar::Bool, "bool"),
    (Scalar::I8, "i8"),
    (Scalar::I16, "i16"),
    (Scalar::I32, "i32"),
    (Scalar::I64, "i64"),
    (Scalar::F16, "f16"),
    (Scalar::F32, "f32"),
    (Scalar::F64, "f64"),
    (Scalar::Ptr(Space::Private), "ptr.private"),
    (Scalar::Ptr(Space::Global), "ptr.global"),
    (Scalar::Ptr(Space::Constant), "ptr.constant"),
    (Scalar::Ptr(Space::Local), "ptr.local"),
    (Scalar::Ptr(Space::Generic), "ptr.generic"),
];

impl Scalar {
    /// The number of bits that carry the value.
    #[inline]
    pub const fn bits(self) -> u32 {
        match self {
            Self::Void => 0,
            Self::Bool => 1,
            Self::I8 => 8,
            Self::I16 | Self::F16 => 16,
            Self::I32 | Self::F32 => 32,
            Self::I64 | Self::F64 | Self::Ptr(_) => 64,
        }
    }

    /// The size in memory.
    #[inline]
    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// The bit pattern with all of this type's bits set.
    #[inline]
    pub const fn mask(self) -> u64 {
        if self.bits() == 64 { u64::MAX } else { (1 << self.bits()) - 1 }
    }

    /// Reads a bit pattern of this type as a signed number.
    #[inline]
    pub const fn signed(self, bits: u64) -> i64 {
        let unused = (64 - self.bits()) % 64;
        ((bits << unused) as i64) >> unused
    }
}

/// A scalar or a vector. A scalar has one lane.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Type {
    scalar: Scalar,
    lanes: u8,
}

impl Type {
    /// The type of an instruction with no result.
    pub const VOID: Self = Self::of(Scalar::Void);
    /// One truth value.
    pub const BOOL: Self = Self::of(Scalar::Bool);
    /// One 8-bit integer.
    pub const I8: Self = Self::of(Scalar::I8);
    /// One 16-bit integer.
    pub const I16: Self = Self::of(Scalar::I16);
    /// One 32-bit integer.
    pub const I32: Self = Self::of(Scalar::I32);
    /// One 64-bit integer.
    pub const I64: Self = Self::of(Scalar::I64);
    /// One half.
    pub const F16: Self = Self::of(Scalar::F16);
    /// One float.
    pub const F32: Self = Self::of(Scalar::F32);
    /// One double.
    pub const F64: Self = Self::of(Scalar::F64);
    /// The most lanes that a vector has.
    pub const MAX_LANES: usize = 32;

    /// The scalar type itself.
    pub const fn of(scalar: Scalar) -> Self {
        Self { scalar, lanes: 1 }
    }

    /// A pointer into `space`.
    pub const fn ptr(space: Space) -> Self {
        Self::of(Scalar::Ptr(space))
    }

    /// The integer type of 8, 16, 32 or 64 bits.
    pub const fn int(bits: u32) -> Option<Self> {
        match bits {
            8 => Some(Self::I8),
            16 => Some(Self::I16),
            32 => Some(Self::I32),
            64 => Some(Self::I64),
            _ => None,
        }
    }

    /// The type of a lane.
    #[inline]
    pub const fn scalar(self) -> Scalar {
        self.scalar
    }

    /// The number of lanes.
    #[inline]
    pub const fn lanes(self) -> usize {
        self.lanes as usize
    }

    /// One lane of this type, as a type.
    #[inline]
    pub const fn element(self) -> Self {
        Self::of(self.scalar)
    }

    /// The same scalar over another number of lanes.
    #[inline]
    pub const fn with_lanes(self, lanes: usize) -> Self {
        Self { scalar: self.scalar, lanes: lanes as u8 }
    }

    /// The same number of lanes of another scalar.
    #[inline]
    pub const fn with_scalar(self, scalar: Scalar) -> Self {
        Self { scalar, lanes: self.lanes }
    }

    /// The integer type with the same lanes and lane width. Bools stay bools.
    pub const fn as_int(self) -> Self {
        match Self::int(self.scalar.bits()) {
            Some(int) => self.with_scalar(int.scalar),
            None => self,
        }
    }

    /// The width of one lane.
    #[inline]
    pub const fn lane_bits(self) -> u32 {
        self.scalar.bits()
    }

    /// The bytes that a load or store touches: 12 for `f32x3`, with no padding.
    #[inline]
    pub const fn bytes(self) -> u32 {
        self.scalar.bytes() * self.lanes as u32
    }

    /// Whether there is no value.
    #[inline]
    pub const fn is_void(self) -> bool {
        matches!(self.scalar, Scalar::Void)
    }

    /// Whether there is more than one lane.
    #[inline]
    pub const fn is_vector(self) -> bool {
        self.lanes > 1
    }

    /// Whether the lanes are truth values.
    #[inline]
    pub const fn is_bool(self) -> bool {
        matches!(self.scalar, Scalar::Bool)
    }

    /// Whether the lanes are integers. Bools and pointers are not.
    #[inline]
    pub const fn is_int(self) -> bool {
        matches!(self.scalar, Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64)
    }

    /// Whether the lanes are floating-point numbers.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self.scalar, Scalar::F16 | Scalar::F32 | Scalar::F64)
    }

    /// Whether the lanes are pointers.
    #[inline]
    pub const fn is_ptr(self) -> bool {
        matches!(self.scalar, Scalar::Ptr(_))
    }

    /// The address space, for pointers.
    pub const fn space(self) -> Option<Space> {
        match self.scalar {
            Scalar::Ptr(space) => Some(space),
            _ => None,
        }
    }

    /// Whether it is one integer or one float.
    pub(crate) fn is_number(self) -> bool {
        (self.is_int() || self.is_float()) && !self.is_vector()
    }

    /// The type with this spelling, such as `f32x4` or `ptr.global`.
    pub(crate) fn from_name(name: &str) -> Option<Self> {
        let (scalar_name, lanes) = match name.split_once('x') {
            Some((scalar_name, lanes)) => (scalar_name, lanes.parse().ok()?),
            None => (name, 1),
        };
        let (scalar, _) = SCALAR_NAMES.iter().find(|(_, known)| *known == scalar_name)?;
        let most = if *scalar == Scalar::Void { 1 } else { Self::MAX_LANES };
        (1..=most).contains(&lanes).then(|| Self::of(*scalar).with_lanes(lanes))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let found = SCALAR_NAMES.iter().find(|(scalar, _)| *scalar == self.scalar);
        out.write_str(found.ok_or(fmt::Error)?.1)?;
        if self.is_vector() { write!(out, "x{}", self.lanes) } else { Ok(()) }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

impl Type {
    /// Whether `in_space` counts a pointer of this type as in the space. Constant memory is global.
    pub(crate) fn is_in(self, space: Space) -> bool {
        let found = self.space();
        found == Some(space) || (found, space) == (Some(Space::Constant), Space::Global)
    }
}
