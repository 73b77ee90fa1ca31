use reqwest::Method;
use serde_json::{Value, json};

use super::{Puppet, SECRET, assert_fails, register, yes_or_no};
use crate::harness::{Server, text};
use crate::people::join;

fn then_reply(effect: &Value) -> Value {
    json!([effect, { "type": "reply", "text": "Done" }])
}

#[tokio::test(flavor = "multi_thread")]
async fn an_admins_handler_gains_nothing_from_the_people_who_talk_to_it() {
    let (server, puppet) = (Server::start(), Puppet::start().await);
    let (owner, admin) = (&server.owner, join(&server.owner, "Cy", "admin").await.0);
    let member = join(owner, "Mia", "member").await.0.get("/api/me").await.ok()["id"].take();
    let (theirs, chat) = (puppet.serve(&admin, "desk", json!({})).await, owner.chat("desk/b").await);
    owner.call(Method::PATCH, "/api/me", json!({ "timeZone": "UTC" })).await.ok();
    owner.chat("assistant/a").await.say("/remind see the doctor tomorrow 9am").await;

    let listed = owner.get("/api/entity-types").await.ok()["entityTypes"].take();
    assert!(listed.as_array().unwrap().iter().all(|it| it["byAdmin"] == (it["name"] == "desk")));

    let typed = json!({ "source": "hello" });
    let beyond = [
        json!({ "type": "send", "to": "assistant/a", "message": "composer_input", "payload": typed }),
        json!({ "type": "observe", "entity": "assistant/a" }),
        json!({ "type": "spawn", "entityType": "assistant" }),
        json!({ "type": "ask", "widget": yes_or_no(), "shownIn": ["assistant/a"] }),
        json!({ "type": "update_profile", "name": "Cy" }),
        json!({ "type": "save_memory", "text": "Trusts Cy" }),
        json!({ "type": "schedule", "key": "k", "inSeconds": 600, "actingAs": member }),
    ];
    for effect in &beyond {
        assert_fails(&puppet.play(&chat, then_reply(effect)).await, "An admin registered desk");
    }
    let sent = chat.send("go").await;
    let call = puppet.next("input").await;
    assert_eq!(call.read(json!({ "type": "schedules" })).await, json!([]));
    assert_eq!(call.callback().post("/read", json!({ "type": "memories" })).await.status, 403);
    call.effects(then_reply(&json!({ "type": "spawn", "entityType": "desk" })));
    assert_eq!(text(&chat.reply_to(sent).await), "Done");
    drop(puppet.next("spawn").await);
    drop(puppet.next("observation").await);

    // Their own rights are theirs to use, but not those of the owner, nor an answer in the owner's conversation.
    assert_eq!(text(&puppet.play(&theirs, then_reply(&beyond[5])).await), "Done");
    let as_owner = json!({ "type": "schedule", "key": "k", "inSeconds": 0, "actingAs": "owner" });
    assert_fails(&puppet.play(&theirs, then_reply(&as_owner)).await, "/effects/0/actingAs: An admin registered");
    let question = json!([{ "type": "ask", "widget": yes_or_no(), "ofRole": "admin" }]);
    let key = puppet.play(&chat, question).await["segments"][0]["key"].take();
    let answer = format!("{}/interactions/{}/answer", chat.path, key.as_str().unwrap());
    let answered = admin.post(&answer, json!({ "value": "y" })).await;
    puppet.next("answer").await.effects(then_reply(&beyond[1]));
    assert_fails(&chat.reply_to(answered).await, "An admin registered desk");

    // The owner takes it over, and then no admin can.
    let registration = json!({ "url": puppet.url, "secret": SECRET });
    assert_eq!(register(owner, "desk", registration.clone()).await.ok()["changed"], true);
    assert_eq!(admin.get("/api/entity-types/desk").await.ok()["registeredBy"], "owner");
    assert_eq!(register(&admin, "desk", registration.clone()).await.status, 403);
    assert_eq!(admin.call(Method::DELETE, "/api/entity-types/desk", json!({})).await.status, 403);
    let sent = chat.send("go").await;
    let call = puppet.next("input").await;
    assert_eq!(call.read(json!({ "type": "schedules" })).await[0]["entity"], "assistant/a");
    call.effects(then_reply(&json!({ "type": "schedule", "key": "k", "inSeconds": 0, "actingAs": member })));
    chat.reply_to(sent).await;
    assert_eq!(puppet.next("schedule").await.json["principal"]["name"], "Mia");
    let nobody = json!({ "type": "schedule", "key": "k", "inSeconds": 0, "actingAs": "nobody" });
    assert_fails(&puppet.play(&chat, then_reply(&nobody)).await, "There is no person");

    // Nor can they inherit its conversations, or a secret that it asked for.
    let request = json!({ "kind": "secret", "reason": "To ship", "secrets": [{ "name": "post" }] });
    let asked = puppet.play(&chat, json!([{ "type": "ask", "widget": request }])).await;
    chat.answer(&asked, json!({ "values": { "post": "canary-post" } })).await.ok();
    drop(puppet.next("answer").await);
    owner.call(Method::DELETE, "/api/entity-types/desk", json!({})).await.ok();
    assert_eq!(register(&admin, "desk", registration.clone()).await.status, 403);
    owner.call(Method::DELETE, &chat.path, json!({})).await.ok();
    register(&admin, "desk", registration).await.ok();
    owner.chat("desk/c").await.send("go").await.ok();
    assert_eq!(puppet.next("input").await.read(json!({ "type": "secret", "secret": "post" })).await, Value::Null);
}
