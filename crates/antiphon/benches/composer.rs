//! References and skills, over HTTP: `cargo bench -p antiphon --bench composer [-- FILES SKILLS TURNS]`.
//!
//! It times `@` in a generated workspace, key by key. Then it times turns with and without skills, on two servers that
//! take turns, so that both see the same machine.

use std::path::Path;
use std::time::{Duration, Instant};

use antiphon::{Antiphon, Config};
use antiphon_agent::scripted::{Script, ScriptedModel};
use reqwest::{Client, Method, RequestBuilder, Response};
use serde_json::{Value, json};
use tempfile::TempDir;

const TOKEN: &str = "bench-owner-token-0123456789abcdef";
const CHAT: &str = "/entities/assistant/a";
const WORDS: [&str; 16] = [
    "auth", "billing", "cache", "client", "config", "event", "export", "handler", "index", "invoice", "parser",
    "queue", "report", "session", "store", "widget",
];

struct Server {
    http: Client,
    base: String,
    _data: TempDir,
}

impl Server {
    async fn start(data: TempDir) -> Self {
        let config = Config { port: 0, owner_token: Some(TOKEN.into()), ..Config::new(data.path()) };
        let listening = Antiphon::new().agent(antiphon::assistant()).config(config).listen().await.unwrap();
        let base = format!("http://{}/api", listening.address());
        tokio::spawn(listening.run());
        #[expect(deprecated, reason = "no TLS connection is made")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        Self { http: Client::builder().no_proxy().tls_certs_only([]).build().unwrap(), base, _data: data }
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.base)).bearer_auth(TOKEN)
    }

    async fn get(&self, path: &str) -> Response {
        self.request(Method::GET, path).send().await.unwrap().error_for_status().unwrap()
    }

    async fn call(&self, method: Method, path: &str, body: Value) {
        self.request(method, path).json(&body).send().await.unwrap().error_for_status().unwrap();
    }

    /// How long a message takes from its send to the end of its wake, and how many command events it writes.
    async fn turn(&self, chat: &str, source: &str) -> (Duration, usize) {
        let next = |response: &Response| response.headers()["stream-next-offset"].to_str().unwrap().to_owned();
        let mut offset = next(&self.get(&format!("{chat}/events?offset=now")).await);
        let (began, mut commands) = (Instant::now(), 0);
        let message = json!({ "type": "composer_input", "payload": { "source": source } });
        self.call(Method::POST, &format!("{chat}/send"), message).await;
        loop {
            let response = self.get(&format!("{chat}/events?offset={offset}&live=long-poll")).await;
            offset = next(&response);
            let events: Vec<Value> = response.json().await.unwrap();
            commands += events.iter().filter(|event| event["type"] == "slash_command").count();
            if let Some(end) = events.iter().find(|it| it["type"] == "inbox" && it["value"]["status"] != "pending") {
                assert_eq!(end["value"]["status"], "processed");
                return (began.elapsed(), commands);
            }
        }
    }
}

fn word(number: usize, place: u32) -> &'static str {
    WORDS[number.wrapping_mul(2_654_435_761) >> (4 * place + 3) & 15]
}

fn write(path: &Path, text: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
}

fn milliseconds(times: &mut [Duration], share: f64) -> f64 {
    times.sort();
    times[((times.len() - 1) as f64 * share) as usize].as_secs_f64() * 1e3
}

async fn references(files: usize) {
    let workspace = TempDir::new().unwrap();
    write(&workspace.path().join(".gitignore"), "target/\n*.log\n");
    for number in 0..files {
        let [a, b, c, d, e] = [0, 1, 2, 3, 4].map(|place| word(number, place));
        let code: String = WORDS[..4].iter().map(|verb| format!("pub fn {verb}_{d}_{e}_{number}() {{}}\n")).collect();
        write(&workspace.path().join(format!("{a}/src/{b}/{c}/{d}_{e}_{number}.rs")), &code);
    }
    let server = Server::start(TempDir::new().unwrap()).await;
    server.call(Method::PUT, "/plugins/workspace", json!({ "config": { "folder": workspace.path() } })).await;
    let ask = async |query: &str| {
        let began = Instant::now();
        let found: Value = server.get(&format!("{CHAT}/references?query={query}")).await.json().await.unwrap();
        (began.elapsed(), found["references"].as_array().unwrap().clone())
    };

    let (began, (first, found)) = (Instant::now(), ask("").await);
    assert!(!found.is_empty());
    let mut early = Vec::new();
    loop {
        let (time, found) = ask("cache_").await;
        early.push(time);
        if found.iter().any(|reference| reference["kind"] == "symbol") {
            break;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    println!("@ in {files} files with {} symbols", files * 4);
    println!("  the first, which lists the files: {first:.0?}");
    println!(
        "  until the symbols are in, after {:.1?}: worst {:.1} ms",
        began.elapsed(),
        milliseconds(&mut early, 1.0)
    );
    for typed in ["billing/src/queue/store", "session_parser_77", "invcexprt", "e.rs", "zzqx", "srcsrcsrc"] {
        let mut times = Vec::new();
        for end in (1..=typed.len()).cycle().take(60) {
            times.push(ask(&typed[..end]).await.0);
        }
        let [median, worst] = [0.5, 1.0].map(|share| milliseconds(&mut times, share));
        println!("  typing {typed:24} median {median:5.1} ms, worst {worst:5.1} ms");
    }
}

async fn skills(count: usize, turns: usize) {
    let data = TempDir::new().unwrap();
    for number in 0..count {
        let [a, b, c] = [0, 1, 2].map(|place| word(number, place));
        let text =
            format!("---\ndescription: Checks the {a} of a {b}. Use it when the {c} changes.\n---\nDo {number}.");
        write(&data.path().join(format!("skills/{a}-{b}-{number}/SKILL.md")), &text);
    }
    let servers = [Server::start(TempDir::new().unwrap()).await, Server::start(data).await];
    let model = ScriptedModel::start().await;
    model.otherwise(|_| Script::text("Done."));
    println!("A turn with {count} skills, over one with none");
    let cases = [("a command", "/timezone UTC"), ("prose, no model", "hello"), ("prose, a model", "check my invoice")];
    for (place, (name, source)) in cases.into_iter().enumerate() {
        let chat = format!("{CHAT}{place}");
        for server in &servers {
            let config = json!({ "baseUrl": model.url(), "model": "scripted" });
            server.call(Method::PUT, "/plugins/model", json!({ "enabled": place == 2, "config": config })).await;
            server.call(Method::PUT, &chat, json!({})).await;
            server.turn(&chat, source).await;
        }
        let listed = servers[1].get(&format!("{chat}/collections/slashCommands?limit=10000")).await;
        assert!(listed.json::<Value>().await.unwrap()["rows"].as_array().unwrap().len() > count);
        let (mut times, mut events) = ([Vec::new(), Vec::new()], 0);
        for side in [0, 1, 1, 0].into_iter().cycle().take(turns * 2) {
            let (time, written) = servers[side].turn(&chat, source).await;
            times[side].push(time);
            events += written;
        }
        let [none, many] = times.map(|mut times| milliseconds(&mut times, 0.5));
        println!("  {name:16} {many:6.2} ms / {none:6.2} ms = {:.2}x, {events} command events", many / none);
    }
}

#[tokio::main]
async fn main() {
    let sizes: Vec<usize> = std::env::args().filter_map(|argument| argument.parse().ok()).collect();
    let size = |place: usize, default: usize| sizes.get(place).copied().unwrap_or(default);
    references(size(0, 100_000)).await;
    skills(size(1, 1000), size(2, 100)).await;
}
