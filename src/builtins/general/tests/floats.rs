use std::num::FpCategory;

use super::body;
use crate::builtins::straight_line::{edges, run, run_each};
use crate::ir::eval::{decode_float, encode_float};
use crate::ir::{Builtin, Scalar, Type};

const TYPES: [Type; 3] = [Type::F16, Type::F32, Type::F64];
const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

fn apply(builtin: Builtin, ty: Type, operands: &[&[f64]]) -> Vec<f64> {
    use Builtin::*;
    let vector = ty.with_lanes(operands[0].len());
    let reduces = matches!(builtin, Dot | Length | Distance | FastLength | FastDistance);
    let function = body(builtin, if reduces { ty } else { vector }, &vec![vector; operands.len()]);
    let encode = |lanes: &&[f64]| lanes.iter().map(|&x| encode_float(ty.scalar(), x)).collect();
    let lanes: Vec<Vec<u64>> = operands.iter().map(encode).collect();
    let result = run(&function, &lanes.iter().map(Vec::as_slice).collect::<Vec<_>>());
    result.iter().map(|&bits| decode_float(ty.scalar(), bits)).collect()
}

/// Compares as text, which tells the zeros apart and counts NaNs equal.
#[track_caller]
fn exactly(builtin: Builtin, operands: &[&[f64]], wanted: &[f64]) {
    for ty in TYPES {
        assert_eq!(format!("{:?}", apply(builtin, ty, operands)), format!("{wanted:?}"), "{ty}");
    }
}

#[track_caller]
fn assert_near(ty: Type, got: f64, wanted: f64, ulps: u64) {
    let [a, b] = [got, wanted].map(|x| encode_float(ty.scalar(), x));
    assert!(a.abs_diff(b) <= ulps, "{ty}: {got:e} is not near {wanted:e}");
}

#[test]
fn common_functions_have_their_special_values() {
    let x = [-3.0, 0.5, 7.0, NAN, 5.0, -5.0, NAN];
    let (low, high) = ([0.0, 0.0, 0.0, 0.0, NAN, 1.0, NAN], [1.0, 1.0, 1.0, 1.0, 9.0, NAN, 2.0]);
    exactly(Builtin::FClamp, &[&x, &low, &high], &[0.0, 0.5, 1.0, 0.0, 5.0, 1.0, 2.0]);
    let x = [-INF, -0.0, 0.0, 0.25, NAN, -NAN];
    exactly(Builtin::Sign, &[&x], &[-1.0, -0.0, 0.0, 1.0, 0.0, 0.0]);
    exactly(Builtin::Step, &[&[1.0; 4], &[0.5, 1.0, 2.0, NAN]], &[0.0, 1.0, 1.0, 1.0]);
    exactly(Builtin::Mix, &[&[2.0; 3], &[10.0; 3], &[0.0, 0.25, 1.0]], &[2.0, 4.0, 10.0]);
    let x = [0.0, 2.0, 3.0, 9.0];
    exactly(Builtin::Smoothstep, &[&[1.0; 4], &[5.0; 4], &x], &[0.0, 0.15625, 0.5, 1.0]);
    for ty in TYPES {
        assert_near(ty, apply(Builtin::Degrees, ty, &[&[2.0]])[0], 114.591_559_026_164_64, 1);
        assert_near(ty, apply(Builtin::Radians, ty, &[&[180.0]])[0], std::f64::consts::PI, 1);
    }
}

#[test]
fn products_and_lengths_of_small_vectors_are_exact() {
    let (p, q) = ([1.0, 2.0, 3.0, 9.0], [4.0, -2.0, 15.0, 1.0]);
    exactly(Builtin::Cross, &[&p, &q], &[36.0, -3.0, -10.0, 0.0]);
    exactly(Builtin::Cross, &[&p[..3], &q[..3]], &[36.0, -3.0, -10.0]);
    exactly(Builtin::Dot, &[&p, &q], &[54.0]);
    exactly(Builtin::Dot, &[&p[..1], &q[..1]], &[4.0]);
    for (length, distance) in
        [(Builtin::Length, Builtin::Distance), (Builtin::FastLength, Builtin::FastDistance)]
    {
        exactly(distance, &[&p[..3], &q[..3]], &[13.0]);
        exactly(length, &[&[-3.0]], &[3.0]);
        exactly(length, &[&[0.0, -0.0]], &[0.0]);
        exactly(length, &[&[1.0, -INF]], &[INF]);
        exactly(length, &[&[NAN, 1.0]], &[NAN]);
    }
}

#[test]
fn normalize_has_its_special_values() {
    for normalize in [Builtin::Normalize, Builtin::FastNormalize] {
        exactly(normalize, &[&[0.0, -0.0, 0.0]], &[0.0, -0.0, 0.0]);
        exactly(normalize, &[&[1.0, NAN]], &[NAN, NAN]);
        exactly(normalize, &[&[-8.0]], &[-1.0]);
    }
    exactly(Builtin::Normalize, &[&[-INF, 60000.0, -2.0]], &[-1.0, 0.0, -0.0]);
    exactly(Builtin::Normalize, &[&[INF, -INF, INF, INF]], &[0.5, -0.5, 0.5, 0.5]);
    exactly(Builtin::Normalize, &[&[INF, NAN]], &[NAN, NAN]);
}

#[test]
fn length_and_normalize_work_at_every_scale() {
    for (ty, exponents) in [(Type::F16, -24..13), (Type::F32, -149..125), (Type::F64, -1074..1021)]
    {
        for exponent in exponents {
            let scale = 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2);
            let p = [2.0, -3.0, 6.0].map(|lane| lane * scale);
            assert_eq!(apply(Builtin::Length, ty, &[&p]), [7.0 * scale], "{ty} {exponent}");
            for (got, lane) in
                apply(Builtin::Normalize, ty, &[&p]).into_iter().zip([2.0, -3.0, 6.0])
            {
                assert_near(ty, got, lane / 7.0, 1);
            }
        }
    }
}

#[test]
fn floats_are_classified() {
    for ty in TYPES {
        let category = |bits: u64| match ty.scalar() {
            Scalar::F16 => half::f16::from_bits(bits as u16).classify(),
            Scalar::F32 => f32::from_bits(bits as u32).classify(),
            _ => f64::from_bits(bits).classify(),
        };
        let cases: Vec<[u64; 1]> = edges(ty.scalar()).into_iter().map(|bits| [bits]).collect();
        let check = |builtin, holds: &dyn Fn(u64) -> bool| {
            let function = body(builtin, Type::BOOL.with_lanes(8), &[ty.with_lanes(8)]);
            for (&[bits], got) in cases.iter().zip(run_each(&function, &cases)) {
                assert_eq!(got == 1, holds(bits), "{builtin:?} of {ty} {bits:#x}");
            }
        };
        check(Builtin::IsInf, &|bits| category(bits) == FpCategory::Infinite);
        check(Builtin::IsNormal, &|bits| category(bits) == FpCategory::Normal);
        check(Builtin::IsFinite, &|bits| decode_float(ty.scalar(), bits).is_finite());
        check(Builtin::SignBit, &|bits| decode_float(ty.scalar(), bits).is_sign_negative());
    }
}
