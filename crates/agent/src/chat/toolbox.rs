//! Which tools a model is shown. Small sets are shown whole, and the rest are found on demand.

use std::collections::HashSet;
use std::sync::Arc;

use antiphon_protocol::people::Role;
use antiphon_runtime::{Called, Channel, ContextGate, Ctx, Outcome, Tool, TypedTool};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::history::History;
use super::tokens::estimate_tokens;
use super::{Chat, ask, search};
use crate::provider::{Abilities, Asking, ToolCall, ToolSpec};

const FIND: &str = "find_tools";

/// The state key of the names of the tools that have been found, oldest first.
const LOADED: &str = "chat.tools";

/// Tokens within which a group of tools is shown whole: the wake's, the agent's, and those of plugins.
const OWN_TOKENS: usize = 4000;
const PLUGIN_TOKENS: usize = 500;

/// Tokens for the names of the tools that are not shown.
const NAMES_TOKENS: usize = 200;

/// Tools that one search gives, that one message calls for, and that stay loaded.
const FOUND: usize = 5;
const GUESSED: usize = 3;
const KEPT: usize = 16;

/// Load more tools by name or keywords. Search before saying that you cannot do something.
#[derive(Deserialize, JsonSchema)]
struct Find {
    query: String,
}

pub(super) struct Toolbox<'a> {
    chat: &'a Chat,
    /// This wake's own come first.
    tools: Arc<[Arc<dyn Tool>]>,
    from_plugins: HashSet<String>,
    finder: TypedTool,
}

impl<'a> Toolbox<'a> {
    pub(super) async fn gather(chat: &'a Chat, ctx: &Ctx) -> Outcome<Self> {
        if let Some(tool) = chat.tools.iter().find(|tool| tool.spec().needs_permission) {
            return Err(format!("{} asks for permission, so add it with `Agent::tool`.", tool.spec().name).into());
        }
        let mut tools: Vec<_> = chat.tools.iter().filter(|it| it.spec().role <= ctx.role()).cloned().collect();
        tools.extend(ctx.tools().await?);
        let mut names = HashSet::from([FIND.to_owned()]);
        tools.retain(|tool| names.insert(tool.spec().name.clone()));
        let tools: Arc<[_]> = tools.into();
        let from_plugins = ctx.runtime().plugin_tools().iter().map(|tool| tool.spec().name.clone()).collect();
        let searched = tools.clone();
        let finder = TypedTool::new(FIND, move |ctx, Find { query }| find(ctx, searched.clone(), query));
        Ok(Self { chat, tools, from_plugins, finder: finder.role(Role::Guest).without_permission() })
    }

    /// An author's own tool of that name takes its place.
    pub(super) fn offers_ask(&self) -> bool {
        self.tools.iter().all(|tool| tool.spec().name != ask::NAME)
    }

    pub(super) async fn call(&self, ctx: &Ctx, call: &ToolCall) -> Outcome<Called> {
        if !call.arguments.is_object() {
            return Err("The arguments must be one JSON object.".into());
        }
        let own = self.chat.tools.iter().map(|tool| &**tool).chain([&self.finder as &dyn Tool]);
        match own.into_iter().find(|tool| tool.spec().name == call.name) {
            Some(tool) => ctx.run_tool(tool, call.arguments.clone()).await,
            None => ctx.call_tool(&call.name, &call.arguments).await,
        }
    }

    /// The tools for the next call, in an order that only grows at its end.
    pub(super) async fn offer(&self, ctx: &Ctx, history: &History, abilities: Abilities) -> Outcome<Vec<ToolSpec>> {
        let said = history.recent_text(1);
        if abilities.asking == Asking::Schema {
            return Ok(self.offer_few(&said, history.ends_with_result(ctx)));
        } else if !abilities.tools {
            return Ok(Vec::new());
        }
        let mut offered = Vec::from_iter((abilities.asking == Asking::Tool && self.offers_ask()).then(ask::spec));
        let (mut hidden, rest): (Vec<_>, Vec<_>) =
            self.tools.iter().partition(|tool| self.chat.on_demand.contains(&tool.spec().name));
        let (plugins, own): (Vec<_>, Vec<_>) =
            rest.into_iter().partition(|it| self.from_plugins.contains(&it.spec().name));
        let is_passed = |tool: &&Arc<dyn Tool>| self.chat.tools.iter().any(|passed| Arc::ptr_eq(passed, tool));
        let (passed, own): (Vec<_>, Vec<_>) = own.into_iter().partition(is_passed);
        for (group, budget) in [(passed, OWN_TOKENS), (own, OWN_TOKENS), (plugins, PLUGIN_TOKENS)] {
            let fitting = within(group.iter().copied(), budget.min(abilities.context_tokens / 4));
            if fitting.len() == group.len() { offered.extend(fitting) } else { hidden.extend(group) }
        }
        if hidden.is_empty() {
            return Ok(offered);
        }
        offered.push(self.finder_spec(&hidden));

        let budget = (abilities.context_tokens / 8).min(OWN_TOKENS);
        let guessed = within(self.called_for(&hidden, &said), budget.min(PLUGIN_TOKENS));
        let loaded = load(ctx, guessed.into_iter().map(|spec| spec.name)).await?;
        let latest =
            loaded.iter().rev().filter_map(|name| hidden.iter().find(|tool| tool.spec().name == *name)).copied();
        // The latest is shown however large it is, or it could never be used.
        let mut shown = within(latest.clone(), budget);
        shown.extend(latest.take(usize::from(shown.is_empty())).map(spec_of));
        offered.extend(shown.into_iter().rev());
        Ok(offered)
    }

