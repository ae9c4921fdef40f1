//! Replaces a branch around a little pure code with selects, and joins short-circuit conditions.
//!
//! Known as if-conversion (speculation). Pure operations never trap in this IR, so running the side
//! that was not chosen costs time and changes nothing else.
//!
//! Vector code runs both sides of a divergent branch anyway, and without the branch it needs no
//! masks. Cold and costly sides keep their branch. What both sides have in [`common`] leaves them
//! first, stores included.
//!
//! ```text
//! start: branch %c, then, join                start: %y = add %x, 1
//! then:  %y = add %x, 1                 =>           %z = select %c, %y, %x
//!        jump join
//! join:  %z = phi start: %x, then: %y
//! ```

mod common;

use crate::analysis::properties::Properties;
use crate::ir::{
    Block, Builder, Cfg, Function, IdMap, Op, Phi, Replacements, Terminator, Type, Value,
};
use crate::passes::Pass;

pub(crate) const PASS: Pass =
    Pass::per_function("if-convert", "Turn small branches into selects", |function, _| {
        run(function)
    })
    .breaks(Properties::SHAPE)
    .known_as("if-conversion (speculation)");

/// The most that may be run needlessly on one side, and the most selects for one branch.
const MOST_COST: u32 = 8;
const MOST_SELECTS: usize = 6;

/// Finding one input of a phi is linear, so blocks with more predecessors are left alone.
const MOST_PREDECESSORS: u32 = 64;

pub(crate) fn run(function: &mut Function) {
    if !function.blocks().any(|block| matches!(function[block].terminator, Terminator::Branch(..)))
    {
        return;
    }
    let cfg = Cfg::new(function);
    let mut entries = IdMap::with_capacity(function.block_capacity());
    cfg.order().iter().for_each(|&block| entries[block] = cfg.predecessors(block).len() as u32);
    let mut converter =
        Converter { function, cfg: &cfg, entries, replacements: Replacements::default() };
    // Backwards, an inner branch is gone by the time that the one around it is seen.
    for &head in cfg.order().iter().rev() {
        while converter.convert(head).is_some() {}
    }
    converter.replacements.apply(converter.function);
}

/// Roughly how many cheap instructions a pure one is worth.
fn cost(function: &Function, value: Value) -> Option<u32> {
    let inst = &function[value];
    let each = match inst.op {
        op if !op.is_pure() => return None,
        Op::Bitcast | Op::Trunc | Op::Query(..) => 0,
        Op::SDiv | Op::UDiv | Op::SRem | Op::URem | Op::Builtin(_) | Op::Convert(..) => 16,
        Op::FDiv | Op::Sqrt => 6,
        _ => 1,
    };
    Some(each * inst.ty.bytes().div_ceil(16))
}

struct Converter<'a> {
    function: &'a mut Function,
    /// The graph as it was at the start.
    cfg: &'a Cfg,
    /// How many predecessors each block has.
    entries: IdMap<Block, u32>,
    replacements: Replacements,
}

