//! The three float formats. Numbers travel as `f64`, which holds all of them exactly.

use half::f16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Half,
    Float,
    Double,
}

pub const FORMATS: [Format; 3] = [Format::Half, Format::Float, Format::Double];

impl Format {
    pub fn bits(self) -> u32 {
        16 << self as u32
    }

    pub fn fraction_bits(self) -> i32 {
        [10, 23, 52][self as usize]
    }

    pub fn bias(self) -> i32 {
        [15, 127, 1023][self as usize]
    }

    pub fn encode(self, number: f64) -> u64 {
        match self {
            Self::Half => f16::from_f64(number).to_bits().into(),
            Self::Float => (number as f32).to_bits().into(),
            Self::Double => number.to_bits(),
        }
    }

    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Self::Half => f16::from_bits(bits as u16).to_f64(),
            Self::Float => f32::from_bits(bits as u32).into(),
            Self::Double => f64::from_bits(bits),
        }
    }

    pub fn round(self, number: f64) -> f64 {
        self.decode(self.encode(number))
    }

    /// The number that is this many places further from zero.
    pub fn step(self, number: f64, places: i64) -> f64 {
        self.decode(self.encode(number).wrapping_add_signed(places))
    }

    /// The distance between the format's numbers near `number`.
    pub fn ulp(self, number: f64) -> f64 {
        let exponent = libm::ilogb(number).clamp(1 - self.bias(), self.bias());
        libm::ldexp(1.0, exponent - self.fraction_bits())
    }

    /// How far `found` is from `exact`, in ULP. Infinity counts as the next number after the
    /// largest. Zeros must have the right sign, and NaN must be exactly where it belongs.
    pub fn error(self, found: f64, exact: f64) -> f64 {
        if found.is_nan() || exact.is_nan() {
            return if found.is_nan() && exact.is_nan() { 0.0 } else { f64::INFINITY };
        }
        if found.is_sign_negative() != exact.is_sign_negative() {
            return f64::INFINITY;
        }
        if found.is_finite() && exact.is_finite() {
            return (found - exact).abs() / self.ulp(exact);
        }
        let beyond = libm::ldexp(2.0, self.fraction_bits());
        let places = |x: f64| (x.abs() / self.ulp(f64::MAX)).min(beyond);
        (places(found) - places(exact)).abs()
    }

    /// Numbers where something changes: zeros, the ends of the range, poles, ties and thresholds.
    pub fn edges(self) -> Vec<f64> {
        let (bias, fraction) = (self.bias(), self.fraction_bits());
        let powers = [1 - bias - fraction, 1 - bias, -bias / 2, -fraction - 1, 17, 38, fraction];
        let powers = powers.into_iter().chain([fraction + 1, bias / 2 + 1, bias]);
        let thresholds =
            [bias + 1, bias + 2, bias - 1, bias + fraction].into_iter().flat_map(|exponent| {
                [1.0, 2f64.ln(), 2f64.log10()].map(|log| log * f64::from(exponent))
            });
        let angles = [0.25, 0.5, 1.0, 1.5, 100.0].map(|turns| turns * std::f64::consts::PI);
        let plain = [0.25, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 12.0, 35.04, 171.62, 180.5, f64::INFINITY];
        let centres = powers.map(|power| libm::ldexp(1.0, power)).chain(thresholds);
        let centres = centres.chain(angles).chain(plain);
        let near = centres.flat_map(|centre| [-1, 0, 1].map(|places| self.step(centre, places)));
        near.flat_map(|number| [number, -number]).collect()
    }

    /// Any bits, a moderate number, or one near a multiple of 1/2.
    pub fn sample(self, random: &mut fastrand::Rng) -> f64 {
        let centred = random.f64() * 2.0 - 1.0;
        self.round(match random.u8(..5) {
            0 => self.decode(random.u64(..)),
            1 => centred,
            2 => centred * f64::from(self.bias()),
            3 => libm::ldexp(centred, random.i32(-12..42)),
            _ => {
                f64::from(random.i32(-6..=6)) / 2.0
                    + libm::ldexp(centred, -random.i32(..).rem_euclid(self.fraction_bits()))
            }
        })
    }
}
