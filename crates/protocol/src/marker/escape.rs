//! Backslash escapes in headers, option lines and titles.
//!
//! As in Markdown, a backslash escapes only punctuation, so `C:\new` is read as written. `\u{a}` gives any character.

use std::borrow::Cow;

use memchr::memchr_iter;

use super::input::Input;

pub(super) fn unescape(text: &str) -> Cow<'_, str> {
    if !text.as_bytes().contains(&b'\\') {
        return Cow::Borrowed(text);
    }
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        let (c, length) = match after.chars().next() {
            Some(c) if c.is_ascii_punctuation() => (c, 1),
            _ => code_point(after).unwrap_or(('\\', 0)),
        };
        plain.push_str(before);
        plain.push(c);
        rest = &after[length..];
    }
    Cow::Owned(plain + rest)
}

/// The character that a leading `u{hex}` names, and the length of that name.
fn code_point(text: &str) -> Option<(char, usize)> {
    let hex = text.strip_prefix("u{")?;
    let digits = hex.bytes().take(6).take_while(u8::is_ascii_hexdigit).count();
    let c = char::from_u32(u32::from_str_radix(&hex[..digits], 16).ok()?)?;
    hex[digits..].starts_with('}').then_some((c, digits + "u{}".len()))
}

/// The offsets of each `=` that is not escaped.
pub(super) fn equals_signs(line: &str) -> impl DoubleEndedIterator<Item = usize> {
    let input = Input { text: line, complete: true };
    memchr_iter(b'=', line.as_bytes()).filter(move |&at| !input.is_escaped(at))
}

/// Writes one side of an option line, or a title.
pub(super) fn push_escaped(out: &mut String, text: &str) {
    for (at, c) in text.char_indices() {
        let at_edge = at == 0 || at + c.len_utf8() == text.len();
        if c.is_control() || (at_edge && c.is_whitespace()) {
            out.extend(c.escape_unicode());
        } else {
            if matches!(c, '\\' | '=' | '[') {
                out.push('\\');
            }
            out.push(c);
        }
    }
}

/// Writes a word of a header.
pub(super) fn push_word(out: &mut String, word: &str) {
    for c in word.chars() {
        if c.is_control() || c.is_whitespace() || matches!(c, '\\' | '=' | '[' | ']' | '"' | '\'' | ',') {
            out.extend(c.escape_unicode());
        } else {
            out.push(c);
        }
    }
}
