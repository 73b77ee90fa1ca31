//! Text that goes into a model's prompt, and when it does.

use antiphon_protocol::people::{Principal, Role};
use async_trait::async_trait;

use crate::{Ctx, Outcome};

/// A part of a model's prompt.
#[async_trait]
pub trait ContextSource: Send + Sync + 'static {
    /// Its name where the prompt is shown by source.
    fn id(&self) -> &str;

    /// Whether its text can differ between wakes. A static source's text can be cached, and goes early in the prompt.
    fn is_dynamic(&self) -> bool {
        true
    }

    /// When it is included. By default, always.
    fn gate(&self) -> ContextGate {
        ContextGate::default()
    }

    /// Its text, or `None` when it has nothing to say.
    async fn render(&self, ctx: &Ctx) -> Outcome<Option<String>>;
}

/// Who can read a conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    /// One person.
    Private,
    /// A room.
    Group,
}

impl Channel {
    pub(crate) fn of(entity: &antiphon_store::Entity, who: &Principal) -> Self {
        if entity.owner == who.id { Self::Private } else { Self::Group }
    }
}

/// When a context source is included. Every condition that is set must hold.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ContextGate {
    /// Words or phrases, one of which must be in the recent text, whole and in any case.
    pub keywords: Vec<String>,
    /// The only sort of conversation that gets it.
    pub channel: Option<Channel>,
    /// The least role that gets it.
    pub role: Option<Role>,
}

impl ContextGate {
    /// Only when the recent text has one of these words or phrases.
    #[must_use]
    pub fn keywords(self, keywords: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { keywords: keywords.into_iter().map(Into::into).collect(), ..self }
    }

    /// Only in this sort of conversation.
    #[must_use]
    pub fn channel(self, channel: Channel) -> Self {
        Self { channel: Some(channel), ..self }
    }

    /// Only for this role and those above.
    #[must_use]
    pub fn role(self, role: Role) -> Self {
        Self { role: Some(role), ..self }
    }

    /// Whether the source is included for this person, here, after this text.
    pub fn admits(&self, role: Role, channel: Channel, recent_text: &str) -> bool {
        self.role <= Some(role) && self.channel.is_none_or(|only| only == channel) && self.is_relevant(recent_text)
    }

    fn is_relevant(&self, text: &str) -> bool {
        if self.keywords.is_empty() {
            return true;
        }
        let text = text.to_lowercase();
        let stands_alone = |(at, word): (usize, &str)| {
            !text[..at].ends_with(char::is_alphanumeric) && !text[at + word.len()..].starts_with(char::is_alphanumeric)
        };
        self.keywords.iter().any(|keyword| text.match_indices(&keyword.to_lowercase()).any(stands_alone))
    }
}

impl Ctx {
    /// The context sources of working plugins, if this agent [takes plugins](crate::Agent::with_plugins).
    pub fn plugin_context_sources(&self) -> Vec<std::sync::Arc<dyn ContextSource>> {
        let takes = self.runtime().agent(&self.address().kind).is_ok_and(|agent| agent.takes_plugins);
        if takes { self.runtime().plugin_context_sources() } else { Vec::new() }
    }
}
