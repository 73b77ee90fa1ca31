use antiphon_protocol::host::is_loopback;
use antiphon_protocol::limits::Limits;
use antiphon_protocol::secrets::{OAuth, Place, SecretRequest, SurfaceFacts, Target, holds_key, origin_of, route};
use antiphon_protocol::widgets::Segment;
use url::Url;

fn client(token_url: &str) -> OAuth {
    OAuth::new("account", "client", "https://id.example/auth", token_url)
}

#[test]
fn each_place_has_its_target() {
    use Target::*;
    let key = SecretRequest::new("why").secret("key");
    let sign_in = SecretRequest::new("why").oauth(client("https://id.example/token"));
    let (open, open_key) = (sign_in.clone().open_to_anyone(), key.clone().open_to_anyone());
    let (group, mute) = (Place::Group { can_message: true }, Place::Group { can_message: false });
    let (public, tunnel) = ("https://chat.example", "https://tunnel.example");
    let mut cases = vec![
        (&key, Place::App, public, "", OwnerAppInline),
        (&sign_in, Place::App, "", "", OwnerAppOauth),
        (&key, group, public, "", Dm),
        (&sign_in, group, public, "", Dm),
        (&key, mute, public, "", InstructDmOnly),
        (&key, Place::Private, public, tunnel, CloudAuthenticatedLink),
        (&key, Place::Private, "http://localhost:1", tunnel, TunnelAuthenticatedLink),
        (&key, Place::Private, "", "", InstructDmOnly),
        (&open, group, "", tunnel, PublicLink),
        (&open, group, "", "", Dm),
        (&open_key, group, public, "", Dm),
    ];
    for local in ["http://127.8.0.1", "http://[::1]", "http://a.localhost.", "http://0.0.0.0", "http://[::ffff:7f00:1]"]
    {
        cases.push((&key, Place::Private, local, local, InstructDmOnly));
    }
    for (request, place, public, tunnel, target) in cases {
        let (public, tunnel) = (Url::parse(public).ok(), Url::parse(tunnel).ok());
        let facts = SurfaceFacts { place, public_url: public.as_ref(), tunnel_url: tunnel.as_ref() };
        assert_eq!(route(request, &facts), target, "{facts:?}");
    }
}

#[test]
fn a_request_that_could_leak_is_not_valid() {
    let asking = || SecretRequest::new("why");
    for (request, path) in [
        (asking(), "/secrets"),
        (SecretRequest::new(" ").secret("a"), "/reason"),
        (asking().secret("a").secret("a"), "/secrets"),
        (asking().secret("a\nb"), "/name"),
        (asking().secret("a").open_to_anyone(), "/anyone"),
        (asking().oauth(client("http://id.example/token")), "/oauth/tokenUrl"),
        (asking().oauth(client("http://id.localhost/token")), "/oauth/tokenUrl"),
        (asking().oauth(client("https://id.example").parameter("state", "x")), "/oauth/parameters/state"),
    ] {
        assert_eq!(Segment::from(request).check(&Limits::default()).unwrap_err().path, path);
    }
}

#[test]
fn only_hosts_that_cannot_leave_this_machine_are_loopback() {
    for host in ["localhost", "LocalHost", "127.8.0.1", "::1", "[::1]", "[::ffff:7f00:1]"] {
        assert!(is_loopback(host), "{host}");
    }
    for host in ["", "db.localhost", "localhost.example", "127.0.0.1.example", "0.0.0.0", "192.0.2.1"] {
        assert!(!is_loopback(host), "{host}");
    }
}

#[test]
fn sites_are_read_as_people_type_them() {
    for typed in
        ["api.example.com", " https://API.example.com/v1?x ", "https://api.example.com:443", "api.example.com/v1"]
    {
        assert_eq!(origin_of(typed).unwrap(), "https://api.example.com");
    }
    assert!(["my bank", "file:///etc", ""].iter().all(|typed| origin_of(typed).is_err()));
}

#[test]
fn keys_are_told_from_prose() {
    let noise = |length: usize| "aB3dE5gH7j".repeat(20)[..length].to_owned();
    let starts = ["sk-", "sk-proj-a_", "sk-ant-api03-", "sk-or-v1-", "ghp_", "github_pat_", "AIza", "xoxb-12-", "hf_"];
    let mut keys: Vec<String> = starts.iter().map(|start| format!("{start}{}", noise(48))).collect();
    keys.extend([
        format!("AKIA{}", noise(16).to_uppercase()),
        format!("bot123456789:AA{}", noise(33)),
        format!("M{}.{}.{}", noise(25), noise(6), noise(38)),
        format!("-----BEGIN RSA {} KEY-----\r\n{}", "PRIVATE", noise(64)),
    ]);
    for key in keys {
        for text in [key.clone(), format!("KEY=\"{key}\""), format!("密钥{key}。"), format!("a\n`{key}`")] {
            assert!(holds_key(&text), "{text}");
        }
    }
    for prose in [
        "sk-learn-compatible-estimators-are-what-we-want",
        "task-0123456789abcdef0123456789abcdef",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b and 123e4567-e89b-12d3-a456-426614174000",
        "my key starts with sk-proj-... or ghp_xxx",
        "it opens with -----BEGIN PRIVATE KEY----- and then what?",
    ] {
        assert!(!holds_key(prose), "{prose}");
    }
}
