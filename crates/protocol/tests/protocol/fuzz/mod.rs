//! The bodies of the fuzz targets, which `fuzz/` includes. Here they are linted, and run on their seeds.

pub(crate) mod arguments;
pub(crate) mod composer;
pub(crate) mod markdown;
pub(crate) mod markers;
pub(crate) mod typed;
pub(crate) mod ui_patches;

use std::fmt::Debug;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// What must survive however the punctuation and spacing around it are read.
fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphabetic()).collect()
}

#[track_caller]
fn assert_storable<T: Serialize + DeserializeOwned + PartialEq + Debug>(value: &T) {
    assert_eq!(&serde_json::from_str::<T>(&serde_json::to_string(value).unwrap()).unwrap(), value);
}

#[test]
fn every_seed_passes_its_target() {
    let targets = [
        ("arguments", arguments::check as fn(&str)),
        ("composer", composer::check),
        ("markdown", markdown::check),
        ("markers", markers::check),
        ("typed", typed::check),
        ("ui_patches", ui_patches::check),
    ];
    for (target, check) in targets {
        let folder = format!("{}/../../fuzz/seeds/{target}", env!("CARGO_MANIFEST_DIR"));
        for seed in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            println!("{}", seed.display());
            check(&std::fs::read_to_string(seed).unwrap());
        }
    }
}
