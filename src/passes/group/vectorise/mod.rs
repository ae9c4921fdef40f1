//! Adds to each region variants that run a *packet* of neighbouring work-items in vectors.
//!
//! Known as whole-function vectorisation (WFV, SPMD vectorisation). Each lane of a vector is one
//! work-item. Between barriers OpenCL sets no order among work-items, so running them in lockstep
//! is one of the orders that a kernel must accept, and no dependence analysis is needed.
//!
//! ```text
//! function @r(%x, ...) {              function @r.x8(%x, ...) width 8 narrower @r {
//!   %at = ptr_add %in, (%x * 4)         %at = ptr_add %in, (%x * 4)
//!   %a: f32 = load %at          =>      %a: f32x8 = load %at
//!   %b: f32 = fmul %a, %scale           %b: f32x8 = fmul %a, (splat %scale)
//! }                                   }
//! ```
//!
//! It works on a copy of the region: [`scalarise`] splits the source's own vectors, [`cost`]
//! and [`width`] choose a width, if any, [`linearise`] turns divergent branches into masks, and [`widen`] writes the
//! vector code. The region itself stays, for the items at the end of a row.

mod alone;
mod converted_rows;
mod cost;
mod demand;
mod edges;
mod frequency;
mod linearise;
mod lockstep;
mod panels;
mod remarks;
mod rows;
mod scalarise;
mod sub_group;
mod unpacked;
mod waiting;
mod widen;
mod width;

pub(super) use sub_group::as_sub_group;

use rustc_hash::FxHashMap;

use crate::analysis::loops::Structure;
use crate::analysis::private_arrays::slot_uses;
use crate::analysis::properties::Properties;
use crate::analysis::uniformity::{Agreement, Among, Uniformity};
use crate::error::Result;
use crate::ir::{
    Block, Cfg, FuncId, Function, Global, GlobalId, IdMap, Linkage, Module, Op, Query, Space,
    Terminator, Type, Value,
};

use crate::passes::edit::spread_slots::{Spreader, copy_size, prologue};
use crate::passes::edit::{inductions, loop_prefix};
use crate::passes::remarks::spanning;
use crate::passes::scalar::{promote, remove_dead_code};
use crate::passes::shape::{close_loops, simple_loops, single_exit};
use crate::passes::{Context, LocalSize, Pass, growth};
pub(super) use alone::{Alone, is_for_one_item, lane_by_lane_cost};
use cost::{Lanes, Model};
use waiting::may_wait_for_another_item;

pub(crate) const PASS: Pass =
    Pass::whole_module("vectorise", "Run neighbouring work-items of a region in vectors", run)
        .requires(Properties::NO_BARRIERS.union(Properties::NO_BUILTINS))
        .requires(Properties::REDUCIBLE.union(Properties::NO_SWITCHES))
        .breaks(Properties::SHAPE)
        .known_as("whole-function vectorisation (WFV, SPMD vectorisation)");

/// Past this many instructions, a second copy of a region costs more to compile than it saves.
const LARGEST_REGION: usize = 12_000;

/// The most private memory that is multiplied by the width.
const MOST_PRIVATE_BYTES: u64 = 64 << 10;

const NARROWEST: usize = 4;

fn run(module: &mut Module, context: &Context) -> Result<()> {
    let weight = growth::of_module(module, &context.target) / module.kernels.len().max(1);
    for position in 0..module.kernels.len() {
        // What follows this pass needs room too.
        let mut room = (growth::MOST_WEIGHT * 3 / 4).saturating_sub(weight);
        let driver = module.kernels[position].function;
        for call in module[driver].insts().collect::<Vec<_>>() {
            let Op::ForEachItem(region) = module[driver].op(call) else { continue };
            let mut notes = Vec::new();
            let summary = match vectorise(module, region, context, &mut room, &mut notes) {
                _ if module[region].width > 1 => {
                    format!(
                        "{} work-items at a time, which are one sub-group",
                        module[region].width
                    )
                }
                Ok(packets) => packets.install(module, position, call, context.local_size),
                Err(reason) => format!("one work-item at a time, as {reason}"),
            };
            let body = &module[region];
            let name =
                body.name.rsplit('.').next().unwrap_or_default().replace("region", "region ");
            let place = spanning(
                body.insts().filter(|&it| !body.op(it).is_pure()).map(|it| body[it].loc.line),
            );
            let remarks = &mut module.kernels[position].remarks;
            remarks.push(format!("{name}{place}: {summary}"));
            remarks.extend(remarks::describe(&notes));
            module.kernels[position].slow_places.extend(notes);
        }
    }
    Ok(())
}

