//! What the driver needs from the C library.

use std::cell::Cell;
use std::sync::MutexGuard;

use rustc_hash::FxHashMap;

use super::Address;
use super::handle::{REGISTRY, Registered};
use crate::{lock, scheduler};

/// The bytes of physical memory.
pub(crate) fn memory_size() -> u64 {
    // SAFETY: `sysconf` has no requirements.
    let value = |name| u64::try_from(unsafe { libc::sysconf(name) }).unwrap_or(0);
    value(libc::_SC_PHYS_PAGES) * value(libc::_SC_PAGESIZE)
}

/// Asks for huge pages under a large buffer, which saves page faults and TLB misses.
pub(super) fn prefer_huge_pages(start: Address, size: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    let first = start.number().next_multiple_of(HUGE_PAGE);
    let length = (start.number() + size).saturating_sub(first) / HUGE_PAGE * HUGE_PAGE;
    if length > 0 {
        #[cfg(target_os = "linux")]
        // SAFETY: the pages are ours, and this advice changes none of their contents.
        unsafe {
            libc::madvise(Address::from_number(first).pointer(), length, libc::MADV_HUGEPAGE)
        };
    }
}

type Locks = (scheduler::Paused, MutexGuard<'static, FxHashMap<Address, Registered>>);

thread_local! {
    static HELD_ACROSS_FORK: Cell<Option<Locks>> = const { Cell::new(None) };
}

/// Makes `fork` wait until no thread is inside the driver's global state, so that the child gets
/// a sound copy of it. Call it once.
pub(crate) fn prepare_for_forks() {
    extern "C" fn before() {
        let _ =
            HELD_ACROSS_FORK.try_with(|held| held.set(Some((scheduler::pause(), lock(&REGISTRY)))));
    }
    extern "C" fn in_parent() {
        let _ = HELD_ACROSS_FORK.try_with(Cell::take);
    }
    extern "C" fn in_child() {
        if let Ok(Some((paused, registry))) = HELD_ACROSS_FORK.try_with(Cell::take) {
            drop(registry);
            paused.resume_in_child();
        }
    }
    // SAFETY: the handlers stay loaded, since the library is linked never to be unloaded.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}
