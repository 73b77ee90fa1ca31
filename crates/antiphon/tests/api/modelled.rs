//! A server in this process, whose model is scripted.

use antiphon::prelude::*;
use antiphon::protocol::limits::Limits;
use antiphon_agent::scripted::ScriptedModel;
use antiphon_runtime::Runtime;
use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{Api, Chat, OWNER_TOKEN, eventually};

pub(crate) const PROVIDERS: [&str; 2] = ["openai", "anthropic"];

pub(crate) struct Modelled {
    pub(crate) model: ScriptedModel,
    pub(crate) owner: Api,
    /// The owner's conversation with the first agent.
    pub(crate) chat: Chat,
    runtime: Runtime,
    _data: TempDir,
}

impl Modelled {
    pub(crate) async fn assistant(settings: Value) -> Self {
        Self::start(antiphon::assistant(), settings).await
    }

    pub(crate) async fn start(agent: Agent, settings: Value) -> Self {
        Self::serve(Antiphon::new().agent(agent), settings).await
    }

    pub(crate) async fn serve(server: Antiphon, settings: Value) -> Self {
        Self::limited(server, settings, Limits { model_steps: 12, ..Limits::default() }).await
    }

    pub(crate) async fn limited(server: Antiphon, mut settings: Value, limits: Limits) -> Self {
        let (data, model) = (TempDir::new().unwrap(), ScriptedModel::start().await);
        let mut config = antiphon::Config::new(data.path());
        (config.port, config.owner_token, config.limits) = (0, Some(OWNER_TOKEN.into()), limits);
        let listening = server.config(config).listen().await.unwrap();
        let owner = Api::new(&format!("http://{}", listening.address()), Some(OWNER_TOKEN));
        let runtime = listening.runtime().clone();
        tokio::spawn(listening.run());
        // What is learnt about a model is kept by its name and port, and ports are reused.
        settings["model"] = data.path().file_name().unwrap().to_str().into();
        settings["baseUrl"] = model.url().into();
        owner.call(Method::PUT, "/api/plugins/model", json!({ "config": settings })).await.ok();
        let agent = owner.get("/api/entity-types").await.ok()["entityTypes"][0]["name"].take();
        let chat = owner.chat(&format!("{}/a", agent.as_str().unwrap())).await;
        Self { model, owner, chat, runtime, _data: data }
    }

    /// The last request, as JSON text.
    pub(crate) fn sent(&self) -> String {
        self.model.requests().last().unwrap().to_string()
    }

    /// The names of the tools in the last request.
    pub(crate) fn tools(&self) -> Vec<String> {
        let tools = self.model.requests().pop().unwrap()["tools"].as_array().cloned().unwrap_or_default();
        tools.iter().map(|it| it["function"]["name"].as_str().or(it["name"].as_str()).unwrap().to_owned()).collect()
    }

    pub(crate) async fn called(&self, count: usize) {
        eventually("the model to be called", async || (self.model.requests().len() >= count).then_some(())).await;
    }

    pub(crate) async fn member(&self) -> Api {
        let invite = self.owner.post("/api/invites", json!({})).await.ok();
        let (_, token, _) = self.runtime.accept_invite(invite["token"].as_str().unwrap(), "Mia").await.unwrap();
        self.owner.with_token(Some(&token))
    }

    pub(crate) async fn guest(&self, agent: &str) -> Api {
        let issued = self.owner.post("/api/embed-tokens", json!({"externalId": "1", "name": "Gus", "agents": [agent]}));
        self.owner.with_token(issued.await.ok()["token"].as_str())
    }
}

/// The first segment of this kind.
#[track_caller]
pub(crate) fn widget<'a>(reply: &'a Value, kind: &str) -> &'a Value {
    let found = reply["segments"].as_array().unwrap().iter().find(|segment| segment["kind"] == kind);
    found.unwrap_or_else(|| panic!("no {kind} in {reply}"))
}

/// The first reply that has a widget of this kind.
pub(crate) async fn reply_with(chat: &Chat, kind: &str) -> Value {
    let has = |reply: &Value| reply["segments"].as_array().unwrap().iter().any(|segment| segment["kind"] == kind);
    eventually(kind, async || chat.rows("messages").await.into_iter().rfind(has)).await
}
