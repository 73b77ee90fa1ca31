//! Where a marker's body starts and ends, and when to give up on it.
//!
//! Giving up early matters twice. Text after an opener is held back from the reader. And because a search always ends
//! at the next opener of its own kind, no text is searched more than once for each kind.

use memchr::memchr2;

use super::input::{Decided, Input, is_space};
use super::line::bullet_end;
use super::registry::{Kind, Registry};
use super::tag::{Header, Tag};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    /// The opener is the whole marker.
    Absent,
    OneLine,
    Options,
    Json,
    Free,
}

/// The search for a marker's closer. Offsets count from the opener's `[`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Body {
    pub(super) kind: Kind,
    shape: Shape,
    /// The offset after the opener's `]`.
    pub(super) opener_end: usize,
    header_length: usize,
    /// Nothing before this offset ends the body.
    pub(super) searched: usize,
}

/// A marker that is complete, but not yet known to be valid.
pub(super) struct Marker<'a> {
    pub(super) kind: Kind,
    pub(super) header: &'a str,
    pub(super) body: &'a str,
    pub(super) length: usize,
}

impl Body {
    /// Starts the search, unless the header or the next few bytes show that the tag at `at` is only prose.
    pub(super) fn open(input: Input<'_>, at: usize, tag: &Tag<'_>, registry: &Registry) -> Decided<Option<Self>> {
        if tag.closes || !header_fits(tag) {
            return Ok(None);
        }
        let body = |shape, searched| Self {
            kind: tag.kind,
            shape,
            opener_end: tag.end - at,
            header_length: tag.header.len(),
            searched: searched - at,
        };
        let is_link = input.byte(tag.end)? == Some(b'(');
        let has_body = match tag.kind {
            Kind::Config => false,
            Kind::Plugin(index) => registry.plugins[index].has_body(),
            _ => true,
        };
        if !has_body {
            return Ok((!is_link).then(|| body(Shape::Absent, tag.end)));
        }
        let on_own_line = input.byte(input.skip_spaces(tag.end)?)? == Some(b'\n');
        let start = input.skip(tag.end, |byte| byte.is_ascii_whitespace())?;
        let first = input.byte(start)?;
        let shape = match tag.kind {
            Kind::Form => starts_json(input, start)?.then_some(Shape::Json),
            Kind::Choice | Kind::Followups => {
                (on_own_line || (!is_link && starts_option(input, start)?)).then_some(Shape::Options)
            }
            Kind::Plugin(_) if on_own_line || matches!(first, Some(b'{' | b'[')) => Some(Shape::Free),
            _ => Some(Shape::OneLine),
        };
        Ok(shape.map(|shape| body(shape, start)))
    }

    /// Searches on in `input`, which starts with the opener. `None` means that the opener is only prose.
    pub(super) fn close<'a>(&mut self, input: Input<'a>, registry: &Registry) -> Decided<Option<Marker<'a>>> {
        if self.shape == Shape::Absent {
            return Ok(Some(self.marker(input, self.opener_end, self.opener_end)));
        }
        let bytes = input.bytes();
        while let Some(found) = memchr2(b'[', b'\n', &bytes[self.searched..]) {
            let at = self.searched + found;
            self.searched = at;
            if bytes[at] == b'\n' {
                let next = input.skip(at, |byte| byte.is_ascii_whitespace())?;
                if !self.runs_on(input, at, next, registry)? {
                    return Ok(None);
                }
                self.searched = next;
                continue;
            }
            if let Some(tag) = Tag::read(input, at, registry)? {
                let before = last_before(bytes, at);
                if tag.kind != self.kind {
                    if before == b'\n' {
                        return Ok(None);
                    }
                } else if tag.closes {
                    // In JSON, a closer that follows anything else is in a string.
                    let in_string = self.shape == Shape::Json && !matches!(before, b'\n' | b'}' | b'`' | b'~');
                    let in_code = bytes[at - 1] == b'`' && input.byte(tag.end)? == Some(b'`');
                    if !in_string && !in_code {
                        return Ok(Some(self.marker(input, at, tag.end)));
                    }
                } else if Self::open(input, at, &tag, registry)?.is_some() {
                    return Ok(None);
                }
            }
            self.searched = at + 1;
        }
        self.searched = bytes.len();
        input.end().map(|_| None)
    }

    /// Whether the body can go on past the line feed at `line_feed`, to the text at `next`.
    fn runs_on(&self, input: Input<'_>, line_feed: usize, next: usize, registry: &Registry) -> Decided<bool> {
        let bytes = input.bytes();
        let Some(first) = input.byte(next)? else { return Ok(false) };
        Ok(match self.shape {
            Shape::OneLine => first == b'[' && Tag::read(input, next, registry)?.is_some_and(|tag| tag.closes),
            Shape::Json => !(matches!(last_before(bytes, line_feed), b'}' | b'`') && first.is_ascii_alphabetic()),
            // After an empty line, bare words are the next paragraph.
            Shape::Options if bytes[line_feed + 1..next].contains(&b'\n') && bullet_end(input, next)?.is_none() => {
                let stop = input.skip(next, |byte| !matches!(byte, b'=' | b'[' | b'\n'))?;
                matches!(input.byte(stop)?, Some(b'=')) || first == b'['
            }
            _ => true,
        })
    }

    fn marker<'a>(&self, input: Input<'a>, body_end: usize, length: usize) -> Marker<'a> {
        let header_end = self.opener_end - 1;
        Marker {
            kind: self.kind,
            header: &input.text[header_end - self.header_length..header_end],
            body: input.text[self.opener_end..body_end].trim_ascii(),
            length,
        }
    }
}

/// Tells a header from other words in brackets, such as `[Choice of venue]` or `[form:submit trip]`.
fn header_fits(tag: &Tag<'_>) -> bool {
    let has_colon = tag.header.trim_ascii_start().starts_with(':');
    match tag.kind {
        Kind::Plugin(_) => true,
        Kind::Choice | Kind::Followups => has_colon || Header::read(tag.header).other_words == 0,
        Kind::Form => Header::read(tag.header).other_words == 0,
        Kind::Task | Kind::Config => {
            let header = Header::read(tag.header);
            header.other_words == 0 && if has_colon { header.name().is_some() } else { header.id().is_some() }
        }
    }
}

/// Whether an object, a comment or a fence starts at `at`.
fn starts_json(input: Input<'_>, at: usize) -> Decided<bool> {
    Ok(match input.byte(at)? {
        Some(b'{') => true,
        Some(b'/') => matches!(input.byte(at + 1)?, Some(b'/' | b'*')),
        Some(mark @ (b'`' | b'~')) => input.byte(at + 1)? == Some(mark),
        _ => false,
    })
}

/// Whether the line holds one option from `at` on. In `a=A b=B` there is no telling where the first label ends.
fn starts_option(input: Input<'_>, at: usize) -> Decided<bool> {
    let word_end = input.skip(at, |byte| !byte.is_ascii_whitespace() && !matches!(byte, b'=' | b'['))?;
    let equals = input.skip_spaces(word_end)?;
    if input.byte(equals)? != Some(b'=') {
        return Ok(false);
    }
    let label_end = input.skip(equals + 1, |byte| !matches!(byte, b'=' | b'[' | b'\n'))?;
    Ok(input.byte(label_end)? != Some(b'='))
}

/// The last byte before `at` that is not a space. The opener's `]` is always there.
fn last_before(bytes: &[u8], at: usize) -> u8 {
    bytes[..at].iter().rev().copied().find(|&byte| !is_space(byte)).unwrap_or(b']')
}
