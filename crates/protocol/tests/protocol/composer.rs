use antiphon_protocol::composer::{self, ComposerInput, KnownNode, parse_commands, trigger};
use antiphon_protocol::limits::Limits;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::input::seeded;

fn cases(op: &str) -> Vec<Value> {
    let rows = include_str!("../cases/composer.jsonl").lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let rows: Vec<Value> = rows.filter(|row| row["op"] == op).collect();
    assert!(rows.len() > 10);
    rows
}

fn valid(payload: Value) -> ComposerInput {
    composer::validate(payload, &Limits::default()).unwrap()
}

fn problems(payload: Value) -> Vec<String> {
    composer::validate(payload, &Limits::default()).unwrap_err().iter().map(ToString::to_string).collect()
}

fn names(source: &str) -> Vec<String> {
    parse_commands(source).iter().map(|node| node.command_name().unwrap().to_owned()).collect()
}

#[test]
fn validate_cases() {
    for case in cases("validate") {
        match (composer::validate(case["payload"].clone(), &Limits::default()), case["errorAt"].as_str()) {
            (Ok(_), None) => {}
            (Err(problems), Some(path)) if problems.iter().any(|problem| problem.path == path) => {}
            (result, _) => panic!("{case}: {result:?}"),
        }
    }
}

#[test]
fn parse_cases() {
    for case in cases("parse") {
        assert_eq!(json!(parse_commands(case["source"].as_str().unwrap())), case["nodes"], "{case}");
    }
}

#[test]
fn trigger_cases() {
    for case in cases("trigger") {
        let found = trigger(case["text"].as_str().unwrap(), case["cursor"].as_u64().unwrap() as usize);
        assert_eq!(json!(found), case["trigger"], "{case}");
    }
}

#[test]
fn nothing_in_code_is_a_command() {
    for (source, expected) in [
        ("`a /no b` /yes", &["yes"][..]),
        ("``a ` /no `` /yes", &["yes"]),
        ("a lone ` /yes", &["yes"]),
        ("a lone `\n\n/yes `", &["yes"]),
        ("see ```\n/no\n``` /yes", &["yes"]),
        ("```sh\r\n/no\r\n\r\n/no\r\n```\r\n/yes", &["yes"]),
        ("  ~~~\n/no\n```\n/no\n~~~~\n/yes", &["yes"]),
        ("````\n```\n/no\n````\n/yes", &["yes"]),
        ("``` /no ``` /yes", &["yes"]),
        ("/yes\n```\nnever closed\n\n/no", &["yes"]),
        ("~/notes /yes ~", &["yes"]),
    ] {
        assert_eq!(names(source), expected, "{source:?}");
    }
    assert_eq!(trigger("`ls /e`", 6), None);
}

#[test]
fn nodes_are_derived_only_when_absent() {
    assert!(valid(json!({"source": "/go"})).has_slash_command("go"));
    assert!(!valid(json!({"source": "/go", "nodes": []})).has_slash_command("go"));
}

#[test]
fn unknown_kinds_and_fields_are_kept() {
    let payload = json!({"source": "#42", "locale": "fi", "nodes": [
        {"kind": "ticket", "start": 0, "end": 3, "raw": "#42", "id": 42, "tags": ["a"]},
    ]});
    assert_eq!(json!(valid(payload.clone())), payload);
}

#[test]
fn an_offset_inside_a_surrogate_pair_is_named() {
    for (start, end, name) in [(1, 2, "start"), (0, 1, "end")] {
        let found =
            problems(json!({"source": "🍵", "nodes": [{"kind": "text", "start": start, "end": end, "raw": ""}]}));
        assert_eq!(
            found,
            [format!("/nodes/0/{name}: `{name}` is inside a surrogate pair: it cuts one character in two.")]
        );
    }
}

#[test]
fn limits_are_named() {
    let source = format!("{} /g ", "é".repeat(50)).repeat(10_000);
    let at_limit = valid(json!({"source": source}));
    assert_eq!(at_limit.nodes().len(), 10_000);
    assert_eq!(valid(json!(at_limit)), at_limit);

    assert!(problems(json!({"source": source + "/g"}))[0].contains("(`nodes`) of 10000"));
    assert!(problems(json!({"source": "", "nodes": vec![0; 10_001]}))[0].contains("(`nodes`) is 10000"));
    assert!(problems(json!({"source": "x".repeat((1 << 20) + 1)}))[0].contains("(`source_bytes`) is 1048576"));
    assert_eq!(problems(json!({"source": "", "nodes": vec![json!({}); 10_000]})).len(), 20);
}

