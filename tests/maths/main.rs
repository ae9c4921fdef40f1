//! The accuracy and edge cases of the maths functions. `sweep.rs` is the thorough version.

mod format;
mod functions;
mod probe;

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, PI};

use format::{FORMATS, Format};
use functions::{Function, Shape, same};
use probe::{NATIVE, Probe, Style, Worst};

/// What `libm` may itself be off by in double precision, in ULP.
const REFERENCE_ERROR: f64 = 1.0;

/// Every edge, every pair of the plainer ones, and a seeded sample.
fn cases(function: &Function, format: Format, samples: usize) -> Vec<[f64; 2]> {
    let mut random = fastrand::Rng::with_seed(3);
    let largest = format.step(f64::INFINITY, -1);
    let plain = [0.0, format.decode(1), 0.5, 1.0, 2.0, 3.0, largest, f64::INFINITY, f64::NAN];
    let seconds: Vec<f64> = match function.shape {
        Shape::Unary | Shape::ToInt => vec![0.0],
        Shape::WithInt => [0, 1, -1, 2, -2, 3, -3, i32::MAX, i32::MIN].map(f64::from).into(),
        _ => plain.iter().flat_map(|&y| [y, -y]).collect(),
    };
    let pairs = format.edges().into_iter().flat_map(|x| seconds.iter().map(move |&y| [x, y]));
    pairs.chain((0..samples).map(|_| function.sample(format, &mut random))).collect()
}

