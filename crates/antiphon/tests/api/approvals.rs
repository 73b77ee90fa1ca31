//! An approval in an agent folder, with a file that the approver must see.

use reqwest::Method;
use serde_json::json;
use tempfile::TempDir;

use crate::harness::{Reply, Server, eventually, text};
use crate::modelled::widget;
use crate::people::join;

const AGENT: &str = r#"
description = "Claims"
model = "local"

[commands.claim]
description = "Claim an expense"
arguments = [{ name = "what" }]
ask = "proof"

[forms.proof]
title = "A receipt for {what}"
fields = [{ name = "receipt", type = "file" }]
ask = "verdict"

[choices.verdict]
for = "admin"
excluding_requester = true
options = ["Approve", "Reject"]

[commands.nudge]
description = "Nudge me"
start = "nudge"

[schedules.nudge]
after = "2 seconds"
reply = "Nudged."
"#;

fn serve() -> Server {
    let home = TempDir::new().unwrap();
    std::fs::create_dir_all(home.path().join("agents/claims")).unwrap();
    std::fs::write(home.path().join("agents/claims/agent.toml"), AGENT).unwrap();
    std::fs::write(home.path().join("agents/claims/instructions.md"), "Help.").unwrap();
    Server::in_home(home, &[("ANTIPHON_AGENTS", "agents")])
}

#[tokio::test]
async fn only_another_admin_approves_and_sees_the_receipt_while_the_question_is_open() {
    let server = serve();
    let (ada, _) = join(&server.owner, "Ada", "admin").await;
    let (bo, _) = join(&server.owner, "Bo", "admin").await;
    let (mia, _) = join(&server.owner, "Mia", "member").await;
    let chat = ada.chat("claims/a").await;
    let form = chat.say("/claim a taxi").await;
    assert_eq!(widget(&form, "form")["title"], "A receipt for a taxi");
    let file = Reply::of(ada.request(Method::POST, "/api/uploads?name=taxi.txt").body("12.50")).await.ok();
    let path = format!("/api/uploads/{}", file["id"].as_str().unwrap());
    let asked = chat.reply_to(chat.answer(&form, json!({ "values": { "receipt": file } })).await).await;

    assert_eq!(bo.get("/api/questions").await.ok()["questions"][0]["value"]["files"], json!([file]));
    assert_eq!((bo.get(&path).await.text.as_str(), mia.get(&path).await.status), ("12.50", 404));
    assert_eq!(chat.answer(&asked, json!({ "value": "Approve" })).await.status, 403);
    crate::harness::Chat { api: bo.clone(), ..chat }.answer(&asked, json!({ "value": "Approve" })).await.ok();
    assert_eq!(bo.get(&path).await.status, 404);
}

#[tokio::test]
async fn a_model_that_the_settings_lack_is_not_replaced_by_the_main_one() {
    let (server, model) = (serve(), antiphon_agent::scripted::ScriptedModel::start().await);
    let config = json!({ "provider": "openai", "baseUrl": model.url(), "model": "hosted" });
    server.owner.call(Method::PUT, "/api/plugins/model", json!({ "config": config })).await.ok();
    assert!(text(&server.owner.chat("claims/a").await.say("hello").await).contains("the model called local"));
    assert!(model.requests().is_empty());
}

#[tokio::test]
async fn a_timer_that_came_due_while_its_agent_was_away_fires_when_it_is_back() {
    let mut server = serve();
    let chat = server.owner.chat("claims/a").await;
    chat.send("/nudge").await.ok();
    eventually("the timer", async || chat.rows("schedules").await.pop()).await;
    server.kill();
    let (served, away) = (server.home.path().join("agents/claims"), server.home.path().join("away"));
    std::fs::rename(&served, &away).unwrap();
    server.restart();
    let chat = crate::harness::Chat { api: server.owner.clone(), ..chat };
    let writes = async || chat.get("/events").await.text.matches(r#""type":"schedule""#).count();
    eventually("it to be put off", async || (writes().await > 1).then_some(())).await;
    std::fs::rename(&away, &served).unwrap();
    chat.reply_saying("Nudged.").await;
    assert!(chat.rows("messages").await.iter().all(|reply| reply["status"] == "completed"));
}
