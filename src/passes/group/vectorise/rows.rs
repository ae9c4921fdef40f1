//! Keeps several rows of work-items in flight, so that they share what they all load.
//!
//! Known as unroll-and-jam, register blocking or thread coarsening. In a matrix product, packets
//! that lie above one another load the same vectors of one operand. Run together, they load each
//! once and give the processor more independent chains. [`lockstep`] writes the code.
//!
//! ```text
//! %b: f32x16 = load (k, x)               %b: f32x16 = load (k, x)
//! %a: f32 = load (y, k)            =>    %a.0 = load (y, k)     %a.1 = load (y + 1, k) ...
//! %sum = fma (splat %a), %b, %s          %sum.0 = fma ...       %sum.1 = fma ...
//! ```
//!
//! The result is still a variant of its region, called for every row. It does the work of `rows`
//! rows in the first of them, and nothing in the others. Where the group has too few rows left, or
//! they part at a branch before any effect, it calls the packet for one row after another.

use super::lockstep::{self, can_start_again, own_values};
use super::{Linearised, converted_rows, panels};
use crate::analysis::loops::Structure;
use crate::ir::{
    Builder, FuncId, Function, Global, Inlining, IntCond, Module, Op, Query, Space, Terminator,
    Type, Value,
};
use crate::passes::edit::queries::ask;
use crate::passes::{Context, LocalSize};

/// The rows that run together.
const ROWS: u8 = 4;

/// How many times a loop is taken to run. A region must share at least this many loads.
const TRIPS: f32 = 8.0;

/// With more work of a row's own for each shared instruction, sharing saves too little.
const MOST_OWN_WORK: f32 = 4.0;

/// The most instructions of a region that is copied for each row.
const LARGEST_REGION: usize = 250;

/// The position of the local id in y among a region's parameters.
const Y: usize = 1;

/// The width at which a region should run several rows together, if it should.
pub(super) fn width(region: &Linearised, context: &Context) -> Option<usize> {
    let function = &region.function;
    let is_flat = context.local_size.exactly(1).is_some_and(|height| height < ROWS.into());
    // Under masks, a store may write back bytes that belong to another row.
    if is_flat || region.marker.is_some() || function.size() > LARGEST_REGION {
        return None;
    }
    // A work-group collective becomes an atomic that items must reach in order of their linear ids.
    let may_be_collective = |value: Value| {
        matches!(function.op(value), Op::Atomic(..))
            && function.ty(function[value].args[0]).space() == Some(Space::Local)
    };
    if function.insts().any(may_be_collective) {
        return None;
    }
    let structure = Structure::new(function);
    let (loops, is_own) = (&structure.loops, own_values(function, &structure, Y));
    let is_vector = |value: Value| region.shapes.shape(value).stride().is_none();

    let (mut shared_loads, mut shared, mut own, mut uses_y) = (0.0, 0.0, 0.0, false);
    // The bytes that one work-item holds while it goes through the shared loads.
    let mut held = 0;
    for block in function.blocks().filter(|&block| !function[block].cold) {
        let weight = TRIPS.powi(loops.depth(block).min(6) as i32);
        for &value in &function[block].insts {
            uses_y |= function[value].args.contains(&function.params()[Y]);
            match (is_vector(value), is_own[value]) {
                (true, true) => own += weight,
                (true, false) if function.op(value).reads() => {
                    shared_loads += weight * function.ty(value).lanes() as f32;
                    shared += weight;
                    held = held.max(function.ty(value).scalar().bytes());
                }
                (true, false) => shared += weight,
                (false, _) => {}
            }
        }
        if loops.headed_by(block).is_some() {
            let phis = function[block].phis.iter().map(|phi| phi.value);
            let carried = phis.filter(|&phi| is_own[phi] && is_vector(phi));
            held = held.max(carried.map(|phi| function.ty(phi).bytes()).sum());
        }
    }
    let pays = uses_y && shared_loads >= TRIPS && own <= MOST_OWN_WORK * shared;
    if !pays || !can_start_again(function, &structure, &is_own) {
        return None;
    }
    // Half of the registers hold sums, and the rest operands.
    let register = context.target.vectors().register_bytes as usize;
    let room = register * context.target.vectors().registers / 2;
    let fitting = room / (usize::from(ROWS) * held as usize);
    let width = context.width.map_or(1 << fitting.max(1).ilog2(), usize::from);
    (width >= register / 4 || context.width.is_some()).then_some(width.min(Type::MAX_LANES))
}

