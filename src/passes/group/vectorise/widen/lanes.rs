//! One lane at a time: the form that every operation has, whatever its operands and mask.

use rustc_hash::FxHashMap;

use super::Widener;
use crate::analysis::uniformity::Shape;
use crate::ir::{Block, Builder, Flags, IntCond, Op, Operands, Scalar, Type, Value};

/// How many instructions deep a lane is computed again rather than taken out of a vector.
const RECOMPUTE_DEPTH: usize = 8;

/// Slots through which a loop over lanes reads and writes vectors. Each loop reuses them.
#[derive(Default)]
pub(super) struct Stages {
    slots: FxHashMap<(usize, u32), Value>,
    in_use: usize,
}

#[derive(Clone, Copy)]
enum Lane {
    Fixed(usize),
    /// The `i32` counter of a loop, and the block before the loop.
    Counted(Value, Block),
}

/// One lane's values, as far as they have been worked out.
struct Picker {
    lane: Lane,
    known: FxHashMap<Value, Value>,
    /// A value that is to be taken from this vector, whatever else would be cheaper.
    given: Option<(Value, Value)>,
}

impl Picker {
    fn new(lane: Lane) -> Self {
        Self { lane, known: FxHashMap::default(), given: None }
    }
}

/// The type in which a value is staged. Bools become bytes.
fn storable(ty: Type) -> Type {
    if ty.is_bool() { ty.with_scalar(Scalar::I8) } else { ty }
}

fn store_staged(b: &mut Builder<'_>, at: Value, value: Value) {
    let stored = if b.ty(value).is_bool() { b.resize_signed(value, Type::I8) } else { value };
    b.store(at, stored);
}

fn load_staged(b: &mut Builder<'_>, at: Value, ty: Type) -> Value {
    let loaded = b.flagged(Op::Load(ty.scalar().bytes()), storable(ty), &[at], Flags::SPECULATIVE);
    if ty.is_bool() { b.icmp_imm(IntCond::Ne, loaded, 0) } else { loaded }
}

