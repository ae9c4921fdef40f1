//! The front: from what a producer wrote to a closed program.

mod link;

pub(crate) use link::link;

use super::Pass;

pub(crate) const PASSES: &[Pass] = &[];
