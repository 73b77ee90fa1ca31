//! What the owner does on the card.

use antiphon_protocol::mcp::{McpServerDraft, McpServerList, McpServerPatch};
use antiphon_protocol::people::Principal;
use antiphon_runtime::{Error, Runtime, SecretChanges};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::Url;

use super::{MCP_PLUGIN, McpPlugin};
use crate::mcp::catalog::Catalog;
use crate::mcp::config::{Launch, Place, Target};
use crate::mcp::oauth::session_name;
use crate::mcp::saved::{SAVED_KEY, Saved};
use crate::mcp::server::catalog_key;
use crate::mcp::servers::Entry;
use crate::mcp::{ServerConfig, change_stored, read_servers};

pub(super) struct Card<'a> {
    pub(super) plugin: &'a McpPlugin,
    pub(super) runtime: &'a Runtime,
    pub(super) owner: &'a Principal,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

#[derive(Deserialize)]
struct Pasted {
    json: String,
}

#[derive(Deserialize)]
struct SignIn {
    name: String,
    /// The page that the provider sends the browser back to.
    redirect: Url,
}

#[derive(Deserialize)]
struct Returned {
    url: Url,
}

/// serde's own message could quote a key.
fn read<T: DeserializeOwned>(input: Value, shape: &str) -> Result<T, Error> {
    serde_json::from_value(input).map_err(|_| refusal(format!("This action takes {{{shape}}}.")))
}

fn refusal(why: impl Into<String>) -> Error {
    Error::invalid_at("", why)
}

