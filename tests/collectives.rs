//! Work-group and sub-group collectives give the right values in every mode, in groups of any shape.

mod common;

use common::{Everywhere, MODES, buffer, zeros};
use spirlift::{NdRange, SUB_GROUP_SIZE, Source, SourceOptions};

type Row = [i32; 8];

/// Global and local sizes. Some groups are smaller than others, and some sub-groups span rows.
const RANGES: [([usize; 2], [usize; 2]); 5] =
    [([3, 1], [1, 1]), ([64, 1], [32, 1]), ([45, 1], [19, 1]), ([10, 6], [5, 3]), ([7, 5], [4, 4])];

/// The global linear ids of each group's items, in order of linear local id.
fn groups([width, height]: [usize; 2], [across, down]: [usize; 2]) -> Vec<Vec<usize>> {
    let corners =
        (0..height).step_by(down).flat_map(|y| (0..width).step_by(across).map(move |x| (x, y)));
    let items = |(x, y): (usize, usize)| {
        let row = |y| (x..width.min(x + across)).map(move |x| y * width + x);
        (y..height.min(y + down)).flat_map(row).collect()
    };
    corners.map(items).collect()
}

/// `expected` gives the rows for the inputs of `team` items, or of a whole group.
fn check(kernel: &str, team: usize, expected: fn(&[i32]) -> Vec<Row>) {
    for producer in ["O0", "clang15-O0"] {
        let everywhere = Everywhere::new(&format!("collectives/collectives.{producer}"));
        for (global, local) in RANGES {
            let inputs: Vec<i32> =
                (0..(global[0] * global[1]) as i32).map(|i| i * i * 37 % 97 - 48).collect();
            let args = [buffer(&inputs), zeros::<Row>(inputs.len())];
            let range = NdRange::new(&global).with_local(&local);
            let rows = everywhere.run(kernel, &range, &args).buffer::<Row>(1);
            for items in groups(global, local).iter().flat_map(|group| group.chunks(team)) {
                let (given, found): (Vec<_>, Vec<_>) =
                    items.iter().map(|&i| (inputs[i], rows[i])).unzip();
                assert_eq!(found, expected(&given), "{producer}, {range:?}, items {items:?}");
            }
        }
    }
}

fn sum(values: &[i32]) -> i32 {
    values.iter().sum()
}

fn least(values: &[i32]) -> i32 {
    values.iter().copied().fold(i32::MAX, i32::min)
}

fn most(values: &[i32]) -> i32 {
    values.iter().copied().fold(i32::MIN, i32::max)
}

#[test]
fn work_group_collectives() {
    check("whole_group", usize::MAX, |xs| {
        let turn =
            |xs: Vec<i32>, _| (0..xs.len()).map(|i| sum(&xs[..=i]) % 100 + least(&xs)).collect();
        let looped = (0..3).fold(xs.to_vec(), turn);
        let votes = i32::from(most(xs) > 40) + 2 * i32::from(least(xs) > -45);
        let last = xs[xs.len() - 1];
        let row =
            |i| [sum(xs), least(&xs[..=i]), sum(&xs[..i]), most(xs), last, votes, looped[i], 0];
        (0..xs.len()).map(row).collect()
    });
}

#[test]
fn sub_group_collectives() {
    check("sub_groups", SUB_GROUP_SIZE, |xs| {
        let size = xs.len();
        let ballot: i32 = (0..size).filter(|&i| xs[i] & 1 == 0 && xs[i] > 0).map(|i| 1 << i).sum();
        let in_turn =
            |turn: i32| (xs.iter().filter(|&x| turn < x & 3).count() as i32) << (4 * turn);
        let row = |i: usize| {
            let cluster = xs[i / 4 * 4..].iter().take(4).fold(0, |bits, x| bits ^ x);
            let odd = xs[..=i].iter().filter(|&x| x & 1 == 1).sum();
            let branched = if xs[i] & 1 == 1 { odd } else { ballot };
            let looped = (0..xs[i] & 3).map(in_turn).sum();
            [
                sum(xs),
                most(&xs[..i]),
                xs[size - 1],
                xs[(i + 3) % size],
                cluster,
                branched,
                looped,
                0,
            ]
        };
        (0..size).map(row).collect()
    });
}

#[test]
fn a_scan_keeps_its_order_beside_loads_that_rows_share() {
    let text = "kernel void k(global const int *in, global int *out) {
        int x = get_global_id(0), y = get_global_id(1);
        int before = work_group_scan_exclusive_add(1), sum = 0;
        for (int k = 0; k < 40; k++) sum += in[y * 40 + k] * in[k * 64 + x];
        out[y * 64 + x] = before + sum;
    }";
    let options = SourceOptions::parse("-cl-std=CL3.0").unwrap();
    let compiled = Source::from_text(text).compile(&options).unwrap();
    let range = NdRange::new(&[64, 4]).with_local(&[64, 4]);
    for mode in MODES {
        let args = [buffer(&[1i32; 40 * 64]), zeros::<i32>(256)];
        let outcome = mode.run(&mode.program(compiled.spirv()), "k", &range, &args).unwrap();
        assert_eq!(outcome.buffer::<i32>(1), Vec::from_iter(40..296), "{mode:?}");
    }
}
