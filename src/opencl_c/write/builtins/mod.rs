//! Calls of builtin functions, by the [`Meaning`] that the table gives each.

mod atomics;
mod gnu;
mod groups;
mod images;
mod intrinsics;
mod numbers;

use rspirv::spirv::{MemorySemantics, Op, OpenclStd100Op as ClOp};
use smallvec::SmallVec;

use super::Writer;
use super::expressions::NO_VALUE;
use super::module::{Id, Words};
use crate::opencl_c::builtins::{Builtin, Meaning};
use crate::opencl_c::tree::{Constant, ExprId, ExprKind};
use crate::opencl_c::types::{Type, TypeId};

/// An argument that has been evaluated.
#[derive(Clone, Copy)]
struct Argument {
    id: Id,
    ty: TypeId,
    /// Its value, if it is an integer constant.
    known: Option<u64>,
}

fn ids(arguments: &[Argument]) -> Words {
    arguments.iter().map(|argument| argument.id).collect()
}

impl Writer<'_> {
    fn arguments(&mut self, arguments: &[ExprId]) -> SmallVec<[Argument; 4]> {
        let unit = self.unit;
        let evaluate = |&argument: &ExprId| {
            let ty = unit[argument].ty;
            let known = match unit[argument].kind {
                ExprKind::Constant(Constant::Int(value)) => Some(value),
                _ => None,
            };
            if self.is_aggregate(ty) {
                let record = self.record(argument);
                return Argument { id: self.load(record), ty, known };
            }
            Argument { id: self.value(argument), ty, known }
        };
        arguments.iter().map(evaluate).collect()
    }

    pub(super) fn builtin(&mut self, builtin: Builtin, arguments: &[ExprId], result: TypeId) -> Id {
        let arguments = &self.arguments(arguments)[..];
        match builtin.meaning() {
            Meaning::Extended(op) => self.lanewise(op, arguments, result),
            Meaning::Integer(signed, unsigned) => {
                let op = self.by_type(arguments[0].ty, signed, unsigned, unsigned);
                self.lanewise(op, arguments, result)
            }
            Meaning::Common(signed, unsigned, float) => {
                self.lanewise(self.by_type(result, signed, unsigned, float), arguments, result)
            }
            Meaning::Core(op) => self.core(op, result, &ids(arguments)),
            Meaning::Test(op) => {
                let ty = self.bool_type(self.lanes(result).1);
                let truth = self.op(op, ty, &ids(arguments));
                self.truth_as_number(truth, result)
            }
            Meaning::Vote(op) => self.vote(op, arguments[0]),
            Meaning::Dot => self.dot(arguments, result),
            Meaning::PackedDot(signed) => self.integer_dot(arguments, signed, result),
            Meaning::Convert => self.convert_builtin(builtin, arguments[0], result),
            Meaning::Load(scalar, vector) => {
                let (mut operands, lanes) = (ids(arguments), self.lanes(result).1);
                operands.extend((lanes > 1).then_some(lanes.into()));
                self.library(if lanes > 1 { vector } else { scalar }, result, &operands)
            }
            Meaning::Store(plain, rounded) => self.store_vector(builtin, plain, rounded, arguments),

            Meaning::Dimension(variable, beyond) => self.dimension(variable, beyond, arguments[0]),
            Meaning::Variable(variable) => self.input(variable, result),
            Meaning::Barrier(scope) => self.barrier(scope, arguments),
            Meaning::Fence(order) => self.fence(order, arguments),
            Meaning::FenceFor => self.fence_for(arguments[0]),
            Meaning::OldAtomic(op) => {
                self.old_atomic(op, MemorySemantics::empty(), arguments, result)
            }
            Meaning::SyncAtomic(op) => {
                self.old_atomic(op, MemorySemantics::SEQUENTIALLY_CONSISTENT, arguments, result)
            }
            Meaning::Atomic(op) => self.atomic(op, arguments, result),
            Meaning::AtomicInit => {
                self.store(self.pointee(arguments[0].id, arguments[0].ty), arguments[1].id);
                NO_VALUE
            }
            Meaning::AsyncCopy => self.async_copy(arguments),

            Meaning::Group(scope, op) => self.in_group(op, scope, result, &ids(arguments)),
            Meaning::GroupTest(scope, op) => self.group_test(op, scope, &ids(arguments)),
            Meaning::GroupVote(scope, op) => {
                let predicate = self.is_nonzero(arguments[0].id, TypeId::INT);
                self.group_test(op, scope, &[predicate])
            }
            Meaning::Ballot => self.ballot(arguments[0], result),
            Meaning::CountBallot => self.count_ballot(builtin, arguments[0]),
            Meaning::Broadcast(scope) => self.broadcast(scope, arguments),
            Meaning::NonUniformBroadcast => self.non_uniform_broadcast(arguments),
            Meaning::Combine(collective) => self.combine(builtin, collective, arguments),

            Meaning::ReadImage => self.read_image(arguments, result),
            Meaning::WriteImage => self.core(Op::ImageWrite, result, &ids(arguments)),
            Meaning::QueryImage(query) => self.query_image(query, arguments[0], result),
            Meaning::BlockIo(buffer, image) => {
                let is_image = matches!(self.types[arguments[0].ty], Type::Image(..));
                self.core(if is_image { image } else { buffer }, result, &ids(arguments))
            }
            Meaning::Range(dimensions) => self.range(dimensions, arguments),
            Meaning::Gnu(function) => self.gnu(function, arguments, result),
        }
    }

    /// A core instruction, with the capability that it needs.
    fn core(&mut self, op: Op, result: TypeId, operands: &[u32]) -> Id {
        self.module.allow(op);
        if result == TypeId::VOID {
            self.effect(op, operands);
            return NO_VALUE;
        }
        let ty = self.value_type(result);
        self.op(op, ty, operands)
    }

    /// An instruction of `OpenCL.std`.
    fn library(&mut self, op: ClOp, result: TypeId, operands: &[u32]) -> Id {
        let ty = self.value_type(result);
        self.extended(op, ty, operands)
    }
}
