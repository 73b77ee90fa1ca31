//! Every route against every role. Whatever a route's path names belongs to Ada, who is a member.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use antiphon::prelude::*;
use antiphon::protocol::model::ContextEntry;
use antiphon::protocol::plugins::SlotName;
use antiphon::{Config, runtime};
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Api, OWNER_TOKEN, Reply, eventually};
use crate::people::{customer, join};

/// In everything of Ada's.
const PRIVATE: &str = "ada-private";

const CALLERS: [&str; 6] = ["nobody", "a guest", "another member", "an admin", "Ada", "the owner"];

/// The status for each of the callers, where `OK` is any success.
type Statuses = [u16; 6];
const OK: u16 = 200;
const ANYONE: Statuses = [OK; 6];
const SIGNED_IN: Statuses = [401, OK, OK, OK, OK, OK];
const MEMBERS: Statuses = [401, 403, OK, OK, OK, OK];
const ADMINS: Statuses = [401, 403, 403, OK, 403, OK];
const OWNER: Statuses = [401, 403, 403, 403, 403, OK];
const ADA_AND_OWNER: Statuses = [401, 404, 404, 404, OK, OK];
const ADA_ALONE: Statuses = [401, 404, 404, 404, OK, 404];
const WHO_WAS_ASKED: Statuses = [401, 403, 403, 403, OK, 403];

