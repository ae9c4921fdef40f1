//! Loads and stores, in the best form that the address's shape and the mask allow.
//!
//! An inactive lane never stores, and never loads from where no active lane could.

use super::Widener;
use crate::analysis::uniformity::Shape;
use crate::ir::{Flags, IntCond, Op, Operands, Type, Value};

impl Widener<'_> {
    pub(super) fn load(&mut self, value: Value) {
        let address = self.source[value].args[0];
        let results = match self.shape(address) {
            Shape::UNIFORM => return self.forms[value].first = Some(self.load_uniform(value)),
            Shape::Varying => self.gather(value),
            Shape::Linear { stride, .. } => {
                // What lies between the first and the last lane is in the same buffer.
                let ends = 1 | 1 << (self.width - 1);
                let is_volatile = self.source[value].flags.contains(Flags::VOLATILE);
                let check = match stride {
                    0 => self.all_checks(address),
                    _ if self.is_speculative(value, self.source.ty(value)) => None,
                    _ => self.lanes_are_in_line(address, if is_volatile { u64::MAX } else { ends }),
                };
                self.fast_or_by_lane(value, check, |this| this.load_strided(value, stride))
            }
        };
        self.define(value, &results);
    }

    pub(super) fn store(&mut self, value: Value) {
        let [address, stored] = [0, 1].map(|position| self.source[value].args[position]);
        let ty = self.source.ty(stored);
        match self.shape(address) {
            Shape::UNIFORM => self.store_last(value),
            Shape::Varying if self.mask.is_some() => _ = self.lane_by_lane(value),
            Shape::Varying => {
                for lane in 0..self.width {
                    let args = [self.lane(address, lane), self.lane(stored, lane)];
                    self.copy(value, Type::VOID, Operands::from_slice(&args));
                }
            }
            Shape::Linear { .. } if self.is_speculative(value, ty) && !ty.is_vector() => {
                self.store_blended(value)
            }
            Shape::Linear { stride, .. } => {
                let check = self.lanes_are_in_line(address, u64::MAX);
                self.fast_or_by_lane(value, check, |this| this.store_strided(value, stride));
            }
        }
    }

    /// Whether the access is to consecutive scratch memory that every lane owns, active or not.
    fn is_speculative(&self, access: Value, ty: Type) -> bool {
        let inst = &self.source[access];
        inst.flags.contains(Flags::SPECULATIVE)
            && self.shape(inst.args[0]) == Shape::exact(ty.bytes().into())
    }

    /// Whether the address has its stride and these lanes are active.
    fn lanes_are_in_line(&mut self, address: Value, lanes: u64) -> Option<Value> {
        let all = (1 << self.width) - 1;
        let active = self.mask.map(|mask| {
            if lanes & all == all {
                return self.b.inst(Op::All, Type::BOOL, &[mask]);
            }
            let bits = self.mask_bits();
            let wanted = self.b.binary_imm(Op::And, bits, lanes);
            self.b.icmp_imm(IntCond::Eq, wanted, lanes)
        });
        let linear = self.address_checks(address);
        self.both(active, linear)
    }

    fn fast_or_by_lane(
        &mut self,
        value: Value,
        check: Option<Value>,
        fast: impl FnOnce(&mut Self) -> Operands,
    ) -> Operands {
        let Some(check) = check else { return fast(self) };
        let [usual, rare, join] = [(); 3].map(|()| self.b.new_block());
        self.b.function[rare].cold = true;
        self.b.branch(check, usual, rare);
        self.b.block = usual;
        let fast_results = fast(self);
        self.b.jump(join);
        self.b.block = rare;
        let slow_results = self.lane_by_lane(value);
        let rare_end = self.b.block;
        self.b.jump(join);
        self.b.block = join;
        let pairs = fast_results.into_iter().zip(slow_results);
        pairs
            .map(|(fast, slow)| self.b.phi(self.b.ty(fast), &[(usual, fast), (rare_end, slow)]))
            .collect()
    }

    /// A vector of the source is loaded by component, since each will be broadcast.
    fn load_uniform(&mut self, value: Value) -> Value {
        let inst = &self.source[value];
        let Op::Load(align) = inst.op else { unreachable!("the instruction is a load") };
        let (first, size) = (self.first(inst.args[0]), inst.ty.scalar().bytes());
        let components: Operands = (0..inst.ty.lanes())
            .map(|component| {
                let at = self.b.ptr_offset(first, component as i64 * i64::from(size));
                self.b.flagged(Op::Load(align.min(size)), inst.ty.element(), &[at], inst.flags)
            })
            .collect();
        self.b.build(&components)
    }

    fn load_at(&mut self, value: Value, ty: Type, address: Value) -> Value {
        let loaded = self.copy(value, ty, Operands::from_slice(&[address]));
        if self.mask.is_some() {
            self.b.function[loaded].flags |= Flags::SPECULATIVE;
        }
        loaded
    }

    /// Each item's value, as a result: one vector, unless the values are vectors themselves.
    fn assemble(&mut self, items: Operands) -> Operands {
        if self.b.ty(items[0]).is_vector() {
            items
        } else {
            Operands::from_slice(&[self.b.build(&items)])
        }
    }

    fn load_strided(&mut self, value: Value, stride: i64) -> Operands {
        let (ty, first) = (self.source.ty(value), self.first(self.source[value].args[0]));
        if stride == i64::from(ty.bytes()) && !ty.is_vector() {
            return Operands::from_slice(&[self.load_at(value, self.wide(ty), first)]);
        }
        let items = match stride {
            0 => Operands::from_elem(self.load_at(value, ty, first), self.width),
            _ => (0..self.width as i64)
                .map(|lane| {
                    let at = self.b.ptr_offset(first, lane.wrapping_mul(stride));
                    self.load_at(value, ty, at)
                })
                .collect(),
        };
        self.assemble(items)
    }

    /// Inactive lanes read a slot of their own, which costs less than a branch for each.
    fn gather(&mut self, value: Value) -> Operands {
        let (ty, address) = (self.source.ty(value), self.source[value].args[0]);
        let idle = self.mask.map(|_| {
            let slot = *self.idle.get_or_insert_with(|| self.b.function.add_slot(256, 128));
            let slot = self.b.function.slot_addr(slot);
            (self.mask_bits(), self.b.bitcast(slot, self.source.ty(address)))
        });
        let items = (0..self.width).map(|lane| {
            let mut at = self.lane(address, lane);
            if let Some((bits, slot)) = idle {
                let bit = self.b.binary_imm(Op::And, bits, 1 << lane);
                let active = self.b.icmp_imm(IntCond::Ne, bit, 0);
                at = self.b.select(active, at, slot);
            }
            self.load_at(value, ty, at)
        });
        let items = items.collect();
        self.assemble(items)
    }

    /// Of several stores to one address, the last item's stays.
    fn store_last(&mut self, value: Value) {
        let [address, stored] = [0, 1].map(|position| self.source[value].args[position]);
        let last = if self.mask.is_none() || self.shape(stored).is_uniform() {
            self.lane(stored, self.width - 1)
        } else {
            let bits = self.mask_bits();
            let above = self.b.unary(Op::Clz, bits);
            let lane = self.b.binary_imm(Op::Xor, above, 31);
            self.chosen_lane(stored, lane)
        };
        let first = self.first(address);
        self.copy(value, Type::VOID, Operands::from_slice(&[first, last]));
    }

    fn store_strided(&mut self, value: Value, stride: i64) -> Operands {
        let [address, stored] = [0, 1].map(|position| self.source[value].args[position]);
        let (ty, first) = (self.source.ty(stored), self.first(address));
        if stride == i64::from(ty.bytes()) && !ty.is_vector() {
            let vector = self.vector(stored);
            self.copy(value, Type::VOID, Operands::from_slice(&[first, vector]));
        } else {
            for lane in 0..self.width {
                let args = [
                    self.b.ptr_offset(first, (lane as i64).wrapping_mul(stride)),
                    self.lane(stored, lane),
                ];
                self.copy(value, Type::VOID, Operands::from_slice(&args));
            }
        }
        Operands::new()
    }

    /// No other thread sees scratch memory, so inactive lanes may be written back unchanged.
    fn store_blended(&mut self, value: Value) {
        let [address, stored] = [0, 1].map(|position| self.source[value].args[position]);
        let (first, mut vector) = (self.first(address), self.vector(stored));
        if let Some(mask) = self.mask {
            let ty = self.b.ty(vector);
            let kept =
                self.b.flagged(Op::Load(ty.scalar().bytes()), ty, &[first], Flags::SPECULATIVE);
            vector = self.b.select(mask, vector, kept);
        }
        self.copy(value, Type::VOID, Operands::from_slice(&[first, vector]));
    }
}
