//! Runs the first iterations of a counted loop in some faster way, and leaves the rest to the loop.
//!
//! The loop itself becomes what is known as the remainder loop, or epilogue.
//!
//! ```text
//! before: branch %enough, prefix, resume
//! prefix: ...                                  ; the first %count iterations
//!         branch %more, resume, exit
//! resume: %from = phi before: %start, prefix: %reached
//!         jump again                           ; the loop as it was
//! ```

use rustc_hash::FxHashMap;

use crate::analysis::counted_loop::{CountedLoop, Counter, Limit};
use crate::analysis::loops::{LoopId, Structure};
use crate::ir::{Block, Builder, Function, IntCond, Module, Op, Operands, Terminator, Type, Value};
use crate::passes::shape::{close_loops, simple_loops, single_exit};

/// The most iterations that a prefix takes. With the limit on strides, no product overflows.
const MOST_TRIPS: u64 = 1 << 38;

/// Computes, outside a loop, what the values that move evenly are in one iteration.
pub(crate) struct Iteration<'a> {
    counted: &'a CountedLoop<'a>,
    /// Its number, from 0, as an `i64`.
    number: Value,
    computed: FxHashMap<Value, Value>,
}

impl<'a> Iteration<'a> {
    pub(crate) fn new(counted: &'a CountedLoop<'a>, number: Value) -> Self {
        Self { counted, number, computed: FxHashMap::default() }
    }

    /// The value must have a stride, which also bounds the depth of the recursion.
    pub(crate) fn value(&mut self, b: &mut Builder<'_>, value: Value) -> Value {
        if self.counted.is_invariant(value) {
            return value;
        }
        if let Some(&known) = self.computed.get(&value) {
            return known;
        }
        let computed = if let Some(Counter { start, step, .. }) = self.counted.counter(value) {
            advance(b, start, step, self.number)
        } else {
            let inst = b.function[value].clone();
            let args: Operands = inst.args.iter().map(|&arg| self.value(b, arg)).collect();
            b.loc = inst.loc;
            b.inst(inst.op, inst.ty, &args)
        };
        self.computed.insert(value, computed);
        computed
    }

    /// Whether the loop goes on after this iteration.
    pub(crate) fn goes_on(&mut self, b: &mut Builder<'_>) -> Value {
        let Limit { moving, cond, bound } = self.counted.limit;
        let (moving, bound) = (self.value(b, moving), self.value(b, bound));
        b.icmp(cond, moving, bound)
    }

    /// Whether a value keeps its stride from `first` up to this iteration: no widening wraps.
    pub(crate) fn moved_evenly(
        &mut self,
        b: &mut Builder<'_>,
        first: &mut Self,
        value: Value,
    ) -> Value {
        let mut holds = b.constant(Type::BOOL, 1);
        for widening in self.counted.widenings(b.function, value) {
            // The narrow value moves one way, so if both ends are in range, all between are.
            let (start, end) = (first.value(b, widening), self.value(b, widening));
            let stride = self.counted.stride(widening).unwrap_or(0);
            let expected = advance(b, start, stride, self.number);
            let agrees = b.icmp(IntCond::Eq, end, expected);
            holds = b.binary(Op::And, holds, agrees);
        }
        holds
    }
}

/// `start + step * times`, for an integer or a pointer.
pub(crate) fn advance(b: &mut Builder<'_>, start: Value, step: i64, times: Value) -> Value {
    if b.function.as_const(times) == Some(0) {
        return start;
    }
    let ty = b.ty(start);
    let times = b.resize_unsigned(times, ty.as_int());
    let distance = if step == 1 { times } else { b.binary_imm(Op::Mul, times, step as u64) };
    b.binary(if ty.is_ptr() { Op::PtrAdd } else { Op::Add }, start, distance)
}

