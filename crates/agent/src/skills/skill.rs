//! One skill: its command, and its text for given arguments.

use std::path::{Path, PathBuf};

use antiphon_protocol::command::{Argument, SlashCommand, legal_name, split_words};
use antiphon_protocol::layout::shorten_at_word;
use antiphon_protocol::widgets::{Field, FieldType};

use super::front_matter::{Document, Fault};
use super::library::Place;

/// The limits of the SKILL.md format.
const MAX_NAME_CHARS: usize = 64;
const MAX_DESCRIPTION_CHARS: usize = 1024;

/// A popover shows no more, and every conversation keeps a copy.
const COMMAND_DESCRIPTION_CHARS: usize = 200;
const MAX_HINTS: usize = 10;

pub(super) struct Skill {
    pub(super) command: SlashCommand,
    pub(super) description: String,
    pub(super) user_invocable: bool,
    pub(super) model_invocable: bool,
    pub(super) place: Place,
    pub(super) file: PathBuf,
    /// The file as it was read, to tell whether it has changed.
    pub(super) bytes: Vec<u8>,
    /// What the body may use as `$name`, by position.
    named: Vec<String>,
    body: String,
}

impl Skill {
    pub(super) fn parse(bytes: Vec<u8>, file: &Path, place: Place) -> Result<Self, Fault> {
        let document = Document::parse(&bytes)?;
        let folder = file.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        let name = document.text("name")?.and_then(|name| legal_name(&name)).or_else(|| legal_name(&folder));
        let name = name.filter(|name| name.len() <= MAX_NAME_CHARS).ok_or_else(|| {
            document.fault("name", format!("`name` must be 1 to {MAX_NAME_CHARS} Latin letters, digits and hyphens."))
        })?;
        let description = document.text("description")?.ok_or_else(|| {
            document.fault("description", "It needs a `description` of what it does and when to use it.")
        })?;
        let named = document.names("arguments")?;
        let arguments = hints(document.text("argument-hint")?.as_deref().unwrap_or_default(), &named);
        Ok(Self {
            command: SlashCommand {
                arguments,
                ..SlashCommand::new(name, shorten_at_word(&description, COMMAND_DESCRIPTION_CHARS))
            },
            description: shorten_at_word(&description, MAX_DESCRIPTION_CHARS),
            user_invocable: document.flag("user-invocable")?.unwrap_or(true),
            model_invocable: !document.flag("disable-model-invocation")?.unwrap_or(false),
            place,
            file: file.to_owned(),
            named,
            body: document.body,
            bytes,
        })
    }

    pub(super) fn name(&self) -> &str {
        &self.command.name
    }

    /// Whether the owner can open it to others.
    pub(super) fn is_shared(&self) -> bool {
        self.place == Place::Data
    }

    /// The folder with its other files.
    pub(super) fn folder(&self) -> Option<&Path> {
        self.file.parent().filter(|_| self.place != Place::BuiltIn)
    }

    /// The body with these arguments in place. It is one pass, so a `$` in an argument stays text.
    pub(super) fn render(&self, arguments: &str) -> String {
        let words = split_words(arguments);
        let (mut text, mut rest, mut used) = (String::new(), &*self.body, false);
        while let Some((before, after)) = rest.split_once('$') {
            let found = self.placeholder(after, arguments, &words);
            let escaped = before.strip_suffix('\\').filter(|_| found.is_some());
            text.push_str(escaped.unwrap_or(before));
            let found = found.filter(|_| escaped.is_none());
            used |= found.is_some();
            let (value, length) = found.unwrap_or(("$", 0));
            text.push_str(value);
            rest = &after[length..];
        }
        text.push_str(rest);
        if !used && !arguments.is_empty() {
            text.push_str(&format!("\n\nARGUMENTS: {arguments}"));
        }
        text
    }

    /// The value for what follows a `$`, and how much of that is the placeholder.
    fn placeholder<'a>(&self, after: &str, all: &'a str, words: &'a [String]) -> Option<(&'a str, usize)> {
        let word = |place: usize| words.get(place).map(String::as_str);
        let starts_with = |name: &str| {
            after.strip_prefix(name).is_some_and(|rest| !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_'))
        };
        let indexed = after.strip_prefix("ARGUMENTS[").and_then(|rest| rest.get(..2)?.strip_suffix(']')?.parse().ok());
        if let Some(place) = indexed {
            return Some((word(place).unwrap_or_default(), "ARGUMENTS[0]".len()));
        } else if starts_with("ARGUMENTS") {
            return Some((all, "ARGUMENTS".len()));
        } else if let [digit @ b'0'..=b'9', tail @ ..] = after.as_bytes() {
            // `$5.00` and `$100` are prices, and so is `$5` unless there is such an argument.
            let is_price = matches!(tail, [b'0'..=b'9', ..] | [b'.' | b',', b'0'..=b'9', ..]);
            return word(usize::from(digit - b'0')).filter(|_| !is_price).map(|word| (word, 1));
        }
        let (place, name) =
            self.named.iter().enumerate().filter(|(_, it)| starts_with(it)).max_by_key(|(_, it)| it.len())?;
        Some((word(place).unwrap_or_default(), name.len()))
    }
}

/// The arguments that the composer hints at. None is required, since the model can ask for what it lacks.
fn hints(hint: &str, named: &[String]) -> Vec<Argument> {
    let bracketed = hint.split(['[', '<']).skip(1).filter_map(|part| part.split([']', '>']).next());
    let mut names: Vec<&str> =
        if named.is_empty() { bracketed.collect() } else { named.iter().map(String::as_str).collect() };
    if names.is_empty() {
        names.extend(hint.split_whitespace());
    }
    let mut arguments: Vec<Argument> = Vec::new();
    for name in names.into_iter().filter_map(legal_name).take(MAX_HINTS) {
        if arguments.iter().all(|earlier| earlier.field.name != name) {
            let help = (!hint.is_empty()).then(|| shorten_at_word(hint, COMMAND_DESCRIPTION_CHARS));
            arguments.push(Field { help, ..Field::new(name, FieldType::Text) }.into());
        }
    }
    if arguments.is_empty() {
        arguments.push(Field::new("arguments", FieldType::Text).help("Anything that the skill should know").into());
    }
    // A chat platform passes on only what some argument takes.
    arguments.iter_mut().rev().take(1).for_each(|last| last.rest = true);
    arguments
}
