//! The changes that delete or replace values.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::Op;
use rustc_hash::{FxHashMap, FxHashSet};

use super::listing::{Id, Listing, is_terminator, opcode, uses};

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

/// Deletes instructions, and makes their uses take zero. Those that give pointers stay, and so do
/// images and samplers, which have no zero.
pub(super) fn deleted(listing: &Listing, positions: &[usize]) -> Listing {
    let (definitions, mut edited) = (listing.definitions(), listing.clone());
    let mut zeros: Vec<(Id, Id)> = Vec::new();
    for &position in positions.iter().rev() {
        let inst = &listing.insts[position];
        let class = class_of(listing, &definitions, inst);
        if !matches!(
            class,
            Some(Op::TypePointer | Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage)
        ) {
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

/// The opcode that declares the type of an instruction's result.
fn class_of(
    listing: &Listing,
    definitions: &FxHashMap<Id, usize>,
    inst: &Instruction,
) -> Option<Op> {
    Some(opcode(&listing.insts[*definitions.get(&inst.result_type?)?]))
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
    let class = |inst: &Instruction| class_of(listing, &definitions, inst);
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

/// One value in place of two that are computed alike, where the first stands or at the entry.
pub(super) fn shared_values(listing: &Listing, position: usize) -> Vec<Listing> {
    let (inst, start) = (&listing.insts[position], listing.function_around(position).start);
    let is_alike = |&at: &usize| {
        let other = &listing.insts[at];
        opcode(other) == opcode(inst)
            && (other.result_type, &other.operands) == (inst.result_type, &inst.operands)
    };
    let can_move = listing.is_value(position) && !matches!(opcode(inst), Op::Phi | Op::Variable);
    let Some(first) = (start..position).find(is_alike).filter(|_| can_move) else {
        return Vec::new();
    };
    let mut shared = listing.clone();
    shared.insts.remove(position);
    shared.substitute(&FxHashMap::from_iter(inst.result_id.zip(listing.insts[first].result_id)));
    let ends_block = |&at: &usize| {
        is_terminator(&listing.insts[at]) || listing.insts[at].class.opname.ends_with("Merge")
    };
    let moved = (start..first).find(ends_block).map(|end_of_entry| {
        let mut moved = shared.clone();
        moved.insts[end_of_entry..=first].rotate_right(1);
        moved
    });
    [shared].into_iter().chain(moved).collect()
}

/// In place of an integer: a direct conversion of an integer or a condition that it depends on.
/// That cuts out a chain of operations on other types, of which no single one can go.
pub(super) fn shortened_chains(listing: &Listing, position: usize) -> Vec<Listing> {
    let (inst, definitions) = (&listing.insts[position], listing.definitions());
    let class = |inst: &Instruction| class_of(listing, &definitions, inst);
    if class(inst) != Some(Op::TypeInt) || !listing.is_value(position) || opcode(inst) == Op::Phi {
        return Vec::new();
    }
    let start = listing.function_around(position).start;
    let mut needed: FxHashSet<Id> = uses(inst).collect();
    let sources = listing.insts[start..position].iter().rev().filter(|other| {
        let is_needed = other.result_id.is_some_and(|id| needed.contains(&id));
        needed.extend(uses(other).filter(|_| is_needed));
        is_needed && matches!(class(other), Some(Op::TypeInt | Op::TypeBool))
    });
    let earlier = listing.insts[..position].iter().rev();
    let of_its_type = earlier.filter(|other| other.result_type == inst.result_type);
    let choices: Vec<Id> = of_its_type.filter_map(|it| it.result_id).take(MOST_STAND_INS).collect();
    let convert = |source: &Instruction| {
        let (op, rest) = match class(source) {
            Some(Op::TypeBool) => (Op::Select, choices.iter().map(Some).collect()),
            _ if source.result_type == inst.result_type => (Op::CopyObject, vec![None]),
            _ => (Op::UConvert, vec![None]),
        };
        let (source, ty) = (source.result_id, inst.result_type);
        rest.into_iter().filter_map(move |choice: Option<&Id>| {
            let mut edited = listing.clone();
            let mut operands = vec![source?];
            if let Some(&choice) = choice {
                operands.extend([choice, zero(&mut edited, ty?)]);
            }
            // A new id leaves the decorations of the old one behind.
            let (id, moved) =
                (edited.fresh_id(), position + edited.insts.len() - listing.insts.len());
            let operands = operands.into_iter().map(Operand::IdRef).collect();
            edited.insts[moved] = Instruction::new(op, ty, Some(id), operands);
            edited.substitute(&FxHashMap::from_iter([(inst.result_id?, id)]));
            Some(edited)
        })
    };
    sources.take(2 * MOST_STAND_INS).flat_map(convert).collect()
}
