//! The control-flow graph, derived from a function's terminators.

use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::DfsPostOrder;
use smallvec::SmallVec;

use super::{Block, Function, Id, IdMap};

/// The edges between the blocks that the entry reaches. It is a snapshot: compute it again after
/// changing a terminator.
#[derive(Clone, Debug)]
pub struct Cfg {
    graph: DiGraph<(), ()>,
    predecessors: IdMap<Block, SmallVec<[Block; 2]>>,
    order: Vec<Block>,
    ranks: IdMap<Block, u32>,
}

const UNREACHED: u32 = u32::MAX;

impl Cfg {
    /// Derives the graph of a function that has a body.
    pub fn new(function: &Function) -> Self {
        let capacity = function.block_capacity();
        let mut graph = DiGraph::with_capacity(capacity, capacity * 2);
        for _ in 0..capacity {
            graph.add_node(());
        }
        for block in function.blocks() {
            // petgraph walks edges newest first, and its search stacks them. Adding them in
            // reverse therefore puts a branch's first target first in reverse postorder.
            for &successor in function[block].terminator.successors().iter().rev() {
                graph.add_edge(Self::node(block), Self::node(successor), ());
            }
        }

        let mut order = Vec::with_capacity(capacity);
        let mut search = DfsPostOrder::new(&graph, Self::node(function.entry()));
        while let Some(node) = search.next(&graph) {
            order.push(Self::block(node));
        }
        order.reverse();

        let mut ranks = IdMap::filled(UNREACHED, capacity);
        let mut predecessors: IdMap<Block, SmallVec<_>> = IdMap::with_capacity(capacity);
        for (rank, &block) in order.iter().enumerate() {
            ranks[block] = rank as u32;
            for successor in graph.neighbors(Self::node(block)) {
                predecessors[Self::block(successor)].push(block);
            }
        }
        Self { graph, predecessors, order, ranks }
    }

    /// The reachable blocks in reverse postorder: each before its successors, but for back edges.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// The position of a reachable block in [`order`](Self::order).
    pub fn rank(&self, block: Block) -> usize {
        self.ranks[block] as usize
    }

    /// Whether the entry reaches the block.
    pub fn reaches(&self, block: Block) -> bool {
        self.ranks[block] != UNREACHED
    }

    /// The distinct reachable blocks with an edge to this one, in reverse postorder.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[block]
    }

    /// The graph itself, for petgraph's algorithms.
    pub(crate) fn graph(&self) -> &DiGraph<(), ()> {
        &self.graph
    }

    pub(crate) fn node(block: Block) -> NodeIndex {
        NodeIndex::new(block.index())
    }

    pub(crate) fn block(node: NodeIndex) -> Block {
        Block::new(node.index())
    }
}

impl Function {
    /// Removes the blocks that the entry does not reach, and the phi inputs that came from them.
    pub fn remove_unreachable_blocks(&mut self) {
        let mut reached = IdMap::with_capacity(self.block_capacity());
        let mut pending = vec![self.entry()];
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut reached[block], true) {
                pending.extend(self[block].terminator.successors());
            }
        }
        if self.blocks().all(|block| reached[block]) {
            return;
        }
        for block in self.blocks().collect::<Vec<_>>() {
            if reached[block] {
                self[block]
                    .phis
                    .iter_mut()
                    .for_each(|phi| phi.incoming.retain(|edge| reached[edge.0]));
            } else {
                self.remove_block(block);
            }
        }
    }
}
