//! What a handler is asked while someone types: an argument's values, and what an `@` could mean.

use antiphon_protocol::composer::ComposerNode;
use antiphon_protocol::plugins::Completions;
use antiphon_protocol::references::{Reference, ReferenceList};
use antiphon_protocol::remote::{Cause, CompletionRequest};
use antiphon_protocol::widgets::Pick;
use antiphon_protocol::{Problem, read_as};
use antiphon_runtime::{Completing, ContextGate, Ctx, Outcome, Resolver, Runtime};
use async_trait::async_trait;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Handler;
use super::delivery::Repeat;

impl Handler {
    pub(super) async fn complete(self, (command, argument): (String, String), asked: Completing) -> Outcome<Vec<Pick>> {
        let Completing { runtime, principal, address, prefix } = asked;
        let address = address.map(String::from);
        let request = CompletionRequest::Complete { command, argument, prefix, principal, address };
        Ok(self.ask_once::<Completions>(&runtime, &request).await?.map(|it| it.options).unwrap_or_default())
    }

    /// It is tried once, since the next keystroke asks again.
    async fn ask_once<T: DeserializeOwned>(
        &self,
        runtime: &Runtime,
        request: &CompletionRequest,
    ) -> Outcome<Option<T>> {
        let id = format!("msg_{:016x}{:016x}", getrandom::u64()?, getrandom::u64()?);
        let json = self.post(runtime, &id, serde_json::to_vec(request)?).await?.whole().await?;
        let read = || read_as(&super::response::parse(&json).map_err(|why| Problem::new("", why.to_string()))?);
        Ok((!json.is_empty()).then(read).transpose().map_err(|problem| self.refusal(&problem))?)
    }
}

#[async_trait]
impl Resolver for Handler {
    /// The handler is told who asks, and decides.
    fn gate(&self) -> ContextGate {
        ContextGate::default()
    }

    async fn search(&self, asked: &Completing) -> Outcome<Vec<Reference>> {
        let (prefix, principal) = (asked.prefix.clone(), asked.principal.clone());
        let request = CompletionRequest::Search { prefix, principal, address: asked.address.clone().map(String::from) };
        let found = self.ask_once::<ReferenceList>(&asked.runtime, &request).await?.unwrap_or_default().references;
        match found.iter().find(|it| !self.reads(&it.kind)) {
            Some(it) => Err(format!("{} did not register {:.80?} under `references`.", self.name, it.kind).into()),
            None => Ok(found),
        }
    }

    fn reads(&self, kind: &str) -> bool {
        self.registration.references.iter().any(|known| known == kind)
    }

    async fn read(&self, ctx: &Ctx, node: &ComposerNode) -> Outcome<String> {
        match self.run(ctx, Cause::Reference { node: node.clone() }, Repeat::Safe).await? {
            Value::Null => Err("The handler gave no `result` for it.".into()),
            Value::String(text) => Ok(text),
            other => Ok(other.to_string()),
        }
    }
}
