//! How a sensitive request reaches its person.

use url::Url;

use super::SecretRequest;
use crate::host::is_local_link;

/// Where a request is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The web or desktop app, or the embedded chat.
    App,
    /// A private chat on a platform.
    Private,
    /// A room on a platform.
    Group {
        /// Whether the platform lets the bot write to the person in private.
        can_message: bool,
    },
}

/// What a surface knows about itself and the server.
#[derive(Clone, Copy, Debug)]
pub struct SurfaceFacts<'a> {
    /// Where the request is shown.
    pub place: Place,
    /// The server's public URL.
    pub public_url: Option<&'a Url>,
    /// The URL of a tunnel to a local server.
    pub tunnel_url: Option<&'a Url>,
}

impl<'a> SurfaceFacts<'a> {
    /// The URL that a link on a platform starts with, and the target that it makes. It is never a loopback one.
    pub fn link_base(&self) -> Option<(&'a Url, Target)> {
        [(self.public_url, Target::CloudAuthenticatedLink), (self.tunnel_url, Target::TunnelAuthenticatedLink)]
            .into_iter()
            .find_map(|(url, target)| Some((url.filter(|url| !is_local_link(url))?, target)))
    }
}

/// What the person gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    /// A masked field that posts outside the conversation.
    OwnerAppInline,
    /// A connect button.
    OwnerAppOauth,
    /// A notice in the room, and the request in a private message.
    Dm,
    /// A button to the entry page on the public URL.
    CloudAuthenticatedLink,
    /// A button to the entry page through the tunnel.
    TunnelAuthenticatedLink,
    /// A link in the room, for a sign-in that its author opened to anyone.
    PublicLink,
    /// Words that say where to go instead.
    InstructDmOnly,
}

/// Picks the target. No choice ever asks for a value in a message.
pub fn route(request: &SecretRequest, facts: &SurfaceFacts<'_>) -> Target {
    let link = facts.link_base().map(|(_, target)| target);
    match facts.place {
        Place::App if request.oauth.is_some() => Target::OwnerAppOauth,
        Place::App => Target::OwnerAppInline,
        Place::Private => link.unwrap_or(Target::InstructDmOnly),
        Place::Group { .. } if request.anyone && request.secrets.is_empty() && link.is_some() => Target::PublicLink,
        Place::Group { can_message: true } => Target::Dm,
        Place::Group { can_message: false } => Target::InstructDmOnly,
    }
}
