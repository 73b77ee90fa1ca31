//! Standing grants: one person lets one agent use one tool without asking.

use antiphon_protocol::people::Principal;
use antiphon_protocol::widgets::{ToolGrant, ToolGrantList};
use antiphon_store::{PutRecord, RecordFilter, Write};
use serde::{Deserialize, Serialize};

use super::Tool;
use crate::records::{Space, digest};
use crate::{Error, Runtime};

/// Keyed by `GRANT:PERSON`, and tagged with the person.
pub(crate) const GRANTS: Space<Granted> = Space::new("tool_grants");

#[derive(Serialize, Deserialize)]
pub(crate) struct Granted {
    #[serde(flatten)]
    grant: ToolGrant,
    /// The tool's [source](Tool::source) at the time.
    source: String,
}

fn grant_id(agent: &str, tool: &str) -> String {
    format!("{:.32}", digest(&format!("{agent}/{tool}")))
}

fn record_key(id: &str, who: &Principal) -> String {
    format!("{id}:{}", who.id)
}

impl Runtime {
    /// The caller's standing grants.
    pub async fn tool_grants(&self, who: &Principal) -> Result<ToolGrantList, Error> {
        let stored = GRANTS.list(self.store(), RecordFilter { tag: Some(who.id.clone()), last: None }).await?;
        let mut grants: Vec<ToolGrant> = stored.into_iter().map(|stored| stored.value.grant).collect();
        grants.sort_by(|a, b| (&a.agent, &a.tool).cmp(&(&b.agent, &b.tool)));
        Ok(ToolGrantList { grants })
    }

    /// Revokes one of the caller's grants, so that the tool asks again.
    pub async fn revoke_tool_grant(&self, who: &Principal, id: &str) -> Result<(), Error> {
        let stored = GRANTS.get(self.store(), &record_key(id, who)).await?.filter(|stored| stored.value.grant.id == id);
        let key = stored.ok_or_else(|| Error::not_found("such grant"))?.key;
        self.commit_records(Vec::new(), vec![GRANTS.delete(key)]).await
    }

    pub(super) async fn is_granted(&self, who: &Principal, agent: &str, tool: &dyn Tool) -> Result<bool, Error> {
        let stored = GRANTS.get(self.store(), &record_key(&grant_id(agent, &tool.spec().name), who)).await?;
        Ok(stored.is_some_and(|stored| stored.value.source == tool.source()))
    }

    pub(super) async fn grant_tool(&self, who: &Principal, agent: &str, tool: &dyn Tool) -> Result<(), Error> {
        let (source, tool) = (tool.source(), tool.spec().name.as_str());
        let grant =
            ToolGrant { id: grant_id(agent, tool), agent: agent.into(), tool: tool.into(), created_at: self.millis() };
        let record = PutRecord {
            tag: Some(who.id.clone()),
            ..GRANTS.put(record_key(&grant.id, who), &Granted { grant, source })?
        };
        self.commit_records(Vec::new(), vec![Write::PutRecord(record)]).await
    }

    /// Tells the person whose grant has this record key that their list has changed.
    pub(crate) fn grant_changed(&self, key: &str) {
        if let Some((_, person)) = key.split_once(':') {
            self.0.hub.changed(Some(person), "grants");
        }
    }
}
