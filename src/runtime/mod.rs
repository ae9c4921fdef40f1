//! Programs and kernels: linking, compiling on demand, and launching on threads.
//!
//! A launch goes through the files in this order:
//!
//! 1. `range` and `argument` check what the user passed.
//! 2. `groups` settles the local size, using the `traits` of the kernel.
//! 3. `variants` finds or compiles the code for it.
//! 4. `schedule` runs the groups, in `chunks`, on the `pool` unless `pace` says that it is brief.

mod argument;
mod axes;
mod children;
mod chunks;
mod float_mode;
mod groups;
mod image;
mod interpreted;
mod kernel;
mod lowered;
mod mapped;
mod options;
mod pace;
mod pipe;
mod pool;
mod program;
mod range;
mod routine;
mod schedule;
mod scratch;
mod services;
mod specialisations;
mod traits;
mod variables;
mod variants;

pub use argument::Arg;
pub use image::ImageLayout;
pub use kernel::Kernel;
pub(crate) use lowered::Lowered;
pub use options::Options;
pub use pipe::Pipe;
pub use pool::default_threads;
pub use program::Program;
pub use range::NdRange;
pub(crate) use range::check_local;
pub use routine::Routine;
pub(crate) use traits::sees_groups;
pub(crate) use variables::is_program_scope;

/// Runs a part of the compiler, whatever stack and floating-point mode the calling thread has.
pub(crate) fn compiling<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(1 << 20, 8 << 20, || float_mode::with_standard_mode(work))
}
