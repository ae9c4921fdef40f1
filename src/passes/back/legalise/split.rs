//! What each instruction that gives or takes a vector becomes.

use smallvec::{SmallVec, smallvec};

use super::Legaliser;
use super::memory::Access;
use super::registers::Vector;
use super::widths::STORED_MASK;
use crate::ir::{Flags, Inst, IntCond, MachineOp, Op, Operands, Type, Value};

/// How many instructions of an address are redone on scalars for one lane.
const ADDRESS_DEPTH: u32 = 5;

impl Legaliser<'_> {
    /// The registers, or the scalar, that stand for an original instruction.
    pub(super) fn split(&mut self, value: Value, inst: &Inst) -> Operands {
        let Inst { op, ty, flags, ref args, .. } = *inst;
        match op {
            Op::Call(_) => self.call(inst),
            Op::Store(align) => {
                let mut stored = self.operand(args[1], STORED_MASK);
                if self.r.ty(args[1]).is_bool() {
                    stored = self.r.masks_to_bits(&stored);
                }
                self.r.store(self.access(inst, align), &stored);
                Operands::new()
            }
            Op::StoreMasked(align) => {
                let stored = self.vector(args[1]);
                let masks = self.access_mask(args[2], self.r.ty(args[1]));
                self.r.store_masked(self.access(inst, align), &stored, &masks);
                Operands::new()
            }
            Op::Machine(_) => {
                let register_or_scalar = |&arg: &Value| match self.r.ty(arg).is_vector() {
                    true => self.vector(arg).registers[0],
                    false => self.scalar(arg),
                };
                let args: Operands = args.iter().map(register_or_scalar).collect();
                smallvec![self.r.flagged(op, ty, &args, flags)]
            }
            // Each user makes the mask at the width that it needs.
            Op::Splat if ty.is_bool() => Operands::new(),
            _ if ty.is_vector() => self.vector_result(value, inst).registers,
            _ => smallvec![self.scalar_result(inst)],
        }
    }

    fn access(&self, inst: &Inst, align: u32) -> Access {
        Access { pointer: self.scalar(inst.args[0]), align, flags: inst.flags }
    }

    /// The mask of an access that moves a vector of type `data`.
    fn access_mask(&mut self, mask: Value, data: Type) -> Vector {
        self.operand(mask, data.as_int().element())
    }

    fn scalar_result(&mut self, &Inst { op, ty, ref args, .. }: &Inst) -> Value {
        if let Op::Extract(lane) = op {
            let depth = if ty.is_ptr() { ADDRESS_DEPTH } else { 0 };
            return self.lane(args[0], lane.into(), depth);
        }
        let source = self.vector(args[0]);
        match op {
            Op::Any => self.r.any(source),
            Op::All => self.r.all(source),
            Op::MaskBits => self.r.mask_bits(source),
            Op::Bitcast => {
                let register = self.r.cast(source.registers[0], ty.narrow_register());
                let lane = self.r.extract(register, 0);
                self.r.cast(lane, ty)
            }
            _ => unreachable!("{op} takes no vector"),
        }
    }

    fn vector_result(&mut self, value: Value, inst: &Inst) -> Vector {
        let Inst { op, ty, flags, ref args, .. } = *inst;
        let mask = self.widths.of(value);
        let source = args.first().map_or(Type::VOID, |&arg| self.r.ty(arg));
        match op {
            Op::Load(align) if ty.is_bool() => {
                let shape = STORED_MASK.with_lanes(ty.lanes());
                let bytes = self.r.load(shape, self.access(inst, align));
                self.r.bits_to_masks(&bytes)
            }
            Op::Load(align) => self.r.load(ty, self.access(inst, align)),
            Op::LoadMasked(align) => {
                let masks = self.access_mask(args[1], ty);
                self.r.load_masked(ty, self.access(inst, align), &masks)
            }
            Op::Gather(_) => {
                let (indices, masks) = (self.vector(args[1]), self.access_mask(args[2], ty));
                self.r.load_gathered(inst, self.scalar(args[0]), &indices, &masks)
            }
            Op::Splat => {
                let register = self.splat(args[0], self.r.register(ty));
                self.r.repeat(register, ty.lanes())
            }
            Op::Build => {
                let lanes: SmallVec<[Value; 16]> =
                    args.iter().map(|&arg| self.lane_to_build(arg, mask)).collect();
                self.r.build(&lanes)
            }
            Op::Bitcast => {
                let from = match source.is_vector() {
                    true => self.vector(args[0]),
                    false => self.r.build(&[self.scalar(args[0])]),
                };
                let to = self.r.register(ty);
                let cast = |&register: &Value| self.r.cast(register, to);
                Vector { lanes: ty.lanes(), registers: from.registers.iter().map(cast).collect() }
            }
            Op::Select => {
                let (yes, no) = (self.operand(args[1], mask), self.operand(args[2], mask));
                let masks = self.mask(args[0], self.r.shape(&yes));
                self.r.map([&masks, &yes, &no], |r, [mask, yes, no]| r.blend(mask, yes, no))
            }
            Op::SExt if source.is_bool() => self.mask(args[0], ty),
            Op::ZExt if source.is_bool() => {
                let masks = self.mask(args[0], ty);
                self.r.masks_to_bits(&masks)
            }
            Op::Fma => {
                let [a, b, c] = [0, 1, 2].map(|position| self.fma_operand(args[position]));
                self.r.lanewise(op, [&a, &b, &c], flags)
            }
            _ if args.len() == 1 => {
                let a = self.vector(args[0]);
                self.unary(op, ty, a, flags)
            }
            _ => self.counted(inst).unwrap_or_else(|| {
                let (a, b) = (self.operand(args[0], mask), self.operand(args[1], mask));
                self.binary(op, &a, &b, flags)
            }),
        }
    }

    /// A half is broadcast before it is decoded, which takes it straight from memory.
    fn splat(&mut self, value: Value, register: Type) -> Value {
        let scalar = self.scalar(value);
        if self.r.op(scalar) != Op::DecodeHalf {
            return self.r.splat(scalar, register);
        }
        let halves = self.r.splat(self.r.arg(scalar, 0), Type::I16.narrow_register());
        self.r.machine(MachineOp::DecodeHalves, register, &[halves])
    }

    fn unary(&mut self, op: Op, ty: Type, a: Vector, flags: Flags) -> Vector {
        let r = &mut self.r;
        let sign = 1 << (ty.lane_bits() - 1);
        match op {
            Op::FNeg => r.map([&a], |r, [a]| r.on_bits(Op::Xor, a, sign)),
            Op::FAbs => r.map([&a], |r, [a]| r.on_bits(Op::And, a, !sign)),
            Op::Clz | Op::Ctz | Op::Popcount => r.count_bits(op, &a),
            Op::Trunc => r.truncate(a, ty),
            Op::ZExt | Op::SExt => r.extend(a, ty, op == Op::SExt),
            Op::FResize => r.resize_floats(&a),
            Op::DecodeHalf => r.widen_lanes(MachineOp::DecodeHalves, &a, ty),
            Op::EncodeHalf => r.narrow_lanes(MachineOp::EncodeHalves, &a, ty, Flags::empty()),
            Op::SToF | Op::UToF => r.ints_to_floats(a, ty, op == Op::SToF),
            Op::FToS | Op::FToU => r.floats_to_ints(&a, ty, op == Op::FToS, flags),
            _ => r.lanewise(op, [&a], flags),
        }
    }

    pub(super) fn binary(&mut self, op: Op, a: &Vector, b: &Vector, flags: Flags) -> Vector {
        let r = &mut self.r;
        match op {
            Op::Icmp(cond) => r.map([a, b], |r, [a, b]| r.compare_ints(cond, a, b)),
            Op::Fcmp(cond) => r.map([a, b], |r, [a, b]| r.compare_floats(cond, a, b)),
            Op::And | Op::Or | Op::Xor => r.map([a, b], |r, [a, b]| r.bitwise(op, a, b)),
            Op::Shl | Op::LShr | Op::AShr => r.map([a, b], |r, [a, b]| r.shift(op, a, b)),
            Op::Rotl => r.map([a, b], |r, [a, b]| r.rotate(a, b)),
            Op::SMin | Op::SMax | Op::UMin | Op::UMax => {
                r.map([a, b], |r, [a, b]| r.extreme(op, a, b))
            }
            Op::Mul => r.multiply(a, b),
            Op::SMulHi | Op::UMulHi => r.multiply_high(op, a, b),
            Op::SDiv | Op::UDiv | Op::SRem | Op::URem => r.divide(op, a, b),
            Op::PtrAdd => r.lanewise(Op::Add, [a, b], flags),
            _ => r.lanewise(op, [a, b], flags),
        }
    }

    /// `x + zext(bools)` is `x - masks`, as a true lane of a mask is -1.
    fn counted(&mut self, inst: &Inst) -> Option<Vector> {
        let function = &*self.r.b.function;
        let bools = |arg: Value| {
            let source = *function[arg].args.first()?;
            (function.op(arg) == Op::ZExt && function.ty(source).is_bool()).then_some(source)
        };
        let (total, bools) = match (inst.op, &inst.args[..]) {
            (Op::Add, &[a, b]) => bools(b).map(|m| (a, m)).or_else(|| Some((b, bools(a)?)))?,
            _ => return None,
        };
        let (total, masks) = (self.vector(total), self.mask(bools, inst.ty));
        Some(self.r.lanewise(Op::Sub, [&total, &masks], Flags::empty()))
    }

    /// A negated operand keeps its `fneg`, which becomes part of the fused instruction.
    fn fma_operand(&mut self, value: Value) -> Vector {
        if self.r.op(value) != Op::FNeg {
            return self.vector(value);
        }
        let positive = self.vector(self.r.arg(value, 0));
        self.r.lanewise(Op::FNeg, [&positive], Flags::empty())
    }

    /// One lane of an original vector.
    ///
    /// With some `depth`, the last steps of an address are done on the scalar, where they become
    /// an addressing mode, and not on vectors of 64-bit lanes.
    fn lane(&mut self, value: Value, lane: usize, depth: u32) -> Value {
        let Inst { op, ty, args, .. } = self.r.b.function[value].clone();
        let is_uniform = |arg: Value| matches!(self.r.op(arg), Op::Const(_) | Op::Splat);
        let is_address_step = match op {
            Op::PtrAdd => true,
            Op::SExt | Op::ZExt => !self.r.ty(args[0]).is_bool(),
            Op::Add | Op::Mul | Op::Shl => ty.lane_bits() == 64 && is_uniform(args[1]),
            _ => false,
        };
        match op {
            Op::Const(bits) => self.r.constant(ty.element(), bits),
            Op::Splat => self.scalar(args[0]),
            Op::Build | Op::ConstVector => self.scalar(args[lane]),
            _ if is_address_step && depth > 0 => {
                let args: Operands = args.iter().map(|&a| self.lane(a, lane, depth - 1)).collect();
                self.r.inst(op, ty.element(), &args)
            }
            _ if ty.is_bool() => {
                let masks = self.vector(value);
                let bits = self.r.mask_bits(masks);
                let bit = self.r.with_constant(Op::And, bits, 1 << lane);
                self.r.test(IntCond::Ne, bit, 0)
            }
            _ => {
                let vector = self.vector(value);
                let scalar = self.r.lane(&vector, lane);
                self.r.cast(scalar, ty.element())
            }
        }
    }

    /// An operand of `build` as a register's lane. One that was extracted is taken from its
    /// register again, so that the `build` is seen to be a shuffle.
    fn lane_to_build(&mut self, value: Value, mask: Type) -> Value {
        let ty = self.r.ty(value);
        match self.r.op(value) {
            Op::Extract(lane) if ty.is_bool() || ty.is_ptr() => {
                let vector = self.operand(self.r.arg(value, 0), mask);
                self.r.lane(&vector, lane.into())
            }
            Op::Const(bit) if ty.is_bool() => self.r.constant(mask, bit.wrapping_neg()),
            _ if ty.is_bool() => self.r.inst(Op::SExt, mask, &[self.scalar(value)]),
            _ => self.scalar(value),
        }
    }
}
