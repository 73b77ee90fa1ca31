//! What the writers count, in the process's Prometheus registry.

use std::sync::LazyLock;
use std::time::Instant;

use prometheus::{Histogram, IntCounter, register_histogram, register_int_counter};

struct Writes {
    sizes: Histogram,
    seconds: Histogram,
    failures: IntCounter,
}

static WRITES: LazyLock<prometheus::Result<Writes>> = LazyLock::new(|| {
    Ok(Writes {
        sizes: register_histogram!(
            "antiphon_store_batch_commits",
            "Commits that shared one transaction.",
            vec![1.0, 2.0, 4.0, 8.0, 16.0, 64.0, 256.0]
        )?,
        seconds: register_histogram!(
            "antiphon_store_batch_duration_seconds",
            "Time to write and sync one transaction.",
            vec![0.0005, 0.002, 0.01, 0.05, 0.25, 1.0, 5.0]
        )?,
        failures: register_int_counter!("antiphon_store_batch_failures_total", "Transactions that the store failed.")?,
    })
});

/// Counts a transaction that has just ended.
pub(crate) fn batch(commits: usize, began: Instant, written: bool) {
    let Ok(writes) = &*WRITES else { return };
    if written {
        writes.sizes.observe(commits as f64);
        writes.seconds.observe(began.elapsed().as_secs_f64());
    } else {
        writes.failures.inc();
    }
}