impl Card<'_> {
    pub(super) async fn act(&self, action: &str, input: Value) -> Result<Value, Error> {
        self.plugin.read_file();
        self.plugin.load(self.runtime).await?;
        match action {
            "list" => return Ok(json!(self.list().await?)),
            "sign-in" => return self.sign_in(read(input, "name, redirect")?).await,
            "save" => self.save(read(input, "name, target, secrets?, clientId?, clientSecret?, replace?")?).await?,
            "import" => self.import(read(input, "json")?).await?,
            "update" => self.update(read(input, "name, enabled?, role?, agents?")?).await?,
            "remove" => self.remove(&read::<Named>(input, "name")?.name).await?,
            "restart" => self.restart(&read::<Named>(input, "name")?.name, false).await?,
            "sign-out" => self.restart(&read::<Named>(input, "name")?.name, true).await?,
            "finish-sign-in" => self.finish_sign_in(&read::<Returned>(input, "url")?.url).await?,
            _ => return Err(Error::not_found(format_args!("action {action:.80?}"))),
        }
        let list = self.list().await?;
        self.runtime.refresh_plugin(MCP_PLUGIN);
        Ok(json!(list))
    }

    async fn list(&self) -> Result<McpServerList, Error> {
        let (saved, shared) = (self.plugin.load(self.runtime).await?, &self.plugin.0);
        let (mut servers, is_on) = (shared.servers.describe(), self.runtime.settings(MCP_PLUGIN).is_enabled());
        for info in &mut servers {
            info.from_file = !saved.servers.contains_key(&info.name);
            info.status = info.status.take().filter(|_| is_on);
            if let Ok(entry) = self.entry(&info.name) {
                info.signed_in = entry.server.has_sign_in(self.runtime).await;
            }
            if !info.from_file && shared.file.lock().servers.iter().any(|it| it.name == info.name) {
                info.notes.push("The file's server of this name is not used.".to_owned());
            }
        }
        let file = shared.path.as_ref().map(|path| path.display().to_string());
        Ok(McpServerList { servers, file, file_error: shared.file.lock().error.clone() })
    }

    fn entry(&self, name: &str) -> Result<Entry, Error> {
        let found = self.plugin.0.servers.entries().into_iter().find(|entry| entry.config.name == name);
        found.ok_or_else(|| Error::not_found(format_args!("MCP server {name:.80?}")))
    }

    fn key(&self, name: &str) -> String {
        self.plugin.0.servers.key(name)
    }

    async fn change(&self, change: impl Fn(&mut Saved, &mut SecretChanges) -> Result<(), String>) -> Result<(), Error> {
        self.runtime
            .change_plugin_data(self.owner, SAVED_KEY, |saved, vault| change(saved, vault).map_err(refusal))
            .await
    }

    /// Adds a server that starts with nothing granted, whatever an earlier one of its name had.
    fn add(
        &self,
        config: &ServerConfig,
        keeps: bool,
        saved: &mut Saved,
        vault: &mut SecretChanges,
    ) -> Result<(), String> {
        if saved.servers.contains_key(&config.name) || self.entry(&config.name).is_ok() {
            return Err("There is already a server of this name. Remove it first, or use another name.".to_owned());
        }
        saved.choices.remove(&config.name);
        saved.choices.entry(config.name.clone()).or_default().enabled = Some(config.enabled);
        saved.put(config, &self.key(&config.name), keeps, vault)
    }

    async fn save(&self, draft: McpServerDraft) -> Result<(), Error> {
        let replaces = draft.replace == Some(true);
        let before = replaces.then(|| self.entry(&draft.name)).transpose()?.map(|it| it.config.launch.target);
        let mut place = Place::read(&draft.target).map_err(refusal)?;
        // What the form has no field for stays as it was imported.
        match (&mut place, before.as_ref().map(|target| &target.place)) {
            (Place::Stdio { cwd, .. }, Some(Place::Stdio { cwd: before, .. })) => cwd.clone_from(before),
            (Place::Http { scopes, .. }, Some(Place::Http { scopes: before, .. })) => scopes.clone_from(before),
            _ => {}
        }
        let mut client_secret = None;
        if let Place::Http { client_id, .. } = &mut place {
            *client_id = draft.client_id.map(|id| id.trim().to_owned()).filter(|id| !id.is_empty());
            client_secret = client_id.as_ref().map(|_| draft.client_secret.unwrap_or_default().trim().to_owned());
        }
        let secrets = draft.secrets.iter().map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned()));
        let target = Target { place, timeout_millis: before.and_then(|target| target.timeout_millis) };
        let config =
            ServerConfig::new(&draft.name, Launch::new(target, secrets.collect(), client_secret)).map_err(refusal)?;
        self.change(|saved, vault| match (replaces, saved.servers.contains_key(&config.name)) {
            (false, _) => self.add(&config, true, saved, vault),
            (true, true) => saved.put(&config, &self.key(&config.name), true, vault),
            (true, false) => Err(IN_FILE.to_owned()),
        })
        .await
    }

    async fn import(&self, Pasted { json }: Pasted) -> Result<(), Error> {
        let configs = read_servers(json.as_bytes()).map_err(refusal)?;
        if configs.is_empty() {
            return Err(refusal("There is no server in this JSON."));
        }
        self.change(|saved, vault| {
            let add =
                |it: &ServerConfig| self.add(it, false, saved, vault).map_err(|why| format!("{}: {why}", it.name));
            configs.iter().try_for_each(add)
        })
        .await
    }

    async fn update(&self, patch: McpServerPatch) -> Result<(), Error> {
        self.entry(&patch.name)?;
        let agents = self.runtime.entity_types(self.owner).entity_types;
        if let Some(unknown) = patch.agents.iter().flatten().find(|agent| !agents.iter().any(|it| it.name == **agent)) {
            return Err(Error::invalid_at("/agents", format!("There is no agent called {unknown:.80?}.")));
        }
        self.change(|saved, _| {
            let choices = saved.choices.entry(patch.name.clone()).or_default();
            (choices.enabled, choices.role) = (patch.enabled.or(choices.enabled), patch.role.or(choices.role));
            patch.agents.as_ref().inspect(|agents| choices.agents.clone_from(agents));
            Ok(())
        })
        .await
    }

    async fn remove(&self, name: &str) -> Result<(), Error> {
        let key = self.entry(name)?.server.key.clone();
        self.change(|saved, vault| saved.remove(name, &key, vault).ok_or_else(|| IN_FILE.to_owned())).await?;
        change_stored(self.runtime, &catalog_key(&key), |catalog| *catalog = Catalog::default()).await
    }

    /// The count is stored, so that every process restarts it.
    async fn restart(&self, name: &str, signs_out: bool) -> Result<(), Error> {
        self.entry(name)?;
        self.change(|saved, vault| {
            saved.choices.entry(name.to_owned()).or_default().restarts += 1;
            if signs_out {
                vault.erase(session_name(&self.key(name)));
            }
            Ok(())
        })
        .await
    }

    async fn sign_in(&self, SignIn { name, redirect }: SignIn) -> Result<Value, Error> {
        let page = self.entry(&name)?.server.begin_sign_in(self.runtime, &redirect).await.map_err(refusal)?;
        Ok(json!({ "url": page }))
    }

    async fn finish_sign_in(&self, returned: &Url) -> Result<(), Error> {
        for Entry { server, .. } in self.plugin.0.servers.entries() {
            if server.finish_sign_in(self.runtime, returned).await.map_err(refusal)? {
                return self.restart(&server.name, false).await;
            }
        }
        Err(refusal("This is not a sign-in that was begun here, or it has already been used. Sign in again."))
    }
}

const IN_FILE: &str = "This server is in the file, so change or remove it there.";
