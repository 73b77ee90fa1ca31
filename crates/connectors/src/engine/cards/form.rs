//! A form while it is filled in, field by field or page by page.

use std::collections::HashMap;

use antiphon_protocol::answer::{AnswerContext, FileRef, check_fields, field_path};
use antiphon_protocol::widgets::{Field, FieldType, Form};
use antiphon_protocol::{Problem, typed};
use jiff::ZonedDateTime;
use serde_json::{Map, Value};

use super::{Draft, Entry, Stage};
use crate::layout::{RichText, shorten};

/// A form, a draft of its answer, and the time where its filler is.
pub(in crate::engine) struct Filling<'a> {
    pub(in crate::engine) form: &'a Form,
    /// Its fields, less the secret ones.
    pub(in crate::engine) fields: Vec<&'a Field>,
    pub(in crate::engine) draft: Draft,
    pub(in crate::engine) now: ZonedDateTime,
}

impl<'a> Filling<'a> {
    pub(in crate::engine) fn new(form: &'a Form, draft: Draft, now: ZonedDateTime) -> Self {
        Self { form, fields: form.fields.iter().filter(|field| field.kind != FieldType::Secret).collect(), draft, now }
    }

    pub(in crate::engine) fn has_secrets(&self) -> bool {
        self.fields.len() < self.form.fields.len()
    }

    /// Checks one value as the whole form will be checked.
    pub(in crate::engine) fn check(&self, field: &Field, value: Value, file: Option<FileRef>) -> Result<Entry, String> {
        let files: HashMap<String, FileRef> = file.into_iter().map(|file| (file.id.clone(), file)).collect();
        let (values, context) =
            (Map::from_iter([(field.name.clone(), value)]), AnswerContext { now: self.now.clone(), files });
        let mut checked = check_fields(std::slice::from_ref(field), values, &context)
            .map_err(|problems| problems.into_iter().map(|problem| problem.message).collect::<String>())?;
        let value = checked.values.and_then(|mut values| values.remove(&field.name)).unwrap_or_default();
        Ok(Entry { value, shown: checked.receipt.pop().map(|line| line.text).unwrap_or_default() })
    }

    pub(in crate::engine) fn read(&self, field: &Field, text: &str) -> Result<Entry, String> {
        self.check(field, typed::read(field, text, &self.now)?, None)
    }

    /// What has been given for a field, or else its default if that is valid.
    pub(in crate::engine) fn entry(&self, field: &Field) -> Option<Entry> {
        let default = || self.check(field, field.default.clone()?, None).ok();
        self.draft.entries.get(&field.name).cloned().or_else(default)
    }

    pub(in crate::engine) fn error(&self, field: &'a Field) -> Option<&str> {
        let declared = field.error.as_ref().filter(|_| !self.draft.entries.contains_key(&field.name));
        self.draft.errors.get(&field.name).or(declared).map(String::as_str)
    }

    /// The values of a multi-select's picks so far.
    pub(in crate::engine) fn picks(&self, field: &Field) -> Vec<Value> {
        match self.entry(field).map(|entry| entry.value) {
            Some(Value::Array(picks)) => picks,
            Some(Value::Null) | None => Vec::new(),
            Some(one) => vec![one],
        }
    }

    /// Ticks or unticks an option. How many there may be is checked when the field is left.
    pub(in crate::engine) fn toggle(&mut self, field: &Field, index: usize, on: bool) {
        let Some(option) = field.options.get(index) else { return };
        let mut picks = self.picks(field);
        picks.retain(|pick| *pick != *option.value);
        picks.extend(on.then(|| option.value.as_str().into()));
        let labels = field.options.iter().filter(|option| picks.iter().any(|pick| *pick == *option.value));
        let shown = labels.map(|option| option.label.as_str()).collect::<Vec<_>>().join(", ");
        self.draft.errors.remove(&field.name);
        self.draft.entries.insert(field.name.clone(), Entry { value: picks.into(), shown });
    }

