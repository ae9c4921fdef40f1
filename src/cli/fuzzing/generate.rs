//! `spirlift generate`.

use std::path::PathBuf;

use super::{GeneratorArgs, save};
use crate::cli::output;
use crate::error::Result;
use crate::fuzzing::Features;

/// Write a random kernel that is valid, ends, and has no races or undefined behaviour
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// The same seed and options give the same bytes
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The module to write. Its range and inputs go beside it, in a file that ends in .launch
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    kernels: GeneratorArgs,
}

impl Args {
    pub(in crate::cli) fn run(self) -> Result<()> {
        let case = self.kernels.generator(Features::all()).from_seed(self.seed);
        output::print(format!("spirlift run {}\n", save(&case, &self.output)?))
    }
}
