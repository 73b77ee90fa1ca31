//! What prompts cost, by OpenAI's tokenizer. Whole request bodies are counted, which is more than a provider charges.

use antiphon::prelude::*;
use antiphon_agent::estimate_tokens;
use antiphon_agent::scripted::Script;
use antiphon_runtime::TypedTool;
use serde_json::json;

use crate::harness::text;
use crate::modelled::Modelled;

pub(crate) fn tokens(text: &str) -> usize {
    tiktoken_rs::cl100k_base_singleton().encode_ordinary(text).len()
}

async fn hello(agent: Agent, settings: serde_json::Value) -> (Modelled, usize) {
    let it = Modelled::start(agent, settings).await;
    it.model.then(Script::text("Hi"));
    assert_eq!(text(&it.chat.say("hello").await), "Hi");
    assert_eq!(it.model.requests().len(), 1);
    let cost = tokens(&it.sent());
    (it, cost)
}

#[tokio::test]
async fn a_first_hello_is_one_call_of_at_most_1000_tokens() {
    for settings in
        [json!({}), json!({"provider": "anthropic"}), json!({"asking": "schema"}), json!({"asking": "markers"})]
    {
        let (_, cost) = hello(antiphon::assistant(), settings.clone()).await;
        println!("hello with {settings}: {cost} tokens");
        assert!(cost <= 1000, "{settings}: {cost}");
    }
}

#[tokio::test]
async fn a_widget_guide_is_at_most_400_tokens_and_a_widget_from_code_costs_none() {
    for (asking, source) in [("markers", "marker-guide"), ("schema", "reply-format")] {
        let (it, _) = hello(antiphon::assistant(), json!({ "asking": asking })).await;
        let sections = it.chat.get("/model-calls").await.ok()["calls"][0]["sections"].take();
        let guide = sections.as_array().unwrap().iter().find(|section| section["source"] == source).unwrap();
        let cost = tokens(guide["text"].as_str().unwrap());
        println!("{source}: {cost} tokens");
        assert!(cost <= 400, "{source}: {cost}");
        assert_eq!(it.chat.say("/remind").await["segments"][0]["kind"], "form");
        assert_eq!(it.model.requests().len(), 1);
    }
}

/// Change the records of one department, after checking them against the ledger
#[derive(Deserialize, JsonSchema)]
struct Records {
    /// The number of the record
    record: u32,
}

/// Tell when the sea is high
#[derive(Deserialize, JsonSchema)]
struct Tides {}

#[tokio::test]
async fn a_thousand_tools_add_at_most_600_tokens_and_are_found_on_demand() {
    let filler = |number| TypedTool::new(&format!("department_{number}_records"), async |_, it: Records| Ok(it.record));
    let agent = (0..999).map(filler).fold(antiphon::assistant(), Agent::tool);
    let agent = agent.tool(TypedTool::new("tide_table", async |_, _: Tides| Ok("High at six")).without_permission());
    let ((_, bare), (it, cost)) = (hello(antiphon::assistant(), json!({})).await, hello(agent, json!({})).await);
    println!("a thousand tools: {} more tokens", cost as i64 - bare as i64);
    assert!(cost <= bare + 600, "{bare} and {cost}");
    assert!(it.tools().contains(&"set_reminder".into()) && !it.sent().contains("tide_table"));

    it.model.then(Script::call("find_tools", json!({"query": "when is the sea high"})));
    it.model.then(Script::call("tide_table", json!({}))).then(Script::text("At six."));
    assert_eq!(text(&it.chat.say("can I sail?").await), "At six.");
    assert!(it.tools().contains(&"tide_table".into()) && it.sent().contains("High at six"));

    it.model.then(Script::text("OK"));
    it.chat.say("open the records of department 417").await;
    assert!(it.tools().contains(&"department_417_records".into()), "a message that names a tool needs no search");
}

#[test]
fn estimates_are_near_the_truth_and_lean_high() {
    for sample in [
        include_str!("../../../../docs/markers.md"),
        include_str!("budgets.rs"),
        "Die Fähre fährt morgens um sieben, außer wenn es stürmt.",
        "明日の朝七時に母に電話するようにリマインドしてください。",
        r#"{"id":48213,"at":"2031-05-06T07:00:00Z","amounts":[12.5,830,77.25]}"#,
    ] {
        let ratio = estimate_tokens(sample) as f64 / tokens(sample) as f64;
        assert!((0.8..1.8).contains(&ratio), "{ratio} for {sample:.40}");
    }
}
