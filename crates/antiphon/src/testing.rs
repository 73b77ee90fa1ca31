//! Drives an agent in a test: in memory, with a clock that moves when told, and a scripted model.
//!
//! ```
//! use antiphon::prelude::*;
//! use antiphon::testing::{Bench, json};
//!
//! /// Time an egg
//! #[derive(Deserialize, JsonSchema)]
//! struct Boil {
//!     minutes: u8,
//! }
//!
//! # #[tokio::main] async fn main() -> Outcome {
//! let cook = Agent::new("cook")
//!     .command("boil", async |ctx, boil: Boil| {
//!         let done = ctx.now().timestamp() + std::time::Duration::from_mins(boil.minutes.into());
//!         ctx.schedule("egg", Timer::at(done));
//!         Ok(())
//!     })
//!     .on_wake(async |ctx| {
//!         if let Wake::Schedule(_) = ctx.wake() {
//!             ctx.reply("Ready.");
//!         }
//!         Ok(())
//!     });
//!
//! let mut bench = Bench::start(cook).await?;
//! assert_eq!(bench.say("/boil").await?.form().unwrap().fields[0].name, "minutes");
//! bench.submit(json!({ "minutes": 6 })).await?;
//! assert_eq!(bench.wait(std::time::Duration::from_mins(5)).await?.text(), "");
//! assert_eq!(bench.wait(std::time::Duration::from_mins(1)).await?.text(), "Ready.");
//! # Ok(()) }
//! ```

use std::time::Duration;

pub use antiphon_agent::scripted::{Script, ScriptedModel};
use antiphon_agent::{MODEL_PLUGIN, ModelPlugin, ModelVariables};
use antiphon_protocol::answer::Submission;
use antiphon_protocol::api::ProfilePatch;
use antiphon_protocol::people::Principal;
use antiphon_protocol::plugins::PluginPatch;
use antiphon_runtime::{Address, Agent, Error, ManualClock, Outcome, Runtime};
use antiphon_store::Sqlite;
use jiff::Timestamp;
use serde_json::Value;
pub use serde_json::json;

use crate::conversation::{Conversation, Replies};

/// Monday 4 January 2027, at noon UTC.
const START: Timestamp = Timestamp::constant(1_799_064_000, 0);

/// It can be known to all, since what it seals is never stored.
const SECRET_KEY: &str = "0000000000000000000000000000000000000000000000000000000000000000";

/// One conversation between the owner, who is in UTC, and an agent. Its data is in memory, and goes with it.
///
/// The [module](self) has an example.
pub struct Bench {
    conversation: Conversation,
    clock: ManualClock,
}

impl Bench {
    /// Starts the agent and a conversation with it. The clock stands at noon on Monday 4 January 2027.
    pub async fn start(agent: Agent) -> Outcome<Self> {
        let clock = ManualClock::new(START);
        let address = Address::new(agent.name(), "test");
        let builder =
            Runtime::builder().agent(agent).clock(clock.clone()).plugin(ModelPlugin::new(ModelVariables::default()));
        let runtime = builder.secret_key(SECRET_KEY.parse()?).start(Sqlite::in_memory()?).await?;
        let utc = ProfilePatch { time_zone: Some("UTC".into()), name: None };
        let owner = runtime.update_profile(&*runtime.owner().await?, &utc).await?;
        Ok(Self { conversation: Conversation::start(runtime, owner, address).await?, clock })
    }

    /// Gives the agent a model that says what the test scripts. It listens on a free loopback port.
    ///
    /// ```
    /// use antiphon::prelude::*;
    /// use antiphon::testing::{Bench, Script};
    ///
    /// # #[tokio::main] async fn main() -> Outcome {
    /// let host = Agent::new("host").on_wake(async |ctx| {
    ///     if ctx.input().is_some() {
    ///         Chat::new().instructions("You host a restaurant.").reply(&ctx).await?;
    ///     }
    ///     Ok(())
    /// });
    ///
    /// let mut bench = Bench::start(host).await?;
    /// let model = bench.script_model().await?;
    /// model.then(Script::text("We open at six."));
    /// assert_eq!(bench.say("When do you open?").await?.text(), "We open at six.");
    /// # Ok(()) }
    /// ```
    pub async fn script_model(&self) -> Outcome<ScriptedModel> {
        let model = ScriptedModel::start().await;
        let config = json!({ "provider": "openai", "baseUrl": model.url(), "model": "scripted" }).as_object().cloned();
        self.runtime()
            .update_plugin(self.owner(), MODEL_PLUGIN, PluginPatch { config, ..PluginPatch::default() })
            .await?;
        Ok(model)
    }

    /// Types a message, and gives the replies once nothing runs.
    pub async fn say(&mut self, source: &str) -> Result<Replies, Error> {
        self.conversation.say(source).await?;
        self.conversation.replies().await
    }

    /// Picks the option with this value in the latest question.
    pub async fn pick(&mut self, value: &str) -> Result<Replies, Error> {
        self.answer(Submission { value: Some(value.into()), ..Submission::default() }).await
    }

    /// Submits these values, by field name, to the latest question. A refusal lists the fields at fault.
    pub async fn submit(&mut self, values: Value) -> Result<Replies, Error> {
        self.answer(Submission { values: values.as_object().cloned(), ..Submission::default() }).await
    }

    async fn answer(&mut self, submission: Submission) -> Result<Replies, Error> {
        self.conversation.answer(submission).await?;
        self.conversation.replies().await
    }

    /// Moves the clock on, and gives the replies of the timers and deadlines that came due.
    pub async fn wait(&mut self, time: Duration) -> Result<Replies, Error> {
        self.clock.set(self.runtime().now() + time);
        self.runtime().fire_due().await?;
        self.conversation.replies().await
    }

    /// The runtime, for whatever else a test needs.
    pub fn runtime(&self) -> &Runtime {
        &self.conversation.runtime
    }

    /// Who the test acts as.
    pub fn owner(&self) -> &Principal {
        &self.conversation.who
    }

    /// The conversation's address.
    pub fn address(&self) -> &Address {
        &self.conversation.address
    }
}
