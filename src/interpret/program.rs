//! What stays the same from launch to launch: the module and its decoded functions.

use std::sync::OnceLock;

use super::code::Code;
use crate::ir::{FuncId, GlobalId, Id, IdMap, Module, Op, Scope, Value};

/// An instruction of the module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Site {
    pub(crate) function: FuncId,
    pub(crate) value: Value,
}

pub(crate) struct Program {
    pub(crate) module: Module,
    /// The address of each variable.
    pub(super) variables: IdMap<GlobalId, u64>,
    /// Whether a call of each function can wait for its sub-group.
    waits_for_sub_group: IdMap<FuncId, bool>,
    /// A function is decoded when it is first called.
    codes: Vec<OnceLock<Code>>,
}

impl Program {
    pub(super) fn new(module: Module, variables: IdMap<GlobalId, u64>) -> Self {
        let count = module.functions().last().map_or(0, |(id, _)| id.index() + 1);
        let codes = (0..count).map(|_| OnceLock::new()).collect();
        Self { waits_for_sub_group: find_sub_group_waits(&module), module, variables, codes }
    }

    /// The decoded form of a function that has a body.
    pub(super) fn code(&self, id: FuncId) -> &Code {
        self.codes[id.index()].get_or_init(|| Code::new(self, id))
    }

    /// Whether running the operation can wait for the sub-group, itself or in a callee.
    pub(super) fn waits_for_sub_group(&self, op: Op) -> bool {
        scope_of(op) == Some(Scope::SubGroup)
            || op.callee().is_some_and(|callee| self.waits_for_sub_group[callee])
    }

    /// The source line of an instruction, as `file:line:column`, if the module has lines.
    pub(crate) fn source_line(&self, site: Site) -> Option<String> {
        let loc = self.module[site.function][site.value].loc;
        let file = self.module.files.get(usize::from(loc.file)).map_or("?", String::as_str);
        let column = if loc.column == 0 { String::new() } else { format!(":{}", loc.column) };
        (loc.line != 0).then(|| format!("{file}:{}{column}", loc.line))
    }

    /// Names an instruction, its function and its source line.
    pub(crate) fn describe(&self, site: Site) -> String {
        let function = &self.module[site.function];
        let (label, op) = (function.value_label(site.value), function.op(site.value));
        let inst = format!("{label} = {op} in @{}", function.name);
        self.source_line(site).map_or(inst.clone(), |line| format!("{line} ({inst})"))
    }
}

/// The work-items that an operation waits for, if it waits.
pub(super) fn scope_of(op: Op) -> Option<Scope> {
    match op {
        Op::Barrier(scope)
        | Op::GroupCombine(scope, ..)
        | Op::GroupExchange(scope, _)
        | Op::GroupCopy(scope, _) => Some(scope),
        _ => None,
    }
}

fn find_sub_group_waits(module: &Module) -> IdMap<FuncId, bool> {
    let mut callers: IdMap<FuncId, Vec<FuncId>> = IdMap::default();
    let mut pending = Vec::new();
    for (id, function) in module.functions() {
        for op in function.insts().map(|inst| function.op(inst)) {
            if let Some(callee) = op.callee() {
                callers[callee].push(id);
            } else if scope_of(op) == Some(Scope::SubGroup) {
                pending.push(id);
            }
        }
    }
    let mut waits = IdMap::default();
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut waits[id], true) {
            pending.extend(&callers[id]);
        }
    }
    waits
}
