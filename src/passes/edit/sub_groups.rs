//! How a kernel's groups divide into sub-groups, and the arithmetic of their collectives.

use super::queries::{ask, volume};
use crate::ir::{Builder, Combine, FloatCond, KernelInfo, Op, Query, Type, Value};
use crate::passes::{Context, LocalSize};

/// The sub-groups of one kernel: runs of work-items in order of linear local id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SubGroups {
    /// The work-items in a full one.
    pub(crate) size: u64,
    /// Whether each may run as one packet, in some groups at least. Its collectives and `sub_group_local_id`, which is then
    /// the lane, stay for `pack-sub-groups`.
    pub(crate) fit_packets: bool,
}

impl SubGroups {
    pub(crate) fn of(kernel: &KernelInfo, context: &Context) -> Self {
        let size = kernel.sub_group_size();
        let fit_packets = context.local_size.exactly(0).is_none_or(|row| row.is_multiple_of(size))
            && context.width.is_none_or(|width| u32::from(width) == size);
        Self { size: size.into(), fit_packets }
    }

    /// The sub-groups of code whose work-items need not run in step.
    pub(crate) fn unpacked(kernel: &KernelInfo) -> Self {
        Self { size: kernel.sub_group_size().into(), fit_packets: false }
    }

    /// Answers a query about sub-groups from basic ones.
    pub(crate) fn ask(self, b: &mut Builder<'_>, query: Query, group: LocalSize) -> Value {
        let (size, shift) = (self.size, self.size.ilog2().into());
        let known_factor = match group {
            LocalSize::Exactly(extents) => extents.into_iter().fold(1, u32::wrapping_mul),
            _ => group.row_factor(),
        };
        match query {
            Query::SubGroupLocalId if self.fit_packets => b.query(query, 0),
            Query::SubGroupLocalId => {
                let item = ask(b, Query::LocalLinearId, 0, group);
                b.binary_imm(Op::And, item, size - 1)
            }
            Query::SubGroupId => {
                let mut item = ask(b, Query::LocalLinearId, 0, group);
                if self.fit_packets {
                    // The strides cancel, which shows the vectoriser that a packet has one answer.
                    let lane = b.query(Query::SubGroupLocalId, 0);
                    item = b.binary(Op::Sub, item, lane);
                }
                b.binary_imm(Op::LShr, item, shift)
            }
            Query::SubGroupSize if !u64::from(known_factor).is_multiple_of(size) => {
                let (item, items) =
                    (ask(b, Query::LocalLinearId, 0, group), volume(b, Query::LocalSize, group));
                let first = b.binary_imm(Op::And, item, !(size - 1));
                let left = b.binary(Op::Sub, items, first);
                b.binary_imm(Op::UMin, left, size)
            }
            Query::NumSubGroups | Query::EnqueuedNumSubGroups => {
                let is_own = query == Query::NumSubGroups;
                let of = if is_own { Query::LocalSize } else { Query::EnqueuedLocalSize };
                let items = volume(b, of, group);
                let rounded = b.binary_imm(Op::Add, items, size - 1);
                b.binary_imm(Op::LShr, rounded, shift)
            }
            _ => b.constant(Type::I64, size),
        }
    }
}

/// The value that a reduction or scan starts from.
pub(crate) fn start(b: &mut Builder<'_>, how: Combine, ty: Type) -> Value {
    b.constant(ty, how.identity(ty.scalar()))
}

/// Folds one more value into a total. A total starts as a number, and a NaN never replaces it.
pub(crate) fn fold(b: &mut Builder<'_>, how: Combine, total: Value, value: Value) -> Value {
    let Some(op) = how.op() else {
        let cond = if how == Combine::FMin { FloatCond::Olt } else { FloatCond::Ogt };
        let wins = b.fcmp(cond, value, total);
        return b.select(wins, value, total);
    };
    b.binary(op, total, value)
}
