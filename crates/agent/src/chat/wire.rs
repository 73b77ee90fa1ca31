//! Writes the history as messages that any provider accepts, whatever a crash or a stop left in it.
//!
//! Every call is followed by exactly one result, roles alternate, and the person has the first word.

use std::collections::HashMap;

use antiphon_protocol::model::clip;
use antiphon_runtime::{Ctx, Outcome};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::history::History;
use super::{ask, schema};
use crate::provider::{Abilities, Asking, Message, Part, Turn};

/// Only the latest pictures are sent again.
const SENT_IMAGES: usize = 6;

const NO_RESULT: &str = "This call was stopped before it finished. It may or may not have taken effect.";

/// Whether both providers take this as the name of a tool or the id of a call.
pub(super) fn is_name(text: &str) -> bool {
    (1..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

/// Without `native_calls`, calls and their results are written as text.
pub(super) async fn messages(
    ctx: &Ctx,
    history: &History,
    abilities: Abilities,
    native_calls: bool,
) -> Outcome<Vec<Message>> {
    let entries = || history.entries.iter().map(|(_, entry)| entry);
    let results: HashMap<&str, (&str, bool)> = entries()
        .filter_map(|entry| match &entry.message {
            Message::Result { call, text, failed } => Some((call.as_str(), (text.as_str(), *failed))),
            _ => None,
        })
        .collect();
    let mut images_left: usize = entries().map(|entry| entry.images.len()).sum();
    let mut messages = Vec::new();
    for entry in entries() {
        match &entry.message {
            Message::Result { .. } => {}
            Message::User(parts) => {
                let mut parts = parts.clone();
                for id in &entry.images {
                    images_left -= 1;
                    parts.push(picture(ctx, id, abilities.images && images_left < SENT_IMAGES).await);
                }
                push(
                    &mut messages,
                    Message::User(parts.into_iter().filter_map(|it| sendable(it, abilities)).collect()),
                );
            }
            Message::Assistant(turn) => {
                let mut turn = turn.clone();
                turn.calls.iter_mut().filter(|call| !is_name(&call.name)).for_each(|call| call.name = "unknown".into());
                // Characters, so that all of a turn's results take about a third of the window at most.
                let share = abilities.context_tokens / turn.calls.len().max(1);
                let answers = turn.calls.iter().filter_map(|call| {
                    let (text, failed) = results.get(call.id.as_str()).copied().unwrap_or((NO_RESULT, true));
                    let text = clip(text, share);
                    match native_calls {
                        true => Some(Message::Result { call: call.id.clone(), text, failed }),
                        false if call.name == ask::NAME => None,
                        false => Some(Message::user(format!("[{} gave:]\n{text}", call.name))),
                    }
                });
                let answers: Vec<Message> = answers.collect();
                push(&mut messages, if native_calls { Message::Assistant(turn) } else { in_words(&turn, abilities) });
                answers.into_iter().for_each(|answer| push(&mut messages, answer));
            }
        }
    }
    if !matches!(messages.first(), Some(Message::User(_))) {
        messages.insert(0, Message::user("[the conversation continues]"));
    }
    if matches!(messages.last(), Some(Message::Assistant(_))) {
        messages.push(Message::user("Go on."));
    }
    Ok(messages)
}

/// Puts what changes from call to call before the latest message, where it spoils the least of a provider's cache.
pub(super) fn add_context(messages: &mut [Message], context: &str) {
    let latest =
        messages.iter_mut().rev().find_map(|it| if let Message::User(parts) = it { Some(parts) } else { None });
    if let Some(parts) = latest.filter(|_| !context.is_empty()) {
        parts.insert(0, Part::Text(format!("<context>\n{context}\n</context>")));
    }
}

async fn picture(ctx: &Ctx, id: &str, wanted: bool) -> Part {
    match if wanted { ctx.file(id).await.ok() } else { None } {
        Some(file) => Part::Image { mime_type: file.info.mime_type, data: STANDARD.encode(file.bytes) },
        None => unseen_picture(),
    }
}

fn unseen_picture() -> Part {
    Part::Text("[you cannot see this picture]".into())
}

fn sendable(part: Part, abilities: Abilities) -> Option<Part> {
    match part {
        Part::Text(text) if text.trim().is_empty() => None,
        Part::Image { .. } if !abilities.images => Some(unseen_picture()),
        part => Some(part),
    }
}

fn in_words(turn: &Turn, abilities: Abilities) -> Message {
    if abilities.asking == Asking::Schema {
        return Message::assistant(schema::write_turn(turn));
    }
    let calls = turn.calls.iter().map(|call| format!("\n[called {} {}]", call.name, call.arguments));
    Message::assistant(turn.text.clone() + &calls.collect::<String>())
}

/// Joins a message to the last one if they have one role, and leaves out an empty one.
fn push(messages: &mut Vec<Message>, message: Message) {
    match (messages.last_mut(), message) {
        (_, Message::User(parts)) if parts.is_empty() => {}
        (_, Message::Assistant(turn)) if turn.text.trim().is_empty() && turn.calls.is_empty() => {}
        (Some(Message::User(parts)), Message::User(more)) => parts.extend(more),
        (Some(Message::Assistant(last)), Message::Assistant(turn)) => {
            *last = Turn { text: format!("{}\n\n{}", last.text, turn.text).trim_end().to_owned(), ..turn };
        }
        (_, message) => messages.push(message),
    }
}