    /// A small model picks well only among a few, and calls a tool again if it is still on offer.
    fn offer_few(&self, said: &str, has_result: bool) -> Vec<ToolSpec> {
        let all: Vec<_> = self.tools.iter().filter(|_| !has_result).collect();
        let wanted = self.called_for(&all, said);
        let asks = wanted.is_empty() && !has_result && self.offers_ask();
        let always =
            all.iter().copied().filter(|it| all.len() <= GUESSED && !self.chat.on_demand.contains(&it.spec().name));
        let tools = if wanted.is_empty() { always.collect() } else { wanted };
        asks.then(ask::spec).into_iter().chain(tools.into_iter().map(spec_of)).collect()
    }

    /// The few tools that a message seems to need.
    fn called_for<'t>(&self, tools: &[&'t Arc<dyn Tool>], said: &str) -> Vec<&'t Arc<dyn Tool>> {
        let stems = search::stems(said);
        let hits = |tool: &Arc<dyn Tool>| match self.chat.keywords.get(&tool.spec().name) {
            Some(words) => {
                2 * usize::from(ContextGate::default().keywords(words).admits(Role::Owner, Channel::Private, said))
            }
            None => search::name_hits(&**tool, &stems),
        };
        let mut scored: Vec<_> = tools.iter().map(|tool| (hits(tool), *tool)).filter(|(hits, _)| *hits > 0).collect();
        scored.sort_by_key(|(hits, _)| std::cmp::Reverse(*hits));
        scored.into_iter().take(GUESSED).map(|(_, tool)| tool).collect()
    }

    fn finder_spec(&self, hidden: &[&Arc<dyn Tool>]) -> ToolSpec {
        let mut tokens = 0;
        let names = hidden.iter().map(|tool| tool.spec().name.as_str()).take_while(|name| {
            tokens += estimate_tokens(name) + 1;
            tokens <= NAMES_TOKENS
        });
        let names: Vec<&str> = names.collect();
        let more = hidden.len() - names.len();
        let more = if more == 0 { String::new() } else { format!(" and {more} more") };
        let spec = self.finder.spec();
        let description = format!("{} Available: {}{more}.", spec.description, names.join(", "));
        ToolSpec { name: FIND.to_owned(), description, parameters: spec.parameters.clone() }
    }
}

async fn find(ctx: Ctx, tools: Arc<[Arc<dyn Tool>]>, query: String) -> Outcome<String> {
    let found: Vec<_> = search::rank(&tools, &query).into_iter().take(FOUND).map(|tool| tool.spec()).collect();
    if found.is_empty() {
        return Ok("No tool matches. Try other words, in English.".to_owned());
    }
    load(&ctx, found.iter().rev().map(|spec| spec.name.clone())).await?;
    let lines: Vec<String> = found.iter().map(|spec| format!("- {}: {:.160}", spec.name, spec.description)).collect();
    Ok(format!("You can now call:\n{}", lines.join("\n")))
}

/// Adds to the loaded tools, and gives all of them.
async fn load(ctx: &Ctx, names: impl Iterator<Item = String>) -> Outcome<Vec<String>> {
    let mut loaded: Vec<String> = ctx.state(LOADED).await?.unwrap_or_default();
    let new: Vec<String> = names.filter(|name| !loaded.contains(name)).collect();
    if !new.is_empty() {
        loaded.extend(new);
        loaded.drain(..loaded.len().saturating_sub(KEPT));
        ctx.set_state(LOADED, &loaded);
    }
    Ok(loaded)
}

/// The first of the tools, as many as fit in `budget` tokens.
fn within<'t>(tools: impl IntoIterator<Item = &'t Arc<dyn Tool>>, budget: usize) -> Vec<ToolSpec> {
    let mut tokens = 0;
    let fits = |spec: &ToolSpec| {
        tokens += estimate_tokens(&json!(spec).to_string());
        tokens <= budget
    };
    tools.into_iter().map(spec_of).take_while(fits).collect()
}

fn spec_of(tool: &Arc<dyn Tool>) -> ToolSpec {
    let spec = tool.spec();
    let mut parameters = spec.parameters.clone();
    let required = parameters["required"].as_array().cloned().unwrap_or_default();
    let properties = parameters.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten();
    // An argument that can be left out need not also be null, and some providers refuse a list of types.
    for (_, property) in properties.filter(|(name, _)| !required.contains(&name.as_str().into())) {
        if let Some([kind, null]) = property["type"].as_array().map(Vec::as_slice)
            && null == "null"
        {
            property["type"] = kind.clone();
            property
                .get_mut("enum")
                .and_then(Value::as_array_mut)
                .into_iter()
                .for_each(|it| it.retain(|it| !it.is_null()));
        }
    }
    ToolSpec { name: spec.name.clone(), description: spec.description.clone(), parameters }
}
