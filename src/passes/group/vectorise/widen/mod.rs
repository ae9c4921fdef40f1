//! Writes the function that runs a packet: one lane per work-item of a linearised region.
//!
//! Known as widening, the code generation of whole-function vectorisation.
//!
//! A value has up to two forms. One whose shape is linear has its *first* lane as a scalar, with
//! the checks that its stride depends on. One that may vary has a *vector*. Both are always
//! written, and dead-code removal drops the form that nothing uses.
//!
//! 1. Blocks are visited with definitions before uses. Each phi gets a phi for each of its forms.
//! 2. A pure instruction is copied with vector operands. It runs for inactive lanes too, which is
//!    right because no pure operation traps.
//! 3. An access takes the best form that its address's shape and the mask allow (`memory`,
//!    `masked`, `decoys`, `atomics`). If that form rests on a check (`checks`, `indices`), a packet
//!    that fails it takes a cold path (`lanes`). Anything with no vector form goes lane by lane.
//! 4. Once every value has its forms, the phis get their inputs.

mod atomics;
mod checks;
mod collectives;
mod decoys;
mod indices;
mod lanes;
mod masked;
mod memory;
mod patterns;
mod short_ids;
mod tables;

use std::cell::OnceCell;

use rustc_hash::FxHashMap;

pub(super) use self::masked::can_mask_all;
use super::Linearised;
use crate::analysis::uniformity::{Assumes, Shape};
use crate::ir::{
    Block, Builder, Flags, FuncId, Function, IdMap, Inst, IntCond, Op, Operands, Query, SlotId,
    Terminator, Type, Value,
};
use crate::passes::Context;
use crate::target::VectorUnit;

/// What stands for one value of the region.
#[derive(Clone, Copy, Debug, Default)]
struct Forms {
    first: Option<Value>,
    vector: Option<Value>,
    /// The checks of [`Assumes::NO_WRAP`] and [`Assumes::NO_BORDER`].
    no_wrap: Option<Value>,
    no_border: Option<Value>,
    /// What is left of `no_wrap` to check if the value goes into an address that is accessed.
    no_wrap_if_accessed: Option<Value>,
}

/// Widens a region to `width` lanes. If a packet has coherent branches, `scalar` is the function
/// that it falls back on, and that one's width.
pub(super) fn widen(
    region: &Linearised,
    width: usize,
    scalar: Option<(FuncId, usize)>,
    context: &Context,
) -> Function {
    let source = &region.function;
    let mut function =
        Function::new(format!("{}.x{width}", source.name), &source.param_types(), Type::VOID);
    function.width = width as u8;
    for (position, &param) in source.params().iter().enumerate() {
        function.note_successor(source[param].loc, function.params()[position]);
    }
    for slot in &source.slots {
        function.add_slot(slot.size * width as u64, slot.align.max(16));
    }
    let mut starts = IdMap::default();
    for &block in &region.order {
        let start = function.add_block();
        function[start].cold = source[block].cold;
        function[start].unroll = source[block].unroll;
        starts[block] = Some(start);
    }
    let entry = function.entry();
    let mut widener = Widener {
        b: Builder::new(&mut function, entry),
        region,
        source,
        width,
        scalar,
        small_launch: context.small_launch,
        spans_half_a_row: scalar.is_some()
            && width >= 8
            && context.local_size.exactly(0).is_some_and(|row| row as usize <= 2 * width),
        vectors: context.target.vectors(),
        forms: IdMap::with_capacity(source.value_capacity()),
        items: FxHashMap::default(),
        starts,
        ends: IdMap::default(),
        mask: None,
        mask_is_coherent: false,
        phi_inputs: OnceCell::new(),
        restart: None,
        checked_at_entry: Vec::new(),
        decoy: None,
        stages: lanes::Stages::default(),
    };
    widener.checked_at_entry = widener.ids_to_check_at_entry();
    region.order.iter().for_each(|&block| widener.block(block));
    region.order.iter().for_each(|&block| widener.connect_phis(block));
    function
}

struct Widener<'a> {
    b: Builder<'a>,
    region: &'a Linearised,
    source: &'a Function,
    width: usize,
    scalar: Option<(FuncId, usize)>,
    small_launch: bool,
    /// Whether a row has so few packets that most are at one of its ends.
    spans_half_a_row: bool,
    vectors: &'a VectorUnit,
    forms: IdMap<Value, Forms>,
    /// Each item's own value, for varying values that were vectors in the source.
    items: FxHashMap<Value, Vec<Value>>,
    /// The first and last block that each block of the region became.
    starts: IdMap<Block, Option<Block>>,
    ends: IdMap<Block, Option<Block>>,
    /// The active lanes, of which there is at least one. `None` means all.
    mask: Option<Value>,
    /// Whether nearly all packets have all lanes active or none.
    mask_is_coherent: bool,
    /// The inputs of each phi of the region, once something has asked.
    phi_inputs: OnceCell<IdMap<Value, Operands>>,
    restart: Option<Block>,
    /// Ids whose lanes do not wrap as signed numbers, or the packet starts again.
    checked_at_entry: Vec<Value>,
    /// What inactive lanes access in place of memory.
    decoy: Option<SlotId>,
    stages: lanes::Stages,
}

