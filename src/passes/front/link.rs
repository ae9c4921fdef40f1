//! Joins modules into one program, and points each import at the export with its name.

use crate::error::{Error, Result};
use crate::ir::Module;

/// Links modules. An import that none of them defines stays an import.
pub(crate) fn link(mut modules: Vec<Module>) -> Result<Module> {
    match modules.len() {
        1 => Ok(modules.remove(0)),
        _ => Err(Error::unsupported("linking is not implemented yet")),
    }
}
