//! The tool with which a model asks a question. It goes through the marker parser, so every way of asking is read alike.

use antiphon_protocol::limits::Limits;
use antiphon_protocol::marker::{self, Registry};
use antiphon_protocol::widgets::{Choice, Field, Segment};
use serde_json::{Value, json};

use crate::provider::ToolSpec;

pub(super) const NAME: &str = "ask";

/// The result that closes the call.
pub(super) const ASKED: &str = "Shown. If the user answers, that is their next message.";

pub(super) fn spec() -> ToolSpec {
    let strings = json!({"type": "array", "items": {"type": "string"}});
    let types = "text textarea number select multiselect checkbox date time datetime image file";
    let field = json!({
        "label": {"type": "string"},
        "type": {"type": "string", "enum": types.split(' ').collect::<Vec<_>>()},
        "options": strings,
        "optional": {"type": "boolean"},
    });
    let properties = json!({
        "question": {"type": "string"},
        "options": strings,
        "other": {"type": "boolean", "description": "Also take an answer in their own words"},
        "fields": {"type": "array", "items": {"type": "object", "properties": field, "required": ["label", "type"]}},
    });
    ToolSpec {
        name: NAME.to_owned(),
        description:
            "Ask the user to pick one of `options`, or to fill in a form of `fields`. Use it instead of listing \
                      choices or asking for several details in text. Ends your turn."
                .to_owned(),
        parameters: json!({"type": "object", "properties": properties, "required": ["question"]}),
    }
}

/// The question's words and its widget, or what to tell the model.
pub(super) fn read(arguments: &Value, limits: &Limits) -> Result<(String, Option<Segment>), String> {
    let question = arguments["question"].as_str().unwrap_or_default().trim().to_owned();
    let list = |name: &str| match &arguments[name] {
        // Some models write a list as a string of JSON.
        Value::String(text) => serde_json::from_str(text).unwrap_or_default(),
        other => other.as_array().cloned().unwrap_or_default(),
    };
    let (fields, options) = (list("fields"), list("options"));
    let widget = match (fields.is_empty(), options.is_empty()) {
        (false, _) => form(fields, limits)?,
        (true, false) => Choice { allow_custom: arguments["other"] == true, ..choice(&options) }.into(),
        (true, true) if question.is_empty() => return Err("Give a `question`, with `options` or `fields`.".into()),
        (true, true) => return Ok((question, None)),
    };
    widget.check(limits).map_err(|problem| format!("The question was not shown: {problem}"))?;
    Ok((question, Some(widget)))
}

fn choice(options: &[Value]) -> Choice {
    let mut choice = Choice::new("ask");
    for option in options {
        let label = option.get("label").unwrap_or(option);
        let label = label.as_str().map_or_else(|| label.to_string(), |text| text.trim().to_owned());
        if !label.is_empty() && choice.options.iter().all(|known| known.value != label) {
            choice = choice.option(&label, &label);
        }
    }
    choice
}

fn form(mut fields: Vec<Value>, limits: &Limits) -> Result<Segment, String> {
    // Small models say the same field again and again.
    let mut seen = std::collections::HashSet::new();
    fields.retain(|field| seen.insert(field.get("name").or(field.get("label")).unwrap_or(field).to_string()));
    for field in fields.iter_mut().filter_map(Value::as_object_mut) {
        // A required checkbox would have to be ticked.
        let required = field.get("optional") != Some(&true.into()) && field.get("type") != Some(&"checkbox".into());
        field.entry("required").or_insert(required.into());
    }
    // In JSON a bracket that starts a tag can only be inside a string.
    let body = json!({"id": "ask", "fields": fields}).to_string();
    let body = body.replace("[/", r"\u005b/").replace("[FORM", r"\u005bFORM");
    match marker::parse(&format!("[FORM]\n{body}\n[/FORM]"), &Registry::new(limits)).pop() {
        Some(Segment::Form(mut form)) => {
            form.fields.iter_mut().for_each(Field::protect);
            Ok(form.into())
        }
        _ => Err(format!("The form was not shown. Give 1 to {} fields, each with its own label.", limits.form_fields)),
    }
}
