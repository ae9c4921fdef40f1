//! How large a kernel may become.
//!
//! Code is weighed as about the instructions that it will end as. A kernel that must pass the
//! limit is then refused while it is still small, and not after seconds of work.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::error::{Error, Result};
use crate::ir::{Block, Function, Inst, Module, Op, Scalar, Terminator, Type};
use crate::target::Target;

/// The most that a kernel may weigh. Code generation takes up to 2 KiB for each instruction.
pub(crate) const MOST_WEIGHT: usize = 800_000;

/// # Errors
/// If one kernel may not weigh this much.
pub(crate) fn check(weight: usize) -> Result<()> {
    if weight > MOST_WEIGHT {
        return Err(Error::limit(format!(
            "the code would grow past the limit of {MOST_WEIGHT} instructions"
        )));
    }
    Ok(())
}

/// A module with several kernels is allowed the weight of each.
///
/// # Errors
/// If the module weighs too much.
pub(crate) fn check_module(module: &Module, target: &Target) -> Result<()> {
    // This runs after many passes, and nearly all modules are far too small to need weighing.
    const SURELY_LIGHT: usize = 1000;
    if size(module) < SURELY_LIGHT {
        return Ok(());
    }
    check(of_module(module, target) / module.kernels.len().max(1))
}

/// The number of instructions that a module has now.
pub(crate) fn size(module: &Module) -> usize {
    module.functions().map(|(_, function)| function.size()).sum()
}

pub(crate) fn of_module(module: &Module, target: &Target) -> usize {
    module.functions().map(|(_, function)| of_function(function, target)).sum()
}

pub(crate) fn of_function(function: &Function, target: &Target) -> usize {
    let of_block = |block: Block| {
        let data = &function[block];
        let phis = data.phis.iter().map(|phi| registers(function.ty(phi.value), target));
        let insts = data.insts.iter().map(|&value| of_inst(function, &function[value], target));
        phis.chain(insts).sum::<usize>() + of_terminator(&data.terminator)
    };
    function.blocks().map(of_block).sum()
}

fn of_terminator(terminator: &Terminator) -> usize {
    match terminator {
        Terminator::Switch(_, cases, _) => 2 * cases.len(),
        _ => 1,
    }
}

/// A builtin is weighed as one operation until it is expanded.
fn of_inst(function: &Function, inst: &Inst, target: &Target) -> usize {
    let registers = |ty: Type| registers(ty, target);
    let first = inst.args.first().map_or(Type::VOID, |&arg| function.ty(arg));
    let widest = registers(inst.ty).max(registers(first));
    let is_half = |ty: Type| ty.scalar() == Scalar::F16;
    match inst.op {
        Op::Store(_) => registers(function.ty(inst.args[1])),
        Op::Load(_) | Op::Select | Op::Bitcast | Op::Splat => widest,
        Op::Extract(_) => 1,
        Op::Build | Op::Call(_) => 1 + inst.args.len(),
        Op::SDiv | Op::UDiv | Op::SRem | Op::URem => 4 * inst.ty.lanes(),
        Op::Shl | Op::LShr | Op::AShr | Op::Rotl if function.as_const(inst.args[1]).is_none() => {
            if target.vectors().shifts_by_lane {
                2 * widest
            } else {
                inst.ty.lanes()
            }
        }
        Op::SMulHi | Op::UMulHi => 4 * widest,
        Op::Copy | Op::Fill => 30,
        Op::ImageRead(_) | Op::ImageWrite(_) => 100,
        Op::GroupCombine(..) | Op::GroupExchange(..) | Op::GroupCopy(..) => 30 * widest,
        _ if is_half(inst.ty) || is_half(first) => {
            50 * widest.max(registers(inst.ty.with_scalar(Scalar::F32)))
        }
        Op::Fma if !target.has_fma() => 10 * inst.ty.lanes(),
        _ => widest,
    }
}

fn registers(ty: Type, target: &Target) -> usize {
    ty.bytes().div_ceil(target.vectors().register_bytes).max(1) as usize
}

/// The instructions that the kernels of one object share. Each has its own copy of what it calls,
/// so a small program could fill memory with them.
pub(crate) struct Room {
    most: usize,
    used: AtomicUsize,
}

impl Room {
    pub(crate) fn for_kernels_of(program: &Module) -> Self {
        Self { most: (5 * MOST_WEIGHT).max(64 * size(program)), used: AtomicUsize::new(0) }
    }

    /// Lowers a kernel, unless the room has run out.
    pub(crate) fn fill(&self, lower: impl FnOnce() -> Result<Module>) -> Result<Module> {
        self.take(0)?;
        lower().and_then(|module| self.take(size(&module)).map(|()| module))
    }

    fn take(&self, instructions: usize) -> Result<()> {
        if self.used.fetch_add(instructions, Relaxed) + instructions > self.most {
            return Err(Error::limit(format!(
                "the kernels together grow past the limit of {} instructions; select fewer",
                self.most
            )));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_kernel_is_lowered_once_the_room_has_run_out() {
        let text =
            "function @f(%p: ptr.global) {\na:\nstore.1 %p, 1:i8\nstore.1 %p, 2:i8\nreturn\n}";
        let (room, kernel) = (Room { most: 3, used: 0.into() }, || crate::ir::parse(text));
        assert!(room.fill(kernel).is_ok());
        assert!(room.fill(kernel).unwrap_err().to_string().contains("limit of 3 instructions"));
        assert!(room.fill(|| panic!("it was lowered")).is_err());
    }
}
