//! Replying with a model: the loop of model calls and tool calls.
//!
//! - Each model call and each tool call is a step, so a rerun repeats none that finished.
//! - A request is built inside its step, from what is stored. Nothing is carried in memory from one call to the next.
//! - A question closes its tool call at once, and its answer is a later turn.

mod ask;
mod call;
mod compact;
mod context;
mod history;
mod prose;
mod references;
mod run;
mod schema;
mod search;
mod sources;
mod speak;
mod tokens;
mod toolbox;
mod wire;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use antiphon_protocol::composer::ComposerInput;
use antiphon_runtime::{ContextSource, Ctx, Outcome, Tool};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

pub use self::run::{Replied, Shown};
pub(crate) use self::search::stems;
pub use self::tokens::estimate_tokens;
use crate::MODEL_PLUGIN;
use crate::provider::{Model, Part};

type Expander = Box<dyn Fn(Ctx, ComposerInput) -> BoxFuture<'static, Outcome<Vec<Part>>> + Send + Sync>;

/// A conversation with a model, which can use the agent's tools and ask with widgets. Make one in each wake.
///
/// ```
/// # use antiphon_agent::Chat;
/// # use antiphon_runtime::Agent;
/// let guide = Agent::new("guide").on_wake(async |ctx| Chat::new().instructions("You know Lisbon.").reply(&ctx).await);
/// ```
#[derive(Default)]
#[must_use = "a chat does nothing until `reply` is awaited"]
pub struct Chat {
    instructions: String,
    prohibitions: String,
    pinned: Vec<(String, String)>,
    sources: Vec<Arc<dyn ContextSource>>,
    tools: Vec<Arc<dyn Tool>>,
    on_demand: HashSet<String>,
    keywords: HashMap<String, Vec<String>>,
    expanders: Vec<Expander>,
    prompt: Option<String>,
    model_name: Option<String>,
    insists_on_name: bool,
    own_models: Vec<Model>,
}

impl Chat {
    /// [Prohibitions](Self::prohibitions) that suit most agents.
    pub const USUAL_PROHIBITIONS: &str =
        "Never say that you did something unless a tool did it. Never ask for a password, key or token in text.";

    /// A chat with no instructions, on the model that the settings give this agent.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether the settings have a model.
    pub fn is_available(ctx: &Ctx) -> bool {
        ctx.runtime().settings(MODEL_PLUGIN).is_working()
    }

    /// Tells the model what it is for. The same words in every wake let providers cache them.
    pub fn instructions(mut self, instructions: impl Into<String>) -> Self {
        self.instructions = instructions.into();
        self
    }

    /// Says what the model must never do. Small models are not told, since they take each "never" as a reason to refuse.
    pub fn prohibitions(mut self, prohibitions: impl Into<String>) -> Self {
        self.prohibitions = prohibitions.into();
        self
    }

    /// Pins text that seldom changes, such as a loaded skill, after the instructions. Compaction never touches it.
    pub fn context(mut self, id: impl Into<String>, text: impl Into<String>) -> Self {
        self.pinned.push((id.into(), text.into()));
        self
    }

    /// Adds a context source, which is asked before each call that its gate admits.
    pub fn source(mut self, source: impl ContextSource) -> Self {
        self.sources.push(Arc::new(source));
        self
    }

    /// Adds a tool for this wake alone. It cannot ask for permission, because the answer would be another wake.
    pub fn tool(mut self, tool: impl Tool) -> Self {
        self.tools.push(Arc::new(tool));
        self
    }

    /// Leaves a tool out of the prompt until the model looks for it, or a message seems to need it.
    pub fn on_demand(mut self, tool: impl Into<String>) -> Self {
        self.on_demand.insert(tool.into());
        self
    }

    /// Says which words or phrases in a message call for a tool. By default, the words of its name do.
    pub fn keywords(mut self, tool: impl Into<String>, keywords: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.keywords.entry(tool.into()).or_default().extend(keywords.into_iter().map(Into::into));
        self
    }

    /// Adds parts to each typed message, such as the files that it refers to. They are kept in the history with it.
    pub fn expand<F>(mut self, expander: impl Fn(Ctx, ComposerInput) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Outcome<Vec<Part>>> + Send + 'static,
    {
        self.expanders.push(Box::new(move |ctx, input| expander(ctx, input).boxed()));
        self
    }

    /// Gives the model something to reply to, for a wake that nobody typed, such as a timer's.
    pub fn prompt(mut self, prompt: impl Into<String>) -> Self {
        self.prompt = Some(prompt.into());
        self
    }

    /// Uses the model with this name in the settings, and says so if there is none. The owner's route comes first.
    pub fn named_model(self, name: impl Into<String>) -> Self {
        Self { insists_on_name: true, ..self.prefer(name) }
    }

    /// Prefers the model with this name in the settings, if there is one. The owner's route for the agent comes first.
    pub fn prefer(mut self, name: impl Into<String>) -> Self {
        self.model_name = Some(name.into());
        self
    }

    /// Uses this model and not those of the settings. Call it again to add a fallback.
    pub fn model(mut self, model: Model) -> Self {
        self.own_models.push(model);
        self
    }

    /// Streams the model's reply to the wake's message, answer or [`prompt`](Self::prompt), running any tools that it
    /// calls. In any other wake it does nothing.
    ///
    /// A fault in the settings is a plain reply, with the settings card for the owner. Any other fault is an error.
    pub async fn reply(self, ctx: &Ctx) -> Outcome {
        self.run(ctx).await.map(drop)
    }
}
