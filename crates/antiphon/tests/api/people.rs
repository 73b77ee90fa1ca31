use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Api, Reply, Server};

/// Someone who has accepted an invite. Their session's token is used as a bearer token.
pub(crate) async fn join(owner: &Api, name: &str, role: &str) -> (Api, String) {
    let invite = owner.post("/api/invites", json!({ "role": role })).await.ok();
    let joined = owner.with_token(None).post("/api/session", json!({ "token": invite["token"], "name": name })).await;
    (owner.with_token(Some(session(&joined))), joined.json["id"].as_str().unwrap().to_owned())
}

pub(crate) async fn customer(admin: &Api, external_id: &str) -> Api {
    let request =
        json!({ "externalId": external_id, "name": "Grace", "agents": ["assistant"], "claims": { "risk": 7 } });
    admin.with_token(admin.post("/api/embed-tokens", request).await.ok()["token"].as_str())
}

fn session(reply: &Reply) -> &str {
    reply.header("set-cookie").split(['=', ';']).nth(1).unwrap_or_else(|| panic!("{reply:?}"))
}

async fn delete(api: &Api, path: &str) -> Reply {
    Reply::of(api.request(Method::DELETE, path)).await
}

/// Opens the live stream, and gives a future that is over when the stream is.
async fn live(api: &Api) -> impl Future<Output = ()> + use<> {
    let stream = api.request(Method::GET, "/api/live").send().await.unwrap().error_for_status().unwrap();
    // Less than the keep-alive interval, at which a stream checks its token anyway.
    async { drop(tokio::time::timeout(std::time::Duration::from_secs(10), stream.bytes()).await.unwrap()) }
}

#[tokio::test]
async fn only_a_post_with_a_name_spends_an_invite_and_only_one_does() {
    let server = Server::start();
    let nobody = server.owner.with_token(None);
    let invite = server.owner.post("/api/invites", json!({ "role": "admin", "note": "Ada" })).await.ok();
    let token = invite["token"].as_str().unwrap();
    assert_eq!(invite["url"], format!("{}/#token={token}", nobody.base));
    assert!(!server.owner.get("/api/invites").await.text.contains(token));

    assert_eq!(nobody.with_token(Some(token)).get("/api/me").await.status, 401);
    assert_eq!(nobody.get(&format!("/api/session?token={token}&name=Bot")).await.status, 405);
    assert_eq!(nobody.post("/api/session", json!({ "token": token })).await.json["error"]["code"], "name_required");
    assert_eq!(nobody.post("/api/session", json!({ "token": token, "name": " " })).await.status, 422);

    let racers = (0..6).map(|_| nobody.post("/api/session", json!({ "token": token, "name": " Ada\n Byron " })));
    let mut replies = futures_util::future::join_all(racers).await;
    replies.sort_by_key(|reply| reply.status);
    assert_eq!(replies.iter().map(|reply| reply.status).collect::<Vec<_>>(), [200, 401, 401, 401, 401, 401]);
    let people = server.owner.get("/api/people").await.ok()["people"].take();
    assert_eq!(people, json!([people[0], { "id": replies[0].json["id"], "name": "Ada Byron", "role": "admin" }]));
    assert_eq!(server.owner.get("/api/invites").await.ok()["invites"], json!([]));
    assert_eq!([token, session(&replies[0])].map(|it| server.files_holding(it).len()), [0, 0]);

    let revoked = server.owner.post("/api/invites", json!({})).await.ok();
    delete(&server.owner, &format!("/api/invites/{}", revoked["id"].as_str().unwrap())).await.ok();
    assert_eq!(nobody.post("/api/session", json!({ "token": revoked["token"], "name": "Eve" })).await.status, 401);
    for role in ["owner", "guest"] {
        assert_eq!(server.owner.post("/api/invites", json!({ "role": role })).await.status, 422);
    }
}

#[tokio::test]
async fn a_sign_in_link_works_once_and_is_no_bearer_token() {
    let server = Server::with(&[("ANTIPHON_PUBLIC_URL", "https://chat.example.com")]);
    let (nobody, (_, id)) = (server.owner.with_token(None), join(&server.owner, "Ada", "member").await);
    let link = server.owner.post(&format!("/api/people/{id}/sign-in-link"), json!({})).await.ok();
    assert!(link["url"].as_str().unwrap().starts_with("https://chat.example.com/#token="));
    assert_eq!(nobody.with_token(link["token"].as_str()).get("/api/me").await.status, 401);
    let racers = (0..4).map(|_| nobody.post("/api/session", json!({ "token": link["token"] })));
    let replies = futures_util::future::join_all(racers).await;
    let signed_in: Vec<&Value> = replies.iter().filter_map(|reply| reply.json.get("id")).collect();
    assert_eq!(signed_in, [&json!(id)]);
}

