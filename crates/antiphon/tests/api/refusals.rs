//! Bad input gets a 4xx that names the cause, and changes nothing.

use reqwest::Method;
use serde_json::json;

use crate::harness::{Reply, Server};

#[tokio::test]
async fn bad_sends_name_their_cause_and_leave_the_log_as_it_was() {
    let server = Server::start();
    let chat = server.owner.chat("playground/a").await;
    chat.say("hello").await;
    let log = chat.get("/events").await.text;

    let input = |payload: &str| format!(r#"{{"type":"composer_input","payload":{payload}}}"#);
    let half_an_emoji = r#"{"source":"🍵 /go","nodes":[{"kind":"text","start":1,"end":2,"raw":"x"}]}"#;
    for (body, status, cause) in [
        ("{\"type\":".to_owned(), 400, "not valid JSON"),
        (input(r#"{"source":"\ud83c"}"#), 400, "surrogate"),
        (input(&format!("{}{}", "[".repeat(200), "]".repeat(200))), 400, "128"),
        ("{}".to_owned(), 422, "type"),
        ("[]".to_owned(), 422, "must be a JSON object"),
        (format!("\u{feff}{}", input(r#"{"source":1}"#)), 422, "/source"),
        (r#"{"type":"composer_input","payload":{"source":""},"mode":"soon"}"#.to_owned(), 422, "/mode"),
        (r#"{"type":"composer_input","payload":{"source":""},"key":""}"#.to_owned(), 422, "/key"),
        (r#"{"type":"composer_input","payload":{"source":""},"from":"mia"}"#.to_owned(), 403, "from"),
        (r#"{"type":"telegram","payload":{}}"#.to_owned(), 422, "telegram"),
        (input(r#"{"source":"abc","nodes":[{"kind":"text","start":0,"end":2,"raw":"ax"}]}"#), 422, "/nodes/0/raw"),
        (input(half_an_emoji), 422, "surrogate"),
        (input(&json!({ "source": "x".repeat((1 << 20) + 1) }).to_string()), 422, "1048576"),
        (input(&json!({ "source": "x".repeat(20 << 20) }).to_string()), 413, "limits.body_bytes"),
        (input(&format!(r#"{{"source":"\\","more":[{}0]}}"#, "0,".repeat(1 << 18))), 413, "262144 JSON values"),
        (json!({"type": "[,\"{".repeat(1 << 18), "payload": {}}).to_string(), 422, "takes no message of type"),
    ] {
        let reply = Reply::of(chat.api.request(Method::POST, &format!("{}/send", chat.path)).body(body)).await;
        assert_eq!(reply.status, status, "{}", reply.text);
        assert!(reply.json["error"]["message"].as_str().unwrap().contains(cause), "{cause} in {}", reply.text);
        assert!(reply.text.len() < 10_000, "a refusal stays small");
    }
    let padded =
        async |bytes| chat.api.request(Method::GET, "/api/me").header("x-padding", "a".repeat(bytes)).send().await;
    assert_eq!(padded(63 << 10).await.unwrap().status(), 200);
    assert_eq!(padded(64 << 10).await.unwrap().status(), 431);
    assert_eq!(chat.get("/events").await.text, log);
}

#[tokio::test]
async fn bad_paths_and_queries_are_refused_in_the_same_shape() {
    let server = Server::start();
    server.owner.chat("playground/a").await;
    for (method, path, status, code) in [
        (Method::PUT, "/api/entities/playground/a", 409, "already_exists"),
        (Method::PUT, "/api/entities/oracle/a", 404, "unknown_entity_type"),
        (Method::PUT, "/api/entities/playground/a%2Fb", 422, "invalid"),
        (Method::GET, "/api/entities/playground/%ff", 400, "malformed_path"),
        (Method::GET, "/api/entities/playground/b", 404, "not_found"),
        (Method::GET, "/api/entities/playground/a/collections/state", 404, "not_found"),
        (Method::GET, "/api/entities/playground/a/collections/inbox?limit=0", 400, "malformed_query"),
        (Method::GET, "/api/entities/playground/a/collections/inbox?before=x", 400, "malformed_query"),
        (Method::GET, "/api/entities/playground/a/events?offset=7", 400, "malformed_offset"),
        (Method::GET, "/api/entities/playground/a/events?live=yes", 400, "malformed_query"),
        (Method::DELETE, "/api/entities/playground/a/inbox/k", 404, "not_found"),
        (Method::POST, "/api/entities/playground/a/interactions/k/answer", 404, "not_found"),
        (Method::GET, "/api/entities/playground/a/send", 405, "method_not_allowed"),
        (Method::GET, "/api/nothing", 404, "not_found"),
    ] {
        let reply = Reply::of(server.owner.request(method, path)).await;
        assert_eq!((reply.status, &reply.json["error"]["code"]), (status, &json!(code)), "{path}");
    }
}

#[tokio::test]
async fn other_websites_and_strangers_get_nothing() {
    let server = Server::with(&[("ANTIPHON_PUBLIC_URL", "https://chat.example.com")]);
    let nobody = server.owner.with_token(None);
    assert_eq!(nobody.get("/health").await.status, 200);
    assert_eq!(nobody.get("/api/entities").await.status, 401);
    assert_eq!(nobody.with_token(Some("guess")).get("/api/entities").await.status, 401);
    for (header, value, status) in [
        ("host", "rebound.example.com", 403),
        ("host", "localhost.example.com", 403),
        ("host", "localhost:1234", 200),
        ("host", "chat.example.com", 200),
        ("origin", "https://other.example.com", 403),
        ("origin", "http://127.0.0.1:1", 403),
        ("origin", "null", 403),
        ("origin", "https://chat.example.com", 200),
        ("origin", &nobody.base, 200),
    ] {
        let reply = Reply::of(server.owner.request(Method::GET, "/api/entities").header(header, value)).await;
        assert_eq!(reply.status, status, "{header}: {value}");
    }
    let page = nobody.get("/c/assistant/a").await;
    let policy = page.header("content-security-policy");
    assert!(
        page.text.contains("<script") && policy.contains("script-src 'self';") && !policy.contains("unsafe"),
        "{policy}"
    );
}

#[tokio::test]
async fn the_printed_link_gives_a_session_that_outlives_a_restart_but_not_a_sign_out() {
    let mut server = Server::start();
    let token = server.link.split_once("#token=").unwrap().1.to_owned();
    let signed_in = server.owner.with_token(None).post("/api/session", json!({ "token": token })).await;
    let set_cookie = signed_in.header("set-cookie").to_owned();
    assert!(set_cookie.contains("HttpOnly") && set_cookie.contains("SameSite=Strict"), "{set_cookie}");
    let cookie = set_cookie.split(';').next().unwrap();

    server.restart();
    let nobody = server.owner.with_token(None);
    let with_cookie =
        async |method: Method, path: &str| Reply::of(nobody.request(method, path).header("cookie", cookie)).await;
    assert_eq!(with_cookie(Method::GET, "/api/me").await.ok()["role"], "owner");
    assert_eq!(nobody.post("/api/session", json!({ "token": token })).await.status, 401);
    assert!(server.files_holding(cookie.split_once('=').unwrap().1).is_empty());

    let mut live = nobody.request(Method::GET, "/api/live").header("cookie", cookie).send().await.unwrap();
    assert!(live.chunk().await.unwrap().is_some());
    with_cookie(Method::DELETE, "/api/session").await.ok();
    assert_eq!(with_cookie(Method::GET, "/api/me").await.status, 401);
    assert_eq!(live.chunk().await.unwrap(), None);
}
