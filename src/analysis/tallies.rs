//! Finds the buffers that a kernel only counts into, as a histogram does.
//!
//! A *tally* is a buffer that the kernel reaches only through relaxed atomics of one associative
//! and commutative operation, whose results it never uses. Nothing in the launch can then tell in
//! which order the updates were made, or when. See `passes/group/privatise_atomics.rs`.

use super::origins::Origins;
use crate::ir::{AtomicOp, Flags, Function, IdMap, Inst, Module, Op, Order, Space, Type, Value};

/// How a tally is updated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Tally {
    /// What combines two partial results.
    pub(crate) op: AtomicOp,
    /// The type of each counter.
    pub(crate) ty: Type,
}

/// Whether a kernel may have tallies. It has an atomic on global memory, and no way to tell
/// another thread that it has counted, or to wait for one that is watching the count.
pub(crate) fn are_possible(module: &Module) -> bool {
    let bodies = || module.functions().map(|(_, function)| function);
    let is_shared = |function: &Function, inst: &Inst| may_be_global(function.ty(inst.args[0]));
    let counts = |function: &Function| {
        let mut insts = function.insts().map(|value| &function[value]);
        insts.any(|inst| matches!(inst.op, Op::Atomic(..)) && is_shared(function, inst))
    };
    let communicates = |function: &Function| {
        let uses = function.use_counts();
        function.insts().map(|value| (value, &function[value])).any(|(value, inst)| match inst.op {
            Op::Atomic(_, Order::Relaxed) => uses[value] > 0 && is_shared(function, inst),
            Op::Atomic(..) => is_shared(function, inst),
            Op::Load(_) => inst.flags.contains(Flags::VOLATILE) && is_shared(function, inst),
            op => matches!(op, Op::Fence(..) | Op::Pipe(_)),
        })
    };
    // An argument may point at a program-scope variable, which the kernel can also name.
    let has_variables = || module.globals().any(|(_, global)| global.space == Space::Global);
    bodies().any(counts) && !bodies().any(communicates) && !has_variables()
}

/// The tallies among a kernel's parameters, by position. [`are_possible`] must hold, and the
/// kernel must keep to its arguments.
pub(crate) fn find(kernel: &Function) -> Vec<(usize, Tally)> {
    let origins = Origins::new(kernel);
    // For each pointer's origin, the tally that all its uses so far agree on.
    let mut agreed: IdMap<Value, Option<Option<Tally>>> = IdMap::default();
    for inst in kernel.insts().map(|value| &kernel[value]) {
        // What uses the derived pointer is judged instead.
        if matches!(inst.op, Op::PtrAdd | Op::Bitcast | Op::Select) && inst.ty.is_ptr() {
            continue;
        }
        for (position, &pointer) in inst.args.iter().enumerate() {
            if !may_be_global(kernel.ty(pointer)) || kernel.as_const(pointer) == Some(0) {
                continue;
            }
            let Some(origin) = origins.of(kernel, pointer) else { return Vec::new() };
            let tally = update(inst).filter(|_| position == 0);
            let agrees = agreed[origin].is_none_or(|earlier| earlier == tally);
            agreed[origin] = Some(tally.filter(|_| agrees));
        }
    }
    let params = kernel.params().iter().enumerate();
    params.filter_map(|(position, &param)| Some((position, agreed[param]??))).collect()
}

fn may_be_global(ty: Type) -> bool {
    matches!(ty.space(), Some(Space::Global | Space::Generic))
}

/// A float sum is left out, since partial sums round as no order of the updates would.
fn update(inst: &Inst) -> Option<Tally> {
    let Op::Atomic(op, Order::Relaxed) = inst.op else { return None };
    let op = if op == AtomicOp::Sub { AtomicOp::Add } else { op };
    let is_word = matches!(inst.ty, Type::I32 | Type::I64);
    (op.integer_op().is_some() && is_word).then_some(Tally { op, ty: inst.ty })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::parse;

    /// The positions of the tallies of a kernel that counts into `%bins` and then does this.
    fn tallies(rest: &str) -> Vec<usize> {
        let module = parse(&format!(
            "function @k(%other: ptr.global, %bins: ptr.global, %at: i64, %c: bool) {{
            start:
              %bin: ptr.global = ptr_add %bins, %at
              %old: i32 = atomic.add.relaxed %bin, 1
              {rest}
              return
            }}"
        ))
        .unwrap();
        let found = are_possible(&module).then(|| find(&module[module.definitions()[0]]));
        found.into_iter().flatten().map(|(position, _)| position).collect()
    }

    #[test]
    fn each_buffer_may_have_its_own_operation() {
        assert_eq!(tallies("store.4 %other, 1:i32"), [1]);
        assert_eq!(tallies("%x: i32 = atomic.sub.relaxed %bins, 2"), [1]);
        assert_eq!(tallies("%x: i64 = atomic.umax.relaxed %other, 2"), [0, 1]);
    }

    #[test]
    fn whatever_could_see_a_count_rules_it_out() {
        for rest in [
            "store.4 %other, %old",
            "%x: i32 = load.4 %bins",
            "store.8 %other, %bin",
            "%x: i64 = bitcast %bin",
            "%x: i32 = atomic.or.relaxed %bins, 2",
            "%x: i64 = atomic.add.relaxed %bins, 2",
            "%x: i32 = atomic.exchange.relaxed %bins, 2",
            "%either: ptr.global = select %c, %bin, %other\n%x: i32 = load.4 %either",
            "atomic.store.release %other, 1:i32",
            "fence.device.release",
            "%x: i32 = load.4 [volatile] %other",
        ] {
            assert!(tallies(rest).is_empty(), "{rest}");
        }
    }
}
