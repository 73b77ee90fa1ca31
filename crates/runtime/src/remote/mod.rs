//! Entity types whose handlers are in other processes: their stored registrations, and keeping them served.
//!
//! - The record is the truth. A notice makes each process read it again, and so does each use of the type, so a
//!   process that has not heard yet serves it all the same. Other entity types pay nothing for this.
//! - How a registration becomes an [`Agent`] is the embedding program's business, since that takes HTTP.

mod reads;
mod trust;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use antiphon_protocol::people::{Principal, Role};
use antiphon_protocol::remote::{Registered, Registration, RemoteType, SigningKey};
use antiphon_protocol::secrets::origin_of;
use antiphon_store::{RecordFilter, Write};
use parking_lot::Mutex;

use crate::error::retry_races;
use crate::people::OWNER;
use crate::records::Space;
use crate::{Agent, Builder, Error, ErrorKind, ExposeSecret, Holder, Runtime, Secret, address};

const TYPES: Space<RemoteType> = Space::new("remote_types");

const RETRY_AFTER: Duration = Duration::from_secs(1);

type Maker = Box<dyn Fn(&str, Registration) -> Agent + Send + Sync>;

#[derive(Default)]
pub(crate) struct Remotes {
    maker: Option<Maker>,
    /// The version of the record behind each type that this process serves.
    served: Mutex<HashMap<String, i64>>,
    /// Held from reading a record until it is served, so that an older one never replaces a newer.
    changing: tokio::sync::Mutex<()>,
}

impl Builder {
    /// Serves the entity types that admins register, each as the agent that `maker` gives.
    ///
    /// Call it after any [`on_start`](Self::on_start) that sets agents, so that theirs keep their names.
    pub fn remote_agents(mut self, maker: impl Fn(&str, Registration) -> Agent + Send + Sync + 'static) -> Self {
        self.remotes.maker = Some(Box::new(maker));
        self.on_start(async |runtime| runtime.catch_up_with_all().await)
    }
}

fn secret_name(name: &str) -> String {
    format!("entity-type/{name}")
}

fn check_admin(who: &Principal) -> Result<(), Error> {
    if who.role < Role::Admin {
        return Err(Error::forbidden("Only the owner and admins can manage registered entity types."));
    }
    Ok(())
}

/// The owner's handlers are trusted with what an admin's are not, so an admin must not get their conversations.
fn check_may_change(who: &Principal, stored: &RemoteType) -> Result<(), Error> {
    if stored.registered_by == OWNER && who.role < Role::Owner {
        return Err(Error::forbidden(format!("The owner registered {}, so only they can change it.", stored.name)));
    }
    Ok(())
}

/// The vault lets only the owner change the installation's secrets. This one is any admin's to change, in their name.
fn as_keeper(who: &Principal) -> Principal {
    Principal { role: Role::Owner, ..who.clone() }
}

fn unregistered(name: &str) -> Error {
    Error::not_found(format_args!("registered entity type {name:.128?}"))
}

impl Runtime {
    /// Registers an entity type, or replaces its registration. Repeating it changes nothing.
    pub async fn register_type(&self, who: &Principal, name: &str, mut new: Registration) -> Result<Registered, Error> {
        check_admin(who)?;
        address::check_part("An entity type's name", name)?;
        if (new.plugins || new.skills) && who.role != Role::Owner {
            return Err(Error::forbidden("Only the owner can give an entity type the plugins' tools or the skills."));
        }
        new.check(self.limits())?;
        let given = new.secret.take();
        given.as_deref().map(str::parse::<SigningKey>).transpose()?;
        self.screen_text(who, "/url", &new.url, false).await?;
        if self.agent(name).is_ok_and(|agent| !agent.is_remote()) {
            let message = format!("This server has an agent of its own called {name}. Choose another name.");
            return Err(Error::new(ErrorKind::Conflict, "already_exists", message));
        }
        let new = RemoteType { name: name.to_owned(), registered_by: who.id.clone(), registration: new };
        self.remote_agent(new.clone())?.checked(self.limits())?;
        let registered = retry_races!(self.store_type(who, &new, given.as_deref().map(str::trim)).await)?;
        self.catch_up(name).await.map(|()| registered)
    }

    async fn store_type(&self, who: &Principal, new: &RemoteType, given: Option<&str>) -> Result<Registered, Error> {
        let name = &new.name;
        let (stored, origin) = (TYPES.get(self.store(), name).await?, origin_of(&new.registration.url)?);
        match &stored {
            Some(stored) => check_may_change(who, &stored.value)?,
            // They may be left from an agent of the owner's, and its state would go to the admin's handler.
            None if who.role < Role::Owner && self.store().others_have(name, &who.id).await? => {
                let why = format!("Other people have conversations with {name}, so only the owner can register it.");
                return Err(Error::forbidden(why));
            }
            None => {}
        }
        let kept = match self.reveal(&Holder::Installation, &secret_name(name)).await {
            Err(error) if error.kind() == ErrorKind::Unavailable => return Err(error),
            // Registering again is how a damaged one is replaced.
            kept => kept.ok().flatten().filter(|kept| kept.origin.as_ref() == Some(&origin)),
        };
        let made = (given.is_none() && kept.is_none()).then(|| {
            let mut random = [0; 32];
            getrandom::fill(&mut random).expect("the system has a source of randomness");
            SigningKey::secret_from(random)
        });
        let is_new = |secret: &&str| kept.as_ref().is_none_or(|kept| kept.value.expose_secret() != *secret);
        let mut writes = match given.or(made.as_deref()).filter(is_new) {
            Some(secret) => self.plan_secret(
                &Holder::Installation,
                &secret_name(name),
                secret.into(),
                Some(&origin),
                &as_keeper(who),
            )?,
            None if stored.as_ref().is_some_and(|stored| stored.value == *new) => {
                return Ok(Registered { changed: false, secret: None });
            }
            None => Vec::new(),
        };
        writes.push(Write::PutRecord(TYPES.put(name, new)?));
        self.commit_records(vec![TYPES.check(name, stored.map(|stored| stored.version))], writes).await?;
        Ok(Registered { changed: true, secret: made })
    }

