//! The bracketed openers and closers of markers, and the words in an opener's header.

use std::borrow::Cow;

use memchr::memchr3;

use super::escape::unescape;
use super::input::{Decided, Input, Undecided};
use super::registry::{Kind, Registry};

pub(super) struct Tag<'a> {
    pub(super) kind: Kind,
    pub(super) closes: bool,
    /// What stands between the name and `]`.
    pub(super) header: &'a str,
    /// The offset after `]`.
    pub(super) end: usize,
}

impl<'a> Tag<'a> {
    /// Reads the tag whose `[` is at `at`, if it names a known kind. A tag is on one line and holds no other bracket.
    pub(super) fn read(input: Input<'a>, at: usize, registry: &Registry) -> Decided<Option<Self>> {
        let bytes = input.bytes();
        let mut name = input.skip_spaces(at + 1)?;
        let closes = input.byte(name)? == Some(b'/');
        if closes {
            name = input.skip_spaces(name + 1)?;
        }
        let header = match input.skip(name, |byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_')) {
            Err(Undecided) if !registry.any_name_starts_with(&bytes[name..]) => return Ok(None),
            end => end?,
        };
        if header == name || !matches!(input.byte(header)?, Some(b']' | b':' | b' ' | b'\t')) {
            return Ok(None);
        }
        let Some(kind) = registry.kind_named(&bytes[name..header]) else { return Ok(None) };
        let Some(length) = memchr3(b']', b'[', b'\n', &bytes[header..]) else { return input.end().map(|_| None) };
        let end = header + length;
        if bytes[end] != b']' || input.is_escaped(at) {
            return Ok(None);
        }
        Ok(Some(Self { kind, closes, header: &input.text[header..end], end: end + 1 }))
    }
}

/// A header without the colon that may start it.
pub(super) fn trim_header(header: &str) -> &str {
    let header = header.trim_ascii();
    header.strip_prefix(':').map_or(header, str::trim_ascii_start)
}

/// What the header of a built-in kind says. Values are still escaped.
#[derive(Default)]
pub(super) struct Header<'a> {
    subject: Option<&'a str>,
    id: Option<&'a str>,
    pub(super) allow_custom: bool,
    /// Words that mean nothing here. Prose in brackets has them: `[Task: write it up]`.
    pub(super) other_words: usize,
}

impl<'a> Header<'a> {
    pub(super) fn read(text: &'a str) -> Self {
        let mut header = Self::default();
        let mut subject_next = text.trim_ascii_start().starts_with(':');
        let mut rest = trim_header(text);
        while !rest.is_empty() {
            let word = take_word(&mut rest, |byte| byte == b'=');
            let value = rest.trim_ascii_start().strip_prefix('=').map(|after| {
                rest = after.trim_ascii_start();
                take_word(&mut rest, |_| false)
            });
            let is = |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(word));
            match value {
                None if subject_next => header.subject = Some(word),
                _ if is(&["allow_custom", "allow-custom", "allowCustom"]) => {
                    header.allow_custom = value.is_none_or(is_yes);
                }
                Some(_) if is(&["id"]) => header.id = value,
                Some(_) if is(&["scope"]) => header.subject = value,
                Some(_) => {}
                None if header.subject.is_none() => header.subject = Some(word),
                None => header.other_words += 1,
            }
            subject_next = false;
            rest = rest.trim_start_matches(|c: char| c == ',' || c.is_ascii_whitespace());
        }
        header
    }

    /// The word after the colon.
    pub(super) fn subject(&self) -> Option<Cow<'a, str>> {
        self.subject.filter(|word| !word.is_empty()).map(unescape)
    }

    pub(super) fn id(&self) -> Option<Cow<'a, str>> {
        self.id.filter(|word| !word.is_empty()).map(unescape)
    }

    /// What a kind with only one name is called, in either of the two ways.
    pub(super) fn name(&self) -> Option<Cow<'a, str>> {
        self.id().or_else(|| self.subject())
    }
}

pub(super) fn is_yes(word: &str) -> bool {
    ["true", "yes", "1"].iter().any(|yes| yes.eq_ignore_ascii_case(word))
}

/// Takes a quoted or bare word off the front of `rest`.
fn take_word<'a>(rest: &mut &'a str, also_ends: impl Fn(u8) -> bool) -> &'a str {
    let quote = rest.chars().next().filter(|first| matches!(first, '"' | '\''));
    let (word, after) = quote.and_then(|quote| rest[1..].split_once(quote)).unwrap_or_else(|| {
        let end = rest.bytes().position(|byte| byte == b',' || byte.is_ascii_whitespace() || also_ends(byte));
        rest.split_at(end.unwrap_or(rest.len()))
    });
    *rest = after;
    word
}
