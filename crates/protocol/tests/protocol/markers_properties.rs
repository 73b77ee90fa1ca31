//! What holds for any text and any widget.

use antiphon_protocol::limits::Limits;
use antiphon_protocol::marker::{self, Registry};
use antiphon_protocol::widgets::{Choice, Config, Field, FieldType, Followups, Form, Segment, Task, escape_markdown};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::markers::{parse_with, stream, with_plugins};

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "[CHOICE:a id=b]", "[CHOICE]\n", "[/CHOICE]", "[FOLLOWUPS]\n", "[/FOLLOWUPS]", "[FORM]", "{fields:['a']}", "[/FORM]",
    "[TASK:t]", "[/TASK]", "[CONFIG:c]", "[POLL]", "[/POLL]", "[MAP]", "[CHO", "[", "]", "(", "{", "}", "/", ":", ",",
    "\n", "\n", "\n", "\n\n", "\r\n", "\r", " ", "  ", "    ", "\t", "\u{a0}", "\u{2028}", "\0", "`", "``", "```", "~~~",
    "\n```\n", "- ", "* ", "• ", "1. ", "-", ">", "#", "=", "\\", "\\u{a}", "\"", "'", "a=A\n", "b", "reply:", "id=",
    "allow_custom", "é", "👍🏽", "\n{\"root\":\"a\",", "\"elements\":{", "\"a\":{\"type\":\"row\"}", "\n{\"state\":",
];

fn text(fragments: usize) -> impl Strategy<Value = String> {
    let fragment = prop_oneof![
        60 => select(FRAGMENTS).prop_map(String::from),
        3 => any::<char>().prop_map(String::from),
        1 => select(&[" ", "`", "x"][..]).prop_map(|run| run.repeat(150)),
    ];
    vec(fragment, 0..fragments).prop_map(|fragments| fragments.concat())
}

fn label() -> impl Strategy<Value = String> {
    text(5).prop_map(|text| if text.trim().is_empty() { text + "x" } else { text })
}

fn pairs(most: usize) -> impl Strategy<Value = Vec<(String, String)>> {
    vec((label(), label()), 1..=most)
}

fn field() -> impl Strategy<Value = Field> {
    use FieldType::*;
    (0..12, label(), [text(3), text(3), text(3)], pairs(3), any::<f64>(), any::<bool>()).prop_map(
        |(kind, name, [label, help, words], options, number, flag)| {
            let new =
                |kind| Field { required: flag, ..Field::new(name, kind).label(label).help(help).placeholder(&words) };
            let offering =
                |field: Field| options.iter().fold(field, |field, (value, label)| field.option(value, label));
            match kind {
                0 => new(Text).min(1).default_value(words.as_str()),
                1 => new(Textarea).max(u64::MAX),
                2 if flag => new(Number).integer().min(i64::MIN).default_value(3),
                2 => new(Number).max(number).default_value(number),
                3 => offering(new(Select)).default_value(options[0].0.as_str()),
                4 => offering(new(Multiselect)).min(1).default_value(vec![options[0].0.as_str()]),
                5 => new(Checkbox).default_value(flag),
                6 => new(Date).min("now").max("2030-01-31").default_value("2029-12-31"),
                7 => new(Time).min("09:00").default_value("09:30"),
                8 => new(Datetime).min("2027-03-05T09:00").default_value("2027-04-05T09:00:00+01:00"),
                9 => new(Image).mime_type("image/*").max_bytes(5),
                10 => new(File),
                _ => new(Secret).min(8),
            }
        },
    )
}

fn block() -> impl Strategy<Value = Segment> {
    let choice = (text(3), text(3), pairs(4), any::<bool>()).prop_map(|(scope, id, options, allow_custom)| {
        let choice = Choice { allow_custom, ..Choice::new(scope).id(id) };
        options.into_iter().fold(choice, |choice, (value, label)| choice.option(value, label)).into()
    });
    let followups = (text(3), label(), pairs(2)).prop_map(|(id, label, options)| {
        let set = Followups::new().id(id).navigate("/a?b=[c]", &label).prompt(&label, &label);
        options.into_iter().fold(set, |set, (payload, label)| set.reply(payload, label)).into()
    });
    let form =
        ([text(4), text(4), text(4)], label(), vec(field(), 1..4)).prop_map(|([title, id, about], submit, fields)| {
            Form { fields, ..Form::new(title).id(id).description(about).submit_label(submit) }.into()
        });
    prop_oneof![
        choice,
        followups,
        form,
        (label(), label()).prop_map(|(id, title)| Task::new(id, title).into()),
        "[a-z@][a-zA-Z0-9@/._-]{0,9}".prop_map(|id| Config::new(id).into()),
        (text(12), text(3)).prop_map(|(code, language)| Segment::code(code, Some(&language))),
    ]
    .prop_filter("must be valid", |block: &Segment| block.check(&Limits::default()).is_ok())
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn valid_blocks_round_trip(blocks in vec(block(), 1..6)) {
        let text = blocks.iter().map(marker::serialize).collect::<Vec<_>>().join("\n");
        prop_assert_eq!(parse_with(&text, &with_plugins()), blocks, "{}", text);
    }

    #[test]
    fn any_chunking_gives_the_same_segments(texts in vec(text(40), 8), cuts in vec(any::<Index>(), 0..12)) {
        let registry = with_plugins();
        for text in texts {
            let mut cuts: Vec<_> = cuts.iter().map(|cut| text.floor_char_boundary(cut.index(text.len() + 1))).collect();
            cuts.extend([0, text.len()]);
            cuts.sort_unstable();
            let chunks = cuts.windows(2).map(|ends| &text[ends[0]..ends[1]]);
            prop_assert_eq!(stream(chunks, &registry), parse_with(&text, &registry), "{:?}", text);
        }
    }

    #[test]
    fn prose_comes_back_as_it_was_written(texts in vec(text(40), 8)) {
        for text in texts {
            let segments = marker::parse(&text, &Registry::default());
            let prose: Vec<_> = segments.iter().filter(|segment| matches!(segment, Segment::Text(_))).collect();
            if prose.len() == segments.len() && !text.is_empty() {
                prop_assert_eq!(&segments, &[Segment::text(&text)]);
            }
            let mut rest = text.as_str();
            for words in prose.into_iter().map(Segment::plain_text) {
                rest = rest.split_once(&words).expect("prose is in the source, in order").1;
            }
        }
    }

    #[test]
    fn escaped_text_holds_no_marker_or_code(text in text(40)) {
        let quoted = format!("{}.", escape_markdown(&text));
        prop_assert_eq!(marker::parse(&quoted, &with_plugins()), [Segment::text(&quoted)]);
    }
}