    /// A registration, without its secret.
    pub async fn registered_type(&self, who: &Principal, name: &str) -> Result<RemoteType, Error> {
        check_admin(who)?;
        Ok(TYPES.get(self.store(), name).await?.ok_or_else(|| unregistered(name))?.value)
    }

    /// Erases a registration and its secret. Its conversations can still be read, and go on if it comes back.
    pub async fn unregister_type(&self, who: &Principal, name: &str) -> Result<(), Error> {
        check_may_change(who, &self.registered_type(who, name).await?)?;
        let mut writes = self.plan_secret_removal(&Holder::Installation, &secret_name(name), &as_keeper(who))?;
        writes.push(TYPES.delete(name));
        self.commit_records(Vec::new(), writes).await?;
        self.catch_up(name).await
    }

    /// The URL of a type's handler as it is now, and the secret that signs what is sent there.
    ///
    /// This is for the program that embeds the runtime, so it checks no role.
    pub async fn handler_of(&self, name: &str) -> Result<(String, Secret), Error> {
        let url = TYPES.get(self.store(), name).await?.ok_or_else(|| unregistered(name))?.value.registration.url;
        let secret = self.reveal(&Holder::Installation, &secret_name(name)).await?;
        let revoked = || Error::forbidden(format!("The signing secret of {name} was revoked. Register it again."));
        Ok((url, secret.ok_or_else(revoked)?))
    }

    fn remote_agent(&self, RemoteType { name, registered_by, registration }: RemoteType) -> Result<Agent, Error> {
        let maker = self.0.remotes.maker.as_ref();
        let mut agent =
            maker.ok_or_else(|| Error::forbidden("This server takes no remote handlers."))?(&name, registration);
        agent.registered_by = Some(registered_by);
        Ok(agent)
    }

    /// Serves this entity type as it is registered now. It reads nothing for an agent of this process's own.
    pub(crate) async fn catch_up(&self, name: &str) -> Result<(), Error> {
        let remotes = &self.0.remotes;
        let is_own = self.agent(name).is_ok_and(|agent| !agent.is_remote());
        if is_own || remotes.maker.is_none() || address::check_part("", name).is_err() {
            return Ok(());
        }
        let served = || remotes.served.lock().get(name).copied();
        if self.store().record(TYPES.name, name).await?.map(|record| record.version) == served() {
            return Ok(());
        }
        let _changing = remotes.changing.lock().await;
        let stored = TYPES.get(self.store(), name).await?;
        let version = stored.as_ref().map(|stored| stored.version);
        if version == served() {
            return Ok(());
        }
        let agent = stored.map(|stored| self.remote_agent(stored.value)).transpose()?;
        if let Err(refusal) = self.set_agents(&format!("remote/{name}"), agent.into_iter().collect()) {
            tracing::warn!("the registered entity type {name} cannot be served: {refusal}");
        }
        match version {
            Some(version) => remotes.served.lock().insert(name.to_owned(), version),
            None => remotes.served.lock().remove(name),
        };
        Ok(())
    }

    /// Serves exactly the entity types that are registered now.
    pub async fn catch_up_with_all(&self) -> Result<(), Error> {
        let mut served = self.0.remotes.served.lock().clone();
        for record in self.store().records(TYPES.name, RecordFilter { tag: None, last: None }).await? {
            if served.remove(&record.key) != Some(record.version) {
                self.catch_up(&record.key).await?;
            }
        }
        for gone in served.keys() {
            self.catch_up(gone).await?;
        }
        Ok(())
    }

    /// Hears that a record of this space changed, or with `None` that any may have.
    pub(crate) fn remotes_hear(&self, space: Option<&str>) {
        if space.is_some_and(|space| space != TYPES.name) {
            return;
        }
        let weak = Arc::downgrade(&self.0);
        self.0.tasks.spawn(async move {
            while let Some(runtime) = weak.upgrade().map(Runtime)
                && let Err(error) = runtime.catch_up_with_all().await
                && !runtime.is_closing()
            {
                tracing::warn!("could not read the registered entity types: {error}");
                if error.kind() != ErrorKind::Unavailable {
                    break;
                }
                drop(runtime);
                tokio::time::sleep(RETRY_AFTER).await;
            }
        });
    }
}
