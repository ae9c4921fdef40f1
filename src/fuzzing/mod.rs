//! A kit for fuzzing SPIR-V compilers: a generator of kernels, a differential check and a reducer.
//!
//! The check takes any [`Pipeline`](crate::Pipeline), so it tests a new pass as well as it tests
//! spirlift's own:
//!
//! ```
//! use spirlift::Pipeline;
//! use spirlift::fuzzing::{Comparison, Generator, Setting};
//!
//! let comparison = Comparison::new(Pipeline::standard());
//! let case = Generator::new().size(4).from_seed(1);
//! assert_eq!(comparison.interpret(&case, Setting::from_seed(1))?, None);
//! # Ok::<(), spirlift::Error>(())
//! ```

mod case;
mod compare;
mod finding;
mod generate;
mod setting;

pub use case::{Case, Input};
pub use compare::Comparison;
pub use finding::{Finding, Symptom};
pub use generate::{Features, Generator};
pub use setting::Setting;

#[cfg(test)]
mod tests;
