//! One behavioural suite, which every store must pass, and what is particular to each.

mod postgres;
mod sqlite;
mod suite;
