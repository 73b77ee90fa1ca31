//! The body of the fuzz targets for model streams, which `fuzz/` includes. Here it is linted, and run on its seeds.

use antiphon_agent::provider::{Completion, Decoder, Delta, Model, ModelErrorKind, Provider};
use serde_json::{Value, json};

/// Reads `bytes` as a response's body, and then as a model's words and a tool call's arguments in a sound one.
pub(crate) fn check(provider: Provider, bytes: &[u8]) {
    let whole = decode(provider, [bytes]);
    assert_eq!(decode(provider, bytes.chunks(1)), whole);
    assert_eq!(decode(provider, bytes.chunks(2 + bytes.len() % 23)), whole);
    assert_eq!(decode(provider, ["\u{feff}".as_bytes(), bytes]), whole, "a byte order mark does not matter");
    if let Ok(completion) = &whole {
        assert!(!completion.truncated || completion.turn.calls.is_empty(), "half a call is never handed out");
        assert_eq!(&serde_json::from_value::<Completion>(json!(completion)).unwrap(), completion);
        if let Ok(early) = decode(provider, [&bytes[..bytes.len() * 3 / 4]]) {
            assert_eq!(early.turn, completion.turn, "a stream that is cut off has failed");
        }
    }

    // Each character becomes several events.
    let text: String = String::from_utf8_lossy(bytes).chars().take(48).collect();
    let said = decode(provider, [body(provider, &[&text]).as_bytes()]).unwrap();
    let characters: Vec<&str> = text.split_inclusive(|_| true).collect();
    assert_eq!(decode(provider, [body(provider, &characters).as_bytes()]).as_ref(), Ok(&said));
    let [call] = said.turn.calls.as_slice() else { panic!("one call was made: {said:?}") };
    assert_eq!((call.id.as_str(), call.name.as_str(), &call.arguments), ("c1", "look", &json!({"q": text})));
    match text.trim_start().strip_prefix("<think>").filter(|_| provider == Provider::OpenAi) {
        None => assert_eq!(said.turn.text.trim(), text.trim()),
        Some(rest) => {
            if let Some((reasoning, reply)) = rest.split_once("</think>") {
                assert_eq!((said.reasoning.as_str(), said.turn.text.as_str()), (reasoning, reply.trim_start()));
            }
        }
    }
}

/// Also checks that the streamed pieces add up to the completion.
pub(crate) fn decode<'a>(
    provider: Provider,
    chunks: impl IntoIterator<Item = &'a [u8]>,
) -> Result<Completion, ModelErrorKind> {
    let mut decoder = Decoder::new(&Model::new(provider, "http://localhost".parse().unwrap(), "model"));
    let (mut text, mut reasoning) = (String::new(), String::new());
    let mut emit = |delta: Delta<'_>| match delta {
        Delta::Text(more) => text.push_str(more),
        Delta::Reasoning(more) => reasoning.push_str(more),
    };
    for chunk in chunks {
        decoder.push(chunk, &mut emit).map_err(|error| error.kind())?;
    }
    let completion = decoder.finish(&mut emit).map_err(|error| error.kind())?;
    assert_eq!((&text, &reasoning), (&completion.turn.text, &completion.reasoning));
    Ok(completion)
}

/// A response that says the `pieces`, and calls a tool with them.
fn body(provider: Provider, pieces: &[&str]) -> String {
    let escaped: Vec<String> = pieces.iter().map(|piece| json!(piece).to_string()).collect();
    let arguments = ["{\"q\":\""].into_iter().chain(escaped.iter().map(|it| &it[1..it.len() - 1])).chain(["\"}"]);
    let mut events: Vec<Value> = Vec::new();
    let closing = match provider {
        Provider::OpenAi => {
            let delta = |delta: Value| json!({"choices": [{"delta": delta}]});
            events.extend(pieces.iter().map(|piece| delta(json!({"content": piece}))));
            events.push(delta(json!({"tool_calls": [{"index": 0, "id": "c1", "function": {"name": "look"}}]})));
            events.extend(
                arguments.map(|it| delta(json!({"tool_calls": [{"index": 0, "function": {"arguments": it}}]}))),
            );
            "[DONE]"
        }
        Provider::Anthropic => {
            let delta =
                |index: u8, delta: Value| json!({"type": "content_block_delta", "index": index, "delta": delta});
            events.extend(pieces.iter().map(|piece| delta(0, json!({"text": piece}))));
            let call = json!({"type": "tool_use", "id": "c1", "name": "look", "input": {}});
            events.push(json!({"type": "content_block_start", "index": 1, "content_block": call}));
            events.extend(arguments.map(|it| delta(1, json!({"partial_json": it}))));
            r#"{"type":"message_stop"}"#
        }
    };
    events.iter().map(|event| format!("data: {event}\n\n")).collect::<String>() + "data: " + closing
}

#[test]
fn every_seed_passes_its_target() {
    for (target, provider) in [("openai", Provider::OpenAi), ("anthropic", Provider::Anthropic)] {
        let folder = format!("{}/../../fuzz/seeds/{target}", env!("CARGO_MANIFEST_DIR"));
        for seed in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            println!("{}", seed.display());
            check(provider, &std::fs::read(seed).unwrap());
        }
    }
}
