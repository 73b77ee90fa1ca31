//! The real binary, over HTTP.

mod harness;

mod events;
mod refusals;
mod startup;
mod story;
