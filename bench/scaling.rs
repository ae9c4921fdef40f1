//! What vectors and threads gain, and what compiling costs: `cargo bench --bench scaling`.

use std::time::{Duration, Instant};

use spirlift::{Arg, NdRange, Object, ObjectOptions, Options, Program, Result};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/bench");
const REPEATS: usize = 15;

/// A kernel's range, its buffers of floats, and the numbers that follow them as arguments.
struct Workload {
    kernel: &'static str,
    range: NdRange,
    buffer_lengths: Vec<usize>,
    scalars: Vec<Scalar>,
}

#[derive(Clone, Copy)]
enum Scalar {
    Int(i32),
    Float(f32),
}

fn workloads() -> [Workload; 4] {
    use Scalar::{Float, Int};
    let square = |side| NdRange::new(&[side, side]).with_local(&[16, 16]);
    let line = |length, group| NdRange::new(&[length]).with_local(&[group]);
    let workload = |kernel, range, buffer_lengths, scalars| Workload {
        kernel,
        range,
        buffer_lengths,
        scalars,
    };
    [
        workload("mandelbrot", square(1024), vec![1 << 20], vec![Int(1024), Int(1024), Int(256)]),
        workload("nbody", line(4096, 64), vec![4 * 4096; 2], vec![Int(4096)]),
        workload(
            "black_scholes",
            line(1 << 21, 256),
            vec![1 << 21; 4],
            vec![Float(0.02), Float(0.3)],
        ),
        workload("gemm_naive", square(528), vec![528 * 528; 3], vec![Int(528)]),
    ]
}

fn spirv(kernel: &str) -> Vec<u8> {
    std::fs::read(format!("{FIXTURES}/{kernel}.O2.spv"))
        .expect("the fixtures are in the repository")
}

fn best_of(mut action: impl FnMut() -> Result<()>) -> Result<f64> {
    let mut best = Duration::MAX;
    for _ in 0..REPEATS {
        let start = Instant::now();
        action()?;
        best = best.min(start.elapsed());
    }
    Ok(best.as_secs_f64() * 1e3)
}

#[expect(unsafe_code, reason = "it calls compiled kernels")]
fn run_time(work: &Workload, options: &Options) -> Result<f64> {
    let kernel = Program::link(&[&spirv(work.kernel)], options)?.kernel(work.kernel)?;
    let mut random = fastrand::Rng::with_seed(1);
    let mut fill = |&length: &usize| (0..length).map(|_| 1.0 + random.f32()).collect();
    let mut buffers: Vec<Vec<f32>> = work.buffer_lengths.iter().map(&mut fill).collect();
    let scalars = work.scalars.iter().map(|&scalar| match scalar {
        Scalar::Int(number) => Arg::value(number),
        Scalar::Float(number) => Arg::value(number),
    });
    let mut args: Vec<_> =
        buffers.iter_mut().map(|buffer| Arg::buffer(buffer)).chain(scalars).collect();
    // SAFETY: each workload's buffers are as long as its kernel's range and arguments need.
    best_of(|| unsafe { kernel.launch(&work.range, &mut args) })
}

fn print_compile_times() -> Result<()> {
    let files = std::fs::read_dir(FIXTURES).expect("the fixtures are in the repository");
    let names = files.filter_map(|file| {
        Some(file.ok()?.file_name().to_str()?.strip_suffix(".O2.spv")?.to_owned())
    });
    println!("{:16}{:>14}", "kernel", "to object, ms");
    for kernel in names.collect::<std::collections::BTreeSet<_>>() {
        let bytes = spirv(&kernel);
        println!(
            "{kernel:16}{:14.2}",
            best_of(|| Object::new(&Program::new(&bytes)?, &ObjectOptions::new()).map(drop))?
        );
    }
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    println!(
        "peak memory after compiling them all: {}\n",
        peak.map_or("not known here", str::trim)
    );
    Ok(())
}

fn main() -> Result<()> {
    print_compile_times()?;
    println!(
        "{:16}{:>12}{:>12}{:>7}{:>12}{:>7}",
        "ms", "width 1", "vectorised", "gain", "2 threads", "gain"
    );
    for work in workloads() {
        let scalar = run_time(&work, &Options::new().threads(1).width(1))?;
        let vector = run_time(&work, &Options::new().threads(1))?;
        let threaded = run_time(&work, &Options::new().threads(2))?;
        println!(
            "{:16}{scalar:12.2}{vector:12.2}{:7.2}{threaded:12.2}{:7.2}",
            work.kernel,
            scalar / vector,
            vector / threaded
        );
    }
    Ok(())
}
