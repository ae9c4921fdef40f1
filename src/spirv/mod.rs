//! Reading SPIR-V into the IR.

mod info;

pub use info::{ModuleInfo, SourceText, SpecConstant, SpecValue};

use crate::error::{Error, Result};
use crate::ir::Module;

/// Reads a binary module. Values in `spec` whose id the module lacks are ignored.
pub(crate) fn lift(_bytes: &[u8], _spec: &[(u32, SpecValue)]) -> Result<(Module, ModuleInfo)> {
    Err(Error::unsupported("reading SPIR-V is not implemented yet"))
}
