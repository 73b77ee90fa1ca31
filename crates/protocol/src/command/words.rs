//! Splits a command's text into words, with quotes to group and `name=value`.

use std::borrow::Cow;
use std::ops::Range;

use super::Argument;
use crate::composer::{CLOSING_PUNCTUATION, is_space};

/// Phones and word processors swap quotes for their curly kin, so any of a family closes any other.
const QUOTES: [&[char]; 3] = [&['"', '“', '”', '„'], &['\'', '‘', '’'], &['«', '»']];

pub(super) struct Word<'a> {
    /// Its place among the words.
    index: usize,
    /// Where it stands in the text, with its quotes and without its `name=`.
    span: Range<usize>,
    /// The word, without its quotes.
    pub(super) text: Cow<'a, str>,
    pub(super) quoted: bool,
    /// The argument that it names, by position.
    pub(super) names: Option<usize>,
}

/// Names are typed in any case, and with either `-` or `_`.
pub(super) fn same_name(a: &str, b: &str) -> bool {
    let fold = |byte: u8| if byte == b'_' { b'-' } else { byte.to_ascii_lowercase() };
    a.len() == b.len() && a.bytes().map(fold).eq(b.bytes().map(fold))
}

/// The words of a command's text. Quotes group them.
pub fn split_words(text: &str) -> Vec<String> {
    split(text, &[]).into_iter().map(|word| word.text.into_owned()).collect()
}

pub(super) fn split<'a>(text: &'a str, arguments: &[Argument]) -> Vec<Word<'a>> {
    let mut words = Vec::new();
    // Once a quote has no closer, no later one of its family has, which keeps this linear.
    let mut unclosed = [false; QUOTES.len()];
    let mut at = 0;
    while let Some(gap) = text[at..].find(|c| !is_space(c)) {
        let mut start = at + gap;
        let mut end = text[start..].find(is_space).map_or(text.len(), |length| start + length);
        let names = text[start..end].split_once('=').and_then(|(name, _)| {
            let bare = name.strip_prefix("--").unwrap_or(name);
            let position = arguments.iter().position(|argument| same_name(&argument.field.name, bare))?;
            start += name.len() + 1;
            Some(position)
        });
        let mut inside = None;
        if let Some(family) =
            QUOTES.iter().position(|quotes| text[start..].starts_with(*quotes)).filter(|&f| !unclosed[f])
        {
            match unquote(&text[start..], QUOTES[family]) {
                Some((content, length)) => (inside, end) = (Some(content), start + length),
                None => unclosed[family] = true,
            }
        }
        let quoted = inside.is_some();
        let word = inside.unwrap_or(Cow::Borrowed(&text[start..end]));
        words.push(Word { index: words.len(), span: start..end, text: word, quoted, names });
        at = end;
    }
    words
}

/// What stands between the opening quote and one that ends a word, and the length of it all.
fn unquote<'a>(text: &'a str, quotes: &[char]) -> Option<(Cow<'a, str>, usize)> {
    let body = text.strip_prefix(quotes)?;
    body.match_indices(quotes).find_map(|(at, _)| {
        let (content, after) = (&body[..at], body[at..].strip_prefix(quotes)?);
        let after = after.strip_prefix(CLOSING_PUNCTUATION).unwrap_or(after);
        if content.ends_with('\\') || !after.chars().next().is_none_or(is_space) {
            return None;
        }
        let escaped = format!("\\{}", quotes[0]);
        let content =
            if content.contains(&escaped) { content.replace(&escaped, &escaped[1..]).into() } else { content.into() };
        Some((content, text.len() - after.len()))
    })
}

/// The words as they were typed, with the white space and the quotes between them.
pub(super) fn as_typed(text: &str, words: &[Word<'_>]) -> String {
    let runs = words.chunk_by(|a, b| a.index + 1 == b.index && b.names.is_none());
    runs.map(|run| &text[run[0].span.start..run[run.len() - 1].span.end]).collect::<Vec<_>>().join(" ")
}

/// The words as one value. Quotes around the whole of it are dropped.
pub(super) fn as_value(text: &str, words: &[Word<'_>]) -> String {
    match words {
        [word] => word.text.to_string(),
        words => as_typed(text, words),
    }
}
