//! Loads whose lanes lie close together in a fixed pattern that is no stride, as `in[x / 2]` does.
//!
//! The pattern is a guess, made by running the address's arithmetic for sample packets. Each packet
//! checks its indices against it. One that passes loads the few bytes from its lowest address to
//! its highest and shuffles them, and any other gathers. The same goes for an index that is
//! consecutive but where it is mirrored at an edge.
//!
//! ```text
//! %index = lshr %x, 1                 %fits = all (%index == splat %index.0 + [0, 0, 1, 1])
//! %v = load (%in + 4 * %index)   =>   %near: f32x2 = load (%in + 4 * %index.0)
//!                                     %v = build %near.0, %near.0, %near.1, %near.1
//! ```

use super::Widener;
use crate::analysis::uniformity::Shape;
use crate::ir::{Flags, Function, IdMap, IntCond, Op, Operands, Type, Value, eval};

/// The most instructions that are run for one lane of a sample.
const MOST_STEPS: u32 = 48;

/// The most phis and selects that are looked through for one input.
const MOST_MERGES: usize = 8;

/// The local id at which the samples start. It is clear of the clamps at the start of a row.
const FIRST_SAMPLE: u64 = 64;

/// The lanes may lie among up to this many elements for each of them.
const SPARSEST: i64 = 2;

/// Where the lanes of an address are, if those of an index are as guessed.
pub(super) struct Pattern {
    index: Value,
    /// Each lane's index, less the first lane's.
    steps: Vec<u64>,
    /// Each lane's distance from the first lane's address, in elements.
    places: Vec<i64>,
}

