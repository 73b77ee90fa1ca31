//! The plugins of this process, and the snapshot of what they offer now.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use antiphon_protocol::Problem;
use antiphon_protocol::command::normalize_name;
use antiphon_protocol::limits::Limits;
use antiphon_protocol::marker::Registry;
use antiphon_protocol::people::Role;
use antiphon_protocol::plugins::{CAPABILITIES_CARD, PROFILE_CARD};
use antiphon_protocol::widgets::Field;
use parking_lot::{Mutex, RwLock};
use serde_json::Map;
use tokio::sync::watch;

use super::secrets::SECRET_PREFIX;
use super::service::{STATUSES, Services};
use super::settings::{SAVED, Saved};
use super::{ContextSource, InlineWidget, Plugin, Service, Settings, SlotWidget};
use crate::commands::{CommandSet, Edit, Offered};
use crate::secrets::SECRETS_SPACE;
use crate::{Agent, Command, Error, OWNER, Resolver, Runtime, Tool};

const BUILT_IN_CARDS: [&str; 2] = [CAPABILITIES_CARD, PROFILE_CARD];
const RETRY_AFTER: Duration = Duration::from_secs(1);

/// A plugin, with what it is asked only once.
pub(super) struct Entry {
    pub(super) plugin: Arc<dyn Plugin>,
    pub(super) inline: Vec<InlineWidget>,
    pub(super) service: Option<Arc<dyn Service>>,
}

/// A plugin at one moment. It offers nothing unless it works.
pub(super) struct State {
    pub(super) entry: Arc<Entry>,
    pub(super) saved: Saved,
    pub(super) settings: Arc<Settings>,
    pub(super) commands: Vec<Command>,
    pub(super) tools: Vec<Arc<dyn Tool>>,
    pub(super) slots: Vec<SlotWidget>,
    context: Vec<Arc<dyn ContextSource>>,
    offered: Option<Offered>,
    resolvers: Vec<Arc<dyn Resolver>>,
}

impl State {
    fn new(entry: Arc<Entry>, saved: Saved, settings: Arc<Settings>, limits: &Limits) -> Self {
        let plugin = &*entry.plugin;
        let working = settings.is_working().then_some(&*settings);
        let mut tools = working.map(|settings| plugin.tools(settings)).unwrap_or_default();
        let mut slots = working.map(|settings| plugin.slot_widgets(settings)).unwrap_or_default();
        let warn = |what: &str, why: String| tracing::warn!(error = %why, "a {what} of the plugin {} is left out", plugin.id());
        tools.retain(|tool| {
            crate::tools::check_names(std::slice::from_ref(tool)).map_err(|why| warn("tool", why)).is_ok()
        });
        slots.retain(|widget| widget.check(limits).map_err(|why| warn("slot widget", why.to_string())).is_ok());
        let offer = |commands| Offered::new(plugin.id(), working.map(|_| commands).unwrap_or_default(), limits);
        Self {
            offered: plugin.registered_commands(&settings).map(offer),
            resolvers: working.map(|settings| plugin.resolvers(settings)).unwrap_or_default(),
            commands: working.map(|settings| plugin.commands(settings)).unwrap_or_default(),
            tools,
            slots,
            context: working.map(|settings| plugin.context_sources(settings)).unwrap_or_default(),
            entry,
            saved,
            settings,
        }
    }

    pub(super) fn id(&self) -> &str {
        self.entry.plugin.id()
    }
}

#[derive(Default)]
pub(super) struct Snapshot {
    pub(super) states: Vec<Arc<State>>,
    /// For each agent that takes plugins: its own commands, and those joined with the plugins'.
    commands: Mutex<HashMap<String, [Arc<CommandSet>; 2]>>,
}

impl Snapshot {
    pub(super) fn get(&self, id: &str) -> Option<&Arc<State>> {
        self.states.iter().find(|state| state.id() == id)
    }

    pub(super) fn working(&self) -> impl Iterator<Item = &Arc<State>> {
        self.states.iter().filter(|state| state.settings.is_working())
    }
}

pub(crate) struct Plugins {
    entries: Vec<Arc<Entry>>,
    snapshot: RwLock<Arc<Snapshot>>,
    /// Held while a snapshot is built, so that an older read never replaces a newer one.
    pub(super) services: tokio::sync::Mutex<Services>,
    pub(crate) stale: watch::Sender<()>,
    pub(super) data_changes: watch::Sender<()>,
    rebuilt: watch::Sender<()>,
}

impl Plugins {
    /// Checks the plugins, and gives the marker kinds with theirs among them.
    pub(crate) fn new(plugins: Vec<Arc<dyn Plugin>>, limits: &Limits) -> Result<(Self, Registry), Error> {
        let (mut entries, mut markers) = (Vec::<Arc<Entry>>::new(), Registry::new(limits));
        for plugin in plugins {
            let fault = |it: Problem| Error::invalid_at("", format!("In the plugin {:?}: {}", plugin.id(), it.message));
            if entries.iter().any(|earlier| earlier.plugin.id() == plugin.id()) {
                return Err(fault(Problem::new("", "another plugin has this id.")));
            }
            check_declaration(&*plugin, limits).map_err(fault)?;
            let inline = plugin.inline_widgets();
            inline.iter().try_for_each(|widget| markers.register(widget.kind.clone())).map_err(fault)?;
            entries.push(Arc::new(Entry { inline, service: plugin.service(), plugin }));
        }
        let (snapshot, services, data_changes, rebuilt) = Default::default();
        Ok((Self { entries, snapshot, services, data_changes, rebuilt, stale: watch::Sender::new(()) }, markers))
    }

