use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use antiphon_store::{
    Check, Collection, Commit, EntityId, Error, Lease, NewEntity, Notice, Operation, Put, PutRecord, Query, Queue,
    RecordFilter, Slot, Store, Target, Write, trim,
};
use futures_util::future::join_all;

pub(crate) const NOTES: Collection = Collection(1);
pub(crate) const PRIVATE: Collection = Collection(64);

/// Somewhere that a store can be opened, again and again.
pub(crate) trait Backend {
    async fn create() -> Self;
    async fn open(&self) -> Box<dyn Store>;
}

macro_rules! run {
    ($backend:ty) => {
        crate::suite::run!($backend:
            rows_and_the_log_change_together,
            a_refused_commit_writes_nothing_and_fails_alone,
            the_queue_is_taken_by_rank_and_one_row_at_a_time,
            a_dead_holders_work_is_taken_over_and_its_lease_fenced,
            rows_are_found_across_entities_by_due_time_and_tag,
            erasing_takes_everything_of_the_entity_and_never_reuses_its_id,
            records_are_versioned_listed_and_swept,
            an_entitys_commits_keep_their_order_among_long_ones,
            a_trimmed_log_gives_the_same_rows_from_its_start_and_from_its_floor,
            any_text_is_a_key_up_to_the_limit_and_pages_are_bounded_in_bytes
        );
    };
    ($backend:ty: $($test:ident),*) => {$(
        #[tokio::test]
        async fn $test() {
            crate::suite::$test(&<$backend as crate::suite::Backend>::create().await).await;
        }
    )*};
}
pub(crate) use run;

pub(crate) struct Opened {
    pub(crate) store: Box<dyn Store>,
    leases: Arc<Mutex<Vec<Lease>>>,
}

impl Opened {
    pub(crate) async fn on(backend: &impl Backend) -> Self {
        Self::with(backend.open().await)
    }

    pub(crate) fn with(store: Box<dyn Store>) -> Self {
        let leases = Arc::<Mutex<Vec<Lease>>>::default();
        let heard = leases.clone();
        store.listen(Box::new(move |notice| {
            if let Notice::Leased(lease) = notice {
                heard.lock().unwrap().push(lease);
            }
        }));
        Self { store, leases }
    }

    pub(crate) async fn create(&self, name: &str) -> Result<EntityId, Error> {
        let new = NewEntity { kind: "bot".into(), name: name.into(), owner: "mia".into(), parent: None, depth: 0 };
        self.store.commit(Commit { target: Target::Create(new), ..Commit::default() }).await?;
        Ok(self.store.entity("bot", name).await?.unwrap().id)
    }

    pub(crate) async fn write(&self, entity: EntityId, writes: impl IntoIterator<Item = Write>) {
        self.store.commit(to(entity, writes)).await.unwrap();
    }

    pub(crate) async fn keys(&self, entity: EntityId, query: Query) -> Vec<String> {
        self.store
            .read(entity, vec![query])
            .await
            .unwrap()
            .found
            .remove(0)
            .rows
            .into_iter()
            .map(|row| row.key)
            .collect()
    }

    pub(crate) fn lease(&self) -> Option<Lease> {
        let mut leases = self.leases.lock().unwrap();
        assert!(leases.len() <= 1);
        leases.pop()
    }
}

pub(crate) fn to(entity: EntityId, writes: impl IntoIterator<Item = Write>) -> Commit {
    Commit { target: Target::Entity(entity), writes: writes.into_iter().collect(), ..Commit::default() }
}

pub(crate) fn note(key: &str, body: &str) -> Put {
    Put::new(NOTES, key, body, true)
}

pub(crate) fn queued(key: &str, rank: &str, held: bool) -> Write {
    Write::Put(Put { slot: Some(Slot { rank: rank.into(), held }), ..note(key, "work") })
}

pub(crate) fn record(key: &str) -> PutRecord {
    PutRecord { space: "things", key: key.into(), body: vec![0, 255], ..PutRecord::default() }
}

