//! Each maths function's error limits from the OpenCL SPIR-V Environment Specification, and its
//! value in double precision according to the `libm` crate.

use std::f64::consts::PI;

use crate::format::Format;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Unary,
    Binary,
    /// The second operand is an `int`.
    WithInt,
    /// One operand, and an `int` result.
    ToInt,
    /// Two operands, and an `int` result.
    BinaryToInt,
}

#[derive(Clone, Copy)]
pub struct Function {
    pub name: &'static str,
    pub shape: Shape,
    /// In ULP, for `half` and for the wider formats. 0 asks for the correctly rounded result.
    pub limits: [u32; 2],
    pub reference: fn(f64, f64, Format) -> f64,
}

impl Function {
    pub fn named(name: &str) -> Self {
        all().into_iter().find(|function| function.name == name).expect("the name is a function's")
    }

    pub fn limit(&self, format: Format) -> f64 {
        self.limits[usize::from(format != Format::Half)].into()
    }

    /// The error of `found` in ULP.
    pub fn error(&self, format: Format, [x, y]: [f64; 2], found: f64) -> f64 {
        let exact = (self.reference)(x, y, format);
        let is_special = |x: f64| x == 0.0 || x.is_infinite();
        let all_or_nothing = |right: bool| if right { 0.0 } else { f64::INFINITY };
        match self.name {
            _ if matches!(self.shape, Shape::ToInt | Shape::BinaryToInt) => {
                all_or_nothing(found == exact)
            }
            // Either of two zeros may be chosen.
            "fmin" | "fmax" | "minmag" | "maxmag" if x == y => all_or_nothing(found == x),
            // It has zeros at negative numbers, near which only the absolute error is small.
            "lgamma" if x < 0.0 && exact.abs() < 4.0 => (found - exact).abs() / format.ulp(4.0),
            _ if self.limits[1] == 0
                || is_special(x)
                || (is_special(exact) && format != Format::Double) =>
            {
                all_or_nothing(same(found, format.round(exact)))
            }
            _ => format.error(found, exact),
        }
    }

    /// Random operands. Those of powers mostly have results in range.
    pub fn sample(&self, format: Format, random: &mut fastrand::Rng) -> [f64; 2] {
        let (x, y) = (format.sample(random), format.sample(random));
        let in_range = (random.f64() * 2.2 - 1.1) * f64::from(format.bias()) / x.abs().log2();
        match (self.name, self.shape) {
            ("pow" | "powr", _) if random.bool() => [x.abs(), format.round(in_range)],
            ("pow", _) if random.bool() => [x, format.round(in_range.round())],
            ("pown", _) if random.bool() => [x, f64::from(in_range as i32)],
            (_, Shape::WithInt) => [x, f64::from(random.i32(..) >> random.u32(16..32))],
            _ => [x, y],
        }
    }
}

/// Whether two numbers have the same bits, with all NaNs counted equal.
pub fn same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}

macro_rules! functions {
    ($($name:ident: $shape:ident, $half:literal, $wide:literal, |$($arg:pat_param),*| $value:expr;)*) => {
        pub fn all() -> Vec<Function> {
            vec![$(Function {
                name: stringify!($name),
                shape: Shape::$shape,
                limits: [$half, $wide],
                reference: |x, y, format| {
                    let ($($arg,)* ..) = (x, y, format);
                    $value
                },
            }),*]
        }
    };
}