impl Widener<'_> {
    fn shape(&self, value: Value) -> Shape {
        self.region.shapes.shape(value)
    }

    fn wide(&self, ty: Type) -> Type {
        ty.with_lanes(self.width)
    }

    fn start(&self, block: Block) -> Block {
        self.starts[block].expect("every block is reachable")
    }

    /// The first lane of a linear value.
    fn first(&mut self, value: Value) -> Value {
        match self.source.op(value) {
            Op::Param(position) => self.b.function.params()[position as usize],
            Op::SlotAddr(slot) => self.b.function.slot_addr(slot),
            _ => self.forms[value]
                .first
                .or_else(|| self.b.function.import(self.source, value))
                .expect("a linear value has a first lane"),
        }
    }

    /// All lanes of a scalar value.
    fn vector(&mut self, value: Value) -> Value {
        if let Some(vector) = self.forms[value].vector {
            return vector;
        }
        let first = self.first(value);
        let repeated = self.b.splat(first, self.width);
        match self.shape(value).stride() {
            Some(0) | None => repeated,
            Some(stride) => {
                let steps: Vec<u64> =
                    (0..self.width as i64).map(|lane| lane.wrapping_mul(stride) as u64).collect();
                let steps = self.b.function.constant_lanes(self.b.ty(repeated).as_int(), &steps);
                self.advance(repeated, steps)
            }
        }
    }

    /// Adds to an integer or a pointer.
    fn advance(&mut self, value: Value, step: Value) -> Value {
        self.b.binary(if self.b.ty(value).is_ptr() { Op::PtrAdd } else { Op::Add }, value, step)
    }

    fn block(&mut self, block: Block) {
        let source = self.source;
        self.b.block = self.start(block);
        self.mask = None;
        for phi in &source[block].phis {
            let (ty, shape) = (source.ty(phi.value), self.shape(phi.value));
            let wide = self.wide(ty);
            self.b.loc = source[phi.value].loc;
            let mut form = |wanted: bool, ty| wanted.then(|| self.b.phi(ty, &[]));
            self.forms[phi.value] = Forms {
                first: form(shape != Shape::Varying, ty),
                vector: form(!shape.is_exact(), wide),
                no_wrap: form(shape.assumes().contains(Assumes::NO_WRAP), Type::BOOL),
                no_border: form(shape.assumes().contains(Assumes::NO_BORDER), Type::BOOL),
                no_wrap_if_accessed: None,
            };
            self.forms[phi.value].no_wrap_if_accessed = self.forms[phi.value].no_wrap;
        }
        for &value in &source[block].insts {
            self.b.loc = source[value].loc;
            self.inst(value);
            if self.checked_at_entry.contains(&value) {
                let fits = self.stays_in_range(value, true);
                self.restart_unless(fits);
            }
        }
        let condition = source[block].terminator.operands().first();
        self.b.loc = condition.map(|&condition| source[condition].loc).unwrap_or_default();
        self.terminator(block);
        self.ends[block] = Some(self.b.block);
    }

    fn inst(&mut self, value: Value) {
        let inst = &self.source[value];
        match inst.op {
            Op::Store(_) if Some(inst.args[0]) == self.region.marker => {
                self.mask = Some(self.vector(inst.args[1]));
                self.mask_is_coherent = self.shape(inst.args[1]) != Shape::Varying;
            }
            // In a region, these two stand for the lane and the width.
            Op::Query(query, _) => {
                let answer = if query == Query::LocalId { 0 } else { self.width as u64 };
                self.forms[value].first = Some(self.b.constant(Type::I64, answer));
            }
            Op::Any if self.shape(inst.args[0]).is_uniform() => {
                self.forms[value].first = Some(self.first(inst.args[0]))
            }
            Op::Any => {
                let mask = self.vector(inst.args[0]);
                self.forms[value].first = Some(self.b.inst(Op::Any, Type::BOOL, &[mask]));
            }
            Op::Load(_) => self.load(value),
            Op::Store(_) => self.store(value),
            Op::Atomic(..) => self.atomic(value),
            op if op.joins_sub_group() => self.collective(value),
            op if op.is_pure() => self.compute(value),
            Op::Fence(..) => _ = self.once(value),
            _ if self.shape(value).is_uniform() => self.forms[value].first = Some(self.once(value)),
            _ => {
                let results = self.lane_by_lane(value);
                self.define(value, &results);
            }
        }
    }

    /// The instruction with other operands, and with the type that it has or with more lanes.
    fn copy(&mut self, value: Value, ty: Type, args: Operands) -> Value {
        let copy = self.b.function.add_inst(Inst { ty, args, ..self.source[value].clone() });
        self.b.place(copy)
    }

    /// A pure instruction on vectors. An inactive lane keeps no promise.
    fn copy_for_lanes(&mut self, value: Value, args: Operands) -> Value {
        let copy = self.copy(value, self.wide(self.source.ty(value)), args);
        self.b.function[copy].flags -= Flags::NSW | Flags::NUW;
        copy
    }

    /// The instruction for the first lane.
    fn once(&mut self, value: Value) -> Value {
        let inst = &self.source[value];
        let args: Operands = inst.args.iter().map(|&arg| self.first(arg)).collect();
        match inst.op {
            Op::Extract(lane) => self.b.extract(args[0], lane.into()),
            _ => self.copy(value, inst.ty, args),
        }
    }

    fn compute(&mut self, value: Value) {
        let (inst, shape) = (&self.source[value], self.shape(value));
        if shape != Shape::Varying {
            self.forms[value].first = Some(self.once(value));
        }
        if !shape.assumes().is_empty() {
            self.write_checks(value);
        }
        let vector = match inst.op {
            _ if shape.is_exact() => return,
            // Whatever uses a vector of the source asks for it lane by lane.
            Op::Build => return,
            Op::Icmp(_) if let Some(mask) = self.compare_in_32_bits(value) => mask,
            Op::Extract(component) => {
                let lanes: Operands = (0..self.width)
                    .map(|lane| {
                        let item = self.lane(inst.args[0], lane);
                        self.b.extract(item, component.into())
                    })
                    .collect();
                self.b.build(&lanes)
            }
            _ => {
                let operands = inst.args.iter().enumerate().map(|(position, &arg)| {
                    let picks_whole_vector =
                        inst.op == Op::Select && position == 0 && self.shape(arg).is_uniform();
                    if picks_whole_vector { self.first(arg) } else { self.vector(arg) }
                });
                let args = operands.collect();
                self.copy_for_lanes(value, args)
            }
        };
        self.forms[value].vector = Some(vector);
    }

    /// Records a varying result: one vector, or for a vector of the source one value per item.
    fn define(&mut self, value: Value, results: &[Value]) {
        if self.source.ty(value).is_vector() {
            self.items.insert(value, results.to_vec());
        } else {
            self.forms[value].vector = results.first().copied();
        }
    }

    fn terminator(&mut self, block: Block) {
        let mut terminator = self.source[block].terminator.clone();
        terminator.map_successors(|to| self.start(to));
        if let Terminator::Branch(cond, ..) = &mut terminator {
            let agrees = self.all_checks(*cond);
            self.restart_unless(agrees);
            *cond = self.first(*cond);
        }
        self.b.terminate(terminator);
    }

    fn restart_unless(&mut self, check: Option<Value>) {
        if let Some(check) = check {
            let (onward, restart) = (self.b.new_block(), self.restart());
            self.b.branch(check, onward, restart);
            self.b.block = onward;
        }
    }

    /// The block that runs the packet again, in a narrower form.
    fn restart(&mut self) -> Block {
        *self.restart.get_or_insert_with(|| {
            let block = self.b.function.add_block();
            self.b.function[block].cold = true;
            let mut args = self.b.function.params().to_vec();
            let mut b = Builder::new(self.b.function, block);
            let end = b.binary_imm(Op::Add, args[0], self.width as u64);
            b.repeat(&[args[0]], |b, x| {
                args[0] = x[0];
                let (narrower, step) = self.scalar.expect("a region has a scalar form");
                b.inst(Op::Call(narrower), Type::VOID, &args);
                let next = b.binary_imm(Op::Add, x[0], step as u64);
                (Operands::from_slice(&[next]), b.icmp(IntCond::Ne, next, end))
            });
            b.terminate(Terminator::Return(None));
            block
        })
    }

    fn connect_phis(&mut self, block: Block) {
        let mut position = 0;
        for phi in &self.source[block].phis {
            let forms = self.forms[phi.value];
            self.b.loc = self.source[phi.value].loc;
            let mut count = 0;
            for &(from, input) in &phi.incoming {
                self.b.block = self.ends[from].expect("every block is reachable");
                let (holds, given) = (self.b.constant(Type::BOOL, 1), self.forms[input]);
                let inputs = [
                    forms.first.map(|_| self.first(input)),
                    forms.vector.map(|_| self.vector(input)),
                    forms.no_wrap.map(|_| given.no_wrap.unwrap_or(holds)),
                    forms.no_border.map(|_| given.no_border.unwrap_or(holds)),
                ];
                let (end, start) = (self.b.block, self.start(block));
                count = inputs.iter().flatten().count();
                for (phi, input) in self.b.function[start].phis[position..]
                    .iter_mut()
                    .zip(inputs.into_iter().flatten())
                {
                    phi.incoming.push((end, input));
                }
            }
            position += count;
        }
    }
}
