//! What spirlift does not implement, and the errors that say so.

use std::fmt::Display;

use super::{Opcode, instruction};
use crate::error::Error;

/// The error for something valid that is not implemented.
pub(crate) fn refuse(what: impl Display) -> Error {
    Error::unsupported(format!("{what} is not supported"))
}

/// The error for an instruction that is not implemented, with the feature that it belongs to.
pub(crate) fn refuse_opcode(opcode: Opcode) -> Error {
    match feature(opcode) {
        Some(feature) => refuse(format_args!("Op{opcode:?} ({feature})")),
        None => refuse(format_args!("Op{opcode:?}")),
    }
}

/// The words for the optional feature that an instruction belongs to.
fn feature(opcode: Opcode) -> Option<String> {
    let grammar = instruction::grammar(opcode as u32)?;
    if grammar.opname.contains("Image") || grammar.opname.contains("Sampler") {
        return Some("an image operation that OpenCL's core lacks".into());
    }
    Some(format!("capability {:?}", grammar.capabilities.first()?))
}
