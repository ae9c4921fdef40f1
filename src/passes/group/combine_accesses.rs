//! Makes one access of those that a work-item makes to neighbouring bytes, where a packet would
//! make each of them lane by lane.
//!
//! Known as load and store vectorisation. The vectoriser makes a wide access once for each item,
//! and transposes. That serves the fields of a struct, the channels of a pixel and unrolled rows.
//! Loads move up to the first of them and stores down to the last, past nothing that may overlap.
//!
//! ```text
//! %x: f32 = load.4 %p                      %both: f32x2 = load.4 %p
//! %y: f32 = load.4 (ptr_add %p, 4)   =>    %x: f32 = extract.0 %both
//!                                          %y: f32 = extract.1 %both
//! ```

use super::vectorise::may_have_packets;
use crate::analysis::alias::{Aliases, Location, Write};
use crate::analysis::counted_loop::CountedLoop;
use crate::analysis::loops::Structure;
use crate::analysis::origins::Origins;
use crate::analysis::properties::Properties;
use crate::analysis::uniformity::{Among, Uniformity};
use crate::error::Result;
use crate::ir::{
    Block, Builder, Function, IdMap, Inst, KernelForm, Module, Op, Operands, Space, Type, Value,
};
use crate::passes::remarks::{at_lines, counted};
use crate::passes::{Context, Pass};

pub(crate) const PASS: Pass =
    Pass::whole_module("combine-accesses", "Join a work-item's neighbouring accesses", run)
        .known_as("load and store vectorisation")
        .requires(Properties::REDUCIBLE.union(Properties::SHAPE));

/// The widest combined access: one block of a transposition.
const MOST_BYTES: usize = 16;

/// The most instructions that an access moves past, which keeps the time linear.
const MOST_DISTANCE: usize = 400;

/// Up to this stride, the vectoriser loads whole registers and picks out the items by itself.
const DENSEST_STRIDE: u64 = 8;

fn run(module: &mut Module, context: &Context) -> Result<()> {
    for position in 0..module.kernels.len() {
        let kernel = &module.kernels[position];
        let function = &module[kernel.function];
        if kernel.form != KernelForm::PerItem
            || !may_have_packets(context)
            || !function.blocks().any(|block| has_neighbours(function, block))
        {
            continue;
        }
        let Some(items) = Uniformity::new(module, function, &Structure::new(function), Among::Row)
        else {
            continue;
        };
        let (kernel, mut lines) = (kernel.clone(), Vec::new());
        let function = &mut module[kernel.function];
        let origins = Origins::new(function);
        let aliases = Aliases::new(Some(&kernel)).with_origins(&origins);
        for block in function.blocks().collect::<Vec<_>>() {
            // Loads go first, so that none crosses a store on its way down.
            for stores in [false, true] {
                let is_member = |access| goes_lane_by_lane(function, &items, access);
                let mut runs = runs(function, aliases, block, stores, is_member);
                // Masks on local memory are seldom full. A wide access then goes lane by lane, where
                // two narrow ones may be gathers.
                runs.retain(|run| {
                    let is_local = function.ty(run[0].place.base).space() == Some(Space::Local);
                    run.len() > 2 || items.is_reached_by_all(block) || !is_local
                });
                lines.extend(runs.iter().flatten().map(|it| function[it.access].loc.line));
                combine(function, block, &runs);
            }
        }
        if !lines.is_empty() {
            module.kernels[position].remarks.push(format!(
                "{}{}: neighbouring loads or stores of one work-item are made together",
                counted(lines.len(), "place"),
                at_lines(lines)
            ));
        }
    }
    Ok(())
}

/// Whether two accesses of a block have one base. Most kernels have none, and need no analysis.
fn has_neighbours(function: &Function, block: Block) -> bool {
    let key = |&access: &Value| {
        Location::of_access(function, access).map(|it| (it.base, function.op(access).writes()))
    };
    let mut keys: Vec<_> = function[block].insts.iter().filter_map(key).collect();
    keys.sort_unstable();
    keys.windows(2).any(|pair| pair[0] == pair[1])
}

fn moved_type(function: &Function, access: Value) -> Type {
    function.ty(function[access].args.get(1).copied().unwrap_or(access))
}

/// Whether this load or store of a number is one that a packet makes once for each item.
pub(super) fn goes_lane_by_lane(function: &Function, items: &Uniformity, access: Value) -> bool {
    let (address, ty) = (function[access].args[0], moved_type(function, access));
    let size = u64::from(ty.bytes());
    let densest = if function.op(access).writes() { size } else { DENSEST_STRIDE.min(4 * size) };
    (ty.is_int() || ty.is_float())
        && !ty.is_vector()
        && function.ty(address).space() != Some(Space::Private)
        && items.shape(address).stride().is_none_or(|stride| stride.unsigned_abs() > densest)
}

/// Whether a loop has accesses that [`combine_interleaved`] would join.
pub(super) fn has_interleaved(
    function: &Function,
    counted: &CountedLoop<'_>,
    aliases: Aliases<'_>,
) -> bool {
    let has =
        |block, stores| !interleaved_runs(function, counted, aliases, block, stores).is_empty();
    counted
        .blocks()
        .iter()
        .any(|&it| has_neighbours(function, it) && (has(it, false) || has(it, true)))
}

