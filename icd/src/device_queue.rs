//! Queues that kernels enqueue to.
//!
//! The library runs a kernel's children before its launch returns, so such a queue holds nothing
//! between commands. All that a kernel gets of it is its size.

use std::sync::Arc;

use opencl_sys::*;
use spirlift::{Services, StandardOutput};

use crate::boundary::{Handle, Ref};
use crate::context::{self, Context};
use crate::device::{self, Device};
use crate::queue::Queue;
use crate::{Result, lock};

pub(crate) const PREFERRED_SIZE: cl_uint = 1 << 24;
pub(crate) const MOST_BYTES: cl_uint = 1 << 26;
/// What the library's table of events has left when the largest queue is full.
pub(crate) const MOST_EVENTS: cl_uint = 1 << 19;

impl Context {
    pub(crate) fn default_device_queue(&self) -> Option<Ref<Queue>> {
        lock(&self.default_device_queue).upgrade()
    }

    /// What a kernel that is enqueued now may ask of its host.
    pub(crate) fn services(&self) -> impl Services + use<> {
        let queue = self.default_device_queue();
        DefaultQueue(queue.and_then(|queue| queue.device_size).unwrap_or(0))
    }
}

struct DefaultQueue(u32);

impl Services for DefaultQueue {
    fn print(&self, text: &[u8]) -> std::io::Result<()> {
        StandardOutput::default().print(text)
    }

    fn default_queue_size(&self) -> u32 {
        self.0
    }
}

/// The default queue, which is `candidate` if there is none yet.
pub(crate) fn default_or(candidate: Ref<Queue>) -> Ref<Queue> {
    let context = candidate.context.clone();
    let mut default = lock(&context.default_device_queue);
    let queue = default.upgrade().unwrap_or(candidate);
    *default = Arc::downgrade(&queue);
    queue
}

pub(crate) fn set_default(
    context: Handle<Context>,
    device: Handle<Device>,
    queue: Handle<Queue>,
) -> Result {
    let context = context.get()?;
    device::check(device)?;
    let queue = queue.get()?;
    queue.device_size.ok_or(CL_INVALID_COMMAND_QUEUE)?;
    context::require_same(&queue.context, &context).or(Err(CL_INVALID_COMMAND_QUEUE))?;
    *lock(&context.default_device_queue) = Arc::downgrade(&queue);
    Ok(())
}
