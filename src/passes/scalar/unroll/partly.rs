//! Repeats the body of a loop as many times as its hint asks.
//!
//! Known as partial loop unrolling. It comes after the vectorisers, which need each loop in one
//! piece. Each copy keeps the loop's exits, so the count need not be known. If it is known, and a
//! multiple of the factor, only the last copy tests it.
//!
//! ```text
//! again: unroll 2                             again:  %i = phi start: 0, second: %further
//!        %i = phi start: 0, again: %next              %next = add %i, 1
//!        %next = add %i, 1               =>           branch (%next < %n), second, done
//!        branch (%next < %n), again, done     second: %further = add %next, 1
//!                                                     branch (%further < %n), again, done
//! ```

use super::chain::Chain;
use super::{MOST_TRIPS, describe, has_hints};
use crate::analysis::loops::{LoopId, Structure};
use crate::analysis::properties::{Properties, is_reducible};
use crate::analysis::trips;
use crate::error::Result;
use crate::ir::{Block, Function, Module, Unroll};
use crate::passes::edit::copy::Copier;
use crate::passes::shape::{close_loops, simple_loops};
use crate::passes::{Context, Pass};

pub(crate) const PASS: Pass =
    Pass::whole_module("unroll-partly", "Unroll loops by the factors that their hints give", run)
        .requires(Properties::ITEM_LOOPS)
        .breaks(Properties::SHAPE)
        .known_as("partial loop unrolling");

/// The most instructions of a loop's copies together. A larger factor is cut down to fit.
const LARGEST_UNROLLED: usize = 256;

fn run(module: &mut Module, _: &Context) -> Result<()> {
    for id in module.definitions() {
        let mut remarks = unroll_hinted(&mut module[id]);
        // A loop is in each variant of its region.
        remarks.sort_unstable();
        remarks.dedup();
        super::report(module, id, remarks);
    }
    Ok(())
}

fn unroll_hinted(function: &mut Function) -> Vec<String> {
    if !has_hints(function) || !is_reducible(&Structure::new(function)) {
        return Vec::new();
    }
    simple_loops::run(function);
    let structure = Structure::new(function);
    close_loops::run_on(function, &structure);
    let (loops, mut copier, mut remarks) = (&structure.loops, Copier::within(), Vec::new());
    for id in loops.ids() {
        let header = &mut function[loops[id].header];
        let (Some(Unroll::By(wanted)), false) = (header.unroll.take(), header.cold) else {
            continue;
        };
        let size = |&block: &Block| 1 + function[block].values().count();
        let fitting = LARGEST_UNROLLED / loops.blocks(id).iter().map(size).sum::<usize>();
        let factor = fitting.min(wanted as usize);
        let outcome = if !loops[id].is_innermost {
            "not unrolled, as it has a loop inside".into()
        } else if factor < 2 {
            format!("not unrolled, as it would pass {LARGEST_UNROLLED} instructions")
        } else {
            repeat_body(function, &structure, id, factor, &mut copier);
            format!("unrolled by {factor}, for a hint of {wanted}")
        };
        remarks.push(describe(function, loops, id, &outcome));
    }
    function.remove_unreachable_blocks();
    remarks
}

/// Makes a new loop of `factor` copies. The original is left unreachable.
fn repeat_body(
    function: &mut Function,
    structure: &Structure,
    id: LoopId,
    factor: usize,
    copier: &mut Copier<'_>,
) {
    let trips = trips::count(function, structure, id, MOST_TRIPS);
    let trips = trips.filter(|trips| trips.count.is_multiple_of(factor));
    let mut chain = Chain::new(function, structure, id);
    let top = chain.open_loop(function);
    for turn in 1..=factor {
        chain.append(function, copier, trips.filter(|_| turn < factor).map(|it| (it, false)));
    }
    chain.close_loop(function, top);
}
