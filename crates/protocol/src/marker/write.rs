//! Writes segments as marker text.

use serde_json::json;

use super::block::{FOLLOWUP_KINDS, without_bullet};
use super::draft::Draft;
use super::escape::{push_escaped, push_word};
use crate::limits::Limits;
use crate::widgets::{Choice, Code, Followups, Form, Segment, Task, escape_markdown};

/// Writes a segment as marker text. Put a line break between one segment and the next.
///
/// Parsing gives back any valid block of code or built-in widget, less what only the server may set: `key`, a task's
/// `entity`, a field's `error` and a UI's `proposed`.
/// Markdown is written as it is. Plain text, a note and a plugin's fallback are escaped.
pub fn serialize(segment: &Segment) -> String {
    match segment {
        Segment::Text(text) if !text.plain => text.text.clone(),
        Segment::Text(_) | Segment::Note(_) | Segment::Plugin(_) | Segment::Permission(_) | Segment::Secret(_) => {
            escape_markdown(&segment.plain_text())
        }
        Segment::Code(code) => write_code(code),
        Segment::Ui(ui) => format!("```json\n{}\n```", json!(ui.spec)),
        Segment::Choice(choice) => write_choice(choice),
        Segment::Followups(followups) => write_followups(followups),
        Segment::Form(form) => write_form(form),
        Segment::Task(task) => write_task(task),
        Segment::Config(config) => opener("CONFIG", Some(&config.plugin_id), None) + "]",
    }
}

/// An opener up to its `]`.
fn opener(name: &str, subject: Option<&str>, id: Option<&str>) -> String {
    let mut out = format!("[{name}");
    for (lead, word) in [(":", subject), (" id=", id)] {
        if let Some(word) = word {
            out.push_str(lead);
            push_word(&mut out, word);
        }
    }
    out
}

fn write_code(Code { text, language }: &Code) -> String {
    // Between tildes, a spec stays code.
    let may_be_ui = Draft::suits(language.as_deref()) && Draft::new(&Limits::default()).finish(text).is_some();
    let language = language.as_deref().unwrap_or_default();
    let (mark, gap) = if may_be_ui || language.contains('`') { ('~', " ") } else { ('`', "") };
    let longest_run = text.split(|c| c != mark).map(str::len).max().unwrap_or_default();
    let fence = mark.to_string().repeat(longest_run.max(2) + 1);
    // A bare line feed would make a final carriage return part of the line ending.
    let line_ending = if text.ends_with('\r') { "\r\n" } else { "\n" };
    format!("{fence}{gap}{language}\n{text}{line_ending}{fence}")
}

fn push_option(out: &mut String, left: &str, label: &str) {
    push_escaped(out, left);
    out.push('=');
    push_escaped(out, label);
    out.push('\n');
}

fn write_choice(choice: &Choice) -> String {
    let mut out = opener("CHOICE", choice.scope.as_deref(), choice.id.as_deref());
    out.push_str(if choice.allow_custom { " allow_custom]\n" } else { "]\n" });
    for option in &choice.options {
        let mut line = String::new();
        push_option(&mut line, &option.value, &option.label);
        let mut chars = line.chars();
        if line.starts_with(['`', '~']) || without_bullet(&line) != line {
            out.extend(chars.next().into_iter().flat_map(char::escape_unicode));
        }
        out.push_str(chars.as_str());
    }
    out + "[/CHOICE]"
}

fn write_followups(followups: &Followups) -> String {
    let mut out = opener("FOLLOWUPS", None, followups.id.as_deref()) + "]\n";
    for option in &followups.options {
        out.extend(FOLLOWUP_KINDS.iter().filter(|(_, kind)| *kind == option.kind).flat_map(|&(name, _)| [name, ":"]));
        push_option(&mut out, &option.payload, &option.label);
    }
    out + "[/FOLLOWUPS]"
}

fn write_task(task: &Task) -> String {
    let mut out = opener("TASK", Some(&task.thread_id), None) + "]";
    push_escaped(&mut out, &task.title);
    out + "[/TASK]"
}

fn write_form(form: &Form) -> String {
    let mut form = Form { key: None, ..form.clone() };
    form.fields.iter_mut().for_each(|field| (field.error, field.given) = (None, false));
    let mut out = String::from("[FORM]\n");
    let (mut in_string, mut escaped) = (false, false);
    for c in json!(form).to_string().chars() {
        // A bracket in a string could start a tag.
        if c == '[' && in_string {
            out.push_str(r"\u005b");
        } else {
            out.push(c);
        }
        in_string ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
    }
    out + "\n[/FORM]"
}
