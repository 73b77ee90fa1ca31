//! The MCP client, against the reference server and a server of our own that also misbehaves.

mod everything;
mod failures;
mod http;
mod json;
mod questions;
mod settings;
#[path = "../../../../runtime/tests/runtime/harness.rs"]
#[expect(dead_code, reason = "the runtime's own tests use the rest")]
mod world;

use std::path::{Path, PathBuf};

use antiphon_agent::mcp::McpPlugin;
use antiphon_runtime::{Agent, Called, Ctx, Error, Outcome, Verdict};
use serde_json::{Value, json};
use tempfile::TempDir;

use self::world::{Chat, World, eventually, question, text};

const CANARY: &str = "canary-7f3a9c1e5b";

fn in_web(path: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../web").join(path);
    assert!(path.exists(), "{} is missing. Run `npm ci` in web/.", path.display());
    path
}

/// Our own server over stdio, in the `older` or the `newer` revision.
fn own_server(revision: &str) -> Value {
    json!({ "command": "node", "args": [in_web("tests/mcp/server.mjs"), revision], "env": { "KEY": CANARY } })
}

/// Stands for a model: `call TOOL ARGUMENTS` calls a tool, and it repeats whatever it is told.
fn bot(name: &str) -> Agent {
    Agent::new(name).on_wake(async |ctx: Ctx| -> Outcome {
        if let Some(decision) = ctx.decision() {
            let is_same_call = ctx.state::<String>("asked").await?.as_ref() == Some(&decision.key);
            ctx.reply(match &decision.verdict {
                _ if !is_same_call => "the result of another call".to_owned(),
                Verdict::Done(output) => format!("later: {}", output.as_str().unwrap()),
                Verdict::Failed(reason) => format!("later failed: {reason}"),
                Verdict::Denied => "denied".to_owned(),
            });
        } else if let Some(input) = ctx.input() {
            let ["call", tool, arguments] = input.source.splitn(3, ' ').collect::<Vec<_>>()[..] else {
                ctx.reply(format!("heard: {}", input.source));
                return Ok(());
            };
            match ctx.call_tool(tool, serde_json::from_str::<Value>(arguments)?).await {
                Ok(Called::Done(output)) => ctx.reply(output.as_str().unwrap()),
                Ok(Called::Asked(key)) => ctx.set_state("asked", key),
                Err(failure) => ctx.reply(format!("failed: {failure}")),
            }
        }
        Ok(())
    })
}

/// A runtime with the plugin, the agent `bot`, which takes plugins, and `plain`, which does not.
struct Host {
    world: World,
    files: TempDir,
}

impl Host {
    async fn new() -> Self {
        let files = TempDir::new().unwrap();
        let folder = files.path().to_owned();
        let world = World::new(move |builder| {
            let builder =
                builder.secret_key_file(folder.join("key")).plugin(McpPlugin::new(Some(folder.join("mcp.json"))));
            builder.agent(bot("bot").with_plugins().command("wipe", wipe)).agent(bot("plain"))
        });
        Self { world: world.await, files }
    }

    /// With this one server, named `s`, connected.
    async fn with(server: Value) -> Self {
        let host = Self::new().await;
        host.import("s", server).await;
        host.connected("s").await;
        host
    }

    async fn try_act(&self, action: &str, input: Value) -> Result<Value, Error> {
        self.world.runtime().plugin_action(&*self.world.owner().await, "mcp", action, input).await
    }

    async fn act(&self, action: &str, input: Value) -> Value {
        self.try_act(action, input).await.unwrap()
    }

    async fn import(&self, name: &str, server: Value) -> Value {
        self.act("import", json!({ "json": json!({ "mcpServers": { name: server } }).to_string() })).await
    }

    /// The server as the card shows it, once `ready` holds.
    async fn once(&self, name: &str, ready: impl Fn(&Value) -> bool) -> Value {
        let mut last = Value::Null;
        for _ in 0..1500 {
            last = self.act("list", json!({})).await;
            if let Some(found) = last["servers"].as_array().unwrap().iter().find(|it| it["name"] == name && ready(it)) {
                return found.clone();
            }
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
        panic!("{name} never got there: {last:#}");
    }

    async fn connected(&self, name: &str) -> Value {
        let server = self.once(name, |it| it["status"]["level"] == "ok").await;
        self.offers(server["tools"].as_array().unwrap().last().unwrap().as_str().unwrap(), |_| true).await;
        server
    }

    async fn failure(&self, name: &str) -> String {
        self.once(name, |it| it["status"]["level"] == "error").await["status"]["message"].as_str().unwrap().to_owned()
    }

    async fn offers(&self, name: &str, ready: impl Fn(&dyn antiphon_runtime::Tool) -> bool) {
        let tools = || self.world.runtime().plugin_tools();
        eventually(name, async || tools().iter().any(|it| it.spec().name == name && ready(&**it)).then_some(())).await;
    }

    async fn chat(&self) -> Chat<'_> {
        self.world.chat("bot/one").await
    }

    /// What our own server has seen.
    async fn seen(&self) -> Value {
        serde_json::from_str(&self.world.chat("bot/seen").await.call("s__seen", json!({})).await).unwrap()
    }

    fn assert_not_stored(&self, secret: &str) {
        for file in std::fs::read_dir(self.world.folder.path()).unwrap() {
            let path = file.unwrap().path();
            assert!(!String::from_utf8_lossy(&std::fs::read(&path).unwrap()).contains(secret), "{}", path.display());
        }
    }
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Wipe {}

async fn wipe(ctx: Ctx, _: Wipe) -> Outcome {
    ctx.reply("wiped");
    Ok(())
}

impl Chat<'_> {
    async fn call(&self, tool: &str, arguments: Value) -> String {
        text(&self.ask(tool, arguments).await)
    }

    async fn ask(&self, tool: &str, arguments: Value) -> Value {
        self.say(&format!("call {tool} {arguments}")).await
    }

    /// Answers the question in `reply`, and gives the next reply.
    async fn respond(&self, reply: &Value, submission: Value) -> Value {
        self.answer(&question(reply), submission).await.unwrap();
        self.last_reply().await
    }

    async fn until_reply(&self, start: &str) -> String {
        eventually(start, async || self.texts().await.pop().filter(|text| text.starts_with(start))).await
    }
}

#[track_caller]
fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

/// Waits until a process that a test started has ended.
async fn ended(pid: impl ToString) {
    let state = || std::process::Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap();
    for _ in 0..200 {
        if matches!(state().stdout.trim_ascii().first(), None | Some(b'Z')) {
            return;
        }
        tokio::time::sleep(std::time::Duration::from_millis(50)).await;
    }
    panic!("the process {} is still running", pid.to_string());
}
