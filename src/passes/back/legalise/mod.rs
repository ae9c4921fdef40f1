//! Rewrites vectors of any type and length as operations on the target's registers.
//!
//! Known as type legalisation and operation legalisation, here done in one sweep. *Splitting* makes
//! a long vector several registers, and a short one lives in the low lanes of one. A vector of
//! bools is *promoted* to masks as wide as the lanes that were compared. What the target has no
//! instruction for is *expanded* to a sequence of those it has, or else goes lane by lane.
//!
//! ```text
//! %less: boolx16 = icmp.sgt %a, %b          %m0: i32x8 = machine.icmp.sgt %a0, %b0
//! %r: f32x16 = select %less, %x, %y    =>   %m1: i32x8 = machine.icmp.sgt %a1, %b1
//!                                           %r0: f32x8 = machine.blend %m0, %x0, %y0
//!                                           %r1: f32x8 = machine.blend %m1, %x1, %y1
//! ```
//!
//! It is right because every lane of an old value is at a known place in the new ones, and each
//! replacement gives the same bits there. The spare lanes of a register hold anything: no pure
//! operation traps on them, and no load or store touches them.
//!
//! If the target has AVX2, a function that has a vector of more than 128 bits gets wide registers
//! and AVX2's instructions. Any other function gets 128-bit registers and Cranelift's instructions.
//!
//! This file walks the function, `split` decides what each instruction becomes, and `calls` and
//! `lane_tests` do the same for signatures and for comparisons of single lanes. The other files know
//! only registers: they are methods of [`Registers`], which never builds one value twice. So they
//! ask freely for what they need, and what goes unused is swept away at the end.

mod calls;
mod convert;
mod halves;
mod integers;
mod lane_tests;
mod masks;
mod memory;
mod registers;
mod shifts;
mod shuffles;
mod split;
#[cfg(test)]
mod tests;
mod widths;

use self::lane_tests::LaneTests;
use self::registers::{Registers, Vector};
use self::widths::MaskWidths;
use crate::analysis::loops::Structure;
use crate::analysis::properties::Properties;
use crate::error::Result;
use crate::ir::{Block, Function, IdMap, Inst, Loc, Op, Operands, Phi, Terminator, Type, Value};
use crate::passes::scalar::remove_dead_code;
use crate::passes::{Context, Pass, growth};
use crate::target::Target;

pub(crate) const PASS: Pass = Pass::refusing(
    "legalise",
    "Rewrites vectors as operations on the target's registers",
    legalise,
)
.requires(Properties::NO_BUILTINS.union(Properties::NO_HALF))
.establishes(Properties::LEGAL_VECTORS)
.breaks(Properties::LOOP_CLOSED)
.known_as("type and operation legalisation");

fn legalise(function: &mut Function, context: &Context) -> Result<()> {
    if !function.mentions(Type::is_vector) {
        return Ok(());
    }
    let is_avx2 = uses_avx2(function, &context.target)?;
    let structure = Structure::new(function);
    let mut legaliser = Legaliser {
        widths: MaskWidths::new(function, &structure.cfg),
        lane_tests: LaneTests::new(function),
        defining_blocks: function.defining_blocks(),
        parts: IdMap::with_capacity(function.value_capacity()),
        result_address: None,
        first_new: function.value_capacity(),
        r: Registers::new(function, &structure, &context.target, is_avx2),
    };
    // Step 1: split each instruction, definitions before uses. Phis get registers but no inputs.
    let order = structure.cfg.order();
    let phis = order.iter().map(|&block| legaliser.split_block(block));
    let phis: Vec<Vec<Phi>> = phis.collect::<Result<_>>()?;
    // Step 2: now that back edges have their values too, give the phis their inputs.
    for (&block, phis) in order.iter().zip(phis) {
        phis.into_iter().for_each(|phi| legaliser.connect_phi(block, phi));
    }
    remove_dead_code::run(function);
    Ok(())
}

/// Whether a function is to be written in AVX2's instructions.
///
/// # Errors
/// If it is IR text that already has some, and the target does not.
fn uses_avx2(function: &Function, target: &Target) -> Result<bool> {
    let is_avx2 = |&value: &Value| {
        let Inst { op, ty, ref args, .. } = function[value];
        let is_wide = || ty.is_wide() || args.iter().any(|&arg| function.ty(arg).is_wide());
        op.needs_avx2() || (matches!(op, Op::Machine(_)) && is_wide())
    };
    let found = function.insts().find(is_avx2);
    if target.vectors().is_wide() {
        return Ok(found.is_some() || function.mentions(Type::is_wide));
    }
    found.map_or(Ok(false), |value| Err(target.lacks_avx2(function.op(value))))
}

struct Legaliser<'f> {
    r: Registers<'f>,
    widths: MaskWidths,
    lane_tests: LaneTests,
    /// The blocks that defined the original values.
    defining_blocks: IdMap<Value, Option<Block>>,
    /// What stands for each original value: its registers, or another scalar.
    parts: IdMap<Value, Operands>,
    /// Where the function writes a result that needs several registers.
    result_address: Option<Value>,
    /// The index of the first value that this pass added.
    first_new: usize,
}

/// The type in which a vector is held: its own, or for bools masks with lanes of type `mask`.
fn carrier(ty: Type, mask: Type) -> Type {
    if ty.is_bool() { mask.with_lanes(ty.lanes()) } else { ty }
}

