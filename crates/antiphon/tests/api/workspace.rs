use antiphon_agent::scripted::Script;
use reqwest::Method;
use serde_json::{Value, json};

use crate::desk::{Desk, git};
use crate::harness::{Chat, eventually, text};
use crate::modelled::widget;

const AUTH: &str = "use x;\n\n/// Checks.\npub(crate) async fn authorize(who: &str) -> bool {\n    who == \"ada\"\n}\n\nfn main() {}\n";

async fn found(chat: &Chat, query: &str) -> Vec<String> {
    let list = chat.get(&format!("/references?query={query}")).await.ok()["references"].take();
    let name = |it: &Value| format!("{} {}", it["kind"].as_str().unwrap(), it["label"].as_str().unwrap());
    list.as_array().unwrap().iter().map(name).collect()
}

fn file(path: &str) -> (&'static str, Value) {
    ("@f", json!({ "kind": "file", "path": path }))
}

#[tokio::test]
async fn at_completes_files_symbols_and_branches_and_the_model_gets_what_they_point_to() {
    let desk = Desk::start().await;
    assert!(found(&desk.chat, "").await.is_empty());
    for folder in ["shop", "~/nowhere"] {
        let put = desk.server.owner.call(Method::PUT, "/api/plugins/workspace", json!({"config": {"folder": folder}}));
        assert_eq!(put.await.json["error"]["details"][0]["path"], "/config/folder");
    }
    desk.write("shop/src/auth.rs", AUTH);
    desk.write("shop/docs/big.txt", "A line of notes\n".repeat(10_000));
    desk.open_shop().await;

    let unborn = Chat { path: "/api/entities/assistant/new".into(), ..desk.chat.clone() };
    assert_eq!(found(&unborn, "AUTH").await, ["file src/auth.rs", "symbol authorize"]);
    assert_eq!(found(&desk.chat, "main").await, ["branch main", "symbol main"]);
    assert_eq!(found(&desk.chat, "sars").await, ["file src/auth.rs"]);
    for (name, code) in [
        ("a.py", "class Zz1(Base):\n    async def zz2(self):\n        zz0 = call()\n"),
        ("b.go", "func (s *Shop) Zz3() {\n\tvar zz0 int\n}\ntype Zz4 struct {\n"),
        ("c.ts", "export default function zz5() {\n  const zz0 = 1;\n}\nexport const zz6 = () => 1;\nawait zz0(1)\n"),
        ("d.c", "static char *zz7(void)\n{\n  if (zz0(1)) {\n"),
        ("E.java", "public final class Zz8 {\n  private static List<A> zz9(int a) {\n"),
    ] {
        desk.write(&format!("shop/{name}"), code);
    }
    let symbols = found(&desk.chat, "zz").await.join(" ").replace("symbol ", "").to_lowercase();
    assert_eq!(symbols, "zz8 zz9 zz1 zz2 zz3 zz4 zz5 zz6 zz7");

    let references = [
        ("@authorize", json!({ "kind": "symbol", "name": "authorize" })),
        ("@main", json!({ "kind": "branch", "name": "main" })),
        file("docs/big.txt"),
        ("@42", json!({ "kind": "ticket" })),
    ];
    desk.model.then(Script::call("read_workspace_file", json!({ "path": "src/auth.rs", "from_line": 8 })));
    Desk::say_with(&desk.chat, "see @authorize @main @f @42", &references).await;
    let prompt = desk.prompt();
    let definition =
        "src/auth.rs:4\n/// Checks.\npub(crate) async fn authorize(who: &str) -> bool {\n    who == \"ada\"\n}\n</";
    assert!(
        prompt.contains(definition) && prompt.contains("Ada: Begin") && prompt.contains("fn main() {}"),
        "{prompt:.2000}"
    );
    assert!(prompt.contains("[Cut at line 2000 of 10000.]") && prompt.len() < 36_000);

    desk.configure("model", json!({ "contextTokens": 4096 })).await;
    let small = desk.server.owner.chat("assistant/small").await;
    assert_eq!(text(&Desk::say_with(&small, "@f", &[file("docs/big.txt")]).await), "OK");
    assert!(desk.prompt().contains("A line of notes") && desk.prompt().len() < 6000);
}

#[tokio::test]
async fn a_workspace_that_is_the_home_folder_keeps_its_keys() {
    let desk = Desk::start().await;
    desk.write(".ssh/id", "CANARY");
    desk.write("data/notes.txt", "CANARY");
    desk.write(".profile", "POINTED");
    desk.configure("workspace", json!({ "folder": desk.path("") })).await;
    let read = |path| json!({ "path": path });
    desk.model.then(
        Script::call("read_workspace_file", read(".ssh/id")).and_call("read_workspace_file", read("data/notes.txt")),
    );
    Desk::say_with(&desk.chat, "@f @f", &[file(".profile"), file("data/notes.txt")]).await;
    let prompt = desk.prompt();
    assert!(prompt.contains("POINTED") && prompt.contains("A hidden file") && !prompt.contains("CANARY"), "{prompt}");
}

