//! What the analyses say about a function, gathered for showing it.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::analysis::loops::Structure;
use crate::analysis::uniformity::{Agreement, Among, Shape, Uniformity};
use crate::ir::{Block, FuncId, Function, IdMap, KernelForm, Module, Op, Scope, Value};
use crate::passes::shape;

/// A block that more regions than this reach is shown with the first few.
const MOST_REGIONS: usize = 8;

pub(super) struct Facts<'m> {
    pub(super) function: &'m Function,
    pub(super) structure: Structure,
    /// Only for code that runs one work-item, whose callers are known.
    uniformity: Option<Uniformity>,
    /// Region 0 starts at the entry, and region `n` at the `n`th work-group barrier.
    regions: IdMap<Block, BTreeSet<usize>>,
    barriers: IdMap<Value, Option<usize>>,
}

impl<'m> Facts<'m> {
    /// The facts of each function that has a body, in the order in which they are printed.
    pub(super) fn of(module: &'m Module) -> Vec<Self> {
        let mut roles = IdMap::<FuncId, Option<Among>>::default();
        for kernel in module.kernels.iter().filter(|kernel| kernel.form == KernelForm::PerItem) {
            roles[kernel.function] = Some(Among::Row);
        }
        for (_, function) in module.functions() {
            for inst in function.insts() {
                if let Op::ForEachItem(region) = function.op(inst)
                    && module[region].width == 1
                {
                    roles[region] = Some(Among::Packet { long_rows: false });
                }
            }
        }
        module
            .definitions()
            .into_iter()
            .map(|id| Self::new(module, &module[id], roles[id]))
            .collect()
    }

    fn new(module: &Module, function: &'m Function, among: Option<Among>) -> Self {
        let mut facts = Self {
            function,
            structure: Structure::new(function),
            uniformity: among.and_then(|among| uniformity(module, function, among)),
            regions: IdMap::default(),
            barriers: IdMap::default(),
        };
        facts.find_regions();
        facts
    }

    fn find_regions(&mut self) {
        let (function, mut count) = (self.function, 0);
        let mut pending = vec![(function.entry(), 0)];
        let mut last_barrier = IdMap::<Block, Option<usize>>::default();
        for &block in self.structure.cfg.order() {
            for &inst in &function[block].insts {
                if function.op(inst) == Op::Barrier(Scope::WorkGroup) {
                    count += 1;
                    (self.barriers[inst], last_barrier[block]) = (Some(count), Some(count));
                }
            }
            let onward = function[block].terminator.successors().into_iter();
            pending.extend(onward.filter_map(|to| Some((to, last_barrier[block]?))));
        }
        while let Some((block, region)) = pending.pop().filter(|_| count > 0) {
            let known = &mut self.regions[block];
            if known.len() < MOST_REGIONS && known.insert(region) && last_barrier[block].is_none() {
                pending
                    .extend(function[block].terminator.successors().iter().map(|&to| (to, region)));
            }
        }
    }

    pub(super) fn shape(&self, value: Value) -> Option<Shape> {
        Some(self.uniformity.as_ref()?.shape(value))
    }

    /// Whether neighbouring work-items may leave the block by different edges.
    pub(super) fn diverges(&self, block: Block) -> bool {
        let terminator = &self.function[block].terminator;
        let varies = |found: &Uniformity| {
            found.agreement(block) != Agreement::Uniform
                || terminator.operands().iter().any(|&selector| {
                    !self.function.op(selector).is_floating() && !found.shape(selector).is_uniform()
                })
        };
        terminator.successors().len() > 1 && self.uniformity.as_ref().is_some_and(varies)
    }

    /// The regions that run the start of a block. A function with no barrier has none.
    pub(super) fn regions(&self, block: Block) -> Vec<usize> {
        self.regions[block].iter().copied().collect()
    }

    /// The regions that start inside a block.
    pub(super) fn barriers(&self, block: Block) -> Vec<usize> {
        self.function[block].insts.iter().filter_map(|&inst| self.barriers[inst]).collect()
    }
}

/// The analysis needs a tidy shape. Tidying a copy keeps the ids of its values and blocks.
fn uniformity(module: &Module, function: &Function, among: Among) -> Option<Uniformity> {
    if function.blocks().any(|block| !function[block].params.is_empty()) {
        return None;
    }
    let mut copy = function.clone();
    shape::lower_switches::run(&mut copy);
    shape::make_reducible::run(&mut copy);
    shape::single_exit::run(&mut copy);
    shape::simple_loops::run(&mut copy);
    shape::close_loops::run(&mut copy);
    Uniformity::new(module, &copy, &Structure::new(&copy), among)
}

/// What a line of IR text is about.
#[derive(Clone, Copy)]
pub(super) enum Subject {
    Label(Block),
    Definition(Value),
    Terminator(Block),
}

/// Pairs each line of a module's text with the facts of its function and with its subject.
pub(super) fn subjects<'a, 'm>(
    text: &'a str,
    facts: &'a [Facts<'m>],
) -> Vec<(&'a str, Option<(&'a Facts<'m>, Subject)>)> {
    let (mut lines, mut paired) = (text.lines(), Vec::new());
    for facts in facts {
        let function = facts.function;
        for line in lines.by_ref() {
            paired.push((line, None));
            if line.starts_with("function ") && line.ends_with('{') {
                break;
            }
        }
        let labels: FxHashMap<_, _> =
            function.blocks().map(|b| (function.block_label(b), b)).collect();
        while let Some(line) = lines.next() {
            let label = line.split([':', '(']).next().and_then(|label| labels.get(label));
            paired.push((line, label.map(|&block| (facts, Subject::Label(block)))));
            if let Some(&block) = label {
                let data = &function[block];
                let values =
                    data.phis.iter().map(|phi| phi.value).chain(data.insts.iter().copied());
                let inside = values.map(Subject::Definition).chain([Subject::Terminator(block)]);
                paired.extend(
                    inside.zip(lines.by_ref()).map(|(about, line)| (line, Some((facts, about)))),
                );
            } else if line == "}" {
                break;
            }
        }
    }
    paired.extend(lines.map(|line| (line, None)));
    paired
}
