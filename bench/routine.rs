//! How long the typed builder takes to give a callable routine: `cargo bench --bench routine`.

use std::time::Instant;

use spirlift::Result;
use spirlift::ir::Module;
use spirlift::typed::{self, Emitter, Ptr, Routine};

const REPEATS: usize = 201;

type Signature = (*mut i16, *const i16);

/// A loop over a filter with this many taps. Each is six instructions that no pass can remove.
fn filter<'e>(e: &'e Emitter, (out, samples): (Ptr<'e, i16>, Ptr<'e, i16>), taps: i32) {
    e.for_each(0, e.constant(4096i64), 8, |index| {
        let window = samples.at(index);
        let sum = (1..=taps).fold(window.load_lanes(8), |sum, tap| {
            let weighted = window.offset(tap.into()).load_lanes(8) * (2 * tap + 1);
            (sum >> 1).saturating_add(weighted).max(-1000 - tap)
        });
        out.at(index).store(sum);
    });
}

fn instructions(taps: i32) -> usize {
    let mut module = Module::default();
    let id = typed::function::<Signature, ()>(&mut module, "f", |e, args| filter(e, args, taps));
    module[id].blocks().map(|block| module[id][block].insts.len()).sum()
}

fn main() -> Result<()> {
    println!("{:>12}{:>12}{:>12}", "instructions", "first, µs", "median, µs");
    for taps in [15, 1, 165] {
        let mut times = Vec::new();
        for _ in 0..REPEATS {
            let start = Instant::now();
            let _routine = Routine::<Signature>::new(|e, args| filter(e, args, taps))?;
            times.push(start.elapsed().as_micros());
        }
        let first = times[0];
        times.sort_unstable();
        println!("{:12}{first:12}{:12}", instructions(taps), times[REPEATS / 2]);
    }
    Ok(())
}
