//! The back: from portable vectors to what the target has.

use super::Pass;

pub(crate) const PASSES: &[Pass] = &[];
