//! From one work-item to a range of work-groups.

pub(crate) mod bound_local_accesses;
pub(crate) mod combine_accesses;
pub(crate) mod expand_queries;
pub(crate) mod item_loops;
pub(crate) mod lower_fences;
pub(crate) mod lower_local_atomics;
pub(crate) mod move_large_slots;
pub(crate) mod narrow_lanes;
pub(crate) mod pack_sub_groups;
pub(crate) mod privatise_atomics;
pub(crate) mod split_barriers;
pub(crate) mod unroll_rows;
pub(crate) mod vectorise;
pub(crate) mod vectorise_loops;
pub(crate) mod version_kernels;
pub(crate) mod wrap_entry;

#[cfg(test)]
mod row_tests;
#[cfg(test)]
mod tests;
