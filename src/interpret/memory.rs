//! Memory as separate allocations.
//!
//! The high bits of an address are the number of its allocation, so a pointer keeps its meaning
//! through integers, vectors and memory. An allocation starts in the middle of its range of
//! addresses, so a stray pointer on either side still names it.

use super::undefined::{Origin, UNREAD};
use crate::error::{Error, Result};
use crate::ir::{FuncId, GlobalId, IdMap, Module, SlotId, Space};
use crate::services::KernelMemory;

const OFFSET_BITS: u32 = 40;
const MIDDLE: u64 = 1 << (OFFSET_BITS - 1);

/// The most bytes that the interpreter holds besides the caller's buffers.
const CAPACITY: u64 = 1 << 30;

/// What an allocation is charged beyond its bytes, which also bounds their number.
const OVERHEAD: u64 = 128;

/// The lowest numbers are kept for buffers, so that their addresses do not depend on the module.
const BUFFER_NUMBERS: usize = 64;

/// What an allocation holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Owner {
    /// Null, or memory that was released.
    Nothing,
    /// A buffer, local memory or aggregate, by the first argument that refers to it.
    Argument(usize),
    Variable(GlobalId),
    Slot(FuncId, SlotId),
    /// A part of the launch ABI.
    Launch(&'static str),
}

#[derive(Debug)]
pub(crate) struct Allocation {
    pub(crate) bytes: Vec<u8>,
    pub(crate) space: Space,
    pub(crate) owner: Owner,
    pub(crate) writable: bool,
    /// The origin of each byte. While it is empty, no byte has been written.
    origins: Vec<Origin>,
}

#[derive(Debug)]
pub(crate) struct Memory {
    allocations: Vec<Allocation>,
    /// The numbers to use next, last first.
    free: Vec<usize>,
    /// How many numbers outlive a launch.
    lasting: usize,
    lasting_bytes: u64,
    used_bytes: u64,
    /// What each byte of new memory holds.
    pub(super) fresh: u8,
}

/// The allocation number and the offset that make up an address.
pub(crate) fn split(address: u64) -> (usize, i64) {
    let offset = (address & ((1 << OFFSET_BITS) - 1)) as i64 - MIDDLE as i64;
    ((address >> OFFSET_BITS) as usize, offset)
}

impl Allocation {
    const NOTHING: Self = Self {
        bytes: Vec::new(),
        space: Space::Generic,
        owner: Owner::Nothing,
        writable: false,
        origins: Vec::new(),
    };
}

impl Memory {
    /// Memory that holds a module's variables, and their addresses.
    pub(super) fn with_variables(module: &Module) -> Result<(Self, IdMap<GlobalId, u64>)> {
        let allocations = (0..=BUFFER_NUMBERS).map(|_| Allocation::NOTHING).collect();
        let mut memory = Self {
            allocations,
            free: Vec::new(),
            lasting: 0,
            lasting_bytes: 0,
            used_bytes: 0,
            fresh: 0,
        };
        let mut addresses = IdMap::default();
        for (id, global) in module.globals() {
            addresses[id] = memory.allocate(global.size, global.space, Owner::Variable(id))?;
        }
        for (id, global) in module.globals() {
            let allocation = memory.allocation_mut(addresses[id]);
            allocation.writable = global.space != Space::Constant;
            allocation.bytes[..global.init.len()].copy_from_slice(&global.init);
            for relocation in &global.relocations {
                let pointer = addresses[relocation.target].wrapping_add_signed(relocation.addend);
                allocation.bytes[relocation.offset as usize..][..8]
                    .copy_from_slice(&pointer.to_le_bytes());
            }
        }
        (memory.lasting, memory.lasting_bytes) = (memory.allocations.len(), memory.used_bytes);
        memory.end_launch();
        Ok((memory, addresses))
    }

