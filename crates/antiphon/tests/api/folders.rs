//! Agent folders: what they do, how they reload, and what `init` and `check` say.

use std::fs;
use std::path::Path;
use std::time::Duration;

use antiphon::protocol::limits::Limits;
use antiphon::testing::{Bench, Script};
use antiphon_testbed::FastClock;
use antiphon_testbed::platform::{Place, Platform};
use antiphon_testbed::telegram::Telegram;
use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{Api, Chat, Server, antiphon, eventually, text};
use crate::modelled::{reply_with, widget};

const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// As an editor saves: beside the file, and then over it.
fn save(home: &Path, file: &str, content: impl AsRef<[u8]>) {
    let path = home.join(file);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path.with_extension("swp"), content).unwrap();
    fs::rename(path.with_extension("swp"), path).unwrap();
}

fn run(home: &TempDir, arguments: &[&str]) -> (i32, String) {
    let output = antiphon(home).args(arguments).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn serve(files: &[(&str, &str)]) -> Server {
    let home = TempDir::new().unwrap();
    files.iter().for_each(|(file, content)| save(home.path(), file, content));
    Server::in_home(home, &[("ANTIPHON_AGENTS", "agents"), ("DESK_KEY", "k-123456"), ("PATH", env!("PATH"))])
}

async fn bench(folder: &Path) -> Bench {
    Bench::start(antiphon::folder::load(folder, &Limits::default()).unwrap()).await.unwrap()
}

async fn guest(server: &Server) -> Api {
    let customer = json!({ "externalId": "7", "name": "Gus", "agents": ["shop"], "claims": { "plan": "gold" } });
    server.owner.with_token(server.owner.post("/api/embed-tokens", customer).await.ok()["token"].as_str())
}

/// Waits until the agents that are served, as `name: description`, are the built-in ones and these.
async fn serves(server: &Server, wanted: &[&str]) {
    let served = async || {
        let types = server.owner.get("/api/entity-types").await.ok()["entityTypes"].take();
        let line = |it: &Value| format!("{}: {}", it["name"].as_str().unwrap(), it["description"].as_str().unwrap());
        let mut lines: Vec<String> = types.as_array().unwrap().iter().skip(2).map(line).collect();
        lines.sort();
        (lines == wanted).then_some(())
    };
    eventually(&wanted.join(", "), served).await;
}

async fn card_says(server: &Server, words: &str) {
    let says = async || server.owner.get("/api/plugins/agents").await.text.contains(words).then_some(());
    eventually(words, says).await;
}

async fn owner_is_asked(server: &Server, words: &str) -> (Chat, Value) {
    let find = async || {
        let all = server.owner.get("/api/questions").await.ok()["questions"].take();
        all.as_array().unwrap().iter().find(|it| it["value"]["prompt"].to_string().contains(words)).cloned()
    };
    let question = eventually(words, find).await;
    let path = format!("/api/entities/{}", question["entity"].as_str().unwrap());
    (Chat { api: server.owner.clone(), path }, json!({ "segments": [question["value"]["block"]] }))
}

#[tokio::test]
async fn init_writes_an_agent_that_works_and_overwrites_nothing() {
    let home = TempDir::new().unwrap();
    save(home.path(), "My Rooms/instructions.md", "Mine.");
    let (code, said) = run(&home, &["init", "My Rooms"]);
    assert!(code == 0 && said.ends_with("antiphon --agents 'My Rooms'\n"), "{said}");
    assert_eq!(fs::read_to_string(home.path().join("My Rooms/instructions.md")).unwrap(), "Mine.");
    assert_eq!((run(&home, &["init", "My Rooms"]).0, run(&home, &["init", "assistant"]).0), (1, 1));
    assert_eq!(run(&home, &["check"]), (0, "ok  my-rooms\n".into()));
    let copy = format!("{REPOSITORY}/examples/support-intake/support/agent.schema.json");
    let written = fs::read_to_string(home.path().join("My Rooms/agent.schema.json")).unwrap();
    assert!(fs::read_to_string(&copy).unwrap() == written, "run: antiphon check --schema > {copy}");

    let mut rooms = bench(&home.path().join("My Rooms")).await;
    assert_eq!(rooms.say("hi").await.unwrap().text(), "Hello, Owner!");
    assert!(rooms.say("hi").await.unwrap().text().starts_with("I have no model"));
    assert_eq!(rooms.say("/book 4 tomorrow").await.unwrap().text(), "Booked for **4** on Tue 5 Jan 2027.");
    assert_eq!(
        rooms.say("/book 40").await.unwrap().form().unwrap().fields[0].error.as_deref(),
        Some("This must be at most 12.")
    );
    let booked = rooms.submit(json!({ "people": 2, "day": "2027-01-06" })).await.unwrap();
    assert_eq!(booked.text(), "Booked for **2** on Wed 6 Jan 2027.");
    rooms.say("/feedback").await.unwrap();
    assert_eq!(rooms.pick("Well").await.unwrap().text(), "Glad to hear it.");
    rooms.say("/remind *stretch* {person} in 1 minute").await.unwrap();
    rooms.say("/remind tea in 2 minutes").await.unwrap();
    let minute = Duration::from_mins(1);
    assert_eq!(rooms.wait(minute).await.unwrap().text(), r"Reminder: \*stretch\* {person}");
    assert_eq!(rooms.wait(minute).await.unwrap().text(), "Reminder: tea");
    assert_eq!(rooms.wait(minute * 9000).await.unwrap().text(), "");

    let model = rooms.script_model().await.unwrap();
    model.then(Script::call("book_command", json!({ "people": "3", "day": "whenever" })));
    let opened = rooms.say("A room for three").await.unwrap();
    let defaults: Vec<_> = opened.form().unwrap().fields.iter().map(|it| it.default.clone()).collect();
    assert_eq!(defaults, [Some(json!(3)), None]);
    let sent = model.requests()[0].to_string();
    // The complaint needs the answer to `mood`, so it cannot be opened alone.
    assert!(sent.contains("Mine.") && sent.contains("mood_choice") && !sent.contains("complaint_form"), "{sent}");
    assert!(rooms.submit(json!({ "people": 3, "day": "2027-02-01" })).await.unwrap().text().contains("**3**"));
    for (typed, prompted) in [("/plain-words a b", "understands it"), ("/invitation a picnic", "to this: a picnic")] {
        model.then(Script::text("Here."));
        assert_eq!(rooms.say(typed).await.unwrap().text(), "Here.");
        assert!(model.requests().last().unwrap().to_string().contains(prompted));
    }
}

#[tokio::test]
async fn schedules_keep_their_zone_and_questions_their_deadline() {
    let home = TempDir::new().unwrap();
    let manifest = r#"description = "Coach"
        commands.on = { description = "On", arguments = [{ name = "goal" }], start = "daily", reply = "[Go](https://a.test/{goal}) {goal}" }
        commands.off = { description = "Off", stop = "daily" }
        schedules.daily = { cron = "0 9 * * *", time_zone = "Tokyo", ask = "done" }
        choices.done = { text = "{goal}?", options = ["Yes"], deadline = "1 hour", reply = "{done}", unanswered.reply = "Missed" }"#;
    save(home.path(), "coach/agent.toml", manifest);
    let (mut coach, hour) = (bench(&home.path().join("coach")).await, Duration::from_hours(1));
    assert_eq!(coach.say("/on a) [b]").await.unwrap().text(), r"[Go](https://a.test/a%29%20%5Bb%5D) a) \[b\]");
    coach.say("/on run").await.unwrap();
    assert_eq!(coach.wait(hour * 11).await.unwrap().text(), "");
    assert_eq!(coach.wait(hour).await.unwrap().text(), "run?");
    assert_eq!(coach.wait(hour).await.unwrap().text(), "Missed");
    assert_eq!(coach.wait(hour * 95).await.unwrap().text(), "run?");
    assert_eq!(coach.pick("Yes").await.unwrap().text(), "Yes");
    coach.say("/off").await.unwrap();
    assert_eq!(coach.wait(hour * 48).await.unwrap().text(), "");
}

#[test]
fn check_names_every_mistake_with_its_line_and_fix() {
    let home = TempDir::new().unwrap();
    let manifest = r#"descripton = "Shop"
role = "membr"
[commands.report]
description = "Report"
arguments = [
  { name = "order", type = "dat" },
  { name = "size", type = "select" },
  { name = "count", required = "yes" },
]
reply = """
Thanks.
It is {ordr}, on `{size}`, for {claims.plan} and {{order}}."""
ask = "detials"
[forms.details]
fields = [{ name = "text" }]
[schedules.nudge]
after = "soon"
reply = "Hi"
[schedules.daily]
cron = "9am"
time_zone = "Lisbn"
reply = "Hi"
suggest = ["/report 1", "/a-skill", "/reprot", "and/or"]
fields = []"#;
    save(home.path(), "shop/agent.toml", manifest);
    save(home.path(), "shop/skills/a/SKILL.md", "---\nname: a\n---\n");
    save(home.path(), "shop/skills/a-skill/SKILL.md", "---\ndescription: A\n---\n");
    save(home.path(), "shop/mcp.json", "{\"s\": {\"command\": \"x\",\n\"env\": {\"API_KEY\": \"hunter2\"}}}");
    save(home.path(), "syntax/agent.toml", "description = \"a\"\nrole: member\n");
    save(home.path(), "twice/agent.toml", "[greeting]\n[greeting]\n");
    save(home.path(), "playground/agent.toml", "description = \"a\"");
    let (code, said) = run(&home, &["check", "."]);
    let wanted = [
        ("playground/agent.toml:1", "already called playground"),
        ("shop/agent.toml:1", "Did you mean `description`?"),
        ("shop/agent.toml:2", "Did you mean \"member\"?"),
        ("shop/agent.toml:6", "Did you mean \"date\"?"),
        ("shop/agent.toml:7", "`options`"),
        ("shop/agent.toml:8", "true or false"),
        ("shop/agent.toml:12", "one brace"),
        ("shop/agent.toml:12", "only in `tell`"),
        ("shop/agent.toml:12", "Did you mean {order}?"),
        ("shop/agent.toml:12", "{size} is in code"),
        ("shop/agent.toml:13", "Did you mean \"details\"?"),
        ("shop/agent.toml:16", "start = \"nudge\""),
        ("shop/agent.toml:17", "\"2 hours\""),
        ("shop/agent.toml:20", "0 9 * * MON-FRI"),
        ("shop/agent.toml:21", "Europe/Lisbon"),
        ("shop/agent.toml:23", "Did you mean /report?"),
        ("shop/agent.toml:24", "It belongs under [forms.NAME]"),
        ("shop/mcp.json:2", "API_KEY looks like a secret"),
        ("shop/skills/a/SKILL.md:1", "`description`"),
        ("syntax/agent.toml:2", "not a colon"),
        ("twice/agent.toml:2", "An earlier table has this heading"),
    ];
    assert_eq!((code, said.lines().count(), said.contains("hunter2")), (1, wanted.len(), false), "{said}");
    for (line, (place, fix)) in said.lines().zip(wanted) {
        assert!(line.starts_with(&format!("./{place}: ")) && line.contains(fix), "{line}");
    }
    let report: Value = run(&home, &["check", "syntax", "--json"]).1.parse().unwrap();
    assert_eq!((&report["ok"], &report["mistakes"][0]["line"]), (&json!(false), &json!(2)));
    let (code, said) = run(&home, &["check", "nowhere", "--json"]);
    assert_eq!((code, &said.parse::<Value>().unwrap()["mistakes"][0]["file"]), (1, &json!("nowhere")));
    assert_eq!(run(&home, &["check", "--bad"]).0, 2);
    assert!(
        matches!(run(&home, &["serve", "--data", "d", "--port", "0", "--agents", "nowhere"]), (1, said) if said.contains("nowhere"))
    );
}

#[tokio::test]
async fn a_manifest_reads_the_same_however_it_was_saved() {
    let clean = "description = \"a\"\n[fallback]\nreply = \"\"\"\nOlá, “you”.\nDon’t go.\"\"\"\nsuggest = [\"a\"]\n";
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace('\n', "\r"),
        format!("```toml\n{clean}```\n"),
        clean.replace(" = ", "\t=\u{a0}"),
        clean.replace("[fallback]", "\u{200b}[fallback]"),
        clean.replace("\"a\"", "„a“"),
    ];
    let home = TempDir::new().unwrap();
    for saved in texts.into_iter().chain([clean.replace("\"a\"", "“a”")]).map(String::into_bytes).chain([utf16]) {
        save(home.path(), "a/Agent.TOML", &saved);
        assert_eq!(bench(&home.path().join("a")).await.say("hi").await.unwrap().text(), "Olá, “you”.\nDon’t go.");
    }
    save(home.path(), "b/agent.toml.txt", clean);
    assert_eq!(run(&home, &["check", "b"]), (0, "ok  b\n".into()));
    save(home.path(), "a/Agent.TOML", "description = “a”\n[fallback]\nreply = “Say “hi”, {person}.” # so\n");
    assert!(bench(&home.path().join("a")).await.say("hi").await.unwrap().text().starts_with("Say “hi”, "));
    save(home.path(), "a/Agent.TOML", b"\ndescription = \"Ol\xe1\"");
    assert!(run(&home, &["check", "a"]).1.contains(":2: This is not UTF-8"));
}

