//! Asking for a secret. The model names it and says why. It never sees the value, and chooses no destination for it.

use antiphon_agent::Shown;
use antiphon_protocol::secrets::{SecretRequest, WantedSecret, check_name};

use super::tool;
use crate::prelude::*;

const NAME: &str = "request_secret";

/// The only way to ask for a password, key or token. Never ask in text. You will not see the value.
#[derive(Deserialize, JsonSchema)]
struct Request {
    /// Such as github_token
    name: String,
    /// Why it is needed
    reason: String,
}

pub(super) fn equip(chat: Chat) -> Chat {
    chat.tool(tool(NAME, request))
        .keywords(NAME, ["my password", "api key", "my token", "access token", "a secret", "my secret"])
}

async fn request(ctx: Ctx, Request { name, reason }: Request) -> Outcome<Shown> {
    let name = name.split_whitespace().collect::<Vec<_>>().join("_");
    check_name(&name).map_err(|problem| problem.message)?;
    if ctx.secret(name.as_str()).await?.is_some() {
        return Err(format!("{name} is stored already. The user can replace it with /secret.").into());
    }
    ctx.ask(Question::new(SecretRequest::new(reason).id("secret").secret(WantedSecret::new(name))));
    Ok(Shown::Question("The secure field is shown.".into()))
}
