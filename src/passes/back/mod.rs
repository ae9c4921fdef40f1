//! The back: from portable vectors to what the target has.

pub(crate) mod expand_copies;
pub(crate) mod expand_float_atomics;
pub(crate) mod hold_constants;
pub(crate) mod legalise;
pub(crate) mod resolve_phis;
pub(crate) mod schedule;
pub(crate) mod sink;
#[cfg(test)]
mod tests;
