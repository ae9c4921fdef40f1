//! What the analyses say about a function, gathered for showing it.

use rustc_hash::FxHashMap;

use crate::analysis::loops::Structure;
use crate::analysis::uniformity::{Agreement, Among, Shape, Uniformity};
use crate::ir::{Block, FuncId, Function, IdMap, KernelForm, Module, Op, Value};
use crate::passes::group::split_barriers::{self, RegionNumbers};
use crate::passes::{LocalSize, shape};

pub(super) struct Facts<'m> {
    pub(super) module: &'m Module,
    pub(super) id: FuncId,
    pub(super) function: &'m Function,
    pub(super) structure: Structure,
    /// Only for code that runs one work-item, whose callers are known.
    uniformity: Option<Uniformity>,
    /// Only for a kernel that `split-barriers` has yet to split.
    regions: RegionNumbers,
}

impl<'m> Facts<'m> {
    /// The facts of each function that has a body, in the order in which they are printed.
    pub(super) fn of(module: &'m Module, size: LocalSize) -> Vec<Self> {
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
        module.definitions().into_iter().map(|id| Self::new(module, id, roles[id], size)).collect()
    }

    fn new(module: &'m Module, id: FuncId, among: Option<Among>, size: LocalSize) -> Self {
        let function = &module[id];
        let mut facts = Self {
            module,
            id,
            function,
            structure: Structure::new(function),
            uniformity: None,
            regions: RegionNumbers::default(),
        };
        if let Some(among) = among
            && let Some(shaped) = in_shape(function)
        {
            facts.uniformity = Uniformity::new(module, &shaped, &Structure::new(&shaped), among);
            if let Some(kernel) = module.kernels.iter().find(|kernel| kernel.function == id) {
                facts.regions = split_barriers::preview(module, &shaped, &kernel.info, size);
            }
        }
        facts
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

    /// The region that runs the start of a block, before the kernel is split or after.
    pub(super) fn region(&self, block: Block) -> Option<usize> {
        self.regions.of_block[block].or_else(|| region_number(self.function))
    }

    /// The regions that start at the barriers of a block.
    pub(super) fn barriers(&self, block: Block) -> Vec<usize> {
        let insts = self.function[block].insts.iter();
        insts.filter_map(|&inst| self.regions.after_barrier[inst]).collect()
    }

    /// The regions that a block of a split kernel calls.
    pub(super) fn regions_called(&self, block: Block) -> Vec<usize> {
        let insts = self.function[block].insts.iter();
        let callees = insts.filter_map(|&inst| self.function.op(inst).callee());
        callees.filter_map(|callee| region_number(&self.module[callee])).collect()
    }
}

/// The 2 of `k.region2`, and of its variant `k.region2.x8`.
fn region_number(function: &Function) -> Option<usize> {
    let (_, rest) = function.name.rsplit_once(".region")?;
    rest.split('.').next()?.parse().ok()
}

/// A copy with the control flow that the analyses need. Its values and blocks keep their ids.
fn in_shape(function: &Function) -> Option<Function> {
    if function.blocks().any(|block| !function[block].params.is_empty()) {
        return None;
    }
    let mut copy = function.clone();
    shape::lower_switches::run(&mut copy);
    shape::make_reducible::run(&mut copy);
    shape::single_exit::run(&mut copy);
    shape::simple_loops::run(&mut copy);
    shape::close_loops::run(&mut copy);
    Some(copy)
}

/// What a line of IR text is about.
#[derive(Clone, Copy)]
pub(super) enum Subject {
    Signature,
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
            let is_signature = line.starts_with("function ") && line.ends_with('{');
            paired.push((line, is_signature.then_some((facts, Subject::Signature))));
            if is_signature {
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
