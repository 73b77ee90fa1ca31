//! A spec as plain words.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::Value;

use super::check::MAX_DEPTH;
use super::{Element, Spec};

impl Spec {
    /// Everything that it shows, line by line, with the data of its tables and charts. It promises no control.
    pub fn plain_text(&self) -> String {
        let mut lines = Vec::new();
        self.write(&self.root, 1, &mut HashSet::new(), &mut lines);
        lines.retain(|line| !line.is_empty());
        if self.elements.values().any(|element| element.kind == "button") {
            lines.push("(Its buttons work only in the app.)".into());
        }
        lines.join("\n")
    }

    fn write<'a>(&'a self, id: &'a str, depth: usize, seen: &mut HashSet<&'a str>, lines: &mut Vec<String>) {
        // It may not have been checked.
        let Some(element) = self.elements.get(id).filter(|_| depth <= MAX_DEPTH && seen.insert(id)) else { return };
        let prop = |name| words(element.prop(name));
        lines.extend(["title", "description", "text"].map(|name| prop(name).into_owned()));
        match element.kind.as_str() {
            "metric" if prop("change").is_empty() => lines.push(format!("{}: {}", prop("label"), prop("value"))),
            "metric" => lines.push(format!("{}: {} ({})", prop("label"), prop("value"), prop("change"))),
            "progress" if prop("max").is_empty() => lines.push(format!("{}: {}%", prop("label"), prop("value"))),
            "progress" => lines.push(format!("{}: {} of {}", prop("label"), prop("value"), prop("max"))),
            "table" => {
                let rows = std::iter::once(element.prop("columns")).chain(element.list("rows"));
                lines.extend(rows.map(|row| super::items(row).iter().map(words).collect::<Vec<_>>().join(" | ")));
            }
            "bar_chart" | "line_chart" => write_chart(element, lines),
            _ => {}
        }
        if let Some(name) = element.bound_name() {
            let value = self.state.get(name).map(words).filter(|value| !value.is_empty());
            lines.push(format!("{}: {}", prop("label"), value.as_deref().unwrap_or("(not set)")));
        }
        for (index, child) in element.children.iter().enumerate() {
            lines.extend(element.list("labels").get(index).map(|tab| format!("{}:", words(tab))));
            self.write(child, depth + 1, seen, lines);
        }
    }
}

/// A table, with the names and the unit said once so that the text is never much longer than the spec.
fn write_chart(chart: &Element, lines: &mut Vec<String>) {
    let series = chart.list("series");
    let names: Vec<_> = series.iter().map(|series| words(&series["name"])).collect();
    let unit = words(chart.prop("unit"));
    let unit = if unit.is_empty() { String::new() } else { format!(" ({unit})") };
    lines.push(format!("{}{unit}", names.join(" | ")).trim().into());
    for (index, label) in chart.list("labels").iter().enumerate() {
        let points = series.iter().map(|series| &series["values"][index]);
        let points: Vec<_> = points.map(|point| if point.is_null() { "–".into() } else { words(point) }).collect();
        lines.push(format!("{}: {}", words(label), points.join(" | ")));
    }
}

/// A string, number or boolean as a person reads it.
pub(super) fn words(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => text.into(),
        Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string().into(),
        Value::Number(number) => number.to_string().into(),
        Value::Bool(true) => "yes".into(),
        Value::Bool(false) => "no".into(),
        _ => "".into(),
    }
}