    pub(super) fn snapshot(&self) -> Arc<Snapshot> {
        self.snapshot.read().clone()
    }

    /// Whether there is a settings card with this id.
    pub(crate) fn has_card(&self, id: &str) -> bool {
        BUILT_IN_CARDS.contains(&id) || self.entries.iter().any(|entry| entry.plugin.id() == id)
    }
}

fn check_declaration(plugin: &dyn Plugin, limits: &Limits) -> Result<(), Problem> {
    let fault = |message: String| Err(Problem::new("", message));
    if normalize_name(plugin.id()).ok().as_deref() != Some(plugin.id()) {
        return fault("an id is lower-case words joined by hyphens.".into());
    } else if BUILT_IN_CARDS.contains(&plugin.id()) {
        return fault("this id belongs to one of Antiphon's own cards.".into());
    }
    let parameters = plugin.parameters(&Map::new());
    let named = |name: &str| parameters.iter().filter(|parameter| parameter.name() == name).collect::<Vec<_>>();
    for parameter in &parameters {
        let Field { name, kind, .. } = &parameter.field;
        if let Err(problem) = parameter.field.check(limits) {
            return fault(format!("the parameter {name:?} is not valid: {problem}"));
        } else if named(name).len() > 1 {
            return fault(format!("two parameters are named {name:?}."));
        } else if kind.is_upload() {
            return fault(format!("the parameter {name:?} cannot be an upload."));
        } else if let Some(url) = parameter.bound_to.iter().find(|url| !named(url).iter().any(|it| it.is_url)) {
            return fault(format!("{name:?} is bound to {url:?}, which is not a `Parameter::url`."));
        }
    }
    for preset in plugin.presets() {
        if let Some(name) = preset.values.keys().find(|name| named(name).iter().all(|it| it.is_secret())) {
            return fault(format!("the preset {:?} sets {name:?}, which is a secret or no parameter.", preset.label));
        }
    }
    Ok(())
}

impl Runtime {
    /// A plugin's current settings, from memory. An unknown plugin's are empty and disabled.
    ///
    /// The same `Arc` is returned until they change, so `Arc::ptr_eq` tells when to rebuild what was made from them.
    pub fn settings(&self, plugin: &str) -> Arc<Settings> {
        self.0.plugins.snapshot().get(plugin).map(|state| state.settings.clone()).unwrap_or_default()
    }

    /// Returns once a plugin's settings are no longer `current`.
    pub async fn until_settings_change(&self, plugin: &str, current: &Arc<Settings>) {
        let mut rebuilt = self.0.plugins.rebuilt.subscribe();
        while self.settings(plugin) == *current && rebuilt.changed().await.is_ok() {}
    }

    /// A plugin's settings as they are stored, for [`Plugin::prepare`], which runs before any are in memory.
    pub async fn stored_settings(&self, plugin: &str) -> Result<Settings, Error> {
        let (saved, revealed, _) = self.read_saved(plugin).await?;
        let entry = self.0.plugins.entries.iter().find(|entry| entry.plugin.id() == plugin);
        Ok(entry.map(|entry| Settings::resolve(&*entry.plugin, &saved, &revealed)).unwrap_or_default())
    }

    /// The plugin of this type, if one was added.
    pub fn plugin_of_type<P: Plugin>(&self) -> Option<&P> {
        self.0.plugins.entries.iter().find_map(|entry| (&*entry.plugin as &dyn std::any::Any).downcast_ref())
    }

    pub(crate) fn plugin_resolvers(&self) -> Vec<Arc<dyn Resolver>> {
        self.0.plugins.snapshot().working().flat_map(|state| &state.resolvers).cloned().collect()
    }

    /// What plugins register in this agent's conversations with a person of this role.
    pub(crate) fn offered(&self, agent: &Agent, role: Role) -> Vec<Edit> {
        let snapshot = self.0.plugins.snapshot();
        agent.registrars.iter().filter_map(|id| snapshot.get(id)?.offered.as_ref()?.to(role)).collect()
    }

    /// The tools of every working plugin, less those that the owner has switched off.
    pub fn plugin_tools(&self) -> Vec<Arc<dyn Tool>> {
        let snapshot = self.0.plugins.snapshot();
        let switched_on = snapshot
            .working()
            .flat_map(|state| state.tools.iter().filter(|tool| !state.saved.tools_off.contains(&tool.spec().name)));
        switched_on.cloned().collect()
    }

    /// The context sources of every working plugin.
    pub fn plugin_context_sources(&self) -> Vec<Arc<dyn ContextSource>> {
        self.0.plugins.snapshot().working().flat_map(|state| &state.context).cloned().collect()
    }

