//! A module: functions, variables and the kernels that a host can launch.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use super::{FuncId, Function, GlobalId, Id, IdMap, Kernel, Op, Space};

named_enum! {
    /// How a function or variable relates to other modules.
    Linkage {
        Internal = "internal",
        /// Other modules may link to it.
        Export = "export",
        /// Exported, and any one of several definitions will do.
        LinkOnce = "link_once",
        /// Another module defines it.
        Import = "import",
        /// The user named it: it is kept, and is a global symbol of the object.
        Public = "public",
    }
}

/// A pointer stored in a variable's initial bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// Where in the variable the eight bytes are.
    pub offset: u64,
    /// The variable that they point into.
    pub target: GlobalId,
    /// How far into it they point.
    pub addend: i64,
}

/// A variable in global, constant or local memory.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Global {
    /// Its name, which need not be unique.
    pub name: String,
    /// Where it lives. Each work-group has its own copy of a local variable.
    pub space: Space,
    /// Its size in bytes.
    pub size: u64,
    /// The alignment of its address.
    pub align: u32,
    /// Its first bytes. The rest are zero.
    pub init: Arc<[u8]>,
    /// The pointers among its initial bytes.
    pub relocations: Vec<Relocation>,
    /// Whether other modules see it.
    pub linkage: Linkage,
}

impl Global {
    /// An internal variable full of zeros.
    pub fn new(name: impl Into<String>, space: Space, size: u64, align: u32) -> Self {
        let (init, relocations) = (Arc::default(), Vec::new());
        Self {
            name: name.into(),
            space,
            size,
            align,
            init,
            relocations,
            linkage: Linkage::Internal,
        }
    }
}

/// A whole program. Ids stay valid when other functions and variables are removed.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// The entry points.
    pub kernels: Vec<Kernel>,
    /// The names of the source files that locations refer to.
    pub files: Vec<String>,
    functions: Vec<Option<Function>>,
    globals: Vec<Option<Global>>,
}

impl Module {
    /// Adds a function.
    pub fn add_function(&mut self, function: Function) -> FuncId {
        self.functions.push(Some(function));
        FuncId::new(self.functions.len() - 1)
    }

    /// Adds a variable.
    pub fn add_global(&mut self, global: Global) -> GlobalId {
        self.globals.push(Some(global));
        GlobalId::new(self.globals.len() - 1)
    }

    /// The function with this id, unless it was removed.
    pub fn function(&self, id: FuncId) -> Option<&Function> {
        self.functions.get(id.index())?.as_ref()
    }

    /// The variable with this id, unless it was removed.
    pub fn global(&self, id: GlobalId) -> Option<&Global> {
        self.globals.get(id.index())?.as_ref()
    }

    /// The functions, declarations included, in order of creation.
    pub fn functions(&self) -> impl Iterator<Item = (FuncId, &Function)> {
        let entries = self.functions.iter().enumerate();
        entries.filter_map(|(index, entry)| Some((FuncId::new(index), entry.as_ref()?)))
    }

    /// The ids of the functions that have a body.
    pub fn definitions(&self) -> Vec<FuncId> {
        self.functions()
            .filter(|(_, function)| !function.is_declaration())
            .map(|(id, _)| id)
            .collect()
    }

    /// The variables, in order of creation.
    pub fn globals(&self) -> impl Iterator<Item = (GlobalId, &Global)> {
        let entries = self.globals.iter().enumerate();
        entries.filter_map(|(index, entry)| Some((GlobalId::new(index), entry.as_ref()?)))
    }

    /// Takes a function out.
    pub fn remove_function(&mut self, id: FuncId) -> Option<Function> {
        self.functions[id.index()].take()
    }

    /// Takes a variable out.
    pub fn remove_global(&mut self, id: GlobalId) -> Option<Global> {
        self.globals[id.index()].take()
    }

    /// Changes one function while using the rest of the module, from which it is absent meanwhile.
    ///
    /// # Panics
    /// If the function was removed.
    pub fn edit<T>(&mut self, id: FuncId, edit: impl FnOnce(&mut Function, &mut Module) -> T) -> T {
        let mut function = self.remove_function(id).expect("the function was not removed");
        let outcome = edit(&mut function, self);
        self.functions[id.index()] = Some(function);
        outcome
    }

    /// Which functions the roots can come to call, themselves included.
    pub fn reachable_functions(
        &self,
        roots: impl IntoIterator<Item = FuncId>,
    ) -> IdMap<FuncId, bool> {
        let mut reached = IdMap::with_capacity(self.functions.len());
        let mut pending: Vec<FuncId> = roots.into_iter().collect();
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut reached[id], true) {
                let function = &self[id];
                pending.extend(function.insts().filter_map(|inst| function.op(inst).callee()));
                pending.extend(function.narrower);
            }
        }
        reached
    }

    /// Which variables these functions use, directly or through stored pointers.
    pub fn reachable_globals(&self, functions: &IdMap<FuncId, bool>) -> IdMap<GlobalId, bool> {
        let mut reached = IdMap::with_capacity(self.globals.len());
        let mut pending = Vec::new();
        for (_, function) in self.functions().filter(|(id, _)| functions[*id]) {
            function.for_each_use(|used| {
                if let Op::GlobalAddr(global) = function.op(used) {
                    pending.push(global);
                }
            });
        }
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut reached[id], true) {
                pending.extend(self[id].relocations.iter().map(|relocation| relocation.target));
            }
        }
        reached
    }

    /// A copy with only the kernel at this position and what it reaches, under the same ids.
    pub fn extract_kernel(&self, position: usize) -> Module {
        let kernel = self.kernels[position].clone();
        let functions = self.reachable_functions([kernel.function]);
        let globals = self.reachable_globals(&functions);
        Module {
            kernels: vec![kernel],
            files: self.files.clone(),
            functions: copy_chosen(&self.functions, &functions),
            globals: copy_chosen(&self.globals, &globals),
        }
    }
}

fn copy_chosen<K: Id, T: Clone>(arena: &[Option<T>], chosen: &IdMap<K, bool>) -> Vec<Option<T>> {
    let entries = arena.iter().enumerate();
    entries
        .map(|(index, entry)| entry.as_ref().filter(|_| chosen[K::new(index)]).cloned())
        .collect()
}

impl Index<FuncId> for Module {
    type Output = Function;

    fn index(&self, id: FuncId) -> &Function {
        self.function(id).expect("the function was not removed")
    }
}

impl IndexMut<FuncId> for Module {
    fn index_mut(&mut self, id: FuncId) -> &mut Function {
        self.functions[id.index()].as_mut().expect("the function was not removed")
    }
}

impl Index<GlobalId> for Module {
    type Output = Global;

    fn index(&self, id: GlobalId) -> &Global {
        self.global(id).expect("the variable was not removed")
    }
}

impl IndexMut<GlobalId> for Module {
    fn index_mut(&mut self, id: GlobalId) -> &mut Global {
        self.globals[id.index()].as_mut().expect("the variable was not removed")
    }
}
