//! Specialisation constants, and the constant expressions of `OpSpecConstantOp`.
//!
//! An expression is lifted like any other instruction, into a function of its own, and that
//! function is then evaluated. So an operation means the same in both places.

use smallvec::{SmallVec, smallvec};

use super::constants::{Constant, ConstantRef, Data};
use super::ids::Entity;
use super::instruction::Instruction;
use super::reader::Reader;
use super::types::{Kind, TypeRef};
use super::{Opcode, SpecConstant, SpecValue, binary, body, limits, support};
use crate::error::{Error, Result};
use crate::ir::eval::{self, Lanes};
use crate::ir::{Builtin, DataType, Function, IdMap, IntCond, Op, Type, Value};

impl Reader<'_> {
    /// Records the specialisation constant `id`, and gives the bits that it has in this build.
    pub(super) fn specialise(&mut self, id: u32, ty: Type, default: u64) -> Result<u64> {
        let Some(spec_id) = self.decorations(id).spec_id else { return Ok(default) };
        let (bits, scalar) = (ty.lane_bits(), ty.scalar());
        self.info.spec_constants.push(SpecConstant {
            id: spec_id,
            name: self.name(id),
            data: if ty.is_float() { DataType::Float(bits) } else { DataType::Int(bits) },
            size: ty.bytes(),
            default: match ty {
                Type::BOOL => SpecValue::Bool(default != 0),
                _ if ty.is_float() => SpecValue::Float(eval::decode_float(scalar, default)),
                _ => SpecValue::Int(scalar.signed(default).into()),
            },
        });
        let Some((_, value)) = self.spec.iter().rfind(|setting| setting.0 == spec_id) else {
            return Ok(default);
        };
        encode(value, ty).ok_or_else(|| {
            Error::invalid(format!(
                "{value} does not fit specialisation constant {spec_id}, an {ty}"
            ))
        })
    }

    /// Reads `OpSpecConstantOp`.
    pub(super) fn fold_expression(&mut self, outer: &Instruction<'_>) -> Result<Entity> {
        let inst = outer.nested()?;
        let ty = self.value_type(inst.result_type)?;
        let of_aggregate = |id| {
            let constant = self.constant(id);
            constant.is_ok_and(|constant| self.types[self.constants[constant].ty].is_aggregate())
        };
        let constant = match (inst.opcode, inst.operands) {
            (Opcode::CompositeExtract, &[whole, ref path @ ..]) if of_aggregate(whole) => {
                let whole = self.constant(whole)?;
                path.iter().try_fold(whole, |whole, &index| self.part_of(whole, index))?
            }
            (Opcode::CompositeInsert, &[part, whole, ref path @ ..]) if of_aggregate(whole) => {
                self.with_part(self.constant(whole)?, path, self.constant(part)?)?
            }
            (Opcode::Select, &[condition, yes, no]) => {
                let condition = &self.constants[self.constant(condition)?];
                match (self.types[condition.ty].ir, &condition.data) {
                    (Type::BOOL, Data::Lanes(lanes)) if lanes[0] != 0 => self.constant(yes)?,
                    (Type::BOOL, _) => self.constant(no)?,
                    _ => self.evaluate(&inst)?,
                }
            }
            _ => match self.byte_offset(&inst, ty) {
                Some(address) => self.constants.add(ty, address),
                None => self.evaluate(&inst)?,
            },
        };
        self.types.expect(ty, self.constants[constant].ty)?;
        Ok(Entity::Constant(constant))
    }

    /// LLVM writes an address inside a variable as a number of bytes. Its SPIR-V backend turns that
    /// into a chain of 0 and this number, which gives a pointer to bytes whatever the variable holds.
    fn byte_offset(&self, inst: &Instruction<'_>, result: TypeRef) -> Option<Data> {
        let (Opcode::PtrAccessChain | Opcode::InBoundsPtrAccessChain, &[base, first, bytes]) =
            (inst.opcode, inst.operands)
        else {
            return None;
        };
        let [base, index] = [self.constant(base).ok()?, self.constant(bytes).ok()?];
        let (Constant { ty, data: Data::Address(global, at) }, index) =
            (&self.constants[base], &self.constants[index])
        else {
            return None;
        };
        // From another producer, the chain is valid if it leads to a member that is a byte.
        let is_struct = matches!(self.types[self.pointee(*ty).ok()?].kind, Kind::Struct(_));
        let is_offset = self.types[self.pointee(result).ok()?].ir == Type::I8
            && self.types[index.ty].ir == Type::I64
            && self.integer_constant(first).ok()? == 0
            && (!is_struct || binary::is_from_llvm_backend(self.words));
        let bytes = self.integer_constant(bytes).ok()? as i64;
        is_offset.then(|| Data::Address(*global, at.wrapping_add(bytes)))
    }

    fn evaluate(&mut self, inst: &Instruction<'_>) -> Result<ConstantRef> {
        let (function, result) = body::lift_expression(self, inst)?;
        let mut known = IdMap::with_capacity(function.value_capacity());
        for value in function.insts() {
            known[value] = fold(&function, &known, value);
        }
        let data = operand(&function, &known, result).ok_or_else(|| {
            support::refuse(format_args!("this Op{:?} in a constant expression", inst.opcode))
        })?;
        let ty = self.ty(inst.result_type)?;
        Ok(self.constants.add(ty, data))
    }

    fn part_of(&mut self, whole: ConstantRef, index: u32) -> Result<ConstantRef> {
        let (_, ty) = self.types.part(self.constants[whole].ty, index.into())?;
        let data = match &self.constants[whole].data {
            Data::Parts(parts) => return Ok(parts[index as usize]),
            Data::Lanes(lanes) => Data::Lanes(smallvec![lanes[index as usize]]),
            other => other.clone(),
        };
        Ok(self.constants.add(ty, data))
    }

    /// A copy of `whole` in which `part` stands at the end of `path`.
    fn with_part(
        &mut self,
        mut whole: ConstantRef,
        path: &[u32],
        mut part: ConstantRef,
    ) -> Result<ConstantRef> {
        let mut levels = Vec::new();
        for &index in path {
            levels.push((whole, index));
            whole = self.part_of(whole, index)?;
        }
        self.types.expect(self.constants[whole].ty, self.constants[part].ty)?;
        for (level, index) in levels.into_iter().rev() {
            let ty = self.constants[level].ty;
            let count = self.types[ty].part_count();
            limits::INITIAL_PARTS
                .spend(&mut self.constants.initial_parts, count.saturating_mul(8))?;
            let mut parts: Vec<_> =
                (0..count as u32).map(|at| self.part_of(level, at)).collect::<Result<_>>()?;
            parts[index as usize] = part;
            let data = if self.types[ty].is_aggregate() {
                Data::Parts(parts)
            } else {
                let lane = |&part: &ConstantRef| match &self.constants[part] {
                    Constant { data: Data::Lanes(lanes), .. } => Ok(lanes[0]),
                    Constant { data: Data::Zero, .. } => Ok(0),
                    _ => Err(support::refuse("a constant vector of addresses")),
                };
                Data::Lanes(parts.iter().map(lane).collect::<Result<_>>()?)
            };
            part = self.constants.add(ty, data);
        }
        Ok(part)
    }
}

