//! Finds loads of what the iteration before has stored, as in `a[i] = a[i - 1] + x`.

use super::Innermost;
use crate::analysis::alias::{Location, Write};
use crate::ir::{Block, Builder, Function, Op, Operands, Replacements, Space, Value};

/// The longest chain of operations from a counter to an address.
const MOST_DEPTH: u32 = 6;

/// A load, and the store that wrote its address one iteration earlier.
pub(super) struct Recurrence {
    load: Value,
    store: Value,
}

impl Innermost<'_> {
    pub(super) fn recurrences(&self, function: &Function, small_launch: bool) -> Vec<Recurrence> {
        let mut found = Vec::new();
        let certain = || {
            let accesses = self.accesses.iter().filter(|at| self.always_runs(at.0));
            accesses.filter_map(|at| Some((at.1, Location::of_access(function, at.1)?)))
        };
        for (store, written) in certain().filter(|at| function.op(at.0).writes()) {
            let is_small = small_launch
                || matches!(function.ty(written.base).space(), Some(Space::Private | Space::Local));
            let ty = function.ty(function[store].args[1]);
            let stride = self.stride(function, written.base, is_small, MOST_DEPTH);
            let Some(stride) = stride.filter(|step| step.unsigned_abs() >= ty.bytes().into())
            else {
                continue;
            };
            // Offsets from a base that moves say nothing about other iterations.
            let interferes = |&(_, other): &(Block, Value)| match Write::of(function, other) {
                _ if other == store => false,
                Some(Write::At(place)) if place.base == written.base => true,
                write => {
                    write.is_some_and(|write| self.aliases.clobbers(function, &write, &written))
                }
            };
            let trails = |&(load, read): &(Value, Location)| {
                (function.ty(load), read.base) == (ty, written.base)
                    && read.offset.wrapping_add(stride) == written.offset
            };
            if !self.accesses.iter().any(interferes) {
                found.extend(certain().filter(trails).map(|(load, _)| Recurrence { load, store }));
            }
        }
        found
    }

    /// How much a value grows in each iteration.
    ///
    /// Through 32-bit arithmetic that is only known modulo 2^32, which is enough for two accesses
    /// to a small object.
    fn stride(&self, function: &Function, value: Value, is_small: bool, depth: u32) -> Option<i64> {
        if self.is_invariant(value) {
            return Some(0);
        }
        let (inst, depth) = (&function[value], depth.checked_sub(1)?);
        let of = |position: usize| self.stride(function, inst.args[position], is_small, depth);
        let constant = |value: Value| function.as_signed(*function[value].args.get(1)?);
        let stride = match inst.op {
            _ if inst.ty.is_vector() || inst.ty.bytes() < 4 => None,
            Op::Phi => {
                let next = self.input(function, value, self.latch()?)?;
                let steps = matches!(function.op(next), Op::Add | Op::PtrAdd);
                constant(next).filter(|_| steps && function[next].args[0] == value)
            }
            Op::Add | Op::PtrAdd => of(0)?.checked_add(of(1)?),
            Op::Sub => of(0)?.checked_sub(of(1)?),
            Op::Mul => of(0)?.checked_mul(constant(value)?),
            Op::Shl => of(0)?.checked_mul(1 << constant(value).filter(|by| (0..20).contains(by))?),
            Op::SExt | Op::ZExt | Op::Trunc if is_small => of(0),
            _ => None,
        };
        stride.filter(|stride| stride.unsigned_abs() < 1 << 20)
    }

    fn latch(&self) -> Option<Block> {
        let latches = &self.structure.loops[self.id].latches;
        (latches.len() == 1).then(|| latches[0])
    }

    fn input(&self, function: &Function, phi: Value, from: Block) -> Option<Value> {
        let phis = &function[self.structure.loops[self.id].header].phis;
        phis.iter().find(|found| found.value == phi)?.input(from)
    }

    /// Replaces the load with a phi of the stored value, and of one load before the loop.
    pub(super) fn forward(
        &self,
        function: &mut Function,
        Recurrence { load, store }: &Recurrence,
        before: Block,
        replacements: &mut Replacements,
    ) {
        let Some(latch) = self.latch() else { return };
        let (inst, stored) = (function[*load].clone(), function[*store].args[1]);
        let mut b = Builder::new(function, before);
        b.loc = inst.loc;
        let address = self.first_value(&mut b, inst.args[0]);
        let first = b.inst(inst.op, inst.ty, &[address]);
        let header = self.structure.loops[self.id].header;
        let phi = function.add_phi(header, inst.ty, &[(before, first), (latch, stored)]);
        replacements.insert(*load, phi);
    }

    /// Computes before the loop what an address with a stride is in the first iteration.
    fn first_value(&self, b: &mut Builder<'_>, value: Value) -> Value {
        if self.is_invariant(value) {
            return value;
        }
        self.input(b.function, value, b.block).unwrap_or_else(|| {
            let inst = b.function[value].clone();
            let args: Operands = inst.args.iter().map(|&arg| self.first_value(b, arg)).collect();
            b.inst(inst.op, inst.ty, &args)
        })
    }
}
