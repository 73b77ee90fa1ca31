//! A version of a folder as an [`Agent`], and what each of its wakes is for.

use std::sync::Arc;

use antiphon_agent::mcp::McpServers;
use antiphon_protocol::command::{self, Plan, Reading};
use antiphon_protocol::composer::ComposerInput;
use antiphon_protocol::people::Role;
use antiphon_protocol::widgets::Segment;
use antiphon_runtime::{Agent, Command, Ctx, Outcome, Wake};

use super::flow::{Turn, Waiting};
use super::format::Reaction;
use super::read::Version;
use super::variables::MESSAGE;
use super::{desk, model, timers};

/// The state key that is set once a conversation has had a message.
const GREETED: &str = "folder.greeted";
const TITLE_CHARS: usize = 60;
const OFFERED_COMMANDS: usize = 4;

/// `warning` tells the owner why the folder's files are not the version that is served.
pub(super) fn agent(version: impl Into<Arc<Version>>, servers: Option<McpServers>, warning: Option<String>) -> Agent {
    let version: Arc<Version> = version.into();
    let manifest = &version.manifest;
    let mut agent = Agent::new(&version.name).description(manifest.description.trim());
    for name in &version.command_names {
        let (declaration, version, name) = (manifest.commands[name].declaration(name), version.clone(), name.clone());
        agent = agent.with_command(Command::declared(declaration, move |ctx, values| {
            let (version, name) = (version.clone(), name.clone());
            async move { Turn::begin(&ctx, &version).run(&version.manifest.commands[&name], &values).await }
        }));
    }
    for skill in version.skills.commands() {
        agent = agent.with_command(Command::declared(skill.clone(), async |_, _| Ok(())));
    }
    if let Some(servers) = servers {
        agent = agent.tools_from(move || servers.tools());
    }
    agent.role(manifest.role.unwrap_or(Role::Guest)).without_dispatcher().on_wake(move |ctx| {
        let (version, warning) = (version.clone(), warning.clone());
        async move { wake(&ctx, &version, warning.as_ref()).await }
    })
}

async fn wake(ctx: &Ctx, version: &Arc<Version>, warning: Option<&String>) -> Outcome {
    if let Wake::Schedule(fired) = ctx.wake() {
        timers::fired(ctx, version, fired).await
    } else if let Some(waiting) = Waiting::of(ctx)? {
        waiting.resume(ctx, version).await
    } else if let Some(input) = ctx.input() {
        typed(ctx, version, &input).await?;
        if let Some(warning) = warning.filter(|_| ctx.role() == Role::Owner) {
            ctx.reply(Segment::note(warning));
        }
        Ok(())
    } else if ctx.message().is_some_and(|it| it.context == desk::NOTE) || ctx.dispatch().await? {
        Ok(())
    } else if ctx.answer().is_some() || ctx.decision().is_some() {
        model::converse(ctx, version, None).await
    } else {
        Ok(())
    }
}

async fn typed(ctx: &Ctx, version: &Arc<Version>, input: &ComposerInput) -> Outcome {
    let manifest = &version.manifest;
    let greeting = match &manifest.greeting {
        Some(greeting) if ctx.state::<bool>(GREETED).await?.is_none() => Some(greeting),
        _ => None,
    };
    greeting.inspect(|_| ctx.set_state(GREETED, true));
    let is_skill = |name: &str| version.skills.commands().any(|skill| skill.name == name);
    let has_skill = input.nodes().iter().filter_map(|node| node.command_name()).any(is_skill);
    let plan = command::plan(input, |name| manifest.commands.contains_key(name) || is_skill(name));
    let first = if let Plan::Run(all) = &plan { manifest.commands.get(&all[0].name) } else { None };
    let title = first.map_or(&input.source, |command| &command.description);
    if let Some(line) = title.lines().map(str::trim).find(|line| !line.is_empty()) {
        ctx.placeholder_title(format!("{line:.TITLE_CHARS$}"));
    }

    // The dispatcher's form would be lost with its command, whereas a flow's keeps what it leads to.
    if let (Plan::Run(all), Some(command)) = (&plan, first)
        && let [only] = all.as_slice()
        && command.role <= Some(ctx.principal().role)
        && !(command.private && ctx.is_shared())
        && let Reading::Incomplete(form) =
            command::read_arguments(&command.declaration(&only.name), &only.text, &ctx.now())
    {
        Turn::begin(ctx, version).ask_arguments(&only.name, command, form);
        return Ok(());
    }
    let is_done = plan != Plan::Prose && ctx.dispatch().await?;
    if has_skill {
        return model::converse(ctx, version, None).await;
    } else if is_done {
        return Ok(());
    }

    let has_model = model::is_available(ctx, version);
    match greeting {
        // A greeting that only says hello leaves the message to be answered.
        Some(greeting) if has_model && greeting.ask.is_none() && greeting.prompt.is_none() => {
            ctx.remember("greeting", async |ctx| react(&ctx, version, greeting, input).await).await?;
            model::converse(ctx, version, None).await
        }
        Some(greeting) => react(ctx, version, greeting, input).await,
        None if has_model => model::converse(ctx, version, None).await,
        None => match &manifest.fallback {
            Some(fallback) => react(ctx, version, fallback, input).await,
            None => offer_commands(ctx, version, input).await,
        },
    }
}

async fn react(ctx: &Ctx, version: &Arc<Version>, reaction: &Reaction, input: &ComposerInput) -> Outcome {
    let mut turn = Turn::begin(ctx, version);
    turn.flow.values.insert(MESSAGE.to_owned(), input.source.clone());
    turn.react(reaction).await
}

/// So that a message is never met with silence.
async fn offer_commands(ctx: &Ctx, version: &Arc<Version>, input: &ComposerInput) -> Outcome {
    let permitted = ctx.slash_commands().permitted().await?;
    let own = permitted.iter().filter(|command| version.manifest.commands.contains_key(&command.name));
    let names: Vec<String> = own.take(OFFERED_COMMANDS).map(|command| format!("/{}", command.name)).collect();
    if names.is_empty() && version.instructions().is_some() {
        // It says that a model is needed, and shows the owner where to set one.
        return model::converse(ctx, version, None).await;
    }
    let reply = Some("I take commands. Type / to see them all.".to_owned());
    let offer = Reaction { reply, suggest: Some(names).filter(|names| !names.is_empty()), ..Reaction::default() };
    react(ctx, version, &offer, input).await
}
