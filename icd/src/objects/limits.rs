//! The limits that the device reports, and that the other objects enforce.

use opencl_sys::*;

use crate::objects::machine;
use crate::{Result, require};

/// The most work-items in a vector. A group of a multiple of this leaves no lane idle.
pub(super) const GROUP_MULTIPLE: usize = 32;

pub(super) const QUEUE_PROPERTIES: cl_command_queue_properties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

pub(super) const PREFERRED_DEVICE_QUEUE_BYTES: cl_uint = 1 << 24;
pub(super) const MOST_DEVICE_QUEUE_BYTES: cl_uint = 1 << 26;
/// What the library's table of events has left when the largest device queue is full.
pub(super) const MOST_DEVICE_EVENTS: cl_uint = 1 << 19;

/// The most texels along an axis of a 1D or 2D image, and of a 3D image or among layers.
pub(super) const MOST_TEXELS: usize = 1 << 16;
pub(super) const MOST_SLICES: usize = 1 << 11;

/// Programs cut their tiles to the reported size, and these should stay in a core's own cache. A
/// launch may have more, up to [`spirlift::LOCAL_MEMORY_SIZE`].
pub(super) const LOCAL_BYTES: cl_ulong = 256 << 10;

/// Constant memory is ordinary memory, so a larger buffer works too. Programs fill what is reported,
/// expecting it to be small.
pub(super) const CONSTANT_BUFFER_BYTES: cl_ulong = 32 << 20;

pub(super) const MOST_PACKET_BYTES: cl_uint = 1 << 20;

/// The fields of a recorded launch that can be updated: all of them.
pub(super) const MUTABLE_FIELDS: cl_mutable_dispatch_fields_khr =
    CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR
        | CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR
        | CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR
        | CL_MUTABLE_DISPATCH_ARGUMENTS_KHR
        | CL_MUTABLE_DISPATCH_EXEC_INFO_KHR;

/// The size of the largest buffer. The specification asks for at least 32 MiB.
pub(super) fn max_allocation() -> u64 {
    (machine::memory::size() / 2).max(32 << 20)
}

pub(super) fn check_allocation(size: usize) -> Result {
    require((1..=max_allocation()).contains(&(size as u64)), CL_INVALID_BUFFER_SIZE)
}
