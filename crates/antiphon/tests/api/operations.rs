//! Logs, metrics, readiness and `antiphon rotate-key`, through the real binary.

use antiphon_agent::scripted::{Script, ScriptedModel};
use antiphon_testbed::Cluster;
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{DATABASE, Reply, Server, antiphon, eventually};
use crate::model::configure;

#[tokio::test]
async fn logs_and_metrics_name_routes_and_hold_nothing_that_a_caller_wrote() {
    let server = Server::with(&[("ANTIPHON_LOG", "trace"), ("ANTIPHON_LOG_FORMAT", "json")]);
    let (api, model) = (&server.owner, ScriptedModel::start().await);
    configure(&server, json!({"baseUrl": model.url(), "model": "m", "apiKey": "private-key"})).await;
    model.then(Script::text("private-reply"));
    api.chat("assistant/a").await.say("private-message").await;
    api.get("/private-path?token=private-query").await;
    api.with_token(Some("private-token")).get("/api/entities/assistant/private-id").await;
    Reply::of(api.request(Method::from_bytes(b"PRIVATE").unwrap(), "/api/me")).await;
    let _live = api.request(Method::GET, "/api/live").send().await.unwrap();

    let metrics = api.get("/api/metrics").await.text;
    let value = |series: &str| {
        let found = metrics.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
        found.unwrap_or_else(|| panic!("no {series} in {metrics}")).parse::<f64>().unwrap()
    };
    let requests = "antiphon_http_request_duration_seconds_count";
    assert_eq!(
        value(&format!(r#"{requests}{{method="GET",route="/api/entities/{{type}}/{{id}}",status="401"}}"#)),
        1.0
    );
    assert_eq!(value(r#"antiphon_wake_duration_seconds_count{outcome="done"}"#), 2.0);
    assert_eq!(value(r#"antiphon_model_call_duration_seconds_count{outcome="ok"}"#), model.requests().len() as f64);
    assert_eq!((value("antiphon_live_readers"), value("antiphon_queue_depth")), (1.0, 0.0));
    assert!(value(r#"antiphon_model_tokens_total{kind="input"}"#) > 0.0);
    assert!(value("antiphon_store_batch_commits_sum") >= 4.0 && value("process_resident_memory_bytes") > 1e6);

    let log = std::fs::read_to_string(server.home.path().join("log")).unwrap();
    let events: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let sent = events.iter().find(|event| event["route"] == "/api/entities/{type}/{id}/send").unwrap();
    assert!(sent["method"] == "POST" && sent["status"].is_u64() && sent["duration_ms"].is_number());
    assert!(events.iter().any(|event| event["entity"] == "assistant/a" && event["outcome"] == "done"));
    assert_eq!(log.lines().chain(metrics.lines()).find(|line| line.to_lowercase().contains("private")), None);
}

#[tokio::test]
async fn a_process_is_ready_only_while_its_store_can_be_written() {
    let (cluster, url) = (Cluster::shared(), Cluster::shared().new_database());
    let server = Server::with(&[(DATABASE, &url)]);
    let nobody = server.owner.with_token(None);
    let becomes = async |status| {
        let probe = async || Reply::of(nobody.request(Method::GET, "/ready").header("host", "balancer")).await.status;
        eventually("readiness to change", async || (probe().await == status).then_some(())).await;
    };
    becomes(200).await;
    cluster.sql(&url, "alter table antiphon.records add constraint refusing check (false) not valid");
    becomes(503).await;
    assert_eq!(nobody.get("/health").await.status, 200);
    assert!(server.owner.get("/api/metrics").await.text.contains("antiphon_store_batch_failures_total 1"));
    cluster.sql(&url, "alter table antiphon.records drop constraint refusing");
    becomes(200).await;
}

#[tokio::test]
async fn the_key_file_is_rotated_by_one_command() {
    let mut server = Server::start();
    server.owner.post("/api/secrets", json!({"name": "mail", "value": "canary-rotated"})).await.ok();
    let key = |server: &Server| std::fs::read_to_string(server.home.path().join("data/secret.key")).unwrap();
    let rotate = |server: &Server| {
        let database = server.database().map(|url| (DATABASE, url));
        antiphon(&server.home).args(["rotate-key", "--data", "data"]).envs(database).output().unwrap()
    };
    let old = key(&server);
    assert!(!rotate(&server).status.success(), "the running server lacks the new key");
    server.kill();
    server.database().inspect(|url| Cluster::shared().bury_nodes(url));
    let done = rotate(&server);
    assert!(String::from_utf8_lossy(&done.stdout).contains("moved 1."), "{done:?}");
    assert!(key(&server).len() == old.len() && server.files_holding(old.trim()).is_empty());
    server.restart();
    let pasted = server.owner.chat("assistant/a").await.send("it is canary-rotated").await;
    assert!(pasted.status == 422 && pasted.text.contains("mail"), "it still knows the value: {pasted:?}");
}
