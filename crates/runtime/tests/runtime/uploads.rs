use antiphon_protocol::limits::Limits;
use antiphon_protocol::people::Role;
use antiphon_protocol::widgets::{Field, FieldType, Form};
use antiphon_runtime::{Agent, ErrorKind, Question};
use serde_json::{Value, json};

use crate::harness::{Chat, World, at, question, text};

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";

/// Asks the person that the message names for a picture, or else reads out the attachments.
async fn world() -> World {
    World::with(|| {
        Agent::new("bot").on_wake(async |ctx| {
            if let Some(answer) = ctx.answer() {
                let file = ctx.file(answer.values.unwrap()["photo"]["id"].as_str().unwrap()).await?;
                ctx.reply(format!("{} bytes", file.bytes.len()));
            }
            let Some(input) = ctx.input() else { return Ok(()) };
            for file in input.attachments() {
                ctx.reply(String::from_utf8(ctx.file(&file.id).await?.bytes)?);
            }
            if !input.source.is_empty() {
                ctx.ask(
                    Question::new(Form::new("Photo").field(Field::new("photo", FieldType::Image))).of(input.source),
                );
            }
            Ok(())
        })
    })
    .await
}

fn attaching(files: Value) -> Value {
    json!({ "payload": { "source": "", "attachments": files } })
}

async fn note(chat: &Chat<'_>) -> String {
    chat.runtime.upload(&chat.who, "note.txt", None, b"hello".into()).await.unwrap().id
}

#[tokio::test]
async fn the_content_decides_the_type() {
    let world = world().await;
    let owner = world.owner().await;
    let docx = "application/vnd.openxmlformats-officedocument.wordprocessingml.document";
    let cases: [(&str, &str, &[u8], &str); 13] = [
        ("a.png", "image/png", PNG, "image/png"),
        ("renamed.JPG", "image/jpeg", PNG, "image/png"),
        ("page.png", "image/png", b"<html><script>alert(1)</script>", "text/plain"),
        ("noise.png", "image/png", b"\0\x01\x02\x03", "application/octet-stream"),
        ("fake.pdf", "application/pdf", b"\0\x01\x02\x03", "application/octet-stream"),
        ("scan", "application/octet-stream", b"%PDF-1.7\n", "application/pdf"),
        ("health.csv", "application/vnd.ms-excel", b"BMI,weight\r\n22,caf\xe9\r\n", "text/csv"),
        ("wide.csv", "", b"\xff\xfea\0,\0b\0", "text/csv"),
        ("main.ts", "video/mp2t", b"export {};", "text/plain"),
        ("data", "application/json; charset=utf-8", b"{}", "application/json"),
        ("logo.svg", "", b"<?xml version=\"1.0\"?><svg/>", "image/svg+xml"),
        ("letter.docx", "", b"PK\x03\x04\x14\0\0\0", docx),
        ("empty", "", b"", "text/plain"),
    ];
    for (name, claimed, bytes, expected) in cases {
        let file = world.runtime().upload(&owner, name, Some(claimed), bytes.into()).await.unwrap();
        assert_eq!(file.mime_type, expected, "{name}");
    }
    for (given, kept) in [("C:\\fakepath\\a b.txt", "a b.txt"), ("../..", "file"), ("a\u{202e}gnp.exe\r\n", "agnp.exe")]
    {
        assert_eq!(world.runtime().upload(&owner, given, None, Vec::new()).await.unwrap().name, kept);
    }
}

