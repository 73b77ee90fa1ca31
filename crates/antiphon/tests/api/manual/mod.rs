//! The Rust in the README and the guide, word for word. It is compiled here, and the guide's own test runs.

#![expect(dead_code, reason = "each file is a program")]

#[rustfmt::skip]
mod diner;
#[rustfmt::skip]
mod mounted;
#[rustfmt::skip]
mod readme;

#[test]
fn the_manuals_programs_are_these() {
    let compiled = [include_str!("diner.rs"), include_str!("mounted.rs"), include_str!("readme.rs")].concat();
    let pages = [include_str!("../../../../../README.md"), include_str!("../../../../../docs/rust.md")].concat();
    let shown: Vec<_> = pages.split("```rust\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert_eq!(shown.len(), 4);
    for code in shown {
        assert!(compiled.contains(code), "tests/api/manual lacks:\n{code}");
    }
}
