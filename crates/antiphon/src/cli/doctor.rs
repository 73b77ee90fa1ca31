//! `antiphon doctor` and `antiphon link`.

use std::io::{Write, stdout};
use std::process::ExitCode;
use std::time::Duration;

use antiphon::Opening;
use antiphon::protocol::api::EntityTypeList;
use antiphon::protocol::people::{IssuedLink, Principal};
use antiphon::protocol::plugins::{PluginInfo, PluginList, StatusLevel, TestResult};
use antiphon::runtime::OWNER;
use reqwest::Method;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::net::TcpStream;
use tokio::time::timeout;
use url::Url;

use super::Outcome;
use super::client::{Client, Target};
use super::transcript::printable;

const HANDLER_PATIENCE: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

pub(super) async fn link(Arguments { json, target }: Arguments) -> Outcome {
    let client = target.connect()?;
    let link: IssuedLink = client.json(client.request(Method::POST, &["people", OWNER, "sign-in-link"])).await?;
    println!("{}", if json { json!({ "url": link.url, "expiresAt": link.expires_at }).to_string() } else { link.url });
    Ok(())
}

#[derive(Serialize)]
struct Finding {
    check: String,
    ok: bool,
    message: String,
}

impl Finding {
    fn of(check: &str, result: Outcome<String>) -> Self {
        Self { check: check.to_owned(), ok: result.is_ok(), message: result.unwrap_or_else(|why| why.to_string()) }
    }
}

pub(super) async fn doctor(Arguments { json, target }: Arguments) -> Outcome<ExitCode> {
    let mut findings = Vec::new();
    if target.is_local() {
        findings.push(Finding::of("data", check_data(&target).await));
    }
    match reach(&target).await {
        Ok((client, who)) => {
            findings.push(Finding::of("server", Ok(format!("{} answers, and you are {}", client.url, who.name))));
            match client.json::<PluginList>(client.request(Method::GET, &["plugins"])).await {
                Ok(list) => {
                    for plugin in list.plugins.iter().filter(|plugin| plugin.enabled) {
                        findings.push(Finding::of(&plugin.id, check_plugin(&client, plugin).await));
                    }
                }
                Err(why) => findings.push(Finding::of("plugins", Err(why))),
            }
            // From another machine, a handler's address may mean something else.
            if target.is_local() {
                findings.extend(
                    check_handlers(&client).await.unwrap_or_else(|why| vec![Finding::of("handlers", Err(why))]),
                );
            }
        }
        Err(why) => findings.push(Finding::of("server", Err(why))),
    }
    for Finding { check, ok, message } in findings.iter().filter(|_| !json) {
        writeln!(stdout(), "{}  {check}: {}", if *ok { "ok  " } else { "FAIL" }, printable(message))?;
    }
    if json {
        println!("{}", json!(findings));
    }
    Ok(if findings.iter().all(|finding| finding.ok) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn check_data(target: &Target) -> Outcome<String> {
    let config = target.config()?;
    config.open_store(Opening::ToRead).await?.close().await?;
    if config.secret_key.is_none() && !config.secret_key_file().exists() {
        return Err(format!(
            "{} is missing. Put it back, or set ANTIPHON_SECRET_KEY",
            config.secret_key_file().display()
        )
        .into());
    }
    Ok(if config.database.is_some() {
        "PostgreSQL opens".to_owned()
    } else {
        format!("{} opens", config.data.display())
    })
}

async fn reach(target: &Target) -> Outcome<(Client, Principal)> {
    let client = target.connect()?;
    let who = client.json(client.request(Method::GET, &["me"])).await?;
    Ok((client, who))
}

/// Whether something listens where each remote handler is registered. Nothing is sent, since it would be unsigned.
async fn check_handlers(client: &Client) -> Outcome<Vec<Finding>> {
    let list: EntityTypeList = client.json(client.request(Method::GET, &["entity-types"])).await?;
    let mut findings = Vec::new();
    for name in list.entity_types.iter().map(|it| &it.name) {
        let registration = super::register::stored(client, name).await?;
        if let Some(url) = registration.get("url").and_then(Value::as_str).map(Url::parse).transpose()? {
            let origin = url.origin().ascii_serialization();
            let connect = async { TcpStream::connect(&*url.socket_addrs(|| None)?).await };
            let reached = match timeout(HANDLER_PATIENCE, connect).await.unwrap_or_else(|late| Err(late.into())) {
                Ok(_) => Ok(format!("its handler listens at {origin}")),
                Err(error) => Err(format!("cannot reach its handler at {origin}: {error}").into()),
            };
            findings.push(Finding::of(name, reached));
        }
    }
    Ok(findings)
}

async fn check_plugin(client: &Client, plugin: &PluginInfo) -> Outcome<String> {
    match &plugin.status {
        _ if !plugin.configured => return Ok(format!("not set up. `/config {}` does that", plugin.id)),
        Some(status) if status.level == StatusLevel::Error => return Err(status.message.as_str().into()),
        status if !plugin.testable => return Ok(status.as_ref().map_or("on", |it| &it.message).to_owned()),
        _ => {}
    }
    let tested: TestResult = client.json(client.request(Method::POST, &["plugins", &plugin.id, "test"])).await?;
    if tested.ok { Ok(tested.message) } else { Err(tested.message.into()) }
}