/// Adds the last two parameters of a region whose rows may run together: memory for [`panels`],
/// and the height of the group.
pub(super) fn add_params(region: &mut Function) {
    region.add_param(Type::ptr(Space::Local));
    region.add_param(Type::I32);
}

/// What the widest variant of a region does across rows.
#[derive(Clone, Copy)]
pub(super) struct Jam {
    pub(super) rows: u8,
    panel_bytes: Option<u64>,
}

impl Jam {
    /// Gives a `for_each_item` the operands for [`add_params`], and describes what they are for.
    pub(super) fn install(
        self,
        module: &mut Module,
        driver: FuncId,
        call: Value,
        size: LocalSize,
    ) -> String {
        let panels = |bytes| module.add_global(Global::new("panels", Space::Local, bytes, 64));
        let panels = self.panel_bytes.map(panels);
        let driver = &mut module[driver];
        let memory = match panels {
            Some(variable) => driver.global_addr(variable, Space::Local),
            None => driver.constant(Type::ptr(Space::Local), 0),
        };
        let entry = driver.entry();
        let rest = std::mem::take(&mut driver[entry].insts);
        let mut b = Builder::new(driver, entry);
        let height = ask(&mut b, Query::LocalSize, 1, size);
        let height = b.resize_unsigned(height, Type::I32);
        driver[entry].insts.extend(rest);
        driver[call].args.extend([memory, height]);
        match (self.rows, self.panel_bytes) {
            (1, _) => String::new(),
            (rows, None) => format!(", in {rows} rows that share loads"),
            (rows, Some(_)) => format!(", in {rows} rows that share a copy of their column"),
        }
    }
}

/// Puts in the place of a packet the variant that runs [`ROWS`] of them, if that can be done.
pub(super) fn jam(module: &mut Module, widest: &mut FuncId, context: &Context) -> Jam {
    let (id, size, is_forced) = (*widest, context.local_size, context.width.is_some());
    let mut packet = module[id].clone();
    let structure = Structure::new(&packet);
    let is_own = own_values(&packet, &structure, Y);
    if !can_start_again(&packet, &structure, &is_own) {
        return Jam { rows: 1, panel_bytes: None };
    }
    let may_pack = is_forced || panels::suit(size);
    let panel_bytes = may_pack.then(|| panels::pack(&mut packet, &is_own, is_forced)).flatten();
    converted_rows::convert(&mut packet, &is_own, context);
    let is_whole = size.exactly(1).is_some_and(|height| height.is_multiple_of(ROWS.into()));
    let mut jammed = jammed(&packet, id, is_whole, panel_bytes);
    jammed.remove_unreachable_blocks();
    jammed.narrower = module[id].narrower.take();
    module[id].inlining = Inlining::Never;
    if !jammed.contains(|op| op == Op::Call(id)) {
        module.remove_function(id);
    }
    *widest = module.add_function(jammed);
    Jam { rows: ROWS, panel_bytes }
}

fn jammed(packet: &Function, id: FuncId, is_whole: bool, panel_bytes: Option<u64>) -> Function {
    let name = format!("{}.y{ROWS}", packet.name);
    let mut function = Function::new(name, &packet.param_types(), Type::VOID);
    function.width = packet.width;
    let (y, height) = (function.params()[Y], function.params()[packet.params().len() - 1]);
    let [entry, leading, done] = [(); 3].map(|()| function.add_block());
    function[done].terminator = Terminator::Return(None);

    let mut b = Builder::new(&mut function, entry);
    let within = b.binary_imm(Op::And, y, u64::from(ROWS) - 1);
    let leads = b.icmp_imm(IntCond::Eq, within, 0);
    b.branch(leads, leading, done);
    b.block = leading;
    if let Some(bytes) = panel_bytes {
        let is_first = b.icmp_imm(IntCond::Eq, y, 0);
        b.when(is_first, |b| panels::forget(b, bytes));
    }
    let end = b.binary_imm(Op::Add, y, ROWS.into());
    let reached = b.binary(Op::UMin, end, height);
    let in_turn = lockstep::one_at_a_time(b.function, id, Y, 1, reached);
    if !is_whole {
        let (fits, onward) = (b.icmp(IntCond::Ule, end, height), b.new_block());
        b.branch(fits, onward, in_turn);
        b.block = onward;
    }
    lockstep::append(&mut b, packet, Y, ROWS, in_turn);
    function
}
