//! Looks up a small constant table in registers, with permutes in place of a load for each lane.
//!
//! One permute picks from 8 words, or from 16 bytes. A longer table is cut into such pieces, and
//! the higher bits of the index choose between their results.

use super::Widener;
use super::masked::Indexed;
use crate::ir::{Flags, IntCond, MachineOp, Op, Operands, Type, Value};

/// With more pieces, the permutes and blends cost as much as loads.
const MOST_PIECES: usize = 4;

impl Widener<'_> {
    /// Loads from a varying address, if it is an element of a small table.
    pub(super) fn look_up(&mut self, value: Value) -> Option<Operands> {
        let inst = &self.source[value];
        let (ty, size) = (inst.ty, inst.ty.bytes() as usize);
        let fits_a_lane = ty.is_number() && size <= 4;
        if !self.vectors.is_wide() || !fits_a_lane || inst.flags.contains(Flags::VOLATILE) {
            return None;
        }
        let Indexed { base, offsets, scale, step: None, index, .. } =
            self.as_indexed(inst.args[0])?
        else {
            return None;
        };
        let Op::GlobalAddr(variable) = self.source.op(base) else { return None };
        let table = self.region.tables.get(&variable)?;
        // A negative index is valid only after an offset, so that must be the start of the table.
        if !offsets.is_empty() || usize::from(scale) != size {
            return None;
        }
        let little_endian =
            |bytes: &[u8]| bytes.iter().rev().fold(0, |all, &it| all << 8 | u64::from(it));
        let elements: Vec<u64> = table.chunks(size).map(little_endian).collect();
        let (lane, per_piece) = if size == 1 { (Type::I8, 16) } else { (Type::I32, 8) };
        if elements.is_empty() || elements.len() > MOST_PIECES * per_piece {
            return None;
        }

        let register = lane
            .filling((self.width as u32 * lane.bytes()).clamp(per_piece as u32 * lane.bytes(), 32));
        let indices = self.vector(index);
        let indices = self.b.resize_unsigned(indices, lane);
        let indices = self.b.lanes(indices);
        let mut results = Operands::new();
        for part in indices.chunks(register.lanes()) {
            let padded: Operands = part.iter().cycle().take(register.lanes()).copied().collect();
            let part = self.b.build(&padded);
            let picked = self.pick_from(&elements, per_piece, part);
            results.extend(self.b.lanes(picked));
        }
        let whole = self.b.build(&results[..self.width]);
        let whole = self.b.resize_unsigned(whole, ty.as_int());
        Some(Operands::from_slice(&[self.b.bitcast(whole, self.wide(ty))]))
    }

    /// The elements that one register of indices names.
    fn pick_from(&mut self, elements: &[u64], per_piece: usize, indices: Value) -> Value {
        let ty = self.b.ty(indices);
        let op = if ty.lane_bits() == 8 { MachineOp::Lookup } else { MachineOp::Permute };
        let mut picked = None;
        for (number, piece) in elements.chunks(per_piece).enumerate() {
            let lane = |lane: usize| piece.get(lane % per_piece).copied().unwrap_or(0);
            let lanes: Vec<u64> = (0..ty.lanes()).map(lane).collect();
            let table = self.b.function.constant_lanes(ty, &lanes);
            let own = self.b.inst(Op::Machine(op), ty, &[table, indices]);
            picked = Some(picked.map_or(own, |earlier| {
                let is_here =
                    self.b.icmp_imm(IntCond::Sgt, indices, (number * per_piece - 1) as u64);
                self.b.select(is_here, own, earlier)
            }));
        }
        picked.expect("a table has elements")
    }
}
