//! The model loop, as an author uses it. The scripted model refuses any history that a real provider would.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use antiphon::prelude::*;
use antiphon_agent::provider::Part;
use antiphon_agent::scripted::{Gate, Script, ScriptedModel};
use antiphon_runtime::{ContextGate, ContextSource, TypedTool};
use reqwest::Method;
use serde_json::{Value, json};
use tokio::sync::{Barrier, Notify};

use crate::harness::{Reply, Server, eventually, text};
use crate::modelled::{Modelled, PROVIDERS, reply_with, widget};

/// Look up a city's weather
#[derive(Deserialize, JsonSchema)]
struct City {
    city: String,
}

fn helper() -> Agent {
    Agent::new("helper").on_wake(async |ctx| Chat::new().instructions("You help.").reply(&ctx).await)
}

fn weather() -> TypedTool {
    let look_up = async |_, City { city }| match city.as_str() {
        "Atlantis" => Err("It sank.".into()),
        "Babel" => Ok("word ".repeat(20_000)),
        city => Ok(format!("Sunny in {city}")),
    };
    TypedTool::new("weather", look_up).role(Role::Guest).without_permission()
}

/// A tool that runs until it is released.
fn slow(release: &Arc<Notify>) -> TypedTool {
    let release = release.clone();
    let wait = move |_, _: City| {
        let release = release.clone();
        async move {
            release.notified().await;
            Ok("Finally")
        }
    };
    TypedTool::new("slow", wait).without_permission()
}

fn city(name: &str) -> Value {
    json!({ "city": name })
}

async fn step_is(chat: &crate::harness::Chat, name: &str, status: &str) -> Value {
    let found = async || chat.rows("steps").await.into_iter().find(|it| it["name"] == name && it["status"] == status);
    eventually(name, found).await
}

#[tokio::test]
async fn tools_run_side_by_side_and_show_in_the_timeline() {
    for provider in PROVIDERS {
        let both = Arc::new(Barrier::new(2));
        let meet = move |_, City { city }| {
            let both = both.clone();
            async move {
                both.wait().await;
                Ok(format!("Met in {city}"))
            }
        };
        let agent = helper().tool(TypedTool::new("meet", meet).without_permission());
        let it = Modelled::start(agent, json!({ "provider": provider })).await;
        it.model.then(Script::call("meet", city("Oslo")).and_call("meet", city("Rome")).reasoning("Both at once."));
        it.model.then(Script::text("Done."));
        assert_eq!(text(&it.chat.say("go").await), "Done.");
        assert!(it.sent().contains("Met in Oslo") && it.sent().contains("Met in Rome"));

        let events = it.chat.get("/timeline").await.ok()["events"].take();
        let steps: Vec<_> =
            events.as_array().unwrap().iter().filter(|it| it["type"] == "step").map(|it| &it["value"]).collect();
        assert_eq!(steps.iter().map(|step| &step["name"]).collect::<Vec<_>>(), ["model", "meet", "meet", "model"]);
        assert_eq!(steps[0]["detail"]["reasoning"], "Both at once.");
        assert_eq!(steps[0]["detail"]["usage"], json!({"input": 120, "output": 9, "cached": 20}));
        assert_eq!(steps[1]["detail"]["output"], "Met in Oslo");

        let calls = it.chat.get("/model-calls").await.ok()["calls"].take();
        assert_eq!([&calls[0]["request"], &calls[1]["request"]], [&it.model.requests()[0], &it.model.requests()[1]]);
        assert_eq!(calls[1]["response"]["text"], "Done.");
    }
}

#[tokio::test]
async fn a_call_that_goes_wrong_is_a_result_that_the_model_can_act_on() {
    for provider in PROVIDERS {
        let it = Modelled::start(helper().tool(weather()), json!({ "provider": provider })).await;
        let wrong = Script::call("weather", city("Atlantis")).and_call("weather", json!({"town": 1}));
        it.model.then(wrong.and_call("no such.tool", json!({})).and_call("weather", json!("Oslo")));
        it.model.then(Script::text("Sorry."));
        assert_eq!(text(&it.chat.say("go").await), "Sorry.");
        for words in ["It sank.", "missing field `city`", "There is no tool called", "must be one JSON object"] {
            assert!(it.sent().contains(words), "{words}");
        }
    }
}

