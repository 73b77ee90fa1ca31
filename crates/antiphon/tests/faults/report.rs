//! What a run counted, and what it found wrong.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::time::Instant;

use parking_lot::Mutex;

use crate::fleet::Store;

const EXAMPLES: usize = 5;

pub(crate) struct Report {
    title: String,
    began: Instant,
    log: (PathBuf, Mutex<File>),
    counts: Mutex<BTreeMap<String, usize>>,
    notes: Mutex<Vec<String>>,
    /// By the rule that was broken.
    violations: Mutex<BTreeMap<&'static str, Vec<String>>>,
}

impl Report {
    pub(crate) fn new(store: Store, seed: u64) -> Self {
        let path = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("faults-{store:?}-{seed}.log"));
        Self {
            title: format!("{store:?}, seed {seed}"),
            began: Instant::now(),
            log: (path.clone(), Mutex::new(File::create(path).unwrap())),
            counts: Mutex::default(),
            notes: Mutex::default(),
            violations: Mutex::default(),
        }
    }

    pub(crate) fn log(&self, line: impl Display) {
        let line = format!("{:8.3} {line}\n", self.began.elapsed().as_secs_f32());
        self.log.1.lock().write_all(line.as_bytes()).unwrap();
    }

    pub(crate) fn count(&self, what: impl Into<String>, more: usize) {
        *self.counts.lock().entry(what.into()).or_default() += more;
    }

    pub(crate) fn counted(&self, what: &str) -> usize {
        self.counts.lock().get(what).copied().unwrap_or_default()
    }

    pub(crate) fn note(&self, line: String) {
        self.notes.lock().push(line);
    }

    pub(crate) fn violation(&self, rule: &'static str, detail: impl Display) {
        self.log(format_args!("VIOLATION {rule}: {detail}"));
        self.violations.lock().entry(rule).or_default().push(detail.to_string());
    }

    /// Says whether the run passed.
    pub(crate) fn print(&self) -> bool {
        println!("\n{}: {} s. The log is {}", self.title, self.began.elapsed().as_secs(), self.log.0.display());
        self.counts.lock().iter().for_each(|(what, count)| println!("{count:>8} {what}"));
        self.notes.lock().iter().for_each(|line| println!("         {line}"));
        let violations = self.violations.lock();
        println!("{:>8} violations", violations.values().map(Vec::len).sum::<usize>());
        for (rule, details) in violations.iter() {
            details.iter().take(EXAMPLES).for_each(|detail| println!("VIOLATION {rule}: {detail:.400}"));
        }
        violations.is_empty()
    }
}
