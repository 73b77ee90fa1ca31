//! Handlers in other processes. Most tests play the handler themselves, one request at a time.

mod delivery;
mod effects;
mod examples;
mod model;
mod registration;
mod trust;

use std::convert::Infallible;
use std::time::Duration;

use antiphon::protocol::remote::SigningKey;
use axum::body::Body;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use tokio::sync::{Mutex, mpsc, oneshot};

use crate::harness::{Api, Chat, Reply};

const SECRET: &str = "whsec_Y2FuYXJ5LXNpZ25pbmctc2VjcmV0LTAxMjM0NTY3";

/// A handler whose requests the test answers. It leaves the spawn of a conversation to Antiphon.
struct Puppet {
    url: String,
    calls: Mutex<mpsc::UnboundedReceiver<Call>>,
}

struct Call {
    headers: HeaderMap,
    text: String,
    json: Value,
    response: oneshot::Sender<Response>,
}

impl Puppet {
    async fn start() -> Self {
        let (sender, calls) = mpsc::unbounded_channel();
        let hear = async move |headers: HeaderMap, text: String| {
            let (json, (response, answered)): (Value, _) = (text.parse().unwrap(), oneshot::channel());
            if json["type"] == "spawn" && json["entity"]["parent"].is_null() {
                return StatusCode::NO_CONTENT.into_response();
            }
            let _ = sender.send(Call { headers, text, json, response });
            answered.await.unwrap_or_default()
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/hook", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(hear)).into_future());
        Self { url, calls: Mutex::new(calls) }
    }

    /// Registers it as `name` with these further fields, and starts a conversation.
    async fn serve(&self, api: &Api, name: &str, mut fields: Value) -> Chat {
        (fields["url"], fields["secret"]) = (self.url.as_str().into(), SECRET.into());
        register(api, name, fields).await.ok();
        api.chat(&format!("{name}/a")).await
    }

    async fn any(&self) -> Call {
        let mut calls = self.calls.lock().await;
        let call = tokio::time::timeout(Duration::from_secs(30), calls.recv()).await.expect("a request").unwrap();
        assert!(call.is_signed_with(SECRET));
        call
    }

    /// The next request, which has this type. Observations before it are passed over.
    async fn next(&self, kind: &str) -> Call {
        loop {
            let call = self.any().await;
            if call.json["type"] != "observation" || kind == "observation" {
                assert_eq!(call.json["type"], kind, "{}", call.text);
                return call;
            }
        }
    }

    async fn is_idle(&self) -> bool {
        self.calls.lock().await.is_empty()
    }

    /// Answers a message with these effects, and gives the last reply.
    async fn play(&self, chat: &Chat, effects: Value) -> Value {
        let sent = chat.send("go").await;
        self.next("input").await.effects(effects);
        chat.reply_to(sent).await
    }
}

impl Call {
    fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    fn is_signed_with(&self, secret: &str) -> bool {
        let (key, timestamp): (SigningKey, _) = (secret.parse().unwrap(), self.header("webhook-timestamp"));
        key.sign(self.header("webhook-id"), timestamp.parse().unwrap(), self.text.as_bytes())
            == self.header("webhook-signature")
    }

    fn data(&self) -> &Value {
        &self.json["data"]
    }

    fn respond(self, response: impl IntoResponse) {
        self.response.send(response.into_response()).expect("Antiphon is still waiting");
    }

    fn effects(self, effects: Value) {
        self.respond(axum::Json(json!({ "effects": effects })));
    }

    fn say(self, text: &str) {
        self.effects(json!([{ "type": "reply", "text": text }]));
    }

    /// Begins a response of JSON lines, which ends when the sender is dropped.
    fn lines(self) -> mpsc::UnboundedSender<Vec<u8>> {
        let (sender, mut chunks) = mpsc::unbounded_channel();
        let stream =
            futures_util::stream::poll_fn(move |cx| chunks.poll_recv(cx).map(|it| it.map(Ok::<_, Infallible>)));
        self.respond(([("content-type", "application/x-ndjson; charset=utf-8")], Body::from_stream(stream)));
        sender
    }

    /// The callback API, as the request gives it.
    fn callback(&self) -> Api {
        Api::new(self.json["callback"]["url"].as_str().unwrap(), self.json["callback"]["token"].as_str())
    }

    async fn read(&self, read: Value) -> Value {
        self.callback().post("/read", read).await.ok()["value"].take()
    }
}

async fn register(api: &Api, name: &str, body: Value) -> Reply {
    api.call(Method::PUT, &format!("/api/entity-types/{name}"), body).await
}

fn yes_or_no() -> Value {
    json!({ "kind": "choice", "options": [{ "value": "y", "label": "Yes" }, { "value": "n", "label": "No" }] })
}

#[track_caller]
fn assert_fails(reply: &Value, words: &str) {
    assert!(reply["error"].as_str().is_some_and(|error| error.contains(words)), "no {words:?} in {reply}");
}
