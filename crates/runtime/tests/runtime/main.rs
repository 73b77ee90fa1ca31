//! The runtime through its public interface, on a real SQLite store.

mod harness;

mod audiences;
mod commands;
mod entities;
mod inbox;
mod people;
mod plugins;
mod retention;
mod rotation;
mod schedules;
mod secret_links;
mod secrets;
mod tasks;
mod tools;
mod ui;
mod uploads;
mod wakes;
