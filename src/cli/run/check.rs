//! `spirlift check`.

use std::path::PathBuf;

use super::argument::Argument;
use super::launch::is_constructor;
use super::{FORMS, LaunchArgs};
use crate::cli::inputs::{CodeArgs, ReadArgs};
use crate::cli::output;
use crate::error::{Error, ErrorKind, Result};
use crate::{NdRange, Options, StandardOutput};

/// Run a kernel in the interpreter, and report stray accesses, unwritten values, races and
/// divergent barriers
#[derive(clap::Args)]
#[command(after_help = FORMS)]
pub(in crate::cli) struct Args {
    #[command(flatten)]
    launch: LaunchArgs,
    /// Link with this module too (repeatable)
    #[arg(long, value_name = "FILE")]
    link: Vec<PathBuf>,
    /// Give up after this many instructions, over all work-items
    #[arg(long, value_name = "N")]
    max_steps: Option<u64>,
    /// Check the IR that this pass leaves. Without a choice of passes, none runs
    #[arg(long, value_name = "PASS")]
    until: Option<String>,
    #[command(flatten)]
    code: CodeArgs,
    #[command(flatten)]
    read: ReadArgs,
}

impl Args {
    pub(in crate::cli) fn run(mut self) -> Result<()> {
        let files: Vec<_> =
            std::iter::once(&self.launch.input).chain(&self.link).cloned().collect();
        let options = self.max_steps.into_iter().fold(Options::new(), Options::step_limit);
        self.read.debug = true;
        let program = self.read.read(&files, options)?.program;
        let program = self.code.interpreted(program, self.until.as_deref())?;
        let (kernel, mut arguments) = self.launch.prepare(&program)?;
        for constructor in program.kernels().filter(is_constructor) {
            constructor.interpret(&NdRange::new(&[1]), &mut [])?;
        }
        let mut args: Vec<_> = arguments.iter_mut().map(Argument::lend).collect();
        let reports = kernel.diagnose(&self.launch.range(), &mut args, &StandardOutput)?;
        reports.iter().for_each(output::note);
        match reports.len() {
            0 => output::print("no mistakes found\n"),
            1 => Err(Error::new(ErrorKind::Fault, "1 mistake found")),
            count => Err(Error::new(ErrorKind::Fault, format!("{count} mistakes found"))),
        }
    }
}
