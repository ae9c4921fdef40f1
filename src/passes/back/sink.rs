//! Moves pure instructions down to the blocks that use them.
//!
//! Known as code sinking. An instruction moves only to a block that dominates all its uses, and
//! being pure it gives the same value there.
//!
//! Work that only a rare path or a loop's exit needs is then not done on the others, and holds no
//! register there. Nothing moves into a loop, and nothing moves that would keep more values live,
//! unless it goes to a cold block, or is a comparison that joins its branch.
//!
//! ```text
//! start: %lane = extract.3 %v          start: branch %c, rare, done
//!        branch %c, rare, done    =>   rare:  %lane = extract.3 %v
//! rare:  store %p, %lane                      store %p, %lane
//! ```

use crate::analysis::loops::Structure;
use crate::analysis::properties::Properties;
use crate::ir::{Block, Dominators, Function, IdMap, Op, Value};
use crate::passes::{Context, Pass};

pub(crate) const PASS: Pass =
    Pass::per_function("sink", "Moves instructions down to the blocks that use them", sink)
        .breaks(Properties::LOOP_CLOSED)
        .known_as("code sinking");

/// How far up the dominator tree the meeting point of two uses is sought.
const SEARCH_DEPTH: usize = 64;

fn sink(function: &mut Function, _: &Context) {
    if function.blocks().nth(1).is_none() {
        return;
    }
    let structure = Structure::new(function);
    let mut uses = Uses {
        dominators: &structure.dominators,
        above: IdMap::with_capacity(function.value_capacity()),
    };
    for phi in function.blocks().flat_map(|block| &function[block].phis) {
        phi.incoming.iter().for_each(|&(from, input)| uses.add(function, input, from));
    }
    let mut arrivals: IdMap<Block, Vec<Value>> = IdMap::with_capacity(function.block_capacity());
    for &block in structure.loops.order().iter().rev() {
        for &used in function[block].terminator.operands() {
            uses.add(function, used, block);
        }
        for value in std::mem::take(&mut function[block].insts).into_iter().rev() {
            let lower =
                uses.above[value].filter(|&to| pays(function, &structure, value, block, to));
            let destination = lower.unwrap_or(block);
            function[value].args.iter().for_each(|&arg| uses.add(function, arg, destination));
            arrivals[destination].push(value);
        }
    }
    for &block in structure.loops.order() {
        function[block].insts = std::mem::take(&mut arrivals[block]);
        function[block].insts.reverse();
    }
}

fn pays(function: &Function, structure: &Structure, value: Value, from: Block, to: Block) -> bool {
    let Structure { dominators, loops, .. } = structure;
    let inst = &function[value];
    let operands = || inst.args.iter().filter(|&&arg| !function.op(arg).is_floating()).count();
    let is_tested = matches!(inst.op, Op::Icmp(_)) && function[to].terminator.operands() == [value];
    to != from
        && inst.op.is_pure()
        && dominators.dominates(from, to)
        && loops.of(to).is_none_or(|id| loops.contains(id, from))
        && (function[to].cold || is_tested || operands() <= 1)
}

struct Uses<'a> {
    dominators: &'a Dominators,
    /// For each value, a block that dominates the uses seen so far.
    above: IdMap<Value, Option<Block>>,
}

impl Uses<'_> {
    fn add(&mut self, function: &Function, value: Value, block: Block) {
        if function.op(value).is_floating() {
            return;
        }
        let tree = self.dominators;
        let meet = |other: Block| {
            let mut path =
                std::iter::successors(Some(block), |&b| tree.parent(b)).take(SEARCH_DEPTH);
            path.find(|&above| tree.dominates(above, other)).unwrap_or(function.entry())
        };
        self.above[value] = Some(match self.above[value] {
            Some(other) if tree.dominates(other, block) => other,
            other => other.map_or(block, meet),
        });
    }
}
