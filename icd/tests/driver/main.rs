//! The driver as C sees it: through its exported entry point and its table, with no loader.

#![cfg(unix)]
#![expect(unsafe_code, reason = "the tests are the driver's C caller")]

#[macro_use]
mod support;

mod buffers;
mod command_buffers;
#[cfg(target_os = "linux")]
mod cycles;
mod device_queues;
mod events;
mod hazards;
mod images;
mod kernels;
mod language;
mod pipes;
mod platform;
mod process;
mod programs;
mod sub_devices;
mod unified_memory;
