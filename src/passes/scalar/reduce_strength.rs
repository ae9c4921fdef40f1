//! Gives an address that moves evenly through an innermost loop a phi of its own.
//!
//! Known as loop strength reduction (LSR, loop-reduce). An address that is a linear function of the
//! loop's counters grows by the same amount in every iteration.
//!
//! One addition then replaces its arithmetic. This runs after vectorising, where an address is one
//! scalar, and no phi has to be blended or kept across a barrier.
//!
//! ```text
//! again: %row = mul %k, %n                again: %at = phi before: %first, again: %next
//!        %index = add %row, %x                   %v = load.4 %at
//!        %wide = sext %index        =>           %next = ptr_add %at, %stride
//!        %bytes = shl %wide, 2
//!        %at = ptr_add %b, %bytes
//!        %v = load.4 %at
//! ```
//!
//! A widened 32-bit index moves evenly only while it does not wrap. If every iteration accesses an
//! object of under 2 GiB through it, it cannot: a wrap would move the address further than that.
//! Nor can a counter plus an invariant, if both additions promise not to.

use rustc_hash::FxHashMap;

use crate::analysis::alias::base_and_offset;
use crate::analysis::loops::may_have_cycle;
use crate::analysis::loops::{LoopId, Structure};
use crate::analysis::properties::Properties;
use crate::ir::{Block, Builder, Flags, Function, IdMap, Op, Replacements, Space, Type, Value};
use crate::passes::Pass;
use crate::passes::edit::edges::preheader;

pub(crate) const PASS: Pass =
    Pass::per_function("reduce-strength", "Step addresses through loops", |function, context| {
        run(function, context.small_launch);
    })
    .breaks(Properties::LOOP_CLOSED)
    .known_as("loop strength reduction (LSR, loop-reduce)");

/// Each new phi takes a register, and its step may take another.
const MOST_PHIS: usize = 5;

/// The longest chain of operations from a counter to an address.
const MOST_DEPTH: u8 = 10;

/// The cost of one instruction. One that several others use is shared out among them.
const UNIT: u32 = 12;

fn run(function: &mut Function, buffers_are_small: bool) {
    if !may_have_cycle(function) {
        return;
    }
    let structure = Structure::new(function);
    let (defining_blocks, uses) = (function.defining_blocks(), function.use_counts());
    let last_certain_blocks = structure.last_certain_blocks(function);
    let mut replacements = Replacements::default();
    for id in structure.loops.ids() {
        let found = &structure.loops[id];
        let (true, &[latch], Some(last_certain)) =
            (found.is_innermost, &found.latches[..], last_certain_blocks[id])
        else {
            continue;
        };
        let mut motion = Motion {
            structure: &structure,
            id,
            latch,
            defining_blocks: &defining_blocks,
            uses: &uses,
            moving: FxHashMap::default(),
        };
        motion.find(function);
        let chosen = motion.choose(function, last_certain, buffers_are_small);
        if !chosen.is_empty() {
            motion.reduce(function, &chosen, &mut replacements);
        }
    }
    replacements.apply(function);
}

/// A value that changes by the same amount in each iteration.
#[derive(Clone, Copy, Default)]
struct Moving {
    /// Whether that holds only while a narrow index inside it does not wrap.
    may_wrap: bool,
    /// Whether such a wrap would break a promise, which an index that is accessed has kept.
    is_promised: bool,
    /// What the loop would save without it.
    cost: u32,
    depth: u8,
}

/// The moving values of one loop.
struct Motion<'a> {
    structure: &'a Structure,
    id: LoopId,
    latch: Block,
    defining_blocks: &'a IdMap<Value, Option<Block>>,
    uses: &'a IdMap<Value, u32>,
    moving: FxHashMap<Value, Moving>,
}

