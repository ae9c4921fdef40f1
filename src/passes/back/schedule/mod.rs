//! Orders the instructions of each block so that its values fit in the vector registers.
//!
//! The legaliser leaves the registers of a long vector in lockstep. That overlaps their chains of
//! instructions, which hides latency, but it multiplies the values that are live. So the order is
//! kept while registers last, and past that point one chain is finished before the next begins.
//! Loads and integer work move down to just before their first use.
//!
//! ```text
//! %a0 = load %p                 %a0 = load %p
//! %a1 = load %q                 %b0 = fmul %a0, %x
//! %b0 = fmul %a0, %x     =>     %a1 = load %q
//! %b1 = fmul %a1, %x            %b1 = fmul %a1, %x
//! ```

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
    Pass::per_function("schedule", "Orders instructions so that values fit in registers", schedule);

/// Registers that are left for constants and for the temporaries of Cranelift's sequences.
const RESERVED: usize = 2;

fn schedule(function: &mut Function, context: &Context) {
    let registers = context.target.vector_registers() - RESERVED;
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

/// A chain needs more registers on its way than when it is begun, and how many more is not known
/// beforehand. So lockstep is given up earlier and earlier, until the result fits.
fn best_order(graph: &Graph, registers: usize) -> Order {
    let mut best = Order::new(graph, registers - 1, registers);
    for threshold in [registers * 2 / 3, 0] {
        if best.excess == 0 {
            break;
        }
        let order = Order::new(graph, threshold, registers);
        if order.excess <= best.excess {
            best = order;
        }
    }
    best
}
