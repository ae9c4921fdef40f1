//! Which commands wait for which. It has no threads and calls no application code.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};

use opencl_sys::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::Result;
use crate::boundary::Ref;
use crate::event::{Callback, Event};

/// What a command does.
pub(crate) type Work = Box<dyn FnOnce() -> Result + Send>;

/// The name of an event or queue. Later ones are greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Id(u64);

impl Id {
    pub(super) const FIRST: Self = Self(0);

    pub(crate) fn next() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// How a command is ordered with the others of its queue.
#[derive(Clone, Copy)]
pub(crate) struct Order {
    pub(crate) after_earlier: bool,
    pub(crate) before_later: bool,
}

/// An event that is not over. A user event has one only once something depends on it.
pub(super) struct Node {
    pub(super) event: Ref<Event>,
    /// Taken when the command starts.
    pub(super) work: Option<Work>,
    pub(super) callbacks: Vec<Callback>,
    /// Whether a thread sleeps until it is over.
    pub(super) awaited: bool,
    /// Whether an event of its wait list failed, so that it must fail too.
    pub(super) doomed: bool,
    blockers: usize,
    /// The commands that wait for it, and whether they share its failure.
    dependents: Vec<(Id, bool)>,
}

/// The unfinished commands of a queue.
#[derive(Default)]
struct Lane {
    pending: BTreeSet<Id>,
    /// The last command that later ones must follow.
    barrier: Option<Id>,
    /// Commands whose ends, together, mean that all the pending ones are over.
    frontier: BTreeSet<Id>,
}

pub(super) struct Graph {
    nodes: FxHashMap<Id, Node>,
    lanes: FxHashMap<Id, Lane>,
    /// The commands that could start now.
    pub(super) ready: BTreeSet<Id>,
}

impl Graph {
    pub(super) const fn new() -> Self {
        Self {
            nodes: HashMap::with_hasher(FxBuildHasher),
            lanes: HashMap::with_hasher(FxBuildHasher),
            ready: BTreeSet::new(),
        }
    }

    /// The node of an event that is not over.
    pub(super) fn node(&mut self, event: &Ref<Event>) -> &mut Node {
        self.nodes.entry(event.id).or_insert_with(|| Node {
            event: event.clone(),
            work: None,
            callbacks: Vec::new(),
            awaited: false,
            doomed: false,
            blockers: 0,
            dependents: Vec::new(),
        })
    }

    pub(super) fn add(
        &mut self,
        event: &Ref<Event>,
        waits: &[Ref<Event>],
        order: Order,
        work: Work,
    ) {
        let mut blockers = 0;
        for wait in waits.iter().filter(|wait| !wait.is_over()) {
            self.node(wait).dependents.push((event.id, true));
            blockers += 1;
        }
        if let Some(queue) = &event.queue {
            let lane = self.lanes.entry(queue.id).or_default();
            let earlier = if order.after_earlier {
                std::mem::take(&mut lane.frontier)
            } else {
                BTreeSet::new()
            };
            for id in earlier.into_iter().chain(lane.barrier.filter(|_| !order.after_earlier)) {
                if let Some(node) = self.nodes.get_mut(&id) {
                    node.dependents.push((event.id, false));
                    blockers += 1;
                }
            }
            lane.pending.insert(event.id);
            lane.frontier.insert(event.id);
            lane.barrier = if order.before_later { Some(event.id) } else { lane.barrier };
        }
        let node = self.node(event);
        node.doomed = waits.iter().any(|wait| wait.status() < CL_COMPLETE);
        (node.work, node.blockers) = (Some(work), blockers);
        event.set_status(CL_SUBMITTED);
        if blockers == 0 {
            self.ready.insert(event.id);
        }
    }

    /// Takes a command off the ready list, if it is there.
    pub(super) fn claim(&mut self, id: Id) -> Option<&mut Node> {
        self.ready.remove(&id).then(|| self.nodes.get_mut(&id))?
    }

    /// Ends an event, and readies the commands that waited only for it.
    pub(super) fn end(&mut self, event: &Event, status: cl_int) -> Option<Node> {
        event.set_status(status);
        let node = self.nodes.remove(&event.id)?;
        for &(id, shares_failure) in &node.dependents {
            let Some(dependent) = self.nodes.get_mut(&id) else { continue };
            dependent.doomed |= shares_failure && status < CL_COMPLETE;
            dependent.blockers -= 1;
            if dependent.blockers == 0 {
                self.ready.insert(id);
            }
        }
        if let Some(queue) = &event.queue
            && let Some(lane) = self.lanes.get_mut(&queue.id)
        {
            lane.pending.remove(&event.id);
            lane.frontier.remove(&event.id);
            if lane.pending.is_empty() {
                self.lanes.remove(&queue.id);
            }
        }
        Some(node)
    }

    /// The oldest unfinished command of a queue.
    pub(super) fn oldest(&self, queue: Id) -> Option<&Ref<Event>> {
        Some(&self.nodes.get(self.lanes.get(&queue)?.pending.first()?)?.event)
    }

    /// The commands whose ends mean that a queue has done all it was given so far, oldest first.
    pub(super) fn frontier(&self, queue: Id) -> Vec<Ref<Event>> {
        let ids = self.lanes.get(&queue).into_iter().flat_map(|lane| &lane.frontier);
        ids.filter_map(|id| Some(self.nodes.get(id)?.event.clone())).collect()
    }

    pub(super) fn running(&self) -> Vec<Ref<Event>> {
        let events = self.nodes.values().map(|node| &node.event);
        events.filter(|event| event.status() == CL_RUNNING).cloned().collect()
    }
}