    /// Asks a plugin again what it offers, for when that has changed and its settings have not.
    pub fn refresh_plugin(&self, plugin: &str) {
        let (runtime, plugin) = (self.clone(), plugin.to_owned());
        // In a task of its own, because the caller may be a service that another rebuild is stopping.
        self.0.tasks.spawn(async move {
            if let Err(error) = runtime.rebuild_plugins(Some(&plugin)).await {
                tracing::error!(%error, "could not refresh the plugin {plugin}");
            }
        });
    }

    /// The commands that an agent's entities have, beneath any that a handler registered.
    pub(crate) fn commands_of(&self, agent: &Agent) -> Arc<CommandSet> {
        if !agent.takes_plugins {
            return agent.commands.clone();
        }
        let snapshot = self.0.plugins.snapshot();
        let mut known = snapshot.commands.lock();
        if let Some([_, joined]) = known.get(&agent.name).filter(|[own, _]| Arc::ptr_eq(own, &agent.commands)) {
            return joined.clone();
        }
        let offered = snapshot.states.iter().flat_map(|state| state.commands.iter().map(|it| (state.id(), it)));
        let joined = Arc::new(agent.commands.joined(offered, self.limits()));
        known.insert(agent.name.clone(), [agent.commands.clone(), joined.clone()]);
        joined
    }

    /// Hears that a record changed.
    pub(crate) fn plugins_hear(&self, space: &str, key: &str) {
        if space == super::data::PLUGIN_DATA.name || space == SECRETS_SPACE {
            self.0.plugins.data_changes.send_replace(());
        }
        if space == SAVED.name || space == SECRETS_SPACE && key.contains(SECRET_PREFIX) {
            self.0.plugins.stale.send_replace(());
        } else if space == STATUSES.name {
            self.0.hub.changed(Some(OWNER), "plugins");
        }
    }

    /// Loads the settings, and keeps them current until the runtime is dropped.
    pub(crate) async fn start_plugins(&self) -> Result<(), Error> {
        let (weak, mut stale) = (Arc::downgrade(&self.0), self.0.plugins.stale.subscribe());
        for entry in &self.0.plugins.entries {
            entry.plugin.prepare(self).await?;
        }
        self.rebuild_plugins(None).await?;
        self.0.tasks.spawn(async move {
            while stale.changed().await.is_ok()
                && let Some(runtime) = weak.upgrade().map(Runtime)
            {
                if let Err(error) = runtime.rebuild_plugins(None).await {
                    tracing::error!(%error, "could not read the plugins' settings");
                    drop(runtime);
                    tokio::time::sleep(RETRY_AFTER).await;
                    stale.mark_changed();
                }
            }
        });
        Ok(())
    }

    /// Reads the settings again, and passes on what changed. The plugin `refreshed` is asked again in any case.
    pub(super) async fn rebuild_plugins(&self, refreshed: Option<&str>) -> Result<(), Error> {
        let plugins = &self.0.plugins;
        let mut services = plugins.services.lock().await;
        let (before, mut states, mut changed) = (plugins.snapshot(), Vec::new(), false);
        for entry in &plugins.entries {
            let id = entry.plugin.id();
            let (saved, revealed, _) = self.read_saved(id).await?;
            let settings = Settings::resolve(&*entry.plugin, &saved, &revealed);
            states.push(match before.get(id).filter(|state| *state.settings == settings) {
                Some(state) if state.saved == saved && refreshed != Some(id) => state.clone(),
                same => {
                    changed = true;
                    let settings = same.map_or_else(|| Arc::new(settings), |state| state.settings.clone());
                    Arc::new(State::new(entry.clone(), saved, settings, self.limits()))
                }
            });
        }
        if changed {
            *plugins.snapshot.write() = Arc::new(Snapshot { states: states.clone(), ..Snapshot::default() });
            plugins.rebuilt.send_replace(());
            self.0.hub.changed(Some(OWNER), "plugins");
            self.0.hub.changed(None, "extensions");
            self.0.hub.changed(None, "entity-types");
            self.0.tasks.spawn(self.clone().project_to_open_clients());
        }
        services.follow(self, &states).await;
        Ok(())
    }

    /// A plugin's record, the plain text of its secrets, and the record's version, all from one moment.
    pub(super) async fn read_saved(&self, id: &str) -> Result<(Saved, BTreeMap<String, String>, Option<i64>), Error> {
        loop {
            let Some(stored) = SAVED.get(self.store(), id).await? else { return Ok(Default::default()) };
            let mut revealed = BTreeMap::new();
            for (name, origins) in &stored.value.secrets {
                revealed.extend(self.reveal_parameter(id, name, origins).await?.map(|secret| (name.clone(), secret)));
            }
            // A save in between could pair its new key with the old URL.
            if revealed.is_empty() || SAVED.get(self.store(), id).await?.is_some_and(|it| it.version == stored.version)
            {
                return Ok((stored.value, revealed, Some(stored.version)));
            }
        }
    }
}
