//! The limits in Discord's documentation, which are tighter than those in its OpenAPI file.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use serde_json::{Value, json};

use super::markdown;
use super::world::{has_flag, items, text};

pub(super) const BUTTON: u64 = 2;
pub(super) const SELECT: u64 = 3;
pub(super) const TEXT_INPUT: u64 = 4;
pub(super) const UPLOAD: u64 = 19;
pub(super) const CHECKBOX: u64 = 23;
const SUPPRESS_EMBEDS: u64 = 1 << 2;

/// The rule that was broken.
pub(super) type Verdict = Result<(), String>;

fn require(holds: bool, rule: &str) -> Verdict {
    if holds { Ok(()) } else { Err(rule.to_owned()) }
}

/// Lengths are in UTF-16 units, the strictest reading. A field whose range starts at 0 may be absent.
fn length(object: &Value, field: &str, range: RangeInclusive<usize>) -> Verdict {
    let value = text(&object[field]);
    let length = if value.trim().is_empty() { 0 } else { value.encode_utf16().count() };
    let is_text = object[field].is_string() || object[field].is_null();
    require(is_text && range.contains(&length), &format!("{field} has {length} characters, not {range:?}"))
}

fn list<'a>(object: &'a Value, field: &str, range: RangeInclusive<usize>) -> Result<&'a [Value], String> {
    let list = items(&object[field]);
    require(range.contains(&list.len()), &format!("{field} has {} items, not {range:?}", list.len())).map(|()| list)
}

fn distinct<'a>(objects: impl IntoIterator<Item = &'a Value>, field: &str) -> Verdict {
    let mut seen = HashSet::new();
    let mut values = objects.into_iter().filter_map(|object| object[field].as_str());
    require(values.all(|value| seen.insert(value)), &format!("a {field} is repeated"))
}

/// A create or an edit. Pings, previews and open fences are legal on Discord, but never wanted.
pub(super) fn message(body: &Value) -> Verdict {
    length(body, "content", 1..=2000)?;
    length(body, "nonce", 0..=25)?;
    require(body["allowed_mentions"] == json!({ "parse": [] }), "the message could ping")?;
    require(has_flag(body, SUPPRESS_EMBEDS), "the message's links would be previewed")?;
    require(!markdown::read(text(&body["content"])).open_fence, "a fence of code is left open")?;
    let rows = list(body, "components", 0..=5)?;
    for row in rows {
        require(row["type"] == 1, "a message's component is not an action row")?;
        match list(row, "components", 1..=5)? {
            [only] if only["type"] == SELECT => select(only)?,
            buttons => buttons.iter().try_for_each(button)?,
        }
    }
    distinct(rows.iter().flat_map(|row| items(&row["components"])), "custom_id")
}

/// A message that is one file, which came as this field of the form.
pub(super) fn attachment(body: &Value, field: &str) -> Verdict {
    length(body, "nonce", 0..=25)?;
    let described = &list(body, "attachments", 1..=1)?[0];
    require(field == format!("files[{}]", described["id"]), "the attachment's id is not its field's number")?;
    length(described, "filename", 1..=1024)
}

fn button(button: &Value) -> Verdict {
    require(button["type"] == BUTTON, "a select shares its row")?;
    length(button, "label", 1..=80)?;
    if button["style"] == 5 {
        length(button, "url", 1..=512)?;
        let is_web = ["https://", "http://"].iter().any(|scheme| text(&button["url"]).starts_with(scheme));
        return require(is_web && button["custom_id"].is_null(), "a link button needs a web address and no custom_id");
    }
    require(matches!(button["style"].as_u64(), Some(1..=4)) && button["url"].is_null(), "a button's style is wrong")?;
    length(button, "custom_id", 1..=100)
}

