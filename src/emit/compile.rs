//! Generates code for each function, on several threads when there is enough work.

use std::cmp::Reverse;
use std::panic::{AssertUnwindSafe, catch_unwind};

use cranelift_codegen::isa::TargetIsa;

use super::compiled::Compiled;
use super::link::Symbols;
use super::{cranelift, x64};
use crate::error::{Error, Result};
use crate::ir::{FuncId, Function, Module, SlotId};
use crate::parallel;
use crate::target::Target;

/// The instructions that pay for starting one more thread.
const WORK_PER_THREAD: usize = 2000;

/// The most private memory that one function can have.
const LARGEST_FRAME: u64 = 1 << 30;

/// What to compile, and how.
pub(super) struct Job<'a> {
    pub(super) module: &'a Module,
    pub(super) target: &'a Target,
    pub(super) symbols: &'a Symbols,
    pub(super) isa: &'a dyn TargetIsa,
    pub(super) with_assembly: bool,
}

impl Job<'_> {
    /// Compiles every function that has a symbol. The results are in the module's order.
    pub(super) fn run(&self) -> Result<Vec<Compiled>> {
        let mut queue = self.symbols.functions().to_vec();
        queue.sort_by_cached_key(|&id| Reverse(self.module[id].size()));
        // No thread can help with the largest function.
        let shared: usize = queue.iter().skip(1).map(|&id| self.module[id].size()).sum();
        let helpers = match (shared / WORK_PER_THREAD).min(queue.len().saturating_sub(1)) {
            0 => 0,
            useful => std::thread::available_parallelism().map_or(0, |n| useful.min(n.get() - 1)),
        };
        let mut results = parallel::map(&queue, helpers + 1, |allocator, &id| {
            let outcome = catch_unwind(AssertUnwindSafe(|| self.compile(id, allocator)));
            (id, outcome.unwrap_or_else(|_| Err(self.fault(id, "the code generator panicked"))))
        });
        results.sort_by_key(|result| result.0);
        results.into_iter().map(|result| result.1).collect()
    }

    fn compile(&self, id: FuncId, allocator: &mut regalloc2::Ctx) -> Result<Compiled> {
        match x64::is_needed(&self.module[id]) {
            true => x64::compile(self, id, allocator),
            false => cranelift::compile(self, id, allocator),
        }
    }

    pub(super) fn fault(&self, id: FuncId, problem: impl std::fmt::Display) -> Error {
        let name = &self.module[id].name;
        Error::internal(format!("internal error in emit, function @{name}: {problem}"))
    }
}

/// # Errors
/// If a function's private variables are too many for 32-bit offsets to reach.
pub(super) fn check_frame(function: &Function) -> Result<()> {
    // Any stack is aligned to 16 bytes, and a slot that asks for more may need padding.
    let room = |slot: SlotId| {
        function[slot].size.saturating_add(function[slot].align.saturating_sub(16).into())
    };
    let total = function.used_slots().into_iter().map(room).fold(0, u64::saturating_add);
    if total > LARGEST_FRAME {
        return Err(Error::limit(format!(
            "function @{} has {total} bytes of private variables; the limit is {LARGEST_FRAME}",
            function.name
        )));
    }
    Ok(())
}
