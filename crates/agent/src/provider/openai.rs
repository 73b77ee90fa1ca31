//! Chat completions, with the ways in which compatible servers differ from OpenAI's own.

use antiphon_protocol::model::Usage;
use serde_json::{Map, Value, json};

use super::stream::{Reader, parse_arguments, parse_event};
use super::think::Splitter;
use super::{Completion, Delta, Message, Model, ModelError, Native, Part, Request, ToolCall, Turn};

/// Gemini's signature on a call, which it wants back.
const EXTRA: &str = "extra_content";
/// DeepSeek's and llama.cpp's name for reasoning. DeepSeek wants it back.
const REASONING: &str = "reasoning_content";
/// OpenRouter's signed reasoning.
const DETAILS: &str = "reasoning_details";

pub(super) fn body(model: &Model, request: &Request) -> Value {
    let system = (!request.system.is_empty()).then(|| json!({"role": "system", "content": request.system}));
    let messages: Vec<Value> = system.into_iter().chain(request.messages.iter().map(|it| message(model, it))).collect();
    let mut body = json!({"model": model.name, "stream": true, "stream_options": {"include_usage": true}});
    if !request.tools.is_empty() {
        body["tools"] = request.tools.iter().map(|tool| json!({"type": "function", "function": tool})).collect();
    }
    if let Some(schema) = &request.schema {
        body["response_format"] = json!({"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}});
    }
    if let Some(limit) = request.max_tokens {
        // OpenAI's reasoning models refuse the older name, and many other servers know no other.
        let renamed = model.base_url.domain().is_some_and(|it| it.ends_with("openai.com") || it.ends_with("azure.com"));
        body[if renamed { "max_completion_tokens" } else { "max_tokens" }] = limit.into();
    }
    if let Some(temperature) = request.temperature {
        body["temperature"] = temperature.into();
    }
    body["messages"] = messages.into();
    body
}

fn message(model: &Model, message: &Message) -> Value {
    match message {
        Message::User(parts) => json!({"role": "user", "content": content(parts)}),
        Message::Result { call, text, .. } => json!({"role": "tool", "tool_call_id": call, "content": text}),
        Message::Assistant(turn) => assistant(turn, turn.native_for(model).unwrap_or(&Value::Null)),
    }
}

/// A plain string where possible, since some servers take nothing else.
fn content(parts: &[Part]) -> Value {
    let texts = parts.iter().map(|part| if let Part::Text(text) = part { Some(text.as_str()) } else { None });
    if let Some(texts) = texts.collect::<Option<Vec<_>>>() {
        return texts.join("\n\n").into();
    }
    let typed = |part: &Part| match part {
        Part::Text(text) => json!({"type": "text", "text": text}),
        Part::Image { mime_type, data } => {
            json!({"type": "image_url", "image_url": {"url": format!("data:{mime_type};base64,{data}")}})
        }
    };
    parts.iter().map(typed).collect()
}

fn assistant(turn: &Turn, native: &Value) -> Value {
    let mut message = json!({"role": "assistant", "content": turn.text});
    for name in [REASONING, DETAILS, EXTRA] {
        if let Some(value) = native.get(name) {
            message[name] = value.clone();
        }
    }
    if !turn.calls.is_empty() {
        let calls = turn.calls.iter().enumerate().map(|(place, call)| {
            let function = json!({"name": call.name, "arguments": call.sendable_arguments().to_string()});
            let mut sent = json!({"id": call.id, "type": "function", "function": function});
            if !native["calls"][place].is_null() {
                sent[EXTRA] = native["calls"][place].clone();
            }
            sent
        });
        message["tool_calls"] = calls.collect();
        if turn.text.is_empty() {
            message["content"] = Value::Null;
        }
    }
    message
}

#[derive(Default)]
struct PartialCall {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    extra: Value,
}

#[derive(Default)]
pub(super) struct Stream {
    model: String,
    completion: Completion,
    calls: Vec<PartialCall>,
    native: Map<String, Value>,
    details: Vec<Value>,
    splitter: Splitter,
}

impl Stream {
    pub(super) fn new(model: &Model) -> Self {
        Self { model: model.identity(), ..Self::default() }
    }

    /// `index` may be missing or always 0, so a new `id` also begins a call.
    fn add_call_piece(&mut self, piece: &Value) {
        let (index, id, name) = (piece["index"].as_u64(), filled(&piece["id"]), filled(&piece["function"]["name"]));
        let continues = |call: &PartialCall| {
            let same_place = index.is_none() || call.index == index;
            let is_whole = || serde_json::from_str::<Value>(&call.arguments).is_ok();
            same_place
                && match (id, name) {
                    (None, None) => true,
                    // Without a new id, a name after whole arguments is the only sign of another call.
                    (None, Some(_)) => !is_whole(),
                    (Some(id), Some(name)) => call.id == id && (call.name == name || !is_whole()),
                    // Some servers make up an id for each fragment.
                    (Some(id), None) => {
                        call.id == id || filled(&piece["function"]["arguments"]).is_some() && !is_whole()
                    }
                }
        };
        let place = self.calls.iter().rposition(continues).unwrap_or_else(|| {
            self.calls.push(PartialCall { index, id: id.unwrap_or_default().into(), ..PartialCall::default() });
            self.calls.len() - 1
        });
        let call = &mut self.calls[place];
        if let Some(name) = name.filter(|name| *name != call.name) {
            call.name.push_str(name);
        }
        match &piece["function"]["arguments"] {
            Value::Null => {}
            Value::String(fragment) => call.arguments.push_str(fragment),
            whole => call.arguments = whole.to_string(),
        }
        if let Some(extra) = piece.get(EXTRA) {
            call.extra = extra.clone();
        }
    }

    /// Pieces of one block of reasoning must go back joined, since its signature covers the whole.
    fn add_detail(&mut self, piece: &Value) {
        let same = |last: &&mut Value| last["type"] == piece["type"] && last["index"] == piece["index"];
        match (self.details.last_mut().filter(same), piece.as_object()) {
            (Some(Value::Object(last)), Some(piece)) if !piece.contains_key("data") => {
                for (name, value) in piece.iter().filter(|(_, value)| !value.is_null()) {
                    match (name.as_str(), last.get_mut(name), value) {
                        ("text" | "summary", Some(Value::String(text)), Value::String(more)) => text.push_str(more),
                        _ => drop(last.insert(name.clone(), value.clone())),
                    }
                }
            }
            _ => self.details.push(piece.clone()),
        }
    }
}

fn filled(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

fn keep(completion: &mut Completion, delta: Delta<'_>, emit: &mut dyn FnMut(Delta<'_>)) {
    match delta {
        Delta::Text(text) => completion.turn.text.push_str(text),
        Delta::Reasoning(text) => completion.reasoning.push_str(text),
    }
    emit(delta);
}

impl Reader for Stream {
    fn read(&mut self, data: &str, emit: &mut dyn FnMut(Delta<'_>)) -> Result<bool, ModelError> {
        if data == "[DONE]" {
            return Ok(true);
        }
        let chunk = parse_event(data)?;
        if !chunk["error"].is_null() {
            return Err(ModelError::refusal(None, &chunk));
        }
        if let Some(input) = chunk["usage"]["prompt_tokens"].as_u64() {
            let count = |path| chunk.pointer(path).and_then(Value::as_u64).unwrap_or_default();
            let (output, cached) =
                (count("/usage/completion_tokens"), count("/usage/prompt_tokens_details/cached_tokens"));
            self.completion.usage = Some(Usage { input, output, cached });
        }
        let (choice, delta) = (&chunk["choices"][0], &chunk["choices"][0]["delta"]);
        match choice["finish_reason"].as_str() {
            Some("length" | "model_length") => self.completion.truncated = true,
            Some("content_filter") => (self.completion.truncated, self.completion.filtered) = (true, true),
            Some("error") => return Err(ModelError::refusal(None, &choice["error"])),
            _ => {}
        }
        if let Some(text) = filled(&delta[REASONING]).or_else(|| filled(&delta["reasoning"])) {
            keep(&mut self.completion, Delta::Reasoning(text), emit);
        }
        if filled(&delta[REASONING]).is_some() {
            self.native.insert(REASONING.into(), Value::Null);
        }
        if let Some(text) = filled(&delta["content"]).or_else(|| filled(&delta["refusal"])) {
            self.splitter.push(text, &mut |delta| keep(&mut self.completion, delta, emit));
        }
        // Mistral's reasoning models send a list of parts.
        for part in delta["content"].as_array().into_iter().flatten() {
            for text in part["thinking"].as_array().into_iter().flatten().filter_map(|it| filled(&it["text"])) {
                keep(&mut self.completion, Delta::Reasoning(text), emit);
            }
            if let Some(text) = filled(&part["text"]) {
                self.splitter.push(text, &mut |delta| keep(&mut self.completion, delta, emit));
            }
        }
        if let Some(extra) = delta.get(EXTRA) {
            self.native.insert(EXTRA.into(), extra.clone());
        }
        delta[DETAILS].as_array().into_iter().flatten().for_each(|piece| self.add_detail(piece));
        delta["tool_calls"].as_array().into_iter().flatten().for_each(|piece| self.add_call_piece(piece));
        Ok(false)
    }

    fn kept(&self) -> Vec<String> {
        let calls =
            self.calls.iter().flat_map(|it| [json!([it.id, it.name, it.extra]).to_string(), it.arguments.clone()]);
        calls.chain(self.details.iter().chain(self.native.values()).map(Value::to_string)).collect()
    }

    fn finish(self: Box<Self>, emit: &mut dyn FnMut(Delta<'_>)) -> Completion {
        let Self { model, mut completion, mut calls, mut native, details, splitter } = *self;
        splitter.finish(&mut |delta| keep(&mut completion, delta, emit));
        calls.retain(|call| !completion.truncated && !call.name.is_empty());
        if let Some(reasoning) = native.get_mut(REASONING) {
            *reasoning = completion.reasoning.as_str().into();
        }
        if !details.is_empty() {
            native.insert(DETAILS.into(), details.into());
        }
        if calls.iter().any(|call| !call.extra.is_null()) {
            native.insert("calls".into(), calls.iter().map(|call| call.extra.clone()).collect());
        }
        let whole = |it: PartialCall| ToolCall { id: it.id, name: it.name, arguments: parse_arguments(&it.arguments) };
        completion.turn.calls = calls.into_iter().map(whole).collect();
        completion.turn.native = (!native.is_empty()).then(|| Native { model, fields: native.into() });
        completion
    }
}
