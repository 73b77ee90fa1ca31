//! Secrets through the real binary, and the entry page through a server in this process.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use antiphon::Config;
use antiphon::prelude::{Agent, Antiphon, Ctx, OAuth, SecretRequest};
use antiphon_agent::scripted::{Script, ScriptedModel};
use axum::response::Redirect;
use axum::routing::any;
use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{Api, Chat, DATABASE, OWNER_TOKEN, Reply, Server, antiphon, text};
use crate::model::configure;

#[tokio::test]
async fn a_canary_entered_by_any_path_is_found_nowhere() {
    let (mut server, model) = (Server::start(), ScriptedModel::start().await);
    let (api, chat) = (server.owner.clone(), server.owner.chat("assistant/a").await);
    let mut seen = vec![
        configure(&server, json!({"baseUrl": model.url(), "model": "m", "apiKey": "canary-card"})).await.to_string(),
    ];
    let mut expect = |status: u16, reply: Reply| {
        assert_eq!(reply.status, status, "{}", reply.text);
        seen.push(reply.text);
    };

    let form = chat.say("/secret mail").await;
    expect(422, chat.answer(&form, json!({"values": {"value": "canary-command"}})).await);
    let values = json!({"name": "mail", "value": "canary-command", "site": "mail.example"});
    let stored = chat.reply_to(chat.answer(&form, json!({ "values": values })).await).await;
    assert_eq!(text(&stored), "Stored as mail. It can be sent only to https://mail.example.");

    model
        .then(Script::text("[FORM]\n{fields: [{name: 'mail', type: 'password'}]}\n[/FORM]"))
        .then(Script::text("Thanks"));
    let proposed = chat.say("ask me").await;
    chat.reply_to(chat.answer(&proposed, json!({"values": {"mail": "canary-model-form"}})).await).await;

    expect(204, api.post("/api/secrets", json!({"name": "direct", "value": "canary-direct"})).await);
    expect(409, api.post("/api/secrets", json!({"name": "direct", "value": "canary-again"})).await);
    expect(422, api.post("/api/secrets", json!({"name": "canary-name", "value": "canary-name"})).await);
    expect(422, api.post("/api/secrets", json!({"name": "list", "value": ["canary-list"]})).await);
    for pasted in ["canary-card", "a canary-direct!", "/secret x canary-typed", &format!("sk-{}", "canary".repeat(6))] {
        expect(422, chat.send(pasted).await);
    }
    assert!(text(&chat.say("/secrets").await).contains("mail (only for https"));
    assert!(text(&chat.say("/secrets audit").await).contains("direct, stored"));

    for path in ["/api/secrets", "/api/secrets/audit", "/api/plugins", "/api/questions", "/api/entities"] {
        expect(200, api.get(path).await);
    }
    for rest in ["/events", "/timeline", "/collections/interactions"] {
        expect(200, chat.get(rest).await);
    }
    assert!(model.requests()[1].to_string().contains("form/mail-"), "the model is given the reference");
    seen.extend(model.requests().iter().map(Value::to_string));
    assert_eq!(seen.iter().find(|text| text.contains("canary")), None);
    server.kill();
    assert!(!server.files_holding("mail.example").is_empty(), "the search reads the store");
    assert_eq!(server.files_holding("canary"), [""; 0]);
}

#[tokio::test]
async fn secrets_are_revoked_from_the_chat_and_a_bad_site_stores_nothing() {
    let server = Server::start();
    let chat = server.owner.chat("assistant/a").await;
    for site in ["my bank", "bank.example"] {
        let values = json!({"values": {"name": "bank", "value": "1234", "site": site}});
        chat.reply_to(chat.answer(&chat.say("/secret").await, values).await).await;
    }
    let form = chat.say("/secrets revoke").await;
    let options = form["segments"][0]["fields"][0]["options"].as_array().unwrap();
    assert_eq!(options.len(), 1);
    let done = chat.reply_to(chat.answer(&form, json!({"values": {"secrets": [options[0]["value"]]}})).await).await;
    assert_eq!(text(&done), "Revoked: bank");
    assert_eq!(server.owner.get("/api/secrets").await.ok(), json!({"secrets": []}));
}

#[tokio::test]
async fn stored_secrets_need_their_own_key() {
    let mut server = Server::start();
    server.owner.post("/api/secrets", json!({"name": "a", "value": "a stored value"})).await.ok();
    server.kill();
    let file = server.home.path().join("data/secret.key");
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o777, 0o600);
    let key = std::fs::read_to_string(&file).unwrap();
    std::fs::remove_file(&file).unwrap();
    let database = server.database().unwrap_or_default().to_owned();
    for (given, said) in [("", "is missing"), (&"ab".repeat(32), "is not theirs"), ("canary", "64 hex digits")] {
        let mut command = antiphon(&server.home);
        command.env(DATABASE, &database);
        let output = command.args(["serve", "--data", "data", "--port", "0"]).env("ANTIPHON_SECRET_KEY", given);
        let error = String::from_utf8(output.output().unwrap().stderr).unwrap();
        assert!(error.contains(said) && !error.contains("canary") && !file.exists(), "{error}");
    }
    let home = std::mem::replace(&mut server.home, TempDir::new().unwrap());
    let server = Server::in_home(home, &[("ANTIPHON_SECRET_KEY", &key.to_uppercase()), (DATABASE, &database)]);
    let refused = server.owner.chat("assistant/a").await.send("a stored value").await;
    assert_eq!(refused.json["error"]["code"], "pasted_secret");
}