    /// Stores a field's value or its error, and says which.
    pub(in crate::engine) fn set(&mut self, field: &Field, read: Result<Entry, String>) -> bool {
        self.draft.errors.remove(&field.name);
        match read {
            Ok(entry) => drop(self.draft.entries.insert(field.name.clone(), entry)),
            Err(why) => drop(self.draft.errors.insert(field.name.clone(), why)),
        }
        !self.draft.errors.contains_key(&field.name)
    }

    /// The field being asked, or past the last for the review.
    pub(in crate::engine) fn step(&self) -> usize {
        self.draft.step.unwrap_or_else(|| self.next_from(0))
    }

    pub(in crate::engine) fn field(&self) -> Option<&'a Field> {
        self.fields.get(self.step()).copied()
    }

    /// A command's form does not ask again for what was typed with the command.
    fn next_from(&self, first: usize) -> usize {
        let is_settled = |field: &&Field| {
            let is_given =
                self.draft.stage == Stage::Revising || field.given && !self.draft.entries.contains_key(&field.name);
            is_given && self.entry(field).is_some() && self.error(field).is_none()
        };
        first + self.fields.iter().skip(first).take_while(|field| is_settled(field)).count()
    }

    pub(in crate::engine) fn go_to(&mut self, step: usize) {
        (self.draft.step, self.draft.page, self.draft.day) = (Some(step.min(self.fields.len() + 1)), 0, None);
    }

    /// Takes the answer to the field being asked, and goes on if it is good.
    pub(in crate::engine) fn answer(&mut self, field: &Field, read: Result<Entry, String>) {
        let step = self.step();
        self.draft.step = Some(step);
        if self.set(field, read) {
            self.go_to(self.next_from(step + 1));
        }
    }

    pub(in crate::engine) fn values(&self) -> Map<String, Value> {
        self.fields.iter().filter_map(|field| Some((field.name.clone(), self.entry(field)?.value))).collect()
    }

    /// Marks the fields that these problems are about, and gives the index of the first.
    pub(in crate::engine) fn take_problems(&mut self, problems: &[Problem]) -> Option<usize> {
        let pointer = |field: &Field| field_path(&field.name);
        for field in &self.fields {
            if let Some(problem) = problems.iter().find(|problem| problem.path == pointer(field)) {
                self.draft.errors.insert(field.name.clone(), problem.message.clone());
            }
        }
        self.fields.iter().position(|field| problems.iter().any(|problem| problem.path == pointer(field)))
    }

    pub(in crate::engine) fn heading(&self) -> RichText {
        let description = shorten(self.form.description.as_deref().unwrap_or_default(), 400);
        RichText::bold(shorten(self.form.title.as_deref().unwrap_or("Form"), 200)).line(RichText::plain(description))
    }

    /// These fields and their values, in about `room` characters.
    pub(in crate::engine) fn summary(&self, fields: &[&Field], room: usize) -> RichText {
        let line = |field: &&Field| {
            let shown = self.entry(field).map(|entry| entry.shown).filter(|shown| !shown.is_empty());
            (Some(field.display_label().into_owned()), shown.unwrap_or_else(|| "—".to_owned()))
        };
        lines(fields.iter().map(line).collect(), room)
    }
}

/// Labelled values, of which the longest are shortened until all fit in about `room` characters.
pub(super) fn lines(lines: Vec<(Option<String>, String)>, room: usize) -> RichText {
    let lines: Vec<String> = (lines.into_iter())
        .map(|(label, value)| label.map_or_else(|| value.clone(), |label| format!("{}: {value}", shorten(&label, 60))))
        .collect();
    let mut lengths: Vec<usize> = lines.iter().map(|line| crate::layout::utf16_len(line) + 1).collect();
    lengths.sort_unstable();
    let (mut left, mut longest) = (room, room);
    for (index, length) in lengths.iter().enumerate() {
        longest = left / (lengths.len() - index);
        if *length > longest {
            break;
        }
        left -= length;
    }
    RichText::plain(lines.iter().map(|line| shorten(line, longest.max(2))).collect::<Vec<_>>().join("\n"))
}
