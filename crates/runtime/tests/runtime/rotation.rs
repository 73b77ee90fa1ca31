//! Moving to a new secret key.

use std::pin::pin;
use std::task::Poll;

use antiphon_protocol::secrets::{OAuth, SecretRequest, SignInReturn};
use antiphon_runtime::{
    Agent, Builder, Ctx, ExposeSecret, Holder, KeySource, Runtime, TokenCall, TokenClient, rotate_key,
};
use antiphon_store::{Postgres, Sqlite, Store};
use antiphon_testbed::Cluster;
use futures_util::future::join_all;
use jiff::SignedDuration;
use serde_json::{Value, json};
use url::Url;

use crate::harness::{World, question};
use crate::secrets::pass;

/// Its access tokens say which grant they were given for.
struct Provider;

#[async_trait::async_trait]
impl TokenClient for Provider {
    async fn post(&self, call: TokenCall) -> Result<Value, String> {
        let token = if call.form.expose_secret().contains("refresh_token=again") { "renewed" } else { "first" };
        Ok(json!({ "access_token": token, "refresh_token": "again", "expires_in": 600 }))
    }
}

fn signing_in(builder: Builder) -> Builder {
    builder.token_client(Provider).agent(Agent::new("bot").on_wake(async |ctx: Ctx| {
        if let Some(input) = ctx.input() {
            let client = OAuth::new(&*input.source, "me", "https://id.example/auth", "https://id.example/token");
            ctx.reply(SecretRequest::new("why").oauth(client));
        }
        Ok(())
    }))
}

async fn begin_sign_in(world: &World, name: &str) -> SignInReturn {
    let (chat, base) = (world.chat("bot/a").await, Url::parse("https://chat.example").unwrap());
    let key = question(&chat.say(name).await);
    let link = chat.runtime.secret_link(&chat.who, &chat.address, &key, &base).await.unwrap().url;
    let token = link.split_once('#').unwrap().1;
    let url = Url::parse(&chat.runtime.begin_oauth(token, Some(&chat.who), &base).await.unwrap().url).unwrap();
    let state = url.query_pairs().find(|(name, _)| name == "state").unwrap().1;
    serde_json::from_value(json!({ "token": token, "state": state, "code": "c" })).unwrap()
}

async fn save(runtime: &Runtime, name: &str) -> Result<(), antiphon_runtime::Error> {
    let secret = serde_json::from_value(json!({ "name": name, "value": format!("value of {name}") })).unwrap();
    runtime.save_secret(&runtime.owner().await.unwrap(), secret).await
}

async fn read(runtime: &Runtime, name: &str) -> String {
    let secret = runtime.reveal(&Holder::Person("owner".into()), name).await.unwrap().unwrap();
    secret.value.expose_secret().to_owned()
}

/// Drops the work at its `waits`th wait, as a crash would.
async fn cut_off<T>(mut waits: usize, work: impl Future<Output = T>) -> Option<T> {
    let mut work = pin!(work);
    std::future::poll_fn(|context| match work.as_mut().poll(context) {
        Poll::Pending if waits > 0 => {
            waits -= 1;
            Poll::Pending
        }
        Poll::Pending => Poll::Ready(None),
        Poll::Ready(done) => Poll::Ready(Some(done)),
    })
    .await
}

