//! Lists of passes, and the driver that runs them. [`table`] has the standard list.

mod edit;
pub(crate) mod table;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use self::table::STANDARD;
use crate::analysis::properties::Properties;
use crate::error::{Error, Result};
use crate::headroom::Headroom;
use crate::ir::{Module, verify};
use crate::passes::{Context, Pass, growth};

/// What the next pass, or the generation of code, may need for each instruction.
const BYTES_PER_INSTRUCTION: usize = 3 << 10;

/// A list of passes to run in order.
#[derive(Clone, Debug)]
pub struct Pipeline {
    passes: Vec<Pass>,
    verify: bool,
}

impl Pipeline {
    /// The passes that take a lifted module to the form that is emitted.
    pub fn standard() -> Self {
        Self::new(STANDARD.concat())
    }

    /// A pipeline of these passes. It verifies after each one in debug builds.
    pub fn new(passes: Vec<Pass>) -> Self {
        Self { passes, verify: cfg!(debug_assertions) }
    }

    /// Sets whether the module and its declared properties are checked after each pass.
    pub fn verifying(self, verify: bool) -> Self {
        Self { verify, ..self }
    }

    /// The passes, in order.
    pub fn passes(&self) -> &[Pass] {
        &self.passes
    }

    /// Runs every pass.
    ///
    /// # Errors
    /// If the order is wrong, a pass refuses the module, or a pass has a fault.
    pub fn run(&self, module: &mut Module, context: &Context) -> Result<()> {
        self.run_observed(module, context, |_, _, _| Ok(()))
    }

    /// Runs every pass, and after each shows `observe` the pass, the module and the time taken.
    ///
    /// # Errors
    /// As [`run`](Self::run), or what `observe` returns.
    pub fn run_observed(
        &self,
        module: &mut Module,
        context: &Context,
        mut observe: impl FnMut(&Pass, &Module, Duration) -> Result<()>,
    ) -> Result<()> {
        self.run_numbering(module, context, |pass, module, time| observe(pass, module, time))
    }

    /// As [`run_observed`](Self::run_observed), for an observer that numbers the values in place.
    pub(crate) fn run_numbering(
        &self,
        module: &mut Module,
        context: &Context,
        mut observe: impl FnMut(&Pass, &mut Module, Duration) -> Result<()>,
    ) -> Result<()> {
        let mut known = Properties::empty();
        let mut function = String::new();
        let mut headroom = Headroom::default();
        headroom.require(BYTES_PER_INSTRUCTION * growth::size(module))?;
        let mut size_before = 0;
        for pass in &self.passes {
            // A property that no pass has promised may still hold, as in IR text from a late stage.
            for property in pass.required.difference(known) {
                property.check(module).map_err(|_| misordered(pass, property))?;
            }
            let start = Instant::now();
            catch_unwind(AssertUnwindSafe(|| pass.apply(module, context, &mut function)))
                .unwrap_or_else(|panic| Err(crashed(pass, &function, &*panic)))?;
            let elapsed = start.elapsed();
            // Weighing takes as long as a small pass, and most passes only shrink the module.
            let size = growth::size(module);
            if size > std::mem::replace(&mut size_before, size) {
                let grown = growth::check_module(module, &context.target);
                grown.map_err(|error| error.within(format_args!("in pass {}", pass.name)))?;
                headroom.require(BYTES_PER_INSTRUCTION * size)?;
            }
            known = pass.properties_after(known | pass.required);
            if self.verify {
                verify(module).and_then(|()| known.check(module)).map_err(|problem| {
                    Error::internal(format!(
                        "internal error: pass {} left bad IR: {problem}",
                        pass.name
                    ))
                })?;
            }
            observe(pass, module, elapsed)?;
        }
        Ok(())
    }
}

/// The name of the first standard pass that establishes a property.
fn giver_of(property: Properties) -> Option<&'static str> {
    let mut passes = STANDARD.iter().copied().flatten();
    passes.find(|pass| pass.established.contains(property)).map(|pass| pass.name)
}

fn misordered(pass: &Pass, missing: Properties) -> Error {
    let advice =
        giver_of(missing).map_or_else(String::new, |name| format!("; run {name} before it"));
    Error::invalid(format!("pass {} requires {}{advice}", pass.name, missing.names()))
}

fn crashed(pass: &Pass, function: &str, panic: &(dyn std::any::Any + Send)) -> Error {
    let owned = panic.downcast_ref::<String>().map(String::as_str);
    let cause = owned.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("it panicked");
    Error::internal(format!("internal error in pass {}, function @{function}: {cause}", pass.name))
}
