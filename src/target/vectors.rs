//! What the passes know about a target's vector instructions: one table for each set of them.

use crate::ir::{MachineOp, Op, Type};

/// A set of vector instructions, with its registers and costs.
#[derive(Debug, PartialEq)]
pub(crate) struct VectorUnit {
    /// The size of the widest register.
    pub(crate) register_bytes: u32,
    /// How many vector registers there are.
    pub(crate) registers: usize,
    /// How many of those the passes leave to the emitter, for constants and temporaries.
    pub(crate) reserved_registers: usize,
    /// Whether each lane of 32 or 64 bits can be shifted by a count of its own.
    pub(crate) shifts_by_lane: bool,
    /// Whether one instruction converts between halves and floats.
    pub(crate) converts_halves: bool,
    /// Whether lanes of 32 or 64 bits can be loaded, stored and gathered under a mask.
    pub(crate) masks_memory: bool,
    pub(crate) costs: Costs,
}

/// The time that an operation takes on one full register, in simple vector instructions.
///
/// Where `legalise` writes a sequence, this is about the length of the sequence, as `--emit asm`
/// shows it. A division counts as several instructions, since it holds up the next one.
#[derive(Debug, PartialEq)]
pub(crate) struct Costs {
    /// A float division or square root.
    pub(crate) float_division: f32,
    /// An integer division or remainder, which is done in floats.
    pub(crate) integer_division: f32,
    /// Counting bits, or the high half of a product.
    pub(crate) bit_count: f32,
    /// Multiplying 64-bit lanes, or converting them to or from floats.
    pub(crate) long_arithmetic: f32,
    /// A rotation by one count.
    pub(crate) rotation: f32,
    /// A shift whose count differs between lanes.
    pub(crate) shift_by_lane: f32,
}

impl Costs {
    /// The cost of a pure operation that gives this type. Shifts are by one count.
    pub(crate) fn of(&self, op: Op, ty: Type) -> f32 {
        match op {
            Op::FDiv | Op::Sqrt => self.float_division,
            Op::SDiv | Op::UDiv | Op::SRem | Op::URem => self.integer_division,
            Op::SMulHi | Op::UMulHi | Op::Clz | Op::Ctz | Op::Popcount => self.bit_count,
            Op::Mul | Op::FToS | Op::FToU | Op::UToF if ty.lane_bits() == 64 => {
                self.long_arithmetic
            }
            Op::Rotl => self.rotation,
            _ => 1.0,
        }
    }
}

/// The cycles from the operands of an instruction to its result of this type, as on Zen 3.
pub(crate) fn latency(op: Op, ty: Type) -> u8 {
    match op {
        Op::Bitcast | Op::PtrAdd | Op::Machine(MachineOp::Low) => 0,
        Op::FDiv | Op::Sqrt | Op::SDiv | Op::UDiv | Op::SRem | Op::URem => 12,
        Op::Gather(_) => 20,
        Op::Load(_) | Op::LoadMasked(_) => 6,
        Op::Fma | Op::Mul | Op::FToS | Op::FToU | Op::Extract(_) => 4,
        Op::Machine(MachineOp::High | MachineOp::Halves(..) | MachineOp::Permute) => 3,
        Op::Fcmp(_) | Op::Machine(MachineOp::Fcmp(_)) => 2,
        Op::Machine(_) | Op::Splat | Op::Select => 1,
        _ if ty.is_float() => 3,
        _ => 1,
    }
}

/// The costs of 128-bit code.
const NARROW_COSTS: Costs = Costs {
    float_division: 6.0,
    integer_division: 30.0,
    bit_count: 8.0,
    long_arithmetic: 6.0,
    rotation: 3.0,
    shift_by_lane: 6.0,
};

/// The 128 bits of x86-64 that Cranelift uses.
pub(super) const SSE: VectorUnit = VectorUnit {
    register_bytes: 16,
    registers: 16,
    reserved_registers: 2,
    shifts_by_lane: false,
    converts_halves: false,
    masks_memory: false,
    costs: NARROW_COSTS,
};

/// AArch64, through Cranelift.
pub(super) const NEON: VectorUnit = VectorUnit { registers: 32, ..SSE };

/// AVX2 and F16C, through our own emitter. It reads constants straight from memory.
pub(super) const AVX2: VectorUnit = VectorUnit {
    register_bytes: 32,
    registers: 16,
    reserved_registers: 1,
    shifts_by_lane: true,
    converts_halves: true,
    masks_memory: true,
    costs: Costs { shift_by_lane: 2.0, ..NARROW_COSTS },
};

impl VectorUnit {
    /// Whether registers are wider than Cranelift's.
    pub(crate) fn is_wide(&self) -> bool {
        self.register_bytes > SSE.register_bytes
    }
}
