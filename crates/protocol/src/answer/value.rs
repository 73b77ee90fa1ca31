//! Checks one value against its field. Forms and typed answers both end here, so their values have one shape.
//!
//! No message quotes the value, because it may be a secret.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

use jiff::ZonedDateTime;
use serde_json::{Number, Value, json};

use super::{FileRef, moment};
use crate::widgets::{Bound, Field, FieldType, Pick};

pub(super) const NOT_AN_OPTION: &str = "Pick one of the options.";

/// Past this, a float no longer holds every whole number.
const MAX_EXACT_FLOAT: f64 = (1u64 << 53) as f64;

/// A value that suits its field.
pub(crate) struct Taken {
    /// What the handler gets.
    pub(crate) value: Value,
    /// What the receipt says.
    pub(crate) shown: String,
}

impl Taken {
    pub(super) fn new(value: impl Into<Value>, shown: impl Into<String>) -> Self {
        Self { value: value.into(), shown: shown.into() }
    }
}

/// `None` means that an optional field was left empty.
pub(crate) fn check(
    field: &Field,
    value: Value,
    now: &ZonedDateTime,
    files: &HashMap<String, FileRef>,
) -> Result<Option<Taken>, String> {
    if is_empty(field, &value) {
        return if field.required { Err(missing(field).to_owned()) } else { Ok(None) };
    }
    match field.kind {
        FieldType::Text | FieldType::Textarea | FieldType::Secret => text(field, value),
        FieldType::Number => number(field, value),
        FieldType::Select => option(field, value).map(|option| Taken::new(&*option.value, &option.label)),
        FieldType::Multiselect => options(field, value),
        FieldType::Checkbox => match value {
            Value::Bool(false) if field.required => Err(missing(field).to_owned()),
            Value::Bool(ticked) => Ok(Taken::new(ticked, if ticked { "Yes" } else { "No" })),
            _ => Err("This must be true or false.".to_owned()),
        },
        FieldType::Date => moment::date(field, value.as_str().unwrap_or_default().trim(), now),
        FieldType::Time => moment::time(field, value.as_str().unwrap_or_default().trim(), now),
        FieldType::Datetime => moment::datetime(field, value.as_str().unwrap_or_default().trim(), now),
        FieldType::Image | FieldType::File => upload(field, &value, files),
    }
    .map(Some)
}

fn is_empty(field: &Field, value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.trim().is_empty() && !field.options.iter().any(|option| option.value == *text),
        Value::Array(picks) => picks.is_empty() && field.kind == FieldType::Multiselect,
        _ => false,
    }
}

fn missing(field: &Field) -> &'static str {
    match field.kind {
        FieldType::Checkbox => "This must be ticked.",
        FieldType::Select => NOT_AN_OPTION,
        FieldType::Multiselect => "Pick at least one option.",
        FieldType::Image => "Add a picture.",
        FieldType::File => "Add a file.",
        _ => "This is required.",
    }
}

