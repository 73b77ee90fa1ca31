//! The examples, run as their comments say.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use antiphon_agent::scripted::{Script, ScriptedModel};
use antiphon_testbed::discord::Discord;
use antiphon_testbed::platform::{Fill, Place, Platform};
use serde_json::json;

use super::{SECRET, assert_fails, register};
use crate::discord::{paired, sees};
use crate::harness::{Chat, Server, antiphon, eventually, text};
use crate::model::configure;

const RECEIPT: &[u8] = b"%PDF-1.4\nOne taxi ride\n";

fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

struct Example {
    process: Child,
    url: String,
}

impl Example {
    /// Starts it, and registers it with the command line.
    fn start(server: &Server, command: &mut Command, name: &str, file: &str) -> Self {
        let command = command.env("WEBHOOK_SECRET", SECRET).env("PORT", "0").env("no_proxy", "127.0.0.1");
        let process = command.current_dir(&server.home).stdout(Stdio::piped()).spawn().unwrap();
        let mut example = Self { process, url: String::new() };
        let greeting = BufReader::new(example.process.stdout.as_mut().unwrap()).lines().next().expect("it starts");
        example.url = greeting.unwrap().rsplit(' ').next().unwrap().to_owned();
        let mut register = antiphon(&server.home);
        register.env("WEBHOOK_SECRET", SECRET).args(["register", name, &example.url]).arg(in_checkout(file));
        let output = register.args(["--data", "data"]).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), format!("Registered {name}.\n"));
        example
    }
}

impl Drop for Example {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn typescript_takes_a_lunch_order() {
    let (server, model) = (Server::start(), ScriptedModel::start().await);
    configure(&server, json!({ "baseUrl": model.url(), "model": "m" })).await;
    // Node 20 cannot strip types.
    let script = server.home.path().join("lunch.mjs");
    let mut strip = Command::new(in_checkout("web/node_modules/.bin/rolldown"));
    strip.arg(in_checkout("examples/remote-typescript/lunch.mts")).args(["--platform", "node", "--file"]).arg(&script);
    assert!(strip.stdout(Stdio::null()).status().expect("`npm --prefix web ci` installs rolldown").success());
    let example =
        Example::start(&server, Command::new("node").arg(script), "lunch", "examples/remote-typescript/lunch.json");

    let chat = server.owner.chat("lunch/a").await;
    let form = chat.say("/order soup").await;
    let asked = chat.reply_to(chat.answer(&form, json!({ "values": { "dish": "soup", "portions": 2 } })).await).await;
    assert_eq!(text(&asked), "2 × soup?");
    let ordered = chat.reply_to(chat.answer(&asked, json!({ "value": "yes" })).await).await;
    assert_eq!(text(&ordered), "Ordered. That is order number 1.");
    model.then(Script::text("Two soups."));
    assert_eq!(text(&chat.say("What did I order?").await), "Two soups.");
    assert!(model.requests()[0].to_string().contains("Ordered so far: [{"));

    let other_secret = SECRET.replace('Y', "Z");
    register(&server.owner, "lunch", json!({ "url": example.url, "secret": other_secret })).await.ok();
    assert_fails(&chat.say("Hello?").await, "401");
}

#[tokio::test(flavor = "multi_thread")]
async fn python_has_an_expense_approved_on_discord_and_lets_another_expire() {
    const APPROVER: u32 = 1;
    const CLAIMANT: u32 = 2;
    let server = Server::start();
    let start = |variables: &[(&str, &str)]| {
        let mut python = Command::new("python3");
        python.arg(in_checkout("examples/remote-python/expenses.py")).envs(variables.iter().copied());
        Example::start(&server, &mut python, "expenses", "examples/remote-python/expenses.json")
    };
    let (example, owner) = (start(&[]), &server.owner);
    let discord = paired(&server, "expenses").await;
    discord.say(CLAIMANT, Place::Private(CLAIMANT), "hello").await;
    let request = format!("/api/pairing/discord/requests/{}", Discord::account(CLAIMANT));
    let approve = async || (owner.post(&request, json!({ "decision": "approve" })).await.status < 300).then_some(());
    eventually("the claimant to knock", approve).await;
    sees(&discord, Place::Private(CLAIMANT), "let you in").await;

    let claim = async |person: u32, amount: &str, purpose: &str| {
        let home = Place::Private(person);
        discord.command(person, home, "expense", &[("amount", amount), ("purpose", purpose)]).await;
        let form =
            discord.until("the form", || discord.messages(home).into_iter().find(|it| !it.controls.is_empty())).await;
        assert_eq!(discord.fill(person, &form, &[("Receipt", Fill::Upload("taxi.pdf", RECEIPT))]).await, [""; 0]);
    };
    claim(CLAIMANT, "42.5", "a *taxi*").await;
    let asked = sees(&discord, Place::Private(APPROVER), "Person 2 claims €42.50 for a *taxi*").await;
    assert!(sees(&discord, Place::Private(CLAIMANT), "Waiting for").await.controls.is_empty());
    let saved = std::fs::read_dir(server.home.path().join("receipts")).unwrap().next().unwrap().unwrap();
    assert!(
        asked.text.contains(saved.file_name().to_str().unwrap()) && std::fs::read(saved.path()).unwrap() == RECEIPT
    );
    let shown = discord.messages(Place::Private(APPROVER)).into_iter().find_map(|it| it.file);
    assert_eq!(shown, Some(("taxi.pdf".to_owned(), RECEIPT.to_vec())));

    // The claim outlives the process that took it.
    let _restarted = start(&[("DEADLINE_SECONDS", "1")]);
    drop(example);
    discord.tap(APPROVER, &asked, "Approve").await;
    sees(&discord, Place::Private(CLAIMANT), "approved €42.50 for a *taxi*.").await;

    // Nobody approves their own, and there is no other admin.
    claim(APPROVER, "9", "lunch").await;
    sees(&discord, Place::Private(APPROVER), "Nobody decided on €9.00 for lunch in time").await;
    let own = owner.get("/api/entities").await.ok()["entities"][0]["id"].take();
    let own = Chat { api: owner.clone(), path: format!("/api/entities/expenses/{}", own.as_str().unwrap()) };
    let question = own.rows("interactions").await.pop().unwrap();
    assert_eq!((&question["status"], &question["audience"]["except"]), (&json!("expired"), &json!("owner")));
    assert_eq!(discord.violations(), [""; 0]);
}