impl Legaliser<'_> {
    /// Legalises a block, and returns its old phis, whose inputs may not be legalised yet.
    fn split_block(&mut self, block: Block) -> Result<Vec<Phi>> {
        self.r.b.block = block;
        let data = &mut self.r.b.function[block];
        let (phis, insts) = (std::mem::take(&mut data.phis), std::mem::take(&mut data.insts));
        if block == self.r.b.function.entry() {
            self.split_signature();
        }
        for phi in phis.iter().map(|phi| phi.value) {
            if self.r.ty(phi).is_vector() {
                let register = self.r.register(carrier(self.r.ty(phi), self.widths.of(phi)));
                let count = self.r.ty(phi).lanes().div_ceil(register.lanes());
                let part = |_| self.r.b.function.add_inst(Inst::new(Op::Phi, register, &[]));
                let parts = (0..count).map(part).collect();
                self.define(phi, parts);
            }
        }
        for value in insts {
            let inst = &self.r.b.function[value];
            self.r.b.loc = inst.loc;
            if inst.ty.is_vector() || inst.args.iter().any(|&arg| self.r.ty(arg).is_vector()) {
                let parts = self.split(value, &inst.clone());
                self.define(value, parts);
                growth::check(self.r.b.function.value_capacity() - self.first_new)?;
            } else if let Some(test) = self.test_lanes(value) {
                self.define(value, Operands::from_slice(&[test]));
            } else {
                for arg in &mut self.r.b.function[value].args {
                    *arg = self.parts[*arg].first().copied().unwrap_or(*arg);
                }
                self.r.b.place(value);
            }
        }
        // What a terminator or a phi needs comes from no line of the source.
        self.r.b.loc = Loc::default();
        let terminator = std::mem::take(&mut self.r.b.function[block].terminator);
        self.r.b.function[block].terminator = self.split_terminator(terminator);
        Ok(phis)
    }

    /// Records the registers that stand for an original value.
    fn define(&mut self, value: Value, parts: Operands) {
        let function = &mut *self.r.b.function;
        parts.iter().for_each(|&part| function.note_successor(function[value].loc, part));
        self.parts[value] = parts;
    }

    fn split_terminator(&mut self, mut terminator: Terminator) -> Terminator {
        match terminator {
            Terminator::Return(Some(value)) if self.r.ty(value).is_vector() => {
                Terminator::Return(self.split_result(value))
            }
            _ => {
                terminator.operands_mut().iter_mut().for_each(|used| *used = self.scalar(*used));
                terminator
            }
        }
    }

    /// Puts back a phi, or one for each of its registers.
    fn connect_phi(&mut self, block: Block, mut phi: Phi) {
        if !self.r.ty(phi.value).is_vector() {
            phi.incoming.iter_mut().for_each(|edge| edge.1 = self.scalar(edge.1));
            self.r.b.function[block].phis.push(phi);
            return;
        }
        let empty = |&value: &Value| Phi { value, incoming: Default::default() };
        let mut parts: Vec<Phi> = self.parts[phi.value].iter().map(empty).collect();
        for (from, input) in phi.incoming {
            self.r.b.block = from;
            let input = self.operand(input, self.widths.of(phi.value));
            for (part, &register) in parts.iter_mut().zip(&input.registers) {
                part.incoming.push((from, register));
            }
        }
        self.r.b.function[block].phis.extend(parts);
    }

    /// What stands for an original scalar.
    fn scalar(&self, value: Value) -> Value {
        self.parts[value].first().copied().unwrap_or(value)
    }

    /// The registers of an original vector. Bools come as masks of whatever width they have.
    fn vector(&mut self, value: Value) -> Vector {
        self.operand(value, self.widths.of(value))
    }

    /// The registers of an original vector. Bools come as masks with lanes of type `mask`.
    fn operand(&mut self, value: Value, mask: Type) -> Vector {
        let ty = self.r.ty(value);
        if ty.is_bool() {
            return self.mask(value, mask.with_lanes(ty.lanes()));
        }
        if let Some(bits) = self.r.b.function.as_const(value) {
            let register = self.r.constant(self.r.register(ty), bits);
            return self.r.repeat(register, ty.lanes());
        }
        match self.r.b.function.as_lanes(value) {
            Some(lanes) => self.r.constant_vector(ty, &lanes),
            None if self.parts[value].is_empty() => self.r.repeat(value, ty.lanes()),
            None => Vector { lanes: ty.lanes(), registers: self.parts[value].clone() },
        }
    }

    /// An original bool, or vector of bools, as masks that have the lanes of `shape`.
    fn mask(&mut self, value: Value, shape: Type) -> Vector {
        let shape = shape.as_int();
        if let Some(mut lanes) = self.r.b.function.as_lanes(value) {
            lanes.resize(shape.lanes(), lanes[0]);
            lanes.iter_mut().for_each(|lane| *lane = lane.wrapping_neg());
            return self.r.constant_vector(shape, &lanes);
        }
        let here = self.r.b.block;
        self.r.b.block = self.block_for_conversion(value);
        let Inst { op, ty, args, .. } = self.r.b.function[value].clone();
        let masks = match op {
            _ if !ty.is_vector() => self.r.splat_bool(self.scalar(value), shape),
            Op::Splat => self.r.splat_bool(self.scalar(args[0]), shape),
            _ => {
                let own = Vector { lanes: shape.lanes(), registers: self.parts[value].clone() };
                self.r.resize_masks(own, shape)
            }
        };
        self.r.b.block = here;
        masks
    }

    /// A mask from outside the current loop is converted once, where it was made.
    fn block_for_conversion(&self, value: Value) -> Block {
        let (function, here) = (&*self.r.b.function, self.r.b.block);
        let defining = self.defining_blocks[value].unwrap_or(function.entry());
        let loops = &self.r.structure.loops;
        if loops.depth(defining) < loops.depth(here) && !function[here].cold {
            defining
        } else {
            here
        }
    }
}
