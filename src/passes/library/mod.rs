//! Expanding the OpenCL library into plain operations.

pub(crate) mod expand_builtins;
pub(crate) mod expand_images;
pub(crate) mod expand_pipes;
pub(crate) mod lower_collectives;
pub(crate) mod lower_fma;
pub(crate) mod lower_half;

use super::Pass;

pub(crate) const PASSES: &[Pass] = &[
    expand_builtins::PASS,
    expand_images::PASS,
    expand_pipes::PASS,
    lower_collectives::PASS,
    lower_half::PASS,
    lower_fma::PASS,
];