#[tokio::test]
async fn a_permission_card_ends_the_turn_and_its_answer_is_a_later_one() {
    for (provider, answer, runs, told) in
        [("openai", "once", 1, "Flew to Oslo"), ("anthropic", "deny", 0, "denied fly")]
    {
        let flights = Arc::new(AtomicUsize::new(0));
        let counted = flights.clone();
        let fly = move |_, City { city }| {
            counted.fetch_add(1, Ordering::SeqCst);
            async move { Ok(format!("Flew to {city}")) }
        };
        let it = Modelled::start(helper().tool(TypedTool::new("fly", fly)), json!({ "provider": provider })).await;
        it.model.then(Script::call("fly", city("Oslo"))).then(Script::text("Meanwhile.")).then(Script::text("Noted."));
        let card = it.chat.say("fly me").await;
        assert_eq!(widget(&card, "permission")["arguments"], city("Oslo"));
        assert_eq!(text(&it.chat.say("something else").await), "Meanwhile.");
        assert_eq!(text(&it.chat.reply_to(it.chat.answer(&card, json!({ "value": answer })).await).await), "Noted.");
        assert_eq!(flights.load(Ordering::SeqCst), runs);
        assert!(it.sent().contains(told), "{}", it.sent());
    }
}

#[tokio::test]
async fn stopping_keeps_what_was_said_and_done() {
    for provider in PROVIDERS {
        let agent = helper().tool(weather()).tool(slow(&Arc::default()));
        let it = Modelled::start(agent, json!({ "provider": provider })).await;
        it.model.then(Script::call("weather", city("Oslo")).and_call("slow", city("Rome")));
        it.chat.send("first").await.ok();
        step_is(&it.chat, "weather", "done").await;
        step_is(&it.chat, "slow", "running").await;
        it.chat.post("/interrupt", json!({})).await.ok();

        it.model.then(Script::text("Once upon a time").held(&Gate::default()));
        it.chat.send("second").await.ok();
        eventually("the reply to stream", async || it.chat.rows("messageDeltas").await.pop()).await;
        it.chat.post("/interrupt", json!({})).await.ok();

        it.model.then(Script::text("Fine."));
        assert_eq!(text(&it.chat.say("third").await), "Fine.");
        for words in ["first", "Sunny in Oslo", "stopped before it finished", "second", "[stopped]", "third"] {
            assert_eq!(it.sent().matches(words).count(), 1, "{words} in {}", it.sent());
        }
    }
}

#[tokio::test]
async fn steering_joins_the_loop_at_its_next_call() {
    let release = Arc::new(Notify::new());
    let it = Modelled::start(helper().tool(slow(&release)), json!({})).await;
    it.model.then(Script::call("slow", city("Rome"))).then(Script::text("In metric, then."));
    let sent = it.chat.send("go").await;
    step_is(&it.chat, "slow", "running").await;
    it.chat
        .post("/send", json!({"type": "composer_input", "payload": {"source": "use metric"}, "mode": "steer"}))
        .await
        .ok();
    release.notify_one();
    assert_eq!(text(&it.chat.reply_to(sent).await), "In metric, then.");
    let messages = it.model.requests()[1]["messages"].as_array().unwrap().clone();
    assert!(messages.last().unwrap()["content"].as_str().unwrap().ends_with("use metric"));
    assert!(it.chat.rows("inbox").await.iter().all(|row| row["status"] == "processed"));
}

