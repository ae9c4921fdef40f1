//! Moves the test of a `while` or `for` loop to the bottom, with a copy before the loop as guard.
//!
//! Known as loop rotation (loop-rotate, loop inversion). The first test runs in the copy and each
//! later one in the original, so every path runs the same instructions as before.
//!
//! An iteration then takes one branch in place of two, and the body is known to run, so its
//! loads can be hoisted and its trips counted. A body that starts by loading what the test has just
//! loaded takes the test's value first, since afterwards no one test dominates it.
//!
//! ```text
//! test: %i = phi start: 0, body: %next          start: branch (icmp.slt 0, %n), body, done
//!       branch (icmp.slt %i, %n), body, done    body:  %i = phi start: 0, body: %next
//! body: %next = add %i, 1                 =>           %next = add %i, 1
//!       jump test                                      branch (icmp.slt %next, %n), body, done
//! ```

use super::simplify_cfg;
use crate::analysis::loops::may_have_cycle;
use crate::analysis::loops::{LoopId, Structure};
use crate::analysis::properties::Properties;
use crate::ir::{Block, Function, Op, Replacements, Terminator, Value};
use crate::passes::Pass;
use crate::passes::edit::copy::Copier;
use crate::passes::edit::edges::preheader;
use crate::passes::edit::ssa;

pub(crate) const PASS: Pass =
    Pass::per_function("rotate-loops", "Test loops at the bottom", |function, _| run(function))
        .breaks(Properties::SHAPE)
        .known_as("loop rotation (loop-rotate, loop inversion)");

/// How many instructions deep two addresses are compared.
const DEEPEST_ADDRESS: u32 = 6;

/// The most instructions that are copied for one loop.
const LARGEST_TEST: usize = 20;

pub(crate) fn run(function: &mut Function) {
    if !may_have_cycle(function) {
        return;
    }
    let structure = Structure::new(function);
    let Structure { cfg, loops, .. } = &structure;
    let chosen: Vec<(LoopId, Block)> = loops
        .ids()
        .filter_map(|id| Some((id, body_if_rotatable(function, &structure, id)?)))
        .collect();
    if chosen.is_empty() {
        return;
    }
    let mut reused = Replacements::default();
    for &(id, body) in chosen.iter().filter(|it| cfg.predecessors(it.1).len() == 1) {
        reuse_loads(function, loops[id].header, body, &mut reused);
    }
    reused.apply(function);
    let preheaders: Vec<Block> =
        chosen.iter().map(|&(id, _)| preheader(function, &structure, id)).collect();
    let (mut copier, mut duplicates) = (Copier::within(), Vec::new());
    let hints: Vec<_> =
        chosen.iter().map(|it| function[loops[it.0].header].unroll.take()).collect();
    for ((&(id, body), preheader), hint) in chosen.iter().zip(preheaders).zip(hints) {
        let header = loops[id].header;
        // The body becomes the header, so it must not be that of an inner loop too.
        let is_shared = cfg.predecessors(body).len() > 1
            && function[header].terminator.successors().contains(&body);
        let new_header = if is_shared { function.split_edge(header, body) } else { body };
        function[new_header].unroll = hint;
        copier.peel(function, header, &[preheader], None, &mut duplicates);
    }
    ssa::repair(function, duplicates);
    simplify_cfg::run(function);
}

/// Where the header goes when it stays in the loop, if the loop tests only at the top.
fn body_if_rotatable(function: &Function, structure: &Structure, id: LoopId) -> Option<Block> {
    let loops = &structure.loops;
    let header = &function[loops[id].header];
    let Terminator::Branch(_, yes, no) = header.terminator else { return None };
    let leaves = |&block: &Block| {
        function[block].terminator.successors().iter().any(|&to| !loops.contains(id, to))
    };
    let can_copy = header.insts.len() <= LARGEST_TEST
        && header.insts.iter().all(|&value| !function[value].has_effect());
    (can_copy && leaves(&loops[id].header) && !loops[id].latches.iter().all(leaves))
        .then(|| if loops.contains(id, yes) { yes } else { no })
        .filter(|&body| body != loops[id].header)
}

/// Replaces the first loads of the body with the same ones of the test, which has no effects.
fn reuse_loads(function: &mut Function, test: Block, body: Block, reused: &mut Replacements) {
    let is_load = |value: &&Value| matches!(function.op(**value), Op::Load(_));
    let early = function[body]
        .insts
        .iter()
        .take(LARGEST_TEST)
        .take_while(|&&it| !function[it].has_effect());
    for &load in early.filter(is_load) {
        let is_same = |other: &&Value| {
            let [one, other] = [load, **other].map(|it| &function[it]);
            one.ty == other.ty && are_equal(function, one.args[0], other.args[0], DEEPEST_ADDRESS)
        };
        if let Some(&tested) = function[test].insts.iter().filter(is_load).find(is_same) {
            reused.insert(load, tested);
        }
    }
    function[body].insts.retain(|&value| reused.resolve(value) == value);
}

/// Whether two values are one, or the same arithmetic on values that are.
fn are_equal(function: &Function, a: Value, b: Value, depth: u32) -> bool {
    let (one, other) = (&function[a], &function[b]);
    let mut operands = one.args.iter().zip(&other.args);
    a == b
        || (depth > 0
            && (one.op.is_lanewise() || one.op == Op::Bitcast)
            && (one.op, one.ty) == (other.op, other.ty)
            && operands.all(|(&a, &b)| are_equal(function, a, b, depth - 1)))
}
