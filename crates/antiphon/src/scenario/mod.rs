//! Plays scripted conversations against a real model, checks what it shows, and keeps the trajectories.

mod expect;
mod fill;

use std::path::Path;
use std::time::Duration;

use antiphon_protocol::api::ProfilePatch;
use antiphon_protocol::model::ModelCall;
use antiphon_protocol::plugins::PluginPatch;
use antiphon_runtime::{Address, Error, Runtime};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use self::expect::{Expect, Seen};
use crate::conversation::Conversation;
use crate::{Antiphon, Config, ServeError};

/// A slow local model on a busy machine can take this long over one turn.
const TURN_PATIENCE: Duration = Duration::from_secs(900);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    scenario: Vec<Scenario>,
}

/// One conversation, with what should happen in it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scenario {
    /// What it shows.
    pub name: String,
    /// The entity type. By default, the first.
    agent: Option<String>,
    time_zone: Option<String>,
    turn: Vec<Turn>,
}

/// What the person does, which is one of `say`, `pick` and `fill`, and what should follow.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Turn {
    say: Option<String>,
    pick: Option<String>,
    fill: Option<Map<String, Value>>,
    #[serde(default)]
    expect: Expect,
}

/// All that happened in a scenario.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Trajectory {
    /// The scenario's name.
    pub name: String,
    /// Each expectation that was not met. It stops at the first turn that has one.
    pub faults: Vec<String>,
    /// Whether a reply showed a raw marker or raw JSON, or failed.
    pub malformed: bool,
    /// What the person did, and the replies.
    pub turns: Vec<Value>,
    /// Exactly what the model was sent, and what it answered.
    pub model_calls: Vec<ModelCall>,
}

impl Scenario {
    /// The scenarios in a TOML file.
    pub fn read(path: &Path) -> Result<Vec<Self>, ServeError> {
        let fault =
            |cause: &dyn std::fmt::Display| ServeError::Config(format!("cannot read {}: {cause}", path.display()));
        let text = std::fs::read_to_string(path).map_err(|cause| fault(&cause))?;
        let File { scenario: scenarios } = toml::from_str(&text).map_err(|cause| fault(&cause))?;
        for Self { name, turn: turns, .. } in &scenarios {
            let actions = |turn: &Turn| [turn.say.is_some(), turn.pick.is_some(), turn.fill.is_some()].map(u8::from);
            if turns.is_empty() || turns.iter().any(|turn| actions(turn).iter().sum::<u8>() != 1) {
                return Err(fault(&format!("{name:?} needs turns, each with exactly one of `say`, `pick` and `fill`")));
            }
        }
        Ok(scenarios)
    }

    /// Plays it as the owner, on a server with scratch data. `model` overrides parameters of the `model` plugin.
    pub async fn play(
        &self,
        server: Antiphon,
        config: &Config,
        model: &Map<String, Value>,
    ) -> Result<Trajectory, ServeError> {
        let scratch = tempfile::tempdir()?;
        let config = Config { data: scratch.path().into(), database: None, ..config.clone() };
        let runtime = server.config(config).mount().await?.runtime;
        let played = self.play_on(&runtime, model).await;
        runtime.close().await?;
        played
    }

    async fn play_on(&self, runtime: &Runtime, model: &Map<String, Value>) -> Result<Trajectory, ServeError> {
        let profile = ProfilePatch { time_zone: Some(self.time_zone.as_deref().unwrap_or("UTC").into()), name: None };
        let who = runtime.update_profile(&*runtime.owner().await?, &profile).await?;
        let patch = PluginPatch { config: Some(model.clone()), ..PluginPatch::default() };
        runtime.update_plugin(&who, antiphon_agent::MODEL_PLUGIN, patch).await?;
        if !runtime.settings(antiphon_agent::MODEL_PLUGIN).is_working() {
            return Err(ServeError::Config(
                "no model is set. Set OPENAI_BASE_URL or a provider's key, or use --set".into(),
            ));
        }
        let first = runtime.entity_types(&who).entity_types.into_iter().next().map(|agent| agent.name);
        let address = Address::new(self.agent.clone().or(first).unwrap_or_default(), "scenario");
        let mut stage = Conversation::start(runtime.clone(), who, address).await?;
        let (mut faults, mut turns, mut malformed) = (Vec::new(), Vec::new(), false);
        for (index, turn) in self.turn.iter().enumerate() {
            faults = match act(&stage, turn).await {
                Ok(did) => {
                    let seen = watch(&mut stage).await?;
                    turns.push(json!({ "person": did, "replies": seen.replies.0 }));
                    let defects = seen.defects();
                    malformed |= !defects.is_empty();
                    defects.into_iter().chain(turn.expect.unmet(&seen)).collect()
                }
                Err(refusal) => vec![refusal.to_string()],
            };
            faults.iter_mut().for_each(|fault| fault.insert_str(0, &format!("turn {}: ", index + 1)));
            if !faults.is_empty() {
                break;
            }
        }
        let model_calls = runtime.model_calls(&stage.who, &stage.address).await?.calls;
        Ok(Trajectory { name: self.name.clone(), faults, malformed, turns, model_calls })
    }
}

/// Does what the turn says, and gives what was sent.
async fn act(stage: &Conversation, turn: &Turn) -> Result<Value, Error> {
    let submission = match (&turn.say, &turn.pick, turn.fill.clone().unwrap_or_default()) {
        (Some(source), ..) => return stage.say(source).await.map(|()| json!(source)),
        (_, Some(words), _) => fill::pick(stage.question()?, words)?,
        (.., values) => fill::form(stage.question()?, &values, &stage.runtime.now_for(&stage.who))?,
    };
    stage.answer(submission.clone()).await.map(|()| json!(submission))
}

/// Waits until nothing runs, and gives what the turn brought.
async fn watch(stage: &mut Conversation) -> Result<Seen, Error> {
    let replies = match tokio::time::timeout(TURN_PATIENCE, stage.replies()).await {
        Ok(replies) => replies?,
        Err(_) => {
            stage.runtime.interrupt(&stage.who, &stage.address).await?;
            stage.replies().await?
        }
    };
    let Conversation { runtime, who, .. } = &*stage;
    let timers = runtime.schedules(who).await?.schedules.into_iter().filter_map(|timer| {
        let due = jiff::Timestamp::from_millisecond(timer.value.due_at).ok()?;
        let due = due.to_zoned_datetime(runtime.now_for(who).time_zone().clone());
        let repeats = if timer.value.cron.is_some() { "repeating" } else { "once" };
        Some(format!("{} {} {repeats}", timer.value.label?, due.strftime("%A %Y-%m-%d %H:%M")))
    });
    let timers = timers.collect();
    let memories = runtime.memories(who).await?.memories.into_iter().map(|memory| memory.text).collect();
    Ok(Seen { replies, timers, memories })
}

/// Whether `text` holds one of the alternatives in `pattern`, which are separated by `|`. Case is ignored.
fn holds(text: &str, pattern: &str) -> bool {
    let text = text.to_lowercase();
    pattern.to_lowercase().split('|').any(|words| text.contains(words))
}
