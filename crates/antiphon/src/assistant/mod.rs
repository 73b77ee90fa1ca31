//! The built-in assistant. It uses only what any author can.

mod checkins;
mod converse;
mod guide;
mod memory;
mod people;
mod permissions;
mod recurrence;
mod reminders;
mod secrets;
mod settings;
mod time_zone;
mod tools;

use antiphon_runtime::system_messages;

use self::converse::converse;
use crate::prelude::*;

const TITLE_CHARS: usize = 60;

/// The default conversation: reminders and help with no set-up, and free text once a model is set.
pub fn assistant() -> Agent {
    Agent::new("assistant")
        .description("I keep your reminders, check in with you, and answer your questions.")
        .with_plugins()
        .with_commands_of(antiphon_agent::SKILLS_PLUGIN)
        // An empty conversation offers the first six.
        .command("remind", reminders::remind)
        .command("reminders", reminders::list)
        .command("checkin", checkins::command)
        .command("timezone", time_zone::command)
        .command("quickstart", guide::quickstart)
        .command("help", guide::help)
        .command("checkins", checkins::list)
        .with_command(Command::new("memory", memory::command).role(Role::Member).private())
        .with_command(Command::new("permissions", permissions::list).private())
        .with_command(Command::new("secret", secrets::add).private())
        .with_command(Command::new("secrets", secrets::list).private())
        .with_command(settings::settings_command())
        .with_command(settings::config_command())
        .message(checkins::STOP, checkins::stop_here)
        .with_command(people::people_command())
        .with_command(people::invite_command())
        .with_command(people::tokens_command())
        .message(reminders::CANCEL, reminders::cancel_here)
        .message(tools::tasks::FINISHED, tools::tasks::finished)
        .on_wake(wake)
}

async fn wake(ctx: Ctx) -> Outcome {
    if let Wake::Schedule(fired) = ctx.wake() {
        match (checkins::Plan::of(&fired.payload), tools::schedules::prompt_of(fired)) {
            (Some(plan), _) => checkins::ask(&ctx, fired, plan).await?,
            (None, Some(prompt)) => converse(&ctx, Some(prompt)).await?,
            (None, None) => reminders::deliver(&ctx, fired),
        }
    } else if let Wake::Spawn { args } = ctx.wake() {
        if let Some(instructions) = tools::tasks::begin(&ctx, args) {
            converse(&ctx, Some(instructions)).await?;
        }
    } else if let Some(removed) = ctx.message().filter(|message| message.kind == system_messages::UNSCHEDULED) {
        checkins::withdraw_last(&ctx, removed.payload["schedule"].as_str().unwrap_or_default()).await?;
    } else if ctx.decision().is_some() {
        converse(&ctx, None).await?;
    } else if let Some((message, answer)) = ctx.message().zip(ctx.answer()) {
        // A model can give its widgets any id or scope, but only code can attach a context.
        match serde_json::from_value(message.context.clone()) {
            Ok(Asked::Reminder { what }) => reminders::acknowledge(&ctx, &what, &answer)?,
            Ok(Asked::WhichToCancel) => reminders::cancel(&ctx, &answer).await?,
            Ok(Asked::CheckIn) => checkins::answered(&ctx),
            Ok(Asked::WhichToStop) => checkins::stop_picked(&ctx, &answer).await?,
            Ok(Asked::WhichToRevoke) => permissions::revoke(&ctx, &answer).await?,
            Ok(Asked::WhichSecrets) => secrets::revoke(&ctx, &answer).await?,
            Ok(Asked::TimeZone) => time_zone::answered(&ctx, &answer),
            Ok(Asked::ZoneFor(order)) => tools::schedules::zone_given(&ctx, order).await?,
            Ok(Asked::When(wish)) => tools::schedules::time_picked(&ctx, &wish, &answer)?,
            Ok(Asked::Setting(proposal)) => tools::settings::decided(&ctx, proposal, &answer).await?,
            Err(_) => converse(&ctx, None).await?,
        }
    } else if ctx.input().is_some() {
        converse(&ctx, None).await?;
    }
    Ok(())
}

/// What one of the assistant's own questions is about.
#[derive(Serialize, Deserialize)]
#[serde(tag = "asked", rename_all = "snake_case")]
enum Asked {
    Reminder { what: String },
    WhichToCancel,
    CheckIn,
    WhichToStop,
    WhichSecrets,
    WhichToRevoke,
    TimeZone,
    ZoneFor(tools::schedules::Order),
    When(tools::schedules::Wish),
    Setting(tools::settings::Proposal),
}

impl From<Asked> for serde_json::Value {
    fn from(asked: Asked) -> Self {
        serde_json::json!(asked)
    }
}

/// What was ticked in a form's multi-select field.
fn picked(answer: &antiphon_protocol::answer::Answer, field: &str) -> Vec<String> {
    answer.values.as_ref().and_then(|values| Vec::deserialize(values.get(field)?).ok()).unwrap_or_default()
}

/// Names a conversation that has no title yet after the start of `text`.
fn title(ctx: &Ctx, text: &str) {
    let line = capitalized(text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default());
    ctx.suggest_title(antiphon_protocol::layout::shorten_at_word(&line, TITLE_CHARS));
}

/// Only an ordinary word gets a capital, so `iPhone`, `main.rs` and an address stay as they were typed.
fn capitalized(line: &str) -> String {
    let word = line.split_whitespace().next().unwrap_or_default().trim_end_matches(['.', ',', ':', ';', '!', '?']);
    let mut letters = line.chars();
    match letters.next() {
        Some(first) if word.chars().all(|it| it.is_lowercase() || matches!(it, '\'' | '’' | '-')) => {
            first.to_uppercase().chain(letters).collect()
        }
        _ => line.to_owned(),
    }
}
