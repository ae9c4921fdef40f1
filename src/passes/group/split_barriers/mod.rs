//! Splits a kernel at its barriers into regions, and a driver that runs each for all work-items.
//!
//! Known as parallel region formation (deep fission, loop fission at barriers). See Jääskeläinen
//! and others, "pocl: A Performance-Portable OpenCL Implementation" (2015), for the idea. A
//! *region* is a part of the kernel with one way in and no barrier inside.
//!
//! A barrier says that every item finishes the code before it before any starts the code after
//! it. So the driver runs one region for the whole group, and then the next:
//!
//! ```text
//! function @k(%out) {                      function @k(%out) {
//!   %x = load ...                            for_each_item @k.region0(...)  ; saves %x
//!   barrier.work_group              =>       for_each_item @k.region1(...)  ; reloads %x
//!   store ..., %x                          }
//! }
//! ```
//!
//! - [`cuts`] chooses where regions start, so that no code is in two of them.
//! - [`crossing`] decides how each value gets from one region to the next.
//! - [`region`] makes a function of each region.
//! - [`driver`] calls them. If it is not certain that all items take the same way from region to
//!   region, each item records where it is, and the driver always runs the earliest such place.

mod crossing;
mod cuts;
mod driver;
mod item_memory;
mod preview;
mod region;

pub(crate) use preview::{RegionNumbers, preview};

use super::expand_queries;
use crate::analysis::loops::Structure;
use crate::analysis::properties::Properties;
use crate::analysis::uniformity::{Among, Uniformity};
use crate::error::{Error, Result};
use crate::ir::{Function, KernelForm, Module, Op};
use crate::passes::edit::inductions;
use crate::passes::edit::loop_prefix::restore_shape;
use crate::passes::edit::sub_groups::SubGroups;
use crate::passes::library::lower_collectives;
use crate::passes::remarks::{at_lines, counted};
use crate::passes::{Context, LocalSize, Pass};
use crossing::Crossings;
use cuts::Regions;
use item_memory::ItemMemory;

pub(crate) const PASS: Pass = Pass::whole_module(
    "split-barriers",
    "Split kernels at barriers into regions that run for a whole group",
    run,
)
.requires(Properties::SELF_CONTAINED_KERNELS.union(Properties::NO_COLLECTIVES))
.requires(Properties::REDUCIBLE.union(Properties::SHAPE))
.establishes(Properties::NO_BARRIERS)
.breaks(Properties::SHAPE)
.known_as("parallel region formation (deep fission, loop fission at barriers)");

/// Each region becomes a hundred instructions or more, so more could not be compiled anyway.
const MOST_BARRIERS: usize = 10_000;

fn run(module: &mut Module, context: &Context) -> Result<()> {
    for position in 0..module.kernels.len() {
        if module.kernels[position].form == KernelForm::PerItem {
            run_unpacked(module, position, context)?;
        }
    }
    Ok(())
}

/// Splits a kernel at all its barriers, those of sub-groups too.
pub(super) fn run_unpacked(module: &mut Module, position: usize, context: &Context) -> Result<()> {
    let kernel = &module.kernels[position];
    let (id, sub_groups) = (kernel.function, SubGroups::unpacked(&kernel.info));
    if module[id].contains(|op| matches!(op, Op::GroupCombine(..) | Op::GroupExchange(..))) {
        // These were left for `pack-sub-groups`.
        lower_collectives::run_on_kernel(module, position, context.local_size, sub_groups)?;
        restore_shape(&mut module[id]);
    }
    run_on_kernel(module, position, context.local_size, sub_groups)
}

pub(super) fn run_on_kernel(
    module: &mut Module,
    position: usize,
    size: LocalSize,
    sub_groups: SubGroups,
) -> Result<()> {
    module.edit(module.kernels[position].function, |kernel, module| {
        expand_queries::run(kernel, size, Some(sub_groups));
        split(kernel, module, position, size)
    })
}

