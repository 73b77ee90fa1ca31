//! `/checkin` and `/checkins`.
//!
//! A check-in is a recurring timer whose payload is its [`Plan`]. Its answers are its conversation's answered forms.

use antiphon_protocol::answer::Answer;
use antiphon_protocol::rows::InteractionRow;
use antiphon_protocol::{Millis, time};
use antiphon_runtime::{Fired, Page};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Asked, title};
use crate::prelude::*;

/// The message that asks a conversation to stop one of its check-ins.
pub(super) const STOP: &str = "stop_checkin";

const ANSWER_FIELD: &str = "answer";
const LISTED: usize = 50;
const LISTED_ANSWERS: usize = 7;
const SEARCH_PAGE: usize = 200;

/// Get asked the same question regularly
#[derive(Deserialize, JsonSchema)]
pub(super) struct NewCheckIn {
    #[schemars(title = "What to ask", length(max = 200), extend("x-rest" = true, "x-placeholder" = "How was your day?"))]
    pub(super) what: String,
    pub(super) time: Time,
    /// Every day, unless you pick some
    pub(super) days: Option<Vec<Day>>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Day {
    Weekdays,
    Weekends,
    Monday,
    Tuesday,
    Wednesday,
    Thursday,
    Friday,
    Saturday,
    Sunday,
}

impl Day {
    /// Whether it includes this day of the week, where Monday is 1.
    fn includes(self, weekday: u8) -> bool {
        match self {
            Self::Weekdays => weekday <= 5,
            Self::Weekends => weekday >= 6,
            single => single as u8 - Self::Monday as u8 + 1 == weekday,
        }
    }
}

/// What a check-in asks, and when.
#[derive(Serialize, Deserialize)]
pub(super) struct Plan {
    pub(super) what: String,
    /// In words, such as "on weekdays at 09:00".
    pub(super) when: String,
    since: Millis,
}

impl Plan {
    /// The plan in a timer's payload, if that timer is a check-in.
    pub(super) fn of(payload: &Value) -> Option<Self> {
        Self::deserialize(payload.get("checkin")?).ok()
    }
}

/// A check-in that is running.
pub(super) struct CheckIn {
    pub(super) key: String,
    pub(super) home: Address,
    pub(super) plan: Plan,
}

/// One answer to a check-in.
pub(super) struct Entry {
    pub(super) asked_at: Timestamp,
    pub(super) text: String,
}

/// Starts a check-in in this conversation.
pub(super) fn start(ctx: &Ctx, NewCheckIn { what, time, days }: NewCheckIn) -> CheckIn {
    let days = days.unwrap_or_default();
    let weekdays: Vec<u8> = (1..=7).filter(|it| days.is_empty() || days.iter().any(|day| day.includes(*it))).collect();
    let in_cron: Vec<String> = weekdays.iter().map(|weekday| (weekday % 7).to_string()).collect();
    let pattern = format!("{} {} * * {}", time.0.minute(), time.0.hour(), in_cron.join(","));
    let when = format!("{} at {time}", spell_days(&weekdays));
    let (key, plan) = (ctx.new_key(), Plan { what, when, since: ctx.now().timestamp().as_millisecond() });
    ctx.schedule(&key, Timer::cron(pattern).label(&plan.what).payload(json!({ "checkin": plan })));
    CheckIn { key, home: ctx.address(), plan }
}

/// The person's check-ins in every conversation with the assistant, the next one first.
pub(super) async fn running(ctx: &Ctx) -> Outcome<Vec<CheckIn>> {
    let check_ins = ctx.schedules().await?.into_iter().filter_map(|timer| {
        Some(CheckIn { plan: Plan::of(&timer.value.payload)?, home: timer.entity.parse().ok()?, key: timer.key })
    });
    Ok(check_ins.filter(|it| it.home.kind == ctx.address().kind).collect())
}

/// A check-in's last `limit` answers, newest first.
pub(super) async fn history(ctx: &Ctx, check_in: &CheckIn, limit: usize) -> Outcome<Vec<Entry>> {
    let (id, mut entries, mut page) = (form_id(&check_in.key), Vec::new(), Page::newest(SEARCH_PAGE));
    loop {
        let found = ctx.runtime().collection(ctx.principal(), &check_in.home, "interactions", &page).await?;
        for row in found.rows.iter().rev() {
            let row = InteractionRow::deserialize(row)?;
            if row.created_at < check_in.plan.since || entries.len() == limit {
                return Ok(entries);
            }
            let values = row.answer.filter(|answer| answer.id.as_ref() == Some(&id)).and_then(|answer| answer.values);
            if let Some(Value::String(text)) = values.and_then(|mut values| values.remove(ANSWER_FIELD)) {
                entries.push(Entry { asked_at: Timestamp::from_millisecond(row.created_at)?, text });
            }
        }
        match found.next {
            Some(next) => page.before = Some(next),
            None => return Ok(entries),
        }
    }
}

/// Stops a check-in, and withdraws its unanswered form. Its answers stay in its conversation.
pub(super) async fn stop(ctx: &Ctx, check_in: &CheckIn) -> Outcome {
    if check_in.home == ctx.address() {
        return stop_here(ctx.clone(), check_in.key.clone()).await;
    }
    ctx.send(&check_in.home, STOP, &check_in.key);
    Ok(())
}

pub(super) async fn stop_here(ctx: Ctx, key: String) -> Outcome {
    withdraw_last(&ctx, &key).await?;
    ctx.unschedule(key);
    Ok(())
}

pub(super) async fn command(ctx: Ctx, new: NewCheckIn) -> Outcome {
    let Plan { what, when, .. } = start(&ctx, new).plan;
    title(&ctx, &what);
    let text = Segment::plain(format!("I will ask you {when} ({}): {what}", time::zone_name(&ctx.now())));
    ctx.reply(Reply::new(text).with(Followups::new().reply("/checkins", "See my check-ins")));
    Ok(())
}

/// Asks the form that is due, in place of the last one.
pub(super) async fn ask(ctx: &Ctx, fired: &Fired, plan: Plan) -> Outcome {
    withdraw_last(ctx, &fired.key).await?;
    let field = Field::new(ANSWER_FIELD, FieldType::Textarea).label(plan.what).required();
    let form = Form::new("Check-in").id(form_id(&fired.key)).field(field).submit_label("Save");
    ctx.set_state(form_id(&fired.key), ctx.ask(Question::new(form).context(Asked::CheckIn)));
    Ok(())
}

pub(super) fn answered(ctx: &Ctx) {
    ctx.reply(Reply::new("Saved.").with(Followups::new().reply("/checkins", "See my answers")));
}

/// See your check-ins and their answers, or stop one
#[derive(Deserialize, JsonSchema)]
pub(super) struct CheckIns {
    action: Option<Action>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Stop,
}

pub(super) async fn list(ctx: Ctx, CheckIns { action }: CheckIns) -> Outcome {
    ctx.placeholder_title("Check-ins");
    let all = running(&ctx).await?;
    let shown = &all[..all.len().min(LISTED)];
    if all.is_empty() {
        ctx.reply(Reply::new("You have no check-ins.").with(Followups::new().reply("/checkin", "Set one")));
    } else if action.is_some() {
        let field = Field::new("checkins", FieldType::Multiselect).label("Check-ins").required();
        let field =
            shown.iter().fold(field, |field, it| field.option(&it.key, format!("{} ({})", it.plan.what, it.plan.when)));
        let form = Form::new("Stop check-ins").id("checkins").field(field).submit_label("Stop");
        ctx.ask(Question::new(form).context(Asked::WhichToStop));
    } else {
        let mut parts = Vec::new();
        for check_in in shown {
            parts.push(describe(&ctx, check_in).await?);
        }
        parts.extend((all.len() > LISTED).then(|| format!("And {} more.", all.len() - LISTED)));
        let next = Followups::new().reply("/checkin", "Add another").reply("/checkins stop", "Stop one");
        ctx.reply(Reply::new(parts.join("\n\n")).with(next));
    }
    Ok(())
}

pub(super) async fn stop_picked(ctx: &Ctx, answer: &Answer) -> Outcome {
    let (picked, mut stopped) = (super::picked(answer, "checkins"), Vec::new());
    for check_in in running(ctx).await?.into_iter().filter(|it| picked.contains(&it.key)) {
        stop(ctx, &check_in).await?;
        stopped.push(check_in.plan.what);
    }
    ctx.reply(Segment::plain(match stopped.is_empty() {
        true => "Those check-ins have already been stopped.".to_owned(),
        false => format!("Stopped: {}\nThe answers stay in the conversation where you gave them.", stopped.join(", ")),
    }));
    Ok(())
}

async fn describe(ctx: &Ctx, check_in: &CheckIn) -> Outcome<String> {
    let one_line = |text: &str| escape_markdown(&text.split_whitespace().collect::<Vec<_>>().join(" "));
    let line = |entry: &Entry| {
        let asked = time::spell(&entry.asked_at.to_zoned_datetime(ctx.now().time_zone().clone()));
        format!("- {asked}: {}", one_line(&entry.text))
    };
    let lines: Vec<String> = history(ctx, check_in, LISTED_ANSWERS).await?.iter().map(line).collect();
    let answers = if lines.is_empty() { "No answers yet.".to_owned() } else { lines.join("\n") };
    Ok(format!("### {}\n\nAsked {}.\n\n{answers}", one_line(&check_in.plan.what), check_in.plan.when))
}

pub(super) async fn withdraw_last(ctx: &Ctx, key: &str) -> Outcome {
    if let Some(question) = ctx.state::<String>(&form_id(key)).await? {
        ctx.cancel_question(question);
        ctx.remove_state(form_id(key));
    }
    Ok(())
}

/// The id of a check-in's forms, and the state key of the last one.
fn form_id(key: &str) -> String {
    format!("checkin:{key}")
}

fn spell_days(weekdays: &[u8]) -> String {
    const NAMES: [&str; 7] = ["Mondays", "Tuesdays", "Wednesdays", "Thursdays", "Fridays", "Saturdays", "Sundays"];
    let names: Vec<&str> = weekdays.iter().map(|weekday| NAMES[usize::from(weekday - 1)]).collect();
    match (weekdays, names.as_slice()) {
        ([1, 2, 3, 4, 5, 6, 7], _) => "every day".to_owned(),
        ([1, 2, 3, 4, 5], _) => "on weekdays".to_owned(),
        (_, [first @ .., last]) if !first.is_empty() => format!("on {} and {last}", first.join(", ")),
        _ => format!("on {}", names.concat()),
    }
}
