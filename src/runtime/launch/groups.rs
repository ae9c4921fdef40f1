//! Divides a range into work-groups when the runtime is free to.
//!
//! Code is vectorised along x, so a good group is a whole number of packets wide. It is also small
//! enough that every thread gets several.

use crate::abi::{MAX_GROUP_SIZE, items_in_cache};
use crate::analysis::traits::KernelTraits;
use crate::ir::KernelInfo;
use crate::passes::LocalSize;
use crate::runtime::arguments::range::{Grid, widen};
use crate::runtime::compile::variants::Assumptions;

/// Rows that are a multiple of this leave no work-item to narrow code.
const PACKET: u64 = 16;

const WIDEST_PACKET: u64 = 32;

const GROUPS_PER_THREAD: u64 = 8;

/// Work-items that loop may take very different times, and smaller groups even that out.
const LOOPING_GROUPS_PER_THREAD: u64 = 64;

/// The rows of a tile. Their cache lines stay in the first-level cache.
const TILE_HEIGHT: u64 = 16;

/// The rows of a tile that share their loads. The first pays for copying what they share.
const PANEL_HEIGHT: u64 = 256;

/// The row that a kernel that sees its groups gets whenever the range allows.
const USUAL_ROW: u64 = 64;

/// Groups that are narrower than this in x are merged, if their work-items do not cooperate.
const NARROWEST_GROUP: u64 = 4;

/// The narrowest packet that code for any local size has.
const NARROW_PACKET: u64 = 8;

/// The local size that the kernel sees, if it can tell, and how its code should take the range.
pub(crate) fn arrange(
    grid: &Grid,
    kernel: &KernelInfo,
    traits: &KernelTraits,
    threads: usize,
    can_change_range: bool,
) -> (Option<[u64; 3]>, Assumptions) {
    let best =
        if can_change_range && traits.axes.can_exchange() { best_axis(grid, traits) } else { 0 };
    let mut turned = *grid;
    let packet_axis = match grid.local {
        _ if !traits.sees_groups => best,
        Some(local) if can_change_range => axis_within_groups(local, best, traits),
        _ => 0,
    };
    turned.exchange(packet_axis);
    let (local, local_size) = settle(&turned, kernel, traits, threads);
    let dissolved = local.filter(|local| {
        let is_even = (0..3).all(|axis| turned.global[axis].is_multiple_of(local[axis]));
        can_change_range && !traits.cooperates && local[0] < NARROWEST_GROUP && is_even
    });
    let assumptions = Assumptions {
        local_size: if dissolved.is_some() { LocalSize::Any } else { local_size },
        small_launch: false,
        // Groups that were turned are wide enough, and so are not dissolved.
        packet_axis: if dissolved.is_some() { best } else { packet_axis },
        dissolved: dissolved.map(|local| local.map(|size| size as u32)),
    };
    (local, assumptions)
}

/// The axis of the kernel along which packets should lie, if they could be of any length.
fn best_axis(grid: &Grid, traits: &KernelTraits) -> u8 {
    let is_sliver = |across, along| across < PACKET / 2 && along >= PACKET;
    let (x, length) = (grid.global[0], |axis: u8| grid.global[usize::from(axis)]);
    let suits =
        |&axis: &u8| traits.axes.suit(axis) && length(axis) > 1 && !is_sliver(length(axis), x);
    let is_longer = |&axis: &u8| is_sliver(x, length(axis));
    [1, 2].into_iter().find(suits).or([1, 2].into_iter().find(is_longer)).unwrap_or(0)
}

/// The same for groups that keep their size, and so are turned as a whole.
fn axis_within_groups(local: [u64; 3], best: u8, traits: &KernelTraits) -> u8 {
    let is_long = |&axis: &u8| local[usize::from(axis)] >= NARROW_PACKET;
    let axis = match local[0] < NARROWEST_GROUP {
        _ if traits.numbers_its_items => None,
        true if traits.cooperates => [1, 2].into_iter().find(is_long),
        // These are better dissolved.
        true => None,
        false => Some(best).filter(|axis| traits.axes.suit(*axis) && is_long(axis)),
    };
    axis.unwrap_or(0)
}

