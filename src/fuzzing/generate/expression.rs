//! Expressions. Each is defined for all operands, and never exposes the bits of a NaN.
//!
//! A `uniform` expression has the same value in all items of a group.

use rspirv::spirv::{BuiltIn, Decoration, Op, OpenclStd100Op as Std};

use super::writer::{Kind, Ty, Val};
use super::{Features, Generation};
use crate::ir::{Scalar, eval};

const INT_UNARY: &[Std] = &[Std::s_abs, Std::clz, Std::ctz, Std::popcount];

#[rustfmt::skip]
const INT_BINARY: &[Std] = &[
    Std::s_min, Std::s_max, Std::u_min, Std::u_max, Std::rotate, Std::s_mul_hi, Std::u_mul_hi,
    Std::s_add_sat, Std::u_add_sat, Std::s_sub_sat, Std::u_sub_sat, Std::s_hadd, Std::u_rhadd,
    Std::u_abs_diff,
];

const INT_TERNARY: &[Std] = &[Std::bitselect, Std::s_mad_hi, Std::u_mad_sat, Std::s_mad_sat];

const EXACT_UNARY: &[Std] = &[Std::fabs, Std::floor, Std::ceil, Std::trunc, Std::rint, Std::round];

const INEXACT_UNARY: &[Std] =
    &[Std::sqrt, Std::rsqrt, Std::exp, Std::log2, Std::sin, Std::atan, Std::tanh, Std::cbrt];

const INEXACT_BINARY: &[Std] = &[Std::fmin, Std::fmax, Std::fmod, Std::pow, Std::hypot, Std::fdim];

#[rustfmt::skip]
const INT_COMPARISONS: &[Op] = &[
    Op::IEqual, Op::INotEqual, Op::ULessThan, Op::ULessThanEqual, Op::UGreaterThan,
    Op::UGreaterThanEqual, Op::SLessThan, Op::SLessThanEqual, Op::SGreaterThan,
    Op::SGreaterThanEqual,
];

#[rustfmt::skip]
const FLOAT_COMPARISONS: &[Op] = &[
    Op::FOrdEqual, Op::FOrdNotEqual, Op::FOrdLessThan, Op::FOrdLessThanEqual, Op::FOrdGreaterThan,
    Op::FOrdGreaterThanEqual, Op::FUnordEqual, Op::FUnordNotEqual, Op::FUnordLessThan,
    Op::FUnordLessThanEqual, Op::FUnordGreaterThan, Op::FUnordGreaterThanEqual, Op::Ordered,
    Op::Unordered,
];

/// The deepest that expressions nest.
const MAX_DEPTH: u32 = 3;

