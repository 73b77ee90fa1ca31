//! Reads a command's text as its arguments.
//!
//! Named arguments are taken first, and the others then take the remaining words in order. Nothing typed is dropped
//! silently: it becomes a value, an error on the form, or surplus.

use jiff::ZonedDateTime;
use serde_json::{Map, Value};

use super::words::{self, Word, same_name};
use super::{Argument, SlashCommand};
use crate::answer::moment::is_moment;
use crate::typed::{self, Misread, Setting};
use crate::widgets::{Field, FieldType, Form};

/// The most words that an unquoted option, list or date may have when other arguments follow it.
const MAX_PHRASE_WORDS: usize = 12;

/// What a command's text gave.
#[derive(Clone, Debug, PartialEq)]
pub enum Reading {
    /// The command can run.
    Complete {
        /// The arguments by name, shaped like a form's checked values, with defaults filled in.
        values: Map<String, Value>,
        /// The text that no argument took.
        surplus: String,
    },
    /// An argument is missing or was refused. This form asks for it, prefilled with the others.
    Incomplete(Form),
}

/// What was typed for one argument.
type Typed = Result<Value, Misread>;

/// Reads `text`, which follows the command's name. Dates are read from `now`, in its time zone.
pub fn read_arguments(command: &SlashCommand, text: &str, now: &ZonedDateTime) -> Reading {
    let arguments = command.arguments.as_slice();
    let mut reader = Reader { arguments, text, now, typed: arguments.iter().map(|_| None).collect() };
    let unnamed = reader.take_named(words::split(text, arguments));
    let surplus = words::as_typed(text, reader.take_positional(&unnamed));

    // A mistyped secret can land in any argument, so such a command's errors quote nothing.
    let has_secret = arguments.iter().any(|argument| argument.field.kind == FieldType::Secret);
    let (mut values, mut fields, mut complete) = (Map::new(), Vec::new(), true);
    for (argument, typed) in arguments.iter().zip(reader.typed) {
        let mut field = argument.field.clone();
        // A required box would have to be ticked, whereas a required argument may be "no".
        field.required &= field.kind != FieldType::Checkbox;
        match typed {
            None => complete &= !argument.field.required,
            Some(Ok(value)) => match typed::check(&field, value.clone(), now) {
                Ok(Value::Null) => {}
                Ok(value) => {
                    values.insert(field.name.clone(), value.clone());
                    (field.default, field.given) = (Some(value), true);
                }
                Err(why) => (field.default, field.error) = (Some(value).filter(|it| !it.is_null()), Some(why)),
            },
            Some(Err(_)) if has_secret => field.error = Some(typed::expectation(&field)),
            Some(Err(misread)) => field.error = Some(misread.into_message()),
        }
        if field.kind == FieldType::Secret {
            field.default = None;
        }
        complete &= field.error.is_none();
        fields.push(field);
    }
    if complete {
        command.fill_defaults(&mut values);
        return Reading::Complete { values, surplus };
    }
    let (title, description) = heading(command);
    Reading::Incomplete(Form {
        key: None,
        id: Some(command.name.clone()),
        title: Some(title),
        description,
        submit_label: "Submit".to_owned(),
        fields,
    })
}

/// The title of a command's form, and the words under it. A description that is short enough is the title.
fn heading(SlashCommand { name, description, .. }: &SlashCommand) -> (String, Option<String>) {
    const LONGEST_TITLE: usize = 60;
    match description.trim() {
        "" => (format!("/{name}"), None),
        long if long.contains('\n') || long.chars().count() > LONGEST_TITLE => (format!("/{name}"), Some(long.into())),
        short => (short.strip_suffix('.').unwrap_or(short).into(), None),
    }
}

struct Reader<'a> {
    arguments: &'a [Argument],
    text: &'a str,
    now: &'a ZonedDateTime,
    typed: Vec<Option<Typed>>,
}

