//! What each fuzz target does with its input. A target panics if it finds a fault.
//!
//! `docs/fuzzing.md` says how to run them.

mod mutate;
pub mod seeds;
pub mod targets;

pub use mutate::mutate;

/// Defines a target's program. Under cargo-fuzz that is libFuzzer. In any other build, it replays
/// the files that it is given.
#[macro_export]
macro_rules! entry {
    ($target:ident) => {
        #[cfg(fuzzing)]
        libfuzzer_sys::fuzz_target!(|bytes: &[u8]| $crate::targets::$target(bytes));

        #[cfg(not(fuzzing))]
        fn main() -> std::io::Result<()> {
            let mut paths = std::env::args_os().skip(1);
            paths.try_for_each(|path| {
                std::fs::read(path).map(|bytes| $crate::targets::$target(&bytes))
            })
        }
    };
}

#[cfg(test)]
mod tests;
