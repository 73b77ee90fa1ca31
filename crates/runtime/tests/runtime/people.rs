use antiphon_protocol::people::{ApiTokenRequest, EmbedToken, InviteRequest, Role};
use antiphon_protocol::widgets::Segment;
use antiphon_runtime::{Access, Agent, Builder, Ctx, ErrorKind, Outcome, Page, Timer, Wake};
use antiphon_store::{Commit, PutRecord, Write};
use jiff::SignedDuration;
use serde_json::{Value, json};

use crate::harness::{World, eventually};

const OWNER_TOKEN: &str = "the-owner-token";

/// Says who it acts as, and says so again in an hour.
async fn handle(ctx: Ctx) -> Outcome {
    match (ctx.wake(), ctx.input().map(|input| input.source).as_deref()) {
        (_, Some("spawn")) => ctx.reply(Segment::plain(ctx.spawn("worker", ()).to_string())),
        (_, Some(_)) => {
            ctx.schedule("later", Timer::at(ctx.now().timestamp() + SignedDuration::from_hours(1)));
            ctx.reply(Segment::plain(json!(ctx.principal().customer).to_string()));
        }
        (Wake::Schedule(_), _) => ctx.reply(Segment::plain(json!(ctx.principal().customer).to_string())),
        _ => {}
    }
    Ok(())
}

fn agents(builder: Builder) -> Builder {
    let public = ["support", "billing"].map(|name| Agent::new(name).on_wake(handle));
    public
        .into_iter()
        .fold(builder, Builder::agent)
        .agent(Agent::new("staff").role(Role::Member))
        .agent(Agent::new("worker").worker())
}

async fn world() -> (World, Access) {
    let world = World::new(|builder| agents(builder).owner_token(OWNER_TOKEN)).await;
    let owner = world.runtime().access(OWNER_TOKEN).await.unwrap();
    (world, owner)
}

async fn join(world: &World, owner: &Access, role: Role) -> Access {
    let invite = world.runtime().invite(owner, &InviteRequest { role: Some(role), note: None }).await.unwrap();
    let (_, session, _) = world.runtime().accept_invite(&invite.token, "Ada").await.unwrap();
    world.runtime().access(&session).await.unwrap()
}

async fn try_embed(world: &World, by: &Access, changes: Value) -> Result<EmbedToken, antiphon_runtime::Error> {
    let mut request = json!({ "externalId": "42", "name": "Grace", "agents": ["support"] });
    request.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    world.runtime().embed_token(by, &serde_json::from_value(request).unwrap()).await
}

async fn embed(world: &World, by: &Access, changes: Value) -> EmbedToken {
    try_embed(world, by, changes).await.unwrap()
}

async fn works(world: &World, token: &str) -> bool {
    world.runtime().authenticate(token).await.is_ok()
}

#[tokio::test]
async fn each_credential_ends_on_time() {
    let (world, owner) = world().await;
    let runtime = world.runtime();
    let pass = |seconds| world.clock.set(world.runtime().now() + SignedDuration::from_secs(seconds));
    let customer = embed(&world, &owner, json!({})).await.token;
    let links =
        [runtime.sign_in_link(&owner, "owner").await.unwrap(), runtime.sign_in_link(&owner, "owner").await.unwrap()];
    let request = ApiTokenRequest { name: "Script".into(), expires_in_days: Some(2) };
    let program = runtime.create_api_token(&owner, &request).await.unwrap().token;
    let invite = runtime.invite(&owner, &InviteRequest::default()).await.unwrap().token;
    assert!(runtime.sign_in(&links[0].token).await.is_err(), "a new link replaces the last");

    pass(899);
    assert!(works(&world, &customer).await);
    pass(1);
    assert!(!works(&world, &customer).await);
    pass(86_400 - 900);
    assert!(runtime.sign_in(&links[1].token).await.is_err());
    assert!(works(&world, &program).await);
    pass(86_400);
    assert!(!works(&world, &program).await);
    assert!(runtime.api_tokens(owner.principal()).await.unwrap().tokens.is_empty());
    assert_eq!(runtime.invited_role(&invite).await.unwrap(), Some(Role::Member));
    pass(5 * 86_400);
    assert!(runtime.accept_invite(&invite, "Late").await.is_err());
    assert!(runtime.invites(owner.principal()).await.unwrap().invites.is_empty());
}

#[tokio::test]
async fn a_token_ends_with_what_made_it() {
    let (mut world, owner) = world().await;
    let admin = join(&world, &owner, Role::Admin).await;
    let request = ApiTokenRequest { name: "Shop".into(), expires_in_days: None };
    let shop = world.runtime().create_api_token(&admin, &request).await.unwrap();
    let by_program = embed(&world, &world.runtime().access(&shop.token).await.unwrap(), json!({})).await.token;
    let by_admin = embed(&world, &admin, json!({})).await.token;
    let by_owner = embed(&world, &owner, json!({})).await.token;
    let (_, session, _) = world.runtime().sign_in(OWNER_TOKEN).await.unwrap();

    assert!(works(&world, &by_program).await);
    world.runtime().revoke_api_token(admin.principal(), &shop.listed.id).await.unwrap();
    assert!(!works(&world, &by_program).await && works(&world, &by_admin).await);
    world.runtime().set_role(owner.principal(), &admin.principal().id, Role::Member).await.unwrap();
    assert!(!works(&world, &by_admin).await);

    world.restart().await;
    assert!(works(&world, &session).await && works(&world, &by_owner).await);
    world.restart_with(|builder| agents(builder).owner_token("another-owner-token")).await;
    assert!(!works(&world, &session).await && !works(&world, &by_owner).await);
}

