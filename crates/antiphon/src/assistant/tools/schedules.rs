//! Reminders, check-ins and scheduled prompts, in plain language. Code reads the dates, because models are bad at them.

use antiphon_agent::Shown;
use antiphon_protocol::answer::Answer;
use antiphon_protocol::{time, typed};
use antiphon_runtime::Fired;
use serde_json::{Value, json};

use super::super::recurrence::{self, Moment, Repeat};
use super::super::{Asked, checkins, reminders};
use super::{offer, tool};
use crate::prelude::*;

const MAX_CHARS: usize = 1000;
const LISTED: usize = 50;
const LISTED_ANSWERS: usize = 14;

/// Remind the user of something later.
#[derive(Deserialize, JsonSchema)]
struct SetReminder {
    what: String,
    /// As the user said it, in English: "tomorrow 9am", "in 20 minutes", "every Monday 8:30"
    when: String,
}

/// Have yourself carry out an instruction later, with your tools, such as a daily summary.
#[derive(Deserialize, JsonSchema)]
struct SchedulePrompt {
    /// What to do then, without the time
    instruction: String,
    /// As the user said it, in English: "tomorrow 9am", "every day 7am"
    when: String,
}

/// Ask the user the same question regularly, and keep the answers.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(in crate::assistant) struct StartCheckIn {
    question: String,
    /// The time of day: "9pm"
    time: String,
    /// Leave out for every day
    days: Option<Vec<checkins::Day>>,
}

/// List the user's reminders, scheduled prompts and check-ins, with recent check-in answers.
#[derive(Deserialize, JsonSchema)]
struct ListSchedules {}

/// Cancel a reminder, a scheduled prompt or a check-in.
#[derive(Deserialize, JsonSchema)]
struct CancelSchedule {
    /// Words from its text, or its id
    which: String,
}

/// A timer that only lacks its time.
#[derive(Serialize, Deserialize)]
pub(in crate::assistant) struct Wish {
    what: String,
    is_prompt: bool,
    repeat: Repeat,
}

/// What the model asked for, with its time still unread.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::assistant) enum Order {
    Timer { what: String, is_prompt: bool, when: String },
    CheckIn(StartCheckIn),
}

pub(super) fn equip(mut chat: Chat) -> Chat {
    let remind =
        async |ctx, SetReminder { what, when }| place(&ctx, Order::Timer { what, is_prompt: false, when }).await;
    let prompt = async |ctx, SchedulePrompt { instruction, when }| {
        place(&ctx, Order::Timer { what: instruction, is_prompt: true, when }).await
    };
    chat = chat.tool(tool("set_reminder", remind)).keywords("set_reminder", ["remind", "a reminder", "alarm", "timer"]);
    chat = offer(
        chat,
        tool("schedule_prompt", prompt),
        &[
            "every morning",
            "every evening",
            "every day",
            "each morning",
            "daily",
            "weekly",
            "summarise my",
            "summarize my",
        ],
    );
    chat = offer(
        chat,
        tool("start_check_in", async |ctx, start| place(&ctx, Order::CheckIn(start)).await),
        &["check in", "check-in", "checkin", "ask me every", "ask me each"],
    );
    chat = offer(chat, tool("list_schedules", list), &["reminders", "check-ins", "checkins", "scheduled"]);
    offer(chat, tool("cancel_schedule", cancel), &["cancel", "stop reminding", "stop asking", "delete the reminder"])
}

async fn place(ctx: &Ctx, order: Order) -> Outcome<Shown> {
    match (ctx.time_zone_question(), order) {
        (Some(question), order) => {
            ctx.ask(question.context(Asked::ZoneFor(order)));
            Ok(Shown::Question("The user was asked for their time zone. Their answer will set it.".into()))
        }
        (None, Order::Timer { what, is_prompt, when }) => set(ctx, what, is_prompt, &when),
        (None, Order::CheckIn(start)) => check_in(ctx.clone(), start).await,
    }
}

pub(in crate::assistant) async fn zone_given(ctx: &Ctx, order: Order) -> Outcome {
    match ctx.take_time_zone() {
        Some(again) => drop(ctx.ask(again.context(Asked::ZoneFor(order)))),
        None => drop(place(ctx, order).await?),
    }
    Ok(())
}

fn when_field(repeat: Repeat) -> Field {
    let field = Field::new("when", FieldType::Datetime).label("When").required();
    if matches!(repeat, Repeat::Never) { field.min("now") } else { field }
}

