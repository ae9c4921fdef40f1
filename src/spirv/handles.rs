//! The opaque types of OpenCL, their constants, and the kernels that device enqueue runs.

use rspirv::spirv::{AccessQualifier, Dim};
use smallvec::smallvec;

use super::constants::Data;
use super::ids::Entity;
use super::instruction::Instruction;
use super::reader::Reader;
use super::types::Kind;
use super::{Opcode, support};
use crate::error::{Error, Result};
use crate::ir::{
    Access, Addressing, ArgKind, Builder, Filter, Function, Global, GlobalId, IMAGE, ImageShape,
    Kernel, KernelInfo, Linkage, Op, PIPE, PipeLayout, Sampler, Space, Terminator, Type,
};

/// A type whose values a kernel can only pass around and give to builtins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Handle {
    Image {
        shape: ImageShape,
        access: Access,
        depth: bool,
    },
    Sampler,
    /// An image's address and a sampler, in the two lanes of a vector.
    SampledImage(ImageShape),
    Pipe(Access),
    PipeStorage,
    Reservation,
    Queue,
    DeviceEvent,
}

impl Handle {
    /// The type that carries it in the IR.
    pub(super) fn ir(self) -> Type {
        match self {
            Self::Image { .. } => IMAGE,
            Self::Sampler => Type::I32,
            Self::SampledImage(_) => Type::I64.with_lanes(2),
            Self::Pipe(_) | Self::PipeStorage => PIPE,
            Self::Reservation | Self::Queue | Self::DeviceEvent => Type::I64,
        }
    }

    /// How a host passes it to a kernel.
    pub(super) fn argument(self) -> Result<ArgKind> {
        Ok(match self {
            Self::Image { shape, access, depth } => ArgKind::Image { shape, access, depth },
            Self::Sampler => ArgKind::Sampler,
            Self::Pipe(access) => ArgKind::Pipe(access),
            Self::Queue => ArgKind::Queue,
            _ => return Err(Error::invalid(format!("a kernel cannot take a {self:?}"))),
        })
    }
}

/// The function of an enqueued block, and the variable that holds its kernel's name.
#[derive(Debug)]
pub(super) struct EnqueuedBlock {
    function: u32,
    name: String,
    pub(super) name_variable: GlobalId,
}

