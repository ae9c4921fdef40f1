//! From a format and its arguments to text.

use super::directive::Directive;
use super::{Argument, Class, KernelMemory, float, read_string};

/// Appends the text of one call, and tells whether the format fitted the arguments.
///
/// A directive that is malformed, or has no argument of its kind, is copied as it stands.
pub(crate) fn format(
    mut pattern: &[u8],
    arguments: &[Argument],
    memory: &dyn KernelMemory,
    out: &mut Vec<u8>,
) -> bool {
    let mut arguments = arguments.iter();
    let mut fits = true;
    while let Some(percent) = pattern.iter().position(|&letter| letter == b'%') {
        out.extend_from_slice(&pattern[..percent]);
        let start = &pattern[percent..];
        pattern = &start[1..];
        let star = || {
            let argument = arguments.next().filter(|found| found.class == Class::Integer)?;
            Some(*argument.lanes.first()? as i32)
        };
        let written = Directive::parse(&mut pattern, star).and_then(|directive| {
            if directive.conversion == b'%' {
                out.push(b'%');
                return Some(());
            }
            write_argument(&directive, arguments.next()?, memory, out)
        });
        if written.is_none() {
            out.extend_from_slice(&start[..start.len() - pattern.len()]);
            fits = false;
        }
    }
    out.extend_from_slice(pattern);
    fits
}

/// Writes every lane, or nothing if the argument does not fit the directive.
fn write_argument(
    directive: &Directive,
    argument: &Argument,
    memory: &dyn KernelMemory,
    out: &mut Vec<u8>,
) -> Option<()> {
    let wanted = directive.lanes.unwrap_or(1);
    // Producers may pass three lanes as four.
    let lanes_fit = argument.lanes.len() == wanted || (wanted, argument.lanes.len()) == (3, 4);
    let is_float = argument.class == Class::Float;
    let class_fits = match directive.conversion.to_ascii_lowercase() {
        b'f' | b'e' | b'g' | b'a' => is_float,
        b's' => argument.class == Class::Pointer && wanted == 1,
        _ => !is_float,
    };
    if !(lanes_fit && class_fits) {
        return None;
    }
    for (index, &lane) in argument.lanes[..wanted].iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        match directive.conversion {
            b'c' => directive.pad("", &[lane as u8], false, out),
            b'p' => directive.pad("0x", format!("{lane:x}").as_bytes(), true, out),
            b's' if lane == 0 => directive.pad("", b"(null)", false, out),
            b's' => {
                let text = read_string(memory, lane, directive.precision.unwrap_or(usize::MAX))?;
                directive.pad("", &text, false, out);
            }
            _ if is_float => float::write(directive, decode(argument.lane_bytes, lane), out),
            _ => write_integer(directive, lane, u32::from(argument.lane_bytes) * 8, out),
        }
    }
    Some(())
}

fn decode(lane_bytes: u8, bits: u64) -> f64 {
    let (sign, exponent, fraction) = (bits >> 15, bits >> 10 & 31, bits & 1023);
    let half = |exponent: u64| f64::from_bits(sign << 63 | exponent << 52 | fraction << 42);
    match (lane_bytes, exponent) {
        (8, _) => f64::from_bits(bits),
        (4, _) => f32::from_bits(bits as u32).into(),
        (_, 0) => (fraction as f64 / f64::from(1 << 24)).copysign(half(1)),
        (_, 31) => half(2047),
        _ => half(exponent + (1023 - 15)),
    }
}

fn write_integer(directive: &Directive, lane: u64, lane_bits: u32, out: &mut Vec<u8>) {
    let implied = if directive.lanes.is_some() { lane_bits } else { 32 };
    let unused = 64 - directive.bits.unwrap_or(implied).min(lane_bits);
    let (value, signed) = (lane << unused >> unused, (lane << unused) as i64 >> unused);
    let marked = |mark| if directive.alternate && value != 0 { mark } else { "" };
    let (prefix, mut digits) = match directive.conversion {
        b'o' => ("", format!("{value:o}")),
        b'u' => ("", value.to_string()),
        b'x' => (marked("0x"), format!("{value:x}")),
        b'X' => (marked("0X"), format!("{value:X}")),
        _ => (directive.sign(signed < 0), signed.unsigned_abs().to_string()),
    };
    match directive.precision {
        Some(0) if value == 0 => digits.clear(),
        Some(least) => digits = format!("{digits:0>least$}"),
        None => {}
    }
    if directive.conversion == b'o' && directive.alternate && !digits.starts_with('0') {
        digits.insert(0, '0');
    }
    directive.pad(prefix, digits.as_bytes(), directive.precision.is_none(), out);
}
