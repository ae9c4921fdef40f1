use super::*;

/// Memory that holds "hello" at address 1, and then a string with no end.
struct Strings;

impl KernelMemory for Strings {
    fn byte(&self, address: u64) -> Option<u8> {
        b"?hello\0open".get(address as usize).copied()
    }
}

fn ints(lane_bytes: u8, lanes: &[i64]) -> Argument {
    let mask = u64::MAX >> (64 - 8 * lane_bytes);
    let lanes = lanes.iter().map(|&lane| lane as u64 & mask).collect();
    Argument { class: Class::Integer, lane_bytes, lanes }
}

fn double(number: f64) -> Argument {
    Argument { class: Class::Float, lane_bytes: 8, lanes: vec![number.to_bits()] }
}

fn pointer(address: u64) -> Argument {
    Argument { class: Class::Pointer, lane_bytes: 8, lanes: vec![address] }
}

fn text(pattern: &str, arguments: &[Argument]) -> Result<String, String> {
    let mut out = Vec::new();
    let fits = format(pattern.as_bytes(), arguments, &Strings, &mut out);
    let out = String::from_utf8(out).unwrap();
    if fits { Ok(out) } else { Err(out) }
}

#[test]
fn integers_print_as_in_c() {
    for (pattern, number, expected) in [
        ("%d", -5, "-5"),
        ("%+05i", 42, "+0042"),
        ("% d", 42, " 42"),
        ("%-5d|", 42, "42   |"),
        ("%08.3d", -7, "    -007"),
        ("%.0d", 0, ""),
        ("%u", -1, "4294967295"),
        ("%hhd", 200, "-56"),
        ("%hx", -1, "ffff"),
        ("%#06X", 255, "0X00FF"),
        ("%#x", 0, "0"),
        ("%#o", 8, "010"),
        ("%3c%%", 65, "  A%"),
    ] {
        assert_eq!(text(pattern, &[ints(4, &[number])]).as_deref(), Ok(expected), "{pattern}");
    }
    assert_eq!(text("%ld", &[ints(8, &[i64::MIN])]).unwrap(), "-9223372036854775808");
    assert_eq!(text("%*d|", &[ints(4, &[-3]), ints(4, &[1])]).unwrap(), "1  |");
}

#[test]
fn floats_print_as_in_c() {
    for (pattern, number, expected) in [
        ("%f", 1.5, "1.500000"),
        ("%.0f", 2.5, "2"),
        ("%#.0f", 3.5, "4."),
        ("%+08.2f", -0.0, "-0000.00"),
        ("%e", 12345.678, "1.234568e+04"),
        ("%.1E", 1e-300, "1.0E-300"),
        ("%g", 100000.0, "100000"),
        ("%g", 999999.5, "1e+06"),
        ("%g", 0.0001, "0.0001"),
        ("%G", 0.00001234, "1.234E-05"),
        ("%#.3g", 1.0, "1.00"),
        ("%g", 0.0, "0"),
        ("%a", 3.0, "0x1.8p+1"),
        ("%a", 0.0, "0x0p+0"),
        ("%a", 5e-324, "0x0.0000000000001p-1022"),
        ("%.1A", 0.1, "0X1.AP-4"),
        ("%.0a", 1.5, "0x2p+0"),
        ("%.15a", 1.0, "0x1.000000000000000p+0"),
        ("%010a", 1.0, "0x00001p+0"),
        ("%05f", f64::NEG_INFINITY, " -inf"),
        ("%F", f64::NAN, "NAN"),
    ] {
        assert_eq!(text(pattern, &[double(number)]).as_deref(), Ok(expected), "{pattern}");
    }
}

#[test]
fn vectors_print_each_lane() {
    let halves = Argument { class: Class::Float, lane_bytes: 2, lanes: vec![0x3c00, 0xc100] };
    assert_eq!(text("%4.1v2hf", &[halves]).unwrap(), " 1.0,-2.5");
    assert_eq!(text("%#v3hhx", &[ints(1, &[1, -1, 16, 9])]).unwrap(), "0x1,0xff,0x10");
    assert_eq!(text("%v2hld", &[ints(4, &[-1, 2])]).unwrap(), "-1,2");
}

#[test]
fn strings_are_read_no_further_than_needed() {
    let arguments = [pointer(1), pointer(7), pointer(0), pointer(255)];
    assert_eq!(text("%7s %.4s %s %p", &arguments).unwrap(), "  hello open (null) 0xff");
    assert_eq!(text("%s", &[pointer(7)]).unwrap_err(), "%s");
}

#[test]
fn a_directive_that_does_not_fit_is_copied() {
    let arguments = [ints(4, &[1]), ints(4, &[2]), ints(4, &[3]), ints(4, &[4])];
    let pattern = "%s %f %v4d %n %v5d %99999999999999999999d %d %d %";
    let expected = "%s %f %v4d %n %v5d %99999999999999999999d 4 %d %";
    assert_eq!(text(pattern, &arguments).unwrap_err(), expected);
}

#[test]
fn halves_print_as_the_doubles_that_they_equal() {
    for bits in (0..=u16::MAX).step_by(251).chain([0x8000, 0x7c00, 0xfc00, 0x3ff, 0x400]) {
        let narrow = Argument { class: Class::Float, lane_bytes: 2, lanes: vec![bits.into()] };
        let wide = double(half::f16::from_bits(bits).to_f64());
        assert_eq!(text("%a", &[narrow]), text("%a", &[wide]), "{bits:#x}");
    }
}
