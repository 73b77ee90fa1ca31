//! Reads a block of code as generated UI while it grows: a spec, patches, or a spec and then patches.

use super::json::Json;
use super::outline::{Outline, Verdict};
use crate::limits::Limits;
use crate::ui::{Document, Spec, max_bytes};

/// A partial spec is drawn again once its text has grown by this share. All drawings together then cost a fixed
/// multiple of the last, and a spec of everyday size is still drawn at every element.
const REDRAW_SHARE: usize = 16;

#[derive(Debug)]
pub(super) struct Draft {
    limits: Limits,
    outline: Outline,
    read: usize,
    /// Where the current top-level value starts.
    start: usize,
    /// What the finished top-level values make.
    document: Option<Document>,
    /// The end of the last part that is worth drawing, and the nesting there.
    mark: (usize, Outline),
    next_drawing: usize,
    drawn: Option<Spec>,
}

impl Draft {
    /// Whether a block in this language may hold generated UI.
    pub(super) fn suits(language: Option<&str>) -> bool {
        let known = ["json", "jsonl", "json5", "jsonc", "ndjson"];
        language.is_none_or(|language| known.iter().any(|known| known.eq_ignore_ascii_case(language)))
    }

    pub(super) fn new(limits: &Limits) -> Self {
        let outline = Outline::default();
        let limits = limits.clone();
        Self { limits, outline, read: 0, start: 0, document: None, mark: (0, outline), next_drawing: 1, drawn: None }
    }

    /// Whether a placeholder should say that more is coming.
    pub(super) fn is_promising(&self) -> bool {
        self.outline.promising
    }

    /// Reads what is new in the block's `text`. Gives `None` once the block can only be code.
    pub(super) fn catch_up(&mut self, text: &str) -> Option<()> {
        if text.len() > max_bytes(&self.limits) {
            return None;
        }
        for (at, byte) in (self.read..).zip(&text.as_bytes()[self.read..]) {
            let before = self.outline.depth;
            self.outline.read(*byte);
            if self.outline.broken || self.outline.verdict == Verdict::Ordinary {
                return None;
            }
            let depth = self.outline.depth;
            if before == 0 {
                self.start = at;
            } else if depth == 0 {
                let (source, first) = (&text[self.start..=at], self.document.is_none());
                let value = Json::read(source)?.into();
                self.document.get_or_insert_default().take(value, source.len(), first, &self.limits)?;
            }
            if depth < before && (depth == 0 || self.document.is_none()) {
                self.mark = (at + 1, self.outline);
            }
        }
        self.read = text.len();
        Some(())
    }

    /// What can be drawn now, if that is due and differs from last time.
    pub(super) fn redraw(&mut self, text: &str) -> Option<Spec> {
        let (end, outline) = self.mark;
        if end < self.next_drawing || outline.verdict != Verdict::Ui {
            return None;
        }
        self.next_drawing = end + 1 + end / REDRAW_SHARE;
        let spec = match &self.document {
            Some(document) => document.partial(&self.limits)?,
            None => {
                let mut closed = text[self.start..end].to_owned();
                closed.extend(outline.closers());
                let mut document = Document::default();
                document.take(Json::read(&closed)?.into(), closed.len(), true, &self.limits)?;
                document.partial(&self.limits)?
            }
        };
        (self.drawn.as_ref() != Some(&spec)).then(|| self.drawn.insert(spec).clone())
    }

    /// The spec that the block's whole `text` gives, if it is a valid one.
    pub(super) fn finish(mut self, text: &str) -> Option<Spec> {
        self.catch_up(text)?;
        self.document.filter(|_| self.outline.depth == 0)?.finish(&self.limits)
    }
}
