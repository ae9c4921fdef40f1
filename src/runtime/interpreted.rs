//! Launches in the interpreter.

use super::{Arg, Program};
use crate::abi::RawRange;
use crate::error::{Error, Result};
use crate::ir::KernelInfo;
use crate::services::Services;

pub(super) struct Interpreted;

pub(super) fn launch(
    _: &Program,
    _: &KernelInfo,
    _: RawRange,
    _: &mut [Arg<'_>],
    _: &dyn Services,
) -> Result<()> {
    Err(Error::unsupported("the interpreter is not implemented yet"))
}