#[tokio::test]
async fn a_rotation_cut_off_anywhere_loses_nothing_and_ends_with_one_new_key() {
    let folder = tempfile::tempdir().unwrap();
    let (file, path) = (folder.path().join("key"), folder.path().join("key"));
    let mut world = World::new(move |builder| signing_in(builder).secret_key_file(&path)).await;
    let (old, owner) = (std::fs::read_to_string(&file).unwrap(), world.owner().await);
    save(world.runtime(), "plain").await.unwrap();
    world.runtime().finish_oauth(begin_sign_in(&world, "done").await, Some(&owner)).await.unwrap();
    let begun = begin_sign_in(&world, "begun").await;

    let mut with_both = 0;
    for waits in 0.. {
        world.crash();
        let store = world.open_store().await;
        let done = cut_off(waits, rotate_key(&*store, &KeySource::File(file.clone()))).await;
        drop(store);
        with_both += usize::from(std::fs::read_to_string(&file).unwrap().lines().count() == 2);
        world.start().await;
        assert_eq!(read(world.runtime(), "plain").await, "value of plain");
        if done.transpose().unwrap().is_some() {
            break;
        }
    }
    let new = std::fs::read_to_string(&file).unwrap();
    assert!(with_both > 2 && new != old && new.lines().count() == 1);
    world.runtime().finish_oauth(begun, Some(&owner)).await.unwrap();
    assert_eq!(read(world.runtime(), "begun").await, "first");
    pass(&world, SignedDuration::from_mins(10));
    assert_eq!(read(world.runtime(), "done").await, "renewed");

    world.crash();
    let refusal = Runtime::builder().secret_key(old.parse().unwrap()).start(world.open_store().await).await;
    assert!(refusal.err().unwrap().to_string().contains("replaced by a rotation"));
}

#[tokio::test]
async fn a_cluster_moves_to_a_new_key_only_once_every_process_has_it() {
    let url = Cluster::shared().new_database();
    let (old, new) = ("11".repeat(32), "22".repeat(32));
    let both = format!("{new}, {old}");
    let start = async |keys: &str| {
        Runtime::builder().secret_key(keys.parse().unwrap()).start(Postgres::open(&url).await.unwrap()).await
    };
    let store = Postgres::open(&url).await.unwrap();
    let rotate = async |keys: &str| rotate_key(&store, &KeySource::Given(keys.parse().unwrap())).await;

    let behind = start(&old).await.unwrap();
    assert!(start(&new).await.err().unwrap().to_string().contains("Other processes"));
    let ahead = start(&both).await.unwrap();
    save(&ahead, "early").await.unwrap();
    assert_eq!(read(&behind, "early").await, "value of early");
    assert!(rotate(&old).await.unwrap_err().to_string().contains("no new key"));
    assert!(rotate(&both).await.unwrap_err().to_string().contains("missing from 1 of"));

    behind.close().await.unwrap();
    let other = start(&format!("{old},{new}")).await.unwrap();
    let names: Vec<String> = (0..20).map(|number| format!("during{number}")).collect();
    let saving = async {
        for name in &names {
            save(&other, name).await.unwrap();
        }
    };
    assert_eq!(tokio::join!(rotate(&both), saving).0.unwrap().place, 0);
    save(&other, "late").await.unwrap();
    assert_eq!(rotate(&both).await.unwrap().moved, 0);
    assert!(save(&behind, "stale").await.unwrap_err().to_string().contains("key has changed"));

    let fresh = start(&new).await.unwrap();
    for name in names.iter().map(String::as_str).chain(["early", "late"]) {
        assert_eq!(read(&fresh, name).await, format!("value of {name}"));
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn processes_that_start_together_on_one_folder_share_one_key() {
    let (url, folder) = (Cluster::shared().new_database(), tempfile::tempdir().unwrap());
    let stores = join_all((0..4).map(|_| Postgres::open(&url))).await;
    let file = folder.path().join("new/secret.key");
    let starts =
        stores.into_iter().map(|it| tokio::spawn(Runtime::builder().secret_key_file(&file).start(it.unwrap())));
    let runtimes: Vec<Runtime> = join_all(starts).await.into_iter().map(|it| it.unwrap().unwrap()).collect();
    save(&runtimes[0], "shared").await.unwrap();
    for runtime in &runtimes {
        assert_eq!(read(runtime, "shared").await, "value of shared");
    }
    assert_eq!(file.parent().unwrap().read_dir().unwrap().count(), 1);

    let unserved: Box<dyn Store> = Sqlite::open(&folder.path().join("other")).unwrap().into();
    assert!(rotate_key(&*unserved, &KeySource::File(file)).await.unwrap_err().to_string().contains("never"));
}
