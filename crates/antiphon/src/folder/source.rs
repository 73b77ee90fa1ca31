//! The text of `agent.toml` as JSON that remembers its lines, and the mistakes that are found in it.

use std::collections::{BTreeSet, HashMap};

use antiphon_protocol::command::suggest;
pub(super) use antiphon_protocol::pointer_to as child;
use serde_json::Value;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// A line, counted from 1, and what is wrong there.
pub(super) type Fault = (usize, String);

/// Lines are mended one at a time, because one that opens a text of several lines makes those after it look broken.
const MENDED_LINES: usize = 300;

/// No-break spaces, and those of no width.
const SPACES: [char; 3] = ['\u{a0}', '\u{200b}', '\u{feff}'];

pub(super) struct Source {
    text: String,
    line_starts: Vec<usize>,
    /// Where each JSON pointer's key or item starts.
    offsets: HashMap<String, usize>,
    /// The pointers whose values were unusable. Nothing more is said about what is under them.
    replaced: Vec<String>,
    pub(super) faults: BTreeSet<Fault>,
}

impl Source {
    pub(super) fn parse(text: &str) -> Result<(Self, Value), Vec<Fault>> {
        let mut source = Self::new(text.to_owned());
        for _ in 0..MENDED_LINES {
            let Some(mended) = source.mended() else { break };
            source = Self::new(mended);
        }
        let (table, errors) = DeTable::parse_recoverable(&source.text);
        if !errors.is_empty() {
            let mut faults: Vec<Fault> = errors.iter().map(|error| source.syntax_fault(error)).collect();
            faults.sort_by_key(|(line, _)| *line);
            faults.dedup_by_key(|(line, _)| *line);
            return Err(faults);
        }
        let value = table_to_json(table.get_ref(), "", &mut source.offsets);
        Ok((source, value))
    }

    fn new(text: String) -> Self {
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Self { text, line_starts, offsets: HashMap::new(), replaced: Vec::new(), faults: BTreeSet::new() }
    }

    fn line_at(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|start| *start <= offset)
    }

    fn line_of(&self, error: &toml::de::Error) -> usize {
        self.line_at(error.span().map_or(0, |span| span.start))
    }

    /// Undoes the quotes, spaces and code fences of word processors and web pages, on the first line that is not TOML.
    fn mended(&self) -> Option<String> {
        let broken = DeTable::parse_recoverable(&self.text).1.iter().map(|error| self.line_of(error)).min()?;
        let (before, rest) = self.text.split_at(self.line_starts[broken - 1]);
        let (line, after) = rest.split_at(rest.find('\n').unwrap_or(rest.len()));
        let mended = if line.starts_with("```") {
            String::new()
        } else if line.contains(SPACES) {
            line.replace(SPACES, " ")
        } else if line.contains('„') {
            line.replace(['„', '“', '”'], "\"")
        } else if line.contains(['“', '”', '"']) {
            straightened(line)
        } else {
            line.replace(['‘', '’'], "'")
        };
        (mended != line).then(|| [before, &mended, after].concat())
    }

    fn syntax_fault(&self, error: &toml::de::Error) -> Fault {
        let (line, why) = (self.line_of(error), error.message());
        let written = self.text[self.line_starts[line - 1]..].lines().next().unwrap_or_default();
        let fix = if why.contains("duplicate") && written.trim_start().starts_with('[') {
            "An earlier table has this heading. Rename this one, or move its keys there."
        } else if why.contains("duplicate") {
            "This key is given earlier in the same table. Remove one, or put the [heading] that it belongs to above it."
        } else if why.contains("escape") || why.contains("unicode") {
            "Write \\\\ for a backslash."
        } else if !written.contains('=') && written.contains(':') {
            "Write `key = \"value\"`, with = and not a colon."
        } else if why.contains("expected `=`") {
            "Write `key = \"value\"`, or start a comment with #."
        } else if written.matches('"').count() % 2 == 1 {
            "Close the text with \" on this line, or put \"\"\" around text of several lines."
        } else {
            "Text goes in \"quotes\", a quote inside it is \\\", and the items of a list have commas between them."
        };
        (line, format!("This is not valid TOML: {why}. {fix}"))
    }

    /// Notes a mistake at a JSON pointer, or at the nearest one above it that the file has.
    pub(super) fn fault(&mut self, pointer: &str, message: impl Into<String>) {
        self.fault_near(pointer, "", message);
    }

    /// The same, on the line where `words` next stand, for a text of several lines.
    pub(super) fn fault_near(&mut self, pointer: &str, words: &str, message: impl Into<String>) {
        let mut path = std::iter::successors(Some(pointer), |it| Some(it.rsplit_once('/')?.0));
        if !path.clone().any(|above| self.replaced.iter().any(|it| it == above)) {
            let start = path.find_map(|it| self.offsets.get(it)).copied().unwrap_or_default();
            let line = self.line_at(start + self.text[start..].find(words).unwrap_or_default());
            self.faults.insert((line, message.into()));
        }
    }

    /// Notes a mistake that leaves the value unusable.
    pub(super) fn reject(&mut self, pointer: &str, message: impl Into<String>) {
        self.fault(pointer, message);
        self.replaced.push(pointer.to_owned());
    }
}

