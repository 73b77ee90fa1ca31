//! Reading markers: the shared cases, sloppy output, code, streaming and plugins' kinds.

use std::sync::Arc;

use antiphon_protocol::limits::Limits;
use antiphon_protocol::marker::{self, Parser, Registry};
use antiphon_protocol::widgets::{Choice, Config, Followups, PluginWidget, Segment, Task, apply_pieces};
use serde_json::{Value, json};

use crate::fuzz::markers::Echo;
pub(crate) use crate::fuzz::markers::{characters, parse_with, stream, with_plugins};

pub(crate) fn parse(text: &str) -> Vec<Segment> {
    parse_with(text, &Registry::default())
}

#[track_caller]
pub(crate) fn assert_prose(text: &str) {
    assert_eq!(parse(text), [Segment::text(text)]);
}

/// Whether `actual` has every key that `expected` shows.
pub(crate) fn has_all(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (Value::Object(actual), Value::Object(expected)) => {
            expected.iter().all(|(key, value)| actual.get(key).is_some_and(|actual| has_all(actual, value)))
        }
        (Value::Array(actual), Value::Array(expected)) => {
            actual.len() == expected.len() && actual.iter().zip(expected).all(|(a, e)| has_all(a, e))
        }
        _ => actual == expected,
    }
}

