//! The commands that work beside a running server.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use antiphon::prelude::*;
use serde_json::{Value, json};

use crate::harness::{Api, DATABASE, OWNER_TOKEN, Server, antiphon, text};

/// The exit code and all that it printed.
fn run(server: &Server, arguments: &[&str]) -> (i32, String) {
    let mut command = antiphon(&server.home);
    let output = command
        .env("ANTIPHON_DATA", "data")
        .envs(server.database().map(|url| (DATABASE, url)))
        .args(arguments)
        .output()
        .unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[tokio::test]
async fn send_tail_and_export_carry_a_conversation_across_a_restart() {
    let mut server = Server::start();
    assert_eq!(
        run(&server, &["send", "playground/a", "**hi**", "\u{1b}[2J", "--key", "k"]),
        (0, "**hi** \u{fffd}[2J\n".into())
    );
    assert_eq!(
        run(&server, &["send", "playground/a", "again", "--key", "k", "--json"]).1.parse::<Value>().unwrap()["replyTo"],
        "k"
    );
    assert!(matches!(run(&server, &["send", "oracle/a", "hi"]), (1, said) if said.contains("no entity type")));
    assert_eq!(run(&server, &["send", "no-slash", "hi"]).0, 2);

    let mut tail = antiphon(&server.home);
    let mut tail = tail
        .args(["tail", "playground/a", "--all", "--data", "data"])
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(tail.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.next().unwrap().starts_with("owner: **hi**") && lines.next().unwrap().starts_with("playground: "));
    server.restart();
    let chat = server.owner.chat("playground/a").await;
    let asked = chat.say("[CHOICE:tea]\ng=Green\n[/CHOICE]").await;
    chat.reply_to(chat.answer(&asked, json!({ "value": "g" })).await).await;
    assert!(lines.any(|line| line == "owner: Green"));
    tail.kill().unwrap();
    tail.wait().unwrap();

    let (_, markdown) = run(&server, &["export", "playground/a"]);
    assert!(
        markdown.contains("\n\\*\\*hi\\*\\*") && markdown.contains("\n**hi**") && markdown.ends_with("\n\ng\n"),
        "{markdown}"
    );
    let exported: Value = run(&server, &["export", "playground/a", "--json"]).1.parse().unwrap();
    assert_eq!(exported["events"].as_array().unwrap().iter().filter(|it| it["type"] == "message").count(), 3);
}

#[tokio::test]
async fn a_script_learns_that_a_command_only_opened_a_form_and_can_answer_it() {
    let server = Server::start();
    let asked = run(&server, &["send", "assistant/a", "/remind", "stretch", "when=2001-01-01T09:00"]);
    assert!(matches!(&asked, (3, said) if said.contains("When (required). ")), "{asked:?}");
    assert!(matches!(run(&server, &["answer", "assistant/a", "soon"]), (1, said) if said.contains("what, when")));
    assert!(
        matches!(run(&server, &["answer", "assistant/a", "when=in 2 hours"]), (0, said) if said.contains("stretch"))
    );
    assert_eq!(run(&server, &["answer", "assistant/a"]).0, 1);

    assert_eq!(run(&server, &["send", "playground/a", "[CHOICE:c]\ns=Small\nl=Large\n[/CHOICE]"]).0, 3);
    assert_eq!(run(&server, &["answer", "playground/a", "large"]), (0, "l\n".into()));

    assert!(matches!(run(&server, &["send", "assistant/a", "/remnd", "me"]), (1, said) if said.contains("/remind")));
    // Follow-ups are only suggestions.
    assert_eq!(run(&server, &["send", "assistant/a", "/reminders"]).0, 0);
    let form = r#"[FORM]{"fields": [{"name": "scan", "type": "file"}]}[/FORM]"#;
    std::fs::write(server.home.path().join("scan.txt"), "words").unwrap();
    assert_eq!(run(&server, &["send", "playground/a", form]).0, 3);
    assert!(matches!(run(&server, &["answer", "playground/a", "scan=scan.txt"]), (0, said) if said.contains(":5")));

    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    std::fs::write(server.home.path().join("dead.json"), r#"{"description": "Kept"}"#).unwrap();
    assert_eq!(run(&server, &["register", "dead", &format!("http://{closed}/old"), "dead.json"]).0, 0);
    assert_eq!(run(&server, &["register", "dead", &format!("http://{closed}")]).0, 0);
    assert_eq!(server.owner.get("/api/entity-types/dead").await.ok()["description"], "Kept");
    assert!(matches!(run(&server, &["doctor"]), (1, said) if said.contains("FAIL  dead: cannot reach")));
}

#[tokio::test]
async fn a_backup_taken_while_serving_restores_with_its_question_and_its_key() {
    let server = Server::start();
    let form = server.owner.chat("assistant/a").await.say("/remind").await;
    let path = |name: &str| server.home.path().join(name);
    std::fs::create_dir_all(path("dotfiles")).unwrap();
    std::fs::write(path("dotfiles/notes.md"), "linked").unwrap();
    std::fs::create_dir_all(path("data/skills")).unwrap();
    std::os::unix::fs::symlink(path("dotfiles"), path("data/skills/mine")).unwrap();
    std::os::unix::fs::symlink(path("dotfiles"), path("dotfiles/loop")).unwrap();
    assert_eq!(run(&server, &["init", "data/agents/tea"]).0, 0);
    std::fs::write(path("data/antiphon.toml"), format!("agents = {:?}", path("data/agents"))).unwrap();
    assert!(matches!(run(&server, &["backup", "saved"]), (0, said) if said.contains("1 entity,")));
    assert_eq!(std::fs::read_to_string(path("saved/skills/mine/notes.md")).unwrap(), "linked");
    assert!(matches!(run(&server, &["backup", "saved"]), (1, said) if said.contains("already holds")));
    assert_eq!(run(&server, &["restore", "saved"]).0, 1);
    server.owner.chat("assistant/later").await;

    std::fs::remove_dir_all(path("data/agents")).unwrap();

    let home = tempfile::TempDir::new().unwrap();
    assert!(
        antiphon(&home)
            .arg("restore")
            .arg(server.home.path().join("saved"))
            .args(["--data", "data"])
            .output()
            .unwrap()
            .status
            .success()
    );
    let restored = Server::in_home(home, &[(DATABASE, "")]);
    assert_eq!(restored.owner.get("/api/entities").await.ok()["entities"].as_array().unwrap().len(), 1);
    assert!(restored.owner.get("/api/entity-types").await.text.contains("\"tea\""));
    let chat = restored.owner.chat("assistant/a").await;
    let answer = chat.answer(&form, json!({ "values": { "what": "check", "when": "2099-01-01T09:00" } })).await;
    assert!(text(&chat.reply_to(answer).await).contains("check"));
}

#[tokio::test]
async fn link_signs_in_once_and_doctor_names_what_is_wrong() {
    let mut server = Server::start();
    let token = json!({ "token": run(&server, &["link"]).1.trim().split_once("#token=").unwrap().1 });
    let nobody = server.owner.with_token(None);
    assert_eq!(
        [nobody.post("/api/session", token.clone()).await.status, nobody.post("/api/session", token).await.status],
        [200, 401]
    );
    assert!(run(&server, &["completions", "bash"]).1.contains("doctor"));

    assert!(matches!(run(&server, &["doctor"]), (0, said) if said.contains("model: not set up")));
    // This server is no model, so the connection test fails.
    let config =
        json!({ "config": { "provider": "openai", "baseUrl": format!("{}/api/v1", nobody.base), "model": "m" } });
    server.owner.call(reqwest::Method::PUT, "/api/plugins/model", config).await.ok();
    assert!(matches!(run(&server, &["doctor"]), (1, said) if said.contains("FAIL  model")));
    server.kill();
    assert!(
        matches!(run(&server, &["doctor"]), (1, said) if said.contains("ok    data") && said.contains("cannot reach"))
    );
}

#[tokio::test]
async fn it_can_be_mounted_beside_an_apps_own_routes() {
    let data = tempfile::TempDir::new().unwrap();
    let config = antiphon::Config { owner_token: Some(OWNER_TOKEN.into()), ..antiphon::Config::new(data.path()) };
    let mounted = Antiphon::new().agent(antiphon::playground()).config(config).mount().await.unwrap();
    let app =
        axum::Router::new().route("/api/orders", axum::routing::get(async || "ours")).fallback_service(mounted.router);
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let api = Api::new(&format!("http://{}", listener.local_addr().unwrap()), Some(OWNER_TOKEN));
    tokio::spawn(async { axum::serve(listener, app).await });
    assert_eq!(api.with_token(None).get("/api/orders").await.text, "ours");
    assert_eq!(text(&api.chat("playground/a").await.say("hello").await), "hello");
}
