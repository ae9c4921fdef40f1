//! Optimisations that see one work-item at a time.

pub(crate) mod inline;
pub(crate) mod promote;
pub(crate) mod remove_dead_code;
pub(crate) mod simplify_cfg;

use super::Pass;

/// What runs before the library is expanded.
pub(crate) const OPTIMISE: &[Pass] = &[
    promote::PASS,
    simplify_cfg::PASS,
    inline::PASS,
    promote::PASS,
    simplify_cfg::PASS,
    remove_dead_code::PASS,
];

/// What runs after it.
pub(crate) const CLEAN: &[Pass] =
    &[inline::PASS, promote::PASS, simplify_cfg::PASS, remove_dead_code::PASS];
