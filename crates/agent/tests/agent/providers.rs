use std::time::Duration;

use antiphon_agent::provider::*;
use antiphon_agent::scripted::{Gate, Script, ScriptedModel};
use antiphon_protocol::model::Usage;
use serde_json::{Value, json};

use crate::fuzz::decode;

const BOTH: [Provider; 2] = [Provider::OpenAi, Provider::Anthropic];
const KEY: &str = "sk-canary-0123456789";

fn hello() -> Request {
    let tool = ToolSpec { name: "a".into(), description: "A".into(), parameters: json!({"type": "object"}) };
    Request { messages: vec![Message::user("hello")], tools: vec![tool], ..Request::default() }
}

/// Also checks that the streamed pieces add up to the completion.
async fn send(model: &Model, request: &Request) -> Result<Completion, ModelError> {
    let (mut text, mut reasoning) = (String::new(), String::new());
    let emit = |delta: Delta<'_>| match delta {
        Delta::Text(more) => text.push_str(more),
        Delta::Reasoning(more) => reasoning.push_str(more),
    };
    let completion = model.send(&model.body(request), emit).await?;
    assert_eq!((&text, &reasoning), (&completion.turn.text, &completion.reasoning));
    Ok(completion)
}

fn chunks(choices: &[Value]) -> String {
    let events: String =
        choices.iter().map(|choice| format!("data: {}\r\n\r\n", json!({"choices": [choice]}))).collect();
    format!(": keep-alive\n\n{events}data: [DONE]")
}

async fn read_calls(pieces: &[Value]) -> Vec<(String, Value)> {
    let mut choices: Vec<Value> = pieces.iter().map(|piece| json!({"delta": {"tool_calls": [piece]}})).collect();
    choices.push(json!({"delta": {}, "finish_reason": "stop"}));
    let server = ScriptedModel::start().await;
    server.then(Script::raw([chunks(&choices)]));
    let calls = send(&server.model(Provider::OpenAi), &hello()).await.unwrap().turn.calls;
    calls.into_iter().map(|call| (call.name, call.arguments)).collect()
}

#[tokio::test]
async fn a_turn_with_reasoning_and_calls_is_read_and_accepted_back() {
    for provider in BOTH {
        let server = ScriptedModel::start().await;
        let script = Script::text("Olá 🌍, one moment").reasoning("Two lookups are needed.");
        server.then(script.and_call("a", json!({"city": "Zürich"})).and_call("a", json!({}))).then(Script::text("ok"));
        let (model, mut request) = (server.model(provider), hello());
        let Completion { turn, reasoning, usage, .. } = send(&model, &request).await.unwrap();
        assert_eq!((&*turn.text, &*reasoning), ("Olá 🌍, one moment", "Two lookups are needed."));
        assert_eq!(
            turn.calls.iter().map(|it| &it.arguments).collect::<Vec<_>>(),
            [&json!({"city": "Zürich"}), &json!({})]
        );
        assert_eq!(usage, Some(Usage { input: 120, output: 9, cached: 20 }));

        request.messages.push(Message::Assistant(turn.clone()));
        request.messages.extend(turn.calls.into_iter().map(|it| Message::Result {
            call: it.id,
            text: "1".into(),
            failed: false,
        }));
        send(&model, &request).await.unwrap();
        assert!(server.requests()[1].to_string().contains("Two lookups"), "reasoning goes back to its own model");
        let other = Model::new(provider, server.url().parse().unwrap(), "other");
        assert!(!other.body(&request).to_string().contains("Two lookups"));
    }
}

#[tokio::test]
async fn calls_are_told_apart_however_a_server_numbers_them() {
    let piece = |index: Value, id: Value, name: Value, arguments: Value| json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}});
    let (none, expected) = (Value::Null, [("a".to_owned(), json!({"x": 1})), ("b".to_owned(), json!({"y": 2}))]);
    for (index, ids) in
        [(json!(0), ["1", "2"]), (none.clone(), ["1", "2"]), (json!(0), ["", ""]), (json!(0), ["1", "1"])]
    {
        let pieces = [
            piece(index.clone(), json!(ids[0]), json!("a"), json!("{\"x\"")),
            piece(index.clone(), none.clone(), none.clone(), json!(":1}")),
            piece(index.clone(), json!(ids[1]), json!("b"), json!({"y": 2})),
        ];
        assert_eq!(read_calls(&pieces).await, expected, "{index} {ids:?}");
    }
    let interleaved = [
        piece(json!(0), json!("1"), json!("a"), json!("{\"x\"")),
        piece(json!(1), json!("2"), json!("b"), json!("{\"y\"")),
        piece(json!(0), json!("1"), json!("a"), json!(":1}")),
        piece(json!(1), none.clone(), none.clone(), json!(":2}")),
    ];
    assert_eq!(read_calls(&interleaved).await, expected);
    let renamed = [
        piece(json!(0), json!("1"), json!("a"), json!("{\"x\"")),
        piece(json!(0), json!("2"), none.clone(), json!(":1}")),
        piece(json!(0), json!("3"), none.clone(), none.clone()),
        piece(json!(0), json!("3"), json!("b"), json!("{\"y\":2}")),
    ];
    assert_eq!(read_calls(&renamed).await, expected);
}

