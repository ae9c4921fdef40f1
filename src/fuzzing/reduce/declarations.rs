//! The changes that shrink what stands before the functions.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Capability, Decoration, ExecutionMode, Op, StorageClass};
use rustc_hash::FxHashMap;

use super::edits::MOST_STAND_INS;
use super::listing::{Listing, opcode, uses};

/// Smaller forms of a declaration. The reader does not miss a capability, so only rules drop them.
pub(super) fn shrunk(listing: &Listing, position: usize) -> Vec<Listing> {
    let inst = &listing.insts[position];
    let mut edited = listing.clone();
    match (opcode(inst), inst.result_type) {
        (Op::Constant | Op::ConstantNull, _) if !may_pick_member(listing, inst) => {
            merged_constants(listing, inst)
        }
        (Op::ConstantComposite, Some(ty)) => {
            edited.insts[position] =
                Instruction::new(Op::ConstantNull, Some(ty), inst.result_id, Vec::new());
            vec![edited]
        }
        _ if is_needless(listing, inst) => {
            edited.insts.remove(position);
            vec![edited]
        }
        _ => Vec::new(),
    }
}

/// Another member of a struct may have another type, which the reader lets pass.
fn may_pick_member(listing: &Listing, constant: &Instruction) -> bool {
    let indexes = |inst: &Instruction| {
        inst.class.opname.ends_with("AccessChain")
            && uses(inst).any(|id| Some(id) == constant.result_id)
    };
    listing.insts.iter().any(|inst| opcode(inst) == Op::TypeStruct)
        && listing.insts.iter().any(indexes)
}

/// The code uses another constant, or a parameter, of the same type in place of this one.
fn merged_constants(listing: &Listing, constant: &Instruction) -> Vec<Listing> {
    let is_other = |other: &&Instruction| {
        matches!(opcode(other), Op::Constant | Op::FunctionParameter)
            && other.result_type == constant.result_type
            && other.result_id != constant.result_id
    };
    let merge = |other: &Instruction| {
        let mut edited = listing.clone();
        edited.substitute(&FxHashMap::from_iter(constant.result_id.zip(other.result_id)));
        edited
    };
    listing.insts.iter().rev().filter(is_other).take(MOST_STAND_INS).map(merge).collect()
}

fn is_needless(listing: &Listing, inst: &Instruction) -> bool {
    let has = |test: &dyn Fn(&Instruction) -> bool| listing.insts.iter().any(test);
    let has_type = |op, size: u32| {
        has(&|it| opcode(it) == op && it.operands.contains(&Operand::LiteralBit32(size)))
    };
    let has_operand = |operand: Operand| has(&|it| it.operands.contains(&operand));
    let is_promise =
        |decoration| [Decoration::NoSignedWrap, Decoration::NoUnsignedWrap].contains(&decoration);
    match &inst.operands[..] {
        [Operand::Capability(capability)] => !match capability {
            Capability::Int8 => has_type(Op::TypeInt, 8),
            Capability::Int16 => has_type(Op::TypeInt, 16),
            Capability::Float16 => has_type(Op::TypeFloat, 16),
            Capability::Float64 => has_type(Op::TypeFloat, 64),
            Capability::Vector16 => has_type(Op::TypeVector, 8) || has_type(Op::TypeVector, 16),
            Capability::Int64Atomics => has(&|it| it.class.opname.starts_with("Atomic")),
            Capability::GenericPointer => has_operand(Operand::StorageClass(StorageClass::Generic)),
            // One of these may imply another, so they go only when none is needed.
            _ if is_for_groups(capability) => has(&needs_groups),
            _ => true,
        },
        [Operand::LiteralString(name)] if name == "SPV_KHR_no_integer_wrap_decoration" => {
            !has(&|it| matches!(it.operands[..], [_, Operand::Decoration(it)] if is_promise(it)))
        }
        [_, Operand::Decoration(decoration)] => is_promise(*decoration),
        [_, Operand::ExecutionMode(ExecutionMode::ContractionOff)] => {
            !has(&|it| opcode(it) == Op::FMul)
        }
        _ => false,
    }
}

fn is_for_groups(capability: &Capability) -> bool {
    format!("{capability:?}").starts_with("Group")
}

fn needs_groups(inst: &Instruction) -> bool {
    let mut of_operands = inst.operands.iter().flat_map(Operand::required_capabilities);
    opcode(inst) != Op::Capability
        && (inst.class.capabilities.iter().any(is_for_groups)
            || of_operands.any(|it| is_for_groups(&it)))
}