impl Converter<'_> {
    fn convert(&mut self, head: Block) -> Option<()> {
        let data = self.function.has_block(head).then(|| &self.function[head])?;
        let Terminator::Branch(cond, yes, no) = data.terminator else { return None };
        self.take_out_common_code(head, [yes, no]);
        let [after_yes, after_no] = [yes, no].map(|side| self.end_if_cheap(head, side));
        match (after_yes, after_no) {
            _ if yes == no => None,
            (Some(Terminator::Jump(join)), Some(Terminator::Jump(same))) if join == same => {
                self.flatten(head, cond, [yes, no], join)
            }
            (Some(Terminator::Jump(join)), _) if join == no => {
                self.flatten(head, cond, [yes, head], join)
            }
            (_, Some(Terminator::Jump(join))) if join == yes => {
                self.flatten(head, cond, [head, no], join)
            }
            (Some(Terminator::Branch(next, a, b)), _) if (a == no) != (b == no) => {
                self.join_tests(head, cond, [yes, head], no, (next, a, b))
            }
            (_, Some(Terminator::Branch(next, a, b))) if (a == yes) != (b == yes) => {
                self.join_tests(head, cond, [head, no], yes, (next, a, b))
            }
            _ => None,
        }
    }

    /// How a side ends, if it can just as well always run.
    fn end_if_cheap(&self, head: Block, side: Block) -> Option<Terminator> {
        let data = &self.function[side];
        let is_rarer = data.cold && !self.function[head].cold && !data.insts.is_empty();
        if self.entries[side] != 1 || !data.phis.is_empty() || is_rarer {
            return None;
        }
        data.insts.iter().try_fold(0, |total, &value| {
            Some(total + cost(self.function, value)?).filter(|&total| total <= MOST_COST)
        })?;
        matches!(data.terminator, Terminator::Jump(_) | Terminator::Branch(..))
            .then(|| data.terminator.clone())
    }

    /// Moves the sides into the head, and gives the phis of `join` one input for both their edges.
    fn merge(&mut self, head: Block, cond: Value, sides: [Block; 2], join: Block) -> Option<()> {
        if self.entries[join] > MOST_PREDECESSORS {
            return None;
        }
        let differs = |phi: &&Phi| phi.input(sides[0]) != phi.input(sides[1]);
        if self.function[join].phis.iter().filter(differs).count() > MOST_SELECTS {
            return None;
        }
        for side in sides.into_iter().filter(|&side| side != head) {
            let insts = self.function.remove_block(side).insts;
            self.function[head].insts.extend(insts);
        }
        let mut phis = std::mem::take(&mut self.function[join].phis);
        let mut b = Builder::new(self.function, head);
        b.loc = b.function[cond].loc;
        for phi in &mut phis {
            let [yes, no] = sides.map(|side| phi.input(side).expect("a phi covers every edge"));
            phi.incoming.retain(|edge| !sides.contains(&edge.0));
            // The select is on the branch's line, but it is what becomes of the phi.
            b.loc.identity = b.function[phi.value].loc.identity;
            phi.incoming.push((head, if yes == no { yes } else { b.select(cond, yes, no) }));
        }
        self.function[join].phis = phis;
        self.entries[join] -= 1;
        Some(())
    }

    fn flatten(&mut self, head: Block, cond: Value, sides: [Block; 2], join: Block) -> Option<()> {
        self.merge(head, cond, sides, join)?;
        self.function[head].terminator = Terminator::Jump(join);
        // A long block could not be converted further, and is left for `simplify-cfg` to join.
        let data = &self.function[join];
        let is_short = data.insts.len() <= 2 * MOST_COST as usize;
        let successors = data.terminator.successors();
        let is_narrow = successors.iter().all(|&next| self.entries[next] <= MOST_PREDECESSORS);
        if self.entries[join] == 1 && is_short && is_narrow {
            let tail = self.function.remove_block(join);
            tail.phis.iter().for_each(|phi| self.replacements.insert(phi.value, phi.incoming[0].1));
            successors.iter().for_each(|&next| self.function[next].rename_predecessor(join, head));
            self.function[head].insts.extend(tail.insts);
            self.function[head].terminator = tail.terminator;
        }
        Some(())
    }

    /// One side is a second test, which has the other side, `shared`, among its targets.
    fn join_tests(
        &mut self,
        head: Block,
        cond: Value,
        sides: [Block; 2],
        shared: Block,
        (next, next_yes, next_no): (Value, Block, Block),
    ) -> Option<()> {
        let second = if sides[0] == head { sides[1] } else { sides[0] };
        let other = if next_yes == shared { next_no } else { next_yes };
        // Selects for the values that leave a loop would run in every iteration.
        let goes_round = self.cfg.reaches(other) && self.cfg.rank(other) <= self.cfg.rank(head);
        let differs = |phi: &Phi| phi.input(sides[0]) != phi.input(sides[1]);
        if self.entries[other] > MOST_PREDECESSORS
            || (goes_round && self.function[shared].phis.iter().any(differs))
        {
            return None;
        }
        self.merge(head, cond, sides, shared)?;
        self.function[other].rename_predecessor(second, head);
        let mut b = Builder::new(self.function, head);
        b.loc = b.function[next].loc;
        let skipped = b.constant(Type::BOOL, (next_yes == shared).into());
        let [yes, no] = sides.map(|side| if side == head { skipped } else { next });
        let both = b.select(cond, yes, no);
        b.branch(both, next_yes, next_no);
        Some(())
    }
}
