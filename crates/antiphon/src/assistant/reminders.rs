//! `/remind` and `/reminders`.

use antiphon_protocol::answer::Answer;
use antiphon_protocol::api::Located;
use antiphon_protocol::rows::ScheduleRow;
use antiphon_protocol::time;
use antiphon_runtime::Fired;
use jiff::{SignedDuration, Timestamp};

use super::{Asked, checkins, title};
use crate::prelude::*;

/// The message that asks a conversation to drop one of its reminders.
pub(super) const CANCEL: &str = "cancel_reminder";

const SNOOZE: SignedDuration = SignedDuration::from_mins(10);

/// A reminder that comes later than this says when it was due.
const LATE: SignedDuration = SignedDuration::from_mins(1);

/// `/reminders` shows this many.
const LISTED: usize = 50;

/// Set a reminder
#[derive(Deserialize, JsonSchema)]
pub(super) struct Remind {
    #[schemars(length(max = 1000), extend("x-rest" = true, "x-placeholder" = "Call the dentist"))]
    what: String,
    #[schemars(extend("x-min" = "now"))]
    when: DateTime,
}

pub(super) async fn remind(ctx: Ctx, Remind { what, when }: Remind) -> Outcome {
    // In one line, people write "/remind me to call mum".
    let typed = ["me to ", "me about ", "me that "].iter().find_map(|lead| what.strip_prefix(lead));
    let from_form = ctx.answer().and_then(|answer| answer.values).is_some_and(|values| values.contains_key("what"));
    let what = typed.filter(|_| !from_form).unwrap_or(&what);
    title(&ctx, what);
    ctx.schedule(ctx.new_key(), Timer::at(when.timestamp()).label(what));
    let (when, zone) = (spell(&ctx, when.timestamp()), time::zone_name(&ctx.now()));
    let text = Segment::plain(format!("I will remind you on {when} ({zone}): {what}"));
    ctx.reply(Reply::new(text).with(Followups::new().reply("/reminders", "See my reminders")));
    Ok(())
}

pub(super) fn deliver(ctx: &Ctx, fired: &Fired) {
    let what = fired.label.clone().unwrap_or_default();
    let due =
        Timestamp::from_millisecond(fired.due_at).ok().filter(|due| ctx.now().timestamp().duration_since(*due) > LATE);
    let late = due.map(|due| format!(" (due {})", spell(ctx, due))).unwrap_or_default();
    let choice = Choice::new("reminder").option("done", "Done").option("snooze", "Snooze");
    ctx.ask(
        Question::new(choice).text(Segment::plain(format!("Reminder{late}: {what}"))).context(Asked::Reminder { what }),
    );
}

pub(super) fn acknowledge(ctx: &Ctx, what: &str, answer: &Answer) -> Outcome {
    if answer.value.as_deref() == Some("snooze") {
        let until = ctx.now().checked_add(SNOOZE)?;
        ctx.schedule(ctx.new_key(), Timer::at(until.timestamp()).label(what));
        ctx.reply(Segment::plain(format!(
            "Snoozed for {} minutes, until {}.",
            SNOOZE.as_mins(),
            until.strftime("%H:%M")
        )));
    } else {
        ctx.reply(Segment::plain(format!("Marked as done: {what}")));
    }
    Ok(())
}

/// List or cancel your reminders
#[derive(Deserialize, JsonSchema)]
pub(super) struct Reminders {
    action: Option<Action>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Cancel,
}

pub(super) async fn list(ctx: Ctx, Reminders { action }: Reminders) -> Outcome {
    ctx.placeholder_title("Reminders");
    let reminders = upcoming(&ctx).await?;
    let shown = &reminders[..reminders.len().min(LISTED)];
    if reminders.is_empty() {
        ctx.reply(Reply::new("You have no reminders.").with(Followups::new().reply("/remind", "Set one")));
    } else if action.is_some() {
        let field = Field::new("reminders", FieldType::Multiselect).label("Reminders").required();
        let field = shown.iter().fold(field, |field, it| field.option(reference(it), describe(&ctx, &it.value)));
        let form = Form::new("Cancel reminders").id("reminders").field(field).submit_label("Remove");
        ctx.ask(Question::new(form).context(Asked::WhichToCancel));
    } else {
        let mut lines: Vec<String> =
            shown.iter().map(|it| format!("- {}", escape_markdown(&describe(&ctx, &it.value)))).collect();
        lines.extend((reminders.len() > LISTED).then(|| format!("- and {} more", reminders.len() - LISTED)));
        let next = Followups::new().reply("/remind", "Add another").reply("/reminders cancel", "Cancel one");
        ctx.reply(Reply::new(format!("Your reminders:\n\n{}", lines.join("\n"))).with(next));
    }
    Ok(())
}

pub(super) async fn cancel(ctx: &Ctx, answer: &Answer) -> Outcome {
    let picked = super::picked(answer, "reminders");
    let mut cancelled = Vec::new();
    for reminder in upcoming(ctx).await? {
        if picked.contains(&reference(&reminder)) {
            cancel_one(ctx, &reminder)?;
            cancelled.extend(reminder.value.label);
        }
    }
    ctx.reply(Segment::plain(match cancelled.is_empty() {
        true => "Those reminders have already gone.".to_owned(),
        false => format!("Cancelled: {}", cancelled.join(", ")),
    }));
    Ok(())
}

pub(super) fn cancel_one(ctx: &Ctx, reminder: &Located<ScheduleRow>) -> Outcome {
    match reminder.entity.parse::<Address>()? {
        home if home == ctx.address() => ctx.unschedule(&reminder.key),
        home => ctx.send(&home, CANCEL, &reminder.key),
    }
    Ok(())
}

pub(super) async fn cancel_here(ctx: Ctx, key: String) -> Outcome {
    ctx.unschedule(key);
    Ok(())
}

/// The person's reminders in every conversation with the assistant, soonest first.
pub(super) async fn upcoming(ctx: &Ctx) -> Outcome<Vec<Located<ScheduleRow>>> {
    let ours = format!("{}/", ctx.address().kind);
    let all = ctx.schedules().await?;
    Ok(all
        .into_iter()
        .filter(|it| {
            it.entity.starts_with(&ours) && it.value.label.is_some() && checkins::Plan::of(&it.value.payload).is_none()
        })
        .collect())
}

fn reference(reminder: &Located<ScheduleRow>) -> String {
    format!("{}/{}", reminder.entity, reminder.key)
}

pub(super) fn describe(ctx: &Ctx, reminder: &ScheduleRow) -> String {
    let due = Timestamp::from_millisecond(reminder.due_at).unwrap_or(Timestamp::MAX);
    format!("{}: {}", spell(ctx, due), reminder.label.as_deref().unwrap_or_default())
}

fn spell(ctx: &Ctx, moment: Timestamp) -> String {
    time::spell(&moment.to_zoned_datetime(ctx.now().time_zone().clone()))
}
