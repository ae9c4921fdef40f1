//! The conversions `%f`, `%e`, `%g` and `%a`.

use super::directive::Directive;

/// Writes one number. A NaN never shows its sign, which differs between CPUs.
pub(super) fn write(directive: &Directive, number: f64, out: &mut Vec<u8>) {
    let mut prefix = directive.sign(number.is_sign_negative() && !number.is_nan()).to_owned();
    let (size, precision) = (number.abs(), directive.precision.unwrap_or(6));
    let (mut digits, exponent) = match directive.conversion.to_ascii_lowercase() {
        _ if number.is_nan() => ("nan".to_owned(), String::new()),
        _ if number.is_infinite() => ("inf".to_owned(), String::new()),
        b'f' => (format!("{size:.precision$}"), String::new()),
        b'e' => scientific(size, precision),
        b'g' => shortest(size, precision.max(1), directive.alternate),
        _ => {
            prefix += "0x";
            hexadecimal(size, directive.precision)
        }
    };
    if directive.alternate && number.is_finite() && !digits.contains('.') {
        digits.push('.');
    }
    digits += &exponent;
    if directive.conversion.is_ascii_uppercase() {
        prefix.make_ascii_uppercase();
        digits.make_ascii_uppercase();
    }
    directive.pad(&prefix, digits.as_bytes(), number.is_finite(), out);
}

fn decimal_parts(size: f64, precision: usize) -> (String, i32) {
    let text = format!("{size:.precision$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.to_owned(), exponent.parse().unwrap_or(0))
}

fn scientific(size: f64, precision: usize) -> (String, String) {
    let (digits, exponent) = decimal_parts(size, precision);
    (digits, format!("e{exponent:+03}"))
}

fn shortest(size: f64, significant: usize, keep_zeros: bool) -> (String, String) {
    let (_, power) = decimal_parts(size, significant - 1);
    let (digits, exponent) = if (-4..significant as i32).contains(&power) {
        let precision = (significant as i32 - 1 - power) as usize;
        (format!("{size:.precision$}"), String::new())
    } else {
        scientific(size, significant - 1)
    };
    (if keep_zeros { digits } else { without_trailing_zeros(&digits) }, exponent)
}

fn hexadecimal(size: f64, precision: Option<usize>) -> (String, String) {
    const FRACTION_BITS: usize = 52;
    const FRACTION_DIGITS: usize = FRACTION_BITS / 4;
    let biased = (size.to_bits() >> FRACTION_BITS) as i32;
    let exponent = if size == 0.0 { 0 } else { biased.max(1) - 1023 };
    let fraction_mask = (1 << FRACTION_BITS) - 1;
    let mut bits = size.to_bits() & fraction_mask | u64::from(biased != 0) << FRACTION_BITS;
    if let Some(kept @ ..FRACTION_DIGITS) = precision {
        let dropped = 4 * (FRACTION_DIGITS - kept);
        bits += (1 << (dropped - 1)) - 1 + (bits >> dropped & 1);
    }
    let (whole, fraction) = (bits >> FRACTION_BITS, format!("{:013x}", bits & fraction_mask));
    let digits = match precision {
        None => without_trailing_zeros(&format!("{whole}.{fraction}")),
        Some(0) => whole.to_string(),
        Some(kept) => format!("{whole}.{fraction:0<kept$.kept$}"),
    };
    (digits, format!("p{exponent:+}"))
}

fn without_trailing_zeros(digits: &str) -> String {
    let whole = !digits.contains('.');
    if whole { digits } else { digits.trim_end_matches('0').trim_end_matches('.') }.to_owned()
}
