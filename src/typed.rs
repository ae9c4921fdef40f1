//! Writing functions and kernels in Rust, with typed values, operators and control flow.
//!
//! A [`Val`] stands for a value that the generated code computes. Its lane type is a Rust type
//! parameter, and its number of lanes is known only while building, so one body serves scalars
//! and vectors. An operand with one lane, or a Rust number, is copied to as many lanes as the
//! others have. Mixing other numbers of lanes is a mistake in the calling code, and panics.
//!
//! A [`Routine`] is a function compiled into this process:
//!
//! ```
//! use spirlift::typed::Routine;
//!
//! let sum_of_squares = Routine::<(*const f32, u32), f32>::new(|e, (data, length)| {
//!     let sum = e.var(e.constant(0.0f32));
//!     e.for_each(0, length, 1, |i| {
//!         let x = data.at(i).load();
//!         sum.set(x.mul_add(x, sum.get()));
//!     });
//!     sum.get()
//! })?;
//! let data = [1.0f32, 2.0, 3.0];
//! // SAFETY: the routine reads `length` floats.
//! assert_eq!(unsafe { sum_of_squares.call(data.as_ptr(), 3) }, 14.0);
//! # Ok::<(), spirlift::Error>(())
//! ```
//!
//! [`function`] and [`kernel`] add to a module instead, which
//! [`Program::from_ir`](crate::Program::from_ir) can launch or build into an object.

pub use crate::builtins::typed::*;
pub use crate::runtime::Routine;

#[cfg(doctest)]
#[doc = include_str!("../docs/typed-builder.md")]
struct Manual;