#[tokio::test]
async fn content_may_be_a_list_of_parts() {
    let text = |text| json!({"type": "text", "text": text});
    let contents = [json!([{"type": "thinking", "thinking": [text("Hm")]}, text("Hello")]), json!(" there")];
    let server = ScriptedModel::start().await;
    server.then(Script::raw([chunks(&contents.map(|content| json!({"delta": {"content": content}})))]));
    let completion = send(&server.model(Provider::OpenAi), &hello()).await.unwrap();
    assert_eq!((&*completion.reasoning, &*completion.turn.text), ("Hm", "Hello there"));
}

#[tokio::test]
async fn a_reply_that_the_provider_ended_is_not_taken_as_whole() {
    let call = json!({"index": 0, "id": "1", "function": {"name": "a"}});
    let ended = |reason| {
        let begun = json!({"delta": {"content": "Half", "tool_calls": [call]}});
        Script::raw([chunks(&[begun, json!({"delta": {}, "finish_reason": reason})])])
    };
    let refused = [
        json!({"type": "content_block_start", "content_block": {"type": "tool_use", "id": "1", "name": "a", "input": {}}}),
        json!({"type": "message_delta", "delta": {"stop_reason": "refusal"}}),
        json!({"type": "message_stop"}),
    ];
    let server = ScriptedModel::start().await;
    server.then(ended("content_filter")).then(Script::raw(refused.map(|event| format!("data: {event}\n\n"))));
    for provider in BOTH {
        let completion = send(&server.model(provider), &hello()).await.unwrap();
        assert!(completion.truncated && completion.filtered && completion.turn.calls.is_empty());
    }
    server.then(ended("error"));
    assert_eq!(send(&server.model(Provider::OpenAi), &hello()).await.unwrap_err().kind(), ModelErrorKind::Unavailable);
}

#[tokio::test]
async fn a_call_cut_by_the_length_limit_is_left_out() {
    let call = json!({"index": 0, "id": "1", "function": {"name": "a", "arguments": "{\"x\":"}});
    let server = ScriptedModel::start().await;
    server.then(Script::raw([chunks(&[json!({"delta": {"tool_calls": [call]}, "finish_reason": "length"})])]));
    let completion = send(&server.model(Provider::OpenAi), &hello()).await.unwrap();
    assert!(completion.truncated && completion.turn.calls.is_empty());
}

#[tokio::test]
async fn signatures_go_back_with_their_calls() {
    let call = json!({"id": "1", "function": {"name": "a"}, "extra_content": {"google": {"thought_signature": "s"}}});
    let detail = |text, signature: Value| json!({"delta": {"reasoning_details": [{"type": "reasoning.text", "index": 0, "text": text, "signature": signature}]}});
    let server = ScriptedModel::start().await;
    server.then(Script::raw([chunks(&[
        detail("a", Value::Null),
        detail("b", json!("t")),
        json!({"delta": {"tool_calls": [call]}}),
    ])]));
    let model = server.model(Provider::OpenAi);
    let messages = vec![Message::Assistant(send(&model, &hello()).await.unwrap().turn)];
    let sent = &model.body(&Request { messages, ..hello() })["messages"][0];
    assert_eq!(sent["tool_calls"][0]["extra_content"], call["extra_content"]);
    assert_eq!(
        sent["reasoning_details"],
        json!([{"type": "reasoning.text", "index": 0, "text": "ab", "signature": "t"}])
    );
}

#[tokio::test]
async fn bytes_and_think_tags_can_be_cut_anywhere() {
    let choices: Vec<Value> =
        "\n<think>1 < 2 €</think>\n\nÇa <think> va".chars().map(|c| json!({"delta": {"content": c}})).collect();
    let server = ScriptedModel::start().await;
    server.then(Script::raw(chunks(&choices).bytes().map(|byte| [byte])));
    let completion = send(&server.model(Provider::OpenAi), &hello()).await.unwrap();
    assert_eq!((&*completion.reasoning, &*completion.turn.text), ("1 < 2 €", "Ça <think> va"));
}

