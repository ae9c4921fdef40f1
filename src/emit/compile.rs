//! Runs Cranelift on each function, on several threads when there is enough work.

use std::cmp::Reverse;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::dominator_tree::DominatorTree;
use cranelift_codegen::flowgraph::ControlFlowGraph;
use cranelift_codegen::isa::TargetIsa;
use cranelift_codegen::{CompiledCode, verify_function};
use cranelift_module::ModuleReloc;

use super::crowding::is_crowded;
use super::isa::with_quick_allocator;
use super::link::Symbols;
use super::lower::lower;
use crate::error::{Error, Result};
use crate::ir::{FuncId, Module};

/// The instructions that pay for starting one more thread.
const WORK_PER_THREAD: usize = 2000;

/// The machine code of one function.
pub(super) struct Compiled {
    pub(super) id: FuncId,
    pub(super) code: CompiledCode,
    pub(super) relocations: Vec<ModuleReloc>,
}

/// What to compile, and how.
pub(super) struct Job<'a> {
    pub(super) module: &'a Module,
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
        let next = AtomicUsize::new(0);
        let work =
            || self.compile_each(|| queue.get(next.fetch_add(1, Ordering::Relaxed)).copied());
        let mut results = std::thread::scope(|scope| {
            // If a thread cannot start, the others do its share.
            let start = |_| std::thread::Builder::new().spawn_scoped(scope, work).ok();
            let threads: Vec<_> = (0..helpers).filter_map(start).collect();
            let mut results = work();
            for thread in threads {
                results.extend(thread.join().expect("each function's panic is caught"));
            }
            results
        });
        results.sort_by_key(|result| result.0);
        results.into_iter().map(|result| result.1).collect()
    }

    /// Calls the code generator itself, as the clean-ups of `Context::compile` have no work left.
    fn compile_each(&self, next: impl Fn() -> Option<FuncId>) -> Vec<(FuncId, Result<Compiled>)> {
        let (mut cfg, mut dominators) = (ControlFlowGraph::new(), DominatorTree::new());
        let mut allocator = Default::default();
        let mut compile = |id: FuncId| {
            let function = lower(self.module, id, self.symbols, self.isa)?;
            if cfg!(debug_assertions) {
                verify_function(&function, self.isa).map_err(|problem| self.fault(id, problem))?;
            }
            cfg.compute(&function);
            dominators.compute(&function, &cfg);
            let (assembly, control) = (self.with_assembly, &mut ControlPlane::default());
            let quick =
                is_crowded(&self.module[id]).then(|| with_quick_allocator(self.isa)).transpose()?;
            let code = quick
                .as_deref()
                .unwrap_or(self.isa)
                .compile_function(&function, &dominators, &mut allocator, assembly, control)
                .map_err(|problem| self.fault(id, problem))?
                .apply_params(&function.params);
            let symbol = self.symbols.function(id);
            let relocation = |raw| ModuleReloc::from_mach_reloc(raw, &function, symbol);
            let relocations = code.buffer.relocs().iter().map(relocation).collect();
            Ok(Compiled { id, code, relocations })
        };
        let guarded = |id: FuncId| {
            let outcome = catch_unwind(AssertUnwindSafe(|| compile(id)));
            (id, outcome.unwrap_or_else(|_| Err(self.fault(id, "the code generator panicked"))))
        };
        std::iter::from_fn(next).map(guarded).collect()
    }

    fn fault(&self, id: FuncId, problem: impl std::fmt::Display) -> Error {
        let name = &self.module[id].name;
        Error::internal(format!("internal error in emit, function @{name}: {problem}"))
    }
}
