//! Optimisations that see one work-item at a time.

use super::Pass;

pub(crate) const OPTIMISE: &[Pass] = &[];
pub(crate) const CLEAN: &[Pass] = &[];
