//! Which calls to inline.
//!
//! A *level* is a limit on the size of a callee, counted after inlining into it at that level.
//! Each function that remains uses the most generous level that keeps it within its budget.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use crate::analysis::properties::needs_kernel;
use crate::error::{Error, Result};
use crate::ir::{Block, FuncId, Function, Id, IdMap, Inlining, Linkage, Module, Op, Terminator};

/// The largest callee that each level inlines. The last costs little more than the call did.
const CALLEE_LIMITS: [u64; 5] = [u64::MAX, 2000, 500, 120, 30];

/// How far a kernel, or another function, may grow beyond a multiple of its least size.
const KERNEL_ALLOWANCE: u64 = 16_000;
const FUNCTION_ALLOWANCE: u64 = 500;
const GROWTH_FACTOR: u64 = 2;

/// What must be inlined may make a function this large, or this many times the whole module.
const MOST_INSTRUCTIONS: u64 = 250_000;
const MOST_GROWTH: u64 = 4;

/// A frame that is larger than this belongs in the kernel, whose memory is not on the stack.
const LARGE_FRAME_BYTES: u64 = 16 << 10;

/// A position in [`CALLEE_LIMITS`].
pub(super) type Level = usize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Choice {
    /// It has no body, is recursive, or asked to stay a call.
    #[default]
    Never,
    BySize,
    Always,
    /// It cannot work as a real call, and so neither can its callers.
    IntoKernel,
}

#[derive(Clone, Debug, Default)]
struct Summary {
    choice: Choice,
    /// Its size at each level.
    sizes: [u64; CALLEE_LIMITS.len()],
    /// What it calls, once for each call.
    callees: Vec<FuncId>,
    call_sites: u32,
    is_kernel: bool,
}

pub(super) struct Plan {
    summaries: IdMap<FuncId, Summary>,
    roots: IdMap<FuncId, bool>,
    callers_first: Vec<FuncId>,
    module_size: u64,
}

impl Plan {
    /// # Errors
    /// If a recursive function would have to be inlined.
    pub(super) fn new(module: &Module) -> Result<Self> {
        let mut plan = Self {
            summaries: IdMap::default(),
            roots: IdMap::default(),
            callers_first: Vec::new(),
            module_size: 0,
        };
        let graph = plan.find_calls(module);
        // The components come callees first.
        for component in kosaraju_scc(&graph) {
            let is_cycle = component.len() > 1 || graph.contains_edge(component[0], component[0]);
            for id in component.iter().map(|node| FuncId::new(node.index())) {
                if let Some(function) = module.function(id).filter(|f| !f.is_declaration()) {
                    plan.summarise(id, function, is_cycle)?;
                    plan.callers_first.push(id);
                }
            }
            // A cycle has no first caller, so all of it is kept.
            component.iter().for_each(|node| plan.roots[FuncId::new(node.index())] |= is_cycle);
        }
        plan.callers_first.reverse();
        Ok(plan)
    }

    fn find_calls(&mut self, module: &Module) -> DiGraph<(), ()> {
        let mut graph = DiGraph::new();
        let node = |id: FuncId| NodeIndex::new(id.index());
        let count = module.functions().last().map_or(0, |(id, _)| id.index() + 1);
        (0..count).for_each(|_| _ = graph.add_node(()));
        for kernel in &module.kernels {
            self.summaries[kernel.function].is_kernel = true;
        }
        for (id, function) in module.functions() {
            for op in function.insts().map(|value| function.op(value)) {
                if let Op::Call(callee) = op {
                    self.summaries[id].callees.push(callee);
                    self.summaries[callee].call_sites += 1;
                }
                graph.extend_with_edges(op.callee().map(|callee| (node(id), node(callee))));
            }
            graph.extend_with_edges(function.narrower.map(|other| (node(id), node(other))));
        }
        for (id, function) in module.functions() {
            // With no kernel to start from, as in a library, what nothing calls is an entry.
            let is_entry = module.kernels.is_empty() && self.summaries[id].call_sites == 0;
            self.roots[id] =
                self.summaries[id].is_kernel || is_entry || function.linkage == Linkage::Public;
        }
        graph
    }

