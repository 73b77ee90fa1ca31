//! An entity's collections, and how their rows become events. The numbers are stored, so they never change.

use std::fmt::Write as _;

use antiphon_store::{Change, Collection, Operation, Put, Row};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Error;

pub(crate) const INBOX: Collection = Collection(1);
pub(crate) const MESSAGES: Collection = Collection(2);
pub(crate) const DELTAS: Collection = Collection(3);
pub(crate) const INTERACTIONS: Collection = Collection(4);
pub(crate) const COMMANDS: Collection = Collection(5);
pub(crate) const MANIFESTS: Collection = Collection(6);
pub(crate) const SCHEDULES: Collection = Collection(7);
pub(crate) const STEPS: Collection = Collection(8);
pub(crate) const ACTIVITY: Collection = Collection(9);
pub(crate) const TITLE: Collection = Collection(10);
pub(crate) const OUTCOME: Collection = Collection(15);

// The rest are private to the runtime: they are not logged, and no client can read them.

/// The handler's own values.
pub(crate) const STATE: Collection = Collection(64);
/// Queued wakes that are not inbox messages.
pub(crate) const WAKES: Collection = Collection(65);
/// Sends, spawns and observations that are committed and not yet delivered.
pub(crate) const OUTBOX: Collection = Collection(66);
/// What a rerun needs to know about the steps of an unfinished wake.
pub(crate) const STEP_RESULTS: Collection = Collection(67);
/// What to do with the answer to each open question.
pub(crate) const CONTINUATIONS: Collection = Collection(68);
/// One row: who observes this entity.
pub(crate) const OBSERVERS: Collection = Collection(69);
/// For each observed entity, the last of its outbox rows that arrived here.
pub(crate) const OBSERVED: Collection = Collection(70);
/// One row: a fingerprint of the commands as they were last projected.
pub(crate) const COMMAND_STAMP: Collection = Collection(71);
/// One row, while the title is one that the next suggestion replaces.
pub(crate) const TITLE_IS_PLACEHOLDER: Collection = Collection(77);
/// One row: the commands that handlers have registered.
pub(crate) const COMMAND_LAYERS: Collection = Collection(80);
/// The keys of the questions that are sensitive requests.
pub(crate) const SECRET_REQUESTS: Collection = Collection(96);
/// The handler's own record of the conversation.
pub(crate) const TRANSCRIPT: Collection = Collection(90);
/// The latest calls to a model, by number, and one row that counts them.
pub(crate) const MODEL_CALLS: Collection = Collection(91);
/// Text that stays in the prompt, by id.
pub(crate) const PINNED: Collection = Collection(105);

/// The key in a collection that has one row.
pub(crate) const ONLY: &str = "current";

/// Each public collection, with its name in paths and the `type` of its events.
const PUBLIC: &[(Collection, &str, &str)] = &[
    (INBOX, "inbox", "inbox"),
    (MESSAGES, "messages", "message"),
    (DELTAS, "messageDeltas", "message_delta"),
    (INTERACTIONS, "interactions", "interaction"),
    (COMMANDS, "slashCommands", "slash_command"),
    (MANIFESTS, "manifests", "manifest"),
    (SCHEDULES, "schedules", "schedule"),
    (STEPS, "steps", "step"),
    (ACTIVITY, "activity", "activity"),
    (OUTCOME, "outcome", "outcome"),
    (TITLE, "title", "title"),
];

fn public(collection: Collection) -> Option<(&'static str, &'static str)> {
    PUBLIC.iter().find(|(known, ..)| *known == collection).map(|(_, name, event)| (*name, *event))
}

pub(crate) fn public_name(collection: Collection) -> Option<&'static str> {
    public(collection).map(|(name, _)| name)
}

pub(crate) fn named(name: &str) -> Result<Collection, Error> {
    PUBLIC.iter().find(|(_, known, _)| *known == name).map(|(collection, ..)| *collection).ok_or_else(|| {
        let names: Vec<&str> = PUBLIC.iter().map(|(_, name, _)| *name).collect();
        Error::not_found(format_args!("collection {name:?}. The collections are {}", names.join(", ")))
    })
}

pub(crate) fn put(collection: Collection, key: impl Into<String>, value: &impl Serialize) -> Result<Put, Error> {
    Ok(Put::new(collection, key, serde_json::to_string(value)?, public(collection).is_some()))
}

pub(crate) fn decode<T: DeserializeOwned>(row: &Row) -> Result<T, Error> {
    Ok(serde_json::from_str(&row.body)?)
}

/// A current row as the event that would create it.
pub(crate) fn as_insert(row: Row) -> Change {
    let Row { collection, key, order, version, body, .. } = row;
    Change { seq: version, collection, key, operation: Operation::Insert, order, body, at: 0 }
}

/// A JSON array of events. Bodies are JSON already, so they are copied and never parsed.
pub(crate) fn events_json(changes: &[Change]) -> String {
    let mut json = String::with_capacity(changes.iter().map(|change| change.body.len() + 128).sum::<usize>() + 2);
    json.push('[');
    for (index, Change { collection, key, operation, order, body, .. }) in changes.iter().enumerate() {
        let comma = if index == 0 { "" } else { "," };
        let kind = public(*collection).map_or("unknown", |(_, event)| event);
        let key = serde_json::Value::from(key.as_str());
        let operation = match operation {
            Operation::Insert => "insert",
            Operation::Update => "update",
            Operation::Delete => "delete",
        };
        // Writing to a string cannot fail.
        let _ = write!(
            json,
            r#"{comma}{{"type":"{kind}","key":{key},"value":{body},"headers":{{"operation":"{operation}","order":{order}}}}}"#
        );
    }
    json.push(']');
    json
}
