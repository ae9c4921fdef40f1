//! Small launches of the kernels in `bench/kernels`, with results from plain Rust.

use bytemuck::Pod;

use super::cases::{Case, Expected};
use super::{Input, buffer, local, value, zeros};

/// Makes a launch whose groups are this wide, if the kernel leaves a choice.
type Maker = fn(usize) -> Launch;

pub const KERNELS: [(&str, Maker); 16] = [
    ("arx_hash", arx_hash),
    ("black_scholes", black_scholes),
    ("convolve", convolve),
    ("gemm_naive", gemm_naive),
    ("gemm_tiled", gemm_tiled),
    ("heat_step", heat_step),
    ("histogram", histogram),
    ("mandelbrot", mandelbrot),
    ("nbody", nbody),
    ("nearest_centre", nearest_centre),
    ("prefix_sum", prefix_sum),
    ("saxpy", saxpy),
    ("sparse_matvec", sparse_matvec),
    ("tone_map", tone_map),
    ("transpose", transpose),
    ("tree_reduce", tree_reduce),
];

/// The launches of a kernel: with rows that every width divides, and with rows that none does.
pub fn cases(kernel: &str) -> Vec<Case> {
    let (_, make) = KERNELS.iter().find(|(name, _)| *name == kernel).unwrap();
    let case = |Launch(global, local, inputs, expected)| Case {
        kernel: kernel.to_owned(),
        global,
        local,
        inputs,
        expected: vec![expected],
    };
    let mut cases: Vec<_> = [32, 19, 3].map(make).map(case).into();
    cases.dedup_by(|next, last| next.local == last.local);
    cases
}

/// The global and local size, the arguments, and the position and contents of the result.
pub struct Launch(Vec<usize>, Vec<usize>, Vec<Input>, (usize, Expected));

fn floats(count: usize, low: f32, high: f32, seed: u64) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| low + (high - low) * random.f32()).collect()
}

fn below(count: usize, limit: u32, seed: u64) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| random.u32(..limit)).collect()
}

fn bytes(count: usize, seed: u64) -> Vec<u8> {
    below(count, 256, seed).into_iter().map(|byte| byte as u8).collect()
}

fn int(number: usize) -> Input {
    value(number as i32)
}

fn exactly<T: Pod>(results: impl IntoIterator<Item = T>) -> Expected {
    Expected::Bytes(bytemuck::cast_slice(&Vec::from_iter(results)).to_vec())
}

fn about(results: impl IntoIterator<Item = f64>) -> Expected {
    Expected::Floats(results.into_iter().collect(), 2e-5)
}

fn grid(width: usize, height: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..height).flat_map(move |y| (0..width).map(move |x| (x, y)))
}

fn arx_hash(row: usize) -> Launch {
    let (n, seed, rounds) = (2 * row, 0x9e37_79b9_u32, 3);
    let digest = |id: u32| {
        let mut s: [u32; 8] =
            std::array::from_fn(|i| seed.wrapping_mul(i as u32 + 1).wrapping_add(id));
        let quarters = [[0, 2, 4, 6], [1, 3, 5, 7], [0, 3, 4, 7], [1, 2, 5, 6]];
        for [a, b, c, d] in quarters.repeat(rounds) {
            for (sum, addend, mixed, turn) in
                [(a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7)]
            {
                s[sum] = s[sum].wrapping_add(s[addend]);
                s[mixed] = (s[mixed] ^ s[sum]).rotate_left(turn);
            }
        }
        s.into_iter().fold(0, |all, word| all ^ word)
    };
    let inputs = vec![zeros::<u32>(n), value(seed), int(rounds)];
    Launch(vec![n], vec![row], inputs, (0, exactly((0..n as u32).map(digest))))
}

fn black_scholes(row: usize) -> Launch {
    let (n, rate, volatility) = (2 * row, 0.02, 0.3);
    let (spot, strike, years) =
        (floats(n, 5.0, 30.0, 1), floats(n, 1.0, 100.0, 2), floats(n, 0.25, 10.0, 3));
    let cdf = |d: f64| {
        let k = 1.0 / (1.0 + 0.2316419 * d.abs());
        let terms = [1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.31938153];
        let tail = 0.39894228
            * (-0.5 * d * d).exp()
            * terms.iter().fold(0.0, |sum, term| (sum + term) * k);
        if d > 0.0 { 1.0 - tail } else { tail }
    };
    let call = about((0..n).map(|i| {
        let [s, k, t] = [spot[i], strike[i], years[i]].map(f64::from);
        let spread = volatility * t.sqrt();
        let d1 = ((s / k).ln() + (rate + 0.5 * volatility * volatility) * t) / spread;
        s * cdf(d1) - k * (-rate * t).exp() * cdf(d1 - spread)
    }));
    let inputs = vec![
        buffer(&spot),
        buffer(&strike),
        buffer(&years),
        zeros::<f32>(n),
        value(rate as f32),
        value(volatility as f32),
    ];
    Launch(vec![n], vec![row], inputs, (3, call))
}

