//! The protocol crate, through its public interface.

mod answers;
mod arguments;
mod commands;
mod composer;
mod fuzz;
mod input;
mod layers;
mod layout;
mod markers;
mod markers_forms;
mod markers_properties;
mod schema;
mod secrets;
mod typed;
mod typescript;
mod ui;
mod ui_markers;
mod widgets;
