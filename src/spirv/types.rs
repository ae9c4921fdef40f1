//! SPIR-V's types, their layout in memory, and the IR type that carries each.

use std::ops::Index;

use rspirv::spirv::StorageClass;

use super::decorations::Marks;
use super::handles::Handle;
use super::ids::Entity;
use super::instruction::Instruction;
use super::reader::Reader;
use super::{Opcode, limits, support};
use crate::error::{Error, Result};
use crate::ir::{Scalar, Space, Type};

/// A struct or array value is the address of private bytes that do not change while it is live.
pub(super) const AGGREGATE: Type = Type::ptr(Space::Private);

/// A position in [`Types`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct TypeRef(u32);

#[derive(Clone, Debug)]
pub(super) enum Kind {
    Void,
    Scalar,
    Vector(TypeRef),
    Array(TypeRef, u64),
    /// The byte offset and type of each member.
    Struct(Vec<(u64, TypeRef)>),
    /// The id of the pointee, which may be defined later. An untyped pointer has 0.
    Pointer(u32),
    /// A pointer that `OpTypeForwardPointer` has announced.
    ForwardPointer,
    /// The result and the parameters.
    Function(TypeRef, Vec<TypeRef>),
    /// A struct whose members are not known.
    Opaque,
    Event,
    Handle(Handle),
}

/// A type, laid out as OpenCL C lays it out.
#[derive(Clone, Debug)]
pub(super) struct TypeInfo {
    pub(super) id: u32,
    pub(super) kind: Kind,
    /// The type of its values in the IR. It is void if there are none.
    pub(super) ir: Type,
    pub(super) size: u64,
    pub(super) align: u32,
}

impl TypeInfo {
    fn new(kind: Kind, ir: Type) -> Self {
        let size = if ir.is_void() { 0 } else { ir.bytes().next_power_of_two() };
        Self { id: 0, kind, ir, size: size.into(), align: size.max(1) }
    }

    pub(super) fn is_aggregate(&self) -> bool {
        matches!(self.kind, Kind::Array(..) | Kind::Struct(_))
    }

