//! The servers that the owner has added on the card, and their choices for those in the file.

use std::collections::{BTreeMap, BTreeSet};

use antiphon_protocol::people::Role;
use antiphon_runtime::{Error, ExposeSecret, Holder, Runtime, SecretChanges};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::config::{Launch, Place, ServerConfig, Target, reference};
use super::json::MAX_SERVERS;
use super::mask::{is_credential, is_plain_word};
use super::oauth::{pending_name, session_name};

pub(super) const SAVED_KEY: &str = "mcp";

/// Stands for the OAuth client's secret among a server's secrets. No header or variable can have this name.
const CLIENT_SECRET: &str = "client=secret";

/// Stands for its whole command line or address, where people put keys too.
const PLACE: &str = "command=address";

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Saved {
    pub(super) servers: BTreeMap<String, SavedServer>,
    /// By name, for both the card's servers and the file's.
    pub(super) choices: BTreeMap<String, Choices>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct SavedServer {
    /// Without the arguments, or all of the address but its origin. Those are in the vault.
    target: Target,
    /// The names of its values in the vault.
    secrets: BTreeSet<String>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Choices {
    pub(super) enabled: Option<bool>,
    pub(super) role: Option<Role>,
    pub(super) agents: Vec<String>,
    pub(super) restarts: u64,
}

impl Choices {
    pub(super) fn apply(&self, config: &mut ServerConfig) {
        config.enabled = self.enabled.unwrap_or(config.enabled);
        config.role = self.role.unwrap_or(config.role);
        config.agents.clone_from(&self.agents);
        config.launch.restarts = self.restarts;
    }
}

fn vault_name(server_key: &str, name: &str) -> String {
    format!("{server_key}/{name}")
}

/// Every value is encrypted. But the vault's values are also refused in chat, which must not happen to the
/// `production` of `NODE_ENV`, so one that is no credential is wrapped.
fn to_vault(name: &str, value: &str) -> String {
    if name != PLACE && is_credential(name, value) && !is_plain_word(value) {
        value.to_owned()
    } else {
        json!({ "setting": value }).to_string()
    }
}

fn from_vault(stored: &str) -> String {
    let wrapped =
        serde_json::from_str::<Value>(stored).ok().filter(|it| it.as_object().is_some_and(|it| it.len() == 1));
    wrapped.as_ref().and_then(|it| it["setting"].as_str()).unwrap_or(stored).to_owned()
}

fn without_details(place: &Place) -> Place {
    let mut bare = place.clone();
    match &mut bare {
        Place::Stdio { args, .. } => args.clear(),
        Place::Http { url, .. } => *url = place.origin().unwrap_or_default(),
    }
    bare
}

impl SavedServer {
    pub(super) async fn launch(&self, runtime: &Runtime, key: &str) -> Result<Launch, Error> {
        let mut launch = Launch::new(self.target.clone(), BTreeMap::new(), None);
        for name in &self.secrets {
            let secret = match runtime.reveal(&Holder::Installation, &vault_name(key, name)).await {
                Err(error) if error.code() == "storage_unavailable" => return Err(error),
                secret => secret.ok().flatten().filter(|secret| secret.origin == self.target.place.origin()),
            };
            if secret.is_none() {
                launch.fault = Some(format!("The value of {name} is no longer stored. Enter it again under Edit."));
            }
            launch
                .secrets
                .insert(name.clone(), secret.map(|it| from_vault(it.value.expose_secret())).unwrap_or_default());
        }
        if let Some(Ok(place)) = launch.secrets.remove(PLACE).map(|place| serde_json::from_str(&place)) {
            launch.target.place = place;
        }
        launch.client_secret = launch.secrets.remove(CLIENT_SECRET);
        Ok(launch)
    }
}

impl Saved {
    /// Adds a server, or replaces the one of its name. With `keeps`, an empty value stands for the saved one.
    pub(super) fn put(
        &mut self,
        config: &ServerConfig,
        key: &str,
        keeps: bool,
        vault: &mut SecretChanges,
    ) -> Result<(), String> {
        let mut launch = config.launch.clone();
        if launch.texts().any(|text| reference(text).is_some()) {
            return Err("It has a ${…} in it. Here, give the value itself. Variables are read only in the file.".into());
        }
        launch.check()?;
        let Launch { mut target, mut secrets, client_secret, .. } = launch;
        secrets.extend(client_secret.map(|secret| (CLIENT_SECRET.to_owned(), secret)));
        let bare = without_details(&target.place);
        if bare != target.place {
            secrets.insert(PLACE.to_owned(), json!(std::mem::replace(&mut target.place, bare)).to_string());
        }
        let before = self.servers.remove(&config.name);
        if self.servers.len() >= MAX_SERVERS {
            return Err(format!("There are already {MAX_SERVERS} servers, which is the limit."));
        }
        let origin = target.place.origin();
        let mut names = BTreeSet::new();
        for (name, value) in secrets {
            let saved = before.as_ref().filter(|before| before.secrets.contains(&name));
            match saved.filter(|_| keeps && value.is_empty()) {
                Some(before) if before.target.place.origin() == origin => {}
                None | Some(_) if name == CLIENT_SECRET && value.is_empty() => continue,
                Some(_) => return Err(format!("The saved {name} is for another address, so enter it again.")),
                None if keeps && value.is_empty() => return Err(format!("Enter a value for {name}.")),
                None => vault.store(vault_name(key, &name), to_vault(&name, &value).into(), origin.as_deref()),
            }
            names.insert(name);
        }
        for gone in before.iter().flat_map(|before| before.secrets.difference(&names)) {
            vault.erase(vault_name(key, gone));
        }
        self.servers.insert(config.name.clone(), SavedServer { target, secrets: names });
        Ok(())
    }

    /// Removes a server with its secrets.
    pub(super) fn remove(&mut self, name: &str, key: &str, vault: &mut SecretChanges) -> Option<()> {
        let removed = self.servers.remove(name)?;
        self.choices.remove(name);
        removed.secrets.iter().for_each(|secret| vault.erase(vault_name(key, secret)));
        if removed.target.place.url().is_some() {
            vault.erase(session_name(key));
            vault.erase(pending_name(key));
        }
        Some(())
    }
}
