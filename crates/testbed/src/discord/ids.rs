//! Snowflakes for the suite's small numbers, and the objects that they name.

use serde_json::{Value, json};

use crate::platform::Place;

/// The bot's user id.
pub const BOT: &str = "700000000000000001";
pub(super) const APPLICATION: &str = "700000000000000002";

/// The first digit of an id says what it names.
const KIND: u64 = 100_000_000_000_000_000;
const PER_ROOM: u64 = 1_000_000;

fn id(kind: u64, number: u64) -> String {
    (kind * KIND + number).to_string()
}

fn parts(id: &str) -> Option<(u64, u64)> {
    id.parse().ok().map(|id: u64| (id / KIND, id % KIND))
}

pub(super) fn account(person: u32) -> String {
    id(1, person.into())
}

/// The id of a room's server.
pub fn server(room: u32) -> String {
    id(2, room.into())
}

/// The id of a role in a room's server. Number 0 is the one that Discord makes for the bot.
pub fn role(room: u32, number: u32) -> String {
    id(6, u64::from(room) * PER_ROOM + u64::from(number))
}

pub(super) fn channel(place: Place) -> String {
    match place {
        Place::Room(room) => id(3, room.into()),
        Place::Thread(room, thread) => id(4, u64::from(room) * PER_ROOM + u64::from(thread)),
        Place::Private(person) => id(5, person.into()),
    }
}

pub(super) fn serial(number: u64) -> String {
    id(9, number)
}

pub(super) fn person_of(account: &str) -> Option<u32> {
    parts(account).filter(|(kind, _)| *kind == 1)?.1.try_into().ok()
}

pub(super) fn room_of_server(server: &str) -> Option<u32> {
    parts(server).filter(|(kind, _)| *kind == 2)?.1.try_into().ok()
}

pub(super) fn place_of(channel: &str) -> Option<Place> {
    match parts(channel)? {
        (3, room) => Some(Place::Room(room.try_into().ok()?)),
        (4, both) => Some(Place::Thread((both / PER_ROOM).try_into().ok()?, (both % PER_ROOM).try_into().ok()?)),
        (5, person) => Some(Place::Private(person.try_into().ok()?)),
        _ => None,
    }
}

pub(super) fn room_of(place: Place) -> Option<u32> {
    match place {
        Place::Private(_) => None,
        Place::Room(room) | Place::Thread(room, _) => Some(room),
    }
}

pub(super) fn bot_object() -> Value {
    json!({ "id": BOT, "username": "Loopback", "global_name": null, "discriminator": "0", "bot": true })
}

pub(super) fn user_object(person: u32) -> Value {
    let (handle, name) = (format!("person{person}"), format!("Person {person}"));
    json!({ "id": account(person), "username": handle, "global_name": name, "discriminator": "0" })
}

pub(super) fn channel_object(place: Place) -> Value {
    let id = channel(place);
    match place {
        Place::Private(person) => json!({ "id": id, "type": 1, "recipients": [user_object(person)] }),
        Place::Room(room) => json!({ "id": id, "type": 0, "guild_id": server(room), "name": format!("Room {room}") }),
        Place::Thread(room, thread) => {
            let (name, parent) = (format!("Thread {thread}"), channel(Place::Room(room)));
            json!({ "id": id, "type": 11, "guild_id": server(room), "name": name, "parent_id": parent })
        }
    }
}

pub(super) fn server_object(room: u32) -> Value {
    let mut roles = vec![
        json!({ "id": server(room), "name": "@everyone", "position": 0 }),
        json!({ "id": role(room, 0), "name": "Loopback", "position": 1, "tags": { "bot_id": BOT } }),
    ];
    roles.extend((1..=3).map(|n| json!({ "id": role(room, n), "name": format!("Role {n}"), "position": n + 1 })));
    json!({ "id": server(room), "name": format!("Room {room}"), "roles": roles })
}