    /// How many members, elements or lanes it has.
    pub(super) fn part_count(&self) -> u64 {
        match &self.kind {
            Kind::Vector(_) => self.ir.lanes() as u64,
            Kind::Array(_, length) => *length,
            Kind::Struct(members) => members.len() as u64,
            _ => 0,
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Types {
    all: Vec<TypeInfo>,
    /// Whether some struct is packed, so that a pointer may be less aligned than its pointee.
    pub(super) any_packed: bool,
}

impl Index<TypeRef> for Types {
    type Output = TypeInfo;

    #[inline]
    fn index(&self, ty: TypeRef) -> &TypeInfo {
        &self.all[ty.0 as usize]
    }
}

impl Types {
    /// The byte offset and type of a member, element or lane.
    pub(super) fn part(&self, ty: TypeRef, index: u64) -> Result<(u64, TypeRef)> {
        let info = &self[ty];
        match info.kind {
            _ if index >= info.part_count() => {
                Err(Error::invalid(format!("type %{} has no part {index}", info.id)))
            }
            Kind::Vector(part) | Kind::Array(part, _) => Ok((index * self[part].size, part)),
            Kind::Struct(ref members) => Ok(members[index as usize]),
            _ => unreachable!("only composites have parts"),
        }
    }

    /// Checks that a value of type `found` can stand where `expected` is. Producers declare some
    /// types twice and mix up pointees, so only the representation has to agree.
    pub(super) fn expect(&self, expected: TypeRef, found: TypeRef) -> Result<()> {
        let (expected, found) = (&self[expected], &self[found]);
        let shape = |info: &TypeInfo| (info.ir, info.size, info.is_aggregate());
        if shape(expected) == shape(found) {
            return Ok(());
        }
        let spell = |info: &TypeInfo| match info.is_aggregate() {
            true => format!("%{}", info.id),
            false => info.ir.to_string(),
        };
        Err(Error::invalid(format!("it has {} where {} is needed", spell(found), spell(expected))))
    }
}

/// The address space of a storage class. Builtin variables are copied to private memory.
pub(super) fn space(class: u32) -> Result<Space> {
    Ok(match StorageClass::from_u32(class) {
        Some(StorageClass::Function | StorageClass::Input) => Space::Private,
        Some(StorageClass::CrossWorkgroup) => Space::Global,
        Some(StorageClass::UniformConstant) => Space::Constant,
        Some(StorageClass::Workgroup) => Space::Local,
        Some(StorageClass::Generic) => Space::Generic,
        Some(class) => return Err(support::refuse(format_args!("the storage class {class:?}"))),
        None => return Err(Error::invalid(format!("{class} is no storage class"))),
    })
}

impl Reader<'_> {
    /// The type with this id.
    #[inline]
    pub(super) fn ty(&self, id: u32) -> Result<TypeRef> {
        match self.ids.get(id) {
            Entity::Type(ty) => Ok(ty),
            _ => Err(self.ids.misuse(id, "a type")),
        }
    }

    /// The type with this id, which must have values.
    pub(super) fn value_type(&self, id: u32) -> Result<TypeRef> {
        let ty = self.ty(id)?;
        if self.types[ty].ir.is_void() {
            return Err(Error::invalid(format!("type %{id} has no values")));
        }
        Ok(ty)
    }

    /// What a pointer type points to.
    pub(super) fn pointee(&self, pointer: TypeRef) -> Result<TypeRef> {
        match self.types[pointer].kind {
            Kind::Pointer(pointee) if pointee != 0 => self.ty(pointee),
            _ => Err(Error::invalid(format!("%{} is no typed pointer", self.types[pointer].id))),
        }
    }

    /// Reads an `OpType` instruction.
    pub(super) fn declare_type(&mut self, inst: &Instruction<'_>) -> Result<Entity> {
        let info = match inst.opcode {
            Opcode::TypeVoid => TypeInfo::new(Kind::Void, Type::VOID),
            Opcode::TypeBool => TypeInfo::new(Kind::Scalar, Type::BOOL),
            Opcode::TypeInt | Opcode::TypeFloat => TypeInfo::new(Kind::Scalar, number_type(inst)?),
            Opcode::TypeVector => self.vector_type(inst.first()?)?,
            Opcode::TypeArray => {
                let [element, length] = inst.first()?;
                self.array_type(element, self.integer_constant(length)?)?
            }
            Opcode::TypeRuntimeArray => self.array_type(inst.first::<1>()?[0], 0)?,
            Opcode::TypeStruct => self.struct_type(inst)?,
            Opcode::TypePointer => {
                let [class, pointee] = inst.first()?;
                TypeInfo::new(Kind::Pointer(pointee), Type::ptr(space(class)?))
            }
            Opcode::TypeUntypedPointerKHR => {
                TypeInfo::new(Kind::Pointer(0), Type::ptr(space(inst.first::<1>()?[0])?))
            }
            Opcode::TypeFunction => {
                let ([result], params) = inst.split()?;
                let params = params.iter().map(|&id| self.value_type(id)).collect::<Result<_>>()?;
                TypeInfo::new(Kind::Function(self.ty(result)?, params), Type::VOID)
            }
            Opcode::TypeOpaque => TypeInfo::new(Kind::Opaque, Type::VOID),
            Opcode::TypeEvent => TypeInfo::new(Kind::Event, Type::I64),
            _ => {
                let handle = self.handle_type(inst)?;
                // Producers lay every handle out as a pointer, even a sampler.
                let size = handle.ir().bytes().max(8).into();
                TypeInfo { size, align: 8, ..TypeInfo::new(Kind::Handle(handle), handle.ir()) }
            }
        };
        Ok(self.add_type(inst.result, info))
    }

    fn add_type(&mut self, id: u32, info: TypeInfo) -> Entity {
        self.types.all.push(TypeInfo { id, ..info });
        Entity::Type(TypeRef(self.types.all.len() as u32 - 1))
    }

    /// Reads `OpTypeForwardPointer`.
    pub(super) fn announce_pointer(&mut self, [id, class]: [u32; 2]) -> Result<()> {
        let entity =
            self.add_type(id, TypeInfo::new(Kind::ForwardPointer, Type::ptr(space(class)?)));
        self.ids.define(id, entity)
    }

    /// Reads `OpTypePointer` if the pointer was announced, and says whether it was.
    pub(super) fn complete_pointer(&mut self, inst: &Instruction<'_>) -> Result<bool> {
        let Entity::Type(ty) = self.ids.get(inst.result) else { return Ok(false) };
        let ([class, pointee], info) = (inst.first()?, &mut self.types.all[ty.0 as usize]);
        let announced = matches!(info.kind, Kind::ForwardPointer);
        if announced {
            if info.ir.space() != Some(space(class)?) {
                return Err(Error::invalid("it was announced with another storage class"));
            }
            info.kind = Kind::Pointer(pointee);
        }
        Ok(announced)
    }

    fn vector_type(&self, [element, lanes]: [u32; 2]) -> Result<TypeInfo> {
        let element = self.value_type(element)?;
        match self.types[element].kind {
            Kind::Scalar if matches!(lanes, 1..=4 | 8 | 16) => {
                let ir = self.types[element].ir.with_lanes(lanes as usize);
                Ok(TypeInfo::new(Kind::Vector(element), ir))
            }
            Kind::Scalar => Err(support::refuse(format_args!("a vector of {lanes} components"))),
            Kind::Pointer(_) => Err(support::refuse("a vector of pointers")),
            _ => Err(Error::invalid("its components are not scalars")),
        }
    }

    fn array_type(&self, element: u32, length: u64) -> Result<TypeInfo> {
        let element = self.value_type(element)?;
        let TypeInfo { size, align, .. } = self.types[element];
        let size = limits::TYPE_BYTES.check(size.saturating_mul(length))?;
        Ok(TypeInfo { size, align, ..TypeInfo::new(Kind::Array(element, length), AGGREGATE) })
    }

    fn struct_type(&mut self, inst: &Instruction<'_>) -> Result<TypeInfo> {
        let packed = self.decorations(inst.result).marks.contains(Marks::PACKED);
        self.types.any_packed |= packed;
        let (mut members, mut end, mut align) = (Vec::new(), 0u64, 1);
        for &id in inst.operands {
            let member = self.value_type(id)?;
            let member_align = if packed { 1 } else { self.types[member].align };
            let offset = end.next_multiple_of(member_align.into());
            members.push((offset, member));
            (end, align) = (offset + self.types[member].size, align.max(member_align));
        }
        let size = limits::TYPE_BYTES.check(end.next_multiple_of(align.into()))?;
        Ok(TypeInfo { size, align, ..TypeInfo::new(Kind::Struct(members), AGGREGATE) })
    }
}

fn number_type(inst: &Instruction<'_>) -> Result<Type> {
    let ([bits], rest) = inst.split()?;
    if inst.opcode == Opcode::TypeInt {
        return Type::int(bits)
            .ok_or_else(|| support::refuse(format_args!("a {bits}-bit integer")));
    }
    let mut floats = [Scalar::F16, Scalar::F32, Scalar::F64].into_iter();
    match floats.find(|float| float.bits() == bits) {
        Some(float) if rest.is_empty() => Ok(Type::of(float)),
        Some(_) => Err(support::refuse("a float encoding other than IEEE 754's")),
        None => Err(support::refuse(format_args!("a {bits}-bit float"))),
    }
}