#[test]
fn helpers_slice_by_utf16_offsets() {
    let input = valid(json!({"source": "🍵 /brew in /pot @a.rs #7", "nodes": [
        {"kind": "slash_command", "start": 3, "end": 8, "raw": "/brew", "name": "brew", "picked": true},
        {"kind": "slash_command", "start": 12, "end": 16, "raw": "/pot", "name": "pot"},
        {"kind": "file", "start": 17, "end": 22, "raw": "@a.rs", "path": "src/a.rs"},
        {"kind": "ticket", "start": 23, "end": 25, "raw": "#7"},
    ]}));
    let [brew, pot, _, ticket] = input.nodes() else { panic!() };
    assert_eq!(input.slash_command_nodes().collect::<Vec<_>>(), [brew, pot]);
    assert!(input.has_slash_command("/Pot") && !input.has_slash_command("po"));
    assert_eq!(input.first_slash_command(), Some(brew));
    assert_eq!(input.text_after_node(pot), " @a.rs #7");
    assert_eq!(input.nodes_after_node(pot), &input.nodes()[2..]);
    assert_eq!(input.slice_between_nodes(brew, pot), " in ");
    assert_eq!(input.slice_between_nodes(pot, brew), "");
    assert_eq!(
        input.known_nodes().map(|(_, known)| known).collect::<Vec<_>>(),
        [
            KnownNode::SlashCommand { name: "brew", picked: true },
            KnownNode::SlashCommand { name: "pot", picked: false },
            KnownNode::File { path: "src/a.rs" },
        ]
    );
    assert_eq!(input.unknown_nodes().collect::<Vec<_>>(), [ticket]);
}

fn pieces() -> impl Strategy<Value = Vec<&'static str>> {
    let all = [
        "",
        " ",
        "\n",
        "\r\n",
        "\u{a0}",
        "/go",
        " /Pour-Over ",
        "/",
        "a",
        "é",
        "🍵",
        "茶",
        "`",
        "```",
        "~~~",
        ",",
        "-",
    ];
    prop::collection::vec(prop::sample::select(all.to_vec()), 0..30)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn derived_nodes_have_true_spans_and_are_valid(pieces in pieces()) {
        let input = ComposerInput::from_source(&pieces.concat());
        let units: Vec<u16> = input.source.encode_utf16().collect();
        for node in input.nodes() {
            prop_assert_eq!(&String::from_utf16(&units[node.start..node.end]).unwrap(), &node.raw);
            prop_assert_eq!(trigger(&input.source, node.end).map(|found| found.from), Some(node.start));
        }
        prop_assert_eq!(valid(json!(input)), input);
    }

    #[test]
    fn a_covering_stream_is_valid_and_sliced_rightly(pieces in pieces()) {
        let mut end = 0;
        let nodes: Vec<Value> = pieces.iter().map(|raw| {
            let start = end;
            end += raw.encode_utf16().count();
            json!({"kind": "text", "start": start, "end": end, "raw": raw})
        }).collect();
        let input = valid(json!({"source": pieces.concat(), "nodes": nodes}));
        for (index, node) in input.nodes().iter().enumerate() {
            prop_assert_eq!(input.text_after_node(node), pieces[index + 1..].concat());
            prop_assert_eq!(input.nodes_after_node(node), &input.nodes()[index + 1..]);
        }
    }

    #[test]
    fn a_span_is_valid_exactly_when_javascript_slices_whole_characters(
        pieces in pieces(), start in 0..20usize, length in 0..10usize,
    ) {
        let source = pieces.concat();
        let units: Vec<u16> = source.encode_utf16().collect();
        let end = start + length;
        let is_boundary = |at: usize| units.get(..at).is_some_and(|before| String::from_utf16(before).is_ok());
        let raw = String::from_utf16_lossy(units.get(start..end).unwrap_or_default());
        let payload = json!({"source": source, "nodes": [{"kind": "text", "start": start, "end": end, "raw": raw}]});
        prop_assert_eq!(composer::validate(payload, &Limits::default()).is_ok(), is_boundary(start) && is_boundary(end));
    }
}