/// The local size of a launch, unless it is left to [`free`], and what code may assume about it.
fn settle(
    grid: &Grid,
    kernel: &KernelInfo,
    traits: &KernelTraits,
    threads: usize,
) -> (Option<[u64; 3]>, LocalSize) {
    if !traits.sees_groups {
        // A program's ranges change more than its local sizes, so only those say what will recur.
        // Ranges of whole packets need one of two variants, each with a single width.
        let recurs = grid.local.is_some_and(|[row, ..]| row.is_multiple_of(PACKET));
        let divides = |&packet: &u64| recurs && grid.global[0].is_multiple_of(packet);
        let packet = [WIDEST_PACKET, PACKET].into_iter().find(divides);
        return (None, packet.map_or(LocalSize::Any, |packet| LocalSize::RowsOf(packet as u32)));
    }
    let (local, worth_own_code) = match grid.local {
        Some(local) => (local, (0..3).all(|axis| grid.global[axis].is_multiple_of(local[axis]))),
        None => {
            let local = dividing(grid, kernel, threads);
            let is_hint = kernel.local_size_hint.map(widen) == Some(local);
            (local, is_hint || matches!(local, [PACKET | USUAL_ROW, 1, 1]))
        }
    };
    let exact = LocalSize::Exactly(local.map(|size| size as u32));
    (Some(local), if worth_own_code { exact } else { LocalSize::Any })
}

/// A local size that divides the range, for a kernel that can tell what it was given.
///
/// Nearly all ranges get one of two sizes, so that the code specialised for them is reused.
pub(crate) fn dividing(grid: &Grid, kernel: &KernelInfo, threads: usize) -> [u64; 3] {
    let most = kernel.max_local_size.map_or([MAX_GROUP_SIZE; 3], widen);
    let fits = |axis: usize, size: u64| {
        (1..=most[axis]).contains(&size) && grid.global[axis].is_multiple_of(size)
    };
    if let Some(hint) = kernel.local_size_hint.map(widen)
        && (0..3).all(|axis| fits(axis, hint[axis]))
        && hint.into_iter().fold(1, u64::saturating_mul) <= MAX_GROUP_SIZE
    {
        return hint;
    }
    let plenty = grid.items >= USUAL_ROW * GROUPS_PER_THREAD * threads as u64;
    let room = if plenty { USUAL_ROW } else { PACKET };
    let largest = |axis, room| (1..=room).rev().find(|&size| fits(axis, size)).unwrap_or(1);
    if let Some(row) = [room, PACKET].into_iter().find(|&row| fits(0, row)) {
        return [row, 1, 1];
    }
    let x = largest(0, room);
    let y = largest(1, room / x);
    [x, y, largest(2, room / (x * y))]
}

/// What the groups of a kernel that cannot tell should look like.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    /// The most work-items in x and y.
    pub(crate) most: [u64; 2],
    /// The work-items in x and y that the code runs at once.
    pub(crate) packet: [u64; 2],
    /// Whether the code counts on every row being whole packets.
    needs_whole_packets: bool,
    pub(crate) per_thread: u64,
}

impl Shape {
    /// Long rows let the processor fetch memory ahead. Tiles reuse what the row before has read.
    pub(crate) fn best(
        traits: &KernelTraits,
        packet_axis: u8,
        assumed: LocalSize,
        [width, rows]: [u8; 2],
    ) -> Self {
        let is_tile = rows > 1
            || traits.axes.cross()
            || (traits.loops && traits.axes.rows_share(packet_axis));
        let packet = [assumed.row_factor().max(width.into()), rows.into()].map(u64::from);
        let height = if rows > 1 { PANEL_HEIGHT } else { TILE_HEIGHT };
        let tile = match assumed {
            LocalSize::Any => [WIDEST_PACKET, height],
            _ => [packet[0], height],
        };
        Self {
            most: if is_tile { tile } else { [MAX_GROUP_SIZE; 2] },
            packet,
            needs_whole_packets: assumed != LocalSize::Any,
            // Rows that run together all take the same time.
            per_thread: if traits.loops && rows == 1 {
                LOOPING_GROUPS_PER_THREAD
            } else {
                GROUPS_PER_THREAD
            },
        }
    }
}