#[tokio::test]
async fn edits_take_effect_and_a_broken_one_loses_nothing_even_across_a_restart() {
    let first = r#"description = "One"
        commands.old = { description = "Old", arguments = [{ name = "what" }], ask = "sure", start = "soon" }
        commands.tick = { description = "Tick", start = "tick" }
        choices.sure = { options = ["Yes"], reply = "Old {what}" }
        commands.wait = { description = "Wait", arguments = [{ name = "what" }], start = "soon", reply = "Set" }
        schedules.soon = { after = "1 day", reply = "Stale" }
        schedules.tick = { cron = "0 9 * * *", label = "Tick", reply = "Tick" }"#;
    let second = r#"description = "Two"
        commands.wait = { description = "Wait", arguments = [{ name = "what" }], start = "soon", reply = "Set again" }
        schedules.soon = { after = "1 millisecond", reply = "Due: {what}" }
        schedules.own = { cron = "* * * * * *", reply = "By itself" }"#;
    let mut server = serve(&[("agents/shop/agent.toml", first), ("agents/bad/agent.toml", "oops")]);
    let home = server.home.path().to_owned();
    serves(&server, &["shop: One"]).await;
    let chat = server.owner.chat("shop/a").await;
    let form = chat.say("/old").await;
    chat.send("/tick").await.ok();
    chat.say("/wait tea").await;
    assert_eq!(server.owner.get("/api/schedules").await.ok()["schedules"].as_array().unwrap().len(), 2);

    save(&home, "agents/shop/agent.toml", second);
    chat.reply_saying("Due: tea").await;
    assert!(!server.owner.get("/api/schedules").await.text.contains("Tick"));
    card_says(&server, "agents/bad/agent.toml:1").await;

    save(&home, "agents/shop/agent.toml", second.replace("Two", "Three").replace("reply", "replie"));
    card_says(&server, "last good version").await;
    assert_eq!(server.files_holding("agents/shop/agent.toml:2: There is no key `replie`").len(), 1);
    server.restart();
    serves(&server, &["shop: Two"]).await;
    let chat = server.owner.chat("shop/a").await;
    assert!(text(&chat.say("/wait milk").await).contains("Did you mean `reply`?"));
    chat.answer(&form, json!({ "values": { "what": "jam" } })).await.ok();
    chat.answer(&reply_with(&chat, "choice").await, json!({ "value": "Yes" })).await.ok();
    chat.reply_saying("Old jam").await;
    server.owner.chat("shop/desk").await.reply_saying("By itself").await;
    assert_eq!(chat.rows("messages").await.iter().filter(|it| text(it) == "Due: tea").count(), 1);

    save(&home, "agents/shop/agent.toml", "name = \"shop\"\ndescription = \"Four\"");
    save(&home, "agents/bad/agent.toml", "description = \"Mended\"");
    serves(&server, &["bad: Mended", "shop: Four"]).await;
    fs::rename(home.join("agents/shop"), home.join("agents/store")).unwrap();
    fs::rename(home.join("agents/bad"), home.join("agents/good")).unwrap();
    serves(&server, &["good: Mended", "shop: Four"]).await;
    fs::remove_file(home.join("agents/good/agent.toml")).unwrap();
    fs::remove_dir_all(home.join("agents/store")).unwrap();
    card_says(&server, "This file is missing").await;
    serves(&server, &["good: Mended"]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_intake_reaches_the_owner_and_what_follows_keeps_the_customers_role() {
    let model = antiphon::testing::ScriptedModel::start().await;
    let manifest = format!(
        r#"description = "Shop"
        model = {{ url = "{}", name = "folder", key_variable = "DESK_KEY" }}
        commands.refund = {{ description = "Refund", arguments = [{{ name = "why" }}], tell = "{{claims.plan}}: {{why}}", ask = "ok" }}
        choices.ok = {{ for = "admin", text = "Refund {{why}}?", options = ["Yes"], prompt = "Thank {{person}}", ask = "bank" }}
        forms.bank = {{ fields = [{{ name = "iban" }}], reply = "Paid to {{iban}}" }}"#,
        model.url()
    );
    let script = format!("{REPOSITORY}/web/tests/mcp/server.mjs");
    let servers = json!({ "kit": { "command": "node", "args": [script, "newer"] } }).to_string();
    let files = [("agents/agent.toml", &*format!("name = \"shop\"\n{manifest}")), ("agents/mcp.json", &servers)];
    let server = serve(&[files[0], files[1], ("agents/instructions.md", "Sell plants.")]);
    let telegram = Telegram::start(FastClock::new(1)).await;
    let mut config = telegram.config();
    config["agent"] = "shop".into();
    server.owner.call(Method::PUT, "/api/plugins/telegram", json!({ "enabled": true, "config": config })).await.ok();
    let issued =
        async || Some(server.owner.post("/api/pairing/telegram/codes", json!({})).await).filter(|it| it.status == 201);
    let (code, phone) = (eventually("a code", issued).await.json, Place::Private(1));
    telegram.say(1, phone, &format!("/start {}", code["code"].as_str().unwrap())).await;
    let sees = async |words| {
        telegram.until(words, || telegram.messages(phone).into_iter().rfind(|it| it.text.contains(words))).await
    };
    sees("now paired").await;

    let mine = server.owner.chat("shop/mine").await;
    let has_tools = async || {
        model.then(Script::text("Hi."));
        mine.say("hello").await;
        model.requests().last().unwrap().to_string().contains("kit__echo").then_some(())
    };
    eventually("the server's tools", has_tools).await;

    let customer = guest(&server).await;
    let (squatted, chat) = (customer.chat("shop/desk").await, customer.chat("shop/a").await);
    chat.say("/refund it wilted").await;
    sees("gold: it wilted").await;
    assert_eq!(owner_is_asked(&server, "gold").await.0.path, "/api/entities/shop/desk-2");
    assert!(squatted.rows("messages").await.is_empty() && !chat.get("/timeline").await.text.contains("gold"));
    model.then(Script::text("Thanks, Gus."));
    let (there, approval) = owner_is_asked(&server, "Refund it wilted?").await;
    assert_eq!(chat.answer(&approval, json!({ "value": "Yes" })).await.status, 403);
    there.answer(&approval, json!({ "value": "Yes" })).await.ok();
    chat.reply_saying("Thanks, Gus.").await;
    let sent = model.requests().last().unwrap().to_string();
    assert!(sent.contains("Thank Gus") && sent.contains("refund_command"), "{sent}");
    assert!(!sent.contains("kit__") && !sent.contains("bank_form") && !sent.contains("ok_choice"), "{sent}");
    let bank = reply_with(&chat, "form").await;
    assert_eq!(widget(&bank, "form")["id"], "bank");
    assert_eq!(
        text(&chat.reply_to(chat.answer(&bank, json!({ "values": { "iban": "PT50" } })).await).await),
        "Paid to PT50"
    );

    telegram.say(1, phone, "/refund from a phone").await;
    sees("Refund from a phone?").await;
    assert!(telegram.violations().is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_folder_is_served_on_discord_and_its_menu_follows_an_edit() {
    let manifest = r#"description = "Tea"
        commands.tea = { description = "Order", arguments = [{ name = "note" }], ask = "kind" }
        choices.kind = { options = ["Green", "Black"], reply = "{kind}, {note}" }"#;
    let (server, home) = (serve(&[("agents/tea/agent.toml", manifest)]), Place::Private(1));
    let discord = crate::discord::paired(&server, "tea").await;
    discord.command(1, home, "tea", &[("note", "**hot**")]).await;
    let choice =
        discord.until("the choice", || discord.messages(home).into_iter().find(|it| !it.controls.is_empty())).await;
    discord.tap(1, &choice, "Green").await;
    crate::discord::sees(&discord, home, "Green, **hot**").await;

    save(server.home.path(), "agents/tea/agent.toml", manifest.replace("commands.tea", "commands.brew"));
    discord.until("the new menu", || discord.menu(1).iter().any(|it| it == "brew").then_some(())).await;
    assert!(discord.violations().is_empty());
}
