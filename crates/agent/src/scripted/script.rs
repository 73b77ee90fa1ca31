//! One scripted reply, and how each provider would send it.

use axum::body::Body;
use axum::response::Response;
use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::rules::signature;
use crate::provider::Provider;

/// Text is streamed this many characters at a time.
const PIECE: usize = 7;

/// Holds a reply open until it is opened.
#[derive(Clone, Default)]
pub struct Gate(watch::Sender<bool>);

impl Gate {
    /// Lets the reply end.
    pub fn open(&self) {
        self.0.send_replace(true);
    }
}

/// What the scripted model does with one call.
#[derive(Clone, Default)]
pub struct Script {
    reasoning: String,
    text: String,
    calls: Vec<(String, Value)>,
    cut_off: bool,
    gate: Option<Gate>,
    raw: Option<(u16, Vec<Vec<u8>>)>,
    headers: Vec<(String, String)>,
}

impl Script {
    /// Says this.
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Calls a tool.
    pub fn call(name: &str, arguments: Value) -> Self {
        Self::default().and_call(name, arguments)
    }

    /// Refuses with this status and body.
    pub fn refusal(status: u16, body: &Value) -> Self {
        Self { raw: Some((status, vec![body.to_string().into()])), ..Self::default() }
    }

    /// Streams exactly these chunks.
    pub fn raw(chunks: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Self {
        Self { raw: Some((200, chunks.into_iter().map(Into::into).collect())), ..Self::default() }
    }

    /// Also calls this tool.
    pub fn and_call(mut self, name: &str, arguments: Value) -> Self {
        self.calls.push((name.to_owned(), arguments));
        self
    }

    /// Reasons first.
    pub fn reasoning(self, reasoning: impl Into<String>) -> Self {
        Self { reasoning: reasoning.into(), ..self }
    }

    /// Ends the stream without its closing marker.
    pub fn cut_off(self) -> Self {
        Self { cut_off: true, ..self }
    }

    /// Sends its content, and then waits for the gate before it closes the stream.
    pub fn held(self, gate: &Gate) -> Self {
        Self { gate: Some(gate.clone()), ..self }
    }

    /// Adds a response header.
    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.push((name.to_owned(), value.into()));
        self
    }

    pub(super) fn respond(self, provider: Provider, number: usize) -> Response {
        let (content, ending) = match provider {
            Provider::OpenAi => self.as_openai(number),
            Provider::Anthropic => self.as_anthropic(number),
        };
        let ending = if self.cut_off || self.raw.is_some() { String::new() } else { ending };
        let (status, chunks) = self.raw.unwrap_or_else(|| (200, content.into_iter().map(Into::into).collect()));
        let mut response = Response::builder().status(status);
        for (name, value) in self.headers {
            response = response.header(name, value);
        }
        let ending = stream::once(async move {
            if let Some(gate) = self.gate {
                drop(gate.0.subscribe().wait_for(|open| *open).await);
            }
            ending.into_bytes()
        });
        let body = Body::from_stream(stream::iter(chunks).chain(ending).map(Ok::<_, std::convert::Infallible>));
        let kind = if status == 200 { "text/event-stream" } else { "application/json" };
        response.header("content-type", kind).body(body).expect("a valid status and headers")
    }

    fn as_openai(&self, number: usize) -> (Vec<String>, String) {
        let mut deltas = vec![json!({"role": "assistant", "content": ""})];
        deltas.extend(pieces(&self.reasoning).map(|text| json!({"reasoning_content": text})));
        deltas.extend(pieces(&self.text).map(|text| json!({"content": text})));
        for (index, (name, arguments)) in self.calls.iter().enumerate() {
            let (id, function) = (format!("call_{number}_{index}"), json!({"name": name, "arguments": ""}));
            deltas.push(json!({"tool_calls": [{"index": index, "id": id, "type": "function", "function": function}]}));
            let piece = |text| json!({"tool_calls": [{"index": index, "function": {"arguments": text}}]});
            deltas.extend(pieces(&arguments.to_string()).map(piece));
        }
        let content = deltas.into_iter().map(|delta| format!("data: {}\n\n", json!({"choices": [{"delta": delta}]})));
        let reason = if self.calls.is_empty() { "stop" } else { "tool_calls" };
        let finish = json!({"choices": [{"delta": {}, "finish_reason": reason}]});
        let usage =
            json!({"prompt_tokens": 120, "completion_tokens": 9, "prompt_tokens_details": {"cached_tokens": 20}});
        let usage = json!({"choices": [], "usage": usage});
        (content.collect(), format!("data: {finish}\n\ndata: {usage}\n\ndata: [DONE]\n\n"))
    }

    fn as_anthropic(&self, number: usize) -> (Vec<String>, String) {
        let mut blocks: Vec<(Value, Vec<Value>)> = Vec::new();
        if !self.reasoning.is_empty() {
            let signed = json!({"type": "signature_delta", "signature": signature(&self.reasoning.as_str().into())});
            let deltas = pieces(&self.reasoning).map(|text| json!({"type": "thinking_delta", "thinking": text}));
            blocks.push((json!({"type": "thinking", "thinking": ""}), deltas.chain([signed]).collect()));
        }
        if !self.text.is_empty() {
            let deltas = pieces(&self.text).map(|text| json!({"type": "text_delta", "text": text}));
            blocks.push((json!({"type": "text", "text": ""}), deltas.collect()));
        }
        for (index, (name, arguments)) in self.calls.iter().enumerate() {
            let block = json!({"type": "tool_use", "id": format!("toolu_{number}_{index}"), "name": name, "input": {}});
            let piece = |text| json!({"type": "input_json_delta", "partial_json": text});
            blocks.push((block, pieces(&arguments.to_string()).map(piece).collect()));
        }
        let usage = json!({"input_tokens": 100, "cache_read_input_tokens": 20, "output_tokens": 1});
        let mut events = vec![json!({"type": "message_start", "message": {"usage": usage}}), json!({"type": "ping"})];
        for (index, (block, deltas)) in blocks.into_iter().enumerate() {
            events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
            events.extend(deltas.iter().map(|it| json!({"type": "content_block_delta", "index": index, "delta": it})));
            events.push(json!({"type": "content_block_stop", "index": index}));
        }
        let reason = if self.calls.is_empty() { "end_turn" } else { "tool_use" };
        let finish = json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 9}});
        let frame = |event: &Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default());
        (events.iter().map(frame).collect(), frame(&finish) + &frame(&json!({"type": "message_stop"})))
    }
}

fn pieces(text: &str) -> std::vec::IntoIter<String> {
    let chars: Vec<char> = text.chars().collect();
    chars.chunks(PIECE).map(String::from_iter).collect::<Vec<_>>().into_iter()
}