fn cases() -> Vec<Value> {
    let cases: Vec<Value> =
        include_str!("../cases/markers.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(!cases.is_empty());
    cases
}

#[test]
fn every_case_gives_its_blocks_and_prose() {
    for case in cases() {
        let segments = parse(case["text"].as_str().unwrap());
        let (prose, blocks): (Vec<_>, Vec<_>) =
            segments.iter().partition(|segment| matches!(segment, Segment::Text(_) | Segment::Code(_)));
        assert!(has_all(&json!(blocks), &case["blocks"]), "{}: {}", case["name"], json!(blocks));
        let prose = prose.into_iter().map(marker::serialize).collect::<Vec<_>>().join(" ");
        assert_eq!(prose.split_whitespace().collect::<Vec<_>>().join(" "), case["prose"], "{}", case["name"]);
    }
}

#[test]
fn every_case_is_the_same_at_every_cut_and_chunk_size() {
    let registry = Registry::default();
    for case in cases() {
        let text = case["text"].as_str().unwrap();
        let whole = marker::parse(text, &registry);
        let starts: Vec<usize> = text.char_indices().map(|(at, _)| at).collect();
        for (size, &cut) in (1..).zip(&starts) {
            assert_eq!(stream([&text[..cut], &text[cut..]], &registry), whole, "{} cut at {cut}", case["name"]);
            let cuts: Vec<usize> = starts.iter().copied().step_by(size).chain([text.len()]).collect();
            let chunks = cuts.windows(2).map(|ends| &text[ends[0]..ends[1]]);
            assert_eq!(stream(chunks, &registry), whole, "{} in chunks of {size}", case["name"]);
        }
    }
}

fn config(id: &str) -> Segment {
    Config::new(id).into()
}

#[test]
fn only_empty_gaps_beside_widgets_are_dropped() {
    assert_eq!(
        parse(" \n[CONFIG:a]\n\n[CONFIG:b] \n and  \n\n[CONFIG:c]\n"),
        [config("a"), config("b"), Segment::text(" \n and  \n\n"), config("c")]
    );
    assert_prose(" \n\t");
    assert_prose("  Two  spaces,\r\n\n\n\na backslash \\");
}

#[test]
fn words_in_brackets_are_prose() {
    for text in [
        "[Task: write the report] by Friday [/Task]",
        "[Config] and [config file] and [config: {a}]",
        "[CONFIG:discord](https://example.com)",
        "Start with [CHOICE:scope] and end with [/CHOICE].",
        "[CHOICE:x] a=A b=B [/CHOICE]",
        "[Choice of venue]\nHall\n[/Choice]",
        r"\[CONFIG:discord]",
        "> [CHOICE:x]\n> a=A\n> [/CHOICE]",
        "[CHOICE:x]\na=A\n\nThat is all I have.\n[/CHOICE]",
        "[TASK:1]One line\nand another[/TASK]",
        "[TASK:1] opens one, and `[/TASK]` closes it.",
    ] {
        assert_prose(text);
    }
}

#[test]
fn sloppy_choices_are_read() {
    let expected = [Choice::new("x").id("q").option("a", "A").option("b", "B").into()];
    for text in [
        "[CHOICE x id = 'q']\n1. a=A\n2) b=B\n[/CHOICE]",
        "[CHOICE:x, ID=q, allow_custom=false]a=A\n\n• b=B\n\n[/CHOICE]",
        "[CHOICE scope=x id=q]\n```\n* a=A\n+ b=B\n```\n[/CHOICE]",
    ] {
        assert_eq!(parse(text), expected, "{text}");
    }
    assert_eq!(
        parse("[CHOICE]\nC:\\new\\=1=a\\\\b\n+ = Add\n-1=Less\nlast=\n[/CHOICE]"),
        [Choice::new("")
            .option("C:\\new=1", "a\\b")
            .option("+", "Add")
            .option("-1", "Less")
            .option("last", "last")
            .into()]
    );
    assert_eq!(parse("[TASK:t1]\n  Tidy up\n[/TASK]"), [Task::new("t1", "Tidy up").into()]);
}

#[test]
fn an_unclosed_marker_does_not_swallow_the_next() {
    assert_eq!(
        parse("[CHOICE:a]\nx=X\nAgain: [CHOICE:b]\ny=Y\n[/CHOICE]"),
        [Segment::text("[CHOICE:a]\nx=X\nAgain: "), Choice::new("b").option("y", "Y").into()]
    );
    assert_eq!(
        parse("[CHOICE:a]\nx=X\n[CONFIG:c]\n[/CHOICE]"),
        [Segment::text("[CHOICE:a]\nx=X\n"), config("c"), Segment::text("\n[/CHOICE]")]
    );
}

#[test]
fn follow_ups_keep_the_first_four_that_are_valid() {
    assert_eq!(
        parse("[Follow-ups]\nnavigate://example.com=Out\nPROMPT: a = A\nnavigate:home=Home\nb\nc=C\nd=D\n[/FOLLOWUPS]"),
        [Followups::new().prompt("a", "A").navigate("home", "Home").reply("b", "b").reply("c", "C").into()]
    );
}

#[test]
fn a_marker_past_a_limit_stays_text() {
    let registry = Registry::new(&Limits { options: 2, form_fields: 1, ..Limits::default() });
    for (within, past) in [
        ("[CHOICE]\na\nb\n[/CHOICE]", "[CHOICE]\na\nb\nc\n[/CHOICE]"),
        ("[FORM]{fields:['a']}[/FORM]", "[FORM]{fields:['a','b']}[/FORM]"),
        ("[FORM]{fields:[{name:'a',options:[1,2]}]}[/FORM]", "[FORM]{fields:[{name:'a',options:[1,2,3]}]}[/FORM]"),
    ] {
        assert!(parse_with(within, &registry)[0].key_slot().is_some());
        assert_eq!(parse_with(past, &registry), [Segment::text(past)]);
    }
}

#[test]
fn top_level_fences_become_code() {
    assert_eq!(
        parse(
            "Try:\r\n```rust title \r\nlet a;\r\n\r\n```\r\nor\n  ~~~~\n   [CONFIG:a]\n~~~\n````\n ~~~~~ \n```\nopen\n"
        ),
        [
            Segment::text("Try:\r\n"),
            Segment::code("let a;\r\n", Some("rust title")),
            Segment::text("or\n"),
            Segment::code(" [CONFIG:a]\n~~~\n````", None),
            Segment::code("open", None),
        ]
    );
    assert_eq!(parse("```\n```js\n    ```\n> ```\n- ```\n```"), [Segment::code("```js\n    ```\n> ```\n- ```", None)]);
    assert_eq!(parse("- a\n```\n```"), [Segment::text("- a\n"), Segment::code("", None)]);
    assert_prose("```not a fence``` here\n``\n~~ nor this");
}

#[test]
fn nested_fences_stay_in_the_text_and_hold_no_markers() {
    for code in [
        "1. Write:\n\n   ```\n   [CONFIG:a]\n\n   ```\n",
        "1. Write:\n  ```\n  [CONFIG:a]\n  ```\n",
        "- a\n  - b\n    ~~~\n    [CONFIG:a]\n    ~~~\n",
        "- ```\n  [CONFIG:a]\n  ```\n",
        "- a\n  ```\n  [CONFIG:a]\n```\n",
        "- a\n  ```\n  [CONFIG:a] is never closed\n",
        "> ```\n> [CONFIG:a]\n> ```\n",
        "> ```\n> [CONFIG:a] is never closed\n\n",
    ] {
        assert_eq!(parse(&format!("{code}[CONFIG:b]")), [Segment::text(code), config("b")]);
    }
}

#[test]
fn inline_code_needs_its_closing_backticks() {
    for text in ["`` ` [CONFIG:a] ``", "`` a `[CONFIG:a]`", "`[CHOICE]\na=A\n[/CHOICE]`", r"`[CONFIG:a]\`"] {
        assert_prose(text);
    }
    for (before, after) in [("It`s ", " ok"), ("`a` ", " `b`"), ("` ", "\n\n`"), ("`\n- ", " `"), (r"\` ", " `")] {
        let text = format!("{before}[CONFIG:a]{after}");
        assert_eq!(parse(&text), [Segment::text(before), config("a"), Segment::text(after)]);
    }
}

/// What a reader has been shown once `text` has arrived, and whether a placeholder follows it.
fn shown(text: &str) -> (Vec<Segment>, bool) {
    let mut parser = Parser::new(Arc::default());
    characters(text).for_each(|c| parser.push(c));
    let mut segments = Vec::new();
    apply_pieces(&mut segments, parser.take_pieces());
    assert_eq!(parser.take_pieces(), []);
    (segments, parser.holding())
}

#[test]
fn prose_and_code_are_shown_at_once() {
    for text in [
        "Hel",
        "It`s a lone backtick",
        "An array[i",
        "[a link that is still op",
        "- [ ] pa",
        "I can send a [FORM] o",
        "or a [CHOICE:x] if t",
        "Write `[CONFIG:a]` t",
        "[form:submit trip] {",
        "[FORM]\n{}\nSorry",
        "[CHOICE]\na=A\n\nNever closed.\nAnd",
        "[TASK:1]Never closed\nAnd",
        "- a\n  ```\n  cod",
    ] {
        assert_eq!(shown(text), (vec![Segment::text(text)], false));
    }
    assert_eq!(shown("```py\nx = [CHOICE"), (vec![Segment::code("x = [CHOICE", Some("py"))], false));
}

#[test]
fn a_possible_widget_is_held_until_it_closes() {
    let before = || vec![Segment::text("Pick ")];
    assert_eq!(shown("Pick [CHO"), (before(), false));
    assert_eq!(shown("Pick [CHOICE:x]"), (before(), true));
    assert_eq!(shown("Pick [CHOICE:x]\na=A\n[/CHOICE"), (before(), true));
    let label = "long ".repeat(500) + "label";
    assert_eq!(
        shown(&format!("Pick [CHOICE:x]\na={label}\n[/CHOICE]")),
        (vec![Segment::text("Pick "), Choice::new("x").option("a", label).into()], false)
    );
}

#[test]
fn plugins_add_kinds() {
    let widget = |name: &str, data| PluginWidget { widget: name.into(), data, fallback: "fallback".into() }.into();
    let mut registry = with_plugins();
    assert_eq!(
        parse_with("[Poll: lunch time ]\nsoup\n\nwrap\n[/POLL][MAP:Porto][poll]one line[/poll][MAP:bad]", &registry),
        [
            widget("poll", json!(["lunch time", "soup\n\nwrap"])),
            widget("map", json!(["Porto", ""])),
            widget("poll", json!(["", "one line"])),
            Segment::text("[MAP:bad]"),
        ]
    );
    for (name, cause) in [("form", "already"), ("poll", "already"), ("Big", "lower-case"), ("", "lower-case")] {
        assert!(registry.register(Arc::new(Echo(name, true))).unwrap_err().message.contains(cause));
    }
}
