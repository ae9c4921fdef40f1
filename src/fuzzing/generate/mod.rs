//! Random kernels that are valid, end, and have no races or undefined behaviour.
//!
//! Each is `random(global uchar *input, global uchar *output, uint a, float b)`, perhaps with local
//! memory, the output again, counters and images after these, and is written for one range. Its output does not depend on the
//! order of work-items.

mod choices;
mod constants;
mod control;
mod counter;
mod expression;
mod flow;
mod function;
mod group;
mod idioms;
mod images;
mod memory;
mod pointers;
mod sub_groups;
mod tally;
mod walks;
mod writer;

pub(super) use choices::Choices;

use super::case::{Case, Input};
use crate::abi::RawRange;
use function::{Body, Helper};
use images::Images;
use memory::{COLUMN_ALIGN, Column, INPUT_BYTES, Order};
use tally::Tally;
use writer::{Kind, Ty, Writer};

/// The fewest work-items in a large range.
const LARGE_RANGE: u64 = 700;

bitflags::bitflags! {
    /// What generated kernels may use. Each kernel uses a random part of what is allowed.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Features: u32 {
        /// Integers of 8, 16 and 64 bits.
        const WIDTHS = 1;
        /// Floats and doubles.
        const FLOATS = 1 << 1;
        /// Halves.
        const HALF = 1 << 2;
        /// Float operations whose results differ between drivers, such as division and `sin`.
        const MATHS = 1 << 3;
        /// Vectors of 2 to 16 lanes.
        const VECTORS = 1 << 4;
        /// Private structs that hold arrays.
        const PRIVATE_ARRAYS = 1 << 5;
        /// Generic pointers.
        const GENERIC = 1 << 6;
        /// Helper functions.
        const CALLS = 1 << 7;
        /// Switches, whose cases may fall through.
        const SWITCHES = 1 << 8;
        /// Loops.
        const LOOPS = 1 << 9;
        /// Loops with two entries.
        const IRREDUCIBLE = 1 << 10;
        /// Conditions that differ between the items of a group.
        const DIVERGENCE = 1 << 11;
        /// Barriers and local memory.
        const BARRIERS = 1 << 12;
        /// Atomics.
        const ATOMICS = 1 << 13;
        /// Work-group collectives.
        const COLLECTIVES = 1 << 14;
        /// Sub-group collectives, whose results depend on a driver's sub-group size.
        const SUB_GROUPS = 1 << 15;
        /// Ranges whose last group is smaller.
        const UNEVEN = 1 << 16;
        /// Tables in constant memory.
        const TABLES = 1 << 17;
        /// Asynchronous copies into local memory.
        const COPIES = 1 << 18;
        /// `printf`.
        const PRINTF = 1 << 19;
        /// Branches that are never taken, to unreachable ends and to loops with no exit.
        const DEAD_ENDS = 1 << 20;
        /// `to_global`, for which some CPU drivers never give null.
        const TO_GLOBAL = 1 << 21;
        /// Local ids, group ids and their sizes as values.
        const GROUP_IDS = 1 << 22;
        /// Images and samplers.
        const IMAGES = 1 << 23;
        /// Products and bitwise collectives of a work-group, float atomics, and SPIR-V 1.4.
        const EXTENSIONS = 1 << 24;
        /// Pointers that travel through integers, unions, copied structs, and local and global memory.
        const DETOURS = 1 << 25;
        /// Two arguments that are one buffer.
        const OVERLAP = 1 << 26;
        /// Volatile accesses.
        const VOLATILE = 1 << 27;
        /// Fences on global memory.
        const FENCES = 1 << 28;
        /// Ranges of many groups, which the runtime may divide anew.
        const LARGE_RANGES = 1 << 29;
    }
}

impl Features {
    /// The features with which any OpenCL 3 driver that takes SPIR-V should give the same bits.
    pub const PORTABLE: Self = Self::all()
        .difference(Self::HALF.union(Self::MATHS).union(Self::SUB_GROUPS))
        .difference(Self::UNEVEN.union(Self::PRINTF).union(Self::TO_GLOBAL))
        .difference(Self::IMAGES.union(Self::EXTENSIONS));

    const SEEING_GROUPS: Self =
        Self::GROUP_IDS.union(Self::BARRIERS).union(Self::COLLECTIVES).union(Self::SUB_GROUPS);
}

