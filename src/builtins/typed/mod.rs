//! The typed builder. The library is written with it, and [`crate::typed`] makes it public.

mod control;
mod emitter;
mod lane;
mod library;
mod memory;
mod operators;
mod signature;
mod simd;
mod value;
mod work_item;

pub use control::Values;
pub use emitter::Emitter;
pub use lane::{Bitwise, Float, Int, Lane, Number};
pub use memory::{Ptr, Var};
pub use operators::Operand;
pub use signature::{Output, Parameter, Parameters, function, kernel};
pub use value::Val;

/// Lanes of truth values.
pub type Bool<'e> = Val<'e, bool>;
/// Lanes of `f32`.
pub type F32<'e> = Val<'e, f32>;
/// Lanes of `f64`.
pub type F64<'e> = Val<'e, f64>;
/// Lanes of `i8`.
pub type I8<'e> = Val<'e, i8>;
/// Lanes of `i16`.
pub type I16<'e> = Val<'e, i16>;
/// Lanes of `i32`.
pub type I32<'e> = Val<'e, i32>;
/// Lanes of `i64`.
pub type I64<'e> = Val<'e, i64>;
/// Lanes of `u8`.
pub type U8<'e> = Val<'e, u8>;
/// Lanes of `u16`.
pub type U16<'e> = Val<'e, u16>;
/// Lanes of `u32`.
pub type U32<'e> = Val<'e, u32>;
/// Lanes of `u64`.
pub type U64<'e> = Val<'e, u64>;
