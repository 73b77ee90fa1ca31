//! What the owner does on a card: reading, changing and testing a plugin's settings.

use std::collections::{BTreeMap, HashMap};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use antiphon_protocol::Problem;
use antiphon_protocol::answer::{AnswerContext, check_fields};
use antiphon_protocol::people::{Principal, Role};
use antiphon_protocol::plugins::{
    ParameterInfo, PluginInfo, PluginList, PluginPatch, PluginStatus, PluginTest, TestResult, ToolSwitch,
};
use antiphon_protocol::widgets::Field;
use antiphon_store::Write;
use futures_util::FutureExt;
use serde_json::{Map, Value};
use url::Url;

use super::registry::State;
use super::service::STATUSES;
use super::settings::{SAVED, Saved, origins, plain_values};
use super::{Parameter, Plugin, Settings};
use crate::error::retry_races;
use crate::{Error, Runtime};

const TEST_TIMEOUT: Duration = Duration::from_secs(30);

/// Settings with a change applied, and not saved yet.
struct Draft {
    saved: Saved,
    settings: Settings,
    /// The secrets to write, or with `None` to erase.
    secrets: BTreeMap<String, Option<String>>,
    version: Option<i64>,
}

impl Runtime {
    /// Every plugin, as its card shows it. For the owner only.
    pub async fn plugins(&self, who: &Principal) -> Result<PluginList, Error> {
        owner_only(who)?;
        let mut plugins = Vec::new();
        for state in &self.0.plugins.snapshot().states {
            plugins.push(self.describe(state).await?);
        }
        Ok(PluginList { plugins })
    }

    /// One plugin, as its card shows it. For the owner only.
    pub async fn plugin(&self, who: &Principal, id: &str) -> Result<PluginInfo, Error> {
        self.describe(&*self.owned_state(who, id)?).await
    }

    /// Changes a plugin's settings. They are in force in this process once it returns. For the owner only.
    pub async fn update_plugin(&self, who: &Principal, id: &str, patch: PluginPatch) -> Result<PluginInfo, Error> {
        let state = self.owned_state(who, id)?;
        retry_races!(self.save(who, &state, &patch).await)?;
        // In a task of its own, so that a caller who hangs up cannot leave a service half restarted.
        let runtime = self.clone();
        let rebuilt = self.0.tasks.spawn(async move { runtime.rebuild_plugins(None).await }).await;
        rebuilt.map_err(|_| Error::new(crate::ErrorKind::Internal, "internal", "The plugin hit a bug."))??;
        self.plugin(who, id).await
    }

    /// Runs a plugin's connection test, on its settings with any unsaved values on top. For the owner only.
    pub async fn test_plugin(&self, who: &Principal, id: &str, request: PluginTest) -> Result<TestResult, Error> {
        let plugin = self.owned_state(who, id)?.entry.plugin.clone();
        let Draft { settings, .. } = self.draft(who, &*plugin, request.config.unwrap_or_default()).await?;
        let needed = |parameter: &ParameterInfo| {
            let why = if parameter.withheld { "Enter this again for the new address." } else { "This is required." };
            Problem::new(format!("/config/{}", parameter.field.name), why)
        };
        refuse_any(settings.missing().map(needed).collect())?;
        let test = tokio::time::timeout(TEST_TIMEOUT, AssertUnwindSafe(plugin.test(&settings)).catch_unwind());
        let (ok, message) = match test.await {
            Ok(Ok(Ok(message))) => (true, message),
            Ok(Ok(Err(failure))) => (false, failure.to_string()),
            Ok(Err(_)) => (false, "The plugin hit a bug. The server's log has the details.".to_owned()),
            Err(_) => (false, format!("There was no answer within {} seconds.", TEST_TIMEOUT.as_secs())),
        };
        Ok(TestResult { ok, message: settings.mask(&message) })
    }

    pub(super) fn owned_state(&self, who: &Principal, id: &str) -> Result<Arc<State>, Error> {
        owner_only(who)?;
        let state = self.0.plugins.snapshot().get(id).cloned();
        state.ok_or_else(|| Error::not_found(format_args!("plugin {id:.80?}")))
    }

    async fn describe(&self, state: &State) -> Result<PluginInfo, Error> {
        let (plugin, settings) = (&*state.entry.plugin, &*state.settings);
        let reported = match state.entry.service {
            Some(_) if settings.is_working() => STATUSES.get(self.store(), plugin.id()).await?.map(|it| it.value),
            _ => None,
        };
        let own = || plugin.status(settings).map(|it| PluginStatus { message: settings.mask(&it.message), ..it });
        let mut config = state.saved.values.clone();
        config.retain(|name, _| settings.get(name).is_some());
        let switch = |tool: &Arc<dyn crate::Tool>| ToolSwitch {
            name: tool.spec().name.clone(),
            description: tool.spec().description.clone(),
            enabled: !state.saved.tools_off.contains(&tool.spec().name),
        };
        Ok(PluginInfo {
            id: plugin.id().to_owned(),
            name: plugin.name().to_owned(),
            description: plugin.description().to_owned(),
            enabled: settings.is_enabled(),
            configured: settings.is_configured(),
            parameters: settings.parameters.clone(),
            config,
            presets: plugin.presets(),
            testable: plugin.testable(),
            status: settings.is_enabled().then(|| reported.or_else(own).or_else(|| unfinished(settings))).flatten(),
            commands: state.commands.iter().filter_map(|command| command.name().map(str::to_owned)).collect(),
            tools: state.tools.iter().map(switch).collect(),
        })
    }

