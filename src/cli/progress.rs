//! A line on the terminal that shows how far a long job has come.

use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// A job that ends sooner than this shows nothing.
const PATIENCE: Duration = Duration::from_millis(500);
const BETWEEN_UPDATES: Duration = Duration::from_millis(100);

/// It shows only on a terminal, and is wiped when dropped.
pub(super) struct StatusLine(Option<Mutex<State>>);

struct State {
    next_update: Instant,
    shown: bool,
}

impl StatusLine {
    pub(super) fn new() -> Self {
        let state = || Mutex::new(State { next_update: Instant::now() + PATIENCE, shown: false });
        Self(io::stderr().is_terminal().then(state))
    }

    /// Replaces the line, unless it changed a moment ago.
    pub(super) fn update(&self, text: impl FnOnce() -> String) {
        let Some(state) = &self.0 else { return };
        let mut state = state.lock().unwrap_or_else(PoisonError::into_inner);
        if Instant::now() >= state.next_update {
            *state = State { next_update: Instant::now() + BETWEEN_UPDATES, shown: true };
            show(&text());
        }
    }
}

impl Drop for StatusLine {
    fn drop(&mut self) {
        if self.0.as_mut().is_some_and(|state| state.get_mut().is_ok_and(|state| state.shown)) {
            show("");
        }
    }
}

fn show(text: &str) {
    let _ = write!(io::stderr(), "\r\x1b[K{text}");
}