/// Makes random kernels, each with a launch.
///
/// ```
/// use spirlift::fuzzing::{Features, Generator};
///
/// let generator = Generator::new().size(10).features(Features::all() - Features::FLOATS);
/// assert_eq!(generator.from_seed(7).spirv(), generator.from_seed(7).spirv());
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Generator {
    size: usize,
    features: Features,
}

impl Default for Generator {
    fn default() -> Self {
        Self { size: 20, features: Features::all() }
    }
}

impl Generator {
    /// The largest [`size`](Self::size).
    pub const MAX_SIZE: usize = 2000;

    /// A generator of kernels of about 20 statements, with all features.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets about how many statements a kernel has, from 1 to [`MAX_SIZE`](Self::MAX_SIZE).
    pub fn size(self, size: usize) -> Self {
        Self { size: size.clamp(1, Self::MAX_SIZE), ..self }
    }

    /// Sets what kernels may use.
    pub fn features(self, features: Features) -> Self {
        Self { features, ..self }
    }

    /// The case for a seed. Within one version of spirlift, it is always the same.
    pub fn from_seed(&self, seed: u64) -> Case {
        self.generate(Choices::Seeded(seed))
    }

    /// The case that these bytes describe, for a coverage-guided fuzzer. Any bytes will do.
    pub fn from_bytes(&self, bytes: &[u8]) -> Case {
        self.generate(Choices::Bytes(bytes))
    }

    fn generate(&self, mut choices: Choices<'_>) -> Case {
        // Leaving features out at random makes room for the others to meet.
        let mut features: Features = self.features.iter().filter(|_| !choices.one_in(4)).collect();
        // The runtime regroups the work-items of a kernel that cannot see its groups.
        if choices.one_in(6) {
            features -= Features::SEEING_GROUPS;
        }
        let range = choose_range(&mut choices, features);
        let seed = choices.bits();
        let (a, b) = (choices.below(10) as u32, choices.below(40) as f32 / 4.0);
        let palette = choose_palette(&mut choices, features);
        let images = (features.contains(Features::IMAGES) && choices.one_in(8))
            .then(|| Images::choose(&mut choices, range.global_size.iter().product()));
        let order = choices.pick(&[Order::Rows, Order::Rows, Order::Columns, Order::Mixed]);
        let tally = (features.contains(Features::ATOMICS) && choices.one_in(3))
            .then(|| Tally::choose(&mut choices, features));
        let mut generation = Generation {
            tally,
            images,
            order,
            choices,
            features,
            range,
            palette,
            out: Writer::default(),
            columns: Vec::new(),
            output_bytes: COLUMN_ALIGN,
            helpers: Vec::new(),
            routine: None,
            body: Body::default(),
            nesting: 0,
        };
        let kernel = generation.module(self.size);
        let mut inputs = vec![
            Input::Buffer(input_bytes(seed)),
            Input::Buffer(vec![0; generation.output_bytes as usize]),
            Input::Value(a.to_le_bytes().into()),
            Input::Value(b.to_le_bytes().into()),
        ];
        inputs.extend(
            generation.has(Features::BARRIERS).then(|| Input::Local(4 * range.group_size())),
        );
        inputs.extend(generation.has(Features::OVERLAP).then_some(Input::Same(1)));
        inputs.extend(tally.map(|tally| tally.input(seed)));
        inputs.extend(images.iter().flat_map(|images| images.inputs(seed)));
        let name = "random";
        Case { spirv: generation.out.finish(kernel, name), kernel: name.into(), range, inputs }
    }
}

/// The state of one module being written.
struct Generation<'a> {
    choices: Choices<'a>,
    features: Features,
    range: RawRange,
    order: Order,
    images: Option<Images>,
    tally: Option<Tally>,
    /// The types that its values have, mostly.
    palette: Vec<Ty>,
    out: Writer,
    columns: Vec<Column>,
    output_bytes: u64,
    helpers: Vec<Helper>,
    /// A function that stays a real call, and the type of its two parameters and its result.
    routine: Option<(writer::Id, Ty)>,
    body: Body,
    /// How deep the expression being written is.
    nesting: u32,
}

impl Generation<'_> {
    fn has(&self, feature: Features) -> bool {
        self.features.contains(feature)
    }

    /// The number of work-items in the launch.
    fn items(&self) -> u64 {
        self.range.global_size.iter().product()
    }

    /// Writes the helpers and then the kernel, and gives the kernel's id.
    fn module(&mut self, size: usize) -> writer::Id {
        self.add_column(Ty::U32);
        self.choose_sub_group_size();
        if self.has(Features::CALLS) && self.choices.one_in(3) {
            self.add_routine();
        }
        let helpers = if self.has(Features::CALLS) { self.choices.below(3) } else { 0 };
        for _ in 0..helpers {
            self.helper(size.min(40) / 5);
        }
        self.kernel(size)
    }
}

