//! Setting a kernel's arguments, and capturing them for a launch.

use std::ffi::c_void;
use std::sync::{Arc, Weak};

use opencl_sys::*;
use smallvec::SmallVec;
use spirlift::{Arg, ArgKind};

use super::Kernel;
use crate::boundary::{Address, Handle, In, Object, Ref};
use crate::memory::Memory;
use crate::{Result, context, lock, require};

/// An argument, which refers to a memory object through `M`.
#[derive(Clone)]
pub(super) enum Argument<M> {
    Bytes(SmallVec<[u8; 16]>),
    Local(usize),
    /// Shared virtual memory, or null.
    Pointer(Address),
    Memory(M),
}

/// An argument as a kernel object keeps it. That must not keep a released buffer alive.
pub(super) type Setting = Argument<Weak<Object<Memory>>>;

/// An argument as a command keeps it.
pub(super) type Captured = Argument<Ref<Memory>>;

impl Setting {
    pub(super) fn local_bytes(&self) -> u64 {
        if let Self::Local(size) = self { *size as u64 } else { 0 }
    }

    fn capture(&self) -> Option<Captured> {
        Some(match self {
            Self::Bytes(bytes) => Argument::Bytes(bytes.clone()),
            Self::Local(size) => Argument::Local(*size),
            Self::Pointer(address) => Argument::Pointer(*address),
            Self::Memory(memory) => Argument::Memory(memory.upgrade()?),
        })
    }
}

impl Captured {
    pub(super) fn to_arg(&self) -> Arg<'_> {
        match self {
            Self::Bytes(bytes) => Arg::bytes(bytes),
            Self::Local(size) => Arg::local(*size),
            Self::Pointer(address) => Arg::pointer(address.pointer(), None),
            Self::Memory(memory) => {
                Arg::pointer(memory.span.start().pointer(), Some(memory.span.len()))
            }
        }
    }
}

impl Kernel {
    /// The arguments as they are now. All must be set, and none released.
    pub(super) fn capture_arguments(&self) -> Result<Vec<Captured>> {
        let arguments = lock(&self.arguments);
        let captured = arguments.iter().map(|setting| setting.as_ref()?.capture());
        captured.collect::<Option<_>>().ok_or(CL_INVALID_KERNEL_ARGS)
    }

    fn kind_of(&self, index: cl_uint) -> Result<ArgKind> {
        Ok(self.code.info().args.get(index as usize).ok_or(CL_INVALID_ARG_INDEX)?.kind)
    }

    /// The memory object whose handle `value` points to, unless either is null.
    fn memory_at(&self, size: usize, value: In<c_void>) -> Result<Option<Ref<Memory>>> {
        require(size == size_of::<cl_mem>(), CL_INVALID_ARG_SIZE)?;
        let handle: Handle<Memory> = value.cast().read().unwrap_or_default();
        if handle.is_null() {
            return Ok(None);
        }
        let memory = handle.get()?;
        context::require_same(&memory.context, &self.program.context)
            .or(Err(CL_INVALID_MEM_OBJECT))?;
        Ok(Some(memory))
    }
}

pub(crate) fn set(
    kernel: Handle<Kernel>,
    index: cl_uint,
    size: usize,
    value: In<c_void>,
) -> Result {
    let kernel = kernel.get()?;
    let setting = match kernel.kind_of(index)? {
        kind @ (ArgKind::Value(_) | ArgKind::Aggregate { .. }) => {
            require(!value.is_null(), CL_INVALID_ARG_VALUE)?;
            require(size == kind.layout().0 as usize, CL_INVALID_ARG_SIZE)?;
            Argument::Bytes(value.cast().slice(size).unwrap_or_default().into())
        }
        ArgKind::Local => {
            require(value.is_null(), CL_INVALID_ARG_VALUE)?;
            require(size > 0, CL_INVALID_ARG_SIZE)?;
            Argument::Local(size)
        }
        ArgKind::Buffer(_) => match kernel.memory_at(size, value)? {
            Some(memory) if memory.is_buffer() => Argument::Memory(Arc::downgrade(&memory)),
            Some(_) => return Err(CL_INVALID_MEM_OBJECT),
            None => Argument::Pointer(Address::default()),
        },
        ArgKind::Sampler => return Err(CL_INVALID_SAMPLER),
        _ => return Err(CL_INVALID_MEM_OBJECT),
    };
    lock(&kernel.arguments)[index as usize] = Some(setting);
    Ok(())
}

pub(crate) fn set_pointer(kernel: Handle<Kernel>, index: cl_uint, pointer: In<c_void>) -> Result {
    let kernel = kernel.get()?;
    require(matches!(kernel.kind_of(index)?, ArgKind::Buffer(_)), CL_INVALID_ARG_VALUE)?;
    lock(&kernel.arguments)[index as usize] = Some(Argument::Pointer(pointer.address()));
    Ok(())
}

/// Kernels can reach all memory anyway, so there is nothing to record.
pub(crate) fn set_exec_info(
    kernel: Handle<Kernel>,
    name: cl_kernel_exec_info,
    size: usize,
    value: In<c_void>,
) -> Result {
    kernel.get()?;
    let size_fits = match name {
        CL_KERNEL_EXEC_INFO_SVM_PTRS => size.is_multiple_of(size_of::<Address>()),
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => size == size_of::<cl_bool>(),
        _ => false,
    };
    require(size_fits && (size == 0 || !value.is_null()), CL_INVALID_VALUE)
}
