//! Variables in constant memory: tables, and the formats of `printf`.

use rspirv::spirv::{Op, OpenclStd100Op as Std, StorageClass};

use super::Generation;
use super::writer::{Id, Ty, Val};

const CONSTANT: StorageClass = StorageClass::UniformConstant;

impl Generation<'_> {
    /// Declares a constant array, and gives the address of its first element.
    fn constant_array(&mut self, ty: Ty, elements: &[Id]) -> Id {
        let array = self.out.array(ty, elements.len() as u64);
        let contents = self.out.declare(Op::ConstantComposite, Some(array), elements);
        let pointer = self.out.pointer(CONSTANT, array);
        let variable =
            self.out.declare_new(Op::Variable, Some(pointer), &[CONSTANT as u32, contents]);
        let (pointer, first) = (self.out.pointer_to(CONSTANT, ty), self.out.word(0));
        self.out.raw(Op::InBoundsAccessChain, pointer, &[variable, first])
    }

    /// Reads a table of constants: in place, or from a private copy, as clang initialises arrays.
    pub(super) fn look_up(&mut self, uniform: bool) -> Val {
        let (ty, length) = (self.any_type().scalar(), self.choices.pick(&[4, 2, 7, 16]));
        let elements: Vec<Id> = (0..length).map(|_| self.constant(ty).id).collect();
        let (mut base, mut class) = (self.constant_array(ty, &elements), CONSTANT);
        if self.choices.one_in(2) {
            class = StorageClass::Function;
            let array = self.out.array(ty, length);
            let operands = [self.private(array), self.out.word(0)];
            let pointer = self.out.pointer_to(class, ty);
            let copy = self.out.raw(Op::InBoundsAccessChain, pointer, &operands);
            let size = self.out.constant(Ty::U64, length * u64::from(ty.bytes()));
            self.out.effect(Op::CopyMemorySized, &[copy, base, size.id]);
            base = copy;
        }
        let any = self.any_count(uniform).unwrap_or_else(|| self.expression(Ty::U32, uniform));
        let index = self.out.with_constant(Op::UMod, any, length);
        let address = self.element(class, base, ty, index);
        self.out.op(Op::Load, ty, &[address])
    }

    /// Prints one line. Comparisons sort the lines.
    pub(super) fn print(&mut self) {
        let letters = b"%u: %x\n\0".map(|letter| self.out.constant(Ty::U8, letter.into()).id);
        let format = self.constant_array(Ty::U8, &letters);
        let (item, value) = (self.item_number_as(Ty::U32), self.expression(Ty::U32, false));
        self.out.library(Std::printf, Ty::U32, &[format, item.id, value.id]);
    }
}
