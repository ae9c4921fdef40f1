//! What the runtime learns from a kernel's code before it compiles it.

use super::axes::Axes;
use crate::ir::{ArgKind, Cfg, Function, KernelForm, Module, Op, Query, Scope, Space};

/// Facts about a kernel that decide how it is launched.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct KernelTraits {
    /// Whether it can tell how its work-items are divided into groups.
    pub(crate) sees_groups: bool,
    /// Whether the work-items of a group may depend on each other, and not only on its number.
    pub(crate) cooperates: bool,
    /// Whether it can tell in which order the axes number its work-items, as sub-groups do.
    pub(crate) numbers_its_items: bool,
    /// Whether its integer arguments may be counts of loops, lengths of rows or divisors.
    pub(crate) uses_sizes: bool,
    /// Whether it has a loop, so that its running time may depend on its arguments.
    pub(crate) loops: bool,
    /// Its number of instructions.
    pub(crate) size: u64,
    /// How it walks memory, if its work-items do not cooperate.
    pub(crate) axes: Axes,
}

impl KernelTraits {
    /// The traits of the only kernel of a module that has been through the front passes.
    pub(crate) fn of(module: &Module) -> Self {
        let bodies = || {
            module
                .functions()
                .map(|(_, function)| function)
                .filter(|function| !function.is_declaration())
        };
        let (cooperates, loops) = (cooperates(module), bodies().any(has_loop));
        Self {
            sees_groups: sees_groups(module),
            cooperates,
            numbers_its_items: module.kernels[0].form != KernelForm::PerItem
                || bodies().any(|function| function.contains(follows_linear_ids)),
            uses_sizes: loops || bodies().any(scales_by_variable),
            loops,
            size: bodies().map(|function| function.size() as u64).sum(),
            axes: if cooperates { Axes::default() } else { Axes::of(module) },
        }
    }
}

/// Whether the only kernel of a module with no mangled calls can tell what its local size is.
fn sees_groups(module: &Module) -> bool {
    use Query::{GlobalId, GlobalLinearId, GlobalOffset, GlobalSize, WorkDim};
    let asks_about_groups = |op| match op {
        Op::Query(query, _) => {
            !matches!(query, GlobalId | GlobalLinearId | GlobalOffset | GlobalSize | WorkDim)
        }
        _ => false,
    };
    cooperates(module)
        || module.functions().any(|(_, function)| function.contains(asks_about_groups))
}

fn cooperates(module: &Module) -> bool {
    let kernel = &module.kernels[0];
    // In IR text from a late stage, the questions are already answered.
    kernel.form != KernelForm::PerItem
        || kernel.info.args.iter().any(|arg| arg.kind == ArgKind::Local)
        || module.globals().any(|(_, global)| global.space == Space::Local)
        || module.functions().any(|(_, function)| function.contains(needs_its_group))
}

fn needs_its_group(op: Op) -> bool {
    use Query::*;
    match op {
        Op::Query(SubGroupId | SubGroupLocalId | SubGroupSize | MaxSubGroupSize, _)
        | Op::Query(NumSubGroups | EnqueuedNumSubGroups, _) => true,
        // Only the items of one group may rely on such a fence for each other's writes.
        Op::Fence(scope, _) => scope != Scope::Device,
        Op::Barrier(_) | Op::GroupCombine(..) | Op::GroupExchange(..) | Op::GroupCopy(..) => true,
        _ => false,
    }
}

fn follows_linear_ids(op: Op) -> bool {
    use Query::*;
    match op {
        Op::Query(GlobalId | LocalId | GroupId | GlobalOffset | WorkDim, _)
        | Op::Query(GlobalSize | LocalSize | EnqueuedLocalSize | NumGroups, _) => false,
        Op::Query(..) | Op::GroupCombine(..) | Op::GroupExchange(..) => true,
        _ => op.joins_sub_group(),
    }
}

/// Whether a function multiplies or divides integers by something other than a constant.
fn scales_by_variable(function: &Function) -> bool {
    function.insts().map(|value| &function[value]).any(|inst| {
        matches!(inst.op, Op::Mul | Op::SDiv | Op::UDiv | Op::SRem | Op::URem)
            && inst.args.iter().all(|&arg| function.as_const(arg).is_none())
    })
}

fn has_loop(function: &Function) -> bool {
    let cfg = Cfg::new(function);
    let is_header =
        |&block| cfg.predecessors(block).iter().any(|&from| cfg.rank(from) >= cfg.rank(block));
    cfg.order().iter().any(is_header)
}
