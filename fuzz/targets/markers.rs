#![no_main]

#[path = "../../crates/protocol/tests/protocol/fuzz/mod.rs"]
mod checks;

libfuzzer_sys::fuzz_target!(|text: &str| checks::markers::check(text));