    async fn save(&self, who: &Principal, state: &State, patch: &PluginPatch) -> Result<(), Error> {
        let (plugin, id) = (&*state.entry.plugin, state.id());
        let Draft { mut saved, secrets, version, .. } =
            self.draft(who, plugin, patch.config.clone().unwrap_or_default()).await?;
        saved.enabled = patch.enabled.or(saved.enabled);
        for (name, &on) in patch.tools.iter().flatten() {
            if !saved.tools_off.remove(name) && !state.tools.iter().any(|tool| tool.spec().name == *name) {
                let problem = Problem::new("/tools", format!("{} has no tool called {name:.80?}.", plugin.name()));
                return refuse_any(vec![problem]);
            }
            saved.tools_off.extend((!on).then(|| name.clone()));
        }
        let mut writes = vec![Write::PutRecord(SAVED.put(id, &saved)?)];
        for (name, secret) in secrets {
            writes.extend(self.plan_parameter(who, (id, &name), secret, &saved)?);
        }
        self.commit_records(vec![SAVED.check(id, version)], writes).await
    }

    async fn draft(&self, who: &Principal, plugin: &dyn Plugin, config: Map<String, Value>) -> Result<Draft, Error> {
        let (mut saved, mut revealed, version) = self.read_saved(plugin.id()).await?;
        let parameters = settable(plugin, &saved.values, &config);
        // Any value may be cleared, which leaves the plugin unconfigured if it was required.
        let given = parameters.iter().filter(|parameter| config.contains_key(parameter.name()));
        let fields: Vec<Field> = given.map(|parameter| Field { required: false, ..parameter.field.clone() }).collect();
        let context = AnswerContext { now: self.now_for(who), files: HashMap::new() };
        let checked = check_fields(&fields, config, &context).map_err(|problems| {
            let moved = |it: Problem| Problem::new(it.path.replacen("/values", "/config", 1), it.message);
            Error::invalid("invalid_config", problems.into_iter().map(moved).collect())
        })?;
        let (values, entered) = (checked.values.unwrap_or_default(), BTreeMap::from_iter(checked.secrets));
        let urls = parameters.iter().filter(|parameter| parameter.is_url).map(|parameter| parameter.name());
        let wrong = |name| Some(Problem::new(format!("/config/{name}"), url_fault(values.get(name)?.as_str()?)?));
        refuse_any(urls.filter_map(wrong).collect())?;

        saved.values.retain(|name, _| !fields.iter().any(|field| field.name == *name));
        saved.values.extend(values);
        let parameters = plugin.parameters(&saved.values);
        let in_force = plain_values(&parameters, &saved.values, &plugin.fallbacks(&saved.values));
        let mut secrets = BTreeMap::new();
        saved.secrets.retain(|name, _| {
            let kept = !fields.iter().any(|it| it.name == *name) && parameters.iter().any(|it| it.name() == name);
            if !kept {
                revealed.remove(name);
                secrets.insert(name.clone(), None);
            }
            kept
        });
        for parameter in &parameters {
            let Some((name, secret)) = entered.get_key_value(parameter.name()) else { continue };
            saved.secrets.insert(name.clone(), origins(parameter, &in_force));
            revealed.insert(name.clone(), secret.clone());
            secrets.insert(name.clone(), Some(secret.clone()));
        }
        let settings = Settings::resolve(plugin, &saved, &revealed);
        // Switching a plugin off must work whatever state its values are in.
        if !fields.is_empty() {
            let located = |it: Problem| Problem::new(format!("/config{}", it.path), settings.mask(&it.message));
            refuse_any(plugin.check(&settings).into_iter().map(located).collect())?;
        }
        Ok(Draft { saved, settings, secrets, version })
    }
}

/// The parameters that a change may set: those of now, and those that its own values bring about.
fn settable(plugin: &dyn Plugin, saved: &Map<String, Value>, config: &Map<String, Value>) -> Vec<Parameter> {
    let (mut parameters, mut ahead) = (plugin.parameters(saved), saved.clone());
    let plain = parameters.iter().filter(|parameter| !parameter.is_secret());
    ahead.extend(plain.filter_map(|it| Some((it.name().to_owned(), config.get(it.name())?.clone()))));
    let mut added = plugin.parameters(&ahead);
    added.retain(|new| parameters.iter().all(|old| old.name() != new.name()));
    parameters.extend(added);
    parameters
}

fn owner_only(who: &Principal) -> Result<(), Error> {
    if who.role == Role::Owner { Ok(()) } else { Err(Error::forbidden("Only the owner can see or change plugins.")) }
}

fn refuse_any(problems: Vec<Problem>) -> Result<(), Error> {
    if problems.is_empty() { Ok(()) } else { Err(Error::invalid("invalid_config", problems)) }
}

fn url_fault(text: &str) -> Option<&'static str> {
    match Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https" | "ws" | "wss")) {
        None => Some("Enter a whole address, such as https://example.com or http://localhost:8080."),
        Some(url) if url.password().is_some() || !url.username().is_empty() => {
            Some("Leave the user name and password out of the address, which is not stored as a secret.")
        }
        Some(_) => None,
    }
}

fn unfinished(settings: &Settings) -> Option<PluginStatus> {
    let labels: Vec<_> = settings.missing().map(|parameter| parameter.field.display_label()).collect();
    (!labels.is_empty()).then(|| PluginStatus::info(format!("Not set up yet. Fill in {}.", labels.join(" and "))))
}