#[tokio::test]
async fn no_token_can_be_traded_for_one_that_outlives_it() {
    let server = Server::start();
    let made = server.owner.post("/api/tokens", json!({ "name": "Script" })).await.ok();
    let program = server.owner.with_token(made["token"].as_str());
    assert_eq!(program.get("/api/me").await.ok()["role"], "owner");
    for path in ["/api/tokens", "/api/invites", "/api/people/owner/sign-in-link"] {
        assert_eq!(program.post(path, json!({ "name": "More" })).await.json["error"]["code"], "sign_in_required");
    }
    let embed =
        program.post("/api/embed-tokens", json!({ "externalId": 1, "name": "G", "agents": ["assistant"] })).await;
    let signed_in = program.post("/api/session", json!({ "token": crate::harness::OWNER_TOKEN })).await;
    for token in [&made["token"], &embed.ok()["token"], &json!(session(&signed_in))] {
        let refused = program.with_token(None).post("/api/session", json!({ "token": token })).await;
        assert_eq!((refused.status, refused.header("set-cookie")), (403, ""));
    }

    let listed = server.owner.get("/api/tokens").await.ok();
    assert_eq!(listed["tokens"], json!([{ "id": made["id"], "name": "Script", "createdAt": made["createdAt"] }]));
    assert_eq!(server.files_holding(made["token"].as_str().unwrap()), [""; 0]);
    let ended = live(&program).await;
    delete(&server.owner, &format!("/api/tokens/{}", made["id"].as_str().unwrap())).await.ok();
    ended.await;
    assert_eq!(program.get("/api/me").await.status, 401);
}

#[tokio::test]
async fn a_changed_role_applies_at_once() {
    let server = Server::start();
    let (ada, id) = join(&server.owner, "Ada", "admin").await;
    let chat = ada.chat("playground/a").await;
    let ended = live(&ada).await;
    server.owner.call(Method::PATCH, &format!("/api/people/{id}"), json!({ "role": "member" })).await.ok();
    ended.await;
    assert_eq!(chat.send("hello").await.status, 403);
    assert_eq!(
        server.owner.call(Method::PATCH, &format!("/api/people/{id}"), json!({ "role": "owner" })).await.status,
        422
    );
    assert_eq!(server.owner.call(Method::PATCH, "/api/people/owner", json!({ "role": "admin" })).await.status, 403);
    assert_eq!(delete(&server.owner, "/api/people/owner").await.status, 403);
}

#[tokio::test]
async fn nothing_of_a_removed_person_or_a_deleted_customer_is_left_on_disk() {
    let server = Server::start();
    let (member, id) = join(&server.owner, "canary-name", "member").await;
    let token = member.post("/api/tokens", json!({ "name": "canary-token" })).await.ok();
    let guest = customer(&server.owner, "canary/ü 7").await;
    let (bystander, _) = join(&server.owner, "Bob", "member").await;
    bystander.chat("assistant/kept").await.say("/remind stay in 2 days").await;

    for (person, address) in [(&member, "assistant/m"), (&guest, "assistant/g")] {
        person.chat(address).await.say("/remind canary-reminder in 2 days").await;
        Reply::of(person.request(Method::POST, "/api/uploads?name=canary.txt").body("canary-file")).await.ok();
    }
    assert!(!server.files_holding("canary").is_empty());

    for (person, path) in
        [(&member, format!("/api/people/{id}")), (&guest, "/api/customers/canary%2F%C3%BC%207".into())]
    {
        let ended = live(person).await;
        delete(&server.owner, &path).await.ok();
        ended.await;
        assert_eq!(person.get("/api/me").await.status, 401);
        assert_eq!(delete(&server.owner, &path).await.status, 404);
    }
    assert_eq!(member.with_token(token["token"].as_str()).get("/api/me").await.status, 401);
    assert_eq!(server.files_holding("canary"), [""; 0]);
    assert_eq!(bystander.get("/api/schedules").await.ok()["schedules"].as_array().unwrap().len(), 1);
    assert_eq!(customer(&server.owner, "canary/ü 7").await.get("/api/entities").await.ok()["entities"], json!([]));
}

