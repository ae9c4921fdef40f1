//! Many generated cases, compared in several workers until time runs out.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::mpsc::{Sender, channel};
use std::time::{Duration, Instant};

use super::case::Case;
use super::finding::{Finding, Symptom};
use super::generate::Generator;
use super::setting::Setting;
use super::worker::{Opponent, Worker};
use crate::error::{ErrorKind, Result};

pub(crate) struct Campaign {
    pub(crate) generator: Generator,
    pub(crate) seeds: Range<u64>,
    pub(crate) time: Duration,
    pub(crate) jobs: usize,
    /// How long one stage of one case may take.
    pub(crate) patience: Duration,
    /// Whether each case is interpreted after each pass, and not only when it goes wrong.
    pub(crate) each_pass: bool,
    /// Whether each case is compiled under every setting, and not one that its seed picks.
    pub(crate) all_settings: bool,
    pub(crate) driver: Option<String>,
}

/// One case that has been compared.
pub(crate) struct Trial {
    pub(crate) seed: u64,
    pub(crate) case: Case,
    /// The first fault, and what it was found against.
    pub(crate) finding: Option<(Finding, Opponent)>,
}

impl Campaign {
    /// Shows each trial to `report` as it ends.
    ///
    /// # Errors
    /// If workers cannot run, or what `report` returns.
    pub(crate) fn run(&self, mut report: impl FnMut(Trial) -> Result<()>) -> Result<()> {
        let (start, seeds) = (Instant::now(), Mutex::new(self.seeds.clone()));
        let next_seed = || seeds.lock().ok()?.next().filter(|_| start.elapsed() < self.time);
        std::thread::scope(|scope| {
            let (sender, trials) = channel();
            for sender in std::iter::repeat_n(sender, self.jobs) {
                scope.spawn(|| self.work(next_seed, sender));
            }
            // Leaving early drops the receiver, which stops the jobs.
            trials.into_iter().try_for_each(|trial| report(trial?))
        })
    }

    fn work(&self, next_seed: impl Fn() -> Option<u64>, trials: Sender<Result<Trial>>) {
        let mut worker = Worker::new(self.patience);
        while let Some(seed) = next_seed() {
            if trials.send(self.trial(&mut worker, seed)).is_err() {
                break;
            }
        }
    }

    fn trial(&self, worker: &mut Worker, seed: u64) -> Result<Trial> {
        let case = self.generator.from_seed(seed);
        for opponent in self.opponents(seed) {
            let finding = match worker.compare(&case, &opponent) {
                Err(error) if error.kind() == ErrorKind::Io => return Err(error),
                // A generated case is valid, so refusing it is a fault too.
                Err(error) => Some(Finding::new(Symptom::Failure, "lift", error)),
                Ok(finding) => finding,
            };
            if let Some(finding) = finding {
                return Ok(Trial { seed, case, finding: Some((finding, opponent)) });
            }
        }
        Ok(Trial { seed, case, finding: None })
    }

    fn opponents(&self, seed: u64) -> Vec<Opponent> {
        let native = |setting| Opponent::Native { setting, each_pass: self.each_pass };
        match &self.driver {
            Some(driver) => vec![Opponent::Driver(driver.clone())],
            None if self.all_settings => Setting::all().into_iter().map(native).collect(),
            None => vec![native(Setting::from_seed(seed))],
        }
    }
}
