//! Servers that Antiphon's tests and benchmarks run on loopback.

mod postgres;

pub use postgres::{Cluster, database_under_test};