/// An agent that asks for a key, or for a sign-in whose token endpoint is the message.
async fn asking(data: &TempDir) -> Chat {
    let agent = Agent::new("bot").on_wake(async |ctx: Ctx| {
        let request = SecretRequest::new("why");
        match ctx.input().map(|input| input.source).as_deref() {
            Some("key") => ctx.reply(request.secret("key")),
            Some(url) => ctx.reply(request.oauth(OAuth::new("account", "me", url, url))),
            None => {}
        }
        Ok(())
    });
    let (owner_token, tunnel_url) = (Some(OWNER_TOKEN.into()), "https://tunnel.example".parse().ok());
    let config = Config { port: 0, owner_token, tunnel_url, ..Config::new(data.path()) };
    let listening = Antiphon::new().agent(agent).config(config).listen().await.unwrap();
    let api = Api::new(&format!("http://{}", listening.address()), Some(OWNER_TOKEN));
    tokio::spawn(listening.run());
    api.chat("bot/a").await
}

async fn link_token(chat: &Chat, asking: &str) -> String {
    let key = chat.say(asking).await["segments"][0]["key"].as_str().unwrap().to_owned();
    let link = chat.post(&format!("/interactions/{key}/link"), json!({})).await.ok();
    link["url"].as_str().unwrap().strip_prefix(&format!("{}/secret#", chat.api.base)).unwrap().to_owned()
}

#[tokio::test]
async fn previews_leave_a_link_usable_and_one_of_two_posts_wins() {
    let data = TempDir::new().unwrap();
    let chat = asking(&data).await;
    let (token, visitor) = (link_token(&chat, "key").await, chat.api.with_token(None));
    for method in [Method::GET, Method::HEAD, Method::GET] {
        for (path, status) in [("/secret", 200), ("/oauth/callback", 200), ("/api/secret-entry", 405)] {
            let request = visitor.request(method.clone(), &format!("{path}?token={token}"));
            assert_eq!(Reply::of(request.header("user-agent", "TelegramBot (like TwitterBot)")).await.status, status);
        }
        assert_eq!(visitor.post("/api/secret-entry/open", json!({ "token": token })).await.ok()["agent"], "bot");
    }
    let post = async |value: &str| {
        let request = visitor.request(Method::POST, "/api/secret-entry").header("host", "tunnel.example");
        let body = json!({"token": token, "values": {"key": value}});
        Reply::of(request.header("origin", "https://tunnel.example").json(&body)).await.status
    };
    assert_eq!(post("").await, 422);
    let (first, second) = tokio::join!(post("first"), post("second"));
    assert!(first.min(second) == 200 && [409, 410].contains(&first.max(second)), "{first} {second}");
    assert_eq!(post("third").await, 410);
    assert_eq!(chat.rows("inbox").await.iter().filter(|row| row["type"] == "interaction_answer").count(), 1);
}

#[tokio::test]
async fn a_token_endpoint_that_redirects_or_is_down_learns_and_leaks_nothing() {
    let followed = Arc::new(AtomicUsize::new(0));
    let counter = followed.clone();
    let provider = axum::Router::new()
        .route("/moved", any(async || Redirect::temporary("/elsewhere")))
        .route("/elsewhere", any(async move || counter.fetch_add(1, Ordering::SeqCst).to_string()));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let moved = format!("http://{}/moved", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, provider).await });
    // Bound and not listening, so that the port is this test's own and refuses connections.
    let deaf = tokio::net::TcpSocket::new_v4().unwrap();
    deaf.bind("127.0.0.1:0".parse().unwrap()).unwrap();

    let data = TempDir::new().unwrap();
    let chat = asking(&data).await;
    for (endpoint, said) in [(moved, "307"), (format!("http://{}/", deaf.local_addr().unwrap()), "refused")] {
        let token = link_token(&chat, &endpoint).await;
        let begun = chat.api.post("/api/secret-entry/oauth", json!({ "token": token })).await.ok();
        let url: url::Url = begun["url"].as_str().unwrap().parse().unwrap();
        let state = url.query_pairs().find(|(name, _)| name == "state").unwrap().1;
        let back = json!({"token": token, "state": state, "code": "canary"});
        let failed = chat.api.post("/api/secret-entry/oauth/finish", back).await;
        assert!(failed.status == 503 && failed.text.contains(said) && !failed.text.contains("canary"), "{failed:?}");
    }
    assert_eq!(followed.load(Ordering::SeqCst), 0);
}
