use std::sync::Arc;

use antiphon_protocol::command::SlashCommand;
use antiphon_protocol::people::Role;
use antiphon_protocol::plugins::{PluginStatus, PluginTest, TestResult};
use antiphon_protocol::widgets::{Field, FieldType};
use antiphon_runtime::{
    Agent, Channel, Command, ContextGate, Ctx, Error, ErrorKind, Fallback, Outcome, Parameter, Plugin, Runtime,
    Service, ServiceHost, Settings, Start, Tool, TypedTool,
};
use antiphon_store::Sqlite;
use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Map, Value, json};

use crate::harness::{World, eventually, text};

const KEY: &str = "canary-key-5f1e9b";

/// A plugin with one of everything, whose service notes its starts and stops.
#[derive(Clone, Default)]
struct Weather {
    environment: bool,
    runs: Arc<Mutex<Vec<String>>>,
    discovered: Arc<Mutex<Vec<String>>>,
}

#[async_trait]
impl Plugin for Weather {
    fn id(&self) -> &str {
        "weather"
    }

    fn name(&self) -> &str {
        "Weather"
    }

    fn description(&self) -> &str {
        "Forecasts"
    }

    fn parameters(&self, _: &Map<String, Value>) -> Vec<Parameter> {
        vec![
            Parameter::url(Field::new("url", FieldType::Text).default_value("https://one.test/v1")),
            Parameter::secret(Field::new("key", FieldType::Secret).required(), &["url"]),
            Field::new("city", FieldType::Text).into(),
            Field::new("days", FieldType::Number).integer().max(7).into(),
        ]
    }

    fn fallbacks(&self, _: &Map<String, Value>) -> Vec<Fallback> {
        let outside = [
            Fallback::outside("key", "ONE_KEY", "outside-one"),
            Fallback::outside("key", "TWO_KEY", "outside-two").for_url("https://two.test/api"),
            Fallback::outside("city", "CITY", "outside-city"),
        ];
        outside.into_iter().filter(|_| self.environment).collect()
    }

    async fn test(&self, settings: &Settings) -> Outcome<String> {
        Err(format!("{} refused {}", settings.text("url").unwrap(), settings.secret("key").unwrap()).into())
    }

    fn commands(&self, _: &Settings) -> Vec<Command> {
        let sunny = async |ctx: Ctx, _| {
            ctx.reply("sunny");
            Ok(())
        };
        let names = ["forecast".to_owned(), "own".to_owned()].into_iter().chain(self.discovered.lock().clone());
        names.map(|name| Command::declared(SlashCommand::new(name, ""), sunny)).collect()
    }

    fn tools(&self, _: &Settings) -> Vec<Arc<dyn Tool>> {
        vec![Arc::new(TypedTool::new("look_up", async |_, _: Map<String, Value>| Ok(())))]
    }

    fn service(&self) -> Option<Arc<dyn Service>> {
        Some(Arc::new(self.clone()))
    }
}

struct Stop(Arc<Mutex<Vec<String>>>);

impl Drop for Stop {
    fn drop(&mut self) {
        self.0.lock().push("stop".into());
    }
}

#[async_trait]
impl Service for Weather {
    async fn run(&self, host: ServiceHost) -> Outcome {
        let city = host.settings().text("city").unwrap_or("nowhere");
        self.runs.lock().push(city.to_owned());
        let _stop = Stop(self.runs.clone());
        match city {
            "broken" => return Err(format!("{KEY} was revoked").into()),
            "rich" => {
                self.discovered.lock().push("radar".into());
                host.refresh();
            }
            _ => host.report(PluginStatus::info("Pair with").code("1234")).await,
        }
        std::future::pending().await
    }
}

async fn world(plugin: Weather) -> World {
    World::new(move |builder| {
        let own = Command::declared(SlashCommand::new("own", ""), async |ctx: Ctx, _| {
            ctx.reply("mine");
            Ok(())
        });
        let bot = Agent::new("bot").with_plugins().with_command(own).on_wake(async |ctx: Ctx| {
            if let Some(input) = ctx.input() {
                ctx.reply_with_markers(&format!("{}{}", input.source, ctx.tools().await?.len()));
            }
            Ok(())
        });
        let key = "ab".repeat(32).parse().unwrap();
        builder.secret_key(key).agent(bot).agent(Agent::new("bare")).plugin(plugin.clone())
    })
    .await
}

async fn put(world: &World, patch: Value) -> Result<Value, Error> {
    let patch = serde_json::from_value(patch).unwrap();
    world.runtime().update_plugin(&*world.owner().await, "weather", patch).await.map(|info| json!(info))
}

async fn card(world: &World) -> Value {
    json!(world.runtime().plugin(&*world.owner().await, "weather").await.unwrap())
}

async fn test(world: &World, config: Value) -> Result<TestResult, Error> {
    let request = PluginTest { config: config.as_object().cloned() };
    world.runtime().test_plugin(&*world.owner().await, "weather", request).await
}

