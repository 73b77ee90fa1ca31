//! Values that a command's author offers for an argument while it is typed.

use std::sync::Arc;
use std::time::Duration;

use antiphon_protocol::Problem;
use antiphon_protocol::command::{CommandSource, SlashCommand};
use antiphon_protocol::people::Principal;
use antiphon_protocol::plugins::Completions;
use antiphon_protocol::widgets::Pick;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Command;
use crate::collections::{COMMANDS, decode};
use crate::{Address, Error, ErrorKind, Outcome, Runtime};

/// Discord shows this many, and no popover needs more.
const MAX_COMPLETIONS: usize = 25;
/// Discord waits three seconds for them.
const TIMEOUT: Duration = Duration::from_millis(2500);

pub(super) type Completer = Arc<dyn Fn(Completing) -> BoxFuture<'static, Outcome<Vec<Pick>>> + Send + Sync>;

/// Which argument is being typed.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct CompletionQuery {
    /// The command's name, without its slash.
    pub command: String,
    /// The argument's name.
    pub argument: String,
    /// What has been typed of it.
    #[serde(default)]
    pub prefix: String,
}

/// What a completer is given. It runs outside any wake, so it only reads.
pub struct Completing {
    /// The runtime.
    pub runtime: Runtime,
    /// Who is typing.
    pub principal: Principal,
    /// Where they are typing, unless that conversation's first message is still to come.
    pub address: Option<Address>,
    /// What they have typed of the argument.
    pub prefix: String,
}

impl Command {
    /// Offers values for an argument while it is typed, best first. The person may still type another.
    pub fn complete<F>(mut self, argument: &str, completer: impl Fn(Completing) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Outcome<Vec<Pick>>> + Send + 'static,
    {
        self.code.completers.insert(argument.to_owned(), Arc::new(move |asked| completer(asked).boxed()));
        self.declaration = self.declaration.and_then(|mut command| {
            let missing = Problem::new("", format!("/{} has no argument {argument:?} to complete.", command.name));
            command.arguments.iter_mut().find(|it| it.field.name == argument).ok_or(missing)?.completes = true;
            Ok(command)
        });
        self
    }
}

impl Runtime {
    /// The values that a command's author offers for an argument, if any.
    pub async fn complete_argument(
        &self,
        who: &Principal,
        address: &Address,
        CompletionQuery { command, argument, prefix }: CompletionQuery,
    ) -> Result<Completions, Error> {
        self.catch_up(&address.kind).await?;
        let commands = self.commands_of(&*self.usable_agent(who, &address.kind)?);
        let (in_effect, address) = match self.reach(who, address).await {
            Ok(known) => {
                let row = self.row(known.entity.id, COMMANDS, &command).await?;
                (row.as_ref().map(decode::<SlashCommand>).transpose()?, Some(address.clone()))
            }
            Err(error) if error.kind() == ErrorKind::NotFound => (commands.get(&command).map(|it| it.0.clone()), None),
            Err(error) => return Err(error),
        };
        let in_effect = in_effect
            .filter(|found| found.role <= Some(who.role))
            .ok_or_else(|| Error::not_found(format_args!("command /{command:.80}")))?;
        let declared = commands.get(&command).filter(|_| in_effect.source == CommandSource::Static);
        let Some(completer) = declared.and_then(|(_, code)| code.completers.get(&argument)) else {
            return Ok(Completions::default());
        };
        let asked = Completing { runtime: self.clone(), principal: who.clone(), address, prefix };
        let offered = tokio::time::timeout(TIMEOUT, completer(asked)).await.unwrap_or_else(|late| Err(late.into()));
        let mut options = offered.map_err(|failure| {
            tracing::warn!(error = %failure, "could not complete {argument} of /{command}");
            Error::new(ErrorKind::Unavailable, "completion_failed", format!("/{command} could not offer values."))
        })?;
        options.truncate(MAX_COMPLETIONS);
        Ok(Completions { options })
    }
}
