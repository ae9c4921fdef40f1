//! Widens a function that has the form of a region and belongs to no kernel: an outlined loop.

use super::cost::{self, Lanes, Model};
use super::{Refusal, analyse, finish, prepare, widen};
use crate::analysis::loops::{LoopId, Loops, Structure};
use crate::analysis::uniformity::{Among, Uniformity};
use crate::ir::{Block, Function, IdMap, IntCond, Module, Op, Terminator, Type, Value};
use crate::passes::Context;
use crate::passes::scalar::remove_dead_code;

/// How many times a loop is taken to run for each iteration of the one around it.
const TRIPS: f32 = 8.0;

/// A function whose branches outside loops are all uniform, so that it never starts again.
pub(crate) struct Alone {
    function: Function,
    structure: Structure,
    uniformity: Uniformity,
    scalar_work: IdMap<Block, f32>,
}

impl Alone {
    pub(crate) fn new(
        module: &Module,
        mut function: Function,
        context: &Context,
    ) -> Result<Self, Refusal> {
        let scalar_work = cost::scalar_work(&function, context.target.vectors());
        let structure = prepare(&mut function);
        let uniformity =
            analyse(module, &mut function, &structure, Among::Packet { long_rows: true })?;
        Ok(Self { function, structure, uniformity, scalar_work })
    }

    /// The [`lane_by_lane_cost`] of its outermost loop.
    pub(crate) fn lane_by_lane_cost(&self) -> f32 {
        let loops = &self.structure.loops;
        let cost = |id| lane_by_lane_cost(&self.function, loops, &self.uniformity, id);
        loops.ids().next().map_or(0.0, cost)
    }

    /// The best width, if vectors are at least `least_gain` times as fast.
    pub(crate) fn best_width(
        &self,
        module: &Module,
        context: &Context,
        least_gain: f32,
    ) -> Result<usize, Refusal> {
        let Self { function, structure, uniformity, .. } = self;
        let model =
            Model { module, function, structure, uniformity, vectors: context.target.vectors() };
        match context.width {
            Some(width) => Ok(width.into()),
            None if model.gain(&self.scalar_work, Lanes::Iterations) > least_gain => {
                Ok(model.best_width().min(Type::MAX_LANES))
            }
            None => Err("vectors would be slower"),
        }
    }

    pub(crate) fn widen(
        self,
        module: &Module,
        width: usize,
        context: &Context,
    ) -> Result<Function, Refusal> {
        let linearised = finish(module, self.function, &self.structure, &self.uniformity)?;
        let mut widened = widen::widen(&linearised, width, None, context);
        remove_dead_code::run(&mut widened);
        Ok(widened)
    }
}

/// How many accesses one iteration of a loop makes whose lanes are not close together in memory.
pub(crate) fn lane_by_lane_cost(
    function: &Function,
    loops: &Loops,
    lanes: &Uniformity,
    id: LoopId,
) -> f32 {
    let mut cost = 0.0;
    for &block in loops.blocks(id).iter().filter(|&&block| !function[block].cold) {
        let weight = TRIPS.powi((loops.depth(block) - loops[id].depth) as i32);
        for inst in function[block].insts.iter().map(|&value| &function[value]) {
            let ty = match inst.op {
                Op::Load(_) => inst.ty,
                Op::Store(_) => function.ty(inst.args[1]),
                _ => continue,
            };
            let (size, stride) = (u64::from(ty.bytes()), lanes.shape(inst.args[0]).stride());
            cost += weight
                * match stride.map(i64::unsigned_abs) {
                    Some(0) => 0.0,
                    // The kernel's own vectors are transposed, however close they are.
                    Some(stride) if ty.is_vector() && stride == size => 0.5,
                    Some(stride) if !ty.is_vector() && stride <= 2 * size => 0.0,
                    _ => 1.0,
                };
        }
    }
    cost
}

/// Whether a loop is under a test like `get_local_id(0) == 0`.
pub(crate) fn is_for_one_item(
    function: &Function,
    Structure { cfg, dominators, loops, .. }: &Structure,
    items: &Uniformity,
    id: LoopId,
) -> bool {
    const MOST_STEPS: usize = 12;
    let picks_one = |test: Value, truth: bool| {
        let wanted = Op::Icmp(if truth { IntCond::Eq } else { IntCond::Ne });
        let stride = |side: usize| items.shape(function[test].args[side]).stride();
        function.op(test) == wanted && stride(0).zip(stride(1)).is_some_and(|(a, b)| a != b)
    };
    let is_guarded = |block: Block| {
        let &[from] = cfg.predecessors(block) else { return false };
        let Terminator::Branch(cond, yes, _) = function[from].terminator else { return false };
        let truth = block == yes;
        let is_joint = function.op(cond) == if truth { Op::And } else { Op::Or };
        picks_one(cond, truth)
            || (is_joint && function[cond].args.iter().any(|&test| picks_one(test, truth)))
    };
    let above = std::iter::successors(Some(loops[id].header), |&it| dominators.parent(it));
    above.take(MOST_STEPS).any(is_guarded)
}
