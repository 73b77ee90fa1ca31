//! Answers as people type them: `tomorrow 9am`, `1,5`, `Yes`, an option's label or its number.
//!
//! Text is first read into the shape of a form's value, and then checked as one. Text with two likely readings is
//! refused with a message that gives both.

mod moment;
mod number;
mod option;
mod phrase;
mod trailing;

use std::collections::HashMap;

use jiff::ZonedDateTime;
use serde_json::Value;

pub(crate) use self::trailing::trailing_moment;
use crate::answer::value;
use crate::composer::is_space;
use crate::quote;
use crate::widgets::{Field, FieldType, Pick};

/// Reads `text` as the value of `field`, or says why it cannot. Dates are read from `now`, in its time zone.
///
/// The value is shaped like a checked form's. Blank text for an optional field gives null.
pub fn read(field: &Field, text: &str, now: &ZonedDateTime) -> Result<Value, String> {
    check(field, parse(field, text, now, Setting::Alone).map_err(Misread::into_message)?, now)
}

/// Reads `text` as one of a choice's options: its label, its value or its number from 1.
pub fn read_option<'a>(options: &'a [Pick], text: &str) -> Result<&'a Pick, String> {
    option::of_list(options, text.trim_matches(is_space)).map_err(Misread::into_message)
}

/// Why text gave no value.
pub(crate) enum Misread {
    /// It does not look like this type at all, so it may be meant for something else.
    Unlike(String),
    /// It is meant as this type, but is ambiguous or impossible.
    Refused(String),
}

impl Misread {
    pub(crate) fn into_message(self) -> String {
        let (Self::Unlike(message) | Self::Refused(message)) = self;
        message
    }
}

/// Where text stands.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Setting {
    /// All of it is meant for the field.
    Alone,
    /// It may be meant for something else, so a bare number is neither an hour nor a day.
    AmongWords,
}

/// Reads text into the shape of the field's value, without checking bounds.
pub(crate) fn parse(field: &Field, text: &str, now: &ZonedDateTime, setting: Setting) -> Result<Value, Misread> {
    let text = text.trim_matches(is_space);
    let unlike = |what: &str| Misread::Unlike(format!("{} is not {what}. {}", quote(text), expectation(field)));
    match field.kind {
        _ if text.is_empty() => Ok(Value::Null),
        FieldType::Secret | FieldType::Image | FieldType::File => Err(Misread::Refused(expectation(field))),
        FieldType::Textarea => Ok(text.into()),
        FieldType::Text => {
            let lines: Vec<&str> = text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty()).collect();
            Ok(lines.join(" ").into())
        }
        FieldType::Number => {
            number::read(text).ok_or_else(|| unlike("a number"))?.map(Value::Number).map_err(Misread::Refused)
        }
        FieldType::Checkbox => yes_or_no(text).map(Value::Bool).ok_or_else(|| unlike("clear")),
        FieldType::Select => Ok(option::one(&field.options, text)?.value.as_str().into()),
        FieldType::Multiselect => {
            Ok(option::several(&field.options, text)?.iter().map(|pick| pick.value.as_str()).collect())
        }
        FieldType::Date | FieldType::Time | FieldType::Datetime => {
            let what = if field.kind == FieldType::Time { "a time" } else { "a date" };
            moment::read(field.kind, text, now, setting)
                .ok_or_else(|| unlike(what))?
                .map(Value::from)
                .map_err(Misread::Refused)
        }
    }
}

/// Checks a parsed value as a form would.
pub(crate) fn check(field: &Field, value: Value, now: &ZonedDateTime) -> Result<Value, String> {
    Ok(value::check(field, value, now, &HashMap::new())?.map_or(Value::Null, |taken| taken.value))
}

/// What to type for a field.
pub(crate) fn expectation(field: &Field) -> String {
    match field.kind {
        FieldType::Select | FieldType::Multiselect => return option::expectation(&field.options),
        FieldType::Text | FieldType::Textarea => "Type it once.",
        FieldType::Number => "Type digits, such as 12.",
        FieldType::Checkbox => "Answer yes or no.",
        FieldType::Date => "Try “tomorrow”, “Friday” or “5 March”.",
        FieldType::Time => "Try “9am” or “17:30”.",
        FieldType::Datetime => "Try “tomorrow 9am”, “in 20 minutes” or “5 March 17:30”.",
        FieldType::Image | FieldType::File => "This takes an upload, not text.",
        FieldType::Secret => "A secret is never taken from a message. Enter it in the secure field.",
    }
    .to_owned()
}

fn yes_or_no(text: &str) -> Option<bool> {
    match text.trim_end_matches(['.', '!', ',', '\u{fe0f}']).to_lowercase().as_str() {
        "yes" | "y" | "yeah" | "yep" | "yup" | "sure" | "ok" | "okay" | "yes please" | "true" | "on" | "1" | "👍"
        | "✅" => Some(true),
        "no" | "n" | "nope" | "nah" | "no thanks" | "false" | "off" | "0" | "👎" | "❌" => Some(false),
        _ => None,
    }
}
