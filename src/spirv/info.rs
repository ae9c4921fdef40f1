//! What a module says about itself, and the values that a user can specialise it with.

use std::fmt;
use std::str::FromStr;

use serde::Serialize;

use crate::error::{Error, Result};
use crate::ir::DataType;

/// The facts in a SPIR-V module that are not about one kernel.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ModuleInfo {
    /// The major and minor version of SPIR-V.
    pub version: (u8, u8),
    /// The tool that wrote the module.
    pub generator: String,
    /// The source language, such as `OpenCL C`.
    pub source_language: Option<String>,
    /// The version of the source language, such as `1.2`.
    pub source_version: Option<String>,
    /// The SPIR-V extensions that it declares.
    pub extensions: Vec<String>,
    /// The OpenCL extensions that its source used.
    pub source_extensions: Vec<String>,
    /// The capabilities that it declares.
    pub capabilities: Vec<String>,
    /// The constants that a user may set, in the module's order.
    pub spec_constants: Vec<SpecConstant>,
    /// The source files whose text it embeds.
    #[serde(skip)]
    pub sources: Vec<SourceText>,
}

/// A source file that is embedded in a module.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceText {
    /// The file's name, which may be empty.
    pub file: String,
    /// Its contents.
    pub text: String,
}

/// A specialisation constant.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SpecConstant {
    /// The number that users set it by.
    pub id: u32,
    /// Its name, if the module has one.
    pub name: Option<String>,
    /// Its type. A bool is an integer of one bit.
    pub data: DataType,
    /// Its size in bytes. A bool takes one.
    pub size: u32,
    /// The value that it has unless it is set.
    pub default: SpecValue,
}

/// A value for a specialisation constant.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum SpecValue {
    /// For a bool.
    Bool(bool),
    /// For an integer that it fits as a signed or unsigned number, for a float, or as 0 or 1 for a
    /// bool.
    Int(i128),
    /// For a float.
    Float(f64),
    /// The little-endian bytes of any constant of this size.
    Bytes(Vec<u8>),
}

impl FromStr for SpecValue {
    type Err = Error;

    /// Reads `true`, `false`, a decimal or `0x` integer, or a float.
    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let hexadecimal = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"));
        let int = hexadecimal.map_or_else(|| text.parse(), |hex| i128::from_str_radix(hex, 16));
        let float = || text.parse().or_else(|_| text.trim_end_matches('f').parse());
        (text.parse().ok().map(Self::Bool))
            .or_else(|| int.ok().map(Self::Int))
            .or_else(|| float().ok().map(Self::Float))
            .ok_or_else(|| Error::invalid(format!("{text:?} is not a number, true or false")))
    }
}

impl fmt::Display for SpecValue {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => write!(out, "{value}"),
            Self::Int(value) => write!(out, "{value}"),
            Self::Float(value) => write!(out, "{value:?}"),
            Self::Bytes(bytes) => write!(out, "{} bytes", bytes.len()),
        }
    }
}
