//! Discord, through its gateway and its REST API.

mod backlog;
mod bot;
mod commands;
mod components;
mod directory;
mod events;
mod gateway;
mod interactions;
mod limiter;
mod markup;
mod messages;
mod progress;
mod rest;
mod socket;
mod wire;

use std::sync::Arc;

use antiphon_protocol::Problem;
use antiphon_protocol::plugins::PluginStatus;
use antiphon_protocol::widgets::{Field, FieldType};
use antiphon_runtime::{
    Clock, Failure, Fallback, Outcome, Parameter, Plugin, Service, ServiceHost, Settings, SystemClock,
};
use async_trait::async_trait;
use serde_json::{Map, Value};

use self::bot::Bot;
use self::events::Events;
use self::rest::Rest;
use self::wire::{Application, GatewayInfo, User};
use crate::{Engine, Fault, Site, agent_parameter};

const ID: &str = "discord";
const NAME: &str = "Discord";
const TOKEN: &str = "token";
const API_URL: &str = "apiUrl";
const GATEWAY_URL: &str = "gatewayUrl";

/// View Channels, Send Messages, Manage Messages (to delete a pasted key), Attach Files, Read Message History (to catch
/// up), and Send Messages in Threads.
const PERMISSIONS: u64 = 1 << 10 | 1 << 11 | 1 << 13 | 1 << 15 | 1 << 16 | 1 << 38;

/// The plugin that connects a Discord bot.
#[derive(Clone, Default)]
pub struct Discord {
    site: Site,
}

impl Discord {
    /// The plugin, for a server that people reach at `site`.
    pub fn new(site: Site) -> Self {
        Self { site }
    }

    async fn serve(&self, host: &ServiceHost) -> Outcome {
        let (settings, bridge) = (host.settings(), host.runtime().bridge(ID));
        let (rest, user, application) = sign_in(settings, bridge.clock()).await?;
        let url = match settings.text(GATEWAY_URL) {
            Some(url) => url.parse()?,
            None => rest.get::<GatewayInfo>(&["gateway", "bot"]).await.map_err(explained)?.url,
        };
        let bot = Arc::new(Bot::new(rest, bridge.clone(), user, application.id).await?);
        let engine = Engine::new(bridge, NAME, settings, self.site.clone(), bot.clone());
        let events = Events::new(bot.clone(), engine.clone());
        tokio::select! {
            biased;
            stopped = engine.run() => stopped,
            stopped = gateway::run(host, &bot, token(settings), url, events) => stopped,
        }
    }
}

/// People copy it with the `Bot` that goes before it in a header.
fn token(settings: &Settings) -> &str {
    let token = settings.secret(TOKEN).unwrap_or_default().trim();
    token.strip_prefix("Bot ").unwrap_or(token)
}

fn invite_link(application: &str) -> String {
    format!(
        "https://discord.com/oauth2/authorize?client_id={application}&scope=bot+applications.commands&permissions={PERMISSIONS}"
    )
}

/// Tries the token, which costs none of the day's identifies.
async fn sign_in(settings: &Settings, clock: Arc<dyn Clock>) -> Outcome<(Rest, User, Application)> {
    let rest = Rest::new(&settings.text(API_URL).unwrap_or_default().parse()?, token(settings), clock)?;
    let found = tokio::try_join!(rest.get(&["users", "@me"]), rest.get(&["applications", "@me"]));
    let (user, application) = found.map_err(explained)?;
    Ok((rest, user, application))
}

fn explained(fault: Fault) -> Failure {
    match fault {
        Fault::Unauthorized(_) => fault.into(),
        _ => format!("Discord's API cannot be reached: {fault}.").into(),
    }
}

#[async_trait]
impl Plugin for Discord {
    fn id(&self) -> &str {
        ID
    }

    fn name(&self) -> &str {
        NAME
    }

    fn description(&self) -> &str {
        "Talk to an agent through a Discord bot of your own, in direct messages, channels and threads."
    }

    fn parameters(&self, _saved: &Map<String, Value>) -> Vec<Parameter> {
        let help =
            "From your application's Bot page at discord.com/developers. Switch on Message Content Intent there too.";
        let token = Field::new(TOKEN, FieldType::Secret).label("Bot token").help(help).required();
        let gateway = Field::new(GATEWAY_URL, FieldType::Text).label("Gateway URL");
        vec![
            Parameter::secret(token, &[API_URL, GATEWAY_URL]),
            agent_parameter().into(),
            Parameter::url(Field::new(API_URL, FieldType::Text).label("API URL")).advanced(),
            Parameter::url(gateway.help("Left empty, it is the one that the API names.")).advanced(),
        ]
    }

    fn fallbacks(&self, _saved: &Map<String, Value>) -> Vec<Fallback> {
        vec![Fallback::default_value(API_URL, "https://discord.com/api/v10")]
    }

    fn check(&self, settings: &Settings) -> Vec<Problem> {
        let mut problems = Vec::new();
        if !token(settings).bytes().all(|byte| byte.is_ascii_graphic()) {
            problems.push(Problem::new("/token", "Enter only the token, which is one long word with two dots in it."));
        }
        if settings.text(API_URL).is_some_and(|url| url.to_ascii_lowercase().starts_with("ws")) {
            problems.push(Problem::new("/apiUrl", "The API's address starts with http or https."));
        }
        problems
    }

    fn testable(&self) -> bool {
        true
    }

    async fn test(&self, settings: &Settings) -> Outcome<String> {
        let (_, user, application) = sign_in(settings, Arc::new(SystemClock)).await?;
        let fix = if application.reads_content() { String::new() } else { format!(" {}", gateway::INTENT_FIX) };
        Ok(format!("The token belongs to {}.{fix}", user.username))
    }

    fn status(&self, settings: &Settings) -> Option<PluginStatus> {
        settings.is_working().then(|| PluginStatus::info("Connecting…"))
    }

    fn service(&self) -> Option<Arc<dyn Service>> {
        Some(Arc::new(self.clone()))
    }
}

#[async_trait]
impl Service for Discord {
    async fn run(&self, host: ServiceHost) -> Outcome {
        let stopped = self.serve(&host).await;
        // Discord blocks an address that keeps being refused, so this waits for new settings.
        if let Some(Fault::Unauthorized(fix)) = stopped.as_ref().err().and_then(|failure| failure.downcast_ref()) {
            tracing::warn!("{fix}");
            host.report(PluginStatus::error(fix)).await;
            return Ok(());
        }
        stopped
    }
}
