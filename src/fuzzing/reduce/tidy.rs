//! Removes what an edit left unreachable, trivial or unused.

use std::collections::BTreeSet;

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::Op;
use rustc_hash::{FxHashMap, FxHashSet};

use super::listing::{Id, Listing, opcode, targets, uses};

pub(super) fn run(listing: &mut Listing) {
    let code = listing.insts.split_off(listing.code().start);
    let mut replacements = FxHashMap::default();
    for function in code.split_inclusive(|inst| opcode(inst) == Op::FunctionEnd) {
        tidy_function(function, &mut listing.insts, &mut replacements);
    }
    let end_of_chain = |&id: &Id| {
        let chain = std::iter::successors(Some(id), |step| replacements.get(step).copied());
        (id, chain.take(replacements.len() + 1).last().unwrap_or(id))
    };
    listing.substitute(&replacements.keys().map(end_of_chain).collect());
    remove_unused(listing);
}

/// A block's label, and its instructions from that label to its terminator.
type Blocks<'a> = Vec<(Id, &'a [Instruction])>;

fn successors(block: &[Instruction]) -> Vec<Id> {
    block.last().map_or(Vec::new(), targets)
}

/// Copies a function without its unreachable blocks and trivial phis, and joins chains of blocks.
fn tidy_function(
    function: &[Instruction],
    out: &mut Vec<Instruction>,
    replacements: &mut FxHashMap<Id, Id>,
) {
    let is_label = |inst: &Instruction| opcode(inst) == Op::Label;
    let Some(start) = function.iter().position(is_label) else {
        return out.extend_from_slice(function);
    };
    let (body, end) = function[start..].split_at(function.len() - start - 1);
    let blocks: Blocks<'_> = body
        .chunk_by(|_, next| !is_label(next))
        .filter_map(|block| Some((block[0].result_id?, block)))
        .collect();
    let by_label: FxHashMap<Id, &[Instruction]> = blocks.iter().copied().collect();
    let (order, predecessors) = walk(&blocks, &by_label);

    out.extend_from_slice(&function[..start]);
    let mut joined = FxHashSet::default();
    for head in order {
        let mut next = Some(head).filter(|head| !joined.contains(head));
        while let Some((label, block)) =
            next.and_then(|label| Some((label, *by_label.get(&label)?)))
        {
            let jumps = block.last().is_some_and(|last| opcode(last) == Op::Branch);
            let is_only_way = |to: &Id| jumps && *to != head && predecessors[to].len() == 1;
            next = successors(block).first().copied().filter(is_only_way);
            joined.extend(next);
            replacements.extend(next.map(|next| (next, head)));
            let kept = usize::from(label != head)..block.len() - usize::from(next.is_some());
            let tidied = |inst| without_stale_inputs(inst, &predecessors[&label], replacements);
            out.extend(block[kept].iter().filter_map(tidied));
        }
    }
    out.extend_from_slice(end);
}

/// The blocks that the entry reaches, and the predecessors of each. They keep their order as far as
/// they can, but each comes after its dominators, which a deleted edge may have changed.
fn walk(
    blocks: &Blocks<'_>,
    by_label: &FxHashMap<Id, &[Instruction]>,
) -> (Vec<Id>, FxHashMap<Id, Vec<Id>>) {
    let positions: FxHashMap<Id, usize> = blocks.iter().map(|block| block.0).zip(0..).collect();
    let mut pending: BTreeSet<(usize, Id)> =
        blocks.iter().take(1).map(|entry| (0, entry.0)).collect();
    let mut predecessors: FxHashMap<Id, Vec<Id>> =
        pending.iter().map(|&(_, entry)| (entry, vec![])).collect();
    let mut order = Vec::new();
    while let Some((_, label)) = pending.pop_first() {
        order.push(label);
        for to in by_label.get(&label).map_or(Vec::new(), |block| successors(block)) {
            let known = predecessors.entry(to).or_insert_with(|| {
                pending.extend(positions.get(&to).map(|&position| (position, to)));
                Vec::new()
            });
            known.push(label);
        }
    }
    (order, predecessors)
}

