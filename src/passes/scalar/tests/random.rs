//! Random functions must compute the same after every pass, in any order of passes.

use fastrand::Rng;

use super::generate::{self, BUFFER_BYTES, Style};
use crate::interpret::{Argument, Interpreter};
use crate::ir::{FuncId, Module};
use crate::passes::{Pass, scalar};
use crate::pipeline::{Pipeline, table};
use crate::testing::context;

/// Runs the function on a few inputs, once with both of its pointers into one buffer.
fn outcomes(module: &Module, function: FuncId) -> crate::Result<Vec<Vec<u8>>> {
    let mut interpreter = Interpreter::new(module)?;
    interpreter.set_step_limit(Some(10_000_000));
    let mut rng = Rng::with_seed(0);
    let run = |round: u64| {
        let mut memory: Vec<u8> = (0..2 * BUFFER_BYTES).map(|_| rng.u8(..)).collect();
        let mut number = || generate::interesting(&mut rng, 64).to_le_bytes().to_vec();
        let arguments = [
            Argument::Buffer { index: 0, offset: 0 },
            Argument::Buffer { index: 0, offset: round % 2 * BUFFER_BYTES },
            Argument::Bytes(number()),
            Argument::Bytes(number()),
        ];
        interpreter.call(function, &arguments, &mut [&mut memory]).map(|_| memory)
    };
    (0..4).map(run).collect()
}

fn check(seed: u64, style: Style, passes: Vec<Pass>) {
    let (mut module, function) = generate::module(seed, style);
    let expected = outcomes(&module, function).unwrap_or_else(|error| panic!("{error}\n{module}"));
    let mut context = context();
    context.small_launch = seed % 2 == 1;
    let mut before = module.clone();
    let pipeline = Pipeline::new(passes).verifying(true);
    let outcome = pipeline.run_observed(&mut module, &context, |pass, module, _| {
        if outcomes(module, function)? != expected {
            return Err(crate::Error::internal(format!("{} changed the result", pass.name)));
        }
        before = module.clone();
        Ok(())
    });
    outcome.unwrap_or_else(|error| panic!("{before}\n{module}\nseed {seed}: {error}"));
}

/// `SPIRLIFT_SEEDS=100..5000` asks for a longer search.
fn seeds(count: u64) -> std::ops::Range<u64> {
    let Ok(range) = std::env::var("SPIRLIFT_SEEDS") else { return 0..count };
    let (start, end) = range.split_once("..").expect("SPIRLIFT_SEEDS is a range");
    start.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn the_standard_order_keeps_results() {
    let late = [scalar::reduce_strength::PASS];
    for seed in seeds(40) {
        check(seed, Style::Control, [table::OPTIMISE, table::CLEAN, table::SHAPE, &late].concat());
    }
}

#[test]
fn any_order_keeps_results() {
    let mut passes = [table::OPTIMISE, table::CLEAN, &table::SHAPE[..4]].concat();
    for seed in seeds(40) {
        Rng::with_seed(seed).shuffle(&mut passes);
        check(
            seed,
            Style::Control,
            [&[scalar::promote::PASS], &passes[..12], table::SHAPE].concat(),
        );
    }
}

#[test]
fn the_rules_keep_results() {
    use scalar::{divide_by_constants, number_values, promote, simplify};
    let passes = [
        promote::PASS,
        simplify::PASS,
        number_values::PASS,
        divide_by_constants::PASS,
        simplify::PASS,
    ];
    for seed in seeds(200) {
        check(seed, Style::Expressions, passes.to_vec());
    }
}