#[tokio::test]
async fn a_customer_can_neither_read_their_claims_nor_rename_themselves() {
    let server = Server::start();
    let guest = customer(&server.owner, "7").await;
    let patched = guest.call(Method::PATCH, "/api/me", json!({ "timeZone": "Asia/Tokyo" })).await.ok();
    for me in [guest.get("/api/me").await.ok(), patched] {
        assert_eq!(me["customer"], json!({ "externalId": "7", "agents": ["assistant"] }));
    }
    assert_eq!(guest.call(Method::PATCH, "/api/me", json!({ "name": "Owner" })).await.status, 403);
    customer(&server.owner, "7").await;
    let stored = server.owner.get("/api/customers/7").await.ok();
    assert_eq!((&stored["timeZone"], &stored["customer"]["claims"]), (&json!("Asia/Tokyo"), &json!({ "risk": 7 })));
    assert_eq!(server.owner.get("/api/people").await.ok()["people"].as_array().unwrap().len(), 1);
}

async fn allow(server: &Server, origins: &str) -> Reply {
    server.owner.call(Method::PUT, "/api/plugins/embed", json!({ "config": { "origins": origins } })).await
}

#[tokio::test]
async fn sites_are_read_as_people_type_them() {
    let server = Server::start();
    let typed =
        " Shop.Example.com\r\nhttps://a.example:443/cart?x=1, localhost:3000;http://b.example:8080/\n\nbücher.example";
    let read = "https://shop.example.com, https://a.example, http://localhost:3000, http://b.example:8080, \
        https://xn--bcher-kva.example";
    assert_eq!(allow(&server, typed).await.ok()["status"]["message"], format!("Allowed: {read}"));
    for wrong in ["*", "https://*.example.com", "'self'", "file:///tmp", "me@example.com", "javascript:alert(1)"] {
        let refused = allow(&server, wrong).await;
        assert!(refused.status == 422 && refused.text.contains(wrong), "{refused:?}");
    }
}

#[tokio::test]
async fn only_an_allowed_site_may_frame_the_overlay_or_call_and_never_with_the_cookie() {
    const SHOP: &str = "https://shop.example.com";
    let server = Server::start();
    let (nobody, guest) = (server.owner.with_token(None), customer(&server.owner, "7").await);
    let ancestors = async |path: &str| {
        let page = nobody.get(path).await;
        page.header("content-security-policy").split("frame-ancestors ").nth(1).unwrap().to_owned()
    };
    let from = |api: &Api, site: &str, method: Method, path: &str| api.request(method, path).header("origin", site);
    let overlay = format!("/overlay?site={SHOP}");
    assert_eq!(ancestors(&overlay).await, "'none'");
    assert_eq!(Reply::of(from(&guest, SHOP, Method::GET, "/api/me")).await.status, 403);

    allow(&server, SHOP).await.ok();
    assert_eq!(ancestors(&overlay).await, SHOP);
    for path in ["/", "/overlay", "/overlay.html", "/overlay?site=*", &format!("{overlay}.other.example")] {
        assert_eq!(ancestors(path).await, "'none'", "{path}");
    }
    for method in [Method::OPTIONS, Method::GET] {
        let reply = Reply::of(from(&guest, SHOP, method.clone(), "/api/me")).await;
        assert!(reply.status < 300 && reply.header("access-control-allow-credentials").is_empty());
        assert_eq!(reply.header("access-control-allow-origin"), SHOP);
        let other = Reply::of(from(&guest, "http://shop.example.com", method, "/api/me")).await;
        assert_eq!((other.status, other.header("access-control-allow-origin")), (403, ""));
    }
    let signed_in = nobody.post("/api/session", json!({ "token": crate::harness::OWNER_TOKEN })).await;
    let cookie = signed_in.header("set-cookie").split(';').next().unwrap();
    assert_eq!(Reply::of(from(&nobody, SHOP, Method::GET, "/api/me").header("cookie", cookie)).await.status, 401);
    for path in ["/api/session", "/api/embed-tokens"] {
        assert_eq!(Reply::of(from(&server.owner, SHOP, Method::POST, path)).await.status, 403);
    }

    server.owner.call(Method::PUT, "/api/plugins/embed", json!({ "enabled": false })).await.ok();
    assert_eq!(ancestors(&overlay).await, "'none'");
}
