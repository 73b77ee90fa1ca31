//! Reminders, check-ins and scheduled prompts, in plain language. Code reads the dates, because models are bad at them.

use antiphon_agent::Shown;
use antiphon_protocol::answer::Answer;
use antiphon_protocol::{time, typed};
use antiphon_runtime::Fired;
use jiff::ZonedDateTime;
use serde_json::{Value, json};

use super::super::{Asked, checkins, reminders, time_zone};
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
#[derive(Deserialize, JsonSchema)]
struct StartCheckIn {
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

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Repeat {
    Never,
    Daily,
    Weekdays,
    Weekly,
    Monthly,
}

/// A timer that only lacks its time.
#[derive(Serialize, Deserialize)]
pub(in crate::assistant) struct Wish {
    what: String,
    is_prompt: bool,
    repeat: Repeat,
}

pub(super) fn equip(mut chat: Chat) -> Chat {
    let remind = async |ctx, SetReminder { what, when }| set(&ctx, what, false, &when);
    let prompt = async |ctx, SchedulePrompt { instruction, when }| set(&ctx, instruction, true, &when);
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
        tool("start_check_in", check_in),
        &["check in", "check-in", "checkin", "ask me every", "ask me each"],
    );
    chat = offer(chat, tool("list_schedules", list), &["reminders", "check-ins", "checkins", "scheduled"]);
    offer(chat, tool("cancel_schedule", cancel), &["cancel", "stop reminding", "stop asking", "delete the reminder"])
}

/// Splits "every Monday at 9" into how it repeats and one of its moments.
///
/// It is not an argument of its own, because a small model fills in every argument, wanted or not.
fn read_repeat(when: &str) -> Outcome<(Repeat, String)> {
    const DAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
    let lower = when.to_lowercase();
    let words: Vec<&str> = lower.split([' ', ',']).filter(|word| !word.is_empty()).collect();
    let every = words.iter().any(|word| matches!(*word, "every" | "each"));
    let (mut repeats, mut rest) = (Vec::new(), Vec::new());
    for word in words {
        let singular = word.strip_suffix('s').unwrap_or(word);
        match word {
            "every" | "each" | "on" => {}
            "daily" | "everyday" => repeats.push(Repeat::Daily),
            "day" if every => repeats.push(Repeat::Daily),
            "weekday" | "weekdays" => repeats.push(Repeat::Weekdays),
            "weekly" => repeats.push(Repeat::Weekly),
            "week" if every => repeats.push(Repeat::Weekly),
            "monthly" => repeats.push(Repeat::Monthly),
            "month" if every => repeats.push(Repeat::Monthly),
            _ if DAYS.contains(&singular) => {
                repeats.extend((every || singular != word).then_some(Repeat::Weekly));
                rest.push(singular);
            }
            _ => rest.push(word),
        }
    }
    if repeats.contains(&Repeat::Monthly)
        && let Some(moment) = on_day_of_month(&rest)
        && repeats.iter().all(|repeat| matches!(repeat, Repeat::Monthly | Repeat::Daily))
    {
        return Ok((Repeat::Monthly, moment));
    }
    let has = |words: &[&str]| rest.iter().filter(|word| words.contains(word)).count();
    let irregular =
        has(&DAYS) > 1 || has(&["other", "second", "first", "last", "days", "weeks", "months", "except"]) > 0;
    repeats.dedup();
    match repeats.as_slice() {
        [] if !every => Ok((Repeat::Never, when.to_owned())),
        [] if !irregular && has(&["morning", "afternoon", "evening", "night"]) > 0 => {
            Ok((Repeat::Daily, format!("tomorrow {}", rest.join(" "))))
        }
        [repeat] if !irregular => Ok((*repeat, rest.join(" "))),
        _ => {
            Err("It can repeat every day, on weekdays, on one day of the week, or monthly. Set one for each day."
                .into())
        }
    }
}

