//! Against `@modelcontextprotocol/server-everything`, over stdio.

use antiphon_runtime::CompletionQuery;
use serde_json::{Map, Value, json};

use super::{CANARY, Host, assert_has, in_web, text};

async fn host() -> Host {
    let program = in_web("node_modules/@modelcontextprotocol/server-everything/dist/index.js");
    let env = json!({ "API_KEY": CANARY, "NODE_ENV": "production", "ODD": "ab-0f9c2e7d41b8a6530f9c" });
    let host = Host::with(json!({ "command": "node", "args": [program, "stdio"], "env": env })).await;
    // It adds the tools that ask once it knows what the client can show.
    host.offers("s__trigger-url-elicitation", |_| true).await;
    host
}

#[tokio::test]
async fn its_tools_run_with_only_their_own_environment() {
    let host = host().await;
    let chat = host.chat().await;
    assert_eq!(chat.call("s__get-sum", json!({ "a": 2, "b": 3 })).await, "The sum of 2 and 3 is 5.");
    assert_has(chat.call("s__get-sum", json!({ "a": 2 })).await, "`b` is missing");
    assert_has(chat.call("s__get-sum", json!({ "a": 2, "b": "x" })).await, "failed: ");
    assert_has(chat.call("s__get-tiny-image", json!({})).await, "[image of type image/png, left out]");

    let env: Map<String, Value> = serde_json::from_str(&chat.call("s__get-env", json!({})).await).unwrap();
    assert_eq!([&env["API_KEY"], &env["ODD"], &env["NODE_ENV"]], ["[secret]", "[secret]", "production"]);
    assert!(std::env::var_os("CARGO_MANIFEST_DIR").is_some() && !env.contains_key("CARGO_MANIFEST_DIR"));
    assert!(env.contains_key("PATH"));
    assert_eq!(text(&chat.say("is production up?").await), "heard: is production up?");
    assert!(chat.try_send(&format!("my key is {CANARY}"), Value::Null).await.is_err());
    host.assert_not_stored(CANARY);
}

#[tokio::test]
async fn its_questions_follow_the_permission_card_and_end_in_one_result() {
    let host = host().await;
    let chat = host.chat().await;
    let card = chat.ask("s__trigger-elicitation-request", json!({})).await;
    assert_eq!(card["segments"][0]["kind"], "permission");
    let asked = chat.respond(&card, json!({ "value": "once" })).await;
    let form = &asked["segments"][0];
    assert_eq!(form["title"], "The MCP server s asks");
    let kinds: Vec<_> = form["fields"].as_array().unwrap().iter().map(|it| it["type"].as_str().unwrap()).collect();
    let expected = "text checkbox text text text date number number select multiselect select multiselect select";
    assert_eq!(kinds.join(" "), expected);
    assert_eq!(text(&chat.say("meanwhile").await), "heard: meanwhile");
    let result = text(&chat.respond(&asked, json!({ "values": { "name": "Ada", "integer": 7 } })).await);
    assert!(result.starts_with("later: "), "{result}");
    assert_has(result, "- Favorite Integer: 7");

    // First a page that is needed beforehand, and then one in the middle of the call.
    let arguments = json!({ "url": "https://exämple.test/pay?a=1&b=<2>", "errorPath": true });
    let card = chat.ask("s__trigger-url-elicitation", arguments).await;
    let first = chat.respond(&card, json!({ "value": "once" })).await;
    assert_has(text(&first), "satisfy the prerequisite");
    let second = chat.respond(&first, json!({ "value": "accept" })).await;
    assert_has(text(&second), "<https://xn--exmple-cua.test/pay?a=1&b=%3C2%3E>");
    assert_has(text(&chat.respond(&second, json!({ "value": "decline" })).await), "User declined to open");
}

#[tokio::test]
async fn its_prompts_are_commands_with_forms_and_completion() {
    let host = host().await;
    let chat = host.chat().await;
    chat.send("/s-args-prompt Oslo").await;
    assert_eq!(chat.until_reply("heard").await, "heard: What's weather in Oslo?");

    let form = chat.say("/s-completable-prompt Sales").await;
    chat.respond(&form, json!({ "values": { "department": "Sales", "name": "Eve" } })).await;
    assert_has(chat.until_reply("heard").await, "promote Eve to the head of the Sales team");

    let query =
        CompletionQuery { command: "s-completable-prompt".into(), argument: "department".into(), prefix: "S".into() };
    let offered = chat.runtime.complete_argument(&chat.who, &chat.address, query).await.unwrap().options;
    assert_eq!(offered.iter().map(|it| &it.value).collect::<Vec<_>>(), ["Sales", "Support"]);
}
