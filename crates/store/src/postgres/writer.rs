//! A node's one writer: group commit, the heartbeat, and taking over from the dead.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use deadpool_postgres::ClientWrapper;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use super::batch::Batch;
use super::connect::Connector;
use super::notices;
use super::sql::{self, Statement, alive, counter_columns, entity_columns, row_columns, values};
use crate::{Commit, Error, Listener, Notice, PAGE_BYTES, Write, engine};

const MAX_BATCH: usize = 512;
const HEARTBEAT: Duration = Duration::from_secs(1);
const RECONNECT_PAUSE: Duration = Duration::from_millis(200);
const ROUND_TRIP_PATIENCE: Duration = Duration::from_secs(60);

/// After the database comes back every node looks dead, so each waits this long for the others to return.
const GRACE: Duration = Duration::from_secs(3);

pub(super) enum Job {
    Commit(Commit),
    /// Takes over now, and from then on at every heartbeat.
    TakeOver,
    /// Dies at once, so that the others need not wait to take over.
    Leave,
}

type Reply = oneshot::Sender<Result<(), Error>>;

pub(super) struct Writer(mpsc::UnboundedSender<(Job, Reply)>);

impl Writer {
    pub(super) fn start(
        tasks: &mut JoinSet<()>,
        connector: Connector,
        id: i64,
        listener: Arc<OnceLock<Listener>>,
    ) -> Self {
        let (jobs, queue) = mpsc::unbounded_channel();
        tasks.spawn(Node { id, connector, listener, queue, client: None, batch: 0, takes_over_from: None }.serve());
        Self(jobs)
    }

    pub(super) async fn run(&self, job: Job) -> Result<(), Error> {
        let (reply, result) = oneshot::channel();
        // A stopped writer drops `reply`, which is reported below.
        let _ = self.0.send((job, reply));
        result.await.map_err(|_| Error::backend("the writer has stopped"))?
    }
}

struct Node {
    id: i64,
    connector: Connector,
    listener: Arc<OnceLock<Listener>>,
    queue: mpsc::UnboundedReceiver<(Job, Reply)>,
    client: Option<ClientWrapper>,
    /// The number of its last transaction.
    batch: i64,
    takes_over_from: Option<Instant>,
}

impl Node {
    async fn serve(mut self) {
        let mut heartbeat = tokio::time::interval(HEARTBEAT);
        heartbeat.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let mut waiting = None;
        loop {
            let (job, reply) = match waiting.take() {
                Some(request) => request,
                None => tokio::select! {
                    biased;
                    _ = heartbeat.tick() => {
                        if let Err(error) = self.tend().await {
                            tracing::warn!(%error, "missed a heartbeat");
                        }
                        continue;
                    }
                    request = self.queue.recv() => match request {
                        Some(request) => request,
                        None => return,
                    },
                },
            };
            match job {
                Job::Commit(first) => waiting = self.commit_from(first, reply).await,
                Job::TakeOver => {
                    self.takes_over_from = Some(Instant::now());
                    let _ = reply.send(self.tend().await);
                }
                Job::Leave => return drop(reply.send(self.leave().await)),
            }
        }
    }

    /// Commits `first` with whatever has queued up behind it, and gives the job that ended the batch.
    async fn commit_from(&mut self, first: Commit, reply: Reply) -> Option<(Job, Reply)> {
        let erases = |commit: &Commit| commit.writes.iter().any(|write| matches!(write, Write::Erase));
        let (mut bytes, mut other) = (first.bytes(), None);
        let (mut commits, mut replies) = (vec![first], vec![reply]);
        while commits.len() < MAX_BATCH && bytes < PAGE_BYTES && !commits.last().is_some_and(erases) {
            match self.queue.try_recv() {
                Ok((Job::Commit(commit), reply)) => {
                    bytes += commit.bytes();
                    commits.push(commit);
                    replies.push(reply);
                }
                next => {
                    other = next.ok();
                    break;
                }
            }
        }
        let began = std::time::Instant::now();
        let results = self.commit(commits).await;
        crate::metrics::batch(replies.len(), began, results.is_ok());
        let results = results.unwrap_or_else(|error| {
            tracing::error!(%error, "could not commit");
            vec![Err(error); replies.len()]
        });
        replies.into_iter().zip(results).for_each(|(reply, result)| drop(reply.send(result)));
        other
    }

