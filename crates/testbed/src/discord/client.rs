//! What people do in Discord's client.

use std::time::Instant;

use serde_json::{Value, json};

use super::interactions::{self, AUTOCOMPLETE, COMMAND, COMPONENT, Interaction, Reaction};
use super::world::{World, items, text};
use super::{BOT, Discord, ids};
use crate::platform::{Place, Seen};

impl World {
    /// Adds who did something, and where, to its event.
    fn locate(&self, event: &mut Value, person: u32, place: Place) {
        event["channel_id"] = ids::channel(place).into();
        if let Some(room) = ids::room_of(place) {
            let roles = self.roles.get(&(person, room)).cloned().unwrap_or_default();
            (event["guild_id"], event["member"]) = (ids::server(room).into(), json!({ "roles": roles, "nick": null }));
        }
    }
}

impl Discord {
    /// Sends a message with these fields, and gives its id. Its `mentions` follow from its `content` unless given.
    ///
    /// It waits for a session, though not for a connection.
    pub async fn write(&self, person: u32, place: Place, fields: Value) -> String {
        self.watch("start a session", |world| (world.revoked || world.gateway.has_session()).then_some(())).await;
        self.write_now(person, place, fields)
    }

    /// The same, whether or not the bot has a session to hear it in.
    pub fn write_now(&self, person: u32, place: Place, fields: Value) -> String {
        self.shared.change(|world| {
            let id = world.next_id();
            let tagged = text(&fields["content"]).split("<@").skip(1).filter_map(|rest| Some(rest.split_once('>')?.0));
            let (roles, users): (Vec<&str>, Vec<&str>) = tagged.partition(|tag| tag.starts_with('&'));
            let user = |id: &&str| (*id == BOT).then(ids::bot_object).or(ids::person_of(id).map(ids::user_object));
            let mut event = json!({
                "id": id,
                "type": 0,
                "author": ids::user_object(person),
                "content": "",
                "attachments": [],
                "mentions": users.iter().filter_map(user).collect::<Vec<_>>(),
                "mention_roles": roles.iter().map(|tag| &tag[1..]).collect::<Vec<_>>(),
            });
            world.locate(&mut event, person, place);
            for (name, value) in fields.as_object().into_iter().flatten() {
                event[name] = value.clone();
            }
            world.heard.insert((place, id.clone()), false);
            world.history.entry(place).or_default().push(event.clone());
            world.last_heard = event.clone();
            world.gateway.dispatch("MESSAGE_CREATE", Some(place), event);
            id
        })
    }

    /// Replies to one of the bot's messages without pinging it.
    pub async fn reply(&self, person: u32, to: &Seen, content: &str) -> String {
        let original = self.shared.world.lock().message(to.place, &to.id).expect("the bot sent it").object();
        let reference = json!({ "type": 0, "message_id": to.id, "channel_id": original["channel_id"] });
        let fields =
            json!({ "type": 19, "content": content, "message_reference": reference, "referenced_message": original });
        self.write(person, to.place, fields).await
    }

    /// Starts an interaction, and gives its id.
    pub(super) fn begin(&self, person: u32, place: Place, on: Option<&str>, kind: u64, data: Value) -> String {
        self.shared.change(|world| {
            let id = world.next_id();
            let mut event = json!({
                "id": id,
                "application_id": ids::APPLICATION,
                "type": kind,
                "token": interactions::token(&id),
                "version": 1,
                "channel": ids::channel_object(place),
                "data": data,
            });
            world.locate(&mut event, person, place);
            *(if event["member"].is_null() { &mut event["user"] } else { &mut event["member"]["user"] }) =
                ids::user_object(person);
            if let Some(on) = on {
                event["message"] = world.message(place, on).expect("the bot sent it").object();
            }
            let (original, reaction) = (on.map(str::to_owned), Reaction { id: id.clone(), ..Reaction::default() });
            let interaction =
                Interaction { kind, place, began: Instant::now(), acknowledged: None, original, reaction };
            world.interactions.insert(id.clone(), interaction);
            world.gateway.dispatch("INTERACTION_CREATE", Some(place), event);
            id
        })
    }

    /// What an interaction has led to, once `is_ready` holds for it.
    pub async fn reaction(&self, id: &str, is_ready: impl Fn(&Reaction) -> bool) -> Reaction {
        let look = |world: &World| Some(&world.interactions[id].reaction).filter(|it| is_ready(it)).cloned();
        self.watch("answer an interaction", look).await
    }

    pub(super) async fn acknowledged(&self, id: String) -> Reaction {
        self.reaction(&id, |reaction| reaction.kind != 0).await
    }

    /// Presses a button or picks an option, whether or not the bot is connected, and gives the interaction's id.
    pub fn press_unheard(&self, person: u32, on: &Seen, label: &str) -> String {
        let control = on.control(label);
        let sends = {
            let world = self.shared.world.lock();
            let ever = &world.message(on.place, &on.id).expect("the bot sent it").ever;
            // A changed client can send any data.
            let forged = || json!({ "component_type": 2, "custom_id": control.data });
            ever.iter().rfind(|(had, _)| had == control).map_or_else(forged, |(_, sends)| sends.clone())
        };
        assert!(!sends.is_null(), "{label:?} opens a link, which the bot never hears of");
        self.begin(person, on.place, Some(&on.id), COMPONENT, sends)
    }

    /// Presses a button or picks an option, and waits for the acknowledgement.
    pub async fn press(&self, person: u32, on: &Seen, label: &str) -> Reaction {
        self.connected().await;
        self.acknowledged(self.press_unheard(person, on, label)).await
    }

    /// Runs an application command, and waits for the acknowledgement.
    ///
    /// Each value is typed as its option requires.
    pub async fn invoke(&self, person: u32, place: Place, name: &str, options: &[(&str, &str)]) -> Reaction {
        let data = self.invocation(name, options).await;
        self.acknowledged(self.begin(person, place, None, COMMAND, data)).await
    }

    /// The suggestions while the last of these options is being typed.
    pub async fn complete(&self, person: u32, place: Place, name: &str, options: &[(&str, &str)]) -> Reaction {
        let mut data = self.invocation(name, options).await;
        data["options"][options.len() - 1]["focused"] = true.into();
        self.acknowledged(self.begin(person, place, None, AUTOCOMPLETE, data)).await
    }

    async fn invocation(&self, name: &str, options: &[(&str, &str)]) -> Value {
        self.connected().await;
        let find = |world: &World| world.commands.iter().find(|command| command["name"] == name).cloned();
        let command = self.watch(&format!("publish /{name}"), find).await;
        let mut data = json!({ "id": ids::serial(0), "type": 1, "name": name });
        let mut given = Vec::new();
        for &(name, typed) in options {
            let option = items(&command["options"]).iter().find(|option| option["name"] == name);
            let option = option.unwrap_or_else(|| panic!("{command} has no option {name}"));
            let choice = items(&option["choices"]).iter().find(|it| it["name"] == typed || it["value"] == typed);
            let value = match option["type"].as_u64() {
                _ if option["choices"].is_array() => choice.expect("the client takes only a choice")["value"].clone(),
                Some(3) => typed.into(),
                _ => typed.parse().expect("the client takes only a number or a boolean here"),
            };
            given.push(json!({ "name": name, "type": option["type"], "value": value }));
        }
        if !given.is_empty() {
            data["options"] = given.into();
        }
        data
    }
}
