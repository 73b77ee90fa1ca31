//! Every type of element and its props. The checker, the model's guide and the renderer's types all read this table.

use Shape::{Flag, Labels, Message, Name, Number, Options, Rows, Series, Text, Tone, UpTo};

pub(super) const TONES: [&str; 5] = ["neutral", "info", "success", "warning", "danger"];

pub(super) struct Kind {
    pub(super) name: &'static str,
    pub(super) has_children: bool,
    pub(super) props: &'static [Prop],
}

pub(super) struct Prop {
    pub(super) name: &'static str,
    pub(super) shape: Shape,
    pub(super) required: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    /// A string, or a number to show as one.
    Text,
    Number,
    Flag,
    /// A whole number from 1 to this.
    UpTo(u8),
    /// One of [`TONES`].
    Tone,
    /// A name in the state.
    Name,
    /// Text in which `{{name}}` stands for a value in the state.
    Message,
    /// At most this many texts.
    Labels(usize),
    /// Distinct texts.
    Options,
    /// Lists of cells, none longer than the element's `columns`.
    Rows,
    /// `{name, values}` objects, with no more values than the element has `labels`.
    Series,
}

const fn needs(name: &'static str, shape: Shape) -> Prop {
    Prop { name, shape, required: true }
}

const fn may(name: &'static str, shape: Shape) -> Prop {
    Prop { name, shape, required: false }
}

const fn parent(name: &'static str, props: &'static [Prop]) -> Kind {
    Kind { name, has_children: true, props }
}

const fn leaf(name: &'static str, props: &'static [Prop]) -> Kind {
    Kind { name, has_children: false, props }
}

const LABEL: Prop = needs("label", Text);
const BIND: Prop = needs("bind", Name);
const TITLE: Prop = may("title", Text);
const TONE: Prop = may("tone", Tone);
const REQUIRED: Prop = may("required", Flag);
const POINTS: Prop = needs("labels", Labels(1000));

pub(super) const KINDS: &[Kind] = &[
    parent("stack", &[]),
    parent("row", &[]),
    parent("grid", &[may("columns", UpTo(6))]),
    parent("card", &[TITLE, may("description", Text)]),
    parent("tabs", &[needs("labels", Labels(12))]),
    leaf("divider", &[]),
    leaf("heading", &[needs("text", Text), may("level", UpTo(3))]),
    leaf("text", &[needs("text", Text), may("muted", Flag)]),
    leaf("badge", &[needs("text", Text), TONE]),
    leaf("callout", &[needs("text", Text), TITLE, TONE]),
    leaf("progress", &[LABEL, needs("value", Number), may("max", Number), TONE]),
    leaf("metric", &[LABEL, needs("value", Text), may("change", Text), TONE]),
    leaf("table", &[needs("columns", Labels(20)), needs("rows", Rows), TITLE]),
    leaf("bar_chart", &[POINTS, needs("series", Series), TITLE, may("unit", Text), may("stacked", Flag)]),
    leaf("line_chart", &[POINTS, needs("series", Series), TITLE, may("unit", Text)]),
    leaf("text_input", &[LABEL, BIND, may("placeholder", Text), may("multiline", Flag), REQUIRED]),
    leaf("number_input", &[LABEL, BIND, may("min", Number), may("max", Number), REQUIRED]),
    leaf("select", &[LABEL, BIND, needs("options", Options), REQUIRED]),
    leaf("checkbox", &[LABEL, BIND]),
    leaf("button", &[LABEL, needs("message", Message), may("primary", Flag)]),
];
