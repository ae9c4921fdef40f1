//! Variables and jumps, written in SSA form as they go.
//!
//! A jump records the values of the variables, and a label turns those that differ into phis.

use rspirv::spirv::Op;

use super::Generation;
use super::writer::{Id, Ty, Val};

/// A variable of the function being written.
#[derive(Clone, Copy)]
pub(super) struct Variable {
    pub(super) ty: Ty,
    /// Its value now, or its address if it lives in memory.
    pub(super) id: Id,
    pub(super) in_memory: bool,
    /// Whether all items of a group that come to read it find the same value.
    pub(super) is_uniform: bool,
    /// Only its loop changes it.
    pub(super) is_counter: bool,
}

/// A place to jump to, by its position among the function's labels.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Label(usize);

pub(super) struct LabelState {
    id: Id,
    /// How many variables are in scope there.
    variables: usize,
    /// The blocks that jump forward to it, each with the values of the variables.
    incoming: Vec<(Id, Vec<Id>)>,
    /// Once it heads a loop: each phi's variable and position in the code.
    phis: Vec<(usize, usize)>,
}

impl Generation<'_> {
    pub(super) fn read(&mut self, variable: usize) -> Val {
        let Variable { ty, id, in_memory, .. } = self.body.variables[variable];
        if in_memory { self.out.op(Op::Load, ty, &[id]) } else { Val { id, ty } }
    }

    pub(super) fn assign(&mut self, variable: usize, value: Val) {
        match &mut self.body.variables[variable] {
            Variable { in_memory: true, id, .. } => self.out.effect(Op::Store, &[*id, value.id]),
            Variable { id, .. } => *id = value.id,
        }
    }

    pub(super) fn label(&mut self) -> Label {
        let (id, variables) = (self.out.id(), self.body.variables.len());
        self.body.labels.push(LabelState { id, variables, incoming: Vec::new(), phis: Vec::new() });
        Label(self.body.labels.len() - 1)
    }

    /// Records an edge from the current block, and gives the id for the terminator to name.
    pub(super) fn edge(&mut self, to: Label) -> Id {
        let (block, label) = (self.body.block, &mut self.body.labels[to.0]);
        let values: Vec<Id> =
            self.body.variables[..label.variables].iter().map(|variable| variable.id).collect();
        for &(variable, position) in &label.phis {
            self.out.code[position].1.extend([values[variable], block]);
        }
        label.incoming.push((block, values));
        label.id
    }

    pub(super) fn jump(&mut self, to: Label) {
        let target = self.edge(to);
        self.out.effect(Op::Branch, &[target]);
    }

    pub(super) fn branch(&mut self, condition: Val, yes: Label, no: Label) {
        let operands = [condition.id, self.edge(yes), self.edge(no)];
        self.out.effect(Op::BranchConditional, &operands);
    }

    /// Continues at a label, to which all jumps have been written.
    pub(super) fn place(&mut self, label: Label) {
        self.begin(label, false);
    }

    /// Continues at a label that later code will jump back to.
    pub(super) fn place_header(&mut self, label: Label) {
        self.begin(label, true);
    }

    pub(super) fn id_of(&self, label: Label) -> Id {
        self.body.labels[label.0].id
    }

    /// Goes on to a label from the code before it.
    pub(super) fn fall_into(&mut self, label: Label) {
        self.jump(label);
        self.place(label);
    }

    fn begin(&mut self, label: Label, is_header: bool) {
        let label = &mut self.body.labels[label.0];
        self.body.block = label.id;
        self.out.effect(Op::Label, &[label.id]);
        for (index, variable) in self.body.variables[..label.variables].iter_mut().enumerate() {
            variable.id = label.incoming[0].1[index];
            let differs = label.incoming.iter().any(|edge| edge.1[index] != variable.id);
            if !variable.in_memory && (differs || is_header) {
                let inputs = label.incoming.iter().flat_map(|edge| [edge.1[index], edge.0]);
                label.phis.push((index, self.out.code.len()));
                variable.id = self.out.op(Op::Phi, variable.ty, &inputs.collect::<Vec<_>>()).id;
            }
        }
    }
}
