//! Facts about a function. An analysis changes nothing, and is stale once the function changes.

pub(crate) mod loops;
pub(crate) mod properties;

pub use loops::{Loop, LoopId, Loops, Structure};
pub(crate) mod private_arrays;
pub(crate) mod uniformity;
