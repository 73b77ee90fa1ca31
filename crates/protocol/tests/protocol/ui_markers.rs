//! Generated UI in marker text. `parse` also checks that a character at a time gives the same.

use std::sync::Arc;

use antiphon_protocol::marker::{self, Parser, Registry};
use antiphon_protocol::people::Role;
use antiphon_protocol::ui::{Spec, Ui};
use antiphon_protocol::widgets::{Config, Segment, apply_pieces, escape_markdown};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::markers::{assert_prose, characters, parse, stream};
use crate::ui::everything;

const SPEC: &str = r#"{"root":"a","elements":{"a":{"type":"card","children":["b"]},"b":{"type":"text","props":{"text":"é } \" [CONFIG:x]"}}}}"#;
const PATCHES: &str = r#"{"op":"add","path":"/root","value":"a"}
{"op":"add","path":"/elements/a","value":{"type":"card"}}
{"op":"add","path":"/elements/a/children/-","value":"b"}
{"op":"add","path":"/elements/b","value":{"type":"text","props":{"text":"é } \" [CONFIG:x]"}}}"#;

fn drawn(spec: &str) -> Segment {
    Segment::Ui(Ui { spec: serde_json::from_str(spec).unwrap(), proposed: true })
}

fn code(text: &str) -> Segment {
    Segment::code(text, Some("json"))
}

/// Every partial spec that streaming the text a character at a time hands out.
fn drawings(text: &str) -> Vec<Spec> {
    let mut parser = Parser::new(Arc::default());
    let pieces = characters(text).flat_map(|c| {
        parser.push(c);
        parser.take_pieces()
    });
    pieces.filter_map(|piece| if let Segment::Ui(ui) = piece.segment { Some(ui.spec) } else { None }).collect()
}

