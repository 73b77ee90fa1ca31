//! The protocol crate, through its public interface.

mod markers;
mod markers_forms;
mod markers_properties;
mod typescript;
mod widgets;
