//! Resolvers, which complete `@` and say what a reference points to.

use std::sync::Arc;
use std::time::Duration;

use antiphon_protocol::composer::ComposerNode;
use antiphon_protocol::people::{Principal, Role};
use antiphon_protocol::references::{Reference, ReferenceList};
use async_trait::async_trait;
use futures_util::future::join_all;

use crate::{Address, Agent, Channel, Completing, ContextGate, Ctx, Error, ErrorKind, Outcome, Runtime};

const MAX_REFERENCES: usize = 50;
/// No path is longer.
const MAX_QUERY_BYTES: usize = 4096;
const TIMEOUT: Duration = Duration::from_secs(20);

/// Completes `@` in the composer, and tells a model what was picked.
#[async_trait]
pub trait Resolver: Send + Sync + 'static {
    /// Whom it serves, by role and channel. By default the owner alone, and never in a group.
    fn gate(&self) -> ContextGate {
        ContextGate::default().role(Role::Owner).channel(Channel::Private)
    }

    /// What matches the text after the `@`, best first. It is asked at each keystroke.
    async fn search(&self, asked: &Completing) -> Outcome<Vec<Reference>>;

    /// Whether it reads nodes of this kind.
    fn reads(&self, kind: &str) -> bool;

    /// What a node points to, as text for a model. An error's text goes to the person and the model.
    ///
    /// Anyone can make a node by hand, so this must refuse whatever [`search`](Self::search) would not offer.
    async fn read(&self, ctx: &Ctx, node: &ComposerNode) -> Outcome<String>;
}

impl Agent {
    /// Adds a resolver for `@`. Its references come before those of plugins.
    pub fn resolver(mut self, resolver: impl Resolver) -> Self {
        self.resolvers.push(Arc::new(resolver));
        self
    }
}

impl Ctx {
    /// The resolvers that serve the principal here.
    pub fn resolvers(&self) -> Vec<Arc<dyn Resolver>> {
        let agent = self.runtime().agent(&self.address().kind);
        agent.map(|agent| self.runtime().resolvers(&agent, self.principal(), self.channel())).unwrap_or_default()
    }
}

impl Runtime {
    /// What `@query` could mean in a conversation, which need not exist yet.
    pub async fn references(&self, who: &Principal, address: &Address, query: String) -> Result<ReferenceList, Error> {
        self.catch_up(&address.kind).await?;
        let agent = self.usable_agent(who, &address.kind)?;
        if query.len() > MAX_QUERY_BYTES {
            let message = format!("`query` has at most {MAX_QUERY_BYTES} bytes.");
            return Err(Error::new(ErrorKind::Malformed, "malformed_query", message));
        }
        let (channel, address) = match self.reach(who, address).await {
            Ok(known) => (Channel::of(&known.entity, who), Some(address.clone())),
            Err(error) if error.kind() == ErrorKind::NotFound => (Channel::Private, None),
            Err(error) => return Err(error),
        };
        let asked = &Completing { runtime: self.clone(), principal: who.clone(), address, prefix: query };
        let search = |resolver: Arc<dyn Resolver>| async move {
            let found = tokio::time::timeout(TIMEOUT, resolver.search(asked)).await;
            found.unwrap_or_else(|late| Err(late.into())).unwrap_or_else(|failure| {
                tracing::warn!(error = %failure, "a resolver could not complete a reference");
                Vec::new()
            })
        };
        let found = join_all(self.resolvers(&agent, who, channel).into_iter().map(search)).await;
        let share = MAX_REFERENCES.div_ceil(found.iter().filter(|list| !list.is_empty()).count().max(1));
        Ok(ReferenceList { references: found.into_iter().flat_map(|list| list.into_iter().take(share)).collect() })
    }

    fn resolvers(&self, agent: &Agent, who: &Principal, channel: Channel) -> Vec<Arc<dyn Resolver>> {
        let mut resolvers = agent.resolvers.clone();
        if agent.takes_plugins {
            resolvers.extend(self.plugin_resolvers());
        }
        resolvers.retain(|resolver| resolver.gate().admits(who.role, channel, ""));
        resolvers
    }
}
