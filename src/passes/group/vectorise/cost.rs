//! Estimates whether a region is faster in vectors.
//!
//! It adds up what [`LANES`] work-items cost one after another and what they cost as a packet, in
//! simple instructions, with each block weighted by its [frequency](super::frequency). The costs of vector
//! arithmetic are the target's. Those below are the same on all targets, and were fitted to the
//! kernels of `bench/` on Zen 3.

use rustc_hash::FxHashSet;

use super::demand::Demand;
use crate::analysis::loops::{LoopId, Structure};
use crate::analysis::uniformity::{Agreement, Shape, Uniformity};
use crate::ir::{Block, Flags, Function, IdMap, Module, Op, Phi, Space, Type, Value};
use crate::target::VectorUnit;

/// The width that costs are worked out for.
const LANES: f32 = 8.0;

/// The bytes of a lane of most values. Narrower ones are taken to cost as much.
const UNIT_BYTES: u32 = 4;

/// What a branch that items take differently costs one item in mispredictions: if it depends on ids,
/// and if it depends on data. A packet pays for masks instead.
const MISPREDICTION: [f32; 2] = [4.0, 14.0];
const MASKING: f32 = 8.0;

/// The same for the exit of a loop, which is mispredicted only once.
const MISPREDICTED_EXIT: f32 = 2.0;

/// What an item loses when its loop must wait for a load from anywhere before it can go on. The lanes
/// of a packet wait together.
const CHASING: f32 = 16.0;

/// What an item loses when it walks down a column alone, and uses a sliver of each cache line.
const COLUMN_WALK: f32 = 8.0;

/// The instructions that could run in each cycle for which an item's loop waits for its last result.
const INSTRUCTIONS_PER_CYCLE: f32 = 2.5;

/// How many times as fast packets must seem where a kernel only streams through its own vectors. Those
/// already fill much of a register, and their shuffles and conversions are cheaper than they look.
const LEAST_GAIN_OVER_OWN_VECTORS: f32 = 1.8;

/// What an atomic costs one item, beyond a plain access.
const ATOMIC: f32 = 3.0;

/// What a packet pays to load, and to store, when it does so once.
const ONCE: [f32; 2] = [2.0, 2.0];

/// What it pays for each register of consecutive values with a masked instruction.
const MASKED: [f32; 2] = [1.0, 6.0];

/// What it pays for each lane: at a constant stride, at any address, and the same under a mask.
const STRIDED: [f32; 2] = [1.5, 2.5];
const SCATTERED: [f32; 2] = [2.5, 5.0];
const UNDER_MASK: [f32; 2] = [5.0, 10.0];

/// What it pays to transpose each 32-bit component of the kernel's own vectors: if it has loaded or
/// will store them as whole registers, and if it does that for each lane.
const TRANSPOSING: [f32; 2] = [4.0, 2.0];

/// What it pays for each lane to store along rows that are a multiple of [`CACHE_WAY_BYTES`] apart.
/// They fall into one set of the first-level cache, and push each other out before a line is full.
const EVICTING: f32 = 16.0;
const CACHE_WAY_BYTES: i64 = 2048;

/// What it pays for each lane to store where it has just gathered from, as a histogram does in a
/// loop. The lanes are packed and taken apart again, and each keeps its own table in the cache.
const UPDATING: f32 = 44.0;

/// What it pays for each lane to make a call or an atomic in turn.
const IN_TURN: f32 = 7.0;

/// What the lanes of a packet are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lanes {
    /// Work-items, in rows that are known to be only a packet or two long.
    ShortRows,
    LongRows,
    /// The iterations of a loop.
    Iterations,
}

/// A region, with its vectors split, and what is known about it.
pub(super) struct Model<'a> {
    pub(super) module: &'a Module,
    pub(super) function: &'a Function,
    pub(super) structure: &'a Structure,
    pub(super) uniformity: &'a Uniformity,
    pub(super) vectors: &'a VectorUnit,
}

/// How a memory access or call is done for a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Access {
    Once,
    Consecutive,
    Strided,
    Scattered,
    InTurn,
}

