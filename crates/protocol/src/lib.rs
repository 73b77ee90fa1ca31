//! Antiphon's wire values and the pure functions on them: composer payloads, commands, widgets, markers and answers.
//!
//! Nothing here does I/O or reads a clock, so every surface and every test gets the same result.

pub mod answer;
pub mod api;
pub mod chat;
pub mod command;
pub mod composer;
pub mod host;
pub mod layout;
pub mod limits;
pub mod marker;
pub mod mcp;
pub mod model;
pub mod pairing;
pub mod people;
pub mod plugins;
mod problem;
pub mod references;
pub mod remote;
pub mod rows;
pub mod schema;
pub mod secrets;
pub mod task;
pub mod time;
pub mod typed;
pub mod typescript;
pub mod ui;
pub mod widgets;

pub use problem::{Problem, pointer_of, pointer_to, read_as};

/// Milliseconds since the Unix epoch.
pub type Millis = i64;

fn is_false(flag: &bool) -> bool {
    !flag
}

/// The text with `\n` for every kind of line ending.
fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// Someone's text in quotes, cut short enough for an error message.
pub fn quote(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((cut, _)) => format!("“{}…”", &text[..cut]),
        None => format!("“{text}”"),
    }
}
