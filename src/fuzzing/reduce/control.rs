//! The changes that remove branches, blocks and calls.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::Op;
use rustc_hash::FxHashMap;

use super::listing::{Listing, jump, opcode, targets, uses};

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

/// A branch straight to where an empty block jumps, if nothing else leads to that block.
pub(super) fn bypassed_block(listing: &Listing, position: usize) -> Option<Listing> {
    let [label, last] = listing.insts.get(position..)?.first_chunk()?;
    let empty = label.result_id.filter(|_| opcode(label) == Op::Label)?;
    let [next] = targets(last)[..] else { return None };
    let function = listing.function_around(position);
    let mut branches = function.filter(|&at| targets(&listing.insts[at]).contains(&empty));
    let branch = branches.next().filter(|_| branches.next().is_none())?;
    // A phi cannot tell two edges from one block apart.
    if targets(&listing.insts[branch]).contains(&next) {
        return None;
    }
    let from = listing.insts[..branch].iter().rfind(|inst| opcode(inst) == Op::Label)?.result_id?;
    let mut edited = listing.clone();
    let ids = edited.insts[branch].operands.iter_mut().filter_map(Operand::id_ref_any_mut);
    ids.filter(|id| **id == empty).for_each(|id| *id = next);
    edited.substitute(&FxHashMap::from_iter([(empty, from)]));
    Some(edited)
}

/// The body of a function that has one call, in place of that call.
pub(super) fn inlined_call(listing: &Listing, position: usize) -> Option<Listing> {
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
