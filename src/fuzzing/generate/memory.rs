//! Loads, stores and atomics that stay in bounds and never race.
//!
//! The input is only read. The output starts with counters that only commuting atomics touch, and
//! then has columns in which each work-item owns one element.

use rspirv::spirv::{
    BuiltIn, Capability, Decoration, Op, OpenclStd100Op as Std, Scope, StorageClass,
};

use super::writer::{Id, Kind, Ty, Val};
use super::{Features, Generation};

/// The size of the input buffer.
pub(super) const INPUT_BYTES: u32 = 4096;

/// Where the first column starts, and the alignment of each.
pub(super) const COLUMN_ALIGN: u64 = 128;

/// Atomics whose order does not change what they leave behind. Each has its own two counters.
pub(super) const COMMUTING: [Op; 6] =
    [Op::AtomicIAdd, Op::AtomicISub, Op::AtomicOr, Op::AtomicXor, Op::AtomicUMax, Op::AtomicSMin];

/// Which way a kernel numbers the items of a plane. The runtime walks the range to suit it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    Rows,
    Columns,
    /// It reads by rows and writes by columns.
    Mixed,
}

/// A part of the output with an element for each work-item.
#[derive(Clone, Copy)]
pub(super) struct Column {
    pub(super) ty: Ty,
    offset: u64,
    /// The distance between the elements of neighbouring items.
    stride: u64,
    is_reversed: bool,
}

/// A private struct of a scalar, an array and another scalar.
#[derive(Clone, Copy)]
pub(super) struct Record {
    pub(super) address: Id,
    pub(super) ty: Id,
    pub(super) members: [Ty; 3],
    pub(super) length: u64,
}