    /// A refused commit has changed nothing, so it fails alone. A backend error fails the whole batch.
    async fn commit(&mut self, commits: Vec<Commit>) -> Result<Vec<Result<(), Error>>, Error> {
        let (client, opening) = self.begin().await?;
        let mut batch = patiently(Batch::fetch(&client, opening, &commits)).await?;
        let (mut results, mut notices) = (Vec::new(), Vec::new());
        for commit in commits {
            match engine::apply(&mut batch, commit, &mut notices) {
                Err(error @ Error::Backend(_)) => return Err(error),
                result => results.push(result),
            }
        }
        let mut statements = batch.into_statements(self.id);
        statements.extend(notices::announcement(self.id, &notices));
        self.finish(client, statements, notices).await.map(|()| results)
    }

    /// The heartbeat. It also takes the leases of dead nodes, and repeats any stop whose notification was lost.
    async fn tend(&mut self) -> Result<(), Error> {
        let take_over = concat!(
            "with taken as (update entities set holder = $1, epoch = epoch + 1, crashes = crashes + 1 where $2 and id in
             (select id from entities where holder is not null and holder not in (",
            alive!(),
            ") for update skip locked) returning *) select ",
            entity_columns!(),
            counter_columns!(),
            ", ",
            row_columns!(),
            " from taken e left join whole_rows r on (r.entity, r.key, r.collection) = (e.id, e.work_key, e.work_collection)"
        );
        let (client, mut statements) = self.begin().await?;
        let takes_over = self.takes_over_from.is_some_and(|moment| moment <= Instant::now());
        statements.push(Statement::new(take_over, values![self.id, takes_over]));
        statements
            .push(Statement::new("select id, turn from entities where holder = $1 and interrupted", values![self.id]));
        let mut results = patiently(sql::pipeline(&client, statements)).await?;
        let (stopped, taken) = (results.pop().unwrap_or_default(), results.pop().unwrap_or_default());

        let mut notices = Vec::new();
        for found in &taken {
            let state = sql::state(found)?;
            notices.push(Notice::Leased(state.lease(Arc::new(state.entity.clone()), sql::joined_row(found)?)));
        }
        for found in &stopped {
            notices.push(Notice::Interrupted(sql::number(found, "id")?, sql::number(found, "turn")?));
        }
        self.finish(client, Vec::new(), notices).await
    }

    async fn leave(&mut self) -> Result<(), Error> {
        let (client, _) = self.begin().await?;
        let leave = Statement::new("delete from nodes where id = $1", values![self.id]);
        patiently(sql::pipeline(&client, vec![leave])).await.map(drop)
    }

    /// Takes the connection, which an error then drops along with its transaction, and gives the opening statements.
    async fn begin(&mut self) -> Result<(ClientWrapper, Vec<Statement>), Error> {
        let client = match self.client.take().filter(|client| !client.is_closed()) {
            Some(client) => client,
            None => {
                let client = self.connector.connect().await?;
                if self.batch > 0 {
                    self.takes_over_from = self.takes_over_from.map(|_| Instant::now() + GRACE);
                }
                client
            }
        };
        self.batch += 1;
        let beat = "insert into nodes overriding system value values ($1, clock_timestamp(), $2)
            on conflict (id) do update set seen_at = excluded.seen_at, batch = $2";
        Ok((client, vec![Statement::new("begin", values![]), Statement::new(beat, values![self.id, self.batch])]))
    }

    async fn finish(
        &mut self,
        client: ClientWrapper,
        mut statements: Vec<Statement>,
        notices: Vec<Notice>,
    ) -> Result<(), Error> {
        statements.push(Statement::new("commit", values![]));
        match patiently(sql::pipeline(&client, statements)).await {
            Ok(_) => self.client = Some(client),
            Err(error) => {
                drop(client);
                if !self.did_commit().await {
                    return Err(error);
                }
            }
        }
        if let Some(listener) = self.listener.get() {
            notices.into_iter().for_each(listener);
        }
        Ok(())
    }

    /// Finds out what became of a transaction whose end was not heard, for as long as that takes.
    ///
    /// A guess either way would do harm: an effect applied twice, or a lease that nobody runs.
    async fn did_commit(&mut self) -> bool {
        loop {
            // The transaction holds this row's lock from its start, so the select waits for it to end.
            let ask = vec![Statement::new("select batch from nodes where id = $1 for update", values![self.id])];
            match patiently(async { sql::pipeline(&self.connector.connect().await?, ask).await }).await {
                Ok(results) => return results.iter().flatten().any(|found| found.get::<_, i64>(0) == self.batch),
                Err(error) => {
                    while let Ok((_, reply)) = self.queue.try_recv() {
                        let _ = reply.send(Err(error.clone()));
                    }
                    sleep(RECONNECT_PAUSE).await;
                }
            }
        }
    }
}

async fn patiently<T>(round_trip: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    timeout(ROUND_TRIP_PATIENCE, round_trip).await.map_err(|_| Error::backend("the database did not answer"))?
}
