//! The text that lets C, C++ and Rust call an object's kernels.
//!
//! `layout` turns arguments into records that both languages can declare, and `c` and `rust` print
//! them. What does not depend on the kernels is in the files under `support`.

mod c;
mod c_types;
mod comments;
mod image;
mod layout;
mod names;
mod record;
mod rust;

pub(super) use c::c_header;
pub(super) use names::is_identifier;
pub(super) use rust::rust_bindings;

use super::grouping::Grouping;
use super::{Lowered, ObjectOptions};
use crate::abi::{MAX_GROUP_SIZE, SMALL, items_in_cache};
use crate::emit::Level;
use crate::ir::{Function, KernelInfo, Linkage, Op, Type};
use crate::runtime::Shape;
use crate::target::Target;

/// All that bindings say about an object.
pub(super) struct Interface {
    target: Target,
    prefix: String,
    kernels: Vec<(KernelInfo, Facts)>,
    /// The functions that are not kernels and have global symbols.
    exports: Vec<Export>,
    /// Whether some kernel asks the host for a service.
    uses_services: bool,
}

struct Export {
    name: String,
    params: Vec<Type>,
    result: Type,
}

impl Interface {
    pub(super) fn new(
        lowered: &Lowered,
        facts: impl Iterator<Item = Facts>,
        options: &ObjectOptions,
    ) -> Self {
        let module = &lowered.best().module;
        let functions = || module.functions().map(|(_, function)| function);
        let export = |function: &Function| Export {
            name: function.name.clone(),
            params: function.param_types().to_vec(),
            result: function.result,
        };
        Self {
            target: lowered.target.clone(),
            prefix: options.prefix.clone(),
            kernels: module.kernels.iter().map(|kernel| kernel.info.clone()).zip(facts).collect(),
            exports: functions().filter(|it| it.linkage == Linkage::Public).map(export).collect(),
            uses_services: functions().any(|it| it.contains(|op| matches!(op, Op::CallService(_)))),
        }
    }
}

/// What the support code needs to know to launch a kernel at any of its levels.
pub(super) struct Facts {
    group_bytes: u64,
    item_bytes: u64,
    stack_bytes: u64,
    /// The highest that a range may end in any dimension, and the most work-items that it may have.
    limit: u64,
    /// The required local size, or zeros.
    required: Three,
    /// The largest local size.
    most: Three,
    /// The most work-items to put in a group that need not divide the range, or 0 if the kernel
    /// could tell. Their scratch memory stays within a part of the cache.
    free_items: u64,
    /// The most that such a group has in x and y, and how many groups each thread should get.
    free_shape: Three,
    /// The work-items in x and y that the code runs at once. Every level's divides it.
    packet: [u64; 2],
    loops: bool,
}

impl Facts {
    pub(super) fn new(
        levels: &[Level],
        position: usize,
        grouping: &Grouping,
        stack_bytes: u64,
        options: &ObjectOptions,
    ) -> Self {
        let kernels = || levels.iter().map(|level| &level.module.kernels[position]);
        let item_bytes = kernels().map(|kernel| kernel.item_bytes).fold(0, u64::max);
        let most = levels[0].module.kernels[position].info.max_local_size;
        let free_items = items_in_cache(item_bytes).clamp(32, MAX_GROUP_SIZE) / 32 * 32;
        let packet =
            [0, 1].map(|axis| kernels().map(|kernel| kernel.packet[axis]).fold(1, u8::max));
        let shape = grouping.free.map(|traits| Shape::best(&traits, 0, grouping.assumed, packet));
        let limits =
            |Shape { most: [x, y], packet, per_thread, .. }| [x.max(packet[0]), y, per_thread];
        Self {
            group_bytes: kernels().map(|kernel| kernel.group_bytes).fold(0, u64::max),
            item_bytes,
            stack_bytes,
            limit: if options.small_buffers { SMALL - 1 } else { u64::MAX },
            required: Three(grouping.required.unwrap_or_default().map(u64::from)),
            most: Three(most.map_or([MAX_GROUP_SIZE; 3], |most| most.map(u64::from))),
            free_items: if shape.is_some() { free_items } else { 0 },
            free_shape: Three(shape.map(limits).unwrap_or_default()),
            packet: shape.map_or([1, 1], |shape| shape.packet),
            loops: grouping.loops,
        }
    }
}

/// Three numbers, shown with commas between them.
struct Three([u64; 3]);

impl std::fmt::Display for Three {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [x, y, z] = self.0;
        write!(out, "{x}, {y}, {z}")
    }
}
