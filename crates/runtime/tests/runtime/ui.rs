//! Who gets generated UI.

use antiphon_protocol::people::Role;
use antiphon_protocol::ui::Spec;
use antiphon_runtime::{Ctx, Outcome};
use serde_json::{Value, json};

use crate::harness::{Gate, eventually, scripted};

const SPEC: &str = r#"{"root":"a","elements":{"a":{"type":"text","props":{"text":"Hello"}}}}"#;

async fn every_way(ctx: Ctx, source: String, gate: Gate) -> Outcome {
    let mut stream = ctx.stream_with_markers();
    stream.push(&source);
    gate.wait().await;
    stream.finish();
    ctx.reply_with_markers(&source);
    ctx.reply(serde_json::from_str::<Spec>(&source)?);
    Ok(())
}

#[tokio::test]
async fn admins_get_it_drawn_and_members_get_code_however_it_was_made() {
    let (world, gate) = scripted(every_way).await;
    let spec: Value = serde_json::from_str(SPEC).unwrap();
    let code = |text: &str| json!({"kind": "code", "text": text, "language": "json"});
    for (name, role, parsed, built) in [
        (
            "ada",
            Role::Admin,
            json!({"kind": "ui", "spec": spec, "proposed": true}),
            json!({"kind": "ui", "spec": spec}),
        ),
        ("max", Role::Member, code(SPEC), code(&format!("{spec:#}"))),
    ] {
        let chat = world.chat_as(world.person(name, role).await, &format!("bot/{name}")).await;
        chat.send(SPEC).await;
        let delta = eventually("a delta", async || chat.rows("messageDeltas").await.pop()).await;
        assert_eq!(delta["pieces"], json!([{"index": 0, "segment": parsed}]));
        gate.open();
        chat.idle().await;
        assert_eq!(chat.column("messages", "segments").await, [json!([parsed]), json!([parsed]), json!([built])]);
    }
}

#[tokio::test]
async fn an_invalid_spec_from_a_handler_fails_the_wake_with_its_reason() {
    let (world, gate) = scripted(every_way).await;
    gate.open();
    let reply = world.chat("bot/a").await.say(&SPEC.replace("\"text\",", "\"video\",")).await;
    assert!(reply["error"].as_str().unwrap().contains("/spec/elements/a/type: “video” is not one of"), "{reply}");
}
