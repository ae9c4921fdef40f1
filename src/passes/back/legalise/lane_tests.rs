//! Compares whole registers where scalar code compares most of their lanes, one by one.
//!
//! This is superword-level parallelism (SLP) for one pattern, in which programs ask whether any or
//! all components of a vector match. Each comparison becomes a test of one bit, and an `or` or `and`
//! of such tests becomes one test of several bits.
//!
//! ```text
//! %x = icmp.eq (extract.0 %v), %n          %bits = mask_bits (icmp.eq %v, (splat %n))
//! %y = icmp.eq (extract.1 %v), %n    =>    %any = icmp.ne (and %bits, 3), 0
//! %any = or %x, %y
//! ```

use rustc_hash::FxHashMap;

use super::Legaliser;
use crate::ir::{Function, Inst, IntCond, Op, Type, Value};

/// With fewer comparisons than this, taking out their lanes costs no more.
const FEWEST_LANES: u32 = 4;

/// A comparison of a vector with another of its type, or with a scalar.
type Comparison = (Op, Value, Value);

/// A bool that says whether any, or all, of some bits are set. For one bit it says both.
#[derive(Clone, Copy)]
struct BitTest {
    bits: Value,
    wanted: u32,
    /// `or` for any, and `and` for all.
    combined_by: Option<Op>,
}

pub(super) struct LaneTests {
    /// The lanes that the function takes out for each comparison, as bits.
    compared: FxHashMap<Comparison, u32>,
    /// The original bools that have become tests.
    tests: FxHashMap<Value, BitTest>,
}

impl LaneTests {
    pub(super) fn new(function: &Function) -> Self {
        let mut compared = FxHashMap::default();
        for (comparison, lane) in function.insts().filter_map(|it| as_lane_of(function, it)) {
            *compared.entry(comparison).or_default() |= 1 << lane;
        }
        compared.retain(|&(_, vector, _), lanes: &mut u32| {
            lanes.count_ones() >= FEWEST_LANES.max(function.ty(vector).lanes() as u32 / 2)
        });
        Self { compared, tests: FxHashMap::default() }
    }
}

/// The comparison of vectors, and its lane, that a comparison of scalars is.
fn as_lane_of(function: &Function, value: Value) -> Option<(Comparison, u8)> {
    let Inst { op: op @ (Op::Icmp(_) | Op::Fcmp(_)), ref args, .. } = function[value] else {
        return None;
    };
    let extracted = |scalar: Value| match function.op(scalar) {
        Op::Extract(lane) => Some((function[scalar].args[0], lane)),
        _ => None,
    };
    let (vector, lane) = extracted(args[0]).filter(|it| !function.ty(it.0).is_bool())?;
    let matches = |&(other, its_lane): &(Value, u8)| {
        its_lane == lane && function.ty(other) == function.ty(vector)
    };
    Some(((op, vector, extracted(args[1]).filter(matches).map_or(args[1], |it| it.0)), lane))
}

impl Legaliser<'_> {
    /// What stands for a scalar instruction, if it can be a test of bits.
    pub(super) fn test_lanes(&mut self, value: Value) -> Option<Value> {
        if self.lane_tests.compared.is_empty() {
            return None;
        }
        let test = self.combined_test(value).or_else(|| self.single_test(value))?;
        self.lane_tests.tests.insert(value, test);
        let set = self.r.with_constant(Op::And, test.bits, test.wanted.into());
        Some(match test.combined_by {
            Some(Op::And) => self.r.test(IntCond::Eq, set, test.wanted.into()),
            _ => self.r.test(IntCond::Ne, set, 0),
        })
    }

    fn single_test(&mut self, value: Value) -> Option<BitTest> {
        let (comparison, lane) = as_lane_of(self.r.b.function, value)?;
        self.lane_tests.compared.get(&comparison)?;
        let (op, a, b) = comparison;
        let (ty, a) = (self.r.ty(a), self.vector(a));
        let b = if self.r.ty(b).is_vector() {
            self.vector(b)
        } else {
            let scalar = self.r.cast(self.scalar(b), self.r.shape(&a).element());
            let register = self.r.splat(scalar, self.r.ty(a.registers[0]));
            self.r.repeat(register, ty.lanes())
        };
        let masks = self.binary(op, &a, &b, Default::default());
        Some(BitTest { bits: self.r.mask_bits(masks), wanted: 1 << lane, combined_by: None })
    }

    fn combined_test(&self, value: Value) -> Option<BitTest> {
        let Inst { op: op @ (Op::Or | Op::And), ty: Type::BOOL, ref args, .. } =
            self.r.b.function[value]
        else {
            return None;
        };
        let test = |arg: Value| {
            let test = self.lane_tests.tests.get(&arg)?;
            test.combined_by.is_none_or(|earlier| earlier == op).then_some(test)
        };
        let (a, b) = (test(args[0])?, test(args[1])?);
        let wanted = a.wanted | b.wanted;
        (a.bits == b.bits).then_some(BitTest { bits: a.bits, wanted, combined_by: Some(op) })
    }
}
