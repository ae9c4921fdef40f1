//! What a comparison reports.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::{Error, ErrorKind};

/// How a stage went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Symptom {
    /// The kernel computes something else.
    WrongResult,
    /// The kernel goes outside its memory.
    StrayAccess,
    /// The kernel no longer ends.
    EndlessLoop,
    /// The stage panicked, left bad IR or refused a valid module.
    Failure,
    /// The process died.
    Crash,
    /// The process ran out of time.
    Hang,
}

/// A fault in a compiler.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    symptom: Symptom,
    stage: String,
    detail: String,
}

impl Finding {
    pub(super) fn new(symptom: Symptom, stage: &str, detail: impl ToString) -> Self {
        Self { symptom, stage: stage.into(), detail: detail.to_string() }
    }

    /// What it means that the interpreter gives this error for code that it ran before.
    pub(super) fn of_run(stage: &str, error: &Error) -> Self {
        let symptom = match error.kind() {
            ErrorKind::Fault => Symptom::StrayAccess,
            ErrorKind::Limit => Symptom::EndlessLoop,
            _ => Symptom::Failure,
        };
        Self::new(symptom, stage, error)
    }

    /// What went wrong.
    pub fn symptom(&self) -> Symptom {
        self.symptom
    }

    /// The first stage that went wrong: `lift`, a pass, `emit`, `native`, `launch` or `driver`.
    pub fn stage(&self) -> &str {
        &self.stage
    }

    /// A text that findings with the same cause are likely to share.
    pub fn cause(&self) -> String {
        let pass = self.stage.split([':', '#', '@']).next().unwrap_or_default();
        // The end of a message names the rule that was broken, and its numbers name only the place.
        let rule = self.detail.lines().next().and_then(|line| line.rsplit(": ").next());
        let rule = rule.filter(|_| self.symptom == Symptom::Failure).unwrap_or_default();
        let words =
            rule.split(' ').filter(|word| word.bytes().all(|byte| byte.is_ascii_alphabetic()));
        let words = words.take(6).fold(String::new(), |text, word| text + " " + word);
        format!("{} in {pass}{}", self.symptom, words.trim_end())
    }
}

impl fmt::Display for Symptom {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::WrongResult => "wrong result",
            Self::StrayAccess => "stray access",
            Self::EndlessLoop => "endless loop",
            Self::Failure => "failure",
            Self::Crash => "crash",
            Self::Hang => "hang",
        })
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} in {}: {}", self.symptom, self.stage, self.detail)
    }
}
