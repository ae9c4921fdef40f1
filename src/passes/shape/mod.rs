//! Shaping control flow into the form that the vectoriser needs.

pub(crate) mod close_loops;
pub(crate) mod lower_switches;
pub(crate) mod make_reducible;
pub(crate) mod simple_loops;
pub(crate) mod single_exit;

#[cfg(test)]
mod tests;

use crate::ir::Function;

/// Whether some edge goes to a block that is no younger than its source, as one of a cycle must.
pub(super) fn may_have_cycle(function: &Function) -> bool {
    function
        .blocks()
        .any(|from| function[from].terminator.successors().iter().any(|&to| to <= from))
}
