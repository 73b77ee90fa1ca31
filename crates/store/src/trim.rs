//! Trimming the old part of an event log down to the rows as they stood at its end.
//!
//! Each step is one commit that moves the log's *floor* up. The entries at or below the floor then insert exactly the
//! rows that existed there, so reading from the start or from the floor gives the same state as before. A reader that
//! stood below the floor may have missed a removal, and has to start again.

use std::collections::HashMap;

use crate::{Change, Collection, Commit, Entity, EntityId, Error, Millis, Operation, Store, Target, Write};

/// A step reads, and removes, about this many entries.
const STEP: usize = 500;

/// One step of a trim.
#[derive(Clone, Debug, Default)]
pub struct Trim {
    pub(crate) floor: u64,
    pub(crate) removed: Vec<u64>,
    /// Updates that become inserts, since what came before them is removed.
    pub(crate) promoted: Vec<u64>,
}

/// An entity, and how old its log is.
#[derive(Clone, Debug)]
pub struct Aged {
    /// The entity.
    pub entity: Entity,
    /// When the first entry above its floor was written.
    pub untrimmed_since: Option<Millis>,
}

/// The entries that each row still needs, oldest first, each with whether it is an insert.
type Needed = HashMap<(Collection, String), Vec<(u64, bool)>>;

impl Trim {
    fn pass(&mut self, change: Change, needed: &mut Needed) {
        let Change { seq, collection, key, operation, order, .. } = change;
        let row = (collection, key);
        let mut entries = needed.remove(&row).unwrap_or_default();
        entries.push((seq, operation == Operation::Insert));
        // Collections 1 and 2 are paged through the entry that gave a row its place.
        let stays = |at: u64| operation != Operation::Delete && (at == seq || at == order && collection.0 <= 2);
        self.removed.extend(entries.extract_if(.., |(at, _)| !stays(*at)).map(|(at, _)| at));
        if let Some((first, inserts)) = entries.first_mut() {
            self.promoted.extend((!std::mem::replace(inserts, true)).then_some(*first));
            needed.insert(row, entries);
        }
        self.floor = seq;
    }
}

/// Trims the entries that were written before `cutoff`, and says how many it removed.
pub async fn trim(store: &dyn Store, entity: EntityId, cutoff: Millis) -> Result<usize, Error> {
    let (mut needed, mut after, mut removed) = (Needed::new(), 0, 0);
    loop {
        let page = store.log(entity, after, STEP).await?;
        let mut step = Trim::default();
        let old = page.changes.into_iter().take_while(|change| change.seq <= page.floor || change.at < cutoff);
        old.for_each(|change| step.pass(change, &mut needed));
        (after, removed) = (step.floor, removed + step.removed.len());
        if step.floor > page.floor {
            let writes = vec![Write::Trim(step)];
            store.commit(Commit { target: Target::Entity(entity), writes, ..Commit::default() }).await?;
        }
        if after < page.next || after >= page.tail {
            return Ok(removed);
        }
    }
}
