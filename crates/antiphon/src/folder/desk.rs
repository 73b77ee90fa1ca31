//! The owner's own conversation with an agent, where `tell` arrives and where schedules that nobody started run.
//!
//! A note gets there as a timer that is due at once, because a timer's wake also speaks in the owner's chat app.

use antiphon_protocol::people::Role;
use antiphon_protocol::widgets::{Choice, Followups};
use antiphon_runtime::{Address, Ctx, Error, ErrorKind, Outcome, Question, Runtime, Timer};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::timers::Alarm;

/// The context of a note's question.
pub(super) const NOTE: &str = "note";

#[derive(Serialize, Deserialize)]
pub(super) struct Note {
    text: String,
    role: Role,
    from: Address,
}

/// Sets a timer at the agent's desk, which is made if there is none.
pub(super) async fn add_timer(runtime: &Runtime, agent: &str, key: &str, timer: &Timer) -> Result<(), Error> {
    let owner = runtime.owner().await?;
    let (mut address, mut tried) = (Address::new(agent, "desk"), 1);
    loop {
        match runtime.entity(&owner, &address).await {
            Ok(entity) if entity.owner == owner.id => return runtime.add_timer(&owner, &address, key, timer).await,
            // Anyone can take an id, and would then read what is told.
            Ok(_) => (address.id, tried) = (format!("desk-{}", tried + 1), tried + 1),
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            Err(_) => match runtime.spawn(&owner, &address, Value::Null).await {
                Ok(_) => drop(runtime.rename(&owner, &address, &format!("Desk of {agent}")).await?),
                Err(error) if error.kind() == ErrorKind::Conflict => {}
                Err(error) => return Err(error),
            },
        }
    }
}

/// It lands at once. A rerun of the wake uses the same key, which the desk shows only once.
pub(super) async fn tell(ctx: &Ctx, text: String, role: Role) -> Outcome {
    let note = Alarm::Tell(Note { text, role, from: ctx.address() });
    let timer = Timer::at(ctx.now().timestamp()).payload(json!(note));
    Ok(add_timer(ctx.runtime(), &ctx.address().kind, &format!("told:{}", ctx.new_key()), &timer).await?)
}

/// As a question, it stays on Home until one of those who were told has dealt with it.
pub(super) async fn show(ctx: &Ctx, key: &str, Note { text, role, from }: Note) -> Outcome {
    if ctx.state::<bool>(key).await?.is_some() {
        return Ok(());
    }
    ctx.set_state(key, true);
    ctx.ask(Question::new(Choice::new(NOTE).option("done", "Done")).text(text).of_role(role).context(NOTE));
    if from != ctx.address() {
        ctx.reply(Followups::new().navigate(format!("/c/{from}"), "Open the conversation"));
    }
    Ok(())
}