/// The bits of a user's value in a constant of type `ty`, if it fits.
fn encode(value: &SpecValue, ty: Type) -> Option<u64> {
    let scalar = ty.scalar();
    match *value {
        SpecValue::Bytes(ref bytes) if bytes.len() != ty.bytes() as usize => None,
        SpecValue::Bytes(ref bytes) if ty.is_bool() => Some((bytes[0] != 0).into()),
        SpecValue::Bytes(ref bytes) => Some(eval::from_bytes(ty, bytes)[0]),
        SpecValue::Bool(truth) => ty.is_bool().then_some(truth.into()),
        SpecValue::Float(number) => ty.is_float().then(|| eval::encode_float(scalar, number)),
        SpecValue::Int(number) if ty.is_float() => Some(eval::encode_float(scalar, number as f64)),
        SpecValue::Int(number) => {
            let lowest = if ty.is_bool() { 0 } else { -(1 << (scalar.bits() - 1)) };
            (lowest..=scalar.mask().into()).contains(&number).then(|| number as u64 & scalar.mask())
        }
    }
}

type Known = IdMap<Value, Option<Data>>;

fn operand(function: &Function, known: &Known, value: Value) -> Option<Data> {
    match function.op(value) {
        Op::GlobalAddr(global) => Some(Data::Address(global, 0)),
        _ => function.as_lanes(value).map(Data::Lanes).or_else(|| known[value].clone()),
    }
}