impl Reader<'_> {
    /// Reads an `OpType` instruction that is none of the plain ones.
    pub(super) fn handle_type(&self, inst: &Instruction<'_>) -> Result<Handle> {
        Ok(match inst.opcode {
            Opcode::TypeImage => image_type(inst)?,
            Opcode::TypeSampler => Handle::Sampler,
            Opcode::TypeSampledImage => match self.types[self.ty(inst.first::<1>()?[0])?].kind {
                Kind::Handle(Handle::Image { shape, .. }) => Handle::SampledImage(shape),
                _ => return Err(Error::invalid("its operand is no image type")),
            },
            Opcode::TypePipe => Handle::Pipe(access(inst.first::<1>()?[0])?),
            Opcode::TypePipeStorage => Handle::PipeStorage,
            Opcode::TypeReserveId => Handle::Reservation,
            Opcode::TypeQueue => Handle::Queue,
            Opcode::TypeDeviceEvent => Handle::DeviceEvent,
            opcode => return Err(support::refuse_opcode(opcode)),
        })
    }

    /// Reads `OpConstantSampler` or `OpConstantPipeStorage`.
    pub(super) fn declare_handle(&mut self, inst: &Instruction<'_>) -> Result<Entity> {
        let ty = self.ty(inst.result_type)?;
        let data = match (inst.opcode, &self.types[ty].kind) {
            (Opcode::ConstantSampler, Kind::Handle(Handle::Sampler)) => {
                Data::Lanes(smallvec![sampler(inst.first()?)?.bits().into()])
            }
            (Opcode::ConstantPipeStorage, Kind::Handle(Handle::PipeStorage)) => {
                Data::Address(self.pipe_storage(inst.result, inst.first()?)?, 0)
            }
            _ => return Err(Error::invalid("it cannot have this type")),
        };
        Ok(Entity::Constant(self.constants.add(ty, data)))
    }

    fn pipe_storage(&mut self, id: u32, [packet_bytes, _, capacity]: [u32; 3]) -> Result<GlobalId> {
        let layout = PipeLayout::new(packet_bytes.into(), capacity.into()).ok_or_else(|| {
            Error::invalid(format!("a pipe cannot have {capacity} packets of {packet_bytes} bytes"))
        })?;
        let global = Global::new(self.symbol(id, "pipe").0, Space::Global, layout.bytes(), 64);
        let global = self.add_global(global, None)?;
        self.module[global].init = layout.header().map(u64::to_le_bytes).as_flattened().into();
        Ok(global)
    }

    /// Notes that a function is enqueued with this many local sizes.
    pub(super) fn enqueued_block(
        &mut self,
        function: u32,
        locals: usize,
    ) -> Result<&EnqueuedBlock> {
        let lifted = &self.module[self.functions[self.function_number(function)?].lifted];
        let params = lifted.param_types();
        let fits = params.len() == 1 + locals
            && params[0].is_ptr()
            && params[1..].iter().all(|&ty| ty == Type::ptr(Space::Local));
        if !(fits && lifted.result.is_void()) {
            return Err(Error::invalid(format!(
                "its block must take a pointer and {locals} local pointers, and give nothing"
            )));
        }
        if !self.blocks.contains_key(&function) {
            let name = match lifted.linkage {
                Linkage::Internal => format!("{}.{function}", lifted.name),
                _ => lifted.name.clone(),
            };
            let variable =
                Global::new(format!("{name}.name"), Space::Constant, name.len() as u64 + 1, 1);
            let name_variable = self.add_global(variable, None)?;
            self.module[name_variable].init = name.as_bytes().into();
            self.blocks.insert(function, EnqueuedBlock { function, name, name_variable });
        }
        Ok(&self.blocks[&function])
    }

    /// Makes a kernel of each enqueued block. It takes the place of the entry point that producers
    /// declare for the block, whose generic pointer no host could pass.
    pub(super) fn add_block_kernels(&mut self) -> Result<()> {
        let mut entries = std::mem::take(&mut self.entry_points);
        entries.retain(|entry| !self.is_block_entry(entry.function, &entry.name));
        self.entry_points = entries;
        for block in std::mem::take(&mut self.blocks).into_values() {
            let callee = self.functions[self.function_number(block.function)?].lifted;
            let mut params = self.module[callee].param_types();
            let captured = std::mem::replace(&mut params[0], Type::ptr(Space::Global));
            let mut function = Function::new(&block.name, &params, Type::VOID);
            let (mut args, entry) = (function.params().to_vec(), function.add_block());
            let mut b = Builder::new(&mut function, entry);
            args[0] = b.bitcast(args[0], captured);
            b.inst(Op::Call(callee), Type::VOID, &args);
            b.terminate(Terminator::Return(None));
            let info =
                KernelInfo { is_block: true, ..KernelInfo::from_params(block.name, &params) };
            let kernel = Kernel::new(info, self.module.add_function(function));
            self.module.kernels.push(kernel);
        }
        Ok(())
    }

    fn is_block_entry(&self, function: u32, name: &str) -> bool {
        let first_param = |number: usize| {
            self.module[self.functions[number].lifted].param_types().first().copied()
        };
        (self.blocks.contains_key(&function) || name.contains("_block_invoke"))
            && self.function_number(function).ok().and_then(first_param)
                == Some(Type::ptr(Space::Generic))
    }
}

fn image_type(inst: &Instruction<'_>) -> Result<Handle> {
    let ([_, dimension, depth, arrayed, multisampled, _, _], qualifier) = inst.split()?;
    let shape = match (Dim::from_u32(dimension), arrayed != 0) {
        _ if multisampled != 0 => return Err(support::refuse("a multisampled image")),
        (Some(Dim::Dim1D), false) => ImageShape::D1,
        (Some(Dim::Dim1D), true) => ImageShape::D1Array,
        (Some(Dim::DimBuffer), false) => ImageShape::D1Buffer,
        (Some(Dim::Dim2D), false) => ImageShape::D2,
        (Some(Dim::Dim2D), true) => ImageShape::D2Array,
        (Some(Dim::Dim3D), false) => ImageShape::D3,
        _ => return Err(support::refuse("an image of a shape that OpenCL lacks")),
    };
    let access = qualifier.first().map_or(Ok(Access::ReadOnly), |&word| access(word))?;
    Ok(Handle::Image { shape, access, depth: depth == 1 })
}

fn access(word: u32) -> Result<Access> {
    match AccessQualifier::from_u32(word) {
        Some(AccessQualifier::ReadOnly) => Ok(Access::ReadOnly),
        Some(AccessQualifier::WriteOnly) => Ok(Access::WriteOnly),
        Some(AccessQualifier::ReadWrite) => Ok(Access::ReadWrite),
        None => Err(Error::invalid(format!("{word} is no access qualifier"))),
    }
}

/// SPIR-V numbers the addressing modes and filters in the order of our enums.
fn sampler([addressing, normalised, filter]: [u32; 3]) -> Result<Sampler> {
    let modes = Addressing::ALL.get(addressing as usize).zip(Filter::ALL.get(filter as usize));
    let (&addressing, &filter) = modes.ok_or_else(|| Error::invalid("its modes are unknown"))?;
    Ok(Sampler::new(normalised != 0, addressing, filter))
}
