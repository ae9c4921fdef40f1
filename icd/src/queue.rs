//! Command queues, and what every enqueueing call has in common.

use std::sync::atomic::{AtomicI32, Ordering};

use opencl_sys::*;

use crate::boundary::{Answer, Class, Handle, In, Object, Out, Ref};
use crate::context::{self, Context};
use crate::device::{self, Device};
use crate::event::{self, Event};
use crate::scheduler::{self, Id, Order, Work};
use crate::{Result, device_queue, require};

pub(crate) struct Queue {
    pub(crate) context: Ref<Context>,
    pub(crate) id: Id,
    flags: cl_command_queue_properties,
    /// The list that it was made with, if any.
    properties: Vec<cl_queue_properties>,
    /// Its size in bytes, if it is for kernels to enqueue to and not for the host.
    pub(crate) device_size: Option<cl_uint>,
    /// The error of a command that failed as it ran, until `clFinish` has reported it.
    failure: AtomicI32,
}

impl Class for Queue {
    const INVALID: cl_int = CL_INVALID_COMMAND_QUEUE;
}

impl Queue {
    fn on_host(handle: Handle<Self>) -> Result<Ref<Self>> {
        handle.get().ok().filter(|queue| queue.device_size.is_none()).ok_or(Self::INVALID)
    }

    pub(crate) fn is_in_order(&self) -> bool {
        self.flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
    }

    pub(crate) fn profiles(&self) -> bool {
        self.flags & CL_QUEUE_PROFILING_ENABLE != 0
    }

    pub(crate) fn note_failure(&self, code: cl_int) {
        self.failure.store(code, Ordering::Relaxed);
    }
}

/// What an enqueueing call asks for, once its own arguments are checked.
pub(crate) struct Command {
    kind: cl_command_type,
    work: Work,
    blocking: bool,
}

impl Command {
    /// The work must hold every object that it uses.
    pub(crate) fn new(
        kind: cl_command_type,
        work: impl FnOnce() -> Result + Send + 'static,
    ) -> Self {
        Self { kind, work: Box::new(work), blocking: false }
    }

    /// A command that cannot fail. It keeps `held` alive until it has run.
    pub(crate) fn holding(
        kind: cl_command_type,
        held: impl Send + 'static,
        work: impl FnOnce() + Send + 'static,
    ) -> Self {
        Self::new(kind, move || {
            work();
            drop(held);
            Ok(())
        })
    }

    /// A command that only takes its place in the order.
    pub(crate) fn empty(kind: cl_command_type) -> Self {
        Self::new(kind, || Ok(()))
    }

    pub(crate) fn blocking(self, blocking: cl_bool) -> Self {
        Self { blocking: blocking != CL_FALSE, ..self }
    }
}

/// Checks a queue and a wait list, and enqueues the command that `describe` makes.
pub(crate) fn enqueue(
    queue: Handle<Queue>,
    count: cl_uint,
    waits: In<Handle<Event>>,
    event_out: Out<Handle<Event>>,
    describe: impl FnOnce(&Ref<Queue>) -> Result<Command>,
) -> Result {
    let queue = Queue::on_host(queue)?;
    let waits = event::look_up(count, waits).map_err(|_| CL_INVALID_EVENT_WAIT_LIST)?;
    waits.iter().try_for_each(|wait| context::require_same(&wait.context, &queue.context))?;
    let Command { kind, work, blocking } = describe(&queue)?;
    let synchronises = matches!(kind, CL_COMMAND_MARKER | CL_COMMAND_BARRIER);
    let order = Order {
        after_earlier: queue.is_in_order() || (synchronises && waits.is_empty()),
        before_later: queue.is_in_order() || kind == CL_COMMAND_BARRIER,
    };
    let event = Event::of_command(queue, kind);
    // The command may call back before this returns, and the application may look here.
    if !event_out.is_null() && !blocking {
        event_out.set(Handle::give(&event));
    }
    scheduler::submit(&event, &waits, order, work, blocking);
    if blocking {
        require(event.status() == CL_COMPLETE, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)?;
        if !event_out.is_null() {
            event_out.set(Handle::give(&event));
        }
    }
    Ok(())
}

pub(crate) fn create(
    context: Handle<Context>,
    device: Handle<Device>,
    flags: cl_command_queue_properties,
) -> Result<Ref<Queue>> {
    let context = context.get()?;
    device::check(device)?;
    require(flags & !device::QUEUE_PROPERTIES == 0, CL_INVALID_VALUE)?;
    Ok(new(context, flags, Vec::new(), None))
}

