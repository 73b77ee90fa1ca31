//! Entry links, their dispatch, and the renewal of OAuth tokens. The browser tests sign in to a real provider.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use antiphon_protocol::api::Accepted;
use antiphon_protocol::people::{Principal, Role};
use antiphon_protocol::secrets::{
    EntrySubmission, OAuth, Place, SecretRequest, SignInReturn, SurfaceFacts, Target, WantedSecret,
};
use antiphon_runtime::{Agent, Ctx, Error, ExposeSecret, Holder, TokenCall, TokenClient};
use futures_util::future::join_all;
use jiff::SignedDuration;
use parking_lot::Mutex;
use serde_json::{Value, json};
use url::Url;

use crate::harness::{Chat, World, question, text};
use crate::secrets::{CANARY, keyed, measure, pass, trail};

/// A token endpoint that gives its replies in order, and keeps each call's `Authorization` header and form.
#[derive(Clone, Default)]
struct Provider {
    replies: Arc<Mutex<VecDeque<Value>>>,
    calls: Arc<Mutex<Vec<String>>>,
}

#[async_trait::async_trait]
impl TokenClient for Provider {
    async fn post(&self, call: TokenCall) -> Result<Value, String> {
        let authorization = call.authorization.as_ref().map_or("", ExposeSecret::expose_secret);
        self.calls.lock().push(format!("{authorization} {}", call.form.expose_secret()));
        self.replies.lock().pop_front().ok_or_else(|| "connection refused".to_owned())
    }
}

async fn world() -> (World, Provider) {
    let script = async |ctx: Ctx| {
        let client = OAuth::new("key", "me", "https://id.example/auth", "https://id.example/token").issuer("id");
        let request = SecretRequest::new("To pay you");
        match ctx.input().map(|input| input.source).as_deref() {
            Some("ask") => ctx.reply(request.secret("key")),
            Some("strict") => ctx.reply(request.secret("key").needing_sign_in()),
            Some("client") => {
                ctx.reply(request.secret(WantedSecret::new("client").origin("id.example")).for_installation())
            }
            Some("unbound") => ctx.reply(request.secret("client").for_installation()),
            Some("oauth") => ctx.reply(request.oauth(client)),
            Some("confidential") => ctx.reply(request.oauth(client.client_secret("client"))),
            Some("anyone") => ctx.reply(request.oauth(client).open_to_anyone()),
            _ if ctx.message().is_some() => measure(&ctx, "key").await?,
            _ => {}
        }
        Ok(())
    };
    let provider = Provider::default();
    let client = provider.clone();
    let world = World::new(move |builder| {
        let builder = keyed(builder).token_client(client.clone()).agent(Agent::new("bot").on_wake(script));
        builder.secret_dispatcher(Target::TunnelAuthenticatedLink, |it| format!("Own words for {}", it.agent))
    });
    (world.await, provider)
}

fn base() -> Url {
    "https://chat.example".parse().unwrap()
}

async fn link(chat: &Chat<'_>, key: &str) -> String {
    let link = chat.runtime.secret_link(&chat.who, &chat.address, key, &base()).await.unwrap();
    link.url.strip_prefix("https://chat.example/secret#").unwrap().to_owned()
}

async fn enter(chat: &Chat<'_>, token: &str, value: &str, visitor: Option<&Principal>) -> Result<Accepted, Error> {
    let values = [("key".to_owned(), value.into())].into_iter().collect();
    chat.runtime.enter_secrets(EntrySubmission { token: token.into(), values }, visitor).await
}

