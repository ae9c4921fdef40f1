//! Register-level operations, which appear only once vectors are legalised.

use std::fmt;
use std::str::Split;

use smallvec::smallvec;

use super::eval::{Lanes, Operand, evaluate, evaluate_lane, from_bytes, to_bytes};
use super::named::Suffix;
use super::{FloatCond, IntCond, Op, Scalar, Type};

/// An operation on 128-bit registers, most of them one instruction on every target.
///
/// A *mask* is an integer register with each lane all ones or all zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MachineOp {
    /// Picks each byte of the result from the 32 bytes of two registers of any type.
    Shuffle([u8; 16]),
    /// Replaces one lane of a register with a scalar.
    Insert(u8),
    /// Compares integers, and gives a mask.
    Icmp(IntCond),
    /// Compares floats, and gives a mask.
    Fcmp(FloatCond),
    /// Takes a mask, and the values for its true and false lanes.
    Blend,
    /// `a < b ? a : b` on floats.
    Min,
    /// `a > b ? a : b` on floats.
    Max,
    /// Shifts every lane left by one scalar count, which wraps.
    Shl,
    /// Shifts every lane right by one scalar count, filling with zeros.
    LShr,
    /// Shifts every lane right by one scalar count, filling with its sign.
    AShr,
    /// Doubles the width of the lower lanes, with zeros.
    ZExtLow,
    /// Doubles the width of the upper lanes, with zeros.
    ZExtHigh,
    /// Doubles the width of the lower lanes, with their signs.
    SExtLow,
    /// Doubles the width of the upper lanes, with their signs.
    SExtHigh,
    /// Halves the width of the signed lanes of two registers, saturating as signed numbers.
    PackSigned,
    /// Halves the width of the signed lanes of two registers, saturating as unsigned numbers.
    PackUnsigned,
    /// Collects the top bit of each lane in an `i32`.
    SignBits,
    /// Whether any bit of a register is set.
    AnyBit,
    /// Makes doubles of the two lower floats.
    FloatsToDoubles,
    /// Makes floats of two doubles. The upper lanes are zero.
    DoublesToFloats,
    /// Makes doubles of the two lower signed `i32`s.
    IntsToDoubles,
    /// Makes `i32`s of two doubles, as `f_to_s` does. The upper lanes are zero.
    DoublesToInts,
    /// Puts a constant in a register here, rather than at each use.
    Hold,
}

/// The spellings of the operations that have no immediate.
const NAMES: [(MachineOp, &str); 19] = [
    (MachineOp::Blend, "blend"),
    (MachineOp::Min, "min"),
    (MachineOp::Max, "max"),
    (MachineOp::Shl, "shl"),
    (MachineOp::LShr, "lshr"),
    (MachineOp::AShr, "ashr"),
    (MachineOp::ZExtLow, "zext_low"),
    (MachineOp::ZExtHigh, "zext_high"),
    (MachineOp::SExtLow, "sext_low"),
    (MachineOp::SExtHigh, "sext_high"),
    (MachineOp::PackSigned, "pack_signed"),
    (MachineOp::PackUnsigned, "pack_unsigned"),
    (MachineOp::SignBits, "sign_bits"),
    (MachineOp::AnyBit, "any_bit"),
    (MachineOp::FloatsToDoubles, "floats_to_doubles"),
    (MachineOp::DoublesToFloats, "doubles_to_floats"),
    (MachineOp::IntsToDoubles, "ints_to_doubles"),
    (MachineOp::DoublesToInts, "doubles_to_ints"),
    (MachineOp::Hold, "hold"),
];

impl Type {
    /// The size of a vector register.
    pub(crate) const REGISTER_BYTES: usize = 16;

    /// The register that is full of this type's lanes. Pointers become integers.
    pub(crate) const fn register(self) -> Self {
        let element = if self.is_ptr() { Self::I64 } else { self };
        element.with_lanes(Self::REGISTER_BYTES / element.scalar().bytes() as usize)
    }

    /// Whether this is a vector of numbers that fills a register exactly.
    pub(crate) const fn is_register(self) -> bool {
        (self.is_int() || self.is_float()) && self.bytes() as usize == Self::REGISTER_BYTES
    }

    /// Whether a value of this legal type lives in a vector register, as scalar floats do too.
    pub(crate) const fn in_vector_register(self) -> bool {
        self.is_vector() || self.is_float()
    }
}

const I32X4: Type = Type::I32.register();
const F32X4: Type = Type::F32.register();
const F64X2: Type = Type::F64.register();

impl MachineOp {
    /// Whether the operation takes these operands and gives this result.
    pub(super) fn accepts(self, result: Type, operands: &[Type]) -> bool {
        let ints = |ty: Type| ty.is_register() && ty.is_int();
        let floats = |ty: Type| ty.is_register() && ty.is_float();
        let doubled = |narrow: Type, wide: Type| {
            ints(narrow) && ints(wide) && wide.lane_bits() == 2 * narrow.lane_bits()
        };
        match (self, operands) {
            (Self::Shuffle(picks), &[a, b]) => {
                [result, a, b].iter().all(|ty| ty.is_register()) && picks.iter().all(|&at| at < 32)
            }
            (Self::Insert(lane), &[into, scalar]) => {
                let fits = scalar == result.element() && usize::from(lane) < result.lanes();
                result.is_register() && into == result && fits
            }
            (Self::Icmp(_), &[a, b]) => ints(a) && b == a && result == a,
            (Self::Fcmp(_), &[a, b]) => floats(a) && b == a && result == a.as_int(),
            (Self::Blend, &[mask, yes, no]) => {
                result.is_register() && mask == result.as_int() && yes == result && no == result
            }
            (Self::Min | Self::Max, &[a, b]) => floats(a) && b == a && result == a,
            (Self::Shl | Self::LShr | Self::AShr, &[a, count]) => {
                ints(a) && count == a.element() && result == a
            }
            (Self::ZExtLow | Self::ZExtHigh | Self::SExtLow | Self::SExtHigh, &[a]) => {
                doubled(a, result)
            }
            (Self::PackSigned | Self::PackUnsigned, &[a, b]) => {
                doubled(result, a) && b == a && a.lane_bits() < 64
            }
            (Self::SignBits, &[a]) => ints(a) && result == Type::I32,
            (Self::AnyBit, &[a]) => ints(a) && result == Type::BOOL,
            (Self::FloatsToDoubles, &[F32X4]) | (Self::IntsToDoubles, &[I32X4]) => result == F64X2,
            (Self::DoublesToFloats, &[F64X2]) => result == F32X4,
            (Self::DoublesToInts, &[F64X2]) => result == I32X4,
            (Self::Hold, &[a]) => result == a,
            _ => false,
        }
    }

