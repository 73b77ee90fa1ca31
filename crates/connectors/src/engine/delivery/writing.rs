//! Gets one message onto the platform: as it is, or else as plain text, or else as word of where to find it.

use serde::{Deserialize, Serialize};

use super::Courier;
use crate::Fault;
use crate::engine::{Bot, fingerprint};
use crate::layout::{self, Message, Press, RichText, Row};

/// A message that the platform has.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::engine) struct Shown {
    pub(in crate::engine) id: String,
    /// Of its content.
    pub(super) print: String,
    /// The parts above it, if as plain text it took several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    above: Vec<String>,
}

impl Shown {
    pub(super) fn ids(&self) -> Vec<String> {
        self.above.iter().chain([&self.id]).cloned().collect()
    }
}

pub(super) fn apology() -> Message {
    RichText::plain("⚠️ A message could not be shown here. The whole conversation is in the app.").into()
}

pub(super) fn unless_gone(result: Result<(), Fault>) -> Result<(), Fault> {
    result.or_else(|fault| if matches!(fault, Fault::Gone | Fault::Refused(_)) { Ok(()) } else { Err(fault) })
}

impl Courier {
    /// Makes `earlier` show this message, or sends it. `name` tells the message from every other of this chat.
    pub(super) async fn put(&self, earlier: Option<&Shown>, message: &Message, name: &str) -> Result<Shown, Fault> {
        let print = fingerprint(&serde_json::json!(message).to_string());
        if let Some(earlier) = earlier.filter(|earlier| earlier.print == print) {
            return Ok(earlier.clone());
        }
        let mut ids = earlier.map(Shown::ids).unwrap_or_default();
        let mut written = self.write_all(&mut ids, std::slice::from_ref(message), name).await;
        if let Err(Fault::Refused(why)) = &written {
            tracing::warn!(error = %why, "{} refused a message, which now goes as plain text", self.bot.name);
            written = self.write_all(&mut ids, &self.plainly(message), name).await;
        }
        if let Err(Fault::Refused(why)) = &written {
            tracing::error!(error = %why, "{} refused a message as plain text too", self.bot.name);
            written = self.write_all(&mut ids, &[apology()], name).await;
        }
        written?;
        Ok(Shown { id: ids.pop().ok_or(Fault::Gone)?, print, above: ids })
    }

    /// Makes the messages with these ids show these parts, and sends or deletes the difference.
    async fn write_all(&self, ids: &mut Vec<String>, parts: &[Message], name: &str) -> Result<(), Fault> {
        for (index, part) in parts.iter().enumerate() {
            let nonce = self.card_id(None, &format!("{name} {index}"));
            let id = self.write(ids.get(index).map(String::as_str), part, &nonce).await?;
            match ids.get_mut(index) {
                Some(earlier) => *earlier = id,
                None => ids.push(id),
            }
        }
        self.remove(ids.split_off(parts.len())).await
    }

    async fn write(&self, earlier: Option<&str>, message: &Message, nonce: &str) -> Result<String, Fault> {
        let (Bot { pacer, adapter, .. }, chat) = (&*self.bot, &self.chat);
        let Some(id) = earlier else { return pacer.pace(chat, adapter.send(chat, message, nonce)).await };
        match pacer.pace(chat, adapter.edit(chat, id, message)).await {
            Err(Fault::Gone) => pacer.pace(chat, adapter.send(chat, message, &fingerprint(id))).await,
            result => result.map(|()| id.to_owned()),
        }
    }

    pub(super) async fn remove(&self, ids: Vec<String>) -> Result<(), Fault> {
        for id in ids {
            unless_gone(self.bot.pacer.pace(&self.chat, self.bot.adapter.delete(&self.chat, &id)).await)?;
        }
        Ok(())
    }

    /// The message without styles, and with its links written out, since a platform may dislike an address.
    fn plainly(&self, message: &Message) -> Vec<Message> {
        let (mut words, mut runs) = (String::new(), message.text.runs().iter().peekable());
        while let Some(run) = runs.next() {
            words.push_str(&run.text);
            let ends_link = runs.peek().is_none_or(|next| next.style.link != run.style.link);
            words.extend(
                run.style.link.iter().filter(|url| ends_link && **url != run.text).map(|url| format!(" ({url})")),
            );
        }
        let (mut links, mut rows) = (RichText::default(), message.rows.clone());
        for row in &mut rows {
            let Row::Buttons(buttons) = row else { continue };
            for button in buttons.extract_if(.., |button| matches!(button.press, Press::Open(_))) {
                let (Press::Open(url) | Press::Tap(url)) = button.press;
                links = links.line(RichText::plain(format!("{}: {url}", button.label)));
            }
        }
        rows.retain(|row| !matches!(row, Row::Buttons(buttons) if buttons.is_empty()));
        let (text, capacity) = (RichText::plain(words).paragraph(links), &self.bot.capacity);
        let mut parts = layout::split(&text, capacity.text, capacity);
        let last = Message { text: parts.pop().unwrap_or(text), rows };
        parts.into_iter().map(Message::from).chain([last]).collect()
    }
}
