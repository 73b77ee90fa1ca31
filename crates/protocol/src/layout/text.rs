//! Styled text as a flat list of runs, so that any cut of it is valid.

use std::borrow::Cow;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::is_false;

/// How a run looks. Code is never also bold, italic, struck or a link, and a block is never quoted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Style {
    /// Bold.
    #[serde(skip_serializing_if = "is_false")]
    pub bold: bool,
    /// Italic.
    #[serde(skip_serializing_if = "is_false")]
    pub italic: bool,
    /// Struck through.
    #[serde(skip_serializing_if = "is_false")]
    pub strike: bool,
    /// Inline code.
    #[serde(skip_serializing_if = "is_false")]
    pub code: bool,
    /// Part of a quotation, which is made of whole lines.
    #[serde(skip_serializing_if = "is_false")]
    pub quote: bool,
    /// The `http` or `https` address that it leads to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
    /// A block of code on lines of its own, with its language or else an empty string.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block: Option<String>,
}

/// Text of one style.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Run {
    /// Exactly what is shown. It is never empty.
    pub text: String,
    /// How it looks.
    #[serde(flatten)]
    pub style: Style,
}

/// Styled text. Neighbouring runs differ in style.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RichText(Vec<Run>);

impl RichText {
    /// Text that is shown exactly as written.
    pub fn plain(text: impl AsRef<str>) -> Self {
        Self::styled(text, Style::default())
    }

    /// Bold text.
    pub fn bold(text: impl AsRef<str>) -> Self {
        Self::styled(text, Style { bold: true, ..Style::default() })
    }

    /// Italic text.
    pub fn italic(text: impl AsRef<str>) -> Self {
        Self::styled(text, Style { italic: true, ..Style::default() })
    }

    /// Inline code.
    pub fn code(text: impl AsRef<str>) -> Self {
        Self::styled(text, Style { code: true, ..Style::default() })
    }

    /// A block of code. `info` is what followed its opening fence.
    pub fn block(text: &str, info: &str) -> Self {
        let is_name = |c: char| c.is_ascii_alphanumeric() || "+#-_.".contains(c);
        let language = info.trim().chars().take_while(|c| is_name(*c)).take(32).collect();
        Self::styled(text.trim_matches(['\n', '\r']), Style { block: Some(language), ..Style::default() })
    }

    /// Text of one style.
    pub fn styled(text: impl AsRef<str>, style: Style) -> Self {
        let mut rich = Self::default();
        rich.push(text.as_ref(), &style);
        rich
    }

    /// Its runs, in order.
    pub fn runs(&self) -> &[Run] {
        &self.0
    }

    /// Adds text at the end.
    pub fn push(&mut self, text: &str, style: &Style) {
        match self.0.last_mut() {
            _ if text.is_empty() => {}
            Some(last) if last.style == *style => last.text.push_str(text),
            _ => self.0.push(Run { text: text.to_owned(), style: style.clone() }),
        }
    }

    /// This, and then `more` on the same line.
    #[must_use]
    pub fn then(mut self, more: Self) -> Self {
        more.0.iter().for_each(|run| self.push(&run.text, &run.style));
        self
    }

    /// This, and then `more` on a new line.
    #[must_use]
    pub fn line(self, more: Self) -> Self {
        self.joined("\n", more)
    }

    /// This, and then `more` after an empty line.
    #[must_use]
    pub fn paragraph(self, more: Self) -> Self {
        self.joined("\n\n", more)
    }

    fn joined(self, gap: &str, more: Self) -> Self {
        match (self.is_blank(), more.is_blank()) {
            (_, true) => self,
            (true, false) => more,
            (false, false) => self.then(Self::plain(gap)).then(more),
        }
    }

    /// Whether it shows nothing.
    pub fn is_blank(&self) -> bool {
        self.0.iter().all(|run| run.text.trim().is_empty())
    }

    /// Its words, without their styles.
    pub fn to_plain(&self) -> String {
        self.0.iter().map(|run| run.text.as_str()).collect()
    }

    /// The part at these bytes of [`to_plain`](Self::to_plain), given where each run starts.
    pub(super) fn slice(&self, starts: &[usize], range: Range<usize>) -> Self {
        let first = starts.partition_point(|start| *start <= range.start).saturating_sub(1);
        let mut part = Self::default();
        for (run, &start) in self.0[first..].iter().zip(&starts[first..]).take_while(|(_, start)| **start < range.end) {
            let (from, to) = (range.start.saturating_sub(start), (range.end - start).min(run.text.len()));
            part.push(&run.text[from.min(to)..to], &run.style);
        }
        part
    }
}

/// The length of `text` in UTF-16 units.
pub fn utf16_len(text: &str) -> usize {
    text.chars().map(char::len_utf16).sum()
}

/// [`shorten`], cut between words where there are any.
pub fn shorten_at_word(text: &str, limit: usize) -> String {
    match shorten(text, limit) {
        Cow::Owned(cut) => cut.rsplit_once(' ').map_or_else(|| cut.clone(), |(words, _)| format!("{words}…")),
        whole => whole.into_owned(),
    }
}

/// `text`, or its start and an ellipsis, in at most `limit` UTF-16 units.
pub fn shorten(text: &str, limit: usize) -> Cow<'_, str> {
    let (mut units, mut kept) = (0, 0);
    for (at, c) in text.char_indices() {
        units += c.len_utf16();
        if units > limit {
            return format!("{}…", text[..kept].trim_end()).into();
        }
        if units < limit {
            kept = at + c.len_utf8();
        }
    }
    text.into()
}
