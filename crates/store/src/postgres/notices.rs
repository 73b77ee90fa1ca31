//! Tells the other nodes what a batch changed, and hears the same from them.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio_postgres::AsyncMessage;

use super::connect::Connector;
use super::sql::Statement;
use crate::{Entity, EntityId, Error, Listener, Millis, Notice};

/// PostgreSQL takes payloads of under 8,000 bytes, and a node's id goes in front.
const MAX_PAYLOAD: usize = 7900;

/// A connection that died without a word is found out by asking it something this often.
const PING: Duration = Duration::from_secs(2);
const RECONNECT_PAUSE: Duration = Duration::from_millis(200);

/// A notice as it travels. Content stays in the tables.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Sent {
    Created(Brief),
    Appended(Brief),
    Erased(Brief),
    Interrupted(EntityId, u64),
    Due(Millis),
    Tagged(String),
    Record(String, String),
    Missed,
}

/// An entity as a tuple, which keeps its JSON short.
type Brief = (EntityId, u64, String, String, String, Option<String>, usize, Millis, Millis, bool);

fn brief(entity: &Entity) -> Brief {
    let Entity { id, kind, name, owner, parent, depth, created_at, updated_at, tail, busy } = entity.clone();
    (id, tail, kind, name, owner, parent, depth, created_at, updated_at, busy)
}

fn whole((id, tail, kind, name, owner, parent, depth, created_at, updated_at, busy): Brief) -> Arc<Entity> {
    Arc::new(Entity { id, kind, name, owner, parent, depth, created_at, updated_at, tail, busy })
}

impl Sent {
    fn of(notice: &Notice) -> Option<Self> {
        Some(match notice {
            Notice::Created(entity) => Self::Created(brief(entity)),
            Notice::Appended { entity, .. } => Self::Appended(brief(entity)),
            Notice::Erased(entity) => Self::Erased(brief(entity)),
            Notice::Interrupted(entity, turn) => Self::Interrupted(*entity, *turn),
            Notice::Due(moment) => Self::Due(*moment),
            Notice::Tagged(tag) => Self::Tagged(tag.clone()),
            Notice::Record(space, key) => Self::Record((*space).to_owned(), key.clone()),
            Notice::Leased(_) | Notice::Missed => return None,
        })
    }

    fn into_notice(self) -> Notice {
        match self {
            Self::Created(entity) => Notice::Created(whole(entity)),
            Self::Appended(entity) => Notice::Appended { after: entity.1, entity: whole(entity), changes: Vec::new() },
            Self::Erased(entity) => Notice::Erased(whole(entity)),
            Self::Interrupted(entity, turn) => Notice::Interrupted(entity, turn),
            Self::Due(moment) => Notice::Due(moment),
            Self::Tagged(tag) => Notice::Tagged(tag),
            Self::Record(space, key) => Notice::Record(intern(space), key),
            Self::Missed => Notice::Missed,
        }
    }
}

/// Spaces are named in code, so there are only a few to keep.
fn intern(space: String) -> &'static str {
    static SPACES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut spaces = SPACES.lock();
    let known = spaces.get(space.as_str()).copied().unwrap_or_else(|| space.leak());
    spaces.insert(known);
    known
}

/// The statement that announces a batch. It is one notification, unless that would be too long.
pub(super) fn announcement(node: i64, notices: &[Notice]) -> Option<Statement> {
    let mut payloads: Vec<String> = Vec::new();
    for sent in notices.iter().filter_map(Sent::of).collect::<BTreeSet<_>>() {
        let line = serde_json::to_string(&sent).ok().filter(|line| line.len() < MAX_PAYLOAD);
        // The database's encoding may have no place for other characters.
        let line = line.filter(|line| line.is_ascii()).unwrap_or_else(|| serde_json::json!(Sent::Missed).to_string());
        match payloads.last_mut().filter(|payload| payload.len() + line.len() < MAX_PAYLOAD) {
            Some(payload) => payload.extend(["\n", &line]),
            None => payloads.push(format!("{node}\n{line}")),
        }
    }
    let sql = "select pg_notify('antiphon', payload) from unnest($1::text[]) payload";
    (!payloads.is_empty()).then(|| Statement::new(sql, vec![Box::new(payloads)]))
}

/// Starts listening, and returns once nothing more can be missed.
pub(super) async fn follow(
    tasks: &mut JoinSet<()>,
    connector: Connector,
    node: i64,
    listener: Arc<OnceLock<Listener>>,
) -> Result<(), Error> {
    let (listening, first) = oneshot::channel();
    tasks.spawn(async move {
        let hear = |notice: Notice| listener.get().map_or((), |listener| listener(notice));
        let mut listening = Some(listening);
        loop {
            let began =
                || listening.take().map_or_else(|| hear(Notice::Missed), |first| first.send(Ok(())).unwrap_or(()));
            let Err(error) = listen(&connector, node, began, &hear).await;
            if let Some(first) = listening.take() {
                return drop(first.send(Err(error)));
            }
            tracing::debug!(%error, "not hearing the other processes");
            tokio::time::sleep(RECONNECT_PAUSE).await;
        }
    });
    first.await.map_err(Error::backend)?
}

async fn listen(
    connector: &Connector,
    node: i64,
    began: impl FnOnce(),
    hear: &impl Fn(Notice),
) -> Result<std::convert::Infallible, Error> {
    let (client, mut connection) = connector.undriven().await?;
    let own = node.to_string();
    let receive = async {
        loop {
            let message = std::future::poll_fn(|context| connection.poll_message(context)).await;
            let AsyncMessage::Notification(notification) =
                message.ok_or_else(|| Error::backend("the connection closed"))??
            else {
                continue;
            };
            let mut lines = notification.payload().lines();
            if lines.next() != Some(&own) {
                lines.for_each(|line| hear(serde_json::from_str(line).map_or(Notice::Missed, Sent::into_notice)));
            }
        }
    };
    let ping = async {
        client.batch_execute("listen antiphon").await?;
        began();
        loop {
            tokio::time::sleep(PING).await;
            tokio::time::timeout(2 * PING, client.batch_execute("")).await.map_err(Error::backend)??;
        }
    };
    tokio::select! {
        ended = receive => ended,
        ended = ping => ended,
    }
}
