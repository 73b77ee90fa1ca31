//! Anthropic's messages.

use std::collections::BTreeMap;

use antiphon_protocol::model::Usage;
use serde_json::{Map, Value, json};

use super::stream::{Reader, parse_arguments, parse_event};
use super::{Completion, Delta, Message, Model, ModelError, Native, Part, Request, ToolCall, Turn};

/// The API has no default.
const MAX_TOKENS: usize = 16_000;

pub(super) fn body(model: &Model, request: &Request) -> Value {
    let mut body = json!({"model": model.name, "stream": true, "max_tokens": request.max_tokens.unwrap_or(MAX_TOKENS)});
    if !request.tools.is_empty() {
        let tools = request.tools.iter();
        body["tools"] = tools
            .map(|it| json!({"name": it.name, "description": it.description, "input_schema": it.parameters}))
            .collect();
    }
    // The cache is read up to a marked block. This one covers the tools and the system prompt.
    let cached = json!({"type": "ephemeral"});
    if !request.system.is_empty() {
        body["system"] = json!([{"type": "text", "text": request.system, "cache_control": cached}]);
    }
    if let Some(schema) = &request.schema {
        body["output_config"] = json!({"format": {"type": "json_schema", "schema": schema}});
    }
    let mut messages: Vec<(&str, Vec<Value>)> = Vec::new();
    for message in &request.messages {
        let (role, blocks) = blocks(model, message);
        match messages.last_mut() {
            Some((last, content)) if *last == role => content.extend(blocks),
            _ if blocks.is_empty() => {}
            _ => messages.push((role, blocks)),
        }
    }
    // The latest message may hold context that the next turn will not, so what comes before it is marked too.
    let latest =
        messages.iter().rposition(|(role, content)| *role == "user" && content.iter().any(|it| it["type"] == "text"));
    for place in [latest.unwrap_or_default(), messages.len()].into_iter().filter_map(|end| end.checked_sub(1)) {
        if let Some(block) = messages[place].1.last_mut() {
            block["cache_control"] = cached.clone();
        }
    }
    body["messages"] = messages.into_iter().map(|(role, content)| json!({"role": role, "content": content})).collect();
    body
}

fn blocks(model: &Model, message: &Message) -> (&'static str, Vec<Value>) {
    match message {
        Message::User(parts) => {
            let block = |part: &Part| match part {
                Part::Text(text) => text_block(text),
                Part::Image { mime_type, data } => {
                    Some(json!({"type": "image", "source": {"type": "base64", "media_type": mime_type, "data": data}}))
                }
            };
            ("user", parts.iter().filter_map(block).collect())
        }
        Message::Result { call, text, failed } => {
            ("user", vec![json!({"type": "tool_result", "tool_use_id": call, "content": text, "is_error": failed})])
        }
        Message::Assistant(turn) => ("assistant", assistant_blocks(model, turn)),
    }
}

/// The API refuses a blank one.
fn text_block(text: &str) -> Option<Value> {
    (!text.trim().is_empty()).then(|| json!({"type": "text", "text": text}))
}

fn assistant_blocks(model: &Model, turn: &Turn) -> Vec<Value> {
    let thinking = turn.native_for(model).and_then(Value::as_array).into_iter().flatten().cloned();
    let calls = turn.calls.iter();
    let calls =
        calls.map(|it| json!({"type": "tool_use", "id": it.id, "name": it.name, "input": it.sendable_arguments()}));
    thinking.chain(text_block(&turn.text)).chain(calls).collect()
}

#[derive(Default)]
pub(super) struct Stream {
    model: String,
    completion: Completion,
    /// By index, each with the fragments of its input.
    blocks: BTreeMap<u64, (Map<String, Value>, String)>,
    usage: Map<String, Value>,
}

impl Stream {
    pub(super) fn new(model: &Model) -> Self {
        Self { model: model.identity(), ..Self::default() }
    }

    /// Counts are cumulative, so the last of each stands.
    fn count(&mut self, usage: &Value) {
        let counts = usage.as_object().into_iter().flatten().filter(|(_, count)| count.is_u64());
        self.usage.extend(counts.map(|(name, count)| (name.clone(), count.clone())));
    }

    fn add(&mut self, index: u64, delta: &Value, emit: &mut dyn FnMut(Delta<'_>)) {
        let (block, input) = self.blocks.entry(index).or_default();
        input.push_str(delta["partial_json"].as_str().unwrap_or_default());
        for name in ["thinking", "signature"] {
            if let Some(more) = delta[name].as_str()
                && let Value::String(text) = block.entry(name).or_insert_with(|| "".into())
            {
                text.push_str(more);
            }
        }
        if let Some(text) = delta["text"].as_str() {
            self.completion.turn.text.push_str(text);
            emit(Delta::Text(text));
        }
        if let Some(text) = delta["thinking"].as_str() {
            self.completion.reasoning.push_str(text);
            emit(Delta::Reasoning(text));
        }
    }
}

impl Reader for Stream {
    fn read(&mut self, data: &str, emit: &mut dyn FnMut(Delta<'_>)) -> Result<bool, ModelError> {
        let event = parse_event(data)?;
        let index = event["index"].as_u64().unwrap_or_default();
        match event["type"].as_str().unwrap_or_default() {
            "message_start" => self.count(&event["message"]["usage"]),
            "content_block_start" => {
                let block = event["content_block"].as_object().cloned().unwrap_or_default();
                self.blocks.insert(index, (block, String::new()));
            }
            "content_block_delta" => self.add(index, &event["delta"], emit),
            "message_delta" => {
                self.count(&event["usage"]);
                let reason = event["delta"]["stop_reason"].as_str();
                self.completion.filtered |= reason == Some("refusal");
                self.completion.truncated |=
                    matches!(reason, Some("max_tokens" | "model_context_window_exceeded" | "refusal"));
            }
            "message_stop" => return Ok(true),
            "error" => return Err(ModelError::refusal(None, &event)),
            _ => {}
        }
        Ok(false)
    }

    fn kept(&self) -> Vec<String> {
        let blocks = self.blocks.values().flat_map(|(block, input)| [json!(block).to_string(), input.clone()]);
        blocks.chain([json!(self.usage).to_string()]).collect()
    }

    fn finish(self: Box<Self>, _: &mut dyn FnMut(Delta<'_>)) -> Completion {
        let Self { model, mut completion, blocks, usage } = *self;
        let mut thinking = Vec::new();
        for (block, input) in blocks.into_values() {
            let block = Value::Object(block);
            let text = |name: &str| block[name].as_str().unwrap_or_default().to_owned();
            match block["type"].as_str() {
                // Neither a call nor a signature can be trusted to be whole.
                _ if completion.truncated => {}
                Some("tool_use") => {
                    let arguments = parse_arguments(&if input.is_empty() { block["input"].to_string() } else { input });
                    completion.turn.calls.push(ToolCall { id: text("id"), name: text("name"), arguments });
                }
                Some("thinking" | "redacted_thinking") => thinking.push(block),
                _ => {}
            }
        }
        completion.turn.native = (!thinking.is_empty()).then(|| Native { model, fields: thinking.into() });
        let count = |name: &str| usage.get(name).and_then(Value::as_u64).unwrap_or_default();
        let cached = count("cache_read_input_tokens");
        let input = count("input_tokens").saturating_add(count("cache_creation_input_tokens")).saturating_add(cached);
        completion.usage = (!usage.is_empty()).then(|| Usage { input, output: count("output_tokens"), cached });
        completion
    }
}
