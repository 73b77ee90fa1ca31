use antiphon_agent::scripted::{Gate, Script};
use reqwest::Method;
use serde_json::{Value, json};

use crate::budgets::tokens;
use crate::desk::Desk;
use crate::harness::{Chat, eventually, text};

fn skill(description: &str, body: &str) -> String {
    format!("---\ndescription: {description}\n---\n{body}")
}

async fn status(desk: &Desk, words: &str) -> String {
    let read = async || desk.server.owner.get("/api/plugins/skills").await.ok()["status"]["message"].take();
    eventually(words, async || read().await.as_str().filter(|text| text.contains(words)).map(str::to_owned)).await
}

async fn names(chat: &Chat, collection: &str, field: &str) -> Vec<String> {
    chat.rows(collection).await.iter().map(|row| row[field].as_str().unwrap().to_owned()).collect()
}

async fn offset(chat: &Chat) -> String {
    chat.get("/events?offset=now").await.header("stream-next-offset").to_owned()
}

#[tokio::test]
async fn folders_that_come_change_and_go_reach_an_idle_conversation_and_a_new_one() {
    let mut desk = Desk::without_model().await;
    for (folder, description) in [("data/skills", "From data"), (".agents/skills", "From home")] {
        let follow = format!("/events?offset={}&live=long-poll", offset(&desk.chat).await);
        let drop_in = async { desk.write(&format!("{folder}/brew/SKILL.md"), skill(description, "Boil.")) };
        let row = tokio::join!(desk.chat.get(&follow), drop_in).0.ok()[0]["value"].take();
        assert_eq!([&row["description"], &row["source"], &row["owner"]], [description, "dynamic", "skills"]);
    }
    assert!(desk.server.owner.get("/api/entity-types").await.text.contains("From home"));
    assert!(status(&desk, "is hidden by").await.contains("data/skills/brew/SKILL.md is hidden by"));

    let becomes = async |desk: &Desk, name: &str, description: &str| {
        let is_so = async || (desk.command(name).await["description"] == description).then_some(());
        eventually(description, is_so).await;
    };
    for description in ["In a group", "Edited in its group"] {
        desk.write("data/skills/kitchen/steep/SKILL.md", skill(description, "Wait."));
        becomes(&desk, "steep", description).await;
    }
    desk.write("shop/.agents/skills/brew/SKILL.md", skill("From the shop", "Boil."));
    desk.open_shop().await;
    becomes(&desk, "brew", "From the shop").await;
    desk.write("shop/.agents/skills/brew/SKILL.md", skill("Edited", "Boil."));
    becomes(&desk, "brew", "Edited").await;
    std::fs::remove_dir_all(desk.path("shop/.agents")).unwrap();
    becomes(&desk, "brew", "From home").await;
    desk.write("outside/help/SKILL.md", skill("My help", "Help."));
    std::fs::rename(desk.path("outside/help"), desk.path("data/skills/help")).unwrap();
    becomes(&desk, "help", "My help").await;
    status(&desk, "hides the built-in /help").await;
    desk.write("data/skills/secret/SKILL.md", skill("Tell me", "Listen."));
    status(&desk, "The built-in /secret cannot be replaced").await;

    let before = offset(&desk.chat).await;
    desk.server.restart();
    desk.chat = desk.server.owner.chat("assistant/a").await;
    desk.chat.say("hello").await;
    assert!(!desk.chat.get(&format!("/events?offset={before}")).await.text.contains("slash_command"));

    desk.server.owner.call(Method::PUT, "/api/plugins/skills", json!({ "enabled": false })).await.ok();
    becomes(&desk, "help", "List the commands").await;
    assert!(!names(&desk.chat, "slashCommands", "name").await.contains(&"brew".into()));
}

