//! Updates by webhook. Any process takes one, and answers only once it is stored, so Telegram repeats the others.

use std::sync::Arc;
use std::time::Duration;

use antiphon_protocol::plugins::PluginStatus;
use antiphon_runtime::{Outcome, Runtime, ServiceHost, Settings};
use axum::Router;
use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::update::KINDS;
use super::{Connection, ID, TOKEN, uses_webhook};
use crate::engine::fingerprint;
use crate::{Fault, Site};

/// Where Telegram calls the server.
pub const WEBHOOK_PATH: &str = "/webhooks/telegram";

const SECRET_HEADER: &str = "x-telegram-bot-api-secret-token";
/// How often Telegram is asked whether its calls get through.
const CHECK_INTERVAL: Duration = Duration::from_secs(60);

/// Every process can work it out, and nobody without the bot's token.
fn secret(runtime: &Runtime, settings: &Settings) -> Option<String> {
    Some(fingerprint(&format!("webhook {} {}", runtime.installation(), settings.secret(TOKEN)?)))
}

/// Registers the webhook, and shows on the card whether it works.
pub(super) async fn keep(connection: &Connection, host: &ServiceHost, url: &str) -> Outcome {
    let request =
        json!({ "url": url, "secret_token": secret(host.runtime(), host.settings()), "allowed_updates": KINDS });
    connection.api.call::<Value>("setWebhook", &request).await.map_err(Fault::from)?;
    host.report(connection.status()).await;
    loop {
        tokio::time::sleep(CHECK_INTERVAL).await;
        let info = match connection.api.call::<Value>("getWebhookInfo", &json!({})).await.map_err(Fault::from) {
            Err(fault @ Fault::Unauthorized(_)) => return Err(fault.into()),
            Err(_) => continue,
            Ok(info) => info,
        };
        let failing = info["last_error_message"].as_str().filter(|_| info["pending_update_count"].as_u64() > Some(0));
        host.report(match failing {
            _ if info["url"] != url => return Err("Another program has taken this bot's webhook. Stop it.".into()),
            Some(why) => PluginStatus::error(format!("Telegram cannot reach {url}: {why}. Check the public URL.")),
            None => connection.status(),
        })
        .await;
    }
}

struct Receiver {
    runtime: Runtime,
    site: Site,
    connection: Mutex<Option<(Arc<Settings>, Connection)>>,
}

/// The route at [`WEBHOOK_PATH`]. It answers 404 unless the plugin uses a webhook.
pub fn webhook(runtime: Runtime, site: Site) -> Router {
    let receiver = Arc::new(Receiver { runtime, site, connection: Mutex::default() });
    let receive = async move |headers: HeaderMap, body: Bytes| receiver.receive(&headers, &body).await;
    Router::new().route(WEBHOOK_PATH, axum::routing::post(receive))
}

impl Receiver {
    async fn receive(&self, headers: &HeaderMap, body: &[u8]) -> StatusCode {
        let settings = self.runtime.settings(ID);
        if !settings.is_working() || !uses_webhook(&settings) {
            return StatusCode::NOT_FOUND;
        }
        // Hashes are compared, so the time taken says nothing about the secret.
        let given = headers.get(SECRET_HEADER).and_then(|value| value.to_str().ok()).map(fingerprint);
        if given.is_none() || given != secret(&self.runtime, &settings).as_deref().map(fingerprint) {
            return StatusCode::UNAUTHORIZED;
        }
        let Ok(update) = serde_json::from_slice(body) else { return StatusCode::BAD_REQUEST };
        match self.take(settings, update).await {
            Ok(()) => StatusCode::OK,
            Err(error) => {
                tracing::warn!(%error, "an update from Telegram has to come again");
                StatusCode::SERVICE_UNAVAILABLE
            }
        }
    }

    async fn take(&self, settings: Arc<Settings>, update: Value) -> Outcome {
        let Some(update) = Connection::read(update) else { return Ok(()) };
        let mut current = self.connection.lock().await;
        let connection = match current.as_ref().filter(|(used, _)| Arc::ptr_eq(used, &settings)) {
            Some((_, connection)) => connection.clone(),
            None => {
                let connection = Connection::open(&self.runtime, &settings, &self.site).await?;
                current.insert((settings, connection)).1.clone()
            }
        };
        drop(current);
        if let Some(answer) = connection.take(update).await?.await? {
            connection.acknowledge(&answer).await;
        }
        Ok(())
    }
}
