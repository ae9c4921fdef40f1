//! The subcommands of the fuzzing kit, and the options that they share.

pub(super) mod compare;
pub(super) mod fuzz;
pub(super) mod generate;
pub(super) mod reduce;
mod save;

use std::time::Duration;

use clap::builder::PossibleValuesParser;

use self::save::save;
use crate::error::{Error, ErrorKind};
use crate::fuzzing::worker::Opponent;
use crate::fuzzing::{Features, Generator};

/// What generated kernels are like.
#[derive(clap::Args)]
#[command(next_help_heading = "Kernels")]
struct GeneratorArgs {
    /// About how many statements a kernel has
    #[arg(long, value_name = "N", default_value_t = 20)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=Generator::MAX_SIZE as i64))]
    size: u16,
    /// Use only these features [default: all, or with --against those that are portable]
    #[arg(long, value_name = "FEATURE,...", value_delimiter = ',', value_parser = feature_names())]
    with: Vec<String>,
    /// Leave these features out
    #[arg(long, value_name = "FEATURE,...", value_delimiter = ',', value_parser = feature_names())]
    #[arg(hide_possible_values = true)]
    without: Vec<String>,
}

fn named_features() -> impl Iterator<Item = (String, Features)> {
    let single = Features::all()
        .iter_names()
        .map(|(name, bit)| (name.to_lowercase().replace('_', "-"), bit));
    let sets = [("portable", Features::PORTABLE), ("all", Features::all())];
    single.chain(sets.map(|(name, set)| (name.to_owned(), set)))
}

fn feature_names() -> PossibleValuesParser {
    PossibleValuesParser::new(named_features().map(|(name, _)| &*name.leak()))
}

impl GeneratorArgs {
    fn generator(&self, usual: Features) -> Generator {
        let among = |names: &[String]| -> Features {
            named_features().filter(|(name, _)| names.contains(name)).map(|(_, set)| set).collect()
        };
        let with = if self.with.is_empty() { usual } else { among(&self.with) };
        Generator::new().size(self.size.into()).features(with - among(&self.without))
    }
}

/// How comparisons are made.
#[derive(clap::Args)]
#[command(next_help_heading = "Comparison")]
struct MethodArgs {
    /// Compare with another OpenCL driver: a part of its platform's name, or the path of its
    /// library or .icd file
    #[arg(long, value_name = "DRIVER", conflicts_with = "each_pass")]
    against: Option<String>,
    /// Verify and interpret after each pass even when the end result is right
    #[arg(long)]
    each_pass: bool,
    /// Call it a hang when one stage takes this long
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = parse_seconds)]
    timeout: Duration,
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.filter(|time| !time.is_zero()).ok_or("expected a number of seconds above 0")
}

/// The error that ends a command which found faults. Those of another driver are not internal.
fn found(opponent: &Opponent, message: String) -> Error {
    let is_ours = matches!(opponent, Opponent::Native { .. });
    Error::new(if is_ours { ErrorKind::Internal } else { ErrorKind::Invalid }, message)
}

/// The options that make `compare` or `reduce` meet the same opponent.
fn options_for(opponent: &Opponent) -> String {
    match opponent {
        Opponent::Native { setting, each_pass: false } => setting.to_string(),
        Opponent::Native { setting, each_pass: true } => format!("{setting} --each-pass"),
        Opponent::Driver(name) => format!("--against {}", quoted(name)),
    }
}

/// A word as a POSIX shell must be given it.
fn quoted(word: &str) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-+./,:=@".contains(letter);
    match word.chars().all(is_plain) {
        true if word.starts_with('-') => format!("./{word}"),
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}
