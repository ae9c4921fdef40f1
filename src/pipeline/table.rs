//! The table of passes: every stage of the standard pipeline, in order.

use crate::passes::Pass;
use crate::passes::{back::*, front::*, group::*, library::*, scalar::*, shape::*};

pub(super) const STANDARD: &[&[Pass]] =
    &[FRONT, LAUNCH, QUERIES, OPTIMISE, LIBRARY, QUERIES, CLEAN, SHAPE, LOOPS, GROUP, BACK];

/// From what a producer wrote to a closed program.
pub(crate) const FRONT: &[Pass] = &[prune::PASS, demangle::PASS, check_imports::PASS];

/// The kernel is fitted to its launch while its queries are as it wrote them.
pub(super) const LAUNCH: &[Pass] =
    &[dissolve_groups::PASS, exchange_axes::PASS, specialise_arguments::PASS];

/// A known local size becomes a constant, before the code that asks for it is optimised.
const QUERIES: &[Pass] = &[expand_queries::PASS];

/// One work-item, while a `sin` is still one instruction.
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

/// The OpenCL library becomes plain operations.
const LIBRARY: &[Pass] = &[
    expand_builtins::PASS,
    expand_images::PASS,
    expand_pipes::PASS,
    lower_collectives::PASS,
    lower_half::PASS,
    lower_fma::PASS,
];

/// What the library left behind.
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
    reassociate::PASS,
];

/// Control flow takes the form that the vectoriser needs.
pub(crate) const SHAPE: &[Pass] = &[
    lower_switches::PASS,
    make_reducible::PASS,
    single_exit::PASS,
    simple_loops::PASS,
    close_loops::PASS,
];

/// What each work-item does along its own stretch of memory.
pub(crate) const LOOPS: &[Pass] =
    &[version_kernels::PASS, vectorise_loops::PASS, unroll_rows::PASS, combine_accesses::PASS];

/// From one work-item to a range of work-groups.
pub(crate) const GROUP: &[Pass] = &[
    privatise_atomics::PASS,
    lower_fences::PASS,
    bound_local_accesses::PASS,
    pack_sub_groups::PASS,
    split_barriers::PASS,
    vectorise::PASS,
    item_loops::PASS,
    lower_local_atomics::PASS,
    promote::PASS,
    move_large_slots::PASS,
    divide_by_constants::PASS,
    simplify::PASS,
    simplify_cfg::PASS,
    hoist::PASS,
    reduce_strength::PASS,
    unroll::partly::PASS,
    wrap_entry::PASS,
    number_values::PASS,
    simplify::PASS,
    simplify_cfg::PASS,
    share_counters::PASS,
    narrow_lanes::PASS,
    remove_dead_code::PASS,
];

/// From portable vectors to what the target has.
pub(crate) const BACK: &[Pass] = &[
    expand_copies::PASS,
    expand_float_atomics::PASS,
    legalise::PASS,
    sink::PASS,
    schedule::PASS,
    hold_constants::PASS,
    resolve_phis::PASS,
];
