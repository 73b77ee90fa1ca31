//! Segments as plain words, and plain words as Markdown.

use std::borrow::Cow;

use super::{Field, FollowupKind, Form, Pick, Segment};

impl Segment {
    /// What to show where there is only text. It promises no control, and holds no marker. Markdown stays as written.
    pub fn plain_text(&self) -> String {
        match self {
            Self::Text(text) => text.text.clone(),
            Self::Code(code) => code.text.clone(),
            Self::Note(note) => note.text.clone(),
            Self::Ui(ui) => ui.spec.plain_text(),
            Self::Plugin(plugin) => plugin.fallback.clone(),
            Self::Task(task) => format!("Task: {}", task.title),
            Self::Config(config) => format!("Settings for {}", config.plugin_id),
            Self::Permission(card) => card.plain_text(),
            Self::Secret(request) => request.plain_text(),
            Self::Form(form) => form_text(form),
            Self::Choice(choice) => {
                let options =
                    (1..).zip(&choice.options).map(|(number, Pick { label, .. })| format!("{number}. {label}"));
                lines(options.chain(choice.allow_custom.then(|| "Or an answer of your own.".into())))
            }
            Self::Followups(followups) => lines(followups.options.iter().map(|option| {
                if option.kind == FollowupKind::Navigate || option.payload == option.label {
                    format!("- {}", option.label)
                } else {
                    format!("- {}: {}", option.label, option.payload)
                }
            })),
        }
    }
}

fn form_text(form: &Form) -> String {
    let fields = form.fields.iter().map(|field| {
        let mut line = format!("- {}", field.display_label());
        if field.required {
            line.push_str(" (required)");
        }
        for (index, option) in field.options.iter().enumerate() {
            line.push_str(if index == 0 { ": " } else { ", " });
            line.push_str(&option.label);
        }
        line.extend(field.error.iter().map(|error| format!(". {error}")));
        line
    });
    lines(form.title.iter().chain(&form.description).cloned().chain(fields))
}

fn lines(lines: impl Iterator<Item = String>) -> String {
    lines.collect::<Vec<_>>().join("\n")
}

impl Field {
    /// Its label, or else its name made readable: `dueDate` and `due_date` both give "Due date".
    pub fn display_label(&self) -> Cow<'_, str> {
        if let Some(label) = &self.label {
            return Cow::Borrowed(label);
        }
        let mut words = String::with_capacity(self.name.len() + 2);
        let mut previous = ' ';
        let mut chars = self.name.chars().map(|c| if matches!(c, '_' | '-') { ' ' } else { c }).peekable();
        while let Some(c) = chars.next() {
            // A capital that is followed by another belongs to an acronym, as in `homeURL`.
            let starts_word = c.is_uppercase() && chars.peek().is_some_and(|next| next.is_lowercase());
            if c.is_uppercase() && previous != ' ' && (starts_word || previous.is_lowercase()) {
                words.push(' ');
            }
            match c {
                ' ' if previous == ' ' => {}
                _ if words.is_empty() => words.extend(c.to_uppercase()),
                _ if starts_word && previous != ' ' => words.extend(c.to_lowercase()),
                _ => words.push(c),
            }
            previous = c;
        }
        words.truncate(words.trim_end().len());
        if words.is_empty() { Cow::Borrowed(&self.name) } else { Cow::Owned(words) }
    }
}

/// Makes `text` show as written when it is put in Markdown or marker text, outside code.
///
/// ```
/// # use antiphon_protocol::widgets::escape_markdown;
/// assert_eq!(escape_markdown("2*3, or [more]."), r"2\*3, or \[more\].");
/// ```
pub fn escape_markdown(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len() + text.len() / 8);
    for line in text.split_inclusive(['\n', '\r']) {
        let digits = line.bytes().take_while(u8::is_ascii_digit).count();
        for (at, c) in line.char_indices() {
            let after = &line[at + c.len_utf8()..];
            let special = match c {
                // Indentation would start a block of code, and cannot take a backslash.
                ' ' | '\t' if at == 0 => {
                    escaped.push_str(if c == ' ' { "&#32;" } else { "&#9;" });
                    continue;
                }
                '\\' | '`' | '*' | '_' | '~' | '[' | ']' | '<' | '>' | '&' | '|' | '#' | '@' => true,
                // A line that starts with a brace can be generated UI.
                '-' | '+' | '=' | '{' => at == 0,
                ':' => at == 0 || after.starts_with("//"),
                '.' if at >= 3 && line.as_bytes()[at - 3..at].eq_ignore_ascii_case(b"www") => true,
                '.' | ')' => at == digits && after.chars().next().is_none_or(char::is_whitespace),
                // It would turn a link that follows into an image.
                '!' => after.is_empty(),
                _ => false,
            };
            if special {
                escaped.push('\\');
            }
            escaped.push(c);
        }
    }
    escaped
}
