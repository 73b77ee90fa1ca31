//! The list of servers, what it offers, and to whom.

use antiphon_agent::mcp::{McpServers, read_servers};
use antiphon_protocol::people::Role;
use serde_json::json;

use super::{CANARY, Host, World, assert_has, bot, eventually, own_server, text};

#[tokio::test]
async fn names_are_legal_and_distinct_and_follow_the_lists() {
    for revision in ["older", "newer"] {
        let host = Host::with(own_server(revision)).await;
        let (server, chat) = (host.connected("s").await, host.chat().await);
        let names = server["tools"].as_array().unwrap().iter().map(|name| name.as_str().unwrap());
        let mut results = Vec::new();
        for name in names.filter(|name| name.contains("files") || name.contains("long")) {
            results.push(chat.call(name, json!({})).await);
        }
        assert_eq!(results, ["dotted", "plain", "long"]);
        assert_eq!(server["commands"], json!(["s-plan-trip"]));
        assert_has(&server["notes"][0], "plan_trip is left out: another prompt is already /s-plan-trip");
        assert_has(&server["notes"][1], "日本 is left out");

        chat.call("s__grow", json!({})).await;
        host.offers("s__extra", |_| true).await;
        eventually("the command", async || {
            chat.column("slashCommands", "name").await.contains(&json!("s-extra")).then_some(())
        })
        .await;
    }
}

#[tokio::test]
async fn a_server_is_the_owners_until_granted() {
    let host = Host::with(own_server("older")).await;
    let member = host.world.person("mo", Role::Member).await;
    let refused = host.world.runtime().plugin_action(&member, "mcp", "list", json!({})).await;
    assert_has(refused.unwrap_err(), "Only the owner");
    let in_bot = host.world.chat_as(member.clone(), "bot/mo").await;
    let in_plain = host.world.chat_as(member, "plain/mo").await;
    let hi = json!({ "text": "hi" });
    assert_has(in_bot.call("s__echo", hi.clone()).await, "no tool called");
    assert_has(text(&in_bot.say("/s-plan-trip").await), "owner");

    host.act("update", json!({ "name": "s", "agents": ["plain"] })).await;
    host.offers("s__echo", |tool| tool.is_granted_to("plain")).await;
    assert_eq!(in_plain.call("s__echo", hi.clone()).await, "hi");
    assert_has(in_bot.call("s__echo", hi.clone()).await, "no tool called");

    host.act("update", json!({ "name": "s", "role": "member", "agents": [] })).await;
    host.offers("s__echo", |tool| tool.spec().role == Role::Member).await;
    assert_has(in_plain.call("s__echo", hi).await, "no tool called");
    let card = in_bot.ask("s__write", json!({})).await;
    assert!(!host.seen().await["calls"].to_string().contains("write"));
    assert_eq!(text(&in_bot.respond(&card, json!({ "value": "once" })).await), "later: written");
}

#[tokio::test]
async fn pasted_values_never_come_back_and_go_with_their_server() {
    let host = Host::new().await;
    let off = json!({ "command": "node", "args": ["--key=in-the-line"], "env": { "KEY": CANARY, "REGION": "canary-region" }, "disabled": true });
    let list = host.import("s", off.clone()).await;
    assert_eq!(list["servers"][0]["secrets"], json!(["KEY", "REGION"]));
    assert!(!list.to_string().contains("canary"));
    host.assert_not_stored("canary");
    assert_eq!(list["servers"][0]["target"], "node --key=in-the-line");
    host.assert_not_stored("in-the-line");

    let both = json!({ "json": json!({ "new": off, "s": off }).to_string() });
    assert_has(host.try_act("import", both).await.unwrap_err(), "s: There is already a server");
    let variable = json!({ "name": "t", "target": "node", "secrets": { "KEY": "${PATH}" } });
    assert_has(host.try_act("save", variable).await.unwrap_err(), "give the value itself");

    let secrets = async || host.world.runtime().secrets(&*host.world.owner().await).await.unwrap().secrets.len();
    assert_eq!(secrets().await, 3);
    assert_eq!(host.act("remove", json!({ "name": "s" })).await["servers"], json!([]));
    assert_eq!(secrets().await, 0);
}

