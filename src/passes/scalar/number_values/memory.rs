//! What memory is known to hold at each point of a walk down the dominator tree.
//!
//! A stack holds every write that may have happened on the way here. Knowledge of a location
//! remembers how high the stack was, and is still good if no write above that clobbers it.

use rustc_hash::FxHashMap;

use crate::analysis::alias::{Aliases, Location, Write};
use crate::ir::{Block, Cfg, Dominators, Function, IdMap, Op, Space, Type, Value};

/// The limits that keep the walk linear: on the writes checked for one access, and on the
/// instructions searched for writes on the paths to one join.
const MOST_WRITES: usize = 96;
const MOST_SEARCHED: usize = 400;

/// What becomes of an instruction.
#[derive(Clone, Copy)]
pub(super) enum Outcome {
    Stays,
    /// It gives what this value does.
    Equals(Value),
    /// It stores what the memory already holds.
    ChangesNothing,
    /// It stays, and makes this store of the same block useless.
    Overwrites(Value),
}

type Key = (Value, i64, Type);

#[derive(Clone, Copy)]
struct Known {
    value: Value,
    height: usize,
}

/// How to forget what was learnt in a block's subtree.
struct Scope {
    block: Block,
    writes: usize,
    undo: usize,
}

pub(super) struct Memory<'a> {
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    aliases: Aliases<'a>,
    writes: Vec<Write>,
    known: FxHashMap<Key, Known>,
    undo: Vec<(Key, Option<Known>)>,
    scopes: Vec<Scope>,
    /// The stores of this block that nothing can have read yet.
    unread: Vec<(Location, Value)>,
    /// The join for which each block was last searched.
    searched: IdMap<Block, Option<Block>>,
}

impl<'a> Memory<'a> {
    pub(super) fn new(
        function: &Function,
        cfg: &'a Cfg,
        dominators: &'a Dominators,
        aliases: Aliases<'a>,
    ) -> Self {
        Self {
            cfg,
            dominators,
            aliases,
            writes: Vec::new(),
            known: FxHashMap::default(),
            undo: Vec::new(),
            scopes: Vec::new(),
            unread: Vec::new(),
            searched: IdMap::with_capacity(function.block_capacity()),
        }
    }

    /// Moves to the next block of the preorder.
    pub(super) fn enter(&mut self, function: &Function, block: Block) {
        let parent = self.dominators.parent(block);
        while let Some(scope) = self.scopes.pop_if(|scope| Some(scope.block) != parent) {
            self.writes.truncate(scope.writes);
            for (key, before) in self.undo.drain(scope.undo..).rev() {
                match before {
                    Some(known) => self.known.insert(key, known),
                    None => self.known.remove(&key),
                };
            }
        }
        self.scopes.push(Scope { block, writes: self.writes.len(), undo: self.undo.len() });
        self.unread.clear();
        if self.cfg.predecessors(block).len() > 1 && !self.known.is_empty() {
            self.push_writes_on_paths_to(function, block, parent);
        }
    }

    fn push_writes_on_paths_to(&mut self, function: &Function, join: Block, from: Option<Block>) {
        let mut pending = vec![join];
        let mut cost = 0;
        while let Some(later) = pending.pop() {
            for &block in self.cfg.predecessors(later) {
                if Some(block) == from || self.searched[block].replace(join) == Some(join) {
                    continue;
                }
                cost += 1 + function[block].insts.len();
                if cost > MOST_SEARCHED {
                    return self.writes.push(Write::Everything);
                }
                let insts = function[block].insts.iter();
                self.writes.extend(insts.filter_map(|&value| Write::of(function, value)));
                pending.push(block);
            }
        }
    }

    /// Takes in an instruction that reads or writes memory.
    pub(super) fn visit(&mut self, function: &Function, value: Value) -> Outcome {
        let Some(place) = Location::of_access(function, value) else {
            self.unread.clear();
            self.writes.extend(Write::of(function, value));
            return Outcome::Stays;
        };
        let inst = &function[value];
        let content = if let Op::Store(_) = inst.op { inst.args[1] } else { value };
        let key = (place.base, place.offset, function.ty(content));
        let held = self.held(function, key, &place);
        let mut outcome = Outcome::Stays;
        if content == value {
            if let Some(held) = held {
                return Outcome::Equals(held);
            }
            self.unread.retain(|store| !self.aliases.may_overlap(function, &store.0, &place));
        } else {
            if held == Some(content) {
                return Outcome::ChangesNothing;
            }
            if let Some(position) = self.unread.iter().position(|store| store.0 == place) {
                outcome = Outcome::Overwrites(self.unread.remove(position).1);
            }
            if self.unread.len() == MOST_WRITES / 4 {
                self.unread.remove(0);
            }
            self.unread.push((place, value));
            self.writes.push(Write::At(place));
        }
        let before = self.known.insert(key, Known { value: content, height: self.writes.len() });
        self.undo.push((key, before));
        outcome
    }

    fn held(&self, function: &Function, key: Key, place: &Location) -> Option<Value> {
        let known = self.known.get(&key)?;
        let since = &self.writes[known.height..];
        let clobbers = |write| self.aliases.clobbers(function, write, place);
        let is_constant = function.ty(place.base).space() == Some(Space::Constant);
        (is_constant || (since.len() <= MOST_WRITES && !since.iter().any(clobbers)))
            .then_some(known.value)
    }
}
