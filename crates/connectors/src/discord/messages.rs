//! People's messages, as the engine takes them.

use antiphon_runtime::Bookmark;

use super::bot::Bot;
use super::directory::groups;
use super::wire::{Attachment, Body, Guild, Member, Message, User};
use crate::{Account, Chat, Content, Incoming, RemoteFile};

const DEFAULT: u8 = 0;
const REPLY: u8 = 19;
const VOICE_MESSAGE: u64 = 1 << 13;
/// No mention, channel or emoji is written longer.
const LONGEST_TAG: usize = 128;

impl From<&Attachment> for RemoteFile {
    fn from(file: &Attachment) -> Self {
        let mime_type = file.content_type.as_deref().and_then(|kind| kind.split(';').next()).map(str::to_owned);
        Self { reference: file.url.clone(), name: file.filename.clone(), mime_type, size: file.size }
    }
}

/// Who did something, and where.
pub(super) struct Origin<'a> {
    pub(super) user: &'a User,
    pub(super) channel: &'a str,
    pub(super) server: Option<&'a str>,
    pub(super) member: Option<&'a Member>,
}

impl Bot {
    pub(super) async fn incoming(&self, id: &str, origin: Origin<'_>, content: Content) -> Incoming {
        let Origin { user, channel, server, member } = origin;
        let chat: Chat = self.chat(&user.id, channel, server.is_some());
        let sender = Account { id: user.id.clone(), name: user.name().to_owned(), handle: Some(user.username.clone()) };
        // Only these are taken in their channel's order.
        let in_order = matches!(content, Content::Message { .. } | Content::Unsupported(_) | Content::Command { .. });
        let bookmark = id.parse().ok().filter(|_| in_order).map(|position| Bookmark {
            channel: channel.to_owned(),
            group: server.map(str::to_owned),
            position,
        });
        let mut incoming =
            Incoming { id: id.to_owned(), chat, title: None, sender, groups: Vec::new(), content, bookmark };
        if let Some(id) = server {
            let (server, channel) =
                tokio::join!(self.directory.server(&self.rest, id), self.directory.channel(&self.rest, channel));
            incoming.groups = groups(id, server.as_deref(), member.map_or(&[], |member| &member.roles));
            incoming.title = channel.map(|channel| format!("{channel} in {}", incoming.groups[0].name));
        }
        incoming
    }

    /// Whether a person wrote this, and may have meant it for the bot. It takes no call to tell.
    pub(super) fn may_concern(&self, message: &Message) -> bool {
        let by_person = !message.author.bot && message.webhook_id.is_none() && matches!(message.kind, DEFAULT | REPLY);
        by_person && (self.is_addressed(message) || !message.body.mention_roles.is_empty())
    }

    fn is_addressed(&self, message: &Message) -> bool {
        let pinged = message.body.mentions.iter().any(|user| user.id == self.user.id);
        message.guild_id.is_none() || pinged || self.replied_to(message).is_some()
    }

    fn replied_to(&self, message: &Message) -> Option<String> {
        let original = message.referenced_message.as_ref()?;
        (original.author.as_ref()?.id == self.user.id).then(|| original.id.clone())
    }

    /// Discord makes a role with the bot's name, which people pick by mistake for the bot itself.
    fn is_own_role(&self, server: Option<&Guild>, id: &str) -> bool {
        let role = server.and_then(|server| server.roles.iter().find(|role| role.id == id));
        role.and_then(|role| role.tags.as_ref()?.bot_id.as_ref()) == Some(&self.user.id)
    }

