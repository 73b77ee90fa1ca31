use std::sync::{Arc, Mutex};

use antiphon_protocol::people::Role;
use antiphon_protocol::widgets::{Permission, Segment};
use antiphon_runtime::{Agent, Called, Ctx, ErrorKind, Outcome, Runtime, Tool, TypedTool};
use antiphon_store::Sqlite;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::harness::{Chat, Gate, World, question, text};

/// Pay someone
#[derive(Deserialize, JsonSchema)]
struct Pay {
    to: String,
}

#[derive(Clone)]
struct Bank {
    paid: Arc<Mutex<Vec<String>>>,
    gate: Gate,
}

impl Bank {
    fn paid(&self) -> Vec<String> {
        self.paid.lock().unwrap().clone()
    }

    fn agent(&self, name: &str) -> Agent {
        let bank = self.clone();
        let pay = move |_, Pay { to }| {
            let bank = bank.clone();
            async move {
                bank.paid.lock().unwrap().push(to.clone());
                match to.as_str() {
                    "slow" => bank.gate.wait().await,
                    "broke" => return Err("no funds".into()),
                    _ => {}
                }
                Ok(format!("paid {to}"))
            }
        };
        Agent::new(name)
            .tool(TypedTool::new("pay", pay.clone()).role(Role::Member))
            .tool(TypedTool::new("admin_pay", pay.clone()).role(Role::Admin))
            .tool(TypedTool::new("owner_pay", pay).without_permission())
            .on_wake(handle)
    }
}

/// Calls `TOOL JSON`, and says how each card ended. It fails after a payment to "broke".
async fn handle(ctx: Ctx) -> Outcome {
    if let Some(decision) = ctx.decision() {
        if decision.arguments["to"] == "broke" {
            return Err(format!("{:?}", decision.verdict).into());
        }
        ctx.reply(format!("{:?}", decision.verdict));
    } else if let Some(input) = ctx.input() {
        let Some((tool, arguments)) = input.source.split_once(' ') else {
            ctx.reply(Segment::Permission(Permission::new("pay", "", json!({}))));
            return Ok(());
        };
        match ctx.call_tool(tool, serde_json::from_str::<Value>(arguments)?).await {
            Ok(Called::Done(value)) => ctx.reply(format!("ran: {value}")),
            Ok(Called::Asked(_)) => {}
            Err(failure) => ctx.reply(format!("error: {failure}")),
        }
    }
    Ok(())
}

async fn bank() -> (World, Bank) {
    let bank = Bank { paid: Arc::default(), gate: Gate::new() };
    let shared = bank.clone();
    (World::new(move |builder| builder.agent(shared.agent("bot")).agent(shared.agent("other"))).await, bank)
}

async fn decide(chat: &Chat<'_>, card: &Value, value: &str) -> Value {
    chat.answer(&question(card), json!({ "value": value })).await.unwrap();
    chat.last_reply().await
}

