//! Slash commands: declaring them, and the set that an entity type has.

mod complete;
mod dispatch;
mod dynamic;
mod offered;
mod projection;

use std::collections::HashMap;

use antiphon_protocol::Problem;
use antiphon_protocol::command::{CommandSource, SlashCommand};
use antiphon_protocol::limits::Limits;
use antiphon_protocol::people::Role;
use antiphon_protocol::schema;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use self::complete::Completer;
pub use self::complete::{Completing, CompletionQuery};
pub(crate) use self::dispatch::{dispatch, offer_all};
pub(crate) use self::dynamic::Edit;
pub use self::dynamic::{CommandCall, CommandList, SlashCommands};
pub(crate) use self::offered::Offered;
use crate::agent::{Handler, typed_handler};
use crate::records::digest;
use crate::{Ctx, Outcome};

/// A slash command with its handler.
#[derive(Clone)]
pub struct Command {
    declaration: Result<SlashCommand, Problem>,
    code: Code,
}

#[derive(Clone)]
struct Code {
    handler: Handler,
    /// By argument.
    completers: HashMap<String, Completer>,
    resumer: Option<Handler>,
}

impl Command {
    /// A command whose arguments are the fields of `T`, and whose description is `T`'s doc comment.
    ///
    /// When arguments are missing or invalid the person gets a form, and the handler runs once that is answered.
    pub fn new<T, F>(name: &str, handler: impl Fn(Ctx, T) -> F + Send + Sync + 'static) -> Self
    where
        T: DeserializeOwned + JsonSchema,
        F: Future<Output = Outcome> + Send + 'static,
    {
        let schema = schemars::schema_for!(T).to_value();
        let description = schema["description"].as_str().unwrap_or_default();
        let declaration = schema::arguments(&schema)
            .map(|arguments| SlashCommand { arguments, ..SlashCommand::new(name, description) })
            .map_err(|problem| Problem::new("", format!("the arguments of /{name}: {problem}")));
        Self { declaration, code: Code { handler: typed_handler(handler), completers: HashMap::new(), resumer: None } }
    }

    /// A command whose arguments are known only at run time. The handler gets their checked values by name.
    pub fn declared<F>(
        declaration: SlashCommand,
        handler: impl Fn(Ctx, Map<String, Value>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Outcome> + Send + 'static,
    {
        Self {
            declaration: Ok(declaration),
            code: Code { handler: typed_handler(handler), completers: HashMap::new(), resumer: None },
        }
    }

    /// Keeps it for this role and those above.
    pub fn role(mut self, role: Role) -> Self {
        self.declaration = self.declaration.map(|declaration| declaration.role(role));
        self
    }

    /// Goes on after its handler has [paused](crate::Pause), in the wake that closes the question.
    pub fn on_resume<F>(mut self, resumer: impl Fn(Ctx, Value) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Outcome> + Send + 'static,
    {
        self.code.resumer = Some(typed_handler(resumer));
        self
    }

    /// Keeps it out of rooms and other people's conversations, because it shows or changes something personal.
    pub fn private(mut self) -> Self {
        self.declaration = self.declaration.map(|declaration| SlashCommand { private: true, ..declaration });
        self
    }

    pub(crate) fn name(&self) -> Option<&str> {
        self.declaration.as_ref().ok().map(|declaration| declaration.name.as_str())
    }
}

/// The commands of an entity type, beneath any that a handler registers.
#[derive(Clone, Default)]
pub(crate) struct CommandSet {
    pub(crate) list: Vec<SlashCommand>,
    /// Changes when the list does, which is how an existing entity knows to project it again.
    pub(crate) stamp: String,
    code: HashMap<String, (usize, Code)>,
}

impl CommandSet {
    pub(crate) fn new(owner: &str, commands: Vec<Command>, limits: &Limits) -> Result<Self, Problem> {
        let mut set = Self::default();
        commands.into_iter().try_for_each(|command| set.add(owner, command, limits))?;
        Ok(set.stamped())
    }

    /// These, and after them the commands of plugins. One that is wrong, or whose name is taken, is left out.
    pub(crate) fn joined<'a>(&self, offered: impl Iterator<Item = (&'a str, &'a Command)>, limits: &Limits) -> Self {
        let mut set = self.clone();
        for (plugin, command) in offered {
            if let Err(problem) = set.add(plugin, command.clone(), limits) {
                tracing::warn!("a command of the plugin {plugin} is left out: {}", problem.message);
            }
        }
        set.stamped()
    }

    fn add(&mut self, owner: &str, Command { declaration, code }: Command, limits: &Limits) -> Result<(), Problem> {
        let checked = declaration?.checked(limits)?;
        if self.list.len() >= limits.commands {
            return Err(Problem::new("", format!("there are more than {} commands.", limits.commands)));
        }
        if self.code.contains_key(&checked.name) {
            return Err(Problem::new("", format!("/{} is declared twice.", checked.name)));
        }
        self.code.insert(checked.name.clone(), (self.list.len(), code));
        self.list.push(SlashCommand { source: CommandSource::Static, owner: owner.to_owned(), ..checked });
        Ok(())
    }

    fn stamped(self) -> Self {
        Self { stamp: digest(&serde_json::json!(self.list).to_string()), ..self }
    }

    fn get(&self, name: &str) -> Option<(&SlashCommand, &Code)> {
        self.code.get(name).map(|(index, code)| (&self.list[*index], code))
    }
}
