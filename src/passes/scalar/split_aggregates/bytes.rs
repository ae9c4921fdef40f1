//! Reading and writing any bytes of a split slot, as a value of any type.

use super::layout::{Piece, covering};
use crate::ir::{Builder, IntCond, Op, Operands, Scalar, Type, Value};

pub(super) fn read(b: &mut Builder<'_>, pieces: &[Piece], start: u64, ty: Type) -> Value {
    let pieces = covering(pieces, start, ty.bytes().into());
    if let [piece] = *pieces
        && piece.ty.bytes() == ty.bytes()
    {
        let content = b.load(piece.ty, piece.address);
        return reinterpret(b, content, ty);
    }
    let size = u64::from(ty.scalar().bytes());
    if ty.is_vector() {
        let starts = (0..ty.lanes() as u64).map(|lane| start + lane * size);
        let lanes: Operands = starts.map(|start| read(b, pieces, start, ty.element())).collect();
        return b.build(&lanes);
    }
    let word = integer(size);
    let mut whole = b.constant(word, 0);
    for piece in pieces {
        let content = b.load(piece.ty, piece.address);
        for (lane, offset) in lanes_of(piece).filter(|lane| overlaps(lane.1, piece, start, size)) {
            let part = b.extract(content, lane);
            let part = moved(b, part, offset, word, start);
            whole = b.binary(Op::Or, part, whole);
        }
    }
    reinterpret(b, whole, ty)
}

pub(super) fn write(b: &mut Builder<'_>, pieces: &[Piece], start: u64, value: Value) {
    let ty = b.ty(value);
    let pieces = covering(pieces, start, ty.bytes().into());
    if let [piece] = *pieces {
        let content = reinterpret(b, value, piece.ty);
        b.store(piece.address, content);
    } else if ty.is_vector() {
        for lane in 0..ty.lanes() {
            let content = b.extract(value, lane);
            write(b, pieces, start + lane as u64 * u64::from(ty.scalar().bytes()), content);
        }
    } else {
        for piece in pieces {
            let word = piece.ty.element().as_int();
            let part = |(_, offset)| {
                let bits = moved(b, value, start, word, offset);
                reinterpret(b, bits, piece.ty.element())
            };
            let lanes: Operands = lanes_of(piece).map(part).collect();
            let content = b.build(&lanes);
            b.store(piece.address, content);
        }
    }
}

/// The value of this type whose every byte is `byte`.
pub(super) fn repeat(b: &mut Builder<'_>, byte: Value, ty: Type) -> Value {
    const ONES: u64 = u64::MAX / 0xff;
    if let Some(bits) = b.function.as_const(byte) {
        return b.constant(ty, bits * ONES);
    }
    let word = b.resize_unsigned(byte, ty.element().as_int());
    let spread = b.binary_imm(Op::Mul, word, ONES);
    let lane = b.bitcast(spread, ty.element());
    b.splat(lane, ty.lanes())
}

fn integer(bytes: u64) -> Type {
    Type::int(8 * bytes as u32).expect("a scalar has 1, 2, 4 or 8 bytes")
}

/// Each lane of a piece, and its offset in the slot.
fn lanes_of(piece: &Piece) -> impl Iterator<Item = (usize, u64)> {
    (0..piece.ty.lanes()).zip((piece.offset..).step_by(piece.ty.scalar().bytes() as usize))
}

fn overlaps(lane_offset: u64, piece: &Piece, start: u64, size: u64) -> bool {
    lane_offset < start + size && start < lane_offset + u64::from(piece.ty.scalar().bytes())
}

/// What a scalar at offset `from` puts into an integer at offset `to`, which it overlaps.
fn moved(b: &mut Builder<'_>, scalar: Value, from: u64, word: Type, to: u64) -> Value {
    let bits = reinterpret(b, scalar, integer(b.ty(scalar).bytes().into()));
    let bits = b.binary_imm(Op::LShr, bits, 8 * to.saturating_sub(from));
    let bits = b.resize_unsigned(bits, word);
    b.binary_imm(Op::Shl, bits, 8 * from.saturating_sub(to))
}

/// A bitcast that also takes and gives bools, which are bytes in memory.
fn reinterpret(b: &mut Builder<'_>, mut value: Value, ty: Type) -> Value {
    if b.ty(value).is_bool() {
        value = b.resize_unsigned(value, Type::I8);
    }
    if !ty.is_bool() {
        return b.bitcast(value, ty);
    }
    let bytes = b.bitcast(value, ty.with_scalar(Scalar::I8));
    let low = b.binary_imm(Op::And, bytes, 1);
    b.icmp_imm(IntCond::Ne, low, 0)
}