#[tokio::test]
async fn a_link_lasts_half_an_hour_and_takes_one_valid_answer() {
    let (world, _) = world().await;
    let chat = world.chat("bot/a").await;
    let key = question(&chat.say("ask").await);
    let first = link(&chat, &key).await;
    pass(&world, SignedDuration::from_mins(29));
    assert_eq!(chat.runtime.entry_page(&first, None).await.unwrap().request.reason, "To pay you");
    pass(&world, SignedDuration::from_mins(1));
    assert_eq!(enter(&chat, &first, CANARY, None).await.unwrap_err().code(), "link_expired");

    let (replaced, token) = (link(&chat, &key).await, link(&chat, &key).await);
    assert_eq!(enter(&chat, &replaced, CANARY, None).await.unwrap_err().code(), "link_expired");
    assert_eq!(enter(&chat, &token, " ", None).await.unwrap_err().code(), "invalid_answer");
    let values: Vec<String> = (0..8).map(|extra| format!("{CANARY}{}", "x".repeat(extra))).collect();
    let results = join_all(values.iter().map(|value| enter(&chat, &token, value, None))).await;
    let winners: Vec<&String> = values.iter().zip(results).filter_map(|(value, it)| it.ok().map(|_| value)).collect();
    assert_eq!(winners.len(), 1);
    assert_eq!(text(&chat.last_reply().await), format!("Some({})", winners[0].len()));
    assert!(!world.stores(&token) && !world.stores("canary"));
}

#[tokio::test]
async fn a_strict_link_needs_its_persons_sign_in_and_dies_with_its_request() {
    let (world, _) = world().await;
    let (chat, ann) = (world.chat("bot/a").await, world.person("ann", Role::Admin).await);
    let key = question(&chat.say("strict").await);
    assert!(chat.runtime.secret_link(&ann, &chat.address, &key, &base()).await.is_err());
    let token = link(&chat, &key).await;
    assert_eq!(chat.runtime.entry_page(&token, None).await.unwrap_err().code(), "unauthenticated");
    assert_eq!(enter(&chat, &token, "x", Some(&ann)).await.unwrap_err().code(), "forbidden");
    assert!(chat.runtime.entry_page(&token, Some(&chat.who)).await.unwrap().signed_in);
    chat.runtime.dismiss(&chat.who, &chat.address, &key).await.unwrap();
    assert_eq!(enter(&chat, &token, "x", Some(&chat.who)).await.unwrap_err().code(), "not_open");
}

#[tokio::test]
async fn a_room_gets_a_notice_and_the_person_the_link() {
    use Target::*;
    let (world, _) = world().await;
    let (chat, url) = (world.chat("bot/a").await, base());
    let group = Place::Group { can_message: true };
    let dispatch = async |asking: &str, place, public_url, tunnel_url| {
        let (key, facts) = (question(&chat.say(asking).await), SurfaceFacts { place, public_url, tunnel_url });
        chat.runtime.dispatch_secret_request(&chat.who, &chat.address, &key, facts).await.unwrap()
    };
    for (asking, place, public, tunnel, expected) in [
        ("ask", Place::App, Some(&url), None, vec![(OwnerAppInline, false, false)]),
        ("oauth", Place::App, None, None, vec![(OwnerAppOauth, false, false)]),
        ("ask", group, None, None, vec![(Dm, false, false), (InstructDmOnly, true, false)]),
        ("anyone", group, Some(&url), None, vec![(PublicLink, false, true)]),
        ("ask", group, Some(&url), None, vec![(Dm, false, false), (CloudAuthenticatedLink, true, true)]),
        ("ask", Place::Private, None, Some(&url), vec![(TunnelAuthenticatedLink, false, true)]),
    ] {
        let sent = dispatch(asking, place, public, tunnel).await;
        assert_eq!(sent.iter().map(|it| (it.target, it.private, it.link.is_some())).collect::<Vec<_>>(), expected);
    }
    assert_eq!(dispatch("ask", Place::Private, None, Some(&url)).await[0].text, "Own words for bot");
    let sent = dispatch("ask", group, Some(&url), None).await;
    assert!(!sent[0].text.contains("To pay you") && sent[1].text.contains("To pay you"));
    enter(&chat, sent[1].link.as_ref().unwrap().url.split_once('#').unwrap().1, "abc", None).await.unwrap();
    assert_eq!(text(&chat.last_reply().await), "Some(3)");
}

/// Begins a sign-in, and gives what the provider would send the browser back with.
async fn begin(chat: &Chat<'_>, token: &str) -> SignInReturn {
    let url: Url = chat.runtime.begin_oauth(token, None, &base()).await.unwrap().url.parse().unwrap();
    let query: HashMap<_, _> = url.query_pairs().into_owned().collect();
    assert_eq!(query["redirect_uri"], "https://chat.example/oauth/callback");
    SignInReturn { token: token.into(), state: query["state"].clone(), code: "code".into(), iss: Some("id".into()) }
}

