//! Conversions, which change how many registers a vector takes.

use super::registers::{Registers, Vector};
use crate::ir::{Flags, MachineOp, Op, Type, Value};

/// The double 2^52, in whose low bits whole numbers are stored as they are.
const TWO_TO_52: u64 = 0x4330_0000_0000_0000;

impl Registers<'_> {
    /// Keeps the low bits of each lane.
    pub(super) fn truncate(&mut self, mut vector: Vector, to: Type) -> Vector {
        if self.shape(&vector).lane_bits() == 64 && to.lane_bits() < 32 {
            vector = self.slice_lanes(&vector, Type::I32, 0);
        }
        self.slice_lanes(&vector, to, 0)
    }

    /// Keeps as many bytes of each lane as `to` has, from an offset.
    pub(super) fn slice_lanes(&mut self, vector: &Vector, to: Type, offset: usize) -> Vector {
        let [wide, narrow] = [self.shape(vector), to].map(|ty| ty.scalar().bytes() as usize);
        let place = |byte: usize| byte / narrow * wide + offset + byte % narrow;
        self.rearrange(vector, to.with_lanes(vector.lanes), place)
    }

    /// Widens integers to the lanes of `to`, unless they have that width.
    pub(super) fn extend(&mut self, mut vector: Vector, to: Type, signed: bool) -> Vector {
        let halves = match signed {
            true => [MachineOp::SExtLow, MachineOp::SExtHigh],
            false => [MachineOp::ZExtLow, MachineOp::ZExtHigh],
        };
        while let Some(wider) = Type::int(2 * self.shape(&vector).lane_bits())
            && wider.lane_bits() <= to.lane_bits()
        {
            vector = self.by_halves(&vector, wider, |r, register, half| {
                r.machine(halves[half], wider.register(), &[register])
            });
        }
        vector
    }

    /// Makes each register of a vector with wider lanes from the low or high half of one.
    fn by_halves(
        &mut self,
        vector: &Vector,
        to: Type,
        mut each: impl FnMut(&mut Self, Value, usize) -> Value,
    ) -> Vector {
        let parts = 0..vector.lanes.div_ceil(to.register().lanes());
        let registers = parts.map(|part| each(self, vector.registers[part / 2], part % 2));
        Vector { lanes: vector.lanes, registers: registers.collect() }
    }

    /// Halves the width of lanes of 16 or 32 bits with a saturating operation.
    pub(super) fn pack(&mut self, op: MachineOp, vector: &Vector) -> Vector {
        let ty = if self.shape(vector).lane_bits() == 32 { Type::I16 } else { Type::I8 }.register();
        let pair = |pair: &[Value]| self.machine(op, ty, &[pair[0], pair[pair.len() - 1]]);
        Vector { lanes: vector.lanes, registers: vector.registers.chunks(2).map(pair).collect() }
    }

    /// Makes doubles of 32-bit lanes with an operation that reads the lower two.
    fn widen_to_doubles(&mut self, op: MachineOp, vector: &Vector) -> Vector {
        self.by_halves(vector, Type::F64, |r, register, half| {
            let low = r.shuffle(r.ty(register), [register; 2], |byte| byte | (8 * half));
            r.machine(op, Type::F64.register(), &[low])
        })
    }

    /// Makes 32-bit lanes of doubles with an operation that writes the lower two.
    fn narrow_doubles(
        &mut self,
        op: MachineOp,
        doubles: &Vector,
        to: Type,
        flags: Flags,
    ) -> Vector {
        let convert = |r: &mut Self, [a]: [Value; 1]| {
            r.flagged(Op::Machine(op), to.register(), &[a], flags & Flags::IN_RANGE)
        };
        let halves = self.map([doubles], convert);
        self.rearrange(&halves, to.with_lanes(doubles.lanes), |byte| byte / 8 * 16 + byte % 8)
    }

    /// Makes doubles of floats, or floats of doubles.
    pub(super) fn resize_floats(&mut self, floats: &Vector) -> Vector {
        match self.shape(floats).lane_bits() {
            32 => self.widen_to_doubles(MachineOp::FloatsToDoubles, floats),
            _ => self.narrow_doubles(MachineOp::DoublesToFloats, floats, Type::F32, Flags::empty()),
        }
    }

    pub(super) fn ints_to_floats(&mut self, ints: Vector, to: Type, signed: bool) -> Vector {
        // Unsigned lanes that were extended fit the quicker signed conversion.
        let fits_signed = signed || self.shape(&ints).lane_bits() < 32;
        let op = if fits_signed { Op::SToF } else { Op::UToF };
        let ints = self.extend(ints, Type::I32, signed);
        match (self.shape(&ints).lane_bits(), to.lane_bits()) {
            (64, 32) => self.by_lanes(op, to, [&ints]),
            (32, 64) if fits_signed => self.widen_to_doubles(MachineOp::IntsToDoubles, &ints),
            (32, 64) => {
                let wide = self.extend(ints, Type::I64, false);
                self.map([&wide], |r, [a]| {
                    let biased = r.with_constant(Op::Or, a, TWO_TO_52);
                    let biased = r.cast(biased, to.register());
                    r.with_constant(Op::FSub, biased, TWO_TO_52)
                })
            }
            _ => self.map([&ints], |r, [a]| r.inst(op, to.register(), &[a])),
        }
    }

    pub(super) fn floats_to_ints(
        &mut self,
        floats: &Vector,
        to: Type,
        signed: bool,
        flags: Flags,
    ) -> Vector {
        let op = if signed { Op::FToS } else { Op::FToU };
        match (self.shape(floats).lane_bits(), to.lane_bits()) {
            (_, 64) => self.by_lanes(op, to, [floats]),
            (32, 32) => self.map([floats], |r, [a]| r.flagged(op, to.register(), &[a], flags)),
            (64, 32) if signed => self.narrow_doubles(MachineOp::DoublesToInts, floats, to, flags),
            (64, 32) => {
                let clamped = self.map([floats], |r, [a]| {
                    let ty = r.ty(a);
                    let [least, most] =
                        [0.0, u32::MAX.into()].map(|bound| r.b.function.float_constant(ty, bound));
                    let positive = r.machine(MachineOp::Max, ty, &[a, least]);
                    r.machine(MachineOp::Min, ty, &[positive, most])
                });
                self.doubles_to_words(&clamped)
            }
            (_, bits) => {
                let mut ints = self.floats_to_ints(floats, Type::I32, true, flags);
                if bits == 8 {
                    ints = self.pack(MachineOp::PackSigned, &ints);
                }
                self.pack(
                    if signed { MachineOp::PackSigned } else { MachineOp::PackUnsigned },
                    &ints,
                )
            }
        }
    }

    /// The low 32 bits of the whole parts of doubles that are below 2^51 in magnitude.
    pub(super) fn doubles_to_words(&mut self, doubles: &Vector) -> Vector {
        let biased = self.map([doubles], |r, [a]| {
            let whole = r.inst(Op::RoundToZero, r.ty(a), &[a]);
            r.with_constant(Op::FAdd, whole, TWO_TO_52 | 1 << 51)
        });
        self.truncate(biased, Type::I32)
    }
}
