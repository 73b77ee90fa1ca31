//! How an author describes an entity type.

use std::collections::HashMap;
use std::sync::Arc;

use antiphon_protocol::limits::Limits;
use antiphon_protocol::people::Role;
use antiphon_protocol::{Problem, composer, read_as};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::commands::{self, CommandSet};
use crate::{Command, Ctx, Error, Wake, address, system_messages};

/// Why a handler gave up. Its text is shown in the chat, with a button to try again.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

/// What a handler returns. On an error, none of the wake's effects land, apart from those of finished steps.
pub type Outcome<T = ()> = Result<T, Failure>;

/// A handler that takes its typed input as JSON.
pub(crate) type Handler = Arc<dyn Fn(Ctx, Value) -> BoxFuture<'static, Outcome> + Send + Sync>;

pub(crate) fn typed_handler<T, F>(handler: impl Fn(Ctx, T) -> F + Send + Sync + 'static) -> Handler
where
    T: DeserializeOwned,
    F: Future<Output = Outcome> + Send + 'static,
{
    Arc::new(move |ctx, input| match read_as::<T>(&input) {
        Ok(input) => handler(ctx, input).boxed(),
        Err(problem) => std::future::ready(Err(problem.to_string().into())).boxed(),
    })
}

struct MessageType {
    check: fn(&Value) -> Result<(), Problem>,
    handler: Handler,
}

/// An entity type: its name, its commands and its handlers.
pub struct Agent {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) role: Role,
    pub(crate) worker: bool,
    /// Who registered it, if its handler is in another process.
    pub(crate) registered_by: Option<String>,
    pub(crate) commands: Arc<CommandSet>,
    pub(crate) tools: Vec<Arc<dyn crate::Tool>>,
    pub(crate) tool_sources: Vec<crate::tools::ToolSource>,
    pub(crate) takes_plugins: bool,
    /// The plugins whose registered commands it takes.
    pub(crate) registrars: Vec<String>,
    pub(crate) resolvers: Vec<Arc<dyn crate::Resolver>>,
    pub(crate) dynamic_handlers: HashMap<String, Handler>,
    declared: Vec<Command>,
    dispatches: bool,
    messages: HashMap<String, MessageType>,
    on_wake: Option<Handler>,
}

