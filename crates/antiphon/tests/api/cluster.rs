//! Several real processes on one PostgreSQL database. The fault harness covers what happens when they die.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use antiphon_testbed::Cluster;
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Api, Chat, DATABASE, Reply, Server, antiphon, eventually};

const MCP_SERVER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../web/tests/mcp/server.mjs");

fn join(database: &str) -> Server {
    let (key, path) = ("ab".repeat(32), std::env::var("PATH").unwrap());
    Server::with(&[(DATABASE, database), ("ANTIPHON_SECRET_KEY", &key), ("PATH", &path)])
}

/// Processes that start at the same moment on an empty database.
fn start_together<const N: usize>() -> [Server; N] {
    let database = Cluster::shared().new_database();
    std::thread::scope(|scope| [(); N].map(|()| scope.spawn(|| join(&database))).map(|it| it.join().unwrap()))
}

async fn until_status(api: &Api, path: &str, status: u16) {
    eventually(&format!("{status} from {path}"), async || (api.get(path).await.status == status).then_some(())).await;
}

async fn until_offered(api: &Api, command: &str, offered: bool) {
    let is_offered = async || api.get("/api/entity-types").await.text.contains(command);
    eventually(command, async || (is_offered().await == offered).then_some(())).await;
}

async fn mcp(api: &Api, action: &str, input: Value) -> Value {
    api.post(&format!("/api/plugins/mcp/actions/{action}"), input).await.ok()
}

async fn add_mcp_server(api: &Api, server: Value) {
    mcp(api, "import", json!({ "json": json!({ "mcpServers": { "s": server } }).to_string() })).await;
}

async fn until_mcp(api: &Api, pointer: &str, value: Value) {
    let is_so = async || mcp(api, "list", json!({})).await["servers"][0].pointer(pointer) == Some(&value);
    eventually(pointer, async || is_so().await.then_some(())).await;
}

#[tokio::test]
async fn what_one_process_changes_reaches_the_others() {
    let servers @ [a, b, c] = &start_together();
    let nobody = |server: &Server| server.owner.with_token(None);

    // Each printed link works everywhere, although the other processes started after it.
    let mut cookie = String::new();
    for (printer, taker) in [(a, b), (b, c), (c, a)] {
        let token = printer.link.split("#token=").nth(1).unwrap();
        let signed_in = nobody(taker).post("/api/session", json!({ "token": token })).await;
        assert_eq!(signed_in.status, 200, "{signed_in:?}");
        cookie = signed_in.header("set-cookie").split(';').next().unwrap().to_owned();
    }

    // Each has the credentials in its cache by the time that they end.
    let token = a.owner.post("/api/tokens", json!({ "name": "script" })).await.ok();
    let (member, member_id) = crate::people::join(&b.owner, "Mo", "member").await;
    let callers = |server: &Server| {
        let mut theirs = member.clone();
        theirs.base.clone_from(&server.owner.base);
        [server.owner.with_token(cookie.split('=').nth(1)), server.owner.with_token(token["token"].as_str()), theirs]
    };
    for caller in servers.iter().flat_map(callers) {
        caller.get("/api/me").await.ok();
    }
    Reply::of(nobody(a).request(Method::DELETE, "/api/session").header("cookie", &cookie)).await.ok();
    b.owner.call(Method::DELETE, &format!("/api/tokens/{}", token["id"].as_str().unwrap()), json!({})).await.ok();
    c.owner.call(Method::DELETE, &format!("/api/people/{member_id}"), json!({})).await.ok();
    for caller in servers.iter().flat_map(callers) {
        until_status(&caller, "/api/me", 401).await;
    }

    // The database holds no secret yet, and still knows its key.
    let home = tempfile::TempDir::new().unwrap();
    let mut stranger = antiphon(&home);
    stranger
        .args(["serve", "--port", "0"])
        .env(DATABASE, a.database().unwrap())
        .env("ANTIPHON_SECRET_KEY", "cd".repeat(32));
    let mut stranger = stranger.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let greeted = BufReader::new(stranger.stdout.take().unwrap()).lines().next().is_some();
    stranger.kill().unwrap();
    let refusal = String::from_utf8(stranger.wait_with_output().unwrap().stderr).unwrap();
    assert!(!greeted && refusal.contains("key"), "{refusal}");

    let upload = Reply::of(a.owner.request(Method::POST, "/api/uploads?name=a.txt").body("hello")).await.ok();
    assert_eq!(b.owner.get(&format!("/api/uploads/{}", upload["id"].as_str().unwrap())).await.text, "hello");

    // A setting brings a command, and another takes it away.
    add_mcp_server(&a.owner, json!({ "command": "node", "args": [MCP_SERVER, "newer"] })).await;
    for server in servers {
        until_offered(&server.owner, "s-plan-trip", true).await;
    }
    b.owner.call(Method::PUT, "/api/plugins/mcp", json!({ "enabled": false, "config": {} })).await.ok();
    for server in servers {
        until_offered(&server.owner, "s-plan-trip", false).await;
    }
}

