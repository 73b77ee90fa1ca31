//! Telegram, through its Bot API: long polling, or a webhook.

mod api;
mod menu;
mod poll;
mod render;
mod update;
mod webhook;

use std::sync::Arc;

use antiphon_protocol::Problem;
use antiphon_protocol::plugins::PluginStatus;
use antiphon_protocol::widgets::{Field, FieldType};
use antiphon_runtime::{Fallback, Outcome, Parameter, Plugin, Runtime, Service, ServiceHost, Settings};
use async_trait::async_trait;
use serde_json::{Map, Value, json};

use self::api::Api;
pub use self::webhook::{WEBHOOK_PATH, webhook};
use crate::{Engine, Fault, Site, agent_parameter};

const ID: &str = "telegram";
const NAME: &str = "Telegram";
const TOKEN: &str = "token";
const API_URL: &str = "apiUrl";
const WEBHOOK: &str = "webhook";

/// The plugin that connects a Telegram bot.
#[derive(Clone, Default)]
pub struct Telegram {
    site: Site,
}

impl Telegram {
    /// The plugin, for a server that people reach at `site`.
    pub fn new(site: Site) -> Self {
        Self { site }
    }

    fn webhook_url(&self) -> Option<String> {
        self.site.link(WEBHOOK_PATH).filter(|url| url.starts_with("https:"))
    }
}

/// A bot whose token works.
#[derive(Clone)]
struct Connection {
    api: Arc<Api>,
    engine: Engine,
}

impl Connection {
    async fn open(runtime: &Runtime, settings: &Settings, site: &Site) -> Result<Self, Fault> {
        let api = Arc::new(Api::connect(settings).await?);
        Ok(Self { engine: Engine::new(runtime.bridge(ID), NAME, settings, site.clone(), api.clone()), api })
    }

    fn status(&self) -> PluginStatus {
        PluginStatus::ok(format!("Connected as @{}.", self.api.me.username))
    }
}

fn uses_webhook(settings: &Settings) -> bool {
    settings.get(WEBHOOK) == Some(&Value::Bool(true))
}

#[async_trait]
impl Plugin for Telegram {
    fn id(&self) -> &str {
        ID
    }

    fn name(&self) -> &str {
        NAME
    }

    fn description(&self) -> &str {
        "Talk to an agent through a Telegram bot of your own, in private chats and groups."
    }

    fn parameters(&self, _saved: &Map<String, Value>) -> Vec<Parameter> {
        let token =
            Field::new(TOKEN, FieldType::Secret).label("Bot token").help("Send /newbot to @BotFather to get one.");
        let webhook = Field::new(WEBHOOK, FieldType::Checkbox).label("Use a webhook");
        let webhook =
            webhook.help("Telegram calls this server, in place of being polled. It needs a public https URL.");
        vec![
            Parameter::secret(token.required(), &[API_URL]),
            agent_parameter().into(),
            Parameter::from(webhook).advanced(),
            Parameter::url(Field::new(API_URL, FieldType::Text).label("API URL")).advanced(),
        ]
    }

    fn fallbacks(&self, _saved: &Map<String, Value>) -> Vec<Fallback> {
        vec![Fallback::default_value(API_URL, "https://api.telegram.org")]
    }

    fn check(&self, settings: &Settings) -> Vec<Problem> {
        let is_token = |token: &str| token.bytes().all(|byte| byte.is_ascii_alphanumeric() || b":_-".contains(&byte));
        let mut problems = Vec::new();
        if settings.secret(TOKEN).is_some_and(|token| !is_token(token)) {
            problems.push(Problem::new("/token", "Enter only the token, which looks like 123456789:AAbb…"));
        }
        if uses_webhook(settings) && self.webhook_url().is_none() {
            problems
                .push(Problem::new("/webhook", "A webhook needs an https address. Start Antiphon with --public-url."));
        }
        problems
    }

    fn testable(&self) -> bool {
        true
    }

    async fn test(&self, settings: &Settings) -> Outcome<String> {
        Ok(format!("The token belongs to @{}.", Api::connect(settings).await?.me.username))
    }

    fn status(&self, settings: &Settings) -> Option<PluginStatus> {
        settings.is_working().then(|| PluginStatus::info("Connecting…"))
    }

    fn service(&self) -> Option<Arc<dyn Service>> {
        Some(Arc::new(self.clone()))
    }
}

#[async_trait]
impl Service for Telegram {
    async fn run(&self, host: ServiceHost) -> Outcome {
        let connection = Connection::open(host.runtime(), host.settings(), &self.site).await?;
        let receiving = async {
            match self.webhook_url().filter(|_| uses_webhook(host.settings())) {
                Some(url) => webhook::keep(&connection, &host, &url).await,
                None => {
                    // A server that has no webhooks need not know the call, and a webhook that stays shows when polling.
                    let _ = connection.api.call::<Value>("deleteWebhook", &json!({})).await;
                    poll::run(&connection, &host).await
                }
            }
        };
        tokio::select! {
            biased;
            stopped = connection.engine.run() => stopped,
            stopped = receiving => stopped,
        }
    }
}
