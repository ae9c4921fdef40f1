//! Replaces a loop that runs a constant number of times with that many copies of its body.
//!
//! Known as complete loop unrolling (loop-unroll). The count is found from the constants that the
//! loop's exit test depends on. Each copy takes its phis' values from the copy before.
//!
//! A loop that indexes a private array by its counter gets a generous budget, because the array
//! can then live in registers. Other loops are unrolled only if the result is small, or a hint
//! asks for it and the result is not large. A hint can also forbid it. A barrier or collective is
//! never copied. A hint to unroll by a factor below the count is left for [`partly`].
//!
//! ```text
//! again: %i = phi start: 0, again: %next           store.4 %p, 0
//!        store.4 %p, %i                      =>    store.4 %p, 1
//!        %next = add %i, 1
//!        branch (icmp.slt %next, 2), again, done
//! ```

mod chain;
mod choose;
pub(crate) mod partly;

use self::chain::Chain;
use super::{number_values, simplify, simplify_cfg, split_aggregates};
use crate::analysis::alias::Aliases;
use crate::analysis::loops::{LoopId, Loops, Structure, may_have_cycle};
use crate::analysis::properties::{Properties, is_reducible};
use crate::analysis::trips;
use crate::error::Result;
use crate::ir::{FuncId, Function, Module, Unroll};
use crate::passes::edit::copy::Copier;
use crate::passes::remarks::spanning;
use crate::passes::shape::{close_loops, simple_loops};
use crate::passes::{Context, Pass, Surroundings};

pub(crate) const PASS: Pass =
    Pass::whole_module("unroll", "Unroll loops with a small constant count", run)
        .breaks(Properties::SHAPE)
        .known_as("complete loop unrolling (loop-unroll)");

/// Each level of a nest takes a round.
const MOST_ROUNDS: usize = 4;

/// By how many instructions a function may grow, beyond doubling.
const ALLOWANCE: usize = 6000;

const MOST_TRIPS: usize = 256;

fn run(module: &mut Module, context: &Context) -> Result<()> {
    for id in module.definitions() {
        if may_have_cycle(&module[id]) {
            let mut remarks = Vec::new();
            module.edit(id, |function, module| {
                let kernel = module.kernels.iter().find(|kernel| kernel.function == id);
                unroll_in_rounds(function, Surroundings { module, kernel, context }, &mut remarks);
                drop_unmet_hints(function, &mut remarks);
            });
            // An inner loop is met once in each copy of the loop around it.
            remarks.dedup();
            report(module, id, remarks);
        }
    }
    Ok(())
}

fn unroll_in_rounds(function: &mut Function, around: Surroundings<'_>, remarks: &mut Vec<String>) {
    let mut budget = ALLOWANCE + function.size();
    for _ in 0..MOST_ROUNDS {
        if !may_have_cycle(function) {
            return;
        }
        let mut structure = Structure::new(function);
        let chosen = choose::choose(function, &structure, &mut budget);
        if chosen.is_empty() || !is_reducible(&structure) {
            return;
        }
        if simple_loops::run_on(function, &structure) {
            structure = Structure::new(function);
        }
        close_loops::run_on(function, &structure);
        let mut copier = Copier::within();
        for (header, trips) in chosen {
            let Some(id) = structure.loops.headed_by(header) else { continue };
            if function[header].unroll.is_some_and(|hint| hint != Unroll::Never) {
                remarks.push(describe(function, &structure.loops, id, "unrolled fully"));
            }
            let mut chain = Chain::new(function, &structure, id);
            for trip in 1..=trips.count {
                chain.append(function, &mut copier, Some((trips, trip == trips.count)));
            }
            chain.end(function);
        }
        function.remove_unreachable_blocks();
        simplify::run(function, around);
        simplify_cfg::run(function);
        if split_aggregates::run(function) {
            simplify::run(function, around);
        }
        number_values::run(function, Aliases::new(around.kernel));
    }
}

/// Says why each loop that asked to be unrolled fully is still there. Only factors stay as hints.
fn drop_unmet_hints(function: &mut Function, remarks: &mut Vec<String>) {
    if !has_hints(function) {
        return;
    }
    let structure = Structure::new(function);
    for &block in structure.loops.order() {
        match (function[block].unroll.take(), structure.loops.headed_by(block)) {
            (hint @ Some(Unroll::By(_)), Some(_)) => function[block].unroll = hint,
            (Some(Unroll::Fully), Some(id)) => {
                let reason = match trips::count(function, &structure, id, MOST_TRIPS) {
                    None => format!("its count is not a constant of at most {MOST_TRIPS}"),
                    Some(_) => "it is too large, or has a barrier or collective".into(),
                };
                let outcome = format!("not unrolled fully, as {reason}");
                remarks.push(describe(function, &structure.loops, id, &outcome));
            }
            _ => {}
        }
    }
}

fn has_hints(function: &Function) -> bool {
    function.blocks().any(|block| function[block].unroll.is_some())
}

fn describe(function: &Function, loops: &Loops, id: LoopId, outcome: &str) -> String {
    let insts = loops.blocks(id).iter().flat_map(|&block| &function[block].insts);
    format!("loop with a hint{}: {outcome}", spanning(insts.map(|&it| function[it].loc.line)))
}

/// Adds remarks to the report of a function, if it is a kernel.
fn report(module: &mut Module, function: FuncId, remarks: Vec<String>) {
    if !remarks.is_empty()
        && let Some(kernel) = module.kernels.iter_mut().find(|kernel| kernel.function == function)
    {
        kernel.remarks.extend(remarks);
    }
}
