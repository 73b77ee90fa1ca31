//! A line on standard error that says how long work is going.

use std::cell::Cell;
use std::io::IsTerminal;
use std::time::{Duration, Instant};

/// Rewrites one line on a terminal, and adds a line now and then to a log.
pub(super) struct ProgressLine {
    on_terminal: bool,
    last: Cell<Option<Instant>>,
}

impl ProgressLine {
    pub(super) fn new() -> Self {
        Self { on_terminal: std::io::stderr().is_terminal(), last: Cell::new(None) }
    }

    pub(super) fn show(&self, text: impl std::fmt::Display) {
        let pause = Duration::from_millis(if self.on_terminal { 100 } else { 2000 });
        if self.last.get().is_none_or(|last| last.elapsed() >= pause) {
            self.last.set(Some(Instant::now()));
            if self.on_terminal { eprint!("\r\x1b[K{text}") } else { eprintln!("{text}") }
        }
    }
}

impl Drop for ProgressLine {
    fn drop(&mut self) {
        if self.on_terminal {
            eprint!("\r\x1b[K");
        }
    }
}
