//! The names of servers, roles and channels. The gateway tells them to a new session, and a resumed one has to ask.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::rest::Rest;
use super::wire::{Channel, Guild};
use crate::Group;

/// Names are only for show, so nothing waits long for one.
const PATIENCE: Duration = Duration::from_millis(700);

#[derive(Default)]
pub(super) struct Directory {
    servers: Mutex<HashMap<String, Arc<Guild>>>,
    channels: Mutex<HashMap<String, String>>,
}

async fn fetch<T: DeserializeOwned>(rest: &Rest, sort: &'static str, id: &str) -> Option<T> {
    tokio::time::timeout(PATIENCE, rest.get(&[sort, id])).await.ok()?.ok()
}

impl Directory {
    /// Takes what a gateway event says of names, if anything.
    pub(super) fn hear(&self, event: &str, data: Value) {
        match event {
            "GUILD_CREATE" | "GUILD_UPDATE" => drop(serde_json::from_value(data).map(|server| self.add_server(server))),
            "CHANNEL_CREATE" | "CHANNEL_UPDATE" | "THREAD_CREATE" | "THREAD_UPDATE" => {
                self.add_channels(serde_json::from_value(data).ok());
            }
            "CHANNEL_DELETE" | "THREAD_DELETE" => drop(data["id"].as_str().map(|id| self.channels.lock().remove(id))),
            "GUILD_ROLE_CREATE" | "GUILD_ROLE_UPDATE" | "GUILD_ROLE_DELETE" => {
                drop(data["guild_id"].as_str().map(|id| self.servers.lock().remove(id)));
            }
            _ => {}
        }
    }

    fn add_server(&self, mut server: Guild) -> Arc<Guild> {
        self.add_channels(server.channels.drain(..).chain(server.threads.drain(..)));
        server.roles.sort_by_key(|role| role.position);
        let server = Arc::new(server);
        self.servers.lock().insert(server.id.clone(), server.clone());
        server
    }

    fn add_channels(&self, channels: impl IntoIterator<Item = Channel>) {
        self.channels.lock().extend(channels.into_iter().filter_map(|channel| Some((channel.id, channel.name?))));
    }

    pub(super) async fn server(&self, rest: &Rest, id: &str) -> Option<Arc<Guild>> {
        let known = self.servers.lock().get(id).cloned();
        if known.is_some() { known } else { Some(self.add_server(fetch(rest, "guilds", id).await?)) }
    }

    pub(super) async fn channel(&self, rest: &Rest, id: &str) -> Option<String> {
        if self.known_channel(id).is_none() {
            self.add_channels(fetch(rest, "channels", id).await);
        }
        self.known_channel(id)
    }

    pub(super) fn known_channel(&self, id: &str) -> Option<String> {
        self.channels.lock().get(id).cloned()
    }
}

/// A server, and then a member's roles in it from the lowest up. What has no known name goes by its id.
pub(super) fn groups(id: &str, server: Option<&Guild>, roles: &[String]) -> Vec<Group> {
    let server_name = server.map_or(id, |server| &server.name);
    let known = server.map_or(&[][..], |server| &server.roles);
    let mut roles: Vec<(Option<usize>, &String)> =
        roles.iter().map(|role| (known.iter().position(|it| it.id == *role), role)).collect();
    roles.sort_unstable();
    let roles = roles.into_iter().map(|(place, role)| {
        let name = format!("{} in {server_name}", place.map_or(role, |place| &known[place].name));
        Group { id: role.clone(), kind: "role".into(), name }
    });
    std::iter::once(Group { id: id.into(), kind: "server".into(), name: server_name.into() }).chain(roles).collect()
}
