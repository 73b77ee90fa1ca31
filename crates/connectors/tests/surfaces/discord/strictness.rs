//! The loopback server must refuse what Discord does, or the other tests prove nothing.

use std::time::Duration;

use antiphon_testbed::FastClock;
use antiphon_testbed::discord::{Discord, TOKEN};
use antiphon_testbed::platform::Platform;
use reqwest::Method;
use serde_json::{Value, json};

use crate::rig::{HOME, OWNER};

struct Caller(Discord);

impl Caller {
    async fn call(&self, method: Method, path: &str, body: Value) -> (u16, Value) {
        let url = format!("{}{path}", self.0.config()["apiUrl"].as_str().unwrap());
        let request = antiphon_connectors::http::client(&url.parse().unwrap()).unwrap().request(method, url);
        let request =
            request.header("authorization", format!("Bot {TOKEN}")).header("user-agent", "DiscordBot (test, 1)");
        let response = request.json(&body).send().await.unwrap();
        (response.status().as_u16(), response.json().await.unwrap_or_default())
    }

    async fn messages_path(&self) -> String {
        let body = json!({ "recipient_id": Discord::account(OWNER) });
        format!(
            "/channels/{}/messages",
            self.call(Method::POST, "/users/@me/channels", body).await.1["id"].as_str().unwrap()
        )
    }

    async fn acknowledge(&self, id: &str, body: Value) -> Value {
        self.call(Method::POST, &format!("/interactions/{id}/token-{id}/callback"), body).await.1["code"].clone()
    }
}

fn message(field: &str, value: Value) -> Value {
    let mut body = json!({ "content": "hi", "allowed_mentions": { "parse": [] }, "flags": 4, "enforce_nonce": true });
    body[field] = value;
    body
}

fn buttons(ids: &[String]) -> Value {
    let buttons: Value =
        ids.iter().map(|id| json!({ "type": 2, "style": 1, "label": "Go", "custom_id": id })).collect();
    message("components", json!([{ "type": 1, "components": buttons }]))
}

#[tokio::test]
async fn it_refuses_bad_messages_drops_repeats_and_empties_its_buckets() {
    let clock = FastClock::new(1);
    let caller = Caller(Discord::start(clock.clone()).await);
    let path = caller.messages_path().await;
    let bad = [
        message("content", "x".repeat(2001).into()),
        message("content", " ".into()),
        message("content", "```open".into()),
        message("allowed_mentions", Value::Null),
        message("nonce", "n".repeat(26).into()),
        buttons(&["x".repeat(101)]),
        buttons(&[String::new()]),
        buttons(&["a".into(), "a".into()]),
        buttons(&["a", "b", "c", "d", "e", "f"].map(String::from)),
    ];
    for body in &bad {
        assert_eq!(caller.call(Method::POST, &path, body.clone()).await.0, 400, "{body}");
        clock.skip(Duration::from_secs(5));
    }
    let mut statuses = Vec::new();
    for _ in 0..6 {
        statuses.push(caller.call(Method::POST, &path, message("nonce", "same".into())).await.0);
    }
    assert_eq!((statuses, caller.0.messages(HOME).len()), (vec![200, 200, 200, 200, 200, 429], 1));
    let edit = format!("{path}/{}", caller.0.messages(HOME)[0].id);
    assert_eq!(caller.call(Method::PATCH, &edit, message("allowed_mentions", Value::Null)).await.0, 400);
    assert_eq!(caller.0.violations().len(), bad.len() + 2);
}

#[tokio::test]
async fn it_holds_interactions_to_their_deadlines_and_modals_to_their_rules() {
    let clock = FastClock::new(1);
    let caller = Caller(Discord::start(clock.clone()).await);
    caller.call(Method::POST, &caller.messages_path().await, buttons(&["go".into()])).await;
    let [prompt, late] = [(); 2].map(|()| caller.0.press_unheard(OWNER, &caller.0.messages(HOME)[0], "Go"));
    let modal = |count: usize| {
        let field = |n: usize| json!({ "type": 18, "label": "L", "component": { "type": 4, "style": 1, "custom_id": n.to_string() } });
        json!({ "type": 9, "data": { "custom_id": "m", "title": "T", "components": (0..count).map(field).collect::<Value>() } })
    };
    assert_eq!(caller.acknowledge(&prompt, modal(6)).await, 50035);
    assert_eq!(caller.acknowledge(&prompt, json!({ "type": 6 })).await, Value::Null);
    assert_eq!(caller.acknowledge(&prompt, modal(5)).await, 40060);

    let application = caller.call(Method::GET, "/applications/@me", Value::Null).await.1["id"].take();
    let webhook = format!("/webhooks/{}/token-{prompt}", application.as_str().unwrap());
    for status in [200, 401] {
        assert_eq!(caller.call(Method::POST, &webhook, message("flags", 68.into())).await.0, status);
        clock.skip(Duration::from_mins(15));
    }
    tokio::time::sleep(Duration::from_secs(3)).await;
    assert_eq!(caller.acknowledge(&late, json!({ "type": 6 })).await, 10062);
    assert_eq!(caller.0.violations().len(), 4);
}
