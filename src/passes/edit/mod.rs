//! Changes to a function that several passes share. None of them is a pass itself.

pub(crate) mod copy;
pub(crate) mod edges;
pub(crate) mod ssa;
