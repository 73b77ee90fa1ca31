//! Turns a complete marker into a widget.

use super::body::Marker;
use super::escape::{equals_signs, unescape};
use super::form::read_form;
use super::input::Input;
use super::line::bullet_end;
use super::registry::{Kind, Registry};
use super::tag::{Header, trim_header};
use crate::widgets::{
    Choice, Config, Followup, FollowupKind, Followups, MAX_FOLLOWUPS, Pick, PluginWidget, Segment, Task,
};

/// The widget that a marker stands for, if it is valid.
pub(super) fn read_widget(marker: &Marker<'_>, registry: &Registry) -> Option<Segment> {
    let header = Header::read(marker.header);
    let widget: Segment = match marker.kind {
        Kind::Choice => Choice {
            key: None,
            id: header.id().map(Into::into),
            scope: header.subject().map(Into::into),
            // One more than the limit is enough for the check to refuse.
            options: option_lines(marker.body)?.take(registry.limits.options.saturating_add(1)).map(pick).collect(),
            allow_custom: header.allow_custom,
        }
        .into(),
        Kind::Followups => {
            let valid = option_lines(marker.body)?.map(followup).filter(|followup| followup.check().is_ok());
            Followups { id: header.name().map(Into::into), options: valid.take(MAX_FOLLOWUPS).collect() }.into()
        }
        Kind::Form => read_form(unfenced(marker.body), header.name(), &registry.limits)?.into(),
        Kind::Task => Task::new(header.name()?, unescape(marker.body)).into(),
        Kind::Config => Config::new(header.name()?).into(),
        Kind::Plugin(index) => {
            let kind = &registry.plugins[index];
            let (data, fallback) = kind.parse(trim_header(marker.header), marker.body)?;
            PluginWidget { widget: kind.name().into(), data, fallback }.into()
        }
    };
    widget.check(&registry.limits).is_ok().then_some(widget)
}

/// A body without the fence around it, if it has one.
fn unfenced(body: &str) -> &str {
    let Some(mark) = ['`', '~'].into_iter().find(|&mark| body.starts_with(mark) && body.ends_with(mark)) else {
        return body;
    };
    if !is_fence(body) {
        return body;
    }
    body.trim_matches(mark).trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == ' ').trim_ascii()
}

fn is_fence(line: &str) -> bool {
    line.starts_with("```") || line.starts_with("~~~")
}

/// The lines of a body without their bullets, unless reading them as options would be a guess.
fn option_lines(body: &str) -> Option<impl Iterator<Item = &str>> {
    let body = unfenced(body);
    let lines = body.split('\n').map(str::trim);
    // A lone `>` is what stands before the closer of a marker that is being quoted.
    let is_misplaced = |line: &str| is_fence(line) || line == ">";
    let suspect = memchr::memchr3(b'`', b'~', b'>', body.as_bytes()).is_some();
    if suspect && lines.clone().any(is_misplaced) {
        return None;
    }
    Some(lines.filter(|line| !matches!(*line, "" | "-" | "*")).map(without_bullet))
}

pub(super) fn without_bullet(line: &str) -> &str {
    let rest = match bullet_end(Input { text: line, complete: true }, 0) {
        Ok(Some(end)) => &line[end..],
        _ => line.strip_prefix("• ").unwrap_or(line),
    };
    // In `+ = Add`, the sign is the value.
    Some(rest.trim_start()).filter(|rest| !rest.starts_with('=')).unwrap_or(line)
}

/// The two sides of a line, still escaped. Without `=` the line is both.
fn sides(line: &str, equals: Option<usize>) -> (&str, &str) {
    equals.map_or((line, line), |at| (line[..at].trim_end(), line[at + 1..].trim_start()))
}

fn pick(line: &str) -> Pick {
    let (value, label) = match sides(line, equals_signs(line).next()) {
        (only, "") | ("", only) => (only, only),
        both => both,
    };
    Pick::new(unescape(value), unescape(label))
}

pub(super) const FOLLOWUP_KINDS: [(&str, FollowupKind); 3] =
    [("reply", FollowupKind::Reply), ("navigate", FollowupKind::Navigate), ("prompt", FollowupKind::Prompt)];

fn followup(line: &str) -> Followup {
    let prefixed = FOLLOWUP_KINDS.into_iter().find_map(|(name, kind)| {
        let (start, rest) = line.split_at_checked(name.len()).filter(|_| line.len() > name.len())?;
        let rest = rest.trim_start().strip_prefix(':').filter(|_| start.eq_ignore_ascii_case(name))?;
        Some((kind, rest.trim_start()))
    });
    let (kind, line) = prefixed.unwrap_or((FollowupKind::Reply, line));
    let (payload, label) = sides(line, equals_signs(line).next_back());
    let label = if label.is_empty() { payload } else { label };
    Followup { kind, payload: unescape(payload).into(), label: unescape(label).into() }
}
