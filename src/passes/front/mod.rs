//! The front: from what a producer wrote to a closed program.

use super::Pass;

pub(crate) const PASSES: &[Pass] = &[];
