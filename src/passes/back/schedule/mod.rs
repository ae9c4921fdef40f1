//! Orders the instructions of each block so that its values fit in the vector registers.
//!
//! Known as list scheduling (instruction scheduling). The legaliser leaves the registers of a long
//! vector in lockstep. That overlaps their chains of instructions, which hides latency, but it
//! multiplies the values that are live. So when registers run out, one chain is finished before the
//! next begins, unless waiting costs more than spilling. Loads and integer work move down to just
//! before their first use.
//!
//! For each block, [`graph`] finds the dependences, [`order`] makes an order that respects them,
//! and [`estimate`] times the candidates on a model of the processor. Any such order is right:
//! each instruction follows its operands, and no access crosses a write.
//!
//! ```text
//! %a0 = load %p                 %a0 = load %p
//! %a1 = load %q                 %b0 = fmul %a0, %x
//! %b0 = fmul %a0, %x     =>     %a1 = load %q
//! %b1 = fmul %a1, %x            %b1 = fmul %a1, %x
//! ```

mod estimate;
mod graph;
mod order;
#[cfg(test)]
mod tests;

use self::graph::{Graph, Lifetimes};
use self::order::Order;
use crate::analysis::loops::Structure;
use crate::ir::Function;
use crate::passes::{Context, Pass};

pub(crate) const PASS: Pass =
    Pass::per_function("schedule", "Orders instructions so that values fit in registers", schedule)
        .known_as("list scheduling (instruction scheduling)");

fn schedule(function: &mut Function, context: &Context) {
    let vectors = context.target.vectors();
    let registers = vectors.registers - vectors.reserved_registers;
    let Structure { loops, .. } = Structure::new(function);
    let lifetimes = Lifetimes::new(function, &loops);
    let mut graph = Graph::new(function);
    for &block in loops.order() {
        if function[block].insts.len() > 2 {
            graph.describe(function, block, &lifetimes);
            let order = best_order(&graph, registers);
            let insts = &function[block].insts;
            function[block].insts = order.nodes.iter().rev().map(|&node| insts[node]).collect();
        }
    }
}

/// Lockstep is given up earlier and earlier while values do not fit, and the fastest order wins.
fn best_order(graph: &Graph, registers: usize) -> Order {
    // Step 1: keep the order that the legaliser left. If that fits, nothing hides latency better.
    let lockstep = Order::new(graph, usize::MAX, registers);
    if lockstep.spills == 0 {
        return lockstep;
    }
    // Step 2: try orders that turn to saving registers sooner, and keep the fastest. One that
    // saves few spills is not worth the chains that it separates.
    let most_spills = lockstep.spills * 3 / 4;
    let timed = |order: Order| (estimate::slots(graph, &order), order);
    let mut best = timed(lockstep);
    for threshold in [registers - 1, registers / 2] {
        if best.1.spills > 0 {
            let other = Order::new(graph, threshold, registers);
            if other.spills <= most_spills {
                best = std::cmp::min_by_key(best, timed(other), |&(slots, _)| slots);
            }
        }
    }
    best.1
}
