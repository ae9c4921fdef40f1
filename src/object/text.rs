//! Telling IR text from a binary module.

use std::borrow::Cow;

/// The text of a file that is IR, in UTF-8 or, as some shells save it, in UTF-16.
pub(super) fn as_ir_text(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = rest.as_chunks().0.iter().copied().map(unit).collect();
        Cow::Owned(String::from_utf16_lossy(&units))
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        // Every SPIR-V header has a zero.
        _ if bytes.iter().take(20).any(|&byte| byte == 0) => return None,
        // A comment in another encoding does no harm.
        _ => String::from_utf8_lossy(bytes),
    };
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim_start);
    let mut words = lines.filter(|line| !line.starts_with(';')).flat_map(str::split_whitespace);
    // OpenCL C may start with `kernel` too, but goes on differently.
    let (first, second) = (words.next()?, words.next()?);
    let is_word = first.bytes().all(|byte| byte.is_ascii_lowercase());
    (first == "spirlift" || (is_word && second.starts_with(['@', '"']))).then_some(text)
}
