//! The changes that a reduction tries. They need not keep the module valid, only often do.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::Op;
use rustc_hash::FxHashMap;

use super::listing::{Id, Listing, jump, opcode, targets, uses};

/// How many earlier values are tried in place of one.
pub(super) const MOST_STAND_INS: usize = 3;

pub(super) fn without_debug_information(listing: &Listing) -> Listing {
    let mut listing = listing.clone();
    let is_debug_set = |inst: &&Instruction| {
        let name = inst.operands.first().filter(|_| opcode(inst) == Op::ExtInstImport);
        matches!(name, Some(Operand::LiteralString(name)) if name != "OpenCL.std")
    };
    let sets: Vec<Id> =
        listing.insts.iter().filter(is_debug_set).filter_map(|inst| inst.result_id).collect();
    listing.insts.retain(|inst| match opcode(inst) {
        Op::Line | Op::NoLine | Op::Name | Op::MemberName | Op::ModuleProcessed => false,
        Op::ExtInst => uses(inst).next().is_none_or(|set| !sets.contains(&set)),
        _ => true,
    });
    listing
}

/// Deletes instructions, and makes their uses take zero. Those that give pointers stay.
pub(super) fn deleted(listing: &Listing, positions: &[usize]) -> Listing {
    let (definitions, mut edited) = (listing.definitions(), listing.clone());
    let mut zeros: Vec<(Id, Id)> = Vec::new();
    for &position in positions.iter().rev() {
        let inst = &listing.insts[position];
        let class = inst
            .result_type
            .and_then(|ty| definitions.get(&ty))
            .map(|&at| opcode(&listing.insts[at]));
        if class != Some(Op::TypePointer) {
            edited.insts.remove(position);
            zeros.extend(
                inst.result_id.zip(inst.result_type).filter(|_| class != Some(Op::TypeVoid)),
            );
        }
    }
    let replacements = zeros.into_iter().map(|(id, ty)| (id, zero(&mut edited, ty))).collect();
    edited.substitute(&replacements);
    edited
}

fn zero(listing: &mut Listing, ty: Id) -> Id {
    let end = listing.code().start;
    let is_zero =
        |inst: &&Instruction| opcode(inst) == Op::ConstantNull && inst.result_type == Some(ty);
    listing.insts[..end].iter().find(is_zero).and_then(|inst| inst.result_id).unwrap_or_else(|| {
        let id = listing.fresh_id();
        listing
            .insts
            .insert(end, Instruction::new(Op::ConstantNull, Some(ty), Some(id), Vec::new()));
        id
    })
}

/// A jump to each target in place of a branch.
pub(super) fn decided_branches(listing: &Listing, position: usize) -> Vec<Listing> {
    let mut targets = targets(&listing.insts[position]);
    targets.dedup();
    let decide = |target| {
        let mut edited = listing.clone();
        edited.insts[position] = jump(target);
        edited
    };
    let is_jump = opcode(&listing.insts[position]) == Op::Branch;
    targets.into_iter().filter(|_| !is_jump).map(decide).collect()
}

/// In place of a value: each operand of its type, a few constants and the first values of its type.
pub(super) fn replaced_values(listing: &Listing, position: usize) -> Vec<Listing> {
    let inst = &listing.insts[position];
    let Some(id) = inst.result_id.filter(|_| listing.is_value(position)) else { return Vec::new() };
    let of_its_type = |other: &&Instruction| other.result_type == inst.result_type;
    let definitions = listing.definitions();
    let operands = |inst: &Instruction| -> Vec<&Instruction> {
        uses(inst).filter_map(|used| definitions.get(&used)).map(|&at| &listing.insts[at]).collect()
    };
    // Looking two steps back sees through a pair of conversions.
    let near = operands(inst);
    let further = near.iter().flat_map(|operand| operands(operand)).collect::<Vec<_>>();
    let constants = listing.insts[..listing.code().start].iter().filter(of_its_type);
    let earlier = listing.insts[listing.function_around(position).start + 1..position].iter();
    let mut stand_ins: Vec<Id> = Vec::new();
    let all = (near.into_iter().chain(further).filter(of_its_type))
        .chain(constants.take(MOST_STAND_INS))
        .chain(earlier.filter(of_its_type).take(MOST_STAND_INS));
    for stand_in in all.filter_map(|other| other.result_id) {
        if stand_in != id && !stand_ins.contains(&stand_in) {
            stand_ins.push(stand_in);
        }
    }
    let replace = |stand_in| {
        let mut edited = listing.clone();
        edited.insts.remove(position);
        edited.substitute(&FxHashMap::from_iter([(id, stand_in)]));
        edited
    };
    stand_ins.into_iter().map(replace).collect()
}