#[tokio::test]
async fn handlers_see_the_newest_claims_even_after_the_token_has_expired() {
    let (mut world, owner) = world().await;
    let first = embed(&world, &owner, json!({ "claims": { "plan": "free" } })).await;
    let customer = world.runtime().authenticate(&first.token).await.unwrap();
    let said = crate::harness::text(&world.chat_as(customer.clone(), "support/a").await.say("hi").await);
    assert_eq!(said, r#"{"externalId":"42","claims":{"plan":"free"}}"#);

    let second = embed(&world, &owner, json!({ "externalId": 42, "claims": { "plan": "pro" } })).await;
    assert_eq!(second.person.id, first.person.id);
    world.restart().await;
    world.clock.set(world.runtime().now() + SignedDuration::from_hours(1));
    let texts = world.chat_as(customer, "support/a").await.texts_once(2).await;
    assert_eq!(texts[1], r#"{"externalId":"42","claims":{"plan":"pro"}}"#);
}

#[tokio::test]
async fn first_tokens_that_race_make_one_customer() {
    let (world, owner) = world().await;
    let tokens = futures_util::future::join_all((0..8).map(|_| embed(&world, &owner, json!({})))).await;
    assert!(tokens.iter().all(|token| token.person == tokens[0].person));
}

#[tokio::test]
async fn an_embed_token_reaches_only_its_own_agents() {
    let (world, owner) = world().await;
    let runtime = world.runtime();
    let customer =
        async |agent| runtime.authenticate(&embed(&world, &owner, json!({ "agents": [agent] })).await.token).await;
    let (support, billing) = (customer("support").await.unwrap(), customer("billing").await.unwrap());
    let (mut own_feed, mut other_feed) = (runtime.feed(&billing), runtime.feed(&support));
    let chat = world.chat_as(billing.clone(), "billing/a").await;
    chat.say("hi").await;
    let child = crate::harness::text(&chat.say("spawn").await).parse().unwrap();

    runtime.entity(&billing, &child).await.unwrap();
    for address in [&chat.address, &child] {
        assert_eq!(runtime.entity(&support, address).await.unwrap_err().kind(), ErrorKind::NotFound);
        assert_eq!(runtime.delete(&support, address).await.unwrap_err().kind(), ErrorKind::NotFound);
    }
    assert!(runtime.unschedule(&support, &chat.address, "later").await.is_err());
    assert!(runtime.entities(&support, None, &Page::default()).await.unwrap().entities.is_empty());
    assert!(runtime.schedules(&support).await.unwrap().schedules.is_empty());
    assert_eq!(runtime.schedules(&billing).await.unwrap().schedules.len(), 1);
    let refused = runtime.spawn(&support, &"billing/b".parse().unwrap(), Value::Null).await.unwrap_err();
    assert_eq!(refused.to_string(), "Your token does not include billing.");

    while !own_feed.next().await.contains(&child.to_string()) {}
    world.chat_as(support, "support/a").await;
    let first_about_an_entity =
        eventually("a frame", async || Some(other_feed.next().await).filter(|it| it.contains("entity"))).await;
    assert_eq!(first_about_an_entity, r#"{"kind":"created","entity":"support/a"}"#);
}

#[tokio::test]
async fn a_wrong_embed_request_names_its_field() {
    let (world, owner) = world().await;
    for (changes, path) in [
        (json!({ "externalId": " " }), "/externalId"),
        (json!({ "name": "" }), "/name"),
        (json!({ "timeZone": "Mars/Olympus" }), "/timeZone"),
        (json!({ "agents": [] }), "/agents"),
        (json!({ "agents": ["support", "staff"] }), "/agents/1"),
        (json!({ "agents": ["worker"] }), "/agents/0"),
        (json!({ "claims": { "notes": "x".repeat(17_000) } }), "/claims"),
        (json!({ "expiresIn": 3601 }), "/expiresIn"),
    ] {
        assert_eq!(try_embed(&world, &owner, changes).await.unwrap_err().details()[0].path, path);
    }
    assert!(world.runtime().customer(owner.principal(), "42").await.is_err());
}

#[tokio::test]
async fn a_removal_that_a_crash_cut_off_is_finished() {
    let (mut world, owner) = world().await;
    let ada = world.person("ada", Role::Member).await;
    world.chat_as(ada.clone(), "support/a").await.say("hi").await;
    let file = world.runtime().upload(&ada, "notes.txt", None, b"hello".to_vec()).await.unwrap();
    world.crash();

    // The first commit of a removal, and nothing after it.
    let store = world.open_store().await;
    let note = PutRecord { space: "removals", key: "ada".into(), body: b"0".to_vec(), ..PutRecord::default() };
    let writes = vec![Write::DeleteRecord("people", "ada".into()), Write::PutRecord(note)];
    store.commit(Commit { writes, ..Commit::default() }).await.unwrap();
    drop(store);

    world.start().await;
    eventually("the upload to go", async || world.runtime().file(&ada, &file.id).await.err()).await;
    assert!(world.runtime().entity(owner.principal(), &"support/a".parse().unwrap()).await.is_err());
}

#[tokio::test]
async fn what_a_request_stores_just_after_a_removal_is_erased_too() {
    let (world, owner) = world().await;
    let ada = world.person("ada", Role::Member).await;
    world.runtime().remove_person(owner.principal(), "ada").await.unwrap();
    let address = "support/late".parse().unwrap();
    world.runtime().spawn(&ada, &address, Value::Null).await.unwrap();
    world.clock.set(world.runtime().now() + SignedDuration::from_hours(1));
    eventually("the late entity to go", async || world.runtime().entity(owner.principal(), &address).await.err()).await;
}
