//! Schema-constrained replies, for models that are too small to call tools or write markers reliably.
//!
//! The reply is one JSON object. Its `kind` comes first, so that the model decides before it writes.

use serde_json::{Map, Value, json};

use super::ask;
use crate::provider::{ToolCall, ToolSpec, Turn};

const MAX_ITEMS: usize = 8;

pub(super) const GUIDE: &str = r#"Reply with one JSON object. Its "kind" is:
- "answer" for a normal reply. Use this most of the time.
- "choice" when the user wants to choose, pick or decide, or asks for options.
- "form" when the user tells you to ask for details, or wants something booked, planned or recorded. Give one field for each detail.

Examples:
User: What is the capital of Peru?
{"kind": "answer", "text": "Lima."}
User: Help me pick a colour for my bike.
{"kind": "choice", "text": "Which colour do you like?", "options": ["Red", "Blue", "Black"]}
User: Sign me up for the pottery class.
{"kind": "form", "text": "I need a few details.", "fields": [{"label": "Name", "type": "text"}, {"label": "Start day", "type": "date"}]}
User: [form:submit ask] {"Name":"Ana","Start day":"2027-03-01"}
{"kind": "answer", "text": "Thank you, Ana. You would like to start on 1 March."}
User: Give me some films to choose from.
{"kind": "choice", "text": "Which film?", "options": ["Amélie", "Jaws", "Up"]}"#;

fn object<const N: usize>(properties: [(&str, Value); N]) -> Value {
    let required = properties.each_ref().map(|(name, _)| *name).to_vec();
    let properties: Map<String, Value> = properties.into_iter().map(|(name, it)| (name.to_owned(), it)).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

/// `ask` among the tools allows a choice and a form.
pub(super) fn of_reply(tools: &[ToolSpec]) -> Value {
    let (kind, text) = (|name: &str| ("kind", json!({ "const": name })), || json!({"type": "string"}));
    let list =
        |least: usize, items: Value| json!({"type": "array", "items": items, "minItems": least, "maxItems": MAX_ITEMS});
    let mut kinds = vec![object([kind("answer"), ("text", text())])];
    for tool in tools {
        if tool.name != ask::NAME {
            kinds.push(object([kind(&tool.name), ("arguments", tool.parameters.clone())]));
            continue;
        }
        let types = json!({"enum": ["text", "number", "date", "time", "datetime", "checkbox"]});
        let fields = list(1, object([("label", text()), ("type", types)]));
        kinds.push(object([kind("choice"), ("text", text()), ("options", list(2, text()))]));
        kinds.push(object([kind("form"), ("text", text()), ("fields", fields)]));
    }
    json!({ "anyOf": kinds })
}

/// A schema only constrains the output, so the model must also be told of the tools in words.
pub(super) fn describe_tools(tools: &[ToolSpec]) -> Option<String> {
    let describe = |tool: &ToolSpec| {
        let properties = tool.parameters["properties"].as_object().into_iter().flatten();
        let arguments = properties.map(|(name, it)| match it["description"].as_str() {
            Some(description) => format!("{name} ({description})"),
            None => name.clone(),
        });
        let arguments = arguments.collect::<Vec<_>>().join(", ");
        format!("- kind \"{}\": {} Arguments: {arguments}", tool.name, tool.description)
    };
    let lines: Vec<String> = tools.iter().filter(|tool| tool.name != ask::NAME).map(describe).collect();
    (!lines.is_empty())
        .then(|| format!("If the user asks for it, reply with this kind to do it:\n{}", lines.join("\n")))
}

/// The call that a reply stands for, if it is more than an answer.
pub(super) fn read_call(reply: &str) -> Option<ToolCall> {
    let mut reply: Value = serde_json::from_str(reply).ok()?;
    let (name, arguments) = match reply["kind"].as_str()?.to_owned().as_str() {
        "answer" => return None,
        "choice" => (ask::NAME.to_owned(), json!({"question": reply["text"], "options": reply["options"]})),
        "form" => (ask::NAME.to_owned(), json!({"question": reply["text"], "fields": reply["fields"]})),
        tool => (tool.to_owned(), reply.get_mut("arguments")?.take()),
    };
    Some(ToolCall { id: String::new(), name, arguments })
}

/// An earlier turn as the model would have written it, so that the history teaches the format.
pub(super) fn write_turn(turn: &Turn) -> String {
    let write = |ToolCall { name, arguments, .. }: &ToolCall| match (name == ask::NAME, arguments.get("fields")) {
        (true, Some(fields)) => json!({"kind": "form", "text": arguments["question"], "fields": fields}),
        (true, None) => json!({"kind": "choice", "text": arguments["question"], "options": arguments["options"]}),
        (false, _) => json!({"kind": name, "arguments": arguments}),
    };
    match turn.calls.as_slice() {
        [] if turn.text.is_empty() => String::new(),
        [] => json!({"kind": "answer", "text": turn.text}).to_string(),
        calls => calls.iter().map(|call| write(call).to_string()).collect::<Vec<_>>().join("\n"),
    }
}
