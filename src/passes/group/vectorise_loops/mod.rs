//! Runs neighbouring iterations of a loop in vectors, where that beats neighbouring work-items.
//!
//! Known as loop vectorisation. Code that is written for CPUs has few work-items, each with a loop
//! over consecutive memory. Across items such a loop goes lane by lane, and along itself it does
//! not. The loop is [`outline`]d as a region whose lanes are iterations, and widened like any
//! other. That is right if all that goes round it is counters and [`reductions`], and its accesses
//! have no [`dependences`] within a vector. The loop stays, for the last iterations and for when a
//! check fails.
//!
//! Two rewrites come first, and are undone if no loop is taken. Values kept from [`earlier`]
//! iterations are computed or loaded again, and accesses that together leave no gap, such as the channels of a
//! pixel, are made one.
//!
//! ```text
//! again: %i = phi start: 0, again: %next        start:  %count = and %n, -16
//!        %x = load.4 (%in + 4 * %i)                     branch (%count != 0), prefix, again
//!        store.4 (%out + 4 * %i), %x      =>    prefix: call @k.loop0.x16(0, %count, ...)
//!        %next = add %i, 1                              branch (%count < %n), again, done
//!        branch (%next < %n), again, done       again:  %i = phi start: 0, prefix: %count, ...
//! ```

mod choices;
mod dependences;
mod earlier;
mod outline;
mod prefix;
mod reductions;
#[cfg(test)]
mod tests;

use self::dependences::{Access, Checks};
use self::reductions::Reductions;

use super::combine_accesses;
use super::vectorise::{self, Alone, Refusal};
use crate::analysis::alias::Aliases;
use crate::analysis::counted_loop::CountedLoop;
use crate::analysis::loops::{LoopId, Structure, may_have_cycle};
use crate::analysis::origins::Origins;
use crate::analysis::properties::Properties;
use crate::analysis::uniformity::{Among, Shape, Uniformity};
use crate::error::Result;
use crate::ir::{FuncId, Function, IdMap, Kernel, KernelForm, Module, Op, Space, Value};
use crate::passes::edit::loop_prefix;
use crate::passes::remarks::{counted as count_of, spanning};
use crate::passes::{Context, Pass};

pub(crate) const PASS: Pass =
    Pass::whole_module("vectorise-loops", "Run neighbouring iterations of a loop in vectors", run)
        .known_as("loop vectorisation")
        .requires(Properties::SELF_CONTAINED_KERNELS.union(Properties::NO_BUILTINS))
        .requires(Properties::REDUCIBLE.union(Properties::NO_SWITCHES).union(Properties::SHAPE))
        .breaks(Properties::LEGAL_VECTORS);

/// The most loops of one kernel that are tried.
const MOST_LOOPS: usize = 16;

/// In fewer instructions than this, all iterations together, the call costs what vectors save.
const LEAST_WORK: u64 = 400;

/// How many times as fast vectors must be in a loop whose count each work-item has loaded. Such loops
/// are often short, and then only pay for finding that out.
const LEAST_GAIN_IF_UNEVEN: f32 = 2.0;

/// The narrowest vector that is worth a second loop.
const NARROWEST: usize = 8;

/// A float sum depends on the number of its parts, so that is the same on every target.
const FLOAT_PARTS: usize = 32;

fn run(module: &mut Module, context: &Context) -> Result<()> {
    for position in 0..module.kernels.len() {
        let kernel = &module.kernels[position];
        if kernel.form == KernelForm::PerItem
            && context.width != Some(1)
            && may_have_cycle(&module[kernel.function])
        {
            let kernel = kernel.clone();
            let remarks = module.edit(kernel.function, |function, module| {
                let original = rewrite_loops(function, module, &kernel, context);
                let (remarks, changed) = vectorise_loops(function, module, &kernel, context);
                if let Some(original) = original.filter(|_| !changed) {
                    *function = original;
                }
                remarks
            });
            module.kernels[position].remarks.extend(remarks);
        }
    }
    Ok(())
}

/// A loop, and the function that runs its first iterations.
struct Plan<'a> {
    counted: CountedLoop<'a>,
    reductions: Reductions,
    checks: Checks,
    width: usize,
    callee: FuncId,
    captures: Vec<Value>,
}

