//! What the engine says for itself.

use antiphon_protocol::people::Role;
use antiphon_runtime::Changes;
use serde::{Deserialize, Serialize};

use super::{Courier, Setback};
use crate::layout::{Message, RichText, Row, shorten};

/// The greeting lists this many commands.
const LISTED_COMMANDS: usize = 8;

/// A post of the engine's own.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::engine) enum Say {
    /// Plain text.
    Text(String),
    /// The answer to `/start`, after this line if there is one.
    Greeting(Option<String>),
    /// The owner has let someone here in.
    Welcome,
    /// A sign-in link, which is made as it is sent and never stored.
    SignIn,
    /// The card with this id has changed.
    Refresh(String),
}

impl Courier {
    pub(super) async fn say(&self, name: &str, say: Say, changes: &mut Changes) -> Result<(), Setback> {
        let message = match say {
            Say::Refresh(card) => return self.refresh(&card, changes).await,
            Say::Text(text) => self.bot.fit(RichText::default(), RichText::plain(text)).into(),
            Say::Greeting(first) => self.greeting(first.as_deref().unwrap_or("Hello!")).await?.into(),
            Say::Welcome => self.greeting("The owner has let you in.").await?.into(),
            Say::SignIn => self.sign_in().await?,
        };
        Ok(self.put(None, &message, name).await.map(drop)?)
    }

    async fn greeting(&self, first: &str) -> Result<RichText, Setback> {
        let bot = &self.bot;
        let agent = bot.bridge.bound(&self.chat).await?.map_or_else(|| bot.agent(), |address| address.kind);
        let about = bot.agents().into_iter().find(|it| it.name == agent).map(|it| it.description).unwrap_or_default();
        let mut text =
            RichText::plain(first).paragraph(RichText::bold(&agent).line(RichText::plain(shorten(&about, 300))));
        let role = self.person.as_ref().map_or(Role::Member, |person| person.role);
        let commands = bot.commands_in(&self.chat, role).await?;
        let lines =
            commands.iter().take(LISTED_COMMANDS).map(|it| format!("/{}: {}", it.name, shorten(&it.description, 80)));
        text = text.paragraph(RichText::plain(lines.collect::<Vec<_>>().join("\n")));
        if self.chat.room {
            text = text.paragraph(RichText::plain("Here I answer only commands, mentions and replies to me."));
        }
        if let Some(person) = self.person.as_ref().filter(|person| person.time_zone.is_none()) {
            let zone = antiphon_protocol::time::zone_name(&bot.runtime().now_for(person));
            let ask = format!("Which time zone are you in? I read times as {zone} until you tell me, as in ");
            text = text.paragraph(RichText::plain(ask).then(RichText::code("/timezone Lisbon")));
        }
        Ok(bot.fit(RichText::default(), text))
    }

    async fn sign_in(&self) -> Result<Message, Setback> {
        const TERMS: &str = "It signs one browser in as you, within a day. Keep it to yourself.";
        let Some(token) = self.bot.bridge.sign_in_token(&self.chat).await? else {
            return Ok(RichText::plain("Only a paired account can sign in to the app.").into());
        };
        let path = format!("/#token={token}");
        Ok(match self.bot.site.link(&path).and_then(|url| self.bot.link_button("Sign in", url)) {
            Some(button) => Message { text: RichText::plain(TERMS), rows: vec![Row::Buttons(vec![button])] },
            None => RichText::plain(
                "This server has no public address. Open the app however you reach it, and add this to its address:",
            )
            .line(RichText::code(path))
            .paragraph(RichText::plain(TERMS))
            .into(),
        })
    }
}
