//! Loads the skills that a message invokes, and equips a chat with the rest.

use std::sync::Arc;

use antiphon_protocol::command::{self, CommandSource, Invocation, Plan};
use antiphon_protocol::composer::ComposerInput;
use antiphon_protocol::layout::shorten_at_word;
use antiphon_protocol::model::{ContextEntry, StepDetail, clip};
use antiphon_protocol::people::Role;
use antiphon_protocol::widgets::Segment;
use antiphon_runtime::{Channel, Ctx, Outcome};

use super::catalog::Catalog;
use super::examples::Examples;
use super::library::{Library, Place};
use super::skill::Skill;
use super::{SKILLS_PLUGIN, SkillFolder, SkillsPlugin, shared_with, tools};
use crate::workspace::blocking;
use crate::{Chat, estimate_tokens};

/// Starts the id of a loaded skill's context entry.
pub(super) const ENTRY_PREFIX: &str = "skill:";

/// A conversation keeps this many skills, and drops the oldest for another.
const MAX_LOADED: usize = 16;
const MAX_ARGUMENT_CHARS: usize = 10_000;
const MAX_TEXT_CHARS: usize = 300_000;
const SHOWN_CHARS: usize = 4000;

/// The skills that one wake may use.
#[derive(Clone, Default)]
pub(super) struct Shelf {
    library: Arc<Library>,
    has_personal: bool,
    /// Whether they are the agent's own, which it declares as commands itself.
    is_own: bool,
}

impl Shelf {
    fn of(ctx: &Ctx) -> Self {
        let (settings, role) = (ctx.runtime().settings(SKILLS_PLUGIN), ctx.principal().role);
        let plugin = ctx.runtime().plugin_of_type::<SkillsPlugin>();
        let library =
            plugin.filter(|_| settings.is_working() && role >= shared_with(&settings)).map(SkillsPlugin::library);
        Self {
            library: library.unwrap_or_default(),
            has_personal: role == Role::Owner && ctx.channel() == Channel::Private,
            is_own: false,
        }
    }

    pub(super) fn get(&self, name: &str) -> Option<&Arc<Skill>> {
        self.library.skills.get(name).filter(|skill| self.has_personal || skill.is_shared())
    }

    pub(super) fn catalog(&self) -> &Catalog {
        if self.has_personal { &self.library.catalog } else { &self.library.shared_catalog }
    }
}

/// One wake's skills.
///
/// ```
/// # use antiphon_agent::{Chat, SKILLS_PLUGIN, Skills};
/// # use antiphon_runtime::Agent;
/// let coder = Agent::new("coder").with_plugins().with_commands_of(SKILLS_PLUGIN).on_wake(async |ctx| {
///     let skills = Skills::load(&ctx).await?;
///     if skills.has_replied() {
///         return Ok(());
///     }
///     skills.equip(&ctx, Chat::new()).await?.reply(&ctx).await
/// });
/// ```
pub struct Skills {
    shelf: Shelf,
    examples: Examples,
}

impl Skills {
    /// Loads every skill in the wake's message, wherever it stands. Each is in the timeline when this returns.
    ///
    /// A wake that invokes none reads and writes nothing, and a rerun loads none twice.
    pub async fn load(ctx: &Ctx) -> Outcome<Self> {
        Self::load_shelf(ctx, Shelf::of(ctx)).await
    }

    /// The same, with an agent's own skills in place of the installation's. Whoever can use the agent can use them.
    pub async fn load_from(ctx: &Ctx, folder: &SkillFolder) -> Outcome<Self> {
        Self::load_shelf(ctx, Shelf { library: folder.library.clone(), has_personal: true, is_own: true }).await
    }

    async fn load_shelf(ctx: &Ctx, shelf: Shelf) -> Outcome<Self> {
        let input = ctx.input().unwrap_or_default();
        // Each skill once, with the arguments of each of its uses.
        let mut uses: Vec<(&Arc<Skill>, Vec<String>)> = Vec::new();
        let mut too_many = false;
        let (invoked, dispatched) = invocations(ctx, &input, &shelf).await?;
        for Invocation { name, text } in invoked {
            let (Some(skill), text) = (shelf.get(&name), clip(&text, MAX_ARGUMENT_CHARS)) else { continue };
            let place = uses.iter().position(|(earlier, _)| earlier.name() == name);
            match place {
                Some(place) if uses[place].1.contains(&text) => {}
                _ if uses.iter().map(|(_, texts)| texts.len()).sum::<usize>() == MAX_LOADED => too_many = true,
                Some(place) => uses[place].1.push(text),
                None => uses.push((skill, vec![text])),
            }
        }
        for (skill, arguments) in &uses {
            let load = async |ctx: Ctx| {
                let ContextEntry { summary, text, .. } = pin(&ctx, skill, arguments).await?;
                ctx.describe_step(StepDetail::Context { summary, text: clip(&text, SHOWN_CHARS) });
                Ok(())
            };
            ctx.repeatable_step(&format!("/{}", skill.name()), load).await?;
        }
        if too_many {
            ctx.reply(Segment::note(format!("Only the first {MAX_LOADED} skills of a message are loaded.")));
        }
        let mut examples = Examples::run(ctx, &input, &uses).await?;
        examples.notes.extend(dispatched.iter().map(|name| format!("[/{name} has run already. Do not do it again.]")));
        Ok(Self { shelf, examples })
    }

