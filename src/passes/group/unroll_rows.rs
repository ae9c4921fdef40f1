//! Unrolls the loops in which each work-item walks along its own row.
//!
//! Known as partial unrolling (run-time unrolling). A packet reads such rows lane by lane, an
//! element at a time. Four iterations read neighbouring elements, which `combine-accesses` then
//! makes one access, so the packet loads a block of each row and transposes the blocks. The order
//! of each item's operations stays, so float sums qualify too. The loop itself runs the last
//! iterations.
//!
//! ```text
//! again: %x = load.4 %at                 fours: %x = load.4 %at
//!        %sum = fadd %total, %x    =>           %sum = fadd %total, %x
//!                                               %y = load.4 (ptr_add %at, 4)
//!                                               %more = fadd %sum, %y
//!                                               ...
//! ```

use super::combine_accesses::goes_lane_by_lane;

use super::vectorise::may_have_packets;
use crate::analysis::alias::{Aliases, Location};
use crate::analysis::counted_loop::CountedLoop;
use crate::analysis::loops::{Structure, may_have_cycle};
use crate::analysis::origins::Origins;
use crate::analysis::properties::Properties;
use crate::analysis::uniformity::{Agreement, Among, Uniformity};
use crate::error::Result;
use crate::ir::{
    Builder, Function, IntCond, Kernel, KernelForm, Module, Op, Operands, Type, Value,
};
use crate::passes::edit::copy::Copier;
use crate::passes::edit::loop_prefix::{self, Iteration, Progress};
use crate::passes::remarks::spanning;
use crate::passes::scalar::remove_dead_code;
use crate::passes::{Context, Pass};

pub(crate) const PASS: Pass =
    Pass::whole_module("unroll-rows", "Unroll loops that walk along each work-item's row", run)
        .known_as("partial unrolling (run-time unrolling)")
        .requires(Properties::REDUCIBLE.union(Properties::SHAPE));

/// The bytes of a row that one turn of the unrolled loop takes: one block of a transposition.
const BLOCK_BYTES: u64 = 16;

/// Rows of small elements get a whole block only if the unrolled loop has no more instructions.
const LARGEST_UNROLLED: u64 = 200;

/// The most instructions that a loop may have for each access along a row.
const MOST_WORK_PER_ROW: usize = 24;

/// A loop that stays scalar is unrolled by this factor, if it has up to this many instructions.
const SCALAR_FACTOR: u64 = 4;
const TINY_LOOP: usize = 14;

/// The most loops of one kernel that are unrolled.
const MOST_LOOPS: usize = 8;

fn run(module: &mut Module, context: &Context) -> Result<()> {
    for position in 0..module.kernels.len() {
        let kernel = &module.kernels[position];
        if kernel.form == KernelForm::PerItem
            && may_have_packets(context)
            && may_have_cycle(&module[kernel.function])
        {
            let kernel = kernel.clone();
            let remarks = module.edit(kernel.function, |function, module| {
                unroll_rows(function, module, &kernel, context.small_launch)
            });
            module.kernels[position].remarks.extend(remarks);
        }
    }
    Ok(())
}

fn unroll_rows(
    function: &mut Function,
    module: &Module,
    kernel: &Kernel,
    small_launch: bool,
) -> Vec<String> {
    let (structure, defining_blocks) = (Structure::new(function), function.defining_blocks());
    let Some(items) = Uniformity::new(module, function, &structure, Among::Row) else {
        return Vec::new();
    };
    let origins = Origins::new(function);
    let aliases = Aliases::new(Some(kernel)).with_origins(&origins);
    let mut chosen = Vec::new();
    for id in structure.loops.ids().filter(|&id| structure.loops.blocks(id).len() == 2) {
        let Some(counted) = CountedLoop::new(function, &structure, &defining_blocks, id) else {
            continue;
        };
        let body = &function[counted.header];
        let sizes = row_elements(function, &counted, &items, aliases, small_launch);
        let Some(&smallest) = sizes.iter().min() else { continue };
        // A loop that scatters will stay scalar. If it is tiny, it still saves most of its counting.
        let scatters = body.insts.iter().any(|&value| {
            matches!(function.op(value), Op::Store(_))
                && counted.stride(function[value].args[0]).is_none()
        });
        if scatters && body.insts.len() > TINY_LOOP {
            continue;
        }
        let mut factor = if scatters { SCALAR_FACTOR } else { BLOCK_BYTES / smallest };
        while factor > 4 && factor * body.insts.len() as u64 > LARGEST_UNROLLED {
            factor /= 2;
        }
        if body.insts.len() <= MOST_WORK_PER_ROW * sizes.len()
            && counted.constant_trips(function).is_none_or(|trips| trips >= factor)
            && items.agreement(counted.test) == Agreement::Uniform
            && !loop_prefix::follows_vectors(module, function, &structure, id)
            && !body.cold
            && chosen.len() < MOST_LOOPS
        {
            chosen.push((counted, factor, scatters));
        }
    }
    let mut remarks = Vec::new();
    for &(ref counted, factor, scatters) in &chosen {
        let lines = function[counted.header].insts.iter().map(|&value| function[value].loc.line);
        let purpose = if scatters {
            "it counts less often"
        } else {
            "rows are read in blocks and transposed"
        };
        remarks.push(format!("loop{}: unrolled by {factor}, so that {purpose}", spanning(lines)));
        unroll(function, counted, factor, small_launch);
    }
    if !chosen.is_empty() {
        remove_dead_code::run(function);
        loop_prefix::restore_shape(function);
    }
    remarks
}

