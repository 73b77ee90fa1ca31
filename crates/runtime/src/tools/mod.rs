//! Tools: typed functions that a handler or a model calls, behind a role and a permission card.
//!
//! - A call is a step, so it runs at most once however often its wake does.
//! - A card's call is stored with the question, out of clients' reach, and nothing but that call runs when it is allowed.
//! - The role is checked when a call is made, and again when it is allowed.

mod call;
mod grants;

use std::sync::Arc;

use antiphon_protocol::people::Role;
use antiphon_protocol::{Problem, read_as};
use async_trait::async_trait;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use self::call::{Called, Decision, Verdict};
pub(crate) use self::call::{StoredCall, report, settle};
pub(crate) use self::grants::GRANTS;
use crate::{Ctx, Outcome};

/// The longest name that both OpenAI and Anthropic take.
const MAX_NAME_BYTES: usize = 64;

/// What a tool is called, what it takes, and who may use it.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolSpec {
    /// Up to 64 ASCII letters, digits, `_` and `-`.
    pub name: String,
    /// What it does, for a model and for the permission card.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
    /// Whether it changes things outside the conversation, so that the person must allow it.
    pub needs_permission: bool,
    /// The least role that may use it.
    pub role: Role,
}

impl ToolSpec {
    /// A tool for the owner alone, which asks before it runs.
    pub fn new(name: impl Into<String>, description: impl Into<String>, parameters: Value) -> Self {
        let (name, description) = (name.into(), description.into());
        Self { name, description, parameters, needs_permission: true, role: Role::Owner }
    }
}

/// Something that [`Ctx::call_tool`] can run. [`TypedTool`] makes one from a struct and a closure.
#[async_trait]
pub trait Tool: Send + Sync + 'static {
    /// What it is.
    fn spec(&self) -> &ToolSpec;

    /// Refuses arguments that it could not run with, before anyone is asked to allow them.
    fn check(&self, _arguments: &Value) -> Result<(), Problem> {
        Ok(())
    }

    /// Does the work, inside a step: what it notes on `ctx` lands as soon as it returns.
    async fn call(&self, ctx: Ctx, arguments: Value) -> Outcome<Value>;

    /// Goes on with a call that [paused](crate::Pause), in the wake that closes its question.
    async fn resume(&self, _ctx: Ctx, _state: Value) -> Outcome<Value> {
        Err(format!("{} cannot go on after a question.", self.spec().name).into())
    }

    /// Tells it from another tool that later has its name. A standing grant holds only while this is the same.
    fn source(&self) -> String {
        String::new()
    }

    /// Whether everyone who can use this agent may use the tool there, whatever their role.
    fn is_granted_to(&self, _agent: &str) -> bool {
        false
    }
}

pub(crate) type ToolSource = Box<dyn Fn() -> Vec<Arc<dyn Tool>> + Send + Sync>;

/// A tool whose arguments are the fields of a struct.
#[derive(Clone)]
pub struct TypedTool {
    spec: ToolSpec,
    check: fn(&Value) -> Result<(), Problem>,
    handler: Arc<dyn Fn(Ctx, Value) -> BoxFuture<'static, Outcome<Value>> + Send + Sync>,
}

impl TypedTool {
    /// A tool whose arguments are the fields of `T`, and whose description is `T`'s doc comment.
    ///
    /// It is for the owner alone and asks before it runs, until told otherwise.
    pub fn new<T, R, F>(name: &str, handler: impl Fn(Ctx, T) -> F + Send + Sync + 'static) -> Self
    where
        T: DeserializeOwned + JsonSchema,
        R: Serialize,
        F: Future<Output = Outcome<R>> + Send + 'static,
    {
        // Models follow references badly, and every key costs tokens.
        let settings = schemars::generate::SchemaSettings::default().with(|settings| {
            settings.inline_subschemas = true;
            settings.meta_schema = None;
        });
        let mut schema = settings.into_generator().into_root_schema_for::<T>();
        let description = schema.remove("description").unwrap_or_default();
        schema.remove("title");
        schema.ensure_object().entry("properties").or_insert_with(|| json!({}));
        Self {
            spec: ToolSpec::new(name, description.as_str().unwrap_or_default(), schema.to_value()),
            check: |arguments| read_as::<T>(arguments).map(drop),
            handler: Arc::new(move |ctx, arguments| match read_as::<T>(&arguments) {
                Ok(arguments) => handler(ctx, arguments).map(|result| Ok(serde_json::to_value(result?)?)).boxed(),
                Err(problem) => std::future::ready(Err(problem.to_string().into())).boxed(),
            }),
        }
    }

    /// Opens it to this role and those above.
    pub fn role(mut self, role: Role) -> Self {
        self.spec.role = role;
        self
    }

    /// Lets it run without asking, because it changes nothing outside the conversation.
    pub fn without_permission(mut self) -> Self {
        self.spec.needs_permission = false;
        self
    }
}

#[async_trait]
impl Tool for TypedTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn check(&self, arguments: &Value) -> Result<(), Problem> {
        (self.check)(arguments)
    }

    async fn call(&self, ctx: Ctx, arguments: Value) -> Outcome<Value> {
        (self.handler)(ctx, arguments).await
    }
}

/// Says why these tools cannot be offered together.
pub(crate) fn check_names(tools: &[Arc<dyn Tool>]) -> Result<(), String> {
    let mut seen = std::collections::HashSet::new();
    for name in tools.iter().map(|tool| &tool.spec().name) {
        let legal = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        if !legal || !(1..=MAX_NAME_BYTES).contains(&name.len()) {
            return Err(format!("the tool name {name:?} must be 1 to {MAX_NAME_BYTES} letters, digits, _ or -."));
        }
        if !seen.insert(name) {
            return Err(format!("the tool {name} is declared twice."));
        }
    }
    Ok(())
}

impl Ctx {
    /// The tools that the principal may use here.
    pub async fn tools(&self) -> Outcome<Vec<Arc<dyn Tool>>> {
        let agent = self.runtime().agent(&self.address().kind)?;
        let mut tools = agent.tools.clone();
        let mut joined: Vec<_> = agent.tool_sources.iter().flat_map(|source| source()).collect();
        let offered = self.runtime().plugin_tools().into_iter();
        joined.extend(offered.filter(|tool| agent.takes_plugins || tool.is_granted_to(&agent.name)));
        let mut taken: std::collections::HashSet<String> = tools.iter().map(|it| it.spec().name.clone()).collect();
        tools.extend(joined.into_iter().filter(|it| taken.insert(it.spec().name.clone())));
        tools.retain(|tool| tool.spec().role <= self.role() || tool.is_granted_to(&agent.name));
        Ok(tools)
    }
}