/// A kernel whose blocks start at its barriers, and its regions.
struct Cut {
    has_barriers: bool,
    structure: Structure,
    /// How values differ within the group, if there are barriers and the analysis succeeds.
    uniformity: Option<Uniformity>,
    regions: Regions,
}

impl Cut {
    fn new(module: &Module, kernel: &mut Function) -> Self {
        let has_barriers = cuts::start_blocks_at_barriers(kernel);
        let structure = Structure::new(kernel);
        let analyse = || Uniformity::new(module, kernel, &structure, Among::Group);
        let uniformity = has_barriers.then(analyse).flatten();
        let regions = Regions::new(kernel, &structure, uniformity.as_ref());
        Self { has_barriers, structure, uniformity, regions }
    }
}

/// Everything decided about a kernel before its regions are written.
struct Plan<'k> {
    kernel: &'k Function,
    regions: Regions,
    crossings: Crossings,
    /// The offset of the array that says where each item is, if items may be in different regions.
    places: Option<u64>,
    size: LocalSize,
}

fn split(
    kernel: &mut Function,
    module: &mut Module,
    position: usize,
    size: LocalSize,
) -> Result<()> {
    let barriers = kernel.insts().filter(|&inst| matches!(kernel.op(inst), Op::Barrier(_))).count();
    if barriers > MOST_BARRIERS {
        return Err(Error::limit(format!(
            "{barriers} barriers and collectives after inlining are past the limit of {MOST_BARRIERS}"
        )));
    }
    // 1. Cut the kernel into regions, and find out whether all items go through them together.
    let Cut { has_barriers, structure, mut uniformity, mut regions } = Cut::new(module, kernel);
    // 2. A counter that goes round a barrier becomes its start plus an offset that the group shares.
    if uniformity.as_ref().is_some_and(|known| {
        inductions::separate(kernel, &structure, known, |_, header, _| {
            regions.starting_at(header).is_some()
        })
    }) {
        uniformity = Uniformity::new(module, kernel, &structure, Among::Group);
    }

    // 3. Find room for what each item keeps from one region to the next.
    let mut memory = ItemMemory::default();
    if has_barriers {
        memory.move_lasting_slots(kernel, &structure, &mut regions, size)?;
    }
    let crossings = Crossings::new(kernel, &regions, uniformity.as_ref(), &mut memory)?;
    let places = (!regions.in_step).then(|| memory.reserve(4, 4)).transpose()?;
    let plan = Plan { kernel, regions, crossings, places, size };

    // 4. Make a function of each region, and replace the kernel with the driver that calls them.
    let driver = driver::build(&plan, module);
    let entry = &mut module.kernels[position];
    (entry.form, entry.item_bytes) = (KernelForm::PerGroup, memory.bytes_per_item());
    entry.remarks.extend(plan.remarks());
    *kernel = driver;
    Ok(())
}

impl Plan<'_> {
    fn remarks(&self) -> Vec<String> {
        let mut remarks = Vec::new();
        if !self.regions.in_step {
            remarks.push(
                "a barrier is under a condition that may differ between work-items, so each item's place is \
                 tracked and regions run under masks; a condition on sizes, group ids and arguments avoids that"
                    .into(),
            );
        }
        let mut barriers = 0;
        for (index, region) in self.regions.list.iter().enumerate() {
            let Some(barrier) = region.barrier_loc(self.kernel) else { continue };
            let (shared, saved) = self.crossings.at_start_of(index);
            let bytes: u32 = saved.iter().map(|&value| self.kernel.ty(value).bytes()).sum();
            barriers += 1;
            remarks.push(format!(
                "barrier {barriers}{}, before region {index}: each work-item saves {}{} in {}, and \
                 the group shares {}",
                at_lines([barrier.line]),
                counted(saved.len(), "value"),
                at_lines(saved.iter().map(|&value| self.kernel[value].loc.line)),
                counted(bytes as usize, "byte"),
                shared.len(),
            ));
        }
        remarks
    }
}
