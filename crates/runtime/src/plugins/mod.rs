//! Plugins: what they declare, their settings, and their background services.
//!
//! - The store holds one record for each plugin, and the vault its secrets. Each process keeps a snapshot of both,
//!   which it rebuilds when the store announces a change. Reading settings therefore costs no trip to the store.
//! - A plugin *works* while it is enabled and every required parameter has a value. Only then does it offer anything.
//! - A secret is in force only while its URL parameters have the origins that it was entered for.

mod context;
mod data;
mod parameter;
mod registry;
mod secrets;
mod service;
mod settings;
mod update;
mod widgets;

use std::sync::Arc;

use antiphon_protocol::Problem;
use antiphon_protocol::command::SlashCommand;
use antiphon_protocol::people::Principal;
use antiphon_protocol::plugins::{PluginStatus, Preset};
use async_trait::async_trait;
use serde_json::{Map, Value};

pub use self::context::{Channel, ContextGate, ContextSource};
pub use self::data::SecretChanges;
pub use self::parameter::{Fallback, Parameter};
pub(crate) use self::registry::Plugins;
pub use self::service::{Service, ServiceHost};
pub use self::settings::Settings;
pub use self::widgets::{InlineWidget, SlotWidget};
use crate::{Command, Error, Outcome, Resolver, Runtime, Tool};

/// Something that the owner can switch on and set up, from a card that is drawn from its parameters.
///
/// Methods that take [`Settings`] are asked again whenever those change, and after
/// [`Runtime::refresh_plugin`](crate::Runtime::refresh_plugin). They must be quick.
#[async_trait]
pub trait Plugin: std::any::Any + Send + Sync + 'static {
    /// Its name in paths and in `[CONFIG:id]`: lower-case words joined by hyphens. It is stored, so it never changes.
    fn id(&self) -> &str;

    /// Its name for people.
    fn name(&self) -> &str;

    /// One or two sentences on what it is for.
    fn description(&self) -> &str;

    /// Whether it is on until the owner switches it off.
    fn enabled_by_default(&self) -> bool {
        false
    }

    /// What can be set. `saved` has the saved values less the secrets, for a plugin whose fields depend on them.
    /// It is also asked with values that have not been checked yet.
    fn parameters(&self, _saved: &Map<String, Value>) -> Vec<Parameter> {
        Vec::new()
    }

    /// Sets of values that its card fills in with one tap.
    fn presets(&self) -> Vec<Preset> {
        Vec::new()
    }

    /// Values for parameters that have no saved one. Of several for one parameter, the first that applies counts.
    ///
    /// A URL that depends on another parameter must be given here, so that secrets are bound to the real origin.
    fn fallbacks(&self, _saved: &Map<String, Value>) -> Vec<Fallback> {
        Vec::new()
    }

    /// Refuses settings that suit their fields and are still wrong. A problem's path is `/PARAMETER`.
    fn check(&self, _settings: &Settings) -> Vec<Problem> {
        Vec::new()
    }

    /// Whether it has a [`test`](Self::test).
    fn testable(&self) -> bool {
        false
    }

    /// Tries settings that may not be saved yet. Both the `Ok` and the `Err` text are shown to the owner.
    async fn test(&self, _settings: &Settings) -> Outcome<String> {
        Err("This plugin has no connection test.".into())
    }

    /// The status line of its card while it is enabled, unless its service has reported one.
    fn status(&self, _settings: &Settings) -> Option<PluginStatus> {
        None
    }

    /// Commands for the agents that [take them](crate::Agent::with_plugins).
    fn commands(&self, _settings: &Settings) -> Vec<Command> {
        Vec::new()
    }

    /// Commands with no handler, which lie over the declared ones of each agent that
    /// [asks for them](crate::Agent::with_commands_of). A plugin that ever has any always gives `Some`.
    fn registered_commands(&self, _settings: &Settings) -> Option<Vec<SlashCommand>> {
        None
    }

    /// Resolvers of `@` for the agents that take plugins.
    fn resolvers(&self, _settings: &Settings) -> Vec<Arc<dyn Resolver>> {
        Vec::new()
    }

    /// Tools for models. The owner can switch each one off.
    fn tools(&self, _settings: &Settings) -> Vec<Arc<dyn Tool>> {
        Vec::new()
    }

    /// Text for models' prompts.
    fn context_sources(&self, _settings: &Settings) -> Vec<Arc<dyn ContextSource>> {
        Vec::new()
    }

    /// Kinds of widget for replies. It is asked once, at the start.
    fn inline_widgets(&self) -> Vec<InlineWidget> {
        Vec::new()
    }

    /// Widgets for the web app's slots.
    fn slot_widgets(&self, _settings: &Settings) -> Vec<SlotWidget> {
        Vec::new()
    }

    /// Reads [its own records](Runtime::plugin_data), once, before it is first asked what it offers.
    /// Start-up waits for this, so it must reach nothing but the store and local files.
    async fn prepare(&self, _runtime: &Runtime) -> Result<(), Error> {
        Ok(())
    }

    /// Answers `POST /api/plugins/{id}/actions/{action}`, which only the owner can call, also while it is off.
    async fn act(&self, _runtime: &Runtime, _owner: &Principal, action: &str, _input: Value) -> Result<Value, Error> {
        Err(Error::not_found(format_args!("action {action:.80?}")))
    }

    /// What runs in the background while it works. It is asked once, at the start.
    fn service(&self) -> Option<Arc<dyn Service>> {
        None
    }
}
