//! Holds a manifest to its schema. What is wrong is noted and then patched, so that one run finds every mistake.

use std::sync::LazyLock;

use serde_json::{Map, Value, json};

use super::source::{Source, advice, child, nearest};

static SCHEMA: LazyLock<Value> = LazyLock::new(super::format::schema);

/// Past this many mistakes, the rest of a file is not looked at.
const MAX_FAULTS: usize = 200;

/// Words that other tools use for one of these keys or types.
const SYNONYMS: [(&str, &str); 20] = [
    ("args", "arguments"),
    ("fields", "arguments"),
    ("arguments", "fields"),
    ("choices", "options"),
    ("questions", "forms"),
    ("form", "ask"),
    ("next", "ask"),
    ("then", "ask"),
    ("say", "reply"),
    ("message", "reply"),
    ("response", "reply"),
    ("text", "reply"),
    ("question", "text"),
    ("notify", "tell"),
    ("every", "cron"),
    ("string", "text"),
    ("email", "text"),
    ("integer", "number"),
    ("boolean", "checkbox"),
    ("dropdown", "select"),
];

pub(super) fn conform(manifest: &mut Value, source: &mut Source) {
    check(manifest, &SCHEMA, "", source);
}

/// The plain schemas that this one allows.
fn branches(schema: &Value) -> Vec<&Value> {
    if let Some(path) = schema["$ref"].as_str() {
        return SCHEMA.pointer(&path[1..]).map(branches).unwrap_or_default();
    }
    match ["anyOf", "oneOf", "allOf"].iter().find_map(|key| schema[key].as_array()) {
        Some(parts) => parts.iter().flat_map(branches).collect(),
        None if schema["type"] == "null" => Vec::new(),
        None => vec![schema],
    }
}

/// An optional key's type is a list, with null last.
fn kind(schema: &Value) -> Option<&str> {
    schema["type"].as_str().or(schema["type"][0].as_str())
}

fn fits(value: &Value, schema: &Value) -> bool {
    match kind(schema) {
        Some("string") => value.is_string(),
        Some("boolean") => value.is_boolean(),
        Some("integer") => value.is_u64(),
        Some("number") => value.is_number(),
        Some("array") => value.is_array(),
        Some("object") => value.is_object(),
        _ => !value.is_null(),
    }
}

/// The only words that these schemas allow. Empty if any will do.
fn words<'a>(branches: &[&'a Value]) -> Vec<&'a str> {
    let listed = |it: &&'a Value| it["enum"].as_array().into_iter().flatten().chain([&it["const"]]);
    branches.iter().flat_map(listed).filter_map(Value::as_str).collect()
}

/// A value of the right shape, to stand in for one that is wrong.
fn blank(schema: &Value) -> Value {
    let branches = branches(schema);
    match kind(branches[0]) {
        Some("boolean") => json!(false),
        Some("integer" | "number") => json!(1),
        Some("array") => json!([]),
        Some("object") => required(branches[0]).map(|key| (key, blank(&branches[0]["properties"][key]))).collect(),
        _ => words(&branches).first().copied().unwrap_or_default().into(),
    }
}

fn required(schema: &Value) -> impl Iterator<Item = &str> {
    schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn meant<'a>(written: &str, known: &[&'a str]) -> Option<&'a str> {
    let synonyms = SYNONYMS.iter().filter(|(other, _)| *other == written);
    synonyms.filter_map(|(_, ours)| known.iter().copied().find(|it| it == ours)).next().or(nearest(written, known))
}

fn subject(pointer: &str) -> String {
    let mut parts = pointer.rsplit('/');
    match (parts.next().unwrap_or_default(), parts.next()) {
        ("", _) => "The file".to_owned(),
        (index, Some(list)) if index.parse::<usize>().is_ok() => format!("Each of `{list}`"),
        (key, _) => format!("`{key:.60}`"),
    }
}

