//! The regions that the pass would make of a kernel, for showing them before it has run.

use super::Cut;
use crate::ir::{Block, Function, IdMap, KernelInfo, Module, Op, Value};
use crate::passes::LocalSize;
use crate::passes::edit::sub_groups::SubGroups;
use crate::passes::group::expand_queries;

/// The numbers of regions, as the names of their functions will have them.
#[derive(Debug, Default)]
pub(crate) struct RegionNumbers {
    /// The region that runs the start of each block.
    pub(crate) of_block: IdMap<Block, Option<usize>>,
    /// The region that starts at each barrier.
    pub(crate) after_barrier: IdMap<Value, Option<usize>>,
}

/// Cuts a copy of a kernel that has the shape that the pass requires. A kernel with no barrier
/// gets no numbers.
pub(crate) fn preview(
    module: &Module,
    kernel: &Function,
    info: &KernelInfo,
    size: LocalSize,
) -> RegionNumbers {
    let mut numbers = RegionNumbers::default();
    let mut kernel = kernel.clone();
    expand_queries::run(&mut kernel, size, Some(SubGroups::unpacked(info)));
    // A block that is split keeps its id for the part before the first barrier.
    let Cut { has_barriers: true, regions, .. } = Cut::new(module, &mut kernel) else {
        return numbers;
    };
    for block in kernel.blocks() {
        numbers.of_block[block] = Some(regions.of[block]);
        if let Some(&first) = kernel[block].insts.first()
            && matches!(kernel.op(first), Op::Barrier(_))
        {
            numbers.after_barrier[first] = Some(regions.of[block]);
        }
    }
    numbers
}
