//! A client as one behind a load balancer: each try goes to any process, and it tries until it has an answer.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fastrand::Rng;
use parking_lot::Mutex;
use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::PATIENCE;
use crate::report::Report;

pub(crate) const OWNER_TOKEN: &str = "fault-owner-token-0123456789abcdef";

/// After this long with no word, another process is tried.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(2);
pub(crate) const RETRY_PAUSE: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub(crate) struct Client {
    http: reqwest::Client,
    doors: Arc<[SocketAddr]>,
    token: Arc<str>,
    rng: Arc<Mutex<Rng>>,
    pub(crate) report: Arc<Report>,
}

#[derive(Default)]
pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) json: Value,
}

impl Client {
    pub(crate) fn new(doors: Vec<SocketAddr>, rng: Rng, report: Arc<Report>) -> Self {
        let http = antiphon_http::client_for(&format!("http://{}", doors[0]).parse().unwrap()).unwrap();
        Self { http, doors: doors.into(), token: OWNER_TOKEN.into(), rng: Arc::new(Mutex::new(rng)), report }
    }

    /// A client of one process alone.
    pub(crate) fn only(&self, process: usize) -> Self {
        Self { doors: [self.doors[process]].into(), ..self.clone() }
    }

    /// A client of a new member's.
    pub(crate) async fn invite(&self) -> Self {
        let invite = self.call(Method::POST, "invites", &json!({ "role": "member" }), &[]).await.json;
        let joined = self.call(Method::POST, "session", &json!({ "token": invite["token"], "name": "Mo" }), &[]).await;
        let cookie = joined.headers["set-cookie"].to_str().unwrap();
        Self { token: cookie.split(['=', ';']).nth(1).unwrap().into(), ..self.clone() }
    }

    pub(crate) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let door = self.doors[self.rng.lock().usize(..self.doors.len())];
        self.http.request(method, format!("http://{door}/api/{path}")).bearer_auth(&self.token)
    }

    /// One try. `None` means that there was no answer, or that the store was away.
    pub(crate) async fn attempt(&self, method: Method, path: &str, body: &Value) -> Option<Reply> {
        let request = self.request(method, path).timeout(TIMEOUT);
        let response = if body.is_null() { request } else { request.json(body) }.send().await.ok()?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let json = serde_json::from_slice(&response.bytes().await.ok()?).unwrap_or_default();
        (status != 503).then_some(Reply { status, headers, json })
    }

    /// Any answer that is neither a success nor one of `refusals` is a violation.
    pub(crate) async fn call(&self, method: Method, path: &str, body: &Value, refusals: &[u16]) -> Reply {
        let began = Instant::now();
        while began.elapsed() < PATIENCE {
            if let Some(reply) = self.attempt(method.clone(), path, body).await {
                if reply.status >= 300 && !refusals.contains(&reply.status) {
                    self.report.violation("refused", format!("{method} {path}: {} {}", reply.status, reply.json));
                }
                return reply;
            }
            self.report.count("requests repeated for want of an answer", 1);
            tokio::time::sleep(RETRY_PAUSE).await;
        }
        self.report.violation("unavailable", format!("{method} {path}"));
        Reply::default()
    }

    pub(crate) async fn get(&self, path: &str) -> Reply {
        self.call(Method::GET, path, &Value::Null, &[]).await
    }

    /// Creates an entity. An earlier try may have done so.
    pub(crate) async fn create(&self, address: &str) {
        self.call(Method::PUT, &format!("entities/{address}"), &json!({}), &[409]).await;
    }
}

impl Reply {
    pub(crate) fn next_offset(&self) -> Option<String> {
        Some(self.headers.get("stream-next-offset")?.to_str().ok()?.to_owned())
    }
}
