//! The life of an interaction: one acknowledgement within three seconds, then 15 minutes of follow-ups.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::rest::{Answer, Refusal, UNKNOWN_MESSAGE};
use super::rules;
use super::world::{EPHEMERAL, World, has_flag, items, text};
use crate::platform::{Place, Seen};

pub(super) const COMMAND: u64 = 2;
pub(super) const COMPONENT: u64 = 3;
pub(super) const AUTOCOMPLETE: u64 = 4;
pub(super) const SUBMIT: u64 = 5;

const ACKNOWLEDGE_WITHIN: Duration = Duration::from_secs(3);
const TOKEN_LIFE: Duration = Duration::from_secs(15 * 60);

/// What a person has got back for an interaction so far.
#[derive(Clone, Debug, Default)]
pub struct Reaction {
    /// The interaction's id.
    pub id: String,
    /// The type of its acknowledgement, or 0 while it has none.
    pub kind: u64,
    /// How long that took.
    pub took: Duration,
    /// The last message that it made or changed for their eyes alone.
    pub private: Option<Seen>,
    /// The data of the modal that it opened.
    pub modal: Option<Value>,
    /// The name and value of each suggestion.
    pub choices: Vec<(String, String)>,
    /// Whether their client still says that the bot is thinking.
    pub thinking: bool,
}

pub(super) struct Interaction {
    pub(super) kind: u64,
    pub(super) place: Place,
    pub(super) began: Instant,
    /// By the fast clock.
    pub(super) acknowledged: Option<Duration>,
    /// The message that `@original` means. At first it is the one with the control.
    pub(super) original: Option<String>,
    pub(super) reaction: Reaction,
}

pub(super) fn token(id: &str) -> String {
    format!("token-{id}")
}

impl World {
    pub(super) fn acknowledge(&mut self, id: &str, token: &str, body: &Value) -> Answer {
        let known = self.interactions.get(id).filter(|_| token == self::token(id));
        let interaction = known.ok_or(Refusal::Breach(404, 10062, "Unknown interaction".into()))?;
        // A bot that gets one again after a crash cannot know what became of it.
        let refuse = |status: u16, code: u32, why: &'static str| match self.gateway.replayed.contains(id) {
            true => Err(Refusal::Error(status, code, why)),
            false => Err(Refusal::Breach(status, code, why.into())),
        };
        if interaction.acknowledged.is_some() {
            return refuse(400, 40060, "Interaction has already been acknowledged");
        }
        if interaction.began.elapsed() > ACKNOWLEDGE_WITHIN {
            return refuse(404, 10062, "Unknown interaction: its three seconds are over");
        }
        let (place, data, kind) = (interaction.place, &body["data"], body["type"].as_u64().unwrap_or_default());
        let (mut original, mut reaction) = (interaction.original.clone(), interaction.reaction.clone());
        match (interaction.kind, kind) {
            (COMMAND | COMPONENT | SUBMIT, 4 | 5) => {
                if kind == 4 {
                    rules::message(data)?;
                }
                let id = text(&self.post(place, data)["id"]).to_owned();
                reaction.private = self.private(place, &id).filter(|_| kind == 4);
                (original, reaction.thinking) = (Some(id), kind == 5);
            }
            (COMPONENT | SUBMIT, 6) => {}
            (COMPONENT | SUBMIT, 7) => reaction.private = self.edit_original(place, original.as_deref(), data)?,
            (AUTOCOMPLETE, 8) => {
                rules::choices(data)?;
                let pair = |choice: &Value| (text(&choice["name"]).to_owned(), text(&choice["value"]).to_owned());
                reaction.choices = items(&data["choices"]).iter().map(pair).collect();
            }
            (COMMAND | COMPONENT, 9) => {
                rules::modal(data)?;
                reaction.modal = Some(data.clone());
            }
            (asked, _) => return Err(format!("a response of type {kind} cannot answer type {asked}").into()),
        }
        let interaction = self.interactions.get_mut(id).expect("it was found above");
        (interaction.original, interaction.reaction) =
            (original, Reaction { kind, took: interaction.began.elapsed(), ..reaction });
        interaction.acknowledged = Some(self.clock.elapsed());
        Ok(Value::Null)
    }

    pub(super) fn follow_up(&mut self, method: &str, token: &str, path: &[&str], body: &Value) -> Answer {
        let id = token.strip_prefix("token-").unwrap_or_default();
        let known = self.interactions.get(id).and_then(|it| Some((it, it.acknowledged?)));
        let (interaction, acknowledged) = known.ok_or(Refusal::Breach(404, 10015, "Unknown Webhook".into()))?;
        if self.clock.elapsed() > acknowledged + TOKEN_LIFE {
            return Err(Refusal::Breach(401, 50027, "Invalid Webhook Token: its 15 minutes are over".into()));
        }
        let (place, original) = (interaction.place, interaction.original.clone());
        let (private, answer) = match (method, path) {
            ("POST", []) if !interaction.reaction.thinking => {
                rules::message(body)?;
                let object = self.post(place, body);
                (self.private(place, text(&object["id"])), object)
            }
            ("POST", []) | ("PATCH", ["messages", "@original"]) => {
                if method == "PATCH" && has_flag(body, EPHEMERAL) {
                    return Err("an edit cannot make a message ephemeral".to_owned().into());
                }
                let private = self.edit_original(place, original.as_deref(), body)?;
                (private, original.and_then(|id| self.message(place, &id)).map(|it| it.object()).unwrap_or_default())
            }
            ("DELETE", ["messages", "@original"]) => {
                original.and_then(|id| self.live_message(place, &id)).ok_or(UNKNOWN_MESSAGE)?.deleted = true;
                (None, Value::Null)
            }
            _ => return Err(Refusal::Breach(404, 0, "no such route".into())),
        };
        let reaction = &mut self.interactions.get_mut(id).expect("it was found above").reaction;
        (reaction.private, reaction.thinking) = (private, false);
        Ok(answer)
    }

    fn edit_original(&mut self, place: Place, id: Option<&str>, body: &Value) -> Result<Option<Seen>, Refusal> {
        rules::message(body)?;
        let id = id.unwrap_or_default();
        self.live_message(place, id).ok_or(UNKNOWN_MESSAGE)?.edit(body);
        Ok(self.private(place, id))
    }

    fn private(&self, place: Place, id: &str) -> Option<Seen> {
        self.message(place, id).filter(|message| message.is_ephemeral()).map(|message| message.seen.clone())
    }
}