impl Agent {
    /// An entity type whose entities live at `/{name}/{id}`.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            description: String::new(),
            role: Role::Guest,
            worker: false,
            registered_by: None,
            commands: Arc::default(),
            tools: Vec::new(),
            tool_sources: Vec::new(),
            takes_plugins: false,
            registrars: Vec::new(),
            resolvers: Vec::new(),
            dynamic_handlers: HashMap::new(),
            declared: Vec::new(),
            dispatches: true,
            messages: HashMap::new(),
            on_wake: None,
        }
    }

    /// The `{type}` of its entities' addresses.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Says what it is for.
    pub fn description(mut self, description: impl Into<String>) -> Self {
        self.description = description.into();
        self
    }

    /// Keeps it for this role and those above.
    pub fn role(mut self, role: Role) -> Self {
        self.role = role;
        self
    }

    /// Makes it a worker, which only a handler can spawn.
    pub fn worker(mut self) -> Self {
        self.worker = true;
        self
    }

    /// Adds a slash command. See [`Command::new`].
    pub fn command<T, F>(self, name: &str, handler: impl Fn(Ctx, T) -> F + Send + Sync + 'static) -> Self
    where
        T: DeserializeOwned + JsonSchema,
        F: Future<Output = Outcome> + Send + 'static,
    {
        self.with_command(Command::new(name, handler))
    }

    /// Adds a slash command that was built separately.
    pub fn with_command(mut self, command: Command) -> Self {
        self.declared.push(command);
        self
    }

    /// Gives it the commands and tools of every working plugin. Its own win where names meet.
    pub fn with_plugins(mut self) -> Self {
        self.takes_plugins = true;
        self
    }

    /// Adds a tool, which handlers and models run with [`Ctx::call_tool`].
    pub fn tool(mut self, tool: impl crate::Tool) -> Self {
        self.tools.push(Arc::new(tool));
        self
    }

    /// Adds tools that come and go, such as an MCP server's. `source` is asked at each use, so it must be quick.
    pub fn tools_from(mut self, source: impl Fn() -> Vec<Arc<dyn crate::Tool>> + Send + Sync + 'static) -> Self {
        self.tool_sources.push(Box::new(source));
        self
    }

    /// Takes inbox messages of this type. A payload that is not a `T` is refused when it is sent.
    pub fn message<T, F>(mut self, kind: &str, handler: impl Fn(Ctx, T) -> F + Send + Sync + 'static) -> Self
    where
        T: DeserializeOwned,
        F: Future<Output = Outcome> + Send + 'static,
    {
        let check = |payload: &Value| read_as::<T>(payload).map(drop);
        self.messages.insert(kind.to_owned(), MessageType { check, handler: typed_handler(handler) });
        self
    }

    /// Handles every wake that no command or message handler takes: prose, answers, spawns, timers and observations.
    pub fn on_wake<F>(mut self, handler: impl Fn(Ctx) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Outcome> + Send + 'static,
    {
        self.on_wake = Some(Arc::new(move |ctx, _| handler(ctx).boxed()));
        self
    }

    /// Hands all composer input to [`on_wake`](Self::on_wake), commands included.
    /// The handler can still run them, with [`Ctx::dispatch`].
    pub fn without_dispatcher(mut self) -> Self {
        self.dispatches = false;
        self
    }

    pub(crate) fn is_remote(&self) -> bool {
        self.registered_by.is_some()
    }

    /// Who registered it, unless that was the owner.
    pub(crate) fn admin(&self) -> Option<&str> {
        self.registered_by.as_deref().filter(|by| *by != crate::OWNER)
    }

    pub(crate) fn checked(mut self, limits: &Limits) -> Result<Self, Error> {
        address::check_part("An agent's name", &self.name)?;
        let fault = |message: String| Error::invalid_at("", format!("In the agent {:?}: {message}", self.name));
        if let Some(kind) = self.messages.keys().find(|kind| is_system(kind) || *kind == composer::MESSAGE_TYPE) {
            return Err(fault(format!("the message type {kind:?} is Antiphon's own.")));
        }
        crate::tools::check_names(&self.tools).map_err(fault)?;
        let declared = std::mem::take(&mut self.declared);
        self.commands =
            Arc::new(CommandSet::new(&self.name, declared, limits).map_err(|problem| fault(problem.message))?);
        Ok(self)
    }

    /// Checks a message from outside, and gives its payload as it will be stored.
    pub(crate) fn accept(&self, kind: &str, payload: Value, limits: &Limits) -> Result<Value, Error> {
        let invalid = |problems: Vec<Problem>| Error::invalid("invalid_payload", problems);
        if kind == composer::MESSAGE_TYPE {
            return Ok(serde_json::to_value(composer::validate(payload, limits).map_err(invalid)?)?);
        }
        let Some(known) = self.messages.get(kind) else {
            let mut kinds: Vec<&str> =
                self.messages.keys().map(String::as_str).chain([composer::MESSAGE_TYPE]).collect();
            kinds.sort_unstable();
            let message = format!("{} takes no message of type {kind:.80?}. It takes {}.", self.name, kinds.join(", "));
            return Err(Error::invalid("unknown_message_type", vec![Problem::new("/type", message)]));
        };
        (known.check)(&payload).map_err(|problem| invalid(vec![problem]))?;
        Ok(payload)
    }

    pub(crate) async fn handle(&self, ctx: Ctx) -> Outcome {
        if crate::tools::settle(&ctx).await?.is_break() {
            return Ok(());
        }
        if let Wake::Inbox(message) = ctx.wake()
            && let Some(known) = self.messages.get(&message.kind)
        {
            return (known.handler)(ctx.clone(), message.payload.clone()).await;
        }
        if self.dispatches && commands::dispatch(&ctx).await? {
            return Ok(());
        }
        match &self.on_wake {
            Some(handler) => handler(ctx, Value::Null).await,
            None => ctx.reply_by_default().await,
        }
    }
}

pub(crate) fn is_system(kind: &str) -> bool {
    use system_messages::{ANSWER, CANCELLED, EXPIRED, REFUSED, UNSCHEDULED};
    [ANSWER, CANCELLED, EXPIRED, REFUSED, UNSCHEDULED].contains(&kind)
}
