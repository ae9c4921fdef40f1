//! Copies a column that all rows of a group walk down into a small contiguous *panel*.
//!
//! Known as packing, in libraries of linear algebra. Down a column of a large matrix, every load is
//! from another page, and if the stride is a power of two they all fall into a few sets of the
//! cache. The first rows of a group pay that once, and all later rows read the panel.
//!
//! ```text
//! again: %b = load (%top + k * 8192)      before: if %panel.from != %top:
//!                                    =>             for each k: %panel[k] = load (%top + k * 8192)
//!                                         again:  %b = load %panel[k]
//! ```
//!
//! Several work-items read each of these addresses, so without a race none of them writes there
//! until the region is over. The first row forgets what the panel held.

use crate::analysis::counted_loop::CountedLoop;
use crate::analysis::loops::{LoopId, Structure};
use crate::analysis::trips;
use crate::ir::{Builder, Flags, Function, IdMap, IntCond, Op, Space, Type, Value};
use crate::passes::LocalSize;
use crate::passes::edit::loop_prefix::{self, Iteration};

/// The work-items in x that a group has panels for. The runtime's tiles are no wider.
const COLUMNS: u64 = 32;

/// A panel starts with the address that it was copied from, in a cache line of its own.
const HEADER_BYTES: u64 = 64;

/// A column that spans less stays in the first-level cache as it is.
const SHORTEST_SPAN: u64 = 128 << 10;

/// The most iterations of a loop whose column is copied. Its panels fit the second-level cache.
pub(super) const MOST_TRIPS: usize = 4096;

/// Whether groups of this size may be narrow and tall enough to reuse a panel.
pub(super) fn suit(size: LocalSize) -> bool {
    const FEWEST_ROWS: u32 = 16;
    size.exactly(0).is_none_or(|width| u64::from(width) <= COLUMNS)
        && size.exactly(1).is_none_or(|height| height >= FEWEST_ROWS)
}

/// Makes the first loop that has a long shared column read it from a panel, and gives the bytes of
/// local memory that the last parameter but one must point to.
///
/// `is_own` tells the values that differ between rows. With `always`, a column of any span is copied.
pub(super) fn pack(
    packet: &mut Function,
    is_own: &IdMap<Value, bool>,
    always: bool,
) -> Option<u64> {
    let synchronises = |op| matches!(op, Op::Atomic(..) | Op::Fence(..));
    if packet.contains(synchronises) {
        return None;
    }
    let structure = Structure::new(packet);
    let plain = plain_loops(packet, &structure);
    let defining_blocks = packet.defining_blocks();
    let (counted, load, trips) = plain.into_iter().find_map(|id| {
        let counted = CountedLoop::new(packet, &structure, &defining_blocks, id)?;
        let stride = |&load: &Value| {
            let inst = &packet[load];
            let is_column = matches!(inst.op, Op::Load(_))
                && !is_own[load]
                && inst.ty.lanes() == usize::from(packet.width)
                && !inst.flags.contains(Flags::VOLATILE)
                && packet.ty(inst.args[0]).space() == Some(Space::Global);
            let stride = counted.stride(inst.args.first().copied().filter(|_| is_column)?)?;
            (stride.unsigned_abs() > inst.ty.bytes().into()).then_some((load, stride))
        };
        let (load, stride) = packet[counted.header].insts.iter().find_map(stride)?;
        let trips = trips::count(packet, &structure, id, MOST_TRIPS)?.count as u64;
        let pays = always || trips * stride.unsigned_abs() >= SHORTEST_SPAN;
        pays.then_some((counted, load, trips))
    })?;

    let (inst, width) = (packet[load].clone(), u64::from(packet.width));
    let vector_bytes = u64::from(inst.ty.bytes());
    let bytes =
        (HEADER_BYTES + trips * vector_bytes).next_multiple_of(HEADER_BYTES) * (COLUMNS / width);
    let mut b = Builder::new(packet, counted.preheader);
    b.loc = inst.loc;
    let panel = own_panel(&mut b, bytes);
    let contents = b.ptr_offset(panel, HEADER_BYTES as i64);

    // 1. Fill the panel, unless it holds this column.
    let [zero, end] = [0, trips].map(|number| b.constant(Type::I64, number));
    let top = Iteration::new(&counted, zero).value(&mut b, inst.args[0]);
    let (top, held) = (b.bitcast(top, Type::I64), b.load(Type::I64, panel));
    let is_stale = b.icmp(IntCond::Ne, top, held);
    b.when(is_stale, |b| {
        b.store(panel, top);
        b.count(zero, end, |b, number| {
            let from = Iteration::new(&counted, number).value(b, inst.args[0]);
            let vector = b.inst(inst.op, inst.ty, &[from]);
            let to = loop_prefix::advance(b, contents, vector_bytes as i64, number);
            b.store(to, vector);
        });
    });

    // 2. Let the loop walk through the panel.
    let at = enter_and_walk(&mut b, &counted, contents, vector_bytes as i64);
    packet[load].args[0] = at;
    packet[load].op = Op::Load(inst.ty.scalar().bytes());
    Some(bytes)
}

/// Ends code that was added to a loop's preheader, and gives the loop a pointer that moves in steps.
pub(super) fn enter_and_walk(
    b: &mut Builder<'_>,
    counted: &CountedLoop<'_>,
    start: Value,
    step: i64,
) -> Value {
    let before = b.block;
    b.jump(counted.header);
    b.function[counted.header].rename_predecessor(counted.preheader, before);
    b.block = counted.header;
    let at = b.phi(b.ty(start), &[(before, start)]);
    let next = b.ptr_offset(at, step);
    b.function.add_phi_input(counted.header, at, counted.latch, next);
    at
}

/// The outermost loops that have no branch inside, brought to the form of a counted loop.
pub(super) fn plain_loops(
    packet: &mut Function,
    Structure { loops, .. }: &Structure,
) -> Vec<LoopId> {
    let is_plain = |&id: &LoopId| loops[id].depth == 1 && loops.blocks(id).len() == 2;
    let plain: Vec<LoopId> = loops.ids().filter(is_plain).collect();
    // The steps of counters may be in the latch, which a counted loop keeps empty.
    for &id in &plain {
        let (header, latch) = (loops[id].header, loops[id].latches[0]);
        if packet[latch].insts.iter().all(|&value| packet.op(value).is_pure()) {
            let steps = std::mem::take(&mut packet[latch].insts);
            packet[header].insts.extend(steps);
        }
    }
    plain
}

/// The packet's own among panels that take this many bytes together.
fn own_panel(b: &mut Builder<'_>, bytes: u64) -> Value {
    let (params, width) = (b.function.params(), u64::from(b.function.width));
    let (x, memory) = (params[0], params[params.len() - 2]);
    let column = b.binary_imm(Op::And, x, COLUMNS - 1);
    let number = b.binary_imm(Op::LShr, column, width.ilog2().into());
    loop_prefix::advance(b, memory, (bytes / (COLUMNS / width)) as i64, number)
}

/// Marks the packet's panel as empty.
pub(super) fn forget(b: &mut Builder<'_>, bytes: u64) {
    let (panel, nowhere) = (own_panel(b, bytes), b.constant(Type::I64, 0));
    b.store(panel, nowhere);
}
