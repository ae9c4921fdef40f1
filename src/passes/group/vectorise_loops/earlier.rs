//! Computes again what a loop keeps from its earlier iterations, so that those are independent.
//!
//! A phi that grows by any fixed amount is an induction variable: its start, plus that amount times
//! the number of the iteration. One that holds an element is known as a fixed-order recurrence.
//! Filters are written that way, and LLVM makes one of `a[i] - a[i - 1]`. If nothing in the loop can
//! change the element, it is still in memory. The first iterations have no element before them, so
//! they load their own and ignore it.
//!
//! ```text
//! %before = phi start: %first, again: %x         %n = phi start: 0, again: (add %n, 1)
//! %x = load (%a + 4 * %i)                  =>    %old = load (%a + 4 * (umax(%n, 1) - 1))
//!                                                %before = select (%n == 0), %first, %old
//! ```

use super::dependences::Access;
use crate::analysis::alias::Aliases;
use crate::analysis::counted_loop::CountedLoop;
use crate::ir::{Builder, Function, IntCond, Op, Phi, Type, Value};
use crate::passes::edit::loop_prefix::Iteration;

/// The most iterations that a value is followed back through.
const MOST_ORDER: usize = 4;

/// A phi of the header that follows from the number of the iteration.
pub(super) enum Recurrence {
    /// It grows by a step that is too large or too little known for a counter.
    Induction { phi: Value, start: Value, step: Value },
    /// It holds what a load gave some iterations ago, and `starts` until the first has reached it.
    Element { phi: Value, load: Value, starts: Vec<Value> },
}

pub(super) fn find(
    function: &Function,
    counted: &CountedLoop<'_>,
    aliases: Aliases<'_>,
    accesses: &[Access],
) -> Vec<Recurrence> {
    let phis = &function[counted.header].phis;
    let can_repeat = |load: Value| {
        let Some(read) = accesses.iter().find(|it| it.value == load) else { return false };
        let spares_it =
            |it: &Access| !it.writes || aliases.are_apart(function, &it.place, &read.place);
        counted.stride(read.address).is_some_and(|stride| stride != 0)
            && counted.structure.dominators.dominates(read.block, counted.test)
            && accesses.iter().all(spares_it)
    };
    let follow = |phi: Value| {
        let (mut source, mut starts) = (phi, Vec::new());
        while let Some(link) =
            phis.iter().find(|it| it.value == source && starts.len() < MOST_ORDER)
        {
            starts.push(link.input(counted.preheader)?);
            source = link.input(counted.latch)?;
        }
        can_repeat(source).then_some(Recurrence::Element { phi, load: source, starts })
    };
    let induction = |phi: &Phi| {
        let next = &function[phi.input(counted.latch)?];
        let step = match (next.op, &next.args[..]) {
            (Op::Add, &[from, step] | &[step, from]) if from == phi.value => step,
            _ => return None,
        };
        let is_new = counted.counter(phi.value).is_none() && !next.ty.is_vector();
        let start = phi.input(counted.preheader)?;
        (is_new && counted.is_invariant(step)).then_some(Recurrence::Induction {
            phi: phi.value,
            start,
            step,
        })
    };
    phis.iter().filter_map(|phi| induction(phi).or_else(|| follow(phi.value))).collect()
}

pub(super) fn recompute(
    function: &mut Function,
    counted: &CountedLoop<'_>,
    found: &[Recurrence],
    small_launch: bool,
) {
    if found.is_empty() {
        return;
    }
    let rest = std::mem::take(&mut function[counted.header].insts);
    let mut b = Builder::new(function, counted.header);
    // If each iteration loads other bytes, a small buffer limits their number.
    let is_limited = |it: &Recurrence| small_launch && matches!(it, Recurrence::Element { .. });
    let ty = if found.iter().any(is_limited) { Type::I32 } else { Type::I64 };
    let zero = b.constant(ty, 0);
    let number = b.phi(ty, &[(counted.preheader, zero)]);
    let next = b.binary_imm(Op::Add, number, 1);
    b.function.add_phi_input(counted.header, number, counted.latch, next);
    for recurrence in found {
        let (phi, op, args) = match *recurrence {
            Recurrence::Induction { phi, start, step } => {
                b.loc = b.function[phi].loc;
                let times = b.resize_unsigned(number, b.ty(step));
                (phi, Op::Add, vec![b.binary(Op::Mul, times, step), start])
            }
            Recurrence::Element { phi, load, ref starts } => {
                let later = reload(&mut b, counted, number, load, starts);
                (phi, Op::Select, vec![b.icmp_imm(IntCond::Eq, number, 0), starts[0], later])
            }
        };
        b.function.overwrite(phi, op, b.ty(phi), &args);
        b.function[counted.header].phis.retain(|it| it.value != phi);
        b.place(phi);
    }
    function[counted.header].insts.extend(rest);
}

/// The element that a phi holds in any iteration but the first.
fn reload(
    b: &mut Builder<'_>,
    counted: &CountedLoop<'_>,
    number: Value,
    load: Value,
    starts: &[Value],
) -> Value {
    let (inst, order) = (b.function[load].clone(), starts.len() as u64);
    b.loc = inst.loc;
    let clamped = b.binary_imm(Op::UMax, number, order);
    let earlier = b.binary_imm(Op::Sub, clamped, order);
    let earlier = b.resize_unsigned(earlier, Type::I64);
    let address = Iteration::new(counted, earlier).value(b, inst.args[0]);
    let mut value = b.inst(inst.op, inst.ty, &[address]);
    for (iteration, &start) in starts.iter().enumerate().skip(1) {
        let is_it = b.icmp_imm(IntCond::Eq, number, iteration as u64);
        value = b.select(is_it, start, value);
    }
    value
}
