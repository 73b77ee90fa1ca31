//! Slash commands as Discord's application commands.
//!
//! Discord has one list for all chats, of at most 100 short names. `/run` reaches whatever is not on it.

use std::collections::BTreeMap;

use antiphon_protocol::command::{Argument, SlashCommand};
use antiphon_protocol::widgets::{Bound, FieldType, Pick};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::layout::{shorten, utf16_len};

pub(super) const RUN: &str = "run";
pub(super) const RUN_NAME: &str = "command";
pub(super) const RUN_TEXT: &str = "text";

const MAX_COMMANDS: usize = 100;
/// Of a command's options, and of an option's choices.
const MAX_ITEMS: usize = 25;
const LONGEST_NAME: usize = 32;
/// Of a description, and of a choice's name or value.
const LONGEST_TEXT: usize = 100;
/// What is left for choices, of a command's 8,000 characters, if every name and description is at its longest.
const CHOICE_BUDGET: usize = 8000 - (MAX_ITEMS + 1) * (LONGEST_NAME + LONGEST_TEXT);
/// Discord's numbers are JavaScript's.
const LARGEST_NUMBER: f64 = ((1_u64 << 53) - 1) as f64;

const STRING: u8 = 3;
const INTEGER: u8 = 4;
const BOOLEAN: u8 = 5;
const NUMBER: u8 = 10;

/// The arguments that Discord knows under another name, by `COMMAND OPTION`.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Renamed(BTreeMap<String, String>);

impl Renamed {
    pub(super) fn argument(&self, command: &str, option: &str) -> String {
        self.0.get(&format!("{command} {option}")).map_or(option, String::as_str).to_owned()
    }
}

/// The body of a bulk overwrite.
pub(super) fn declare(commands: &[SlashCommand]) -> (Value, Renamed) {
    let mut renamed = Renamed::default();
    let listed = commands.iter().filter(|command| command.name.len() <= LONGEST_NAME && command.name != RUN);
    let mut declared: Vec<Value> = listed.take(MAX_COMMANDS - 1).map(|it| command(it, &mut renamed)).collect();
    declared.push(json!({
        "name": RUN,
        "description": "Run any command of this conversation",
        "options": [
            { "type": STRING, "name": RUN_NAME, "description": "Its name", "required": true, "autocomplete": true },
            { "type": STRING, "name": RUN_TEXT, "description": "What follows its name" },
        ],
    }));
    for command in &mut declared {
        // In servers that have the bot, and in its own private chats. It could not reply anywhere else.
        (command["integration_types"], command["contexts"]) = (json!([0]), json!([0, 1]));
    }
    (declared.into(), renamed)
}

fn command(command: &SlashCommand, renamed: &mut Renamed) -> Value {
    let (mut options, mut budget) = (Vec::<Value>::new(), CHOICE_BUDGET);
    // As on every surface, secrets and uploads are asked for in the form.
    let is_typed = |argument: &&Argument| argument.field.kind != FieldType::Secret && !argument.field.kind.is_upload();
    for argument in command.arguments.iter().filter(is_typed).take(MAX_ITEMS) {
        let wanted = option_name(&argument.field.name);
        let is_free = |name: &String| options.iter().all(|option| option["name"] != *name);
        let numbered = (2..).map(|number| format!("{wanted:.29}-{number}"));
        let name = std::iter::once(wanted.clone()).chain(numbered).find(is_free).expect("numbers never run out");
        if name != argument.field.name {
            renamed.0.insert(format!("{} {name}", command.name), argument.field.name.clone());
        }
        options.push(option(argument, &name, &mut budget));
    }
    json!({ "name": command.name, "description": one_line([&command.description, &command.name]), "options": options })
}

/// `dueDate` becomes `due-date`.
fn option_name(argument: &str) -> String {
    let (mut name, mut after_lower) = (String::new(), false);
    for c in argument.chars() {
        if c.is_uppercase() && after_lower {
            name.push('-');
        }
        after_lower = c.is_lowercase();
        let is_legal = |c: char| c.is_ascii_alphanumeric() || c.is_lowercase() && c.len_utf16() == 1 || c == '_';
        name.extend(c.to_lowercase().map(|c| if is_legal(c) { c } else { '-' }));
    }
    let name = name.trim_matches('-');
    if name.is_empty() { "option".to_owned() } else { name.chars().take(LONGEST_NAME).collect() }
}

/// No option is required, because a form asks for what is missing.
fn option(Argument { field, completes, .. }: &Argument, name: &str, budget: &mut usize) -> Value {
    let kind = match field.kind {
        FieldType::Number if field.integer => INTEGER,
        FieldType::Number => NUMBER,
        FieldType::Checkbox => BOOLEAN,
        _ => STRING,
    };
    // Completions are text, which Discord takes only for a string option.
    let kind = if *completes && matches!(kind, INTEGER | NUMBER) { STRING } else { kind };
    let description = one_line(field.help.iter().chain(&field.label).chain([&field.name]));
    let mut option = json!({ "type": kind, "name": name, "description": description });
    if matches!(kind, INTEGER | NUMBER) {
        for (key, bound) in [("min_value", &field.min), ("max_value", &field.max)] {
            if let Some(Bound::Number(number)) = bound
                && (kind == NUMBER || number.is_i64())
                && number.as_f64().is_some_and(|number| number.abs() <= LARGEST_NUMBER)
            {
                option[key] = number.clone().into();
            }
        }
    }
    let offered = choices(&field.options);
    let size: usize = field.options.iter().map(|pick| utf16_len(&pick.label) + utf16_len(&pick.value)).sum();
    if field.kind == FieldType::Select && offered.len() == field.options.len() && size <= *budget {
        *budget -= size;
        option["choices"] = offered.into();
    } else if kind == STRING && (*completes || !matches!(field.kind, FieldType::Text | FieldType::Textarea)) {
        option["autocomplete"] = true.into();
    }
    option
}

/// As many picks as Discord shows. One whose value is too long goes by its label, which is read the same way.
pub(super) fn choices(picks: &[Pick]) -> Vec<Value> {
    let choice = |Pick { value, label }: &Pick| {
        let sent = [value, label].into_iter().find(|it| !it.trim().is_empty() && utf16_len(it) <= LONGEST_TEXT)?;
        Some(json!({ "name": one_line([label, sent]), "value": sent }))
    };
    picks.iter().filter_map(choice).take(MAX_ITEMS).collect()
}

/// The first of these that is not blank, on one short line.
fn one_line<'a>(texts: impl IntoIterator<Item = &'a String>) -> String {
    let words: Vec<&str> =
        texts.into_iter().find(|it| !it.trim().is_empty()).iter().flat_map(|it| it.split_whitespace()).collect();
    shorten(&words.join(" "), LONGEST_TEXT).into_owned()
}
