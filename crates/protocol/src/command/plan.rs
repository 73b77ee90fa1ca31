//! Which of a message's commands run.

use crate::composer::{CLOSING_PUNCTUATION, ComposerInput, ComposerNode, Utf16Cursor, is_space};

/// What a message asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Plan {
    /// No command runs.
    Prose,
    /// It starts with this command, which is not registered.
    Unknown(String),
    /// These run, in order. There is at least one.
    Run(Vec<Invocation>),
}

/// One use of a command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invocation {
    /// Its name, without the slash.
    pub name: String,
    /// What follows it, up to the next registered command, trimmed.
    pub text: String,
}

/// Every registered command runs if the message starts with one. Otherwise only those picked from the popover do.
pub fn plan(input: &ComposerInput, is_registered: impl Fn(&str) -> bool) -> Plan {
    let source = input.source.as_str();
    let mut commands = input.nodes().iter().filter_map(|node| Some((node, node.command_name()?))).peekable();
    let Some(&(first, first_name)) = commands.peek() else { return Plan::Prose };
    let mut cursor = Utf16Cursor::new(source);
    let leads = source[..cursor.floor(first.start)].chars().all(is_space);
    if leads && !is_registered(first_name) {
        return Plan::Unknown(first_name.to_owned());
    }

    let registered: Vec<(&ComposerNode, &str)> = commands.filter(|(_, name)| is_registered(name)).collect();
    let mut invocations = Vec::new();
    for (index, &(node, name)) in registered.iter().enumerate() {
        if leads || node.picked() {
            let from = cursor.floor(node.end);
            let to = registered.get(index + 1).map_or(source.len(), |(next, _)| cursor.floor(next.start).max(from));
            let text = without_closing_punctuation(&source[from..to]).trim_matches(is_space);
            invocations.push(Invocation { name: name.to_owned(), text: text.to_owned() });
        }
    }
    if invocations.is_empty() { Plan::Prose } else { Plan::Run(invocations) }
}

/// The colon of `/remind: tea` belongs to the command, not to its arguments.
fn without_closing_punctuation(text: &str) -> &str {
    text.strip_prefix(CLOSING_PUNCTUATION).filter(|rest| rest.chars().next().is_none_or(is_space)).unwrap_or(text)
}