impl Generation<'_> {
    pub(super) fn expression(&mut self, ty: Ty, uniform: bool) -> Val {
        if self.nesting >= MAX_DEPTH || self.choices.below(5) < 1 + self.nesting as usize {
            return self.leaf(ty, uniform);
        }
        self.nesting += 1;
        let value = match (ty.kind, self.choices.below(10)) {
            (Kind::Bool, _) => self.truth(ty.lanes, uniform),
            (_, 9) => {
                let [condition, yes, no] =
                    [ty.as_bools(), ty, ty].map(|ty| self.expression(ty, uniform));
                self.out.select(condition, yes, no)
            }
            (_, 8) => self.reinterpreted(ty, uniform),
            (_, 6 | 7) if ty.lanes > 1 => self.rearranged(ty, uniform),
            (Kind::Int, 4 | 5) if self.has(Features::WIDTHS) && self.choices.one_in(2) => {
                self.resized(ty, uniform)
            }
            (Kind::Int, _) => self.integer(ty, uniform),
            (Kind::Float, _) => self.float(ty, uniform),
        };
        self.nesting -= 1;
        value
    }

    pub(super) fn condition(&mut self, uniform: bool) -> Val {
        if self.choices.one_in(2) {
            return self.expression(Ty::BOOL, uniform);
        }
        // Comparing small numbers splits the items more often than comparing any two values does.
        let value = if uniform || self.choices.one_in(2) {
            self.small(3, uniform)
        } else {
            self.coordinate(false)
        };
        let limit = self.out.constant(Ty::U32, self.choices.pick(&[1, 2, 0, 3, 5, 9]));
        self.out.compare(self.choices.pick(INT_COMPARISONS), value, limit)
    }

    /// A 32-bit integer with no bits outside `mask`.
    pub(super) fn small(&mut self, mask: u64, uniform: bool) -> Val {
        let any = self.expression(Ty::U32, uniform);
        self.out.with_constant(Op::BitwiseAnd, any, mask)
    }

    pub(super) fn any_type(&mut self) -> Ty {
        self.choices.pick(&self.palette)
    }

    fn leaf(&mut self, ty: Ty, uniform: bool) -> Val {
        // An index or a condition inside a leaf is an expression too.
        let is_deep = self.nesting > MAX_DEPTH;
        self.nesting += 1;
        let value = match self.choices.below(10) {
            0 | 1 => self.constant(ty),
            2 => self.coordinate(uniform),
            5 if !is_deep && self.choices.one_in(3) => self.idiom(uniform),
            3 if !is_deep && self.has(Features::TABLES) && self.choices.one_in(5) => {
                self.look_up(uniform)
            }
            3 if !is_deep => self.input(ty, uniform),
            4 if !is_deep && !uniform => self.own_memory(),
            _ => {
                let exact = !self.choices.one_in(3);
                let variables = self.body.variables.iter().enumerate();
                let usable = variables.filter(|(_, variable)| variable.is_uniform || !uniform);
                let same = usable.clone().filter(|(_, variable)| exact && variable.ty == ty);
                match self.choices.any(same).or_else(|| self.choices.any(usable)) {
                    Some((index, _)) => self.read(index),
                    None => self.body.scalars[self.choices.below(2)],
                }
            }
        };
        self.nesting -= 1;
        self.convert(value, ty)
    }

    pub(super) fn constant(&mut self, ty: Ty) -> Val {
        if ty.lanes > 1 && self.choices.one_in(2) {
            let lanes: Vec<_> = (0..ty.lanes).map(|_| self.constant(ty.scalar()).id).collect();
            let type_id = Some(self.out.ty(ty));
            return Val { id: self.out.declare(Op::ConstantComposite, type_id, &lanes), ty };
        }
        let top = 1u64 << (ty.bits - 1);
        let bits = match (ty.kind, self.choices.below(6)) {
            (Kind::Float, 5) => {
                float_bits(ty, self.choices.pick(&[-0.0, f64::INFINITY, f64::NAN, 1e-40, 3e9, 0.1]))
            }
            (Kind::Float, 4) => float_bits(ty, self.choices.pick(&[0.0, 1.0, -1.0, 2.0, 0.5])),
            (Kind::Float, _) => float_bits(ty, self.choices.below(100) as f64 / 4.0 - 8.0),
            (_, 5) => self.choices.bits(),
            (_, 4) => self.choices.pick(&[u64::MAX, top, top - 1, u64::MAX - 1, 0xff, 0xffff]),
            (_, 3) => 1 << self.choices.below(ty.bits as usize),
            _ => self.choices.below(12) as u64,
        };
        self.out.constant(ty, bits)
    }

    /// An id or size of the launch, as a 32-bit integer.
    fn coordinate(&mut self, uniform: bool) -> Val {
        let shared = [BuiltIn::WorkgroupId, BuiltIn::WorkgroupSize, BuiltIn::NumWorkgroups];
        let own = [BuiltIn::LocalInvocationId, BuiltIn::GlobalInvocationId];
        let builtin = match (self.has(Features::GROUP_IDS), uniform) {
            (true, _) => self.choices.pick(if uniform { &shared[..] } else { &own }),
            (false, true) => BuiltIn::GlobalSize,
            (false, false) => BuiltIn::GlobalInvocationId,
        };
        let dimension = self.choices.below(self.range.work_dim as usize);
        self.launch_value_as(Ty::U32, builtin, dimension)
    }

    pub(super) fn launch_value(&mut self, builtin: BuiltIn, dimension: usize) -> Val {
        let vector = self.out.builtin(builtin, Ty::U64.with_lanes(3));
        self.out.op(Op::CompositeExtract, Ty::U64, &[vector.id, dimension as u32])
    }

    /// The second operand of an operation, which is often constant or the same as the first.
    fn partner(&mut self, first: Val, uniform: bool) -> Val {
        match self.choices.below(12) {
            0..4 => self.constant(first.ty),
            4 => first,
            _ => self.expression(first.ty, uniform),
        }
    }

    /// An integer that has been through other widths, as with C's promotions and casts.
    fn resized(&mut self, ty: Ty, uniform: bool) -> Val {
        let [first, second] =
            [(); 2].map(|()| Ty { bits: self.choices.pick(&[8, 16, 32, 64]), ..ty });
        let value = self.expression(first, uniform);
        let value = self.convert(value, second);
        self.convert(value, ty)
    }

    fn integer(&mut self, ty: Ty, uniform: bool) -> Val {
        let a = self.expression(ty, uniform);
        let form = self.choices.below(12);
        match form {
            11 => return self.out.op(self.choices.pick(&[Op::Not, Op::SNegate]), ty, &[a.id]),
            10 => return self.out.library(self.choices.pick(INT_UNARY), ty, &[a.id]),
            _ => {}
        }
        let b = self.partner(a, uniform);
        match form {
            9 if self.choices.one_in(3) => {
                let c = self.expression(ty, uniform);
                self.out.library(self.choices.pick(INT_TERNARY), ty, &[a.id, b.id, c.id])
            }
            9 | 8 => self.out.library(self.choices.pick(INT_BINARY), ty, &[a.id, b.id]),
            7 => {
                // Neither 0 nor -1, so that nothing overflows.
                let (next, one) =
                    (self.out.with_constant(Op::IAdd, b, 1), self.out.constant(ty, 1));
                let (is_risky, safe) =
                    (self.out.compare(Op::ULessThanEqual, next, one), self.out.constant(ty, 7));
                let divisor = self.out.select(is_risky, safe, b);
                self.out.binary(
                    self.choices.pick(&[Op::UDiv, Op::SDiv, Op::UMod, Op::SRem]),
                    a,
                    divisor,
                )
            }
            6 | 5 => {
                let count = self.out.with_constant(Op::BitwiseAnd, b, (ty.bits - 1).into());
                let shifts =
                    [Op::ShiftLeftLogical, Op::ShiftRightLogical, Op::ShiftRightArithmetic];
                self.out.binary(self.choices.pick(&shifts), a, count)
            }
            _ => {
                let ops = [
                    Op::IAdd,
                    Op::IAdd,
                    Op::ISub,
                    Op::IMul,
                    Op::BitwiseXor,
                    Op::BitwiseAnd,
                    Op::BitwiseOr,
                ];
                self.out.binary(self.choices.pick(&ops), a, b)
            }
        }
    }

    fn float(&mut self, ty: Ty, uniform: bool) -> Val {
        let a = self.expression(ty, uniform);
        let forms = if self.has(Features::MATHS) { 11 } else { 8 };
        let form = self.choices.below(forms);
        match form {
            10 => return self.out.library(self.choices.pick(INEXACT_UNARY), ty, &[a.id]),
            7 => return self.out.library(self.choices.pick(EXACT_UNARY), ty, &[a.id]),
            6 => return self.out.op(Op::FNegate, ty, &[a.id]),
            _ => {}
        }
        let b = self.partner(a, uniform);
        match form {
            9 => self.out.library(self.choices.pick(INEXACT_BINARY), ty, &[a.id, b.id]),
            8 => self.out.binary(Op::FDiv, a, b),
            5 => {
                let c = self.expression(ty, uniform);
                self.out.library(Std::fma, ty, &[a.id, b.id, c.id])
            }
            _ => self.out.binary(self.choices.pick(&[Op::FAdd, Op::FSub, Op::FMul]), a, b),
        }
    }

    fn truth(&mut self, lanes: u32, uniform: bool) -> Val {
        let (ty, compared) = (Ty::BOOL.with_lanes(lanes), self.any_type());
        match self.choices.below(8) {
            7 => {
                let a = self.expression(ty, uniform);
                self.out.op(Op::LogicalNot, ty, &[a.id])
            }
            6 | 5 => {
                let [a, b] = [ty; 2].map(|ty| self.expression(ty, uniform));
                let ops = [Op::LogicalAnd, Op::LogicalOr, Op::LogicalEqual, Op::LogicalNotEqual];
                self.out.binary(self.choices.pick(&ops), a, b)
            }
            4 if lanes == 1 && compared.lanes > 1 => {
                let votes = self.expression(compared.as_bools(), uniform);
                self.out.op(self.choices.pick(&[Op::Any, Op::All]), ty, &[votes.id])
            }
            form => {
                let a = self.expression(compared.with_lanes(lanes), uniform);
                if compared.kind == Kind::Float && form == 3 {
                    let tests = [Op::IsNan, Op::IsInf, Op::IsFinite, Op::IsNormal];
                    return self.out.op(self.choices.pick(&tests), ty, &[a.id]);
                }
                let ops =
                    if compared.kind == Kind::Float { FLOAT_COMPARISONS } else { INT_COMPARISONS };
                let b = self.partner(a, uniform);
                self.out.compare(self.choices.pick(ops), a, b)
            }
        }
    }

    /// A vector made of the lanes of others.
    fn rearranged(&mut self, ty: Ty, uniform: bool) -> Val {
        let (vector, lanes) = (self.expression(ty, uniform), ty.lanes as usize);
        if self.choices.one_in(2) {
            let mut operands = vec![vector.id, self.expression(ty, uniform).id];
            operands.extend((0..lanes).map(|_| self.choices.below(2 * lanes) as u32));
            return self.out.op(Op::VectorShuffle, ty, &operands);
        }
        let lane = self.expression(ty.scalar(), uniform);
        if self.choices.one_in(2) {
            let index = self.small((1 << lanes.ilog2()) - 1, uniform);
            return self.out.op(Op::VectorInsertDynamic, ty, &[vector.id, lane.id, index.id]);
        }
        self.out.op(
            Op::CompositeInsert,
            ty,
            &[lane.id, vector.id, self.choices.below(lanes) as u32],
        )
    }

    /// The bits of a value of another type, which may have other lanes.
    fn reinterpreted(&mut self, ty: Ty, uniform: bool) -> Val {
        let other = self.any_type();
        let lanes = ty.bits * ty.lanes / other.bits;
        let allowed =
            lanes == 1 || (self.has(Features::VECTORS) && matches!(lanes, 2 | 4 | 8 | 16));
        let fits = allowed && ty.lanes != 3 && other.with_lanes(lanes) != ty;
        let value = self.expression(if fits { other.with_lanes(lanes) } else { other }, uniform);
        if !fits {
            return self.convert(value, ty);
        }
        let value = self.without_nan(value);
        self.out.op(Op::Bitcast, ty, &[value.id])
    }

    /// The value with a number for each NaN, whose bits are not defined.
    pub(super) fn without_nan(&mut self, value: Val) -> Val {
        if value.ty.kind != Kind::Float {
            return value;
        }
        let is_nan = self.out.op(Op::IsNan, value.ty.as_bools(), &[value.id]);
        let number = self.out.constant(value.ty, float_bits(value.ty, 13.0));
        self.out.select(is_nan, number, value)
    }

    pub(super) fn convert(&mut self, value: Val, to: Ty) -> Val {
        let (from, lanes) = (value.ty, value.ty.with_lanes(to.lanes));
        let value = match (from.lanes, to.lanes) {
            _ if from.lanes == to.lanes => value,
            (1, _) => {
                self.out.op(Op::CompositeConstruct, lanes, &vec![value.id; to.lanes as usize])
            }
            (count, 1) if self.choices.one_in(4) => {
                let index = self.coordinate(true);
                let index = self.out.with_constant(Op::UMod, index, count.into());
                self.out.op(Op::VectorExtractDynamic, lanes, &[value.id, index.id])
            }
            (count, wanted) => {
                let picks: Vec<_> =
                    (0..wanted).map(|_| self.choices.below(count as usize) as u32).collect();
                match wanted {
                    1 => self.out.op(Op::CompositeExtract, lanes, &[value.id, picks[0]]),
                    _ => {
                        self.out.op(Op::VectorShuffle, lanes, &[vec![value.id; 2], picks].concat())
                    }
                }
            }
        };
        self.convert_lanes(value, to)
    }

    fn convert_lanes(&mut self, value: Val, to: Ty) -> Val {
        let ops = match (value.ty.kind, to.kind) {
            _ if value.ty == to => return value,
            (Kind::Bool, _) => {
                let [yes, no] = [self.choices.pick(&[1, u64::MAX >> 2]), 0]
                    .map(|bits| self.out.constant(to, bits));
                return self.out.select(value, yes, no);
            }
            (from, Kind::Bool) => {
                let zero = self.out.constant(value.ty, 0);
                let op = if from == Kind::Int { Op::SGreaterThan } else { Op::FOrdGreaterThan };
                return self.out.compare(op, value, zero);
            }
            (Kind::Int, Kind::Int) => [Op::UConvert, Op::SConvert],
            (Kind::Int, Kind::Float) => [Op::ConvertUToF, Op::ConvertSToF],
            (Kind::Float, Kind::Int) => [Op::ConvertFToU, Op::ConvertFToS],
            (Kind::Float, Kind::Float) => [Op::FConvert; 2],
        };
        let from_float = value.ty.kind == Kind::Float;
        let value = if to.kind == Kind::Int { self.without_nan(value) } else { value };
        let result = self.out.op(self.choices.pick(&ops), to, &[value.id]);
        if to.kind == Kind::Int && (from_float || self.choices.one_in(8)) {
            self.out.decorate(result.id, Decoration::SaturatedConversion, &[]);
        }
        if (from_float || to.kind == Kind::Float) && self.choices.one_in(6) {
            let mode = self.choices.below(4) as u32;
            self.out.decorate(result.id, Decoration::FPRoundingMode, &[mode]);
        }
        result
    }
}

fn float_bits(ty: Ty, number: f64) -> u64 {
    let scalar = match ty.bits {
        16 => Scalar::F16,
        32 => Scalar::F32,
        _ => Scalar::F64,
    };
    eval::encode_float(scalar, number)
}
