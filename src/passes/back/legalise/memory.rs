//! Loads and stores of vectors, which never touch a byte beyond the vector's own.

use super::registers::{Registers, Vector};
use crate::ir::{Flags, MachineOp, Op, Type, Value};

const BYTES: usize = Type::REGISTER_BYTES;

/// The offsets and types of the fewest scalars that cover part of a register, largest first.
/// Floats are used where they can be, as they move straight to and from vector registers.
fn pieces(size: usize) -> impl Iterator<Item = (usize, Type)> {
    let types = [Type::F64, Type::F32, Type::I16, Type::I8].into_iter();
    types.filter_map(move |ty| {
        let bytes = ty.bytes() as usize;
        (size & bytes != 0).then_some((size & !(2 * bytes - 1), ty))
    })
}

impl Registers<'_> {
    pub(super) fn load(&mut self, ty: Type, from: Value, align: u32, flags: Flags) -> Vector {
        let size = ty.bytes() as usize;
        let load = |r: &mut Self, ty: Type, offset: usize| {
            let (address, align) = r.offset(from, align, offset);
            r.b.flagged(Op::Load(align), ty, &[address], flags)
        };
        let part = |start: usize| {
            if size - start >= BYTES {
                return load(self, ty.register(), start);
            }
            let filled = pieces(size - start).fold(None, |register, (offset, piece)| {
                let scalar = load(self, piece, start + offset);
                let Some(register) = register else { return Some(self.splat(scalar)) };
                let into = self.cast(register, piece.register());
                let insert = MachineOp::Insert((offset / piece.bytes() as usize) as u8);
                Some(self.machine(insert, piece.register(), &[into, scalar]))
            });
            self.cast(filled.expect("a part has some bytes"), ty.register())
        };
        Vector { lanes: ty.lanes(), registers: (0..size).step_by(BYTES).map(part).collect() }
    }

    pub(super) fn store(&mut self, to: Value, vector: &Vector, align: u32, flags: Flags) {
        let size = self.shape(vector).bytes() as usize;
        let store = |r: &mut Self, value: Value, offset: usize| {
            let (address, align) = r.offset(to, align, offset);
            r.b.flagged(Op::Store(align), Type::VOID, &[address, value], flags);
        };
        for (start, &register) in (0..size).step_by(BYTES).zip(&vector.registers) {
            if size - start >= BYTES {
                store(self, register, start);
                continue;
            }
            for (offset, piece) in pieces(size - start) {
                // Only integers are stored straight from a lane other than the first.
                let piece = if offset == 0 { piece } else { piece.as_int() };
                let lanes = self.cast(register, piece.register());
                let scalar = self.extract(lanes, offset / piece.bytes() as usize);
                store(self, scalar, start + offset);
            }
        }
    }

    /// A moved pointer, and the alignment that is left to it.
    fn offset(&mut self, base: Value, align: u32, bytes: usize) -> (Value, u32) {
        let align = 1 << (align | bytes as u32).trailing_zeros();
        (self.b.ptr_offset(base, bytes as i64), align)
    }
}
