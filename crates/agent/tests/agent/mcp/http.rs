//! Streamable HTTP, with keys and with OAuth.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use super::{CANARY, Host, assert_has, eventually, in_web, text};

struct Remote {
    base: String,
    http: reqwest::Client,
    _child: Child,
}

impl Remote {
    async fn start(args: &[&str]) -> Self {
        let mut command = Command::new("node");
        command.arg(in_web("tests/mcp/server.mjs")).args(args).env("KEY", CANARY);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        let base = BufReader::new(child.stdout.as_mut().unwrap()).lines().next_line().await.unwrap().unwrap();
        let http = antiphon_http::client_for(&base.parse().unwrap()).unwrap();
        Self { base, http, _child: child }
    }

    fn url(&self, path: &str) -> String {
        format!("{}{path}", self.base)
    }

    async fn get(&self, path: &str) -> Value {
        self.http.get(self.url(path)).send().await.unwrap().json().await.unwrap()
    }

    /// Does what a browser would, and gives the address that it comes back to.
    async fn visit(&self, host: &Host) -> String {
        let begun = host.act("sign-in", json!({ "name": "s", "redirect": self.url("/settings/mcp") })).await;
        let page = self.http.get(begun["url"].as_str().unwrap()).send().await.unwrap();
        page.headers()["location"].to_str().unwrap().to_owned()
    }
}

#[tokio::test]
async fn both_revisions_call_ask_and_cancel() {
    for revision in ["older", "newer"] {
        let remote = Remote::start(&[revision, "http"]).await;
        let headers = json!({ "Authorization": format!("Bearer {CANARY}") });
        let host = Host::with(json!({ "type": "http", "url": remote.url("/mcp"), "headers": headers })).await;
        let chat = host.chat().await;
        assert_has(host.seen().await["requests"].clone(), r#""token":"[secret]""#);
        let asked = chat.ask("s__ask", json!({})).await;
        assert_has(text(&chat.respond(&asked, json!({ "values": { "city": "Oslo" } })).await), r#"{"city":"Oslo"}"#);
        chat.call("s__grow", json!({})).await;
        host.offers("s__extra", |_| true).await;

        chat.send("call s__hang {}").await;
        eventually("the call", async || remote.get("/seen").await["calls"].to_string().contains("hang").then_some(()))
            .await;
        chat.runtime.interrupt(&chat.who, &chat.address).await.unwrap();
        eventually("the cancellation", async || (remote.get("/seen").await["cancelled"] != 0).then_some(())).await;
        host.assert_not_stored(CANARY);
    }
}

#[tokio::test]
async fn a_header_stays_with_its_origin() {
    let (remote, other) = (Remote::start(&["older", "http"]).await, Remote::start(&["older", "http"]).await);
    let host = Host::new().await;
    let draft = |url: String, key: &str, replace| json!({ "name": "s", "target": url, "secrets": { "Authorization": key }, "replace": replace });
    host.act("save", draft(remote.url("/moved"), &format!("Bearer {CANARY}"), false)).await;
    assert_has(host.failure("s").await, "redirects");
    assert!(!remote.get("/seen").await["requests"].to_string().contains("/mcp"));

    host.act("save", draft(remote.url("/mcp"), "", true)).await;
    host.connected("s").await;
    assert_has(host.try_act("save", draft(other.url("/mcp"), "", true)).await.unwrap_err(), "for another address");
    host.act("save", draft(other.url("/mcp"), "Bearer wrong-key", true)).await;
    assert_has(host.failure("s").await, "Check the key");
    assert!(!other.get("/seen").await.to_string().contains(CANARY));
}

#[tokio::test]
async fn a_sign_in_survives_restarts_and_renews_itself() {
    let remote = Remote::start(&["newer", "http", "oauth"]).await;
    let mut host = Host::new().await;
    host.import("s", json!({ "url": remote.url("/mcp") })).await;
    host.once("s", |it| it["needsSignIn"] == true).await;

    let returned = remote.visit(&host).await;
    host.world.restart().await;
    let forged = json!({ "url": returned.replace("state=", "state=x") });
    assert_has(host.try_act("finish-sign-in", forged).await.unwrap_err(), "not a sign-in that was begun here");
    host.act("finish-sign-in", json!({ "url": returned })).await;
    assert!(host.try_act("finish-sign-in", json!({ "url": returned })).await.is_err());
    assert_eq!(host.connected("s").await["signedIn"], true);

    host.world.restart().await;
    remote.get("/forget?what=access").await;
    assert_ne!(host.seen().await["refreshes"], 0);
    host.act("sign-out", json!({ "name": "s" })).await;
    host.once("s", |it| it["needsSignIn"] == true && it["signedIn"] == false).await;

    host.act("finish-sign-in", json!({ "url": remote.visit(&host).await })).await;
    host.connected("s").await;
    remote.get("/forget?what=access").await;
    remote.get("/forget?what=refresh").await;
    assert_has(host.chat().await.call("s__echo", json!({ "text": "hi" })).await, "needs the owner to sign in");
    host.once("s", |it| it["needsSignIn"] == true).await;
    let requests = remote.get("/seen").await["requests"].take();
    let latest = requests.as_array().unwrap().iter().rev().find_map(|it| it["token"].as_str()).unwrap();
    host.assert_not_stored(latest);
}
