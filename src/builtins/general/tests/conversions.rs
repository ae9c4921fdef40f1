use std::cmp::Ordering;

use crate::builtins::convert;
use crate::builtins::straight_line::{edges, function, run_each, same};
use crate::ir::eval::{decode_float, encode_float};
use crate::ir::{Numeric, Rounding, Scalar, Type};

#[derive(Clone, Copy)]
enum Exact {
    Int(i128),
    Float(f64),
}

impl Exact {
    /// How the size of a float, which is not negative, compares with this number's.
    fn compare_size(self, float: f64) -> Ordering {
        match self {
            Self::Float(x) => float.total_cmp(&x.abs()),
            Self::Int(x) => (float as i128).cmp(&x.abs()).then(float.fract().total_cmp(&0.0)),
        }
    }
}

fn to_int(x: Exact, signed: bool, to: Scalar, rounding: Rounding) -> u64 {
    let whole = match (x, rounding) {
        (Exact::Int(x), _) => x,
        (Exact::Float(x), Rounding::NearestEven) => x.round_ties_even() as i128,
        (Exact::Float(x), Rounding::TowardZero) => x as i128,
        (Exact::Float(x), Rounding::Up) => x.ceil() as i128,
        (Exact::Float(x), Rounding::Down) => x.floor() as i128,
    };
    let least = if signed { -1 << (to.bits() - 1) } else { 0 };
    whole.clamp(least, least + i128::from(to.mask())) as u64 & to.mask()
}

/// Finds the largest float that is no bigger, a bit at a time, and takes it or the next.
fn to_float(x: Exact, to: Scalar, rounding: Rounding) -> u64 {
    let (negative, nearest) = match x {
        Exact::Int(x) if to == Scalar::F32 => (x < 0, f64::from(x as f32)),
        Exact::Int(x) => (x < 0, x as f64),
        Exact::Float(x) => (x.is_sign_negative(), x),
    };
    if rounding == Rounding::NearestEven || nearest.is_nan() {
        return encode_float(to, nearest);
    }
    let infinity = encode_float(to, f64::INFINITY);
    let fits = |bits| bits <= infinity && x.compare_size(decode_float(to, bits)).is_le();
    let places = (0..to.bits() - 1).rev();
    let inner = places
        .fold(0, |bits, place| if fits(bits | 1 << place) { bits | 1 << place } else { bits });
    let outward = rounding == if negative { Rounding::Down } else { Rounding::Up };
    let inexact = x.compare_size(decode_float(to, inner)).is_ne();
    (inner + u64::from(outward && inexact)) | u64::from(negative) << (to.bits() - 1)
}

fn numerics() -> Vec<(Numeric, Scalar)> {
    let ints = [Scalar::I8, Scalar::I16, Scalar::I32, Scalar::I64];
    let floats = [Scalar::F16, Scalar::F32, Scalar::F64].map(|ty| (Numeric::Float, ty));
    let ints = ints.into_iter().flat_map(|ty| [(Numeric::Signed, ty), (Numeric::Unsigned, ty)]);
    ints.chain(floats).collect()
}

#[test]
fn every_conversion_rounds_once_and_saturates() {
    for (from, source) in numerics() {
        let inputs = if source == Scalar::I8 { (0..256).collect() } else { edges(source) };
        let cases: Vec<[u64; 1]> = inputs.iter().map(|&bits| [bits]).collect();
        let exact = |bits: u64| match from {
            Numeric::Signed => Exact::Int(source.signed(bits).into()),
            Numeric::Unsigned => Exact::Int(bits.into()),
            Numeric::Float => Exact::Float(decode_float(source, bits)),
        };
        for (to, target) in numerics() {
            for &rounding in Rounding::ALL {
                let [param, result] = [source, target].map(|lane| Type::of(lane).with_lanes(16));
                let body = function(&[param], |b, x| convert(b, from, to, rounding, result, x[0]));
                assert_eq!(body.result, result);
                for (&bits, got) in inputs.iter().zip(run_each(&body, &cases)) {
                    let wanted = match to {
                        Numeric::Float => to_float(exact(bits), target, rounding),
                        _ => to_int(exact(bits), to == Numeric::Signed, target, rounding),
                    };
                    assert!(
                        same(target, got, wanted),
                        "{from:?} {param} {bits:#x} to {to:?} {result}, {rounding:?}: {got:#x}, not {wanted:#x}"
                    );
                }
            }
        }
    }
}
