//! Block placement and jump threading.
//!
//! Blocks keep their order, in which each loop is contiguous, except that cold ones go last. Most
//! of the blocks that were put on edges for the allocator's moves got none, and are skipped. A
//! jump to the next block is dropped. A loop that ends with a test and then a block that jumps back
//! is rotated: that block goes before the header and falls into it, so each round has one jump.
//!
//! ```text
//!       branch.b edge, done            again: ...
//! edge: jmp again               =>            jb again
//! done: ...                            done:  ...
//! ```

use super::code::{Action, Inst, Label, LabelInfo, Listing};

pub(super) fn arrange(listing: &mut Listing) {
    let (targets, mut labels) = (final_targets(listing), listing.labels.clone());
    let mut blocks: Vec<_> =
        listing.blocks().filter(|&(label, _)| targets[label] == label).collect();
    blocks.sort_by_key(|&(label, _)| labels[label].is_cold);
    rotate_loops(&mut blocks, &mut labels, &targets);

    let mut insts = Vec::with_capacity(listing.insts.len());
    for (position, &(_, block)) in blocks.iter().enumerate() {
        let next = blocks.get(position + 1).map(|&(label, _)| label);
        let (last, body) = block.split_last().expect("a block has a label");
        insts.extend_from_slice(body);
        let with = |action: Action| Inst { action, ..last.clone() };
        let otherwise = match last.action {
            Action::Jump(to) => targets[to],
            Action::Branch(condition, yes, no) => {
                // The conditional jump goes to the block that is neither next nor, if possible,
                // further on: a loop then takes one jump for each round.
                let (yes, no) = (targets[yes], targets[no]);
                let is_reversed =
                    Some(yes) == next || (Some(no) != next && labels[no].heads_hot_loop);
                let (condition, taken, otherwise) =
                    if is_reversed { (condition.negated(), no, yes) } else { (condition, yes, no) };
                insts.push(with(Action::JumpIf(condition, taken)));
                otherwise
            }
            _ => {
                insts.push(last.clone());
                continue;
            }
        };
        if Some(otherwise) != next {
            insts.push(with(Action::Jump(otherwise)));
        }
    }
    listing.insts = insts;
    listing.labels = labels;
}

/// Moves the block that jumps back to an inner loop's header to before that header, if the block
/// before it is a test that either goes there or falls out of the loop.
fn rotate_loops(blocks: &mut [(Label, &[Inst])], labels: &mut [LabelInfo], targets: &[Label]) {
    let ending = |block: &[Inst]| block[block.len() - 1].action.clone();
    let mut header = None;
    for position in 1..blocks.len().saturating_sub(1) {
        let ((label, block), after) = (blocks[position], blocks[position + 1].0);
        if labels[label].heads_hot_loop {
            header = Some(position);
        } else if let Some(start) = header
            && let Action::Jump(to) = ending(block)
            && targets[to] == blocks[start].0
            && let Action::Branch(_, yes, no) = ending(blocks[position - 1].1)
            && [[label, after], [after, label]].contains(&[targets[yes], targets[no]])
            && !labels[label].is_cold
        {
            labels[blocks[start].0].heads_hot_loop = false;
            labels[label].heads_hot_loop = true;
            blocks[start..=position].rotate_right(1);
            header = None;
        }
    }
}

/// For each label, the first block with something in it that control comes to from there.
fn final_targets(listing: &Listing) -> Vec<Label> {
    let mut targets: Vec<Label> = (0..listing.labels.len()).collect();
    let resolve = |targets: &mut [Label], mut label: Label| {
        while targets[label] != label {
            targets[label] = targets[targets[label]];
            label = targets[label];
        }
        label
    };
    for (label, block) in listing.blocks() {
        if let [_, Inst { action: Action::Jump(to), .. }] = *block {
            // Of a cycle of empty blocks, the last leads to itself and stays.
            targets[label] = resolve(&mut targets, to);
        }
    }
    (0..targets.len()).map(|label| resolve(&mut targets, label)).collect()
}