#[tokio::test]
async fn a_stream_that_dies_fails_and_is_tried_again_only_if_it_said_nothing() {
    for provider in BOTH {
        let server = ScriptedModel::start().await;
        server.then(Script::call("a", json!({})).cut_off()).then(Script::text("Half a").cut_off());
        assert_eq!(send(&server.model(provider), &hello()).await.unwrap_err().kind(), ModelErrorKind::CutOff);
        assert_eq!(server.requests().len(), 2);
    }
}

#[tokio::test]
async fn a_busy_provider_is_tried_again_unless_it_asks_for_a_long_wait() {
    let overloaded = "event: error\ndata: {\"type\":\"error\",\"error\":{\"type\":\"overloaded_error\"}}\n\n";
    let limited = |wait| Script::refusal(429, &json!({})).header("retry-after", wait);
    let server = ScriptedModel::start().await;
    let model = server.model(Provider::Anthropic);
    server.then(Script::raw([overloaded])).then(limited("Wed, 21 Oct 2015 07:28:00 GMT")).then(Script::text("ok"));
    assert_eq!(send(&model, &hello()).await.unwrap().turn.text, "ok");

    server.then(limited("90"));
    assert!(send(&model, &hello()).await.unwrap_err().to_string().ends_with("Try again in 90 s."));
    server.then(limited("0")).then(limited("0")).then(limited("0"));
    assert_eq!(send(&model, &hello()).await.unwrap_err().kind(), ModelErrorKind::RateLimited);
    server.then(Script::refusal(429, &json!({"error": {"code": "insufficient_quota"}})));
    assert_eq!(send(&model, &hello()).await.unwrap_err().kind(), ModelErrorKind::OutOfCredit);
    assert_eq!(server.requests().len(), 8);
}

#[tokio::test]
async fn silence_times_out() {
    let server = ScriptedModel::start().await;
    server.then(Script::text("Hm").held(&Gate::default()));
    let mut model = server.model(Provider::OpenAi);
    model.timeout = Some(Duration::from_millis(100));
    assert_eq!(send(&model, &hello()).await.unwrap_err().kind(), ModelErrorKind::TimedOut);
}

#[tokio::test]
async fn the_key_follows_no_redirect_and_is_in_no_error() {
    for provider in BOTH {
        let (server, elsewhere) = (ScriptedModel::start().await, ScriptedModel::start().await);
        let model = server.model(provider).key(KEY);
        server.then(Script::refusal(307, &json!({})).header("location", format!("{}/messages", elsewhere.url())));
        server.then(Script::refusal(400, &json!({"error": {"message": format!("bad header {KEY}")}})));
        let mut errors = vec![model.test().await.unwrap_err(), model.test().await.unwrap_err()];
        server.require_key("another");
        errors.push(model.test().await.unwrap_err());
        let kinds = [ModelErrorKind::Redirected, ModelErrorKind::Rejected, ModelErrorKind::Unauthorized];
        assert_eq!(errors.iter().map(ModelError::kind).collect::<Vec<_>>(), kinds);
        assert!(!format!("{errors:?} {model:?}").contains("canary"));
        assert!(elsewhere.keys_seen().is_empty());
    }
}

#[test]
fn addresses_are_read_as_people_paste_them() {
    for (provider, pasted, meant) in [
        (Provider::OpenAi, "http://localhost:11434", "http://localhost:11434/v1"),
        (Provider::OpenAi, "https://example.com/api/v1/", "https://example.com/api/v1"),
        (Provider::OpenAi, "https://example.com/v1beta/openai/chat/completions", "https://example.com/v1beta/openai"),
        (Provider::Anthropic, "https://example.com/anthropic", "https://example.com/anthropic/v1"),
        (Provider::Anthropic, "https://example.com/v1/messages", "https://example.com/v1"),
    ] {
        assert_eq!(Model::new(provider, pasted.parse().unwrap(), "m").base_url.as_str(), meant);
    }
}

