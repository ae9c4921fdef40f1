//! The back: from portable vectors to what the target has.

pub(crate) mod expand_copies;
pub(crate) mod expand_float_atomics;
pub(crate) mod legalise;
pub(crate) mod resolve_phis;

use super::Pass;

pub(crate) const PASSES: &[Pass] =
    &[expand_copies::PASS, expand_float_atomics::PASS, legalise::PASS, resolve_phis::PASS];
