//! OpenCL C from every producer, in kernels that check their own results.

use spirlift::NdRange;

use crate::common::command::Folder;
use crate::common::{Everywhere, fixture_path, zeros};

const ITEMS: usize = 38;

/// Runs each `TEST` of a source file, and checks that every work-item passed each of its `CHECK`s.
fn check(source: &str, variant: &str) {
    let text = std::fs::read_to_string(fixture_path(&format!("spirv/{source}.cl"))).unwrap();
    let everywhere = Everywhere::new(&format!("spirv/{source}.{variant}"));
    let range = NdRange::new(&[ITEMS]).with_local(&[ITEMS / 2]);
    let inputs = [zeros::<i32>(ITEMS), zeros::<i32>(2 * ITEMS), zeros::<i32>(128)];
    let tests: Vec<_> =
        text.split("\nTEST(").skip(1).map(|test| test.split_once(')').unwrap()).collect();
    assert!(!tests.is_empty());
    let mut failures = Vec::new();
    for (kernel, body) in tests {
        let report = everywhere.run(kernel, &range, &inputs).buffer::<[i32; 2]>(1);
        let checks = body.matches("CHECK").count() as i32;
        if let Some(item) = report.iter().position(|&report| report != [checks, 0]) {
            let [passed, line] = report[item];
            failures.push(format!(
                "{kernel}: item {item} passed {passed} of {checks}, and failed line {line}"
            ));
        }
    }
    assert!(failures.is_empty(), "{source}.{variant}:\n{}", failures.join("\n"));
}

macro_rules! variants {
    ($($test:ident: $source:literal $variant:literal,)*) => {$(
        #[test]
        fn $test() {
            check($source, $variant);
        }
    )*};
}

variants! {
    clang_22_unoptimised: "language" "O0",
    clang_22_optimised: "language" "O2",
    clang_15_unoptimised: "language" "clang15-O0",
    clang_15_optimised: "language" "clang15-O2",
    modern_clang_22_unoptimised: "modern" "O0",
    modern_clang_22_optimised: "modern" "O2",
    modern_clang_15_unoptimised: "modern" "clang15-O0",
    extended_clang_22_unoptimised: "extended" "O0",
    extended_clang_22_optimised: "extended" "O2",
    extended_clang_15_with_debug_information: "extended" "clang15-O0",
}

#[test]
fn constructors_run_before_a_kernel_and_build_into_an_object() {
    for fixture in ["spirv/constructors.O0", "spirv/constructors.clang15-O0"] {
        let folder = Folder::with(&[fixture]);
        for mode in ["", "--interpret"] {
            let printed =
                folder.run(&format!("spirlift run constructors.spv --global 1 zeros:i32:1 {mode}"));
            assert!(printed.ends_with(": 42\n"), "{printed}");
        }
        folder.run("spirlift build constructors.spv --header constructors.h");
    }
}

#[test]
fn groups_at_the_edges_of_a_range_are_smaller() {
    let expected = (0..28).map(|item| {
        let (x, y) = (item % 7, item / 7);
        let (width, height) = (if x < 5 { 5 } else { 2 }, if y < 3 { 3 } else { 1 });
        let (size, id) = (width * height, y % 3 * width + x % 5);
        [size, size, (size + 7) / 8 * 10 + 2, i32::min(8, size - id / 8 * 8)]
    });
    for variant in crate::common::variants("spirv/modern") {
        let range = NdRange::new(&[7, 4]).with_local(&[5, 3]);
        let outcome = Everywhere::new(&variant).run("edges", &range, &[zeros::<[i32; 4]>(28)]);
        assert_eq!(outcome.buffer::<[i32; 4]>(0), expected.clone().collect::<Vec<_>>());
    }
}
