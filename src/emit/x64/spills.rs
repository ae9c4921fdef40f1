//! Drops the spills and reloads that copy a value to where it already is.
//!
//! Known as redundant spill elimination. The allocator looks for those only within a block. So a
//! loop that reloads a value which it never changes may store it again in every round, and each
//! round then waits for the store of the one before.
//!
//! A forward dataflow analysis, like that for available expressions, finds the slot that each
//! register is a copy of on all paths.
//!
//! ```text
//! again: mov 16(spills), %r13           again: mov 16(spills), %r13
//!        ...                      =>           ...
//! edge:  mov %r13, 16(spills)           edge:  jmp again
//!        jmp again
//! ```

use super::code::{Action, Address, Inst, Listing, Operand, Reg, Role, VECTOR};

/// For each integer register and then each vector one, the offset of a slot that holds the same.
type Copies = [Option<i32>; 32];

pub(super) fn drop_redundant_spills(listing: &mut Listing) {
    if listing.spill_bytes == 0 {
        return;
    }
    let at_labels = copies_at_labels(listing);
    let mut copies = [None; 32];
    listing.insts.retain(|inst| {
        if let Action::Label(label) = inst.action {
            copies = at_labels[label].unwrap_or([None; 32]);
        }
        step(&mut copies, inst)
    });
}

/// Iterates to the fixed point. A block is visited again only when less is known at its start.
fn copies_at_labels(listing: &Listing) -> Vec<Option<Copies>> {
    let blocks: Vec<_> = listing.blocks().collect();
    let mut at_labels: Vec<Option<Copies>> = vec![None; listing.labels.len()];
    let mut is_pending = vec![false; listing.labels.len()];
    at_labels[blocks[0].0] = Some([None; 32]);
    is_pending[blocks[0].0] = true;
    while is_pending.contains(&true) {
        for &(label, block) in &blocks {
            let is_due = std::mem::take(&mut is_pending[label]);
            let Some(mut copies) = at_labels[label].filter(|_| is_due) else { continue };
            block.iter().for_each(|inst| _ = step(&mut copies, inst));
            for to in block[block.len() - 1].action.successors() {
                let meet = |known: Copies| {
                    std::array::from_fn(|at| known[at].filter(|_| known[at] == copies[at]))
                };
                let met = Some(at_labels[to].map_or(copies, meet));
                is_pending[to] |= std::mem::replace(&mut at_labels[to], met) != met;
            }
        }
    }
    at_labels
}

fn number(register: Reg) -> usize {
    let Reg::Real(real) = register else { unreachable!("registers are allocated") };
    real.hw_enc() + if real.class() == VECTOR { 16 } else { 0 }
}

/// Updates what is known for one instruction, and tells whether that is needed.
fn step(copies: &mut Copies, inst: &Inst) -> bool {
    use Operand::Mem;
    match (&inst.action, &inst.operands[..]) {
        (Action::Copy(_), &[Operand::Reg(to, ..), Operand::Reg(from, ..)]) => {
            copies[number(to)] = copies[number(from)];
        }
        (Action::Copy(_), &[Operand::Reg(to, ..), Mem(Address { displacement: slot, .. })]) => {
            return copies[number(to)].replace(slot) != Some(slot);
        }
        (Action::Copy(_), &[Mem(Address { displacement: slot, .. }), Operand::Reg(from, ..)]) => {
            if copies[number(from)] == Some(slot) {
                return false;
            }
            copies.iter_mut().filter(|copy| **copy == Some(slot)).for_each(|copy| *copy = None);
            copies[number(from)] = Some(slot);
        }
        (Action::Call(..), _) => *copies = [None; 32],
        (Action::Plain(_) | Action::Locked(_) | Action::Enter, _) => {
            // A gather overwrites the mask that it reads late.
            inst.for_each_register(|register, role| {
                if role.writes() || role == Role::ReadLate {
                    copies[number(register)] = None;
                }
            });
        }
        _ => {}
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::emit::x64::allocate::{load, store};
    use crate::emit::x64::code::{Base, Condition, LabelInfo, write};
    use crate::emit::x64::convention::{RAX, RCX};
    use crate::emit::x64::table;

    /// Whether the last store stays in a loop that reloads `rax`, and on one path does this.
    fn is_stored_again(on_one_path: Inst) -> bool {
        let (rax, slot) = (Reg::Real(RAX), Operand::Mem(Address::new(Base::Spills, 8)));
        let only = |action| Inst::new(action, &[]);
        let insts = vec![
            only(Action::Label(0)),
            load(rax, slot),
            only(Action::Jump(1)),
            only(Action::Label(1)),
            only(Action::Branch(Condition::Equal, 2, 3)),
            only(Action::Label(2)),
            on_one_path,
            only(Action::Jump(1)),
            only(Action::Label(3)),
            store(slot, rax),
            only(Action::Return),
        ];
        let labels = vec![LabelInfo::default(); 4];
        let mut listing = Listing { insts, labels, spill_bytes: 16, ..Listing::default() };
        drop_redundant_spills(&mut listing);
        matches!(listing.insts[listing.insts.len() - 2].action, Action::Copy(_))
    }

    #[test]
    fn a_store_goes_unless_some_path_changes_the_register_or_the_slot() {
        let negate = |real| Inst::plain(table::NEGATE.at(8), &[write(Reg::Real(real), 8)]);
        let spill = |at| store(Operand::Mem(Address::new(Base::Spills, at)), Reg::Real(RCX));
        let call = Inst::new(Action::Call(table::CALL.at(8), false), &[]);
        assert_eq!([negate(RCX), spill(0)].map(is_stored_again), [false; 2]);
        assert_eq!([negate(RAX), spill(8), call].map(is_stored_again), [true; 3]);
    }
}
