//! Finds the functions on which Cranelift's usual register allocator takes quadratic time and
//! memory: those that keep hundreds of values alive across thousands of blocks.

use crate::ir::{Block, Cfg, Function, IdMap, Value};

/// Values times the blocks that each lives through: in all, and for the average block.
const MOST_IN_ALL: usize = 1 << 23;
const MOST_PER_BLOCK: usize = 256;

pub(super) fn is_crowded(function: &Function) -> bool {
    let blocks = function.blocks().count();
    let most = MOST_IN_ALL.max(MOST_PER_BLOCK * blocks);
    blocks * function.size() > most && lifetimes(function) > most
}

/// The sum over all values of the number of blocks between the definition and the last use.
fn lifetimes(function: &Function) -> usize {
    let mut last_seen: IdMap<Value, Option<usize>> =
        IdMap::with_capacity(function.value_capacity());
    let (cfg, mut total) = (Cfg::new(function), 0);
    let mut positions: IdMap<Block, usize> = IdMap::with_capacity(function.block_capacity());
    for (rank, &block) in cfg.order().iter().enumerate() {
        let data = &function[block];
        // A block on an edge may come far after its branch, but nothing lives in between for it.
        let position = match cfg.predecessors(block) {
            &[branch] if data.insts.is_empty() => positions[branch],
            _ => rank,
        };
        positions[block] = position;
        data.values().for_each(|value| last_seen[value] = Some(position));
        let operands = data.insts.iter().flat_map(|&inst| &function[inst].args);
        for &used in operands.chain(data.terminator.operands()) {
            if let Some(seen) = last_seen[used].as_mut().filter(|seen| **seen < position) {
                total += position - std::mem::replace(seen, position);
            }
        }
    }
    total
}

#[cfg(test)]
mod tests {
    use super::is_crowded;
    use crate::ir::parse;

    /// A chain of blocks that each load a value, which is stored `delay` blocks later.
    fn is_chain_crowded(delay: usize) -> bool {
        let mut text = "function @f(%p: ptr.global) {\n".to_owned();
        for n in 0..9000usize {
            text += &format!("b{n}:\n%v{n}: i32 = load.4 %p\n");
            text += &format!("store.4 %p, %v{}\njump b{}\n", n.saturating_sub(delay), n + 1);
        }
        let module = parse(&(text + "b9000:\nreturn\n}")).unwrap();
        is_crowded(&module[module.definitions()[0]])
    }

    #[test]
    fn values_that_only_cross_an_edge_do_not_crowd_the_blocks_beside_it() {
        for targets in ["edge{n}, b{next}", "b{next}, edge{n}"] {
            let mut text = "function @f(%p: ptr.global) {
"
            .to_owned();
            for n in 0..5000 {
                let targets = targets.replace("{n}", &n.to_string());
                let targets = targets.replace("{next}", &(n + 1).to_string());
                text += &format!(
                    "b{n}:
%c{n}: bool = load.1 %p
branch %c{n}, {targets}
"
                );
                text += &format!(
                    "edge{n}:
branch %c{n}, end, b5000
"
                );
            }
            let module = parse(
                &(text
                    + "b5000:
jump end
end:
return
}"),
            )
            .unwrap();
            assert!(!is_crowded(&module[module.definitions()[0]]));
        }
    }

    #[test]
    fn a_long_function_is_crowded_only_if_its_values_live_long() {
        assert!(is_chain_crowded(2000) && !is_chain_crowded(200));
    }
}
