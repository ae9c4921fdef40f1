//! Expanding the OpenCL library into plain operations.

use super::Pass;

pub(crate) const PASSES: &[Pass] = &[];