/// A string. A number will do, since an option's value is often one.
pub(super) fn into_text(value: Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

fn text(field: &Field, value: Value) -> Result<Taken, String> {
    let Value::String(text) = value else { return Err("This must be text.".to_owned()) };
    let text = match field.kind {
        FieldType::Textarea => crate::with_line_feeds(&text),
        FieldType::Text if text.trim().contains(['\n', '\r']) => return Err("This must be one line.".to_owned()),
        _ => text.trim().to_owned(),
    };
    within(field, &text.chars().count().into(), |end, bound| format!("Use {end} {}.", count(bound, "character")))?;
    let shown = if field.kind == FieldType::Secret { "Saved securely".to_owned() } else { text.clone() };
    Ok(Taken::new(text, shown))
}

fn number(field: &Field, value: Value) -> Result<Taken, String> {
    let number = match value {
        Value::Number(number) => Some(number),
        Value::String(text) => text.trim().parse().ok(),
        _ => None,
    };
    let mut number: Number = number.ok_or("Enter a number.")?;
    // `3.0` must reach a handler's integer as 3.
    if let Some(float) = number.as_f64().filter(|float| number.is_f64() && float.fract() == 0.0) {
        if float.abs() <= MAX_EXACT_FLOAT {
            number = (float as i64).into();
        } else if field.integer {
            return Err("That number is too large.".to_owned());
        }
    }
    if field.integer && number.is_f64() {
        return Err("Enter a whole number.".to_owned());
    }
    within(field, &number, |end, bound| format!("This must be {end} {bound}."))?;
    Ok(Taken::new(number.clone(), number.to_string()))
}

fn option(field: &Field, value: Value) -> Result<&Pick, String> {
    let value = into_text(value).ok_or(NOT_AN_OPTION)?;
    Ok(field.options.iter().find(|option| option.value == value).ok_or(NOT_AN_OPTION)?)
}

fn options(field: &Field, value: Value) -> Result<Taken, String> {
    const NOT_OPTIONS: &str = "Pick only from the options.";
    let Value::Array(values) = value else { return Err("This must be a list of options.".to_owned()) };
    let values: HashSet<String> = values.into_iter().map(into_text).collect::<Option<_>>().ok_or(NOT_OPTIONS)?;
    let (picked, labels): (Vec<&str>, Vec<&str>) = (field.options.iter())
        .filter(|option| values.contains(&option.value))
        .map(|option| (option.value.as_str(), option.label.as_str()))
        .unzip();
    if picked.len() < values.len() {
        return Err(NOT_OPTIONS.to_owned());
    }
    within(field, &picked.len().into(), |end, bound| format!("Pick {end} {}.", count(bound, "option")))?;
    Ok(Taken::new(picked, labels.join(", ")))
}

fn within(field: &Field, number: &Number, message: impl Fn(&str, &Number) -> String) -> Result<(), String> {
    for (bound, beyond, end) in [(&field.min, Ordering::Less, "at least"), (&field.max, Ordering::Greater, "at most")] {
        let Some(Bound::Number(bound)) = bound else { continue };
        let order = match (number.as_i128(), bound.as_i128()) {
            (Some(number), Some(bound)) => Some(number.cmp(&bound)),
            _ => number.as_f64().partial_cmp(&bound.as_f64()),
        };
        if order == Some(beyond) {
            return Err(message(end, bound));
        }
    }
    Ok(())
}

fn count(number: &Number, noun: &str) -> String {
    format!("{number} {noun}{}", if number.as_u64() == Some(1) { "" } else { "s" })
}

/// An upload is named by its id, or by a whole [`FileRef`] of which only the id is trusted.
pub(super) fn upload_id(value: &Value) -> Option<&str> {
    value.get("id").unwrap_or(value).as_str().filter(|id| !id.is_empty())
}

fn upload(field: &Field, value: &Value, files: &HashMap<String, FileRef>) -> Result<Taken, String> {
    let id = upload_id(value).ok_or("This must be the id of an upload.")?;
    let file = files.get(id).ok_or("That upload was not found. Add the file again.")?;
    if field.kind == FieldType::Image && !has_type(file, "image/*") {
        return Err("This must be a picture.".to_owned());
    }
    if !field.mime_types.is_empty() && !field.mime_types.iter().any(|pattern| has_type(file, pattern)) {
        return Err(format!("The file must be of type {}.", field.mime_types.join(" or ")));
    }
    if let Some(limit) = field.max_bytes.filter(|&limit| file.size > limit) {
        return Err(format!("The file has {} bytes, and the most allowed is {limit}.", file.size));
    }
    Ok(Taken::new(json!(file), &file.name))
}

/// A pattern is `image/png` or `image/*`.
fn has_type(file: &FileRef, pattern: &str) -> bool {
    let pattern = pattern.to_ascii_lowercase();
    let essence = file.mime_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    match pattern.strip_suffix('*') {
        Some(family) => essence.starts_with(family),
        None => essence == pattern,
    }
}
