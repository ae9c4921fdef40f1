//! The text form of the IR, which prints and parses back.
//!
//! ```text
//! spirlift 1
//!
//! kernel "double" @double per_item
//!
//! function @double(%data: ptr.global) {
//! start:
//!   %id: i64 = query.global_id.0
//!   %offset: i64 = shl [nuw] %id, 2
//!   %at: ptr.global = ptr_add %data, %offset
//!   %x: f32 = load.4 %at
//!   %twice: f32 = fmul %x, 2.0
//!   store.4 %at, %twice
//!   return
//! }
//! ```
//!
//! A constant has the type of its instruction's result, unless it says otherwise: `5:i64`.

mod body;
mod lexer;
mod parse;
mod print;

pub use parse::parse;

/// The version that the printer writes, and the newest that the parser reads.
const VERSION: u32 = 1;

#[cfg(test)]
mod tests;
