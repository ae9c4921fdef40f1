//! Comparisons in a child process, so that a crash or a hang is a finding like any other.
//!
//! The child is the `spirlift` command itself. Requests and replies are lines of JSON.

use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::case::Case;
use super::compare::{Comparison, Reference};
use super::driver::Driver;
use super::finding::{Finding, Symptom};
use super::setting::Setting;
use crate::error::{Error, ErrorKind, Result};
use crate::pipeline::Pipeline;

/// The hidden subcommand that calls [`serve`].
pub(crate) const SUBCOMMAND: &str = "compare-worker";

/// What a case is compared with.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Opponent {
    /// Our own passes and native code.
    Native { setting: Setting, each_pass: bool },
    /// Another driver: a part of its platform's name, or the path of its library or `.icd` file.
    Driver(String),
}

#[derive(Serialize, Deserialize)]
enum Reply {
    Started(String),
    Done(Option<Finding>),
    /// The case cannot be run at all.
    Invalid(String),
    /// No case can be run.
    Unusable(String),
}

/// A child that is started when it is needed, and again after it dies.
pub(crate) struct Worker {
    running: Option<(Child, Receiver<Reply>)>,
    /// How long one stage may take.
    patience: Duration,
}

fn io_error(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Io, format!("cannot run a worker process: {cause}"))
}

impl Worker {
    pub(crate) fn new(patience: Duration) -> Self {
        Self { running: None, patience }
    }

    /// Compares a case. One worker meets only one driver.
    ///
    /// # Errors
    /// [`ErrorKind::Io`] if no comparison can be made, and any other kind if the case is at fault.
    pub(crate) fn compare(&mut self, case: &Case, opponent: &Opponent) -> Result<Option<Finding>> {
        let (child, replies) = match &mut self.running {
            Some(running) => running,
            stopped => stopped.insert(spawn(opponent).map_err(io_error)?),
        };
        let request = serde_json::to_string(&(case, opponent)).map_err(io_error)? + "\n";
        child
            .stdin
            .as_ref()
            .map_or(Ok(()), |mut pipe| pipe.write_all(request.as_bytes()))
            .map_err(io_error)?;
        let mut stage = "lift".to_owned();
        let finding = loop {
            match replies.recv_timeout(self.patience) {
                Ok(Reply::Started(next)) => stage = next,
                Ok(Reply::Done(finding)) => return Ok(finding),
                Ok(Reply::Invalid(message)) => return Err(Error::invalid(message)),
                Ok(Reply::Unusable(message)) => return Err(Error::new(ErrorKind::Io, message)),
                Err(RecvTimeoutError::Timeout) => {
                    break Finding::new(
                        Symptom::Hang,
                        &stage,
                        format!("no end after {:?}", self.patience),
                    );
                }
                Err(RecvTimeoutError::Disconnected) => {
                    break Finding::new(Symptom::Crash, &stage, child.wait().map_err(io_error)?);
                }
            }
        };
        self.stop();
        Ok(Some(finding))
    }

    fn stop(&mut self) {
        if let Some((mut child, _)) = self.running.take() {
            // It may have ended already.
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop();
    }
}

fn spawn(opponent: &Opponent) -> io::Result<(Child, Receiver<Reply>)> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg(SUBCOMMAND).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    if let Opponent::Driver(name) = opponent
        && is_path(name)
    {
        command.env("OCL_ICD_VENDORS", std::path::absolute(name)?);
    }
    let mut child = command.spawn()?;
    let output = BufReader::new(child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
    let (sender, replies) = channel();
    // Other drivers print on the same stream, so a line that is no reply is passed over.
    let lines = output.split(b'\n').map_while(io::Result::ok);
    let mut parsed = lines.filter_map(|line| serde_json::from_slice(&line).ok());
    std::thread::Builder::new()
        .spawn(move || parsed.try_for_each(|reply| sender.send(reply)).is_ok())?;
    Ok((child, replies))
}

fn is_path(driver: &str) -> bool {
    Path::new(driver).components().count() > 1
}

/// Answers requests until the standard input ends.
pub(crate) fn serve() -> Result<()> {
    // If the parent is gone, so is the next request.
    let send = |reply: &Reply| {
        let line = serde_json::to_string(reply).unwrap_or_default();
        let _ = io::stdout().write_all(format!("\n{line}\n").as_bytes());
    };
    let mut driver = None;
    for line in io::stdin().lines() {
        let (case, opponent) = serde_json::from_str(&line.map_err(io_error)?).map_err(io_error)?;
        let trace = &mut |stage: &str| send(&Reply::Started(stage.into()));
        send(&match answer(&case, &opponent, &mut driver, trace) {
            Ok(finding) => Reply::Done(finding),
            Err(error) => match error.kind() {
                ErrorKind::Internal => {
                    Reply::Done(Some(Finding::new(Symptom::Failure, "lift", error)))
                }
                ErrorKind::Io => Reply::Unusable(error.to_string()),
                _ => Reply::Invalid(error.to_string()),
            },
        });
    }
    Ok(())
}

#[expect(unsafe_code, reason = "calls native code")]
fn answer(
    case: &Case,
    opponent: &Opponent,
    driver: &mut Option<Driver>,
    trace: &mut dyn FnMut(&str),
) -> Result<Option<Finding>> {
    let reference = Reference::new(case)?;
    match *opponent {
        Opponent::Native { setting, each_pass } => {
            let comparison = Comparison::new(Pipeline::standard()).each_pass(each_pass);
            // SAFETY: this process exists to take the damage if the code strays.
            unsafe { comparison.run_traced(&reference, setting, trace) }
        }
        Opponent::Driver(ref name) => {
            trace("driver");
            let driver = match driver {
                Some(driver) => driver,
                none => none.insert(Driver::open(if is_path(name) { "" } else { name })?),
            };
            let outcome =
                driver.run(case).map_err(|error| Finding::new(Symptom::Failure, "driver", error));
            Ok(outcome.and_then(|outcome| reference.judge("driver", outcome)).err())
        }
    }
}
