//! Stores secrets encrypted, and gives them back.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use antiphon_protocol::Millis;
use antiphon_protocol::people::Principal;
use antiphon_protocol::secrets::{AuditAction, Holder, check_name, origin_of};
use antiphon_store::{PutRecord, RecordFilter, Store, Write};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::dispatch::Dispatchers;
use super::key::{Sealed, SecretKey, unusable};
use super::rotation::{self, KeySource};
use super::scan::Scanner;
use super::tokens::{Renewal, TokenClient};
use crate::cache::ReadCache;
use crate::records::{Space, Stored, random_hex};
use crate::{Builder, Error, ErrorKind, Runtime};

const MAX_VALUE_BYTES: usize = 16 << 10;

pub(crate) const SECRETS_SPACE: &str = "secrets";
pub(super) const SECRETS: Space<Kept> = Space::new(SECRETS_SPACE);

/// A secret as it is stored.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Kept {
    /// New each time a person enters a value, so that a grant never outlives the value that it was for.
    pub(super) id: String,
    pub(super) holder: Holder,
    pub(super) name: String,
    pub(super) origin: Option<String>,
    pub(super) value: Sealed,
    pub(super) updated_at: Millis,
    /// The address of the entity that asked for it, which can read it even as a child.
    pub(super) asked_in: Option<String>,
    /// Set when the value is an OAuth access token.
    pub(super) renewal: Option<Renewal>,
}

/// A secret, decrypted. `Debug` does not show its value.
#[derive(Clone, Debug)]
pub struct Secret {
    /// The value.
    pub value: SecretString,
    /// The only origin that it may be sent to, such as `https://api.example.com`.
    pub origin: Option<String>,
}

impl Secret {
    /// The value, to be sent to `url`. It is refused if the secret is bound to another origin.
    ///
    /// The request must not follow redirects.
    pub fn expose_to(&self, url: &str) -> Result<&str, Error> {
        let asked = origin_of(url)?;
        match &self.origin {
            Some(bound) if *bound != asked => {
                let message = format!("This secret is for {bound}. Enter it again to use it with {asked}.");
                Err(Error::new(ErrorKind::Forbidden, "wrong_origin", message))
            }
            _ => Ok(self.value.expose_secret()),
        }
    }
}

/// What the builder was told about secrets.
#[derive(Default)]
pub(crate) struct Setup {
    key: Option<SecretKey>,
    key_file: Option<PathBuf>,
    pub(super) token_client: Option<Arc<dyn TokenClient>>,
    pub(super) dispatchers: Dispatchers,
}

impl Builder {
    /// Encrypts secrets with this key. Without a key or a key file, none can be stored.
    pub fn secret_key(mut self, key: SecretKey) -> Self {
        self.secrets.key = Some(key);
        self
    }

    /// Encrypts secrets with the key in this file, which is made if no stored secret needs an earlier one.
    pub fn secret_key_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.secrets.key_file = Some(path.into());
        self
    }
}

pub(crate) struct Vault {
    key: Option<SecretKey>,
    /// Whether the installation has moved to a key that this process lacks.
    pub(crate) is_outdated: AtomicBool,
    pub(super) token_client: Option<Arc<dyn TokenClient>>,
    pub(super) dispatchers: Dispatchers,
    pub(super) scanners: ReadCache<Holder, Scanner>,
}

impl Vault {
    /// Refuses a key that is not the installation's.
    pub(crate) async fn open(setup: Setup, store: &dyn Store) -> Result<Self, Error> {
        let source = setup.key.map(KeySource::Given).or(setup.key_file.map(KeySource::File));
        let key = rotation::join(store, source.as_ref()).await?;
        Ok(Self {
            key,
            is_outdated: false.into(),
            token_client: setup.token_client,
            dispatchers: setup.dispatchers,
            scanners: ReadCache::new(),
        })
    }

    pub(super) fn key(&self) -> Result<&SecretKey, Error> {
        self.key.as_ref().ok_or_else(|| unusable("This server cannot store secrets, because it has no secret key."))
    }

    pub(super) fn unseal(&self, context: &str, sealed: &Sealed) -> Result<SecretString, Error> {
        let damaged = || unusable("A stored secret is damaged, or was stored with another key. Enter it again.");
        self.key()?.open(context, sealed).ok_or_else(damaged)
    }

    pub(super) fn reveal(&self, kept: &Kept) -> Result<Secret, Error> {
        Ok(Secret { value: self.unseal(&kept.sealing_context(), &kept.value)?, origin: kept.origin.clone() })
    }
}

impl Runtime {
    /// The writes that store a secret, in place of any of that name. `origin` is any URL of the only origin that it
    /// may be sent to.
    pub(crate) fn plan_secret(
        &self,
        holder: &Holder,
        name: &str,
        value: SecretString,
        origin: Option<&str>,
        by: &Principal,
    ) -> Result<Vec<Write>, Error> {
        check_manager(holder, by)?;
        let kept = self.keep(holder, name, &value, origin)?;
        Ok(vec![kept.put()?, self.plan_audit(AuditAction::Stored, (holder, name), Some(by.into()), None)?])
    }

