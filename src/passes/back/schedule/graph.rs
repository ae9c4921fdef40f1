//! What must come before what in one block, and which values hold registers there.

use smallvec::SmallVec;

use crate::analysis::loops::Loops;
use crate::ir::{Block, Flags, Function, IdMap, MachineOp, Op, Space, Type, Value};
use crate::target::latency;

/// In longer blocks, the moves that a loop's back edge needs are too few to be worth a search.
const LONGEST_SEARCHED: usize = 256;

/// Which values are still needed at the end of a block, judged from the order of the blocks.
pub(super) struct Lifetimes<'a> {
    loops: &'a Loops,
    defining_blocks: IdMap<Value, Option<Block>>,
    /// The rank of the first block at whose end each value has no use left.
    ends: IdMap<Value, u32>,
}

impl<'a> Lifetimes<'a> {
    pub(super) fn new(function: &Function, loops: &'a Loops) -> Self {
        let mut ends: IdMap<Value, u32> = IdMap::with_capacity(function.value_capacity());
        let mut extend = |value: Value, rank: usize| ends[value] = ends[value].max(rank as u32);
        for (rank, &block) in loops.order().iter().enumerate() {
            let data = &function[block];
            for &(from, input) in data.phis.iter().flat_map(|phi| &phi.incoming) {
                extend(input, loops.rank(from) + 1);
            }
            data.insts.iter().flat_map(|&v| &function[v].args).for_each(|&arg| extend(arg, rank));
            data.terminator.operands().iter().for_each(|&used| extend(used, rank + 1));
        }
        Self { loops, defining_blocks: function.defining_blocks(), ends }
    }

    fn outlives(&self, value: Value, block: Block) -> bool {
        let comes_round = |id| {
            self.defining_blocks[value].is_none_or(|defining| !self.loops.contains(id, defining))
        };
        self.ends[value] as usize > self.loops.rank(block)
            || self.loops.of(block).is_some_and(comes_round)
    }
}

/// The kind of register that a value needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    None,
    Integer,
    Vector,
}

impl Class {
    fn of(ty: Type) -> Self {
        match ty {
            Type::VOID => Self::None,
            _ if ty.in_vector_register() => Self::Vector,
            _ => Self::Integer,
        }
    }
}

/// An instruction of the block, or a value that comes into it.
#[derive(Clone, Debug)]
pub(super) struct Node {
    pub(super) class: Class,
    /// Whether it is live at the end of the block.
    pub(super) outlives: bool,
    /// Whether it costs nothing, or becomes part of its user, when the two are adjacent.
    pub(super) clings: bool,
    pub(super) latency: u8,
    /// The distinct nodes whose values it reads.
    pub(super) operands: SmallVec<[u32; 4]>,
    /// The other nodes that it must follow: accesses to memory, and readers of what it replaces.
    pub(super) follows: SmallVec<[u32; 4]>,
    /// How many times it is among the `operands` and `follows` of others.
    pub(super) dependants: u32,
}

pub(super) struct Graph {
    /// The instructions in their old order, and then the values from outside.
    pub(super) nodes: Vec<Node>,
    pub(super) instructions: usize,
    /// The node of each value, in the block that last used it.
    numbers: IdMap<Value, Option<(Block, u32)>>,
}

impl Graph {
    pub(super) fn new(function: &Function) -> Self {
        let numbers = IdMap::with_capacity(function.value_capacity());
        Self { nodes: Vec::new(), instructions: 0, numbers }
    }

    /// Makes this the graph of a block.
    pub(super) fn describe(&mut self, function: &Function, block: Block, lifetimes: &Lifetimes) {
        let insts = &function[block].insts;
        self.nodes.clear();
        self.instructions = insts.len();
        let number = |graph: &mut Self, value: Value| match graph.numbers[value] {
            Some((seen_in, node)) if seen_in == block => node,
            _ => graph.add(function, value, block, lifetimes.outlives(value, block)),
        };
        for &value in insts {
            number(self, value);
        }
        for (node, &value) in insts.iter().enumerate() {
            for &arg in &function[value].args {
                // Other floating values are made again where they are used.
                if matches!(function.op(arg), Op::Param(_)) || !function.op(arg).is_floating() {
                    let operand = number(self, arg);
                    if !self.nodes[node].operands.contains(&operand) {
                        self.nodes[node].operands.push(operand);
                        self.nodes[operand as usize].dependants += 1;
                    }
                }
            }
        }
        self.order_accesses(function, insts);
        self.order_carried_values(function, block, lifetimes.loops);
    }

