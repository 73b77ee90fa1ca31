//! Stored questions. Every way of closing one checks the row's version, so exactly one of them wins.

use antiphon_protocol::answer::{self, Answer, AnswerContext, Checked, Submission};
use antiphon_protocol::api::{Accepted, Located, QuestionList};
use antiphon_protocol::people::{Principal, Role};
use antiphon_protocol::rows::{Audience, InboxRow, InteractionRow, InteractionStatus};
use antiphon_protocol::secrets::AuditAction;
use antiphon_protocol::widgets::Segment;
use antiphon_store::{Check, Commit, EntityId, Put, Queue, Row, Write};
use serde_json::{Value, json};

use crate::collections::{INTERACTIONS, decode, put};
use crate::error::retry_races;
use crate::inbox::inbox_put;
use crate::live::topic_tag;
use crate::{Address, Error, ErrorKind, Runtime, system_messages};

const TOPIC: &str = "questions";
const LISTED_QUESTIONS: usize = 200;

/// The row as a write. While it is open, it can be found by who may answer it and by its deadline.
pub(crate) fn interaction_put(key: &str, row: &InteractionRow) -> Result<Put, Error> {
    let write = put(INTERACTIONS, key, row)?;
    if row.status != InteractionStatus::Open || row.origin.is_some() {
        return Ok(write);
    }
    let people = row.audience.people.iter().map(|id| topic_tag(TOPIC, Some(id)));
    // The first of these tells everyone to look, and the second is what they look under.
    let tags =
        people.chain(row.audience.role.into_iter().flat_map(|role| [topic_tag(TOPIC, None), role_tag(role)])).collect();
    Ok(Put { tags, due: row.expires_at, ..write })
}

fn role_tag(role: Role) -> String {
    topic_tag(TOPIC, Some(&format!("@{}", serde_json::json!(role).as_str().unwrap_or_default())))
}

/// Guests are other sites' customers, so they answer only what is asked of them by name.
pub(crate) fn admits(audience: &Audience, who: &Principal) -> bool {
    let by_role = who.role > Role::Guest && (audience.room || audience.role.is_some_and(|role| who.role >= role));
    audience.except.as_ref() != Some(&who.id) && (by_role || audience.people.contains(&who.id))
}

/// An open question, as it was read.
pub(crate) struct OpenQuestion {
    pub(crate) entity: EntityId,
    pub(crate) key: String,
    pub(crate) version: u64,
    pub(crate) row: InteractionRow,
    /// Whether it is being closed from a chat on a platform.
    pub(crate) from_chat: bool,
}

impl OpenQuestion {
    pub(crate) fn read(entity: EntityId, stored: &Row) -> Result<Self, Error> {
        Ok(Self { entity, key: stored.key.clone(), version: stored.version, row: decode(stored)?, from_chat: false })
    }

    /// The check and the write that give it a final status.
    pub(crate) fn close(mut self, status: InteractionStatus) -> Result<(Check, Write), Error> {
        self.row.status = status;
        let write = Write::Put(interaction_put(&self.key, &self.row)?);
        Ok((Check::Row(INTERACTIONS, self.key, Some(self.version)), write))
    }
}

impl Runtime {
    /// Answers a question. The first valid answer wins, and becomes an inbox message.
    pub async fn answer(
        &self,
        who: &Principal,
        address: &Address,
        key: &str,
        submission: Submission,
    ) -> Result<Accepted, Error> {
        retry_races!({
            let question = self.open_question(who, address, key).await?;
            let copied = question.copied();
            let (accepted, commit) = self.plan_answer(who, question, submission.clone()).await?;
            self.commit_closing(commit, copied).await.map(|()| accepted)
        })
    }

    /// The commit that answers a question, and stores its secrets and uploads.
    pub(crate) async fn plan_answer(
        &self,
        who: &Principal,
        question: OpenQuestion,
        submission: Submission,
    ) -> Result<(Accepted, Commit), Error> {
        self.count_message(who)?;
        let (block, allow_key) = (&question.row.block, submission.allow_key == Some(true));
        let uploads = answer::upload_ids(block, &submission);
        let attaching = self.plan_attaching(who, question.entity, &uploads).await?;
        let context = AnswerContext { now: self.now_for(who), files: attaching.files.clone() };
        let mut checked = answer::check(block, submission, &context)
            .map_err(|problems| Error::invalid("invalid_answer", problems))?;
        self.screen_answer(who, block, &checked, allow_key).await?;
        let secrets = self.plan_entered_secrets(who, &question, &mut checked).await?;
        let (accepted, mut commit) = self.plan_checked_answer(who, question, checked)?;
        commit.writes.extend(secrets);
        Ok((accepted, attaching.joined_to(commit)))
    }

    pub(crate) fn plan_checked_answer(
        &self,
        who: &Principal,
        mut question: OpenQuestion,
        checked: Checked,
    ) -> Result<(Accepted, Commit), Error> {
        let (id, scope) = match &question.row.block {
            Segment::Choice(choice) => (choice.id.clone(), choice.scope.clone()),
            Segment::Form(form) => (form.id.clone(), None),
            Segment::Secret(request) => (request.id.clone(), None),
            _ => (None, None),
        };
        let answer = Answer {
            interaction: question.key.clone(),
            id,
            scope,
            value: checked.value,
            values: checked.values,
            by: who.into(),
            time_zone: self.now_for(who).time_zone().iana_name().unwrap_or("UTC").to_owned(),
            receipt: checked.receipt,
        };
        let payload = serde_json::to_value(&answer)?;
        question.row.answer = Some(answer);
        self.plan_closing(question, InteractionStatus::Answered, &who.id, payload)
    }