    fn summarise(&mut self, id: FuncId, function: &Function, is_recursive: bool) -> Result<()> {
        let own_size = size(function) as u64;
        self.module_size += own_size;
        let mut sizes = [own_size; CALLEE_LIMITS.len()];
        let mut must = !self.summaries[id].is_kernel
            && (needs_kernel(function) || frame_bytes(function) > LARGE_FRAME_BYTES);
        for &callee in &self.summaries[id].callees {
            must |= self.summaries[callee].choice == Choice::IntoKernel;
            for (level, size) in sizes.iter_mut().enumerate() {
                if self.inlines(callee, level) {
                    *size = size.saturating_add(self.summaries[callee].sizes[level]);
                }
            }
        }
        let name = &function.name;
        let summary = &mut self.summaries[id];
        summary.sizes = sizes;
        summary.choice = match function.inlining {
            _ if summary.is_kernel => Choice::Never,
            _ if must && is_recursive => {
                return Err(Error::unsupported(format!(
                    "function {name} is recursive, which OpenCL does not allow"
                )));
            }
            _ if must && function.linkage == Linkage::Public => {
                return Err(Error::unsupported(format!(
                    "function {name} cannot be exported: it uses work-item ids, barriers, local \
                     variables, printf or over {LARGE_FRAME_BYTES} bytes of private memory, \
                     which only a kernel has"
                )));
            }
            _ if must => Choice::IntoKernel,
            _ if is_recursive => Choice::Never,
            Inlining::Never => Choice::Never,
            Inlining::Always => Choice::Always,
            Inlining::Auto if summary.call_sites == 1 => Choice::Always,
            Inlining::Auto => Choice::BySize,
        };
        Ok(())
    }

    /// The functions that stay whether or not anything calls them.
    pub(super) fn roots(&self) -> &IdMap<FuncId, bool> {
        &self.roots
    }

    /// The functions with a body, each before those that it calls.
    pub(super) fn callers_first(&self) -> &[FuncId] {
        &self.callers_first
    }

    pub(super) fn has_calls(&self, id: FuncId) -> bool {
        !self.summaries[id].callees.is_empty()
    }

    pub(super) fn inlines(&self, callee: FuncId, level: Level) -> bool {
        let summary = &self.summaries[callee];
        match summary.choice {
            Choice::Never => false,
            Choice::BySize => summary.sizes[level] <= CALLEE_LIMITS[level],
            Choice::Always | Choice::IntoKernel => true,
        }
    }

    /// The level at which to inline into a function.
    ///
    /// # Errors
    /// If the function is too large at every level.
    pub(super) fn level(&self, module: &Module, id: FuncId) -> Result<Level> {
        let Summary { sizes, is_kernel, .. } = &self.summaries[id];
        let least = sizes.iter().copied().min().unwrap_or(0);
        let most = MOST_INSTRUCTIONS.max(MOST_GROWTH * self.module_size);
        if least > most {
            return Err(Error::limit(format!(
                "function {} would have more than {most} instructions after inlining the calls \
                 that must be inlined",
                module[id].name
            )));
        }
        let allowance = if *is_kernel { KERNEL_ALLOWANCE } else { FUNCTION_ALLOWANCE };
        let budget = GROWTH_FACTOR * least + allowance;
        Ok(sizes.iter().position(|&size| size <= budget).unwrap_or(sizes.len() - 1))
    }
}

/// Long lists of operands and cases count too, since each copy has its own.
fn size(function: &Function) -> usize {
    let of_block = |block: Block| match &function[block].terminator {
        Terminator::Switch(_, cases, _) => 1 + cases.len() / 4,
        _ => 1,
    };
    let operands = function.insts().map(|value| function[value].args.len() / 8);
    function.size() + function.blocks().map(of_block).chain(operands).sum::<usize>()
}

fn frame_bytes(function: &Function) -> u64 {
    // Promoted slots are still listed, and are all small.
    let arrays = function.slots.iter().filter(|slot| slot.size > 128);
    arrays.fold(0, |total, slot| total.saturating_add(slot.size))
}
