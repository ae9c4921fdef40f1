//! Facts about a function. An analysis changes nothing, and is stale once the function changes.

pub(crate) mod alias;
pub(crate) mod axes;
pub(crate) mod counted_loop;
pub(crate) mod known_bits;
pub(crate) mod loops;
pub(crate) mod origins;
pub(crate) mod private_arrays;
pub(crate) mod properties;
pub(crate) mod tallies;
pub(crate) mod traits;
pub(crate) mod trips;
pub(crate) mod uniformity;

pub use loops::{Loop, LoopId, Loops, Structure};
pub use uniformity::{Agreement, Among, Assumes, Shape, Uniformity};