#[tokio::test]
async fn a_process_that_slept_through_a_key_rotation_takes_no_secret_and_stops() {
    let [mut sleeper] = start_together();
    let database = sleeper.database().unwrap().to_owned();
    sleeper.owner.post("/api/secrets", json!({ "name": "mail", "value": "canary-rotated" })).await.ok();
    let chat = sleeper.owner.chat("assistant/a").await;
    sleeper.signal("STOP");
    Cluster::shared().bury_nodes(&database);
    let keys = [(DATABASE, &*database), ("ANTIPHON_SECRET_KEY", &format!("{},{}", "ab".repeat(32), "cd".repeat(32)))];
    assert!(antiphon(&sleeper.home).arg("rotate-key").envs(keys).output().unwrap().status.success());
    sleeper.signal("CONT");

    let pasted = json!({ "type": "composer_input", "payload": { "source": "it is canary-rotated" } });
    let sent = sleeper.owner.request(Method::POST, &format!("{}/send", chat.path)).json(&pasted).send().await;
    assert!(!sent.is_ok_and(|reply| reply.status().is_success()));
    assert_eq!(sleeper.exit().await.code(), Some(1));
}

/// Waits until the prompt that the MCP server made of the answer is in the conversation.
async fn until_planned(chat: &Chat, city: &str) {
    let planned = async || json!(chat.rows("inbox").await).to_string().contains(&format!("plan {city}")).then_some(());
    eventually(city, planned).await;
}

#[tokio::test]
async fn a_form_that_an_older_mcp_server_waits_for_is_answered_through_any_process() {
    let [mut holder, other] = start_together();
    let database = holder.database().unwrap().to_owned();
    add_mcp_server(&holder.owner, json!({ "command": "node", "args": [MCP_SERVER, "older"] })).await;
    for server in [&holder, &other] {
        until_offered(&server.owner, "s-plan-trip", true).await;
    }
    let answered = holder.owner.chat("assistant/answered").await.say("/s-plan-trip").await;
    let lost = holder.owner.chat("assistant/lost").await.say("/s-plan-trip").await;
    assert_eq!(lost["segments"][0]["kind"], "form");

    let newcomer = join(&database);
    until_mcp(&newcomer.owner, "/status/level", json!("ok")).await;
    let chat = newcomer.owner.chat("assistant/answered").await;
    chat.answer(&answered, json!({ "values": { "city": "Oslo" } })).await.ok();
    until_planned(&chat, "Oslo").await;
    let relays = "select count(*) from antiphon.records where encode(key, 'escape') like 'mcp/s/held/%'";
    eventually("the relay to go", async || (Cluster::shared().sql(&database, relays) == "0\n").then_some(())).await;

    let chat = other.owner.chat("assistant/lost").await;
    assert_eq!(chat.rows("interactions").await[0]["status"], "open");
    holder.kill();
    Cluster::shared().sql(&database, "update antiphon.nodes set seen_at = seen_at - interval '4 seconds'");
    chat.reply_saying("expired, so the call did not finish").await;
}

/// The test MCP server over HTTP. It ends when its input closes.
struct Provider(Child);

impl Drop for Provider {
    fn drop(&mut self) {
        let _ = self.0.wait();
    }
}

#[tokio::test]
async fn two_processes_renew_an_mcp_sign_in_one_after_the_other() {
    let mut node = Command::new("node");
    node.args([MCP_SERVER, "newer", "http", "oauth"]).env("SLOW_RENEWAL", "1");
    let mut provider = Provider(node.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
    let base = BufReader::new(provider.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let (remote, [a, b]) = (Api::new(&base, None), start_together());
    add_mcp_server(&a.owner, json!({ "url": format!("{base}/mcp") })).await;
    until_mcp(&a.owner, "/needsSignIn", json!(true)).await;
    let begun = mcp(&a.owner, "sign-in", json!({ "name": "s", "redirect": format!("{base}/back") })).await;
    let page = remote.get(begun["url"].as_str().unwrap().strip_prefix(&base).unwrap()).await;
    mcp(&b.owner, "finish-sign-in", json!({ "url": page.header("location") })).await;
    for server in [&a, &b] {
        until_mcp(&server.owner, "/status/level", json!("ok")).await;
        until_offered(&server.owner, "s-plan-trip", true).await;
    }

    let chats = [a.owner.chat("assistant/a").await, b.owner.chat("assistant/b").await];
    remote.get("/forget?what=access").await;
    for reply in futures_util::future::join_all(chats.iter().map(|chat| chat.say("/s-plan-trip"))).await {
        assert_eq!(reply["segments"][0]["kind"], "form", "{reply}");
    }
    let seen = remote.get("/seen").await.json;
    assert!(seen["refreshes"] != 0 && seen["refusals"] == 0, "{seen}");
}
