//! Any text as a message, and as a whole payload if it is JSON.

use antiphon_protocol::command::{self, Plan};
use antiphon_protocol::composer::{self, ComposerInput};
use antiphon_protocol::limits::Limits;
use serde_json::{Value, json};

use super::{assert_storable, letters};

pub(crate) fn check(text: &str) {
    let derived = composer::validate(json!({"source": text}), &Limits::default()).unwrap();
    assert_eq!(derived, ComposerInput::from_source(text));
    assert_sound(&derived);
    for node in derived.nodes() {
        let trigger = composer::trigger(text, node.end).expect("a command can be completed");
        assert_eq!((trigger.from, trigger.query), (node.start, &node.raw[1..]));
        assert_eq!(command::normalize_name(&node.raw).ok().as_deref(), node.command_name());
    }
    let units: Vec<u16> = text.encode_utf16().collect();
    for trigger in (0..units.len().min(64) + 2).filter_map(|cursor| composer::trigger(text, cursor)) {
        assert_eq!(String::from_utf16(&units[trigger.from..trigger.to]).unwrap(), format!("/{}", trigger.query));
    }
    if let Plan::Run(invocations) = command::plan(&derived, |_| true) {
        let said: String = invocations.iter().flat_map(|it| [it.name.as_str(), &it.text]).collect();
        assert_eq!(letters(&said).to_ascii_lowercase(), letters(text).to_ascii_lowercase());
    }
    let windows = text.replace("\r\n", "\n").replace('\n', "\r\n");
    let names = |input: &ComposerInput| input.nodes().iter().map(|node| node.raw.clone()).collect::<Vec<_>>();
    assert_eq!(names(&ComposerInput::from_source(&windows)), names(&derived), "line endings do not matter");

    let Ok(payload) = serde_json::from_str::<Value>(text) else { return };
    match composer::validate(payload, &Limits::default()) {
        Ok(input) => assert_sound(&input),
        Err(problems) => {
            assert!((1..=20).contains(&problems.len()));
            assert!(problems.iter().all(|problem| problem.message.len() < 400), "{problems:?}");
        }
    }
}

/// Its nodes are where they say, and the helpers cut the source at them.
fn assert_sound(input: &ComposerInput) {
    assert_eq!(composer::validate(json!(input), &Limits::default()).as_ref(), Ok(input));
    assert_storable(input);
    let units: Vec<u16> = input.source.encode_utf16().collect();
    let between = |from: usize, to: usize| String::from_utf16(&units[from..to]).unwrap();
    for (index, node) in input.nodes().iter().enumerate() {
        assert_eq!(node.raw, between(node.start, node.end));
        assert_eq!(input.text_after_node(node), between(node.end, units.len()));
        assert_eq!(input.nodes_after_node(node), &input.nodes()[index + 1..]);
        if let Some(next) = input.nodes().get(index + 1) {
            assert_eq!(input.slice_between_nodes(node, next), between(node.end, next.start));
        }
    }
    if let Plan::Run(invocations) = command::plan(input, |name| name.len() % 2 == 0) {
        assert!(!invocations.is_empty() && invocations.iter().all(|it| input.source.contains(&it.text)));
    }
}