#[tokio::test]
async fn the_file_is_followed_and_a_broken_edit_changes_nothing() {
    let host = Host::new().await;
    let save = |text: String| std::fs::write(host.files.path().join("mcp.json"), text).unwrap();
    let mut server = own_server("older");
    server["env"] = json!({ "KEY": "${env:CARGO_PKG_DESCRIPTION}" });
    let nosy = json!({ "command": "node", "env": { "KEY": "${ANTIPHON_OWNER_TOKEN}" } });
    save(json!({ "mcpServers": { "s": server, "nosy": nosy } }).to_string());
    host.offers("s__echo", |_| true).await;
    assert_eq!(host.chat().await.call("s__echo", json!({ "text": env!("CARGO_PKG_DESCRIPTION") })).await, "[secret]");
    assert_has(host.failure("nosy").await, "never handed to a server");
    assert_has(host.try_act("remove", json!({ "name": "s" })).await.unwrap_err(), "in the file");

    let pid = host.seen().await["pid"].clone();
    save("{\n  \"mcpServers\": {,".to_owned());
    assert_has(&host.act("list", json!({})).await["fileError"], "line 2");
    assert_eq!(host.seen().await["pid"], pid);

    save(String::new());
    super::ended(pid).await;
    assert!(host.world.runtime().plugin_tools().is_empty());
}

#[tokio::test]
async fn one_agent_can_have_servers_without_the_plugin() {
    let servers = McpServers::new("bot");
    let source = servers.clone();
    let world = World::with(move || {
        let source = source.clone();
        bot("bot").tools_from(move || source.tools())
    });
    let world = world.await;
    servers
        .set(world.runtime(), read_servers(json!({ "s": own_server("newer") }).to_string().as_bytes()).unwrap())
        .await;
    let use_it = async {
        eventually("its tools", async || servers.tools().pop()).await;
        world.chat("bot/one").await.call("s__echo", json!({ "text": "hi" })).await
    };
    tokio::select! {
        () = servers.run(world.runtime()) => unreachable!(),
        result = use_it => assert_eq!(result, "hi"),
    }
}

#[tokio::test]
async fn a_standing_grant_does_not_pass_to_another_server_of_the_same_name() {
    let host = Host::with(own_server("older")).await;
    let chat = host.chat().await;
    chat.respond(&chat.ask("s__write", json!({})).await, json!({ "value": "always" })).await;
    assert_eq!(chat.call("s__write", json!({})).await, "written");
    host.act("remove", json!({ "name": "s" })).await;
    host.import("s", own_server("newer")).await;
    host.connected("s").await;
    assert_eq!(chat.ask("s__write", json!({})).await["segments"][0]["kind"], "permission");
}

#[tokio::test]
async fn keys_in_arguments_stay_out_of_errors_and_settings_stay_sendable() {
    let host = Host::new().await;
    let echo = "console.error('got', process.argv.slice(1).join(' ')); process.exit(1)";
    let args = [
        "-e",
        echo,
        "--",
        "postgres://app:canary-one@db/x",
        "--api-key=canary-two",
        "--token",
        "canary-three",
        "plainly",
    ];
    let env = json!({ "PROXY_BYPASS": "db.internal", "SORT_KEY": "created_at", "DB_PASS": "S3cret-words" });
    host.import("s", json!({ "command": "node", "args": args, "env": env })).await;
    assert_has(host.failure("s").await, "got [secret] --api-key=[secret] --token [secret] plainly");

    let chat = host.chat().await;
    assert_has(text(&chat.say("sort db.internal by created_at").await), "heard");
    assert!(chat.try_send("S3cret-words", json!({})).await.is_err());
}
