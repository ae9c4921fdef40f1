//! Chooses how many work-items a packet has.
//!
//! Each register of a value is a chain of dependent instructions of its own. A processor needs
//! several chains to hide their latency, and more than fit its registers are spilled. The limits
//! here come from timing the kernels of `bench/` at every width on Zen 3, in both sizes of register.

use super::cost::{Access, Model};
use super::demand::Demand;
use crate::analysis::loops::LoopId;
use crate::analysis::uniformity::Shape;
use crate::ir::{Block, Op, Phi, Value};

/// The most instructions, for all registers together, that a packet's code should have.
const MOST_CODE: usize = 2400;

/// The same for a packet that is widened only to spread its scalar work over more lanes.
const SMALL_CODE: usize = 400;

/// A loop that holds no more values throughout spills only its temporaries, which costs little.
const FEW_HELD: f32 = 3.0;

/// A loop of up to this many instructions is bound by the latency of what it carries.
const SHORT_LOOP: usize = 24;

/// From this length, the processor no longer overlaps a chain with the next packet's.
const LONG_CHAIN: u32 = 36;

/// One long chain gains from three more beside it, unless it has more values live than this.
const MOST_LIVE_IN_A_CHAIN: f32 = 12.0;

/// The ways of a set of the first-level cache.
const CACHE_WAYS: usize = 8;

impl Model<'_> {
    /// It may be twice the lanes that a vector can have, which asks for two packets side by side.
    pub(super) fn best_width(&self) -> usize {
        let loops = &self.structure.loops;
        let is_hot = |block: &Block| !self.function[*block].cold;
        let hot: Vec<Block> = loops.order().iter().copied().filter(is_hot).collect();
        let depth = hot.iter().map(|&block| loops.depth(block)).max().unwrap_or(0);
        let deepest =
            loops.ids().filter(|&id| loops[id].depth == depth && is_hot(&loops[id].header));
        let code = self.code_size(&hot);
        let widths = deepest.map(|id| self.width_for(loops.blocks(id), Some(id), code));
        widths.min().unwrap_or_else(|| self.width_for(loops.order(), None, code))
    }

    /// The best width for the blocks of a loop, or of a region that has none.
    fn width_for(&self, blocks: &[Block], id: Option<LoopId>, code: usize) -> usize {
        let is_hot = |&block: &Block| block == blocks[0] || !self.function[block].cold;
        let blocks: &[Block] = &blocks.iter().copied().filter(is_hot).collect::<Vec<_>>();
        let demand = Demand::new(self.function, blocks, |value| self.registers(value));
        let is_small = self.moves_only_small_numbers(blocks);
        let mut chains = match id {
            _ if is_small => 4,
            Some(id) => self.chains_for_loop(id, blocks, &demand),
            None => chains_for_straight_code(&demand),
        };
        // In narrow registers, that many chains are few lanes for a packet's scalar work.
        let holds_little = id.is_none_or(|id| self.pressure(id).1 <= FEW_HELD);
        let has_room = 2 * chains * code <= SMALL_CODE
            && (demand.fits(2 * chains, self.vectors) || (chains == 2 && holds_little));
        if !self.vectors.is_wide() && (is_small || has_room || chains == 1) {
            chains *= 2;
        }
        if id.is_some_and(|id| !self.is_divergent(id)) {
            chains = chains.max(demand.chains_to_hide_recurrence(self.vectors));
        }
        while chains > 1 && code * chains > MOST_CODE {
            chains /= 2;
        }
        let width = chains * self.vectors.register_bytes as usize / 4;
        if id.is_some() && self.crowds_the_cache(blocks) { width.min(CACHE_WAYS) } else { width }
    }

    /// How many registers a value takes, where one of 32 bits takes one.
    fn registers(&self, value: Value) -> f32 {
        match self.function.ty(value) {
            ty if ty.is_void() || self.shape(value) != Shape::Varying => 0.0,
            // A mask is as wide as what was compared, and an address is an index.
            ty if ty.is_bool() || ty.is_ptr() => 1.0,
            ty => ty.bytes().max(2) as f32 / 4.0,
        }
    }

    fn vector_insts<'a>(&'a self, blocks: &'a [Block]) -> impl Iterator<Item = Value> + 'a {
        let insts = blocks.iter().flat_map(|&block| &self.function[block].insts).copied();
        insts.filter(|&value| {
            let op = self.function.op(value);
            let is_free = matches!(op, Op::PtrAdd | Op::Bitcast | Op::Build);
            self.shape(value) == Shape::Varying && !is_free && !self.function[value].args.is_empty()
        })
    }

    /// About how many instructions one register's worth of a packet takes.
    fn code_size(&self, blocks: &[Block]) -> usize {
        let size = |value: Value| match self.function.op(value).is_pure() {
            true => self.function.ty(value).bytes().div_ceil(4) as usize,
            false if self.access(value) <= Access::Consecutive => 1,
            false => 16,
        };
        self.vector_insts(blocks).map(size).sum()
    }

    fn chains_for_loop(&self, id: LoopId, blocks: &[Block], demand: &Demand) -> usize {
        let (carried, held) = self.pressure(id);
        let registers = self.vectors.registers as f32;
        let size = self.vector_insts(blocks).count();
        let transposes = self.vector_insts(blocks).any(|value| self.function.ty(value).is_vector());
        // A value of 64 bits takes two registers, and so brings a second chain with it.
        let is_long = |phi: &Phi| self.registers(phi.value) > 1.0;
        let is_short = size <= SHORT_LOOP
            && 4.0 * held <= registers
            && demand.fits(4, self.vectors)
            && !transposes
            && !self.function[blocks[0]].phis.iter().any(is_long);
        // Across the branches of a longer loop, the scheduler cannot keep four chains in registers.
        let is_one_chain = blocks.len() <= 2
            && 4.0 * carried <= registers / 2.0
            && 2 * demand.longest_chain >= size.max(SHORT_LOOP) as u32;
        // What a loop only reads can be an operand in memory at little cost.
        let needed = carried + (held - carried) / 4.0;
        if carried > 0.0 && (is_short || is_one_chain) {
            4
        } else if needed <= 0.75 * registers {
            2
        } else {
            1
        }
    }

    /// Whether code is short, and reads and writes consecutive bytes or shorts, of which it takes
    /// more lanes to fill a register.
    fn moves_only_small_numbers(&self, blocks: &[Block]) -> bool {
        let is_access = |&value: &Value| {
            !self.function.op(value).is_pure() && self.access(value) != Access::Once
        };
        let mut accesses = self.vector_insts(blocks).filter(is_access).peekable();
        let is_small =
            |it| self.access(it) == Access::Consecutive && self.moved_type(it).bytes() < 4;
        accesses.peek().is_some()
            && accesses.all(is_small)
            && self.vector_insts(blocks).count() <= SHORT_LOOP
    }
}

fn chains_for_straight_code(demand: &Demand) -> usize {
    let is_one_chain = demand.longest_chain >= LONG_CHAIN
        && demand.instructions <= 4.0 * demand.longest_chain as f32;
    if is_one_chain && demand.most_live <= MOST_LIVE_IN_A_CHAIN { 4 } else { 2 }
}
