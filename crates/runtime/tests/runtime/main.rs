//! The runtime through its public interface, on a real SQLite store.

mod harness;

mod entities;
mod inbox;
mod people;
mod schedules;
mod ui;
mod wakes;
