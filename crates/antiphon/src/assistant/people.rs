//! `/people`, `/invite` and `/tokens`.
//!
//! Links and tokens are credentials, so no reply holds one. Each command only shows a card, which asks the API itself.

use antiphon_protocol::widgets::PluginWidget;

use crate::prelude::*;

pub(super) fn people_command() -> Command {
    Command::new("people", async |ctx, _: People| show(&ctx, "people", "People")).role(Role::Owner).private()
}

pub(super) fn invite_command() -> Command {
    Command::new("invite", async |ctx, _: Invite| show(&ctx, "invites", "People")).role(Role::Owner).private()
}

pub(super) fn tokens_command() -> Command {
    Command::new("tokens", async |ctx, _: Tokens| show(&ctx, "api-tokens", "API tokens")).role(Role::Member).private()
}

/// See who has access, and change or end it
#[derive(Deserialize, JsonSchema)]
struct People {}

/// Invite someone by link
#[derive(Deserialize, JsonSchema)]
struct Invite {}

/// Make and revoke API tokens
#[derive(Deserialize, JsonSchema)]
struct Tokens {}

fn show(ctx: &Ctx, card: &str, title: &str) -> Outcome {
    let fallback = format!("Open Settings in the web app, and look under {title}.");
    ctx.placeholder_title(title);
    ctx.reply(PluginWidget { widget: card.to_owned(), data: serde_json::Value::Null, fallback });
    Ok(())
}