/// The value of an instruction, if that of each operand is known.
fn fold(function: &Function, known: &Known, value: Value) -> Option<Data> {
    let inst = &function[value];
    let args: SmallVec<[Data; 3]> =
        inst.args.iter().map(|&arg| operand(function, known, arg)).collect::<Option<_>>()?;
    if args.iter().any(|arg| matches!(arg, Data::Address(..))) {
        return fold_address(inst.op, inst.ty, &args);
    }
    let operands = inst.args.iter().zip(&args).map(|(&arg, data)| match data {
        Data::Lanes(lanes) => Some((function.ty(arg), &lanes[..])),
        _ => None,
    });
    let operands: SmallVec<[_; 3]> = operands.collect::<Option<_>>()?;
    match (inst.op, &operands[..]) {
        (Op::Builtin(builtin), [(_, a), (_, b)]) => {
            let lanes = a.iter().zip(*b).map(|(&a, &b)| remainder(builtin, inst.ty, a, b));
            lanes.collect::<Option<Lanes>>().map(Data::Lanes)
        }
        (op, _) => eval::evaluate(op, inst.ty, &operands).map(Data::Lanes),
    }
}

/// Arithmetic on the addresses of variables, whose bits are not known until they are loaded.
fn fold_address(op: Op, ty: Type, args: &[Data]) -> Option<Data> {
    use Data::{Address, Lanes};
    let number = |bits: u64| Lanes(smallvec![bits]);
    Some(match (op, args) {
        (Op::Bitcast, [address]) if !ty.is_vector() && !ty.is_float() => address.clone(),
        (Op::Add | Op::PtrAdd, [Address(base, at), Lanes(by)] | [Lanes(by), Address(base, at)]) => {
            Address(*base, at.wrapping_add(by[0] as i64))
        }
        (Op::Sub, [Address(base, at), Lanes(by)]) => Address(*base, at.wrapping_sub(by[0] as i64)),
        (Op::Sub, [Address(a, at), Address(b, from)]) if a == b => {
            number(at.wrapping_sub(*from) as u64)
        }
        (Op::Icmp(cond @ (IntCond::Eq | IntCond::Ne)), [left, right]) => {
            let equal = match (left, right) {
                (Address(a, at), Address(b, from)) => (a, at) == (b, from),
                (Lanes(null), _) | (_, Lanes(null)) if null[0] == 0 => false,
                _ => return None,
            };
            number((equal == (cond == IntCond::Eq)).into())
        }
        _ => return None,
    })
}

/// One lane of the three remainders that constant expressions have and the IR leaves to the library.
fn remainder(builtin: Builtin, ty: Type, a: u64, b: u64) -> Option<u64> {
    let scalar = ty.scalar();
    if builtin == Builtin::SMod {
        let rest = eval::evaluate_lane(Op::SRem, scalar, scalar, [a, b, 0])?;
        let wrong_sign = rest != 0 && scalar.signed(rest ^ b) < 0;
        return Some(if wrong_sign { rest.wrapping_add(b) & scalar.mask() } else { rest });
    }
    let [a, b] = [a, b].map(|bits| eval::decode_float(scalar, bits));
    let rest = match (builtin, a % b) {
        (Builtin::FlooredMod, rest) if rest != 0.0 && (rest < 0.0) != (b < 0.0) => rest + b,
        (Builtin::FlooredMod, rest) => rest.copysign(b),
        (Builtin::Fmod, rest) => rest,
        _ => return None,
    };
    Some(eval::encode_float(scalar, rest))
}
