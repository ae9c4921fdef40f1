//! Loads and stores under a mask that depends on data, where no instruction takes a mask. On AVX2
//! those are the accesses to bytes and shorts.
//!
//! A loop over the active lanes would end with a mispredicted branch in most packets. Here every
//! lane makes its access, with no branch, but an inactive one makes it in a *decoy*: a slot that
//! nothing else uses. Only a store for very few lanes is still a loop.
//!
//! ```text
//! %base.0 = select %active.0, %first, $decoy
//! store %base.0, %value.0
//! %base.1 = select %active.1, %first, $decoy
//! store %base.1 + 1, %value.1
//! ```

use super::Widener;
use crate::ir::{Flags, IntCond, Op, Operands, Type, Value};

/// Room for a scalar of each lane, or for the largest vector of one.
const DECOY_BYTES: u64 = 8 * Type::MAX_LANES as u64;
const DECOY_ALIGN: u32 = 128;

/// A loop stores one active lane, with its share of a misprediction, in the time of so many others.
const LANES_PER_ROUND: usize = 8;

impl Widener<'_> {
    /// An address if a lane is among the `active` bits, and else the decoy.
    pub(super) fn or_decoy(&mut self, address: Value, active: Value, lane: usize) -> Value {
        let add_slot = || self.b.function.add_slot(DECOY_BYTES, DECOY_ALIGN);
        let decoy = *self.decoy.get_or_insert_with(add_slot);
        let decoy = self.b.function.slot_addr(decoy);
        let decoy = self.b.bitcast(decoy, self.b.ty(address));
        let bit = self.b.binary_imm(Op::And, active, 1 << lane);
        let is_active = self.b.icmp_imm(IntCond::Ne, bit, 0);
        self.b.select(is_active, address, decoy)
    }

    /// Whether an access moves consecutive scalars under a mask that depends on data.
    pub(super) fn needs_decoy(&self, access: Value, stride: i64) -> bool {
        let inst = &self.source[access];
        let ty = inst.args.get(1).map_or(inst.ty, |&stored| self.source.ty(stored));
        self.mask.is_some()
            && !self.mask_is_coherent
            && !ty.is_vector()
            && stride == i64::from(ty.bytes())
            && !inst.flags.contains(Flags::VOLATILE)
            && !self.is_speculative(access, ty)
    }

    /// Makes such an access. `whole` makes it for a packet in which the `needed` lanes are active.
    pub(super) fn with_decoy(
        &mut self,
        access: Value,
        stride: i64,
        needed: u64,
        whole: impl FnOnce(&mut Self) -> Operands,
    ) -> Operands {
        let inst = &self.source[access];
        let each = |this: &mut Self| {
            let (first, active) = (this.first(inst.args[0]), this.mask_bits());
            let mut results = Operands::new();
            for lane in 0..this.width {
                let base = this.or_decoy(first, active, lane);
                let at = this.b.ptr_offset(base, lane as i64 * stride);
                if let Some(&stored) = inst.args.get(1) {
                    let args = [at, this.lane(stored, lane)];
                    this.copy(access, Type::VOID, Operands::from_slice(&args));
                } else {
                    results.push(this.load_at(access, inst.ty, at));
                }
            }
            if results.is_empty() { results } else { this.assemble(results) }
        };
        let check = self.all_checks(inst.args[0]);
        self.fast_or_by_lane(access, check, |this| {
            let are_active = this.are_active(needed).expect("the access has a mask");
            this.either(are_active, whole, |this| match inst.op {
                Op::Store(_) if this.width >= 2 * LANES_PER_ROUND => {
                    let active = this.mask_bits();
                    let count = this.b.unary(Op::Popcount, active);
                    let most = (this.width / LANES_PER_ROUND) as u64;
                    let are_few = this.b.icmp_imm(IntCond::Ule, count, most);
                    this.either(are_few, |this| this.lane_by_lane(access), each)
                }
                _ => each(this),
            })
        })
    }
}
