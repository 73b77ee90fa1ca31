//! What is offered for an argument that has no completer of its own: its options, or how a date is read.

use antiphon_protocol::widgets::{Field, FieldType, Form, Pick};
use jiff::ZonedDateTime;

use crate::engine::cards::{Draft, Filling};

/// The best come first.
pub(super) fn suggestions(field: &Field, typed: &str, now: ZonedDateTime) -> Vec<Pick> {
    let typed = typed.trim();
    let examples: &[&str] = match field.kind {
        FieldType::Select => return matching(&field.options, typed).cloned().collect(),
        FieldType::Multiselect => {
            // The earlier picks stay, and the last is completed.
            let (earlier, last) = typed.split_at(typed.rfind(',').map_or(0, |comma| comma + 1));
            let is_new = |pick: &&Pick| earlier.split(',').all(|it| it.trim() != pick.label);
            let lists = matching(&field.options, last).filter(is_new).map(|pick| format!("{earlier} {}", pick.label));
            return lists.map(|list| Pick::new(list.trim(), list.trim())).collect();
        }
        _ if !typed.is_empty() => &[typed],
        FieldType::Date => &["today", "tomorrow"],
        FieldType::Datetime => &["in 1 hour", "tomorrow 9am"],
        _ => &[],
    };
    let form = Form::new("");
    let filling = Filling::new(&form, Draft::default(), now);
    examples.iter().filter_map(|text| Some(Pick::new(*text, filling.read(field, text).ok()?.shown))).collect()
}

fn matching<'a>(options: &'a [Pick], typed: &str) -> impl Iterator<Item = &'a Pick> {
    let wanted = typed.trim().to_lowercase();
    let place = |pick: &Pick| [&pick.label, &pick.value].into_iter().find_map(|it| it.to_lowercase().find(&wanted));
    let mut found: Vec<(usize, &Pick)> = options.iter().filter_map(|pick| Some((place(pick)?, pick))).collect();
    found.sort_by_key(|(place, _)| *place > 0);
    found.into_iter().map(|(_, pick)| pick)
}
