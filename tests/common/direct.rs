//! Launches with arguments that the test makes itself, such as images, pipes and queues.

use spirlift::{Arg, NdRange, Program};

use super::{Mode, fixture};

/// A fixture's program, to be run in one mode.
pub struct Direct {
    pub mode: Mode,
    pub program: Program,
}

impl Direct {
    #[track_caller]
    pub fn new(name: &str, mode: Mode) -> Self {
        Self { mode, program: mode.program(&fixture(name)) }
    }

    /// Each of these variants of a fixture, in each mode.
    pub fn all(name: &str, variants: &[&str]) -> impl Iterator<Item = Self> {
        let each =
            move |variant| super::MODES.map(|mode| Self::new(&format!("{name}.{variant}"), mode));
        variants.iter().flat_map(each)
    }

    #[expect(unsafe_code, reason = "calls native code")]
    pub fn try_run(
        &self,
        kernel: &str,
        range: &NdRange,
        args: &mut [Arg<'_>],
    ) -> spirlift::Result<()> {
        let kernel = self.program.kernel(kernel)?;
        match self.mode {
            Mode::Interpreted => kernel.interpret(range, args),
            // SAFETY: tests give native code only launches that stay inside their buffers.
            _ => unsafe { kernel.launch(range, args) },
        }
    }

    /// Runs this many work-items along x.
    #[track_caller]
    pub fn run(&self, kernel: &str, items: usize, args: &mut [Arg<'_>]) {
        let outcome = self.try_run(kernel, &NdRange::new(&[items]), args);
        outcome.unwrap_or_else(|error| panic!("{:?}: {error}", self.mode));
    }
}
