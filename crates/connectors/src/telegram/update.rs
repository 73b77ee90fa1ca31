//! Reads Telegram's updates, and hands on those that are meant for the bot.

use antiphon_runtime::Error;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::api::{Me, message_id};
use super::{Connection, ID, menu};
use crate::{Account, Chat, Content, Group, Incoming, RemoteFile, Response};

/// The kinds of update that the bot asks for.
pub(super) const KINDS: [&str; 3] = ["message", "edited_message", "callback_query"];

/// The fields of what a message can be instead of text, a photo or a document, and what people call each.
const OTHER_MEDIA: [(&str, &str); 12] = [
    ("sticker", "sticker"),
    ("animation", "GIF"),
    ("voice", "voice message"),
    ("audio", "sound file"),
    ("video", "video"),
    ("video_note", "video message"),
    ("location", "location"),
    ("contact", "contact"),
    ("poll", "poll"),
    ("dice", "roll of the dice"),
    ("story", "story"),
    ("checklist", "checklist"),
];

#[derive(Deserialize)]
pub(super) struct Update {
    update_id: i64,
    message: Option<Message>,
    edited_message: Option<Message>,
    callback_query: Option<Callback>,
}

#[derive(Deserialize)]
struct Callback {
    id: String,
    from: User,
    message: Option<Message>,
    #[serde(default)]
    data: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    message_id: i64,
    from: Option<User>,
    chat: Place,
    message_thread_id: Option<i64>,
    is_topic_message: bool,
    #[serde(alias = "caption")]
    text: Option<String>,
    #[serde(alias = "caption_entities")]
    entities: Vec<Entity>,
    photo: Vec<File>,
    document: Option<File>,
    media_group_id: Option<String>,
    reply_to_message: Option<Box<Message>>,
    migrate_from_chat_id: Option<i64>,
    /// The files of the rest of its album.
    #[serde(skip)]
    album: Vec<RemoteFile>,
    #[serde(flatten)]
    other: Map<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Place {
    id: i64,
    #[serde(rename = "type")]
    kind: String,
    title: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct User {
    id: i64,
    is_bot: bool,
    first_name: String,
    last_name: Option<String>,
    username: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entity {
    #[serde(rename = "type")]
    kind: String,
    offset: usize,
    length: usize,
    url: String,
    language: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    file_id: String,
    file_name: Option<String>,
    mime_type: Option<String>,
    file_size: Option<u64>,
}

impl Update {
    /// Makes the next message of an album part of this one, so that the agent answers the album once.
    pub(super) fn absorb(&mut self, next: &Self) -> bool {
        let (Some(first), Some(next)) = (&mut self.message, &next.message) else { return false };
        let is_same = first.media_group_id.is_some() && first.media_group_id == next.media_group_id;
        if is_same && next.text.is_none() {
            first.album.extend(next.files());
        }
        is_same && next.text.is_none()
    }
}

impl Message {
    fn files(&self) -> Vec<RemoteFile> {
        let file = |file: &File, name: &str| RemoteFile {
            reference: file.file_id.clone(),
            name: file.file_name.clone().unwrap_or_else(|| name.to_owned()),
            mime_type: file.mime_type.clone(),
            size: file.file_size,
        };
        // A photo comes in several sizes, the largest last. A GIF is also listed as a document.
        let document = self.document.as_ref().filter(|_| !self.other.contains_key("animation"));
        let own =
            self.photo.last().map(|it| file(it, "photo.jpg")).into_iter().chain(document.map(|it| file(it, "file")));
        own.chain(self.album.iter().cloned()).collect()
    }

    /// The bot's message that this replies to. In a topic, every message replies to the one that opened it.
    fn reply_to(&self, me: &Me) -> Option<&Self> {
        let replied = self.reply_to_message.as_deref().filter(|it| !it.other.contains_key("forum_topic_created"));
        replied.filter(|it| it.from.as_ref().is_some_and(|from| from.id == me.id))
    }

    /// The alias of the command that it starts with, unless this bot is named anywhere in it.
    fn bare_command(&self, me: &Me) -> Option<String> {
        let is_me = |after: &str| {
            let name = after.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next();
            name.is_some_and(|name| name.eq_ignore_ascii_case(&me.username))
        };
        let rest = self.text.as_deref().filter(|text| !text.split('@').skip(1).any(is_me))?.strip_prefix('/')?;
        let name = rest.split(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c)).next()?;
        Some(menu::alias(&name.to_ascii_lowercase()))
    }

    /// Its text as Markdown, and whether that names the bot. `None` if it starts with another bot's command.
    fn source(&self, me: &Me) -> Option<(String, bool)> {
        // Someone else's words are quoted, so that they run no command and address nobody.
        let is_forwarded = self.other.contains_key("forward_origin");
        let units: Vec<u16> = self.text.as_deref().unwrap_or_default().encode_utf16().collect();
        let (mut source, mut at, mut names_bot) = (String::new(), 0, false);
        for entity in &self.entities {
            let end = entity.offset.saturating_add(entity.length);
            let (Some(before), Some(text)) = (units.get(at..entity.offset), units.get(entity.offset..end)) else {
                continue;
            };
            let text = String::from_utf16_lossy(text);
            let is_me = |name: &str| name.eq_ignore_ascii_case(&me.username);
            let replacement = match (entity.kind.as_str(), text.split_once('@')) {
                ("mention" | "bot_command", _) if is_forwarded => continue,
                ("mention", Some((_, name))) if is_me(name) => String::new(),
                ("bot_command", Some((_, bot))) if !is_me(bot) && entity.offset == 0 => return None,
                ("bot_command", Some((command, bot))) if is_me(bot) => command.replace('_', "-"),
                ("bot_command", None) if entity.offset == 0 => text.replace('_', "-"),
                ("code", _) if !text.contains('`') => format!("`{text}`"),
                ("pre", _) => format!("\n```{}\n{text}\n```\n", entity.language),
                ("text_link", _) => format!("[{text}]({})", entity.url),
                _ => continue,
            };
            names_bot |= matches!(entity.kind.as_str(), "mention" | "bot_command");
            source.extend([String::from_utf16_lossy(before), replacement]);
            at = end;
        }
        source.push_str(&String::from_utf16_lossy(&units[at..]));
        if is_forwarded {
            source = source.trim().lines().flat_map(|line| ["\n> ", line]).collect();
        }
        let source = if names_bot { source.trim_start_matches([',', ':', ' ']) } else { &source };
        Some((source.trim().to_owned(), names_bot))
    }
}

fn first_id_key(id: i64) -> String {
    format!("supergroup {id}")
}

impl Connection {
    /// Reads an update. One that cannot be read is left out, and does not hold up the others.
    pub(super) fn read(update: Value) -> Option<Update> {
        Update::deserialize(update).inspect_err(|_| tracing::warn!("an update from Telegram could not be read")).ok()
    }

    /// Gives an update its place in its chat's order. The future stores it, and gives the call that acknowledges a tap.
    pub(super) async fn take(
        &self,
        update: Update,
    ) -> Result<impl Future<Output = Result<Option<Value>, Error>> + use<>, Error> {
        let tap = update.callback_query.as_ref().map(|callback| callback.id.clone());
        let receiving = self.incoming(update).await?.map(|incoming| self.engine.receive(incoming));
        Ok(async move {
            let response = match receiving {
                Some(receiving) => receiving.await?,
                None => Response::Notice("That button no longer does anything.".to_owned()),
            };
            Ok(tap.map(|id| match response {
                Response::Notice(text) => json!({ "callback_query_id": id, "text": text }),
                _ => json!({ "callback_query_id": id }),
            }))
        })
    }

    /// It fails for a tap that is too old, which is harmless.
    pub(super) async fn acknowledge(&self, answer: &Value) {
        let _ = self.api.call::<Value>("answerCallbackQuery", answer).await;
    }

    async fn incoming(&self, update: Update) -> Result<Option<Incoming>, Error> {
        let (bridge, me) = (self.engine.bridge(), &self.api.me);
        let is_edit = update.edited_message.is_some();
        // Telegram also reports changes that nobody typed, such as a live location's.
        let edited = update.edited_message.filter(|it| it.text.is_some() && it.other.contains_key("edit_date"));
        let (from, message, data) = match (update.message.or(edited), update.callback_query) {
            (Some(mut message), _) => (message.from.take(), message, None),
            (_, Some(Callback { from, message: Some(message), data, .. })) => (Some(from), message, Some(data)),
            _ => return Ok(None),
        };
        if let Some(first) = message.migrate_from_chat_id {
            let mut changes = bridge.changes();
            changes.keep(&first_id_key(message.chat.id), &first, None, None)?;
            return changes.commit().await.map(|()| None);
        }
        // Channels, and admins who post as the group, stand for no one person.
        let Some(from) = from.filter(|from| !from.is_bot && !message.other.contains_key("sender_chat")) else {
            return Ok(None);
        };
        let is_private = message.chat.kind == "private";
        let mut content = match (data, message.source(me)) {
            (Some(data), _) => Content::Tap { data },
            (None, Some((text, names_bot))) if is_private || names_bot || message.reply_to(me).is_some() => {
                let (files, id) = (message.files(), |it: &Message| message_id(message.chat.id, it.message_id));
                match OTHER_MEDIA.iter().find(|(field, _)| message.other.contains_key(*field)) {
                    Some((_, what)) => Content::Unsupported(what),
                    None if message.text.is_none() && files.is_empty() => return Ok(None),
                    None => Content::Message { id: id(&message), text, files, reply_to: message.reply_to(me).map(id) },
                }
            }
            _ => return Ok(None),
        };
        let topic = message.message_thread_id.filter(|_| message.is_topic_message).map(|id| id.to_string());
        let (mut chat, mut groups) = (Chat { topic, ..Chat::private(ID, from.id.to_string()) }, Vec::new());
        if !is_private {
            let id =
                bridge.note::<i64>(&first_id_key(message.chat.id)).await?.value.unwrap_or(message.chat.id).to_string();
            groups.push(Group {
                id: id.clone(),
                kind: "group".into(),
                name: message.chat.title.clone().unwrap_or_default(),
            });
            chat = Chat::room(ID, id, chat.topic);
        }
        if let Content::Message { text, .. } = &mut content {
            self.restore_long_name(&chat, text).await?;
            // In a group, a command that names no bot may be another's.
            if let Some(name) = message.bare_command(me).filter(|_| chat.room && message.reply_to(me).is_none())
                && self.engine.commands(&chat).await?.iter().all(|command| menu::alias(&command.name) != name)
            {
                return Ok(None);
            }
        }
        let Some(content) = (if is_edit { content.edited() } else { Some(content) }) else { return Ok(None) };
        let name = [Some(from.first_name), from.last_name].into_iter().flatten().collect::<Vec<_>>().join(" ");
        let sender = Account { id: from.id.to_string(), name, handle: from.username };
        let id = format!("{} {}", me.id, update.update_id);
        Ok(Some(Incoming { id, chat, title: message.chat.title, sender, groups, content, bookmark: None }))
    }

    async fn restore_long_name(&self, chat: &Chat, text: &mut String) -> Result<(), Error> {
        let typed = text.strip_prefix('/').and_then(|rest| rest.split_whitespace().next()).unwrap_or_default();
        if typed.len() == menu::LONGEST_NAME && text[1..].starts_with(typed) {
            let (alias, commands) = (typed.replace('-', "_"), self.engine.commands(chat).await?);
            if let Some(command) = commands.iter().find(|command| menu::alias(&command.name) == alias) {
                text.replace_range(1..=menu::LONGEST_NAME, &command.name);
            }
        }
        Ok(())
    }
}
