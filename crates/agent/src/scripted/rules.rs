//! What real providers refuse.

use std::collections::HashSet;

use serde_json::Value;

use crate::provider::Provider;

const MAX_CACHE_MARKS: usize = 4;

fn require(holds: bool, rule: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(rule.to_owned()) }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map(Vec::as_slice).unwrap_or_default()
}

fn is_name(value: &Value) -> bool {
    let legal = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    value.as_str().is_some_and(|name| (1..=64).contains(&name.len()) && name.bytes().all(legal))
}

fn is_filled(value: &Value) -> bool {
    value.as_str().is_some_and(|text| !text.trim().is_empty())
}

pub(super) fn check(provider: Provider, body: &Value) -> Result<(), String> {
    require(is_filled(&body["model"]) && body["stream"] == true, "a model and streaming are required")?;
    let mut names = HashSet::new();
    for tool in items(&body["tools"]) {
        let (name, schema) = match provider {
            Provider::OpenAi => (&tool["function"]["name"], &tool["function"]["parameters"]),
            Provider::Anthropic => (&tool["name"], &tool["input_schema"]),
        };
        require(is_name(name) && names.insert(name), "tool names must be legal and distinct")?;
        require(schema["type"] == "object", "a tool's schema must be of an object")?;
    }
    let messages = items(&body["messages"]);
    let turns = &messages[usize::from(provider == Provider::OpenAi && body["messages"][0]["role"] == "system")..];
    require(turns.first().is_some_and(|first| first["role"] == "user"), "the first message must be the user's")?;
    require(turns.last().is_some_and(|last| last["role"] != "assistant"), "the last message cannot be the model's")?;
    let repeats = |pair: &[Value]| pair[0]["role"] == pair[1]["role"] && pair[0]["role"] != "tool";
    require(!turns.windows(2).any(repeats), "roles must alternate")?;
    match provider {
        Provider::OpenAi => check_openai(turns),
        Provider::Anthropic => check_anthropic(body),
    }
}

fn check_openai(turns: &[Value]) -> Result<(), String> {
    let (mut open, mut seen) = (HashSet::new(), HashSet::new());
    for message in turns {
        let calls = items(&message["tool_calls"]);
        if message["role"] == "tool" {
            require(open.remove(&message["tool_call_id"]), "a tool result has no call")?;
            continue;
        }
        require(message["role"] == "user" || message["role"] == "assistant", "a system message must come first")?;
        require(open.is_empty(), "a tool call has no result")?;
        require(is_filled(&message["content"]) || message["content"].is_array() || !calls.is_empty(), "empty message")?;
        for call in calls {
            let arguments = serde_json::from_str::<Value>(call["function"]["arguments"].as_str().unwrap_or_default());
            require(arguments.is_ok_and(|it| it.is_object()), "arguments must be an object, as a string")?;
            require(is_name(&call["function"]["name"]), "a call's name must be legal")?;
            require(is_filled(&call["id"]) && seen.insert(&call["id"]), "call ids must be distinct")?;
            open.insert(&call["id"]);
        }
    }
    require(open.is_empty(), "a tool call has no result")
}

fn check_anthropic(body: &Value) -> Result<(), String> {
    require(body["max_tokens"].is_u64(), "max_tokens is required")?;
    let (mut open, mut seen) = (HashSet::new(), HashSet::new());
    let mut marks = items(&body["system"]).iter().filter(|block| block.get("cache_control").is_some()).count();
    for message in items(&body["messages"]) {
        let blocks = items(&message["content"]);
        require(!blocks.is_empty(), "empty message")?;
        marks += blocks.iter().filter(|block| block.get("cache_control").is_some()).count();
        let results = blocks.iter().take_while(|block| block["type"] == "tool_result").count();
        for result in &blocks[..results] {
            require(open.remove(&result["tool_use_id"]), "a tool result has no call")?;
        }
        require(open.is_empty(), "a tool call needs its result at the start of the next message")?;
        for block in &blocks[results..] {
            match block["type"].as_str().unwrap_or_default() {
                "text" => require(is_filled(&block["text"]), "a text block cannot be blank")?,
                "thinking" => {
                    require(block["signature"] == signature(&block["thinking"]), "thinking must come back unchanged")?;
                    require(block.get("cache_control").is_none(), "thinking cannot be marked for the cache")?;
                }
                "tool_use" => {
                    require(body["tools"].is_array(), "tool calls need tools")?;
                    require(block["input"].is_object() && is_name(&block["name"]), "a call is malformed")?;
                    require(is_name(&block["id"]) && seen.insert(&block["id"]), "call ids must be legal and distinct")?;
                    open.insert(&block["id"]);
                }
                kind => require(matches!(kind, "image" | "redacted_thinking"), "a block is out of place")?,
            }
        }
    }
    require(marks <= MAX_CACHE_MARKS, "too many blocks are marked for the cache")
}

pub(super) fn signature(thinking: &Value) -> String {
    format!("signed:{}", thinking.as_str().unwrap_or_default().len())
}
