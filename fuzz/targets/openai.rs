#![no_main]

#[path = "../../crates/agent/tests/agent/fuzz.rs"]
mod checks;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| checks::check(antiphon_agent::provider::Provider::OpenAi, bytes));
