//! Random functions in the style of unoptimised input, with any control flow.
//!
//! They always end, stay in bounds, and store no NaN, so their memory can be compared bytewise.

use fastrand::Rng;

use crate::ir::{
    Block, Builder, FloatCond, FuncId, Function, IntCond, Linkage, Module, Op, Scalar, Space,
    Terminator, Type, Value,
};

/// How much is behind each of the two pointer parameters.
pub(super) const BUFFER_BYTES: u64 = 512;

const ARRAY_BYTES: u64 = 48;
const PARAMS: [Type; 4] =
    [Type::ptr(Space::Global), Type::ptr(Space::Global), Type::I64, Type::I64];
const INTS: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];
const STORED: [Type; 7] = [
    Type::I8,
    Type::I16,
    Type::I32,
    Type::I32,
    Type::I64,
    Type::I16.with_lanes(2),
    Type::I32.with_lanes(4),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    /// Loops, jumps, calls and memory, around shallow expressions.
    Control,
    /// One block of deep expressions.
    Expressions,
}

pub(super) fn module(seed: u64, style: Style) -> (Module, FuncId) {
    let (mut module, mut rng) = (Module::default(), Rng::with_seed(seed));
    let helper = (style == Style::Control)
        .then(|| module.add_function(function("helper", &mut rng, style, None, 1)));
    let mut main = function("main", &mut rng, style, helper, 3);
    main.linkage = Linkage::Public;
    let main = module.add_function(main);
    (module, main)
}

/// A number of the kinds that rules single out.
pub(super) fn interesting(rng: &mut Rng, bits: u32) -> u64 {
    let power = 1u64 << rng.u32(..bits);
    match rng.u8(..12) {
        0..4 => rng.u64(..5),
        4 => rng.u64(1..5).wrapping_neg(),
        5 => power,
        6 => power - 1,
        7 => (1u64 << (bits - 1)).wrapping_sub(rng.u64(..2)),
        8 => [8, 16, 24, 30, 31, 32, 255, 0xffff_ffff, 0x3_ffff_fffc, 3 << 32][rng.usize(..10)],
        9 => rng.u64(..70),
        _ => rng.u64(..),
    }
}

fn function(
    name: &str,
    rng: &mut Rng,
    style: Style,
    helper: Option<FuncId>,
    depth: u32,
) -> Function {
    let mut function = Function::new(name, &PARAMS, Type::I32);
    let entry = function.add_block();
    let b = Builder::new(&mut function, entry);
    let mut generator = Generator {
        b,
        rng,
        helper,
        variables: Vec::new(),
        arrays: Vec::new(),
        counters: Vec::new(),
        recent: Vec::new(),
    };
    generator.declare();
    match style {
        Style::Control => (0..3).for_each(|_| generator.statement(depth)),
        Style::Expressions => (0..24).for_each(|index| generator.show_expression(index)),
    }
    generator.finish();
    function.remove_unreachable_blocks();
    function
}

struct Generator<'a> {
    b: Builder<'a>,
    rng: &'a mut Rng,
    helper: Option<FuncId>,
    /// The address and type of each variable that may be assigned.
    variables: Vec<(Value, Type)>,
    arrays: Vec<Value>,
    /// The addresses of the counters of the loops around this point.
    counters: Vec<Value>,
    /// Values of the present block, which expressions like to use again.
    recent: Vec<Value>,
}

