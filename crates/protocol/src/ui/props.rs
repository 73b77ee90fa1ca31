//! What makes one element valid, apart from its place in the tree.

use std::collections::HashSet;
use std::fmt::Display;

use serde_json::{Map, Value};

use super::catalogue::{KINDS, Prop, Shape, TONES};
use super::text::words;
use super::{Element, items};
use crate::limits::Limits;
use crate::widgets::is_blank;
use crate::{Problem, quote};

const MAX_NAME: usize = 64;
/// Characters in any one text.
const MAX_TEXT: usize = 10_000;
pub(super) const MAX_ROWS: usize = 1000;
/// As many as the renderer has colours.
const MAX_SERIES: usize = 8;
const MAX_PLACEHOLDERS: usize = 100;
/// Sums and axes stay finite below this.
const MAX_MAGNITUDE: f64 = 1e30;

pub(super) type Checked = Result<(), Problem>;

pub(super) fn ensure(holds: bool, message: impl Display) -> Checked {
    if holds { Ok(()) } else { Err(Problem::new("", message.to_string())) }
}

/// Moves a problem's path down by a step, or several.
pub(super) fn under(step: impl Display) -> impl FnOnce(Problem) -> Problem {
    move |problem| Problem::new(format!("/{step}{}", problem.path), problem.message)
}

pub(super) fn at_most(count: usize, limit: usize, things: &str) -> Checked {
    ensure(count <= limit, format_args!("has {count} {things}, and the limit is {limit}"))
}

/// An id, or a name in the state. It needs no escape in a JSON pointer, and is safe as a key in JavaScript.
pub(super) fn check_name(name: &str) -> Checked {
    let fits = (1..=MAX_NAME).contains(&name.chars().count())
        && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '.'));
    let message = if !fits {
        &format!("must be 1 to {MAX_NAME} letters, digits and _ - .")
    } else if name.starts_with("__") || matches!(name, "constructor" | "prototype") {
        "is a reserved name"
    } else {
        return Ok(());
    };
    Err(Problem::new("", format!("{} {message}", quote(name))))
}

/// A table's cell, or a value in the state.
pub(super) fn check_scalar(value: &Value) -> Checked {
    match value {
        Value::Null | Value::Bool(_) => Ok(()),
        _ => check_text(value),
    }
}

fn check_text(value: &Value) -> Checked {
    match value {
        Value::String(text) => at_most(text.chars().count(), MAX_TEXT, "characters"),
        _ => ensure(value.is_number(), "must be a string or a number"),
    }
}

fn check_filled(value: &Value) -> Checked {
    check_text(value)?;
    ensure(!value.as_str().is_some_and(is_blank), "must not be empty")
}

fn check_number(value: &Value) -> Checked {
    let fits = value.as_f64().is_some_and(|number| number.abs() <= MAX_MAGNITUDE);
    ensure(fits, format_args!("must be a number between -{MAX_MAGNITUDE:e} and {MAX_MAGNITUDE:e}"))
}

fn check_list(list: &Value, limit: usize, things: &str, mut check: impl FnMut(&Value) -> Checked) -> Checked {
    ensure(list.is_array(), "must be a list")?;
    at_most(items(list).len(), limit, things)?;
    items(list).iter().enumerate().try_for_each(|(index, item)| check(item).map_err(under(index)))
}

fn check_series(series: &Value, labels: usize) -> Checked {
    let is_known = |member: &String| member == "name" || member == "values";
    ensure(series.as_object().is_some_and(|series| series.keys().all(is_known)), "must be {name, values}")?;
    if !series["name"].is_null() {
        check_text(&series["name"]).map_err(under("name"))?;
    }
    let check_point = |point: &Value| if point.is_null() { Ok(()) } else { check_number(point) };
    check_list(&series["values"], labels, "values (one for each label)", check_point).map_err(under("values"))
}

/// The names between `{{` and `}}` in a message.
pub(super) fn placeholders(message: &str) -> impl Iterator<Item = &str> {
    let enclosed = message.split("}}").zip(message.matches("}}")).filter_map(|(before, _)| before.rsplit_once("{{"));
    enclosed.map(|(_, name)| name.trim_matches(' ')).filter(|name| !name.contains(['{', '}']))
}

