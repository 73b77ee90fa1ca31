use antiphon_agent::scripted::{Script, ScriptedModel};
use serde_json::json;

use super::{Puppet, assert_fails, yes_or_no};
use crate::harness::{Server, eventually, text};
use crate::model::configure;

#[tokio::test(flavor = "multi_thread")]
async fn a_tool_pauses_for_an_answer_and_goes_on_after_a_crash() {
    let (mut server, puppet, model) = (Server::start(), Puppet::start().await, ScriptedModel::start().await);
    configure(&server, json!({ "baseUrl": model.url(), "model": "m" })).await;
    let tools = json!([{ "name": "ship", "description": "Ship it", "withoutPermission": true }]);
    let chat = puppet.serve(&server.owner, "desk", json!({ "tools": tools, "commands": [{ "name": "Send" }] })).await;
    let pause = |text| json!({ "type": "pause", "text": text, "widget": yes_or_no(), "context": text });

    model.then(Script::call("ship", json!({ "item": "tea" }))).then(Script::text("It is on its way."));
    chat.send("Ship the tea").await.ok();
    puppet.next("input").await.effects(json!([{ "type": "model" }]));
    puppet.next("tool").await.effects(json!([{ "type": "set_state", "key": "held", "value": 1 }, pause("By air?")]));
    let asked = chat.reply_saying("By air?").await;
    eventually("the wake to end", async || (chat.get("").await.ok()["busy"] == false).then_some(())).await;

    server.restart();
    let chat = server.owner.chat("desk/a").await;
    chat.answer(&asked, json!({ "value": "y" })).await.ok();
    let call = puppet.next("tool").await;
    let resumed = &call.data()["resumed"];
    assert_eq!(
        json!([call.data()["arguments"], resumed["type"], resumed["data"]["value"], resumed["data"]["context"]]),
        json!([{ "item": "tea" }, "answer", "y", "By air?"])
    );
    assert_eq!(call.json["state"], json!({ "held": 1 }));
    call.effects(json!([{ "type": "pause", "widget": yes_or_no(), "expiresInSeconds": 0 }]));
    let call = puppet.next("tool").await;
    assert_eq!(call.data()["resumed"]["type"], "expired");
    call.respond(r#"{"result": "parcel 4711"}"#);
    let call = puppet.next("decision").await;
    assert_eq!(call.data()["verdict"], json!({ "status": "done", "value": "parcel 4711" }));
    call.effects(json!([{ "type": "model" }]));
    chat.reply_saying("It is on its way.").await;
    assert!(model.requests()[1].to_string().contains("parcel 4711"));

    let sent = chat.send("/send").await;
    puppet.next("command").await.effects(json!([pause("Sure?")]));
    chat.answer(&chat.reply_to(sent).await, json!({ "value": "n" })).await.ok();
    assert_eq!(puppet.next("command").await.data()["resumed"]["data"]["value"], "n");

    assert_fails(&puppet.play(&chat, json!([pause("Here?")])).await, "/effects/0: Only a tool or a command");
    let late = json!([pause("Here?"), { "type": "reply", "text": "More" }]);
    assert_fails(&puppet.play(&chat, late).await, "/effects/1: Only `end` may follow");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_model_gets_the_handlers_references_and_the_skills() {
    let (server, puppet, model) = (Server::start(), Puppet::start().await, ScriptedModel::start().await);
    configure(&server, json!({ "baseUrl": model.url(), "model": "m" })).await;
    let folder = server.home.path().join("data/skills/triage");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("SKILL.md"), "---\nname: triage\ndescription: Sort\n---\nRank by urgency.").unwrap();
    let chat = puppet.serve(&server.owner, "desk", json!({ "references": ["ticket"], "skills": true })).await;
    let has_skill = async || chat.rows("slashCommands").await.into_iter().find(|it| it["name"] == "triage");
    eventually("the skill", has_skill).await;

    let search = async |kind: &str| {
        let found = json!({ "references": [{ "kind": kind, "label": "T-7", "fields": { "id": "7" } }] });
        let offer = async {
            let call = puppet.next("search").await;
            assert_eq!((&call.data()["prefix"], &call.data()["address"]), (&json!("T"), &json!("desk/a")));
            call.respond(found.to_string());
        };
        tokio::join!(chat.get("/references?query=T"), offer).0.ok()["references"].take()
    };
    assert_eq!((&search("ticket").await[0]["label"], search("file").await), (&json!("T-7"), json!([])));

    model.then(Script::text("Urgent."));
    let nodes = json!([
        { "kind": "slash_command", "start": 0, "end": 7, "raw": "/triage", "name": "triage" },
        { "kind": "ticket", "start": 8, "end": 12, "raw": "@T-7", "id": "7" },
    ]);
    let payload = json!({ "source": "/triage @T-7", "nodes": nodes });
    let sent = chat.post("/send", json!({ "type": "composer_input", "payload": payload })).await;
    puppet.next("input").await.effects(json!([{ "type": "model" }]));
    let call = puppet.next("reference").await;
    assert_eq!(call.data()["node"]["id"], "7");
    call.respond(r#"{"result": "The roof is on fire."}"#);
    assert_eq!(text(&chat.reply_to(sent).await), "Urgent.");
    let prompt = model.requests()[0].to_string();
    assert!(prompt.contains("Rank by urgency.") && prompt.contains("The roof is on fire."), "{prompt}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_handler_with_a_model_of_its_own_keeps_its_transcript_and_calls() {
    let (server, puppet) = (Server::start(), Puppet::start().await);
    let chat = puppet.serve(&server.owner, "desk", json!({})).await;
    let call = json!({ "step": "s", "model": "own-model", "server": "", "createdAt": 0, "duration": 1, "sections": [], "request": {} });
    let effects = json!([
        { "type": "transcribe", "key": "a", "entry": 1 },
        { "type": "transcribe", "key": "b", "entry": 2 },
        { "type": "untranscribe", "key": "a" },
        { "type": "record_model_call", "call": call },
        { "type": "reply", "text": "Noted" },
    ]);
    puppet.play(&chat, effects).await;
    assert!(chat.get("/model-calls").await.text.contains("own-model"));
    chat.send("go").await.ok();
    assert_eq!(puppet.next("input").await.read(json!({ "type": "transcript" })).await["entries"], json!([["b", 2]]));
}
