//! Expanding the OpenCL library into plain operations.

pub(crate) mod expand_builtins;
pub(crate) mod expand_images;
pub(crate) mod expand_pipes;
pub(crate) mod lower_collectives;
pub(crate) mod lower_fma;
pub(crate) mod lower_half;