#[tokio::test]
async fn nothing_ignored_or_outside_is_offered_or_read_and_only_the_owner_gets_any() {
    let desk = Desk::start().await;
    for path in [
        "private.rs",
        "elsewhere/private.rs",
        "shop/.env",
        "shop/build/private.rs",
        "shop/src/private.rs",
        "shop/local.rs",
    ] {
        desk.write(path, "fn private() { CANARY }");
    }
    desk.write("elsewhere/SKILL.md", "---\ndescription: CANARY\n---");
    desk.write("shop/.gitignore", "\u{feff}.env\r\nbuild/\r\n");
    desk.write("shop/src/.gitignore", "*.rs\n!open.rs\n");
    desk.write("shop/src/open.rs", "OPEN");
    desk.write("shop/.git/info/exclude", "local.rs\n");
    desk.write("shop/.git/private", "CANARY");
    desk.write("shop/.agents/skills/.keep", "");
    #[cfg(unix)]
    for (target, link) in [
        ("../private.rs", "out"),
        ("../elsewhere", "far"),
        (".env", "alias"),
        ("../../../elsewhere", ".agents/skills/far"),
    ] {
        std::os::unix::fs::symlink(target, desk.path("shop").join(link)).unwrap();
    }
    desk.open_shop().await;
    let all = ["README.md", ".gitignore", "src/open.rs", "src/.gitignore", ".agents/skills/.keep"];
    assert_eq!(found(&desk.chat, "").await[1..], all.map(|path| format!("file {path}")));
    assert!(found(&desk.chat, "private").await.is_empty());

    let absolute = desk.path("private.rs");
    let paths = ".env ./.env build/private.rs src/private.rs local.rs .git/private ../private.rs src/../../private.rs \
                 src/../.env out far/private.rs alias src src/open.rs";
    let mut references: Vec<_> = paths.split(' ').chain(absolute.to_str()).map(file).collect();
    references
        .extend(["../private.rs", ".env"].map(|it| ("@f", json!({"kind": "symbol", "name": "private", "path": it}))));
    references.extend(["--output=made", "main:.env"].map(|name| ("@f", json!({ "kind": "branch", "name": name }))));
    desk.model.then(Script::call("read_workspace_file", json!({ "path": ".env" })));
    Desk::say_with(&desk.chat, &"@f ".repeat(references.len()), &references).await;
    let prompt = desk.prompt();
    assert!(prompt.contains("OPEN") && !prompt.contains("CANARY") && !desk.path("shop/made").exists(), "{prompt}");
    assert_eq!(prompt.matches("was not read").count(), references.len() - 1);
    assert!(desk.chat.get("/events").await.text.contains("not read. Git ignores it"));

    for (path, is_read) in [("shop/src/open.rs", true), ("shop/../private.rs", false), ("shop/.env", false)] {
        desk.model.then(Script::call("read_workspace_file", json!({ "path": desk.path(path) })));
        desk.server.owner.chat(&format!("assistant/{}", path.len())).await.say("read it").await;
        assert!(desk.prompt().contains("OPEN") == is_read && !desk.prompt().contains("CANARY"), "{path}");
    }

    let theirs = desk.guest().await.chat("assistant/g").await;
    for chat in [&theirs, &Chat { api: desk.server.owner.clone(), ..theirs.clone() }] {
        assert!(found(chat, "").await.is_empty());
        desk.model.then(Script::call("read_workspace_file", json!({ "path": "src/open.rs" })));
        Desk::say_with(chat, "@f", &[file("src/open.rs")]).await;
        assert!(!desk.prompt().contains("OPEN"));
    }
}

#[tokio::test]
async fn a_large_workspace_catches_up_in_the_background() {
    let desk = Desk::without_model().await;
    (0..1100).for_each(|number| desk.write(&format!("big/{number}.rs"), format!("fn item{number}() {{}}")));
    desk.write("big/.gitignore", "7.rs");
    desk.configure("workspace", json!({ "folder": desk.path("big") })).await;
    assert_eq!(found(&desk.chat, "7.rs").await[0], "file 17.rs");
    let offers = async |query, first: &str| found(&desk.chat, query).await.first().filter(|it| *it == first).map(drop);
    eventually("the symbols", async || offers("item77", "symbol item77").await).await;
    desk.write("big/late.rs", "");
    eventually("the new file", async || offers("late", "file late.rs").await).await;
}

