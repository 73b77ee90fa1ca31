//! Texts in which `{name}` stands for a value. It is one pass, so a brace in a value stays text.

use antiphon_protocol::widgets::escape_markdown;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const MAX_NAME_BYTES: usize = 64;
/// Past this, a value is left out. One long answer could otherwise be repeated until the memory is full.
const MAX_FILLED_BYTES: usize = 4 << 20;
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-');

/// Where a variable stands in Markdown.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Spot {
    Prose,
    Address,
    /// No escape works there.
    Code,
}

pub(super) enum Piece<'a> {
    Text(&'a str),
    Variable(&'a str, Spot),
}

/// `{{` and `}}` are braces, and so is one that holds no name.
pub(super) fn pieces(template: &str) -> Vec<Piece<'_>> {
    let (mut pieces, mut rest, mut markdown) = (Vec::new(), template, Markdown::default());
    while let Some(at) = rest.find(['{', '}']) {
        let (before, brace, after) = (&rest[..at], &rest[at..=at], &rest[at + 1..]);
        markdown.pass(before);
        pieces.push(Piece::Text(before));
        let is_name_part = |c: char| c.is_alphanumeric() || "_-. ".contains(c);
        let (name, tail) = after.split_at(after.find(|c| !is_name_part(c)).unwrap_or(after.len()));
        if brace == "{" && tail.starts_with('}') && (1..=MAX_NAME_BYTES).contains(&name.trim().len()) {
            pieces.push(Piece::Variable(name.trim(), markdown.spot()));
            rest = &tail[1..];
        } else {
            pieces.push(Piece::Text(brace));
            rest = after.strip_prefix(brace).unwrap_or(after);
        }
    }
    pieces.push(Piece::Text(rest));
    pieces
}

/// The template as Markdown, in which each value shows as it was typed.
pub(super) fn markdown(template: &str, value_of: impl Fn(&str) -> String) -> String {
    fill(template, |name, spot| match spot {
        Spot::Address => utf8_percent_encode(&value_of(name), ENCODED).to_string(),
        // Two spaces keep a line break.
        Spot::Prose | Spot::Code => escape_markdown(value_of(name).trim()).replace('\n', "  \n"),
    })
}

/// The template for a place that has no markup.
pub(super) fn plain(template: &str, value_of: impl Fn(&str) -> String) -> String {
    fill(template, |name, _| value_of(name))
}

fn fill(template: &str, write: impl Fn(&str, Spot) -> String) -> String {
    let mut text = String::new();
    for piece in pieces(template.trim()) {
        match piece {
            Piece::Text(literal) => text.push_str(literal),
            Piece::Variable(..) if text.len() > MAX_FILLED_BYTES => text.push('…'),
            Piece::Variable(name, spot) => text.push_str(&write(name, spot)),
        }
    }
    text
}

/// As much of the author's Markdown as decides how a value is escaped.
#[derive(Default)]
struct Markdown {
    /// The run of backticks or tildes that opened the code.
    fence: Option<(u8, usize)>,
    in_address: bool,
}

impl Markdown {
    fn pass(&mut self, text: &str) {
        let (bytes, mut at) = (text.as_bytes(), 0);
        while let Some(&byte) = bytes.get(at) {
            let is_mark = matches!(byte, b'`' | b'~');
            let run = if is_mark { bytes[at..].iter().take_while(|it| **it == byte).count() } else { 1 };
            match (byte, self.fence) {
                (b'\\', None) => at += 1,
                (_, None) if byte == b'`' || run >= 3 => self.fence = Some((byte, run)),
                (_, Some(fence)) if fence == (byte, run) => self.fence = None,
                (b' ' | b'\t' | b'\n' | b')' | b'>', _) => self.in_address = false,
                _ => self.in_address |= bytes[at..].starts_with(b"](") || bytes[at..].starts_with(b"://"),
            }
            at += run;
        }
    }

    fn spot(&self) -> Spot {
        match (self.fence, self.in_address) {
            (Some(_), _) => Spot::Code,
            (None, true) => Spot::Address,
            (None, false) => Spot::Prose,
        }
    }
}
