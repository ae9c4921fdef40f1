//! The checker reports each kind of mistake, and nothing in correct kernels.

mod common;

use common::command::Folder;
use common::{Input, benchmarks, cases, fixture, zeros};
use spirlift::{Arg, CapturedOutput, NdRange, Program, Report, ReportKind};

fn diagnose(module: &str, kernel: &str, range: &NdRange, inputs: &[Input]) -> Vec<Report> {
    let kernel = Program::new(&fixture(module)).unwrap().kernel(kernel).unwrap();
    let mut inputs = inputs.to_vec();
    let mut args: Vec<_> = (inputs.iter_mut())
        .map(|input| match input {
            Input::Buffer { bytes, .. } => Arg::buffer(bytes),
            Input::Value(bytes) => Arg::bytes(bytes),
            Input::Local(size) => Arg::local(*size),
        })
        .collect();
    kernel.diagnose(range, &mut args, &CapturedOutput::default()).unwrap()
}

fn diagnose_two_groups(module: &str, kernel: &str) -> Vec<Report> {
    diagnose(module, kernel, &NdRange::new(&[16]).with_local(&[8]), &[zeros::<i32>(16)])
}

#[test]
fn each_mistake_is_reported_with_its_items_memory_and_lines() {
    use ReportKind::*;
    let mistakes: [(_, _, &[&str]); _] = [
        (
            "past_the_end",
            OutOfBounds,
            &[
                "work-item (15) writes 4 bytes at offset 64 of argument 0 (out), which has 64 bytes",
                "cl:8:",
            ],
        ),
        ("private_overrun", OutOfBounds, &["work-item (4) reads", "private", "cl:14:", "8 times"]),
        ("misaligned", Misaligned, &["work-item (3)", "offset 2 of argument 0", "cl:20:"]),
        ("unset_variable", Uninitialised, &["work-item (5) stores", "private", "cl:28:"]),
        (
            "uncleared_bins",
            Uninitialised,
            &["work-item (0) branches on", "bins", "cl:34:", "cl:36:"],
        ),
        (
            "missing_barrier",
            DataRace,
            &["work-item (1) reads", "tile", "work-item (0) wrote", "cl:44:", "cl:45:"],
        ),
        ("race_between_groups", DataRace, &["work-item (8)", "work-item (0) wrote", "cl:52:"]),
        ("clears_while_counting", DataRace, &["work-item (1)", "cl:59:", "cl:60:"]),
        ("resets_before_it_is_read", DataRace, &["work-item (0) read there", "cl:79:", "cl:80:"]),
        ("barrier_in_branch", DivergentBarrier, &["work-item (3) has returned", "cl:68:"]),
    ];
    for (kernel, kind, phrases) in mistakes {
        for module in ["check/mistakes.O0", "check/mistakes.clang15-O0-debug"] {
            let reports = diagnose_two_groups(module, kernel);
            assert!(!reports.is_empty(), "{kernel} of {module}");
            assert!(reports.iter().all(|report| report.kind() == kind), "{kernel}: {reports:#?}");
            let text = reports[0].to_string();
            let is_complete = phrases.iter().all(|phrase| text.contains(phrase));
            assert!(is_complete || !module.ends_with("debug"), "{kernel}: {text}");
        }
    }
}

#[test]
fn correct_idioms_get_no_report() {
    for module in ["check/correct.O0", "check/correct.O2"] {
        for kernel in Program::new(&fixture(module)).unwrap().kernels() {
            let name = &kernel.info().name;
            assert_eq!(diagnose_two_groups(module, name), [], "{name} of {module}");
        }
    }
}

#[test]
fn the_benchmarks_and_cases_get_no_report() {
    let benchmarks =
        benchmarks::KERNELS.map(|(name, _)| (format!("bench/{name}"), benchmarks::cases(name)));
    let cases =
        cases::names().into_iter().map(|name| (format!("cases/{name}"), cases::read(&name)));
    for (name, cases) in benchmarks.into_iter().chain(cases) {
        for (module, case) in common::variants(&name).iter().zip(cases.iter().cycle()) {
            assert_eq!(diagnose(module, &case.kernel, &case.range(), &case.inputs), [], "{module}");
        }
    }
}

#[test]
fn the_command_exits_with_1_for_a_mistake() {
    let folder = Folder::with(&["check/mistakes.O0", "check/correct.O0"]);
    let launch = "--global 16 --local 8 zeros:i32:16";
    let errors =
        folder.errors(&format!("spirlift check mistakes.spv --kernel past_the_end {launch}"), 1);
    assert!(errors.starts_with("out of bounds: work-item (15) writes"), "{errors}");
    let correct = format!("spirlift check correct.spv --kernel lock {launch}");
    assert_eq!(folder.run(&correct), "no mistakes found\n");
    assert!(folder.errors(&format!("{correct} --max-steps 50"), 1).contains("limit of 50 steps"));
}
