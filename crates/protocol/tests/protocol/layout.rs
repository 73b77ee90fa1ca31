use antiphon_protocol::layout::{RichText, shorten, split};
use antiphon_protocol::widgets::escape_markdown;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::fuzz::markdown::{CAPACITY, marks};

fn markdown() -> impl Strategy<Value = String> {
    let bits = [
        "word",
        " ",
        "\n",
        "\n\n",
        "**",
        "*",
        "`",
        "\n```rs\n",
        "> ",
        "- ",
        "😀",
        "é",
        "\u{3000}",
        "[a](https://a.example)",
        "<b>",
    ];
    prop::collection::vec(prop::sample::select(bits.to_vec()), 0..80).prop_map(|bits| bits.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_cut_fits_and_keeps_every_character_and_style(markdown in markdown(), limit in 4..60usize) {
        let text = RichText::from_markdown(&markdown);
        let parts = split(&text, limit, &CAPACITY);
        prop_assert!(parts.iter().all(|part| !part.is_blank() && (CAPACITY.measure)(part) <= limit), "{parts:?}");
        prop_assert_eq!(marks(&parts), marks([&text]));
    }

    #[test]
    fn escaped_text_has_no_style(markdown in markdown()) {
        let text = RichText::from_markdown(&escape_markdown(&markdown));
        let plain = RichText::plain(&markdown);
        prop_assert_eq!(marks([&text]), marks([&plain]));
    }
}

#[test]
fn what_has_no_style_is_spelled_out() {
    let markdown = "# Plan\n\n1. one\n   - [x] inner\n2. two\n\n| a | long |\n|---|---|\n| é | b |\n\n<div>x</div>\n\n[run](javascript:x)";
    let text = RichText::from_markdown(markdown);
    assert_eq!(text.to_plain(), "Plan\n\n1. one\n   • ☑ inner\n2. two\n\na | long\né | b\n\n<div>x</div>\n\nrun");
    assert!(text.runs().iter().all(|run| run.style.link.is_none()));
}

#[test]
fn cuts_prefer_paragraphs_and_shortening_counts_utf16() {
    let parts = split(&RichText::plain("one two three\n\nfour five\nsix seven eight"), 24, &CAPACITY);
    assert_eq!(
        parts.iter().map(RichText::to_plain).collect::<Vec<_>>(),
        ["one two three", "four five\nsix seven", "eight"]
    );
    assert_eq!([shorten("😀😀", 4), shorten("😀😀a", 4), shorten("abcde", 4)], ["😀😀", "😀…", "abc…"]);
}

#[test]
fn a_lone_carriage_return_ends_a_line_and_loses_nothing() {
    for ending in ["\n", "\r\n", "\r"] {
        assert_eq!(RichText::from_markdown(&format!("    code\n\n{ending}--d\n")).to_plain(), "code\n\n--d");
    }
}
