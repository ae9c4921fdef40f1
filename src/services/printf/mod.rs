//! `printf`: the record that a kernel writes, and the text that the host makes of it.
//!
//! The record describes itself, so a format that does not fit its arguments reads nothing that
//! the kernel did not pass. All of its fields are 8 bytes, or padded to a multiple of 8:
//!
//! | Field | Contents |
//! |---|---|
//! | format | The address of the format |
//! | count | The number of arguments |
//! | tag, for each argument | Byte 0 is its [`Class`], byte 1 the size of a lane, byte 2 its lanes |
//! | value, after each tag | Its lanes, packed |

mod directive;
mod float;
mod format;

pub(crate) use format::format;

use super::{KernelMemory, Services};
use crate::ir::{Builder, Op, Service, Space, Type, Value};

const FIELD: u64 = 8;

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

/// Appends a call to `printf`. Its `i32` result is 0 for success and -1 for failure.
pub(crate) fn build_call(b: &mut Builder<'_>, format: Value, args: &[Value]) -> Value {
    let mut fields = vec![format, b.constant(Type::I64, args.len() as u64)];
    for &arg in args {
        fields.extend([b.constant(Type::I64, tag(b.ty(arg))), arg]);
    }
    let padded = |ty: Type| u64::from(ty.bytes()).next_multiple_of(FIELD);
    let size = fields.iter().map(|&field| padded(b.ty(field))).sum();
    let slot = b.function.add_slot(size, FIELD as u32);
    let record = b.function.slot_addr(slot);
    let mut offset = 0;
    for field in fields {
        let at = b.ptr_offset(record, offset as i64);
        let stored = if b.ty(field).is_bool() { b.resize_unsigned(field, Type::I8) } else { field };
        b.store(at, stored);
        offset += padded(b.ty(field));
    }
    let table = b.inst(Op::Services, Type::ptr(Space::Global), &[]);
    let status = b.inst(Op::CallService(Service::Printf), Type::I64, &[table, record]);
    b.resize_unsigned(status, Type::I32)
}

fn tag(ty: Type) -> u64 {
    let class = match ty {
        _ if ty.is_float() => Class::Float,
        _ if ty.is_ptr() => Class::Pointer,
        _ => Class::Integer,
    };
    class as u64 | u64::from(ty.scalar().bytes()) << 8 | (ty.lanes() as u64) << 16
}

pub(super) fn serve(host: &dyn Services, memory: &dyn KernelMemory, record: u64) -> i64 {
    let Some((pattern, arguments)) = read_record(memory, record) else { return -1 };
    let mut text = Vec::new();
    let fits = format(&pattern, &arguments, memory, &mut text);
    if host.print(&text).is_ok() && fits { 0 } else { -1 }
}

fn read_record(memory: &dyn KernelMemory, record: u64) -> Option<(Vec<u8>, Vec<Argument>)> {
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
fn read_string(memory: &dyn KernelMemory, address: u64, limit: usize) -> Option<Vec<u8>> {
    if address == 0 {
        return None;
    }
    let bytes = (0..limit).map(|index| memory.byte(address.wrapping_add(index as u64)));
    bytes.take_while(|&byte| byte != Some(0)).collect()
}

#[cfg(test)]
mod tests;
