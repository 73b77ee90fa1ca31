//! How the surface suite's people do each thing on Discord.

use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Value, json};

use super::world::{items, text};
use super::{BOT, Discord, Reaction, TOKEN, ids};
use crate::FastClock;
use crate::platform::{Fill, Mishap, Place, Platform, Seen};

/// A deferral that took this long was probably made for want of a result, which may still follow.
const SLOW: Duration = Duration::from_secs(1);

fn addressed(place: Place, text: &str) -> String {
    if ids::room_of(place).is_some() { format!("<@{BOT}> {text}") } else { text.to_owned() }
}

/// Takes the next try for the field with this label.
fn take<'a>(left: &mut Vec<(&str, Fill<'a>)>, label: &str) -> Option<Fill<'a>> {
    Some(left.remove(left.iter().position(|(it, _)| *it == label)?).1)
}

impl Discord {
    /// What an interaction shows its sender alone, once the bot has finished with it.
    pub async fn outcome(&self, reaction: Reaction) -> Option<Seen> {
        if reaction.kind == 6 && reaction.took > SLOW {
            let followed = self.reaction(&reaction.id, |it| it.private.is_some());
            return tokio::time::timeout(5 * SLOW, followed).await.ok()?.private;
        }
        self.reaction(&reaction.id, |it| !it.thinking).await.private
    }

    fn components(&self, of: &Seen) -> Vec<Value> {
        let world = self.shared.world.lock();
        let rows = items(&world.message(of.place, &of.id).expect("the bot sent it").body["components"]);
        rows.iter().flat_map(|row| items(&row["components"])).cloned().collect()
    }

    async fn go_on(&self, person: u32, from: &Seen, label: &str) -> Option<Seen> {
        self.outcome(self.press(person, from, label).await).await
    }

    /// Answers a field whose options are paged in a message.
    async fn pick_from_list(&self, person: u32, mut list: Seen, fill: Option<Fill<'_>>) -> Option<Seen> {
        let Some(Fill::Pick(labels)) = fill else { return self.go_on(person, &list, "Skip").await };
        let takes_several = list.labels().contains(&"Done");
        for label in labels {
            for turn in ["‹ Previous", "More ›"] {
                while !list.labels().contains(label) && list.labels().contains(&turn) {
                    list = self.go_on(person, &list, turn).await?;
                }
            }
            list = self.go_on(person, &list, label).await?;
        }
        if takes_several { self.go_on(person, &list, "Done").await } else { Some(list) }
    }
}

#[async_trait]
impl Platform for Discord {
    const ID: &str = "discord";
    const DEDUPLICATES: bool = true;

    async fn start(clock: FastClock) -> Self {
        Self::listen(clock).await
    }

    fn config(&self) -> Value {
        let world = self.shared.world.lock();
        json!({ "token": TOKEN, "apiUrl": format!("{}/api/v10", world.origin), "gatewayUrl": world.gateway.url })
    }

    fn account(person: u32) -> String {
        ids::account(person)
    }

    async fn say(&self, person: u32, place: Place, text: &str) -> String {
        self.write(person, place, json!({ "content": addressed(place, text) })).await
    }

    async fn edit(&self, _person: u32, place: Place, id: &str, text: &str) {
        self.shared.change(|world| {
            let stamp = format!("2030-03-04T09:00:00.{:06}+00:00", world.clock.elapsed().subsec_micros());
            let message = world.history.entry(place).or_default().iter_mut().find(|it| it["id"] == id);
            let message = message.expect("someone sent it");
            (message["content"], message["edited_timestamp"]) = (addressed(place, text).into(), stamp.into());
            // A link's preview or a pin brings the whole message again.
            for event in [message.clone(), message.clone()] {
                world.gateway.dispatch("MESSAGE_UPDATE", Some(place), event);
            }
        });
    }

    async fn chatter(&self, person: u32, place: Place, text: &str) {
        self.write(person, place, json!({ "content": text })).await;
    }