impl Widener<'_> {
    /// One lane of a value.
    pub(super) fn lane(&mut self, value: Value, lane: usize) -> Value {
        self.pick(value, &mut Picker::new(Lane::Fixed(lane)), 0)
    }

    /// The lane of a value that an `i32` names.
    pub(super) fn chosen_lane(&mut self, value: Value, lane: Value) -> Value {
        self.stages.in_use = 0;
        self.pick(value, &mut Picker::new(Lane::Counted(lane, self.b.block)), 0)
    }

    /// The mask as bits of an `i32`.
    pub(super) fn mask_bits(&mut self) -> Value {
        match self.mask {
            Some(mask) => self.b.inst(Op::MaskBits, Type::I32, &[mask]),
            None => self.b.constant(Type::I32, (1 << self.width) - 1),
        }
    }

    /// Runs a short instruction for each active lane in turn, with no loop if all are active.
    pub(super) fn each_lane(&mut self, value: Value) -> Operands {
        // A mask that depends on data is seldom full.
        if self.mask.is_some() && !self.mask_is_coherent {
            return self.lane_by_lane(value);
        }
        let all = self.mask.map(|mask| self.b.inst(Op::All, Type::BOOL, &[mask]));
        self.fast_or_by_lane(value, all, |this| {
            let inst = &this.source[value];
            let results = (0..this.width).map(|lane| {
                let args = inst.args.iter().map(|&arg| this.lane(arg, lane)).collect();
                this.copy(value, inst.ty, args)
            });
            let results = results.collect();
            if this.region.uses[value] > 0 { this.assemble(results) } else { Operands::new() }
        })
    }

    /// Runs an instruction for each active lane in turn, and gives its results.
    pub(super) fn lane_by_lane(&mut self, value: Value) -> Operands {
        self.loop_over_lanes(value, None)
    }

    /// What a packet does when the check of an instruction's fast form fails.
    ///
    /// That happens in every row of a stencil with clamped borders. So the indices of a load are
    /// computed in a vector, and gathered if the target can.
    pub(super) fn after_failed_check(&mut self, value: Value) -> Operands {
        let inst = &self.source[value];
        let is_load = matches!(inst.op, Op::Load(_));
        let indexed = is_load.then(|| self.as_indexed(inst.args[0])).flatten();
        let Some(indexed) = indexed else { return self.lane_by_lane(value) };
        let indices = self.vector_made_here(indexed.index, &mut FxHashMap::default(), 0);
        if self.can_mask(value, inst.ty) {
            return self.gather_indexed(value, &indexed, indices);
        }
        self.loop_over_lanes(value, Some((indexed.index, indices)))
    }

    /// All lanes of a value. One that is usually linear is computed again, so that the usual path
    /// needs only its first lane.
    fn vector_made_here(
        &mut self,
        value: Value,
        made: &mut FxHashMap<Value, Value>,
        depth: usize,
    ) -> Value {
        let (inst, shape) = (&self.source[value], self.shape(value));
        if let Some(&vector) = made.get(&value) {
            return vector;
        }
        let is_lanewise = inst.op.is_pure() && inst.op != Op::Phi;
        if shape.is_exact() || shape == Shape::Varying || !is_lanewise || depth == RECOMPUTE_DEPTH {
            return self.vector(value);
        }
        let args = inst.args.iter().map(|&arg| self.vector_made_here(arg, made, depth + 1));
        let args = args.collect();
        let vector = self.copy_for_lanes(value, args);
        made.insert(value, vector);
        vector
    }

    fn loop_over_lanes(&mut self, value: Value, given: Option<(Value, Value)>) -> Operands {
        let inst = &self.source[value];
        self.stages.in_use = 0;
        let results = (self.region.uses[value] > 0).then(|| self.stage(inst.ty));
        // The loop carries the bits of the lanes that are left, or with no mask the lane itself.
        let start = match self.mask {
            Some(_) => self.mask_bits(),
            None => self.b.constant(Type::I32, 0),
        };
        let (before, body, after) = (self.b.block, self.b.new_block(), self.b.new_block());
        self.b.jump(body);

        self.b.block = body;
        let carried = self.b.phi(Type::I32, &[(before, start)]);
        let lane = if self.mask.is_some() { self.b.unary(Op::Ctz, carried) } else { carried };
        let mut picker = Picker { given, ..Picker::new(Lane::Counted(lane, before)) };
        let args = inst.args.iter().map(|&arg| self.pick(arg, &mut picker, 0)).collect();
        let result = self.copy(value, inst.ty, args);
        if let Some(results) = results {
            let at = self.staged_lane(results, lane, inst.ty);
            store_staged(&mut self.b, at, result);
        }
        let (next, end) = if self.mask.is_some() {
            let less = self.b.binary_imm(Op::Sub, carried, 1);
            (self.b.binary(Op::And, carried, less), 0)
        } else {
            (self.b.binary_imm(Op::Add, carried, 1), self.width as u64)
        };
        self.b.function.add_phi_input(body, carried, body, next);
        let more = self.b.icmp_imm(IntCond::Ne, next, end);
        self.b.branch(more, body, after);

        self.b.block = after;
        match results {
            None => Operands::new(),
            Some(results) if inst.ty.is_vector() => (0..self.width)
                .map(|lane| {
                    let at = self.b.ptr_offset(results, lane as i64 * i64::from(inst.ty.bytes()));
                    load_staged(&mut self.b, at, inst.ty)
                })
                .collect(),
            Some(results) => {
                let wide = self.wide(inst.ty);
                Operands::from_slice(&[load_staged(&mut self.b, results, wide)])
            }
        }
    }

    /// A slot with room for each lane's value of this type.
    pub(super) fn stage(&mut self, ty: Type) -> Value {
        let bytes = ty.bytes() * self.width as u32;
        self.stages.in_use += 1;
        *self.stages.slots.entry((self.stages.in_use, bytes)).or_insert_with(|| {
            let slot = self.b.function.add_slot(bytes.into(), 16);
            self.b.function.slot_addr(slot)
        })
    }

    fn staged_lane(&mut self, stage: Value, lane: Value, ty: Type) -> Value {
        let lane = self.b.resize_unsigned(lane, Type::I64);
        let offset = self.b.binary_imm(Op::Mul, lane, ty.bytes().into());
        self.b.ptr_add(stage, offset)
    }

    fn pick(&mut self, value: Value, picker: &mut Picker, depth: usize) -> Value {
        if let Some(&known) = picker.known.get(&value) {
            return known;
        }
        let inst = &self.source[value];
        let picked = if self.shape(value).is_exact() {
            self.step_from_first(value, picker.lane)
        } else if let (Some((_, vector)), Lane::Counted(lane, before)) =
            (picker.given.filter(|given| given.0 == value), picker.lane)
        {
            self.through_stage(&[vector], inst.ty, lane, before)
        } else if inst.op == Op::Build
            || (depth < RECOMPUTE_DEPTH && self.is_cheaper_as_scalar(value, picker.lane, depth))
        {
            let args = inst.args.iter().map(|&arg| self.pick(arg, picker, depth + 1)).collect();
            self.copy(value, inst.ty, args)
        } else {
            self.take_lane(value, picker.lane)
        };
        picker.known.insert(value, picked);
        picked
    }

    /// Address arithmetic folds into the access, and a vector that only slow paths need is waste.
    fn is_cheaper_as_scalar(&self, value: Value, lane: Lane, depth: usize) -> bool {
        let inst = &self.source[value];
        let varying = inst.args.iter().filter(|&&arg| !self.shape(arg).is_exact()).count();
        match inst.op {
            Op::Phi => false,
            _ if self.shape(value) != Shape::Varying && matches!(lane, Lane::Counted(..)) => true,
            Op::PtrAdd => varying == 1 || self.shape(inst.args[0]) != Shape::Varying,
            Op::Bitcast => self.source.ty(inst.args[0]).is_ptr(),
            Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::SExt | Op::ZExt => {
                depth > 0 && inst.ty == Type::I64 && varying <= 1
            }
            _ => false,
        }
    }

    fn step_from_first(&mut self, value: Value, lane: Lane) -> Value {
        let (first, stride) = (self.first(value), self.shape(value).stride().unwrap_or(0) as u64);
        let int = self.b.ty(first).as_int();
        let step = match lane {
            _ if stride == 0 => return first,
            Lane::Fixed(0) => return first,
            Lane::Fixed(lane) => self.b.constant(int, stride.wrapping_mul(lane as u64)),
            Lane::Counted(lane, _) => {
                let lane = self.b.resize_unsigned(lane, int);
                self.b.binary_imm(Op::Mul, lane, stride)
            }
        };
        self.advance(first, step)
    }

    fn take_lane(&mut self, value: Value, lane: Lane) -> Value {
        let ty = self.source.ty(value);
        let (lane, before) = match lane {
            Lane::Fixed(lane) if ty.is_vector() => return self.items[&value][lane],
            Lane::Fixed(lane) => {
                let vector = self.vector(value);
                return self.b.extract(vector, lane);
            }
            Lane::Counted(lane, before) => (lane, before),
        };
        let pieces =
            if ty.is_vector() { self.items[&value].clone() } else { vec![self.vector(value)] };
        self.through_stage(&pieces, ty, lane, before)
    }

    /// Stores the pieces of a value in the block `before`, and loads one lane's part of it here.
    fn through_stage(&mut self, pieces: &[Value], ty: Type, lane: Value, before: Block) -> Value {
        let stage = self.stage(ty);
        let mut outside = Builder::new(self.b.function, before);
        for (&piece, position) in pieces.iter().zip(0..) {
            let at = outside.ptr_offset(stage, position * i64::from(ty.bytes()));
            store_staged(&mut outside, at, piece);
        }
        let at = self.staged_lane(stage, lane, ty);
        load_staged(&mut self.b, at, ty)
    }
}
