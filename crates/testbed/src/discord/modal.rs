//! Filling in modals.

use serde_json::{Value, json};

use super::interactions::{Reaction, SUBMIT};
use super::world::{items, text};
use super::{Discord, rules};
use crate::platform::{Fill, Seen};

/// A modal on someone's screen.
#[derive(Clone, Debug)]
pub struct OpenModal {
    /// As the bot sent it.
    pub data: Value,
    pub(super) person: u32,
    pub(super) from: Seen,
}

impl OpenModal {
    /// The labels of its fields.
    pub fn labels(&self) -> Vec<&str> {
        items(&self.data["components"]).iter().map(|field| text(&field["label"])).collect()
    }

    /// The label component that says this.
    #[track_caller]
    pub fn field(&self, label: &str) -> &Value {
        let found = items(&self.data["components"]).iter().find(|field| field["label"] == label);
        found.unwrap_or_else(|| panic!("there is no {label:?} in {}", self.data))
    }
}

impl Discord {
    /// Presses a button that opens a modal.
    pub async fn open(&self, person: u32, on: &Seen, label: &str) -> OpenModal {
        let reaction = self.press(person, on, label).await;
        let data = reaction.modal.clone().unwrap_or_else(|| panic!("{label:?} opened no modal: {reaction:?}"));
        OpenModal { data, person, from: on.clone() }
    }

    /// Submits a modal, and waits for the acknowledgement. Fields that are not named keep what they were opened with.
    pub async fn submit(&self, modal: &OpenModal, fills: &[(&str, Fill<'_>)]) -> Reaction {
        let mut data = json!({ "custom_id": modal.data["custom_id"] });
        let mut fields = Vec::new();
        for (place, field) in items(&modal.data["components"]).iter().enumerate() {
            let fill = fills.iter().find(|(label, _)| field["label"] == *label).map(|(_, fill)| *fill);
            let mut input = self.entered(&field["component"], fill, &mut data);
            let is_empty = input["value"] == "" || input["values"] == json!([]);
            assert!(!is_empty || field["component"]["required"] == false, "the client insists on {}", field["label"]);
            input["id"] = (2 * place + 2).into();
            fields.push(json!({ "type": 18, "id": 2 * place + 1, "component": input }));
        }
        data["components"] = fields.into();
        self.connected().await;
        self.acknowledged(self.begin(modal.person, modal.from.place, Some(&modal.from.id), SUBMIT, data)).await
    }

    fn entered(&self, input: &Value, fill: Option<Fill<'_>>, data: &mut Value) -> Value {
        let options = items(&input["options"]);
        let value_of = |label: &&str| {
            let option = options.iter().find(|option| option["label"] == *label);
            option.unwrap_or_else(|| panic!("there is no {label:?} in {input}"))["value"].clone()
        };
        let (field, value): (&str, Value) = match (input["type"].as_u64().unwrap_or_default(), fill) {
            (rules::TEXT_INPUT, Some(Fill::Type(typed))) => ("value", typed.into()),
            (rules::TEXT_INPUT, Some(Fill::Skip)) => ("value", "".into()),
            (rules::TEXT_INPUT, None) => ("value", text(&input["value"]).into()),
            // Where there are too many options for a select, their labels are typed.
            (rules::TEXT_INPUT, Some(Fill::Pick(labels))) => ("value", labels.join(", ").into()),
            (rules::SELECT, Some(Fill::Pick(labels))) => {
                assert!(labels.len() as u64 <= input["max_values"].as_u64().unwrap_or(1), "too many picks for {input}");
                ("values", labels.iter().map(value_of).collect())
            }
            (rules::SELECT, None) => {
                ("values", options.iter().filter(|it| it["default"] == true).map(|it| it["value"].clone()).collect())
            }
            (rules::CHECKBOX, Some(Fill::Tick(ticked))) => ("value", ticked.into()),
            (rules::CHECKBOX, Some(Fill::Skip) | None) => ("value", (input["default"] == true).into()),
            (rules::UPLOAD, Some(Fill::Upload(name, content))) => {
                let attachment = self.attachment(name, content);
                data["resolved"]["attachments"][text(&attachment["id"])] = attachment.clone();
                ("values", json!([attachment["id"]]))
            }
            (rules::SELECT | rules::UPLOAD, Some(Fill::Skip) | None) => ("values", json!([])),
            _ => panic!("{fill:?} does not suit {input}"),
        };
        json!({ "type": input["type"], "custom_id": input["custom_id"], field: value })
    }
}
