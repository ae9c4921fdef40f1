//! Typed pointers and constant tables.

use std::marker::PhantomData;

use super::{Emitter, Int, Lane, Val};
use crate::ir::{Global, Linkage, Space, Type, Value, eval};

/// The address of a `T`, aligned for one.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Ptr<'e, T> {
    emitter: &'e Emitter,
    address: Value,
    pointee: PhantomData<T>,
}

impl Emitter {
    /// The address of a constant table, which is added to the module once.
    pub fn table<T: Lane>(&self, name: &str, entries: &[T]) -> Ptr<'_, T> {
        let name = format!("spirlift.{name}");
        let lanes: Vec<u64> = entries.iter().map(|entry| entry.lane_bits()).collect();
        let bytes = eval::to_bytes(Type::of(T::SCALAR), &lanes);
        let mut table = Global::new(name, Space::Constant, bytes.len() as u64, 16);
        (table.init, table.linkage) = (bytes[..].into(), Linkage::Internal);
        let id = self.edit_module(|module| {
            let found = module.globals().find(|(_, global)| **global == table).map(|(id, _)| id);
            found.unwrap_or_else(|| module.add_global(table))
        });
        Ptr::new(self, self.untyped(|b| b.function.global_addr(id, Space::Constant)))
    }
}

impl<'e, T: Lane> Ptr<'e, T> {
    fn new(emitter: &'e Emitter, address: Value) -> Self {
        Self { emitter, address, pointee: PhantomData }
    }

    /// The address that is `index` elements further on.
    ///
    /// # Panics
    /// If `index` has several lanes.
    #[track_caller]
    pub fn at<I: Int>(self, index: Val<'e, I>) -> Self {
        assert!(index.lanes() == 1, "an index has one lane");
        let offset = (index.cast::<i64>() * T::SCALAR.bytes()).value();
        Self::new(self.emitter, self.emitter.untyped(|b| b.ptr_add(self.address, offset)))
    }

    /// Reads one element.
    pub fn load(self) -> Val<'e, T> {
        Val::new(self.emitter, self.emitter.untyped(|b| b.load(Type::of(T::SCALAR), self.address)))
    }
}