/// The instruction, unless it is a phi that is left with one value.
fn without_stale_inputs(
    inst: &Instruction,
    predecessors: &[Id],
    replacements: &mut FxHashMap<Id, Id>,
) -> Option<Instruction> {
    let Some(id) = inst.result_id.filter(|_| opcode(inst) == Op::Phi) else {
        return Some(inst.clone());
    };
    let ids: Vec<Id> = uses(inst).collect();
    let inputs = ids.as_chunks().0.iter().filter(|[_, from]| predecessors.contains(from));
    let mut values = inputs.clone().map(|input| input[0]).filter(|&value| value != id);
    if let Some(first) = values.next().filter(|&first| values.all(|value| value == first)) {
        replacements.insert(id, first);
        return None;
    }
    Some(Instruction {
        operands: inputs.flatten().map(|&id| Operand::IdRef(id)).collect(),
        ..inst.clone()
    })
}

/// Whether the instruction only says something about the first id among its operands.
fn is_annotation(inst: &Instruction) -> bool {
    use Op::*;
    matches!(
        opcode(inst),
        Name | MemberName
            | Decorate
            | DecorateId
            | MemberDecorate
            | ExecutionMode
            | ExecutionModeId
    )
}

fn remove_unused(listing: &mut Listing) {
    let (definitions, void, start) = (listing.definitions(), listing.void(), listing.code().start);
    let mut live = vec![false; listing.insts.len()];
    let is_root =
        |&at: &usize| listing.insts[at].result_id.is_none() && !is_annotation(&listing.insts[at]);
    let mut pending: Vec<usize> = (0..start).filter(is_root).collect();
    while !pending.is_empty() {
        while let Some(position) = pending.pop() {
            let inst = &listing.insts[position];
            if std::mem::replace(&mut live[position], true) {
                continue;
            }
            // An entry point lists variables, but does not use them.
            let used = uses(inst).take(if opcode(inst) == Op::EntryPoint { 1 } else { usize::MAX });
            pending.extend(used.chain(inst.result_type).filter_map(|id| definitions.get(&id)));
            if opcode(inst) == Op::Function {
                let stays = |inst: &Instruction| {
                    matches!(opcode(inst), Op::FunctionParameter | Op::Label)
                        || Listing::has_effect(inst, void)
                };
                pending.extend(
                    listing.function_around(position).filter(|&at| stays(&listing.insts[at])),
                );
            }
        }
        let is_live = |id| definitions.get(&id).is_some_and(|&at| live[at]);
        let annotates_live =
            |inst: &Instruction| is_annotation(inst) && uses(inst).next().is_some_and(is_live);
        pending.extend((0..start).filter(|&at| !live[at] && annotates_live(&listing.insts[at])));
    }
    let is_dead = |operand: &Operand| {
        operand.id_ref_any().is_some_and(|id| definitions.get(&id).is_none_or(|&at| !live[at]))
    };
    let entry_points = listing.insts.iter_mut().filter(|inst| opcode(inst) == Op::EntryPoint);
    entry_points.for_each(|inst| inst.operands.retain(|operand| !is_dead(operand)));
    let mut live = live.iter();
    listing.insts.retain(|_| live.next() == Some(&true));
}

#[cfg(test)]
mod tests {
    use super::super::listing::jump;
    use super::*;

    #[test]
    fn a_block_moves_after_its_new_dominator() {
        let block = |label, to| [Instruction::new(Op::Label, None, Some(label), vec![]), jump(to)];
        let code = [block(1, 3), block(2, 3), block(3, 2), block(4, 1)];
        let blocks: Blocks<'_> = (1..).zip(code.iter().map(|block| &block[..])).collect();
        assert_eq!(walk(&blocks, &blocks.iter().copied().collect()).0, [1, 3, 2]);
    }
}