fn convolve(row: usize) -> Launch {
    let (width, height) = (2 * row, 4);
    let (image, weights) = (floats(width * height, 0.0, 1.0, 1), floats(25, 0.0, 1.0, 2));
    let out = about(grid(width, height).map(|(x, y)| {
        let clamp = |at: usize, size: usize| at.saturating_sub(2).min(size - 1);
        let tap =
            |(i, j)| weights[j * 5 + i] * image[clamp(y + j, height) * width + clamp(x + i, width)];
        grid(5, 5).map(tap).map(f64::from).sum()
    }));
    let inputs = vec![
        buffer(&image),
        buffer(&weights),
        zeros::<f32>(image.len()),
        int(width),
        int(height),
        int(2),
    ];
    Launch(vec![width, height], vec![row, 2], inputs, (2, out))
}

fn gemm(n: usize, local_size: [usize; 2]) -> Launch {
    let (a, b) = (floats(n * n, -1.0, 1.0, 1), floats(n * n, -1.0, 1.0, 2));
    let c = about(
        grid(n, n).map(|(x, y)| (0..n).map(|k| f64::from(a[y * n + k] * b[k * n + x])).sum()),
    );
    Launch(
        vec![n, n],
        local_size.into(),
        vec![buffer(&a), buffer(&b), zeros::<f32>(n * n), int(n)],
        (2, c),
    )
}

fn gemm_naive(row: usize) -> Launch {
    gemm(row, [row, 1])
}

fn gemm_tiled(_: usize) -> Launch {
    gemm(32, [16, 16])
}

fn heat_step(row: usize) -> Launch {
    let (width, height) = (2 * row, 6);
    let heat: Vec<f64> = floats(width * height, 0.0, 1.0, 1).into_iter().map(f64::from).collect();
    let next = grid(width, height).map(|(x, y)| {
        let at = y * width + x;
        if x == 0 || y == 0 || x == width - 1 || y == height - 1 {
            return 0.0;
        }
        heat[at]
            + 0.2
                * (heat[at - 1] + heat[at + 1] + heat[at - width] + heat[at + width]
                    - 4.0 * heat[at])
    });
    let inputs = vec![buffer(&heat), zeros::<f64>(heat.len()), int(width), int(height)];
    Launch(vec![width, height], vec![row, 3], inputs, (1, Expected::Doubles(next.collect(), 1e-14)))
}

fn histogram(_: usize) -> Launch {
    let data = bytes(3001, 1);
    let bins = (0..=255).map(|bin| data.iter().filter(|&&byte| byte == bin).count() as u32);
    Launch(
        vec![768],
        vec![256],
        vec![buffer(&data), zeros::<u32>(256), int(data.len())],
        (1, exactly(bins)),
    )
}

/// The limit is low enough that fused and unfused arithmetic leave at the same step.
fn mandelbrot(row: usize) -> Launch {
    let (width, height, limit) = (2 * row, 6, 20);
    let steps = grid(width, height).map(|(x, y)| {
        let cr = -2.0 + 2.8 * x as f32 / width as f32;
        let ci = -1.2 + 2.4 * y as f32 / height as f32;
        let next = |&(zr, zi): &(f32, f32)| Some((zr * zr - zi * zi + cr, 2.0 * zr * zi + ci));
        let orbit = std::iter::successors(Some((0.0, 0.0)), next).take(limit);
        orbit.take_while(|(zr, zi)| zr * zr + zi * zi <= 4.0).count() as i32
    });
    let inputs = vec![zeros::<i32>(width * height), int(width), int(height), int(limit)];
    Launch(vec![width, height], vec![row, 2], inputs, (0, exactly(steps)))
}

fn nbody(row: usize) -> Launch {
    let n = 2 * row;
    let bodies = floats(4 * n, 0.0, 1.0, 1);
    let pull = |me: &[f32], other: &[f32], axis: usize| {
        let d = [0, 1, 2].map(|axis| f64::from(other[axis] - me[axis]));
        let squared = d.iter().map(|d| d * d).sum::<f64>() + 0.01;
        d.get(axis).map_or(0.0, |d| d * f64::from(other[3]) * squared.powf(-1.5))
    };
    let total = |(axis, i): (usize, usize)| {
        bodies.chunks(4).map(|other| pull(&bodies[4 * i..], other, axis)).sum()
    };
    let inputs = vec![buffer(&bodies), zeros::<f32>(4 * n), int(n)];
    Launch(vec![n], vec![row], inputs, (1, Expected::Floats(grid(4, n).map(total).collect(), 1e-4)))
}

