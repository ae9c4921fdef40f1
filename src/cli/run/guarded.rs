//! Launches native code so that a buffer that is too small gives a message and not a crash.
//!
//! Each buffer is copied to where it ends just before inaccessible pages, and a fault during the
//! launch ends the process with advice. Only the interpreter finds every stray access.

#![expect(unsafe_code, reason = "calls native code")]

use super::argument::Argument;
use crate::error::Result;
use crate::{Arg, Kernel, NdRange};

pub(super) fn launch(kernel: &Kernel, range: &NdRange, arguments: &mut [Argument]) -> Result<()> {
    let copy = |argument: &Argument| match argument {
        Argument::Buffer(array) => Fenced::new(&array.bytes),
        _ => None,
    };
    let mut copies: Vec<_> = arguments.iter().map(copy).collect();
    let mut args: Vec<_> = (arguments.iter_mut().zip(&mut copies))
        .map(|(argument, copy)| {
            copy.as_mut().map_or_else(|| argument.lend(), |copy| Arg::buffer(copy.bytes()))
        })
        .collect();
    report_faults();
    // SAFETY: the user vouches for the kernel by running it, and the process holds nothing else.
    unsafe { kernel.launch(range, &mut args)? };
    drop(args);
    for (argument, copy) in arguments.iter_mut().zip(&mut copies) {
        if let (Argument::Buffer(array), Some(copy)) = (argument, copy) {
            array.bytes.copy_from_slice(copy.bytes());
        }
    }
    Ok(())
}

/// Bytes between two stretches of address space that nothing may touch. They last until the process ends.
struct Fenced(&'static mut [u8]);

impl Fenced {
    fn bytes(&mut self) -> &mut [u8] {
        self.0
    }

    #[cfg(unix)]
    fn new(bytes: &[u8]) -> Option<Self> {
        const FENCE: usize = 64 << 20;
        const LARGEST_PAGE: usize = 64 << 10;
        const ALIGN: usize = 16;
        let open = bytes.len().next_multiple_of(LARGEST_PAGE);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: the mapping is new and never unmapped, and the slice lies in the part made accessible.
        let copy = unsafe {
            let base =
                libc::mmap(std::ptr::null_mut(), open + 2 * FENCE, libc::PROT_NONE, flags, -1, 0);
            if base == libc::MAP_FAILED
                || libc::mprotect(base.add(FENCE), open, libc::PROT_READ | libc::PROT_WRITE) != 0
            {
                return None;
            }
            let start = base.add(FENCE + open - bytes.len().next_multiple_of(ALIGN));
            std::slice::from_raw_parts_mut(start.cast(), bytes.len())
        };
        copy.copy_from_slice(bytes);
        Some(Self(copy))
    }

    #[cfg(not(unix))]
    fn new(_: &[u8]) -> Option<Self> {
        None
    }
}

#[cfg(unix)]
fn report_faults() {
    use std::sync::atomic::{AtomicBool, Ordering};

    extern "C" fn report(_: libc::c_int) {
        const MESSAGE: &str = "error: the kernel touched memory outside its buffers. Is one too small for the range? With --interpret, spirlift names the access.\n";
        static REPORTED: AtomicBool = AtomicBool::new(false);
        // SAFETY: these calls are allowed in a signal handler, and the message is static.
        unsafe {
            while REPORTED.swap(true, Ordering::Relaxed) {
                libc::pause();
            }
            libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
            libc::_exit(crate::cli::WRONG_INPUT.into());
        }
    }
    for signal in [libc::SIGSEGV, libc::SIGBUS] {
        // SAFETY: the handler has the signature that `signal` expects, and never returns.
        unsafe { libc::signal(signal, report as *const () as libc::sighandler_t) };
    }
}

#[cfg(not(unix))]
fn report_faults() {}