pub(crate) fn create_with_properties(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: In<cl_queue_properties>,
) -> Result<Ref<Queue>> {
    let context = context.get()?;
    device::check(device)?;
    let properties = properties.properties();
    let (mut flags, mut size) = (0, None);
    for &[name, value] in context::property_pairs(&properties).ok_or(CL_INVALID_VALUE)? {
        match cl_uint::try_from(name) {
            Ok(CL_QUEUE_PROPERTIES) => flags = value,
            Ok(CL_QUEUE_SIZE) => size = Some(value),
            _ => return Err(CL_INVALID_VALUE),
        }
    }
    let has = |flag| flags & flag != 0;
    let known = device::QUEUE_PROPERTIES | CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT;
    let consistent = if has(CL_QUEUE_ON_DEVICE) {
        has(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
    } else {
        !has(CL_QUEUE_ON_DEVICE_DEFAULT) && size.is_none()
    };
    require(consistent && !has(!known), CL_INVALID_VALUE)?;
    let size = size.unwrap_or(device_queue::PREFERRED_SIZE.into());
    require((1..=device_queue::MOST_BYTES.into()).contains(&size), CL_INVALID_VALUE)?;
    let queue = new(context, flags, properties, has(CL_QUEUE_ON_DEVICE).then_some(size as cl_uint));
    Ok(if has(CL_QUEUE_ON_DEVICE_DEFAULT) { device_queue::default_or(queue) } else { queue })
}

fn new(
    context: Ref<Context>,
    flags: cl_command_queue_properties,
    properties: Vec<cl_queue_properties>,
    device_size: Option<cl_uint>,
) -> Ref<Queue> {
    let failure = AtomicI32::new(CL_SUCCESS);
    Object::new(Queue { context, id: Id::next(), flags, properties, device_size, failure })
}

pub(crate) fn get_info(queue: Handle<Queue>, name: cl_command_queue_info) -> Result<Answer> {
    let queue = queue.get()?;
    Ok(match name {
        CL_QUEUE_CONTEXT => Answer::handle(queue.context.handle()),
        CL_QUEUE_DEVICE => Answer::handle(device::the_device()),
        CL_QUEUE_REFERENCE_COUNT => Answer::of(queue.reference_count()),
        CL_QUEUE_PROPERTIES => Answer::of(queue.flags),
        CL_QUEUE_PROPERTIES_ARRAY => Answer::list(&queue.properties),
        CL_QUEUE_DEVICE_DEFAULT => {
            let default = queue.context.default_device_queue();
            Answer::handle(default.map(|default| default.handle()).unwrap_or_default())
        }
        CL_QUEUE_SIZE => Answer::of(queue.device_size.ok_or(CL_INVALID_COMMAND_QUEUE)?),
        _ => return Err(CL_INVALID_VALUE),
    })
}

pub(crate) fn flush(queue: Handle<Queue>) -> Result {
    Queue::on_host(queue)?;
    scheduler::flush();
    Ok(())
}

pub(crate) fn finish(queue: Handle<Queue>) -> Result {
    let queue = Queue::on_host(queue)?;
    scheduler::finish(&queue);
    // Most programs never look at events, and would take the missing results for real ones.
    let failure = queue.failure.swap(CL_SUCCESS, Ordering::Relaxed);
    require(failure == CL_SUCCESS, failure)
}

pub(crate) fn marker(_: &Ref<Queue>) -> Result<Command> {
    Ok(Command::empty(CL_COMMAND_MARKER))
}

pub(crate) fn barrier(_: &Ref<Queue>) -> Result<Command> {
    Ok(Command::empty(CL_COMMAND_BARRIER))
}

/// `clEnqueueMarker`, of OpenCL 1.1.
pub(crate) fn old_marker(queue: Handle<Queue>, event: Out<Handle<Event>>) -> Result {
    queue.get()?;
    require(!event.is_null(), CL_INVALID_VALUE)?;
    enqueue(queue, 0, In::null(), event, marker)
}

/// `clEnqueueBarrier`, of OpenCL 1.1.
pub(crate) fn old_barrier(queue: Handle<Queue>) -> Result {
    enqueue(queue, 0, In::null(), Out::null(), barrier)
}

/// `clEnqueueWaitForEvents`, of OpenCL 1.1.
pub(crate) fn old_wait(queue: Handle<Queue>, count: cl_uint, waits: In<Handle<Event>>) -> Result {
    queue.get()?;
    require(!event::look_up(count, waits)?.is_empty(), CL_INVALID_VALUE)?;
    enqueue(queue, count, waits, Out::null(), barrier)
}
