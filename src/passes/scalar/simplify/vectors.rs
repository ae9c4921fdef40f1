//! Rules for putting vectors together and taking them apart.

use super::{Node, Simplifier};
use crate::ir::{Op, Operands, Value};

impl Simplifier<'_> {
    /// Whether the lanes of a vector are there to be had without any instruction.
    fn is_transparent(&self, vector: Value) -> bool {
        matches!(self.function.op(vector), Op::Const(_) | Op::ConstVector | Op::Splat | Op::Build)
    }

    pub(super) fn extract(&mut self, n: &Node, lane: usize) -> Option<Value> {
        let inst = &self.function[n.a];
        match inst.op {
            Op::Splat => Some(inst.args[0]),
            Op::Build => Some(inst.args[lane]),
            // One lane is all that is wanted of the operation, and no more extracts are needed.
            op if op.is_lanewise() && self.is_used_once(n.a) => {
                let is_opaque =
                    |&&arg: &&Value| self.ty(arg).is_vector() && !self.is_transparent(arg);
                if inst.args.iter().filter(is_opaque).count() > 1 || n.ty.is_bool() {
                    return None;
                }
                let (flags, mut args) = (inst.flags, inst.args.clone());
                for arg in &mut args {
                    if self.ty(*arg).is_vector() {
                        *arg = self.make(n.op, self.ty(*arg).element(), &[*arg]);
                    }
                }
                Some(self.flagged(op, n.ty, &args, flags))
            }
            _ => None,
        }
    }

    pub(super) fn build(&mut self, n: &Node) -> Option<Value> {
        let lanes = &self.function[n.value].args;
        if lanes.iter().all(|&lane| lane == n.a) {
            return Some(self.make(Op::Splat, n.ty, &[n.a]));
        }
        let whole = self.operand_of(Op::Extract(0), n.a).filter(|&whole| self.ty(whole) == n.ty)?;
        let in_place =
            |(&lane, position)| self.operand_of(Op::Extract(position), lane) == Some(whole);
        lanes.iter().zip(0..).all(in_place).then_some(whole)
    }

    pub(super) fn vote(&mut self, n: &Node) -> Option<Value> {
        if let Some(scalar) = self.operand_of(Op::Splat, n.a) {
            return Some(scalar);
        }
        let opposite = self.complement_of(n.a)?;
        let dual = self.make(if n.op == Op::Any { Op::All } else { Op::Any }, n.ty, &[opposite]);
        Some(self.not(dual))
    }

    /// An operation on splats is a splat of the operation.
    pub(super) fn through_splats(&mut self, n: &Node) -> Option<Value> {
        let is_uniform = |&arg: &Value| {
            !self.ty(arg).is_vector() || matches!(self.function.op(arg), Op::Splat | Op::Const(_))
        };
        if !n.ty.is_vector() || !self.function[n.value].args.iter().all(is_uniform) {
            return None;
        }
        let mut args: Operands = self.function[n.value].args.clone();
        for arg in &mut args {
            *arg = match self.as_const(*arg) {
                Some(bits) => self.constant(self.ty(*arg).element(), bits),
                None => self.operand_of(Op::Splat, *arg).unwrap_or(*arg),
            };
        }
        let scalar = self.flagged(n.op, n.ty.element(), &args, n.flags);
        Some(self.make(Op::Splat, n.ty, &[scalar]))
    }
}