/// Whether regions may be vectorised at all.
pub(super) fn may_have_packets(context: &Context) -> bool {
    let size = context.local_size;
    context.width != Some(1) && (size == LocalSize::Any || size.row_factor() as usize >= NARROWEST)
}

/// The variants of a region.
struct Packets {
    widest: FuncId,
    /// What the widest does across rows, if the variants have parameters for that.
    jam: Option<rows::Jam>,
    /// Whether its work-items are the lanes of vectors, and not only interleaved.
    are_lanes: bool,
}

impl Packets {
    /// Makes a kernel's `for_each_item` run the variants, and describes them.
    fn install(self, module: &mut Module, kernel: usize, call: Value, size: LocalSize) -> String {
        let (driver, width) = (module.kernels[kernel].function, module[self.widest].width);
        module[driver][call].op = Op::ForEachItem(self.widest);
        let packet = &mut module.kernels[kernel].packet;
        *packet = [packet[0].max(width), packet[1].max(self.jam.map_or(1, |jam| jam.rows))];
        let across_rows = self.jam.map(|jam| jam.install(module, driver, call, size));
        let how = if self.are_lanes { "" } else { ", each in its own vectors" };
        format!("{width} work-items at a time{how}{}", across_rows.unwrap_or_default())
    }
}

/// Why a region stays scalar, to follow "as".
pub(super) type Refusal = &'static str;

/// A region whose only branches are those that a packet agrees on.
struct Linearised {
    function: Function,
    /// Its blocks, definitions before uses.
    order: Vec<Block>,
    shapes: Uniformity,
    uses: IdMap<Value, u32>,
    /// The address that masks are stored to.
    marker: Option<Value>,
    /// The bytes of the small constant variables that it uses.
    tables: FxHashMap<GlobalId, Vec<u8>>,
}

/// Adds a region's variants, takes their weight out of `room`, and returns the widest of them.
fn vectorise(
    module: &mut Module,
    region: FuncId,
    context: &Context,
    room: &mut usize,
    notes: &mut Vec<crate::ir::SlowPlace>,
) -> Result<Packets, Refusal> {
    let row = match context.local_size {
        LocalSize::Any => None,
        known => Some(known.row_factor() as usize),
    };
    check_size(&module[region], row, context)?;

    let mut function = module[region].clone();
    let vectors = context.target.vectors();
    let scalar_work = cost::scalar_work(&function, vectors);
    let structure = prepare(&mut function);
    let among = Among::Packet { long_rows: row.is_some_and(|row| row >= 64) };
    let uniformity = analyse(module, &mut function, &structure, among)?;
    let model = Model {
        module,
        function: &function,
        structure: &structure,
        uniformity: &uniformity,
        vectors,
    };
    if context.width.is_none() && has_only_vector_loops(&model) {
        return Err("its loops are in vectors instead");
    }
    notes.extend(remarks::obstacles(&model));
    if may_wait_for_another_item(&model) {
        return Err("it loops on an atomic, and may be waiting for another work-item");
    }
    let is_short = context.local_size.exactly(0).is_some_and(|row| row <= 32);
    let lanes = if is_short { Lanes::ShortRows } else { Lanes::LongRows };
    let width = match context.width {
        Some(width) => width.into(),
        None if model.gain(&scalar_work, lanes) > 1.0 => model.best_width(),
        None => {
            unpacked::separate_accesses(&mut module[region]);
            let widest =
                unpacked::interleave(module, region, context).ok_or("vectors would be slower")?;
            return Ok(Packets { widest, jam: None, are_lanes: false });
        }
    };
    if growth::of_function(&function, &context.target) * width > *room {
        return Err("the kernel would grow past its limit");
    }

    let is_wide = width.min(row.unwrap_or(width)) >= 2 * edges::WIDTH;
    let masked = is_wide.then(|| edges::masked(&model)).flatten();
    let mut linearised = finish(module, function, &structure, &uniformity)?;
    let jammed_width = rows::width(&linearised, context);
    if jammed_width.is_some() {
        rows::add_params(&mut module[region]);
        rows::add_params(&mut linearised.function);
    }
    let mut masked = masked.filter(|_| jammed_width.is_none());
    let (mut widest, mut fallback) = (region, (region, 1));
    let lanes = jammed_width.unwrap_or(width).min(Type::MAX_LANES);
    // Rows that run together are four copies already.
    let is_small = is_worth_another_variant(&linearised.function, &structure)
        && (jammed_width.is_none() || row.is_some());
    for width in cascade(lanes, is_small, context).into_iter().rev() {
        let mut add = |mut variant: Function| {
            remove_dead_code::run(&mut variant);
            *room = room.saturating_sub(growth::of_function(&variant, &context.target));
            variant.narrower = Some(widest);
            widest = module.add_function(variant);
            widest
        };
        if let Some(masked) = masked.take_if(|_| width >= edges::WIDTH) {
            fallback = (add(widen::widen(&masked, edges::WIDTH, None, context)), edges::WIDTH);
        }
        if width > fallback.1 {
            add(widen::widen(&linearised, width, Some(fallback), context));
        }
    }
    if width > Type::MAX_LANES && jammed_width.is_none() && holds_two_packets(context.local_size) {
        widest = lockstep::side_by_side(module, widest, 2).unwrap_or(widest);
    }
    let jam = jammed_width.map(|_| rows::jam(module, &mut widest, context));
    Ok(Packets { widest, jam, are_lanes: true })
}

