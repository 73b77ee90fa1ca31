//! Setting a model, and the assistant's replies with it.

use antiphon_agent::scripted::{Script, ScriptedModel};
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Server, text};

const KEY: &str = "canary-model-key-0123456789";

pub(crate) async fn configure(server: &Server, config: Value) -> Value {
    server.owner.call(Method::PUT, "/api/plugins/model", json!({ "config": config })).await.ok()
}

fn shows_card(reply: &Value) -> bool {
    reply["segments"].as_array().unwrap().contains(&json!({"kind": "config", "pluginId": "model"}))
}

#[tokio::test]
async fn the_card_is_offered_until_a_model_works() {
    let (server, model) = (Server::start(), ScriptedModel::start().await);
    model.require_key(KEY);
    let chat = server.owner.chat("assistant/a").await;
    assert!(shows_card(&chat.say("hello").await));

    configure(&server, json!({"baseUrl": model.url(), "model": "m", "apiKey": "canary-wrong-key"})).await;
    let refused = chat.say("hello?").await;
    assert!(shows_card(&refused) && text(&refused).contains("did not accept the API key"), "{refused}");
    assert_eq!(server.owner.post("/api/plugins/model/test", json!({})).await.ok()["ok"], false);

    configure(&server, json!({"apiKey": KEY})).await;
    model
        .then(Script::text("OK"))
        .then(Script::text("Tea?\n[CHOICE:tea]\ny=Yes\nn=No\n[/CHOICE]"))
        .then(Script::text("Good."));
    assert_eq!(server.owner.post("/api/plugins/model/test", json!({})).await.ok()["ok"], true);
    let asked = chat.say("and now?").await;
    assert_eq!(asked["segments"][1]["kind"], "choice");
    assert_eq!(text(&chat.reply_to(chat.answer(&asked, json!({"value": "y"})).await).await), "Good.");
    assert!(!model.requests()[2].to_string().contains("API key"), "notices are not the model's own words");
    assert_eq!(server.files_holding("canary-"), [""; 0]);
}

#[tokio::test]
async fn a_key_from_the_environment_needs_no_set_up_and_stays_with_its_origin() {
    for (url, key) in [("OPENAI_BASE_URL", "OPENAI_API_KEY"), ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY")] {
        let (model, elsewhere) = (ScriptedModel::start().await, ScriptedModel::start().await);
        model.require_key(KEY);
        model.then(Script::text("Hi"));
        let server = Server::with(&[(url, model.url()), (key, KEY), ("ANTIPHON_MODEL", "chosen")]);
        let chat = server.owner.chat("assistant/a").await;
        assert_eq!(text(&chat.say("hello").await), "Hi");
        assert_eq!(model.requests()[0]["model"], "chosen");

        elsewhere.then(Script::text("Moved"));
        configure(&server, json!({"baseUrl": elsewhere.url()})).await;
        assert_eq!(text(&chat.say("hello").await), "Moved");
        assert_eq!(elsewhere.keys_seen(), [""; 0]);
    }
}

#[tokio::test]
async fn agents_are_routed_to_named_models_with_a_fallback() {
    let (server, main, local) = (Server::start(), ScriptedModel::start().await, ScriptedModel::start().await);
    local.serve("/v1/models", json!({"data": [{"id": "text-embed"}, {"id": "tiny"}]}));
    configure(&server, json!({"baseUrl": main.url(), "model": "big", "apiKey": KEY, "models": "Fast, local"})).await;
    let routing =
        json!({"fast.model": "small", "local.baseUrl": local.url(), "routes": "assistant = fast", "fallback": "local"});
    configure(&server, routing).await;
    main.require_key(KEY);
    main.then(Script::text("Quick")).then(Script::refusal(402, &json!({})));
    local.then(Script::text("Local"));
    let chat = server.owner.chat("assistant/a").await;
    assert_eq!(text(&chat.say("one").await), "Quick");
    assert_eq!(text(&chat.say("two").await), "Local");
    assert_eq!([&main.requests()[0]["model"], &local.requests()[0]["model"]], ["small", "tiny"]);
    assert_eq!(local.keys_seen(), [""; 0]);

    let wrong =
        server.owner.call(Method::PUT, "/api/plugins/model", json!({"config": {"routes": "task = slow"}})).await;
    assert_eq!((wrong.status, &wrong.json["error"]["details"][0]["path"]), (422, &json!("/config/routes")));
}