    /// Dismisses a question without answering it. The handler is told.
    pub async fn dismiss(&self, who: &Principal, address: &Address, key: &str) -> Result<Accepted, Error> {
        retry_races!({
            let question = self.open_question(who, address, key).await?;
            let copied = question.copied();
            let (accepted, commit) = self.plan_dismissal(who, address, question)?;
            self.commit_closing(commit, copied).await.map(|()| accepted)
        })
    }

    pub(crate) fn plan_dismissal(
        &self,
        who: &Principal,
        address: &Address,
        question: OpenQuestion,
    ) -> Result<(Accepted, Commit), Error> {
        let (payload, entity) = (json!({ "interaction": question.key }), address.to_string());
        let audit = self.audit_request(&question.row, AuditAction::Cancelled, Some(who.into()), Some(&entity))?;
        let (accepted, mut commit) = self.plan_closing(question, InteractionStatus::Cancelled, &who.id, payload)?;
        commit.writes.extend(audit);
        Ok((accepted, commit))
    }

    /// The newest `limit` open questions that the caller may answer, in any conversation.
    pub async fn questions(&self, who: &Principal, limit: Option<usize>) -> Result<QuestionList, Error> {
        let (limit, mut more) = (crate::Page::newest(limit.unwrap_or(LISTED_QUESTIONS)).size()?, false);
        let mut questions: Vec<Located<InteractionRow>> = Vec::new();
        let roles = [Role::Guest, Role::Member, Role::Admin, Role::Owner];
        let roles = roles.into_iter().filter(|role| who.role > Role::Guest && *role <= who.role);
        for role in [None].into_iter().chain(roles.map(Some)) {
            let tag = role.map_or_else(|| topic_tag(TOPIC, Some(&who.id)), role_tag);
            let found = self.store().tagged(&tag, limit + 1).await?;
            more |= found.len() > limit;
            for (entity, row) in found {
                let value: InteractionRow = decode(&row)?;
                let listed_by_name = role.is_some() && value.audience.people.contains(&who.id);
                if admits(&value.audience, who)
                    && !listed_by_name
                    && self.token_covers(who, &Address::of(&entity)).await?
                {
                    questions.push(Located { entity: entity.address(), key: row.key, value });
                }
            }
        }
        questions.sort_by_key(|question| std::cmp::Reverse(question.value.created_at));
        more |= questions.len() > limit;
        questions.truncate(limit);
        Ok(QuestionList { questions, more })
    }

    pub(crate) async fn expire(&self, entity: EntityId, stored: &Row) -> Result<(), Error> {
        let question = OpenQuestion::read(entity, stored)?;
        let (asker, payload) = (question.row.asked_by.id.clone(), json!({ "interaction": question.key }));
        let copied = question.copied();
        let audit = self.audit_request(&question.row, AuditAction::Expired, None, None)?;
        let (_, mut commit) = self.plan_closing(question, InteractionStatus::Expired, &asker, payload)?;
        commit.writes.extend(audit);
        self.commit_closing(commit, copied).await
    }

    /// The question, if the caller may answer it now. They need not be able to read its conversation.
    pub(crate) async fn open_question(
        &self,
        who: &Principal,
        address: &Address,
        key: &str,
    ) -> Result<OpenQuestion, Error> {
        let missing = || Error::not_found("such question");
        let entity = self.locate_for(who, address).await?.ok_or_else(missing)?.entity.id;
        let question = OpenQuestion::read(entity, &self.row(entity, INTERACTIONS, key).await?.ok_or_else(missing)?)?;
        if let Some(origin) = &question.row.origin {
            return Box::pin(self.open_question(who, &origin.parse()?, key)).await;
        }
        if !admits(&question.row.audience, who) {
            return Err(Error::forbidden("This question is for someone else."));
        }
        let overdue = question.row.expires_at.is_some_and(|deadline| deadline <= self.millis());
        let closed = match question.row.status {
            InteractionStatus::Open if !overdue => return Ok(question),
            InteractionStatus::Open | InteractionStatus::Expired => "This question has expired.",
            InteractionStatus::Answered => "This question has already been answered.",
            InteractionStatus::Cancelled => "This question was cancelled.",
        };
        Err(Error::new(ErrorKind::Conflict, "not_open", closed))
    }

    /// The commit that closes a question and tells its handler, acting as `from`.
    pub(crate) fn plan_closing(
        &self,
        question: OpenQuestion,
        status: InteractionStatus,
        from: &str,
        payload: Value,
    ) -> Result<(Accepted, Commit), Error> {
        let kind = match status {
            InteractionStatus::Expired => system_messages::EXPIRED,
            InteractionStatus::Cancelled => system_messages::CANCELLED,
            InteractionStatus::Open | InteractionStatus::Answered => system_messages::ANSWER,
        };
        let (key, base) = (self.new_key(), self.commit_to(question.entity));
        let row = InboxRow { chat: question.reply_chat(status, from), ..self.inbox_row(kind, payload, from) };
        let (check, closed) = question.close(status)?;
        let writes = vec![closed, Write::Put(inbox_put(&key, &row)?)];
        Ok((Accepted { key }, Commit { checks: vec![check], writes, queue: Queue::Claim, ..base }))
    }
}
