//! The titles that a handler gives its conversation.

use std::sync::atomic::Ordering;

use antiphon_store::{Check, Put, Write};

use super::effects::{Effect, Plan};
use super::run::Run;
use crate::Error;
use crate::collections::{ONLY, TITLE, TITLE_IS_PLACEHOLDER, put};
use crate::entities::title_row;

impl Run {
    /// Plans the first suggested title among the effects, or else the first placeholder.
    pub(super) async fn plan_title(&self, effects: &[Effect], plan: &mut Plan) -> Result<(), Error> {
        let titles = effects.iter().filter_map(|effect| match effect {
            Effect::SuggestTitle(title) => Some((title, false)),
            Effect::PlaceholderTitle(title) => Some((title, true)),
            _ => None,
        });
        let best = titles.filter(|(title, _)| !title.trim().is_empty()).min_by_key(|(_, placeholder)| *placeholder);
        let Some((title, is_placeholder)) = best else { return Ok(()) };
        let entity = self.entity().id;
        if is_placeholder {
            if self.runtime().row(entity, TITLE, ONLY).await?.is_none() {
                plan.checks.push(Check::Row(TITLE, ONLY.into(), None));
                plan.put(title_row(title)?);
                plan.put(put(TITLE_IS_PLACEHOLDER, ONLY, &true)?);
            }
            return Ok(());
        }
        // A title is suggested on every turn, so the first try assumes no placeholder, and the commit checks that.
        let mark = match self.title_doubted.swap(true, Ordering::SeqCst) {
            true => self.runtime().row(entity, TITLE_IS_PLACEHOLDER, ONLY).await?,
            false => None,
        };
        plan.checks.push(Check::Row(TITLE_IS_PLACEHOLDER, ONLY.into(), mark.as_ref().map(|row| row.version)));
        plan.put(Put { only_if_absent: mark.is_none(), ..title_row(title)? });
        plan.writes.extend(mark.map(|row| Write::Delete(TITLE_IS_PLACEHOLDER, row.key)));
        Ok(())
    }
}