#[tokio::test]
async fn skills_as_people_save_them_load_the_same_and_a_broken_one_is_named_with_its_line() {
    let desk = Desk::start().await;
    const SAID: &str = "Brews tea. Use when: it's 4 o'clock, or for order #12";
    let clean = format!("---\ndescription: \"{SAID}\"\n---\n\nBoil.\nPour.\n");
    let with = |yaml: &str| format!("---\n{yaml}\n---\nBoil.\nPour.").into_bytes();
    let saved = [
        clean.clone().into_bytes(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into_bytes(),
        clean.replace('\n', "\r").into_bytes(),
        format!("\n\n{}", clean.replace("---\n", "--- \n")).into_bytes(),
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        with(&format!("description: {SAID}")),
        with(&format!("Description:{SAID}  # a comment\nargument-hint: [tea] [cups]")),
        with(&format!("description: >\n  {}\nmetadata:\n  version: 1.0", SAID.replace(", ", ",\n  "))),
        with(&format!("description: |-\n  {SAID}\nallowed-tools: Bash(git:*), Read\nuser-invocable: Yes")),
        with(&format!("description: {}\n\nlicense: MIT", SAID.replace("tea. ", "tea.\n\t"))),
        with(&format!("description:\n  {SAID}\nallowed-tools:\n  - Read")),
        with(&format!("metadata:\n  short: Use when: thirsty\ndescription: {SAID}\nhooks:\n\tstop: x")),
    ];
    for (number, bytes) in saved.iter().enumerate() {
        desk.write(&format!("data/skills/Tea {number}/SKILL.md"), bytes);
    }
    let aliased = |value: String| with(&format!("a: &a {value}\nb: [{}]\ndescription: x", vec!["*a"; 200].join(", ")));
    let (many, long) = (aliased(format!("{:?}", [1; 100])), aliased("x".repeat(10_000)));
    let broken: [(&[u8], &str); 10] = [
        (&many, "3: The YAML is not valid"),
        (&long, "3: The YAML is not valid"),
        (b"# No front matter", "1: It must start with ---"),
        (b"\n---\ndescription: x\nBoil.", "2: This --- is never closed"),
        (b"---\nname: a\ndescription:\n---", "3: It needs a `description`"),
        (b"---\nname: a\ndescription: \"open\n---", "3: The YAML is not valid"),
        (b"---\nname: a\ndescription: [open\n---", "3: The YAML is not valid"),
        (b"---\r\ndescription: x\r\n\r\nuser-invocable: maybe\r\n---", "4: `user-invocable` must be true or false"),
        (b"---\ndescription: x\n---\ncaf\xe9", "4: This is not UTF-8"),
        (b"---\ndescription: x\ndescription: y\n---", "3: The YAML is not valid"),
    ];
    for (number, (bytes, _)) in broken.iter().enumerate() {
        desk.write(&format!("data/skills/bad{number}/SKILL.md"), bytes);
    }
    desk.write("data/skills/last/skill.md", "---\nname: ZZ last\ndescription: '\"Tea\"' is it\n---");
    desk.command("zz-last").await;
    let shown = status(&desk, "13 skills").await;
    for (number, (_, why)) in broken.iter().enumerate() {
        assert!(shown.contains(&format!("bad{number}/SKILL.md:{why}")), "{why} in {shown}");
    }
    desk.chat.say(&(0..saved.len()).map(|number| format!("/tea-{number} ")).collect::<String>()).await;
    for number in 0..saved.len() {
        assert_eq!(desk.command(&format!("tea-{number}")).await["description"], SAID, "{number}");
        assert!(desk.prompt().contains(&format!("<skill name=\"tea-{number}\">\nBoil.\nPour.\n</skill>")), "{number}");
    }
    let hinted = desk.command("tea-6").await["arguments"].take();
    assert_eq!([&hinted[0]["name"], &hinted[1]["name"]], ["tea", "cups"]);
}

#[tokio::test]
async fn a_command_beside_a_skill_lands_first_and_the_model_is_told() {
    let desk = Desk::start().await;
    desk.write("data/skills/pour/SKILL.md", skill("Pours", "Pour."));
    desk.command("pour").await;
    desk.model.then(Script::text("").held(&Gate::default()));
    desk.chat.send("/remind tea in 1 hour /remind cake in 2 hours /pour slowly").await.ok();
    eventually("the call", async || desk.model.requests().pop()).await;
    assert_eq!(names(&desk.chat, "schedules", "label").await, ["tea", "cake"]);
    let prompt = desk.prompt();
    assert!(prompt.contains("I will remind you") && prompt.contains("[/remind has run already"), "{prompt}");
    assert_eq!(prompt.matches("/remind tea").count(), 1);
}

#[tokio::test]
async fn every_invoked_skill_loads_with_its_own_arguments_before_the_model_is_called() {
    let desk = Desk::start().await;
    desk.write("data/skills/pour/SKILL.md", skill("Pours", "Pour."));
    let body = r"Brew $tea, $1 cups, for $5.00 or $7. All: $ARGUMENTS. First: $ARGUMENTS[0]. Not \$0, nor $teapot.";
    desk.write("data/skills/brew/SKILL.md", format!("---\ndescription: Brews\narguments: [tea]\n---\n{body}"));
    desk.command("brew").await;

    let gate = Gate::default();
    desk.model.then(Script::text("").held(&gate));
    let sent = desk.chat.send("please /brew \"earl $1\" 2 /pour slowly, to /tmp `/brew no`").await;
    eventually("the call", async || desk.model.requests().pop()).await;
    assert_eq!(names(&desk.chat, "manifests", "title").await, ["/brew", "/pour"]);
    assert_eq!(names(&desk.chat, "steps", "name").await, ["/brew", "/pour", "model"]);
    let brewed = "Brew earl $1, 2 cups, for $5.00 or $7. All: \"earl $1\" 2. First: earl $1. Not $0, nor $teapot.";
    assert!(desk.prompt().contains(brewed), "{}", desk.prompt());
    assert!(desk.prompt().contains("Pour.\n\nARGUMENTS: slowly, to /tmp `/brew no`\n</skill>"));

    // The loop would take it as words, and load nothing.
    let steer = json!({ "type": "composer_input", "mode": "steer", "payload": { "source": "/brew mint 1" } });
    let steered = desk.chat.post("/send", steer).await;
    gate.open();
    sent.ok();
    desk.chat.reply_to(steered).await;
    assert!(desk.prompt().contains("Brew mint, 1 cups") && !desk.prompt().contains("Brew earl"));
    assert_eq!(names(&desk.chat, "manifests", "title").await, ["/pour", "/brew"]);

    desk.chat.say("/timezone UTC /pour one /pour two").await;
    assert!(desk.prompt().contains("ARGUMENTS: one\n\nPour.\n\nARGUMENTS: two"));
    let path = format!("{}/context/skill:pour", desk.chat.path);
    desk.server.owner.call(Method::DELETE, &path, json!({})).await.ok();
    desk.chat.say("thanks").await;
    assert!(desk.prompt().contains("Brew mint") && !desk.prompt().contains("Pour."));
}

#[tokio::test]
async fn a_model_loads_reads_and_removes_skills_and_reaches_nothing_else() {
    let desk = Desk::start().await;
    desk.write("data/skills/brew/references/times.md", "Green: 2 minutes");
    desk.write("data/skills/brew/.env", "PRIVATE");
    desk.write("data/skills/private.txt", "PRIVATE");
    #[cfg(unix)]
    std::os::unix::fs::symlink("../private.txt", desk.path("data/skills/brew/link")).unwrap();
    desk.write("data/skills/brew/SKILL.md", "---\ndescription: Brews tea\nuser-invocable: false\n---\nBoil $0.");
    desk.write("data/skills/deploy/SKILL.md", "---\ndescription: Ships\ndisable-model-invocation: true\n---\nPRIVATE");
    desk.command("deploy").await;
    assert!(!names(&desk.chat, "slashCommands", "name").await.contains(&"brew".into()));

    let read = |path: &str| json!({ "name": "brew", "path": path });
    let reads = ["../private.txt", "link", ".env", desk.path("data/skills/private.txt").to_str().unwrap()].map(read);
    let first = Script::call("read_skill_file", read("references/times.md"));
    desk.model.then(Script::call("use_skill", json!({ "name": "deploy" })));
    desk.model.then(Script::call("use_skill", json!({ "name": "brew", "arguments": "water" })));
    desk.model.then(reads.into_iter().fold(first, |script, path| script.and_call("read_skill_file", path)));
    assert_eq!(text(&desk.chat.say("tea, please").await), "OK");
    let opening = desk.model.requests()[0].to_string();
    assert!(opening.contains("- brew: Brews tea") && !opening.contains("deploy") && !opening.contains("Boil"));
    let prompt = desk.prompt();
    assert!(prompt.contains("Boil water.\n\nIts other files, for read_skill_file: references/times.md\n</skill>"));
    assert!(prompt.contains("Green: 2 minutes") && !prompt.contains("PRIVATE"), "{prompt}");

    desk.model.then(Script::call("remove_skill", json!({ "name": "brew" })));
    desk.chat.say("enough").await;
    assert!(!desk.prompt().contains("Boil") && desk.chat.rows("manifests").await.is_empty());
}

#[tokio::test]
async fn others_get_only_the_data_folders_skills_and_only_once_those_are_shared() {
    let desk = Desk::start().await;
    desk.write("data/skills/refund/SKILL.md", skill("Refunds", "Be kind."));
    desk.write(".agents/skills/diary/SKILL.md", skill("My diary", "Dear diary."));
    let _ = (desk.command("refund").await, desk.command("diary").await);
    let guest = desk.guest().await;
    let theirs = guest.chat("assistant/g").await;
    let seen = async || theirs.get("/events").await.text + &guest.get("/api/entity-types").await.text;
    theirs.say("try /refund and /diary").await;
    assert!(!(seen().await + &desk.prompt()).contains("Refunds") && !desk.prompt().contains("<skill"));

    desk.configure("skills", json!({ "role": "guest" })).await;
    let as_owner = Chat { api: desk.server.owner.clone(), ..theirs.clone() };
    for chat in [&theirs, &as_owner] {
        desk.model.then(Script::call("use_skill", json!({ "name": "diary" })));
        chat.say("try /refund and /diary").await;
        assert!(desk.prompt().contains("Be kind.") && !desk.prompt().contains("Dear diary"));
    }
    let seen = seen().await;
    assert!(seen.contains("Refunds") && !seen.contains("Be kind") && !(seen + &desk.prompt()).contains("My diary"));
}

#[tokio::test]
async fn a_thousand_skills_add_at_most_600_tokens_and_a_wake_writes_no_command_event() {
    let desk = Desk::start().await;
    let cost = async |chat: &str, source: &str| {
        desk.server.owner.chat(chat).await.say(source).await;
        tokens(&desk.model.requests().pop().unwrap().to_string())
    };
    let question = "when is the tide high for department 417?";
    let bare = cost("assistant/bare", question).await;
    let about = "Keeps one department's records in line with the ledger. Use it when a record changes. ".repeat(5);
    for number in 0..999 {
        desk.write(&format!("staged/department-{number}/SKILL.md"), skill(&about, "Check."));
    }
    desk.write("staged/sea/SKILL.md", skill("Says when the tide is high", "Look."));
    std::fs::rename(desk.path("staged"), desk.path("data/skills")).unwrap();
    desk.command("sea").await;

    let more = cost("assistant/full", question).await - bare;
    println!("a thousand skills: {more} more tokens");
    assert!(more <= 600, "{more}");
    assert!(desk.prompt().contains("- sea: Says when the tide is high") && desk.prompt().contains("- department-417:"));

    let before = offset(&desk.chat).await;
    desk.model.then(Script::call("use_skill", json!({ "name": "high tides" })));
    desk.chat.say("can I sail?").await;
    assert!(desk.prompt().contains("names:\n- sea: "));
    let events: Vec<Value> =
        serde_json::from_value(desk.chat.get(&format!("/events?offset={before}")).await.ok()).unwrap();
    assert!(!events.is_empty() && events.iter().all(|event| event["type"] != "slash_command"));
}
