//! Builders, for authors who make segments in code. None of them fails: [`Segment::check`] says what is wrong.

use jiff::civil::{Date, Time};
use serde_json::{Number, Value};

use super::{
    Bound, Choice, Code, Config, Field, FieldType, Followup, FollowupKind, Followups, Form, MAX_TASK_TITLE, Note, Pick,
    PluginWidget, Segment, Task, Text, is_blank,
};

fn unless_blank(text: impl Into<String>) -> Option<String> {
    Some(text.into()).filter(|text| !is_blank(text))
}

impl Segment {
    /// Markdown. Pass what others wrote through [`escape_markdown`](super::escape_markdown) first.
    pub fn text(markdown: impl Into<String>) -> Self {
        Self::Text(Text { text: markdown.into(), plain: false })
    }

    /// Text that is shown exactly as written.
    pub fn plain(text: impl Into<String>) -> Self {
        Self::Text(Text { text: text.into(), plain: true })
    }

    /// A block of code.
    pub fn code(text: impl Into<String>, language: Option<&str>) -> Self {
        Self::Code(Code { text: text.into(), language: language.map(str::trim).and_then(unless_blank) })
    }

    /// A remark in place of a widget that would not work here.
    pub fn note(text: impl Into<String>) -> Self {
        Self::Note(Note { text: text.into() })
    }
}

macro_rules! segment_from {
    ($($variant:ident($widget:ty)),*) => {$(
        impl From<$widget> for Segment {
            fn from(widget: $widget) -> Self {
                Self::$variant(widget)
            }
        }
    )*};
}

segment_from! {
    Text(Text), Code(Code), Choice(Choice), Followups(Followups), Form(Form), Task(Task), Config(Config), Note(Note),
    Plugin(PluginWidget)
}

impl From<&str> for Segment {
    fn from(markdown: &str) -> Self {
        Self::text(markdown)
    }
}

impl From<String> for Segment {
    fn from(markdown: String) -> Self {
        Self::text(markdown)
    }
}

impl Pick {
    /// An option that shows `label` and answers with `value`.
    pub fn new(value: impl Into<String>, label: impl Into<String>) -> Self {
        Self { value: value.into(), label: label.into() }
    }
}

impl Choice {
    /// A question about `scope`, which comes back with the answer.
    pub fn new(scope: impl Into<String>) -> Self {
        Self { scope: unless_blank(scope), ..Self::default() }
    }

    /// Names this question. The name comes back with the answer.
    pub fn id(self, id: impl Into<String>) -> Self {
        Self { id: unless_blank(id), ..self }
    }

    /// Adds an option.
    pub fn option(mut self, value: impl Into<String>, label: impl Into<String>) -> Self {
        self.options.push(Pick::new(value, label));
        self
    }

    /// Lets the person type an answer of their own.
    pub fn allow_custom(self) -> Self {
        Self { allow_custom: true, ..self }
    }
}

impl Followups {
    /// An empty set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the set.
    pub fn id(self, id: impl Into<String>) -> Self {
        Self { id: unless_blank(id), ..self }
    }

    /// Adds a suggestion that sends `payload` as a message.
    pub fn reply(self, payload: impl Into<String>, label: impl Into<String>) -> Self {
        self.with(FollowupKind::Reply, payload.into(), label.into())
    }

    /// Adds a suggestion that opens an in-app path or a view id.
    pub fn navigate(self, target: impl Into<String>, label: impl Into<String>) -> Self {
        self.with(FollowupKind::Navigate, target.into(), label.into())
    }

    /// Adds a suggestion that puts `payload` in the composer.
    pub fn prompt(self, payload: impl Into<String>, label: impl Into<String>) -> Self {
        self.with(FollowupKind::Prompt, payload.into(), label.into())
    }

    fn with(mut self, kind: FollowupKind, payload: String, label: String) -> Self {
        self.options.push(Followup { kind, payload, label });
        self
    }
}

impl Form {
    /// The words on the submit button, unless the author gives others.
    pub const SUBMIT_LABEL: &str = "Submit";

    /// A form with no fields yet. An empty `title` gives it no heading.
    pub fn new(title: impl Into<String>) -> Self {
        Self {
            key: None,
            id: None,
            title: unless_blank(title),
            description: None,
            submit_label: Self::SUBMIT_LABEL.into(),
            fields: Vec::new(),
        }
    }

