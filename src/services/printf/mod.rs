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
mod record;

use self::format::format;
use self::record::{Argument, Class, FIELD, read_record, read_string};
use super::{KernelMemory, Services};
use crate::ir::{Builder, Op, Service, Space, Type, Value};

/// The modules that turn a record into text. Rust bindings carry a copy of them, so they use only
/// the standard library and each other, and compile in the 2021 edition too.
pub(crate) const SOURCES: [(&str, &str); 4] = [
    ("directive", include_str!("directive.rs")),
    ("float", include_str!("float.rs")),
    ("format", include_str!("format.rs")),
    ("record", include_str!("record.rs")),
];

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

#[cfg(test)]
mod tests;