/// Joins the accesses of a loop that, from one iteration to the next, leave no byte out.
pub(super) fn combine_interleaved(
    function: &mut Function,
    counted: &CountedLoop<'_>,
    aliases: Aliases<'_>,
) {
    for &block in counted.blocks() {
        for stores in [false, true] {
            let runs = interleaved_runs(function, counted, aliases, block, stores);
            combine(function, block, &runs);
        }
    }
}

fn interleaved_runs(
    function: &Function,
    counted: &CountedLoop<'_>,
    aliases: Aliases<'_>,
    block: Block,
    stores: bool,
) -> Vec<Vec<Member>> {
    let mut runs =
        runs(function, aliases, block, stores, |it| moved_type(function, it).is_number());
    runs.retain(|run| {
        let bytes = run.len() as u64 * u64::from(run[0].ty.bytes());
        counted.stride(run[0].place.base).map(i64::unsigned_abs) == Some(bytes)
    });
    runs
}

/// An access that may be combined.
#[derive(Clone, Copy)]
struct Member {
    access: Value,
    /// Its position in its block.
    position: usize,
    place: Location,
    ty: Type,
}

/// The loads, or the stores, of a block to combine. Each run is in order of address.
fn runs(
    function: &Function,
    aliases: Aliases<'_>,
    block: Block,
    stores: bool,
    is_member: impl Fn(Value) -> bool,
) -> Vec<Vec<Member>> {
    let insts = &function[block].insts;
    let member = |(position, &access): (usize, &Value)| {
        let place = Location::of_access(function, access)?;
        (function.op(access).writes() == stores && is_member(access)).then(|| Member {
            access,
            position,
            place,
            ty: moved_type(function, access),
        })
    };
    let mut members: Vec<Member> = insts.iter().enumerate().filter_map(member).collect();
    members.sort_by_key(|it| (it.place.base, it.ty, it.place.offset));
    let adjoin = |one: &Member, next: &Member| {
        (one.place.base, one.ty) == (next.place.base, next.ty)
            && one.place.offset.checked_add(one.ty.bytes().into()) == Some(next.place.offset)
    };
    let mut runs = Vec::new();
    for mut rest in members.chunk_by(adjoin) {
        while rest.len() > 1 {
            let fitting = rest.len().min(MOST_BYTES / rest[0].ty.bytes() as usize);
            let length = if fitting == 3 { 3 } else { 1 << fitting.ilog2() };
            let (run, after) = rest.split_at(length);
            if can_meet(function, aliases, insts, run, stores) {
                runs.push(run.to_vec());
            }
            rest = after;
        }
    }
    runs
}

/// Where a run's combined access is made.
fn meeting_place(run: &[Member], stores: bool) -> usize {
    let positions = run.iter().map(|member| member.position);
    if stores { positions.max() } else { positions.min() }.unwrap_or(0)
}

/// Whether each access of a run can move to the meeting place.
fn can_meet(
    function: &Function,
    aliases: Aliases<'_>,
    insts: &[Value],
    run: &[Member],
    stores: bool,
) -> bool {
    let meeting = meeting_place(run, stores);
    run.iter().all(|member| {
        let is_in_the_way = |&other: &Value| match Location::of_access(function, other) {
            _ if other == member.access || function.op(other).is_pure() => false,
            Some(place) if stores => aliases.may_overlap(function, &place, &member.place),
            None => true,
            Some(_) => Write::of(function, other)
                .is_some_and(|write| aliases.clobbers(function, &write, &member.place)),
        };
        let passed = &insts[meeting.min(member.position)..=meeting.max(member.position)];
        passed.len() <= MOST_DISTANCE && !passed.iter().any(is_in_the_way)
    })
}

fn combine(function: &mut Function, block: Block, runs: &[Vec<Member>]) {
    if runs.is_empty() {
        return;
    }
    let mut run_of: IdMap<Value, Option<&[Member]>> = IdMap::default();
    for run in runs {
        run.iter().for_each(|member| run_of[member.access] = Some(run));
    }
    let insts = std::mem::take(&mut function[block].insts);
    let mut b = Builder::new(function, block);
    for (position, value) in insts.into_iter().enumerate() {
        let Some(run) = run_of[value] else {
            b.place(value);
            continue;
        };
        let stores = b.function.op(value).writes();
        if position == meeting_place(run, stores) {
            b.loc = b.function[value].loc;
            access_together(&mut b, run, stores);
        }
    }
}

fn access_together(b: &mut Builder<'_>, run: &[Member], stores: bool) {
    let first = run[0];
    let (Op::Load(align) | Op::Store(align)) = b.function.op(first.access) else { return };
    let address = b.ptr_offset(first.place.base, first.place.offset);
    let elements = first.ty.with_lanes(run.len());
    // Words are transposed in fewer steps than bytes, and shifts take them apart.
    let is_small = first.ty.bytes() < 4 && elements.bytes() >= 8;
    let moved =
        if is_small { Type::I32.with_lanes(elements.bytes() as usize / 4) } else { elements };
    if stores {
        let values: Operands = run.iter().map(|it| b.function[it.access].args[1]).collect();
        let whole = b.build(&values);
        let whole = b.bitcast(whole, moved);
        b.inst(Op::Store(align), Type::VOID, &[address, whole]);
    } else {
        let whole = b.inst(Op::Load(align), moved, &[address]);
        let whole = b.bitcast(whole, elements);
        for (member, lane) in run.iter().zip(0..) {
            let loc = b.function[member.access].loc;
            b.function[member.access] =
                Inst { loc, ..Inst::new(Op::Extract(lane), member.ty, &[whole]) };
            b.place(member.access);
        }
    }
}