    /// `None` if the message is not for the bot.
    pub(super) async fn read_message(&self, message: &Message) -> Option<Incoming> {
        let Message { id, body, .. } = message;
        let server = match message.guild_id.as_deref().filter(|_| !body.mention_roles.is_empty()) {
            Some(id) => self.directory.server(&self.rest, id).await,
            None => None,
        };
        let server = server.as_deref();
        if !self.is_addressed(message) && !body.mention_roles.iter().any(|role| self.is_own_role(server, role)) {
            return None;
        }
        let (mut text, mut files) =
            (self.spell_out(body, server), Vec::from_iter(body.attachments.iter().map(Into::into)));
        for forwarded in message.message_snapshots.iter().map(|snapshot| &snapshot.message) {
            // It is quoted, so that someone else's words run no command.
            text.extend(self.spell_out(forwarded, server).lines().flat_map(|line| ["\n> ", line]));
            files.extend(forwarded.attachments.iter().map(RemoteFile::from));
        }
        let reply_to = self.replied_to(message);
        let content = match text.trim() {
            _ if body.flags & VOICE_MESSAGE != 0 => Content::Unsupported("voice message"),
            text if !text.is_empty() || !files.is_empty() => {
                Content::Message { id: id.clone(), text: text.to_owned(), files, reply_to }
            }
            _ if !body.sticker_items.is_empty() => Content::Unsupported("sticker"),
            _ if body.poll.is_some() => Content::Unsupported("poll"),
            // Without the Message Content intent, Discord empties it.
            _ if body.content.is_empty() && message.guild_id.is_some() => Content::Unsupported("message with no ping"),
            _ if body.content.is_empty() => Content::Unsupported("message of this kind"),
            // They only called the bot's name.
            _ => Content::Message { id: id.clone(), text: "/start".to_owned(), files, reply_to },
        };
        let (server, member) = (message.guild_id.as_deref(), message.member.as_ref());
        Some(
            self.incoming(id, Origin { user: &message.author, channel: &message.channel_id, server, member }, content)
                .await,
        )
    }

    /// Each edit is one event, however often Discord repeats its message, as it does for a pin or a link's preview.
    pub(super) async fn read_edit(&self, message: &Message) -> Option<Incoming> {
        let id = format!("{} {}", message.id, message.edited_timestamp.as_ref()?);
        let incoming = self.read_message(message).await?;
        Some(Incoming { id, content: incoming.content.edited()?, bookmark: None, ..incoming })
    }

    /// The text as its writer saw it, less the mentions of the bot.
    fn spell_out(&self, body: &Body, server: Option<&Guild>) -> String {
        let (mut text, mut rest) = (String::new(), body.content.as_str());
        while let Some((before, after)) = rest.split_once('<') {
            text.push_str(before);
            let tag = after[..after.floor_char_boundary(LONGEST_TAG)].split_once('>').map(|(tag, _)| tag);
            rest = match tag.and_then(|tag| Some((self.words_for(tag, body, server)?, &after[tag.len() + 1..]))) {
                Some((words, after)) if words.is_empty() && text.is_empty() => after.trim_start_matches([',', ':']),
                Some((words, after)) if words.is_empty() && text.ends_with(' ') => after.trim_start_matches(' '),
                Some((words, after)) => {
                    text.push_str(&words);
                    after
                }
                None => {
                    text.push('<');
                    after
                }
            };
        }
        text + rest
    }

    fn words_for(&self, tag: &str, body: &Body, server: Option<&Guild>) -> Option<String> {
        let (kind, id) = tag.split_at(tag.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        match kind {
            _ if id.is_empty() => None,
            "@" | "@!" if id == self.user.id => Some(String::new()),
            "@" | "@!" => Some(format!("@{}", body.mentions.iter().find(|user| user.id == id)?.username)),
            "@&" if self.is_own_role(server, id) => Some(String::new()),
            "@&" => Some(format!("@{}", server?.roles.iter().find(|role| role.id == id)?.name)),
            "#" => Some(format!("#{}", self.directory.known_channel(id)?)),
            _ if kind.starts_with('/') => kind.strip_suffix(':').map(str::to_owned),
            // An emoji of a server's own.
            _ => Some(kind.strip_prefix('a').unwrap_or(kind))
                .filter(|it| it.starts_with(':') && it.ends_with(':'))
                .map(str::to_owned),
        }
    }
}
