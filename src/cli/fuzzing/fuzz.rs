//! `spirlift fuzz`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::{GeneratorArgs, MethodArgs, found, options_for, parse_seconds, save};
use crate::cli::output;
use crate::cli::progress::StatusLine;
use crate::error::{Error, ErrorKind, Result};
use crate::fuzzing::campaign::{Campaign, Trial};
use crate::fuzzing::worker::Opponent;
use crate::fuzzing::{Features, Finding};
use crate::object::files::write_files;

/// Compare many random kernels in the interpreter and natively, or with another driver
#[derive(clap::Args)]
pub(in crate::cli) struct Args {
    /// Stop after this long [default: 60, or no limit with --count]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    time: Option<Duration>,
    /// Stop after this many kernels
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    /// The seed of the first kernel
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Run this many comparisons at once [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Where findings are saved
    #[arg(short, long, value_name = "FOLDER", default_value = "findings")]
    output: PathBuf,
    /// Save at most this many findings with the same cause
    #[arg(long, value_name = "N", default_value_t = 3)]
    keep: usize,
    /// Compile each kernel at every width and CPU level, and not at one that its seed picks
    #[arg(long, conflicts_with = "against")]
    all_settings: bool,
    #[command(flatten)]
    kernels: GeneratorArgs,
    #[command(flatten)]
    method: MethodArgs,
}

impl Args {
    pub(in crate::cli) fn run(self) -> Result<()> {
        let (start, status) = (Instant::now(), StatusLine::new());
        let (mut kernels, mut causes) = (0u64, BTreeMap::<String, usize>::new());
        let mut last_opponent = None;
        let summary = |kernels, findings: usize| {
            let rate = kernels as f64 / start.elapsed().as_secs_f64();
            format!("{kernels} kernels, {rate:.0} a second; findings: {findings}")
        };
        self.campaign().run(|trial| {
            kernels += 1;
            if let Some((finding, opponent)) = &trial.finding {
                let count = causes.entry(finding.cause()).or_default();
                *count += 1;
                if *count <= self.keep {
                    self.record(&trial, finding, opponent)?;
                }
                last_opponent = Some(opponent.clone());
            }
            status.update(|| summary(kernels, causes.values().sum()));
            Ok(())
        })?;
        drop(status);
        let groups: String =
            causes.iter().map(|(cause, count)| format!("{count:6}  {cause}\n")).collect();
        output::print(format!("{}\n{groups}", summary(kernels, causes.values().sum())))?;
        let message = format!("the findings are in {}", self.output.display());
        last_opponent.map_or(Ok(()), |opponent| Err(found(&opponent, message)))
    }

    fn campaign(&self) -> Campaign {
        let usual =
            if self.method.against.is_some() { Features::PORTABLE } else { Features::all() };
        let usual_time = self.count.map_or(Duration::from_secs(60), |_| Duration::MAX);
        Campaign {
            generator: self.kernels.generator(usual),
            seeds: self.seed..self.seed.saturating_add(self.count.unwrap_or(u64::MAX)),
            time: self.time.unwrap_or(usual_time),
            jobs: self.jobs.map_or_else(crate::default_threads, usize::from),
            patience: self.method.timeout,
            each_pass: self.method.each_pass,
            all_settings: self.all_settings,
            driver: self.method.against.clone(),
        }
    }

    /// Saves a finding, and prints it with the command that replays it.
    fn record(&self, trial: &Trial, finding: &Finding, opponent: &Opponent) -> Result<()> {
        std::fs::create_dir_all(&self.output).map_err(|cause| {
            Error::new(ErrorKind::Io, format!("cannot make {}: {cause}", self.output.display()))
        })?;
        let path = self.output.join(format!("{}.spv", trial.seed));
        let replay =
            format!("spirlift compare {} {}", save(&trial.case, &path)?, options_for(opponent));
        let text = format!("seed {}: {finding}\n  {replay}\n", trial.seed);
        write_files(&[(&path.with_extension("txt"), text.as_bytes())])?;
        output::print(text)
    }
}