#[tokio::test]
async fn only_the_sign_in_that_was_begun_can_finish_and_only_once() {
    let (world, provider) = world().await;
    let chat = world.chat("bot/a").await;
    chat.answer(&question(&chat.say("unbound").await), json!({"values": {"client": "s p"}})).await.unwrap();
    let back = begin(&chat, &link(&chat, &question(&chat.say("confidential").await)).await).await;
    assert!(chat.runtime.finish_oauth(back, None).await.unwrap_err().to_string().contains("bound to no origin"));
    chat.answer(&question(&chat.say("client").await), json!({"values": {"client": "s p"}})).await.unwrap();
    let key = question(&chat.say("confidential").await);
    assert!(chat.answer(&key, json!({"values": {"key": "typed"}})).await.is_err());
    let (token, others) = (link(&chat, &key).await, link(&chat, &question(&chat.say("oauth").await)).await);
    let back = begin(&chat, &token).await;
    let finish = async |back| chat.runtime.finish_oauth(back, None).await;
    for wrong in [
        SignInReturn { state: "guess".into(), ..back.clone() },
        SignInReturn { iss: Some("other".into()), ..back.clone() },
        SignInReturn { token: others, ..back.clone() },
    ] {
        assert_eq!(finish(wrong).await.unwrap_err().code(), "wrong_sign_in");
    }
    provider.replies.lock().push_back(json!({"error": "invalid_client", "error_description": "canary"}));
    assert_eq!(finish(back.clone()).await.unwrap_err().to_string(), "key refused the sign-in (invalid_client).");
    assert_eq!(finish(back).await.unwrap_err().code(), "wrong_sign_in");
    assert_eq!(provider.calls.lock().len(), 1);

    provider.replies.lock().push_back(json!({"access_token": "canary"}));
    finish(begin(&chat, &token).await).await.unwrap();
    assert_eq!(text(&chat.last_reply().await), "Some(6)");
    assert!(provider.calls.lock()[1].starts_with("Basic bWU6cytw grant_type=authorization_code&code=code&"));
}

#[tokio::test]
async fn a_token_is_renewed_once_and_erased_when_it_cannot_be() {
    let (world, provider) = world().await;
    let chat = world.chat("bot/a").await;
    let reply = |reply: Value| provider.replies.lock().push_back(reply);
    reply(json!({"access_token": "canary-1", "refresh_token": "canary-r1", "expires_in": "3600"}));
    let token = link(&chat, &question(&chat.say("oauth").await)).await;
    chat.runtime.finish_oauth(begin(&chat, &token).await, None).await.unwrap();
    chat.idle().await;
    let holder = Holder::Person(chat.who.id.clone());
    let read = async || {
        Ok::<_, Error>(chat.runtime.reveal(&holder, "key").await?.map(|it| it.value.expose_secret().to_owned()))
    };

    pass(&world, SignedDuration::from_secs(3570));
    assert_eq!(read().await.unwrap().unwrap(), "canary-1", "a provider that is down costs nothing yet");
    pass(&world, SignedDuration::from_secs(30));
    assert_eq!(read().await.unwrap_err().code(), "provider_unavailable");

    provider.calls.lock().clear();
    reply(json!({"access_token": "canary-2", "refresh_token": "canary-r2", "expires_in": 60}));
    assert!(join_all((0..8).map(|_| read())).await.into_iter().all(|it| it.unwrap().unwrap() == "canary-2"));
    for (next, expected) in [
        (json!({"access_token": "canary-3", "expires_in": 60}), Some("canary-3")),
        (json!({"error": "invalid_grant"}), None),
    ] {
        reply(next);
        pass(&world, SignedDuration::from_secs(60));
        assert_eq!(read().await.unwrap().as_deref(), expected);
    }
    let used = |token| format!(" grant_type=refresh_token&refresh_token=canary-{token}&client_id=me");
    assert_eq!(*provider.calls.lock(), ["r1", "r2", "r2"].map(used));
    assert_eq!(trail(&chat).await, "Requested LinkIssued Stored Read Refreshed Refreshed Expired");
    assert!(!world.stores("canary"));
}
