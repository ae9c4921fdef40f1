//! A module as a flat list of instructions, which is all the structure that edits need.

use std::ops::Range;
use std::panic::catch_unwind;

use rspirv::binary::{Assemble, Consumer, ParseAction, parse_words};
use rspirv::dr::{Instruction, ModuleHeader, Operand};
use rspirv::spirv::{MAGIC_NUMBER, Op};
use rustc_hash::FxHashMap;

use crate::error::{Error, Result};

pub(super) type Id = u32;

#[derive(Clone)]
pub(super) struct Listing {
    header: ModuleHeader,
    pub(super) insts: Vec<Instruction>,
}

impl Consumer for Listing {
    fn initialize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn finalize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_header(&mut self, header: ModuleHeader) -> ParseAction {
        self.header = header;
        ParseAction::Continue
    }

    fn consume_instruction(&mut self, inst: Instruction) -> ParseAction {
        self.insts.push(inst);
        ParseAction::Continue
    }
}

pub(super) fn opcode(inst: &Instruction) -> Op {
    inst.class.opcode
}

/// The ids among an instruction's operands.
pub(super) fn uses(inst: &Instruction) -> impl Iterator<Item = Id> + '_ {
    inst.operands.iter().filter_map(Operand::id_ref_any)
}

pub(super) fn is_terminator(inst: &Instruction) -> bool {
    use Op::*;
    matches!(opcode(inst), Branch | BranchConditional | Switch | Return | ReturnValue | Unreachable)
}

/// The labels that a terminator names.
pub(super) fn targets(inst: &Instruction) -> Vec<Id> {
    match opcode(inst) {
        Op::Branch => uses(inst).collect(),
        Op::BranchConditional | Op::Switch => uses(inst).skip(1).collect(),
        _ => Vec::new(),
    }
}

pub(super) fn jump(to: Id) -> Instruction {
    Instruction::new(Op::Branch, None, None, vec![Operand::IdRef(to)])
}

/// Whether the instruction gives a function its shape, and so cannot go on its own.
fn is_structural(inst: &Instruction) -> bool {
    use Op::*;
    is_terminator(inst)
        || matches!(opcode(inst), Function | FunctionParameter | FunctionEnd | Label)
}

impl Listing {
    pub(super) fn parse(spirv: &[u8]) -> Result<Self> {
        let is_swapped = spirv.starts_with(&MAGIC_NUMBER.to_be_bytes());
        let read = if is_swapped { u32::from_be_bytes } else { u32::from_le_bytes };
        let words: Vec<u32> = spirv.as_chunks().0.iter().map(|&word| read(word)).collect();
        // rspirv's parser panics on some modules that are cut short.
        let parsed = catch_unwind(|| {
            let mut listing = Self { header: ModuleHeader::new(0), insts: Vec::new() };
            parse_words(&words, &mut listing).map(|()| listing).map_err(|state| state.to_string())
        });
        let parsed = parsed.unwrap_or_else(|_| Err("it is cut short".into()));
        parsed.map_err(|cause| Error::invalid(format!("the module cannot be taken apart: {cause}")))
    }

    pub(super) fn bytes(&self) -> Vec<u8> {
        let mut words = self.header.assemble();
        self.insts.iter().for_each(|inst| inst.assemble_into(&mut words));
        words.into_iter().flat_map(u32::to_le_bytes).collect()
    }

    /// What a reduction makes smaller: first the code, and then the rest.
    pub(super) fn cost(&self) -> (usize, usize, usize) {
        let operands = self.insts.iter().map(|inst| inst.operands.len()).sum();
        (self.code().len(), self.insts.len(), operands)
    }

    /// The positions of the functions.
    pub(super) fn code(&self) -> Range<usize> {
        let start = self.insts.iter().position(|inst| opcode(inst) == Op::Function);
        start.unwrap_or(self.insts.len())..self.insts.len()
    }

    /// The positions of the function that an instruction is in.
    pub(super) fn function_around(&self, position: usize) -> Range<usize> {
        let start = self.insts[..=position].iter().rposition(|inst| opcode(inst) == Op::Function);
        let rest = self.insts[position..].iter().position(|inst| opcode(inst) == Op::FunctionEnd);
        start.unwrap_or(position)..rest.map_or(self.insts.len(), |rest| position + rest + 1)
    }

    /// The position at which each id is defined.
    pub(super) fn definitions(&self) -> FxHashMap<Id, usize> {
        let defined = |(position, inst): (usize, &Instruction)| Some((inst.result_id?, position));
        self.insts.iter().enumerate().filter_map(defined).collect()
    }

    /// Whether an instruction in a function matters even if nothing uses its result.
    pub(super) fn has_effect(inst: &Instruction, void: Option<Id>) -> bool {
        let name = inst.class.opname;
        inst.result_id.is_none()
            || inst.result_type == void
            || name.starts_with("Atomic")
            || name.starts_with("Group")
            || opcode(inst) == Op::FunctionCall
    }

    pub(super) fn void(&self) -> Option<Id> {
        self.insts.iter().find(|inst| opcode(inst) == Op::TypeVoid)?.result_id
    }

    /// The positions of the instructions that have effects, and of the entry points.
    pub(super) fn effects(&self) -> Vec<usize> {
        let (void, start) = (self.void(), self.code().start);
        let counts = |&position: &usize| match &self.insts[position] {
            inst if position < start => opcode(inst) == Op::EntryPoint,
            inst => !is_structural(inst) && Self::has_effect(inst, void),
        };
        (0..self.insts.len()).filter(counts).collect()
    }

    /// The positions of the instructions in functions that define a value.
    pub(super) fn values(&self) -> Vec<usize> {
        self.code().filter(|&position| self.is_value(position)).collect()
    }

    pub(super) fn is_value(&self, position: usize) -> bool {
        !is_structural(&self.insts[position]) && self.insts[position].result_type.is_some()
    }

    pub(super) fn fresh_id(&mut self) -> Id {
        self.header.bound = self.header.bound.saturating_add(1);
        self.header.bound - 1
    }

    /// Makes the code use other ids. What names or decorates the old ones is left to go with them.
    pub(super) fn substitute(&mut self, replacements: &FxHashMap<Id, Id>) {
        let code = self.code();
        for operand in self.insts[code].iter_mut().flat_map(|inst| &mut inst.operands) {
            if let Some(id) = operand.id_ref_any_mut() {
                *id = replacements.get(id).copied().unwrap_or(*id);
            }
        }
    }
}