pub(crate) async fn rows_and_the_log_change_together(backend: &impl Backend) {
    let opened = Opened::on(backend).await;
    let entity = opened.create("a").await.unwrap();
    let puts = [
        note("a", "1"),
        note("b", "2"),
        note("c", "3"),
        note("d", "4"),
        Put::new(PRIVATE, "a", "5", false),
        note("b", "6"),
        Put { move_to_end: true, ..note("a", "7") },
        Put { only_if_absent: true, ..note("b", "8") },
    ];
    let removals = [Write::Delete(NOTES, "c".into()), Write::Forget(NOTES, "d".into())];
    opened.write(entity, puts.map(Write::Put).into_iter().chain(removals)).await;
    drop(opened);

    let opened = Opened::on(backend).await;
    assert_eq!(opened.keys(entity, Query::All(NOTES)).await, ["b", "a"]);
    assert_eq!(opened.keys(entity, Query::Page { collection: NOTES, before: None, limit: 1 }).await, ["a"]);
    assert_eq!(opened.keys(entity, Query::All(PRIVATE)).await, ["a"]);
    let first = opened.store.log(entity, 0, 4).await.unwrap();
    let rest = opened.store.log(entity, first.next, 4).await.unwrap();
    assert!(first.next < first.tail && rest.next == rest.tail);
    let log: Vec<_> =
        first.changes.iter().chain(&rest.changes).map(|change| (change.operation, &*change.body)).collect();
    use Operation::{Delete, Insert, Update};
    assert_eq!(log, [(Insert, "1"), (Insert, "2"), (Insert, "3"), (Update, "6"), (Update, "7"), (Delete, "3")]);
}

pub(crate) async fn a_refused_commit_writes_nothing_and_fails_alone(backend: &impl Backend) {
    let opened = Opened::on(backend).await;
    let entity = opened.create("a").await.unwrap();
    assert!(matches!(opened.create("a").await, Err(Error::Exists)));
    let claim = |number: usize| {
        let (seat, own) = (format!("seat {}", number % 5), format!("by {number}"));
        let checks = vec![Check::QueueBelow(1), Check::Row(NOTES, seat.clone(), None)];
        opened.store.commit(Commit { checks, ..to(entity, [note(&own, ""), note(&seat, "")].map(Write::Put)) })
    };
    let results = join_all((0..50).map(claim)).await;
    assert!(results[..5].iter().all(Result::is_ok));
    assert!(results[5..].iter().all(|result| matches!(result, Err(Error::Conflict(1)))));
    assert_eq!(opened.keys(entity, Query::All(NOTES)).await.len(), 10);
}

pub(crate) async fn the_queue_is_taken_by_rank_and_one_row_at_a_time(backend: &impl Backend) {
    let opened = Opened::on(backend).await;
    let entity = opened.create("a").await.unwrap();
    for write in [
        queued("held", "0", true),
        queued("first", "5", false),
        queued("z", "2", false),
        queued("y", "2", false),
        queued("x", "1", false),
    ] {
        opened.store.commit(Commit { queue: Queue::Claim, ..to(entity, [write]) }).await.unwrap();
    }
    let mut taken = Vec::new();
    while let Some(lease) = opened.lease() {
        let key = lease.work.unwrap().key;
        let edit = Commit { checks: vec![Check::Waiting(NOTES, key.clone())], ..to(entity, []) };
        assert!(matches!(opened.store.commit(edit).await, Err(Error::Conflict(0))));
        let done = to(entity, [Write::Put(note(&key, "done"))]);
        opened.store.commit(Commit { lease: Some(lease.epoch), queue: Queue::Next, ..done }).await.unwrap();
        taken.push(key);
    }
    assert_eq!(taken, ["first", "x", "z", "y"]);
    assert!(!opened.store.entity("bot", "a").await.unwrap().unwrap().busy);
    assert_eq!(opened.keys(entity, Query::QueueFront(9)).await, ["held"]);
}

pub(crate) async fn a_dead_holders_work_is_taken_over_and_its_lease_fenced(backend: &impl Backend) {
    let opened = Opened::on(backend).await;
    let (entity, _idle) = (opened.create("a").await.unwrap(), opened.create("b").await.unwrap());
    opened.store.commit(Commit { queue: Queue::Claim, ..to(entity, [queued("job", "1", false)]) }).await.unwrap();
    opened.write(entity, [Write::Interrupt]).await;
    let dead = opened.lease().unwrap();
    opened.store.close().await.unwrap();
    drop(opened);

    let opened = Opened::on(backend).await;
    opened.store.take_over().await.unwrap();
    let lease = opened.lease().unwrap();
    assert_eq!((lease.turn, lease.crashes, lease.interrupted, &lease.work), (dead.turn, 1, true, &dead.work));
    let under =
        |epoch: u64| opened.store.commit(Commit { lease: Some(epoch), ..to(entity, [Write::Put(note("n", ""))]) });
    assert!(matches!(under(dead.epoch).await, Err(Error::StaleLease)));
    under(lease.epoch).await.unwrap();
}

