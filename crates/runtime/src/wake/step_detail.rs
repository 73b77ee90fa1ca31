//! What the timeline shows of a step, beyond its name.

use antiphon_protocol::model::{StepDetail, clip};
use antiphon_protocol::people::Role;
use antiphon_protocol::rows::StepRow;
use antiphon_store::Queue;
use serde_json::Value;

use super::Ctx;
use super::effects::Plan;
use super::run::persist;
use crate::collections::{STEPS, put};
use crate::{Called, Outcome};

const SHOWN_CHARS: usize = 4000;

impl Ctx {
    /// Says what the running step did. It is shown when the step ends, however it ends.
    ///
    /// Guests are shown none, since a tool's output and a model's reasoning can hold what is not meant for them.
    pub fn describe_step(&self, detail: StepDetail) {
        self.scope.pending.lock().detail = self.shows_details().then_some(detail);
    }

    /// Shows what the running step is doing, at once. Each call is a commit.
    pub async fn show_progress(&self, detail: StepDetail) -> Outcome {
        let Some((key, row)) = self.scope.step.as_ref().filter(|_| self.shows_details()) else { return Ok(()) };
        let row = StepRow { detail: Some(detail), ..row.clone() };
        let _gate = self.run.gate.lock().await;
        let shown = persist(|| async {
            let mut plan = Plan::default();
            plan.put(put(STEPS, key, &row)?);
            self.run.commit_early(plan, Queue::Leave).await
        });
        Ok(shown.await?)
    }

    pub(crate) fn describe_tool_call(&self, arguments: &Value, result: &Outcome<Called>) {
        let output = match result {
            Ok(Called::Done(Value::String(text))) => text.clone(),
            Ok(Called::Done(value)) => format!("{value:#}"),
            Ok(Called::Asked(_)) => "It asked a question.".to_owned(),
            Err(failure) => failure.to_string(),
        };
        let [arguments, output] = [format!("{arguments:#}"), output].map(|text| clip(&text, SHOWN_CHARS));
        self.describe_step(StepDetail::Tool { arguments, output });
    }

    /// The step's row with the detail that it was given.
    pub(super) fn described(&self, row: &StepRow) -> StepRow {
        StepRow { detail: self.scope.pending.lock().detail.clone(), ..row.clone() }
    }

    pub(super) fn shows_details(&self) -> bool {
        self.principal().role > Role::Guest && self.channel() == crate::Channel::Private
    }
}
