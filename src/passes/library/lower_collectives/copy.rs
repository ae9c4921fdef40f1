//! Asynchronous copies. The last item of the scope does the whole copy, since by then the others
//! have come this far too. Waiting for it is a barrier that the kernel already has.

use super::{group_size, item};
use crate::ir::{Builder, IntCond, Op, Query, Scope, Type, Value};

pub(super) fn lower(b: &mut Builder<'_>, scope: Scope, element_bytes: u32, args: &[Value]) {
    let [to, from, count, to_stride, from_stride] = [0, 1, 2, 3, 4].map(|position| args[position]);
    let (own, size) = match scope {
        Scope::SubGroup => (b.query(Query::SubGroupLocalId, 0), b.query(Query::SubGroupSize, 0)),
        _ => (item(b), group_size(b)),
    };
    let last = b.binary_imm(Op::Sub, size, 1);
    let is_last = b.icmp(IntCond::Eq, own, last);
    b.when(is_last, |b| {
        let element = b.constant(Type::I64, element_bytes.into());
        if to_stride == element && from_stride == element {
            let bytes = b.binary(Op::Mul, count, element);
            b.inst(Op::Copy, Type::VOID, &[to, from, bytes]);
            return;
        }
        let zero = b.constant(Type::I64, 0);
        b.count(zero, count, |b, index| {
            let [to, from] = [(to, to_stride), (from, from_stride)].map(|(base, stride)| {
                let offset = b.binary(Op::Mul, index, stride);
                b.ptr_add(base, offset)
            });
            b.inst(Op::Copy, Type::VOID, &[to, from, element]);
        });
    });
}
