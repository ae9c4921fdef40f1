//! A line on the terminal that shows how far a long job has come.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// A job that ends sooner than this shows nothing.
const PATIENCE: Duration = Duration::from_millis(500);
const BETWEEN_UPDATES: Duration = Duration::from_millis(100);
/// A line that wraps cannot be wiped.
const COLUMNS: usize = 79;

static IS_SHOWN: AtomicBool = AtomicBool::new(false);

/// It shows only on a terminal, and is wiped when dropped.
pub(super) struct StatusLine(Option<Painter>);

/// A thread of its own keeps the clock going through a long step.
struct Painter {
    text: Arc<Mutex<String>>,
    stop: Sender<()>,
    thread: JoinHandle<()>,
}

impl StatusLine {
    pub(super) fn new() -> Self {
        let start = || {
            let (text, (stop, stopped)) = (Arc::<Mutex<String>>::default(), mpsc::channel());
            let shared = text.clone();
            let thread = thread::Builder::new().spawn(move || paint(&shared, &stopped)).ok()?;
            Some(Painter { text, stop, thread })
        };
        let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        Self((io::stderr().is_terminal() && !is_dumb).then(start).flatten())
    }

    /// Replaces the line.
    pub(super) fn update(&self, text: impl FnOnce() -> String) {
        if let Some(painter) = &self.0 {
            *painter.text.lock().unwrap_or_else(PoisonError::into_inner) = text();
        }
    }
}

impl Drop for StatusLine {
    fn drop(&mut self) {
        if let Some(Painter { stop, thread, .. }) = self.0.take() {
            drop(stop);
            let _ = thread.join();
            aside(|| ());
        }
    }
}

/// Runs something that prints, with the line out of its way.
pub(super) fn aside<T>(print: impl FnOnce() -> T) -> T {
    let mut terminal = io::stderr().lock();
    if IS_SHOWN.swap(false, Relaxed) {
        let _ = terminal.write_all(b"\r\x1b[K");
    }
    print()
}

fn paint(text: &Mutex<String>, stopped: &Receiver<()>) {
    let (start, mut pause) = (Instant::now(), PATIENCE);
    while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
        let seconds = start.elapsed().as_secs();
        let text = text.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let line = format!("[{}:{:02}] {text}", seconds / 60, seconds % 60);
        let mut terminal = io::stderr().lock();
        IS_SHOWN.store(true, Relaxed);
        let _ = terminal.write_all(format!("\r{line:.COLUMNS$}\x1b[K").as_bytes());
        pause = BETWEEN_UPDATES;
    }
}
