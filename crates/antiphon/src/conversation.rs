//! A conversation that code plays in this process, for scenarios and tests.

use std::time::Duration;

use antiphon_protocol::answer::Submission;
use antiphon_protocol::api::SendRequest;
use antiphon_protocol::composer;
use antiphon_protocol::people::Principal;
use antiphon_protocol::rows::{MessageRow, Row};
use antiphon_protocol::widgets::{Choice, Form, Segment};
use antiphon_runtime::{Address, Error, Page, Runtime, Start};
use serde_json::{Value, json};

/// The commit that ends a wake may log nothing, so whether one runs is also asked this often.
const RECHECK: Duration = Duration::from_millis(20);

/// The replies that one action brought.
#[derive(Clone, Debug, Default)]
pub struct Replies(pub Vec<MessageRow>);

impl Replies {
    /// Every segment, in order.
    pub fn segments(&self) -> impl DoubleEndedIterator<Item = &Segment> {
        self.0.iter().flat_map(|reply| &reply.segments)
    }

    /// The text and code, and the error of a failed reply, a line each.
    pub fn text(&self) -> String {
        let words = self.segments().filter(|it| matches!(it, Segment::Text(_) | Segment::Code(_)));
        let errors = self.0.iter().filter_map(|reply| reply.error.clone());
        words.map(Segment::plain_text).chain(errors).collect::<Vec<_>>().join("\n")
    }

    /// The last form.
    pub fn form(&self) -> Option<&Form> {
        self.segments().rev().find_map(|it| if let Segment::Form(form) = it { Some(form) } else { None })
    }

    /// The last choice.
    pub fn choice(&self) -> Option<&Choice> {
        self.segments().rev().find_map(|it| if let Segment::Choice(choice) = it { Some(choice) } else { None })
    }
}

pub(crate) struct Conversation {
    pub(crate) runtime: Runtime,
    pub(crate) who: Principal,
    pub(crate) address: Address,
    seen: Replies,
}

impl Conversation {
    pub(crate) async fn start(runtime: Runtime, who: Principal, address: Address) -> Result<Self, Error> {
        runtime.spawn(&who, &address, Value::Null).await?;
        Ok(Self { runtime, who, address, seen: Replies::default() })
    }

    pub(crate) async fn say(&self, source: &str) -> Result<(), Error> {
        let request = SendRequest {
            kind: composer::MESSAGE_TYPE.into(),
            payload: json!({ "source": source }),
            ..Default::default()
        };
        self.runtime.send(&self.who, &self.address, request).await.map(drop)
    }

    /// The latest widget that can be answered.
    pub(crate) fn question(&self) -> Result<&Segment, Error> {
        self.seen.segments().rfind(|it| it.key().is_some()).ok_or_else(|| Error::not_found("question to answer"))
    }

    pub(crate) async fn answer(&self, submission: Submission) -> Result<(), Error> {
        let key = self.question()?.key().unwrap_or_default();
        self.runtime.answer(&self.who, &self.address, key, submission).await.map(drop)
    }

    /// Waits until nothing runs, and gives the replies since the last call.
    pub(crate) async fn replies(&mut self) -> Result<Replies, Error> {
        let Self { runtime, who, address, seen } = self;
        let mut follower = runtime.follow(who, address, Start::Now).await?;
        while runtime.entity(who, address).await?.busy {
            let _ = tokio::time::timeout(RECHECK, follower.next()).await;
        }
        let events = runtime.timeline(who, address, &Page::newest(10_000)).await?.events()?;
        let all = events.into_iter().filter_map(|it| if let Row::Message(reply) = it.row { Some(reply) } else { None });
        let new: Vec<MessageRow> = all.skip(seen.0.len()).collect();
        seen.0.extend(new.iter().cloned());
        Ok(Replies(new))
    }
}
