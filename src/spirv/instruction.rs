//! Splitting words into instructions, by rspirv's grammar tables.

use std::fmt;
use std::sync::LazyLock;

use rspirv::grammar::{
    INSTRUCTION_TABLE, LogicalOperand, OPENCL_STD_100_INSTRUCTION_TABLE, OperandKind,
};

use super::{ClOp, Opcode, binary};
use crate::error::{Error, Result};

type Grammar = rspirv::grammar::Instruction<'static>;

/// The grammar by opcode. rspirv's own look-up is a linear search.
static GRAMMAR: LazyLock<Vec<Option<&'static Grammar>>> = LazyLock::new(|| {
    let highest = INSTRUCTION_TABLE.iter().map(|entry| entry.opcode as usize).max();
    let mut table = vec![None; highest.unwrap_or(0) + 1];
    INSTRUCTION_TABLE.iter().for_each(|entry| table[entry.opcode as usize] = Some(entry));
    table
});

/// A view of one instruction.
#[derive(Clone, Copy, Debug)]
pub(super) struct Instruction<'w> {
    pub(super) opcode: Opcode,
    /// The id of the result's type, or 0.
    pub(super) result_type: u32,
    /// The id that it defines, or 0.
    pub(super) result: u32,
    /// The words after those two.
    pub(super) operands: &'w [u32],
    /// What the grammar says of `operands`.
    pub(super) layout: &'static [LogicalOperand],
    /// The position of its first word in the module.
    pub(super) start: usize,
    /// The position of the next instruction.
    pub(super) end: usize,
}

impl<'w> Instruction<'w> {
    /// The instruction whose first word is at `start`.
    pub(super) fn decode(words: &'w [u32], start: usize) -> Result<Self> {
        let (length, number) = (words[start] as usize >> 16, words[start] & 0xffff);
        let place = |what: &dyn fmt::Display| format!("{what} at byte {:#x}", start * 4);
        if length == 0 {
            return Err(Error::invalid(format!("{} has no words", place(&"the instruction"))));
        }
        let Some(grammar) = grammar(number) else {
            let opcode = place(&format_args!("opcode {number}"));
            return Err(Error::unsupported(format!("{opcode} is unknown")));
        };
        let name = || place(&format_args!("Op{}", grammar.opname));
        let Some(operands) = words.get(start + 1..start + length) else {
            return Err(binary::truncated(&format!("{} runs past its end", name())));
        };
        let mut inst = Self {
            opcode: grammar.opcode,
            result_type: 0,
            result: 0,
            operands,
            layout: grammar.operands,
            start,
            end: start + length,
        };
        let missing = || Error::invalid(format!("{} has no result id", name()));
        inst.result_type = inst.take_id(OperandKind::IdResultType).ok_or_else(missing)?;
        inst.result = inst.take_id(OperandKind::IdResult).ok_or_else(missing)?;
        Ok(inst)
    }

    /// Takes the first operand off if the grammar says that it has this kind, and else gives 0.
    fn take_id(&mut self, kind: OperandKind) -> Option<u32> {
        if self.layout.first().is_none_or(|operand| operand.kind != kind) {
            return Some(0);
        }
        self.layout = &self.layout[1..];
        self.operands.split_off_first().copied().filter(|&id| id != 0)
    }

    /// Whether the next instruction holds more of its operands, as `SPV_INTEL_long_composites` allows.
    pub(super) fn is_continued(&self, words: &[u32]) -> bool {
        use Opcode::*;
        let next = || words.get(self.end).and_then(|word| Opcode::from_u32(word & 0xffff));
        match self.opcode {
            TypeStruct | TypeStructContinuedINTEL => next() == Some(TypeStructContinuedINTEL),
            ConstantComposite
            | ConstantCompositeContinuedINTEL
            | SpecConstantComposite
            | SpecConstantCompositeContinuedINTEL => matches!(
                next(),
                Some(ConstantCompositeContinuedINTEL | SpecConstantCompositeContinuedINTEL)
            ),
            _ => false,
        }
    }

    /// The instruction inside an `OpSpecConstantOp`.
    pub(super) fn nested(&self) -> Result<Self> {
        let ([number], operands) = self.split()?;
        let grammar = grammar(number).filter(|grammar| {
            grammar.operands.first().is_some_and(|first| first.kind == OperandKind::IdResultType)
        });
        let grammar = grammar.ok_or_else(|| Error::invalid(format!("{number} is no operation")))?;
        Ok(Self { opcode: grammar.opcode, operands, layout: &grammar.operands[2..], ..*self })
    }

    /// The first `N` operands, and the rest.
    pub(super) fn split<const N: usize>(&self) -> Result<([u32; N], &'w [u32])> {
        let (first, rest) = self.operands.split_first_chunk().ok_or_else(too_few_operands)?;
        Ok((*first, rest))
    }

    /// The first `N` operands.
    pub(super) fn first<const N: usize>(&self) -> Result<[u32; N]> {
        Ok(self.split()?.0)
    }
}

impl fmt::Display for Instruction<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.result != 0 {
            write!(out, "%{} = ", self.result)?;
        }
        write!(out, "Op{:?} at byte {:#x}", self.opcode, self.start * 4)
    }
}

pub(super) fn grammar(opcode: u32) -> Option<&'static Grammar> {
    *GRAMMAR.get(opcode as usize)?
}

/// What the grammar says of the operands of an OpenCL.std instruction.
pub(super) fn opencl_layout(op: ClOp) -> &'static [LogicalOperand] {
    OPENCL_STD_100_INSTRUCTION_TABLE.lookup_opcode(op as u32).map_or(&[], |entry| entry.operands)
}

pub(super) fn too_few_operands() -> Error {
    Error::invalid("it has too few operands")
}

/// A literal string, still in the module's words.
#[derive(Clone, Copy, Debug)]
pub(super) struct Text<'w>(&'w [u32]);

impl<'w> Text<'w> {
    /// The string at the start of `words`, and the words after it.
    pub(super) fn read(words: &'w [u32]) -> Result<(Self, &'w [u32])> {
        let last = words.iter().position(|word| word.to_le_bytes().contains(&0));
        let last = last.ok_or_else(|| Error::invalid("its string has no end"))?;
        Ok((Self(&words[..=last]), &words[last + 1..]))
    }

    pub(super) fn bytes(self) -> impl Iterator<Item = u8> {
        self.0.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0)
    }

    pub(super) fn decode(self) -> String {
        String::from_utf8_lossy(&self.bytes().collect::<Vec<_>>()).into_owned()
    }
}
