//! The segments so far, and how much of them has been handed out as pieces.

use std::mem;

use super::draft::Draft;
use crate::limits::Limits;
use crate::rows::Piece;
use crate::ui::{Spec, Ui};
use crate::widgets::{Code, Segment, is_blank};

#[derive(Debug, Default)]
pub(super) struct Output {
    segments: Vec<Segment>,
    /// Whether the last segment is a block of code that has not been closed.
    in_code: bool,
    /// Present while that block may be generated UI. Its text is not handed out meanwhile.
    draft: Option<Box<Draft>>,
    /// White space that becomes part of a segment only if prose follows it.
    gap: String,
    /// How many segments have been handed out, at least in part.
    taken_segments: usize,
    /// How many bytes of the last of those.
    taken_bytes: usize,
}

impl Output {
    /// Adds to the open block of code, or else to the prose.
    pub(super) fn append(&mut self, more: &str) {
        match self.segments.last_mut() {
            Some(Segment::Text(text)) => text.text.push_str(more),
            Some(Segment::Code(code)) if self.in_code => code.text.push_str(more),
            _ if is_blank(more) => self.gap.push_str(more),
            _ => self.segments.push(Segment::text(mem::take(&mut self.gap) + more)),
        }
    }

    /// Adds a widget, or the start of a block of code.
    pub(super) fn push(&mut self, segment: Segment) {
        self.gap.clear();
        self.in_code = matches!(segment, Segment::Code(_));
        self.segments.push(segment);
    }

    /// Reads the block of code that has just started as generated UI, if its language allows.
    pub(super) fn try_as_ui(&mut self, limits: &Limits) {
        if matches!(self.segments.last(), Some(Segment::Code(code)) if Draft::suits(code.language.as_deref())) {
            self.draft = Some(Box::new(Draft::new(limits)));
        }
    }

    pub(super) fn expects_ui(&self) -> bool {
        self.draft.as_ref().is_some_and(|draft| draft.is_promising())
    }

    pub(super) fn end_code(&mut self) {
        self.in_code = false;
        if let (Some(draft), Some(block)) = (self.draft.take(), self.segments.last_mut())
            && let Some(spec) = draft.finish(growable_text(block))
        {
            *block = proposal(spec);
        }
    }

    fn redraw(&mut self) -> Option<Spec> {
        let (draft, text) = (self.draft.as_mut()?, growable_text(self.segments.last()?));
        if draft.catch_up(text).is_none() {
            self.draft = None;
            return None;
        }
        draft.redraw(text)
    }

    pub(super) fn take_pieces(&mut self) -> Vec<Piece> {
        let drawing = self.redraw();
        let certain = &self.segments[..self.segments.len() - usize::from(self.draft.is_some())];
        let mut pieces = Vec::new();
        if let Some(index) = self.taken_segments.checked_sub(1) {
            let segment = &self.segments[index];
            let more = &growable_text(segment)[self.taken_bytes..];
            if !more.is_empty() {
                let segment = match segment {
                    Segment::Code(_) => Code { text: more.into(), language: None }.into(),
                    _ => Segment::text(more),
                };
                pieces.push(Piece { index: index as u32, segment });
            }
        }
        let fresh = certain.iter().enumerate().skip(self.taken_segments);
        pieces.extend(fresh.map(|(index, segment)| Piece { index: index as u32, segment: segment.clone() }));
        if let Some(spec) = drawing {
            pieces.push(Piece { index: certain.len() as u32, segment: proposal(spec) });
        }
        self.taken_segments = certain.len();
        self.taken_bytes = certain.last().map_or(0, |last| growable_text(last).len());
        pieces
    }

    pub(super) fn into_segments(mut self) -> Vec<Segment> {
        self.end_code();
        if self.segments.is_empty() && !self.gap.is_empty() { vec![Segment::text(self.gap)] } else { self.segments }
    }
}

fn proposal(spec: Spec) -> Segment {
    Segment::Ui(Ui { spec, proposed: true })
}

fn growable_text(segment: &Segment) -> &str {
    match segment {
        Segment::Text(text) => &text.text,
        Segment::Code(code) => &code.text,
        _ => "",
    }
}
