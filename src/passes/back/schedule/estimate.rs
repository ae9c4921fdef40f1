//! A rough model of an out-of-order core, good enough to compare two orders of one block.
//!
//! Instructions enter a window in order, one for each slot of time. Each starts when its operands
//! are ready, and only then makes room for another. So chains overlap only if they are close enough
//! in the order.

use super::graph::Graph;
use super::order::Order;

/// How many instructions can wait for their operands at once.
const WINDOW: usize = 64;

/// Time is counted in the slots of a core that starts this many instructions in a cycle.
const SLOTS_PER_CYCLE: u32 = 4;

/// A value that gets no register is stored and loaded again.
const SLOTS_PER_SPILL: u32 = 2;

/// How long the block takes in this order.
pub(super) fn slots(graph: &Graph, order: &Order) -> u32 {
    let mut finishes = vec![0; graph.nodes.len()];
    let mut starts = [0; WINDOW];
    let (mut now, mut end, mut seat) = (0, 0, 0);
    for &node in order.nodes.iter().rev() {
        let operands = graph.nodes[node].operands.iter().map(|&operand| finishes[operand as usize]);
        let (ready, latency) = (operands.max().unwrap_or(0), u32::from(graph.nodes[node].latency));
        if latency == 0 {
            finishes[node] = ready;
            continue;
        }
        now = starts[seat].max(now + 1);
        starts[seat] = now.max(ready);
        finishes[node] = starts[seat] + latency * SLOTS_PER_CYCLE;
        (end, seat) = (end.max(starts[seat]), (seat + 1) % WINDOW);
    }
    // What comes next overlaps the tail.
    now.midpoint(end) + order.spills * SLOTS_PER_SPILL
}
