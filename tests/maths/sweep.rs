//! Measures the worst error of the maths functions, and prints the table in `docs/builtins.md`.

#[expect(dead_code, reason = "the tests use the rest")]
mod format;
mod functions;
mod probe;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use format::Format;
use functions::{Function, Shape};
use probe::{NATIVE, Probe, Worst};

const BATCH: u64 = 1 << 16;

/// Measures the maths functions on every half and float, or on samples if they take two operands.
#[derive(Parser)]
struct Sweep {
    /// The functions to measure [default: all]
    names: Vec<String>,
    /// Take only every Nth float
    #[arg(long, default_value_t = 1, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    stride: u16,
    /// How many pairs of operands to try, in units of 65,536
    #[arg(long, default_value_t = 1024, value_name = "N")]
    batches: u64,
    /// Doubles and their results, from scripts/reference.py
    #[arg(long, default_value = "tests/fixtures/maths/double.txt", value_name = "FILE")]
    doubles: PathBuf,
}

impl Sweep {
    fn measure(&self, function: &Function, format: Format) -> Worst {
        let probe = Probe::new(function, format, NATIVE);
        let unary =
            matches!(function.shape, Shape::Unary | Shape::ToInt) && format != Format::Double;
        let stride = if format == Format::Float { self.stride.into() } else { 1 };
        let batches =
            if unary { (1u64 << format.bits()).div_ceil(stride * BATCH) } else { self.batches };
        let mut random = fastrand::Rng::with_seed(7);
        let each = (0..batches).map(|batch| {
            let case = |index: u64| match unary {
                true => [format.decode(index * stride), 0.0],
                false => function.sample(format, &mut random),
            };
            let cases: Vec<_> = (batch * BATCH..(batch + 1) * BATCH).map(case).collect();
            Worst::of(function, format, &probe, &cases)
        });
        each.fold(Worst::default(), Worst::max)
    }
}

fn main() -> std::io::Result<ExitCode> {
    let sweep = Sweep::parse();
    let doubles = std::fs::read_to_string(&sweep.doubles)?;
    let chosen = match &sweep.names[..] {
        [] => functions::all(),
        names => names.iter().map(|name| Function::named(name)).collect(),
    };
    let mut outcome = ExitCode::SUCCESS;
    println!(
        "| Function | Limit, half | half | Limit | float | double |\n|---|--:|--:|--:|--:|--:|"
    );
    for function in &chosen {
        let worst = format::FORMATS.map(|format| {
            let worst = match format {
                Format::Double if function.limits[1] > 0 => {
                    Worst::against_table(function, &doubles)
                }
                _ => sweep.measure(function, format),
            };
            if worst.error > function.limit(format) {
                eprintln!("{} on {format:?} is off by {worst}", function.name);
                outcome = ExitCode::FAILURE;
            }
            worst.error
        });
        let (Function { name, limits: [narrow, wide], .. }, [half, float, double]) =
            (function, worst);
        println!("| `{name}` | {narrow} | {half:.2} | {wide} | {float:.2} | {double:.2} |");
    }
    Ok(outcome)
}
