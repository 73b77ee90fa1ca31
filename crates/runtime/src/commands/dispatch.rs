//! The default dispatcher: runs the commands of a message, or asks for their arguments.

use std::collections::HashMap;

use antiphon_protocol::command::{self, CommandSource, Invocation, Plan, Reading, SlashCommand};
use antiphon_protocol::people::Role;
use antiphon_protocol::widgets::{FieldType, Followups, Segment};
use serde_json::{Map, Value, json};

use crate::agent::Handler;
use crate::wake::Resume;
use crate::{Ctx, Outcome, Pause, Question, Reply};

/// Follow-ups hold this many.
const SUGGESTIONS: usize = 4;
/// A message counts once against its sender's rate, however many commands it has.
const MAX_INVOCATIONS: usize = 100;

/// Runs the commands of this wake, and says whether that was all that it asked for.
pub(crate) async fn dispatch(ctx: &Ctx) -> Outcome<bool> {
    if let (Some(Resume::Command(name) | Resume::ZonedCommand(name, _)), Some(answer)) = (ctx.resume(), ctx.answer()) {
        // A form can outlive its command, or its asker's role.
        match ctx.slash_commands().get(name).await?.and_then(|command| Some((handler(ctx, &command)?, command))) {
            None => ctx.reply(Segment::plain(format!("/{name} is no longer available."))),
            Some((handler, command)) if permitted(ctx, &command) => {
                if let Some(resume @ Resume::ZonedCommand(_, text)) = ctx.resume() {
                    match ctx.take_time_zone() {
                        Some(again) => drop(ctx.ask(again.resume(resume.clone()))),
                        None => start(ctx, &command, &handler, text).await?,
                    }
                } else {
                    let mut values = answer.values.unwrap_or_default();
                    command.fill_defaults(&mut values);
                    run(ctx, &command, &handler, values).await?;
                }
            }
            Some(_) => {}
        }
        return Ok(true);
    }
    if let Some(Resume::PausedCommand(name, state)) = ctx.resume() {
        match ctx.command_set().get(name).and_then(|(command, code)| Some((command, code.resumer.as_ref()?))) {
            None => ctx.reply(Segment::plain(format!("/{name} is no longer available."))),
            Some((command, resumer)) if permitted(ctx, command) => {
                ask_if_paused(ctx, name, resumer(ctx.clone(), state.clone()).await)?;
            }
            Some(_) => {}
        }
        return Ok(true);
    }
    let Some(input) = ctx.input() else { return Ok(false) };
    let names = input.nodes().iter().filter_map(|node| node.command_name());
    let commands: HashMap<String, SlashCommand> = ctx.slash_commands().named(names.collect()).await?;
    let invocations = match command::plan(&input, |name| commands.contains_key(name)) {
        Plan::Prose => return Ok(false),
        Plan::Unknown(name) => return did_you_mean(ctx, &name).await.map(|()| true),
        Plan::Run(invocations) if invocations.len() > MAX_INVOCATIONS => {
            ctx.reply(format!("A message can have at most {MAX_INVOCATIONS} commands, so none of these ran."));
            return Ok(true);
        }
        Plan::Run(invocations) => invocations,
    };
    // Whoever takes a command that has no handler reads the whole message, so a refusal must stop all of it.
    if !invocations.iter().all(|invocation| permitted(ctx, &commands[&invocation.name])) {
        return Ok(true);
    }
    // A command that has no handler, such as a skill, counts wherever it stands.
    let all_handled = commands.values().all(|command| handler(ctx, command).is_some());
    for Invocation { name, text } in invocations {
        let command = &commands[&name];
        let Some(handler) = handler(ctx, command) else { continue };
        let begin = async |ctx: Ctx| start(&ctx, command, &handler, &text).await;
        // What follows may be a long reply that is stopped, so the command's work lands first.
        if all_handled { begin(ctx.clone()).await? } else { ctx.remember("command", begin).await? }
    }
    Ok(all_handled)
}