pub(crate) async fn rows_are_found_across_entities_by_due_time_and_tag(backend: &impl Backend) {
    let opened = Opened::on(backend).await;
    let (a, b) = (opened.create("a").await.unwrap(), opened.create("b").await.unwrap());
    for (entity, key, due) in [(a, "late", 30), (b, "early", 10), (a, "cleared", 20)] {
        opened.write(entity, [Write::Put(Put { due: Some(due), tags: vec!["open".into()], ..note(key, "") })]).await;
    }
    opened.write(a, [Write::Put(note("cleared", ""))]).await;
    for found in [opened.store.due(9).await.unwrap(), opened.store.tagged("open", 9).await.unwrap()] {
        assert_eq!(
            found.iter().map(|(entity, row)| (entity.id, row.key.as_str())).collect::<Vec<_>>(),
            [(b, "early"), (a, "late")]
        );
    }
}

pub(crate) async fn erasing_takes_everything_of_the_entity_and_never_reuses_its_id(backend: &impl Backend) {
    let opened = Opened::on(backend).await;
    let entity = opened.create("a").await.unwrap();
    let row = Put { due: Some(1), tags: vec!["open".into()], ..note("n", "") };
    opened
        .write(entity, [Write::Put(row), Write::PutRecord(PutRecord { entity: Some(entity), ..record("file") })])
        .await;
    opened.write(entity, [Write::Erase]).await;
    assert!(opened.store.due(9).await.unwrap().is_empty() && opened.store.tagged("open", 9).await.unwrap().is_empty());
    assert_eq!(opened.store.record("things", "file").await.unwrap(), None);
    assert_ne!(opened.create("a").await.unwrap(), entity);
    assert!(matches!(opened.store.commit(to(entity, [])).await, Err(Error::Gone)));
    assert!(matches!(opened.store.log(entity, 0, 9).await, Err(Error::Gone)));
}

pub(crate) async fn records_are_versioned_listed_and_swept(backend: &impl Backend) {
    let store = backend.open().await;
    let put = async |record: PutRecord, version: Option<i64>| {
        let checks = vec![Check::Record("things", record.key.clone(), version)];
        store.commit(Commit { checks, writes: vec![Write::PutRecord(record)], ..Commit::default() }).await
    };
    put(PutRecord { tag: Some("mia".into()), ..record("b") }, None).await.unwrap();
    put(PutRecord { expires: Some(5), ..record("c") }, None).await.unwrap();
    put(record("a"), None).await.unwrap();
    let first = store.record("things", "a").await.unwrap().unwrap();
    assert_eq!(first.body, [0, 255]);
    put(record("a"), Some(first.version)).await.unwrap();
    assert!(matches!(put(record("a"), Some(first.version)).await, Err(Error::Conflict(0))));

    let keys =
        async |filter| store.records("things", filter).await.unwrap().into_iter().map(|it| it.key).collect::<Vec<_>>();
    assert_eq!(keys(RecordFilter { last: Some(2), ..RecordFilter::default() }).await, ["b", "c"]);
    assert_eq!(keys(RecordFilter { tag: Some("mia".into()), ..RecordFilter::default() }).await, ["b"]);
    store.sweep(6).await.unwrap();
    assert_eq!(keys(RecordFilter::default()).await, ["a", "b"]);
}

pub(crate) async fn any_text_is_a_key_up_to_the_limit_and_pages_are_bounded_in_bytes(backend: &impl Backend) {
    let opened = Opened::on(backend).await;
    let entity = opened.create("a").await.unwrap();
    let (keys, body) = (["nul\u{0}'; --", "🍵", &"k".repeat(1024), "last"], "x".repeat(3 << 20));
    opened.write(entity, keys.map(|key| Write::Put(note(key, &body)))).await;
    let long = to(entity, [note("fine", ""), note(&"k".repeat(1025), "")].map(Write::Put));
    assert!(matches!(opened.store.commit(long).await, Err(Error::KeyTooLong)));
    assert_eq!(opened.keys(entity, Query::All(NOTES)).await, keys);

    let page = Query::Page { collection: NOTES, before: None, limit: 99 };
    let found = opened.store.read(entity, vec![page]).await.unwrap().found.remove(0);
    assert_eq!((found.rows.len(), found.more), (2, true));
    let log = opened.store.log(entity, 0, 99).await.unwrap();
    assert_eq!((log.changes.len(), log.next, log.tail), (2, 2, 4));
}

