//! Messages as plain text with entities, so that nothing needs escaping and no cut can break a tag.

use serde_json::{Value, json};

use crate::layout::{Button, Capacity, Message, Press, RichText, Row, Style, utf16_len};

/// Telegram drops a message's entities past this many.
const MAX_ENTITIES: usize = 100;

pub(super) const CAPACITY: Capacity = Capacity {
    // Telegram counts code points or UTF-16 units, depending on whom one asks. This is safe either way.
    text: 4096,
    measure,
    rows: 12,
    row_buttons: 8,
    // Phones cut a longer label off.
    label: 40,
    url: 2048,
    select_options: None,
    modal: None,
};

fn measure(text: &RichText) -> usize {
    let length = text.runs().iter().map(|run| utf16_len(&run.text)).sum();
    if length <= CAPACITY.text && spans(text).len() > MAX_ENTITIES { usize::MAX } else { length }
}

struct Span<'a> {
    kind: &'static str,
    /// A link's address, or a block's language.
    detail: &'a str,
    start: usize,
    end: usize,
}

/// The entities that a style needs, the outermost first.
fn marks(style: &Style) -> impl Iterator<Item = (&'static str, &str)> {
    let flag = |on: bool, kind: &'static str| on.then_some((kind, ""));
    let (link, block) =
        (style.link.as_deref().map(|url| ("text_link", url)), style.block.as_deref().map(|it| ("pre", it)));
    let (bold, italic, strike) =
        (flag(style.bold, "bold"), flag(style.italic, "italic"), flag(style.strike, "strikethrough"));
    [flag(style.quote, "blockquote"), link, bold, italic, strike, flag(style.code, "code"), block].into_iter().flatten()
}

/// Entities may hold each other but not overlap, so one goes on only while all those around it do.
fn spans(text: &RichText) -> Vec<Span<'_>> {
    let (mut spans, mut open, mut at) = (Vec::<Span<'_>>::new(), Vec::<usize>::new(), 0);
    for run in text.runs() {
        let end = at + utf16_len(&run.text);
        let kept = marks(&run.style)
            .zip(&open)
            .take_while(|(mark, index)| *mark == (spans[**index].kind, spans[**index].detail))
            .count();
        open.truncate(kept);
        open.iter().for_each(|index| spans[*index].end = end);
        for (kind, detail) in marks(&run.style).skip(kept) {
            open.push(spans.len());
            spans.push(Span { kind, detail, start: at, end });
        }
        at = end;
    }
    spans
}

/// The parameters that `sendMessage` and `editMessageText` share.
pub(super) fn message(message: &Message) -> Value {
    let entity = |Span { kind, detail, start, end }: Span<'_>| {
        let mut entity = json!({ "type": kind, "offset": start, "length": end - start });
        if !detail.is_empty() {
            entity[if kind == "pre" { "language" } else { "url" }] = detail.into();
        }
        entity
    };
    let button = |Button { label, press, .. }: &Button| match press {
        Press::Tap(data) => json!({ "text": label, "callback_data": data }),
        Press::Open(url) => json!({ "text": label, "url": url }),
    };
    let row = |row: &Row| match row {
        Row::Buttons(buttons) => Some(buttons.iter().map(button).collect::<Vec<_>>()),
        Row::Select { .. } => None,
    };
    let mut body = json!({
        "text": message.text.to_plain(),
        "entities": spans(&message.text).into_iter().map(entity).collect::<Vec<_>>(),
        // Telegram fetches what it previews, and a model can be talked into writing any address.
        "link_preview_options": { "is_disabled": true },
    });
    if !message.rows.is_empty() {
        body["reply_markup"] = json!({ "inline_keyboard": message.rows.iter().filter_map(row).collect::<Vec<_>>() });
    }
    body
}