/// A word processor curls the quotes inside a text too. Where only the outer two can be TOML's, the others stay.
fn straightened(line: &str) -> String {
    let all = line.replace(['“', '”'], "\"");
    let outer = line.split_once('“').and_then(|(key, rest)| Some((key, rest.rsplit_once('”')?)));
    let outer = outer.map(|(key, (text, end))| format!("{key}\"{text}\"{end}"));
    // In a list, the quotes between two items would pass for part of one.
    let is_one_text = |line: &str| line.split_once('=').is_some_and(|(_, value)| value.trim_start().starts_with('"'));
    outer
        .filter(|outer| DeTable::parse(&all).is_err() && is_one_text(outer) && DeTable::parse(outer).is_ok())
        .unwrap_or(all)
}

/// The one of `known` that was most likely meant.
pub(super) fn nearest<'a>(written: &str, known: &[&'a str]) -> Option<&'a str> {
    let folded = written.trim().to_lowercase().replace([' ', '-'], "_");
    let same = known.iter().copied().find(|it| it.to_lowercase().replace('-', "_") == folded);
    same.or_else(|| suggest(&folded, known.iter().copied()).first().copied())
}

/// A guess at what was meant, or else the first of what there is.
pub(super) fn advice(written: &str, known: &[&str], quote: impl Fn(&str) -> String) -> String {
    match nearest(written, known) {
        Some(meant) => format!("Did you mean {}?", quote(meant)),
        None if known.is_empty() => "There are none yet.".to_owned(),
        None => format!("Use one of {}.", known.iter().take(24).map(|it| quote(it)).collect::<Vec<_>>().join(", ")),
    }
}

/// Its keys keep the order of the file.
fn table_to_json(table: &DeTable<'_>, pointer: &str, offsets: &mut HashMap<String, usize>) -> Value {
    let mut entries: Vec<_> = table.iter().collect();
    entries.sort_by_key(|(key, _)| key.span().start);
    let entry = |(key, value): (&Spanned<toml::de::DeString<'_>>, &Spanned<DeValue<'_>>)| {
        let pointer = child(pointer, key.get_ref());
        offsets.insert(pointer.clone(), key.span().start);
        (key.get_ref().to_string(), to_json(value.get_ref(), &pointer, offsets))
    };
    Value::Object(entries.into_iter().map(entry).collect())
}

/// A number that JSON cannot hold becomes null, which no key takes.
fn to_json(value: &DeValue<'_>, pointer: &str, offsets: &mut HashMap<String, usize>) -> Value {
    match value {
        DeValue::String(text) => text.as_ref().into(),
        DeValue::Integer(number) => i64::from_str_radix(number.as_str(), number.radix()).ok().into(),
        DeValue::Float(number) => number.as_str().parse::<f64>().ok().into(),
        DeValue::Boolean(flag) => (*flag).into(),
        DeValue::Datetime(moment) => moment.to_string().into(),
        DeValue::Table(table) => table_to_json(table, pointer, offsets),
        DeValue::Array(items) => {
            let item = |(index, item): (usize, &Spanned<DeValue<'_>>)| {
                let pointer = format!("{pointer}/{index}");
                offsets.insert(pointer.clone(), item.span().start);
                to_json(item.get_ref(), &pointer, offsets)
            };
            items.iter().enumerate().map(item).collect()
        }
    }
}