fn key(world: &World) -> Option<String> {
    world.runtime().settings("weather").secret("key").map(str::to_owned)
}

fn paths(error: Error) -> Vec<String> {
    error.details().iter().map(|problem| problem.path.clone()).collect()
}

#[tokio::test]
async fn updates_are_partial_and_lasting_and_secrets_are_write_only() {
    let mut world = world(Weather::default()).await;
    put(&world, json!({ "enabled": true, "config": { "key": format!(" {KEY}\n"), "city": "Oslo" } })).await.unwrap();
    let info = put(&world, json!({ "config": { "days": "3" } })).await.unwrap();
    assert_eq!(info["config"], json!({ "city": "Oslo", "days": 3 }));
    assert_eq!(info["parameters"][1]["source"], "saved");
    assert!(!format!("{info}{:?}", world.runtime().settings("weather")).contains(KEY));

    world.restart().await;
    assert_eq!(key(&world).as_deref(), Some(KEY));
    assert!(world.runtime().settings("weather").is_working());
    assert!(!world.stores(KEY));

    let info = put(&world, json!({ "config": { "key": null, "city": " " } })).await.unwrap();
    assert_eq!((&info["config"], &info["configured"]), (&json!({ "days": 3 }), &json!(false)));
    assert_eq!(info["status"]["message"], "Not set up yet. Fill in Key.");
    assert!(
        world.runtime().reveal(&antiphon_runtime::Holder::Installation, "plugin/weather/key").await.unwrap().is_none()
    );
}

#[tokio::test]
async fn a_refused_update_names_its_fields_and_changes_nothing() {
    let world = world(Weather::default()).await;
    let before = card(&world).await;
    for (config, expected) in [
        (json!({ "days": 8, "town": "x", "city": "Oslo" }), vec!["/config/days", "/config/town"]),
        (json!({ "url": "localhost:8080" }), vec!["/config/url"]),
        (json!({ "url": "https://me:pass@one.test" }), vec!["/config/url"]),
    ] {
        assert_eq!(paths(put(&world, json!({ "enabled": true, "config": config })).await.unwrap_err()), expected);
    }
    assert_eq!(paths(put(&world, json!({ "tools": { "nope": false } })).await.unwrap_err()), ["/tools"]);
    assert_eq!(card(&world).await, before);
}

#[tokio::test]
async fn a_key_goes_only_to_the_origin_that_it_was_entered_for() {
    let world = world(Weather::default()).await;
    put(&world, json!({ "config": { "key": KEY } })).await.unwrap();
    let tried = test(&world, json!({ "url": "https://ONE.test:443/v2" })).await.unwrap();
    assert_eq!((tried.ok, tried.message.as_str()), (false, "https://ONE.test:443/v2 refused [secret]"));

    for other in ["https://two.test/v1", "http://one.test/v1", "https://one.test:8443/v1"] {
        assert_eq!(paths(test(&world, json!({ "url": other })).await.unwrap_err()), ["/config/key"]);
        let info = put(&world, json!({ "config": { "url": other } })).await.unwrap();
        assert_eq!((&info["parameters"][1]["withheld"], key(&world)), (&json!(true), None));
    }
    // A mistyped address costs nothing once it is put right.
    put(&world, json!({ "config": { "url": null } })).await.unwrap();
    assert_eq!(key(&world).as_deref(), Some(KEY));
    test(&world, json!({ "url": "https://two.test", "key": "unsaved" })).await.unwrap();
    assert_eq!(key(&world).as_deref(), Some(KEY));
}

#[tokio::test]
async fn values_from_the_environment_are_named_never_shown_and_bound_like_saved_ones() {
    let world = world(Weather { environment: true, ..Weather::default() }).await;
    let info = card(&world).await;
    assert!(!info.to_string().contains("outside-"));
    assert_eq!(info["parameters"][1]["variable"], "ONE_KEY");
    assert_eq!(world.runtime().settings("weather").text("city"), Some("outside-city"));
    for (url, expected) in [("https://one.test", Some("outside-one")), ("https://two.test", Some("outside-two"))] {
        put(&world, json!({ "config": { "url": url } })).await.unwrap();
        assert_eq!(key(&world).as_deref(), expected);
    }
    assert_eq!(paths(test(&world, json!({ "url": "https://three.test" })).await.unwrap_err()), ["/config/key"]);
    put(&world, json!({ "config": { "url": "https://three.test" } })).await.unwrap();
    assert_eq!(key(&world), None);
}