    /// Whether a built-in skill has answered the wake, so that a model has nothing to add.
    pub fn has_replied(&self) -> bool {
        self.examples.has_replied
    }

    /// Adds the `skills_catalog`, and the tools that load, read and remove skills. Without skills it adds nothing.
    pub async fn equip(self, ctx: &Ctx, chat: Chat) -> Outcome<Chat> {
        let has_loaded = loaded(ctx).await?.next().is_some();
        let chat = self.examples.equip(chat);
        Ok(tools::equip(ctx, chat, self.shelf, has_loaded))
    }
}

/// The skills in a message, each with its text as far as the next command, and the other commands that ran beside them.
async fn invocations(ctx: &Ctx, input: &ComposerInput, shelf: &Shelf) -> Outcome<(Vec<Invocation>, Vec<String>)> {
    let commands =
        ctx.slash_commands().named(input.nodes().iter().filter_map(|it| it.command_name()).collect()).await?;
    let is_skill = |name: &str| match shelf.is_own {
        true => shelf.get(name).is_some_and(|skill| skill.user_invocable),
        false => commands[name].source == CommandSource::Dynamic && commands[name].owner == SKILLS_PLUGIN,
    };
    if !commands.keys().any(|name| is_skill(name)) {
        return Ok(Default::default());
    }
    let dispatched = match command::plan(input, |name| commands.contains_key(name)) {
        Plan::Run(all) => all.into_iter().map(|it| it.name).filter(|name| !is_skill(name)).collect(),
        _ => Vec::new(),
    };
    // A picked command counts wherever it stands, as a skill does.
    let mut nodes = input.nodes().to_vec();
    nodes.retain(|node| node.command_name().is_some_and(|name| commands.contains_key(name)));
    nodes.iter_mut().for_each(|node| drop(node.extra.insert("picked".to_owned(), true.into())));
    let Plan::Run(all) = command::plan(&ComposerInput { nodes: Some(nodes), ..input.clone() }, |_| true) else {
        return Ok(Default::default());
    };
    Ok((all.into_iter().filter(|invocation| is_skill(&invocation.name)).collect(), dispatched))
}

/// The ids of the loaded skills' entries, oldest first.
pub(super) async fn loaded(ctx: &Ctx) -> Outcome<impl Iterator<Item = String>> {
    Ok(ctx.pinned_context().await?.into_iter().map(|entry| entry.id).filter(|id| id.starts_with(ENTRY_PREFIX)))
}

/// Puts a skill in the conversation's context, in place of any earlier use of it.
pub(super) async fn pin(ctx: &Ctx, skill: &Arc<Skill>, arguments: &[String]) -> Outcome<ContextEntry> {
    let (name, listed) = (skill.name(), skill.clone());
    let mut parts: Vec<String> = arguments.iter().map(|given| clip(&skill.render(given), MAX_TEXT_CHARS)).collect();
    parts.extend(blocking(move || Ok(tools::list_files(&listed))).await?);
    let text = ctx.mask(&format!("<skill name=\"{name}\">\n{}\n</skill>", parts.join("\n\n"))).await?;

    let origin = match skill.place {
        Place::Workspace => "workspace skill",
        Place::Home => "home skill",
        Place::Data => "skill",
        Place::BuiltIn => "built-in skill",
    };
    let given: Vec<&str> = arguments.iter().map(String::as_str).filter(|given| !given.is_empty()).collect();
    let with = if given.is_empty() {
        String::new()
    } else {
        format!(" with “{}”", shorten_at_word(&given.join("”, “"), 120))
    };
    let entry = ContextEntry {
        id: format!("{ENTRY_PREFIX}{name}"),
        title: format!("/{name}"),
        summary: format!("{origin} loaded{with}"),
        tokens: estimate_tokens(&text),
        text,
        removable: true,
    };
    let others: Vec<String> = loaded(ctx).await?.filter(|id| *id != entry.id).collect();
    for oldest in others.iter().rev().skip(MAX_LOADED - 1) {
        let name = &oldest[ENTRY_PREFIX.len()..];
        ctx.reply(Segment::note(format!("/{name} was unloaded, since a conversation keeps {MAX_LOADED} skills.")));
        ctx.unpin_context(oldest);
    }
    ctx.pin_context(&entry);
    Ok(entry)
}
