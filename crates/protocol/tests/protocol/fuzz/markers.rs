//! Any text as a model's reply.

use std::sync::Arc;

use antiphon_protocol::limits::Limits;
use antiphon_protocol::marker::{self, InlineKind, Parser, Registry};
use antiphon_protocol::people::Role;
use antiphon_protocol::widgets::{Segment, apply_pieces, escape_markdown};
use serde_json::{Value, json};

use super::{assert_storable, letters};

pub(crate) fn check(text: &str) {
    let registry = with_plugins();
    let segments = parse_with(text, &registry);
    let (front, back) = text.split_at(text.floor_char_boundary(text.len() / 2));
    assert_eq!(stream([front, back], &registry), segments);
    assert_nothing_is_lost(text, &segments);
    for segment in &segments {
        assert_sound(segment, &registry);
    }
    let for_member = marker::parse_for(Role::Member, text, &registry);
    assert!(!for_member.iter().any(|segment| matches!(segment, Segment::Ui(_))));
    let quoted = format!("{}.", escape_markdown(text));
    assert_eq!(marker::parse(&quoted, &registry), [Segment::text(&quoted)]);
}

/// It is valid, can be stored, and comes back from its own marker text.
pub(super) fn assert_sound(segment: &Segment, registry: &Registry) {
    assert_eq!(segment.check(&Limits::default()), Ok(()), "{segment:?}");
    assert_storable(segment);
    if !matches!(segment, Segment::Text(_) | Segment::Plugin(_)) {
        let written = marker::serialize(segment);
        assert_eq!(marker::parse(&written, registry), std::slice::from_ref(segment), "{written}");
    }
}

fn assert_nothing_is_lost(text: &str, segments: &[Segment]) {
    let (mut rest, mut kept, mut has_widget) = (text, String::new(), false);
    for segment in segments {
        match segment {
            Segment::Text(prose) => {
                rest = rest.split_once(&prose.text).expect("prose is in the source, in order").1;
                kept.push_str(&prose.text);
            }
            Segment::Code(code) => kept.extend([code.language.as_deref().unwrap_or_default(), &code.text]),
            _ => has_widget = true,
        }
    }
    let is_json =
        |segment: &Segment| matches!(segment, Segment::Code(code) if code.language.as_deref() == Some("json"));
    match segments {
        [Segment::Text(only)] => assert_eq!(only.text, text),
        // JSON without a fence gains its language.
        _ if !has_widget && segments.iter().any(is_json) => {
            let without_json = |text: &str| letters(text).replace(['j', 's', 'o', 'n'], "");
            assert_eq!(without_json(&kept), without_json(text));
        }
        _ if !has_widget => assert_eq!(letters(&kept), letters(text)),
        _ => {
            let before = text.split(['[', '{', '`', '~']).next().unwrap();
            let after = text.rsplit([']', '{', '}', '`', '~']).next().unwrap();
            assert!(letters(&kept).starts_with(&letters(before)), "the words before the first widget are kept");
            let ends_in_ui = matches!(segments.last(), Some(Segment::Ui(_)));
            assert!(ends_in_ui || letters(&kept).ends_with(&letters(after)), "the words after the last are kept");
        }
    }
}

/// Streams the chunks, checking after each that what was handed out is a prefix of the result.
pub(crate) fn stream<'a>(chunks: impl IntoIterator<Item = &'a str>, registry: &Registry) -> Vec<Segment> {
    let mut parser = Parser::new(Arc::new(registry.clone()));
    let mut pieces = Vec::new();
    for chunk in chunks {
        parser.push(chunk);
        let taken = parser.take_pieces();
        assert!(taken.is_sorted_by(|a, b| a.index < b.index), "not coalesced: {taken:?}");
        pieces.extend(taken);
    }
    let result = parser.finish();
    let mut shown = Vec::new();
    for piece in pieces {
        let index = piece.index as usize;
        assert!(index + 1 == shown.len() || index == shown.len());
        assert!(index == 0 || shown[index - 1] == result[index - 1]);
        apply_pieces(&mut shown, [piece]);
        match (&shown[index], &result[index]) {
            (Segment::Text(part), Segment::Text(whole)) => assert!(whole.text.starts_with(&part.text)),
            (Segment::Code(part), Segment::Code(whole)) => {
                assert!(whole.text.starts_with(&part.text) && whole.language == part.language);
            }
            // A drawing is always valid, and is replaced by the finished UI or by code.
            (drawing @ Segment::Ui(_), Segment::Ui(_) | Segment::Code(_)) => drawing.check(&Limits::default()).unwrap(),
            (shown, whole) => assert_eq!(shown, whole),
        }
    }
    result
}

pub(crate) fn characters(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(|_| true)
}

/// Parses whole, and checks that one character at a time gives the same.
pub(crate) fn parse_with(text: &str, registry: &Registry) -> Vec<Segment> {
    let whole = marker::parse(text, registry);
    assert_eq!(stream(characters(text), registry), whole, "{text:?}");
    whole
}

/// A plugin's kind, by its name and whether it has a body.
pub(crate) struct Echo(pub(crate) &'static str, pub(crate) bool);

impl InlineKind for Echo {
    fn name(&self) -> &str {
        self.0
    }

    fn has_body(&self) -> bool {
        self.1
    }

    fn parse(&self, header: &str, body: &str) -> Option<(Value, String)> {
        (header != "bad").then(|| (json!([header, body]), "fallback".into()))
    }
}

pub(crate) fn with_plugins() -> Registry {
    let mut registry = Registry::default();
    registry.register(Arc::new(Echo("poll", true))).unwrap();
    registry.register(Arc::new(Echo("map", false))).unwrap();
    registry
}
