//! `antiphon migrate`.

use antiphon_testbed::Cluster;
use serde_json::json;

use crate::harness::{DATABASE, Server, antiphon, text};

#[tokio::test]
async fn a_conversation_goes_on_from_its_offset_after_moving_to_postgres_and_back() {
    let mut server = Server::with(&[(DATABASE, "")]);
    let chat = server.owner.chat("assistant/a").await;
    let form = chat.say("/remind").await;
    let offset = chat.get("/events").await.header("stream-next-offset").to_owned();
    let database = Cluster::shared().new_database();
    let migrate = |server: &Server, from: &str, to: &str| {
        let output = antiphon(&server.home).args(["migrate", "--from", from, "--to", to]).output().unwrap();
        (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    assert!(migrate(&server, "data", &database).1.contains("another Antiphon process"));
    assert!(migrate(&server, "dta", &database).1.contains("no Antiphon data"));
    server.kill();
    let mistyped = migrate(&server, "data", "postgre://ada:canary@localhost/antiphon");
    assert!(!mistyped.0 && !mistyped.1.contains("canary"), "{mistyped:?}");
    assert!(matches!(migrate(&server, "data", &database), (true, said) if said.contains("1 entity,")));
    let stale = antiphon(&server.home).args(["backup", "stale", "--data", "data"]).output().unwrap();
    assert!(String::from_utf8(stale.stderr).unwrap().contains("was moved to PostgreSQL at 127.0.0.1:"));
    assert!(matches!(migrate(&server, &database, "data"), (false, said) if said.contains("Name an empty folder")));
    std::fs::remove_file(server.home.path().join("data/moved-to")).unwrap();
    assert!(matches!(migrate(&server, "data", &database), (false, said) if said.contains("already holds")));

    let key = std::fs::read_to_string(server.home.path().join("data/secret.key")).unwrap();
    let moved = Server::with(&[(DATABASE, &database), ("ANTIPHON_SECRET_KEY", &key)]);
    let chat = moved.owner.chat("assistant/a").await;
    let answer = chat.answer(&form, json!({ "values": { "what": "unpack", "when": "2099-01-01T09:00" } })).await;
    assert!(text(&chat.reply_to(answer).await).contains("unpack"));
    let since = chat.get(&format!("/events?offset={offset}")).await;
    assert_eq!(since.json[0]["value"]["status"], "answered");
    assert!(migrate(&moved, &database, "back").1.contains("is running"));

    moved.signal("STOP");
    Cluster::shared().bury_nodes(&database);
    let home = tempfile::TempDir::new().unwrap();
    assert!(migrate(&moved, &database, home.path().join("data").to_str().unwrap()).0);
    moved.signal("CONT");
    assert_eq!(chat.send("left behind").await.status, 503);
    assert!(matches!(migrate(&moved, &database, "again"), (false, said) if said.contains("data was moved to /")));
    let back = Server::in_home(home, &[(DATABASE, ""), ("ANTIPHON_SECRET_KEY", &key)]);
    assert_eq!(back.owner.chat("assistant/a").await.get(&format!("/events?offset={offset}")).await.text, since.text);
}

#[tokio::test]
async fn a_backup_holds_neither_a_retired_key_nor_the_way_back_to_its_database() {
    let (database, key) = (Cluster::shared().new_database(), "ab".repeat(32));
    let server = Server::with(&[(DATABASE, &database), ("ANTIPHON_SECRET_KEY", &key)]);
    let path = |name: &str| server.home.path().join(name);
    std::fs::write(path("data/secret.key"), "cd".repeat(32)).unwrap();
    std::fs::write(path("data/antiphon.toml"), format!("database = {database:?}\nport = 9\n")).unwrap();
    let backup = || {
        antiphon(&server.home)
            .args(["backup", "saved", "--data", "data"])
            .env("ANTIPHON_SECRET_KEY", &key)
            .output()
            .unwrap()
    };
    assert!(String::from_utf8(backup().stdout).unwrap().contains("It was not copied"));
    assert!(!path("saved/secret.key").exists());
    assert_eq!(std::fs::read_to_string(path("saved/antiphon.toml")).unwrap(), "port = 9\n");

    let keyless = antiphon(&server.home).args(["backup", "keyless", "--data", "data"]).output().unwrap();
    assert!(keyless.status.success() && String::from_utf8(keyless.stderr).unwrap().contains("Keep it yourself"));
    assert!(!path("keyless/secret.key").exists());

    std::fs::write(path("data/antiphon.toml"), "[limits]\nwake_seconds = 0\n").unwrap();
    assert!(String::from_utf8(backup().stderr).unwrap().contains("limits.wake_seconds must be at least 1"));
}
