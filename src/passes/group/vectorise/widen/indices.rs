//! Moves the wrap checks of signed 32-bit indices to the ids that they are made from.
//!
//! An index that is accessed has kept its promises of no signed wrap. So the lanes of
//! `k * n + column` are consecutive if those of `column` are, and one check of `column` at the start
//! of the packet serves every access. A packet that fails it starts again in a narrower form.

use std::iter::successors;

use smallvec::SmallVec;

use super::Widener;
use crate::ir::{Cfg, Flags, Op, Terminator, Type, Value};

/// The longest chain of operations that is followed.
const MOST_DEPTH: u32 = 6;

/// Strides and factors are below this, so that their products are the same in 32 and 64 bits.
const LARGE: u64 = 1 << 15;

type Roots = SmallVec<[Value; 2]>;

impl Widener<'_> {
    /// The ids that the region narrows before any branch or effect, and that indices are made from.
    pub(super) fn ids_to_check_at_entry(&self) -> Vec<Value> {
        if self.small_launch || self.scalar.is_none() {
            return Vec::new();
        }
        let source = self.source;
        let cfg = Cfg::new(source);
        let straight = successors(Some(source.entry()), |&block| match source[block].terminator {
            Terminator::Jump(next) if cfg.predecessors(next).len() == 1 => Some(next),
            _ => None,
        });
        let insts = straight.flat_map(|block| source[block].insts.iter().copied());
        let early = insts.take_while(|&it| !source[it].has_effect());
        let ids = early.filter(|&it| source.op(it) == Op::Trunc);
        let mut roots: Vec<Value> =
            source.insts().flat_map(|it| self.roots_of(it)).flatten().collect();
        roots.sort_unstable();
        ids.filter(|id| roots.binary_search(id).is_ok()).collect()
    }

    /// What is enough in place of a value's `own` wrap check, where it is accessed.
    pub(super) fn index_check(&mut self, value: Value, own: Option<Value>) -> Option<Value> {
        let Some(roots) = self.roots_of(value) else { return own };
        let mut check = None;
        for root in roots {
            let fits = match root {
                _ if self.checked_at_entry.contains(&root) => None,
                _ if root == self.source[value].args[0] => own,
                _ => self.stays_in_range(root, true),
            };
            check = self.both(check, fits);
        }
        check
    }

    fn roots_of(&self, widened: Value) -> Option<Roots> {
        let inst = &self.source[widened];
        let is_linear = self.shape(widened).stride().is_some_and(|stride| stride != 0);
        let is_index = inst.op == Op::SExt && self.source.ty(inst.args[0]) == Type::I32;
        (is_linear && is_index).then(|| {
            let mut roots = Roots::new();
            self.find_roots(inst.args[0], MOST_DEPTH, &mut roots);
            roots
        })
    }

    /// Goes back from a linear value through the operations that promise not to wrap.
    fn find_roots(&self, value: Value, depth: u32, roots: &mut Roots) {
        let (inst, stride) = (&self.source[value], |it| self.shape(it).stride());
        let constant = || self.source.as_signed(inst.args[1]);
        let is_exact = match inst.op {
            Op::Add | Op::Sub => true,
            Op::Mul => constant().is_some_and(|factor| factor.unsigned_abs() < LARGE),
            Op::Shl => constant().is_some_and(|by| (0..LARGE.ilog2().into()).contains(&by)),
            _ => false,
        };
        let is_short = |&arg: &Value| stride(arg).is_some_and(|it| it.unsigned_abs() < LARGE);
        if depth > 0
            && is_exact
            && inst.flags.contains(Flags::NSW)
            && inst.args.iter().all(is_short)
        {
            let moving = inst.args.iter().filter(|&&arg| stride(arg) != Some(0));
            moving.for_each(|&arg| self.find_roots(arg, depth - 1, roots));
        } else if !roots.contains(&value) {
            roots.push(value);
        }
    }
}
