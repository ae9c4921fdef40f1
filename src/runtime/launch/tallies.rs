//! Each thread's copies of the buffers that a kernel only counts into.
//!
//! A copy starts as the identity of its operation. When a thread has run its last group, it applies
//! each counter that has changed to the buffer, with a real atomic: other launches may be counting
//! there too. See `passes/group/privatise_atomics.rs`.

use std::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64, Ordering::Relaxed};

use crate::analysis::tallies::Tally;
use crate::error::{Error, Result};
use crate::ir::{AtomicOp, Type};

/// Clearing and reading a copy of this size takes less time than a launch does.
const ALWAYS_COPIED: u64 = 4 << 10;

/// A larger copy would not stay in a core's cache, and threads seldom meet in so many counters.
const LARGEST_COPY: u64 = 4 << 20;

/// The bytes of copies that take as long as the atomics of one work-item, without and with a loop.
const BYTES_PER_ITEM: [u64; 2] = [8, 128];

/// Whether a launch should copy a tally of this size.
pub(crate) fn copying_pays(bytes: usize, items: u64, loops: bool, threads: usize) -> bool {
    let saved = items.saturating_mul(BYTES_PER_ITEM[usize::from(loops)]) / threads as u64;
    bytes as u64 <= saved.clamp(ALWAYS_COPIED, LARGEST_COPY)
}

/// A buffer that is copied.
pub(crate) struct Counters {
    pub(crate) tally: Tally,
    /// Where its address is in the block of arguments.
    pub(crate) offset: usize,
    pub(crate) bytes: usize,
}

/// What the threads of one launch make their copies from.
pub(crate) struct Tallies {
    /// The block of arguments, with the addresses of the real buffers.
    pub(crate) arguments: Vec<u8>,
    pub(crate) buffers: Vec<Counters>,
}

/// One thread's copies.
pub(super) struct Copies<'a> {
    tallies: &'a Tallies,
    words: Vec<Vec<u64>>,
    /// The block of arguments with the addresses of the copies, or nothing while those are unused.
    arguments: Vec<u8>,
}

impl<'a> Copies<'a> {
    pub(super) fn reserve(tallies: &'a Tallies) -> Result<Self> {
        let mut words = vec![Vec::new(); tallies.buffers.len()];
        for (copy, Counters { bytes, .. }) in words.iter_mut().zip(&tallies.buffers) {
            let refused = |_| Error::limit(format!("cannot allocate {bytes} bytes of counters"));
            copy.try_reserve_exact(bytes.div_ceil(8)).map_err(refused)?;
        }
        Ok(Self { tallies, words, arguments: Vec::new() })
    }

    /// The address of a block of arguments that leads to the copies.
    pub(super) fn arguments(&mut self) -> usize {
        if self.arguments.is_empty() {
            self.arguments.clone_from(&self.tallies.arguments);
            for (copy, buffer) in self.words.iter_mut().zip(&self.tallies.buffers) {
                copy.clear();
                copy.resize(buffer.bytes.div_ceil(8), identities(buffer.tally));
                let address = copy.as_mut_ptr().expose_provenance() as u64;
                self.arguments[buffer.offset..][..8].copy_from_slice(&address.to_ne_bytes());
            }
        }
        self.arguments.as_ptr().expose_provenance()
    }

    /// Combines the copies into the buffers, if they were used since the last time.
    ///
    /// # Safety
    /// If they were, the buffers must still be valid, and aligned for their counters.
    #[expect(unsafe_code, reason = "finishes the atomics of native code")]
    pub(super) unsafe fn hand_in(&mut self) {
        if std::mem::take(&mut self.arguments).is_empty() {
            return;
        }
        for (copy, &Counters { tally, offset, bytes }) in
            self.words.iter().zip(&self.tallies.buffers)
        {
            let start: u64 = bytemuck::pod_read_unaligned(&self.tallies.arguments[offset..][..8]);
            let (untouched, size) = (identities(tally), tally.ty.bytes() as usize);
            for (position, &word) in copy.iter().enumerate().filter(|it| *it.1 != untouched) {
                for within in (0..8).step_by(size) {
                    let (at, mask) = (8 * position + within, tally.ty.scalar().mask());
                    let count = word >> (8 * within) & mask;
                    if count != untouched & mask && at + size <= bytes {
                        // SAFETY: the counter is inside the buffer, for which the caller answers.
                        unsafe { apply(tally, start as usize + at, count) };
                    }
                }
            }
        }
    }
}

/// Eight bytes of counters that would change nothing.
fn identities(Tally { op, ty }: Tally) -> u64 {
    let identity = op.identity(ty.scalar());
    if ty == Type::I32 { identity << 32 | identity } else { identity }
}

/// # Safety
/// The address must be valid and aligned for an atomic of the tally's type.
#[expect(unsafe_code, reason = "finishes the atomics of native code")]
unsafe fn apply(Tally { op, ty }: Tally, address: usize, count: u64) {
    macro_rules! update {
        ($unsigned:ty, $signed:ty) => {{
            let at = std::ptr::with_exposed_provenance_mut::<u8>(address);
            // SAFETY: that is the contract.
            let unsigned = unsafe { <$unsigned>::from_ptr(at.cast()) };
            // SAFETY: the same.
            let signed = unsafe { <$signed>::from_ptr(at.cast()) };
            match op {
                AtomicOp::Add => _ = unsigned.fetch_add(count as _, Relaxed),
                AtomicOp::And => _ = unsigned.fetch_and(count as _, Relaxed),
                AtomicOp::Or => _ = unsigned.fetch_or(count as _, Relaxed),
                AtomicOp::Xor => _ = unsigned.fetch_xor(count as _, Relaxed),
                AtomicOp::UMin => _ = unsigned.fetch_min(count as _, Relaxed),
                AtomicOp::UMax => _ = unsigned.fetch_max(count as _, Relaxed),
                AtomicOp::SMin => _ = signed.fetch_min(count as _, Relaxed),
                AtomicOp::SMax => _ = signed.fetch_max(count as _, Relaxed),
                _ => unreachable!("{op:?} makes no tally"),
            }
        }};
    }
    if ty == Type::I32 { update!(AtomicU32, AtomicI32) } else { update!(AtomicU64, AtomicI64) }
}
