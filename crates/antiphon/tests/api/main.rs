//! The real binary, over HTTP.

mod desk;
mod harness;
mod modelled;

mod agent_loop;
mod asking;
mod assistant;
mod assistant_tools;
mod budgets;
mod cli;
mod discord;
mod events;
mod migrate;
mod model;
mod people;
mod refusals;
mod roles;
mod scenarios;
mod secrets;
mod settings;
mod skills;
mod startup;
mod story;
mod telegram;
mod uploads;
mod workspace;
