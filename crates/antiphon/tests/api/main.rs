//! The real binary, over HTTP.

mod desk;
mod harness;
mod modelled;

mod agent_loop;
mod approvals;
mod asking;
mod assistant;
mod assistant_tools;
mod budgets;
mod cli;
mod cluster;
mod discord;
mod events;
mod folders;
mod manual;
mod migrate;
mod model;
mod operations;
mod overload;
mod people;
mod refusals;
mod remote;
mod roles;
mod scenarios;
mod secrets;
mod settings;
mod skills;
mod startup;
mod stored;
mod story;
mod telegram;
mod uploads;
mod workspace;
