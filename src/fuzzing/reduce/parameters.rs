//! Gives a kernel's pointers to bytes the type that they are cast to. Every parameter keeps
//! its place and its address space.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::Op;

use super::listing::{Id, Listing, opcode, uses};

/// At a cast of a parameter: each parameter of that type that is only ever cast takes the new type.
pub(super) fn retyped(listing: &Listing, position: usize) -> Option<Listing> {
    let (cast, definitions) = (&listing.insts[position], listing.definitions());
    let definition = |id: Id| definitions.get(&id).map(|&at| &listing.insts[at]);
    let source = definition(uses(cast).next().filter(|_| opcode(cast) == Op::Bitcast)?)?;
    let (old, new) = (definition(source.result_type?)?, definition(cast.result_type?)?);
    let pointee = definition(uses(old).next().filter(|_| opcode(old) == Op::TypePointer)?)?;
    let function = listing.function_around(position);
    let code = &listing.insts[listing.code()];
    let users = |id| code.iter().filter(move |inst| uses(inst).any(|used| Some(used) == id));
    let is_only_cast = |id| users(id).all(|user| opcode(user) == Op::Bitcast);
    if opcode(source) != Op::FunctionParameter
        || !is_only_cast(source.result_id)
        || opcode(new) != Op::TypePointer
        || pointee.operands.first() != Some(&Operand::LiteralBit32(8))
        || users(listing.insts[function.start].result_id).next().is_some()
    {
        return None;
    }

    let mut edited = listing.clone();
    let id = edited.fresh_id();
    let (header, rest) = edited.insts[function].split_first_mut()?;
    let mut types = vec![Operand::IdRef(header.result_type?)];
    for parameter in rest.iter_mut().filter(|inst| opcode(inst) == Op::FunctionParameter) {
        if parameter.result_type == old.result_id && is_only_cast(parameter.result_id) {
            parameter.result_type = new.result_id;
        }
        types.push(Operand::IdRef(parameter.result_type?));
    }
    // A type may not be declared twice.
    let is_same = |inst: &&Instruction| opcode(inst) == Op::TypeFunction && inst.operands == types;
    let declared = listing.insts.iter().find(is_same).and_then(|inst| inst.result_id);
    *header.operands.last_mut()? = Operand::IdRef(declared.unwrap_or(id));
    edited.insts.remove(position);
    edited.substitute(&cast.result_id.zip(source.result_id).into_iter().collect());
    edited
        .insts
        .insert(listing.code().start, Instruction::new(Op::TypeFunction, None, Some(id), types));
    Some(edited)
}
