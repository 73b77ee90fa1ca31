//! `/timezone`.

use antiphon_protocol::answer::Answer;
use antiphon_protocol::api::ProfilePatch;
use antiphon_protocol::time;

use super::Asked;
use crate::prelude::*;

/// Show or change your time zone
#[derive(Deserialize, JsonSchema)]
pub(super) struct TimeZone {
    /// A city or a zone, such as Lisbon or America/New_York
    #[schemars(extend("x-rest" = true))]
    zone: Option<String>,
}

pub(super) async fn command(ctx: Ctx, TimeZone { zone }: TimeZone) -> Outcome {
    ctx.placeholder_title("Time zone");
    match zone {
        Some(zone) => change(&ctx, &zone),
        None => {
            let now = ctx.now();
            let status = format!("Your time zone is {}, where it is {}.", time::zone_name(&now), time::spell(&now));
            ctx.ask(question(time::zone_field()).text(Segment::plain(status)));
        }
    }
    Ok(())
}

pub(super) fn answered(ctx: &Ctx, answer: &Answer) {
    change(ctx, answer.values.as_ref().and_then(|values| values.get("zone")?.as_str()).unwrap_or_default());
}

fn change(ctx: &Ctx, typed: &str) {
    match time::zone(typed) {
        Ok(zone) => {
            let now = ctx.now().with_time_zone(zone);
            let time_zone = now.time_zone().iana_name().map(str::to_owned);
            ctx.update_profile(ProfilePatch { time_zone, ..ProfilePatch::default() });
            ctx.reply(Segment::plain(format!(
                "Your time zone is now {}, where it is {}.",
                time::zone_name(&now),
                time::spell(&now)
            )));
        }
        Err(problem) => {
            drop(ctx.ask(question(Field { error: Some(problem.message), ..time::zone_field().default_value(typed) })))
        }
    }
}

fn question(field: Field) -> Question {
    Question::new(Form::new("Change your time zone").id("timezone").field(field).submit_label("Change"))
        .context(Asked::TimeZone)
}