/// An operation's id, the value of its path's last parameter with any query, its body, and the statuses.
/// A `$name` stands for one of [`Fixture::names`].
#[rustfmt::skip]
const ROUTES: &[(&str, &str, &str, Statuses)] = &[
    ("health", "", "", ANYONE),
    ("ready", "", "", ANYONE),
    ("readMetrics", "", "", ADMINS),
    ("getPluginModule", "$module", "", ANYONE),
    ("signIn", "", r#"{"token": "$invitation", "name": "New"}"#, ANYONE),
    ("signOut", "", "", ANYONE),
    ("getMe", "", "", SIGNED_IN),
    ("updateMe", "", r#"{"timeZone": "UTC"}"#, SIGNED_IN),
    ("live", "", "", SIGNED_IN),
    ("getExtensions", "", "", SIGNED_IN),
    ("listQuestions", "", "", SIGNED_IN),
    ("listSchedules", "", "", SIGNED_IN),

    ("listEntityTypes", "", "", SIGNED_IN),
    // No row wakes it.
    ("registerEntityType", "remote", r#"{"url": "http://127.0.0.1/"}"#, ADMINS),
    ("getEntityType", "remote", "", ADMINS),
    ("unregisterEntityType", "remote", "", [401, 403, 403, 403, 403, OK]),
    ("getRemoteSchema", "", "", ANYONE),
    // These take a wake's token, and no person's.
    ("readForWake", "", r#"{"type": "commands"}"#, [401; 6]),
    ("downloadForWake", "$file", "", [401; 6]),
    ("listEntities", "", "", SIGNED_IN),
    ("listEntities", "?parent=assistant/$chat", "", ADA_AND_OWNER),
    ("spawnEntity", "new-$chat", "{}", SIGNED_IN),
    ("spawnEntity", "$chat", "{}", [401, 409, 409, 409, 409, 409]),
    ("getEntity", "$chat", "", ADA_AND_OWNER),
    ("renameEntity", "$chat", r#"{"title": "Mine"}"#, ADA_AND_OWNER),
    ("deleteEntity", "$chat", "", ADA_AND_OWNER),
    ("readCollection", "messages", "", ADA_AND_OWNER),
    ("readTimeline", "$chat", "", ADA_AND_OWNER),
    ("readEvents", "$chat", "", ADA_AND_OWNER),
    ("readEvents", "$chat?live=sse", "", ADA_AND_OWNER),
    ("readTail", "$chat", "", ADA_AND_OWNER),
    // Someone else's conversation counts as one that does not exist yet, which gets its agent's completions.
    ("completeArgument", "$chat?command=fill&argument=words", "", SIGNED_IN),
    ("findReferences", "$chat?query=a", "", SIGNED_IN),
    ("removeContext", "note", "", ADA_AND_OWNER),
    ("send", "$chat", r#"{"type": "composer_input", "payload": {"source": "hi"}}"#, ADA_AND_OWNER),
    ("interrupt", "$chat", "", ADA_AND_OWNER),
    ("editMessage", "paused", r#"{"position": "a"}"#, [401, 404, 404, 404, OK, 403]),
    ("withdrawMessage", "paused", "", [401, 404, 404, 404, OK, 403]),
    ("answer", "$choice", r#"{"value": "yes"}"#, WHO_WAS_ASKED),
    ("dismiss", "$choice", "", WHO_WAS_ASKED),
    ("unschedule", "timer", "", ADA_AND_OWNER),
    ("getTask", "$task", "", ADA_AND_OWNER),
    ("stopTask", "$task", "", ADA_AND_OWNER),
    ("upload", "?name=a.txt", "text", SIGNED_IN),
    ("download", "$file", "", ADA_AND_OWNER),
    ("listGrants", "", "", SIGNED_IN),
    ("revokeGrant", "$grant", "", ADA_ALONE),

    ("listModelCalls", "$chat", "", [401, 404, 404, 404, 403, OK]),
    ("listMemories", "", "", MEMBERS),
    ("changeMemory", "$memory", r#"{"text": "Likes tea"}"#, [401, 403, 404, 404, OK, 404]),
    ("forgetMemory", "$memory", "", [401, 403, 404, 404, OK, 404]),
    ("addMemory", "", r#"{"text": "Likes coffee"}"#, MEMBERS),

    ("listSecrets", "", "", SIGNED_IN),
    ("secretAudit", "", "", SIGNED_IN),
    ("saveSecret", "", r#"{"name": "$chat", "value": "a value to keep"}"#, SIGNED_IN),
    ("revokeSecret", "?name=ada-private", "", ADA_ALONE),
    ("revokeSecret", "?name=none&installation=true", "", [401, 403, 403, 403, 403, 404]),
    ("revokeSecretGrant", "?name=ada-private&entity=worker/$task", "", ADA_ALONE),
    ("secretLink", "$request", "", WHO_WAS_ASKED),
    // The link's token is the credential, unless the request also wants its person signed in.
    ("openSecretEntry", "", r#"{"token": "$link"}"#, ANYONE),
    ("enterSecrets", "", r#"{"token": "$link", "values": {"key": "a value to keep"}}"#, ANYONE),
    ("openSecretEntry", "", r#"{"token": "$oauth"}"#, [401, 401, 403, 403, OK, 403]),
    ("beginOauth", "", r#"{"token": "$oauth"}"#, [401, 401, 403, 403, OK, 403]),
    ("finishOauth", "", r#"{"token": "$oauth", "state": "wrong", "code": "c"}"#, [401, 401, 403, 403, 409, 403]),

    ("listPlugins", "", "", OWNER),
    ("getPlugin", "probe", "", OWNER),
    ("updatePlugin", "probe", r#"{"enabled": true}"#, OWNER),
    ("testPlugin", "probe", "{}", OWNER),
    ("runPluginAction", "none", "{}", [401, 403, 403, 403, 403, 404]),

    // No bot is connected, so whoever gets past the role check finds nothing. The connectors' suite has the rest.
    ("listPairings", "", "", MEMBERS),
    ("createPairingCode", "telegram", "", [401, 403, 404, 404, 404, 404]),
    ("decidePairing", "7", r#"{"decision": "approve"}"#, [401, 403, 403, 403, 403, 404]),
    ("unpairAccount", "7", "", [401, 403, 404, 404, 404, 404]),
    ("expelGroup", "7", "", [401, 403, 403, 403, 403, 404]),

    ("listTokens", "", "", MEMBERS),
    ("createToken", "", r#"{"name": "Script"}"#, MEMBERS),
    ("revokeToken", "$token", "", [401, 403, 404, 404, OK, 404]),
    ("createSignInLink", "$ada", "", [401, 403, 403, 403, OK, OK]),
    ("listInvites", "", "", OWNER),
    ("createInvite", "", "{}", OWNER),
    ("revokeInvite", "$invite", "", OWNER),
    ("createEmbedToken", "", r#"{"externalId": "9", "name": "G", "agents": ["assistant"]}"#, ADMINS),
    ("getCustomer", "leaver", "", ADMINS),
    ("deleteCustomer", "leaver", "", ADMINS),
    ("listPeople", "", "", OWNER),
    ("setRole", "$ada", r#"{"role": "member"}"#, OWNER),
    ("removePerson", "$ada", "", OWNER),
];

/// The lists that everyone can read, and in which only Ada may find her own things.
const OWN_LISTS: [&str; 8] = [
    "listEntities",
    "listQuestions",
    "listSchedules",
    "listGrants",
    "listSecrets",
    "secretAudit",
    "listTokens",
    "listMemories",
];

#[tokio::test]
async fn every_route_answers_every_role_as_its_row_says() {
    let mut fixture = Fixture::start().await;
    let operations = operations(&fixture.callers[5].get("/api/openapi.json").await.ok());
    let documented: BTreeSet<&str> = operations.keys().map(String::as_str).collect();
    let listed: BTreeSet<&str> = ROUTES.iter().map(|row| row.0).collect();
    let unmatched: Vec<_> = documented.symmetric_difference(&listed).collect();
    assert!(unmatched.is_empty(), "each route needs a row in ROUTES, and each row a route: {unmatched:?}");
    assert_eq!(fixture.callers[0].get("/api/openapi.json").await.status, 401);
    assert_eq!(fixture.callers[1].get("/api/openapi.json").await.status, 403);

    let mut faults = Vec::new();
    for &(id, target, body, statuses) in ROUTES {
        let (method, template) = &operations[id];
        for (index, (who, expected)) in CALLERS.into_iter().zip(statuses).enumerate() {
            let path = fixture.fill(&path_of(template, target));
            let request = fixture.callers[index].request(method.clone(), &path).body(fixture.fill(body));
            let response = request.send().await.unwrap();
            let status = if response.status().is_success() { OK } else { response.status().as_u16() };
            let endless = response.headers().get("content-type").is_some_and(|kind| kind == "text/event-stream");
            let text = if endless { String::new() } else { response.text().await.unwrap() };

            let own_list = OWN_LISTS.contains(&id) && target.is_empty();
            let wrongly_shown = (own_list || status != OK) && text.contains(PRIVATE) != (own_list && who == "Ada");
            if status != expected || wrongly_shown && !target.contains(PRIVATE) {
                faults.push(format!("{method} {path} by {who}: expected {expected}, got {status} {text:.200}"));
            }
            if status == OK
                && !method.is_safe()
                && id != "removePerson"
                && (statuses != SIGNED_IN || id == "spawnEntity")
            {
                fixture.renew().await;
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    // The last row removed Ada, who had one of everything.
    assert!(!fixture.stores(PRIVATE) && fixture.stores("Bob"));
}

/// The method and the path of each operation, by its id.
fn operations(document: &Value) -> HashMap<String, (Method, String)> {
    let mut found = HashMap::new();
    for (path, item) in document["paths"].as_object().unwrap() {
        for (method, operation) in item.as_object().unwrap() {
            let id = operation["operationId"].as_str().unwrap_or_else(|| panic!("{method} {path} has no id"));
            let earlier = found.insert(id.to_owned(), (method.to_uppercase().parse().unwrap(), path.clone()));
            assert!(earlier.is_none(), "two operations are called {id}");
        }
    }
    found
}

fn path_of(template: &str, target: &str) -> String {
    let (last, query) = target.split_at(target.find('?').unwrap_or(target.len()));
    let path = match template.rfind('{').zip(template.rfind('}')) {
        Some((start, end)) => format!("{}{last}{}", &template[..start], &template[end + 1..]),
        None => template.to_owned(),
    };
    let path = path.replace("{platform}", "telegram");
    path.replace("{type}", "assistant").replace("assistant/{id}", "assistant/$chat").replace("{id}", "probe") + query
}

struct Fixture {
    callers: [Api; 6],
    names: HashMap<&'static str, String>,
    made: usize,
    data: tempfile::TempDir,
}

impl Fixture {
    async fn start() -> Self {
        let data = tempfile::tempdir().unwrap();
        let config = Config { port: 0, owner_token: Some(OWNER_TOKEN.into()), ..Config::new(data.path()) };
        let tool = TypedTool::new(PRIVATE, async |_, _: Fill| Ok(())).role(Role::Member);
        let agent = Agent::new("assistant").tool(tool).command("fill", fill).on_wake(async |_| Ok(()));
        let server = Antiphon::new().config(config).agent(agent).agent(Agent::new("worker").worker()).plugin(Probe);
        let listening = server.listen().await.unwrap();
        let owner = Api::new(&format!("http://{}", listening.address()), Some(OWNER_TOKEN));
        tokio::spawn(listening.run());

        let (ada, id) = join(&owner, "Ada", "member").await;
        let (other, admin) = (join(&owner, "Bob", "member").await.0, join(&owner, "Cy", "admin").await.0);
        let module = text(&owner.get("/api/extensions").await.ok()["slots"][0]["module"]);
        let names = HashMap::from([("ada", id), ("module", module.rsplit('/').next().unwrap().to_owned())]);
        let callers = [owner.with_token(None), customer(&owner, "guest").await, other, admin, ada, owner];
        let mut fixture = Self { callers, names, made: 0, data };
        fixture.renew().await;
        fixture
    }

    /// Gives Ada one of everything, afresh.
    async fn renew(&mut self) {
        self.made += 1;
        let [.., ada, owner] = &self.callers;
        ada.post("/api/secrets", json!({ "name": PRIVATE, "value": "a value of Ada's", "replace": true })).await.ok();
        let file = Reply::of(ada.request(Method::POST, "/api/uploads?name=a.txt").body(PRIVATE)).await.ok();
        let chat = ada.chat(&format!("assistant/c{}", self.made)).await;
        let message = |payload| json!({ "type": "composer_input", "payload": payload });
        let sent = chat.post("/send", message(json!({ "source": "/fill", "attachments": [file["id"]] }))).await;
        chat.reply_to(sent).await;
        let paused =
            json!({ "type": "composer_input", "payload": { "source": PRIVATE }, "mode": "paused", "key": "paused" });
        chat.post("/send", paused).await.ok();

        let rows = chat.rows("interactions").await;
        let (permissions, questions): (Vec<_>, Vec<_>) =
            rows.iter().partition(|row| row["block"]["kind"] == "permission");
        let questions: Vec<String> = questions.iter().map(|row| text(&row["key"])).collect();
        for permission in permissions.iter().map(|row| text(&row["key"])) {
            chat.post(&format!("/interactions/{permission}/answer"), json!({ "value": "always" })).await.ok();
        }
        let grant = eventually("the grant", async || ada.get("/api/grants").await.ok()["grants"].get(0).cloned()).await;
        let task = text(&chat.rows("manifests").await.pop().unwrap()["key"]);
        let child = format!("/api/entities/worker/{task}");
        eventually("the child", async || (ada.get(&child).await.status == 200).then_some(())).await;
        let link = async |key: &str| {
            let url = text(&chat.post(&format!("/interactions/{key}/link"), json!({})).await.ok()["url"]);
            url.split_once('#').unwrap().1.to_owned()
        };
        let invite = owner.post("/api/invites", json!({})).await.ok();
        customer(owner, "leaver").await;
        let names = [
            ("chat", format!("c{}", self.made)),
            ("choice", questions[0].clone()),
            ("request", questions[1].clone()),
            ("link", link(&questions[1]).await),
            ("oauth", link(&questions[2]).await),
            ("task", task),
            ("memory", ada.post("/api/memories", json!({ "text": PRIVATE })).await.ok()["id"].to_string()),
            ("file", text(&file["id"])),
            ("grant", text(&grant["id"])),
            ("token", text(&ada.post("/api/tokens", json!({ "name": PRIVATE })).await.ok()["id"])),
            ("invite", text(&invite["id"])),
            ("invitation", text(&invite["token"])),
        ];
        self.names.extend(names);
    }

    fn stores(&self, text: &str) -> bool {
        let mut files = std::fs::read_dir(&self.data).unwrap().map(|file| std::fs::read(file.unwrap().path()).unwrap());
        files.any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
    }

    fn fill(&self, template: &str) -> String {
        self.names.iter().fold(template.to_owned(), |text, (name, value)| text.replace(&format!("${name}"), value))
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

/// Fill the conversation
#[derive(Default, Serialize, Deserialize, JsonSchema)]
struct Fill {
    words: Option<String>,
}

async fn fill(ctx: Ctx, _: Fill) -> Outcome {
    ctx.pin_context(&ContextEntry { id: "note".into(), text: PRIVATE.into(), removable: true, ..Default::default() });
    ctx.suggest_title(PRIVATE);
    ctx.reply(Choice::new("sure").option("yes", PRIVATE));
    ctx.reply(SecretRequest::new("To pay").secret("key"));
    // No row gets as far as calling these.
    let client = OAuth::new("calendar", "client", "http://127.0.0.1/authorize", "http://127.0.0.1/token");
    ctx.reply(SecretRequest::new("To plan").oauth(client).needing_sign_in());
    ctx.schedule("timer", Timer::at(ctx.now().timestamp() + Duration::from_hours(1)).label(PRIVATE));
    let child = ctx.spawn("worker", ());
    ctx.grant_secret(PRIVATE, &child, Duration::from_hours(1));
    ctx.reply(Task::new(child.id, PRIVATE));
    ctx.call_tool(PRIVATE, Fill::default()).await.map(drop)
}

struct Probe;

impl runtime::Plugin for Probe {
    fn id(&self) -> &str {
        "probe"
    }

    fn name(&self) -> &str {
        "Probe"
    }

    fn description(&self) -> &str {
        "Has a module to serve."
    }

    fn enabled_by_default(&self) -> bool {
        true
    }

    fn slot_widgets(&self, _: &Settings) -> Vec<SlotWidget> {
        vec![SlotWidget::module(SlotName::Home, "probe", "Probe", "export default () => {}", Value::Null)]
    }
}
