//! Register-level operations, which appear only once vectors are legalised.

use std::fmt;
use std::str::Split;

use super::eval::{Lanes, Operand};
use super::named::Suffix;
use super::{Scalar, Type};

/// An operation on 128-bit registers that has no lane-wise meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MachineOp {
    /// Picks each byte of the result from the 32 bytes of two `i8x16` operands.
    Shuffle([u8; 16]),
}

impl MachineOp {
    /// Whether the operation takes these operands and gives this result.
    pub(super) fn accepts(self, result: Type, operands: &[Type]) -> bool {
        let bytes = Type::of(Scalar::I8).with_lanes(16);
        match self {
            Self::Shuffle(picks) => {
                result == bytes && operands == [bytes; 2] && picks.iter().all(|&pick| pick < 32)
            }
        }
    }

    pub(super) fn evaluate(self, _result: Type, operands: &[Operand<'_>]) -> Lanes {
        match self {
            Self::Shuffle(picks) => picks
                .iter()
                .map(|&pick| operands[usize::from(pick / 16)].1[usize::from(pick % 16)])
                .collect(),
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
        }
    }

    fn read(parts: &mut Split<'_, char>) -> Option<Self> {
        match parts.next()? {
            "shuffle" => {
                let picks: Option<Vec<u8>> = (0..16).map(|_| u8::read(parts)).collect();
                Some(Self::Shuffle(picks?.try_into().ok()?))
            }
            _ => None,
        }
    }
}
