//! A nanopass compiler from OpenCL SPIR-V to vectorised native CPU code.

mod abi;
mod analysis;
mod builtins;
mod emit;
mod error;
mod interpret;
mod ir;
mod passes;
mod pipeline;
mod runtime;
mod services;
mod source;
mod spirv;
mod target;
#[cfg(test)]
mod testing;

pub use error::{Error, ErrorKind, Result};
pub use source::{CompiledSource, Source, SourceOptions, language_extensions, language_features};
