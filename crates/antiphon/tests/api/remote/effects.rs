use antiphon_agent::scripted::{Script, ScriptedModel};
use antiphon_testbed::platform::{Place, Platform};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use super::{Puppet, assert_fails, yes_or_no};
use crate::discord::{paired, sees};
use crate::harness::{Reply, Server, eventually, text};
use crate::model::configure;
use crate::modelled::widget;
use crate::people::join;

#[tokio::test(flavor = "multi_thread")]
async fn commands_questions_timers_and_state_work_as_in_rust() {
    let (server, puppet) = (Server::start(), Puppet::start().await);
    let arguments = json!([
        { "name": "guests", "type": "number", "required": true, "integer": true },
        { "name": "room", "type": "text", "default": "hall", "completes": true },
    ]);
    let fields =
        json!({ "commands": [{ "name": "Book", "arguments": arguments }], "messages": ["paid"], "history": 1 });
    let chat = puppet.serve(&server.owner, "desk", fields).await;

    let sent = chat.send("hello").await;
    puppet.next("input").await.respond(StatusCode::NO_CONTENT);
    assert!(text(&chat.reply_to(sent).await).contains("I take commands"));
    let offer = async { puppet.next("complete").await.respond(r#"{"options": [{"value": "hut", "label": "Hut"}]}"#) };
    let (offered, ()) = tokio::join!(chat.get("/completions?command=book&argument=room&prefix=h"), offer);
    assert_eq!(offered.ok()["options"][0]["value"], "hut");

    let form = chat.say("/book").await;
    chat.answer(&form, json!({ "values": { "guests": 4 } })).await.ok();
    let call = puppet.next("command").await;
    assert_eq!(call.data(), &json!({ "name": "book", "values": { "guests": 4, "room": "hall" }, "input": null }));
    assert_eq!(call.json["entity"], json!({ "address": "desk/a", "parent": null, "room": false, "private": true }));
    assert!(call.json["history"].to_string().contains("guests"));
    let ui = json!({ "root": "a", "elements": { "a": { "type": "Text", "props": { "text": "Drawn" } } } });
    call.effects(json!([
        { "type": "title", "text": "Booking" },
        { "type": "update_profile", "timeZone": "Asia/Tokyo" },
        { "type": "reply", "text": "[CHOICE:c]\na=A\nb=B\n[/CHOICE]", "markers": true },
        { "type": "reply", "text": "[CHOICE:c]\na=A\n[/CHOICE]", "segments": [{ "kind": "ui", "spec": ui }] },
        { "type": "ask", "widget": yes_or_no(), "saveAs": "stale" },
        { "type": "ask", "widget": yes_or_no(), "expiresWith": "menu", "context": "menu" },
        { "type": "ask", "widget": yes_or_no(), "context": "dismiss" },
        { "type": "register_command", "command": { "name": "cancel", "arguments": [{ "name": "n", "type": "number" }] } },
        { "type": "register_command", "command": { "name": "gone" } },
        { "type": "unregister_command", "name": "gone" },
        { "type": "transcribe", "key": "t", "entry": { "role": "user" } },
        { "type": "schedule", "key": "daily", "cron": "0 9 1 1 *", "label": "Yearly" },
        { "type": "schedule", "key": "soon", "inSeconds": 0, "payload": [1] },
    ]));

    let call = puppet.next("schedule").await;
    assert_eq!((&call.data()["key"], &call.data()["payload"]), (&json!("soon"), &json!([1])));
    assert!(call.json["timestamp"].as_str().unwrap().ends_with("+09:00"));
    assert_eq!(call.read(json!({ "type": "schedules" })).await[0]["value"]["label"], "Yearly");
    assert_eq!(call.read(json!({ "type": "transcript" })).await["entries"], json!([["t", { "role": "user" }]]));
    assert_eq!(call.read(json!({ "type": "question", "key": call.json["state"]["stale"] })).await["status"], "open");
    let commands = call.read(json!({ "type": "commands" })).await;
    assert_eq!(commands.as_array().unwrap().iter().map(|it| &it["name"]).collect::<Vec<_>>(), ["book", "cancel"]);
    call.effects(json!([
        { "type": "cancel_question", "key": "$stale" },
        { "type": "remove_state", "key": "stale" },
        { "type": "unschedule", "key": "daily" },
        { "type": "expire_questions", "name": "menu" },
    ]));
    let call = puppet.next("expired").await;
    assert_eq!((&call.data()["context"], &call.json["state"]), (&json!("menu"), &json!({})));
    drop(call);

    let questions = chat.rows("interactions").await;
    let statuses: Vec<_> = questions.iter().map(|row| &row["status"]).collect();
    assert_eq!(statuses, ["answered", "open", "cancelled", "expired", "open"]);
    assert_eq!(widget(&chat.reply_saying("[CHOICE").await, "ui")["spec"]["root"], "a");
    assert_eq!((&chat.get("").await.ok()["title"], chat.rows("schedules").await.len()), (&json!("Booking"), 0));
    chat.post(&format!("/interactions/{}/cancel", questions[4]["key"].as_str().unwrap()), json!({})).await.ok();
    assert_eq!(puppet.next("dismissed").await.data()["context"], "dismiss");
    chat.send("/cancel 7").await.ok();
    assert_eq!(puppet.next("command").await.data()["values"], json!({ "n": 7 }));
    chat.post("/send", json!({ "type": "paid", "payload": { "sum": 5 } })).await.ok();
    assert_eq!(puppet.next("message").await.data(), &json!({ "type": "paid", "payload": { "sum": 5 }, "via": null }));

    let raw = puppet
        .serve(&server.owner, "raw", json!({ "commands": [{ "name": "ping" }], "withoutDispatcher": true }))
        .await;
    raw.send("/ping").await.ok();
    puppet.next("input").await.effects(json!([{ "type": "dispatch" }]));
    puppet.next("command").await.say("Pong");
    raw.reply_saying("Pong").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_wake_reads_only_its_own_files_and_the_secrets_that_it_was_given() {
    let (server, puppet) = (Server::start(), Puppet::start().await);
    let (owner, member) = (&server.owner, join(&server.owner, "Mia", "member").await.0);
    let chat = puppet.serve(owner, "desk", json!({ "messages": ["note"] })).await;
    owner.post("/api/secrets", json!({ "name": "bank", "value": "canary-bank" })).await.ok();
    let upload = async |api: &crate::harness::Api| {
        Reply::of(api.request(Method::POST, "/api/uploads?name=a.txt").body("words")).await.ok()["id"].take()
    };
    let (mine, theirs) = (upload(owner).await, upload(&member).await);

    let request =
        json!({ "kind": "secret", "reason": "To ship", "secrets": [{ "name": "post", "origin": "post.example" }] });
    let asked = puppet.play(&chat, json!([{ "type": "ask", "widget": request }])).await;
    chat.answer(&asked, json!({ "values": { "post": "canary-post" } })).await.ok();
    let call = puppet.next("answer").await;
    let secret = |name: &str| json!({ "type": "secret", "secret": name });
    assert!(!call.text.contains("canary"));
    assert_eq!(call.read(secret("post")).await, json!({ "value": "canary-post", "origin": "https://post.example" }));
    assert_eq!(call.read(secret("bank")).await, Value::Null);
    assert_eq!(
        call.read(json!({ "type": "secret", "secret": "entity-type/desk", "installation": true })).await,
        Value::Null
    );
    assert_eq!(
        call.read(json!({ "type": "secret_requests" })).await,
        json!([{ "name": "post", "state": "fulfilled" }])
    );
    assert_eq!(call.read(json!({ "type": "mask", "value": ["canary-post"] })).await, json!(["[secret:post]"]));
    let (callback, file) = (call.callback(), |id: &Value| format!("/files/{}", id.as_str().unwrap()));
    assert_eq!(
        (callback.get(&file(&mine)).await.text.as_str(), callback.get(&file(&theirs)).await.status),
        ("words", 404)
    );
    let token = call.json["callback"]["token"].as_str().unwrap().to_owned();
    assert_eq!(owner.with_token(Some(&token)).get("/api/me").await.status, 401);
    let grant =
        |name| json!({ "type": "grant_secret", "secret": { "secret": name }, "child": "$child", "seconds": 60 });
    let spawn = json!({ "type": "spawn", "entityType": "desk", "args": 1, "title": "Shipping", "saveAs": "child" });
    call.effects(json!([spawn, grant("post")]));

    let child = puppet.next("spawn").await;
    assert_eq!((&child.json["entity"]["parent"], &child.data()["args"]), (&json!("desk/a"), &json!(1)));
    assert_eq!(child.read(secret("post")).await["value"], "canary-post");
    child.effects(json!([
        { "type": "schedule", "key": "later", "inSeconds": 600 },
        { "type": "send", "to": "desk/a", "message": "note" },
    ]));
    let mut calls = Vec::new();
    for _ in 0..2 {
        let call = puppet.any().await;
        let task = call.read(json!({ "type": "task", "child": call.json["state"]["child"] })).await;
        calls.push((call.json["type"].clone(), call.data()["ended"].clone(), task["status"].is_string()));
    }
    calls.sort_by_key(|call| call.0.to_string());
    assert_eq!(calls, [(json!("message"), Value::Null, true), (json!("observation"), json!("done"), true)]);
    assert_eq!(callback.get(&file(&mine)).await.status, 401);

    assert_fails(&puppet.play(&chat, json!([spawn, grant("bank")])).await, "/effects/1: There is no secret bank");
    let leak = json!([{ "type": "fail", "message": "Refused canary-post" }]);
    assert_eq!(puppet.play(&chat, leak).await["error"], "Refused [secret:post]");
    chat.send("stop it").await.ok();
    puppet.next("input").await.effects(json!([{ "type": "stop_task", "child": "$child" }]));
    assert_eq!(puppet.next("observation").await.data()["ended"], "stopped");
    assert_eq!(["canary", &token].map(|text| server.files_holding(text).len()), [0, 0]);
    assert!(owner.get("/api/secrets/audit").await.text.contains("\"read\""));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_model_takes_the_turn_and_calls_the_handlers_tools() {
    let (server, puppet, model) = (Server::start(), Puppet::start().await, ScriptedModel::start().await);
    configure(&server, json!({ "baseUrl": model.url(), "model": "m" })).await;
    let tools = json!([
        { "name": "stock", "description": "Count the stock", "withoutPermission": true },
        { "name": "ship", "description": "Ship it" },
    ]);
    let chat = puppet.serve(&server.owner, "desk", json!({ "tools": tools })).await;

    model.then(Script::call("stock", json!({ "item": "tea" }))).then(Script::text("Twelve left."));
    let sent = chat.send("Any tea?").await;
    let lines = puppet.next("input").await.lines();
    let effects = [
        json!({ "type": "delta", "text": "Looking." }),
        json!({ "type": "pin_context", "id": "rules", "title": "Rules", "text": "Closed on Sundays" }),
        json!({ "type": "model", "instructions": "You keep a shop.", "context": { "day": "It rains" }, "then": "log" }),
        json!({ "type": "reply", "text": "Bye." }),
        json!({ "type": "end" }),
    ];
    lines.send(effects.map(|effect| format!("{effect}\n")).concat().into()).unwrap();
    drop(lines);
    let call = puppet.next("tool").await;
    assert_eq!(call.data(), &json!({ "name": "stock", "arguments": { "item": "tea" } }));
    call.respond(r#"{"result": {"count": 1212}}"#);
    let call = puppet.next("result").await;
    assert_eq!(
        call.data(),
        &json!({ "then": "log", "value": { "outcome": "answered", "text": "Twelve left." }, "error": null })
    );
    call.say("Logged.");
    chat.reply_to(sent).await;
    let replies = chat.rows("messages").await;
    assert_eq!(replies.iter().map(text).collect::<Vec<_>>(), ["Looking.", "Twelve left.", "Logged.", "Bye."]);
    assert!(replies.iter().all(|reply| reply["status"] == "completed"));
    let prompt = model.requests()[1].to_string();
    assert!(
        ["You keep a shop.", "It rains", "Closed on Sundays", "Any tea?", "1212"].iter().all(|it| prompt.contains(it))
    );

    let card = puppet.play(&chat, json!([{ "type": "call_tool", "name": "ship", "arguments": { "n": 2 } }])).await;
    assert!(puppet.is_idle().await);
    chat.answer(&card, json!({ "value": "once" })).await.ok();
    // It may have shipped, so it is not tried again.
    puppet.next("tool").await.respond(StatusCode::INTERNAL_SERVER_ERROR);
    assert_eq!(puppet.next("decision").await.data()["verdict"]["status"], "failed");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_crash_repeats_neither_a_step_nor_what_landed_before_it() {
    let (mut server, puppet) = (Server::start(), Puppet::start().await);
    puppet.serve(&server.owner, "desk", json!({})).await.send("go").await.ok();
    puppet.next("input").await.effects(json!([
        { "type": "reply", "text": "Starting." },
        { "type": "step", "name": "Reserve", "input": 1, "then": "reserved" },
        { "type": "step", "name": "Charge", "then": "charged" },
    ]));
    let call = puppet.next("step").await;
    assert_eq!(call.data(), &json!({ "name": "Reserve", "input": 1 }));
    call.respond(r#"{"effects": [{"type": "set_state", "key": "seat", "value": 12}], "result": "12A"}"#);
    let call = puppet.next("result").await;
    assert_eq!((&call.data()["value"], &call.json["state"]), (&json!("12A"), &json!({ "seat": 12 })));
    call.say("Reserved.");
    let _cut_off = puppet.next("step").await;

    server.restart();
    let (chat, call) = (server.owner.chat("desk/a").await, puppet.next("result").await);
    assert!(call.data()["then"] == "charged" && call.data()["error"].as_str().unwrap().contains("outcome is unknown"));
    call.say("Done.");
    chat.reply_saying("Done.").await;
    assert_eq!(chat.rows("messages").await.iter().map(text).collect::<Vec<_>>(), ["Starting.", "Reserved.", "Done."]);

    // A handler that never stops asking for steps is stopped.
    chat.send("go").await.ok();
    let nest = async {
        loop {
            puppet.any().await.effects(json!([{ "type": "step", "name": "Again" }]));
        }
    };
    let failure =
        eventually("the failure", async || chat.rows("messages").await.pop().filter(|it| it["status"] == "failed"));
    tokio::select! { () = nest => {}, failed = failure => assert_fails(&failed, "nested too deeply") }
}

#[tokio::test(flavor = "multi_thread")]
async fn steering_memory_progress_observing_and_naming_a_secret_work() {
    let (server, puppet) = (Server::start(), Puppet::start().await);
    let (chat, other) = (puppet.serve(&server.owner, "desk", json!({})).await, server.owner.chat("playground/b").await);
    chat.send("go").await.ok();
    let call = puppet.next("input").await;
    chat.post("/send", json!({ "type": "composer_input", "payload": { "source": "aisle" }, "mode": "steer" }))
        .await
        .ok();
    call.effects(json!([
        { "type": "pin_context", "id": "a", "title": "A", "text": "Kept" },
        { "type": "pin_context", "id": "b", "title": "B", "text": "Dropped" },
        { "type": "unpin_context", "id": "b" },
        { "type": "replace_commands", "commands": [{ "name": "only" }] },
        { "type": "save_memory", "text": "Flies often" },
        { "type": "save_memory", "text": "Wrong" },
        { "type": "forget_memory", "id": 2 },
        { "type": "take_steering", "then": 1 },
        { "type": "step", "name": "Search", "repeatable": true },
    ]));
    let call = puppet.next("result").await;
    assert_eq!(call.data()["value"][0]["data"]["source"], "aisle");
    for (read, field, only) in
        [("memories", "text", "Flies often"), ("context", "text", "Kept"), ("commands", "name", "only")]
    {
        let found = call.read(json!({ "type": read })).await;
        assert_eq!(found.as_array().unwrap().iter().map(|it| &it[field]).collect::<Vec<_>>(), [only]);
    }
    let form = json!({ "kind": "form", "fields": [{ "name": "pin", "type": "secret", "required": true }] });
    call.effects(json!([
        { "type": "ask", "widget": form, "text": "Your code?" },
        { "type": "ask", "widget": yes_or_no(), "shownIn": ["playground/b"], "deadline": "2099-01-01T00:00:00Z" },
    ]));

    puppet.next("step").await.respond(StatusCode::INTERNAL_SERVER_ERROR);
    let lines = puppet.next("step").await.lines();
    let detail =
        |kind, summary| json!({ "type": kind, "detail": { "kind": "context", "summary": summary, "text": "" } });
    let shows = async |summary: &str| {
        eventually(summary, async || chat.rows("steps").await.pop().filter(|it| it["detail"]["summary"] == summary))
            .await
    };
    lines.send(format!("{}\n", detail("show_progress", "Half way")).into()).unwrap();
    assert_eq!(shows("Half way").await["status"], "running");
    lines.send(format!("{}\n{{\"type\": \"end\"}}", detail("describe_step", "Found")).into()).unwrap();
    drop(lines);
    assert_eq!(shows("Found").await["status"], "done");
    assert_eq!(other.rows("interactions").await[0]["expiresAt"], 4_070_908_800_000_i64);

    chat.answer(&chat.reply_saying("Your code?").await, json!({ "values": { "pin": "canary-pin" } })).await.ok();
    let call = puppet.next("answer").await;
    let name = json!({ "type": "name_secret", "secret": call.data()["values"]["pin"], "to": { "name": "pin" } });
    call.effects(
        json!([name, { "type": "observe", "entity": "playground/b" }, { "type": "reply", "text": "Watching" }]),
    );
    chat.reply_saying("Watching").await;
    eventually("the wake to end", async || (chat.get("").await.ok()["busy"] == false).then_some(())).await;
    other.say("hello").await;
    let call = puppet.next("observation").await;
    assert_eq!(call.data()["entity"], "playground/b");
    assert_eq!(call.read(json!({ "type": "secret", "secret": "pin" })).await["value"], "canary-pin");
    call.effects(json!([{ "type": "unobserve", "entity": "playground/b" }, { "type": "reply", "text": "Resting" }]));
    chat.reply_saying("Resting").await;
    eventually("the wake to end", async || (chat.get("").await.ok()["busy"] == false).then_some(())).await;
    other.say("unheard").await;
    eventually("the other to end", async || (other.get("").await.ok()["busy"] == false).then_some(())).await;
    chat.send("go").await.ok();
    assert_eq!(puppet.any().await.json["type"], "input");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_question_can_be_for_a_whole_room() {
    let (server, puppet, room) = (Server::start(), Puppet::start().await, Place::Room(1));
    puppet.serve(&server.owner, "desk", json!({})).await;
    let discord = paired(&server, "desk").await;
    discord.say(1, room, "go").await;
    let ask = |text, of_room| json!({ "type": "ask", "text": text, "widget": yes_or_no(), "ofRoom": of_room });
    puppet.next("input").await.effects(json!([ask("Lunch?", true), ask("Pay?", false)]));
    assert_eq!(sees(&discord, room, "Lunch?").await.text, "Lunch?");
    assert!(sees(&discord, room, "Pay?").await.text.contains("For "));
}
