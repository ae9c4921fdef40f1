//! An OpenCL 3.0 CPU driver for the standard ICD loader, over spirlift's public API.
//!
//! `table.rs` lists every entry point and the function behind it. Those functions are safe Rust:
//! `boundary` turns C's pointers into checked types on the way in, and results and panics into
//! error codes on the way out. `scheduler` orders and runs commands.

#![cfg(unix)]

mod boundary;
mod context;
mod device;
mod device_queue;
mod event;
mod kernel;
mod memory;
mod platform;
mod program;
mod queue;
mod sampler;
mod scheduler;
mod table;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use boundary::exports::{
    clGetExtensionFunctionAddress, clGetPlatformInfo, clIcdGetPlatformIDsKHR,
};
use opencl_sys::cl_int;

/// A failure is one of the API's error codes.
type Result<T = ()> = std::result::Result<T, cl_int>;

/// Fails with `code` unless the condition holds.
fn require(condition: bool, code: cl_int) -> Result {
    if condition { Ok(()) } else { Err(code) }
}

/// Takes a lock. A panic that was caught at the boundary must not fail every later call.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
