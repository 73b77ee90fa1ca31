//! Tasks: child entities as their cards see them. A task is its entity together with all of that one's descendants.

use antiphon_protocol::api::Located;
use antiphon_protocol::people::Principal;
use antiphon_protocol::rows::{InboxRow, InboxStatus, InteractionRow, InteractionStatus, ManifestRow};
use antiphon_protocol::task::{OutcomeRow, TaskStatus, TaskView};
use antiphon_store::{Check, Commit, Entity, EntityFilter, EntityId, Put, Query, Queue, Row, Write};
use futures_util::future::join_all;

use crate::collections::{
    ACTIVITY, CONTINUATIONS, INBOX, INTERACTIONS, MANIFESTS, ONLY, OUTBOX, OUTCOME, SCHEDULES, STEPS, TITLE, WAKES,
    decode, put,
};
use crate::entities::CHILD_PREFIX;
use crate::error::retry_races;
use crate::inbox::inbox_put;
use crate::interactions::OpenQuestion;
use crate::wake::{QueuedWake, closed_question};
use crate::{Address, Ended, Error, Observation, Runtime, Wake};

const SHOWN_STEPS: usize = 100;
const MAX_ERROR_CHARS: usize = 500;

/// One entity of a task, at one moment.
struct Part {
    outcome: Option<OutcomeRow>,
    outcome_version: Option<u64>,
    running: bool,
    timers: Vec<Row>,
    questions: Vec<OpenQuestion>,
}

impl Part {
    fn status(&self) -> TaskStatus {
        match self.outcome.as_ref().map(|outcome| outcome.status) {
            None => TaskStatus::Running,
            Some(_) if self.running => TaskStatus::Running,
            Some(TaskStatus::Done) if !self.questions.is_empty() => TaskStatus::Waiting,
            Some(TaskStatus::Done) if !self.timers.is_empty() => TaskStatus::Scheduled,
            Some(ended) => ended,
        }
    }
}

fn is_unfinished(status: TaskStatus) -> bool {
    matches!(status, TaskStatus::Running | TaskStatus::Waiting | TaskStatus::Scheduled)
}

impl Runtime {
    /// Where the child of `parent` with this id stands, even if it was never created or has been deleted.
    pub async fn task(&self, who: &Principal, parent: &Address, id: &str) -> Result<TaskView, Error> {
        self.child_task(self.reach(who, parent).await?.entity.id, id).await
    }

    pub(crate) async fn child_task(&self, parent: EntityId, id: &str) -> Result<TaskView, Error> {
        let view = |status, error, entities| TaskView { status, error, steps: vec![], questions: vec![], entities };
        let spawn_key = id.strip_prefix(CHILD_PREFIX).unwrap_or(id);
        let keys = [(MANIFESTS, id.into()), (OUTBOX, spawn_key.into()), (INBOX, format!("refused-{spawn_key}"))];
        let queries = keys.map(|(collection, key)| Query::Key(collection, key));
        let [manifest, unsent, refusal] = self.read_rows(parent, queries).await?;
        if let Some(refusal) = refusal.first() {
            let reason = decode::<InboxRow>(refusal)?.payload["message"].as_str().map(str::to_owned);
            return Ok(view(TaskStatus::Refused, reason, Vec::new()));
        }
        let Some(ManifestRow::Child { entity: address, .. }) = manifest.first().map(decode).transpose()? else {
            return Err(Error::not_found("such task"));
        };
        // The child is looked for after the outbox was read, so that one which is being created is never missed by both.
        let found = match self.locate(&address.parse()?).await? {
            Some(child) => self.view_task(&child.entity).await,
            None if unsent.is_empty() => return Ok(view(TaskStatus::Deleted, None, Vec::new())),
            None => return Ok(view(TaskStatus::Running, None, vec![address])),
        };
        found.or_else(|error| if error.erased() { Ok(view(TaskStatus::Deleted, None, vec![])) } else { Err(error) })
    }

    async fn view_task(&self, child: &Entity) -> Result<TaskView, Error> {
        let part = self.part(child.id).await?;
        let steps = self.find(child.id, Query::Page { collection: STEPS, before: None, limit: SHOWN_STEPS }).await?;
        let status = part.status();
        let locate = |it: OpenQuestion| Located { entity: child.address(), key: it.key, value: it.row };
        let mut view = TaskView {
            status,
            error: part.outcome.and_then(|outcome| outcome.error).filter(|_| status == TaskStatus::Failed),
            steps: steps.iter().map(decode).collect::<Result<_, _>>()?,
            questions: part.questions.into_iter().map(locate).collect(),
            entities: vec![child.address()],
        };
        for grandchild in self.children(child).await? {
            let below = match Box::pin(self.view_task(&grandchild)).await {
                Err(error) if error.erased() => continue,
                below => below?,
            };
            if view.status == TaskStatus::Done && is_unfinished(below.status) {
                view.status = below.status;
            }
            view.questions.extend(below.questions);
            view.entities.extend(below.entities);
        }
        Ok(view)
    }

    /// Stops a task and its descendants: their running wakes, waiting messages, timers and open questions.
    pub async fn stop_task(&self, who: &Principal, parent: &Address, id: &str) -> Result<(), Error> {
        self.stop_child(who, &self.reach(who, parent).await?.entity, id).await
    }

