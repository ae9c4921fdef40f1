//! Events: the status of a command, or of something that the application does.

use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64, Ordering};

use opencl_sys::*;

use crate::boundary::{Address, Answer, Class, Handle, In, Object, Ref};
use crate::context::{self, Context};
use crate::queue::Queue;
use crate::scheduler::{self, Id};
use crate::{Result, device, require};

pub(crate) struct Event {
    pub(crate) context: Ref<Context>,
    /// A user event has none.
    pub(crate) queue: Option<Ref<Queue>>,
    pub(crate) id: Id,
    kind: cl_command_type,
    status: AtomicI32,
    /// When it reached each status from `CL_COMPLETE` to `CL_QUEUED`, if its queue profiles.
    times: [AtomicU64; 4],
    /// Whether the application has set a user event's status.
    decided: AtomicBool,
}

impl Class for Event {
    const INVALID: cl_int = CL_INVALID_EVENT;
}

impl Event {
    pub(crate) fn of_command(queue: Ref<Queue>, kind: cl_command_type) -> Ref<Self> {
        Self::new(queue.context.clone(), Some(queue), kind, CL_QUEUED)
    }

    fn new(
        context: Ref<Context>,
        queue: Option<Ref<Queue>>,
        kind: cl_command_type,
        status: cl_int,
    ) -> Ref<Self> {
        let (id, times, decided) = (Id::next(), Default::default(), AtomicBool::new(false));
        let event = Self { context, queue, id, kind, status: status.into(), times, decided };
        event.set_status(status);
        Object::new(event)
    }

    /// It falls to `CL_COMPLETE`, or below that to an error code.
    pub(crate) fn status(&self) -> cl_int {
        self.status.load(Ordering::Acquire)
    }

    pub(crate) fn is_over(&self) -> bool {
        self.status() <= CL_COMPLETE
    }

    /// Only the scheduler calls this, under its lock.
    pub(crate) fn set_status(&self, status: cl_int) {
        if self.is_profiled() && status >= CL_COMPLETE {
            self.times[status as usize].store(device::now(), Ordering::Relaxed);
        }
        self.status.store(status, Ordering::Release);
    }

    fn is_profiled(&self) -> bool {
        self.queue.as_ref().is_some_and(|queue| queue.profiles())
    }
}

/// A function to call when an event reaches a status.
pub(crate) struct Callback {
    status: cl_int,
    function: extern "C" fn(Handle<Event>, cl_int, Address),
    data: Address,
}

impl Callback {
    pub(crate) fn is_due(&self, event: &Event) -> bool {
        event.status() <= self.status
    }

    pub(crate) fn call(self, event: &Ref<Event>) {
        let status = if event.status() < CL_COMPLETE { event.status() } else { self.status };
        (self.function)(event.handle(), status, self.data);
    }
}

/// The events of a list that may be empty.
pub(crate) fn look_up(count: cl_uint, events: In<Handle<Event>>) -> Result<Vec<Ref<Event>>> {
    events.list(count)?.iter().map(|event| event.get()).collect()
}

pub(crate) fn wait(count: cl_uint, events: In<Handle<Event>>) -> Result {
    let events = look_up(count, events)?;
    let first = events.first().ok_or(CL_INVALID_VALUE)?;
    events.iter().try_for_each(|event| context::require_same(&event.context, &first.context))?;
    events.iter().for_each(scheduler::wait);
    let all_complete = events.iter().all(|event| event.status() == CL_COMPLETE);
    require(all_complete, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
}

pub(crate) fn create_user_event(context: Handle<Context>) -> Result<Ref<Event>> {
    Ok(Event::new(context.get()?, None, CL_COMMAND_USER, CL_SUBMITTED))
}

pub(crate) fn set_user_status(event: Handle<Event>, status: cl_int) -> Result {
    let event = event.get()?;
    require(event.queue.is_none(), CL_INVALID_EVENT)?;
    require(status <= CL_COMPLETE, CL_INVALID_VALUE)?;
    require(!event.decided.swap(true, Ordering::Relaxed), CL_INVALID_OPERATION)?;
    scheduler::end_user_event(&event, status);
    Ok(())
}

pub(crate) fn set_callback(
    event: Handle<Event>,
    status: cl_int,
    function: Option<extern "C" fn(Handle<Event>, cl_int, Address)>,
    data: Address,
) -> Result {
    let event = event.get()?;
    require(matches!(status, CL_SUBMITTED | CL_RUNNING | CL_COMPLETE), CL_INVALID_VALUE)?;
    let function = function.ok_or(CL_INVALID_VALUE)?;
    scheduler::add_callback(&event, Callback { status, function, data });
    Ok(())
}

pub(crate) fn get_info(event: Handle<Event>, name: cl_event_info) -> Result<Answer> {
    let event = event.get()?;
    Ok(match name {
        CL_EVENT_COMMAND_QUEUE => {
            Answer::handle(event.queue.as_ref().map(|queue| queue.handle()).unwrap_or_default())
        }
        CL_EVENT_CONTEXT => Answer::handle(event.context.handle()),
        CL_EVENT_COMMAND_TYPE => Answer::of(event.kind),
        CL_EVENT_COMMAND_EXECUTION_STATUS => Answer::of(event.status()),
        CL_EVENT_REFERENCE_COUNT => Answer::of(event.reference_count()),
        _ => return Err(CL_INVALID_VALUE),
    })
}

pub(crate) fn get_profiling_info(event: Handle<Event>, name: cl_profiling_info) -> Result<Answer> {
    let event = event.get()?;
    let status = match name {
        CL_PROFILING_COMMAND_QUEUED => CL_QUEUED,
        CL_PROFILING_COMMAND_SUBMIT => CL_SUBMITTED,
        CL_PROFILING_COMMAND_START => CL_RUNNING,
        CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => CL_COMPLETE,
        _ => return Err(CL_INVALID_VALUE),
    };
    let available = event.is_profiled() && event.status() == CL_COMPLETE;
    require(available, CL_PROFILING_INFO_NOT_AVAILABLE)?;
    Ok(Answer::of(event.times[status as usize].load(Ordering::Relaxed)))
}