fn check_limits(format: Format) {
    let failures = functions::all().into_iter().filter_map(|function| {
        let probe = Probe::new(&function, format, NATIVE);
        let worst = Worst::of(&function, format, &probe, &cases(&function, format, 5000));
        let slack = if format == Format::Double { REFERENCE_ERROR } else { 0.0 };
        (worst.error > function.limit(format) + slack)
            .then(|| format!("{} {worst}\n", function.name))
    });
    let failures: String = failures.collect();
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn half_functions_are_within_their_limits() {
    check_limits(Format::Half);
}

#[test]
fn float_functions_are_within_their_limits() {
    check_limits(Format::Float);
}

#[test]
fn double_functions_agree_with_libm() {
    check_limits(Format::Double);
}

#[test]
fn double_functions_are_within_their_limits() {
    let table = include_str!("../fixtures/maths/double.txt");
    for function in functions::all().iter().filter(|function| function.limits[1] > 0) {
        let worst = Worst::against_table(function, table);
        assert!(worst.error <= function.limit(Format::Double), "{} {worst}", function.name);
    }
}

#[test]
fn every_maths_builtin_is_measured() {
    use spirlift::ir::Builtin;
    let maths = Builtin::ALL.iter().filter(|&&builtin| builtin < Builtin::FClamp);
    for builtin in maths.filter(|&&builtin| builtin != Builtin::Nan) {
        Function::named(builtin.name().trim_start_matches("native_"));
    }
}

#[test]
fn interpreted_vectors_give_the_bits_of_native_scalars() {
    for (function, format) in functions::all().iter().zip(FORMATS.into_iter().cycle()) {
        let cases: Vec<_> = cases(function, format, 100).into_iter().step_by(5).collect();
        let scalars = Probe::new(function, format, NATIVE).run(&cases);
        let style = Style { lanes: 3, interpreted: true, ..NATIVE };
        for ((case, a), b) in
            cases.iter().zip(scalars).zip(Probe::new(function, format, style).run(&cases))
        {
            assert!(same(a, b), "{} on {format:?} {case:?}: {a:?} and {b:?}", function.name);
        }
    }
}

#[test]
fn constant_operands_keep_the_limits_and_edge_cases() {
    let exponents = [0.0, 1.0, 2.0, 7.0, -1.0, -4.0, 9.0];
    let uses: [(&str, &[f64]); 7] = [
        ("pow", &exponents),
        ("pow", &[0.5, -0.5, 2.25]),
        ("powr", &[0.0, 0.5, 3.0, -1.0]),
        ("pown", &[0.0, 3.0, -2.0]),
        ("ldexp", &[0.0, 5.0, -140.0]),
        ("fmin", &[1.0, f64::NAN]),
        ("fmod", &[1.0]),
    ];
    for (name, constants) in uses {
        for &y in constants {
            let (function, format) = (Function::named(name), Format::Float);
            let probe = Probe::new(&function, format, Style { constant: Some(y), ..NATIVE });
            let cases: Vec<_> =
                cases(&function, format, 500).iter().map(|case| [case[0], y]).collect();
            let worst = Worst::of(&function, format, &probe, &cases);
            assert!(worst.error <= function.limit(format), "{name} {worst}");
        }
    }
}

#[test]
fn relaxed_and_native_forms_are_close_on_ordinary_operands() {
    let relaxed =
        ["log", "pow", "powr", "sin", "cos", "tan", "fmin", "fmax"].map(|name| (name, true));
    let native = ["native_powr", "native_sin", "native_cos", "native_tan", "native_log10"];
    for (name, relaxed) in relaxed.into_iter().chain(native.map(|name| (name, false))) {
        let function = Function { name, ..Function::named(name.trim_start_matches("native_")) };
        let mut random = fastrand::Rng::with_seed(5);
        let mut cases: Vec<_> = (0..2000)
            .map(|_| {
                [random.f64() * 65536.0, random.f64() * 14.0 - 7.0].map(|x| f64::from(x as f32))
            })
            .collect();
        cases.extend([[0.0, 2.0], [-2.0, 3.0]].iter().take(if name == "pow" { 2 } else { 1 }));
        let probe = Probe::new(&function, Format::Float, Style { relaxed, ..NATIVE });
        let worst = Worst::of(&function, Format::Float, &probe, &cases);
        assert!(worst.error <= if name.contains("pow") { 256.0 } else { 5.0 }, "{name} {worst}");
    }
}

/// The limits would allow these to be a little off, but programs rely on them.
#[test]
fn familiar_values_are_exact() {
    let powers_of_ten = (0..=10).map(|n| ([10f64.powi(n), 0.0], f64::from(n)));
    let cubes = (1..200).map(|n| ([f64::from(n * n * n), 0.0], f64::from(n)));
    let factorials = (1..=13).map(|n| ([f64::from(n), 0.0], (1..n).map(f64::from).product()));
    let expectations: [(&str, Vec<_>); 14] = [
        ("log10", powers_of_ten.collect()),
        ("log2", (-140..128).map(|n| ([libm::ldexp(1.0, n), 0.0], f64::from(n))).collect()),
        ("exp2", (-140..128).map(|n| ([f64::from(n), 0.0], libm::ldexp(1.0, n))).collect()),
        ("pow", (-140..128).map(|n| ([2.0, f64::from(n)], libm::ldexp(1.0, n))).collect()),
        ("cbrt", cubes.collect()),
        ("tgamma", factorials.collect()),
        ("hypot", vec![([3.0, 4.0], 5.0), ([5.0, -12.0], 13.0)]),
        ("sin", vec![([FRAC_PI_2, 0.0], 1.0), ([-FRAC_PI_2, 0.0], -1.0)]),
        ("cos", vec![([PI, 0.0], -1.0), ([2.0 * PI, 0.0], 1.0)]),
        ("sinpi", vec![([0.5, 0.0], 1.0), ([1.5, 0.0], -1.0)]),
        ("cospi", vec![([1.0, 0.0], -1.0), ([2.0, 0.0], 1.0)]),
        ("acos", vec![([-1.0, 0.0], PI), ([1.0, 0.0], 0.0)]),
        ("asin", vec![([1.0, 0.0], FRAC_PI_2)]),
        ("atan", vec![([1.0, 0.0], FRAC_PI_4)]),
    ];
    let mut failures = String::new();
    for (name, pairs) in &expectations {
        for format in [Format::Float, Format::Double] {
            let cases: Vec<_> = pairs.iter().map(|pair| pair.0).collect();
            let results = Probe::new(&Function::named(name), format, NATIVE).run(&cases);
            for ((case, expected), found) in pairs.iter().zip(results) {
                if found != format.round(*expected) {
                    failures += &format!("{name}{case:?} on {format:?} gave {found:?}\n");
                }
            }
        }
    }
    assert!(failures.is_empty(), "{failures}");
}