    /// Names this form. The name comes back with the answer.
    pub fn id(self, id: impl Into<String>) -> Self {
        Self { id: unless_blank(id), ..self }
    }

    /// Sets the plain text under the heading.
    pub fn description(self, description: impl Into<String>) -> Self {
        Self { description: unless_blank(description), ..self }
    }

    /// Sets the words on the submit button.
    pub fn submit_label(self, label: impl Into<String>) -> Self {
        Self { submit_label: label.into(), ..self }
    }

    /// Adds a field.
    pub fn field(mut self, field: Field) -> Self {
        self.fields.push(field);
        self
    }
}

impl Field {
    /// An optional field, whose value is under `name` in the answer.
    pub fn new(name: impl Into<String>, kind: FieldType) -> Self {
        Self { name: name.into(), kind, ..Default::default() }
    }

    /// Sets what the person sees instead of the name.
    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: unless_blank(label), ..self }
    }

    /// Sets the plain text under the field.
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: unless_blank(help), ..self }
    }

    /// Sets the example shown while it is empty.
    pub fn placeholder(self, placeholder: impl Into<String>) -> Self {
        Self { placeholder: unless_blank(placeholder), ..self }
    }

    /// Makes it need a value.
    pub fn required(self) -> Self {
        Self { required: true, ..self }
    }

    /// Prefills it. `None` leaves it empty.
    pub fn default_value(self, value: impl Into<Value>) -> Self {
        Self { default: Some(value.into()).filter(|value| !value.is_null()), ..self }
    }

    /// Sets the least number, date or time, or the fewest characters or picks.
    pub fn min(self, bound: impl Into<Bound>) -> Self {
        Self { min: Some(bound.into()), ..self }
    }

    /// Sets the greatest number, date or time, or the most characters or picks.
    pub fn max(self, bound: impl Into<Bound>) -> Self {
        Self { max: Some(bound.into()), ..self }
    }

    /// Makes a number field take whole numbers only.
    pub fn integer(self) -> Self {
        Self { integer: true, ..self }
    }

    /// Adds an option to a select or multi-select.
    pub fn option(mut self, value: impl Into<String>, label: impl Into<String>) -> Self {
        self.options.push(Pick::new(value, label));
        self
    }

    /// Adds a type that an upload may have, such as `application/pdf` or `image/*`.
    pub fn mime_type(mut self, mime_type: impl Into<String>) -> Self {
        self.mime_types.push(mime_type.into());
        self
    }

    /// Sets the largest upload.
    pub fn max_bytes(self, bytes: u64) -> Self {
        Self { max_bytes: Some(bytes), ..self }
    }
}

impl Bound {
    /// The word for the moment of the answer.
    pub const NOW: &str = "now";
}

macro_rules! bound_from {
    ($($whole:ty),*) => {$(
        impl From<$whole> for Bound {
            fn from(number: $whole) -> Self {
                Self::Number(number.into())
            }
        }
    )*};
}

bound_from!(i8, i16, i32, i64, u8, u16, u32, u64, usize, Number);

impl From<f64> for Bound {
    /// An infinity or NaN gives a bound that [`Segment::check`] refuses.
    fn from(number: f64) -> Self {
        Number::from_f64(number).map_or_else(|| Self::Moment(number.to_string()), Self::Number)
    }
}

impl From<&str> for Bound {
    fn from(moment: &str) -> Self {
        Self::Moment(moment.into())
    }
}

impl From<String> for Bound {
    fn from(moment: String) -> Self {
        Self::Moment(moment)
    }
}

impl From<Date> for Bound {
    fn from(date: Date) -> Self {
        Self::Moment(date.to_string())
    }
}

impl From<Time> for Bound {
    fn from(time: Time) -> Self {
        Self::Moment(time.strftime("%H:%M").to_string())
    }
}

impl Task {
    /// A card for the child entity `thread_id`. A long title is cut, and then ends in an ellipsis.
    pub fn new(thread_id: impl Into<String>, title: impl Into<String>) -> Self {
        let mut title = title.into();
        let mut tail = title.char_indices().skip(MAX_TASK_TITLE - 1);
        if let (Some((last, _)), Some(_)) = (tail.next(), tail.next()) {
            title.replace_range(last.., "…");
        }
        Self { thread_id: thread_id.into(), title, entity: None }
    }
}

impl Config {
    /// The settings card of a plugin.
    pub fn new(plugin_id: impl Into<String>) -> Self {
        Self { plugin_id: plugin_id.into() }
    }
}