/// The instructions that one item runs in each block, before its vectors are split.
pub(super) fn scalar_work(function: &Function, vectors: &VectorUnit) -> IdMap<Block, f32> {
    let cost = |&value: &Value| {
        let inst = &function[value];
        match inst.op {
            Op::PtrAdd | Op::Bitcast | Op::Trunc | Op::Extract(0) => 0.25,
            Op::Build => inst.ty.lanes() as f32 / 2.0,
            op => inst.ty.bytes().div_ceil(vectors.register_bytes).max(1) as f32 * slowness(op),
        }
    };
    let mut work = IdMap::with_capacity(function.block_capacity());
    for block in function.blocks() {
        work[block] = 1.0 + function[block].insts.iter().map(cost).sum::<f32>();
    }
    work
}

/// How many simple instructions one of these takes, on scalars.
fn slowness(op: Op) -> f32 {
    match op {
        Op::FDiv | Op::Sqrt => 6.0,
        Op::SDiv | Op::UDiv | Op::SRem | Op::URem => 12.0,
        _ => 1.0,
    }
}

impl Model<'_> {
    pub(super) fn shape(&self, value: Value) -> Shape {
        self.uniformity.shape(value)
    }

    pub(super) fn moved_type(&self, access: Value) -> Type {
        let inst = &self.function[access];
        if inst.ty.is_void() {
            inst.args.get(1).map_or(Type::VOID, |&stored| self.function.ty(stored))
        } else {
            inst.ty
        }
    }

    /// How an instruction that is not pure is done.
    pub(super) fn access(&self, value: Value) -> Access {
        let inst = &self.function[value];
        let ty = self.moved_type(value);
        match (inst.op, inst.args.first().and_then(|&address| self.shape(address).stride())) {
            (Op::Load(_) | Op::Store(_) | Op::Atomic(..), Some(0)) | (Op::Fence(..), _) => {
                Access::Once
            }
            (Op::Load(_) | Op::Store(_), Some(stride)) if stride == i64::from(ty.bytes()) => {
                Access::Consecutive
            }
            (Op::Load(_) | Op::Store(_), Some(_)) => Access::Strided,
            (Op::Load(_) | Op::Store(_), None) => Access::Scattered,
            _ if self.shape(value).is_uniform() => Access::Once,
            _ => Access::InTurn,
        }
    }

    /// How many times as fast packets are as single items, given the work of one item.
    pub(super) fn gain(&self, scalar_work: &IdMap<Block, f32>, lanes: Lanes) -> f32 {
        let (function, runs) = (self.function, self.frequencies(lanes));
        let chased = self.chased_loads();
        let (mut item_total, mut packet_total) = (0.0, 0.0);
        for block in function.blocks().filter(|&block| !function[block].cold) {
            let (mut item, mut packet) = (scalar_work[block], 1.0);
            if self.uniformity.agreement(block) == Agreement::Divergent {
                item += match self.some_items_leave(block) {
                    true => MISPREDICTED_EXIT,
                    false => MISPREDICTION[usize::from(self.branches_on_data(block))],
                };
                packet += MASKING;
            }
            for &value in &function[block].insts {
                item += self.extra_scalar_cost(value, block, lanes);
                item += if chased.contains(&value) { CHASING } else { 0.0 };
                packet += self.packet_cost(value, block);
            }
            if let Some(id) = self.structure.loops.headed_by(block) {
                item += self.waiting(id, scalar_work);
            }
            item_total += item * runs[block].item;
            packet_total += packet * runs[block].packet;
        }
        let margin = if self.streams_own_vectors() { LEAST_GAIN_OVER_OWN_VECTORS } else { 1.0 };
        item_total * LANES / packet_total / margin
    }

    /// What one item loses in each iteration of a loop by waiting for the iteration before.
    fn waiting(&self, id: LoopId, scalar_work: &IdMap<Block, f32>) -> f32 {
        let (function, found) = (self.function, &self.structure.loops[id]);
        if !found.is_innermost {
            return 0.0;
        }
        // A counter runs ahead, and so does all that follows only from counters.
        let is_counter = |phi: &&Phi| {
            let next = &function[phi.input(found.latches[0]).unwrap_or(phi.value)];
            matches!(next.op, Op::Add | Op::PtrAdd) && self.shape(next.args[1]).is_uniform()
        };
        let counters: FxHashSet<Value> =
            function[found.header].phis.iter().filter(is_counter).map(|phi| phi.value).collect();
        let waits = |value| self.shape(value) == Shape::Varying && !counters.contains(&value);
        let blocks = self.structure.loops.blocks(id);
        let cycles = Demand::new(function, blocks, |value| f32::from(waits(value))).recurrence;
        let work: f32 = blocks.iter().map(|&block| scalar_work[block]).sum();
        (cycles as f32 * INSTRUCTIONS_PER_CYCLE - work).max(0.0)
    }

    /// Whether items only go, with no mask, through a buffer's consecutive vectors.
    fn streams_own_vectors(&self) -> bool {
        let impure = self.function.insts().filter(|&value| !self.function.op(value).is_pure());
        let mut moving = impure.filter(|&value| self.access(value) != Access::Once).peekable();
        moving.peek().is_some()
            && !self.uses_local_memory()
            && self.function.blocks().all(|block| self.uniformity.is_reached_by_all(block))
            && moving
                .all(|it| self.access(it) == Access::Consecutive && self.moved_type(it).is_vector())
    }

    pub(super) fn uses_local_memory(&self) -> bool {
        let mut impure =
            self.function.insts().map(|it| &self.function[it]).filter(|it| !it.op.is_pure());
        impure.any(|inst| {
            inst.args.first().is_some_and(|&it| self.function.ty(it).space() == Some(Space::Local))
        })
    }

    /// Whether a wide packet would push its own lines out of the first-level cache in these blocks
    /// of a loop: it has tables for each lane, or rows that all fall into one set.
    pub(super) fn crowds_the_cache(&self, blocks: &[Block]) -> bool {
        let crowds = |value: Value, block| match self.access(value) {
            Access::Strided => self.shares_a_set(value),
            access => access == Access::Scattered && self.updates_in_a_loop(value, block),
        };
        blocks.iter().any(|&block| {
            let mut insts = self.function[block].insts.iter();
            insts.any(|&value| !self.function.op(value).is_pure() && crowds(value, block))
        })
    }

    fn shares_a_set(&self, access: Value) -> bool {
        self.shape(self.function[access].args[0])
            .stride()
            .is_some_and(|it| it % CACHE_WAY_BYTES == 0)
    }

    /// The scattered loads on which the exit of their own loop depends.
    fn chased_loads(&self) -> FxHashSet<Value> {
        let (function, loops) = (self.function, &self.structure.loops);
        let mut needed = FxHashSet::default();
        for id in loops.ids().filter(|&id| loops[id].is_innermost && self.is_divergent(id)) {
            let mut in_loop = FxHashSet::<Value>::default();
            for &block in loops.blocks(id).iter().rev() {
                if self.some_items_leave(block) {
                    in_loop.extend(function[block].terminator.operands());
                }
                for &value in function[block].insts.iter().rev() {
                    if in_loop.contains(&value) {
                        in_loop.extend(&function[value].args);
                        needed.insert(value);
                    }
                }
            }
        }
        needed.retain(|&it| function.op(it).reads() && self.access(it) == Access::Scattered);
        needed
    }

    /// Whether a block's branch takes some items out of its loop, and leaves others in.
    pub(super) fn some_items_leave(&self, block: Block) -> bool {
        let (loops, targets) =
            (&self.structure.loops, self.function[block].terminator.successors());
        self.uniformity.agreement(block) == Agreement::Divergent
            && loops.of(block).is_some_and(|id| targets.iter().any(|&to| !loops.contains(id, to)))
    }

    pub(super) fn is_divergent(&self, id: LoopId) -> bool {
        self.uniformity.flow(self.structure.loops[id].header).heads_divergent_loop
    }

    fn callee_size(&self, value: Value) -> f32 {
        self.function
            .op(value)
            .callee()
            .and_then(|id| self.module.function(id))
            .map_or(0.0, |callee| callee.size() as f32)
    }

    fn extra_scalar_cost(&self, value: Value, block: Block, lanes: Lanes) -> f32 {
        let inst = &self.function[value];
        let in_loop = self.structure.loops.of(block).is_some() && lanes != Lanes::Iterations;
        match inst.op {
            Op::Load(_) | Op::Store(_) if in_loop && self.access(value) == Access::Consecutive => {
                if inst.flags.contains(Flags::SPECULATIVE) {
                    0.0
                } else {
                    // The kernel's own vectors are less of a sliver.
                    COLUMN_WALK / self.moved_type(value).lanes() as f32
                }
            }
            Op::Atomic(..) => ATOMIC,
            _ => self.callee_size(value),
        }
    }

    fn packet_cost(&self, value: Value, block: Block) -> f32 {
        let inst = &self.function[value];
        let registers = |ty: Type| {
            ty.bytes().max(UNIT_BYTES) as f32 * LANES / self.vectors.register_bytes as f32
        };
        if inst.op.is_pure() {
            let by_item = matches!(inst.op, Op::Shl | Op::LShr | Op::AShr | Op::Rotl)
                && !self.shape(inst.args[1]).is_uniform();
            return match inst.op {
                _ if self.shape(value) != Shape::Varying => 1.0,
                Op::PtrAdd | Op::Build | Op::Bitcast => 0.0,
                _ if by_item => self.vectors.costs.shift_by_lane * registers(inst.ty),
                op => registers(inst.ty) * self.vectors.costs.of(op, inst.ty),
            };
        }
        let masked = !self.uniformity.is_reached_by_all(block);
        let (direction, ty) = (usize::from(inst.op.writes()), self.moved_type(value));
        let is_masked = masked && !inst.flags.contains(Flags::SPECULATIVE);
        let has_masked_form = self.vectors.masks_memory && !ty.is_vector() && ty.bytes() >= 4;
        let (access, components) =
            (self.access(value), ty.lanes() * ty.element().bytes().div_ceil(4) as usize);
        let transposing = match access {
            _ if !ty.is_vector() => 0.0,
            Access::Once | Access::InTurn => 0.0,
            _ => TRANSPOSING[usize::from(access != Access::Consecutive)] * components as f32,
        };
        transposing
            + match access {
                Access::Once => ONCE[direction],
                Access::Consecutive if !is_masked => registers(ty),
                Access::Consecutive if has_masked_form => MASKED[direction] * registers(ty),
                Access::Consecutive => registers(ty) + LANES,
                Access::Strided | Access::Scattered if masked => UNDER_MASK[direction] * LANES,
                Access::Strided if self.evicts_its_neighbours(value, block) => EVICTING * LANES,
                Access::Strided => STRIDED[direction] * LANES,
                Access::Scattered if self.updates_in_a_loop(value, block) => UPDATING * LANES,
                Access::Scattered => SCATTERED[direction] * LANES,
                Access::InTurn => (IN_TURN + self.callee_size(value)) * LANES,
            }
    }

    fn updates_in_a_loop(&self, access: Value, block: Block) -> bool {
        /// How many instructions before the store the load may be.
        const NEAR: usize = 8;
        let (function, inst) = (self.function, &self.function[access]);
        let loads_it = |&other: &Value| {
            matches!(function.op(other), Op::Load(_)) && function[other].args[0] == inst.args[0]
        };
        let earlier = function[block].insts.iter().rev().skip_while(|&&it| it != access);
        inst.op.writes()
            && self.structure.loops.of(block).is_some()
            && earlier.take(NEAR).any(loads_it)
    }

    fn evicts_its_neighbours(&self, access: Value, block: Block) -> bool {
        let inst = &self.function[access];
        inst.op.writes() && self.structure.loops.of(block).is_some() && self.shares_a_set(access)
    }

    /// The varying 32-bit values that go round a loop, and all that it holds throughout: those, the
    /// ones that it only reads, and its masks.
    pub(super) fn pressure(&self, id: LoopId) -> (f32, f32) {
        const MASKS: f32 = 1.5;
        let (function, loops) = (self.function, &self.structure.loops);
        let units = |value: Value| match self.shape(value) {
            // Twice as many bytes or shorts as words fit a register.
            Shape::Varying => function.ty(value).bytes().max(2) as f32 / UNIT_BYTES as f32,
            _ => 0.0,
        };
        let carried: f32 = function[loops[id].header].phis.iter().map(|phi| units(phi.value)).sum();
        let blocks = || loops.blocks(id).iter().map(|&block| &function[block]);
        let mut seen: FxHashSet<Value> = blocks().flat_map(|block| block.values()).collect();
        let used = blocks().flat_map(|block| &block.insts).flat_map(|&it| &function[it].args);
        let read: f32 = used.filter(|&&value| seen.insert(value)).map(|&value| units(value)).sum();
        (carried, carried + read + if self.is_divergent(id) { MASKS } else { 0.0 })
    }
}
