//! The options that say how input files become a program, which several subcommands share.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::output;
use crate::error::Result;
use crate::object::files::Inputs;
use crate::{Options, SourceOptions, SpecValue};

/// How files are read.
#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub(super) struct ReadArgs {
    /// Set a specialisation constant
    #[arg(long, value_name = "ID=VALUE", value_parser = parse_spec)]
    spec: Vec<(u32, SpecValue)>,
    /// Define a macro for OpenCL C
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    define: Vec<String>,
    /// Look for OpenCL C headers in this folder
    #[arg(short = 'I', value_name = "FOLDER")]
    include: Vec<PathBuf>,
    /// Keep the line numbers of OpenCL C, for debuggers
    #[arg(short = 'g')]
    debug: bool,
    /// Options as clBuildProgram takes them, such as "-cl-std=CL3.0"
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    cl_options: Vec<String>,
}

impl ReadArgs {
    pub(super) fn read(&self, paths: &[PathBuf], mut options: Options) -> Result<Inputs> {
        let debug = if self.debug { " -g" } else { "" };
        let mut source = SourceOptions::parse(&(self.cl_options.join(" ") + debug))?;
        for definition in &self.define {
            source.define(definition);
        }
        for folder in &self.include {
            source.include(folder);
        }
        for (id, value) in &self.spec {
            options = options.spec_constant(*id, value.clone());
        }
        let inputs = Inputs::read(paths, &source, &options)?;
        output::note(&inputs.warnings);
        Ok(inputs)
    }
}

/// How code is generated and run.
#[derive(clap::Args)]
#[command(next_help_heading = "Code")]
pub(super) struct CodeArgs {
    /// Run this many work-items in each vector [default: chosen for each region]
    #[arg(long, value_parser = PossibleValuesParser::new(["1", "4", "8", "16", "32"]).try_map(|width| width.parse::<u8>()))]
    width: Option<u8>,
    /// Use at most this many threads [default: SPIRLIFT_THREADS, or one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

impl CodeArgs {
    pub(super) fn options(&self) -> Options {
        let options = self.width.into_iter().fold(Options::new(), Options::width);
        self.threads.map(usize::from).into_iter().fold(options, Options::threads)
    }
}

fn parse_spec(text: &str) -> Result<(u32, SpecValue), String> {
    let (id, value) = text.split_once('=').ok_or("expected ID=VALUE, such as 0=16")?;
    let id = id
        .trim()
        .parse()
        .map_err(|_| format!("the id {id:?} is not a number; `spirlift inspect` lists the ids"))?;
    Ok((id, value.parse().map_err(|error| format!("{error}"))?))
}
