//! Reorders a sum inside a recurrence, so that the terms which arrive last are added last.
//!
//! Known as reassociation, or tree-height reduction. A loop runs no faster than its longest cycle
//! of dependences. Integer `add`, `xor`, `and` and `or` are associative and commutative, so a tree
//! of one of them can take its leaves in any order. Those from outside the cycle go first, and the
//! others by how long after the loop's phis they are ready.
//!
//! It looks at loops of one block, and at long blocks, which are often a recurrence unrolled. It
//! leaves sums alone that promise not to wrap.
//!
//! ```text
//! %t    = add %sum, %x              %t    = add %x, %y
//! %next = add %t, %y          =>    %next = add %t, %sum
//! ```

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::ir::{Block, Function, IdMap, Op, Value};
use crate::passes::Pass;

pub(crate) const PASS: Pass = Pass::per_function(
    "reassociate",
    "Shorten the chains of sums in recurrences",
    |function, _| {
        run(function);
    },
)
.known_as("reassociation (tree-height reduction)");

/// A larger tree stays as it is, since all its leaves would be live at once.
const MOST_LEAVES: usize = 8;

/// The processor cannot overlap a block of this many instructions with what comes next.
const LONG_BLOCK: usize = 200;

fn is_loop(function: &Function, block: Block) -> bool {
    function[block].terminator.successors().contains(&block)
}

fn run(function: &mut Function) {
    let is_long = |block: Block| function[block].insts.len() >= LONG_BLOCK;
    let chosen = function.blocks().filter(|&block| is_loop(function, block) || is_long(block));
    let chosen: Vec<Block> = chosen.collect();
    if chosen.is_empty() {
        return;
    }
    let uses = function.use_counts();
    for block in chosen {
        shorten(function, block, &uses);
    }
}

/// Where a value stands in the dependences of its loop.
#[derive(Clone, Copy)]
struct Standing {
    /// The number of its strongly connected component.
    cycle: usize,
    /// The longest chain of instructions to it from a phi of that component.
    height: u32,
}

type Standings = FxHashMap<Value, Standing>;

/// Operations of one kind, each used only by the next, and their other operands from left to right.
#[derive(Default)]
struct Tree {
    inner: SmallVec<[Value; MOST_LEAVES]>,
    leaves: SmallVec<[Value; MOST_LEAVES]>,
}

fn shorten(function: &mut Function, block: Block, uses: &IdMap<Value, u32>) {
    let insts = function[block].insts.clone();
    let is_node = |value: Value| {
        let inst = &function[value];
        matches!(inst.op, Op::Add | Op::Xor | Op::And | Op::Or) && inst.flags.is_empty()
    };
    // The nodes of all trees, and those of them that are not roots.
    let (mut nodes, mut inner) = (FxHashSet::default(), FxHashSet::default());
    for &value in insts.iter().filter(|&&value| is_node(value)) {
        let joins = |&&arg: &&Value| {
            nodes.contains(&arg) && uses[arg] == 1 && function.op(arg) == function.op(value)
        };
        inner.extend(function[value].args.iter().filter(joins).copied());
        nodes.insert(value);
    }
    if inner.is_empty() {
        return;
    }
    let mut standings = cycles(function, block);
    // The inner nodes of each reordered tree, which move to just before its root.
    let mut moved: FxHashMap<Value, Tree> = FxHashMap::default();
    for &value in &insts {
        measure(function, &mut standings, value);
        if nodes.contains(&value)
            && !inner.contains(&value)
            && let Some(tree) = tree(function, value, &inner)
        {
            moved.extend(reorder(function, &mut standings, value, tree).map(|tree| (value, tree)));
        }
    }
    let is_moved: FxHashSet<Value> =
        moved.values().flat_map(|tree| tree.inner.iter().copied()).collect();
    function[block].insts.clear();
    for value in insts.into_iter().filter(|value| !is_moved.contains(value)) {
        function[block].insts.extend(moved.get(&value).iter().flat_map(|tree| &tree.inner));
        function[block].insts.push(value);
    }
}

/// The strongly connected components of the block's values, with no heights yet. A block that is
/// no loop counts as one.
fn cycles(function: &Function, block: Block) -> Standings {
    if !is_loop(function, block) {
        return function[block].values().map(|it| (it, Standing { cycle: 0, height: 0 })).collect();
    }
    let mut graph: DiGraph<Value, ()> = DiGraph::new();
    let nodes: FxHashMap<Value, NodeIndex> =
        function[block].values().map(|value| (value, graph.add_node(value))).collect();
    let carried =
        function[block].phis.iter().filter_map(|phi| Some((phi.input(block)?, phi.value)));
    let operands = |&value: &Value| function[value].args.iter().map(move |&arg| (arg, value));
    for (from, to) in carried.chain(function[block].insts.iter().flat_map(operands)) {
        if let Some(&from) = nodes.get(&from) {
            graph.add_edge(from, nodes[&to], ());
        }
    }
    let mut standings = Standings::default();
    for (cycle, members) in kosaraju_scc(&graph).into_iter().enumerate() {
        standings.extend(members.iter().map(|&node| (graph[node], Standing { cycle, height: 0 })));
    }
    standings
}

/// When an operand of `user` is ready, if it is part of the same recurrence.
fn arrival(standings: &Standings, operand: Value, user: Value) -> Option<u32> {
    let standing = standings.get(&operand)?;
    (standing.cycle == standings[&user].cycle).then_some(standing.height)
}

fn measure(function: &Function, standings: &mut Standings, value: Value) {
    let latest =
        function[value].args.iter().filter_map(|&arg| arrival(standings, arg, value)).max();
    if let (Some(latest), Some(standing)) = (latest, standings.get_mut(&value)) {
        standing.height = latest + 1;
    }
}

fn tree(function: &Function, root: Value, inner: &FxHashSet<Value>) -> Option<Tree> {
    let mut tree = Tree::default();
    let mut pending: Vec<Value> = function[root].args.iter().rev().copied().collect();
    while let Some(value) = pending.pop() {
        if !inner.contains(&value) {
            tree.leaves.push(value);
        } else if tree.inner.len() + 2 < MOST_LEAVES {
            tree.inner.push(value);
            pending.extend(function[value].args.iter().rev());
        } else {
            return None;
        }
    }
    Some(tree)
}

/// Makes the tree a chain over its leaves in the order of arrival, if its root is then ready sooner.
fn reorder(
    function: &mut Function,
    standings: &mut Standings,
    root: Value,
    mut tree: Tree,
) -> Option<Tree> {
    let ready = |leaf: Value| arrival(standings, leaf, root);
    tree.leaves.sort_by_key(|&leaf| ready(leaf));
    let (&first, rest) = tree.leaves.split_first()?;
    let step = |sum: Option<u32>, &leaf: &Value| sum.max(ready(leaf)).map(|latest| latest + 1);
    let height = rest.iter().fold(ready(first), step)?;
    let standing = standings.get_mut(&root).filter(|standing| height < standing.height)?;
    standing.height = height;
    let mut sum = first;
    for (&node, &leaf) in tree.inner.iter().chain([&root]).zip(rest) {
        function[node].args.copy_from_slice(&[sum, leaf]);
        sum = node;
    }
    Some(tree)
}
