//! Loads and stores, in the best form that the address's shape and the mask allow.
//!
//! An inactive lane never stores, and never loads from where no active lane could.

use super::Widener;
use crate::analysis::uniformity::{Assumes, Shape};
use crate::ir::{Flags, IntCond, Op, Operands, Type, Value};

/// Items further apart than this many bytes are too few in a register to be worth shuffling.
const DENSEST_STRIDE: u64 = 8;

pub(super) fn alignment(access: Op) -> u32 {
    let (Op::Load(align) | Op::Store(align)) = access else {
        unreachable!("{access} is no access")
    };
    align
}

impl Widener<'_> {
    pub(super) fn load(&mut self, value: Value) {
        let address = self.source[value].args[0];
        // What lies between the first and the last lane is in the same buffer.
        let ends = 1 | 1 << (self.width - 1);
        let results = match self.shape(address) {
            Shape::UNIFORM => return self.forms[value].first = Some(self.load_uniform(value)),
            Shape::Varying if let Some(pattern) = self.pattern_of(value) => {
                let follows = self.follows(&pattern);
                self.either(
                    follows,
                    |it| it.load_in_pattern(value, &pattern),
                    |it| it.gather(value),
                )
            }
            Shape::Varying => self.gather(value),
            Shape::Linear { .. } if self.spans_half_a_row && self.clamps_local_id(address) => {
                self.gather(value)
            }
            Shape::Linear { stride, .. } if let Some(loaded) = self.load_active(value, stride) => {
                loaded
            }
            Shape::Linear { stride, .. } if self.needs_decoy(value, stride) => {
                self.with_decoy(value, stride, ends, |this| this.load_strided(value, stride))
            }
            Shape::Linear { stride, .. } => {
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
            Shape::Varying => _ = self.each_lane(value),
            Shape::Linear { .. } if self.is_speculative(value, ty) && !ty.is_vector() => {
                self.store_blended(value)
            }
            Shape::Linear { stride, .. }
                if let Some(mask) = self.mask
                    && stride == i64::from(ty.bytes())
                    && self.can_mask(value, ty) =>
            {
                self.store_masked(value, mask)
            }
            Shape::Linear { stride, .. } if self.needs_decoy(value, stride) => {
                self.with_decoy(value, stride, u64::MAX, |this| this.store_strided(value, stride));
            }
            Shape::Linear { stride, .. } => {
                let check = self.lanes_are_in_line(address, u64::MAX);
                self.fast_or_by_lane(value, check, |this| this.store_strided(value, stride));
            }
        }
    }

    /// Loads just the active lanes from a linear address, if the target can and that pays.
    fn load_active(&mut self, value: Value, stride: i64) -> Option<Operands> {
        let ty = self.source.ty(value);
        let mask =
            self.mask.filter(|_| self.can_mask(value, ty) && !self.is_speculative(value, ty))?;
        match stride {
            _ if stride == i64::from(ty.bytes()) => Some(self.load_masked(value, mask)),
            // Under a coherent mask, nearly every packet takes the unmasked form.
            _ if stride == 0 || self.mask_is_coherent => None,
            _ => self.gather_strided(value, stride),
        }
    }

    /// Whether the access is to consecutive scratch memory that every lane owns, active or not.
    pub(super) fn is_speculative(&self, access: Value, ty: Type) -> bool {
        let inst = &self.source[access];
        let shape = self.shape(inst.args[0]);
        inst.flags.contains(Flags::SPECULATIVE)
            && shape.stride() == Some(ty.bytes().into())
            // An index that is in bounds for every lane has not wrapped.
            && !shape.assumes().contains(Assumes::NO_BORDER)
    }

    /// Whether an address has a minimum or maximum of the local id in it, as at the edge of a tile.
    /// Its check would fail for the packets at that edge, and the way round is slower than a gather.
    fn clamps_local_id(&self, address: Value) -> bool {
        const MOST_STEPS: usize = 12;
        let (mut value, mut is_clamped) = (address, false);
        for _ in 0..MOST_STEPS {
            let inst = &self.source[value];
            let is_offset =
                |&arg: &Value| self.source.as_const(arg).is_none() && self.shape(arg).is_uniform();
            match inst.op {
                Op::Param(0) => return is_clamped,
                Op::SMin | Op::SMax | Op::UMin | Op::UMax => is_clamped = true,
                // Below the clamp, this makes a global id of the local one.
                Op::Add if is_clamped && inst.args.iter().any(is_offset) => return false,
                _ => {}
            }
            let Some(&moving) = inst.args.iter().find(|&&arg| !self.shape(arg).is_uniform()) else {
                return false;
            };
            value = moving;
        }
        false
    }

    /// Whether the address has its stride and these lanes are active.
    fn lanes_are_in_line(&mut self, address: Value, lanes: u64) -> Option<Value> {
        let (active, linear) = (self.are_active(lanes), self.address_checks(address));
        self.both(active, linear)
    }

    /// Whether the lanes with these bits are active, unless all certainly are.
    pub(super) fn are_active(&mut self, lanes: u64) -> Option<Value> {
        let all = (1 << self.width) - 1;
        self.mask.map(|mask| {
            if lanes & all == all {
                return self.b.inst(Op::All, Type::BOOL, &[mask]);
            }
            let bits = self.mask_bits();
            let wanted = self.b.binary_imm(Op::And, bits, lanes);
            self.b.icmp_imm(IntCond::Eq, wanted, lanes)
        })
    }

    /// Takes the fast form if the check passes, and else a cold path.
    pub(super) fn fast_or_by_lane(
        &mut self,
        value: Value,
        check: Option<Value>,
        fast: impl FnOnce(&mut Self) -> Operands,
    ) -> Operands {
        let Some(check) = check else { return fast(self) };
        self.either(check, fast, |this| {
            this.b.function[this.b.block].cold = true;
            this.after_failed_check(value)
        })
    }

    /// Branches to one of two forms of an instruction, and gives the results of the one that ran.
    pub(super) fn either(
        &mut self,
        cond: Value,
        yes: impl FnOnce(&mut Self) -> Operands,
        no: impl FnOnce(&mut Self) -> Operands,
    ) -> Operands {
        let [if_yes, if_no, join] = [(); 3].map(|()| self.b.new_block());
        self.b.branch(cond, if_yes, if_no);
        self.b.block = if_yes;
        let (yes_results, yes_end) = (yes(self), self.b.block);
        self.b.jump(join);
        self.b.block = if_no;
        let (no_results, no_end) = (no(self), self.b.block);
        self.b.jump(join);
        self.b.block = join;
        let pairs = yes_results.into_iter().zip(no_results);
        pairs.map(|(yes, no)| self.b.phi(self.b.ty(yes), &[(yes_end, yes), (no_end, no)])).collect()
    }

    /// A vector of the source is loaded by component, since each will be broadcast.
    fn load_uniform(&mut self, value: Value) -> Value {
        let inst = &self.source[value];
        let align = alignment(inst.op);
        let (first, size) = (self.first(inst.args[0]), inst.ty.scalar().bytes());
        let components: Operands = (0..inst.ty.lanes())
            .map(|component| {
                let at = self.b.ptr_offset(first, component as i64 * i64::from(size));
                self.b.flagged(Op::Load(align.min(size)), inst.ty.element(), &[at], inst.flags)
            })
            .collect();
        self.b.build(&components)
    }

    pub(super) fn load_at(&mut self, value: Value, ty: Type, address: Value) -> Value {
        let loaded = self.copy(value, ty, Operands::from_slice(&[address]));
        if self.mask.is_some() {
            self.b.function[loaded].flags |= Flags::SPECULATIVE;
        }
        loaded
    }

    /// Each item's value, as a result: one vector, unless the values are vectors themselves.
    pub(super) fn assemble(&mut self, items: Operands) -> Operands {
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
            _ if self.is_dense(value, ty, stride) => self.load_dense(value, first, stride),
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

    /// Whether whole registers and shuffles beat an access for each item.
    fn is_dense(&self, access: Value, ty: Type, stride: i64) -> bool {
        let (size, step) = (u64::from(ty.scalar().bytes()), stride.unsigned_abs());
        (ty.is_int() || ty.is_float())
            && !self.source[access].flags.contains(Flags::VOLATILE)
            && (u64::from(ty.bytes())..=DENSEST_STRIDE.min(4 * size)).contains(&step)
            && step.is_multiple_of(size)
    }

    /// Loads everything from the first item's value to the last one's, and picks out the items.
    fn load_dense(&mut self, value: Value, first: Value, stride: i64) -> Operands {
        let ty = self.source.ty(value);
        let size = ty.scalar().bytes() as usize;
        let (step, last) = (stride.unsigned_abs() as usize / size, self.width - 1);
        let lowest = self.b.ptr_offset(first, stride.min(0) * last as i64);
        let elements = self.load_span(value, lowest, last * step + ty.lanes());
        let item = |item: usize| {
            let start = if stride < 0 { last - item } else { item } * step;
            let own = elements[start..][..ty.lanes()].iter();
            let lanes: Operands = own.map(|&(chunk, lane)| self.b.extract(chunk, lane)).collect();
            self.b.build(&lanes)
        };
        (0..=last).map(item).collect()
    }

    /// Loads this many elements in chunks, and gives the chunk and the lane of each.
    pub(super) fn load_span(
        &mut self,
        value: Value,
        lowest: Value,
        count: usize,
    ) -> Vec<(Value, usize)> {
        let ty = self.source.ty(value);
        let size = ty.scalar().bytes() as usize;
        let chunk = ty.narrow_register().lanes().min(count);
        let mut elements = Vec::with_capacity(count);
        while elements.len() < count {
            // The last chunk overlaps the one before, rather than reach past the end.
            let start = elements.len().min(count - chunk);
            let at = self.b.ptr_offset(lowest, (start * size) as i64);
            let load = Op::Load(alignment(self.source.op(value)).min(size as u32));
            let loaded = self.b.flagged(load, ty.with_lanes(chunk), &[at], Flags::SPECULATIVE);
            elements.extend((elements.len() - start..chunk).map(|lane| (loaded, lane)));
        }
        elements
    }

    /// Loads three bytes for each lane into a word, where one shuffle can reach those of four lanes.
    fn gather_triples(&mut self, value: Value, addresses: &[Value]) -> Operands {
        let (flags, mut items) = (self.source[value].flags, Operands::new());
        for four in addresses.chunks(4) {
            let word = |&at: &Value| {
                let third = self.b.ptr_offset(at, 2);
                let [low, high] = [(Type::I16, at), (Type::I8, third)].map(|(ty, at)| {
                    let part = self.b.flagged(Op::Load(1), ty, &[at], flags);
                    self.b.resize_unsigned(part, Type::I32)
                });
                let high = self.b.binary_imm(Op::Shl, high, 16);
                self.b.binary(Op::Or, low, high)
            };
            let words: Operands = four.iter().map(word).collect();
            let words = self.b.build(&words);
            let bytes = self.b.bitcast(words, Type::I8.with_lanes(4 * four.len()));
            for lane in 0..four.len() {
                let parts = [0, 1, 2].map(|part| self.b.extract(bytes, 4 * lane + part));
                items.push(self.b.build(&parts));
            }
        }
        items
    }

    /// Stores items that leave no gap, a register at a time.
    fn store_dense(&mut self, value: Value, first: Value, stride: i64) {
        let stored = self.source[value].args[1];
        let (ty, last) = (self.source.ty(stored), self.width - 1);
        let lowest = self.b.ptr_offset(first, stride.min(0) * last as i64);
        let mut elements = Vec::new();
        for item in 0..=last {
            let item = self.lane(stored, if stride < 0 { last - item } else { item });
            elements.extend(self.b.lanes(item));
        }
        let store = Op::Store(alignment(self.source.op(value)).min(ty.scalar().bytes()));
        for (chunk, index) in elements.chunks(ty.narrow_register().lanes()).zip(0..) {
            let at = self.b.ptr_offset(lowest, index * i64::from(Type::NARROW_BYTES));
            let chunk = self.b.build(chunk);
            self.b.flagged(store, Type::VOID, &[at, chunk], self.source[value].flags);
        }
    }

    /// With no mask, a gather instruction is no faster than a load for each lane (on Zen 3, for
    /// every kernel in `bench/`). Where a mask cannot have one, inactive lanes read the decoy.
    fn gather(&mut self, value: Value) -> Operands {
        let (ty, address) = (self.source.ty(value), self.source[value].args[0]);
        if let Some(picked) = self.look_up(value) {
            return picked;
        }
        if ty == Type::I8.with_lanes(3) && self.mask.is_none() {
            let addresses: Operands = (0..self.width).map(|it| self.lane(address, it)).collect();
            return self.gather_triples(value, &addresses);
        }

        if self.mask.is_some()
            && self.can_mask(value, ty)
            && let Some(indexed) = self.as_indexed(address)
        {
            let indices = self.vector(indexed.index);
            return self.gather_indexed(value, &indexed, indices);
        }
        let active = self.mask.map(|_| self.mask_bits());
        let items = (0..self.width).map(|lane| {
            let own = self.lane(address, lane);
            let at = active.map_or(own, |active| self.or_decoy(own, active, lane));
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
        } else if stride.unsigned_abs() == u64::from(ty.bytes()) && self.is_dense(value, ty, stride)
        {
            self.store_dense(value, first, stride);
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
