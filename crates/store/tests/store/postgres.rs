use std::sync::{Arc, Mutex};
use std::time::Duration;

use antiphon_store::transfer::transfer;
use antiphon_store::{
    Check, Commit, Error, Notice, Postgres, Put, PutRecord, Query, Queue, Sqlite, Store, Write, waiting_out_outages,
};
use antiphon_testbed::{Cluster, Proxy};
use futures_util::future::join_all;

use crate::suite::{Backend, NOTES, Opened, PRIVATE, note, queued, record, to};

struct Database(String);

impl Backend for Database {
    async fn create() -> Self {
        Self(Cluster::shared().new_database())
    }

    async fn open(&self) -> Box<dyn Store> {
        Postgres::open(&self.0).await.unwrap().into()
    }
}

crate::suite::run!(Database);

async fn eventually(mut probe: impl AsyncFnMut() -> bool) {
    for _ in 0..2000 {
        if probe().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("timed out");
}

#[tokio::test]
async fn nodes_that_start_together_share_one_schema_and_one_winner_for_each_race() {
    let database = Database::create().await;
    let nodes = join_all((0..4).map(|_| Opened::on(&database))).await;
    let created = join_all(nodes.iter().map(|node| node.create("a"))).await;
    let entity = *created.iter().flatten().next().unwrap();
    assert_eq!(created.iter().flatten().count(), 1);

    let claims = (0..80).map(|number| {
        let (store, seat) = (&nodes[number % 4].store, format!("seat {}", number / 8));
        store.commit(match number % 8 < 4 {
            true => Commit {
                checks: vec![Check::Row(NOTES, seat.clone(), None)],
                ..to(entity, [Write::Put(note(&seat, ""))])
            },
            false => Commit {
                checks: vec![Check::Record("things", seat.clone(), None)],
                writes: vec![Write::PutRecord(record(&seat))],
                ..Commit::default()
            },
        })
    });
    let results = join_all(claims).await;
    assert!(results.chunks(4).all(|race| race.iter().filter(|it| matches!(it, Err(Error::Conflict(0)))).count() == 3));
    assert_eq!(nodes[0].store.log(entity, 0, 99).await.unwrap().changes.len(), 10);
}

#[tokio::test]
async fn a_live_nodes_work_and_holds_are_left_alone_and_a_silent_ones_are_taken() {
    let database = Database::create().await;
    let (first, second) = (Opened::on(&database).await, Opened::on(&database).await);
    let entity = first.create("a").await.unwrap();
    first.store.commit(Commit { queue: Queue::Claim, ..to(entity, [queued("job", "1", false)]) }).await.unwrap();
    assert!(first.store.hold("bot").await.unwrap() && !second.store.hold("bot").await.unwrap());
    second.store.commit(Commit { queue: Queue::Claim, ..to(entity, [queued("next", "1", false)]) }).await.unwrap();
    second.store.take_over().await.unwrap();
    assert!(second.lease().is_none());

    drop(first);
    eventually(async || second.lease().is_some_and(|lease| lease.work.unwrap().key == "job")).await;
    assert!(second.store.hold("bot").await.unwrap());
}

#[tokio::test]
async fn a_node_hears_the_others_and_is_told_when_it_may_have_missed_something() {
    let database = Database::create().await;
    let (writer, hearer, heard) =
        (Opened::on(&database).await, database.open().await, Arc::<Mutex<Vec<Notice>>>::default());
    let sink = heard.clone();
    hearer.listen(Box::new(move |notice| sink.lock().unwrap().push(notice)));
    let entity = writer.create("a").await.unwrap();
    let records = (0..500).map(|number| Write::PutRecord(record(&format!("a rather long key, number {number}"))));
    writer.write(entity, records.chain([Write::Put(note("n", ""))])).await;
    eventually(async || heard.lock().unwrap().len() == 502).await;
    assert!(
        heard
            .lock()
            .unwrap()
            .iter()
            .any(|notice| matches!(notice, Notice::Appended { entity, .. } if entity.tail == 1))
    );

    Cluster::shared().sql(&database.0, "select pg_terminate_backend(pid) from pg_stat_activity where application_name = 'antiphon' and datname = current_database()");
    eventually(async || matches!(heard.lock().unwrap().last(), Some(Notice::Missed))).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_commit_says_truly_whether_it_landed_when_connections_are_cut() {
    let database = Database::create().await;
    let opened = Opened::on(&database).await;
    let entity = opened.create("a").await.unwrap();
    let url = database.0.clone();
    let cutter = std::thread::spawn(move || {
        let cut = "select pg_terminate_backend(pid) from pg_stat_activity where application_name = 'antiphon' and datname = current_database()";
        (0..40).for_each(|_| drop(Cluster::shared().sql(&url, &format!("select pg_sleep(0.03); {cut}"))));
    });
    let (mut landed, mut refused) = (Vec::new(), 0);
    while !cutter.is_finished() {
        let key = (landed.len() + refused).to_string();
        match opened.store.commit(to(entity, [Write::Put(note(&key, ""))])).await {
            Ok(()) => landed.push(key),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 0 && !landed.is_empty());
    assert_eq!(Opened::on(&database).await.keys(entity, Query::All(NOTES)).await, landed);
}

#[tokio::test]
async fn a_wrong_url_or_newer_data_is_refused_without_quoting_the_password() {
    let database = Database::create().await;
    let refusal = async |url: &str| Postgres::open(url).await.err().unwrap().to_string();
    let secret = database.0.replace("antiphon@", "antiphon:hunter2@");
    for (url, cause) in [
        (format!("{secret}-not"), "does not exist"),
        (format!("{secret}?sslmode=require"), "TLS"),
        (format!("{secret}?x=1"), "unknown option"),
    ] {
        let refusal = refusal(&url).await;
        assert!(refusal.contains(cause) && !refusal.contains("hunter2"), "{refusal}");
    }
    drop(database.open().await);
    Cluster::shared()
        .sql(&database.0, "insert into antiphon.migrations select max(number) + 1 from antiphon.migrations");
    assert!(refusal(&database.0).await.contains("newer Antiphon"));
}

#[tokio::test]
async fn a_transfer_there_and_back_keeps_offsets_work_and_retired_ids() {
    let folders = [(); 2].map(|()| tempfile::TempDir::new().unwrap());
    let source = Opened::with(Sqlite::open(folders[0].path()).unwrap().into());
    let entity = source.create("a").await.unwrap();
    let many = (0..6000).map(|number| Write::Put(note(&format!("n{number}"), "ünï\u{0}code")));
    let special = [
        Write::Put(Put { due: Some(5), tags: vec!["open".into()], ..note("n1", "changed") }),
        Write::Put(Put::new(PRIVATE, "p", "private", false)),
        Write::Delete(NOTES, "n2".into()),
        Write::PutRecord(PutRecord { entity: Some(entity), tag: Some("mia".into()), ..record("r") }),
        queued("job", "1", false),
    ];
    source.store.commit(Commit { queue: Queue::Claim, ..to(entity, many.chain(special)) }).await.unwrap();
    let retired = source.create("b").await.unwrap();
    source.write(retired, [Write::Erase]).await;

    let database = Database::create().await;
    let (middle, last) = (Opened::on(&database).await, Opened::with(Sqlite::open(folders[1].path()).unwrap().into()));
    assert_eq!(transfer(&*source.store, &*middle.store, "middle", drop).await.unwrap().events, 6003);
    let running = database.open().await;
    assert!(matches!(transfer(&*middle.store, &*last.store, "last", drop).await, Err(Error::InUse)));
    running.close().await.unwrap();
    assert!(matches!(transfer(&*middle.store, &*source.store, "source", drop).await, Err(Error::NotEmpty)));
    database.open().await.close().await.unwrap();
    transfer(&*middle.store, &*last.store, "Ada's 100% \\ $$", drop).await.unwrap();
    let refusal = Postgres::open(&database.0).await.err().unwrap().to_string();
    assert!(refusal.contains("was moved to Ada's 100% \\ $$. "), "{refusal}");
    for copy in [&middle, &last] {
        assert!(matches!(transfer(&*source.store, &*copy.store, "copy", drop).await, Err(Error::NotEmpty)));
        assert_eq!(
            copy.store.log(entity, 5990, 99).await.unwrap().changes,
            source.store.log(entity, 5990, 99).await.unwrap().changes
        );
        assert_eq!(copy.store.tagged("open", 9).await.unwrap(), source.store.tagged("open", 9).await.unwrap());
        assert_eq!(copy.keys(entity, Query::All(PRIVATE)).await, ["p"]);
        copy.store.take_over().await.unwrap();
        assert_eq!(copy.lease().unwrap().work.unwrap().key, "job");
        assert!(copy.create("b").await.unwrap() > retired);
    }
}

#[tokio::test]
async fn tls_works_with_the_servers_authority_and_name_and_with_nothing_less() {
    let cluster = Cluster::start();
    let (by_address, authority) = (cluster.new_database(), cluster.require_tls());
    let by_name = by_address.replace("127.0.0.1", "localhost");
    let trusting = format!("sslrootcert={}", authority.display());

    let opened = Opened::on(&Database(format!("{by_name}?sslmode=verify-full&{trusting}"))).await;
    let entity = opened.create("a").await.unwrap();
    opened.store.commit(to(entity, [Write::Put(note("kept", ""))])).await.unwrap();
    assert_eq!(opened.keys(entity, Query::All(NOTES)).await, ["kept"]);
    // Naming an authority asks for TLS, also on this machine.
    Postgres::open(&format!("{by_name}?{trusting}")).await.unwrap();

    for (url, cause) in [
        (format!("{by_name}?sslmode=require"), "sslrootcert=FILE"),
        (format!("{by_address}?sslmode=require&{trusting}"), "not valid for name"),
        (format!("{by_name}?sslmode=disable"), "no encryption"),
    ] {
        let refusal = Postgres::open(&url).await.err().unwrap().to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[tokio::test]
async fn a_read_that_is_to_wait_out_an_outage_does() {
    let (database, cluster) = (Database::create().await, Cluster::shared());
    let proxy = Proxy::start(Some(cluster.address())).await;
    let through_proxy = database.0.replace(&cluster.address().to_string(), &proxy.address().to_string());
    let store = Postgres::open(&through_proxy).await.unwrap();
    let record = PutRecord { space: "notes", key: "a".into(), body: "canary".into(), ..PutRecord::default() };
    store.commit(Commit { writes: vec![Write::PutRecord(record)], ..Commit::default() }).await.unwrap();

    let ((), hasty) = tokio::join!(biased; proxy.lose_replies("canary", 1), store.record("notes", "a"));
    assert!(hasty.is_err());
    let patient = waiting_out_outages(store.record("notes", "a"));
    let ((), patient) = tokio::join!(biased; proxy.lose_replies("canary", 2), patient);
    assert_eq!(patient.unwrap().unwrap().body, b"canary");
}
