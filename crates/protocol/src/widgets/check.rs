//! The one rule for what makes a widget valid, whether it was parsed from a marker or made in code.

use std::collections::HashSet;
use std::fmt::Display;

use super::{
    Choice, Config, Followup, FollowupKind, Followups, Form, MAX_FOLLOWUPS, MAX_TASK_TITLE, Pick, Segment, Task,
    is_blank,
};
use crate::Problem;
use crate::limits::Limits;

pub(super) type Checked = Result<(), Problem>;

impl Segment {
    /// Finds the first reason why it could not be shown or answered. The path points into its JSON.
    pub fn check(&self, limits: &Limits) -> Result<(), Problem> {
        match self {
            Self::Text(_) => Ok(()),
            Self::Code(code) => require(
                code.language
                    .as_deref()
                    .is_none_or(|name| !name.is_empty() && name == name.trim() && !name.contains('\n')),
                "/language",
                "must be one line, with no space around it",
            ),
            Self::Choice(choice) => choice.check(limits),
            Self::Followups(followups) => followups.check(),
            Self::Form(form) => form.check(limits),
            Self::Task(task) => task.check(),
            Self::Permission(card) => filled(&card.tool, "/tool"),
            Self::Secret(request) => request.check(limits),
            Self::Config(config) => config.check(),
            Self::Note(note) => filled(&note.text, "/text"),
            Self::Ui(ui) => {
                ui.spec.check(limits).map_err(|problem| Problem { path: format!("/spec{}", problem.path), ..problem })
            }
            Self::Plugin(plugin) => {
                require(is_kind_name(&plugin.widget), "/widget", KIND_NAME_RULE)?;
                filled(&plugin.fallback, "/fallback")
            }
        }
    }
}

impl Choice {
    fn check(&self, limits: &Limits) -> Checked {
        absent_or_filled(&self.id, "/id")?;
        absent_or_filled(&self.scope, "/scope")?;
        check_options(&self.options, limits)
    }
}

impl Followups {
    fn check(&self) -> Checked {
        absent_or_filled(&self.id, "/id")?;
        check_list("options", &self.options, MAX_FOLLOWUPS, Followup::check)
    }
}

impl Followup {
    pub(crate) fn check(&self) -> Checked {
        filled(&self.payload, "/payload")?;
        filled(&self.label, "/label")?;
        require(
            self.kind != FollowupKind::Navigate || is_in_app(&self.payload),
            "/payload",
            "must be a path in the app, such as /settings, or a view id",
        )
    }
}

impl Form {
    fn check(&self, limits: &Limits) -> Checked {
        absent_or_filled(&self.id, "/id")?;
        filled(&self.submit_label, "/submitLabel")?;
        check_list("fields", &self.fields, limits.form_fields, |field| field.check(limits))?;
        distinct("fields", &self.fields, "name", |field| &field.name)
    }
}

impl Task {
    fn check(&self) -> Checked {
        filled(&self.thread_id, "/threadId")?;
        filled(&self.title, "/title")?;
        require(
            self.title.chars().count() <= MAX_TASK_TITLE,
            "/title",
            format_args!("must have at most {MAX_TASK_TITLE} characters"),
        )
    }
}

impl Config {
    pub(crate) fn check(&self) -> Checked {
        let id = self.plugin_id.as_bytes();
        require(
            id.iter().any(u8::is_ascii_alphanumeric)
                && id.iter().all(|byte| byte.is_ascii_alphanumeric() || b"@/._-".contains(byte)),
            "/pluginId",
            "must be made of letters, digits and @ / . _ -",
        )
    }
}

pub(crate) const KIND_NAME_RULE: &str = "must be a lower-case letter followed by such letters, digits, - or _";

/// Whether a plugin may call its kind of widget `name`.
pub(crate) fn is_kind_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'))
}

/// Browsers read `\` as `/`, drop tabs and line breaks, and resolve `/.//host` to `//host`, so all are refused.
/// So is a fragment with a token, which would sign the browser in as someone else.
fn is_in_app(target: &str) -> bool {
    if !target.starts_with('/') {
        return target.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'));
    }
    let (address, fragment) = target.split_once('#').unwrap_or((target, ""));
    let path = address.split_once('?').map_or(address, |(path, _)| path);
    !path.contains("//")
        && !fragment.contains(['=', '%'])
        && !target.contains(|c: char| c == '\\' || c.is_whitespace() || c.is_control())
}

pub(super) fn check_options(options: &[Pick], limits: &Limits) -> Checked {
    check_list("options", options, limits.options, |option| {
        filled(&option.value, "/value")?;
        filled(&option.label, "/label")
    })?;
    distinct("options", options, "value", |option| &option.value)
}

fn check_list<T>(list: &str, items: &[T], limit: usize, check: impl Fn(&T) -> Checked) -> Checked {
    require(!items.is_empty(), format_args!("/{list}"), "must not be empty")?;
    require(
        items.len() <= limit,
        format_args!("/{list}"),
        format_args!("has {} {list}, and the limit is {limit}", items.len()),
    )?;
    items.iter().enumerate().try_for_each(|(index, item)| {
        check(item).map_err(|problem| Problem::new(format!("/{list}/{index}{}", problem.path), problem.message))
    })
}

fn distinct<T>(list: &str, items: &[T], member: &str, of: impl Fn(&T) -> &String) -> Checked {
    // Nearly every list is short, and then comparing costs less than hashing.
    const SHORT: usize = 16;
    let repeat = if items.len() <= SHORT {
        (1..items.len()).find(|&index| items[..index].iter().any(|earlier| of(earlier) == of(&items[index])))
    } else {
        let mut seen = HashSet::with_capacity(items.len());
        items.iter().position(|item| !seen.insert(of(item)))
    };
    repeat.map_or(Ok(()), |index| {
        Err(Problem::new(format!("/{list}/{index}/{member}"), format!("{:?} is used twice", of(&items[index]))))
    })
}

pub(super) fn require(holds: bool, path: impl Display, message: impl Display) -> Checked {
    if holds { Ok(()) } else { Err(Problem::new(path.to_string(), message.to_string())) }
}

pub(super) fn filled(text: &str, path: &str) -> Checked {
    require(!is_blank(text), path, "must not be empty")
}

pub(super) fn absent_or_filled(text: &Option<String>, path: &str) -> Checked {
    text.as_deref().map_or(Ok(()), |text| filled(text, path))
}