#[tokio::test]
async fn only_the_owner_has_settings_and_a_card_needs_its_plugin() {
    let world = world(Weather::default()).await;
    let (runtime, admin) = (world.runtime(), world.person("ada", Role::Admin).await);
    let refusals = [
        runtime.plugins(&admin).await.map(drop),
        runtime.plugin(&admin, "weather").await.map(drop),
        runtime.update_plugin(&admin, "weather", Default::default()).await.map(drop),
        runtime.test_plugin(&admin, "weather", Default::default()).await.map(drop),
    ];
    assert_eq!(refusals.map(|refusal| refusal.unwrap_err().kind()), [ErrorKind::Forbidden; 4]);

    let (own, theirs) = (world.chat("bot/own").await, world.chat_as(admin, "bot/theirs").await);
    assert_eq!(own.say("[CONFIG:Weather]").await["segments"][0], json!({ "kind": "config", "pluginId": "weather" }));
    assert_eq!(own.say("[CONFIG:fax]").await["segments"][0]["text"], "There is no plugin called fax.");
    assert_eq!(theirs.say("[CONFIG:weather]").await["segments"][0]["kind"], "note");
}

#[tokio::test]
async fn commands_and_tools_follow_the_switch_in_open_conversations() {
    let world = world(Weather::default()).await;
    let (chat, fed, bare) = (world.chat("bot/one").await, world.chat("bot/two").await, world.chat("bare/one").await);
    let mut follower = chat.runtime.follow(&chat.who, &chat.address, Start::Now).await.unwrap();
    put(&world, json!({ "enabled": true, "config": { "key": KEY } })).await.unwrap();
    assert!(follower.next().await.unwrap().events_json.contains(r#""key":"forecast""#));
    assert_eq!(chat.row("slashCommands", "forecast").await["owner"], "weather");
    assert_eq!(text(&chat.say("/forecast").await), "sunny");
    assert_eq!(text(&chat.say("/own").await), "mine");
    assert!(bare.rows("slashCommands").await.is_empty());

    assert_eq!(text(&chat.say("tools:").await), "tools:1");
    put(&world, json!({ "tools": { "look_up": false } })).await.unwrap();
    assert_eq!(text(&chat.say("tools:").await), "tools:0");

    let mut feed = fed.runtime.feed(&fed.who);
    put(&world, json!({ "config": { "city": "rich" } })).await.unwrap();
    let mut frame_with = async |words: &[&str]| loop {
        let frame = tokio::time::timeout(std::time::Duration::from_secs(20), feed.next()).await.unwrap();
        if words.iter().all(|word| frame.contains(word)) {
            break;
        }
    };
    frame_with(&["bot/two", "radar"]).await;
    put(&world, json!({ "enabled": false })).await.unwrap();
    frame_with(&["bot/two", "forecast", "delete"]).await;
    assert!(text(&chat.say("/forecast").await).starts_with("There is no /forecast"));
}

#[tokio::test]
async fn a_service_follows_the_settings_and_reports_on_the_card() {
    let plugin = Weather::default();
    let (world, runs) = (world(plugin.clone()).await, plugin.runs);
    let status = async |level: &str| {
        eventually(level, async || Some(card(&world).await["status"].take()).filter(|it| it["level"] == level)).await
    };
    put(&world, json!({ "enabled": true })).await.unwrap();
    put(&world, json!({ "config": { "key": KEY, "city": "Oslo" } })).await.unwrap();
    assert_eq!(status("info").await["code"], "1234");
    put(&world, json!({ "config": { "city": "Oslo" }, "tools": { "look_up": false } })).await.unwrap();
    put(&world, json!({ "config": { "city": "Rome" } })).await.unwrap();
    eventually("the restart", async || (runs.lock().len() == 3).then_some(())).await;
    assert_eq!(put(&world, json!({ "enabled": false })).await.unwrap()["status"], Value::Null);
    assert_eq!(*runs.lock(), ["Oslo", "stop", "Rome", "stop"]);

    put(&world, json!({ "enabled": true, "config": { "city": "broken" } })).await.unwrap();
    assert_eq!(status("error").await["message"], "[secret] was revoked");
    eventually("another try", async || (runs.lock().len() > 6).then_some(())).await;
}

#[tokio::test]
async fn two_plugins_cannot_share_an_id() {
    let folder = tempfile::TempDir::new().unwrap();
    let builder = Runtime::builder().plugin(Weather::default()).plugin(Weather::default());
    let refusal = builder.start(Sqlite::open(folder.path()).unwrap()).await.err().unwrap();
    assert_eq!(refusal.to_string(), "In the plugin \"weather\": another plugin has this id.");
}

#[test]
fn a_gate_needs_the_role_the_channel_and_a_whole_keyword() {
    let gate = ContextGate::default().keywords(["Form", "bar chart"]).role(Role::Admin).channel(Channel::Private);
    for (role, channel, text, admitted) in [
        (Role::Admin, Channel::Private, "inform me with a FORM.", true),
        (Role::Owner, Channel::Private, "a bar chart", true),
        (Role::Admin, Channel::Private, "information", false),
        (Role::Member, Channel::Private, "form", false),
        (Role::Admin, Channel::Group, "form", false),
    ] {
        assert_eq!(gate.admits(role, channel, text), admitted, "{text}");
    }
}
