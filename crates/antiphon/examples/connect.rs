//! An agent that signs in to an OpenID provider, and asks for a key. Neither ever passes through the chat.
//!
//! Register the client `antiphon` with the redirect URI `http://127.0.0.1:7264/oauth/callback`, then run
//! `OAUTH_ISSUER=https://id.example.com cargo run --example connect`.

use antiphon::prelude::*;

const ACCOUNT: &str = "account";

/// Say who you are signed in as, or ask you to sign in
#[derive(Deserialize, JsonSchema)]
struct WhoAmI {}

/// Ask for a key
#[derive(Deserialize, JsonSchema)]
struct Key {
    /// Whether its link works only where you are signed in
    strict: bool,
}

async fn who_am_i(ctx: Ctx) -> Outcome {
    let issuer = std::env::var("OAUTH_ISSUER")?;
    let Some(token) = ctx.secret(ACCOUNT).await? else {
        let token = WantedSecret::new(ACCOUNT).label("Example ID").origin(&issuer);
        let client = OAuth::new(token, "antiphon", &format!("{issuer}/auth"), &format!("{issuer}/token"))
            .scope("openid")
            .scope("offline_access")
            .parameter("prompt", "consent")
            .issuer(&issuer);
        ctx.reply(SecretRequest::new("To tell you who you are signed in as.").id(ACCOUNT).oauth(client));
        return Ok(());
    };
    let url = format!("{issuer}/me");
    let http = antiphon::http::client_for(&url.parse()?)?;
    let reply = http.get(&url).bearer_auth(token.expose_to(&url)?).send().await?.error_for_status()?;
    let user: serde_json::Value = reply.json().await?;
    ctx.reply(Segment::plain(format!("You are {}.", user["sub"].as_str().unwrap_or("unknown"))));
    Ok(())
}

async fn ask_for_key(ctx: Ctx, Key { strict }: Key) -> Outcome {
    let key = WantedSecret::new("weather").label("Weather API key").origin("https://api.example.com");
    let request = SecretRequest::new("To fetch your forecast.").secret(key);
    ctx.reply(if strict { request.needing_sign_in() } else { request });
    Ok(())
}

async fn wake(ctx: Ctx) -> Outcome {
    let Some(answer) = ctx.answer() else { return Ok(()) };
    if answer.id.as_deref() == Some(ACCOUNT) {
        return who_am_i(ctx).await;
    }
    if let Some(key) = ctx.secret("weather").await? {
        ctx.reply(format!("I have a key of {} bytes.", key.expose_to("https://api.example.com/forecast")?.len()));
    }
    Ok(())
}

#[tokio::main]
async fn main() -> Result<(), antiphon::ServeError> {
    let agent = Agent::new("connect")
        .command("whoami", async |ctx, _: WhoAmI| who_am_i(ctx).await)
        .command("key", ask_for_key)
        .on_wake(wake);
    Antiphon::new().agent(agent).serve().await
}