impl Generation<'_> {
    /// The number of this work-item in the launch, from 0, in 32 or 64 bits.
    pub(super) fn item_number(&mut self) -> Val {
        let ty = self.choices.pick(&[Ty::U64, Ty::U32]);
        self.item_number_as(ty)
    }

    pub(super) fn item_number_as(&mut self, ty: Ty) -> Val {
        self.item_number_by(ty, self.order == Order::Columns)
    }

    fn item_number_by(&mut self, ty: Ty, by_columns: bool) -> Val {
        let (mut number, dimensions) = (None, self.range.work_dim as usize);
        for step in 0..dimensions {
            let dimension = if by_columns { step } else { dimensions - 1 - step };
            let mut id = self.launch_value_as(ty, BuiltIn::GlobalInvocationId, dimension);
            if self.range.global_offset[dimension] != 0 {
                id = self.index_arithmetic(Op::ISub, id, self.range.global_offset[dimension]);
            }
            if let Some(outer) = number {
                let row = if self.choices.one_in(2) {
                    let length = self.launch_value_as(ty, BuiltIn::GlobalSize, dimension);
                    self.out.binary(Op::IMul, outer, length)
                } else {
                    self.index_arithmetic(Op::IMul, outer, self.range.global_size[dimension])
                };
                id = self.out.binary(Op::IAdd, row, id);
            }
            number = Some(id);
        }
        number.unwrap_or_else(|| self.out.constant(ty, 0))
    }

    pub(super) fn launch_value_as(&mut self, ty: Ty, builtin: BuiltIn, dimension: usize) -> Val {
        let wide = self.launch_value(builtin, dimension);
        if ty == wide.ty { wide } else { self.out.op(Op::UConvert, ty, &[wide.id]) }
    }

    /// An operation on small numbers, which may say that it does not overflow.
    pub(super) fn index_arithmetic(&mut self, op: Op, index: Val, constant: u64) -> Val {
        let result = self.out.with_constant(op, index, constant);
        if self.choices.one_in(3) {
            self.out.decorate(result.id, Decoration::NoSignedWrap, &[]);
        }
        result
    }

    /// The address of element `index`, which is not negative.
    pub(super) fn element(&mut self, class: StorageClass, base: Id, ty: Ty, index: Val) -> Id {
        let index = match index.ty {
            Ty::U64 => index,
            _ => {
                self.out.op(self.choices.pick(&[Op::SConvert, Op::UConvert]), Ty::U64, &[index.id])
            }
        };
        let pointer = self.out.pointer_to(class, ty);
        self.out.raw(Op::InBoundsPtrAccessChain, pointer, &[base, index.id])
    }

    /// A pointer to `ty` at an offset into a buffer of bytes.
    pub(super) fn view(&mut self, buffer: Id, offset: u64, ty: Ty) -> Id {
        let offset = self.out.constant(Ty::U64, offset);
        let bytes = self.element(StorageClass::CrossWorkgroup, buffer, Ty::U8, offset);
        let pointer = self.out.pointer_to(StorageClass::CrossWorkgroup, ty);
        if ty == Ty::U8 { bytes } else { self.out.raw(Op::Bitcast, pointer, &[bytes]) }
    }

    /// Reads the input, as `ty` unless that is a bool.
    pub(super) fn input(&mut self, ty: Ty, uniform: bool) -> Val {
        let ty = if ty.kind == Kind::Bool { Ty::U32 } else { ty };
        let length = u64::from(INPUT_BYTES / ty.bytes());
        let index = if uniform || self.choices.one_in(3) {
            self.small(length - 1, uniform)
        } else {
            let (number, shift) = (self.item_number(), self.choices.below(4) as u64);
            let mut index = self.index_arithmetic(Op::IAdd, number, shift);
            if self.choices.one_in(5) {
                // Neighbours share elements, or take them in another order.
                let forms = [(Op::ShiftRightLogical, 1), (Op::SDiv, 4), (Op::BitwiseAnd, !2)];
                let (op, operand) = self.choices.pick(&forms);
                index = self.out.with_constant(op, index, operand);
            } else if self.choices.one_in(8) {
                let edge = self.out.constant(index.ty, 3);
                let is_outside = self.out.compare(Op::SLessThan, index, edge);
                let mirrored = self.out.binary(Op::ISub, edge, index);
                index = self.out.select(is_outside, mirrored, index);
            }
            let last = self.out.constant(index.ty, self.choices.pick(&[length - 1, 9]));
            let is_inside = self.items() + shift <= length;
            match self.choices.below(3) {
                0 | 1 if is_inside => index,
                _ => self.out.library(Std::s_min, index.ty, &[index.id, last.id]),
            }
        };
        let address = self.input_address(ty, index);
        let address = self.after_detour(address, ty);
        self.load(ty, address)
    }

    pub(super) fn input_address(&mut self, ty: Ty, index: Val) -> Id {
        let base = self.view(self.body.input, 0, ty);
        self.element(StorageClass::CrossWorkgroup, base, ty, index)
    }

    pub(super) fn add_column(&mut self, ty: Ty) -> Column {
        let ty = if ty.kind == Kind::Bool { Ty::U32 } else { ty };
        let (stride, is_reversed) = (self.choices.pick(&[1, 1, 1, 2, 3]), self.choices.one_in(8));
        let column = Column { ty, offset: self.output_bytes, stride, is_reversed };
        self.output_bytes +=
            (self.items() * stride * u64::from(ty.bytes())).next_multiple_of(COLUMN_ALIGN);
        self.columns.push(column);
        column
    }

    /// The index of this item's element of a column.
    fn own_index(&mut self, column: Column) -> Val {
        let ty = self.choices.pick(&[Ty::U64, Ty::U32]);
        let mut index = self.item_number_by(ty, self.order != Order::Rows);
        if column.is_reversed {
            let last = self.items() - 1;
            let last = self.out.constant(index.ty, last);
            index = self.out.binary(Op::ISub, last, index);
        }
        if column.stride == 1 {
            index
        } else {
            self.index_arithmetic(Op::IMul, index, column.stride)
        }
    }

    pub(super) fn own_element(&mut self, column: Column) -> Id {
        let output = self.output();
        let base = self.view(output, column.offset, column.ty);
        let (base, index) = (self.after_detour(base, column.ty), self.own_index(column));
        self.element(StorageClass::CrossWorkgroup, base, column.ty, index)
    }

    /// The operands with which `vloadn` and `vstoren` reach this item's element. Three lanes go
    /// that way, because a plain store of them may write their padding.
    fn own_packed_element(&mut self, column: Column) -> [Id; 2] {
        let index = self.own_index(column);
        let index = if index.ty == Ty::U64 {
            index
        } else {
            self.out.op(Op::UConvert, Ty::U64, &[index.id])
        };
        [index.id, self.view(self.body.output, column.offset, column.ty.scalar())]
    }

    pub(super) fn store_in(&mut self, column: Column, value: Val) {
        let value = self.convert(value, column.ty);
        let value = self.without_nan(value);
        if column.ty.lanes == 3 {
            let ([index, base], void) = (self.own_packed_element(column), self.void());
            self.out.raw_library(Std::vstoren, void, &[value.id, index, base]);
        } else {
            let address = self.own_element(column);
            self.store(address, value);
        }
    }

    pub(super) fn store_output(&mut self) {
        let column = self.choices.pick(&self.columns);
        let value = self.expression(column.ty, false);
        self.store_in(column, value);
    }

    /// Reads this item's output or private memory, or local memory that no item is writing.
    pub(super) fn own_memory(&mut self) -> Val {
        if let Some(tile) = self.body.readable_tile {
            return self.read_tile(tile);
        }
        if !self.body.records.is_empty() && !self.choices.one_in(3) {
            let (address, ty) = self.private_address();
            return self.load(ty, address);
        }
        let column = self.choices.pick(&self.columns);
        self.load_from(column)
    }

    pub(super) fn load_from(&mut self, column: Column) -> Val {
        if column.ty.lanes == 3 {
            let [index, base] = self.own_packed_element(column);
            return self.out.library(Std::vloadn, column.ty, &[index, base, 3]);
        }
        let address = self.own_element(column);
        self.load(column.ty, address)
    }

    pub(super) fn member_address(&mut self, record: Record, member: usize) -> Id {
        let mut operands = vec![record.address, self.out.word(member as u32)];
        if member == 1 {
            let index = match self.choices.below(3) {
                0 => self.out.constant(Ty::U32, self.choices.below(record.length as usize) as u64),
                form => {
                    let count = self.any_count(false).filter(|_| self.choices.one_in(2));
                    let any = count.unwrap_or_else(|| self.expression(Ty::U32, form == 1));
                    self.out.with_constant(Op::UMod, any, record.length)
                }
            };
            operands.push(index.id);
        }
        let pointer = self.out.pointer_to(StorageClass::Function, record.members[member]);
        self.out.raw(Op::InBoundsAccessChain, pointer, &operands)
    }

    /// The address and type of a part of a private struct, perhaps chosen at run time.
    pub(super) fn private_address(&mut self) -> (Id, Ty) {
        let (record, member) =
            (self.choices.pick(&self.body.records), self.choices.pick(&[1, 1, 0, 2]));
        let (address, ty) = (self.member_address(record, member), record.members[member]);
        if !self.choices.one_in(8) {
            return (address, ty);
        }
        let other = self.choices.pick(&self.body.records);
        let operands = [self.condition(false).id, address, self.member_address(other, member)];
        let pointer = self.out.pointer_to(StorageClass::Function, ty);
        (self.out.raw(Op::Select, pointer, &operands), ty)
    }

    pub(super) fn store_private(&mut self) {
        let [to, from] = [(); 2].map(|()| self.choices.pick(&self.body.records));
        match self.choices.below(8) {
            7 if to.address != from.address => {
                let operands = self.maybe_volatile(&[to.address, from.address]);
                self.out.effect(Op::CopyMemory, &operands);
            }
            6 => {
                let part = self.expression(to.members[2], false);
                let operands = self.maybe_volatile(&[from.address]);
                let whole = self.out.raw(Op::Load, to.ty, &operands);
                let changed = self.out.raw(Op::CompositeInsert, to.ty, &[part.id, whole, 2]);
                self.out.effect(Op::Store, &[to.address, changed]);
            }
            _ => {
                let (address, ty) = self.private_address();
                let value = self.expression(ty, false);
                self.store(address, value);
            }
        }
    }

    /// Reads or writes through a generic pointer that is private for some items and global for others.
    pub(super) fn access_generic(&mut self) -> Val {
        self.out.require(Capability::GenericPointer);
        let (private, ty) = self.private_address();
        let pointer = self.out.pointer_to(StorageClass::Generic, ty);
        let mut address = self.out.raw(Op::PtrCastToGeneric, pointer, &[private]);
        if ty.lanes != 3 {
            let column = self.add_column(ty);
            let global = self.own_element(column);
            let global = self.after_detour(global, ty);
            let global = self.out.raw(Op::PtrCastToGeneric, pointer, &[global]);
            let condition = self.condition(false);
            address = self.out.raw(Op::Select, pointer, &[condition.id, address, global]);
        }
        if self.has(Features::TO_GLOBAL) && self.choices.one_in(3) {
            let is_global = self.is_in_global_memory(address, ty);
            self.assign_somewhere(is_global);
        }
        let (old, new) = (self.out.op(Op::Load, ty, &[address]), self.expression(ty, false));
        let new = self.without_nan(new);
        self.out.effect(Op::Store, &[address, new.id]);
        old
    }

    /// Whether `to_global` gives a pointer.
    fn is_in_global_memory(&mut self, generic: Id, ty: Ty) -> Val {
        let class = StorageClass::CrossWorkgroup;
        let pointer = self.out.pointer_to(class, ty);
        let cast = self.out.raw(Op::GenericCastToPtrExplicit, pointer, &[generic, class as u32]);
        let (number, null) =
            (self.out.op(Op::ConvertPtrToU, Ty::U64, &[cast]), self.out.constant(Ty::U64, 0));
        self.out.compare(Op::INotEqual, number, null)
    }

    pub(super) fn atomic(&mut self, op: Op, address: Id, scope: Scope, value: Val) -> Val {
        if value.ty.bits == 64 {
            self.out.require(Capability::Int64Atomics);
        }
        let (scope, relaxed) = (self.out.word(scope as u32), self.out.word(0));
        if op == Op::AtomicCompareExchange {
            let expected = self.out.constant(value.ty, self.choices.below(2) as u64);
            return self.out.op(
                op,
                value.ty,
                &[address, scope, relaxed, relaxed, value.id, expected.id],
            );
        }
        self.out.op(op, value.ty, &[address, scope, relaxed, value.id])
    }

    /// An atomic on a counter that all items share. Its result depends on their order.
    pub(super) fn count(&mut self) {
        let (kind, ty) =
            (self.choices.below(COMMUTING.len()), self.choices.pick(&[Ty::U32, Ty::U64]));
        let is_uniform = self.choices.one_in(4);
        let value = self.expression(ty, is_uniform);
        let address = self.shared_counter(self.body.output, kind, ty);
        self.atomic(COMMUTING[kind], address, Scope::Device, value);
    }

    /// The counter at the start of the output that gets this kind of [`COMMUTING`] atomic.
    pub(super) fn shared_counter(&mut self, output: Id, kind: usize, ty: Ty) -> Id {
        self.view(output, 16 * kind as u64 + u64::from(ty.bytes() & 8), ty)
    }

    /// Any atomic on an element that this item owns.
    pub(super) fn update_own(&mut self) -> Val {
        let is_float = |column: &Column| column.ty.kind == Kind::Float && column.ty.lanes == 1;
        let float = self.choices.any(self.columns.iter().copied().filter(is_float));
        if let Some(column) =
            float.filter(|_| self.has(Features::EXTENSIONS) && self.choices.one_in(2))
        {
            return self.update_own_float(column);
        }
        let fitting = self.columns.iter().filter(|column| matches!(column.ty, Ty::U32 | Ty::U64));
        let column = self.choices.any(fitting.copied()).unwrap_or(self.columns[0]);
        let others = [Op::AtomicExchange, Op::AtomicCompareExchange, Op::AtomicAnd, Op::AtomicSMax];
        let op = self.choices.pick(&[&others[..], &COMMUTING].concat());
        let (value, address) = (self.expression(column.ty, false), self.own_element(column));
        self.atomic(op, address, Scope::Device, value)
    }

    fn update_own_float(&mut self, column: Column) -> Val {
        use Capability::*;
        let (add, min_max) = match column.ty.bits {
            16 => (AtomicFloat16AddEXT, AtomicFloat16MinMaxEXT),
            32 => (AtomicFloat32AddEXT, AtomicFloat32MinMaxEXT),
            _ => (AtomicFloat64AddEXT, AtomicFloat64MinMaxEXT),
        };
        let ops = [Op::AtomicFAddEXT, Op::AtomicFMinEXT, Op::AtomicFMaxEXT, Op::AtomicExchange];
        let op = self.choices.pick(&ops);
        if op == Op::AtomicFAddEXT {
            self.out.require(add);
            self.out.extend("SPV_EXT_shader_atomic_float_add");
            if column.ty.bits == 16 {
                self.out.extend("SPV_EXT_shader_atomic_float16_add");
            }
        } else if op != Op::AtomicExchange {
            self.out.require(min_max);
            self.out.extend("SPV_EXT_shader_atomic_float_min_max");
        }
        // Not zero, of which the least is either sign.
        let whole = self.small(0xff, false);
        let whole = self.out.with_constant(Op::IAdd, whole, 1);
        let value = self.out.op(Op::ConvertUToF, column.ty, &[whole.id]);
        let address = self.own_element(column);
        self.atomic(op, address, Scope::Device, value)
    }
}
