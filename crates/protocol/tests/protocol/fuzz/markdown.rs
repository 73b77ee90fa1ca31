//! Any text as Markdown that is styled and cut into messages.

use antiphon_protocol::layout::{Capacity, RichText, Style, shorten, split, utf16_len};
use antiphon_protocol::widgets::escape_markdown;

use super::{assert_storable, letters};

/// Each run costs something, as markup does.
pub(crate) const CAPACITY: Capacity = Capacity {
    text: 2000,
    measure: |text| text.runs().iter().map(|run| utf16_len(&run.text) + 2).sum(),
    rows: 5,
    row_buttons: 5,
    label: 80,
    url: 512,
    select_options: None,
    modal: None,
};

pub(crate) fn check(markdown: &str) {
    let text = RichText::from_markdown(markdown);
    assert_storable(&text);
    assert!(text.runs().windows(2).all(|pair| pair[0].style != pair[1].style));
    for run in text.runs() {
        let Style { bold, italic, strike, code, quote, link, block } = &run.style;
        assert!(!run.text.is_empty());
        assert!(!quote || block.is_none());
        assert!(!(*code || block.is_some()) || !(*bold || *italic || *strike || link.is_some()));
        assert!(link.iter().all(|link| link.starts_with("http://") || link.starts_with("https://")));
    }
    // Only addresses, entities, a fence's language and a table's extra cells may go unshown.
    if !["[", "&", "```", "~~~", "|", "://"].iter().any(|mark| markdown.contains(mark)) {
        assert_eq!(letters(&text.to_plain()), letters(markdown));
    }
    // Markdown shows a NUL as U+FFFD.
    let plain = RichText::plain(markdown.replace('\0', "\u{fffd}"));
    let escaped = RichText::from_markdown(&escape_markdown(&plain.to_plain()));
    assert_eq!(marks([&escaped]), marks([&plain]), "escaped text has no style");

    let limit = 4 + markdown.len() % 61;
    let parts = split(&text, limit, &CAPACITY);
    assert!(parts.iter().all(|part| !part.is_blank() && (CAPACITY.measure)(part) <= limit), "{parts:?}");
    assert_eq!(marks(&parts), marks([&text]));

    let early =
        split(&RichText::plain(&markdown[..markdown.floor_char_boundary(markdown.len() / 2)]), limit, &CAPACITY);
    let settled = &early[..early.len().saturating_sub(2)];
    assert!(split(&RichText::plain(markdown), limit, &CAPACITY).starts_with(settled), "sent parts stay as they are");

    let short = shorten(markdown, limit);
    assert!(utf16_len(&short) <= limit && markdown.starts_with(short.trim_end_matches('…')));
}

/// Each character that is not white space, with its style.
pub(crate) fn marks<'a>(texts: impl IntoIterator<Item = &'a RichText>) -> Vec<(char, &'a Style)> {
    let runs = texts.into_iter().flat_map(RichText::runs);
    runs.flat_map(|run| run.text.chars().filter(|c| !c.is_whitespace()).map(|c| (c, &run.style))).collect()
}
