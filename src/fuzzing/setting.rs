//! The choices under which a case is compiled.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::generate::Choices;
use crate::abi::RawRange;
use crate::error::Result;
use crate::passes::{Context, LocalSize};
use crate::target::{Cpu, Target};

const WIDTHS: [Option<u8>; 6] = [None, Some(1), Some(4), Some(8), Some(16), Some(32)];

/// A width, a CPU level, and whether the code may rely on its launch. None may change a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setting {
    width: Option<u8>,
    /// The position in [`Cpu::ALL`].
    cpu: usize,
    /// Whether the code is for this launch, as in the JIT, or for any, as in an object.
    is_specialised: bool,
}

fn cpus_here() -> Vec<usize> {
    (0..Cpu::ALL.len()).filter(|&position| Cpu::ALL[position].runs_here()).collect()
}

impl Setting {
    /// Every setting whose code runs on this machine.
    pub fn all() -> Vec<Self> {
        let mut all = Vec::new();
        for cpu in cpus_here().into_iter().rev() {
            for width in WIDTHS {
                all.extend([true, false].map(|is_specialised| Self { width, cpu, is_specialised }));
            }
        }
        all
    }

    /// One of [`all`](Self::all), and most often one that users get.
    pub fn from_seed(seed: u64) -> Self {
        let mut choices = Choices::Seeded(!seed);
        let width = WIDTHS[choices.pick(&[0, 0, 0, 0, 0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5])];
        let is_specialised = choices.one_in(2);
        Self { width, is_specialised, cpu: choices.any(cpus_here()).unwrap_or(0) }
    }

    fn cpu(self) -> Cpu {
        Cpu::ALL[self.cpu]
    }

    /// The width, the CPU level and the kind of code, as the command line spells them.
    pub(crate) fn words(self) -> [String; 3] {
        let width = self.width.map_or("auto".into(), |width| width.to_string());
        let code = if self.is_specialised { "specialised" } else { "general" };
        [width, self.cpu().name().into(), code.into()]
    }

    /// `is_small` is what [`Context::small_launch`] means.
    pub(super) fn context(self, range: &RawRange, is_small: bool) -> Result<Context> {
        let is_even =
            (0..3).all(|axis| range.global_size[axis].is_multiple_of(range.local_size[axis]));
        let exact = LocalSize::Exactly(range.local_size.map(|size| size as u32));
        let host = Target::host().triple().to_string();
        Ok(Context {
            width: self.width,
            local_size: if self.is_specialised && is_even { exact } else { LocalSize::Any },
            small_launch: self.is_specialised && is_small,
            ..Context::new(Target::new(Some(&host), Some(self.cpu().name()))?)
        })
    }
}

/// The options of `spirlift compare` that choose the setting.
impl fmt::Display for Setting {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [width, cpu, code] = self.words();
        write!(out, "--width {width} --cpu {cpu} --code {code}")
    }
}
