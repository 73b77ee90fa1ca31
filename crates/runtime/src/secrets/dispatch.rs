//! The dispatch registry: for each target, what a surface shows for a sensitive request.

use std::collections::HashMap;
use std::sync::Arc;

use antiphon_protocol::people::Principal;
use antiphon_protocol::secrets::{Place, SecretLink, SecretRequest, SurfaceFacts, Target, route};

use crate::{Address, Builder, Error, Runtime};

pub(super) type Dispatchers = HashMap<Target, Arc<dyn Fn(&Dispatch<'_>) -> String + Send + Sync>>;

/// A request on its way to a person.
pub struct Dispatch<'a> {
    /// What is asked for.
    pub request: &'a SecretRequest,
    /// Who is asked.
    pub person: &'a Principal,
    /// The agent that is asking.
    pub agent: &'a str,
}

/// One message for a surface to show.
#[derive(Clone)]
pub struct Delivery {
    /// The route that it took.
    pub target: Target,
    /// Whether it goes to the person's private chat, and not to where the request was made.
    pub private: bool,
    /// Plain text.
    pub text: String,
    /// For one button, with link previews off.
    pub link: Option<SecretLink>,
}

impl Builder {
    /// Replaces the words that a target is delivered with. The route and the link stay the runtime's to choose.
    pub fn secret_dispatcher(
        mut self,
        target: Target,
        words: impl Fn(&Dispatch<'_>) -> String + Send + Sync + 'static,
    ) -> Self {
        self.secrets.dispatchers.insert(target, Arc::new(words));
        self
    }
}

impl Runtime {
    /// Routes an open sensitive request to `who`, and gives the messages to show, in order.
    ///
    /// Each call makes a fresh link where one is needed and ends the one before, so calling it again renews a link.
    pub async fn dispatch_secret_request(
        &self,
        who: &Principal,
        address: &Address,
        key: &str,
        facts: SurfaceFacts<'_>,
    ) -> Result<Vec<Delivery>, Error> {
        let (question, request) = self.open_request(who, address, key).await?;
        let address = &self.asker(&question).await?;
        let dispatch = Dispatch { request: &request, person: who, agent: &address.kind };
        let here = route(&request, &facts);
        let in_private =
            (here == Target::Dm).then(|| route(&request, &SurfaceFacts { place: Place::Private, ..facts }));
        let mut deliveries = Vec::new();
        for (target, private) in [(here, false)].into_iter().chain(in_private.map(|target| (target, true))) {
            let link = match (target, facts.link_base()) {
                (
                    Target::CloudAuthenticatedLink | Target::TunnelAuthenticatedLink | Target::PublicLink,
                    Some((base, _)),
                ) => Some(self.secret_link(who, address, key, base).await?),
                _ => None,
            };
            let own = self.0.vault.dispatchers.get(&target);
            let text = own.map_or_else(|| default_words(target, &dispatch), |words| words(&dispatch));
            deliveries.push(Delivery { target, private, text, link });
        }
        Ok(deliveries)
    }
}

/// What may be read in a room names neither the secret nor the reason.
fn default_words(target: Target, Dispatch { request, person, agent }: &Dispatch<'_>) -> String {
    let asking = match request.oauth {
        Some(_) => format!("{agent} asks to connect to {}: {}", request.title(), request.reason),
        None => format!("{agent} asks for {}: {}", request.title(), request.reason),
    };
    match target {
        Target::OwnerAppInline | Target::OwnerAppOauth => asking,
        Target::Dm => format!("{}, this needs something private, so I have written to you directly.", person.name),
        Target::CloudAuthenticatedLink | Target::TunnelAuthenticatedLink => {
            format!("{asking}\n\nUse the secure page, never this chat. Its link works once, for up to 30 minutes.")
        }
        Target::PublicLink => format!("{asking}\n\nAnyone here can use this link once, for up to 30 minutes."),
        Target::InstructDmOnly => format!(
            "{}, this needs something private, which must not be sent in a chat. \
             Open the Antiphon app, where a secure card is waiting for you.",
            person.name
        ),
    }
}
