//! `spirlift completions` and `spirlift manual`, which describe the command to other programs.

use std::path::PathBuf;

use clap::CommandFactory;

use super::{Cli, output};
use crate::error::Result;
use crate::object::files::failure;

/// Print a script that completes this command in a shell
#[derive(clap::Args)]
pub(super) struct CompletionsArgs {
    shell: clap_complete::Shell,
}

impl CompletionsArgs {
    pub(super) fn run(self) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "spirlift", &mut script);
        output::print(script)
    }
}

/// Write the man pages of the command and its subcommands
#[derive(clap::Args)]
pub(super) struct Args {
    /// Where to put them, such as ~/.local/share/man/man1
    folder: PathBuf,
}

impl Args {
    pub(super) fn run(self) -> Result<()> {
        std::fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &self.folder))
            .map_err(|cause| failure("write to", &self.folder, &cause))
    }
}
