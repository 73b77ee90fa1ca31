//! Commands that a handler registers for its own entity.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use antiphon_protocol::Problem;
use antiphon_protocol::command::{CommandSource, Layers, SlashCommand, normalize_name};
use antiphon_protocol::limits::Limits;
use antiphon_store::Query;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::agent::typed_handler;
use crate::collections::{COMMAND_LAYERS, COMMANDS, ONLY, decode};
use crate::records::digest;
use crate::{Agent, Ctx, Error, Outcome};

/// A list of commands with its fingerprint. Keep one between wakes, and refreshing costs the same whatever its length.
#[derive(Clone, Debug)]
pub struct CommandList {
    commands: Arc<[SlashCommand]>,
    fingerprint: Arc<str>,
}

impl FromIterator<SlashCommand> for CommandList {
    fn from_iter<I: IntoIterator<Item = SlashCommand>>(commands: I) -> Self {
        let commands: Arc<[SlashCommand]> = commands.into_iter().collect();
        let json = serde_json::to_string(&commands).expect("a command has only string keys");
        Self { fingerprint: digest(&json).into(), commands }
    }
}

impl From<Vec<SlashCommand>> for CommandList {
    fn from(commands: Vec<SlashCommand>) -> Self {
        commands.into_iter().collect()
    }
}

/// One use of a registered command.
#[derive(Clone, Debug, Deserialize)]
pub struct CommandCall {
    /// Its name, without the slash.
    pub name: String,
    /// Its arguments' checked values.
    pub values: Map<String, Value>,
}

impl Agent {
    /// Runs the commands that handlers register as `owner`, with their arguments read and asked for like any other's.
    ///
    /// Without this, a message with such a command goes to [`on_wake`](Self::on_wake) as it is.
    pub fn on_registered<F>(
        mut self,
        owner: &str,
        handler: impl Fn(Ctx, CommandCall) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Outcome> + Send + 'static,
    {
        self.dynamic_handlers.insert(owner.to_owned(), typed_handler(handler));
        self
    }
}

/// A change to one owner's commands.
#[derive(Clone, Debug)]
pub(crate) struct Edit {
    pub(super) owner: String,
    version: Option<String>,
    action: Action,
}

#[derive(Clone, Debug)]
enum Action {
    Register(Box<SlashCommand>),
    Unregister(String),
    Replace(CommandList),
}

impl Edit {
    pub(super) fn replace(owner: &str, commands: CommandList) -> Self {
        Self { owner: owner.to_owned(), version: None, action: Action::Replace(commands) }
    }

    /// What identifies the owner's commands afterwards, if the edit alone decides them.
    pub(super) fn fingerprint(&self) -> Option<String> {
        let Action::Replace(list) = &self.action else { return None };
        Some(json!([list.fingerprint, self.version]).to_string())
    }

    /// Says whether anything changed.
    pub(super) fn apply(&self, layers: &mut Layers, limits: &Limits) -> Result<bool, Problem> {
        let (owner, version) = (&self.owner, self.version.as_deref());
        Ok(match &self.action {
            Action::Register(command) => layers.register(owner, version, command.clone().checked(limits)?),
            Action::Unregister(name) => layers.unregister(owner, name),
            Action::Replace(list) => {
                let checked = list.commands.iter().map(|command| command.clone().checked(limits));
                layers.replace_owned(owner, version, checked.collect::<Result<Vec<_>, _>>()?)
            }
        })
    }
}

/// This entity's commands. Reads include the wake's own changes, which land with its other effects.
///
/// A registered command hides a declared one of the same name, and among owners the latest to claim a name has it.
/// A change that leaves everything as it was writes nothing. A command that is not valid fails the wake.
pub struct SlashCommands<'a>(&'a Ctx);

impl Ctx {
    /// This entity's commands.
    pub fn slash_commands(&self) -> SlashCommands<'_> {
        SlashCommands(self)
    }
}

impl SlashCommands<'_> {
    /// The command in effect for a name.
    pub async fn get(&self, name: &str) -> Outcome<Option<SlashCommand>> {
        let Ok(name) = normalize_name(&name.to_ascii_lowercase()) else { return Ok(None) };
        Ok(self.named(HashSet::from([name.as_str()])).await?.remove(&name))
    }

    /// The commands in effect: the declared ones in their order, and then the others by name.
    pub async fn list(&self) -> Outcome<Vec<SlashCommand>> {
        Ok(self.0.command_set().under(&self.layers().await?).cloned().collect())
    }

    /// Those of [`list`](Self::list) that the principal may run.
    pub async fn permitted(&self) -> Outcome<Vec<SlashCommand>> {
        let mut commands = self.list().await?;
        commands.retain(|command| {
            command.role <= Some(self.0.principal().role) && !(command.private && self.0.is_shared())
        });
        Ok(commands)
    }

    /// The version with which `owner` registered a name, even if another layer hides it.
    pub async fn version(&self, owner: &str, name: &str) -> Outcome<Option<String>> {
        Ok(self.layers().await?.version(owner, name).map(str::to_owned))
    }

    /// Adds or updates one of `owner`'s commands.
    pub fn register(&self, owner: &str, version: Option<&str>, command: SlashCommand) {
        self.edit(owner, version, Action::Register(Box::new(command)));
    }

    /// Removes one of `owner`'s commands, which reveals any beneath it.
    pub fn unregister(&self, owner: &str, name: &str) {
        self.edit(owner, None, Action::Unregister(name.to_owned()));
    }

    /// Makes `commands` all that `owner` has.
    pub fn replace_owned(&self, owner: &str, version: Option<&str>, commands: impl Into<CommandList>) {
        self.edit(owner, version, Action::Replace(commands.into()));
    }

    fn edit(&self, owner: &str, version: Option<&str>, action: Action) {
        self.0.edit_commands(Edit { owner: owner.to_owned(), version: version.map(str::to_owned), action });
    }

    /// The commands in effect for these names. It reads only their rows, unless the wake has changed something.
    pub async fn named(&self, names: HashSet<&str>) -> Result<HashMap<String, SlashCommand>, Error> {
        if names.is_empty() {
            return Ok(HashMap::new());
        }
        let mut registered = BTreeMap::new();
        if self.0.command_edits().is_empty() {
            let queries = names.iter().map(|&name| Query::Key(COMMANDS, name.to_owned())).collect();
            let found = self.0.runtime().store().read(self.0.entity_id(), queries).await?.found;
            for row in found.iter().flat_map(|found| &found.rows) {
                registered.insert(row.key.clone(), decode::<SlashCommand>(row)?);
            }
            registered.retain(|_, command| command.source == CommandSource::Dynamic);
        } else {
            let layers = self.layers().await?;
            registered.extend(names.iter().filter_map(|&name| Some((name.to_owned(), layers.get(name)?.clone()))));
        }
        let declared = self.0.command_set();
        let in_effect = |name: &str| registered.remove(name).or_else(|| Some(declared.get(name)?.0.clone()));
        Ok(names.into_iter().filter_map(in_effect).map(|command| (command.name.clone(), command)).collect())
    }

    async fn layers(&self) -> Result<Layers, Error> {
        let runtime = self.0.runtime();
        let row = runtime.row(self.0.entity_id(), COMMAND_LAYERS, ONLY).await?;
        let mut layers = row.as_ref().map(decode).transpose()?.unwrap_or_default();
        for edit in self.0.command_edits() {
            edit.apply(&mut layers, runtime.limits())?;
        }
        Ok(layers)
    }
}
