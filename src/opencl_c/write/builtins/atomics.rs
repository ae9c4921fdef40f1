//! Barriers, fences and atomics.
//!
//! An order, a scope or flags that are not constant become the strongest, which is always right.

use rspirv::spirv::{Capability, MemorySemantics as Semantics, Op, Scope};

use super::{Argument, ids};
use crate::opencl_c::builtins::Atomic;
use crate::opencl_c::tree::UnaryOp;
use crate::opencl_c::types::{Scalar, Space, TypeId};
use crate::opencl_c::write::Writer;
use crate::opencl_c::write::module::{Id, Words};
use crate::opencl_c::write::places::Address;

/// The memory that `CLK_LOCAL_MEM_FENCE`, `CLK_GLOBAL_MEM_FENCE` and `CLK_IMAGE_MEM_FENCE` name.
const FENCED: [Semantics; 3] =
    [Semantics::WORKGROUP_MEMORY, Semantics::CROSS_WORKGROUP_MEMORY, Semantics::IMAGE_MEMORY];

fn fenced_memory(flags: Argument) -> Semantics {
    let flags = flags.known.unwrap_or(u64::MAX);
    (0..).zip(FENCED).filter(|(bit, _)| flags >> bit & 1 != 0).map(|(_, memory)| memory).collect()
}

/// From a `memory_order`.
fn order(argument: Option<&Argument>) -> Semantics {
    match argument.and_then(|argument| argument.known) {
        Some(0) => Semantics::empty(),
        Some(2) => Semantics::ACQUIRE,
        Some(3) => Semantics::RELEASE,
        Some(4) => Semantics::ACQUIRE_RELEASE,
        _ => Semantics::SEQUENTIALLY_CONSISTENT,
    }
}

/// From a `memory_scope`.
fn scope(argument: Option<&Argument>, default: Scope) -> Scope {
    match argument.map(|argument| argument.known) {
        None => default,
        Some(Some(0)) => Scope::Invocation,
        Some(Some(1)) => Scope::Workgroup,
        Some(Some(2)) => Scope::Device,
        Some(Some(4)) => Scope::Subgroup,
        Some(_) => Scope::CrossDevice,
    }
}

