//! Masked loads and stores, and gathers, on targets that have instructions for them.
//!
//! Each of them leaves the memory of inactive lanes alone, and cannot fault there. So it needs no
//! branch for each lane, and no proof that an inactive lane's address is valid.

use super::Widener;
use super::memory::alignment;
use crate::ir::{Flags, Function, Inst, Op, Operands, Type, Value};
use crate::target::VectorUnit;

/// How many additions of uniform offsets are looked through in an address.
const MOST_OFFSETS: usize = 4;

/// A varying address as `base + offsets + scale * (extended index + step)`, in which only the index
/// varies.
pub(super) struct Indexed {
    pub(super) base: Value,
    pub(super) offsets: Vec<Value>,
    pub(super) scale: u8,
    pub(super) step: Option<Value>,
    /// An integer of up to 32 bits.
    pub(super) index: Value,
    is_signed: bool,
}

/// Whether a masked instruction can do an access that moves this type for each item.
fn can_mask(vectors: &VectorUnit, access: &Inst, ty: Type) -> bool {
    vectors.masks_memory
        && matches!(ty, Type::I32 | Type::I64 | Type::F32 | Type::F64)
        && !access.flags.contains(Flags::VOLATILE)
}

/// Whether each of a region's instructions is pure, a call, or an access with a masked form.
pub(in crate::passes::group::vectorise) fn can_mask_all(
    region: &Function,
    vectors: &VectorUnit,
) -> bool {
    region.insts().map(|value| &region[value]).all(|inst| match inst.op {
        Op::Load(_) => can_mask(vectors, inst, inst.ty),
        Op::Store(_) => can_mask(vectors, inst, region.ty(inst.args[1])),
        op => op.is_pure() || op.callee().is_some(),
    })
}

impl Widener<'_> {
    pub(super) fn can_mask(&self, access: Value, ty: Type) -> bool {
        can_mask(self.vectors, &self.source[access], ty)
    }

    /// Loads consecutive values. The first lane may be inactive, so no check can be left out.
    pub(super) fn load_masked(&mut self, value: Value, mask: Value) -> Operands {
        let inst = &self.source[value];
        let check = self.all_checks(inst.args[0]);
        self.fast_or_by_lane(value, check, |this| {
            let (op, first) = (Op::LoadMasked(alignment(inst.op)), this.first(inst.args[0]));
            Operands::from_slice(&[this.b.inst(op, this.wide(inst.ty), &[first, mask])])
        })
    }

    /// Stores consecutive values. A masked store takes several times as long as a plain one, so a
    /// packet whose lanes are all active goes round it.
    pub(super) fn store_masked(&mut self, value: Value, mask: Value) {
        let inst = &self.source[value];
        let check = self.all_checks(inst.args[0]);
        self.fast_or_by_lane(value, check, |this| {
            let (first, vector) = (this.first(inst.args[0]), this.vector(inst.args[1]));
            let (is_full, is_rare) =
                (this.b.inst(Op::All, Type::BOOL, &[mask]), this.mask_is_coherent);
            this.b.if_else(
                is_full,
                |b| {
                    b.flagged(inst.op, Type::VOID, &[first, vector], inst.flags);
                    Operands::new()
                },
                |b| {
                    b.function[b.block].cold |= is_rare;
                    b.inst(Op::StoreMasked(alignment(inst.op)), Type::VOID, &[first, vector, mask]);
                    Operands::new()
                },
            )
        });
    }

    /// Loads values that are `stride` bytes apart, if every lane's offset fits an index.
    pub(super) fn gather_strided(&mut self, value: Value, stride: i64) -> Option<Operands> {
        let offsets =
            (0..self.width as i64).map(|lane| i32::try_from(lane.checked_mul(stride)?).ok());
        let offsets: Vec<u64> = offsets.map(|it| it.map(|it| it as u64)).collect::<Option<_>>()?;
        let indices = self.b.function.constant_lanes(self.wide(Type::I32), &offsets);
        let address = self.source[value].args[0];
        let check = self.all_checks(address);
        Some(self.fast_or_by_lane(value, check, |this| {
            let first = this.first(address);
            this.gather_from(value, first, indices, 1)
        }))
    }

    /// Loads from a uniform address plus a small index, whose lanes are `narrow`.
    pub(super) fn gather_indexed(&mut self, value: Value, at: &Indexed, narrow: Value) -> Operands {
        let Indexed { base, ref offsets, scale, step, index, is_signed } = *at;
        let mut base = self.start_of(base, offsets, scale, step);
        let mut indices = match is_signed {
            true => self.b.resize_signed(narrow, Type::I32),
            false => self.b.resize_unsigned(narrow, Type::I32),
        };
        // The instruction's indices are signed, so unsigned ones count from the middle of their range.
        if !is_signed && self.source.ty(index) == Type::I32 {
            indices = self.b.binary_imm(Op::Xor, indices, 1 << 31);
            base = self.b.ptr_offset(base, i64::from(scale) << 31);
        }
        self.gather_from(value, base, indices, scale)
    }

    /// The address that an index of 0 gives.
    fn start_of(
        &mut self,
        base: Value,
        offsets: &[Value],
        scale: u8,
        step: Option<Value>,
    ) -> Value {
        let mut base = self.first(base);
        for &offset in offsets {
            let offset = self.first(offset);
            base = self.b.ptr_add(base, offset);
        }
        if let Some(step) = step {
            let step = self.first(step);
            let offset = self.b.binary_imm(Op::Mul, step, scale.into());
            base = self.b.ptr_add(base, offset);
        }
        base
    }

    fn gather_from(&mut self, value: Value, base: Value, indices: Value, scale: u8) -> Operands {
        let mask = self.mask.unwrap_or_else(|| self.b.constant(self.wide(Type::BOOL), 1));
        let ty = self.wide(self.source.ty(value));
        Operands::from_slice(&[self.b.inst(Op::Gather(scale), ty, &[base, indices, mask])])
    }

    pub(super) fn as_indexed(&self, mut address: Value) -> Option<Indexed> {
        let source = self.source;
        let is_uniform = |value: Value| self.shape(value).is_uniform();
        let operands = |value: Value, op: Op| match source[value].args[..] {
            [a, b] if source.op(value) == op => Some((a, b)),
            _ => None,
        };
        let mut offsets = Vec::new();
        let (base, offset) = loop {
            let (pointer, offset) = operands(address, Op::PtrAdd)?;
            if is_uniform(pointer) {
                break (pointer, offset);
            }
            if !is_uniform(offset) || offsets.len() == MOST_OFFSETS {
                return None;
            }
            offsets.push(offset);
            address = pointer;
        };
        let (scaled, shift) = match operands(offset, Op::Shl) {
            Some((scaled, shift)) => (scaled, source.as_const(shift).filter(|&shift| shift <= 3)?),
            None => (offset, 0),
        };
        let (extended, step) = match operands(scaled, Op::Add) {
            Some((a, b)) if is_uniform(b) => (a, Some(b)),
            Some((a, b)) if is_uniform(a) => (b, Some(a)),
            _ => (scaled, None),
        };
        let is_signed = source.op(extended) == Op::SExt;
        let index =
            (is_signed || source.op(extended) == Op::ZExt).then(|| source[extended].args[0])?;
        Some(Indexed { base, offsets, scale: 1 << shift, step, index, is_signed })
    }
}
