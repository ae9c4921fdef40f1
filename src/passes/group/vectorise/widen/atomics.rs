//! Atomics. Lanes take turns in order, unless they can be combined into one update.

use super::Widener;
use crate::ir::{AtomicOp, Builder, Op, Operands, Value};

impl Widener<'_> {
    pub(super) fn atomic(&mut self, value: Value) {
        let results = self.combined(value).unwrap_or_else(|| self.each_lane(value));
        self.define(value, &results);
    }

    /// One update for all lanes, if they share an address and the old values are not needed or
    /// follow from the first.
    fn combined(&mut self, value: Value) -> Option<Operands> {
        let inst = &self.source[value];
        let Op::Atomic(atomic, _) = inst.op else { return None };
        let op = atomic.integer_op().filter(|_| self.shape(inst.args[0]).is_uniform())?;
        let is_used = self.region.uses[value] > 0;
        let counts = matches!(atomic, AtomicOp::Add | AtomicOp::Sub)
            && self.shape(inst.args[1]).is_uniform();
        if is_used && !(counts && self.mask.is_none()) {
            return None;
        }

        let total = if counts {
            let (bits, step) = (self.mask_bits(), self.first(inst.args[1]));
            let lanes = self.b.unary(Op::Popcount, bits);
            let lanes = self.b.resize_unsigned(lanes, inst.ty);
            self.b.binary(Op::Mul, step, lanes)
        } else {
            let mut vector = self.vector(inst.args[1]);
            if let Some(mask) = self.mask {
                let neutral = self.b.constant(self.b.ty(vector), atomic.identity(inst.ty.scalar()));
                vector = self.b.select(mask, vector, neutral);
            }
            reduce(&mut self.b, if op == Op::Sub { Op::Add } else { op }, vector)
        };
        let address = self.first(inst.args[0]);
        let old = self.copy(value, inst.ty, Operands::from_slice(&[address, total]));
        if !is_used {
            return Some(Operands::new());
        }
        let positions: Vec<u64> = (0..self.width as u64).collect();
        let (steps, positions) = (
            self.vector(inst.args[1]),
            self.b.function.constant_lanes(self.wide(inst.ty), &positions),
        );
        let (before, old) =
            (self.b.binary(Op::Mul, steps, positions), self.b.splat(old, self.width));
        Some(Operands::from_slice(&[self.b.binary(op, old, before)]))
    }
}

/// Combines the lanes of a vector by halving it.
fn reduce(b: &mut Builder<'_>, op: Op, mut vector: Value) -> Value {
    while b.ty(vector).is_vector() {
        let lanes = b.lanes(vector);
        let (low, high) = lanes.split_at(lanes.len() / 2);
        let (low, high) = (b.build(low), b.build(high));
        vector = b.binary(op, low, high);
    }
    vector
}
