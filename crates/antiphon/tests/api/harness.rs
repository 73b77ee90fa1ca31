use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use antiphon_testbed::Cluster;
use reqwest::header::HeaderMap;
use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) const DATABASE: &str = "ANTIPHON_DATABASE";
pub(crate) const OWNER_TOKEN: &str = "test-owner-token-0123456789abcdef";

/// Polls until `probe` gives a value.
pub(crate) async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    for _ in 0..2000 {
        if let Some(value) = probe().await {
            return value;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("timed out waiting for {what}");
}

/// The binary in `home`, with none of this process's variables.
pub(crate) fn antiphon(home: &TempDir) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_antiphon"));
    command.current_dir(home).env_clear().env("HOME", home.path()).env("TZ", "UTC");
    command
}

/// A running binary. Its data is in `home/data`, and its log in `home/log`.
pub(crate) struct Server {
    child: Child,
    variables: Vec<(String, String)>,
    pub(crate) home: TempDir,
    pub(crate) link: String,
    pub(crate) owner: Api,
}

impl Server {
    pub(crate) fn start() -> Self {
        Self::with(&[])
    }

    pub(crate) fn with(variables: &[(&str, &str)]) -> Self {
        Self::in_home(TempDir::new().unwrap(), variables)
    }

    pub(crate) fn in_home(home: TempDir, variables: &[(&str, &str)]) -> Self {
        let database = antiphon_testbed::database_under_test().map(|url| (DATABASE.to_owned(), url));
        let variables: Vec<_> = database
            .into_iter()
            .chain(variables.iter().map(|(name, value)| (name.to_string(), value.to_string())))
            .collect();
        let (child, link, owner) = launch(&home, &variables);
        Self { child, variables, home, link, owner }
    }

    /// Its PostgreSQL database, if that is its store.
    pub(crate) fn database(&self) -> Option<&str> {
        self.variables
            .iter()
            .rfind(|(name, _)| name == DATABASE)
            .map(|(_, url)| url.as_str())
            .filter(|url| !url.is_empty())
    }

    pub(crate) fn signal(&self, name: &str) {
        assert!(Command::new("kill").args(["-s", name, &self.child.id().to_string()]).status().unwrap().success());
    }

    pub(crate) async fn exit(&mut self) -> std::process::ExitStatus {
        eventually("the server to exit", async || self.child.try_wait().unwrap()).await
    }

    /// `kill -9`.
    pub(crate) fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    /// Kills it and starts it again on the same data, at a new port.
    pub(crate) fn restart(&mut self) {
        self.kill();
        self.database().inspect(|url| Cluster::shared().bury_nodes(url));
        (self.child, self.link, self.owner) = launch(&self.home, &self.variables);
    }

    /// The names of the files in its home, log included, that hold this text, and its database if that does.
    pub(crate) fn files_holding(&self, text: &str) -> Vec<String> {
        let files = [self.home.path().to_owned(), self.home.path().join("data")]
            .map(|folder| std::fs::read_dir(folder).unwrap());
        let holds = |path: &std::path::PathBuf| {
            std::fs::read(path).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(text))
        };
        files
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().path())
            .filter(holds)
            .map(|path| path.display().to_string())
            .chain(self.database().filter(|url| Cluster::shared().dump(url).contains(text)).map(str::to_owned))
            .collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

fn launch(home: &TempDir, variables: &[(String, String)]) -> (Child, String, Api) {
    let log = home.path().join("log");
    let mut child = antiphon(home)
        .args(["serve", "--data", "data", "--port", "0"])
        .env("ANTIPHON_OWNER_TOKEN", OWNER_TOKEN)
        .envs(variables.iter().cloned())
        .stdout(Stdio::piped())
        .stderr(std::fs::File::options().create(true).append(true).open(&log).unwrap())
        .spawn()
        .unwrap();
    let lines = BufReader::new(child.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
    // The link is on the public URL when there is one, so the port is taken from the last address printed.
    let greeting: Vec<String> = lines.take_while(|line| !line.starts_with("Your data")).collect();
    let addresses: Vec<&str> =
        greeting.iter().flat_map(|line| line.split_whitespace()).filter(|word| word.starts_with("http")).collect();
    assert!(!addresses.is_empty(), "it did not start: {}", std::fs::read_to_string(log).unwrap());
    let base = addresses.last().unwrap().split('#').next().unwrap().trim_end_matches('/');
    (child, addresses[0].to_owned(), Api::new(base, Some(OWNER_TOKEN)))
}

/// A caller of the API.
#[derive(Clone)]
pub(crate) struct Api {
    http: Client,
    token: Option<String>,
    pub(crate) base: String,
}

#[derive(Debug)]
pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) text: String,
    /// Null if the body is not JSON.
    pub(crate) json: Value,
}