impl Motion<'_> {
    fn header(&self) -> Block {
        self.structure.loops[self.id].header
    }

    fn is_invariant(&self, value: Value) -> bool {
        self.defining_blocks[value]
            .is_none_or(|block| !self.structure.loops.contains(self.id, block))
    }

    /// The addition that steps a phi of the header, if it is a counter.
    fn increment(&self, function: &Function, counter: Value) -> Option<Value> {
        let phi = function[self.header()].phis.iter().find(|phi| phi.value == counter)?;
        let next = phi.input(self.latch)?;
        let inst = &function[next];
        (inst.op == Op::Add && inst.args[0] == counter && self.is_invariant(inst.args[1]))
            .then_some(next)
    }

    fn find(&mut self, function: &Function) {
        for phi in &function[self.header()].phis {
            if !function.ty(phi.value).is_vector() && self.increment(function, phi.value).is_some()
            {
                self.moving.insert(phi.value, Moving::default());
            }
        }
        for &block in self.structure.loops.blocks(self.id) {
            for &value in &function[block].insts {
                if let Some(moving) = self.classify(function, value) {
                    self.moving.insert(value, moving);
                }
            }
        }
    }

    fn classify(&self, function: &Function, value: Value) -> Option<Moving> {
        let inst = &function[value];
        let own_cost = match inst.op {
            _ if inst.ty.is_vector() => return None,
            Op::Trunc | Op::PtrAdd => 0,
            Op::Shl
                if matches!(function.as_const(inst.args[1]), Some(0..=3))
                    && inst.ty == Type::I64 =>
            {
                0
            }
            Op::Add | Op::Sub | Op::Shl | Op::ZExt | Op::SExt => UNIT,
            Op::Mul => 2 * UNIT,
            _ => return None,
        };
        let mut whole = Moving { cost: own_cost, ..Moving::default() };
        let mut parts = 0;
        for &arg in inst.args.iter().filter(|&&arg| !self.is_invariant(arg)) {
            let part = self.moving.get(&arg)?;
            whole.may_wrap |= part.may_wrap;
            whole.is_promised |= part.may_wrap && part.is_promised;
            whole.cost += part.cost / self.uses[arg].max(1);
            whole.depth = whole.depth.max(part.depth + 1);
            parts += 1;
        }
        let is_small = |most| function.as_const(inst.args[1]).is_some_and(|bits| bits <= most);
        let is_even = match inst.op {
            Op::Add | Op::Sub | Op::PtrAdd => parts == 1 || !whole.may_wrap,
            Op::Mul => parts == 1 && (!whole.may_wrap || is_small(1 << 20)),
            Op::Shl => is_small(20),
            Op::Trunc => {
                whole.may_wrap = false;
                true
            }
            _ => {
                whole.may_wrap = !self.cannot_wrap(function, inst.op, inst.args[0]);
                whole.is_promised =
                    inst.op == Op::SExt && self.is_offset_counter(function, inst.args[0]);
                function.ty(inst.args[0]) == Type::I32
            }
        };
        (is_even && parts > 0 && whole.depth <= MOST_DEPTH).then_some(whole)
    }

    /// Whether the value is a counter that rises without wrapping in the sense of an extension.
    fn cannot_wrap(&self, function: &Function, extend: Op, value: Value) -> bool {
        let promise = if extend == Op::SExt { Flags::NSW } else { Flags::NUW };
        function.op(value) == Op::Phi
            && self.increment(function, value).is_some_and(|next| {
                let step = function.as_signed(function[next].args[1]);
                function[next].flags.contains(promise) && step.is_some_and(|step| step > 0)
            })
    }

    /// Whether the value is a rising counter plus an invariant, with no signed wrap in either.
    fn is_offset_counter(&self, function: &Function, value: Value) -> bool {
        let inst = &function[value];
        let suits =
            |&arg: &Value| self.is_invariant(arg) || self.cannot_wrap(function, Op::SExt, arg);
        inst.op == Op::Add
            && inst.flags.contains(Flags::NSW)
            && inst.args.iter().all(suits)
            && inst.args.iter().any(|&arg| self.is_invariant(arg))
    }

    /// The addresses, or failing that the products, that cost more than a step would.
    fn choose(
        &self,
        function: &Function,
        last_certain: Block,
        buffers_are_small: bool,
    ) -> Vec<Value> {
        let mut chosen = Vec::new();
        for &block in self.structure.loops.blocks(self.id) {
            let always_runs = self.structure.dominators.dominates(block, last_certain);
            for inst in function[block].insts.iter().map(|&value| &function[value]) {
                // The address of a masked access need not be valid, so it may have wrapped.
                let is_masked = matches!(inst.op, Op::LoadMasked(_) | Op::StoreMasked(_));
                let always_runs = always_runs && !is_masked;
                let is_access = is_masked || matches!(inst.op, Op::Load(_) | Op::Store(_));
                if function[block].cold || !is_access {
                    continue;
                }
                let (address, _) = base_and_offset(function, inst.args[0]);
                let Some(moving) = self.moving.get(&address) else { continue };
                let is_small = buffers_are_small
                    || matches!(function.ty(address).space(), Some(Space::Local | Space::Private));
                let candidate =
                    match moving.may_wrap && !(always_runs && (is_small || moving.is_promised)) {
                        true => self.narrow_index(function, address),
                        false => Some(address),
                    };
                let pays =
                    |value: &Value| self.moving[value].cost > UNIT && !chosen.contains(value);
                chosen.extend(candidate.filter(pays));
                if chosen.len() == MOST_PHIS {
                    return chosen;
                }
            }
        }
        chosen
    }

    /// The index inside an address that may wrap.
    fn narrow_index(&self, function: &Function, mut value: Value) -> Option<Value> {
        while self.moving[&value].may_wrap {
            value = *function[value].args.iter().find(|arg| self.moving.contains_key(arg))?;
        }
        Some(value)
    }

    fn reduce(&self, function: &mut Function, chosen: &[Value], replacements: &mut Replacements) {
        let before = preheader(function, self.structure, self.id);
        let mut known = FxHashMap::default();
        for &value in chosen {
            let mut b = Builder::new(function, before);
            b.loc = b.function[value].loc;
            let (start, step) = self.start_and_step(&mut b, value, &mut known);
            let Some(step) = step else { continue };
            let ty = b.ty(value);
            let phi = b.function.add_phi(self.header(), ty, &[(before, start)]);
            b.block = self.latch;
            let next = b.binary(if ty.is_ptr() { Op::PtrAdd } else { Op::Add }, phi, step);
            function.add_phi_input(self.header(), phi, self.latch, next);
            replacements.insert(value, phi);
        }
    }

    /// Computes, before the loop, a value's first value and how much it changes.
    fn start_and_step(
        &self,
        b: &mut Builder<'_>,
        value: Value,
        known: &mut FxHashMap<Value, (Value, Option<Value>)>,
    ) -> (Value, Option<Value>) {
        if !self.moving.contains_key(&value) {
            return (value, None);
        }
        if let Some(&both) = known.get(&value) {
            return both;
        }
        if let Some(next) = self.increment(b.function, value) {
            let mut phis = b.function[self.header()].phis.iter();
            let first = phis.find(|phi| phi.value == value).and_then(|phi| phi.input(b.block));
            return (first.unwrap_or(value), Some(b.function[next].args[1]));
        }
        let (op, ty, args) = (b.function.op(value), b.ty(value), b.function[value].args.clone());
        let (starts, steps): (Vec<_>, Vec<_>) =
            args.iter().map(|&arg| self.start_and_step(b, arg, known)).unzip();
        let step = match (op, &steps[..]) {
            (Op::Trunc, &[Some(step)]) => b.inst(Op::Trunc, ty, &[step]),
            (_, &[Some(step)]) => b.inst(Op::SExt, ty, &[step]),
            (Op::Mul | Op::Shl, &[Some(step), None]) => b.binary(op, step, starts[1]),
            (Op::Mul, &[None, Some(step)]) => b.binary(op, step, starts[0]),
            _ => {
                let zero = b.constant(ty.as_int(), 0);
                let [left, right] = [0, 1].map(|at| steps[at].unwrap_or(zero));
                b.binary(if op == Op::Sub { Op::Sub } else { Op::Add }, left, right)
            }
        };
        let both = (b.inst(op, ty, &starts), Some(step));
        known.insert(value, both);
        both
    }
}
