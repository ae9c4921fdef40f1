//! The driver as C sees it: through its exported entry point and its table, with no loader.

#![cfg(unix)]
#![expect(unsafe_code, reason = "the tests are the driver's C caller")]

#[macro_use]
mod support;

mod buffers;
mod events;
mod kernels;
mod platform;
mod process;
mod programs;
