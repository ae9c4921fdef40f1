//! Runs commands when their turn comes.
//!
//! Handing a command to another thread and back costs more than a small kernel does. So enqueueing
//! wakes nobody, and a thread that waits runs its queue's commands itself. Background workers take
//! what has been flushed, and what has lain unclaimed for a tick of their clock, so that a program
//! which never flushes or waits still makes progress.
//!
//! One lock guards the graph. Commands, callbacks and destructors all run without it.

mod graph;
mod workers;

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use graph::Graph;
pub(crate) use graph::{Id, Order, Work};
use opencl_sys::*;
use workers::Workers;

use crate::boundary::Ref;
use crate::boundary::entry::{code, guarded};
use crate::event::{Callback, Event};
use crate::lock;
use crate::queue::Queue;

struct State {
    graph: Graph,
    workers: Workers,
}

type Guard = MutexGuard<'static, State>;

static STATE: Mutex<State> = Mutex::new(State { graph: Graph::new(), workers: Workers::new() });

/// Signalled when an awaited event ends.
static ENDED: Condvar = Condvar::new();

/// Adds a command, and if `blocking`, returns only when it is over.
pub(crate) fn submit(
    event: &Ref<Event>,
    waits: &[Ref<Event>],
    order: Order,
    work: Work,
    blocking: bool,
) {
    let mut state = lock(&STATE);
    state.graph.add(event, waits, order, work);
    if blocking {
        state = help_until_over(state, event);
    }
    state.rouse_workers();
}

/// Lets the workers start on every command so far.
pub(crate) fn flush() {
    lock(&STATE).flush();
}

pub(crate) fn wait(event: &Ref<Event>) {
    if !event.is_over() {
        help_until_over(lock(&STATE), event).rouse_workers();
    }
}

/// Waits for all the commands that a queue has been given.
pub(crate) fn finish(queue: &Queue) {
    let last = lock(&STATE).graph.frontier(queue.id);
    last.iter().for_each(wait);
}

pub(crate) fn end_user_event(event: &Ref<Event>, status: cl_int) {
    end(lock(&STATE), event.clone(), status).rouse_workers();
}

pub(crate) fn add_callback(event: &Ref<Event>, callback: Callback) {
    let mut state = lock(&STATE);
    if callback.is_due(event) {
        drop(state);
        callback.call(event);
    } else {
        state.graph.node(event).callbacks.push(callback);
    }
}

/// Runs what the event needs from its own queue, and sleeps while others must act.
fn help_until_over(mut state: Guard, event: &Ref<Event>) -> Guard {
    while !event.is_over() {
        // An unrelated command might run for long, or wait for this thread.
        let in_order = event.queue.as_ref().filter(|queue| queue.is_in_order());
        let oldest = in_order.and_then(|queue| state.graph.oldest(queue.id));
        let needed = oldest.map_or(event.id, |oldest| oldest.id.min(event.id));
        if state.graph.ready.contains(&needed) {
            state = run(state, needed);
        } else {
            state.graph.node(event).awaited = true;
            state.flush();
            state = ENDED.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
    }
    state
}

/// Runs a ready command on this thread.
fn run(mut state: Guard, id: Id) -> Guard {
    let Some(node) = state.graph.claim(id) else { return state };
    let (event, work, doomed) = (node.event.clone(), node.work.take(), node.doomed);
    event.set_status(CL_RUNNING);
    let due: Vec<Callback> =
        node.callbacks.extract_if(.., |c| !doomed && c.is_due(&event)).collect();
    state.rouse_workers();
    drop(state);

    due.into_iter().for_each(|callback| callback.call(&event));
    // The work lets go of its objects before anyone can see that it is over.
    let status = match work.filter(|_| !doomed) {
        Some(work) => code(&guarded(work)),
        None => CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
    };
    if let Some(queue) = event.queue.as_ref().filter(|_| status != CL_COMPLETE && !doomed) {
        queue.note_failure(status);
    }
    end(lock(&STATE), event, status)
}

/// Ends an event and calls its callbacks. The caller must then take or offer what became ready.
fn end(mut state: Guard, event: Ref<Event>, status: cl_int) -> Guard {
    let node = state.graph.end(&event, status);
    if node.as_ref().is_some_and(|node| node.awaited) {
        ENDED.notify_all();
    }
    let callbacks = node.map(|node| node.callbacks).unwrap_or_default();
    if !callbacks.is_empty() {
        state.rouse_workers();
    }
    drop(state);
    callbacks.into_iter().for_each(|callback| callback.call(&event));
    // This may be the last reference to its context, whose destructors are the application's.
    drop(event);
    lock(&STATE)
}

/// The scheduler, held still while the process forks.
pub(crate) struct Paused(Guard);

pub(crate) fn pause() -> Paused {
    Paused(lock(&STATE))
}

impl Paused {
    /// The child has none of the parent's other threads, so what they were running never ends.
    pub(crate) fn resume_in_child(mut self) {
        self.0.workers = Workers::new();
        for event in self.0.graph.running() {
            // Their callbacks and destructors are the parent's business.
            std::mem::forget(self.0.graph.end(&event, CL_OUT_OF_RESOURCES));
        }
    }
}
