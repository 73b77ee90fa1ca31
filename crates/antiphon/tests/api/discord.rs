use antiphon_testbed::FastClock;
use antiphon_testbed::discord::{Discord, TOKEN};
use antiphon_testbed::platform::{Fill, Place, Platform, Seen};
use reqwest::Method;
use serde_json::json;

use crate::harness::{Server, eventually};

const HOME: Place = Place::Private(1);

pub(crate) async fn sees(discord: &Discord, place: Place, words: &str) -> Seen {
    discord.until(words, || discord.messages(place).into_iter().rfind(|seen| seen.text.contains(words))).await
}

/// A bot of this agent, whose account 1 is the owner's.
pub(crate) async fn paired(server: &Server, agent: &str) -> Discord {
    let discord = Discord::start(FastClock::new(1)).await;
    let mut config = discord.config();
    config["agent"] = agent.into();
    server.owner.call(Method::PUT, "/api/plugins/discord", json!({ "enabled": true, "config": config })).await.ok();
    let card = async || {
        Some(server.owner.get("/api/plugins/discord").await.ok()["status"].take()).filter(|it| it["level"] == "ok")
    };
    assert!(eventually("the bot to connect", card).await["code"].as_str().unwrap().contains("oauth2/authorize"));
    let code = server.owner.post("/api/pairing/discord/codes", json!({})).await.ok()["code"].take();
    discord.command(1, HOME, "start", &[("code", code.as_str().unwrap())]).await;
    sees(&discord, HOME, "now paired").await;
    discord
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reminder_is_set_on_discord_across_a_kill() {
    let mut server = Server::start();
    let discord = paired(&server, "assistant").await;
    discord.command(1, HOME, "timezone", &[("zone", "Lisbon")]).await;
    discord.command(1, HOME, "remind", &[]).await;
    let form =
        eventually("the form", async || discord.messages(HOME).into_iter().find(|it| !it.controls.is_empty())).await;
    let modal = discord.open(1, &form, "Fill in").await;
    let entered = discord.submit(&modal, &[("What", Fill::Type("call mum")), ("When", Fill::Type("whenever"))]).await;
    let refusal = discord.outcome(entered).await.unwrap();

    server.kill();
    discord.say(1, HOME, "/reminders").await;
    server.restart();
    sees(&discord, HOME, "no reminders").await;
    discord.fill(1, &refusal, &[("When", Fill::Type("tomorrow 9am"))]).await;
    assert!(sees(&discord, HOME, "I will remind you").await.text.contains("(Europe/Lisbon): call mum"));

    let conversation = server.owner.get("/api/entities").await.ok()["entities"][0].take();
    let path = format!("/api/entities/assistant/{}/collections/interactions", conversation["id"].as_str().unwrap());
    assert_eq!(server.owner.get(&path).await.ok()["rows"][0]["status"], "answered");
    assert_eq!((discord.handshakes(), discord.violations()), ((1, 1), vec![]));
    assert_eq!(server.files_holding(TOKEN), [""; 0]);
}