/// A time that cannot be read, or is ambiguous, is asked for with a picker.
fn set(ctx: &Ctx, what: String, is_prompt: bool, when: &str) -> Outcome<Shown> {
    let (repeat, moment) = recurrence::read(when)?;
    let (is_said, Moment::Said(when) | Moment::Sample(when)) = (matches!(moment, Moment::Said(_)), moment);
    let wish = Wish { what, is_prompt, repeat };
    if !(1..=MAX_CHARS).contains(&wish.what.trim().chars().count()) {
        return Err(format!("Its text must have 1 to {MAX_CHARS} characters.").into());
    }
    let field = when_field(wish.repeat);
    match typed::read(&field, &when, &ctx.now()) {
        Ok(moment) => Ok(Shown::Receipt(start(ctx, &wish, &moment, is_said)?)),
        Err(why) => {
            // The error of a sample would quote words that nobody said.
            let was_said = is_said && !when.trim().is_empty();
            let field = Field { error: was_said.then_some(why), ..field };
            let form = Form::new("Pick a time").id("when").description(&wish.what).field(field).submit_label("Set");
            ctx.ask(Question::new(form).context(Asked::When(wish)));
            Ok(Shown::Question("The time was not clear, so the user was shown a picker. That will set it.".into()))
        }
    }
}

pub(in crate::assistant) fn time_picked(ctx: &Ctx, wish: &Wish, answer: &Answer) -> Outcome {
    start(ctx, wish, answer.values.as_ref().and_then(|values| values.get("when")).unwrap_or(&Value::Null), true)
        .map(drop)
}

/// Sets the timer, and gives the receipt that it shows.
fn start(ctx: &Ctx, Wish { what, is_prompt, repeat }: &Wish, moment: &Value, is_first: bool) -> Outcome<String> {
    let now = ctx.now();
    let moment = DateTime::deserialize(moment)?.timestamp().to_zoned_datetime(now.time_zone().clone());
    let (timer, when) = recurrence::timer(&moment, *repeat, is_first, &now)?;
    let payload = if *is_prompt { json!({ "prompt": what }) } else { Value::Null };
    ctx.schedule(ctx.new_key(), timer.label(what).payload(payload));
    let verb = if *is_prompt { "do this" } else { "remind you" };
    let text = format!("I will {verb} {when} ({}): {what}", time::zone_name(&now));
    ctx.reply(Reply::new(Segment::plain(&text)).with(Followups::new().reply("/reminders", "See my reminders")));
    Ok(text)
}

/// What to tell the model, if this timer is a scheduled prompt.
pub(in crate::assistant) fn prompt_of(fired: &Fired) -> Option<String> {
    Some(format!(
        "[scheduled earlier, and due now. Do it, and do not schedule it again]\n{}",
        fired.payload["prompt"].as_str()?
    ))
}

async fn check_in(ctx: Ctx, StartCheckIn { question, time, days }: StartCheckIn) -> Outcome<Shown> {
    let time = Time::deserialize(typed::read(&Field::new("time", FieldType::Time).required(), &time, &ctx.now())?)?;
    let what = typed::read(&Field::new("question", FieldType::Text).required().max(200), &question, &ctx.now())?;
    checkins::command(ctx, checkins::NewCheckIn { what: String::deserialize(what)?, time, days }).await?;
    Ok(Shown::Receipt("The check-in is set.".into()))
}

async fn list(ctx: Ctx, _: ListSchedules) -> Outcome<String> {
    let (mut lines, zone) = (Vec::new(), ctx.now().time_zone().clone());
    for timer in reminders::upcoming(&ctx).await?.iter().take(LISTED) {
        let repeats = if timer.value.cron.is_some() { ", repeating" } else { "" };
        lines.push(format!("{} (id {}{repeats})", reminders::describe(&ctx, &timer.value), timer.key));
    }
    for check_in in checkins::running(&ctx).await?.iter().take(LISTED) {
        lines.push(format!("Check-in {}: {} (id {})", check_in.plan.when, check_in.plan.what, check_in.key));
        for answer in checkins::history(&ctx, check_in, LISTED_ANSWERS).await? {
            lines.push(format!("  {}: {:.300}", answer.asked_at.to_zoned_datetime(zone.clone()).date(), answer.text));
        }
    }
    Ok(if lines.is_empty() { "Nothing is scheduled.".to_owned() } else { lines.join("\n") })
}

/// Cancels only when exactly one matches.
async fn cancel(ctx: Ctx, CancelSchedule { which }: CancelSchedule) -> Outcome<Shown> {
    let which = which.trim().to_lowercase();
    let matches = |key: &str, text: &str| which == key || (!which.is_empty() && text.to_lowercase().contains(&which));
    let (mut timers, mut check_ins) = (reminders::upcoming(&ctx).await?, checkins::running(&ctx).await?);
    timers.retain(|timer| matches(&timer.key, timer.value.label.as_deref().unwrap_or_default()));
    check_ins.retain(|check_in| matches(&check_in.key, &check_in.plan.what));
    let text = match (timers.as_slice(), check_ins.as_slice()) {
        ([timer], []) => {
            reminders::cancel_one(&ctx, timer)?;
            format!("Cancelled: {}", reminders::describe(&ctx, &timer.value))
        }
        ([], [check_in]) => {
            checkins::stop(&ctx, check_in).await?;
            format!("Stopped: {}", check_in.plan.what)
        }
        _ => {
            let (count, all) = (timers.len() + check_ins.len(), list(ctx.clone(), ListSchedules {}).await?);
            return Err(format!("{count} match, so nothing was cancelled. There are:\n{all}").into());
        }
    };
    ctx.reply(Segment::plain(&text));
    Ok(Shown::Receipt(text))
}
