//! Pipes, as kernels and hosts both see them.
//!
//! In the IR a pipe is a global pointer to a ring of slots, and a reservation is an `i64`. Two
//! counters give out positions, one to writers and one to readers. Position `p` is slot
//! `p % capacity` on lap `p / capacity`. Each commit adds 1 to a slot's state, so on lap `n` the
//! slot may be written when that is `2n`, and read when it is `2n + 1`. Nobody waits for anybody,
//! so work-items that run in lockstep cannot block each other.

use super::{Space, Type};

named_enum! {
    /// What `pipe` does with the pipe that is its first operand.
    PipeOp {
        /// Takes an `i32` number of packets, and gives a reservation, or all ones if it cannot.
        ReserveRead = "reserve_read",
        /// As `reserve_read`.
        ReserveWrite = "reserve_write",
        /// Takes a reservation, an `i32` index into it, a pointer and an `i32` size. Gives an
        /// `i32`: 0, or -1 if there is no such packet.
        Read = "read",
        /// As `read`.
        Write = "write",
        /// Takes a reservation, and ends it if it is valid.
        Commit = "commit",
        /// Gives the number of packets, as an `i32`.
        Count = "count",
        /// Gives the most packets, as an `i32`.
        Capacity = "capacity",
    }
}

impl PipeOp {
    pub(super) fn accepts(self, result: Type, operands: &[Type]) -> bool {
        match (self, operands) {
            (Self::ReserveRead | Self::ReserveWrite, &[PIPE, Type::I32]) => result == Type::I64,
            (Self::Read | Self::Write, &[PIPE, Type::I64, Type::I32, packet, Type::I32]) => {
                packet.is_ptr() && !packet.is_vector() && result == Type::I32
            }
            (Self::Commit, &[PIPE, Type::I64]) => result.is_void(),
            (Self::Count | Self::Capacity, &[PIPE]) => result == Type::I32,
            _ => false,
        }
    }
}

/// The type of a pipe in the IR.
pub(crate) const PIPE: Type = Type::ptr(Space::Global);

/// The sizes of a pipe, which are also its first two `u64`s. With zeros after them it is empty.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PipeLayout {
    pub(crate) capacity: u32,
    pub(crate) packet_bytes: u32,
}

impl PipeLayout {
    pub(crate) const CAPACITY: u32 = 0;
    pub(crate) const PACKET_BYTES: u32 = 8;
    /// The readers' and the writers' counter each have a cache line.
    pub(crate) const READ_POSITION: u32 = 64;
    pub(crate) const WRITE_POSITION: u32 = 128;
    /// A slot is a `u64` state and then a packet, padded to whole `u64`s.
    pub(crate) const SLOTS: u32 = 192;

    /// The layout, unless a size is 0 or does not fit an `int`.
    pub(crate) fn new(packet_bytes: u64, capacity: u64) -> Option<Self> {
        let fit = |size| i32::try_from(size).ok().filter(|&size| size > 0).map(i32::cast_unsigned);
        Some(Self { capacity: fit(capacity)?, packet_bytes: fit(packet_bytes)? })
    }

    pub(crate) fn header(self) -> [u64; 2] {
        [self.capacity.into(), self.packet_bytes.into()]
    }

    pub(crate) fn slot_bytes(self) -> u64 {
        8 + u64::from(self.packet_bytes).next_multiple_of(8)
    }

    pub(crate) fn bytes(self) -> u64 {
        u64::from(Self::SLOTS) + u64::from(self.capacity) * self.slot_bytes()
    }
}
