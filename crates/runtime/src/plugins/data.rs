//! For a plugin whose settings do not fit a flat form: records of its own, and actions for its own card.

use antiphon_protocol::people::Principal;
use antiphon_store::Write;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::watch;

use crate::error::retry_races;
use crate::records::Space;
use crate::{Error, Holder, Runtime, SecretString};

pub(super) const PLUGIN_DATA: Space<Value> = Space::new("plugin_data");

/// The changes to the installation's secrets that land together with a record.
#[derive(Default)]
pub struct SecretChanges(Vec<(String, Option<SecretString>, Option<String>)>);

impl SecretChanges {
    /// Stores a secret. `origin` is any URL of the only origin that it may be sent to.
    pub fn store(&mut self, name: String, value: SecretString, origin: Option<&str>) {
        self.0.push((name, Some(value), origin.map(str::to_owned)));
    }

    /// Erases a secret.
    pub fn erase(&mut self, name: String) {
        self.0.push((name, None, None));
    }
}

/// Apart from [`plugin_action`](Self::plugin_action), these are for plugins' own code, so they check no role.
impl Runtime {
    /// Runs one of a plugin's [actions](super::Plugin::act). For the owner only.
    pub async fn plugin_action(&self, who: &Principal, id: &str, action: &str, input: Value) -> Result<Value, Error> {
        self.owned_state(who, id)?.entry.plugin.act(self, who, action, input).await
    }

    /// The record with this key, which should start with the plugin's id. A missing one reads as the default.
    pub async fn plugin_data<T: DeserializeOwned + Default>(&self, key: &str) -> Result<T, Error> {
        Ok(self.read_plugin_data(key).await?.0)
    }

    /// Changes a record and secrets in one commit, and erases a record that is left as the default.
    ///
    /// `change` runs again if another change lands first.
    pub async fn change_plugin_data<T: Serialize + DeserializeOwned + Default + PartialEq>(
        &self,
        by: &Principal,
        key: &str,
        change: impl Fn(&mut T, &mut SecretChanges) -> Result<(), Error>,
    ) -> Result<(), Error> {
        retry_races!({
            let ((mut value, version), mut secrets) =
                (self.read_plugin_data::<T>(key).await?, SecretChanges::default());
            change(&mut value, &mut secrets)?;
            let mut writes = vec![match value == T::default() {
                true => PLUGIN_DATA.delete(key),
                false => Write::PutRecord(PLUGIN_DATA.put(key, &serde_json::to_value(&value)?)?),
            }];
            for (name, secret, origin) in secrets.0 {
                writes.extend(match secret {
                    Some(secret) => self.plan_secret(&Holder::Installation, &name, secret, origin.as_deref(), by)?,
                    None => self.plan_secret_removal(&Holder::Installation, &name, by)?,
                });
            }
            self.commit_records(vec![PLUGIN_DATA.check(key, version)], writes).await
        })
    }

    /// Changes whenever any process writes such a record, or any secret.
    pub fn plugin_data_changes(&self) -> watch::Receiver<()> {
        self.0.plugins.data_changes.subscribe()
    }

    async fn read_plugin_data<T: DeserializeOwned + Default>(&self, key: &str) -> Result<(T, Option<i64>), Error> {
        Ok(match PLUGIN_DATA.get(self.store(), key).await? {
            Some(stored) => (serde_json::from_value(stored.value)?, Some(stored.version)),
            None => (T::default(), None),
        })
    }
}
