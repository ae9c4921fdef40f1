//! Changes to a module that often leave it readable, so that they reach the passes.

use std::collections::BTreeMap;

use fastrand::Rng;
use rspirv::grammar::{INSTRUCTION_TABLE, Instruction, OperandKind};
use rspirv::spirv::Op;

const HEADER_WORDS: usize = 5;

/// The word of the header that names the module's producer.
const GENERATOR: usize = 2;

const EDGES: [u32; 12] =
    [0, 1, 2, 3, 7, 16, 64, 0x1_0000, 0x7f80_0000, 0x7fff_ffff, 0x8000_0000, u32::MAX];

#[derive(Clone)]
struct Inst {
    grammar: &'static Instruction<'static>,
    operands: Vec<u32>,
}

impl Inst {
    /// The kind of an operand, if all before it are one word long.
    fn kind(&self, position: usize) -> Option<OperandKind> {
        let layout = self.grammar.operands;
        layout.get(position).or(layout.last()).map(|operand| operand.kind)
    }

    fn operand_of_kind(&self, kind: OperandKind) -> Option<u32> {
        let position = self.grammar.operands.iter().position(|operand| operand.kind == kind)?;
        self.operands.get(position).copied()
    }

    fn result(&self) -> Option<u32> {
        self.operand_of_kind(OperandKind::IdResult)
    }

    /// What ids that can stand for each other share: their type, or else their instruction.
    fn class(&self) -> (Option<u32>, Option<Op>) {
        let ty = self.operand_of_kind(OperandKind::IdResultType);
        (ty, (ty.is_none() || self.grammar.opcode == Op::Function).then_some(self.grammar.opcode))
    }
}

/// The module with a few changes, unless it cannot be split into instructions.
pub fn mutate(spirv: &[u8], seed: u64) -> Option<Vec<u8>> {
    let mut words: Vec<u32> =
        spirv.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let (mut insts, mut rng) = (split(words.get(HEADER_WORDS..)?)?, Rng::with_seed(seed));
    words.truncate(HEADER_WORDS);
    words[GENERATOR] = rng.u32(..);
    for _ in 0..rng.usize(1..4) {
        // Most changes do not apply to most instructions.
        (0..20).find_map(|_| change(&mut insts, &mut rng));
    }
    for Inst { grammar, operands } in insts {
        words.push((operands.len() as u32 + 1) << 16 | grammar.opcode as u32);
        words.extend(operands);
    }
    Some(words.into_iter().flat_map(u32::to_le_bytes).collect())
}

fn split(mut words: &[u32]) -> Option<Vec<Inst>> {
    let mut insts = Vec::new();
    while let Some(&first) = words.first() {
        let operands = words.split_off(..first as usize >> 16)?.get(1..)?.to_vec();
        insts.push(Inst { grammar: INSTRUCTION_TABLE.lookup_opcode(first & 0xffff)?, operands });
    }
    Some(insts)
}

fn change(insts: &mut Vec<Inst>, rng: &mut Rng) -> Option<()> {
    let at = rng.choice(0..insts.len())?;
    match rng.u8(..12) {
        0 if insts[at].result().is_none() => drop(insts.remove(at)),
        1 if insts[at].result().is_none() => {
            insts.insert(rng.usize(at..insts.len().min(at + 30)), insts[at].clone())
        }
        2 => insts[at].grammar = similar_opcode(&insts[at], rng)?,
        3 if at > 0 => insts.swap(at - 1, at),
        _ => {
            let position = rng.choice(0..insts[at].operands.len())?;
            insts[at].operands[position] = other_operand(insts, at, position, rng)?;
        }
    }
    Some(())
}

/// An opcode with the same operands. Related operations have neighbouring numbers.
fn similar_opcode(inst: &Inst, rng: &mut Rng) -> Option<&'static Instruction<'static>> {
    let number = (inst.grammar.opcode as u16).checked_add_signed(rng.i16(-12..=12))?;
    let kinds = |grammar: &'static Instruction<'static>| {
        grammar.operands.iter().map(|operand| operand.kind)
    };
    INSTRUCTION_TABLE
        .lookup_opcode(number.into())
        .filter(|other| kinds(other).eq(kinds(inst.grammar)))
}

fn other_operand(insts: &[Inst], at: usize, position: usize, rng: &mut Rng) -> Option<u32> {
    use OperandKind::*;
    let old = insts[at].operands[position];
    match insts[at].kind(position)? {
        IdResult | LiteralString => None,
        IdRef | IdResultType | IdScope | IdMemorySemantics | PairIdRefIdRef => {
            other_id(insts, at, old, rng)
        }
        PairLiteralIntegerIdRef if position % 2 == 1 => other_id(insts, at, old, rng),
        LiteralExtInstInteger => Some(rng.u32(..205)),
        _ if rng.bool() => rng.choice(EDGES),
        _ => Some(old.wrapping_add_signed(rng.i32(-4..=4))),
    }
}

/// An id of the same class: any label, or else one that is defined before, and most often nearby.
fn other_id(insts: &[Inst], at: usize, old: u32, rng: &mut Rng) -> Option<u32> {
    let classes: BTreeMap<_, _> =
        insts.iter().filter_map(|inst| Some((inst.result()?, inst.class()))).collect();
    let class = *classes.get(&old)?;
    let end = if class.1 == Some(Op::Label) { insts.len().min(at + 100) } else { at };
    let alike =
        insts[..end].iter().rev().filter(|inst| inst.class() == class).filter_map(Inst::result);
    let reach = if rng.bool() { 4 } else { usize::MAX };
    rng.choice(alike.filter(|&id| id != old).take(reach).collect::<Vec<_>>())
}