fn nearest_centre(row: usize) -> Launch {
    let (n, features, clusters) = (2 * row, 5, 7);
    let (points, centres) =
        (floats(n * features, 0.0, 1.0, 1), floats(clusters * features, 0.0, 1.0, 2));
    let distance = |i: usize, c: usize| -> f32 {
        (0..features).map(|f| (points[f * n + i] - centres[c * features + f]).powi(2)).sum()
    };
    let nearest = |i| {
        (0..clusters).min_by(|&a, &b| distance(i, a).total_cmp(&distance(i, b))).unwrap() as i32
    };
    let inputs = vec![
        buffer(&points),
        buffer(&centres),
        zeros::<i32>(n),
        int(n),
        int(features),
        int(clusters),
    ];
    Launch(vec![n], vec![row], inputs, (2, exactly((0..n).map(nearest))))
}

fn prefix_sum(row: usize) -> Launch {
    let n = 3 * row;
    let data = below(n, 100, 1);
    let sums = exactly((0..n).map(|i| data[i / row * row..=i].iter().sum::<u32>()));
    Launch(vec![n], vec![row], vec![buffer(&data), zeros::<u32>(n), local(4 * row)], (1, sums))
}

fn saxpy(row: usize) -> Launch {
    let n = 3 * row - 2;
    let (x, y) = (floats(n, -1.0, 1.0, 1), floats(n, -1.0, 1.0, 2));
    let out = about(x.iter().zip(&y).map(|(x, y)| f64::from(2.5 * x + y)));
    let inputs = vec![buffer(&x), buffer(&y), zeros::<f32>(n), value(2.5f32), int(n)];
    Launch(vec![3 * row], vec![row], inputs, (2, out))
}

fn sparse_matvec(row: usize) -> Launch {
    let n = 2 * row;
    let lengths = below(n, 12, 1);
    let starts: Vec<u32> = (0..=n).map(|i| lengths[..i].iter().sum()).collect();
    let entries = starts[n] as usize;
    let (columns, values, x) =
        (below(entries, n as u32, 2), floats(entries, 0.0, 1.0, 3), floats(n, 0.0, 1.0, 4));
    let term = |at: u32| f64::from(values[at as usize] * x[columns[at as usize] as usize]);
    let y = about(starts.windows(2).map(|ends| (ends[0]..ends[1]).map(term).sum()));
    let inputs =
        vec![buffer(&starts), buffer(&columns), buffer(&values), buffer(&x), zeros::<f32>(n)];
    Launch(vec![n], vec![row], inputs, (4, y))
}

fn tone_map(row: usize) -> Launch {
    let (n, gamma) = (2 * row, 0.4545);
    let pixels = bytes(4 * n, 1);
    let mapped = pixels.iter().enumerate().map(|(at, &byte)| {
        let level = f64::from(byte) / 255.0;
        (if at % 4 == 3 { level } else { level.powf(gamma) * 1.1 } * 255.0).round() as u8
    });
    let inputs = vec![buffer(&pixels), zeros::<u8>(4 * n), value(gamma as f32)];
    Launch(vec![n], vec![row], inputs, (1, Expected::RoundedBytes(mapped.collect())))
}

fn transpose(_: usize) -> Launch {
    let n = 32;
    let matrix = floats(n * n, 0.0, 1.0, 1);
    let turned = exactly(grid(n, n).map(|(x, y)| matrix[x * n + y]));
    Launch(
        vec![n, n],
        vec![16, 16],
        vec![buffer(&matrix), zeros::<f32>(n * n), int(n)],
        (1, turned),
    )
}

/// Halving an odd span drops an element, so the reference halves too.
fn tree_reduce(row: usize) -> Launch {
    let data = floats(3 * row, 0.0, 1.0, 1);
    let sums = exactly(data.chunks(row).map(|group| {
        let mut sums = group.to_vec();
        while sums.len() > 1 {
            let span = sums.len() / 2;
            sums = (0..span).map(|i| sums[i] + sums[i + span]).collect();
        }
        sums[0]
    }));
    Launch(
        vec![3 * row],
        vec![row],
        vec![buffer(&data), zeros::<f32>(3), local(4 * row)],
        (1, sums),
    )
}