impl Widener<'_> {
    pub(super) fn pattern_of(&self, load: Value) -> Option<Pattern> {
        let (inst, size) = (&self.source[load], i64::from(self.source.ty(load).bytes()));
        if self.mask.is_some() || !inst.ty.is_number() || inst.flags.contains(Flags::VOLATILE) {
            return None;
        }
        let (index, scale) = self.index_and_scale(inst.args[0])?;
        let [steps, next] = [0, 1].map(|packet| self.sample_steps(index, packet));
        let steps = steps.filter(|steps| Some(steps) == next.as_ref())?;
        let place = |&step: &u64| {
            let bytes = self.source.ty(index).scalar().signed(step).checked_mul(scale)?;
            (bytes % size == 0 && bytes.unsigned_abs() < 1 << 16).then_some(bytes / size)
        };
        let places: Vec<i64> = steps.iter().map(place).collect::<Option<_>>()?;
        let span = places.iter().max()? - places.iter().min()?;
        (1..SPARSEST * self.width as i64).contains(&span).then_some(Pattern {
            index,
            steps,
            places,
        })
    }

    /// Whether this packet's lanes are in the pattern.
    pub(super) fn follows(&mut self, pattern: &Pattern) -> Value {
        let indices = self.vector(pattern.index);
        let first = self.b.extract(indices, 0);
        let first = self.b.splat(first, self.width);
        let steps = self.b.function.constant_lanes(self.b.ty(indices), &pattern.steps);
        let expected = self.b.binary(Op::Add, first, steps);
        let agree = self.b.icmp(IntCond::Eq, indices, expected);
        self.b.inst(Op::All, Type::BOOL, &[agree])
    }

    pub(super) fn load_in_pattern(&mut self, load: Value, pattern: &Pattern) -> Operands {
        let places = || pattern.places.iter().copied();
        let (low, high) = (places().min().unwrap_or(0), places().max().unwrap_or(0));
        let first = self.lane(self.source[load].args[0], 0);
        let lowest = self.b.ptr_offset(first, low * i64::from(self.source.ty(load).bytes()));
        let elements = self.load_span(load, lowest, (high - low) as usize + 1);
        let picked = places().map(|place| elements[(place - low) as usize]);
        let items = picked.map(|(chunk, lane)| self.b.extract(chunk, lane)).collect();
        self.assemble(items)
    }

    /// The index with which an address moves, and how many bytes it moves for each step of that.
    fn index_and_scale(&self, address: Value) -> Option<(Value, i64)> {
        let (mut value, mut scale) = (address, 1i64);
        for _ in 0..MOST_STEPS {
            let inst = &self.source[value];
            let is_uniform = |position: usize| self.shape(inst.args[position]).is_uniform();
            let constant = inst.args.get(1).and_then(|&arg| self.source.as_signed(arg));
            (value, scale) = match (inst.op, constant) {
                (Op::Add | Op::PtrAdd, _) if is_uniform(0) => (inst.args[1], scale),
                (Op::Add | Op::PtrAdd, _) if is_uniform(1) => (inst.args[0], scale),
                (Op::Shl, Some(count @ 0..8)) => (inst.args[0], scale.checked_mul(1 << count)?),
                (Op::Mul, Some(factor)) => (inst.args[0], scale.checked_mul(factor)?),
                // After a wrap, two lanes would be at least 4 GiB apart in one buffer.
                (Op::SExt | Op::ZExt, _) => {
                    let index = inst.args[0];
                    let is_sure = self.small_launch && (1..=256).contains(&scale);
                    return (is_sure && self.source.ty(index) == Type::I32)
                        .then_some((index, scale));
                }
                _ => return (inst.ty == Type::I64).then_some((value, scale)),
            };
        }
        None
    }

    /// How far each lane of an index is from the first, in a sample packet.
    fn sample_steps(&self, index: Value, packet: u64) -> Option<Vec<u64>> {
        let (width, mask) = (self.width as u64, self.source.ty(index).scalar().mask());
        let sample = |lane| self.sample(index, FIRST_SAMPLE + packet * width + lane, &mut 0);
        let first = sample(0)?;
        (0..width).map(|lane| Some(sample(lane)?.wrapping_sub(first) & mask)).collect()
    }

    /// The input of a phi or select that rises with the id, as one does away from a mirror's edges.
    fn usual_input(&self, value: Value) -> Option<Value> {
        let mut pending = vec![value];
        for next in 0..MOST_MERGES {
            let value = *pending.get(next)?;
            let inputs: Operands = match self.source.op(value) {
                Op::Select => self.source[value].args[1..].into(),
                Op::Phi => self.phi_inputs.get_or_init(|| phi_inputs(self.source))[value].clone(),
                _ => continue,
            };
            let rises = |input: &&Value| self.shape(**input).stride().is_some_and(|it| it > 0);
            if let Some(&input) = inputs.iter().find(rises) {
                return Some(input);
            }
            pending.extend(inputs);
        }
        None
    }

    /// A value for the work-item `x`, if every unknown offset is 0 and every unknown clamp is far.
    fn sample(&self, value: Value, x: u64, steps: &mut u32) -> Option<u64> {
        let inst = &self.source[value];
        *steps += 1;
        match inst.op {
            Op::Param(0) => return Some(x),
            Op::Const(bits) => return Some(bits),
            _ if self.shape(value) == Shape::UNIFORM => return Some(0),
            _ if *steps > MOST_STEPS => return None,
            Op::Phi | Op::Select if let Some(input) = self.usual_input(value) => {
                return self.sample(input, x, steps);
            }
            op if !op.is_lanewise() => return None,
            _ => {}
        }
        let is_unknown =
            |&arg: &Value| self.shape(arg).is_uniform() && self.source.as_const(arg).is_none();
        match (inst.op, inst.args.iter().position(is_unknown)) {
            (_, None) | (Op::Add | Op::Sub, _) => {}
            (Op::SMin | Op::SMax | Op::UMin | Op::UMax, Some(bound)) => {
                return self.sample(inst.args[1 - bound], x, steps);
            }
            _ => return None,
        }
        let mut operands = [0; 3];
        for (operand, &arg) in operands.iter_mut().zip(&inst.args) {
            *operand = self.sample(arg, x, steps)?;
        }
        eval::evaluate_lane(
            inst.op,
            inst.ty.scalar(),
            self.source.ty(inst.args[0]).scalar(),
            operands,
        )
    }
}

fn phi_inputs(function: &Function) -> IdMap<Value, Operands> {
    let mut inputs = IdMap::with_capacity(function.value_capacity());
    for phi in function.blocks().flat_map(|block| &function[block].phis) {
        inputs[phi.value] = phi.incoming.iter().map(|edge| edge.1).collect();
    }
    inputs
}
