//! Servers that Antiphon's tests and benchmarks run on loopback.

mod clock;
pub mod discord;
mod parameters;
pub mod platform;
mod postgres;
mod proxy;
pub mod telegram;

pub use clock::FastClock;
pub use postgres::{Cluster, database_under_test};
pub use proxy::Proxy;
