//! Reading an entity's current rows.

use antiphon_protocol::api::CollectionPage;
use antiphon_protocol::people::Principal;
use antiphon_protocol::rows::{Event, MessageRow};
use antiphon_protocol::widgets::Segment;
use antiphon_store::{Collection, Found, Query, Row};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::collections::{self, ACTIVITY, COMMANDS, DELTAS, INBOX, INTERACTIONS, MESSAGES, TITLE, decode};
use crate::{Address, Error, ErrorKind, Offset, Runtime};

const DEFAULT_PAGE: usize = 100;
pub(crate) const MAX_PAGE: usize = 10_000;
const STEPS_PER_TURN: usize = 4;

/// Which page of a list to read.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct Page {
    /// At most this many rows: 100 by default, and up to 10,000. A page also ends once it passes 4 MiB.
    pub limit: Option<usize>,
    /// The `next` of an earlier page.
    pub before: Option<String>,
}

impl Page {
    /// The newest `limit` rows.
    pub fn newest(limit: usize) -> Self {
        Self { limit: Some(limit), before: None }
    }

    pub(crate) fn size(&self) -> Result<usize, Error> {
        match self.limit.unwrap_or(DEFAULT_PAGE) {
            limit @ 1..=MAX_PAGE => Ok(limit),
            _ => Err(Error::new(ErrorKind::Malformed, "malformed_query", format!("`limit` must be 1 to {MAX_PAGE}."))),
        }
    }

    fn query(&self, collection: Collection) -> Result<Query, Error> {
        let before = self.before.as_deref().map(str::parse).transpose().map_err(|_| malformed_cursor())?;
        Ok(Query::Page { collection, before, limit: self.size()? })
    }
}

pub(crate) fn malformed_cursor() -> Error {
    Error::new(ErrorKind::Malformed, "malformed_query", "`before` must be the `next` of an earlier page.")
}

/// What a chat view needs. See [`TimelinePage`](antiphon_protocol::api::TimelinePage).
#[derive(Clone, Debug)]
pub struct Timeline {
    /// A JSON array of events, in timeline order.
    pub events_json: String,
    /// Following the log from here misses nothing.
    pub offset: Offset,
    /// The `before` of the page before this one.
    pub next: Option<String>,
}

impl Timeline {
    /// The events, parsed.
    pub fn events(&self) -> Result<Vec<Event>, Error> {
        Ok(serde_json::from_str(&self.events_json)?)
    }
}

impl Runtime {
    /// One page of a collection.
    pub async fn collection(
        &self,
        who: &Principal,
        address: &Address,
        name: &str,
        page: &Page,
    ) -> Result<CollectionPage, Error> {
        let known = self.reach(who, address).await?;
        let mut snapshot = self.store().read(known.entity.id, vec![page.query(collections::named(name)?)?]).await?;
        let found = snapshot.found.pop().unwrap_or_default();
        let keyed = |row: &Row| {
            let mut fields = Map::from_iter([("key".to_owned(), Value::from(row.key.as_str()))]);
            fields.extend(decode::<Map<String, Value>>(row)?);
            Ok(Value::Object(fields))
        };
        Ok(CollectionPage {
            rows: found.rows.iter().map(keyed).collect::<Result<_, Error>>()?,
            offset: Offset::tail_of(&snapshot.entity).to_string(),
            next: cut(&found).map(|order| order.to_string()),
        })
    }

    /// One page of a conversation.
    pub async fn timeline(&self, who: &Principal, address: &Address, page: &Page) -> Result<Timeline, Error> {
        self.timeline_of(self.reach(who, address).await?.entity.id, page).await
    }

    pub(crate) async fn timeline_of(&self, entity: antiphon_store::EntityId, page: &Page) -> Result<Timeline, Error> {
        let mut queries = vec![page.query(INBOX)?, page.query(MESSAGES)?];
        let steps = Page { limit: Some((page.size()? * STEPS_PER_TURN).min(MAX_PAGE)), before: page.before.clone() };
        queries.push(steps.query(collections::STEPS)?);
        if page.before.is_none() {
            queries.extend([TITLE, ACTIVITY, DELTAS, COMMANDS, collections::MANIFESTS].map(Query::All));
            queries.push(Query::QueueFront(self.limits().pending_inbox));
        }
        let snapshot = self.store().read(entity, queries).await?;
        let mut found = snapshot.found.into_iter();
        let paged: Vec<Found> = found.by_ref().take(3).collect();

        // The collections reach back different distances, and the page is whole only as far as all do.
        let oldest = paged.iter().filter_map(cut).max();
        let mut rows: Vec<Row> =
            paged.into_iter().flat_map(|it| it.rows).filter(|row| Some(row.order) >= oldest).collect();
        let mut questions = Vec::new();
        for row in rows.iter().filter(|row| row.collection == MESSAGES) {
            let segments = decode::<MessageRow>(row)?.segments;
            questions.extend(segments.iter().filter_map(Segment::key).map(|key| Query::Key(INTERACTIONS, key.into())));
        }
        let questions = self.store().read(entity, questions).await?.found;
        let rest = found.chain(questions).flat_map(|it| it.rows);
        rows.extend(rest.filter(|row| collections::public_name(row.collection).is_some()));
        rows.sort_by_key(|row| row.order);
        rows.dedup_by_key(|row| row.order);

        let changes: Vec<_> = rows.into_iter().map(collections::as_insert).collect();
        Ok(Timeline {
            events_json: collections::events_json(&changes),
            offset: Offset::tail_of(&snapshot.entity),
            next: oldest.map(|order| order.to_string()),
        })
    }
}

/// The order of a page's oldest row, if there are older ones.
fn cut(found: &Found) -> Option<u64> {
    found.rows.first().filter(|_| found.more).map(|row| row.order)
}
