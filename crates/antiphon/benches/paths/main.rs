//! Times each path through Antiphon. `scripts/bench` runs it, and `docs/performance.md` has the method.
//!
//! The load comes from one thread, so that the server has the rest of the machine. A case panics if its work was not done.

mod cases;
mod chat;
mod floor;
mod http;
mod inputs;
mod model;
mod report;
mod server;

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::{Parser, ValueEnum};

use crate::cases::Case;
use crate::report::Figure;

/// Times each path through Antiphon, and prints each figure beside its reference and its target.
#[derive(Parser)]
#[command(name = "scripts/bench", bin_name = "scripts/bench")]
struct Arguments {
    /// What to run [default: everything]
    #[arg(value_name = "CASE")]
    cases: Vec<Case>,
    /// Multiplies every size. Below 1 it also shortens the runs
    #[arg(long, default_value_t = 1.0, value_name = "N", value_parser = positive)]
    scale: f64,
    /// The build to time [default: this checkout's]
    #[arg(long, value_name = "PATH", default_value = env!("CARGO_BIN_EXE_antiphon"), hide_default_value = true)]
    binary: PathBuf,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number: &f64| number.is_finite() && *number > 0.0).ok_or("it must be a number above 0")
}

/// What every case is given.
struct Bench {
    binary: PathBuf,
    scale: f64,
    missed: RefCell<Vec<String>>,
}

impl Bench {
    /// How much data, or how many clients.
    fn size(&self, usual: usize) -> usize {
        ((usual as f64 * self.scale) as usize).max(usual.min(3))
    }

    /// How often to measure, which a larger scale leaves as it is.
    fn repeats(&self, usual: usize) -> usize {
        ((usual as f64 * self.scale.min(1.0)).ceil() as usize).max(1)
    }

    /// How long to keep up a load.
    fn span(&self, usual: Duration) -> Duration {
        usual.mul_f64(self.scale.clamp(0.1, 1.0))
    }

    fn show(&self, figure: Figure) {
        println!("{figure}");
        if figure.misses() {
            self.missed.borrow_mut().push(figure.to_string());
        }
    }
}

fn main() -> ExitCode {
    if let Some(folder) = std::env::var_os(floor::VARIABLE) {
        floor::serve(folder.as_ref());
    }
    let Arguments { cases, scale, binary, .. } = Arguments::parse();
    // Cargo has moved to the package's folder, but the shell's variable still says where the path was typed.
    let binary = Path::new(&std::env::var_os("PWD").unwrap_or_default()).join(binary);
    if !binary.is_file() {
        eprintln!("There is no binary at {}", binary.display());
        return ExitCode::FAILURE;
    }
    // The servers inherit it.
    rlimit::increase_nofile_limit(u64::MAX).expect("a higher limit on open files");

    println!("{}, at scale {scale}", binary.display());
    if cfg!(debug_assertions) {
        println!("This is a debug build, so its figures mean nothing.");
    }
    println!("\n{}", report::heading());
    let (bench, began, mut failed) = (Bench { binary, scale, missed: RefCell::default() }, Instant::now(), Vec::new());
    for case in if cases.is_empty() { Case::value_variants() } else { &cases } {
        let (name, began) = (format!("{case:?}").to_lowercase(), Instant::now());
        println!("\n{name}");
        let thread = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let ended = catch_unwind(AssertUnwindSafe(|| thread.block_on(case.run(&bench))));
        println!("  ({} {:.1} s)", if ended.is_ok() { "took" } else { "FAILED after" }, began.elapsed().as_secs_f64());
        failed.extend(ended.err().map(|_| name));
    }

    let missed = bench.missed.take();
    println!("\nAll took {:.0} s. Targets missed: {}", began.elapsed().as_secs_f64(), missed.len());
    missed.iter().for_each(|line| println!("{line}"));
    if failed.is_empty() {
        return ExitCode::SUCCESS;
    }
    eprintln!("These cases failed: {}", failed.join(", "));
    ExitCode::FAILURE
}
