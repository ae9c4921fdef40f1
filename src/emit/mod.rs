//! Lowered IR to machine code, through Cranelift.

pub(crate) mod bindings;

use crate::error::{Error, Result};
use crate::ir::{FuncId, GlobalId, Module};
use crate::target::Target;

/// The name of a kernel's entry in an object: a C identifier that no other kernel name gives.
pub(crate) fn symbol(prefix: &str, kernel: &str) -> String {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    if kernel.bytes().all(plain) {
        return format!("{prefix}{kernel}_entry");
    }
    let spell = |byte: u8| match byte.is_ascii_alphanumeric() {
        true => char::from(byte).to_string(),
        false => format!("_{byte:02x}"),
    };
    format!("{prefix}{}_entry_", kernel.bytes().map(spell).collect::<String>())
}

/// A relocatable object, whose kernels' symbols start with `prefix`.
pub(crate) fn object(_module: &Module, _target: &Target, _prefix: &str) -> Result<Vec<u8>> {
    Err(Error::unsupported("objects are not emitted yet"))
}

/// The Cranelift IR of each function.
pub(crate) fn clif(_module: &Module, _target: &Target) -> Result<String> {
    Err(Error::unsupported("code is not emitted yet"))
}

/// The assembly of each function.
pub(crate) fn asm(_module: &Module, _target: &Target) -> Result<String> {
    Err(Error::unsupported("code is not emitted yet"))
}

/// Compiles a module into this process.
pub(crate) fn jit(
    _module: &Module,
    _target: &Target,
    _address_of: &dyn Fn(GlobalId) -> Option<usize>,
) -> Result<Code> {
    Err(Error::unsupported("code is not emitted yet"))
}

/// Executable code, which is unmapped when this is dropped.
#[derive(Debug)]
pub(crate) struct Code {
    addresses: Vec<(FuncId, usize)>,
    stack_bytes: u64,
}

impl Code {
    /// Where a kernel's entry or a public function starts.
    pub(crate) fn address(&self, function: FuncId) -> Option<*const u8> {
        self.addresses.iter().find(|entry| entry.0 == function).map(|entry| entry.1 as *const u8)
    }

    /// The most stack that a call needs, apart from what services use.
    pub(crate) fn stack_bytes(&self) -> u64 {
        self.stack_bytes
    }
}
