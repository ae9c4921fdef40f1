//! Shaping control flow into the form that the vectoriser needs.

use super::Pass;

pub(crate) const PASSES: &[Pass] = &[];
