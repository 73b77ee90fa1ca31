//! Secret parameters in the vault.

use antiphon_protocol::people::Principal;
use antiphon_store::Write;

use super::settings::{Origins, Saved};
use crate::{Error, ExposeSecret, Holder, Runtime};

/// Starts the vault's name for every secret parameter.
pub(super) const SECRET_PREFIX: &str = "plugin/";

fn vault_name(plugin: &str, parameter: &str) -> String {
    format!("{SECRET_PREFIX}{plugin}/{parameter}")
}

fn first(origins: &Origins) -> Option<&str> {
    origins.first()?.as_deref()
}

impl Runtime {
    /// The writes that store a secret parameter as `saved` has bound it, or with `None` erase it.
    pub(super) fn plan_parameter(
        &self,
        who: &Principal,
        (plugin, parameter): (&str, &str),
        secret: Option<String>,
        saved: &Saved,
    ) -> Result<Vec<Write>, Error> {
        let name = vault_name(plugin, parameter);
        let Some(secret) = secret else { return self.plan_secret_removal(&Holder::Installation, &name, who) };
        let origin = saved.secrets.get(parameter).and_then(first);
        self.plan_secret(&Holder::Installation, &name, secret.into(), origin, who)
    }

    /// A saved secret's plain text. A damaged one counts as missing, so that the owner can enter it again.
    pub(super) async fn reveal_parameter(
        &self,
        plugin: &str,
        parameter: &str,
        origins: &Origins,
    ) -> Result<Option<String>, Error> {
        match self.reveal(&Holder::Installation, &vault_name(plugin, parameter)).await {
            Ok(secret) => {
                let secret = secret.filter(|secret| secret.origin.as_deref() == first(origins));
                Ok(secret.map(|secret| secret.value.expose_secret().to_owned()))
            }
            Err(error) if error.code() == "storage_unavailable" => Err(error),
            Err(error) => {
                self.check_key().await?;
                tracing::warn!(%error, "{parameter} of the plugin {plugin} cannot be used");
                Ok(None)
            }
        }
    }
}
