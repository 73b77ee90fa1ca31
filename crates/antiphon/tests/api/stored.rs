//! What each version stored must open in every later one. `tests/stored/README.md` says how a set is added.

use std::path::{Path, PathBuf};

use antiphon::runtime::{ExposeSecret, Holder, ManualClock};
use antiphon::{Antiphon, Config};
use antiphon_agent::scripted::{Gate, Script, ScriptedModel};
use antiphon_testbed::Cluster;
use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{Api, Chat, OWNER_TOKEN, Reply, Server, antiphon, eventually, text};
use crate::model::configure;
use crate::people::join;

const FILES: [&str; 3] = ["antiphon.db", "secret.key", "client.json"];
const STREAMED: &str = "A reply that arrived in pieces, with ünïcode 🎶.";

fn sets() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored")
}

fn copy(from: &Path, to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for name in FILES {
        std::fs::copy(from.join(name), to.join(name)).unwrap();
    }
}

/// Uses this version as people would, and backs the data up with what their clients would hold.
async fn make(to: &Path) {
    let (server, model, gate) = (Server::start(), ScriptedModel::start().await, Gate::default());
    configure(&server, json!({"baseUrl": model.url(), "model": "stored-model", "apiKey": "stored-api-key"})).await;
    let (ada, person) = join(&server.owner, "Ada", "member").await;
    let token = ada.post("/api/tokens", json!({"name": "script"})).await.ok()["token"].take();
    ada.post("/api/secrets", json!({"name": "mail", "value": "stored-secret"})).await.ok();
    let upload = Reply::of(ada.request(Method::POST, "/api/uploads?name=notes.txt").body("stored file")).await.ok();

    let remote = json!({"url": "http://127.0.0.1:1/", "commands": [{"name": "kept"}]});
    server.owner.call(Method::PUT, "/api/entity-types/far", remote).await.ok();

    let chat = ada.chat("assistant/kept").await;
    model.then(Script::text(STREAMED).held(&gate));
    let payload = json!({"source": "Read this", "attachments": [upload["id"]]});
    let sent = chat.post("/send", json!({"type": "composer_input", "payload": payload})).await;
    eventually("a delta", async || chat.rows("messageDeltas").await.pop()).await;
    let offset = chat.get("/events").await.header("stream-next-offset").to_owned();
    gate.open();
    chat.reply_to(sent).await;
    let form = chat.say("/remind").await;
    let values = json!({"what": "wind the clock", "when": "2099-01-01T09:00"});
    chat.reply_to(chat.answer(&form, json!({ "values": values })).await).await;
    let question = chat.say("/remind").await;

    let database = server.database().map(|url| ("ANTIPHON_DATABASE", url));
    let backup = antiphon(&server.home).args(["backup", "copy", "--data", "data"]).envs(database).output().unwrap();
    assert!(backup.status.success(), "{backup:?}");
    let client = json!({
        "madeAt": jiff::Timestamp::now(), "person": person, "token": token, "upload": upload["id"], "offset": offset,
        "question": question,
    });
    std::fs::write(server.home.path().join("copy/client.json"), format!("{client:#}\n")).unwrap();
    copy(&server.home.path().join("copy"), to);
}

async fn open_whole(set: &Path, database: Option<String>) {
    let home = TempDir::new().unwrap();
    let data = home.path().join("data");
    copy(set, &data);
    if let Some(url) = &database {
        let migrated = antiphon(&home).args(["migrate", "--from", "data", "--to", url]).output().unwrap();
        assert!(migrated.status.success(), "{migrated:?}");
    }
    let client: Value = serde_json::from_slice(&std::fs::read(data.join("client.json")).unwrap()).unwrap();
    let held = |name: &str| client[name].as_str().unwrap();
    let clock = ManualClock::new(held("madeAt").parse().unwrap());
    let config = Config { port: 0, owner_token: Some(OWNER_TOKEN.into()), database, ..Config::new(data) };
    let server = Antiphon::new().agent(antiphon::assistant()).clock(clock.clone()).config(config);
    let listening = server.listen().await.unwrap();
    let owner = Api::new(&format!("http://{}", listening.address()), Some(OWNER_TOKEN));
    let (runtime, ada) = (listening.runtime().clone(), owner.with_token(Some(held("token"))));
    tokio::spawn(listening.run());

    assert_eq!(ada.get("/api/me").await.ok()["name"], "Ada");
    assert_eq!(owner.get("/api/entity-types/far").await.ok()["commands"][0]["name"], "kept");
    let settings = owner.get("/api/plugins/model").await;
    assert!(settings.json["configured"] == true && settings.text.contains("stored-model"), "{settings:?}");
    for (holder, name, value) in [
        (Holder::Person(held("person").into()), "mail", "stored-secret"),
        (Holder::Installation, "plugin/model/apiKey", "stored-api-key"),
    ] {
        assert_eq!(runtime.reveal(&holder, name).await.unwrap().unwrap().value.expose_secret(), value);
    }

    let chat = Chat { api: ada.clone(), path: "/api/entities/assistant/kept".into() };
    let since = chat.get(&format!("/events?offset={}", held("offset"))).await.ok();
    let completed = since.as_array().unwrap().iter().find(|event| event["type"] == "message").unwrap();
    assert!(completed["headers"]["operation"] == "update" && text(&completed["value"]) == STREAMED);
    assert!(chat.get("/timeline").await.text.contains("notes.txt") && chat.rows("messageDeltas").await.is_empty());

    let values = json!({"what": "unpack", "when": "2099-06-01T09:00"});
    let answered = chat.answer(&client["question"], json!({ "values": values })).await;
    assert!(text(&chat.reply_to(answered).await).contains("unpack"));

    let replies = chat.rows("messages").await.len();
    clock.set("2099-01-03T00:00:00Z".parse().unwrap());
    let fired = eventually("the reminder", async || chat.rows("messages").await.get(replies).cloned()).await;
    assert!(fired.to_string().contains("wind the clock"), "{fired}");
    assert_eq!(ada.get(&format!("/api/uploads/{}", held("upload"))).await.text, "stored file");
    runtime.close().await.unwrap();
}

#[tokio::test]
async fn what_each_version_stored_opens_whole_on_both_stores() {
    let fresh = TempDir::new().unwrap();
    make(fresh.path()).await;
    open_whole(fresh.path(), None).await;
    let own = sets().join(env!("CARGO_PKG_VERSION"));
    if std::env::var_os("ANTIPHON_BLESS").is_some() {
        copy(fresh.path(), &own);
    }
    assert!(own.exists(), "this version has no data set yet. See tests/stored/README.md");
    for set in sets().read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()) {
        open_whole(&set, None).await;
        open_whole(&set, Some(Cluster::shared().new_database())).await;
    }
}