/// Turns "the 1st of, at 9am" into a moment in January, which has every day that a month can have.
fn on_day_of_month(words: &[&str]) -> Option<String> {
    let day = |word: &str| match word {
        "first" => Some(1),
        "last" => Some(31),
        _ => ["st", "nd", "rd", "th"].iter().find_map(|ending| word.strip_suffix(ending)?.parse::<u8>().ok()),
    };
    let [only] = words.iter().filter_map(|word| day(word)).collect::<Vec<_>>()[..] else { return None };
    let is_time = |word: &&str| day(word).is_none() && !matches!(*word, "the" | "of" | "day" | "month");
    let time: Vec<&str> = words.iter().copied().filter(is_time).collect();
    // Any other word, as in "the last working day", means something else.
    let is_plain = |word: &&str| {
        word.starts_with(|c: char| c.is_ascii_digit())
            || matches!(*word, "at" | "am" | "pm" | "noon" | "in" | "morning" | "afternoon" | "evening")
    };
    time.iter().all(is_plain).then(|| format!("{only} january {}", time.join(" ")))
}

fn when_field(repeat: Repeat) -> Field {
    let field = Field::new("when", FieldType::Datetime).label("When").required();
    if matches!(repeat, Repeat::Never) { field.min("now") } else { field }
}

/// A time that cannot be read, or is ambiguous, is asked for with a picker.
fn set(ctx: &Ctx, what: String, is_prompt: bool, when: &str) -> Outcome<Shown> {
    let (repeat, when) = read_repeat(when)?;
    let wish = Wish { what, is_prompt, repeat };
    if !(1..=MAX_CHARS).contains(&wish.what.trim().chars().count()) {
        return Err(format!("Its text must have 1 to {MAX_CHARS} characters.").into());
    }
    let field = when_field(wish.repeat);
    match typed::read(&field, &when, &ctx.now()) {
        Ok(moment) => Ok(Shown::Receipt(start(ctx, &wish, &moment)?)),
        Err(why) => {
            // A monthly time has been rewritten, so its error would quote words that nobody said.
            let was_said = !when.trim().is_empty() && wish.repeat != Repeat::Monthly;
            let field = Field { error: was_said.then_some(why), ..field };
            let form = Form::new("Pick a time").id("when").description(&wish.what).field(field).submit_label("Set");
            ctx.ask(Question::new(form).context(Asked::When(wish)));
            Ok(Shown::Question("The time was not clear, so the user was shown a picker. That will set it.".into()))
        }
    }
}

pub(in crate::assistant) fn time_picked(ctx: &Ctx, wish: &Wish, answer: &Answer) -> Outcome {
    start(ctx, wish, answer.values.as_ref().and_then(|values| values.get("when")).unwrap_or(&Value::Null)).map(drop)
}

/// Sets the timer, and gives the receipt that it shows.
fn start(ctx: &Ctx, Wish { what, is_prompt, repeat }: &Wish, moment: &Value) -> Outcome<String> {
    let now = ctx.now();
    let moment = DateTime::deserialize(moment)?.timestamp().to_zoned_datetime(now.time_zone().clone());
    let (timer, when) = timer(&moment, *repeat);
    let payload = if *is_prompt { json!({ "prompt": what }) } else { Value::Null };
    ctx.schedule(ctx.new_key(), timer.label(what).payload(payload));
    let verb = if *is_prompt { "do this" } else { "remind you" };
    let text = format!("I will {verb} {when} ({}): {what}", time_zone::name(&now));
    ctx.reply(Reply::new(Segment::plain(&text)).with(Followups::new().reply("/reminders", "See my reminders")));
    Ok(text)
}

/// The timer, and its time in words.
fn timer(moment: &ZonedDateTime, repeat: Repeat) -> (Timer, String) {
    let (days, words) = match repeat {
        Repeat::Never => return (Timer::at(moment.timestamp()), format!("on {}", time::spell(moment))),
        Repeat::Daily => ("* * *".to_owned(), "every day".to_owned()),
        Repeat::Weekdays => ("* * 1-5".to_owned(), "on weekdays".to_owned()),
        Repeat::Weekly => (moment.strftime("* * %w").to_string(), moment.strftime("every %A").to_string()),
        Repeat::Monthly if moment.day() == 31 => ("L * *".to_owned(), "on the last day of each month".to_owned()),
        Repeat::Monthly => (format!("{} * *", moment.day()), format!("on day {} of each month", moment.day())),
    };
    let pattern = format!("{} {} {days}", moment.minute(), moment.hour());
    (Timer::cron(pattern), format!("{words} at {}", moment.strftime("%H:%M")))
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
            match timer.entity.parse::<Address>()? {
                home if home == ctx.address() => ctx.unschedule(&timer.key),
                home => ctx.send(&home, reminders::CANCEL, &timer.key),
            }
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