    pub(crate) async fn stop_child(&self, who: &Principal, parent: &Entity, id: &str) -> Result<(), Error> {
        let missing = || Error::not_found("such task");
        let manifest = self.row(parent.id, MANIFESTS, id).await?;
        let Some(ManifestRow::Child { entity, chat }) = manifest.as_ref().map(decode).transpose()? else {
            return Err(missing());
        };
        let address: Address = entity.parse()?;
        let child = &self.locate(&address).await?.ok_or_else(missing)?.entity;
        if !is_unfinished(self.view_task(child).await?.status) {
            return Ok(());
        }
        // A wake that is stopped tells the parent itself.
        if !self.stop_tree(child).await? {
            let ended = Observation { entity: address, ended: Some(Ended::Stopped), changed: Vec::new() };
            let acting = if parent.owner == crate::surfaces::ROOMS { &who.id } else { &parent.owner };
            let wake = QueuedWake { principal: acting.clone(), wake: Wake::Observation(ended), chat };
            let writes = vec![Write::Put(wake.put(format!("stopped:{id}"))?)];
            self.commit(Commit { writes, queue: Queue::Claim, ..self.commit_to(parent.id) }).await?;
        }
        Ok(())
    }

    /// Says whether the top entity had a wake to stop.
    async fn stop_tree(&self, entity: &Entity) -> Result<bool, Error> {
        // The queue goes first, or the end of the running wake would start the next.
        self.drop_waiting(entity.id).await?;
        let was_running = retry_races!(self.stop_part(entity).await)?;
        for child in self.children(entity).await? {
            match Box::pin(self.stop_tree(&child)).await {
                Err(error) if !error.erased() => return Err(error),
                _ => {}
            }
        }
        Ok(was_running)
    }

    /// Cancels the messages and wakes that have not started.
    async fn drop_waiting(&self, entity: EntityId) -> Result<(), Error> {
        let [inbox, wakes] = self.read_rows(entity, [INBOX, WAKES].map(Query::All)).await?;
        let mut commits = Vec::new();
        for stored in inbox.into_iter().chain(wakes) {
            let writes = match stored.collection {
                INBOX => {
                    let row: InboxRow = decode(&stored)?;
                    if row.status != InboxStatus::Pending {
                        continue;
                    }
                    let closed =
                        closed_question(&row.kind, &row.payload).map(|it| Write::Delete(CONTINUATIONS, it.into()));
                    let cancelled = inbox_put(&stored.key, &InboxRow { status: InboxStatus::Cancelled, ..row })?;
                    closed.into_iter().chain([Write::Put(cancelled)]).collect()
                }
                other => vec![Write::Delete(other, stored.key.clone())],
            };
            // Each has its own commit, since only the store knows which one is running.
            let checks = vec![Check::Waiting(stored.collection, stored.key)];
            commits.push(self.commit(Commit { checks, writes, ..self.commit_to(entity) }));
        }
        join_all(commits).await.into_iter().filter_map(Result::err).find(|error| !error.raced()).map_or(Ok(()), Err)
    }

    async fn stop_part(&self, entity: &Entity) -> Result<bool, Error> {
        let part = self.part(entity.id).await?;
        let was_running = part.status() == TaskStatus::Running;
        let mut checks = vec![Check::Row(OUTCOME, ONLY.into(), part.outcome_version)];
        let mut writes = vec![Write::Interrupt, Write::Put(self.outcome_put(&Ended::Stopped)?)];
        writes.extend(part.timers.into_iter().map(|timer| Write::Delete(SCHEDULES, timer.key)));
        let mut copied = Vec::new();
        for question in part.questions {
            copied.extend(question.copied());
            writes.push(Write::Delete(CONTINUATIONS, question.key.clone()));
            let (check, write) = question.close(InteractionStatus::Cancelled)?;
            checks.push(check);
            writes.push(write);
        }
        self.commit(Commit { checks, writes, ..self.commit_to(entity.id) }).await?;
        for (source, key) in copied {
            self.update_copies(source, &key).await?;
        }
        Ok(was_running)
    }

    /// The row that says how a child's wake ended.
    pub(crate) fn outcome_put(&self, ended: &Ended) -> Result<Put, Error> {
        let (status, error) = match ended {
            Ended::Done => (TaskStatus::Done, None),
            Ended::Stopped => (TaskStatus::Stopped, None),
            Ended::Failed(reason) => (TaskStatus::Failed, Some(reason.chars().take(MAX_ERROR_CHARS).collect())),
        };
        put(OUTCOME, ONLY, &OutcomeRow { status, error, at: self.millis() })
    }

    async fn part(&self, entity: EntityId) -> Result<Part, Error> {
        let queries = [OUTCOME, ACTIVITY, SCHEDULES, INTERACTIONS].map(Query::All);
        let [outcome, activity, timers, interactions] = self.read_rows(entity, queries).await?;
        let mut questions: Vec<OpenQuestion> =
            interactions.iter().map(|row| OpenQuestion::read(entity, row)).collect::<Result<_, _>>()?;
        questions.retain(|it| matches!(it.row, InteractionRow { status: InteractionStatus::Open, origin: None, .. }));
        Ok(Part {
            outcome: outcome.first().map(decode).transpose()?,
            outcome_version: outcome.first().map(|row| row.version),
            running: !activity.is_empty(),
            timers,
            questions,
        })
    }

    async fn children(&self, entity: &Entity) -> Result<Vec<Entity>, Error> {
        let (owner, parent) = (entity.owner.clone(), Some(entity.address()));
        let filter = EntityFilter { owner, parent, before: None, limit: usize::MAX };
        Ok(self.store().entities(filter, (TITLE, ONLY)).await?.into_iter().map(|(child, _)| child).collect())
    }

    async fn read_rows<const N: usize>(&self, entity: EntityId, queries: [Query; N]) -> Result<[Vec<Row>; N], Error> {
        let mut found = self.store().read(entity, queries.into()).await?.found.into_iter();
        Ok(std::array::from_fn(|_| found.next().unwrap_or_default().rows))
    }
}
