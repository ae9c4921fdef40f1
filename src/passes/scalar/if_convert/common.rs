//! Takes what both sides of a branch do out of them, which may leave only pure code.
//!
//! Known as hoisting and sinking common code. One of the two sides always runs, so an instruction
//! that both start with can run before them, and a store that both end with after them.
//!
//! ```text
//! yes:  %at = ptr_add %p, %i          head: %at = ptr_add %p, %i
//!       store.4 %at, %x         =>          ...
//! no:   %same = ptr_add %p, %i        join: %either = phi yes: %x, no: %y
//!       store.4 %same, %y                   store.4 %at, %either
//! ```

use super::Converter;
use crate::ir::{Block, Builder, Flags, Function, Op, Terminator, Value};
use crate::passes::edit::edges::gather;

/// Each instruction of one side is sought in the other, so longer sides are left alone.
const LONGEST_SIDE: usize = 48;

impl Converter<'_> {
    pub(super) fn take_out_common_code(&mut self, head: Block, sides: [Block; 2]) {
        let [yes, no] = sides.map(|side| &self.function[side]);
        let is_plain = |&side: &Block| {
            let data = &self.function[side];
            self.entries[side] == 1 && data.phis.is_empty() && data.insts.len() <= LONGEST_SIDE
        };
        let Terminator::Jump(join) = yes.terminator else { return };
        if sides[0] != sides[1]
            && no.terminator == yes.terminator
            && sides.iter().all(is_plain)
            && self.entries[join] <= super::MOST_PREDECESSORS
        {
            self.hoist_twins(head, sides);
            self.sink_stores(sides, join);
        }
    }

    fn hoist_twins(&mut self, head: Block, sides: [Block; 2]) {
        let [mut first, mut second] = sides.map(|it| std::mem::take(&mut self.function[it].insts));
        for &value in first.iter().chain(&second) {
            let args = self.function[value].args.iter_mut();
            args.for_each(|arg| *arg = self.replacements.resolve(*arg));
        }
        let mut position = 0;
        while let Some(&value) = first.get(position) {
            let function = &*self.function;
            let is_twin = |&at: &usize| {
                let (one, other) = (&function[value], &function[second[at]]);
                (one.op, one.ty, &one.args) == (other.op, other.ty, &other.args)
                    // A flag may allow a less accurate result, so only equals are twins.
                    && one.flags == other.flags
                    && can_go_first(function, &first, position)
                    && can_go_first(function, &second, at)
            };
            let Some(twin) = (0..second.len()).find(is_twin) else {
                position += 1;
                continue;
            };
            let twin = second.remove(twin);
            self.function[head].insts.push(first.remove(position));
            self.replacements.insert(twin, value);
            for &user in &second {
                let args = self.function[user].args.iter_mut();
                args.filter(|arg| **arg == twin).for_each(|arg| *arg = value);
            }
        }
        (self.function[sides[0]].insts, self.function[sides[1]].insts) = (first, second);
    }

    fn sink_stores(&mut self, sides: [Block; 2], join: Block) {
        let mut pairs = Vec::new();
        while let [Some(one), Some(other)] = sides.map(|side| last_store(self.function, side)) {
            let [a, b] = [one, other].map(|store| &self.function[store]);
            let moved = [a, b].map(|store| self.function.ty(store.args[1]));
            if (a.op, a.flags, a.args[0], moved[0]) != (b.op, b.flags, b.args[0], moved[1]) {
                break;
            }
            for side in sides {
                self.function[side].insts.retain(|&value| value != one && value != other);
            }
            pairs.push([one, other]);
        }
        if pairs.is_empty() {
            return;
        }
        let meeting = gather(self.function, &sides, join);
        self.entries[meeting] = 2;
        self.entries[join] -= 1;
        let mut b = Builder::new(self.function, meeting);
        for stores in pairs.into_iter().rev() {
            let [yes, no] = stores.map(|store| b.function[store].args[1]);
            b.loc = b.function[yes].loc;
            b.function[stores[0]].args[1] = b.phi(b.ty(yes), &[(sides[0], yes), (sides[1], no)]);
            b.place(stores[0]);
        }
    }
}

/// Whether an instruction can move above those before it. Its twin shows that it needs none of them.
fn can_go_first(function: &Function, insts: &[Value], position: usize) -> bool {
    let inst = &function[insts[position]];
    let is_plain_load = matches!(inst.op, Op::Load(_)) && !inst.has_effect();
    let follows_effect = || insts[..position].iter().any(|&it| function[it].has_effect());
    inst.op.is_pure() || (is_plain_load && !follows_effect())
}

/// The store after which a block has only pure instructions.
fn last_store(function: &Function, block: Block) -> Option<Value> {
    let last = *function[block].insts.iter().rfind(|&&value| !function.op(value).is_pure())?;
    let inst = &function[last];
    (matches!(inst.op, Op::Store(_)) && !inst.flags.contains(Flags::VOLATILE)).then_some(last)
}
