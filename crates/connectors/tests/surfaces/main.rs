//! One suite for every platform, against its strict server, and what is particular to each.

mod discord;
mod rig;
mod suite;
mod telegram;