/// A local size for a kernel that cannot tell. The last group of a row may be smaller.
pub(crate) fn free(grid: &Grid, shape: Shape, item_bytes: u64, threads: usize) -> [u64; 3] {
    let ([width, height, depth], threads) = (grid.global, threads as u64);
    let [packet, rows] = shape.packet;
    // A few work-items that each do much are better spread over the threads than packed.
    let step = match grid.items / threads {
        _ if shape.needs_whole_packets => packet,
        share if share <= 2 || width < packet.min(NARROW_PACKET) => 1,
        share if share < packet => packet.min(NARROW_PACKET),
        _ => packet,
    };
    let share = grid.items / (shape.per_thread * threads);
    let room = share.min(items_in_cache(item_bytes)).clamp(step * rows, MAX_GROUP_SIZE);
    let widest = if height > 1 { shape.most[0] } else { room };
    let x = width.min(widest.min(room / rows) / step * step);
    let y = height.min(shape.most[1]).min(room / x / rows * rows);
    [x, y, if y == height { depth.min(room / (x * y)) } else { 1 }]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::NdRange;

    fn grid(global: &[usize]) -> Grid {
        NdRange::new(global).check(&KernelInfo::default()).unwrap()
    }

    #[test]
    fn code_is_specialised_only_for_sizes_that_will_recur() {
        let settled = |range: NdRange, sees_groups| {
            let kernel = KernelInfo::default();
            let traits = KernelTraits { sees_groups, ..KernelTraits::default() };
            settle(&range.check(&kernel).unwrap(), &kernel, &traits, 2)
        };
        let range = |global, local| NdRange::new(&[global]).with_local(&[local]);
        assert_eq!(
            settled(range(57, 19), true),
            (Some([19, 1, 1]), LocalSize::Exactly([19, 1, 1]))
        );
        assert_eq!(settled(range(58, 19), true), (Some([19, 1, 1]), LocalSize::Any));
        assert_eq!(settled(range(57, 19), false), (None, LocalSize::Any));
        assert_eq!(settled(range(128, 64), false), (None, LocalSize::RowsOf(32)));
        assert_eq!(settled(range(128, 16), false), (None, LocalSize::RowsOf(32)));
        assert_eq!(settled(range(80, 64), false), (None, LocalSize::RowsOf(16)));
        assert_eq!(settled(range(81, 64), false), (None, LocalSize::Any));
        assert_eq!(settled(NdRange::new(&[4096]), true).1, LocalSize::Exactly([64, 1, 1]));
        assert_eq!(settled(NdRange::new(&[1000]), true), (Some([10, 1, 1]), LocalSize::Any));
        assert_eq!(settled(NdRange::new(&[4096]), false), (None, LocalSize::Any));
    }

    #[test]
    fn common_ranges_share_one_size() {
        for global in [&[1024][..], &[4096], &[1 << 24], &[1920, 1080], &[64, 64, 64]] {
            assert_eq!(dividing(&grid(global), &KernelInfo::default(), 2), [64, 1, 1]);
        }
    }

    #[test]
    fn awkward_ranges_get_a_divisor() {
        let choose = |global| dividing(&grid(global), &KernelInfo::default(), 2);
        assert_eq!(choose(&[64]), [16, 1, 1]);
        assert_eq!(choose(&[2064]), [16, 1, 1]);
        assert_eq!(choose(&[100_000 + 50]), [58, 1, 1]);
        assert_eq!(choose(&[10_007]), [1, 1, 1]);
        assert_eq!(choose(&[3, 1000]), [3, 20, 1]);
    }

    #[test]
    fn hints_and_maxima_are_respected() {
        let hinted = KernelInfo { local_size_hint: Some([8, 8, 1]), ..KernelInfo::default() };
        assert_eq!(dividing(&grid(&[64, 64]), &hinted, 2), [8, 8, 1]);
        assert_eq!(dividing(&grid(&[64, 63]), &hinted, 2), [64, 1, 1]);
        let capped = KernelInfo { max_local_size: Some([8, 1, 1]), ..KernelInfo::default() };
        assert_eq!(dividing(&grid(&[64, 64]), &capped, 2), [8, 1, 1]);
    }

    #[test]
    fn a_few_long_work_items_are_spread_over_the_threads() {
        let traits = KernelTraits { loops: true, ..KernelTraits::default() };
        let split = |items, packet| {
            free(&grid(&[items]), Shape::best(&traits, 0, LocalSize::Any, [packet, 1]), 0, 2)[0]
        };
        assert_eq!([split(8, 1), split(4, 16), split(16, 16), split(64, 16)], [1, 1, 8, 16]);
    }

    #[test]
    fn narrow_groups_are_merged_unless_their_items_cooperate() {
        let dissolved = |global, local, cooperates| {
            let kernel = KernelInfo::default();
            let grid = NdRange::new(&[global]).with_local(&[local]).check(&kernel).unwrap();
            let traits = KernelTraits { sees_groups: true, cooperates, ..KernelTraits::default() };
            arrange(&grid, &kernel, &traits, 2, true).1.dissolved
        };
        assert_eq!(dissolved(64, 2, false), Some([2, 1, 1]));
        assert_eq!(
            [dissolved(64, 2, true), dissolved(63, 2, false), dissolved(64, 8, false)],
            [None; 3]
        );
    }

    #[test]
    fn a_narrow_group_that_cooperates_is_turned_unless_it_numbers_its_items() {
        let arranged = |local: [usize; 3], numbers_its_items| {
            let (kernel, traits) = (KernelInfo::default(), KernelTraits::default());
            let grid = NdRange::new(&[64; 3]).with_local(&local).check(&kernel).unwrap();
            let traits =
                KernelTraits { sees_groups: true, cooperates: true, numbers_its_items, ..traits };
            let (local, assumptions) = arrange(&grid, &kernel, &traits, 2, true);
            (local.unwrap(), assumptions.packet_axis)
        };
        assert_eq!(arranged([1, 64, 1], false), ([64, 1, 1], 1));
        assert_eq!(arranged([2, 2, 16], false), ([16, 2, 2], 2));
        assert_eq!(arranged([1, 64, 1], true), ([1, 64, 1], 0));
        assert_eq!(arranged([4, 16, 1], false), ([4, 16, 1], 0));
    }

    #[test]
    fn a_free_split_is_wide_and_within_its_budget() {
        let rows = Shape::best(&KernelTraits::default(), 0, LocalSize::Any, [32, 1]);
        assert_eq!(free(&grid(&[10_007]), rows, 0, 2), [608, 1, 1]);
        assert_eq!(free(&grid(&[1 << 24]), rows, 0, 2), [4096, 1, 1]);
        assert_eq!(free(&grid(&[1 << 24]), rows, 1 << 20, 2), [32, 1, 1]);
        assert_eq!(free(&grid(&[3, 1000]), rows, 0, 2), [3, 62, 1]);
        assert_eq!(free(&grid(&[1]), rows, 0, 64), [1, 1, 1]);
        let tiles = Shape { most: [16, 16], packet: [16, 1], ..rows };
        assert_eq!(free(&grid(&[512, 512, 4]), tiles, 0, 2), [16, 16, 1]);
        assert_eq!(free(&grid(&[1 << 24]), tiles, 0, 2), [4096, 1, 1]);
    }
}
