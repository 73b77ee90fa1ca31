//! What the tests of composer payloads, commands and answers share.

use jiff::ZonedDateTime;
use proptest::test_runner::{Config, RngSeed};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// A Tuesday morning, in a zone whose clocks go forward on 28 March and back on 31 October.
pub(crate) fn now() -> ZonedDateTime {
    "2027-01-05T10:20:30.5[Europe/Lisbon]".parse().unwrap()
}

pub(crate) fn from_json<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

pub(crate) fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(2027), failure_persistence: None, ..Config::default() }
}
