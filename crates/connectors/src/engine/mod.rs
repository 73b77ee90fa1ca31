//! What every platform shares.
//!
//! - [`receive`] changes only what is stored, in one commit for each event, so any process can take one.
//! - [`delivery`] alone writes to chats. It makes each match what is stored, so repeating it is harmless.
//! - A control's data is a reference to a stored [card](cards), and never a value.

mod cards;
mod delivery;
mod menu;
mod receive;

use std::sync::Arc;

use antiphon_protocol::secrets::{Place, SurfaceFacts};
use antiphon_protocol::widgets::{Field, FieldType};
use antiphon_runtime::{Address, Bridge, Runtime, Settings};
use sha2::{Digest, Sha256};
use url::Url;

use self::delivery::Pacer;
use crate::Adapter;
use crate::layout::Capacity;

const AGENT: &str = "agent";
const DEFAULT_AGENT: &str = "assistant";

/// Where people reach the server from outside. Without either URL, no link to it is ever sent.
#[derive(Clone, Debug, Default)]
pub struct Site {
    /// Its public URL.
    pub public_url: Option<Url>,
    /// The URL of a tunnel to it.
    pub tunnel_url: Option<Url>,
}

impl Site {
    fn facts(&self, place: Place) -> SurfaceFacts<'_> {
        SurfaceFacts { place, public_url: self.public_url.as_ref(), tunnel_url: self.tunnel_url.as_ref() }
    }

    /// The address of a path on the server, if other machines can open one.
    pub fn link(&self, path: &str) -> Option<String> {
        Some(format!("{}{path}", self.facts(Place::Private).link_base()?.0.origin().ascii_serialization()))
    }

    fn conversation_link(&self, address: &Address) -> Option<String> {
        self.link(&format!("/c/{address}"))
    }
}

/// The parameter with which a bot's card names its agent.
pub fn agent_parameter() -> Field {
    let help = "The agent that answers. In any chat, the owner can choose another with /agent.";
    Field::new(AGENT, FieldType::Text).label("Agent").help(help).default_value(DEFAULT_AGENT)
}

/// One bot. Clones are cheap and share everything.
#[derive(Clone)]
pub struct Engine(Arc<Bot>);

struct Bot {
    bridge: Bridge,
    /// What people call the platform.
    name: String,
    agent: String,
    site: Site,
    adapter: Arc<dyn Adapter>,
    capacity: Capacity,
    pacer: Pacer,
    queues: receive::Queues,
    menus: menu::Menus,
}

impl Engine {
    /// The engine of the plugin whose bridge and settings these are. `name` is what people call the platform.
    pub fn new(bridge: Bridge, name: &str, settings: &Settings, site: Site, adapter: Arc<dyn Adapter>) -> Self {
        let limits = adapter.limits();
        Self(Arc::new(Bot {
            name: name.to_owned(),
            agent: settings.text(AGENT).unwrap_or(DEFAULT_AGENT).to_ascii_lowercase(),
            site,
            adapter,
            capacity: limits.capacity,
            pacer: Pacer::new(limits, bridge.clock()),
            bridge,
            queues: Default::default(),
            menus: Default::default(),
        }))
    }

    /// The way into the runtime, for an adapter's own notes.
    pub fn bridge(&self) -> &Bridge {
        &self.0.bridge
    }
}

impl Bot {
    fn runtime(&self) -> &Runtime {
        self.bridge.runtime()
    }

    /// The bot's agent. A program that has no assistant gets its first.
    fn agent(&self) -> String {
        if self.agent != DEFAULT_AGENT || self.bridge.has_agent(DEFAULT_AGENT) {
            return self.agent.clone();
        }
        self.agents().into_iter().next().map_or_else(|| self.agent.clone(), |first| first.name)
    }
}

/// 96 bits of the hash of a text, as 24 hex digits.
pub(crate) fn fingerprint(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..12])
}