    fn add(&mut self, function: &Function, value: Value, block: Block, outlives: bool) -> u32 {
        let inst = &function[value];
        let clings = match inst.op {
            Op::Bitcast | Op::FNeg | Op::Splat | Op::Extract(_) | Op::Load(_) => true,
            Op::Machine(MachineOp::Insert(_) | MachineOp::Low | MachineOp::High) => true,
            Op::Xor => function.as_signed(inst.args[1]) == Some(-1),
            _ => false,
        };
        let (operands, follows) = Default::default();
        let (class, latency) = (Class::of(inst.ty), latency(inst.op, inst.ty));
        self.nodes.push(Node {
            class,
            outlives,
            clings,
            latency,
            operands,
            follows,
            dependants: 0,
        });
        self.numbers[value].insert((block, self.nodes.len() as u32 - 1)).1
    }

    /// Puts the next value of a loop's phi after the readers of the current one, where it can be.
    /// The two are then never live together, so they share a register and need no move.
    fn order_carried_values(&mut self, function: &Function, block: Block, loops: &Loops) {
        let Some(id) = loops.of(block).filter(|_| self.instructions <= LONGEST_SEARCHED) else {
            return;
        };
        let node_of = |graph: &Self, value: Value| {
            graph.numbers[value].filter(|&(seen_in, _)| seen_in == block).map(|(_, node)| node)
        };
        for phi in function[loops[id].header].phis.iter().take(LONGEST_SEARCHED) {
            let next = phi.incoming.iter().find(|(from, _)| loops.contains(id, *from));
            let next = next.and_then(|&(_, next)| node_of(self, next));
            let (Some(current), Some(next)) = (node_of(self, phi.value), next) else { continue };
            if next as usize >= self.instructions {
                continue;
            }
            let dependent = self.dependent_on(next);
            for reader in (0..self.instructions).filter(|&reader| !dependent[reader]) {
                if self.nodes[reader].operands.contains(&current) {
                    self.nodes[next as usize].follows.push(reader as u32);
                    self.nodes[reader].dependants += 1;
                }
            }
        }
    }

    /// Which nodes must come after this one, or are it.
    fn dependent_on(&self, first: u32) -> Vec<bool> {
        let mut dependent = vec![false; self.nodes.len()];
        dependent[first as usize] = true;
        // Nearly all edges go forwards, so few sweeps are needed.
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (node, Node { operands, follows, .. }) in self.nodes.iter().enumerate() {
                let mut earlier = operands.iter().chain(follows);
                if !dependent[node] && earlier.any(|&earlier| dependent[earlier as usize]) {
                    dependent[node] = true;
                    changed = true;
                }
            }
        }
        dependent
    }

    /// Effects keep their order, and a load stays between the two around it.
    fn order_accesses(&mut self, function: &Function, insts: &[Value]) {
        let (mut effect, mut loads) = (None, Vec::new());
        for (node, &value) in insts.iter().enumerate() {
            let inst = &function[value];
            let is_constant = matches!(inst.op, Op::Load(_))
                && !inst.flags.contains(Flags::VOLATILE)
                && function.ty(inst.args[0]).space() == Some(Space::Constant);
            if inst.op.is_pure() || is_constant {
                continue;
            }
            let mut follows: SmallVec<_> = effect.into_iter().collect();
            if inst.has_effect() {
                follows.extend(loads.drain(..));
                effect = Some(node as u32);
            } else {
                loads.push(node as u32);
            }
            follows.iter().for_each(|&earlier| self.nodes[earlier as usize].dependants += 1);
            self.nodes[node].follows = follows;
        }
    }
}