    pub(super) fn evaluate(self, result: Type, operands: &[Operand<'_>]) -> Lanes {
        let (source, first) = operands[0];
        let lane = |op: Op, to: Scalar, a: u64, b: u64| {
            evaluate_lane(op, to, source.scalar(), [a, b, 0]).expect("the operation is lane-wise")
        };
        let convert = |op: Op, lanes: &[u64]| -> Lanes {
            let converted = lanes.iter().map(|&a| lane(op, result.scalar(), a, 0));
            converted.chain(std::iter::repeat(0)).take(result.lanes()).collect()
        };
        let pairs = || first.iter().copied().zip(operands[1].1.iter().copied());
        let compare = |op: Op| -> Lanes {
            pairs().map(|(a, b)| lane(op, Scalar::Bool, a, b) * result.scalar().mask()).collect()
        };
        let choose = |cond: FloatCond| -> Lanes {
            let holds = |a, b| lane(Op::Fcmp(cond), Scalar::Bool, a, b) == 1;
            pairs().map(|(a, b)| if holds(a, b) { a } else { b }).collect()
        };
        let shift = |op: Op| evaluate(op, result, operands).expect("a shift is lane-wise");
        let pack = |least: i64, most: i64| -> Lanes {
            let wide = first.iter().chain(operands[1].1).map(|&a| source.scalar().signed(a));
            wide.map(|a| a.clamp(least, most) as u64 & result.scalar().mask()).collect()
        };
        let (upper, largest) = (&first[first.len() / 2..], result.scalar().mask() as i64);
        match self {
            Self::Shuffle(picks) => {
                let mut bytes = to_bytes(source, first);
                bytes.extend(to_bytes(operands[1].0, operands[1].1));
                from_bytes(result, &picks.map(|at| bytes[usize::from(at)]))
            }
            Self::Insert(at) => {
                let mut lanes = Lanes::from_slice(first);
                lanes[usize::from(at)] = operands[1].1[0];
                lanes
            }
            Self::Icmp(cond) => compare(Op::Icmp(cond)),
            Self::Fcmp(cond) => compare(Op::Fcmp(cond)),
            Self::Blend => pairs()
                .zip(operands[2].1)
                .map(|((mask, yes), no)| mask & yes | !mask & no)
                .collect(),
            Self::Min => choose(FloatCond::Olt),
            Self::Max => choose(FloatCond::Ogt),
            Self::Shl => shift(Op::Shl),
            Self::LShr => shift(Op::LShr),
            Self::AShr => shift(Op::AShr),
            Self::ZExtLow => convert(Op::ZExt, first),
            Self::ZExtHigh => convert(Op::ZExt, upper),
            Self::SExtLow => convert(Op::SExt, first),
            Self::SExtHigh => convert(Op::SExt, upper),
            Self::PackSigned => pack(-(largest / 2) - 1, largest / 2),
            Self::PackUnsigned => pack(0, largest),
            Self::SignBits => {
                let top = source.lane_bits() - 1;
                smallvec![first.iter().rev().fold(0, |bits, a| bits << 1 | a >> top)]
            }
            Self::AnyBit => smallvec![first.iter().any(|&a| a != 0).into()],
            Self::FloatsToDoubles | Self::DoublesToFloats => convert(Op::FResize, first),
            Self::IntsToDoubles => convert(Op::SToF, first),
            Self::DoublesToInts => convert(Op::FToS, first),
            Self::Hold => Lanes::from_slice(first),
        }
    }
}

impl Suffix for MachineOp {
    fn write(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Shuffle(picks) => {
                out.write_str(".shuffle")?;
                picks.iter().try_for_each(|pick| pick.write(out))
            }
            Self::Insert(lane) => write!(out, ".insert.{lane}"),
            Self::Icmp(cond) => write!(out, ".icmp.{}", cond.name()),
            Self::Fcmp(cond) => write!(out, ".fcmp.{}", cond.name()),
            _ => write!(out, ".{}", NAMES.iter().find(|(op, _)| op == self).ok_or(fmt::Error)?.1),
        }
    }

    fn read(parts: &mut Split<'_, char>) -> Option<Self> {
        match parts.next()? {
            "shuffle" => {
                let picks: Option<Vec<u8>> = (0..16).map(|_| u8::read(parts)).collect();
                Some(Self::Shuffle(picks?.try_into().ok()?))
            }
            "insert" => u8::read(parts).map(Self::Insert),
            "icmp" => IntCond::read(parts).map(Self::Icmp),
            "fcmp" => FloatCond::read(parts).map(Self::Fcmp),
            name => NAMES.iter().find(|(_, known)| *known == name).map(|(op, _)| *op),
        }
    }
}