/// Finds the shapes of a prepared function's values.
fn analyse(
    module: &Module,
    function: &mut Function,
    structure: &Structure,
    among: Among,
) -> Result<Uniformity, Refusal> {
    let find = |function: &Function| {
        Uniformity::new(module, function, structure, among).ok_or("its branches nest too deeply")
    };
    let uniformity = find(function)?;
    let needs_vector = |function: &Function, _, counter| {
        function.ty(counter).is_ptr() && !uniformity.shape(counter).is_exact()
    };
    let changed = inductions::separate(function, structure, &uniformity, needs_vector);
    if changed { find(function) } else { Ok(uniformity) }
}

/// Whether each work-item spends its time in loops that `vectorise-loops` has taken.
fn has_only_vector_loops(
    Model { module, function, structure, uniformity, .. }: &Model<'_>,
) -> bool {
    let loops = &structure.loops;
    let is_taken = |id| {
        loop_prefix::follows_vectors(module, function, structure, id)
            && !is_for_one_item(function, structure, uniformity, id)
    };
    let mut innermost = loops.ids().filter(|&id| loops[id].is_innermost);
    !loops.is_empty() && innermost.all(|id| loops.around(loops[id].header).any(is_taken))
}

fn check_size(region: &Function, row: Option<usize>, context: &Context) -> Result<(), Refusal> {
    let private_bytes =
        region.used_slots().iter().fold(0u64, |sum, &slot| sum.saturating_add(region[slot].size));
    if context.width == Some(1) || region.width != 1 {
        Err("that was asked for")
    } else if row.is_some_and(|row| row < NARROWEST) {
        Err("groups are fewer than 4 work-items wide in x")
    } else if region.size() > LARGEST_REGION && context.width.is_none() {
        Err("it is too long to compile twice")
    } else if private_bytes > MOST_PRIVATE_BYTES {
        Err("it has more than 64 KiB of private arrays")
    } else {
        Ok(())
    }
}

/// Brings a copy of a region to the form that the analysis needs.
fn prepare(function: &mut Function) -> Structure {
    promote::run(function);
    scalarise::scalarise(function);
    remove_dead_code::run(function);
    give_each_lane_its_slots(function);
    single_exit::run(function);
    let mut structure = Structure::new(function);
    if simple_loops::run_on(function, &structure) {
        structure = Structure::new(function);
    }
    close_loops::run_on(function, &structure);
    structure
}

