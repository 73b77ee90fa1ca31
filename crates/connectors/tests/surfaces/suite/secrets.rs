use antiphon::prelude::*;
use antiphon_protocol::secrets::EntrySubmission;
use antiphon_testbed::platform::{Fill, Place};
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};

use crate::rig::{HOME, OWNER, PUBLIC_URL, Rig, Surface};

const CANARY: &str = "canary-entered-in-a-browser";

fn request() -> Question {
    Question::new(
        SecretRequest::new("To fetch the forecast.").secret(WantedSecret::new("weather").label("Weather key")),
    )
}

/// Opens each address in Chromium, in which the public URL leads to `port`, and enters the canary on the last page.
async fn enter_in_browser(port: u16, addresses: &[&str]) {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../web/tests/browser/harness/enter-secret.mjs");
    let mut node = tokio::process::Command::new("node");
    let done = node.args([script, &port.to_string(), "Weather key", CANARY]).args(addresses).output().await.unwrap();
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
}

/// Checks that the handler was woken and can read the secret, and that nothing else has it.
async fn expect_stored<P: Surface>(rig: &Rig<P>, person: u32, place: Place) {
    rig.sees(place, r#"{"weather":{"secret":"weather"}}"#).await;
    let read = rig.script(async |ctx| {
        let secret = ctx.secret("weather").await?.ok_or("no secret")?;
        ctx.reply(format!("it is right: {}", antiphon_runtime::ExposeSecret::expose_secret(&secret.value) == CANARY));
        Ok(())
    });
    rig.platform.say(person, place, &read).await;
    rig.sees(place, "it is right: true").await;
    assert!(!rig.has_stored(CANARY) && rig.count(place, CANARY) + rig.count(Place::Private(person), CANARY) == 0);
}

pub(crate) async fn a_secret_asked_in_a_room_goes_through_a_private_link<P: Surface>() {
    let (rig, room, theirs) = (Rig::<P>::start().await, Place::Room(1), Place::Private(2));
    rig.admit(2, room).await;
    rig.platform.set_blocked(2, true);
    rig.platform.say(2, room, &rig.does(|ctx| drop(ctx.ask(request())))).await;
    let notice = rig.sees(room, "Person 2, this needs something private").await;
    assert!(!format!("{notice:?}").contains("Weather") && !format!("{notice:?}").contains(PUBLIC_URL));

    // They have never written to the bot, so the link waits until they do.
    rig.platform.set_blocked(2, false);
    rig.platform.say(2, theirs, "/start private").await;
    let first = rig.sees(theirs, "To fetch the forecast.").await;
    rig.clock.skip(std::time::Duration::from_hours(1));
    rig.platform.tap(2, &first, "New link").await;
    let renewed = rig.finds(theirs, "a new link", |seen| seen.id != first.id && !seen.controls.is_empty()).await;
    let token = |seen: &antiphon_testbed::platform::Seen| seen.controls[0].data.split_once('#').unwrap().1.to_owned();
    assert!(rig.runtime().entry_page(&token(&first), None).await.is_err());
    assert!(!rig.has_stored(&token(&renewed)));

    // Previewers fetch links, and that spends nothing.
    let page = format!("http://{}/secret", rig.address());
    let client = antiphon_connectors::http::client(&page.parse().unwrap()).unwrap();
    for request in [client.get(&page), client.head(&page), client.get(&page)] {
        assert!(request.send().await.unwrap().status().is_success());
    }
    enter_in_browser(rig.address().port(), &[&renewed.control("Open the secure page").data]).await;
    rig.closes(&renewed, "Saved securely").await;
    assert!(!rig.closes(&notice, "✓").await.text.contains("Weather"));
    expect_stored(&rig, 2, room).await;
}

pub(crate) async fn with_no_public_url_the_app_takes_it_through_a_port_forward<P: Surface>() {
    let (rig, room) = (Rig::<P>::with("lab", None).await, Place::Room(1));
    rig.play(room, |ctx| drop(ctx.ask(request()))).await;
    let told = rig.sees(HOME, "Open the Antiphon app").await;
    assert_eq!(told.labels(), ["Cancel"]);
    rig.platform.command(OWNER, HOME, "signin", &[]).await;
    let sign_in = rig.sees(HOME, "no public address").await.text;
    assert!(!format!("{:?}", rig.platform.messages(HOME)).contains("http"));

    let (forward, server) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), rig.address());
    let near_end = forward.local_addr().unwrap().port();
    tokio::spawn(async move {
        while let Ok((mut near, _)) = forward.accept().await {
            tokio::spawn(async move {
                tokio::io::copy_bidirectional(&mut near, &mut TcpStream::connect(server).await?).await
            });
        }
    });
    let path = sign_in.split_whitespace().find(|word| word.starts_with("/#token=")).unwrap();
    let [signing_in, home] = [path, "/home"].map(|path| format!("http://localhost:{near_end}{path}"));
    enter_in_browser(near_end, &[&signing_in, &home]).await;
    rig.closes(&told, "Saved securely").await;
    expect_stored(&rig, OWNER, room).await;
}

pub(crate) async fn a_form_takes_its_secret_on_the_secure_page<P: Surface>() {
    let rig = Rig::<P>::with("assistant", Some(PUBLIC_URL)).await;
    rig.platform.command(OWNER, HOME, "secret", &[]).await;
    let form = rig.finds(HOME, "a form", |seen| !seen.controls.is_empty()).await;
    rig.platform.fill(OWNER, &form, &[("Name", Fill::Type("github")), ("Site", Fill::Skip)]).await;
    let link = rig.sees(HOME, "Use the secure page").await;
    let token = link.control("Open the secure page").data.split_once('#').unwrap().1;
    let values = json!({ "value": CANARY }).as_object().cloned().unwrap();
    let entering =
        || rig.runtime().enter_secrets(EntrySubmission { token: token.into(), values: values.clone() }, None);
    let (one, other) = tokio::join!(entering(), entering());
    assert!(one.is_ok() != other.is_ok());
    rig.sees(HOME, "Stored as github").await;
    rig.closes(&link, "Value: Saved securely").await;
    assert!(!rig.has_stored(CANARY));
}

pub(crate) async fn a_pasted_key_is_deleted_and_not_stored<P: Surface>() {
    let rig = Rig::<P>::start().await;
    let key = |tail: &str| format!("ghp_{}{tail}", "canary0123".repeat(3));
    let form = Form::new("Note").field(Field::new("text", FieldType::Text));
    rig.ask(HOME, "A form is open.", Question::new(form)).await;
    let pasted = rig.platform.say(OWNER, HOME, &format!("use {}", key("a"))).await;
    let notice = rig.sees(HOME, "looks like a key").await.text;
    // Some platforms let no bot delete a private message.
    assert!(notice.contains(if rig.platform.is_deleted(HOME, &pasted) {
        "I have deleted"
    } else {
        "could not delete"
    }));
    let pasted = rig.platform.say(OWNER, Place::Room(1), &key("a")).await;
    rig.sees(Place::Room(1), "I have deleted").await;
    assert!(rig.platform.is_deleted(Place::Room(1), &pasted) && !rig.has_stored(&key("a")));

    rig.platform.say(OWNER, HOME, &format!("/anyway {}", key("b"))).await;
    rig.sees(HOME, &format!("echo: {}", key("b"))).await;
}
