//! Optimisations that see one work-item at a time.

pub(crate) mod carry_loads;
pub(crate) mod divide_by_constants;
pub(crate) mod find_flags;
pub(crate) mod hoist;
pub(crate) mod if_convert;
pub(crate) mod infer_spaces;
pub(crate) mod inline;
pub(crate) mod lower_in_space;
pub(crate) mod merge_joins;
pub(crate) mod number_values;
pub(crate) mod promote;
pub(crate) mod reduce_strength;
pub(crate) mod remove_dead_code;
pub(crate) mod rotate_loops;
pub(crate) mod share_counters;
pub(crate) mod simplify;
pub(crate) mod simplify_cfg;
pub(crate) mod split_aggregates;
pub(crate) mod thread_jumps;
pub(crate) mod unroll;

#[cfg(test)]
mod tests;

use super::Pass;

/// What runs before the library is expanded, while a `sin` is still one instruction.
pub(crate) const OPTIMISE: &[Pass] = &[
    // Small bodies are cheaper to copy, and their sizes mean more.
    promote::PASS,
    inline::PASS,
    // Into SSA form.
    promote::PASS,
    infer_spaces::PASS,
    simplify::PASS,
    split_aggregates::PASS,
    // Control flow.
    simplify_cfg::PASS,
    thread_jumps::PASS,
    merge_joins::PASS,
    if_convert::PASS,
    find_flags::PASS,
    // Loops.
    rotate_loops::PASS,
    number_values::PASS,
    simplify::PASS,
    simplify_cfg::PASS,
    hoist::PASS,
    unroll::PASS,
];

/// What runs after it.
pub(crate) const CLEAN: &[Pass] = &[
    inline::PASS,
    lower_in_space::PASS,
    simplify::PASS,
    split_aggregates::PASS,
    divide_by_constants::PASS,
    if_convert::PASS,
    simplify_cfg::PASS,
    hoist::PASS,
    number_values::PASS,
    carry_loads::PASS,
    simplify::PASS,
    simplify_cfg::PASS,
    remove_dead_code::PASS,
];