#[tokio::test]
async fn a_card_survives_a_crash_and_runs_its_call_once() {
    let (mut world, bank) = bank().await;
    let card = world.chat("bot/a").await.say(r#"pay {"to": "ann"}"#).await;
    assert_eq!(card["segments"][0]["arguments"], json!({ "to": "ann" }));
    assert_eq!(card["segments"][0]["description"], "Pay someone");
    world.restart().await;
    assert!(bank.paid().is_empty());

    let (chat, key) = (world.chat("bot/a").await, question(&card));
    let allow = || chat.answer(&key, json!({ "value": "once" }));
    let (first, second) = tokio::join!(allow(), allow());
    assert_ne!(first.is_ok(), second.is_ok());
    assert_eq!(text(&chat.last_reply().await), r#"Done(String("paid ann"))"#);
    assert_eq!(chat.say(r#"pay {"to": "ann"}"#).await["segments"][0]["kind"], "permission");
    assert_eq!(bank.paid(), ["ann"]);
}

#[tokio::test]
async fn a_denied_or_dismissed_call_does_not_run() {
    let (world, bank) = bank().await;
    let chat = world.chat("bot/a").await;
    let card = chat.say(r#"pay {"to": "ann"}"#).await;
    let refusal = chat.answer(&question(&card), json!({ "value": "yes" })).await.unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Invalid);
    assert_eq!(text(&decide(&chat, &card, "deny").await), "Denied");
    let card = chat.say(r#"pay {"to": "bob"}"#).await;
    chat.runtime.dismiss(&chat.who, &chat.address, &question(&card)).await.unwrap();
    assert_eq!(text(&chat.last_reply().await), "Denied");
    assert!(bank.paid().is_empty());
}

#[tokio::test]
async fn a_call_that_a_crash_cut_off_is_not_repeated() {
    let (mut world, bank) = bank().await;
    let card = world.chat("bot/a").await.say(r#"pay {"to": "slow"}"#).await;
    world.chat("bot/a").await.answer(&question(&card), json!({ "value": "once" })).await.unwrap();
    bank.gate.reached().await;
    world.restart().await;
    assert!(text(&world.chat("bot/a").await.last_reply().await).contains("outcome is unknown"));
    assert_eq!(bank.paid(), ["slow"]);
}

#[tokio::test]
async fn retrying_the_handler_does_not_repeat_a_failed_call() {
    let (world, bank) = bank().await;
    let chat = world.chat("bot/a").await;
    let failed = decide(&chat, &chat.say(r#"pay {"to": "broke"}"#).await, "once").await;
    let again = decide(&chat, &failed, "retry").await;
    assert_ne!(again["key"], failed["key"]);
    assert_eq!(again["error"], r#"Failed("no funds")"#);
    assert_eq!(bank.paid(), ["broke"]);
}

#[tokio::test]
async fn a_grant_covers_one_person_agent_and_tool_until_it_is_revoked() {
    let (world, _) = bank().await;
    let (chat, ann) = (world.chat("bot/a").await, world.person("ann", Role::Member).await);
    decide(&chat, &chat.say(r#"pay {"to": "a"}"#).await, "always").await;
    assert_eq!(text(&world.chat("bot/b").await.say(r#"pay {"to": "b"}"#).await), r#"ran: "paid b""#);
    for (other, tool) in [
        (world.chat("bot/a").await, "admin_pay"),
        (world.chat("other/a").await, "pay"),
        (world.chat_as(ann.clone(), "bot/ann").await, "pay"),
    ] {
        assert_eq!(other.say(&format!(r#"{tool} {{"to": "c"}}"#)).await["segments"][0]["kind"], "permission");
    }

    let grants = chat.runtime.tool_grants(&chat.who).await.unwrap().grants;
    assert_eq!(grants.iter().map(|it| (&*it.agent, &*it.tool)).collect::<Vec<_>>(), [("bot", "pay")]);
    assert!(chat.runtime.tool_grants(&ann).await.unwrap().grants.is_empty());
    assert_eq!(chat.runtime.revoke_tool_grant(&ann, &grants[0].id).await.unwrap_err().kind(), ErrorKind::NotFound);
    chat.runtime.revoke_tool_grant(&chat.who, &grants[0].id).await.unwrap();
    assert_eq!(chat.say(r#"pay {"to": "d"}"#).await["segments"][0]["kind"], "permission");
}

#[tokio::test]
async fn the_role_is_checked_when_calling_and_again_when_allowing() {
    let (world, bank) = bank().await;
    let (owner, ann) = (world.owner().await, world.person("ann", Role::Admin).await);
    let chat = world.chat_as(ann, "bot/ann").await;
    assert!(text(&chat.say(r#"owner_pay {"to": "a"}"#).await).contains("no tool called"));
    let card = chat.say(r#"admin_pay {"to": "a"}"#).await;
    let refusal = chat.answer_as(&owner, &question(&card), json!({ "value": "once" })).await.unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Forbidden);
    chat.runtime.set_role(&owner, "ann", Role::Member).await.unwrap();
    assert!(text(&decide(&chat, &card, "always").await).contains("no tool called"));
    assert!(bank.paid().is_empty());
    assert!(chat.runtime.tool_grants(&chat.who).await.unwrap().grants.is_empty());
}

#[tokio::test]
async fn only_a_valid_call_makes_a_card() {
    let (world, _) = bank().await;
    let chat = world.chat("bot/a").await;
    assert!(text(&chat.say(r#"pay {"to": 5}"#).await).starts_with("error: Wrong arguments for pay"));
    assert_eq!(chat.say("forge").await["error"], "Only `call_tool` can show a permission card.");
    assert_eq!(text(&chat.say(r#"owner_pay {"to": "a"}"#).await), r#"ran: "paid a""#);
    assert_eq!(chat.column("steps", "name").await, ["pay", "owner_pay"]);
    assert_eq!(chat.column("steps", "status").await, ["failed", "done"]);
}

#[test]
fn a_card_hides_nothing() {
    let card = Permission::new("pay", "", json!({ "to": "a\u{202e}b\r", "id": u64::MAX, "note": " " }));
    let shown: Vec<_> = card.shown.iter().map(|line| line.text.as_str()).collect();
    assert_eq!(shown, [r"a\u{202e}b\u{d}", "18446744073709551615", "\" \""]);
}

#[tokio::test]
async fn a_struct_declares_a_tool_whose_name_must_be_legal() {
    let tool = TypedTool::new("pay now", async |_, _: Pay| Ok(()));
    let parameters = json!({ "type": "object", "properties": { "to": { "type": "string" } }, "required": ["to"] });
    assert_eq!(tool.spec().parameters, parameters);
    let folder = tempfile::tempdir().unwrap();
    let started = Runtime::builder().agent(Agent::new("bot").tool(tool)).start(Sqlite::open(folder.path()).unwrap());
    assert!(started.await.err().unwrap().to_string().contains("\"pay now\" must be"));
}
