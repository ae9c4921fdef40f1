//! Our own x86-64 emitter, for the functions that Cranelift cannot compile: those with wide vectors.
//!
//! It is a row of small steps over one list of machine instructions ([`code`]), each of which can
//! be printed:
//!
//! | Step | What it does |
//! |---|---|
//! | [`select`] | Picks instructions from the [`table`], on virtual registers |
//! | [`allocate`] | Gives them real registers and spill slots, with `regalloc2`, and drops needless [`spills`] |
//! | [`preserve`] | Saves live registers around the calls on cold paths |
//! | [`frame`] | Lays out the stack, and adds the prologue and epilogues |
//! | [`arrange`] | Puts the blocks in their final order, and drops the jumps that it can |
//! | [`encode`] | Makes bytes, with `iced-x86`, and relocations, origins and unwind rules |
//!
//! The passes have already split vectors into registers, ordered the instructions and hoisted what
//! they can. So nothing here looks beyond an instruction and its operands.

mod allocate;
mod arrange;
mod code;
mod convention;
mod encode;
mod frame;
mod preserve;
mod print;
mod select;
mod spills;
mod table;

use self::code::Listing;
use self::convention::Convention;
#[cfg(test)]
pub(super) use self::table::OPCODES;
use super::compile::{Job, check_frame};
use super::compiled::Compiled;
use super::crowding::is_crowded;
use super::steps::Line;
use crate::error::Result;
use crate::ir::{FuncId, Function, Op, Type};

/// The name and summary of each step before encoding, in order.
pub(super) const STEPS: [(&str, &str); 5] = [
    ("select", "Instruction selection for wide code, on virtual registers"),
    ("allocate", "Register allocation, by regalloc2"),
    ("preserve", "Saves live registers around the calls on cold paths"),
    ("frame", "Lays out the stack, and adds the prologue and epilogues"),
    ("arrange", "Block placement: cold blocks go last, and needless jumps go away"),
];

/// Whether a function has a wide register, or an instruction that Cranelift lacks.
pub(super) fn is_needed(function: &Function) -> bool {
    let is_avx2 = |value| match function.op(value) {
        Op::SMulHi | Op::UMulHi => function.ty(value).is_vector(),
        op => op.needs_avx2(),
    };
    function.insts().any(is_avx2) || function.mentions(Type::is_wide)
}

pub(super) fn compile(job: &Job, id: FuncId, allocator: &mut regalloc2::Ctx) -> Result<Compiled> {
    run(job, id, allocator, |_| {})
}

/// The printed form of a function after each of the [`STEPS`].
pub(super) fn print_steps(job: &Job, id: FuncId) -> Result<Vec<Vec<Line>>> {
    let mut printed = Vec::new();
    let print = |listing: &Listing| printed.push(print::lines(listing, job.module));
    run(job, id, &mut regalloc2::Ctx::default(), print)?;
    Ok(printed)
}

fn run(
    job: &Job,
    id: FuncId,
    allocator: &mut regalloc2::Ctx,
    mut observe: impl FnMut(&Listing),
) -> Result<Compiled> {
    let function = &job.module[id];
    if !job.target.vectors().is_wide() {
        return Err(job.target.lacks_avx2(format_args!("function @{}", function.name)));
    }
    check_frame(function)?;
    let convention = Convention::of(job.target);
    let mut listing = select::select(job, function, convention)?;
    observe(&listing);
    allocate::allocate(&mut listing, convention, is_crowded(function), allocator)
        .map_err(|problem| job.fault(id, problem))?;
    observe(&listing);
    preserve::preserve(&mut listing, convention);
    observe(&listing);
    let frame_bytes = frame::add_frame(&mut listing, function, convention);
    observe(&listing);
    arrange::arrange(&mut listing);
    observe(&listing);
    encode::encode(&listing, id, frame_bytes, job.symbols).map_err(|problem| job.fault(id, problem))
}
