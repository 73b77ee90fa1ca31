//! People, as Telegram's apps act for them.

use async_trait::async_trait;
use serde_json::{Value, json};

use super::{BOT_ID, TOKEN, Telegram, USERNAME, user_id};
use crate::FastClock;
use crate::platform::{Fill, Mishap, Place, Platform, Seen};

fn user(person: u32) -> Value {
    json!({ "id": user_id(person), "is_bot": false, "first_name": "Person", "last_name": person.to_string() })
}

/// The commands and mentions that Telegram finds in a text.
fn entities(text: &str) -> Vec<Value> {
    let (mut entities, mut offset) = (Vec::new(), 0);
    for word in text.split_inclusive(char::is_whitespace) {
        let kind = [('/', "bot_command"), ('@', "mention")].into_iter().find(|(sign, _)| word.starts_with(*sign));
        let length =
            word.bytes().skip(1).take_while(|byte| byte.is_ascii_alphanumeric() || b"_@".contains(byte)).count();
        entities.extend(
            kind.filter(|_| length > 0)
                .map(|(_, kind)| json!({ "type": kind, "offset": offset, "length": length + 1 })),
        );
        offset += word.encode_utf16().count();
    }
    entities
}

fn addressed(place: Place, text: &str) -> String {
    if matches!(place, Place::Private(_)) { text.to_owned() } else { format!("@{USERNAME} {text}") }
}

fn replying(to: &Seen, mut fields: Value) -> Value {
    let bot = json!({ "id": BOT_ID, "is_bot": true, "first_name": "Bot" });
    let id: i64 = to.id.parse().expect("a number");
    fields["reply_to_message"] =
        json!({ "message_id": id, "date": 0, "from": bot, "chat": { "id": 0, "type": "private" } });
    fields
}

impl Telegram {
    /// Sends a message with these fields, and gives its id.
    pub fn post(&self, person: u32, place: Place, mut fields: Value) -> String {
        self.change(|state| {
            state.last_message_id += 1;
            (fields["message_id"], fields["date"]) = (state.last_message_id.into(), 0.into());
            (fields["from"], fields["chat"]) = (user(person), state.chat_json(place));
            if let Place::Thread(_, topic) = place {
                (fields["message_thread_id"], fields["is_topic_message"]) = (topic.into(), true.into());
            }
            state.opened.insert(state.chat_id(place));
            state.push_update("message", fields);
            state.last_from_person = state.updates.back().cloned().unwrap_or_default();
            state.last_message_id.to_string()
        })
    }

    /// Deletes the topic with this number, in whichever chat it is.
    pub fn delete_topic(&self, topic: i64) {
        self.change(|state| state.deleted_topics.insert(topic));
    }

    /// Takes away the bot's right to write here, with this description on each refusal, or gives it back.
    pub fn set_muted(&self, place: Place, description: Option<&'static str>) {
        self.change(|state| {
            let chat = state.chat_id(place);
            state.muted.remove(&chat);
            state.muted.extend(description.map(|description| (chat, description)));
        });
    }

    /// Sends text as a reply to one of the bot's messages.
    pub fn reply(&self, person: u32, to: &Seen, text: &str) {
        self.post(person, to.place, replying(to, json!({ "text": text, "entities": entities(text) })));
    }

    /// The `document` or the sizes of a `photo`, as a message's fields.
    pub fn attachment(&self, name: &str, content: &[u8]) -> Value {
        let file = |content: &[u8]| {
            let id = self.change(|state| {
                state.files.push(content.to_vec());
                state.files.len() - 1
            });
            json!({ "file_id": id.to_string(), "file_unique_id": "u", "file_size": content.len() })
        };
        if name.ends_with(".jpg") {
            let sized = |mut file: Value, side: u32| {
                (file["width"], file["height"]) = (side.into(), side.into());
                file
            };
            return json!({ "photo": [sized(file(b"thumbnail"), 90), sized(file(content), 800)] });
        }
        let mut document = file(content);
        document["file_name"] = name.into();
        json!({ "document": document })
    }