pub(crate) async fn a_trimmed_log_gives_the_same_rows_from_its_start_and_from_its_floor(backend: &impl Backend) {
    let opened = Opened::on(backend).await;
    let (store, entity, mut seed) = (&*opened.store, opened.create("a").await.unwrap(), 7_u64);
    let mut draw = |below: u64| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) % below
    };
    for day in 1..=4 {
        let writes = (0..400).map(|step| {
            let (collection, key) = (Collection([1, 4][draw(2) as usize]), draw(30).to_string());
            match draw(4) {
                0 => Write::Delete(collection, key),
                n => {
                    Write::Put(Put { move_to_end: n == 1, ..Put::new(collection, key, format!("{day}.{step}"), true) })
                }
            }
        });
        store.commit(Commit { now: day * 10_000, ..to(entity, writes) }).await.unwrap();
    }
    let log = async || store.log(entity, 0, 9999).await.unwrap();
    let rows = async || {
        let found = store.read(entity, vec![Query::All(NOTES), Query::All(Collection(4))]).await.unwrap();
        (found.entity, found.found.into_iter().flat_map(|it| it.rows).collect::<Vec<_>>())
    };
    let (whole, before) = (log().await.changes, rows().await);
    let fold = |changes: &[antiphon_store::Change], upto: u64| {
        let mut state = BTreeMap::new();
        for it in changes.iter().filter(|it| it.seq <= upto) {
            let earlier = match it.operation {
                Operation::Delete => state.remove(&(it.collection, it.key.clone())),
                _ => state.insert((it.collection, it.key.clone()), (it.order, it.body.clone())),
            };
            assert_eq!(earlier.is_none(), it.operation == Operation::Insert);
        }
        state
    };
    for (cutoff, since) in [(25_000, Some(30_000)), (25_000, Some(30_000)), (35_000, Some(40_000)), (45_000, None)] {
        let count = log().await.changes.len();
        let removed = trim(store, entity, cutoff).await.unwrap();
        let page = log().await;
        assert_eq!(page.changes.len(), count - removed);
        assert_eq!(page.floor, whole.iter().rfind(|it| it.at < cutoff).unwrap().seq);
        assert!(page.changes.iter().filter(|it| it.seq <= page.floor).count() <= 90);
        for upto in [page.floor, page.tail] {
            assert_eq!(fold(&page.changes, upto), fold(&whole, upto));
        }
        assert_eq!(rows().await, before);
        assert_eq!(store.aged(0, 9).await.unwrap()[0].untrimmed_since, since);
    }

    let tail = before.0.tail;
    let if_idle =
        async |tail| store.commit(Commit { checks: vec![Check::IdleAt(tail)], ..to(entity, []) }).await.is_ok();
    assert!(if_idle(tail).await && !if_idle(tail - 1).await);
    store.commit(Commit { queue: Queue::Claim, ..to(entity, [queued("work", "a", false)]) }).await.unwrap();
    assert!(!if_idle(tail + 1).await);
    assert_eq!(store.backlog().await.unwrap(), 1);
}

pub(crate) async fn an_entitys_commits_keep_their_order_among_long_ones(backend: &impl Backend) {
    let opened = Opened::on(backend).await;
    let (mut entities, mut commits) = (Vec::new(), Vec::new());
    for name in ["a", "b", "c", "d", "e"] {
        entities.push(opened.create(name).await.unwrap());
    }
    let sizes = [300, 1, 300, 300, 1, 1];
    for (round, size) in sizes.into_iter().enumerate() {
        let writes = (0..size).map(|n| Write::Put(Put::new(PRIVATE, format!("{round} {n:03}"), "0", false)));
        commits.extend(entities.iter().map(|entity| opened.store.commit(to(*entity, writes.clone()))));
    }
    assert!(join_all(commits).await.iter().all(Result::is_ok));
    for entity in entities {
        let keys = opened.keys(entity, Query::All(PRIVATE)).await;
        assert!(keys.is_sorted() && keys.len() == sizes.iter().sum::<usize>());
    }
}
