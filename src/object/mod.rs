//! Ahead-of-time builds: a program as an object file, with bindings for C and Rust.

mod archive;
mod bindings;
mod build_script;
pub(crate) mod depfile;
pub(crate) mod files;
mod grouping;
mod lower;

pub use build_script::Build;
pub(crate) use lower::{Lowered, Progress, lower};

use std::fmt;

use self::bindings::{Facts, Interface};
use crate::emit::{self, ObjectFile};
use crate::error::{Error, ErrorKind, Result};
use crate::runtime::{Program, compiling};
use crate::target::Target;

/// What goes into an [`Object`], and the machine that it is for.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ObjectOptions {
    target: Target,
    prefix: String,
    kernels: Vec<String>,
    local_size: Option<[u32; 3]>,
    kernel_local_sizes: Vec<(String, [u32; 3])>,
    small_buffers: bool,
}

impl ObjectOptions {
    /// All kernels, with no prefix, for [`Target::default`].
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the system and the CPU levels to build for.
    pub fn target(self, target: Target) -> Self {
        Self { target, ..self }
    }

    /// Starts every global name with `prefix`, so that kernels of the same name can be linked together.
    pub fn prefix(self, prefix: impl Into<String>) -> Self {
        Self { prefix: prefix.into(), ..self }
    }

    /// Selects a kernel. If none is selected, all are built.
    pub fn kernel(mut self, name: impl Into<String>) -> Self {
        self.kernels.push(name.into());
        self
    }

    /// Makes each kernel that requires no local size require this one, which gives faster code.
    pub fn local_size(self, size: [u32; 3]) -> Self {
        Self { local_size: Some(size), ..self }
    }

    /// Makes one kernel require this local size, whatever [`local_size`](Self::local_size) says.
    pub fn kernel_local_size(mut self, kernel: impl Into<String>, size: [u32; 3]) -> Self {
        self.kernel_local_sizes.push((kernel.into(), size));
        self
    }

    /// Promises that every buffer that a kernel reaches is under 2 GB, which gives faster code.
    /// Nothing checks that. A range with 2 billion work-items, or ids that high, is then refused.
    pub fn small_buffers(self, promised: bool) -> Self {
        Self { small_buffers: promised, ..self }
    }

    fn check(&self, program: &Program) -> Result<()> {
        let sized = self.kernel_local_sizes.iter().map(|(name, _)| name);
        self.kernels.iter().chain(sized).try_for_each(|name| program.kernel(name).map(drop))?;
        if self.prefix.is_empty() || bindings::is_identifier(&self.prefix) {
            return Ok(());
        }
        let message = format!("the prefix {:?} is not a C identifier", self.prefix);
        Err(Error::new(ErrorKind::Launch, message))
    }
}

/// A relocatable, position-independent object that needs no runtime.
pub struct Object {
    file: ObjectFile,
    interface: Interface,
    options: ObjectOptions,
}

impl Object {
    /// Compiles a program's kernels, in parallel. The same input always gives the same bytes.
    ///
    /// ```
    /// use spirlift::{Object, ObjectOptions, Program};
    ///
    /// let program = Program::new(&std::fs::read("tests/fixtures/bench/saxpy.O2.spv")?)?;
    /// let object = Object::new(&program, &ObjectOptions::new().prefix("blas_"))?;
    /// assert!(object.c_header().contains("blas_saxpy_launch"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If a selected kernel does not exist, or a kernel cannot be compiled.
    pub fn new(program: &Program, options: &ObjectOptions) -> Result<Self> {
        Self::emit(&lower(program, options, &())?, options)
    }

    pub(crate) fn emit(lowered: &Lowered, options: &ObjectOptions) -> Result<Self> {
        let file = compiling(|| emit::object(&lowered.levels, &options.prefix))?;
        let facts = |(position, grouping)| {
            Facts::new(&lowered.levels, position, grouping, file.stack_bytes[position], options)
        };
        let facts = lowered.groupings.iter().enumerate().map(facts);
        let interface = Interface::new(lowered, facts, options);
        Ok(Self { file, interface, options: options.clone() })
    }

    /// The contents of the object file.
    pub fn bytes(&self) -> &[u8] {
        &self.file.bytes
    }

    /// A header for C11 and C++, with typed functions that launch each kernel.
    pub fn c_header(&self) -> String {
        bindings::c_header(&self.interface)
    }

    /// Rust source with a typed function that launches each kernel. [`Build`] writes it for you.
    pub fn rust_bindings(&self) -> String {
        bindings::rust_bindings(&self.interface)
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Object")
            .field("size", &self.file.bytes.len())
            .field("options", &self.options)
            .finish()
    }
}