impl Reader<'_> {
    /// Gives back the words that no named argument took.
    fn take_named<'w>(&mut self, words: Vec<Word<'w>>) -> Vec<Word<'w>> {
        let mut seen = vec![0usize; self.arguments.len()];
        for position in words.iter().filter_map(|word| word.names) {
            seen[position] += 1;
        }
        let mut taken = Vec::with_capacity(words.len());
        for run in words.chunk_by(|_, next| next.names.is_none()) {
            let count = match run[0].names {
                None => 0,
                Some(position) if seen[position] > 1 => {
                    self.typed[position] = Some(Err(Misread::Refused("This was given more than once.".to_owned())));
                    1
                }
                // `name= value` is `name=value`.
                Some(position) => {
                    let blank = usize::from(run.len() > 1 && run[0].text.is_empty() && !run[0].quoted);
                    let run = if run[blank].quoted { &run[blank..=blank] } else { &run[blank..] };
                    let named_later = |position: usize| seen[position] > 0;
                    blank + self.take(position, run, false, named_later)
                }
            };
            taken.extend((0..run.len()).map(|index| index < count));
        }
        words.into_iter().zip(taken).filter_map(|(word, taken)| (!taken).then_some(word)).collect()
    }

    /// Gives back the surplus.
    fn take_positional<'s, 'w>(&mut self, mut words: &'s [Word<'w>]) -> &'s [Word<'w>] {
        for position in 0..self.arguments.len() {
            if words.is_empty() || !self.is_open(position) {
                continue;
            }
            let later: Vec<usize> = (position + 1..self.arguments.len()).filter(|&later| self.is_open(later)).collect();
            let count = self.take(position, words, later.is_empty(), |_| false);
            let fits = |&later: &usize| {
                let field = &self.arguments[later].field;
                field.kind == FieldType::Secret
                    || !matches!(self.phrase(field, words, false).1, Err(Misread::Unlike(_)))
            };
            let is_unlike = matches!(self.typed[position], Some(Err(Misread::Unlike(_))));
            if is_unlike && !self.arguments[position].field.required && later.iter().any(fits) {
                self.typed[position] = None;
            } else {
                words = &words[count..];
            }
        }
        words
    }

    /// Whether the argument can still take words by position. An upload has no position.
    fn is_open(&self, position: usize) -> bool {
        self.typed[position].is_none() && !self.arguments[position].field.kind.is_upload()
    }

    /// Reads one argument from the front of `words`, and says how many it used.
    fn take(&mut self, position: usize, words: &[Word<'_>], is_last: bool, is_named: impl Fn(usize) -> bool) -> usize {
        let Argument { field, rest, .. } = &self.arguments[position];
        if !rest {
            let (count, typed) = self.phrase(field, words, is_last);
            self.typed[position] = Some(typed);
            return count;
        }
        let mut kept = words;
        for later in (position + 1..self.arguments.len()).rev() {
            let field = &self.arguments[later].field;
            if is_moment(field.kind)
                && self.is_open(later)
                && !is_named(later)
                && let Some((count, typed)) = self.trailing_moment(field, kept)
            {
                self.typed[later] = Some(typed);
                kept = &kept[..kept.len() - count];
            }
        }
        if !kept.is_empty() {
            let value = words::as_value(self.text, kept);
            // The comma of `call mum, tomorrow` only set the date apart.
            let is_cut = kept.len() < words.len() && !kept[kept.len() - 1].quoted;
            let value =
                if is_cut { value.strip_suffix(',').or(value.strip_suffix(" -")).unwrap_or(&value) } else { &value };
            self.typed[position] = Some(typed::parse(field, value, self.now, Setting::Alone));
        }
        words.len()
    }

    fn trailing_moment(&self, field: &Field, words: &[Word<'_>]) -> Option<(usize, Typed)> {
        if let [_, .., last] = words
            && last.quoted
        {
            let typed = typed::parse(field, &last.text, self.now, Setting::AmongWords);
            return (!matches!(typed, Err(Misread::Unlike(_)))).then_some((1, typed));
        }
        // What is in quotes is never part of a date.
        let texts: Vec<&str> = words.iter().map(|word| if word.quoted { "\"" } else { &*word.text }).collect();
        typed::trailing_moment(field.kind, &texts, self.now)
    }

    /// The longest run of words at the front that reads as the field's type, or else the first word.
    fn phrase(&self, field: &Field, words: &[Word<'_>], is_last: bool) -> (usize, Typed) {
        let read = |count: usize, setting: Setting| {
            (count, typed::parse(field, &words::as_value(self.text, &words[..count]), self.now, setting))
        };
        if field.kind == FieldType::Checkbox && same_name(&field.name, words[0].text.trim_start_matches("--")) {
            return (1, Ok(Value::Bool(true)));
        }
        let has_phrases = is_moment(field.kind) || field.kind.has_options();
        if !has_phrases || words[0].quoted {
            return read(1, Setting::Alone);
        }
        let unquoted = words.iter().take_while(|word| !word.quoted).count();
        let whole = is_last.then(|| read(unquoted, Setting::Alone));
        let shorter = (1..=unquoted.min(MAX_PHRASE_WORDS)).rev().map(|count| read(count, Setting::AmongWords));
        let mut readings = whole.into_iter().chain(shorter);
        readings
            .find(|(_, typed)| !matches!(typed, Err(Misread::Unlike(_))))
            .unwrap_or_else(|| read(if is_last { unquoted } else { 1 }, Setting::Alone))
    }
}
