//! Reading the record that a kernel wrote.

use super::KernelMemory;

pub(super) const FIELD: u64 = 8;

/// What the lanes of an argument are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Integer,
    Float,
    Pointer,
}

/// One argument after the format.
#[derive(Clone, Debug)]
pub(crate) struct Argument {
    pub(crate) class: Class,
    /// 1, 2, 4 or 8.
    pub(crate) lane_bytes: u8,
    pub(crate) lanes: Vec<u64>,
}

pub(super) fn read_record(
    memory: &dyn KernelMemory,
    record: u64,
) -> Option<(Vec<u8>, Vec<Argument>)> {
    let number = |offset: u64, size: u64| {
        let byte = |index| memory.byte(record.wrapping_add(offset + index));
        (0..size).rev().try_fold(0, |bits, index| Some(bits << 8 | u64::from(byte(index)?)))
    };
    let pattern = read_string(memory, number(0, FIELD)?, usize::MAX)?;
    let mut offset = 2 * FIELD;
    let mut arguments = Vec::new();
    for _ in 0..number(FIELD, FIELD)? {
        let [class, lane_bytes, lanes, ..] = number(offset, FIELD)?.to_le_bytes();
        let class = *[Class::Integer, Class::Float, Class::Pointer].get(usize::from(class))?;
        if !matches!(lane_bytes, 1 | 2 | 4 | 8) {
            return None;
        }
        let (size, count) = (u64::from(lane_bytes), u64::from(lanes));
        let lanes = (0..count).map(|lane| number(offset + FIELD + lane * size, size));
        arguments.push(Argument { class, lane_bytes, lanes: lanes.collect::<Option<_>>()? });
        offset += FIELD + (count * size).next_multiple_of(FIELD);
    }
    Some((pattern, arguments))
}

/// The bytes of a C string, of which no more than `limit` are read.
pub(super) fn read_string(
    memory: &dyn KernelMemory,
    address: u64,
    limit: usize,
) -> Option<Vec<u8>> {
    if address == 0 {
        return None;
    }
    let bytes = (0..limit).map(|index| memory.byte(address.wrapping_add(index as u64)));
    bytes.take_while(|&byte| byte != Some(0)).collect()
}
