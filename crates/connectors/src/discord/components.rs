//! The neutral layout as Discord's messages and modals.

use serde_json::{Value, json};

use super::markup;
use crate::layout::{Button, Capacity, Input, Message, Modal, ModalCapacity, ModalField, Press, Row, Tone};

pub(super) const CAPACITY: Capacity = Capacity {
    text: 2000,
    measure: markup::measure,
    rows: 5,
    row_buttons: 5,
    label: 80,
    url: 512,
    select_options: Some(25),
    modal: Some(ModalCapacity { fields: 5, label: 45, hint: 100, value: 4000 }),
};

const SUPPRESS_EMBEDS: u64 = 1 << 2;
pub(super) const EPHEMERAL: u64 = 1 << 6;

const ACTION_ROW: u8 = 1;
const BUTTON: u8 = 2;
pub(super) const SELECT: u8 = 3;
const TEXT_INPUT: u8 = 4;
const LABEL: u8 = 18;
pub(super) const UPLOAD: u8 = 19;
pub(super) const CHECKBOX: u8 = 23;

/// The body of every create and every edit. An edit does not inherit `allowed_mentions`.
pub(super) fn message(message: &Message, flags: u64) -> Value {
    json!({
        "content": markup::write(&message.text),
        "components": message.rows.iter().map(row).collect::<Value>(),
        "allowed_mentions": { "parse": [] },
        "flags": flags | SUPPRESS_EMBEDS,
    })
}

fn row(row: &Row) -> Value {
    let components: Value = match row {
        Row::Buttons(buttons) => buttons.iter().map(button).collect(),
        Row::Select { id, placeholder, options } => {
            let options: Value = options.iter().map(|(label, data)| json!({ "label": label, "value": data })).collect();
            json!([{ "type": SELECT, "custom_id": id, "placeholder": placeholder, "options": options }])
        }
    };
    json!({ "type": ACTION_ROW, "components": components })
}

fn button(Button { label, press, tone }: &Button) -> Value {
    let (style, field, value) = match (press, tone) {
        (Press::Tap(data), Tone::Primary) => (1, "custom_id", data),
        (Press::Tap(data), Tone::Plain) => (2, "custom_id", data),
        (Press::Tap(data), Tone::Danger) => (4, "custom_id", data),
        (Press::Open(url), _) => (5, "url", url),
    };
    json!({ "type": BUTTON, "style": style, "label": label, field: value })
}

pub(super) fn modal(modal: &Modal) -> Value {
    let fields: Value = modal.fields.iter().map(field).collect();
    json!({ "custom_id": modal.data, "title": modal.title, "components": fields })
}

fn field(ModalField { id, label, hint, required, input }: &ModalField) -> Value {
    let least = u8::from(*required);
    let mut component = match input {
        Input::Text { value, placeholder, multiline } => {
            let input = json!({ "type": TEXT_INPUT, "style": if *multiline { 2 } else { 1 }, "required": required });
            with_text(with_text(input, "value", Some(value)), "placeholder", placeholder.as_ref())
        }
        Input::Select { options, multiple } => {
            let most = if *multiple { options.len() } else { 1 };
            let option = |(place, (label, picked)): (usize, &(String, bool))| json!({ "label": label, "value": place.to_string(), "default": picked });
            let options: Value = options.iter().enumerate().map(option).collect();
            json!({ "type": SELECT, "options": options, "required": required, "min_values": least, "max_values": most })
        }
        Input::Checkbox(ticked) => json!({ "type": CHECKBOX, "default": ticked }),
        Input::Upload => json!({ "type": UPLOAD, "required": required, "min_values": least, "max_values": 1 }),
    };
    component["custom_id"] = id.as_str().into();
    with_text(json!({ "type": LABEL, "label": label, "component": component }), "description", hint.as_ref())
}

/// Discord refuses blank text where it takes none at all.
fn with_text(mut object: Value, field: &str, text: Option<&String>) -> Value {
    if let Some(text) = text.filter(|text| !text.trim().is_empty()) {
        object[field] = text.as_str().into();
    }
    object
}
