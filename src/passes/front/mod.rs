//! The front: from what a producer wrote to a closed program.

mod check_imports;
pub(crate) mod demangle;
mod link;
mod prune;

pub(crate) use link::link;

use super::Pass;

pub(crate) const PASSES: &[Pass] = &[prune::PASS, demangle::PASS, check_imports::PASS];
