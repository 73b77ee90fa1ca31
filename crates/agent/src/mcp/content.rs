//! A server's content as text for a model.

use antiphon_runtime::Outcome;
use serde_json::Value;

use super::mask::Mask;

/// The most of one result or prompt that is kept: about 25,000 tokens.
const MAX_TEXT_BYTES: usize = 100_000;

/// What a tool gave, or as an error what it said went wrong.
pub(super) fn tool_output(result: &Value, mask: &Mask) -> Outcome<Value> {
    let blocks = result["content"].as_array().map_or(&[][..], Vec::as_slice);
    let mut parts: Vec<String> = blocks.iter().map(block_text).collect();
    // Servers should repeat structured content as text, and not all do.
    let structured = &result["structuredContent"];
    if !structured.is_null() && !blocks.iter().any(|block| block["type"] == "text") {
        parts.push(structured.to_string());
    }
    let text = fitted(&parts.join("\n"), mask);
    match result["isError"] == true {
        true if text.is_empty() => Err("The tool failed, and did not say why.".into()),
        true => Err(text.into()),
        false => Ok(text.into()),
    }
}

/// A prompt's messages. They are labelled when the model's side speaks in them too.
pub(super) fn prompt_text(prompt: &Value, mask: &Mask) -> String {
    let messages = prompt["messages"].as_array().map_or(&[][..], Vec::as_slice);
    let is_dialogue = messages.iter().any(|message| message["role"] == "assistant");
    let said = |message: &Value| {
        let speaker = if message["role"] == "assistant" { "Assistant: " } else { "User: " };
        format!("{}{}", if is_dialogue { speaker } else { "" }, block_text(&message["content"]))
    };
    fitted(&messages.iter().map(said).collect::<Vec<_>>().join("\n\n"), mask)
}

fn block_text(block: &Value) -> String {
    let text = |holder: &Value, key: &str| holder[key].as_str().unwrap_or_default().to_owned();
    let resource = &block["resource"];
    match block["type"].as_str().unwrap_or_default() {
        "text" => text(block, "text"),
        "resource" if resource["text"].is_string() => {
            format!("[{}]\n{}", text(resource, "uri"), text(resource, "text"))
        }
        "resource" => format!("[{}: binary content, left out]", text(resource, "uri")),
        "resource_link" => format!("[{}: {}]", text(block, "name"), text(block, "uri")),
        kind => format!("[{kind} of type {}, left out]", text(block, "mimeType")),
    }
}

/// Masked before it is cut, since half a secret would not be found.
fn fitted(text: &str, mask: &Mask) -> String {
    let mut text = mask.text(text);
    let whole = text.len();
    if whole > MAX_TEXT_BYTES {
        text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
        text += &format!("\n[Cut here. The whole had {whole} bytes.]");
    }
    text
}