#[tokio::test]
async fn a_crash_repeats_no_tool_and_leaves_a_sound_history() {
    let model = ScriptedModel::start().await;
    let mut server = Server::with(&[("ANTHROPIC_BASE_URL", model.url()), ("ANTIPHON_MODEL", "m")]);
    model.then(Script::call("set_reminder", json!({"what": "Stretch", "when": "in 2 hours"})).reasoning("Hm."));
    model
        .then(Script::text("Half of a reply").held(&Gate::default()))
        .then(Script::text("Whole."))
        .then(Script::text("Yes."));
    let chat = server.owner.chat("assistant/a").await;
    chat.send("remind me to stretch").await.ok();
    eventually("the reply to stream", async || chat.rows("messageDeltas").await.pop()).await;
    server.restart();

    let chat = server.owner.chat("assistant/a").await;
    chat.reply_saying("Whole.").await;
    assert_eq!(text(&chat.say("sure?").await), "Yes.");
    assert_eq!(chat.rows("schedules").await.len(), 1);
    let sent = model.requests()[3].to_string();
    assert_eq!(["remind me to stretch", "Half", "Whole."].map(|words| sent.matches(words).count()), [1, 0, 1]);
}

#[tokio::test]
async fn a_reply_that_breaks_off_can_be_retried_even_after_later_turns() {
    let it = Modelled::start(helper(), json!({})).await;
    it.model.then(Script::text("Half a thought").cut_off()).then(Script::text("Two.")).then(Script::text("One."));
    let failed = it.chat.say("first question").await;
    assert_eq!((&failed["status"], text(&failed)), (&json!("failed"), "Half a thought".into()));
    assert!(failed["error"].as_str().unwrap().contains("broke off"));
    it.chat.say("second question").await;
    assert_eq!(text(&it.chat.reply_to(it.chat.answer(&failed, json!({"value": "retry"})).await).await), "One.");
    assert!(it.sent().ends_with("first question\"}]}") && !it.sent().contains("Half"), "{}", it.sent());
}

#[tokio::test]
async fn the_model_knows_what_commands_did() {
    let it = Modelled::assistant(json!({})).await;
    for minutes in 1..=6 {
        it.chat.say(&format!("/remind water fern {minutes} in {minutes} hours")).await;
    }
    it.model.then(Script::text("Ferns."));
    it.chat.say("what did I just do?").await;
    assert_eq!(it.sent().matches("I will remind you").count(), 6);
    assert!(it.sent().contains("/remind water fern 1"));
}

#[tokio::test]
async fn a_model_that_never_stops_is_stopped_at_the_limit() {
    let it = Modelled::start(helper().tool(weather()), json!({})).await;
    it.model.otherwise(|_| Script::call("weather", city("Oslo")));
    assert!(text(&it.chat.say("go").await).contains("12 model calls"));
    assert_eq!(it.model.requests().len(), 12);
}

fn is_summary(body: &Value) -> bool {
    body.to_string().contains("You summarise a conversation")
}

#[tokio::test]
async fn a_long_conversation_is_summarised_and_keeps_its_pinned_context_and_open_questions() {
    for provider in PROVIDERS {
        let chat = async |ctx| Chat::new().context("skill", "PINNED SKILL").reply(&ctx).await;
        let agent = Agent::new("helper").tool(weather()).on_wake(chat);
        let it = Modelled::start(agent, json!({"provider": provider, "contextTokens": 2048})).await;
        it.model.then(Script::call("ask", json!({"question": "Which ferry?", "options": ["Early", "Late"]})));
        let asked = it.chat.say("plan my trip").await;
        it.model.then(Script::call("weather", city("Babel")));
        it.model
            .otherwise(|body| Script::text(if is_summary(body) { "THE SUMMARY".into() } else { "blah ".repeat(60) }));
        for turn in 0..24 {
            it.chat.say(&format!("message {turn} {}", "and so on ".repeat(30))).await;
        }
        let requests = it.model.requests();
        assert!((2..10).contains(&requests.iter().filter(|body| is_summary(body)).count()));
        assert!(requests.iter().all(|body| body.to_string().len() < 2048 * 4), "every request fits");
        for words in ["PINNED SKILL", "THE SUMMARY", "Which ferry?", "message 23"] {
            assert!(it.sent().contains(words), "{words}");
        }
        assert!(!it.sent().contains("plan my trip"));
        assert_eq!(it.chat.get("/model-calls").await.ok()["calls"].as_array().unwrap().len(), 20);

        it.chat.reply_to(it.chat.answer(&asked, json!({"value": "Late"})).await).await;
        assert!(
            it.sent().contains("earlier question: Which ferry?]\\nLate") && !it.sent().contains("not answered yet")
        );

        assert!(text(&it.chat.say(&"huge ".repeat(9000)).await).contains("too long"));
        assert!(text(&it.chat.say("short again").await).starts_with("blah"));
    }
}

