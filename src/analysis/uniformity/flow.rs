//! Where work-items are when they disagree at a branch.
//!
//! Items that run together visit blocks in [`Loops::order`]. When they part, the earliest block
//! runs first and the others *wait*. This is the deferral of Moll and Hack's partial
//! linearisation, and the analysis reads divergence off it: items that can be sent to a block
//! where others already wait make that block a join.

use smallvec::SmallVec;

use crate::analysis::loops::Loops;
use crate::ir::Block;

/// A block that items may be waiting at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Waiter {
    rank: u32,
    /// The rank of the latest block that may have sent items there.
    sender: u32,
}

/// The blocks that items may be waiting at, latest first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Waiting(SmallVec<[Waiter; 2]>);

impl Waiting {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn contains(&self, loops: &Loops, block: Block) -> bool {
        self.position(loops.rank(block) as u32).is_ok()
    }

    /// Whether any waiting item was sent by `block` or a later one.
    pub(crate) fn sent_since(&self, loops: &Loops, block: Block) -> bool {
        self.0.iter().any(|waiter| waiter.sender as usize >= loops.rank(block))
    }

    /// The block that runs next if items now go to `targets`.
    pub(crate) fn next(&self, loops: &Loops, targets: &[Block]) -> Option<Block> {
        let earliest = self.0.last().map(|waiter| loops.order()[waiter.rank as usize]);
        targets.iter().copied().chain(earliest).min_by_key(|&block| loops.rank(block))
    }

    pub(super) fn add(&mut self, loops: &Loops, target: Block, sender: Block) {
        self.insert(Waiter { rank: loops.rank(target) as u32, sender: loops.rank(sender) as u32 });
    }

    /// Removes the earliest block, which runs next.
    pub(super) fn pop(&mut self, loops: &Loops) -> Option<Block> {
        self.0.pop().map(|waiter| loops.order()[waiter.rank as usize])
    }

    pub(super) fn merge(&mut self, other: Self) {
        if self.is_empty() {
            *self = other;
        } else {
            other.0.into_iter().for_each(|waiter| self.insert(waiter));
        }
    }

    fn position(&self, rank: u32) -> Result<usize, usize> {
        self.0.binary_search_by(|waiter| rank.cmp(&waiter.rank))
    }

    fn insert(&mut self, waiter: Waiter) {
        match self.position(waiter.rank) {
            Ok(at) => self.0[at].sender = self.0[at].sender.max(waiter.sender),
            Err(at) => self.0.insert(at, waiter),
        }
    }
}

/// Whether the items at a branch go the same way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Agreement {
    /// They always do.
    #[default]
    Uniform,
    /// Nearly all packets do, and nothing visible has happened yet, so one that does not can start
    /// again one item at a time.
    Coherent,
    /// They may part.
    Divergent,
}

/// What is known about the items at one block.
#[derive(Clone, Debug, Default)]
pub(crate) struct Flow {
    /// Where the other items are while the block runs.
    pub(crate) waiting: Waiting,
    pub(crate) agreement: Agreement,
    /// Whether items can arrive by different edges, or from different iterations of a loop.
    pub(crate) is_join: bool,
    /// Whether this is the header of a loop that items leave at different times.
    pub(crate) heads_divergent_loop: bool,
}