    /// Sends a tap with any data, and gives its id without waiting for an answer.
    pub fn press(&self, person: u32, on: &Seen, data: &str) -> String {
        self.change(|state| {
            let (id, message_id) = (format!("tap-{}", state.taps.len()), on.id.parse::<i64>().expect("a number"));
            let mut message = json!({ "message_id": message_id, "date": 1, "chat": state.chat_json(on.place) });
            if let Place::Thread(_, topic) = on.place {
                (message["message_thread_id"], message["is_topic_message"]) = (topic.into(), true.into());
            }
            state.taps.insert(id.clone(), None);
            let tap = json!({ "id": id, "from": user(person), "chat_instance": "1", "message": message, "data": data });
            state.push_update("callback_query", tap);
            id
        })
    }

    /// The notice that the tap with this id is answered with.
    pub async fn answer_to(&self, tap: &str) -> Option<String> {
        let answer = self.until("the answer to a tap", || self.shared.state.lock().taps[tap].clone()).await;
        answer.as_str().map(str::to_owned)
    }

    /// What a form has become since it was `before`: the same message edited, or a newer one.
    async fn next_step(&self, before: &Seen) -> Seen {
        let current = || self.messages(before.place).into_iter().rfind(|it| it.labels().contains(&"Cancel"));
        let number = |seen: &Seen| (seen.id.parse::<i64>().unwrap_or_default(), seen.edits);
        self.until(&format!("the step after {before:?}"), || current().filter(|it| number(it) > number(before))).await
    }

    async fn tap_step(&self, person: u32, step: &Seen, label: &str) -> Seen {
        assert_eq!(self.tap(person, step, label).await, None);
        self.next_step(step).await
    }
}

#[async_trait]
impl Platform for Telegram {
    const ID: &str = "telegram";
    const DEDUPLICATES: bool = false;

    async fn start(clock: FastClock) -> Self {
        Self::listen(clock).await
    }

    fn config(&self) -> Value {
        json!({ "token": TOKEN, "apiUrl": self.url })
    }

    fn account(person: u32) -> String {
        user_id(person).to_string()
    }

    async fn say(&self, person: u32, place: Place, text: &str) -> String {
        let text = addressed(place, text);
        self.post(person, place, json!({ "text": text, "entities": entities(&text) }))
    }

    async fn edit(&self, person: u32, place: Place, id: &str, text: &str) {
        // Telegram sends only the kinds of update that the bot has asked for.
        let asked =
            self.traffic().into_iter().rev().find_map(|call| call["body"]["allowed_updates"].as_array().cloned());
        if asked.is_some_and(|kinds| !kinds.contains(&"edited_message".into())) {
            return;
        }
        let (id, text) = (id.parse::<i64>().expect("a number"), addressed(place, text));
        self.change(|state| {
            let message = json!({
                "message_id": id, "date": 0, "edit_date": 1, "from": user(person), "chat": state.chat_json(place),
                "text": text, "entities": entities(&text),
            });
            state.push_update("edited_message", message);
        });
    }

    async fn chatter(&self, person: u32, place: Place, text: &str) {
        self.post(person, place, json!({ "text": text, "entities": entities(text) }));
    }

    async fn command(&self, person: u32, place: Place, name: &str, arguments: &[(&str, &str)]) -> Option<String> {
        let bot = if matches!(place, Place::Private(_)) { String::new() } else { format!("@{USERNAME}") };
        let words = |(name, value): &(&str, &str)| {
            if arguments.len() == 1 { format!(" {value}") } else { format!(" {name}=\"{value}\"") }
        };
        let text = format!("/{}{bot}{}", name.replace('-', "_"), arguments.iter().map(words).collect::<String>());
        self.chatter(person, place, &text).await;
        None
    }

    async fn send_file(&self, person: u32, place: Place, caption: &str, name: &str, content: &[u8]) {
        let (mut fields, caption) = (self.attachment(name, content), addressed(place, caption));
        (fields["caption_entities"], fields["caption"]) = (entities(&caption).into(), caption.into());
        self.post(person, place, fields);
    }

    async fn send_sticker(&self, person: u32, place: Place) {
        let sticker = json!({
            "file_id": "s", "file_unique_id": "s", "type": "regular", "width": 1, "height": 1, "is_animated": false, "is_video": false,
        });
        self.post(person, place, json!({ "sticker": sticker }));
    }

