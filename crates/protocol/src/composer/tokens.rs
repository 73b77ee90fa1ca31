//! The grammar of command tokens. `patterns` has the same rules for editors.

use std::cell::LazyCell;
use std::ops::Range;

use memchr::memchr_iter;
use serde::Serialize;
use serde_json::Map;

use super::{ComposerNode, SLASH_COMMAND, Utf16Cursor, code, utf16};

/// One of these may stand between a command and the white space that ends it.
pub(crate) const CLOSING_PUNCTUATION: [char; 6] = ['.', ',', ';', ':', '!', '?'];

/// JavaScript's `\s`, which differs from Unicode's white space in two characters.
pub(crate) fn is_space(c: char) -> bool {
    c == '\u{feff}' || (c.is_whitespace() && c != '\u{85}')
}

/// Whether `name` is lower-case words joined by single hyphens, starting with a letter.
pub(crate) fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_lowercase())
        && name
            .split('-')
            .all(|word| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit()))
}

/// The `slash_command` nodes of `source`, in order.
pub fn parse_commands(source: &str) -> Vec<ComposerNode> {
    commands(source).collect()
}

pub(super) fn commands(source: &str) -> impl Iterator<Item = ComposerNode> {
    let code = LazyCell::new(|| code::ranges(source));
    let (mut byte, mut unit) = (0, 0);
    memchr_iter(b'/', source.as_bytes()).filter_map(move |slash| {
        let name = name_at(source, slash).filter(|_| !is_within(&code, slash))?;
        unit += utf16::length(&source[byte..slash]);
        byte = slash;
        let length = 1 + name.len();
        Some(ComposerNode {
            kind: SLASH_COMMAND.to_owned(),
            start: unit,
            end: unit + length,
            raw: source[slash..slash + length].to_owned(),
            extra: Map::from_iter([("name".to_owned(), name.into())]),
        })
    })
}

fn name_at(source: &str, slash: usize) -> Option<String> {
    if !starts_token(source, slash) {
        return None;
    }
    let tail = &source[slash + 1..];
    let (name, after) = tail.split_at(tail.bytes().take_while(|&b| b.is_ascii_alphanumeric() || b == b'-').count());
    let ends_token = after.strip_prefix(CLOSING_PUNCTUATION).unwrap_or(after).chars().next().is_none_or(is_space);
    ends_token.then(|| name.to_ascii_lowercase()).filter(|name| is_name(name))
}

fn starts_token(source: &str, at: usize) -> bool {
    source[..at].chars().next_back().is_none_or(is_space)
}

fn is_within(ranges: &[Range<usize>], at: usize) -> bool {
    ranges.get(ranges.partition_point(|range| range.end <= at)).is_some_and(|range| range.contains(&at))
}

/// A command being typed, for autocomplete.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Trigger<'a> {
    /// Where its slash is, in UTF-16 units.
    pub from: usize,
    /// Where the cursor is.
    pub to: usize,
    /// What stands between the two, as typed.
    pub query: &'a str,
}

/// The command being typed at `cursor`, which is in UTF-16 units.
pub fn trigger(text: &str, cursor: usize) -> Option<Trigger<'_>> {
    let before = &text[..Utf16Cursor::new(text).seek(cursor).ok()?];
    let slash =
        before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_').strip_suffix('/')?.len();
    let query = &before[slash + 1..];
    (starts_token(text, slash) && !is_within(&code::ranges(text), slash)).then(|| Trigger {
        from: cursor - query.len() - 1,
        to: cursor,
        query,
    })
}