#[test]
fn a_spec_or_patches_are_read_bare_or_in_a_fence() {
    let pretty = format!("{:#}", serde_json::from_str::<serde_json::Value>(SPEC).unwrap());
    let sorted = SPEC.replace(r#""root":"a","#, "").replace("}}}}", r#"}}},"root":"a"}"#);
    let sloppy = pretty.replace("\"b\"\n", "\"b\", // it's the \"only one }\n\n");
    let bodies = [SPEC, &pretty, &sorted, &sloppy, PATCHES, &PATCHES.replace('\n', ",\n\n")];
    for body in bodies {
        for (open, close) in [("", ""), ("```json\n", "\n```"), ("```JSONL\n", "\n\n```"), ("```\n", "\n```")] {
            assert_eq!(parse(&format!(" {open}{body}{close}\n")), [drawn(SPEC)], "{open}{body}");
            assert_eq!(parse(&format!("{open}{body}")), [drawn(SPEC)]);
            for ending in ["\n", "\r\n"] {
                let text = format!("Look:\n{open}{body}{close}\nDone.\n[CONFIG:c]").replace('\n', ending);
                let [before, after] = ["Look:", "Done."].map(|words| Segment::text(format!("{words}{ending}")));
                assert_eq!(parse(&text), [before, drawn(SPEC), after, Config::new("c").into()]);
            }
        }
    }
    assert_eq!(parse(&format!("{SPEC}\n{SPEC}")), [drawn(SPEC), drawn(SPEC)]);
    assert_eq!(parse(everything()), [drawn(everything())]);
}

#[test]
fn every_operation_applies_and_patches_may_follow_a_spec() {
    let patches = r#"{"op":"copy","from":"/elements/b","path":"/elements/c"}
{"op":"replace","path":"/elements/c/props/text","value":"new"}
{"op":"move","from":"/elements/c","path":"/elements/d"}
{"op":"remove","path":"/elements/b"}
{"op":"test","path":"/root","value":"a"}
{"path":"/elements/a/children/0","op":"replace","value":"d"}"#;
    let changed =
        r#"{"root":"a","elements":{"a":{"type":"card","children":["d"]},"d":{"type":"text","props":{"text":"new"}}}}"#;
    assert_eq!(parse(&format!("{SPEC}\n{patches}")), [drawn(changed)]);
    let state_first = format!("{}\n{PATCHES}", json!({"op": "add", "path": "/state/n", "value": 1}));
    assert_eq!(parse(&state_first), [drawn(&SPEC.replacen('{', r#"{"state":{"n":1},"#, 1))]);
}

#[test]
fn an_invalid_spec_is_code_and_the_prose_after_it_stays_prose() {
    for body in [
        &SPEC.replace("card", "iframe"),
        &SPEC.replace(r#"["b"]"#, r#"["b","c"]"#),
        &SPEC[..SPEC.len() - 1],
        &SPEC[..SPEC.find('é').unwrap()],
        &format!("{SPEC}}}"),
        &format!("{SPEC} is how it is written"),
        &PATCHES[..PATCHES.len() - 1],
        &format!("{PATCHES}\n{}", json!({"op": "remove", "path": "/elements/z"})),
        &format!("{PATCHES}\n{}", json!({"op": "test", "path": "/root", "value": "z"})),
        &format!("{PATCHES}\n{}", json!({"op": "replace", "path": "", "value": 1})),
        &format!("{PATCHES}\n{}", json!({"op": "add", "path": "/state/__proto__", "value": {"admin": true}})),
    ] {
        for after in ["That is all.", "- one", "1. one", "[a link](/a)"] {
            assert_eq!(parse(&format!("{body}\n{after}")), [code(body), Segment::text(after)]);
        }
        assert_eq!(parse(&format!("```json\n{body}\n```")), [code(body)]);
    }
}

#[test]
fn ordinary_json_stays_what_it_was() {
    for body in [
        r#"{"name": "a", "root": "b"}"#,
        "{\n  \"root\": true,\n  \"rules\": {}\n}",
        r#"{"root": "/srv"}"#,
        r#"{"root": "a", "elements": ["H", "He"]}"#,
        r#"{"elements": {"H": 1}}"#,
        r#"{"op": "replace", "path": "/state", "value": "open"}"#,
        r#"{"op": "add", "path": "/name", "value": "a"}"#,
        r#"{"op": "list", "path": "/root"}"#,
        r#"{"op": "remove", "path": "/root/.cache"}"#,
        "{braces} in prose",
        "{",
        &format!("[\n  {SPEC}\n]").replace("[CONFIG:x]", ""),
    ] {
        assert_prose(&format!("See:\n{body}\nand so on."));
        assert_eq!(parse(&format!("```json\n{body}\n```")), [code(body)]);
    }
    assert_eq!(parse("{\"state\": 1} [CONFIG:c]"), [Segment::text("{\"state\": 1} "), Config::new("c").into()]);
}

#[test]
fn a_spec_that_is_quoted_is_not_drawn() {
    let spec = SPEC.replace("[CONFIG:x]", "");
    for quoted in [format!("Use {spec}"), format!("> {spec}"), format!("- {spec}"), format!("`\n{spec}\n`")] {
        assert_prose(&quoted);
    }
    assert_eq!(parse(&format!("~~~json\n{spec}\n~~~")), [code(&spec)]);
    assert_eq!(parse(&format!("```js\n{spec}\n```")), [Segment::code(&spec, Some("js"))]);
    for segment in [code(&spec), code(PATCHES), drawn(SPEC), drawn(everything())] {
        assert_eq!(parse(&marker::serialize(&segment)), [segment]);
    }
}

#[test]
fn below_admin_it_streams_and_ends_as_code() {
    for text in [format!("{SPEC}\nDone."), format!("```json\n{SPEC}\n```\nDone.")] {
        let expected = [code(SPEC), Segment::text("Done.")];
        assert_eq!(marker::parse_for(Role::Member, &text, &Registry::default()), expected);
        assert_eq!(marker::parse_for(Role::Admin, &text, &Registry::default())[0], drawn(SPEC));
        let (mut parser, mut shown) = (Parser::for_role(Role::Guest, Arc::default()), Vec::new());
        for c in characters(&text) {
            parser.push(c);
            apply_pieces(&mut shown, parser.take_pieces());
            assert!(!matches!(shown.first(), Some(Segment::Ui(_))));
        }
        assert_eq!(shown, expected);
    }
}

#[test]
fn it_is_drawn_as_it_streams_and_its_json_never_shows() {
    for text in [SPEC.into(), PATCHES.into(), format!("```json\n{SPEC}"), format!("```jsonl\n{PATCHES}")] {
        let sizes: Vec<_> = drawings(&text).iter().map(|spec| spec.elements.len()).collect();
        assert_eq!(sizes, [1, 2], "{text}");
        let mut parser = Parser::new(Arc::default());
        parser.push(&text[..22]);
        assert!(parser.take_pieces().is_empty() && parser.holding());
    }
    let sizes: Vec<_> = drawings(everything()).iter().map(|spec| spec.elements.len()).collect();
    assert!(sizes.is_sorted() && sizes.len() > 15, "{sizes:?}");
}

#[test]
fn a_drawing_that_proves_invalid_is_replaced_by_all_of_its_code() {
    let text = format!("{PATCHES}\n{{\"op\":\"remove\",\"path\":\"/elements/b\"}}");
    let (mut parser, mut shown) = (Parser::new(Arc::default()), Vec::new());
    for (chunk, expected) in [
        (PATCHES, drawn(SPEC)),
        (&text[PATCHES.len()..], drawn(r#"{"root":"a","elements":{"a":{"type":"card"}}}"#)),
        ("\nBye", code(&text)),
    ] {
        parser.push(chunk);
        apply_pieces(&mut shown, parser.take_pieces());
        assert_eq!(shown[0], expected);
    }
}

#[test]
fn the_drawings_of_a_long_stream_add_up_to_a_fixed_multiple_of_it() {
    let mut text =
        String::from(r#"{"root":"t","elements":{"t":{"type":"table","props":{"columns":["n"],"rows":[]}}}}"#);
    for row in 0..1000 {
        text +=
            &format!("\n{}", json!({"op": "add", "path": "/elements/t/props/rows/-", "value": [format!("{row:099}")]}));
    }
    let sent: Vec<_> = drawings(&text).iter().map(|spec| json!(spec).to_string().len()).collect();
    assert!(sent.len() > 50 && sent.iter().sum::<usize>() < 17 * text.len(), "{sent:?}");
}

#[test]
fn patches_cannot_blow_a_document_up() {
    let start = format!("{SPEC}\n{}", json!({"op": "add", "path": "/state/a", "value": ["x"]}));
    let doubling = "\n{\"op\":\"copy\",\"from\":\"/state/a\",\"path\":\"/state/a/-\"}";
    let widening =
        (0..200).map(|n| format!("\n{}", json!({"op": "copy", "from": "/state", "path": format!("/elements/{n}")})));
    let deepening = r#"
{"op":"add","path":"/state/b","value":[]}
{"op":"move","from":"/state/a","path":"/state/b/0"}
{"op":"move","from":"/state/b","path":"/state/a"}"#;
    let nested = format!("{{\"root\":\"a\",\"elements\":{{\"a\":{}", "[".repeat(100_000));
    for text in [
        start.clone() + &doubling.repeat(200),
        start.clone() + &widening.collect::<String>(),
        start + &deepening.repeat(5000),
        nested,
    ] {
        assert_eq!(marker::parse(&text, &Registry::default()), [code(&text)]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_specs_give_the_same_under_any_chunking(
        parts in vec(select(&[SPEC, PATCHES, "```json", "```", "", "Words.", "{\"state\":", "[CONFIG:c]"][..]), 1..6),
        damage in vec((any::<Index>(), select(&["", "\n", "\r", "\r\n", "}", "{", "[", "\"", "\\", "/", "`", " "][..])), 0..3),
        size in 1..200usize,
    ) {
        let mut text: Vec<_> = characters(&parts.join("\n")).map(String::from).chain([String::new()]).collect();
        for (at, replacement) in damage {
            *at.get_mut(&mut text) = replacement.into();
        }
        let chunks: Vec<_> = text.chunks(size).map(<[_]>::concat).collect();
        prop_assert_eq!(stream(chunks.iter().map(String::as_str), &Registry::default()), parse(&text.concat()));
    }
}

#[test]
fn a_spec_in_escaped_text_stays_text() {
    for body in [SPEC, PATCHES] {
        assert_prose(&escape_markdown(&format!("You wrote:\n{body}\n")));
    }
}
