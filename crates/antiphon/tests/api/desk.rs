//! The real binary with a scripted model, and a git repository to make its workspace.

use std::path::{Path, PathBuf};

use antiphon_agent::scripted::{Script, ScriptedModel};
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Api, Chat, Server, eventually};

pub(crate) struct Desk {
    pub(crate) server: Server,
    pub(crate) model: ScriptedModel,
    pub(crate) chat: Chat,
}

impl Desk {
    pub(crate) async fn without_model() -> Self {
        let server = Server::with(&[("PATH", &std::env::var("PATH").unwrap())]);
        Self { model: ScriptedModel::start().await, chat: server.owner.chat("assistant/a").await, server }
    }

    pub(crate) async fn start() -> Self {
        let desk = Self::without_model().await;
        desk.model.otherwise(|_| Script::text("OK"));
        desk.configure("model", json!({ "baseUrl": desk.model.url(), "model": "scripted" })).await;
        desk
    }

    pub(crate) async fn configure(&self, plugin: &str, config: Value) {
        self.server.owner.call(Method::PUT, &format!("/api/plugins/{plugin}"), json!({ "config": config })).await.ok();
    }

    /// A place in the server's home folder.
    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.server.home.path().join(path)
    }

    pub(crate) fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::fs::write(self.path(path), content).unwrap();
    }

    /// Commits whatever `~/shop` holds to `main`, and makes it the workspace.
    pub(crate) async fn open_shop(&self) {
        self.write("shop/README.md", "A shop\n");
        for command in ["init -b main", "add .", "commit -m Begin"] {
            git(&self.path("shop"), command);
        }
        self.configure("workspace", json!({ "folder": "~/shop" })).await;
    }

    /// The text of the last request's messages.
    pub(crate) fn prompt(&self) -> String {
        let messages = self.model.requests().pop().unwrap()["messages"].take();
        let content = |it: &Value| it["content"].as_str().map_or_else(|| it["content"].to_string(), str::to_owned);
        messages.as_array().unwrap().iter().map(content).collect::<Vec<_>>().join("\n")
    }

    /// Sends `source` with a node for each of the references, which are in its order.
    pub(crate) async fn say_with(chat: &Chat, source: &str, references: &[(&str, Value)]) -> Value {
        let mut nodes = json!(antiphon::protocol::composer::parse_commands(source)).as_array().unwrap().clone();
        let mut end = 0;
        for (raw, fields) in references {
            let start = end + source[end..].find(raw).unwrap();
            end = start + raw.len();
            nodes.push(fields.clone());
            let node = nodes.last_mut().unwrap();
            (node["start"], node["end"], node["raw"]) = (start.into(), end.into(), (*raw).into());
        }
        let message = json!({ "type": "composer_input", "payload": { "source": source, "nodes": nodes } });
        chat.reply_to(chat.post("/send", message).await).await
    }

    pub(crate) async fn command(&self, name: &str) -> Value {
        eventually(name, async || self.chat.rows("slashCommands").await.into_iter().find(|row| row["name"] == name))
            .await
    }

    pub(crate) async fn guest(&self) -> Api {
        let request = json!({ "externalId": "1", "name": "Gus", "agents": ["assistant"] });
        self.server.owner.with_token(self.server.owner.post("/api/embed-tokens", request).await.ok()["token"].as_str())
    }
}

#[track_caller]
pub(crate) fn git(folder: &Path, command: &str) -> String {
    let mut git = std::process::Command::new("git");
    git.current_dir(folder).env("GIT_CONFIG_GLOBAL", folder.join("none")).env_remove("GIT_DIR");
    let output = git
        .args(["-c", "user.name=Ada", "-c", "user.email=ada@example.com"])
        .args(command.split(' '))
        .output()
        .unwrap();
    assert!(output.status.success(), "git {command}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
