//! What the assistant says about itself.

use antiphon_agent::MODEL_PLUGIN;
use antiphon_protocol::widgets::Config;

use crate::prelude::*;

/// List the commands
#[derive(Deserialize, JsonSchema)]
pub(super) struct Help {}

pub(super) async fn help(ctx: Ctx, _: Help) -> Outcome {
    let commands = ctx.slash_commands().permitted().await?;
    let lines = commands.into_iter().map(|it| format!("- `{}`: {}", it.usage(), escape_markdown(&it.description)));
    let list = lines.collect::<Vec<_>>().join("\n");
    ctx.placeholder_title("Help");
    ctx.reply(format!("Type `/` to pick a command. Leave its arguments out and you get a form.\n\n{list}"));
    Ok(())
}

/// Take a one-minute tour
#[derive(Deserialize, JsonSchema)]
pub(super) struct Quickstart {}

const TOUR: &str = "\
## Welcome to Antiphon

1. **Run a command.** Type `/rem` and pick `/remind`. You get a form.
2. **Or say it in one line,** such as `/remind stretch in 2 minutes`.";

/// The steps that only whoever runs the server can take.
const OWNERS_TOUR: &str = "
3. **Pull the plug.** Stop the server however you like, and start it again. Your questions are still open, and your \
reminders still arrive.
4. **Add a model** to talk in plain words. Send any message, and I will show you how.";

pub(super) async fn quickstart(ctx: Ctx, _: Quickstart) -> Outcome {
    let next = Followups::new()
        .reply("/remind", "Set a reminder")
        .prompt("/remind stretch in 2 minutes", "Try it in one line")
        .reply("/help", "See every command");
    ctx.placeholder_title("Quickstart");
    let more = if ctx.principal().role == Role::Owner { OWNERS_TOUR } else { "" };
    ctx.reply(Reply::new(format!("{TOUR}{more}")).with(next));
    Ok(())
}

pub(super) fn no_model(ctx: &Ctx) {
    let reply = match ctx.principal().role {
        Role::Owner => Reply::new("I need a model to answer that, and none is set. Pick one here, or use my commands.")
            .with(Config::new(MODEL_PLUGIN)),
        _ => {
            Reply::new(Segment::note("I need a model to answer that, and the owner has not set one. My commands work."))
        }
    };
    ctx.reply(reply.with(Followups::new().reply("/remind", "Set a reminder").reply("/help", "See every command")));
}
