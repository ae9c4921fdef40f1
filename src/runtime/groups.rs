//! Divides a range into work-groups when the runtime is free to.
//!
//! Code is vectorised along x, so a good group is a whole number of packets wide. It is also small
//! enough that every thread gets several.

use super::range::{Grid, widen};
use super::traits::KernelTraits;
use crate::abi::MAX_GROUP_SIZE;
use crate::ir::KernelInfo;
use crate::passes::LocalSize;

/// Rows that are a multiple of this leave no work-item to narrow code.
const PACKET: u64 = 16;

const GROUPS_PER_THREAD: u64 = 8;

/// The row that a kernel that sees its groups gets whenever the range allows.
const USUAL_ROW: u64 = 64;

/// The most per-item scratch memory that a free split asks of a thread: a part of its cache.
const SCRATCH_BUDGET: u64 = 256 << 10;

/// The local size of a launch, unless it is left to [`free`], and what code may assume about it.
pub(super) fn settle(
    grid: &Grid,
    kernel: &KernelInfo,
    traits: &KernelTraits,
    threads: usize,
) -> (Option<[u64; 3]>, LocalSize) {
    let (local, worth_own_code) = match grid.local {
        // Narrow groups suit a GPU. If the kernel cannot tell, it gets wider ones.
        Some([row, ..]) if !traits.sees_groups && !row.is_multiple_of(PACKET) => {
            return (None, LocalSize::Any);
        }
        None if !traits.sees_groups => return (None, LocalSize::Any),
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
pub(super) fn dividing(grid: &Grid, kernel: &KernelInfo, threads: usize) -> [u64; 3] {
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

/// A local size for a kernel that cannot tell. The last group of a row may be smaller.
pub(super) fn free(grid: &Grid, item_bytes: u64, threads: usize) -> [u64; 3] {
    let share = grid.items / (GROUPS_PER_THREAD * threads as u64);
    let room = share.min(SCRATCH_BUDGET / item_bytes.max(1)).clamp(PACKET, MAX_GROUP_SIZE);
    let x = grid.global[0].min(room / PACKET * PACKET);
    let y = grid.global[1].min(room / x);
    [x, y, grid.global[2].min(room / (x * y))]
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
            let traits =
                KernelTraits { sees_groups, follows_pointers: false, loops: false, size: 1 };
            settle(&range.check(&kernel).unwrap(), &kernel, &traits, 2)
        };
        let range = |global, local| NdRange::new(&[global]).with_local(&[local]);
        assert_eq!(
            settled(range(57, 19), true),
            (Some([19, 1, 1]), LocalSize::Exactly([19, 1, 1]))
        );
        assert_eq!(settled(range(58, 19), true), (Some([19, 1, 1]), LocalSize::Any));
        assert_eq!(settled(range(57, 19), false), (None, LocalSize::Any));
        assert_eq!(
            settled(range(64, 32), false),
            (Some([32, 1, 1]), LocalSize::Exactly([32, 1, 1]))
        );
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
    fn a_free_split_is_wide_and_within_its_budget() {
        assert_eq!(free(&grid(&[10_007]), 0, 2), [624, 1, 1]);
        assert_eq!(free(&grid(&[1 << 24]), 0, 2), [4096, 1, 1]);
        assert_eq!(free(&grid(&[1 << 24]), 1 << 20, 2), [16, 1, 1]);
        assert_eq!(free(&grid(&[3, 1000]), 0, 2), [3, 62, 1]);
        assert_eq!(free(&grid(&[1]), 0, 64), [1, 1, 1]);
    }
}