    async fn tap(&self, person: u32, on: &Seen, label: &str) -> Option<String> {
        self.answer_to(&self.press(person, on, &on.control(label).data)).await
    }

    async fn fill(&self, person: u32, form: &Seen, fields: &[(&str, Fill<'_>)]) -> Vec<String> {
        let (mut step, mut refusals) = (form.clone(), Vec::new());
        if step.labels().contains(&"Fill in") {
            step = self.tap_step(person, &step, "Fill in").await;
        }
        for (index, (label, fill)) in fields.iter().enumerate() {
            let asks = |line: &str| line == *label || line.starts_with(&format!("{label} ("));
            assert!(step.text.lines().any(asks), "{label:?} is not asked by {step:?}");
            step = match *fill {
                Fill::Type(text) if matches!(step.place, Place::Private(_)) => {
                    self.say(person, step.place, text).await;
                    self.next_step(&step).await
                }
                Fill::Type(text) => {
                    self.reply(person, &step, text);
                    self.next_step(&step).await
                }
                Fill::Upload(name, content) => {
                    self.post(person, step.place, replying(&step, self.attachment(name, content)));
                    self.next_step(&step).await
                }
                Fill::Tick(ticked) => self.tap_step(person, &step, if ticked { "Yes" } else { "No" }).await,
                Fill::Skip => self.tap_step(person, &step, "Skip").await,
                Fill::Pick(labels) => {
                    let is_multiple = step.labels().contains(&"Done");
                    for label in labels {
                        while !step.labels().contains(label) {
                            step = self.tap_step(person, &step, "More ›").await;
                        }
                        step = self.tap_step(person, &step, label).await;
                    }
                    if is_multiple { self.tap_step(person, &step, "Done").await } else { step }
                }
            };
            if fields.get(index + 1).is_some_and(|(next, _)| next == label) {
                refusals.push(step.text.clone());
            }
        }
        assert!(step.labels().contains(&"Change"), "the form asks for more: {step:?}");
        assert_eq!(self.tap(person, &step, &step.controls[0].label).await, None);
        refusals
    }

    fn messages(&self, place: Place) -> Vec<Seen> {
        let state = self.shared.state.lock();
        let sent = state.sent.get(&state.chat_id(place)).into_iter().flatten();
        sent.filter(|sent| sent.seen.place == place).map(|sent| sent.seen.clone()).collect()
    }

    fn is_deleted(&self, place: Place, id: &str) -> bool {
        let state = self.shared.state.lock();
        state.deleted.contains(&(state.chat_id(place), id.parse().expect("a number")))
    }

    fn menu(&self, person: u32) -> Vec<String> {
        let menus = &self.shared.state.lock().menus;
        menus.get(&user_id(person)).or(menus.get(&0)).cloned().unwrap_or_default()
    }

    async fn redeliver(&self) {
        // Until the bot polls without an offset, an older update would count as confirmed.
        let last_poll = || self.traffic().into_iter().rfind(|call| call["method"] == "getUpdates");
        self.until("the confirmation", || (self.unconfirmed() == 0).then_some(())).await;
        self.shared.clock.skip(std::time::Duration::from_secs(60));
        self.until("a poll without an offset", || last_poll().filter(|call| call["body"]["offset"].is_null())).await;
        self.change(|state| state.updates.push_back(state.last_from_person.clone()));
        self.until("the second confirmation", || (self.unconfirmed() == 0).then_some(())).await;
    }

    fn inject(&self, place: Place, mishap: Mishap) {
        self.change(|state| state.mishaps.entry(state.chat_id(place)).or_default().push_back(mishap));
    }

    fn set_blocked(&self, person: u32, blocked: bool) {
        self.change(|state| {
            if blocked { state.blocked.insert(user_id(person)) } else { state.blocked.remove(&user_id(person)) }
        });
    }

    fn revoke_token(&self) {
        self.change(|state| state.revoked = true);
    }

    fn violations(&self) -> Vec<String> {
        self.shared.state.lock().violations.clone()
    }
}