fn select(select: &Value) -> Verdict {
    length(select, "custom_id", 1..=100)?;
    length(select, "placeholder", 0..=150)?;
    let options = list(select, "options", 1..=25)?;
    options.iter().try_for_each(|option| length(option, "label", 1..=100).and(length(option, "value", 1..=100)))?;
    let (least, most) = (select["min_values"].as_u64().unwrap_or(1), select["max_values"].as_u64().unwrap_or(1));
    require(most >= least.max(1) && most <= options.len() as u64, "max_values does not suit the options")?;
    let picked = options.iter().filter(|option| option["default"] == true).count();
    require(picked as u64 <= most, "too many options are picked")?;
    distinct(options, "value")
}

pub(super) fn modal(modal: &Value) -> Verdict {
    length(modal, "custom_id", 1..=100)?;
    length(modal, "title", 1..=45)?;
    let labels = list(modal, "components", 1..=5)?;
    for label in labels {
        let input = &label["component"];
        require(label["type"] == 18, "an input is not in a label")?;
        length(label, "label", 1..=45)?;
        length(label, "description", 0..=100)?;
        length(input, "custom_id", 1..=100)?;
        require(input["disabled"].is_null(), "a modal has a disabled input")?;
        require(input["min_values"] != 0 || input["required"] == false, "a required input has min_values 0")?;
        match input["type"].as_u64() {
            Some(TEXT_INPUT) => {
                require(matches!(input["style"].as_u64(), Some(1 | 2)), "a text input has no style")?;
                require(input["value"] != "", "a text input's value is empty")?;
                length(input, "value", 0..=4000).and(length(input, "placeholder", 0..=100))?;
            }
            Some(SELECT) => select(input)?,
            Some(UPLOAD) => require(input["max_values"].as_u64() <= Some(10), "an upload takes over 10 files")?,
            Some(CHECKBOX) => require(input["required"].is_null(), "a checkbox cannot be required")?,
            _ => return Err("a label holds no input".to_owned()),
        }
    }
    distinct(labels.iter().map(|label| &label["component"]), "custom_id")
}

pub(super) fn choices(holder: &Value) -> Verdict {
    let choice = |choice: &Value| length(choice, "name", 1..=100).and(length(choice, "value", 1..=100));
    list(holder, "choices", 0..=25)?.iter().try_for_each(choice)
}

fn named(object: &Value) -> Verdict {
    let is_legal = |c: char| c.is_alphanumeric() && !c.is_uppercase() || "-_'".contains(c);
    require(text(&object["name"]).chars().all(is_legal), &format!("{} is not a legal name", object["name"]))?;
    length(object, "name", 1..=32).and(length(object, "description", 1..=100))
}

/// The characters that count towards a command's 8,000.
fn weight(object: &Value) -> usize {
    let own: usize = ["name", "description", "value"].iter().map(|field| text(&object[field]).chars().count()).sum();
    own + items(&object["options"]).iter().chain(items(&object["choices"])).map(weight).sum::<usize>()
}

pub(super) fn commands(commands: &[Value]) -> Verdict {
    require(commands.len() <= 100, "there are over 100 commands")?;
    for command in commands {
        named(command)?;
        require(weight(command) <= 8000, "a command has over 8,000 characters")?;
        let options = list(command, "options", 0..=25)?;
        require(options.is_sorted_by_key(|option| option["required"] != true), "a required option comes late")?;
        for option in options {
            named(option).and(choices(option))?;
            let kind = option["type"].as_u64();
            require(matches!(kind, Some(3 | 4 | 5 | 10 | 11)), "an option's type is unknown")?;
            let can_complete = option["choices"].is_null() && matches!(kind, Some(3 | 4 | 10));
            require(option["autocomplete"] != true || can_complete, "this option cannot have autocomplete")?;
            let suits = |bound: &Value| bound.is_null() || kind == Some(10) || kind == Some(4) && bound.is_i64();
            require(suits(&option["min_value"]) && suits(&option["max_value"]), "a bound does not suit its option")?;
        }
        distinct(options, "name")?;
    }
    distinct(commands, "name")
}