impl Writer<'_> {
    pub(super) fn barrier(&mut self, group: Scope, arguments: &[Argument]) -> Id {
        let memory = fenced_memory(arguments[0]);
        let order = if memory.is_empty() { memory } else { Semantics::SEQUENTIALLY_CONSISTENT };
        let operands =
            [group as u32, scope(arguments.get(1), group) as u32, (memory | order).bits()];
        let operands = operands.map(|operand| self.uint(operand));
        self.core(Op::ControlBarrier, TypeId::VOID, &operands)
    }

    pub(super) fn fence(&mut self, default: Semantics, arguments: &[Argument]) -> Id {
        let order = if arguments.len() > 1 { order(arguments.get(1)) } else { default };
        let scope = scope(arguments.get(2), Scope::Workgroup);
        self.memory_barrier(scope, fenced_memory(arguments[0]) | order)
    }

    pub(super) fn memory_barrier(&mut self, scope: Scope, semantics: Semantics) -> Id {
        let operands = [self.uint(scope as u32), self.uint(semantics.bits())];
        self.core(Op::MemoryBarrier, TypeId::VOID, &operands)
    }

    /// The bits for local and global memory are in the order of their flags, eight places up.
    pub(super) fn fence_for(&mut self, pointer: Argument) -> Id {
        let semantics = self.core(Op::GenericPtrMemSemantics, TypeId::UINT, &[pointer.id]);
        let places = self.uint(Semantics::WORKGROUP_MEMORY.bits().ilog2());
        self.core(Op::ShiftRightLogical, TypeId::UINT, &[semantics, places])
    }

    pub(super) fn old_atomic(
        &mut self,
        op: Atomic,
        order: Semantics,
        arguments: &[Argument],
        result: TypeId,
    ) -> Id {
        let object = self.pointee(arguments[0].id, arguments[0].ty);
        let mut values = ids(&arguments[1..]);
        // SPIR-V takes the new value before the expected one.
        values.reverse();
        let scope = if object.space == Space::Local { Scope::Workgroup } else { Scope::Device };
        self.atomic_instruction(op, object, scope, [order; 2], &values, result)
    }

    pub(super) fn atomic(&mut self, op: Atomic, arguments: &[Argument], result: TypeId) -> Id {
        let object = self.pointee(arguments[0].id, arguments[0].ty);
        let (values, options) = arguments[1..].split_at(match op {
            Atomic::Load | Atomic::TestAndSet | Atomic::Clear => 0,
            Atomic::CompareExchange => 2,
            _ => 1,
        });
        if op == Atomic::CompareExchange {
            return self.compare_exchange(object, values, options);
        }
        let (scope, order) = (scope(options.get(1), Scope::Device), order(options.first()));
        self.atomic_instruction(op, object, scope, [order; 2], &ids(values), result)
    }

    /// C11's form, which compares bits and writes what it found over the expected value.
    fn compare_exchange(
        &mut self,
        object: Address,
        values: &[Argument],
        options: &[Argument],
    ) -> Id {
        let bits = TypeId::scalar(self.scalar(object.ty).unsigned());
        let object = self.retyped(object, bits);
        let expected_at = self.retyped(self.pointee(values[0].id, values[0].ty), bits);
        let (new, expected) =
            (self.reinterpret(values[1].id, values[1].ty, bits), self.load(expected_at));
        let scope = scope(options.get(2), Scope::Device);
        // A failure stores nothing, so it cannot release.
        let on_failure = match order(options.get(1)) {
            Semantics::RELEASE => Semantics::empty(),
            Semantics::ACQUIRE_RELEASE => Semantics::ACQUIRE,
            order => order,
        };
        let (op, orders) = (Atomic::CompareExchange, [order(options.first()), on_failure]);
        let found = self.atomic_instruction(op, object, scope, orders, &[new, expected], bits);
        let is_exchanged = self.core(Op::IEqual, TypeId::BOOL, &[found, expected]);
        if expected_at.space == Space::Private {
            self.store(expected_at, found);
        } else {
            let [failed, after] = [(); 2].map(|()| self.new_block());
            self.branch(is_exchanged, after, failed);
            self.enter(failed);
            self.store(expected_at, found);
            self.enter(after);
        }
        is_exchanged
    }

    /// The second order is that of a comparison that fails.
    fn atomic_instruction(
        &mut self,
        op: Atomic,
        object: Address,
        scope: Scope,
        orders: [Semantics; 2],
        values: &[Id],
        result: TypeId,
    ) -> Id {
        let ty = object.ty;
        let instruction = match op {
            Atomic::Load => Op::AtomicLoad,
            Atomic::Store => Op::AtomicStore,
            Atomic::Exchange => Op::AtomicExchange,
            Atomic::CompareExchange => Op::AtomicCompareExchange,
            Atomic::Add => self.by_type(ty, Op::AtomicIAdd, Op::AtomicIAdd, Op::AtomicFAddEXT),
            Atomic::Subtract => self.by_type(ty, Op::AtomicISub, Op::AtomicISub, Op::AtomicFAddEXT),
            Atomic::Increment => Op::AtomicIIncrement,
            Atomic::Decrement => Op::AtomicIDecrement,
            Atomic::Min => self.by_type(ty, Op::AtomicSMin, Op::AtomicUMin, Op::AtomicFMinEXT),
            Atomic::Max => self.by_type(ty, Op::AtomicSMax, Op::AtomicUMax, Op::AtomicFMaxEXT),
            Atomic::And => Op::AtomicAnd,
            Atomic::Or => Op::AtomicOr,
            Atomic::Xor => Op::AtomicXor,
            Atomic::TestAndSet => Op::AtomicFlagTestAndSet,
            Atomic::Clear => Op::AtomicFlagClear,
        };
        self.require_atomic(instruction, self.scalar(ty));
        let memory = match object.space {
            Space::Local => Semantics::WORKGROUP_MEMORY,
            Space::Global => Semantics::CROSS_WORKGROUP_MEMORY,
            _ => Semantics::WORKGROUP_MEMORY | Semantics::CROSS_WORKGROUP_MEMORY,
        };
        let mut operands = Words::from_slice(&[object.id, self.uint(scope as u32)]);
        for &order in &orders[..1 + usize::from(op == Atomic::CompareExchange)] {
            operands.push(self.uint(if order.is_empty() { 0 } else { (order | memory).bits() }));
        }
        if (op, instruction) == (Atomic::Subtract, Op::AtomicFAddEXT) {
            operands.push(self.unary(UnaryOp::Negate, values[0], result));
        } else {
            operands.extend_from_slice(values);
        }
        if result == TypeId::VOID {
            return self.core(instruction, result, &operands);
        }
        let result = self.value_type(result);
        self.op(instruction, result, &operands)
    }

    fn require_atomic(&mut self, op: Op, scalar: Scalar) {
        let is_wide = scalar.size() == 8;
        self.module.require(match op {
            Op::AtomicFAddEXT if is_wide => Capability::AtomicFloat64AddEXT,
            Op::AtomicFAddEXT => Capability::AtomicFloat32AddEXT,
            Op::AtomicFMinEXT | Op::AtomicFMaxEXT if is_wide => Capability::AtomicFloat64MinMaxEXT,
            Op::AtomicFMinEXT | Op::AtomicFMaxEXT => Capability::AtomicFloat32MinMaxEXT,
            _ if is_wide => Capability::Int64Atomics,
            _ => return,
        });
    }
}
