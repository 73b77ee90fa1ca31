//! The real binary, over HTTP.

mod harness;

mod assistant;
mod events;
mod model;
mod people;
mod refusals;
mod settings;
mod startup;
mod story;
mod uploads;
