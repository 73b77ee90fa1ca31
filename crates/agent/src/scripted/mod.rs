//! A model for tests: a loopback server that speaks both wire formats and gives scripted replies.
//!
//! It is as strict as the real providers. A request that one of them would refuse gets a 400, and fails the test.
//!
//! ```
//! # use antiphon_agent::scripted::{Script, ScriptedModel};
//! # use antiphon_agent::provider::Provider;
//! # #[tokio::main] async fn main() {
//! let server = ScriptedModel::start().await;
//! server.then(Script::text("OK"));
//! server.model(Provider::OpenAi).test().await.unwrap();
//! assert_eq!(server.requests()[0]["messages"][0]["content"], "Say OK.");
//! # }
//! ```

mod rules;
mod script;

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Json, Response};
use axum::serve::ListenerExt;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

pub use self::script::{Gate, Script};
use crate::provider::{Model, Provider};

type Responder = Box<dyn Fn(&Value) -> Script + Send>;

#[derive(Default)]
struct Shared {
    scripts: VecDeque<Script>,
    otherwise: Option<Responder>,
    documents: HashMap<String, Value>,
    key: Option<String>,
    keys_seen: Vec<String>,
    requests: Vec<Value>,
    faults: Vec<String>,
}

/// The server. Dropping it panics if it was sent a bad request, or one that it had no script for.
pub struct ScriptedModel {
    url: String,
    shared: Arc<Mutex<Shared>>,
    task: JoinHandle<()>,
}

impl ScriptedModel {
    /// Starts one on a free port.
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free loopback port");
        let url = format!("http://{}/v1", listener.local_addr().expect("a bound address"));
        let shared = Arc::<Mutex<Shared>>::default();
        let router = Router::new().fallback(answer).layer(DefaultBodyLimit::disable()).with_state(shared.clone());
        let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
        Self { url, shared, task: tokio::spawn(async { drop(axum::serve(listener, router).await) }) }
    }

    /// Its base URL.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// A model on it.
    pub fn model(&self, provider: Provider) -> Model {
        Model::new(provider, self.url.parse().expect("a valid URL"), "scripted")
    }

    /// Adds the reply to the next call that has none yet.
    pub fn then(&self, script: Script) -> &Self {
        self.shared.lock().scripts.push_back(script);
        self
    }

    /// Makes the reply to any call that has no script, from its body.
    pub fn otherwise(&self, responder: impl Fn(&Value) -> Script + Send + 'static) {
        self.shared.lock().otherwise = Some(Box::new(responder));
    }

    /// Serves JSON at a path such as `/v1/models`.
    pub fn serve(&self, path: &str, document: Value) {
        self.shared.lock().documents.insert(path.to_owned(), document);
    }

    /// Refuses every other key, and quotes it as real providers do.
    pub fn require_key(&self, key: &str) {
        self.shared.lock().key = Some(key.to_owned());
    }

    /// The body of each call so far.
    pub fn requests(&self) -> Vec<Value> {
        self.shared.lock().requests.clone()
    }

    /// The key of each request that had one.
    pub fn keys_seen(&self) -> Vec<String> {
        self.shared.lock().keys_seen.clone()
    }
}

impl Drop for ScriptedModel {
    fn drop(&mut self) {
        self.task.abort();
        let faults = std::mem::take(&mut self.shared.lock().faults);
        assert!(faults.is_empty() || std::thread::panicking(), "the scripted model refused requests: {faults:#?}");
    }
}

fn refuse(status: StatusCode, message: &str) -> Response {
    (status, Json(json!({"error": {"message": message}}))).into_response()
}

async fn answer(State(shared): State<Arc<Mutex<Shared>>>, uri: Uri, headers: HeaderMap, body: String) -> Response {
    let mut shared = shared.lock();
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    let bearer = header("authorization").and_then(|value| value.strip_prefix("Bearer "));
    shared.keys_seen.extend(bearer.or(header("x-api-key")).map(str::to_owned));
    let (provider, key) = match uri.path() {
        "/v1/chat/completions" => (Provider::OpenAi, bearer),
        "/v1/messages" if header("anthropic-version").is_some() => (Provider::Anthropic, header("x-api-key")),
        path => {
            let document = shared.documents.get(path).cloned();
            return document.map_or_else(|| refuse(StatusCode::NOT_FOUND, "Not found"), |it| Json(it).into_response());
        }
    };
    if shared.key.is_some() && shared.key.as_deref() != key {
        return refuse(StatusCode::UNAUTHORIZED, &format!("Incorrect API key provided: {}", key.unwrap_or_default()));
    }
    let body: Value = serde_json::from_str(&body).unwrap_or_default();
    let script = rules::check(provider, &body).and_then(|()| {
        let next = shared.scripts.pop_front().or_else(|| Some(shared.otherwise.as_ref()?(&body)));
        next.ok_or_else(|| "there is no script for this call".to_owned())
    });
    let response = script.map(|script| script.respond(provider, shared.requests.len())).unwrap_or_else(|fault| {
        shared.faults.push(format!("{fault}: {:.4000}", body["messages"].to_string()));
        refuse(StatusCode::BAD_REQUEST, &fault)
    });
    shared.requests.push(body);
    response
}