/// How far an access's address certainly moves in each iteration.
///
/// Every iteration makes the access. If an index wrapped, two of them would be 4 GiB apart.
fn certain_stride(
    function: &Function,
    counted: &CountedLoop<'_>,
    access: Value,
    small_launch: bool,
) -> Option<i64> {
    Location::of_access(function, access)?;
    let address = function[access].args[0];
    let stride = counted.stride(address)?;
    let widenings = counted.widenings(function, address);
    let is_scaled_little = |&index: &Value| {
        counted.stride(index).is_some_and(|step| (1..1 << 20).contains(&(stride / step).abs()))
    };
    match &widenings[..] {
        [] => Some(stride),
        [index] if small_launch && is_scaled_little(index) => Some(stride),
        _ => None,
    }
}

/// The sizes of the accesses that walk along a row, and that could be combined once unrolled.
fn row_elements(
    function: &Function,
    counted: &CountedLoop<'_>,
    items: &Uniformity,
    aliases: Aliases<'_>,
    small_launch: bool,
) -> Vec<u64> {
    let insts = function[counted.header].insts.iter().copied();
    let impure = insts.filter(|&value| !function.op(value).is_pure());
    let accesses: Option<Vec<(Value, Location)>> =
        impure.map(|value| Some((value, Location::of_access(function, value)?))).collect();
    let accesses = accesses.unwrap_or_default();
    let walks_row = |&&(access, place): &&(Value, Location)| {
        let stride = certain_stride(function, counted, access, small_launch);
        let can_pass = |&(other, at): &(Value, Location)| {
            let writes = function.op(access).writes() || function.op(other).writes();
            !writes || at.base == place.base || aliases.are_apart(function, &at, &place)
        };
        stride.map(i64::unsigned_abs) == place.size
            && goes_lane_by_lane(function, items, access)
            && accesses.iter().all(can_pass)
    };
    accesses.iter().filter(walks_row).filter_map(|access| access.1.size).collect()
}

fn unroll(function: &mut Function, counted: &CountedLoop<'_>, factor: u64, small_launch: bool) {
    let CountedLoop { preheader, header, latch, test, exit, .. } = *counted;
    let phis = function[header].phis.clone();
    let starts: Vec<Value> = phis.iter().filter_map(|phi| phi.input(preheader)).collect();
    let nexts: Vec<Value> = phis.iter().filter_map(|phi| phi.input(latch)).collect();
    let results: Vec<Value> =
        function[exit].phis.iter().filter_map(|phi| phi.input(test)).collect();
    let body: Vec<(Value, Option<i64>)> = (function[header].insts.iter())
        .map(|&value| (value, certain_stride(function, counted, value, small_launch)))
        .collect();

    let mut b = Builder::new(function, preheader);
    b.loc = b.function[counted.limit.moving].loc;
    let trips = loop_prefix::certain_trips(&mut b, counted);
    let count = b.binary_imm(Op::And, trips, factor.wrapping_neg());
    let has_work = b.icmp_imm(IntCond::Ne, count, 0);
    loop_prefix::insert(function, counted, has_work, |b| {
        let mut copier = Copier::within();
        let initial = [&starts[..], &[count]].concat();
        let mut carried = b.repeat(&initial, |b, at_top| {
            let mut carried = Operands::from_slice(&at_top[..phis.len()]);
            let mut addresses = Vec::new();
            for turn in 0..factor as i64 {
                phis.iter().zip(&carried).for_each(|(phi, &value)| copier.bind(phi.value, value));
                copy_body(b, &mut copier, &body, turn, &mut addresses);
                carried = nexts.iter().map(|&next| copier.value(b.function, next)).collect();
            }
            // A counter takes one step, so that later passes still see it as one.
            for (position, phi) in phis.iter().enumerate() {
                if let Some(counter) = counted.counter(phi.value) {
                    let times = b.constant(Type::I64, factor);
                    let step = counter.step;
                    carried[position] = loop_prefix::advance(b, at_top[position], step, times);
                }
            }
            let left = b.binary_imm(Op::Sub, at_top[phis.len()], factor);
            carried.push(left);
            (carried, b.icmp_imm(IntCond::Ne, left, 0))
        });
        carried.pop();
        let goes_on = Iteration::new(counted, b.binary_imm(Op::Sub, count, 1)).goes_on(b);
        let results = results.iter().map(|&result| copier.value(b.function, result)).collect();
        Progress { carried: carried.to_vec(), end: Some((goes_on, results)) }
    });
}

/// Appends one iteration. Accesses with a stride are made at an offset from the first turn's.
fn copy_body(
    b: &mut Builder<'_>,
    copier: &mut Copier<'_>,
    body: &[(Value, Option<i64>)],
    turn: i64,
    first_addresses: &mut Vec<Option<Value>>,
) {
    for (position, &(value, stride)) in body.iter().enumerate() {
        let copy = copier.copy_inst(b.function, value);
        if turn == 0 {
            first_addresses.push(stride.map(|_| b.function[copy].args[0]));
        } else if let (Some(first), Some(stride)) = (first_addresses[position], stride) {
            b.function[copy].args[0] = b.ptr_offset(first, turn * stride);
        }
        b.place(copy);
    }
}