#[tokio::test]
async fn a_provider_that_finds_the_prompt_too_long_gets_a_shorter_one() {
    let it = Modelled::start(helper(), json!({})).await;
    it.model
        .then(Script::text("One."))
        .then(Script::refusal(400, &json!({"error": {"code": "context_length_exceeded"}})));
    it.model.then(Script::text("THE SUMMARY")).then(Script::text("Two."));
    it.chat.say("first").await;
    assert_eq!(text(&it.chat.say("second").await), "Two.");
    assert!(it.sent().contains("THE SUMMARY") && !it.sent().contains("first"));
}

struct Source {
    id: &'static str,
    dynamic: bool,
    gate: ContextGate,
    renders: AtomicUsize,
}

#[async_trait::async_trait]
impl ContextSource for Source {
    fn id(&self) -> &str {
        self.id
    }

    fn is_dynamic(&self) -> bool {
        self.dynamic
    }

    fn gate(&self) -> ContextGate {
        self.gate.clone()
    }

    async fn render(&self, _: &Ctx) -> Outcome<Option<String>> {
        Ok(Some(format!("{}#{}", self.id, self.renders.fetch_add(1, Ordering::SeqCst))))
    }
}

struct Sources;

impl Plugin for Sources {
    fn id(&self) -> &str {
        "sources"
    }

    fn name(&self) -> &str {
        "Sources"
    }

    fn description(&self) -> &str {
        "Context"
    }

    fn enabled_by_default(&self) -> bool {
        true
    }

    fn context_sources(&self, _: &Settings) -> Vec<Arc<dyn ContextSource>> {
        let gate = ContextGate::default;
        let all = [
            ("live", true, gate()),
            ("fixed", false, gate()),
            ("admins", false, gate().role(Role::Admin)),
            ("boats", false, gate().keywords(["ferry"])),
        ];
        all.map(|(id, dynamic, gate)| Arc::new(Source { id, dynamic, gate, renders: 0.into() }) as _).into()
    }
}

