//! Slash commands: declaring them, projecting them into an entity, and the default dispatcher.

use std::collections::HashMap;

use antiphon_protocol::Problem;
use antiphon_protocol::command::{self, CommandSource, Invocation, Plan, Reading, SlashCommand};
use antiphon_protocol::limits::Limits;
use antiphon_protocol::people::Role;
use antiphon_protocol::schema;
use antiphon_protocol::widgets::{Followups, Segment};
use antiphon_store::{Check, Commit, EntityId, Query, Row, Write};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::agent::{Handler, typed_handler};
use crate::collections::{COMMAND_STAMP, COMMANDS, ONLY, decode, put};
use crate::records::digest;
use crate::wake::Resume;
use crate::{Ctx, Error, Outcome, Question, Reply, Runtime};

/// Follow-ups hold this many.
const SUGGESTIONS: usize = 4;

/// A slash command with its handler.
#[derive(Clone)]
pub struct Command {
    declaration: Result<SlashCommand, Problem>,
    handler: Handler,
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
        Self { declaration, handler: typed_handler(handler) }
    }

    /// Keeps it for this role and those above.
    pub fn role(mut self, role: Role) -> Self {
        self.declaration = self.declaration.map(|declaration| declaration.role(role));
        self
    }
}

/// The commands in force for an entity type.
#[derive(Default)]
pub(crate) struct CommandSet {
    pub(crate) list: Vec<SlashCommand>,
    /// Changes when the list does, which is how an existing entity knows to project it again.
    pub(crate) stamp: String,
    handlers: HashMap<String, (usize, Handler)>,
}

impl CommandSet {
    pub(crate) fn new(owner: &str, commands: Vec<Command>, limits: &Limits) -> Result<Self, Problem> {
        if commands.len() > limits.commands {
            return Err(Problem::new("", format!("there are more than {} commands.", limits.commands)));
        }
        let mut set = Self::default();
        for Command { declaration, handler } in commands {
            let checked = declaration?.checked(limits)?;
            let command = SlashCommand { source: CommandSource::Static, owner: owner.to_owned(), ..checked };
            if set.handlers.insert(command.name.clone(), (set.list.len(), handler)).is_some() {
                return Err(Problem::new("", format!("/{} is declared twice.", command.name)));
            }
            set.list.push(command);
        }
        set.stamp = digest(&serde_json::json!(set.list).to_string());
        Ok(set)
    }

    fn get(&self, name: &str) -> Option<(&SlashCommand, &Handler)> {
        self.handlers.get(name).map(|(index, handler)| (&self.list[*index], handler))
    }

    /// The writes that turn the rows of `slashCommands` into this list.
    pub(crate) fn projection(&self, rows: &[Row]) -> Result<Vec<Write>, Error> {
        let stored: HashMap<&str, &str> = rows.iter().map(|row| (row.key.as_str(), &*row.body)).collect();
        let gone = rows.iter().filter(|row| !self.handlers.contains_key(&row.key));
        let mut writes: Vec<Write> = gone.map(|row| Write::Delete(COMMANDS, row.key.clone())).collect();
        for command in &self.list {
            let row = put(COMMANDS, &command.name, command)?;
            if stored.get(command.name.as_str()) != Some(&&*row.body) {
                writes.push(Write::Put(row));
            }
        }
        writes.push(Write::Put(put(COMMAND_STAMP, ONLY, &self.stamp)?));
        Ok(writes)
    }
}

impl Runtime {
    /// Brings an entity's `slashCommands` up to date, and writes nothing if they are.
    pub(crate) async fn project_commands(&self, entity: EntityId, commands: &CommandSet) -> Result<(), Error> {
        let stamp = self.row(entity, COMMAND_STAMP, ONLY).await?;
        if stamp.as_ref().map(decode::<String>).transpose()?.as_ref() == Some(&commands.stamp) {
            return Ok(());
        }
        let writes = commands.projection(&self.find(entity, Query::All(COMMANDS)).await?)?;
        let checks = vec![Check::Row(COMMAND_STAMP, ONLY.into(), stamp.map(|row| row.version))];
        self.commit(Commit { checks, writes, ..self.commit_to(entity) }).await
    }
}

/// Runs the commands of this wake, and says whether it had any.
pub(crate) async fn dispatch(ctx: &Ctx) -> Outcome<bool> {
    let commands = ctx.command_set();
    if let (Some(Resume::Command(name)), Some(answer)) = (ctx.resume(), ctx.answer()) {
        if let Some((command, handler)) = permitted(ctx, &commands, name) {
            let mut values = answer.values.unwrap_or_default();
            command.fill_defaults(&mut values);
            handler(ctx.clone(), Value::Object(values)).await?;
        }
        return Ok(true);
    }
    let Some(input) = ctx.input() else { return Ok(false) };
    match command::plan(&input, |name| commands.get(name).is_some()) {
        Plan::Prose => return Ok(false),
        Plan::Unknown(name) => did_you_mean(ctx, &name),
        Plan::Run(invocations) => {
            for invocation in invocations {
                invoke(ctx, &commands, invocation).await?;
            }
        }
    }
    Ok(true)
}

async fn invoke(ctx: &Ctx, commands: &CommandSet, Invocation { name, text }: Invocation) -> Outcome {
    let Some((command, handler)) = permitted(ctx, commands, &name) else { return Ok(()) };
    match command::read_arguments(command, &text, &ctx.now()) {
        Reading::Complete { values, .. } => handler(ctx.clone(), Value::Object(values)).await?,
        Reading::Incomplete(form) => drop(ctx.ask(Question::new(form).resume(Resume::Command(name)))),
    }
    Ok(())
}

/// The command, or else a reply that says why not. A form can outlive its command, or its asker's role.
fn permitted<'a>(ctx: &Ctx, commands: &'a CommandSet, name: &str) -> Option<(&'a SlashCommand, &'a Handler)> {
    let found = commands.get(name);
    match found {
        None => ctx.reply(Segment::plain(format!("/{name} is no longer available."))),
        Some((command, _)) if command.role > Some(ctx.principal().role) => {
            let people = if command.role == Some(Role::Owner) { "the owner" } else { "people with a higher role" };
            ctx.reply(Segment::plain(format!("/{name} is only for {people}.")));
        }
        Some(_) => return found,
    }
    None
}

fn did_you_mean(ctx: &Ctx, unknown: &str) {
    let commands = ctx.commands();
    let near = command::suggest(unknown, commands.iter().map(|command| command.name.as_str()));
    let question = if near.is_empty() { "Type / to see what there is." } else { "Did you mean one of these?" };
    ctx.reply(suggesting(format!("There is no /{unknown:.80} command. {question}"), near));
}

/// Answers prose for an agent that has only commands, so that it is never met with silence.
pub(crate) fn offer_all(ctx: &Ctx) {
    let commands = ctx.commands();
    if ctx.input().is_some() && !commands.is_empty() {
        let names = commands.iter().map(|command| command.name.as_str()).collect();
        ctx.reply(suggesting("I take commands. Type / to see them all.".to_owned(), names));
    }
}

fn suggesting(text: String, names: Vec<&str>) -> Reply {
    let reply = Reply::from(Segment::plain(text));
    if names.is_empty() {
        return reply;
    }
    let offer = |followups: Followups, name: &str| followups.prompt(format!("/{name}"), format!("/{name}"));
    reply.with(names.into_iter().take(SUGGESTIONS).fold(Followups::new(), offer))
}
