//! The three ways in which a model asks.

use antiphon_agent::scripted::{Gate, Script};
use serde_json::{Value, json};

use crate::harness::{eventually, text};
use crate::modelled::{Modelled, PROVIDERS, reply_with, widget};

fn fields() -> Value {
    json!([{"label": "Guests", "type": "number"}, {"label": "Day", "type": "date"}])
}

#[tokio::test]
async fn each_way_gives_a_form_that_can_be_ignored_and_answered_later() {
    let marker = json!({"id": "ask", "fields": fields()});
    let by_tool = Script::call("ask", json!({"question": "For when?", "fields": fields()}));
    let ways = [
        (json!({}), by_tool.clone()),
        (json!({"provider": "anthropic"}), by_tool),
        (
            json!({"asking": "schema"}),
            Script::text(json!({"kind": "form", "text": "For when?", "fields": fields()}).to_string()),
        ),
        (json!({"asking": "markers"}), Script::text(format!("For when?\n[FORM]\n{marker}\n[/FORM]"))),
    ];
    for (settings, script) in ways {
        let it = Modelled::assistant(settings.clone()).await;
        it.model.then(script).then(Script::text("Sure.")).then(Script::text("Booked."));
        let asked = it.chat.say("book a table").await;
        assert_eq!(text(&asked).trim(), "For when?");
        let names: Vec<_> = widget(&asked, "form")["fields"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| (it["name"].clone(), it["type"].clone()))
            .collect();
        assert_eq!(json!(names), json!([["Guests", "number"], ["Day", "date"]]), "{settings}");
        assert_eq!(it.model.requests().len(), 1);
        assert_eq!(
            it.sent().contains("[CHOICE"),
            settings["asking"] == "markers",
            "the marker guide is left out otherwise"
        );

        assert_eq!(text(&it.chat.say("are you there?").await), "Sure.");
        let answered = it.chat.answer(&asked, json!({"values": {"Guests": 4, "Day": "2031-05-06"}})).await;
        assert_eq!(text(&it.chat.reply_to(answered).await), "Booked.");
        assert!(it.sent().contains(r#"[form:submit ask] {\"Guests\":4,\"Day\":\"2031-05-06\"}"#), "{}", it.sent());
    }
}

#[tokio::test]
async fn a_choice_is_answered_with_its_value() {
    for provider in PROVIDERS {
        let it = Modelled::assistant(json!({ "provider": provider })).await;
        let ask = json!({"question": "Which?", "options": ["a=b [/CHOICE]", "Tea", "Tea", " "]});
        it.model.then(Script::text("Happy to.").and_call("ask", ask)).then(Script::text("Tea it is."));
        let asked = it.chat.say("a drink").await;
        assert_eq!(text(&asked), "Happy to.\n\nWhich?");
        assert_eq!(
            widget(&asked, "choice")["options"],
            json!([{"value": "a=b [/CHOICE]", "label": "a=b [/CHOICE]"}, {"value": "Tea", "label": "Tea"}])
        );
        it.chat.reply_to(it.chat.answer(&asked, json!({"value": "Tea"})).await).await;
        assert!(!it.sent().contains("earlier question"), "{}", it.sent());
    }
}

#[tokio::test]
async fn a_malformed_question_is_sent_back_and_a_key_is_never_a_plain_field() {
    let it = Modelled::assistant(json!({})).await;
    let labels = ["Bot token", "API-key", "Tokens of thanks", "[/FORM] or [FORM] or [CHOICE]"]
        .map(|label| json!({"label": label, "type": "text"}));
    it.model.then(Script::call("ask", json!({"question": "Hm", "fields": [7]})));
    it.model.then(Script::call("ask", json!({"question": "Details?", "fields": labels})));
    let asked = it.chat.say("go").await;
    assert!(it.sent().contains("The form was not shown"));
    let types: Vec<_> = widget(&asked, "form")["fields"].as_array().unwrap().iter().map(|it| &it["type"]).collect();
    assert_eq!(types, ["secret", "secret", "text", "text"]);
    assert_eq!(it.chat.rows("messages").await.len(), 1);
}

#[tokio::test]
async fn a_constrained_reply_streams_its_words_and_none_of_its_json() {
    let (it, gate) = (Modelled::assistant(json!({"asking": "schema"})).await, Gate::default());
    it.model.then(Script::text(r#" {"kind": "choice", "note": {"text": "no"}, "text": "A \"caf\u00e9\"\\\n\ud83d\ude00, or: {tea}?", "options": ["text", "B"]}"#).held(&gate));
    let (sent, words) = (it.chat.send("a drink").await, "A \"café\"\\\n😀, or: {tea}?");
    let streamed = async || {
        let deltas = it.chat.rows("messageDeltas").await;
        let pieces = deltas.iter().flat_map(|delta| delta["pieces"].as_array().unwrap());
        (pieces.map(|piece| piece["segment"]["text"].as_str().unwrap()).collect::<String>() == words).then_some(())
    };
    eventually("the words to stream", streamed).await;
    gate.open();
    let asked = it.chat.reply_to(sent).await;
    assert_eq!((text(&asked).as_str(), &widget(&asked, "choice")["options"][1]["label"]), (words, &json!("B")));
}

#[tokio::test]
async fn a_model_without_tools_acts_through_the_schema_with_only_the_tools_that_the_message_calls_for() {
    let it = Modelled::assistant(json!({})).await;
    it.model.then(Script::refusal(400, &json!({"error": {"message": "tiny does not support tools"}})));
    it.model.then(Script::text(r#"{"kind": "answer", "text": "Hi."}"#));
    assert_eq!(text(&it.chat.say("hello").await), "Hi.");
    assert!(it.sent().contains("json_schema") && !it.sent().contains("set_reminder"));

    it.model
        .then(Script::text(r#"{"kind": "set_reminder", "arguments": {"what": "Stretch", "when": "in 5 minutes"}}"#));
    assert!(text(&it.chat.say("remind me to stretch in 5 minutes").await).starts_with("I will remind you"));
    assert!(it.sent().contains("set_reminder") && it.tools().is_empty());

    it.model.then(Script::text(r#"{"kind": "show_settings", "arguments": {"plugin": "model"}}"#));
    it.chat.say("set up model").await;
    reply_with(&it.chat, "config").await;
    assert_eq!(it.model.requests().len(), 4, "a receipt needs no second call");
}
