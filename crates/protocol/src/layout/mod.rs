//! Replies as chat platforms can show them: styled text, rows of controls and modals, within declared limits.
//!
//! Nothing here belongs to one platform. An adapter only translates these values, which already fit.

mod markdown;
mod split;
mod text;

use serde::Serialize;

pub use self::split::split;
pub use self::text::{RichText, Run, Style, shorten, shorten_at_word, utf16_len};

/// What one message of a platform can hold. Lengths are in UTF-16 units.
#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    /// The most that `measure` may give for one message.
    pub text: usize,
    /// The length of a text as the platform will count it, markup included. More text never measures less.
    pub measure: fn(&RichText) -> usize,
    /// Rows of controls. At least 5.
    pub rows: usize,
    /// Buttons in one row. At least 5.
    pub row_buttons: usize,
    /// The label of a button or an option.
    pub label: usize,
    /// The address of a link button.
    pub url: usize,
    /// Options in one select, or `None` where there are only buttons.
    pub select_options: Option<usize>,
    /// `None` where forms are asked field by field.
    pub modal: Option<ModalCapacity>,
}

/// What one modal can hold.
#[derive(Clone, Copy, Debug)]
pub struct ModalCapacity {
    /// Fields.
    pub fields: usize,
    /// The title, and each field's label.
    pub label: usize,
    /// A hint or a placeholder.
    pub hint: usize,
    /// The value of a text input.
    pub value: usize,
}

/// One message. Its text is never blank, and its links must not be previewed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Message {
    /// What it says.
    pub text: RichText,
    /// Its controls. An edit with none removes those that it had.
    pub rows: Vec<Row>,
}

impl From<RichText> for Message {
    fn from(text: RichText) -> Self {
        Self { text, rows: Vec::new() }
    }
}

/// One row of controls.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum Row {
    /// One or more buttons.
    Buttons(Vec<Button>),
    /// A menu, of which one option is picked at a time. Picking one is a tap with that option's data.
    Select {
        /// Differs from every other id and data in the message.
        id: String,
        /// Shown while it is closed.
        placeholder: String,
        /// Each option's label and data.
        options: Vec<(String, String)>,
    },
}

/// A button.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Button {
    /// Plain text, never blank.
    pub label: String,
    /// What it does.
    pub press: Press,
    /// How it looks, where the platform has looks.
    pub tone: Tone,
}

/// What a button does.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub enum Press {
    /// Comes back as a tap with this data: at most 64 bytes of ASCII, and different for each control of a message.
    Tap(String),
    /// Opens this address.
    Open(String),
}

/// How a button looks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub enum Tone {
    /// Like the others.
    #[default]
    Plain,
    /// The way forward.
    Primary,
    /// It refuses or discards.
    Danger,
}

/// One page of a form.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Modal {
    /// Comes back with its submission.
    pub data: String,
    /// Plain text.
    pub title: String,
    /// At least one.
    pub fields: Vec<ModalField>,
}

/// One field of a modal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModalField {
    /// Names its value in the submission.
    pub id: String,
    /// Plain text.
    pub label: String,
    /// What was wrong with it, or else its help.
    pub hint: Option<String>,
    /// Whether the platform should insist on a value. It is never set for a checkbox.
    pub required: bool,
    /// What it takes.
    pub input: Input,
}

/// What a field of a modal takes, with its value so far.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Input {
    /// Typed text, which is also how numbers, dates and times are taken.
    Text {
        /// May be empty.
        value: String,
        /// An example.
        placeholder: Option<String>,
        /// Whether it has several lines.
        multiline: bool,
    },
    /// Options, which are submitted by their place in this list.
    Select {
        /// Each label, and whether it is picked.
        options: Vec<(String, bool)>,
        /// Whether several may be picked.
        multiple: bool,
    },
    /// Yes or no.
    Checkbox(bool),
    /// One file.
    Upload,
}
