//! Asking for a time zone. A browser tells its own, and a chat platform does not.

use antiphon_protocol::api::ProfilePatch;
use antiphon_protocol::time;
use antiphon_protocol::widgets::{Field, Form};

use super::effects::Effect;
use super::{Ctx, Question};

fn question(field: Field) -> Question {
    Question::new(Form::new("Which time zone are you in?").id("timezone").field(field).submit_label("Continue"))
}

impl Ctx {
    /// What to ask before reading a time, if the wake speaks in a chat and its principal has no time zone yet.
    pub fn time_zone_question(&self) -> Option<Question> {
        let pending = self.last_pending(|effect| match effect {
            Effect::Profile(patch) => patch.time_zone.clone(),
            _ => None,
        });
        let in_chat = self.run.holder.route.as_ref().is_some_and(|route| route.asks_in().is_some());
        (in_chat && pending.is_none() && self.principal().time_zone.is_none()).then(|| question(time::zone_field()))
    }

    /// Saves the zone that this wake's answer gives to that question. If it names none, gives the question to ask again.
    pub fn take_time_zone(&self) -> Option<Question> {
        let (field, values) = (time::zone_field(), self.answer().and_then(|answer| answer.values).unwrap_or_default());
        let typed = values.get(&field.name).and_then(|value| value.as_str()).unwrap_or_default();
        match time::zone(typed) {
            Ok(zone) => {
                let time_zone = zone.iana_name().map(str::to_owned);
                self.update_profile(ProfilePatch { time_zone, ..ProfilePatch::default() });
                None
            }
            Err(problem) => Some(question(Field { error: Some(problem.message), ..field.default_value(typed) })),
        }
    }
}
