//! Vectorised maths functions against the system's scalar libm: `cargo bench --bench maths`.

use std::hint::black_box;
use std::ops::Range;
use std::time::Instant;

use spirlift::ir::Module;
use spirlift::typed::{self, F32};
use spirlift::{Arg, NdRange, Options, Program, Result};

/// Few enough to stay in the cache, and enough to hide the cost of a launch.
const ELEMENTS: usize = 1 << 14;
const REPEATS: usize = 200;

fn nanoseconds_each(mut action: impl FnMut() -> Result<()>) -> Result<f64> {
    let mut best = f64::INFINITY;
    for _ in 0..REPEATS {
        let start = Instant::now();
        action()?;
        best = best.min(start.elapsed().as_secs_f64());
    }
    Ok(best * 1e9 / ELEMENTS as f64)
}

/// Prints one row. Rust's float methods, which `libm` uses, call the system's library.
#[expect(unsafe_code, reason = "it calls compiled kernels")]
fn compare(
    name: &str,
    operands: Range<f32>,
    builtin: for<'e> fn(F32<'e>, F32<'e>) -> F32<'e>,
    libm: impl Fn(f32, f32) -> f32,
) -> Result<()> {
    let mut module = Module::default();
    typed::kernel::<(*const f32, *const f32, *mut f32)>(&mut module, name, |e, (x, y, out)| {
        let id = e.global_id(0);
        out.at(id).store(builtin(x.at(id).load(), y.at(id).load()));
    });
    let kernel = Program::from_ir(module, &Options::new().threads(1))?.kernel(name)?;

    let mut random = fastrand::Rng::with_seed(1);
    let [x, y] = [operands, -8.0..8.0].map(|Range { start, end }| {
        (0..ELEMENTS).map(|_| start + (end - start) * random.f32()).collect::<Vec<_>>()
    });
    let (mut ours, mut theirs) = (vec![0.0f32; ELEMENTS], vec![0.0f32; ELEMENTS]);
    let vector = nanoseconds_each(|| {
        let args = &mut [Arg::input(&x), Arg::input(&y), Arg::buffer(&mut ours)];
        // SAFETY: each work-item touches its own element of each buffer.
        unsafe { kernel.launch(&NdRange::new(&[ELEMENTS]), args) }
    })?;
    let scalar = nanoseconds_each(|| {
        for ((out, &x), &y) in black_box(&mut theirs).iter_mut().zip(&x).zip(&y) {
            *out = libm(x, y);
        }
        Ok(())
    })?;
    let agree = |(a, b): (&f32, &f32)| a.to_bits().abs_diff(b.to_bits()) <= 16;
    assert!(ours.iter().zip(&theirs).all(agree), "the results of {name} differ");
    println!("{name:12}{scalar:8.2}{vector:10.2}{:8.1}", scalar / vector);
    Ok(())
}

fn main() -> Result<()> {
    println!("{:12}{:>8}{:>10}{:>8}", "ns a float", "libm", "spirlift", "gain");
    compare("exp", -20.0..20.0, |x, _| x.exp(), |x, _| x.exp())?;
    compare("log", 0.001..1000.0, |x, _| x.ln(), |x, _| x.ln())?;
    compare("sin", -10.0..10.0, |x, _| x.sin(), |x, _| x.sin())?;
    compare("cos", -10.0..10.0, |x, _| x.cos(), |x, _| x.cos())?;
    compare("pow", 0.01..100.0, |x, y| x.powf(y), f32::powf)
}
