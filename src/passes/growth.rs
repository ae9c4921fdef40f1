//! How far passes may make a kernel grow. Code generation takes about 1 KiB for each instruction.

use crate::error::{Error, Result};
use crate::ir::Module;

/// Any kernel may reach this many instructions, and a large one this many times its first size.
const MOST_INSTRUCTIONS: usize = 1_200_000;
const MOST_GROWTH: usize = 8;

/// The most instructions that a module may come to have.
#[derive(Clone, Copy)]
pub(crate) struct Allowance(usize);

impl Allowance {
    pub(crate) fn of(module: &Module) -> Self {
        Self(MOST_INSTRUCTIONS.max(MOST_GROWTH * size(module)))
    }

    pub(crate) fn check(self, instructions: usize) -> Result<()> {
        if instructions > self.0 {
            return Err(Error::limit(format!(
                "the code grows past the limit of {} instructions",
                self.0
            )));
        }
        Ok(())
    }
}

pub(crate) fn size(module: &Module) -> usize {
    module.functions().map(|(_, function)| function.size()).sum()
}
