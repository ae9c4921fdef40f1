//! Typed indices into the arenas of a module or function, and dense tables keyed by them.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use super::named::Suffix;

/// A typed index.
pub trait Id: Copy {
    /// The id at a position of its arena.
    fn new(index: usize) -> Self;
    /// The position in its arena.
    fn index(self) -> usize;
}

macro_rules! id {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(u32);

        impl Id for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(out, concat!($prefix, "{}"), self.0)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, out)
            }
        }

        // Ids are written as symbols, which the printer and parser resolve themselves.
        impl Suffix for $name {
            fn write(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
                Ok(())
            }

            fn read(_: &mut std::str::Split<'_, char>) -> Option<Self> {
                Some(Self(0))
            }
        }
    };
}

id!(
    /// An instruction, and the value that it defines.
    Value, "%"
);
id!(
    /// A basic block. Ids of removed blocks are never reused.
    Block, "b"
);
id!(
    /// A piece of a function's private memory.
    SlotId, "$"
);
id!(
    /// A function of a module.
    FuncId, "function#"
);
id!(
    /// A program-scope or local-memory variable of a module.
    GlobalId, "global#"
);

/// A dense table with a default for every id, which grows when it is written.
#[derive(Clone, Debug)]
pub struct IdMap<K, V> {
    entries: Vec<V>,
    default: V,
    key: PhantomData<K>,
}

impl<K: Id, V: Clone> IdMap<K, V> {
    /// A table in which every id maps to `default`, with room for `capacity` ids.
    pub fn filled(default: V, capacity: usize) -> Self {
        Self { entries: vec![default.clone(); capacity], default, key: PhantomData }
    }

    /// A table of default values, with room for `capacity` ids.
    pub fn with_capacity(capacity: usize) -> Self
    where
        V: Default,
    {
        Self::filled(V::default(), capacity)
    }

    #[cold]
    fn grow(&mut self, index: usize) {
        self.entries.resize((index + index / 2).max(32), self.default.clone());
    }
}

impl<K: Id, V: Clone + Default> Default for IdMap<K, V> {
    fn default() -> Self {
        Self::with_capacity(0)
    }
}

impl<K: Id, V> Index<K> for IdMap<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, id: K) -> &V {
        self.entries.get(id.index()).unwrap_or(&self.default)
    }
}

impl<K: Id, V: Clone> IndexMut<K> for IdMap<K, V> {
    #[inline]
    fn index_mut(&mut self, id: K) -> &mut V {
        if id.index() >= self.entries.len() {
            self.grow(id.index());
        }
        &mut self.entries[id.index()]
    }
}
