//! Seeded inputs for whatever a test's IR text defines.
//!
//! - A pointer gets its own buffer of 16 KiB, and a local argument 4 KiB. A buffer that the code
//!   loads floats from holds multiples of 0.25 from -4 to 12. Any other holds integers from 0 to
//!   15, as wide as the first load from it.
//! - Scalars are in the same ranges. If the module has no flags that promise anything about its
//!   values, further rounds use extreme ones.
//! - Groups have up to 35 work-items, and global ids stay below 80. There are more dimensions only
//!   if the code asks about them.

use fastrand::Rng;

use crate::abi::RawRange;
use crate::interpret::Argument;
use crate::ir::{ArgKind, Function, KernelInfo, Module, Op, Query, Scalar, Type, Value, eval};
use crate::passes::{Context, LocalSize};

const BUFFER_BYTES: usize = 16 << 10;
const LOCAL_BYTES: u64 = 4 << 10;

/// The arguments of one run.
#[derive(Clone)]
pub(super) struct Inputs {
    pub(super) arguments: Vec<Argument>,
    pub(super) buffers: Vec<Vec<u8>>,
}

impl Inputs {
    pub(super) fn new(
        function: &Function,
        info: &KernelInfo,
        extreme: bool,
        rng: &mut Rng,
    ) -> Self {
        let mut buffers = Vec::new();
        let argument = |(position, kind): (usize, ArgKind)| {
            let param = function.params().get(position).copied();
            let loaded = param.and_then(|param| loaded_through(function, param));
            let element = loaded.unwrap_or(Scalar::I32);
            match kind {
                ArgKind::Local => Argument::Local(LOCAL_BYTES),
                ArgKind::Value(size) => {
                    let scalar = param.map_or(Scalar::I32, |param| function.ty(param).scalar());
                    Argument::Bytes(fill(scalar, size as usize, extreme, rng))
                }
                ArgKind::Aggregate { size, .. } => {
                    Argument::Bytes(fill(element, size as usize, false, rng))
                }
                _ => {
                    // A period that is no power of two keeps distant elements from looking alike.
                    let mut bytes = fill(element, 8 * 131, extreme, rng).repeat(16);
                    bytes.truncate(BUFFER_BYTES);
                    buffers.push(bytes);
                    Argument::Buffer { index: buffers.len() - 1, offset: 0 }
                }
            }
        };
        let arguments = info.args.iter().map(|arg| arg.kind).enumerate().map(argument).collect();
        Self { arguments, buffers }
    }
}

/// The lane type of the first load whose address plainly comes from a parameter.
fn loaded_through(function: &Function, param: Value) -> Option<Scalar> {
    let base = |&address: &Value| {
        matches!(function.op(address), Op::PtrAdd | Op::Bitcast).then(|| function[address].args[0])
    };
    let from_param = |address| std::iter::successors(Some(address), base).last() == Some(param);
    let mut loads = function.insts().filter(|&inst| matches!(function.op(inst), Op::Load(_)));
    loads.find(|&load| from_param(function[load].args[0])).map(|load| function.ty(load).scalar())
}

fn fill(scalar: Scalar, size: usize, extreme: bool, rng: &mut Rng) -> Vec<u8> {
    let lanes: Vec<u64> =
        (0..size.div_ceil(scalar.bytes() as usize)).map(|_| lane(scalar, extreme, rng)).collect();
    eval::to_bytes(Type::of(scalar), &lanes)[..size].to_vec()
}

fn lane(scalar: Scalar, extreme: bool, rng: &mut Rng) -> u64 {
    let (all, is_float) = (scalar.mask(), Type::of(scalar).is_float());
    let edges = [0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN, 1.0, -1.0];
    all & match (extreme.then(|| rng.u8(..3)), is_float) {
        (Some(0), _) => rng.u64(..),
        (Some(1), true) => eval::encode_float(scalar, edges[rng.usize(..edges.len())]),
        (Some(1), false) => [0, 1, all, all - 1, all >> 1, (all >> 1) + 1][rng.usize(..6)],
        (_, true) => eval::encode_float(scalar, f64::from(rng.i8(-16..=48)) / 4.0),
        (_, false) => rng.u64(..16),
    }
}

/// The ranges that a kernel is launched over.
pub(super) fn ranges(module: &Module, info: &KernelInfo, context: &Context) -> Vec<RawRange> {
    let range = |global_size: [u64; 3], local_size: [u64; 3], offset: u64| RawRange {
        work_dim: global_size.iter().rposition(|&size| size > 1).unwrap_or(0) as u64 + 1,
        global_size,
        local_size,
        global_offset: [offset, 0, 0],
    };
    let fixed = match context.local_size {
        LocalSize::Exactly(size) => Some(size),
        _ => info.required_local_size,
    };
    if let Some([x, y, z]) = fixed.map(|size| size.map(u64::from)) {
        return vec![range([x, y, z], [x, y, z], 0), range([2 * x, y, z], [x, y, z], 0)];
    }
    let row = |global, local, offset| range([global, 1, 1], [local, 1, 1], offset);
    if let LocalSize::RowsOf(factor) = context.local_size {
        let factor = u64::from(factor);
        return vec![row(3 * factor, 2 * factor, 3), range([factor, 3, 1], [factor, 2, 1], 0)];
    }
    let mut ranges =
        vec![row(3, 1, 0), row(14, 7, 3), row(32, 16, 0), row(21, 8, 0), row(70, 35, 0)];
    let asks =
        |test: fn(Op) -> bool| module.functions().any(|(_, function)| function.contains(test));
    if asks(|op| matches!(op, Op::Query(_, 1..) | Op::Query(Query::GlobalLinearId, _))) {
        ranges.extend([range([10, 6, 1], [5, 3, 1], 0), range([2, 7, 1], [1, 4, 1], 0)]);
    }
    if asks(|op| matches!(op, Op::Query(_, 2))) {
        ranges.push(range([5, 2, 4], [5, 2, 2], 0));
    }
    ranges
}