fn choose_range(choices: &mut Choices<'_>, features: Features) -> RawRange {
    let may_regroup = !features.intersects(Features::SEEING_GROUPS);
    let local_size: [u64; 3] = match choices.below(8) {
        // Slivers, and planes that are cut into several rows or tiles.
        4.. if may_regroup => {
            choices.pick(&[[3, 17, 1], [18, 3, 1], [9, 9, 1], [5, 9, 2], [35, 15, 1], [2, 2, 17]])
        }
        7 => choices.pick(&[[2, 2, 2], [5, 1, 2], [1, 3, 3], [2, 1, 8]]),
        6 | 5 => choices.pick(&[[4, 4, 1], [1, 9, 1], [5, 3, 1], [8, 2, 1], [9, 2, 1], [2, 16, 1]]),
        _ => [choices.pick(&[4, 1, 2, 3, 7, 8, 8, 11, 13, 16, 16, 19, 32, 37, 64]), 1, 1],
    };
    // Sub-groups run in registers, and regrouped code is specialised, only for whole packets.
    let is_large = features.contains(Features::LARGE_RANGES)
        && choices.one_in(if may_regroup { 3 } else { 60 });
    let wants_packets = features.contains(Features::SUB_GROUPS) || is_large;
    let local_size = if wants_packets && choices.one_in(3) {
        choices.pick(&[[32, 1, 1], [16, 2, 1], [24, 1, 1], [64, 1, 1]])
    } else {
        local_size
    };
    let work_dim = local_size.iter().rposition(|&size| size > 1).unwrap_or(0) + 1;
    let (mut global_size, mut global_offset) = (local_size, [0; 3]);
    let along = choices.below(work_dim);
    if local_size.iter().product::<u64>() < 20 {
        global_size[along] *= 2;
    }
    if is_large {
        // Enough for the runtime to cut rows into several groups, and planes into several tiles.
        while global_size.iter().product::<u64>() < LARGE_RANGE {
            let axis = choices.below(work_dim);
            global_size[axis] += local_size[axis] * (1 + choices.below(2) as u64);
        }
    }
    if features.contains(Features::UNEVEN) && choices.one_in(3) {
        global_size[along] += choices.below(local_size[along].min(6) as usize) as u64;
    }
    if choices.one_in(4) {
        global_offset[choices.below(work_dim)] = choices.pick(&[1, 5, 1000]);
    }
    RawRange { work_dim: work_dim as u64, global_size, local_size, global_offset }
}

fn choose_palette(choices: &mut Choices<'_>, features: Features) -> Vec<Ty> {
    let float = |bits| Ty { kind: Kind::Float, bits, lanes: 1 };
    let scalars = [
        (Ty::U32, Features::empty()),
        (Ty::U8, Features::WIDTHS),
        (Ty::int(16), Features::WIDTHS),
        (Ty::U64, Features::WIDTHS),
        (Ty::F32, Features::FLOATS),
        (Ty::F32, Features::FLOATS),
        (float(64), Features::FLOATS),
        (float(16), Features::HALF),
    ];
    let mut palette = vec![Ty::U32];
    for _ in 0..choices.below(4) {
        let allowed = scalars.iter().filter(|scalar| features.contains(scalar.1));
        let scalar = choices.any(allowed).map_or(Ty::U32, |scalar| scalar.0);
        let is_vector = features.contains(Features::VECTORS) && choices.one_in(3);
        let lanes = if is_vector { choices.pick(&[2, 2, 3, 3, 4, 4, 4, 8, 16]) } else { 1 };
        palette.push(scalar.with_lanes(lanes));
    }
    palette
}

/// A mixture of small integers, everyday floats and doubles, and any bits.
fn input_bytes(seed: u64) -> Vec<u8> {
    let mut choices = Choices::Seeded(seed);
    let word = |_| {
        let number = choices.below(4000) as f32 / 64.0 - 20.0;
        u32::to_le_bytes(match choices.below(6) {
            0 | 1 => choices.below(20) as u32,
            2 | 3 => number.to_bits(),
            4 => (f64::from(number).to_bits() >> 32) as u32,
            _ => choices.bits() as u32,
        })
    };
    (0..INPUT_BYTES / 4).flat_map(word).collect()
}