impl Element {
    pub(super) fn check(&self, state: &Map<String, Value>, limits: &Limits) -> Checked {
        let Some(kind) = KINDS.iter().find(|kind| kind.name == self.kind) else {
            let known: Vec<_> = KINDS.iter().map(|kind| kind.name).collect();
            return Err(Problem::new("/type", format!("{} is not one of {}", quote(&self.kind), known.join(", "))));
        };
        if let Some(name) = self.props.keys().find(|name| kind.props.iter().all(|prop| prop.name != *name)) {
            return Err(Problem::new("/props", format!("a {} has no prop {}", kind.name, quote(name))));
        }
        for prop in kind.props {
            self.check_prop(prop, limits).map_err(under(format_args!("props/{}", prop.name)))?;
        }
        ensure(kind.has_children || self.children.is_empty(), format_args!("a {} has no children", kind.name))
            .map_err(under("children"))?;
        self.check_agreement(state).map_err(under("props"))
    }

    fn check_prop(&self, prop: &Prop, limits: &Limits) -> Checked {
        let value = self.prop(prop.name);
        if value.is_null() {
            return ensure(!prop.required, "is missing");
        }
        let string = || value.as_str().ok_or_else(|| Problem::new("", "must be a string"));
        match prop.shape {
            Shape::Text if prop.required => check_filled(value),
            Shape::Text => check_text(value),
            Shape::Number => check_number(value),
            Shape::Flag => ensure(value.is_boolean(), "must be true or false"),
            Shape::UpTo(most) => ensure(
                value.as_u64().is_some_and(|number| (1..=most.into()).contains(&number)),
                format_args!("must be a whole number from 1 to {most}"),
            ),
            Shape::Tone => ensure(TONES.contains(&string()?), format_args!("must be one of {TONES:?}")),
            Shape::Name => check_name(string()?),
            Shape::Message => {
                check_filled(value)?;
                at_most(placeholders(string()?).count(), MAX_PLACEHOLDERS, "placeholders")
            }
            Shape::Labels(most) if self.kind == "tabs" => check_list(value, most, prop.name, check_filled),
            Shape::Labels(most) => check_list(value, most, prop.name, check_text),
            Shape::Options => {
                let mut seen = HashSet::new();
                check_list(value, limits.options, "options", |option| {
                    check_filled(option)?;
                    ensure(seen.insert(words(option).into_owned()), "is used twice")
                })?;
                ensure(!seen.is_empty(), "must not be empty")
            }
            Shape::Rows => check_list(value, MAX_ROWS, "rows", |row| {
                check_list(row, self.list("columns").len(), "cells (one for each column)", check_scalar)
            }),
            Shape::Series => {
                check_list(value, MAX_SERIES, "series", |series| check_series(series, self.list("labels").len()))
            }
        }
    }

    /// Whether its props agree with each other, its children and the state.
    fn check_agreement(&self, state: &Map<String, Value>) -> Checked {
        let number = |name| self.prop(name).as_f64();
        let start = self.bound_name().and_then(|name| state.get(name)).filter(|value| !value.is_null() && *value != "");
        match self.kind.as_str() {
            "tabs" => ensure(self.list("labels").len() == self.children.len(), "needs one label for each child"),
            "table" => ensure(!self.list("columns").is_empty(), "needs a column"),
            "progress" => ensure(number("max").is_none_or(|max| max > 0.0), "needs a max above 0"),
            "number_input" => {
                ensure(number("min").zip(number("max")).is_none_or(|(min, max)| min <= max), "has min above max")?;
                ensure(start.is_none_or(Value::is_number), "binds a value that is not a number")
            }
            "checkbox" => ensure(start.is_none_or(Value::is_boolean), "binds a value that is not true or false"),
            "select" => ensure(
                start.map(words).is_none_or(|start| self.list("options").iter().any(|option| words(option) == start)),
                "binds a value that is not one of its options",
            ),
            _ => Ok(()),
        }
    }

    pub(super) fn bound_name(&self) -> Option<&str> {
        self.prop("bind").as_str()
    }

    pub(super) fn quoted_names(&self) -> impl Iterator<Item = &str> {
        placeholders(self.prop("message").as_str().unwrap_or_default())
    }

    /// How many cells, points and options it draws. Short rows count in full, since they are padded.
    pub(super) fn data_size(&self) -> usize {
        let count = |name| self.list(name).len();
        count("columns") * count("rows") + count("labels") * count("series").max(1) + count("options")
    }
}