functions! {
    acos: Unary, 2, 4, |x| libm::acos(x);
    acosh: Unary, 2, 4, |x| if x < 1.0 { f64::NAN } else { libm::acosh(x) };
    acospi: Unary, 2, 5, |x| libm::acos(x) / PI;
    asin: Unary, 2, 4, |x| libm::asin(x);
    asinh: Unary, 2, 4, |x| libm::asinh(x);
    asinpi: Unary, 2, 5, |x| libm::asin(x) / PI;
    atan: Unary, 2, 5, |x| libm::atan(x);
    atan2: Binary, 2, 6, |y, x| libm::atan2(y, x);
    atan2pi: Binary, 2, 6, |y, x| libm::atan2(y, x) / PI;
    atanh: Unary, 2, 5, |x| libm::atanh(x);
    atanpi: Unary, 2, 5, |x| libm::atan(x) / PI;
    cbrt: Unary, 2, 2, |x| libm::cbrt(x);
    cos: Unary, 2, 4, |x| libm::cos(x);
    cosh: Unary, 2, 4, |x| libm::cosh(x);
    cospi: Unary, 2, 4, |x| cospi(x);
    erf: Unary, 4, 16, |x| libm::erf(x);
    erfc: Unary, 4, 16, |x| libm::erfc(x);
    exp: Unary, 2, 3, |x| libm::exp(x);
    exp10: Unary, 2, 3, |x| libm::pow(10.0, x);
    exp2: Unary, 2, 3, |x| libm::exp2(x);
    expm1: Unary, 2, 3, |x| libm::expm1(x);
    hypot: Binary, 2, 4, |x, y| libm::hypot(x, y);
    // The specification sets no limit for this one.
    lgamma: Unary, 4, 16, |x| libm::lgamma(x);
    log: Unary, 2, 3, |x| libm::log(x);
    log10: Unary, 2, 3, |x| libm::log10(x);
    log1p: Unary, 2, 2, |x| libm::log1p(x);
    log2: Unary, 2, 3, |x| libm::log2(x);
    pow: Binary, 4, 16, |x, y| libm::pow(x, y);
    pown: WithInt, 4, 16, |x, n| libm::pow(x, n);
    powr: Binary, 4, 16, |x, y| powr(x, y);
    rootn: WithInt, 4, 16, |x, n| rootn(x, n);
    rsqrt: Unary, 1, 2, |x| 1.0 / x.sqrt();
    sin: Unary, 2, 4, |x| libm::sin(x);
    sinh: Unary, 2, 4, |x| libm::sinh(x);
    sinpi: Unary, 2, 4, |x| sinpi(x);
    tan: Unary, 2, 5, |x| libm::tan(x);
    tanh: Unary, 2, 5, |x| libm::tanh(x);
    tanpi: Unary, 2, 6, |x| sinpi(x) / cospi(x);
    tgamma: Unary, 4, 16, |x| libm::tgamma(x);

    copysign: Binary, 0, 0, |x, y| x.copysign(y);
    fdim: Binary, 0, 0, |x, y| libm::fdim(x, y);
    floored_mod: Binary, 0, 0, |x, y| floored_mod(x, y);
    fmax: Binary, 0, 0, |x, y| libm::fmax(x, y);
    fmin: Binary, 0, 0, |x, y| libm::fmin(x, y);
    fmod: Binary, 0, 0, |x, y| libm::fmod(x, y);
    fract: Unary, 0, 0, |x, _, format| fract(x, format);
    frexp: Unary, 0, 0, |x| libm::frexp(x).0;
    frexp_exponent: ToInt, 0, 0, |x| libm::frexp(x).1.into();
    ilogb: ToInt, 0, 0, |x| if x.is_nan() { i32::MAX } else { libm::ilogb(x) }.into();
    ldexp: WithInt, 0, 0, |x, n| libm::ldexp(x, n as i32);
    lgamma_sign: ToInt, 0, 0, |x| if x <= 0.0 && x == x.floor() { 0.0 } else { libm::lgamma_r(x).1.into() };
    logb: Unary, 0, 0, |x| if x == 0.0 || !x.is_finite() { x.abs().ln() } else { libm::ilogb(x).into() };
    maxmag: Binary, 0, 0, |x, y| if x.abs() > y.abs() { x } else if y.abs() > x.abs() { y } else { libm::fmax(x, y) };
    minmag: Binary, 0, 0, |x, y| if x.abs() < y.abs() { x } else if y.abs() < x.abs() { y } else { libm::fmin(x, y) };
    modf: Unary, 0, 0, |x| libm::modf(x).0;
    nextafter: Binary, 0, 0, |x, y, format| nextafter(x, y, format);
    remainder: Binary, 0, 0, |x, y| libm::remainder(x, y);
    remquo_quotient: BinaryToInt, 0, 0, |x, y| (libm::remquo(x, y).1 % 128).into();
    round: Unary, 0, 0, |x| libm::round(x);
}

fn sinpi(x: f64) -> f64 {
    let turn = x.abs() % 2.0;
    let (half, sign) = if turn > 1.0 && turn != 2.0 { (turn - 1.0, -1.0) } else { (turn, 1.0) };
    libm::sin(PI * half.min(1.0 - half)) * sign * x.signum()
}

fn cospi(x: f64) -> f64 {
    let turn = x.abs() % 2.0;
    libm::sin(PI * (0.5 - turn.min(2.0 - turn)))
}

fn powr(x: f64, y: f64) -> f64 {
    if (y * x.ln()).is_nan() { f64::NAN } else { libm::pow(x.abs(), y) }
}

fn rootn(x: f64, n: f64) -> f64 {
    let odd = n % 2.0 != 0.0;
    if n == 0.0 || (x < 0.0 && !odd) {
        return f64::NAN;
    }
    let root = libm::pow(x.abs(), 1.0 / n);
    let correction = (-1.0 / n).mul_add(n, 1.0) / n * x.abs().ln();
    let root = if root.is_normal() { root.mul_add(correction, root) } else { root };
    if odd { root.copysign(x) } else { root }
}

fn floored_mod(x: f64, y: f64) -> f64 {
    let rest = libm::fmod(x, y);
    (if rest != 0.0 && (rest < 0.0) != (y < 0.0) { rest + y } else { rest }).copysign(y)
}

fn fract(x: f64, format: Format) -> f64 {
    match x {
        _ if x.is_nan() => x,
        _ if x == 0.0 || x.is_infinite() => 0f64.copysign(x),
        _ => (x - x.floor()).min(format.step(1.0, -1)),
    }
}

fn nextafter(x: f64, y: f64, format: Format) -> f64 {
    match x {
        _ if x.is_nan() || y.is_nan() => f64::NAN,
        _ if x == y => y,
        0.0 => format.decode(1).copysign(y),
        _ => format.step(x, if (y > x) == (x > 0.0) { 1 } else { -1 }),
    }
}
