//! Agents whose handlers are in other processes. Each wake is a signed POST, and the effects that come back become
//! calls on [`Ctx`], so they mean what they mean in Rust.

mod actions;
mod completion;
mod delivery;
mod notes;
mod request;
mod response;
mod tool;
mod turn;

use std::net::SocketAddr;
use std::sync::Arc;

use antiphon_protocol::command::SlashCommand;
use antiphon_protocol::host::is_loopback;
use antiphon_protocol::remote::{Cause, Registration};
use antiphon_runtime::{Agent, Command, CommandCall, Ctx, Outcome};
use serde_json::{Map, Value};
use url::Url;

use self::delivery::Repeat;

/// Where handlers can reach this server.
#[derive(Clone)]
pub(crate) struct Reach {
    pub(crate) outside: Option<Url>,
    pub(crate) local: Option<SocketAddr>,
}

/// One registered entity type's handler.
#[derive(Clone)]
struct Handler {
    name: Arc<str>,
    registration: Arc<Registration>,
    callback_url: Arc<str>,
}

/// The agent that a registration describes.
pub(crate) fn agent(name: &str, registration: Registration, reach: &Reach) -> Agent {
    let callback_url = reach.callback_url(&registration.url).into();
    let handler = Handler { name: name.into(), registration: Arc::new(registration), callback_url };
    let declared = &*handler.registration;
    let mut agent = Agent::new(name).description(&declared.description).role(declared.role);
    if declared.worker {
        agent = agent.worker();
    }
    if declared.plugins {
        agent = agent.with_plugins();
    }
    if declared.skills {
        agent = agent.with_commands_of(antiphon_agent::SKILLS_PLUGIN);
    }
    if !declared.references.is_empty() {
        agent = agent.resolver(handler.clone());
    }
    if declared.without_dispatcher {
        agent = agent.without_dispatcher();
    }
    agent = declared.commands.iter().map(|command| handler.command(command)).fold(agent, Agent::with_command);
    agent = declared.tools.iter().map(|tool| handler.tool(tool)).fold(agent, Agent::tool);
    for kind in &declared.messages {
        let handler = handler.clone();
        agent = agent.message(kind, move |ctx, _: Value| handler.clone().wake(ctx));
    }
    let commands = handler.clone();
    agent
        .on_registered(name, move |ctx, CommandCall { name, values }| commands.clone().run_command(ctx, name, values))
        .on_wake(move |ctx| handler.clone().wake(ctx))
}

impl Reach {
    /// A handler on this machine needs no detour through the public address.
    fn callback_url(&self, handler: &str) -> String {
        let is_local = Url::parse(handler).is_ok_and(|url| url.host_str().is_some_and(is_loopback));
        let base = match (&self.outside, self.local) {
            (_, Some(local)) if is_local || self.outside.is_none() => format!("http://{local}/"),
            (Some(outside), _) => outside.to_string(),
            (None, _) => "/".to_owned(),
        };
        format!("{base}api/wake")
    }
}

fn name_of(command: &SlashCommand) -> String {
    antiphon_protocol::command::normalize_name(&command.name).unwrap_or_default()
}

impl Handler {
    fn command(&self, declared: &SlashCommand) -> Command {
        let name = name_of(declared);
        let (handler, run) = (self.clone(), name.clone());
        let mut command = Command::declared(declared.clone(), move |ctx, values| {
            handler.clone().run_command(ctx, run.clone(), values)
        });
        let (handler, run) = (self.clone(), name.clone());
        command = command.on_resume(move |ctx, values| handler.clone().resume_command(ctx, run.clone(), values));
        for argument in declared.arguments.iter().filter(|argument| argument.completes) {
            let (handler, names) = (self.clone(), (name.clone(), argument.field.name.clone()));
            command =
                command.complete(&argument.field.name, move |asked| handler.clone().complete(names.clone(), asked));
        }
        command
    }

    async fn wake(self, ctx: Ctx) -> Outcome {
        self.run(&ctx, request::cause(&ctx), Repeat::Safe).await.map(drop)
    }

    async fn run_command(self, ctx: Ctx, name: String, values: Map<String, Value>) -> Outcome {
        self.run(&ctx, Cause::Command { name, values, input: ctx.input(), resumed: None }, Repeat::Safe).await.map(drop)
    }

    async fn resume_command(self, ctx: Ctx, name: String, values: Value) -> Outcome {
        let (values, resumed) = (serde_json::from_value(values)?, request::closing(&ctx));
        self.run(&ctx, Cause::Command { name, values, input: None, resumed }, Repeat::Safe).await.map(drop)
    }
}