/// The width is not chosen yet, so two queries stand for it and for the lane.
fn give_each_lane_its_slots(function: &mut Function) {
    let slots = function.used_slots();
    if slots.is_empty() {
        return;
    }
    let uses = slot_uses(function, Cfg::new(function).order());
    let mut b = prologue(function);
    let (lane, width) = (b.query(Query::LocalId, 0), b.query(Query::LocalSize, 0));
    let mut spreader = Spreader::default();
    for slot in slots {
        let shared = b.function.add_slot(copy_size(b.function, slot), b.function[slot].align);
        let base = b.function.slot_addr(shared);
        spreader.spread(&mut b, slot, &uses[slot], [base, lane, width]);
    }
    spreader.finish(function);
}

/// Linearises a region, and finds the shapes of the values in the result.
fn finish(
    module: &Module,
    mut function: Function,
    structure: &Structure,
    uniformity: &Uniformity,
) -> Result<Linearised, Refusal> {
    const TOO_TANGLED: Refusal = "too many values go round its loops";
    let marker = linearise::linearise(&mut function, structure, uniformity);
    let (shapes, order) = if marker.is_some() {
        let structure = Structure::new(&function);
        let shapes = Uniformity::new(module, &function, &structure, Among::LinearisedPacket)
            .ok_or(TOO_TANGLED)?;
        (shapes, structure.loops.order().to_vec())
    } else {
        (uniformity.clone(), structure.loops.order().to_vec())
    };
    let agrees = |&block: &Block| match function[block].terminator {
        Terminator::Branch(cond, ..) if uniformity.agreement(block) == Agreement::Coherent => {
            shapes.shape(cond).stride() == Some(0)
        }
        Terminator::Branch(cond, ..) => shapes.shape(cond).is_uniform(),
        _ => true,
    };
    if !order.iter().all(agrees) {
        return Err(TOO_TANGLED);
    }
    let tables = small_tables(module, &function);
    Ok(Linearised { uses: function.use_counts(), function, order, shapes, marker, tables })
}

fn small_tables(module: &Module, function: &Function) -> FxHashMap<GlobalId, Vec<u8>> {
    const LARGEST_TABLE: u64 = 128;
    let mut tables = FxHashMap::default();
    function.for_each_use(|value| {
        if let Op::GlobalAddr(id) = function.op(value)
            && let global @ Global { space: Space::Constant, size: ..=LARGEST_TABLE, .. } =
                &module[id]
            && global.relocations.is_empty()
            && global.linkage != Linkage::Import
        {
            let bytes = global.init.iter().copied().chain(std::iter::repeat(0));
            tables.entry(id).or_insert_with(|| bytes.take(global.size as usize).collect());
        }
    });
    tables
}

/// Whether a region is small enough for one more variant. Loops gain most from a wider one.
fn is_worth_another_variant(region: &Function, structure: &Structure) -> bool {
    const SMALL_REGION: usize = 80;
    const SMALL_REGION_WITH_LOOPS: usize = 160;
    region.size() <= if structure.loops.is_empty() { SMALL_REGION } else { SMALL_REGION_WITH_LOOPS }
}

/// Whether rows are known, or likely, to hold two of the widest packets.
fn holds_two_packets(size: LocalSize) -> bool {
    let packets = size.row_factor() as usize / Type::MAX_LANES;
    packets >= if size.is_exact() { 2 } else { 1 }
}

/// The widths to make, widest first, for rows of a known or unknown length.
fn cascade(width: usize, is_small: bool, context: &Context) -> Vec<usize> {
    let (row, is_forced) = (context.local_size.row_factor() as usize, context.width.is_some());
    if context.local_size == LocalSize::Any {
        return match width {
            ..=8 => vec![width],
            _ if is_forced || width == 16 => vec![width, 8],
            _ if is_small => vec![width, 16, 8],
            _ => vec![16, 8],
        };
    }
    // Only a factor of the row is known, and the row itself is usually far longer.
    if !context.local_size.is_exact() && row >= 16 && width == 2 * row && is_small {
        return vec![width, row];
    }
    let fitting = width.min(1 << row.ilog2());
    // One width that divides the row is less code than two, and no slower.
    let width = if !is_forced && row % fitting != 0 && row % (fitting / 2).max(NARROWEST) == 0 {
        fitting / 2
    } else {
        fitting
    };
    if row % width >= NARROWEST { vec![width, NARROWEST] } else { vec![width] }
}