/// A workspace whose remote has pull request 123.
async fn with_request(desk: &Desk) {
    desk.write("shop/src/auth.rs", AUTH);
    desk.open_shop().await;
    git(&desk.path(""), "clone shop remote");
    git(&desk.path("shop"), "remote add origin ../remote");
    desk.write("remote/src/auth.rs", AUTH.replace("ada", "eve"));
    for command in ["checkout --detach", "commit -am Admit-Eve", "update-ref refs/pull/123/head HEAD", "checkout main"]
    {
        git(&desk.path("remote"), command);
    }
}

async fn allow(desk: &Desk, card: &Value) -> Value {
    desk.chat.reply_to(desk.chat.answer(card, json!({ "value": "once" })).await).await
}

#[tokio::test]
async fn both_examples_load_before_the_model_speaks_and_run_git_only_when_allowed() {
    let desk = Desk::start().await;
    with_request(&desk).await;
    let references = [("@src/auth.rs", file("src/auth.rs").1), ("@main", json!({ "kind": "branch", "name": "main" }))];
    Desk::say_with(&desk.chat, "/worktree fix-login /pr-review 123 see @src/auth.rs @main", &references).await;
    let prompt = desk.prompt();
    for part in
        ["a git worktree: fix-login\n", "a code review: 123 see @src", "fn authorize", "Ada: Begin", "/worktree waits"]
    {
        assert!(prompt.contains(part), "{part} in {prompt}");
    }
    let steps: Vec<Value> = desk.chat.rows("steps").await.into_iter().map(|mut step| step["name"].take()).collect();
    assert_eq!(steps, ["/worktree", "/pr-review", "model", "@src/auth.rs", "@main"]);
    assert_eq!(git(&desk.path("shop"), "for-each-ref --format=%(refname)"), "refs/heads/main\n");

    let replies = desk.chat.rows("messages").await;
    assert_eq!(widget(&replies[0], "permission")["arguments"], json!({ "branch": "fix-login" }));
    allow(&desk, &replies[0]).await;
    assert_eq!(git(&desk.path("shop/.worktrees/fix-login"), "branch --show-current"), "fix-login\n");
    assert_eq!(git(&desk.path("shop"), "status --short"), "");
    allow(&desk, &replies[1]).await;
    assert!(desk.prompt().contains("Admit-Eve") && desk.prompt().contains("+    who == \"eve\""), "{}", desk.prompt());

    let calls = desk.model.requests().len();
    let card = desk.chat.say("/pr-review").await;
    assert_eq!(desk.model.requests().len(), calls, "the card is all there is to say");
    desk.write("shop/README.md", "Uncommitted\n");
    desk.chat.reply_to(desk.chat.answer(&card, json!({ "value": "always" })).await).await;
    assert!(desk.prompt().contains("+Uncommitted"));
    desk.write("shop/README.md", "Again\n");
    assert_eq!(text(&desk.chat.say("/pr-review").await), "OK");
    assert!(desk.prompt().contains("+Again"));
    assert_eq!(desk.chat.rows("interactions").await.len(), 3);
    desk.chat.say("what does /worktree do?").await;
    assert_eq!(desk.chat.rows("interactions").await.len(), 3);
}

#[tokio::test]
async fn the_examples_work_without_a_model_and_their_arguments_are_only_names() {
    let desk = Desk::without_model().await;
    assert_eq!(widget(&desk.chat.say("/worktree a").await, "config")["pluginId"], "workspace");
    with_request(&desk).await;

    let form = desk.chat.say("/worktree").await;
    let card =
        desk.chat.reply_to(desk.chat.answer(&form, json!({ "values": { "branch": "fix/$(id);x" } })).await).await;
    assert!(text(&allow(&desk, &card).await).contains("is checked out in"));
    assert_eq!(git(&desk.path("shop/.worktrees/fix-$(id);x"), "branch --show-current"), "fix/$(id);x\n");
    git(&desk.path("shop"), "branch old");
    assert!(text(&allow(&desk, &desk.chat.say("/worktree @old").await).await).contains("The branch old"));

    for name in ["--force", "-b", "../out", "a/../../out", "@{-1}", "\"a b\"", "--output=made", "main..old"] {
        for command in ["/worktree", "/pr-review"] {
            let reply = desk.chat.say(&format!("{command} {name}")).await;
            assert!(text(&reply).contains("cannot be the name of a branch"), "{command} {name}: {reply}");
        }
    }
    for target in ["#123", "https://example.com/o/shop/pull/123/files"] {
        let diff = allow(&desk, &desk.chat.say(&format!("/pr-review {target}")).await).await;
        assert!(widget(&diff, "code")["text"].as_str().unwrap().contains("+    who == \"eve\""));
    }
    assert!(text(&allow(&desk, &desk.chat.say("/pr-review 9").await).await).contains("origin has no pull request 9"));
}
