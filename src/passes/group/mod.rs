//! From one work-item to a range of work-groups.

use super::Pass;

pub(crate) const PREPARE: &[Pass] = &[];
pub(crate) const PASSES: &[Pass] = &[];
