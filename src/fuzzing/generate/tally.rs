//! An argument that the kernel only counts into, as a histogram does. A launch may give each thread
//! a copy of it, unless it is also the output.

use rspirv::spirv::{Scope, StorageClass};

use super::memory::COMMUTING;
use super::writer::Ty;
use super::{Choices, Features, Generation, input_bytes};
use crate::fuzzing::case::Input;

/// The counters in a buffer of their own.
const COUNTERS: u64 = 16;

/// How the counters are updated.
#[derive(Clone, Copy)]
pub(super) struct Tally {
    /// The position of its operation in [`COMMUTING`].
    kind: usize,
    ty: Ty,
    /// Whether the argument is the output, which has one shared counter of each kind and type.
    is_output: bool,
}

impl Tally {
    pub(super) fn choose(choices: &mut Choices<'_>, features: Features) -> Self {
        Self {
            kind: choices.below(COMMUTING.len()),
            ty: choices.pick(&[Ty::U32, Ty::U64]),
            is_output: features.contains(Features::OVERLAP) && choices.one_in(4),
        }
    }

    pub(super) fn input(self, seed: u64) -> Input {
        let size = COUNTERS as usize * self.ty.bytes() as usize;
        if self.is_output {
            Input::Same(1)
        } else {
            Input::Buffer(input_bytes(!seed)[..size].into())
        }
    }
}

impl Generation<'_> {
    pub(super) fn tally(&mut self) {
        let Some((Tally { kind, ty, is_output }, counters)) = self.tally.zip(self.body.counters)
        else {
            return;
        };
        let address = if is_output {
            self.shared_counter(counters, kind, ty)
        } else {
            let is_uniform = self.choices.one_in(4);
            let (first, index) = (self.view(counters, 0, ty), self.small(COUNTERS - 1, is_uniform));
            self.element(StorageClass::CrossWorkgroup, first, ty, index)
        };
        let value = self.expression(ty, false);
        self.atomic(COMMUTING[kind], address, Scope::Device, value);
    }
}