/// An `i64` number of iterations that the loop certainly runs. Unless a counter wraps, it is all.
pub(crate) fn certain_trips(b: &mut Builder<'_>, counted: &CountedLoop<'_>) -> Value {
    use IntCond::*;
    let Limit { moving, cond, bound } = counted.limit;
    let (stride, zero) = (counted.stride(moving).unwrap_or(1), b.constant(Type::I64, 0));
    let mut first = Iteration::new(counted, zero);
    let mut goes_on = first.goes_on(b);
    let [start, bound] = [moving, bound].map(|value| {
        let value = first.value(b, value);
        b.bitcast(value, b.ty(value).as_int())
    });

    // Where the first test passes, the distance to the bound fits as an unsigned number.
    let (low, high) = if stride > 0 { (start, bound) } else { (bound, start) };
    let mut distance = b.binary(Op::Sub, high, low);
    if matches!(cond, Slt | Ult | Sgt | Ugt | Ne) {
        distance = b.binary_imm(Op::Sub, distance, 1);
    }
    let mut last_passed = b.resize_unsigned(distance, Type::I64);
    if stride.unsigned_abs() > 1 {
        last_passed = b.binary_imm(Op::UDiv, last_passed, stride.unsigned_abs());
    }
    last_passed = b.binary_imm(Op::UMin, last_passed, MOST_TRIPS);
    let is_even = Iteration::new(counted, last_passed).moved_evenly(b, &mut first, moving);
    goes_on = b.binary(Op::And, goes_on, is_even);

    // The iterations up to that one pass the test, and one more follows them.
    let (trips, one) = (b.binary_imm(Op::Add, last_passed, 2), b.constant(Type::I64, 1));
    b.select(goes_on, trips, one)
}

/// Where a prefix has left a loop.
pub(crate) struct Progress {
    /// The value of each phi of the header in the next iteration.
    pub(crate) carried: Vec<Value>,
    /// Whether the loop goes on, and if not, the value of each phi of the exit. A prefix without
    /// this leaves at least one iteration.
    pub(crate) end: Option<(Value, Vec<Value>)>,
}

/// Writes `prefix` before the loop, to run where `condition` holds. Other loops' analyses stay
/// good, and [`restore_shape`] must follow the last call.
pub(crate) fn insert(
    function: &mut Function,
    counted: &CountedLoop<'_>,
    condition: Value,
    prefix: impl FnOnce(&mut Builder<'_>) -> Progress,
) {
    let CountedLoop { preheader, header, exit, .. } = *counted;
    // A hint is not worth following for the few iterations that are left.
    function[header].unroll = None;
    let resume = function.split_edge(preheader, header);
    let mut b = Builder::new(function, preheader);
    b.loc = b.function[counted.limit.moving].loc;
    let start = b.new_block();
    b.branch(condition, start, resume);
    b.block = start;
    let Progress { carried, end } = prefix(&mut b);
    let last = b.block;

    for (position, reached) in carried.into_iter().enumerate() {
        let edges = &function[header].phis[position].incoming;
        let Some(edge) = edges.iter().position(|edge| edge.0 == resume) else { continue };
        let incoming = [(preheader, edges[edge].1), (last, reached)];
        let merged = function.add_phi(resume, function.ty(reached), &incoming);
        function[header].phis[position].incoming[edge].1 = merged;
    }
    function[last].terminator = match end {
        None => Terminator::Jump(resume),
        Some((goes_on, results)) => {
            for (phi, result) in function[exit].phis.iter_mut().zip(results) {
                phi.incoming.push((last, result));
            }
            Terminator::Branch(goes_on, resume, exit)
        }
    };
}

/// Whether a loop is the remainder of one whose prefix calls a function that runs in vectors.
pub(crate) fn follows_vectors(
    module: &Module,
    function: &Function,
    Structure { cfg, loops, .. }: &Structure,
    id: LoopId,
) -> bool {
    let calls_vectors = |&block: &Block| {
        let mut callees = function[block].insts.iter().filter_map(|&it| function.op(it).callee());
        callees.any(|callee| module.function(callee).is_some_and(|callee| callee.width > 1))
    };
    // The exit of such a loop also follows the call, but not the test before the call.
    let Some(resume) = loops.preheader(function, cfg, id) else { return false };
    let sources = cfg.predecessors(resume);
    let is_bypassed = |block| cfg.predecessors(block).iter().any(|test| sources.contains(test));
    sources.iter().any(|block| calls_vectors(block) && is_bypassed(*block))
}

/// Gives a function back its single exit and its simple, closed loops.
pub(crate) fn restore_shape(function: &mut Function) {
    single_exit::run(function);
    simple_loops::run(function);
    close_loops::run(function);
}
