//! Reads the YAML at the top of a `SKILL.md`, as people really write it.

use serde_json::{Map, Value};

const READ_KEYS: [&str; 6] =
    ["name", "description", "user-invocable", "disable-model-invocation", "argument-hint", "arguments"];

/// Why a skill did not load.
#[derive(Debug)]
pub(super) struct Fault {
    /// Counted from 1.
    pub(super) line: usize,
    pub(super) why: String,
}

impl Fault {
    pub(super) fn at(line: usize, why: impl Into<String>) -> Self {
        Self { line, why: why.into() }
    }
}

pub(super) struct Document {
    fields: Map<String, Value>,
    /// The file as far as the end of its front matter.
    head: Vec<String>,
    pub(super) body: String,
}

impl Document {
    pub(super) fn parse(bytes: &[u8]) -> Result<Self, Fault> {
        let text =
            crate::decode_text(bytes).map_err(|line| Fault::at(line, "This is not UTF-8. Save the file as UTF-8."))?;
        let lines: Vec<&str> = text.lines().collect();
        let is_fence = |line: &&str| line.trim_end().len() >= 3 && line.trim_end().bytes().all(|byte| byte == b'-');
        let open = lines.iter().position(|line| !line.trim().is_empty()).unwrap_or_default();
        if !lines.get(open).is_some_and(is_fence) {
            return Err(Fault::at(open + 1, "It must start with ---, a name, a description and another ---."));
        }
        let length = lines[open + 1..].iter().position(is_fence);
        let close = open + 1 + length.ok_or_else(|| Fault::at(open + 1, "This --- is never closed by another."))?;

        // Blank lines stand for those before the YAML, so that its lines are the file's.
        let mut head = vec![String::new(); open + 1];
        head.extend(lines[open + 1..close].iter().map(|line| line.trim_end().to_owned()));
        quote_prose(&mut head);
        // Aliases let a few lines stand for gigabytes.
        let options = serde_saphyr::options! {
            budget: serde_saphyr::budget! { max_nodes: 10_000, max_total_scalar_bytes: 1 << 20 },
        };
        let fields = match serde_saphyr::from_str_with_options(&(head.join("\n") + "\n"), options) {
            Ok(Value::Object(fields)) => fields.into_iter().map(|(key, value)| (fold(&key), value)).collect(),
            Ok(_) => return Err(Fault::at(open + 2, "The front matter must be lines of `key: value`.")),
            Err(error) => {
                let line = error.location().map_or(open + 2, |place| place.line() as usize).min(close);
                let why = error.without_snippet().to_string();
                let why = why.rsplit_once(" at line ").map_or(&*why, |(why, _)| why);
                return Err(Fault::at(line, format!("The YAML is not valid: {why:.200}.")));
            }
        };
        let body: Vec<&str> = lines[close + 1..].iter().copied().skip_while(|line| line.trim().is_empty()).collect();
        Ok(Self { fields, head, body: body.join("\n").trim_end().to_owned() })
    }

    /// A fault on the line of this key, or on the first if there is no such key.
    pub(super) fn fault(&self, key: &str, why: impl Into<String>) -> Fault {
        let place = self.head.iter().position(|line| entry(line).is_some_and(|(found, _)| fold(found) == key));
        Fault::at(place.unwrap_or_default() + 1, why)
    }

    /// A value on one line, with single spaces. `None` if it is absent or blank.
    pub(super) fn text(&self, key: &str) -> Result<Option<String>, Fault> {
        let text = match self.fields.get(key) {
            None | Some(Value::Null) => return Ok(None),
            Some(Value::String(text)) => text.split_whitespace().collect::<Vec<_>>().join(" "),
            Some(Value::Array(_) | Value::Object(_)) => return Err(self.fault(key, format!("`{key}` must be text."))),
            Some(other) => other.to_string(),
        };
        Ok(Some(text).filter(|text| !text.is_empty()))
    }

    pub(super) fn flag(&self, key: &str) -> Result<Option<bool>, Fault> {
        match self.text(key)?.map(|text| text.to_lowercase()).as_deref() {
            None => Ok(None),
            Some("true" | "yes" | "on") => Ok(Some(true)),
            Some("false" | "no" | "off") => Ok(Some(false)),
            Some(_) => Err(self.fault(key, format!("`{key}` must be true or false."))),
        }
    }

    /// A list of words or of things with a `name`, or words on one line.
    pub(super) fn names(&self, key: &str) -> Result<Vec<String>, Fault> {
        let Some(Value::Array(items)) = self.fields.get(key) else {
            let words = self.text(key)?.unwrap_or_default();
            return Ok(words.split([' ', ',']).filter(|word| !word.is_empty()).map(str::to_owned).collect());
        };
        let name = |item: &Value| item.get("name").unwrap_or(item).as_str().map(str::to_owned);
        items
            .iter()
            .map(name)
            .collect::<Option<_>>()
            .ok_or_else(|| self.fault(key, format!("`{key}` must list names.")))
    }
}

fn fold(key: &str) -> String {
    key.to_lowercase().replace('_', "-")
}

/// The key and the value of a line that starts an entry at the top level.
fn entry(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once(':')?;
    let is_key = key.starts_with(char::is_alphabetic) && key.chars().all(|c| c.is_alphanumeric() || "-_ ".contains(c));
    (is_key && !value.starts_with("//")).then(|| (key.trim_end(), value.trim()))
}

/// Quotes the values that are plainly prose, and that YAML would refuse or cut short: `Use when: …`, `Fixes #12`,
/// `[file] [line]`. Every line stays where it is.
fn quote_prose(lines: &mut [String]) {
    for at in 0..lines.len() {
        let Some((key, first)) = entry(&lines[at]) else { continue };
        let goes_on = |line: &&String| line.is_empty() || line.starts_with(char::is_whitespace);
        let rest = &lines[at + 1..at + 1 + lines[at + 1..].iter().take_while(goes_on).count()];
        let whole = rest.iter().fold(first.to_owned(), |whole, line| whole + " " + line.trim());
        let is_text = matches!(&*fold(key), "description" | "argument-hint" | "compatibility");
        // What is nested under a key that is never read, such as `metadata`, cannot break the skill.
        if first.is_empty() && !is_text && !READ_KEYS.contains(&&*fold(key)) {
            let (bare, count) = (format!("{key}:"), rest.len());
            lines[at] = bare;
            lines[at + 1..at + 1 + count].fill(String::new());
            continue;
        }
        if !is_prose(&fold(key), whole.trim()) || first.is_empty() && !is_text {
            lines[at] = format!("{key}: {first}");
            continue;
        }
        // A comment has a space on both sides of its sign.
        let text = whole.split(" # ").next().unwrap_or_default().trim();
        let (quoted, count) = (format!("{key}: {}", Value::from(text)), rest.len());
        lines[at] = quoted;
        lines[at + 1..=at + count].fill(String::new());
    }
}

fn is_prose(key: &str, value: &str) -> bool {
    let Some(first) = value.chars().next() else { return false };
    let closed_early = |closer: char| {
        let after = value[1..].split_once(closer).map(|(_, after)| after.trim_start());
        after.is_some_and(|after| !after.is_empty() && !after.starts_with('#') && !value.ends_with(closer))
    };
    match first {
        '[' | '<' if key == "argument-hint" => true,
        '[' if key == "description" => closed_early(']'),
        '"' | '\'' => serde_saphyr::from_str::<String>(value).is_err() && value[1..].contains(first),
        '[' | '{' | '|' | '>' | '#' | '&' => false,
        '-' => !value.starts_with("- "),
        _ => true,
    }
}
