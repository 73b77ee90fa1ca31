//! What this process counts. It all goes in the `prometheus` crate's default registry, so a program's own metrics are
//! served beside it. Every label comes from a fixed set, never from a request or a name that someone chose.

use std::sync::LazyLock;
use std::time::Duration;

use antiphon_protocol::model::Usage;
use antiphon_protocol::people::{Principal, Role};
use prometheus::core::Collector;
use prometheus::{HistogramOpts, HistogramVec, IntCounterVec, IntGauge, Opts, TextEncoder};

use crate::{Ended, Error, ErrorKind, Runtime};

/// The media type of [`Runtime::metrics`].
pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

const QUICK: &[f64] = &[0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0];
const SLOW: &[f64] = &[0.005, 0.025, 0.1, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 120.0];

/// A scrape matters most when the store is in trouble, so it does not wait long for it.
const STORE_PATIENCE: Duration = Duration::from_secs(2);

static REQUESTS: LazyLock<HistogramVec> = LazyLock::new(|| {
    let help = "Time from a request's headers to those of its reply.";
    histogram("antiphon_http_request_duration_seconds", help, &["method", "route", "status"], QUICK)
});
static WAKES: LazyLock<HistogramVec> =
    LazyLock::new(|| histogram("antiphon_wake_duration_seconds", "Time that wakes ran.", &["outcome"], SLOW));
static MODEL_CALLS: LazyLock<HistogramVec> =
    LazyLock::new(|| histogram("antiphon_model_call_duration_seconds", "Time in calls to models.", &["outcome"], SLOW));
static MODEL_TOKENS: LazyLock<IntCounterVec> =
    LazyLock::new(|| counter("antiphon_model_tokens_total", "Tokens that providers reported.", &["kind"]));
static SENDS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    let help = "Calls that send, edit or delete a message on a chat platform.";
    counter("antiphon_connector_sends_total", help, &["platform", "outcome"])
});
static RETIRED: LazyLock<IntCounterVec> =
    LazyLock::new(|| counter("antiphon_retention_removed_total", "What retention has removed.", &["kind"]));

fn registered<T: Collector + Clone + 'static>(metric: prometheus::Result<T>) -> T {
    let metric = metric.expect("the names are valid");
    if let Err(error) = prometheus::register(Box::new(metric.clone())) {
        tracing::warn!(%error, "a metric is left out");
    }
    metric
}

fn histogram(name: &str, help: &str, labels: &[&str], buckets: &[f64]) -> HistogramVec {
    registered(HistogramVec::new(HistogramOpts::new(name, help).buckets(buckets.to_vec()), labels))
}

fn counter(name: &str, help: &str, labels: &[&str]) -> IntCounterVec {
    registered(IntCounterVec::new(Opts::new(name, help), labels))
}

/// Counts a request. `route` is its template.
pub fn request(method: &'static str, route: &str, status: &str, took: Duration) {
    REQUESTS.with_label_values(&[method, route, status]).observe(took.as_secs_f64());
}

/// Counts a call to a model.
pub fn model_call(succeeded: bool, usage: Option<Usage>, took: Duration) {
    MODEL_CALLS.with_label_values(&[if succeeded { "ok" } else { "failed" }]).observe(took.as_secs_f64());
    for (kind, tokens) in
        usage.iter().flat_map(|it| [("input", it.input), ("output", it.output), ("cached", it.cached)])
    {
        MODEL_TOKENS.with_label_values(&[kind]).inc_by(tokens);
    }
}

/// Counts a call that writes to a chat. `platform` is the id of its plugin.
pub fn connector_send(platform: &str, outcome: &'static str) {
    SENDS.with_label_values(&[platform, outcome]).inc();
}

pub(crate) fn wake(entity: &antiphon_store::Entity, ended: &Ended, took: Duration) {
    let outcome = match ended {
        Ended::Done => "done",
        Ended::Stopped => "stopped",
        Ended::Failed(_) => "failed",
    };
    WAKES.with_label_values(&[outcome]).observe(took.as_secs_f64());
    tracing::debug!(entity = entity.address(), outcome, duration_ms = took.as_micros() as f64 / 1000.0, "wake");
}

pub(crate) fn retired(kind: &'static str, count: usize) {
    RETIRED.with_label_values(&[kind]).inc_by(count as u64);
}

impl Runtime {
    /// This process's metrics, in Prometheus's text format. They are for admins.
    pub async fn metrics(&self, who: &Principal) -> Result<String, Error> {
        if who.role < Role::Admin {
            return Err(Error::forbidden("Only an admin can read the metrics."));
        }
        let backlog = tokio::time::timeout(STORE_PATIENCE, self.store().backlog()).await.ok().and_then(Result::ok);
        let memory = memory_stats::memory_stats().map(|memory| memory.physical_mem as u64);
        let gauges = [
            ("antiphon_queue_depth", "Wakes that are running or waiting for a turn, in all processes.", backlog),
            ("antiphon_wakes_running", "Wakes that this process is running.", Some(self.0.running.count() as u64)),
            ("antiphon_live_readers", "Live streams and long polls that are open.", Some(self.0.hub.readers() as u64)),
            ("process_resident_memory_bytes", "Resident memory size in bytes.", memory),
        ];
        let failed = |cause: prometheus::Error| Error::new(ErrorKind::Internal, "internal", cause.to_string());
        let mut families = prometheus::gather();
        for (name, help, value) in gauges {
            // A program may have registered the standard process collector itself.
            if let Some(value) = value.filter(|_| families.iter().all(|family| family.name() != name)) {
                let gauge = IntGauge::new(name, help).map_err(failed)?;
                gauge.set(value.try_into().unwrap_or(i64::MAX));
                families.extend(gauge.collect());
            }
        }
        TextEncoder::new().encode_to_string(&families).map_err(failed)
    }
}