/// A kernel, and what is known about it.
struct Planner<'a> {
    function: &'a Function,
    context: &'a Context,
    origins: &'a Origins,
    aliases: Aliases<'a>,
    /// How values differ between neighbouring work-items.
    items: Uniformity,
    /// Whether there are no packets of work-items to compete with.
    has_no_neighbours: bool,
}

impl<'a> Planner<'a> {
    fn new(
        module: &Module,
        function: &'a Function,
        structure: &Structure,
        origins: &'a Origins,
        kernel: &'a Kernel,
        context: &'a Context,
    ) -> Option<Self> {
        Some(Self {
            function,
            context,
            origins,
            aliases: Aliases::new(Some(kernel)).with_origins(origins),
            items: Uniformity::new(module, function, structure, Among::Row)?,
            has_no_neighbours: !vectorise::may_have_packets(context)
                || !function
                    .contains(|op| matches!(op, Op::Query(it, _) if it.varies_within_group())),
        })
    }
}

/// Rewrites the innermost loops that may be taken. If that changes any, it gives the kernel as it was.
fn rewrite_loops(
    function: &mut Function,
    module: &Module,
    kernel: &Kernel,
    context: &Context,
) -> Option<Function> {
    let (structure, defining_blocks) = (Structure::new(function), function.defining_blocks());
    let origins = Origins::new(function);
    let aliases = Aliases::new(Some(kernel)).with_origins(&origins);
    let innermost = structure.loops.ids().filter(|&id| structure.loops[id].is_innermost);
    let rewrites = innermost.take(MOST_LOOPS).filter_map(|id| {
        let counted = CountedLoop::new(function, &structure, &defining_blocks, id)?;
        let accesses = dependences::accesses(module, function, &counted)?;
        let recurrences = earlier::find(function, &counted, aliases, &accesses);
        let interleaved = combine_accesses::has_interleaved(function, &counted, aliases);
        let is_hopeless = reductions::find(function, &counted).is_err() && recurrences.is_empty();
        (!is_hopeless && (interleaved || !recurrences.is_empty())).then_some((
            counted,
            accesses,
            recurrences,
        ))
    });
    let mut rewrites: Vec<_> = rewrites.collect();
    let planner = rewrites
        .first()
        .and_then(|_| Planner::new(module, function, &structure, &origins, kernel, context))?;
    rewrites.retain(|(counted, accesses, _)| planner.cost_to_beat(counted, accesses).is_some());
    let original = rewrites.first().map(|_| function.clone());
    for (counted, _, recurrences) in &rewrites {
        earlier::recompute(function, counted, recurrences, context.small_launch);
        if recurrences.is_empty() {
            combine_accesses::combine_interleaved(function, counted, aliases);
        }
    }
    original
}

/// Gives the remarks, and whether any loop was taken.
fn vectorise_loops(
    function: &mut Function,
    module: &mut Module,
    kernel: &Kernel,
    context: &Context,
) -> (Vec<String>, bool) {
    let (structure, defining_blocks) = (Structure::new(function), function.defining_blocks());
    let origins = Origins::new(function);
    let Some(planner) = Planner::new(module, function, &structure, &origins, kernel, context)
    else {
        return (Vec::new(), false);
    };
    let (mut plans, mut remarks) = (Vec::new(), Vec::new());
    let mut holds_vectors: IdMap<LoopId, bool> = IdMap::default();
    // Inner loops have the first choice.
    for id in structure.loops.ids().rev() {
        if !holds_vectors[id]
            && remarks.len() < MOST_LOOPS
            && let Some(counted) = CountedLoop::new(function, &structure, &defining_blocks, id)
            && let Some(accesses) = dependences::accesses(module, function, &counted)
            && let Some(to_beat) = planner.cost_to_beat(&counted, &accesses)
        {
            let insts = counted.blocks().iter().flat_map(|&block| &function[block].insts);
            let place = spanning(insts.map(|&value| function[value].loc.line));
            let name = format!("{}.loop{}", function.name, plans.len());
            let outcome = planner.plan(module, counted, &accesses, to_beat, name);
            remarks.push(format!("loop{place}: {}", describe(&outcome)));
            holds_vectors[id] = outcome.is_ok();
            plans.extend(outcome);
        }
        if let Some(parent) = structure.loops[id].parent {
            holds_vectors[parent] |= holds_vectors[id];
        }
    }
    for plan in &plans {
        prefix::call_before_loop(function, plan);
    }
    if !plans.is_empty() {
        loop_prefix::restore_shape(function);
    }
    remarks.reverse();
    (remarks, !plans.is_empty())
}

