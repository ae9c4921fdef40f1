//! Chains copies of a simple, closed loop's body, each of which runs one iteration.

use crate::analysis::loops::{LoopId, Structure};
use crate::analysis::trips::Trips;
use crate::ir::{Block, Function, Terminator, Type, Value};
use crate::passes::edit::copy::Copier;

/// The copies so far. The first takes the place of the loop.
pub(super) struct Chain<'a> {
    blocks: &'a [Block],
    latch: Block,
    exits: Vec<(Block, Block)>,
    /// Each phi of the header, with what the latch gives it.
    phis: Vec<(Value, Value)>,
    /// What the phis are in the next copy.
    carried: Vec<Value>,
    /// The edge that will lead to the next copy.
    open_edge: (Block, Block),
}

impl<'a> Chain<'a> {
    pub(super) fn new(function: &Function, structure: &'a Structure, id: LoopId) -> Self {
        let Structure { cfg, loops, .. } = structure;
        let (header, latch) = (loops[id].header, loops[id].latches[0]);
        let (mut phis, mut carried) = (Vec::new(), Vec::new());
        for phi in &function[header].phis {
            for &(from, input) in &phi.incoming {
                if from == latch { phis.push((phi.value, input)) } else { carried.push(input) }
            }
        }
        let (exits, open_edge) = (loops.exits(function, id), (cfg.predecessors(header)[0], header));
        Self { blocks: loops.blocks(id), latch, exits, phis, carried, open_edge }
    }

    /// Appends a copy. `decided` gives a test of the loop, and whether this copy leaves there.
    pub(super) fn append(
        &mut self,
        function: &mut Function,
        copier: &mut Copier<'_>,
        decided: Option<(Trips, bool)>,
    ) {
        copier.restart(None);
        self.phis.iter().zip(&self.carried).for_each(|(phi, &value)| copier.bind(phi.0, value));
        let first = copier.copy_blocks(function, self.blocks);
        function[first].unroll = None;
        self.lead_to(function, first);
        let copy = |block: Block| copier.block(block).unwrap_or(block);
        self.open_edge = (copy(self.latch), first);

        if let Some((trips, leaves)) = decided
            && let Terminator::Branch(_, yes, no) = function[copy(trips.test)].terminator
        {
            let cond = function.constant(Type::BOOL, (trips.leaves_on == leaves).into());
            function[copy(trips.test)].terminator = Terminator::Branch(cond, yes, no);
        }
        let sources: Vec<Block> = self.exits.iter().map(|exit| copy(exit.0)).collect();
        for (&(from, to), source) in self.exits.iter().zip(sources) {
            for position in 0..function[to].phis.len() {
                let input = function[to].phis[position].input(from);
                let input = input.map(|input| (source, copier.value(function, input)));
                function[to].phis[position].incoming.extend(input);
            }
        }
        self.carried = self.phis.iter().map(|phi| copier.value(function, phi.1)).collect();
    }

    /// Ends a chain whose last copy always leaves.
    pub(super) fn end(self, function: &mut Function) {
        function[self.open_edge.0].terminator = Terminator::Unreachable;
    }

    /// Appends the header of a new loop, and returns it.
    pub(super) fn open_loop(&mut self, function: &mut Function) -> Block {
        let top = function.add_block();
        function[top].terminator = Terminator::Jump(top);
        for value in &mut self.carried {
            *value = function.add_phi(top, function.ty(*value), &[(self.open_edge.0, *value)]);
        }
        self.lead_to(function, top);
        self.open_edge = (top, top);
        top
    }

    /// Ends the chain by going back to the header that [`open_loop`](Self::open_loop) made.
    pub(super) fn close_loop(self, function: &mut Function, top: Block) {
        self.lead_to(function, top);
        for (phi, &input) in function[top].phis.iter_mut().zip(&self.carried) {
            phi.incoming.push((self.open_edge.0, input));
        }
    }

    fn lead_to(&self, function: &mut Function, block: Block) {
        function[self.open_edge.0].terminator.retarget(self.open_edge.1, block);
    }
}