    async fn command(&self, person: u32, place: Place, name: &str, arguments: &[(&str, &str)]) -> Option<String> {
        self.watch("publish its commands", |world| world.commands.first().map(drop)).await;
        let reaction = if self.menu(person).iter().any(|listed| listed == name) {
            self.invoke(person, place, name, arguments).await
        } else {
            let named: Vec<String> = arguments.iter().map(|(name, value)| format!("{name}={value:?}")).collect();
            let options = [("command", name), ("text", &named.join(" "))];
            self.invoke(person, place, "run", &options[..if named.is_empty() { 1 } else { 2 }]).await
        };
        Some(self.outcome(reaction).await?.text)
    }

    async fn send_file(&self, person: u32, place: Place, caption: &str, name: &str, content: &[u8]) {
        let fields = json!({ "content": addressed(place, caption), "attachments": [self.attachment(name, content)] });
        self.write(person, place, fields).await;
    }

    async fn send_sticker(&self, person: u32, place: Place) {
        let sticker = json!({ "id": ids::serial(0), "name": "Wave", "format_type": 3 });
        self.write(person, place, json!({ "content": addressed(place, ""), "sticker_items": [sticker] })).await;
    }

    async fn tap(&self, person: u32, on: &Seen, label: &str) -> Option<String> {
        Some(self.go_on(person, on, label).await?.text)
    }

    async fn fill(&self, person: u32, form: &Seen, fields: &[(&str, Fill<'_>)]) -> Vec<String> {
        let (mut left, mut refusals, mut shown) = (fields.to_vec(), Vec::new(), Some(form.clone()));
        while let Some(step) = shown {
            let components = self.components(&step);
            let is_refusal = step.id != form.id && step.text.contains('⚠');
            refusals.extend(is_refusal.then(|| step.text.clone()));
            if components.is_empty() || is_refusal && left.is_empty() {
                break;
            }
            if components[0]["options"].is_array() {
                let fill = take(&mut left, step.text.lines().next().unwrap_or_default());
                shown = self.pick_from_list(person, step, fill).await;
                continue;
            }
            let forward = components.iter().find(|it| it["style"] == 1).expect("a form has a way forward");
            let mut reaction = self.press(person, &step, text(&forward["label"])).await;
            if let Some(data) = reaction.modal.take() {
                let modal = super::OpenModal { data, person, from: step };
                let labels = modal.labels().into_iter();
                let fills: Vec<_> = labels.filter_map(|label| Some((label, take(&mut left, label)?))).collect();
                reaction = self.submit(&modal, &fills).await;
            }
            shown = self.outcome(reaction).await;
        }
        refusals
    }

    fn messages(&self, place: Place) -> Vec<Seen> {
        self.shared.world.lock().shown(place).map(|message| message.seen.clone()).collect()
    }

    fn is_deleted(&self, place: Place, id: &str) -> bool {
        self.shared.world.lock().heard.get(&(place, id.to_owned())) == Some(&true)
    }

    fn menu(&self, _person: u32) -> Vec<String> {
        self.shared.world.lock().commands.iter().map(|command| text(&command["name"]).to_owned()).collect()
    }

    async fn redeliver(&self) {
        self.shared.change(|world| {
            let place = ids::place_of(text(&world.last_heard["channel_id"]));
            world.gateway.dispatch("MESSAGE_CREATE", place, world.last_heard.clone());
        });
    }

    fn inject(&self, place: Place, mishap: Mishap) {
        self.shared.change(|world| world.mishaps.entry(place).or_default().push_back(mishap));
    }

    fn set_blocked(&self, person: u32, blocked: bool) {
        self.shared.change(|world| if blocked { world.blocked.insert(person) } else { world.blocked.remove(&person) });
    }

    fn revoke_token(&self) {
        self.shared.change(|world| {
            world.revoked = true;
            world.gateway.disrupt(super::Disruption::Close(4004));
        });
    }

    fn violations(&self) -> Vec<String> {
        self.shared.world.lock().violations.clone()
    }
}
