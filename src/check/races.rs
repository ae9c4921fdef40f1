//! Remembers who last touched each byte of shared memory, to find accesses that nothing orders.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::order::{Order, Time};
use crate::interpret::{Access, ItemId, Scene, Site};
use crate::ir::{self, AtomicOp, Op, Space};

const PAGE: u64 = 64;

/// An access in the past.
#[derive(Clone, Copy)]
pub(super) struct Touch {
    pub(super) item: ItemId,
    pub(super) site: Site,
    pub(super) writes: bool,
    is_atomic: bool,
    time: Time,
}

/// The accesses to one byte that a later one could race with. Of those that do not race with each
/// other it keeps two, which is enough unless barriers or atomics order a later one after both.
#[derive(Clone, Default)]
struct History {
    write: Option<Rc<Touch>>,
    reads: [Option<Rc<Touch>>; 2],
    atomics: [Option<Rc<Touch>>; 2],
}

#[derive(Default)]
pub(super) struct Races {
    pub(super) order: Order,
    pages: FxHashMap<u64, Vec<History>>,
}

impl Races {
    /// Notes an access, and gives an earlier one that it races with.
    pub(super) fn record(&mut self, scene: &Scene<'_>, access: &Access) -> Option<Touch> {
        let allocation = scene.memory.allocation(access.address);
        if allocation.space == Space::Private || !allocation.writable {
            return None;
        }
        let Access { item, site, writes, .. } = *access;
        if let Op::Atomic(op, order) = scene.program.module[site.function].op(site.value) {
            // OpenCL 1.2 has no orders, and its locks are made of these two.
            let is_lock = matches!(op, AtomicOp::Exchange | AtomicOp::CompareExchange);
            if is_lock || !matches!(order, ir::Order::Relaxed | ir::Order::Acquire) {
                self.order.fence(item);
            }
            self.order.atomic(item, op != AtomicOp::Store, writes);
        }
        let time = self.order.now(item);
        let touch = Rc::new(Touch { item, site, writes, is_atomic: access.order.is_some(), time });
        let is_local = allocation.space == Space::Local;
        let is_settled = |earlier: &Touch| {
            (is_local && earlier.item.group != item.group)
                || self.order.is_before(earlier.item, earlier.time, item)
        };
        let mut rival = None;
        for address in access.address..access.address + access.size {
            let page = self
                .pages
                .entry(address / PAGE)
                .or_insert_with(|| vec![History::default(); PAGE as usize]);
            let history = &mut page[(address % PAGE) as usize];
            rival = rival.or_else(|| history.rival(&touch, access.changes_nothing, is_settled));
            history.add(&touch, is_settled);
        }
        rival
    }
}

impl History {
    fn rival(
        &self,
        new: &Touch,
        changes_nothing: bool,
        is_settled: impl Fn(&Touch) -> bool,
    ) -> Option<Touch> {
        // Items that all store the same value, such as a flag, leave it there in any order.
        let write = self.write.iter().filter(|_| !changes_nothing);
        let mut earlier = write.chain(self.reads.iter().chain(&self.atomics).flatten());
        let conflicts =
            |old: &Touch| (old.writes || new.writes) && !(old.is_atomic && new.is_atomic);
        earlier.find(|old| conflicts(old) && !is_settled(old)).map(|old| **old)
    }

    fn add(&mut self, new: &Rc<Touch>, is_settled: impl Fn(&Touch) -> bool) {
        let [latest, other] = match **new {
            Touch { is_atomic: true, .. } => &mut self.atomics,
            Touch { writes: false, .. } => &mut self.reads,
            _ => return self.overwrite(new),
        };
        let is_open =
            |touch: &Option<Rc<Touch>>| touch.as_ref().is_some_and(|touch| !is_settled(touch));
        let previous = latest.replace(new.clone());
        if is_open(&previous) && !is_open(other) {
            *other = previous;
        }
    }

    /// The writer's own reads are kept, since a store of the same value races with them alone.
    fn overwrite(&mut self, new: &Rc<Touch>) {
        self.write = Some(new.clone());
        for touch in self.reads.iter_mut().chain(&mut self.atomics) {
            touch.take_if(|touch| touch.item != new.item);
        }
    }
}
