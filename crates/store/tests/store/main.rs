//! One behavioural suite, which every store must pass, and what is particular to each.

mod sqlite;
mod suite;