impl Reply {
    pub(crate) async fn of(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let text = response.text().await.unwrap();
        Self { status, headers, json: serde_json::from_str(&text).unwrap_or_default(), text }
    }

    #[track_caller]
    pub(crate) fn ok(self) -> Value {
        assert!((200..300).contains(&self.status), "{}: {}", self.status, self.text);
        self.json
    }

    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

impl Api {
    pub(crate) fn new(base: &str, token: Option<&str>) -> Self {
        let http = antiphon_http::client_for(&base.parse().unwrap()).unwrap();
        Self { http, token: token.map(str::to_owned), base: base.to_owned() }
    }

    pub(crate) fn token(&self) -> Option<&str> {
        self.token.as_deref()
    }

    pub(crate) fn with_token(&self, token: Option<&str>) -> Self {
        Self { token: token.map(str::to_owned), ..self.clone() }
    }

    pub(crate) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}{path}", self.base));
        self.token.iter().fold(request, RequestBuilder::bearer_auth)
    }

    pub(crate) async fn get(&self, path: &str) -> Reply {
        Reply::of(self.request(Method::GET, path)).await
    }

    pub(crate) async fn call(&self, method: Method, path: &str, body: Value) -> Reply {
        Reply::of(self.request(method, path).json(&body)).await
    }

    pub(crate) async fn post(&self, path: &str, body: Value) -> Reply {
        self.call(Method::POST, path, body).await
    }

    /// The entity at `type/id`, created if it is new.
    pub(crate) async fn chat(&self, address: &str) -> Chat {
        let path = format!("/api/entities/{address}");
        let created = self.call(Method::PUT, &path, json!({})).await;
        assert!([201, 409].contains(&created.status), "{created:?}");
        Chat { api: self.clone(), path }
    }
}

#[derive(Clone)]
pub(crate) struct Chat {
    pub(crate) api: Api,
    pub(crate) path: String,
}

impl Chat {
    pub(crate) async fn get(&self, rest: &str) -> Reply {
        self.api.get(&format!("{}{rest}", self.path)).await
    }

    pub(crate) async fn post(&self, rest: &str, body: Value) -> Reply {
        self.api.post(&format!("{}{rest}", self.path), body).await
    }

    pub(crate) async fn send(&self, source: &str) -> Reply {
        self.post("/send", json!({ "type": "composer_input", "payload": { "source": source } })).await
    }

    /// Sends, and gives the last reply once the wake is over.
    pub(crate) async fn say(&self, source: &str) -> Value {
        self.reply_to(self.send(source).await).await
    }

    /// Answers the first question in `reply`.
    pub(crate) async fn answer(&self, reply: &Value, submission: Value) -> Reply {
        let key = reply["segments"].as_array().unwrap().iter().find_map(|segment| segment["key"].as_str()).unwrap();
        self.post(&format!("/interactions/{key}/answer"), submission).await
    }

    /// The last reply to an accepted send or answer, once its wake is over.
    pub(crate) async fn reply_to(&self, accepted: Reply) -> Value {
        let key = accepted.ok()["key"].clone();
        let over =
            async || self.rows("inbox").await.into_iter().find(|row| row["key"] == key && row["status"] != "pending");
        eventually("the wake to end", over).await;
        self.rows("messages").await.into_iter().rfind(|row| row["replyTo"] == key).expect("a reply")
    }

    /// Waits for a reply whose text holds `words`.
    pub(crate) async fn reply_saying(&self, words: &str) -> Value {
        eventually(words, async || self.rows("messages").await.into_iter().rfind(|row| text(row).contains(words))).await
    }

    pub(crate) async fn rows(&self, collection: &str) -> Vec<Value> {
        serde_json::from_value(self.get(&format!("/collections/{collection}?limit=10000")).await.ok()["rows"].take())
            .unwrap()
    }
}

pub(crate) fn text(reply: &Value) -> String {
    reply["segments"].as_array().unwrap().iter().filter_map(|segment| segment["text"].as_str()).collect()
}
