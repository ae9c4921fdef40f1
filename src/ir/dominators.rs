//! The dominator tree. It lives beside the IR because SSA is defined by it.

use smallvec::SmallVec;

use super::{Block, Cfg, IdMap};

/// Which blocks lie on every path from the entry to which others.
#[derive(Clone, Debug)]
pub struct Dominators {
    parents: IdMap<Block, Option<Block>>,
    children: IdMap<Block, SmallVec<[Block; 2]>>,
    preorder: Vec<Block>,
    /// Each block's position in the preorder, and the size of its subtree.
    spans: IdMap<Block, (u32, u32)>,
}

impl Dominators {
    /// Computes the tree of the reachable blocks.
    pub fn new(cfg: &Cfg) -> Self {
        let (entry, capacity) = (cfg.order()[0], cfg.graph().node_count());
        let tree = petgraph::algo::dominators::simple_fast(cfg.graph(), Cfg::node(entry));
        let mut parents = IdMap::with_capacity(capacity);
        let mut children: IdMap<Block, SmallVec<_>> = IdMap::with_capacity(capacity);
        for &block in cfg.order() {
            parents[block] = tree.immediate_dominator(Cfg::node(block)).map(Cfg::block);
            if let Some(parent) = parents[block] {
                children[parent].push(block);
            }
        }

        let mut preorder = Vec::with_capacity(cfg.order().len());
        let mut spans = IdMap::with_capacity(capacity);
        let mut pending = vec![entry];
        while let Some(block) = pending.pop() {
            spans[block] = (preorder.len() as u32, 1);
            preorder.push(block);
            pending.extend(children[block].iter().rev());
        }
        for &block in preorder.iter().rev() {
            if let Some(parent) = parents[block] {
                spans[parent].1 += spans[block].1;
            }
        }
        Self { parents, children, preorder, spans }
    }

    /// The immediate dominator. The entry has none.
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.parents[block]
    }

    /// The blocks that this one immediately dominates, in reverse postorder.
    pub fn children(&self, block: Block) -> &[Block] {
        &self.children[block]
    }

    /// The blocks, each directly followed by all those that it dominates.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// The blocks that this one dominates, itself first.
    pub fn subtree(&self, block: Block) -> &[Block] {
        let (start, size) = self.spans[block];
        &self.preorder[start as usize..][..size as usize]
    }

    /// Whether every path to `block` passes `dominator`. A block dominates itself.
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let (start, size) = self.spans[dominator];
        (start..start + size).contains(&self.spans[block].0)
    }

    /// The nearest block that dominates both.
    pub fn common(&self, mut one: Block, other: Block) -> Block {
        while let Some(parent) = self.parents[one].filter(|_| !self.dominates(one, other)) {
            one = parent;
        }
        one
    }
}
