//! From one work-item to a range of work-groups.

pub(crate) mod expand_queries;
pub(crate) mod item_loops;
pub(crate) mod lower_fences;
pub(crate) mod lower_local_atomics;
pub(crate) mod move_large_slots;
pub(crate) mod narrow_lanes;
pub(crate) mod split_barriers;
pub(crate) mod vectorise;
pub(crate) mod wrap_entry;

mod inductions;
mod remarks;
mod spread_slots;
#[cfg(test)]
mod tests;

use super::Pass;
use super::scalar::{
    hoist, number_values, promote, reduce_strength, remove_dead_code, share_counters, simplify,
    simplify_cfg,
};

pub(crate) const PREPARE: &[Pass] = &[expand_queries::PASS];

pub(crate) const PASSES: &[Pass] = &[
    lower_fences::PASS,
    split_barriers::PASS,
    vectorise::PASS,
    item_loops::PASS,
    lower_local_atomics::PASS,
    promote::PASS,
    move_large_slots::PASS,
    simplify::PASS,
    simplify_cfg::PASS,
    hoist::PASS,
    reduce_strength::PASS,
    wrap_entry::PASS,
    number_values::PASS,
    simplify::PASS,
    simplify_cfg::PASS,
    share_counters::PASS,
    narrow_lanes::PASS,
    remove_dead_code::PASS,
];
