//! What passes know besides the module.

use crate::ir::KnownArgument;
use crate::target::Target;

/// What the code may assume about the local size of its launches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LocalSize {
    /// Nothing: it works for any size, and for uneven groups.
    #[default]
    Any,
    /// Every group has exactly this size.
    Exactly([u32; 3]),
    /// The size of every group in x is a multiple of this.
    RowsOf(u32),
}

impl LocalSize {
    /// The size in one dimension, if it is known.
    pub(crate) fn exactly(self, dimension: usize) -> Option<u32> {
        match self {
            Self::Exactly(size) => Some(size[dimension]),
            _ => None,
        }
    }

    /// Whether the whole size is known.
    pub(crate) fn is_exact(self) -> bool {
        matches!(self, Self::Exactly(_))
    }

    /// A number that divides the size in x.
    pub(crate) fn row_factor(self) -> u32 {
        match self {
            Self::Any => 1,
            Self::Exactly([row, ..]) | Self::RowsOf(row) => row,
        }
    }
}

/// The target, and the choices that the user or the runtime made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Context {
    /// The machine to compile for.
    pub target: Target,
    /// How many work-items run in one vector. With `None`, each region chooses.
    pub width: Option<u8>,
    /// What is known about the local size.
    pub local_size: LocalSize,
    /// Whether every global id and size of the launch is below 2^31, and every buffer that the
    /// kernel can reach is smaller than 2 GB, so that 32-bit indices of valid accesses never wrap.
    pub small_launch: bool,
    /// The axis of the kernel that the launch's range has as its x, and exchanged with it.
    pub(crate) packet_axis: u8,
    /// The local size that the kernel's queries must report, if the launch has other groups.
    pub(crate) dissolved_groups: Option<[u32; 3]>,
    /// What is known of the arguments that the module's one kernel will get, by position.
    pub(crate) known_arguments: Vec<Option<KnownArgument>>,
}

impl Context {
    /// A context that assumes nothing about the launch.
    pub fn new(target: Target) -> Self {
        Self {
            target,
            width: None,
            local_size: LocalSize::Any,
            small_launch: false,
            packet_axis: 0,
            dissolved_groups: None,
            known_arguments: Vec::new(),
        }
    }
}
