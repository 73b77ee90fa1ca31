//! Checks the structure of a composer payload. What its tokens mean is the handler's business.

use serde_json::{Map, Value};

use super::utf16::{self, BadOffset};
use super::{ComposerInput, ComposerNode, SLASH_COMMAND, Utf16Cursor, is_name, tokens};
use crate::Problem;
use crate::command::NAME_RULE;
use crate::limits::Limits;

/// Checking stops at this many, so that a refusal is quick and small.
const MAX_PROBLEMS: usize = 20;

/// Checks a payload, and derives its slash commands if it has no `nodes`. Unknown kinds and fields are kept.
pub fn validate(payload: Value, limits: &Limits) -> Result<ComposerInput, Vec<Problem>> {
    let refuse = |path: &str, message: String| Err(vec![Problem::new(path, message)]);
    let Value::Object(mut extra) = payload else {
        return refuse("", "The payload must be an object with a `source` string.".into());
    };
    let Some(Value::String(source)) = extra.shift_remove("source") else {
        return refuse("/source", "`source` must be a string.".into());
    };
    if source.len() > limits.source_bytes {
        let (length, limit) = (source.len(), limits.source_bytes);
        return refuse(
            "/source",
            format!("The message has {length} bytes, and the limit (`source_bytes`) is {limit}."),
        );
    }
    let limit = limits.nodes;
    let nodes = match extra.shift_remove("nodes") {
        None => {
            let nodes: Vec<ComposerNode> = tokens::commands(&source).take(limit.saturating_add(1)).collect();
            if nodes.len() > limit {
                return refuse(
                    "/source",
                    format!("The message has more commands than the limit (`nodes`) of {limit}."),
                );
            }
            nodes
        }
        Some(Value::Array(nodes)) if nodes.len() > limit => {
            return refuse("/nodes", format!("There are {} nodes, and the limit (`nodes`) is {limit}.", nodes.len()));
        }
        Some(Value::Array(nodes)) => check_nodes(&source, nodes)?,
        Some(_) => return refuse("/nodes", "`nodes` must be an array, or be left out.".into()),
    };
    Ok(ComposerInput { source, nodes: Some(nodes), extra })
}

fn check_nodes(source: &str, values: Vec<Value>) -> Result<Vec<ComposerNode>, Vec<Problem>> {
    let mut checker = Checker { source, cursor: Utf16Cursor::new(source), index: 0, covered: 0, problems: Vec::new() };
    let mut nodes = Vec::with_capacity(values.len());
    for value in values {
        match value {
            Value::Object(fields) => nodes.extend(checker.node(fields)),
            _ => checker.problems.push(Problem::new(format!("/nodes/{}", checker.index), "A node must be an object.")),
        }
        if checker.problems.len() >= MAX_PROBLEMS {
            checker.problems.truncate(MAX_PROBLEMS);
            break;
        }
        checker.index += 1;
    }
    if checker.problems.is_empty() { Ok(nodes) } else { Err(checker.problems) }
}

struct Checker<'a> {
    source: &'a str,
    cursor: Utf16Cursor<'a>,
    index: usize,
    /// Where the nodes so far end.
    covered: usize,
    problems: Vec<Problem>,
}

impl Checker<'_> {
    fn node(&mut self, mut extra: Map<String, Value>) -> Option<ComposerNode> {
        let kind = match extra.shift_remove("kind") {
            Some(Value::String(kind)) if !kind.is_empty() => Some(kind),
            _ => self.refuse("kind", "`kind` must be a string that is not empty."),
        };
        let start = self.offset(&mut extra, "start");
        let end = self.offset(&mut extra, "end");
        let raw = match extra.shift_remove("raw") {
            Some(Value::String(raw)) => Some(raw),
            _ => self.refuse("raw", "`raw` must be a string."),
        };
        if let (Some(start), Some(end)) = (start, end) {
            self.span(start, end, raw.as_deref());
        }
        let kind = kind?;
        self.own_fields(&kind, &extra)?;
        Some(ComposerNode { kind, start: start?, end: end?, raw: raw?, extra })
    }

    fn offset(&mut self, fields: &mut Map<String, Value>, name: &str) -> Option<usize> {
        match fields.shift_remove(name).as_ref().and_then(Value::as_f64) {
            Some(offset) if offset >= 0.0 && offset.fract() == 0.0 => Some(offset as usize),
            _ => self.refuse(name, format!("`{name}` must be a whole number, 0 or more.")),
        }
    }

    fn span(&mut self, start: usize, end: usize, raw: Option<&str>) -> Option<()> {
        if end < start {
            return self.refuse("end", format!("`end` ({end}) is before `start` ({start})."));
        }
        if start < self.covered {
            let message = format!("Nodes must be in order and not overlap: an earlier one ends at {}.", self.covered);
            return self.refuse("start", message);
        }
        let (from, to) = match (self.cursor.seek(start), self.cursor.seek(end)) {
            (Ok(from), Ok(to)) => (from, to),
            (_, Err(BadOffset::PastTheEnd)) => {
                let length = utf16::length(self.source);
                return self
                    .refuse("end", format!("`end` is past the end of `source`, which has {length} UTF-16 units."));
            }
            (from, _) => {
                let name = if from.is_err() { "start" } else { "end" };
                return self
                    .refuse(name, format!("`{name}` is inside a surrogate pair: it cuts one character in two."));
            }
        };
        self.covered = end;
        if raw? != &self.source[from..to] {
            let found = crate::quote(&self.source[from..to]);
            let message = format!("`raw` must equal `source` from {start} to {end} in UTF-16 units, which is {found}.");
            return self.refuse("raw", message);
        }
        Some(())
    }

    fn own_fields(&mut self, kind: &str, fields: &Map<String, Value>) -> Option<()> {
        let name = match kind {
            SLASH_COMMAND | "symbol" | "branch" => "name",
            "file" => "path",
            _ => return Some(()),
        };
        match fields.get(name).and_then(Value::as_str) {
            None | Some("") => self.refuse(name, format!("A {kind} node needs `{name}`, a string that is not empty.")),
            Some(text) if kind == SLASH_COMMAND && !is_name(text) => self.refuse(name, NAME_RULE),
            Some(_) => Some(()),
        }
    }

    fn refuse<T>(&mut self, field: &str, message: impl Into<String>) -> Option<T> {
        self.problems.push(Problem::new(format!("/nodes/{}/{field}", self.index), message));
        None
    }
}