/// Runs a command with the arguments that were typed, or asks for what it lacks.
async fn start(ctx: &Ctx, command: &SlashCommand, handler: &Handler, text: &str) -> Outcome {
    let reads_times = command.arguments.iter().any(|it| matches!(it.field.kind, FieldType::Time | FieldType::Datetime));
    let name = command.name.clone();
    let question = match reads_times.then(|| ctx.time_zone_question()).flatten() {
        Some(question) => question.resume(Resume::ZonedCommand(name, text.to_owned())),
        None => match command::read_arguments(command, text, &ctx.now()) {
            Reading::Complete { values, .. } => return run(ctx, command, handler, values).await,
            Reading::Incomplete(form) => Question::new(form).resume(Resume::Command(name)),
        },
    };
    ctx.ask(question);
    Ok(())
}

fn handler(ctx: &Ctx, command: &SlashCommand) -> Option<Handler> {
    match command.source {
        CommandSource::Static => ctx.command_set().get(&command.name).map(|(_, code)| code.handler.clone()),
        CommandSource::Dynamic => {
            ctx.runtime().agent(&ctx.address().kind).ok()?.dynamic_handlers.get(&command.owner).cloned()
        }
    }
}

async fn run(ctx: &Ctx, command: &SlashCommand, handler: &Handler, values: Map<String, Value>) -> Outcome {
    let input = match command.source {
        CommandSource::Static => Value::Object(values),
        CommandSource::Dynamic => json!({ "name": command.name, "values": values }),
    };
    ask_if_paused(ctx, &command.name, handler(ctx.clone(), input).await)
}

fn ask_if_paused(ctx: &Ctx, name: &str, outcome: Outcome) -> Outcome {
    let Err(failure) = outcome else { return Ok(()) };
    let Pause { question, state } = *failure.downcast()?;
    ctx.ask(question.resume(Resume::PausedCommand(name.to_owned(), state)));
    Ok(())
}

/// Whether the principal may run it. If not, they are told so.
fn permitted(ctx: &Ctx, SlashCommand { name, role, private, .. }: &SlashCommand) -> bool {
    if *private && ctx.is_shared() {
        ctx.reply(Segment::plain(format!("/{name} is personal, so it works only in a conversation of your own.")));
        return false;
    }
    let allowed = *role <= Some(ctx.principal().role);
    if !allowed {
        let people = if *role == Some(Role::Owner) { "the owner" } else { "people with a higher role" };
        ctx.reply(Segment::plain(format!("/{name} is only for {people}.")));
    }
    allowed
}

async fn did_you_mean(ctx: &Ctx, unknown: &str) -> Outcome {
    let commands = ctx.slash_commands().permitted().await?;
    let near = command::suggest(unknown, commands.iter().map(|command| command.name.as_str()));
    let question = if near.is_empty() { "Type / to see what there is." } else { "Did you mean one of these?" };
    ctx.reply(suggesting(format!("There is no /{unknown:.80} command. {question}"), near));
    Ok(())
}

/// Answers prose for an agent that has only commands, so that it is never met with silence.
pub(crate) async fn offer_all(ctx: &Ctx) -> Outcome {
    let commands = if ctx.input().is_some() { ctx.slash_commands().permitted().await? } else { Vec::new() };
    if !commands.is_empty() {
        let names = commands.iter().map(|command| command.name.as_str()).collect();
        ctx.reply(suggesting("I take commands. Type / to see them all.".to_owned(), names));
    }
    Ok(())
}

fn suggesting(text: String, names: Vec<&str>) -> Reply {
    let reply = Reply::from(Segment::plain(text));
    if names.is_empty() {
        return reply;
    }
    let offer = |followups: Followups, name: &str| followups.prompt(format!("/{name}"), format!("/{name}"));
    reply.with(names.into_iter().take(SUGGESTIONS).fold(Followups::new(), offer))
}