fn check(value: &mut Value, schema: &Value, pointer: &str, source: &mut Source) {
    if source.faults.len() >= MAX_FAULTS {
        *value = blank(schema);
        return;
    }
    let branches = branches(schema);
    let Some(branch) = branches.iter().find(|it| fits(value, it)) else {
        let mut wanted: Vec<&str> = branches.iter().map(|it| describe(it)).collect();
        wanted.dedup();
        source.reject(pointer, format!("{} must be {}.", subject(pointer), wanted.join(", or ")));
        *value = blank(schema);
        return;
    };
    match value {
        Value::String(word) => {
            let known = words(&branches);
            if !known.is_empty() && !known.contains(&word.as_str()) {
                let guess = meant(word, &known);
                let advice = advice(guess.unwrap_or(word), &known, |it| format!("\"{it}\""));
                let message = format!("{} cannot be \"{word:.60}\". {advice}", subject(pointer));
                match guess {
                    Some(_) => source.fault(pointer, message),
                    None => source.reject(pointer, message),
                }
                *word = guess.unwrap_or(known[0]).to_owned();
            }
        }
        Value::Array(items) if kind(branch).is_some() => {
            for (index, item) in items.iter_mut().enumerate() {
                check(item, &branch["items"], &format!("{pointer}/{index}"), source);
            }
        }
        Value::Object(table) if kind(branch).is_some() => check_table(table, branch, pointer, source),
        _ => {}
    }
}

fn check_table(table: &mut Map<String, Value>, schema: &Value, pointer: &str, source: &mut Source) {
    let Some(properties) = schema["properties"].as_object() else {
        for (key, value) in table {
            check(value, &schema["additionalProperties"], &child(pointer, key), source);
        }
        return;
    };
    let known: Vec<&str> = properties.keys().map(String::as_str).collect();
    for (written, mut value) in std::mem::take(table) {
        let at = child(pointer, &written);
        let key = if properties.contains_key(&written) { Some(written.as_str()) } else { meant(&written, &known) };
        if key != Some(&written) {
            let advice = match written.as_str() {
                "instructions" => "They go in instructions.md, beside this file.".to_owned(),
                "optional" => "Write `required = false`.".to_owned(),
                "api_key" | "key" => "Keep it in an environment variable, and name that in `key_variable`.".to_owned(),
                _ if key.is_none()
                    && SCHEMA["properties"].get(&written).is_some_and(|it| kind(it) != Some("object")) =>
                {
                    "If it is the whole agent's, move it above the first [table].".to_owned()
                }
                _ if key.is_none()
                    && let Some(tables) = tables_with(&written) =>
                {
                    format!("It belongs under {tables}. A key is part of the last [heading] above it.")
                }
                _ => advice(key.unwrap_or(&written), &known, |it| format!("`{it}`")),
            };
            source.reject(&at, format!("There is no key `{written:.60}` here. {advice}"));
        }
        if let Some(key) = key.filter(|key| *key == written || !table.contains_key(*key)) {
            check(&mut value, &properties[key], &at, source);
            table.insert(key.to_owned(), value);
        }
    }
    for key in required(schema) {
        if !table.contains_key(key) {
            let about = properties[key]["description"].as_str().unwrap_or_default();
            source.reject(&child(pointer, key), format!("{} needs `{key} = …`. {about}", subject(pointer)));
            table.insert(key.to_owned(), blank(&properties[key]));
        }
    }
}

/// The headings of the named tables that take this key, if any does.
fn tables_with(key: &str) -> Option<String> {
    let takes =
        |table: &Value| branches(&table["additionalProperties"]).iter().any(|it| it["properties"].get(key).is_some());
    let tables = SCHEMA["properties"].as_object()?.iter().filter(|(_, table)| takes(table));
    Some(tables.map(|(name, _)| format!("[{name}.NAME]")).collect::<Vec<_>>().join(" or ")).filter(|it| !it.is_empty())
}

fn describe(schema: &Value) -> &'static str {
    match kind(schema) {
        Some("string") => "text in \"quotes\"",
        Some("boolean") => "true or false, without quotes",
        Some("integer") => "a whole number, 0 or more",
        Some("number") => "a number",
        Some("array") => "a list in [brackets]",
        Some("object") => "a table of keys, as in { key = \"value\" } or under a [heading]",
        _ => "a value that fits its field",
    }
}
