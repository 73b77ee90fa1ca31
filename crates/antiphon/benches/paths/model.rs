//! A model on loopback that costs next to nothing, and can stamp each token with the moment that it left.
//!
//! The tests' scripted model checks and keeps every request, which would be timed along with Antiphon.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use axum::Router;
use axum::body::Body;
use axum::extract::{DefaultBodyLimit, State};
use axum::response::IntoResponse;
use axum::routing::post;
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::Barrier;
use tokio::time::Instant;

use crate::inputs::Inputs;
use crate::server::Server;

/// Every reply that is not paced starts with this.
pub(crate) const OPENING: &str = "Here is what I found.";
/// Gaps are drawn evenly from 5 to 35 ms.
pub(crate) const TOKENS_A_SECOND: usize = 50;

/// The message that gets `tokens` stamped tokens, starting once `together` such calls have come.
pub(crate) fn paced(together: usize, tokens: usize) -> String {
    format!("pace:{together}:{tokens}:")
}

/// Microseconds by the system's clock, which a browser can read too.
pub(crate) fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_micros() as u64
}

/// The stamp of each token in a text. A stamp is `zq`, a moment that no other token has, and `x`.
pub(crate) fn stamps(text: &str) -> impl Iterator<Item = u64> {
    text.split("zq").skip(1).filter_map(|rest| rest.split_once('x')?.0.parse().ok())
}

#[derive(Default)]
pub(crate) struct Model {
    calls: AtomicU64,
    last_stamp: Mutex<u64>,
    starts: Mutex<HashMap<usize, Arc<Barrier>>>,
}

impl Model {
    /// Starts one, and makes it the server's. It is said to have a window of this many tokens.
    pub(crate) async fn serve(server: &Server, window: usize) -> Arc<Self> {
        let model = Arc::<Self>::default();
        let routes = Router::new().route("/v1/chat/completions", post(complete)).layer(DefaultBodyLimit::disable());
        let url = crate::http::host(routes.with_state(model.clone()), 0).await + "/v1";
        let config = json!({ "provider": "openai", "baseUrl": url, "model": "scripted", "contextTokens": window });
        server.configure("model", config).await;
        model
    }

    /// Makes the replies that follow the same as those that followed the last call of this.
    pub(crate) fn rewind(&self) {
        self.calls.store(0, Ordering::Relaxed);
    }

    fn stamp(&self) -> u64 {
        let mut last = self.last_stamp.lock();
        *last = now().max(*last + 1);
        *last
    }
}

fn chunk(text: &str) -> String {
    format!("data: {{\"choices\":[{{\"delta\":{{\"content\":{}}}}}]}}\n\n", json!(text))
}

/// What the last of the person's messages asks for, if it came from [`paced`].
fn pace(request: &str) -> Option<(usize, usize)> {
    let last = &request[memchr::memmem::rfind(request.as_bytes(), br#""role":"user""#)?..];
    // It must end the message, since a request for a summary quotes earlier ones.
    let mut numbers = last.rsplit_once("pace:")?.1.split_once(":\"")?.0.split(':').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}

async fn complete(State(model): State<Arc<Model>>, request: String) -> impl IntoResponse {
    const END: &str = "data: {\"choices\":[{\"delta\":{},\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n";
    let mut inputs = Inputs::new(model.calls.fetch_add(1, Ordering::Relaxed));
    let headers = [("content-type", "text/event-stream")];
    let Some((together, tokens)) = pace(&request) else {
        return (headers, Body::from(chunk(&format!("{OPENING}\n\n{}", inputs.reply())) + END));
    };
    let start = model.starts.lock().entry(together).or_insert_with(|| Arc::new(Barrier::new(together))).clone();
    start.wait().await;
    let mut due = Instant::now();
    let tokens = stream::iter(0..tokens).then(move |_| {
        due += Duration::from_millis(5 + inputs.below(31) as u64);
        let (model, word, gap) = (model.clone(), inputs.word(), if inputs.below(30) == 0 { ".\n\n" } else { " " });
        async move {
            tokio::time::sleep_until(due).await;
            chunk(&format!("{gap}{word} zq{}x", model.stamp()))
        }
    });
    (headers, Body::from_stream(tokens.chain(stream::iter([END.to_owned()])).map(Ok::<_, Infallible>)))
}
