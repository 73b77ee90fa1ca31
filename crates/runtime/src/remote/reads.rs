//! What a handler in another process reads with its wake's token. Each read is the one that a Rust handler makes.

use antiphon_protocol::remote::{Read, ReadResult, RevealedSecret};
use serde_json::{Value, json};

use crate::{Address, Ctx, Error, ErrorKind, ExposeSecret, Failure, File, Outcome, Runtime, ToolSpec};

impl Runtime {
    /// A file that the wake with this [token](Ctx::wake_token) may read.
    pub async fn file_for_wake(&self, token: &str, id: &str) -> Result<File, Error> {
        self.rejoin(token).await?.file(id).await.map_err(refusal)
    }

    /// Reads as the wake with this [token](Ctx::wake_token) would.
    pub async fn read_for_wake(&self, token: &str, read: Read) -> Result<ReadResult, Error> {
        Ok(ReadResult { value: answer(&self.rejoin(token).await?, read).await.map_err(refusal)? })
    }
}

impl Ctx {
    /// Stops the child with this id and its descendants, at once. Unlike [`Runtime::stop_task`], it works in a room.
    pub async fn stop_task(&self, id: &str) -> Outcome {
        let entity = self.runtime().store().read(self.entity_id(), Vec::new()).await?.entity;
        Ok(self.runtime().stop_child(self.principal(), &entity, id).await?)
    }

    /// Does what an agent with no handler would: it offers its commands, or says how an allowed tool call went.
    pub async fn reply_by_default(&self) -> Outcome {
        crate::tools::report(self);
        crate::commands::offer_all(self).await
    }
}

async fn answer(ctx: &Ctx, read: Read) -> Outcome<Value> {
    let (runtime, who) = (ctx.runtime(), ctx.principal());
    Ok(match read {
        Read::Secret(wanted) => {
            let secret = ctx.secret(wanted).await?;
            json!(
                secret
                    .as_ref()
                    .map(|it| RevealedSecret { value: it.value.expose_secret(), origin: it.origin.as_deref() })
            )
        }
        Read::SecretRequests => json!(ctx.secret_requests().await?),
        Read::Mask { value } => ctx.mask_json(value).await?,
        Read::State { key } => ctx.state(&key).await?.unwrap_or_default(),
        Read::History { turns } => json!(ctx.history(turns).await?),
        Read::Question { key } => json!(ctx.question(&key).await?),
        Read::Task { child } => json!(runtime.child_task(ctx.entity_id(), &child.parse::<Address>()?.id).await?),
        Read::Schedules => {
            let (mut all, own_type) = (ctx.schedules().await?, format!("{}/", ctx.address().kind));
            if !ctx.is_trusted() {
                all.retain(|it| it.entity.starts_with(&own_type));
            }
            json!(all)
        }
        Read::Commands => json!(ctx.slash_commands().list().await?),
        Read::Tools => ctx.tools().await?.iter().map(|tool| describe(tool.spec())).collect(),
        Read::Context => json!(ctx.pinned_context().await?),
        Read::Transcript => {
            let transcript = ctx.transcript::<Value>().await?;
            json!({ "entries": transcript.entries, "unseen": transcript.unseen })
        }
        Read::Memories => {
            ctx.check_memory_access()?;
            json!(runtime.memories(who).await?.memories)
        }
    })
}

fn describe(ToolSpec { name, description, parameters, needs_permission, .. }: &ToolSpec) -> Value {
    json!({ "name": name, "description": description, "parameters": parameters, "withoutPermission": !needs_permission })
}

fn refusal(failure: Failure) -> Error {
    failure.downcast().map_or_else(|other| Error::new(ErrorKind::Internal, "internal", other.to_string()), |it| *it)
}
