use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Server, text};

fn cards(reply: &Value) -> Vec<&str> {
    reply["segments"].as_array().unwrap().iter().filter_map(|segment| segment["pluginId"].as_str()).collect()
}

#[tokio::test]
async fn config_and_settings_show_cards() {
    let server = Server::start();
    let chat = server.owner.chat("assistant/one").await;
    assert_eq!(cards(&chat.say("/settings").await), ["model", "capabilities", "profile"]);
    assert_eq!(cards(&chat.say("/config").await), ["capabilities"]);
    assert_eq!(cards(&chat.say("/config Model").await), ["model"]);

    let unknown = chat.say("/config modle").await;
    assert_eq!(text(&unknown), "There is no plugin called modle.");
    assert_eq!(unknown["segments"][1]["options"][0]["payload"], "/config model");
    let offered = chat.get("/completions?command=config&argument=plugin&prefix=MO").await.ok();
    assert_eq!(offered["options"][0]["value"], "model");
}

#[tokio::test]
async fn a_key_is_in_no_reply_and_no_file() {
    const KEY: &str = "canary-7c1d09aa52e4";
    let mut server = Server::start();
    let config = json!({ "provider": "openai", "baseUrl": "http://127.0.0.1:1/v1", "model": "m", "apiKey": KEY });
    let put = async |server: &Server, path: &str, body: Value| server.owner.call(Method::PUT, path, body).await;
    let saved = put(&server, "/api/plugins/model", json!({ "config": config })).await.ok();
    assert_eq!((&saved["enabled"], &saved["configured"]), (&json!(true), &json!(true)));

    let misplaced = put(&server, "/api/plugins/model", json!({ "apiKey": KEY })).await;
    let unwrapped = put(&server, "/api/plugins/model", json!({ "config": KEY })).await;
    let wrong = put(&server, "/api/plugins/model", json!({ "config": { "baseUrl": KEY } })).await;
    assert_eq!([misplaced.status, unwrapped.status, wrong.status], [422; 3]);
    assert_eq!(wrong.json["error"]["details"][0]["path"], "/config/baseUrl");
    assert_eq!(put(&server, "/api/plugins/fax", json!({})).await.status, 404);

    // A value can bring further parameters with it, and those can be set in the same call.
    let further = json!({ "config": { "models": "fast", "fast.model": "small" } });
    assert_eq!(put(&server, "/api/plugins/model", further).await.ok()["config"]["fast.model"], "small");

    server.restart();
    let listed = server.owner.get("/api/plugins").await;
    assert!(listed.text.contains("http://127.0.0.1:1/v1"));
    assert!(![saved.to_string(), misplaced.text, wrong.text, listed.text].concat().contains(KEY));
    assert_eq!(server.files_holding(KEY), [""; 0]);
}
