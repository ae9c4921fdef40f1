//! Running a kernel: dividing the range into groups, and the groups among threads.

pub(super) mod children;
mod chunks;
pub(super) mod cpus;
pub(super) mod groups;
mod host_memory;
pub(super) mod in_place;
pub(super) mod interpreted;
pub(super) mod pace;
pub(super) mod pool;
pub(super) mod schedule;
pub(super) mod scratch;
pub(super) mod services;
pub(super) mod tallies;