#[tokio::test]
async fn context_is_gated_cached_and_ordered_so_that_the_prefix_stays_the_same() {
    let it = Modelled::serve(
        Antiphon::new().agent(helper().with_plugins()).plugin(Sources),
        json!({"provider": "anthropic"}),
    )
    .await;
    it.model.otherwise(|_| Script::text("OK"));
    for words in ["one", "two", "draw a chart of the ferry times"] {
        it.chat.say(words).await;
    }
    let [_, second, third] = it.model.requests().try_into().unwrap();
    assert_eq!(second["system"][0]["text"], "You help.\n\nfixed#0\n\nadmins#0");
    assert_eq!(
        (&second["system"], &second["tools"], &second["messages"][0]),
        (&third["system"], &third["tools"], &third["messages"][0])
    );
    assert!(
        second["system"][0]["cache_control"].is_object()
            && second["messages"][1]["content"][0]["cache_control"].is_object()
    );
    let calls = it.chat.get("/model-calls").await.ok()["calls"].take();
    let sources = |call: usize| {
        calls[call]["sections"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["source"].as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(sources(1), "instructions fixed admins tools conversation live time");
    assert_eq!(sources(2), "instructions fixed admins tools conversation live boats ui-catalogue time");
    assert!(it.sent().contains("live#2") && !it.sent().contains("live#1"));

    let theirs = it.member().await.chat("helper/theirs").await;
    theirs.say("draw a chart").await;
    assert!(!it.sent().contains("admins#") && !it.sent().contains("elements"));
    assert_eq!(theirs.get("/model-calls").await.status, 403);
}

#[tokio::test]
async fn a_message_that_the_provider_refuses_does_not_fail_later_ones() {
    let it = Modelled::start(helper(), json!({})).await;
    let filtered = || Script::refusal(400, &json!({ "error": { "message": "The content was filtered." } }));
    it.model.then(filtered()).then(filtered()).then(Script::text("Hello.")).then(Script::text("Fine."));
    let chat = &it.chat;
    assert_eq!(chat.say("rude words").await["status"], "failed");
    assert_eq!(text(&chat.say("hello").await), "Hello.");
    assert!(it.sent().contains("hello") && !it.sent().contains("rude words"));
    assert_eq!(text(&chat.say("how are you?").await), "Fine.");
    assert!(it.sent().contains("Hello.") && !it.sent().contains("rude words"));
}

#[tokio::test]
async fn guests_see_no_tool_output_reasoning_or_server_address() {
    let it = Modelled::start(helper().tool(weather()), json!({})).await;
    it.model.then(Script::call("weather", city("Oslo")).reasoning("Secret plan")).then(Script::text("Nice out."));
    it.model.then(Script::refusal(401, &json!({})));
    let chat = it.guest("helper").await.chat("helper/theirs").await;
    chat.say("weather?").await;
    assert_eq!(text(&chat.say("and now?").await), "I cannot answer just now.");
    let events = chat.get("/events").await.text;
    assert!(
        events.contains("Nice out.") && !["Sunny", "Secret plan", "127.0.0.1"].iter().any(|it| events.contains(it))
    );
}

#[tokio::test]
async fn attachments_and_expansions_reach_the_model_as_far_as_it_can_take_them() {
    let expand = async |_, input: antiphon::protocol::composer::ComposerInput| {
        Ok(vec![Part::Text(format!("({} bytes)", input.source.len()))])
    };
    let it = Modelled::start(
        Agent::new("helper").on_wake(move |ctx| async move { Chat::new().expand(expand).reply(&ctx).await }),
        json!({}),
    )
    .await;
    let mut files = Vec::new();
    for (name, bytes) in [("a.png", &b"\x89PNG\r\n\x1a\n0000"[..]), ("b.txt", b"buy oat milk"), ("c.bin", b"\0\xff")] {
        files.push(
            Reply::of(it.owner.request(Method::POST, &format!("/api/uploads?name={name}")).body(bytes)).await.ok(),
        );
    }
    it.model.then(Script::text("Seen."));
    let send = json!({"type": "composer_input", "payload": {"source": "look", "attachments": files}});
    it.chat.reply_to(it.chat.post("/send", send).await).await;
    for words in ["data:image/png;base64,iVBORw0KGgow", "buy oat milk", "You cannot read this file", "(4 bytes)"] {
        assert!(it.sent().contains(words), "{words}");
    }
    assert!(!it.chat.get("/model-calls").await.text.contains("iVBOR"));

    it.model.then(Script::refusal(400, &json!({"error": {"message": "This model does not support image input"}})));
    it.model.then(Script::text("Blind."));
    assert_eq!(text(&it.chat.say("again").await), "Blind.");
    assert!(it.sent().contains("cannot see this picture") && !it.sent().contains("base64"));
}

#[tokio::test]
async fn reasoning_shows_while_it_goes_on() {
    let (it, gate) = (Modelled::start(helper(), json!({})).await, Gate::default());
    it.model.then(
        Script::call("ask", json!({"question": "Tea?", "options": ["Yes", "No"]}))
            .reasoning("Let me think")
            .held(&gate),
    );
    it.chat.send("hm").await.ok();
    it.called(1).await;
    let musing = async || {
        Some(step_is(&it.chat, "model", "running").await).filter(|it| it["detail"]["reasoning"] == "Let me think")
    };
    eventually("the reasoning", musing).await;
    gate.open();
    reply_with(&it.chat, "choice").await;
}