#[tokio::test]
async fn local_servers_are_asked_what_their_model_can_do() {
    let llama = ScriptedModel::start().await;
    llama.serve(
        "/v1/models",
        json!({"data": [{"id": "x", "owned_by": "llamacpp", "meta": {"n_params": 1_700_000_000}}]}),
    );
    llama.serve("/props", json!({"default_generation_settings": {"n_ctx": 2048}, "modalities": {"vision": false}}));
    let found = llama.model(Provider::OpenAi).abilities().await;
    assert_eq!((found.asking, found.context_tokens, found.images), (Asking::Schema, 2048, false));

    let ollama = ScriptedModel::start().await;
    ollama.serve("/v1/models", json!({"data": [{"id": "scripted", "owned_by": "library"}]}));
    ollama.serve("/api/show", json!({"capabilities": ["tools", "vision"], "parameters": "top_k 2\nnum_ctx   16384"}));
    let found = ollama.model(Provider::OpenAi).abilities().await;
    assert_eq!((found.asking, found.context_tokens, found.images), (Asking::Tool, 16384, true));
}

#[tokio::test]
async fn a_byte_order_mark_and_a_broken_character_lose_nothing_else() {
    let server = ScriptedModel::start().await;
    let event = json!({"choices": [{"delta": {"content": "tea"}}]});
    server.then(Script::raw([format!("\u{feff}data: {event}\r\rno such field\n\ndata: [DONE]")]));
    assert_eq!(send(&server.model(Provider::OpenAi), &hello()).await.unwrap().turn.text, "tea");

    let latin = b"data: {\"choices\":[{\"delta\":{\"content\":\"caf\xe9!\"}}]}\n\ndata: [DONE]";
    assert_eq!(decode(Provider::OpenAi, latin.chunks(7)).unwrap().turn.text, "caf\u{fffd}!");
}

#[tokio::test]
async fn a_stream_that_never_ends_is_stopped_and_not_tried_again() {
    let server = ScriptedModel::start().await;
    server.then(Script::raw(["a".repeat(5 << 20)]));
    let error = send(&server.model(Provider::OpenAi), &hello()).await.unwrap_err();
    assert!(error.to_string().ends_with("ran past the limit of 4 MiB for one event."), "{error}");
    assert_eq!(server.requests().len(), 1);

    let words = format!("data: {}\n\n", json!({"choices": [{"delta": {"content": "a".repeat(1 << 20)}}]}));
    let comment = format!(": {}\n", "a".repeat(1 << 20));
    for (piece, times) in [(words, 5), (comment, 65)] {
        assert_eq!(decode(Provider::OpenAi, vec![piece.as_bytes(); times]), Err(ModelErrorKind::Endless));
    }
}

#[test]
fn absurd_token_counts_do_not_wrap_around() {
    let start = json!({"type": "message_start", "message": {"usage": {"input_tokens": u64::MAX, "cache_read_input_tokens": 2}}});
    let body = format!("data: {start}\n\ndata: {}", json!({"type": "message_stop"}));
    assert_eq!(decode(Provider::Anthropic, [body.as_bytes()]).unwrap().usage.unwrap().input, u64::MAX);
}

#[test]
fn what_a_stream_leaves_to_be_kept_is_bounded_too() {
    let dense = |count| vec![json!({ "": 0 }); count];
    let delta = |delta: Value| format!("data: {}\n\n", json!({ "choices": [{ "delta": delta }] }));
    let call = |id: usize, text: String| json!({ "tool_calls": [{ "id": id.to_string(), "function": { "name": "t", "arguments": text } }] });
    let block = |index| {
        format!(
            "data: {}\n\n",
            json!({ "type": "content_block_start", "index": index, "content_block": { "a": dense(9000) } })
        )
    };
    let streams: [(_, Vec<String>); 6] = [
        (Provider::OpenAi, vec![delta(json!({ "other": dense(200_000) }))]),
        (Provider::OpenAi, vec![delta(json!({ "reasoning_details": [{ "data": dense(9000) }] })); 30]),
        (Provider::OpenAi, (0..30).map(|id| delta(call(id, json!(dense(9000)).to_string()))).collect()),
        (Provider::OpenAi, (0..9).map(|id| delta(call(id, "a".repeat(500_000)))).collect()),
        (
            Provider::OpenAi,
            (0..129).map(|id| delta(call(id, "{}".into()))).chain(["data: [DONE]\n\n".into()]).collect(),
        ),
        (Provider::Anthropic, (0..30).map(block).collect()),
    ];
    for (place, (provider, events)) in streams.into_iter().enumerate() {
        assert_eq!(
            decode(provider, events.iter().map(String::as_bytes).collect::<Vec<_>>()),
            Err(ModelErrorKind::Endless),
            "{place}"
        );
    }
}