    /// Releases everything but the variables.
    pub(super) fn end_launch(&mut self) {
        self.allocations.truncate(self.lasting);
        self.allocations[..=BUFFER_NUMBERS].fill_with(|| Allocation::NOTHING);
        self.free = (1..=BUFFER_NUMBERS).rev().collect();
        self.used_bytes = self.lasting_bytes;
    }

    /// Counts bytes against the capacity.
    pub(super) fn charge(&mut self, bytes: u64) -> Result<()> {
        if bytes > CAPACITY - self.used_bytes {
            return Err(Error::limit("the interpreter would need more than 1 GiB of memory"));
        }
        self.used_bytes += bytes;
        Ok(())
    }

    /// Adds fresh bytes, and gives their address.
    pub(super) fn allocate(&mut self, size: u64, space: Space, owner: Owner) -> Result<u64> {
        self.charge(size.saturating_add(OVERHEAD))?;
        Ok(self.adopt(vec![self.fresh; size as usize], space, owner))
    }

    /// Adds these bytes until the launch ends, and gives their address.
    pub(super) fn adopt(&mut self, bytes: Vec<u8>, space: Space, owner: Owner) -> u64 {
        let number = self.free.pop().unwrap_or_else(|| {
            self.allocations.push(Allocation::NOTHING);
            self.allocations.len() - 1
        });
        self.allocations[number] =
            Allocation { bytes, space, owner, writable: true, origins: Vec::new() };
        (number as u64) << OFFSET_BITS | MIDDLE
    }

    /// Undoes [`allocate`](Self::allocate).
    pub(super) fn release(&mut self, address: u64) {
        let released = std::mem::replace(self.allocation_mut(address), Allocation::NOTHING);
        self.used_bytes -= released.bytes.len() as u64 + OVERHEAD;
        self.free.push(split(address).0);
    }

    /// The allocation that an address is in or near.
    pub(crate) fn allocation(&self, address: u64) -> &Allocation {
        let (all, number) = (self.allocations.as_slice(), split(address).0);
        &all[if number < all.len() { number } else { 0 }]
    }

    pub(super) fn allocation_mut(&mut self, address: u64) -> &mut Allocation {
        let (all, number) = (self.allocations.as_mut_slice(), split(address).0);
        &mut all[if number < all.len() { number } else { 0 }]
    }

    /// The bytes at an address, if they all lie in its allocation.
    pub(crate) fn bytes(&self, address: u64, size: u64) -> Option<&[u8]> {
        let start = usize::try_from(split(address).1).ok()?;
        self.allocation(address).bytes.get(start..start.checked_add(size as usize)?)
    }

    /// The bytes at an address, if they all lie in its allocation and may be changed.
    pub(super) fn bytes_mut(&mut self, address: u64, size: u64) -> Option<&mut [u8]> {
        let start = usize::try_from(split(address).1).ok()?;
        let allocation = self.allocation_mut(address);
        let bytes = allocation.bytes.get_mut(start..start.checked_add(size as usize)?);
        bytes.filter(|_| allocation.writable)
    }

    /// The origins of some bytes. There are none for memory that the host initialises.
    pub(super) fn origins_mut(&mut self, address: u64, size: u64) -> &mut [Origin] {
        let is_inside = self.bytes(address, size).is_some();
        let allocation = self.allocation_mut(address);
        if !(is_inside
            && allocation.writable
            && matches!(allocation.space, Space::Private | Space::Local))
        {
            return &mut [];
        }
        allocation.origins.resize(allocation.bytes.len(), UNREAD);
        &mut allocation.origins[split(address).1 as usize..][..size as usize]
    }

    /// Makes an allocation as it was when it was new.
    pub(super) fn renew(&mut self, address: u64) {
        let (fresh, allocation) = (self.fresh, self.allocation_mut(address));
        allocation.bytes.fill(fresh);
        allocation.origins.clear();
    }
}

impl KernelMemory for Memory {
    fn byte(&self, address: u64) -> Option<u8> {
        self.bytes(address, 1).map(|bytes| bytes[0])
    }
}