#[tokio::test]
async fn an_answer_shares_its_file_with_the_conversation_and_no_further() {
    let world = world().await;
    let runtime = world.runtime();
    let (ann, bob) = (world.person("ann", Role::Member).await, world.person("bob", Role::Member).await);
    let (chat, admin) = (world.chat_as(ann.clone(), "bot/a").await, world.person("cy", Role::Admin).await);
    let key = question(&chat.say("bob").await);
    let photo = runtime.upload(&bob, "me.png", None, PNG.into()).await.unwrap().id;
    assert_eq!(runtime.file(&ann, &photo).await.unwrap_err().kind(), ErrorKind::NotFound);

    let not_a_picture = runtime.upload(&bob, "me.png", Some("image/png"), b"<html>".into()).await.unwrap().id;
    let not_his = runtime.upload(&admin, "me.png", None, PNG.into()).await.unwrap().id;
    for wrong in [not_a_picture, not_his] {
        let refusal = chat.answer_as(&bob, &key, json!({ "values": { "photo": wrong } })).await.unwrap_err();
        assert_eq!(refusal.details()[0].path, "/values/photo");
    }
    chat.answer_as(&bob, &key, json!({ "values": { "photo": photo } })).await.unwrap();
    assert_eq!(text(&chat.last_reply().await), "16 bytes");
    for (who, allowed) in [(&ann, true), (&bob, true), (&admin, false)] {
        assert_eq!(runtime.file(who, &photo).await.is_ok(), allowed, "{}", who.id);
    }
    runtime.delete(&ann, &chat.address).await.unwrap();
    assert!(runtime.file(&bob, &photo).await.is_err());
}

#[tokio::test]
async fn only_unattached_uploads_expire() {
    let mut world = world().await;
    let chat = world.chat("bot/a").await;
    let (kept, dropped) = (note(&chat).await, note(&chat).await);
    chat.try_send("", attaching(json!([kept]))).await.unwrap();
    chat.idle().await;
    world.clock.set(at("2027-01-05T12:00:01Z"));
    world.restart().await;
    let chat = world.chat("bot/b").await;
    assert_eq!(chat.runtime.file(&chat.who, &kept).await.unwrap().bytes, b"hello");
    assert!(chat.runtime.file(&chat.who, &dropped).await.is_err());
}

#[tokio::test]
async fn attachments_are_stored_as_the_server_knows_them() {
    let world = world().await;
    let (first, second) = (world.chat("bot/a").await, world.chat("bot/b").await);
    let id = note(&first).await;
    for (files, path) in [
        (json!([id, "unknown"]), "/attachments/1"),
        (json!(id), "/attachments"),
        (json!(vec![&id; 21]), "/attachments"),
    ] {
        assert_eq!(first.try_send("", attaching(files)).await.unwrap_err().details()[0].path, path);
    }
    first.try_send("", attaching(json!([{ "id": id, "mimeType": "image/png" }, id]))).await.unwrap();
    assert_eq!(first.texts().await, ["hello"]);
    let stored = json!([{ "id": id, "name": "note.txt", "mimeType": "text/plain", "size": 5 }]);
    assert_eq!(first.rows("inbox").await[0]["payload"]["attachments"], stored);

    second.try_send("", attaching(json!([id]))).await.unwrap();
    first.runtime.delete(&first.who, &first.address).await.unwrap();
    let copy = second.rows("inbox").await[0]["payload"]["attachments"][0]["id"].clone();
    assert_eq!(second.runtime.file(&second.who, copy.as_str().unwrap()).await.unwrap().bytes, b"hello");
}

#[tokio::test]
async fn a_persons_files_and_their_copies_fit_in_a_quota() {
    let limits = Limits { upload_quota_bytes: 200_000, ..Limits::default() };
    let world = World::new(move |builder| builder.agent(Agent::new("bot")).limits(limits.clone())).await;
    let (first, second) = (world.chat("bot/a").await, world.chat("bot/b").await);
    let upload = async |who| world.runtime().upload(who, "big", None, vec![1; 100_000]).await;

    let racing = futures_util::future::join_all([(); 5].map(|()| upload(&first.who))).await;
    let stored: Vec<_> = racing.into_iter().flatten().collect();
    assert_eq!(stored.len(), 2);
    let refusal = upload(&first.who).await.unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::TooLarge);
    assert!(refusal.to_string().contains("limits.upload_quota_bytes"));
    let ann = world.person("ann", Role::Member).await;
    upload(&ann).await.unwrap();

    first.try_send("", attaching(json!([stored[0].id]))).await.unwrap();
    assert_eq!(second.try_send("", attaching(json!([stored[0].id]))).await.unwrap_err().code(), "upload_quota");
    first.runtime.delete(&first.who, &first.address).await.unwrap();
    upload(&first.who).await.unwrap();
}