impl Planner<'_> {
    /// How much of a loop a packet of work-items does lane by lane, unless the loop is better left
    /// to such packets whatever its iterations are like.
    fn cost_to_beat(&self, counted: &CountedLoop<'_>, accesses: &[Access]) -> Option<f32> {
        let function = self.function;
        let size: usize = counted.blocks().iter().map(|&it| function[it].insts.len()).sum();
        let is_short = counted.constant_trips(function).is_some_and(|trips| {
            let work = trips.saturating_mul(size as u64);
            trips < NARROWEST as u64 || (counted.is_innermost() && work < LEAST_WORK)
        });
        if is_short || function[counted.header].cold {
            return None;
        }
        if self.has_no_neighbours
            || vectorise::is_for_one_item(function, counted.structure, &self.items, counted.id)
        {
            return Some(f32::INFINITY);
        }
        // Packets interleave a private array by work-item, but not once a call gets its address.
        let is_private = |it: &Access| function.ty(it.address).space() == Some(Space::Private);
        let loops = &counted.structure.loops;
        let cost = vectorise::lane_by_lane_cost(function, loops, &self.items, counted.id);
        (cost > 0.0 && !accesses.iter().any(is_private)).then_some(cost)
    }

    fn plan<'a>(
        &self,
        module: &mut Module,
        counted: CountedLoop<'a>,
        accesses: &[Access],
        to_beat: f32,
        name: String,
    ) -> Result<Plan<'a>, Refusal> {
        let function = self.function;
        let mut insts = counted.blocks().iter().flat_map(|&block| &function[block].insts);
        if insts.any(|&value| matches!(function.op(value), Op::Query(..) | Op::InSpace(_))) {
            return Err("it asks about its work-item");
        }
        let reductions = reductions::find(function, &counted)?;
        let (scalar, captures) = outline::outline(function, &counted, &reductions, name);
        let alone = Alone::new(module, scalar, self.context)?;
        if alone.lane_by_lane_cost() >= to_beat {
            return Err("its iterations are no closer in memory than its work-items");
        }

        let sums_floats = reductions.folds.iter().any(|it| function.ty(it.value.phi).is_float());
        let is_uneven = self.items.shape(counted.limit.bound) == Shape::Varying;
        let least_gain = if is_uneven { LEAST_GAIN_IF_UNEVEN } else { 1.0 };
        let preferred = alone.best_width(module, self.context, least_gain)?;
        let mut width = match (self.context.width, counted.constant_trips(function)) {
            _ if sums_floats => FLOAT_PARTS,
            (None, Some(trips)) => fitting_width(preferred, trips),
            _ => preferred,
        };
        let analyse =
            |width| dependences::analyse(function, &counted, self.aliases, accesses, width);
        let mut checks = analyse(width);
        while checks.is_err() && width > NARROWEST && !sums_floats {
            width /= 2;
            checks = analyse(width);
        }
        let checks = checks?;
        if to_beat.is_finite() && checks.may_well_fail(function, self.origins) {
            return Err(dependences::MAY_MEET);
        }

        let mut widened = alone.widen(module, width, self.context)?;
        outline::combine_parts(&mut widened, function, &reductions);
        loop_prefix::restore_shape(&mut widened);
        let callee = module.add_function(widened);
        Ok(Plan { counted, reductions, checks, width, callee, captures })
    }
}

/// The widest vector that leaves at most a sixteenth of the iterations over.
fn fitting_width(mut width: usize, trips: u64) -> usize {
    while width > NARROWEST && trips % width as u64 > trips / 16 {
        width /= 2;
    }
    width
}

fn describe(outcome: &Result<Plan<'_>, Refusal>) -> String {
    let plan = match outcome {
        Ok(plan) => plan,
        Err(reason) => return format!("one iteration at a time, as {reason}"),
    };
    let mut text = format!("{} iterations at a time", plan.width);
    if let reductions @ 1.. = plan.reductions.values().count() {
        text += &format!(", with {}", count_of(reductions, "reduction"));
    }
    if !plan.checks.apart.is_empty() {
        let pairs = count_of(plan.checks.apart.len(), "pair");
        text += &format!(", after checking {pairs} of pointers for overlap");
    }
    text
}