/// In place of a condition: whether an early integer is not zero. Unlike a constant, that keeps
/// both ways of a branch.
pub(super) fn plain_conditions(listing: &Listing, position: usize) -> Vec<Listing> {
    let (inst, definitions) = (&listing.insts[position], listing.definitions());
    let class =
        |inst: &Instruction| Some(opcode(&listing.insts[*definitions.get(&inst.result_type?)?]));
    if class(inst) != Some(Op::TypeBool) || !listing.is_value(position) || opcode(inst) == Op::Phi {
        return Vec::new();
    }
    let test = |integer: &Instruction| {
        let mut edited = listing.clone();
        let operands = [integer.result_id?, zero(&mut edited, integer.result_type?)];
        let operands = operands.map(Operand::IdRef).into();
        // The zero may be new, and stands before the code.
        let moved = position + edited.insts.len() - listing.insts.len();
        edited.insts[moved] =
            Instruction::new(Op::INotEqual, inst.result_type, inst.result_id, operands);
        Some(edited)
    };
    let earlier = listing.insts[listing.function_around(position).start + 1..position].iter();
    let integers = earlier.filter(|other| class(other) == Some(Op::TypeInt));
    integers.take(MOST_STAND_INS).filter_map(test).collect()
}

/// The body of a function that has one call, in place of that call.
pub(super) fn inlined_call(listing: &Listing, position: usize) -> Vec<Listing> {
    inline(listing, position).into_iter().collect()
}

fn inline(listing: &Listing, position: usize) -> Option<Listing> {
    let call = Some(&listing.insts[position]).filter(|inst| opcode(inst) == Op::FunctionCall)?;
    let (callee, caller) = (uses(call).next()?, listing.function_around(position));
    let calls =
        listing.insts[listing.code()].iter().filter(|inst| uses(inst).any(|id| id == callee));
    let span = listing.function_around(*listing.definitions().get(&callee)?);
    let entry = span.clone().find(|&at| opcode(&listing.insts[at]) == Op::Label)?;
    if calls.count() != 1 || span == caller {
        return None;
    }
    let mut edited = listing.clone();
    let rest = edited.fresh_id();
    let params = listing.insts[span.start + 1..entry].iter().filter_map(|param| param.result_id);
    let replacements = params.zip(uses(call).skip(1)).collect();

    let mut block = listing.insts[entry].result_id?;
    let (mut body, mut variables, mut results) = (vec![jump(block)], Vec::new(), Vec::new());
    for inst in &listing.insts[entry..span.end - 1] {
        block = inst.result_id.filter(|_| opcode(inst) == Op::Label).unwrap_or(block);
        match opcode(inst) {
            Op::Variable => variables.push(inst.clone()),
            Op::Return | Op::ReturnValue => {
                results.extend(uses(inst).flat_map(|value| [value, block]).map(Operand::IdRef));
                body.push(jump(rest));
            }
            _ => body.push(inst.clone()),
        }
    }
    body.push(Instruction::new(Op::Label, None, Some(rest), Vec::new()));
    if !results.is_empty() {
        body.push(Instruction::new(Op::Phi, call.result_type, call.result_id, results));
    }

    // What followed the call is now in another block, as far as phis are concerned.
    let is_label = |&at: &usize| opcode(&listing.insts[at]) == Op::Label;
    let split = listing.insts[(caller.start..position).rfind(is_label)?].result_id?;
    let phis = edited.insts[caller.clone()].iter_mut().filter(|inst| opcode(inst) == Op::Phi);
    phis.flat_map(|phi| &mut phi.operands)
        .filter(|operand| **operand == Operand::IdRef(split))
        .for_each(|operand| *operand = Operand::IdRef(rest));
    let first = caller.clone().find(is_label)? + 1;
    edited.insts[span]
        .iter_mut()
        .for_each(|inst| *inst = Instruction::new(Op::Nop, None, None, Vec::new()));
    edited.insts.splice(position..=position, body);
    edited.insts.splice(first..first, variables);
    edited.insts.retain(|inst| opcode(inst) != Op::Nop);
    edited.substitute(&replacements);
    Some(edited)
}