    /// The writes that erase a secret.
    pub(crate) fn plan_secret_removal(&self, holder: &Holder, name: &str, by: &Principal) -> Result<Vec<Write>, Error> {
        check_manager(holder, by)?;
        let audit = self.plan_audit(AuditAction::Revoked, (holder, name), Some(by.into()), None)?;
        Ok(vec![SECRETS.delete(record_key(holder, name)), audit])
    }

    /// A stored secret, renewed first if it is an OAuth token that is about to expire.
    ///
    /// This is for the program that embeds the runtime, so it checks no role and leaves no audit entry.
    pub async fn reveal(&self, holder: &Holder, name: &str) -> Result<Option<Secret>, Error> {
        self.current(holder, name).await?.map(|kept| self.0.vault.reveal(&kept)).transpose()
    }

    pub(super) async fn kept(&self, holder: &Holder, name: &str) -> Result<Option<Stored<Kept>>, Error> {
        SECRETS.get(self.store(), &record_key(holder, name)).await
    }

    /// Checks and seals a value.
    pub(super) fn keep(
        &self,
        holder: &Holder,
        name: &str,
        value: &SecretString,
        origin: Option<&str>,
    ) -> Result<Kept, Error> {
        check_name(name)?;
        // Copying a key often takes a space or a line break along.
        let value = value.expose_secret().trim();
        if !(1..=MAX_VALUE_BYTES).contains(&value.len()) {
            return Err(Error::invalid_at("/value", format!("A secret has 1 to {MAX_VALUE_BYTES} bytes.")));
        }
        let origin = origin.map(origin_of).transpose()?;
        let value = self.0.vault.key()?.seal(&sealing_context(holder, name, origin.as_deref()), &value.into());
        let (id, holder, name) = (random_hex::<8>(), holder.clone(), name.to_owned());
        Ok(Kept { id, holder, name, origin, value, updated_at: self.millis(), asked_in: None, renewal: None })
    }
}

impl Kept {
    pub(super) fn key(&self) -> String {
        record_key(&self.holder, &self.name)
    }

    pub(super) fn sealing_context(&self) -> String {
        sealing_context(&self.holder, &self.name, self.origin.as_deref())
    }

    /// Each of its sealed values, with its context.
    pub(super) fn sealed(&mut self) -> Vec<(String, &mut Sealed)> {
        let context = self.sealing_context();
        let refresh = self.renewal.as_mut().and_then(|renewal| renewal.sealed(&context));
        refresh.into_iter().chain([(context, &mut self.value)]).collect()
    }

    pub(super) fn is_being_renewed(&self, now: Millis) -> bool {
        self.renewal.as_ref().is_some_and(|renewal| renewal.is_claimed(now))
    }

    pub(super) fn put(&self) -> Result<Write, Error> {
        let record = SECRETS.put(self.key(), self)?;
        Ok(Write::PutRecord(PutRecord { tag: Some(holder_tag(&self.holder)), ..record }))
    }
}

/// The tag of every record that is this holder's.
pub(super) fn holder_tag(holder: &Holder) -> String {
    match holder {
        Holder::Installation => "installation".to_owned(),
        Holder::Person(id) => format!("person:{id}"),
    }
}

/// The holder of the record with this key.
pub(super) fn holder_of_key(key: &str) -> Holder {
    let person = key.rsplit_once('\n').and_then(|(tag, _)| tag.strip_prefix("person:"));
    person.map_or(Holder::Installation, |id| Holder::Person(id.to_owned()))
}

/// The filter for all of a holder's records in a space.
pub(super) fn all_of(holder: &Holder) -> RecordFilter {
    RecordFilter { tag: Some(holder_tag(holder)), last: None }
}

/// The installation, or else this person.
pub(super) fn holder(installation: bool, person: &str) -> Holder {
    if installation { Holder::Installation } else { Holder::Person(person.to_owned()) }
}

/// The holders whose secrets this person manages.
pub(super) fn holders_of(who: &Principal) -> impl Iterator<Item = Holder> {
    [false, true].into_iter().map(|installation| holder(installation, &who.id)).filter(|it| it.managed_by(who))
}

/// A name has no line break, so no two secrets share a key.
pub(super) fn record_key(holder: &Holder, name: &str) -> String {
    format!("{}\n{name}", holder_tag(holder))
}

/// A sealed value that is moved to another holder, name or origin no longer opens.
fn sealing_context(holder: &Holder, name: &str, origin: Option<&str>) -> String {
    json!([holder_tag(holder), name, origin]).to_string()
}

pub(super) fn check_manager(holder: &Holder, who: &Principal) -> Result<(), Error> {
    if !holder.managed_by(who) {
        return Err(Error::forbidden("That secret is not yours to manage."));
    }
    Ok(())
}