impl Generator<'_> {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn slot(&mut self, bytes: u64) -> Value {
        let slot = self.b.function.add_slot(bytes, 16);
        self.b.function.slot_addr(slot)
    }

    fn param(&self, position: usize) -> Value {
        self.b.function.params()[position]
    }

    fn move_to(&mut self, block: Block) {
        self.b.block = block;
        self.recent.clear();
    }

    fn declare(&mut self) {
        for ty in [Type::BOOL, Type::F32].into_iter().chain(STORED) {
            let (address, value) = (self.slot(16), self.expression(ty, 1));
            self.b.store(address, value);
            self.variables.push((address, ty));
        }
        for _ in 0..2 {
            let (array, size) = (self.slot(ARRAY_BYTES), self.b.constant(Type::I64, ARRAY_BYTES));
            self.b.inst(Op::Copy, Type::VOID, &[array, self.param(1), size]);
            self.arrays.push(array);
        }
    }

    fn finish(&mut self) {
        for (index, (address, ty)) in self.variables.clone().into_iter().enumerate() {
            let value = self.b.load(ty, address);
            self.show(value, 384 + 8 * index as i64);
        }
        let size = self.b.constant(Type::I64, ARRAY_BYTES);
        let to = self.b.ptr_offset(self.param(0), 464);
        self.b.inst(Op::Copy, Type::VOID, &[to, self.arrays[0], size]);
        let result = self.expression(Type::I32, 1);
        self.b.terminate(Terminator::Return(Some(result)));
    }

    fn show(&mut self, mut value: Value, offset: i64) {
        if self.b.ty(value).is_float() {
            let (is_nan, one) = (
                self.b.fcmp(FloatCond::Unordered, value, value),
                self.b.constant(self.b.ty(value), 1),
            );
            value = self.b.select(is_nan, one, value);
        }
        let at = self.b.ptr_offset(self.param(0), offset);
        self.b.inst(Op::Store(1), Type::VOID, &[at, value]);
    }

    fn show_expression(&mut self, index: i64) {
        let ty = self.pick(&[Type::BOOL, Type::F32, Type::I8, Type::I32, Type::I32, Type::I64]);
        let ty = ty.with_lanes(self.pick(&[1, 1, 1, 2]));
        let value = self.expression(ty, 4);
        self.show(value, 16 * index);
    }

    /// A pointer with 16 bytes behind it, and which object it is in.
    fn address(&mut self) -> (Value, usize) {
        let object = self.rng.usize(..4);
        let mut base = if object < 2 { self.arrays[object] } else { self.param(object - 2) };
        if self.rng.u8(..4) == 0 {
            base = self.b.bitcast(base, Type::ptr(Space::Generic));
        }
        let index = match self.counters.last() {
            Some(&counter) if self.rng.bool() => self.b.load(Type::I32, counter),
            _ if object > 0 && self.rng.u8(..6) == 0 => self.expression(Type::I32, 1),
            _ => {
                let step = self.pick(&[1, 4, 4, 4]) * self.rng.i64(..).rem_euclid(9);
                return (self.b.ptr_offset(base, step), object);
            }
        };
        // A counter stays below 5.
        let index = match self.b.function[index].args.first() {
            Some(address) if self.counters.contains(address) && object >= 2 => {
                let stride = self.b.resize_unsigned(self.param(2), Type::I32);
                let stride = self.b.binary_imm(Op::And, stride, 7);
                self.b.binary(Op::Mul, index, stride)
            }
            _ => self.b.binary_imm(Op::And, index, 3),
        };
        let index = self.b.binary_imm(Op::Add, index, self.rng.u64(..4));
        let index = self.b.resize_signed(index, Type::I64);
        let offset = self.b.binary_imm(Op::Mul, index, 4);
        (self.b.ptr_add(base, offset), object)
    }

    fn statement(&mut self, depth: u32) {
        match self.rng.u8(..if depth == 0 { 8 } else { 16 }) {
            0..4 => {
                let (address, ty) = self.variables[self.rng.usize(..self.variables.len())];
                let value = self.expression(ty, 2);
                self.b.store(address, value);
            }
            4 => {
                let (at, _) = self.address();
                let (old, more) =
                    (self.b.inst(Op::Load(1), Type::I32, &[at]), self.expression(Type::I32, 1));
                let new = self.b.binary(Op::Add, old, more);
                self.b.inst(Op::Store(1), Type::VOID, &[at, new]);
            }
            5 | 6 => {
                let ty = self.pick(&STORED);
                let ((at, _), value) = (self.address(), self.expression(ty, 1));
                self.b.inst(Op::Store(1), Type::VOID, &[at, value]);
            }
            7 => self.block_operation(),
            8..11 => self.conditional(depth - 1),
            11..14 => self.counted_loop(depth - 1),
            _ => self.tangle(depth - 1),
        }
    }

    fn statements(&mut self, depth: u32) {
        (0..self.rng.u8(..3)).for_each(|_| self.statement(depth));
    }

    fn block_operation(&mut self) {
        let ((to, one), (from, other)) = (self.address(), self.address());
        let size = self.b.constant(Type::I64, self.rng.u64(..=16));
        if one != other && one.min(other) < 2 {
            self.b.inst(Op::Copy, Type::VOID, &[to, from, size]);
        } else if let Some(helper) = self.helper.filter(|_| self.rng.bool()) {
            let args = [self.param(1), self.param(0), self.expression(Type::I64, 1), self.param(2)];
            let result = self.b.inst(Op::Call(helper), Type::I32, &args);
            self.recent.push(result);
        } else {
            let byte = self.expression(Type::I8, 1);
            self.b.inst(Op::Fill, Type::VOID, &[to, byte, size]);
        }
    }

    fn conditional(&mut self, depth: u32) {
        let mut cond = self.expression(Type::BOOL, 2);
        while self.rng.u8(..3) == 0 {
            // `&&` or `||`, as clang writes them.
            let (from, [more, join]) = (self.b.block, [(); 2].map(|()| self.b.new_block()));
            let skips_on = self.rng.bool();
            let [yes, no] = if skips_on { [join, more] } else { [more, join] };
            self.b.branch(cond, yes, no);
            self.move_to(more);
            let inputs = [
                (from, self.b.constant(Type::BOOL, skips_on.into())),
                (more, self.expression(Type::BOOL, 2)),
            ];
            self.b.jump(join);
            self.move_to(join);
            cond = self.b.phi(Type::BOOL, &inputs);
        }
        let [yes, no, join] = [(); 3].map(|()| self.b.new_block());
        self.b.branch(cond, yes, no);
        for side in [yes, no] {
            self.move_to(side);
            self.statements(depth);
            self.b.jump(join);
        }
        self.move_to(join);
    }

    fn counted_loop(&mut self, depth: u32) {
        let bound = match self.counters.last() {
            Some(&outer) if self.rng.u8(..3) == 0 => self.b.load(Type::I32, outer),
            _ if self.rng.bool() => self.b.constant(Type::I32, self.rng.u64(..5)),
            _ => {
                let any = self.expression(Type::I32, 1);
                self.b.binary_imm(Op::And, any, 3)
            }
        };
        let (counter, zero) = (self.slot(4), self.b.constant(Type::I32, 0));
        self.b.store(counter, zero);
        let [test, body, step, done] = [(); 4].map(|()| self.b.new_block());
        self.b.jump(test);
        self.move_to(test);
        let count = self.b.load(Type::I32, counter);
        let more = self.b.icmp(IntCond::Slt, count, bound);
        self.b.branch(more, body, done);
        self.move_to(body);
        self.counters.push(counter);
        self.statement(depth);
        if self.rng.u8(..3) == 0 {
            let (cond, rest) = (self.expression(Type::BOOL, 2), self.b.new_block());
            let target = self.pick(&[step, done]);
            self.b.branch(cond, target, rest);
            self.move_to(rest);
        }
        self.statements(depth);
        self.counters.pop();
        self.b.jump(step);
        self.move_to(step);
        let next = self.b.binary_imm(Op::Add, count, 1);
        self.b.store(counter, next);
        self.b.jump(test);
        self.move_to(done);
    }

    /// Blocks that jump to each other at random, until their fuel runs out.
    fn tangle(&mut self, depth: u32) {
        let (fuel, full) = (self.slot(4), self.b.constant(Type::I32, 7));
        self.b.store(fuel, full);
        let blocks: Vec<Block> = (0..self.rng.u8(2..6)).map(|_| self.b.new_block()).collect();
        let done = self.b.new_block();
        self.jump_among(&blocks);
        for &block in &blocks {
            self.move_to(block);
            self.statements(depth.saturating_sub(1));
            let left = self.b.load(Type::I32, fuel);
            let left = self.b.binary_imm(Op::Sub, left, 1);
            self.b.store(fuel, left);
            let (goes_on, rest) = (self.b.icmp_imm(IntCond::Sgt, left, 0), self.b.new_block());
            self.b.branch(goes_on, rest, done);
            self.move_to(rest);
            self.jump_among(&blocks);
        }
        self.move_to(done);
    }

    fn jump_among(&mut self, blocks: &[Block]) {
        let [one, other] = [(); 2].map(|()| self.pick(blocks));
        let terminator = match self.rng.u8(..12) {
            0 => Terminator::Return(Some(self.expression(Type::I32, 1))),
            1 | 2 => Terminator::Jump(one),
            3..6 => {
                let any = self.expression(Type::I8, 1);
                let cases = [0, 1, 2, 4, 7, 255].map(|bits| (bits, self.pick(blocks)));
                let selector = self.b.binary_imm(Op::SRem, any, 8);
                Terminator::Switch(selector, cases[self.rng.usize(..6)..].to_vec(), one)
            }
            _ => Terminator::Branch(self.expression(Type::BOOL, 2), one, other),
        };
        self.b.terminate(terminator);
    }

    fn expression(&mut self, ty: Type, depth: u32) -> Value {
        let earlier = self.recent.iter().rev().take(12).filter(|&&value| self.b.ty(value) == ty);
        if let Some(&again) = earlier.clone().nth(self.rng.usize(..8)) {
            return again;
        }
        let value = match depth.checked_sub(1) {
            None => self.leaf(ty),
            Some(depth) => match self.rng.u8(..12) {
                0 => self.leaf(ty),
                1 | 2 => {
                    let cond = ty.with_scalar(Scalar::Bool).with_lanes(self.pick(&[1, ty.lanes()]));
                    let args = [cond, ty, ty].map(|ty| self.expression(ty, depth));
                    self.b.inst(Op::Select, ty, &args)
                }
                3 => self.shuffle(ty, depth),
                _ if ty.is_bool() => self.condition(ty, depth),
                _ if ty.is_float() => self.float(ty, depth),
                _ => self.integer(ty, depth),
            },
        };
        self.recent.push(value);
        value
    }

    fn constant(&mut self, ty: Type) -> Value {
        if ty.is_float() {
            let number =
                self.pick(&[0.0, -0.0, 1.0, -1.0, 2.0, 0.25, 0.1, 3.0, 1e38, f64::INFINITY]);
            return self.b.function.float_constant(ty, number);
        }
        let mut lanes = [0; 4].map(|_| interesting(self.rng, ty.lane_bits()));
        if self.rng.u8(..4) != 0 {
            lanes = [lanes[0]; 4];
        }
        self.b.function.constant_lanes(ty, &lanes[..ty.lanes()])
    }

    fn leaf(&mut self, ty: Type) -> Value {
        let variable =
            self.variables.iter().filter(|variable| variable.1 == ty).map(|found| found.0);
        match (self.rng.u8(..8), variable.clone().nth(self.rng.usize(..3) / 2)) {
            (0 | 1, _) => self.constant(ty),
            (2..6, Some(address)) => self.b.load(ty, address),
            _ if ty.is_bool() => {
                let byte = self.leaf(ty.with_scalar(Scalar::I8));
                self.b.icmp_imm(IntCond::Slt, byte, 1)
            }
            _ if ty.is_float() => {
                let whole = self.leaf(ty.with_scalar(Scalar::I16));
                self.b.inst(Op::SToF, ty, &[whole])
            }
            (6, _) if !self.arrays.is_empty() && ty.bytes() <= 16 => {
                let (at, _) = self.address();
                self.b.inst(Op::Load(1), ty, &[at])
            }
            _ if ty.is_vector() => self.shuffle(ty, 0),
            _ => {
                let position = self.rng.usize(2..4);
                self.b.resize_unsigned(self.param(position), ty)
            }
        }
    }

    fn shuffle(&mut self, ty: Type, depth: u32) -> Value {
        if !ty.is_vector() {
            let vector = self.expression(ty.with_lanes(2), depth);
            let op = match self.rng.u8(..4) {
                0 if ty.is_bool() => Op::Any,
                1 if ty.is_bool() => Op::All,
                lane => Op::Extract(lane % 2),
            };
            return self.b.inst(op, ty, &[vector]);
        }
        let count = self.pick(&[1, ty.lanes()]);
        let lanes: Vec<Value> = (0..count).map(|_| self.expression(ty.element(), depth)).collect();
        self.b.inst(if count == 1 { Op::Splat } else { Op::Build }, ty, &lanes)
    }

    fn operation(&mut self, op: Op, result: Type, operand: Type, depth: u32) -> Value {
        let a = self.expression(operand, depth);
        let b =
            if self.rng.bool() { self.constant(operand) } else { self.expression(operand, depth) };
        self.b.inst(op, result, &if self.rng.u8(..6) == 0 { [b, a] } else { [a, b] })
    }

    fn condition(&mut self, ty: Type, depth: u32) -> Value {
        let (op, operand) = match self.rng.u8(..8) {
            0..3 => (self.pick(&[Op::And, Op::Or, Op::Xor]), ty),
            3 => (Op::Fcmp(self.pick(FloatCond::ALL)), self.pick(&[Type::F32, Type::F64])),
            4 => (Op::Icmp(self.pick(IntCond::ALL)), self.pick(&[Type::BOOL, Type::I8])),
            _ => (Op::Icmp(self.pick(IntCond::ALL)), self.pick(&[Type::I32, Type::I64])),
        };
        self.operation(op, ty, operand.with_lanes(ty.lanes()), depth)
    }

    fn float(&mut self, ty: Type, depth: u32) -> Value {
        let other = if ty.scalar() == Scalar::F32 { Type::F64 } else { Type::F32 };
        let (op, operand) = match self.rng.u8(..10) {
            0 | 1 => (Op::FResize, other),
            2 => (self.pick(&[Op::SToF, Op::UToF]), self.pick(&INTS)),
            3 | 4 => (self.pick(&[Op::FNeg, Op::FNeg, Op::FAbs, Op::Sqrt, Op::Floor]), ty),
            5 => {
                let args = [(); 3].map(|()| self.expression(ty, depth));
                return self.b.inst(Op::Fma, ty, &args);
            }
            _ => {
                let op = self.pick(&[Op::FAdd, Op::FSub, Op::FMul, Op::FDiv]);
                return self.operation(op, ty, ty, depth);
            }
        };
        let operand = self.expression(operand.with_lanes(ty.lanes()), depth);
        self.b.inst(op, ty, &[operand])
    }

    fn integer(&mut self, ty: Type, depth: u32) -> Value {
        use Op::*;
        let op = match self.rng.u8(..10) {
            0..3 => {
                let source = self.pick(&[Type::BOOL, Type::I8, Type::I16, Type::I32, Type::I64]);
                let value = self.expression(source.with_lanes(ty.lanes()), depth);
                return match self.rng.bool() {
                    true => self.b.resize_signed(value, ty),
                    false => self.b.resize_unsigned(value, ty),
                };
            }
            3 => self.pick(&[SDiv, UDiv, SRem, URem, SMin, SMax, UMin, UMax, Rotl]),
            _ => self.pick(&[Add, Add, Sub, Mul, And, Or, Xor, Shl, Shl, LShr, AShr]),
        };
        self.operation(op, ty, ty, depth)
    }
}
