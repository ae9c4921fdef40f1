//! What one copy of some code asks of the processor, which tells how many to run in lockstep.
//!
//! Each copy is a *chain* of dependent instructions. More chains hide more latency, until their
//! values no longer fit the registers.

use rustc_hash::FxHashMap;

use crate::ir::{Block, Function, Op, Value};
use crate::target::{VectorUnit, latency};

/// Two vector units can each start a multiplication in every cycle.
const INSTRUCTIONS_PER_CYCLE: f32 = 2.0;

/// What the code only reads can be an operand in memory, so it counts for this much of a register.
const INVARIANT_SHARE: f32 = 0.25;

/// The measures of a loop's body or of a region, with its blocks taken as one line.
#[derive(Debug, Default)]
pub(super) struct Demand {
    /// One for each register that an instruction writes.
    pub(super) instructions: f32,
    /// The most instructions that each need the one before.
    pub(super) longest_chain: u32,
    /// The cycles of the longest path from the phis of the first block back to them.
    pub(super) recurrence: u32,
    /// The most registers that are live at once.
    pub(super) most_live: f32,
}

/// How long after the start of the code a value is ready.
#[derive(Clone, Copy, Default)]
struct Depth {
    instructions: u32,
    /// The cycles since the phis of the first block, if it depends on them.
    cycles: Option<u32>,
}

impl Demand {
    /// `registers` tells how many a value takes in each copy: none, if the copies share it.
    pub(super) fn new(
        function: &Function,
        blocks: &[Block],
        registers: impl Fn(Value) -> f32,
    ) -> Self {
        let values = blocks.iter().flat_map(|&block| function[block].values());
        let values: Vec<Value> = values.collect();
        let positions: FxHashMap<Value, usize> = values.iter().copied().zip(0..).collect();
        let mut operands: Vec<Vec<Value>> = Vec::with_capacity(values.len());
        for data in blocks.iter().map(|&block| &function[block]) {
            operands
                .extend(data.phis.iter().map(|phi| phi.incoming.iter().map(|it| it.1).collect()));
            operands.extend(data.insts.iter().map(|&value| function[value].args.to_vec()));
        }
        let carried = function[blocks[0]].phis.len();
        let mut demand = Self::default();

        // 1. Follow the dependences forwards, and note where each value is last used.
        let mut depths = vec![Depth::default(); values.len()];
        let mut last_uses: Vec<usize> = (0..values.len()).collect();
        let mut invariants: FxHashMap<Value, f32> = FxHashMap::default();
        for (position, &value) in values.iter().enumerate().skip(carried) {
            let mut depth = Depth::default();
            for &operand in &operands[position] {
                let Some(&source) = positions.get(&operand) else {
                    invariants.insert(operand, registers(operand));
                    continue;
                };
                let from_phi = (source < carried && registers(operand) > 0.0).then_some(0);
                depth.instructions = depth.instructions.max(depths[source].instructions);
                depth.cycles = depth.cycles.max(depths[source].cycles).max(from_phi);
                last_uses[source] = last_uses[source].max(position);
            }
            let (op, ty) = (function.op(value), function.ty(value));
            if registers(value) > 0.0 && op != Op::Phi {
                depth.instructions += 1;
                depth.cycles = depth.cycles.map(|cycles| cycles + u32::from(latency(op, ty)));
                demand.instructions += if latency(op, ty) > 0 { registers(value) } else { 0.0 };
            }
            demand.longest_chain = demand.longest_chain.max(depth.instructions);
            depths[position] = depth;
        }
        // 2. What goes round the loop closes a recurrence, and lives to the end.
        for &source in operands[..carried].iter().flatten().filter_map(|it| positions.get(it)) {
            demand.recurrence = demand.recurrence.max(depths[source].cycles.unwrap_or(0));
            last_uses[source] = values.len();
        }
        // 3. Count the live registers after each instruction.
        let mut freed = vec![0.0; values.len() + 1];
        let mut live = INVARIANT_SHARE * invariants.values().sum::<f32>();
        for (position, &value) in values.iter().enumerate() {
            freed[last_uses[position]] += registers(value);
            live += registers(value) - freed[position];
            demand.most_live = demand.most_live.max(live);
        }
        demand
    }

    /// Whether so many chains keep all their values in registers.
    pub(super) fn fits(&self, chains: usize, vectors: &VectorUnit) -> bool {
        chains as f32 * self.most_live <= vectors.registers as f32
    }

    /// The most chains that fit, and that all run while one of them waits for its recurrence.
    pub(super) fn chains_to_hide_recurrence(&self, vectors: &VectorUnit) -> usize {
        let idle = INSTRUCTIONS_PER_CYCLE * self.recurrence as f32;
        let is_free = |&chains: &usize| chains as f32 * self.instructions <= idle;
        [8, 4, 2].into_iter().filter(is_free).find(|&it| self.fits(it, vectors)).unwrap_or(1)
    }
}
