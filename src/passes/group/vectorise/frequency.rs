//! Estimates how often one work-item, and how often a packet, runs each block of a region.
//!
//! Known as static block frequency estimation. An item takes each side of a divergent branch half
//! the time, and a packet takes both. But if the branch depends only on ids and rows are long, most
//! packets fall on one side, as items do.

use super::cost::{Lanes, Model};
use crate::analysis::loops::LoopId;
use crate::analysis::trips;
use crate::analysis::uniformity::{Agreement, Shape};
use crate::ir::{Block, IdMap, Op, Value};

/// How often a loop is taken to run, unless its count is a constant of up to the second number.
const USUAL_TRIPS: usize = 12;
const MOST_COUNTED_TRIPS: usize = 64;

/// Loops inside this many others count as running once.
const DEEPEST: u32 = 6;

/// How much longer a packet stays in a loop than its average item does, when they may differ.
const DIVERGENT_LOOP_WASTE: f32 = 1.3;

/// The same for a search by trial division. Most items find a divisor at once, and a few never do.
const TRIAL_DIVISION_WASTE: f32 = 6.0;

/// How much slower a loop is when what it holds is twice what the registers can.
const SPILLING: f32 = 1.5;

/// The part of a long row that a test of ids lets through. In a reduction's tree it is mostly small.
const SHARE_OF_A_ROW: f32 = 0.3;

/// A number for one work-item, and one for a packet.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Runs {
    pub(super) item: f32,
    pub(super) packet: f32,
}

impl Runs {
    const ONCE: Self = Self { item: 1.0, packet: 1.0 };

    fn with(self, other: Self, op: fn(f32, f32) -> f32) -> Self {
        Self { item: op(self.item, other.item), packet: op(self.packet, other.packet) }
    }

    fn times(self, other: Self) -> Self {
        self.with(other, |a, b| a * b)
    }
}

impl Model<'_> {
    pub(super) fn frequencies(&self, lanes: Lanes) -> IdMap<Block, Runs> {
        let (loops, dominators) = (&self.structure.loops, &self.structure.dominators);
        // 1. How often the body of each loop runs, if the loops around it always reach it.
        let mut trips: IdMap<LoopId, Runs> = IdMap::default();
        for id in loops.ids() {
            let outer = loops[id].parent.map_or(Runs::ONCE, |parent| trips[parent]);
            trips[id] = if loops[id].depth > DEEPEST { outer } else { outer.times(self.trips(id)) };
        }

        // 2. The chance of reaching each block: that of its edges, and at most its dominator's.
        let (mut chances, mut runs) = (IdMap::<Block, Runs>::default(), IdMap::default());
        let is_cooperative = self.uses_local_memory();
        for &block in loops.order() {
            let parent = dominators.parent(block);
            let chance = parent.map_or(Runs::ONCE, |it| chances[block].with(chances[it], f32::min));
            chances[block] = chance;
            runs[block] = loops.of(block).map_or(chance, |id| chance.times(trips[id]));
            let each_way = chance.times(self.chance_of_each_way(block, lanes, is_cooperative));
            for next in self.function[block].terminator.successors() {
                if loops.rank(next) > loops.rank(block) {
                    chances[next] = chances[next].with(each_way, |a, b| a + b);
                }
            }
        }
        runs
    }

    /// Whether items take a block's branch differently because of what they have loaded or computed.
    pub(super) fn branches_on_data(&self, block: Block) -> bool {
        let cond = self.function[block].terminator.operands().first();
        cond.is_some_and(|&cond| self.shape(cond) == Shape::Varying)
    }

    /// Both sides of a uniform branch count in full, since either may be the one that always runs.
    /// So do those of a bounds check, but where items share local memory such a test divides up work.
    fn chance_of_each_way(&self, block: Block, lanes: Lanes, is_cooperative: bool) -> Runs {
        let divides_items = match self.uniformity.agreement(block) {
            Agreement::Divergent => !self.some_items_leave(block),
            Agreement::Coherent => is_cooperative && lanes != Lanes::ShortRows,
            _ => false,
        };
        if !divides_items {
            return Runs::ONCE;
        }
        if self.branches_on_data(block) || lanes == Lanes::ShortRows {
            return Runs { item: 0.5, packet: 1.0 };
        }
        Runs { item: SHARE_OF_A_ROW, packet: SHARE_OF_A_ROW }
    }

    fn trips(&self, id: LoopId) -> Runs {
        let counted = trips::count(self.function, self.structure, id, MOST_COUNTED_TRIPS);
        let item = counted.map_or(USUAL_TRIPS, |trips| trips.count) as f32;
        Runs { item, packet: item * self.waste(id) }
    }

    /// How many times as long a packet takes over a loop as its instructions alone would suggest.
    fn waste(&self, id: LoopId) -> f32 {
        let (function, loops) = (self.function, &self.structure.loops);
        if !loops[id].is_innermost {
            return if self.is_divergent(id) { DIVERGENT_LOOP_WASTE } else { 1.0 };
        }
        let (carried, held) = self.pressure(id);
        let spilling = if held >= 2.0 * self.vectors.registers as f32 { SPILLING } else { 1.0 };
        let insts = || loops.blocks(id).iter().flat_map(|&block| &function[block].insts);
        let divides = |&value: &Value| {
            matches!(function.op(value), Op::SRem | Op::URem | Op::SDiv | Op::UDiv)
                && self.shape(value) == Shape::Varying
        };
        let only_searches = carried == 0.0 && !insts().any(|&it| function[it].has_effect());
        spilling
            * match self.is_divergent(id) {
                true if only_searches && insts().any(divides) => TRIAL_DIVISION_WASTE,
                true => DIVERGENT_LOOP_WASTE,
                false => 1.0,
            }
    }
}
