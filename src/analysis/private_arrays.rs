//! How a function uses each of its private slots.

use crate::ir::{Block, Function, IdMap, Op, SlotId, Terminator, Value};

/// The uses of one slot.
#[derive(Clone, Debug, Default)]
pub(crate) struct SlotUses {
    /// Whether anything uses its address.
    pub(crate) is_used: bool,
    /// Whether an address goes anywhere but to `ptr_add`, `load` and `store`.
    pub(crate) escapes: bool,
    /// The `ptr_add`s that make addresses within it.
    pub(crate) offsets: Vec<Value>,
    /// Its loads and stores, with their blocks.
    pub(crate) accesses: Vec<(Block, Value)>,
}

impl SlotUses {
    /// The size of all its accesses, if they are aligned and of one size. The slot is then an array
    /// whose elements can be moved apart.
    pub(crate) fn element_size(&self, function: &Function) -> Option<u32> {
        let size = |&(_, access): &(Block, Value)| {
            let (align, ty) = match function.op(access) {
                Op::Load(align) => (align, function.ty(access)),
                Op::Store(align) => (align, function.ty(function[access].args[1])),
                _ => return None,
            };
            (ty.bytes().is_power_of_two() && align >= ty.bytes()).then_some(ty.bytes())
        };
        let first = size(self.accesses.first()?)?;
        (!self.escapes && self.accesses.iter().all(|access| size(access) == Some(first)))
            .then_some(first)
    }
}

/// Finds the uses of every slot, given the blocks with definitions before uses.
pub(crate) fn slot_uses(function: &Function, order: &[Block]) -> IdMap<SlotId, SlotUses> {
    let mut uses: IdMap<SlotId, SlotUses> = IdMap::with_capacity(function.slots.len());
    if function.slots.is_empty() {
        return uses;
    }
    let mut derived: IdMap<Value, Option<SlotId>> = IdMap::default();
    let root = |derived: &IdMap<Value, Option<SlotId>>, value| match function.op(value) {
        Op::SlotAddr(slot) => Some(slot),
        _ => derived[value],
    };
    for &block in order {
        for &value in &function[block].insts {
            for (position, &arg) in function[value].args.iter().enumerate() {
                let Some(slot) = root(&derived, arg) else { continue };
                uses[slot].is_used = true;
                match (function.op(value), position) {
                    (Op::PtrAdd, 0) => {
                        derived[value] = Some(slot);
                        uses[slot].offsets.push(value);
                    }
                    (Op::Load(_) | Op::Store(_), 0) => uses[slot].accesses.push((block, value)),
                    _ => uses[slot].escapes = true,
                }
            }
        }
    }
    for &block in order {
        let inputs = function[block].phis.iter().flat_map(|phi| &phi.incoming).map(|edge| &edge.1);
        for &value in inputs.chain(Terminator::operands(&function[block].terminator)) {
            if let Some(slot) = root(&derived, value) {
                (uses[slot].is_used, uses[slot].escapes) = (true, true);
            }
        }
    }
    uses
}
