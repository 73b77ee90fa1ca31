//! Which accounts on a platform stand for which people, and how the owner lets more in.

use std::sync::Arc;

use antiphon_protocol::Millis;
use antiphon_protocol::chat::Chat;
use antiphon_protocol::pairing::{
    Account, Group, PairedAccount, PairingCode, PairingDecision, PairingList, PairingRequest, Pairings,
};
use antiphon_protocol::people::{Principal, Role};
use antiphon_store::{PutRecord, RecordFilter, Write};
use serde::{Deserialize, Serialize};

use super::outbox::Subject;
use super::{Bridge, Changes};
use crate::credentials::{DAY, Kind};
use crate::error::retry_races;
use crate::people::{checked_name, person_put, require_owner};
use crate::records::{Space, Stored, digest, random_hex};
use crate::{Access, Error, OWNER, Runtime};

/// By platform and account, and tagged with the person.
pub(crate) const IDENTITIES: Space<Identity> = Space::new("surface_identities");
/// By platform and group, and tagged with the platform.
const ADMISSIONS: Space<Group> = Space::new("surface_admissions");
/// By platform and account, and tagged with the platform.
const REQUESTS: Space<Request> = Space::new("surface_requests");
/// By platform and account: how its last request ended.
const DECISIONS: Space<Decided> = Space::new("surface_decisions");
/// By platform and account: those that were unpaired or removed, which no admitted group lets back in.
const BARRED: Space<()> = Space::new("surface_barred");
/// By platform and the code's hash, and tagged with the person.
const CODES: Space<Code> = Space::new("surface_codes");
/// By platform, once its bot has connected.
const BOTS: Space<Bot> = Space::new("surface_bots");

/// The spaces that `/api/pairing` shows.
pub(super) const SPACES: [&str; 4] = [IDENTITIES.name, ADMISSIONS.name, REQUESTS.name, BOTS.name];

const CODE_LIFE: Millis = 30 * 60 * 1000;
const CODE_DIGITS: usize = 12;
const REQUEST_LIFE: Millis = 7 * DAY;
/// A stranger gets the notice at most this often in one chat.
const NOTICE_INTERVAL: Millis = 10 * 60 * 1000;
/// Past this many, a new request pushes out the oldest.
const MAX_REQUESTS: usize = 100;
/// While this many wait, the owner's own chat is not told of more.
const MAX_ANNOUNCED: usize = 10;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Identity {
    person: String,
    account: Account,
    through: Option<Group>,
}

#[derive(Serialize, Deserialize)]
struct Request {
    #[serde(flatten)]
    listed: PairingRequest,
    chat: Chat,
    denied: bool,
}

#[derive(Serialize, Deserialize)]
struct Code {
    person: String,
    until: Millis,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Bot {
    name: String,
    link: Option<String>,
}

/// What an account may do in a chat.
#[derive(Clone)]
pub enum Standing {
    /// Whatever its person may.
    Admitted(Arc<Principal>),
    /// It came in through a group, and this is its private chat: it may only answer what it is asked.
    Visiting(Arc<Principal>),
    /// Nothing.
    Stranger,
}

/// How a request ended.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decided {
    /// The owner let the account in.
    Approved,
    /// The owner admitted this group.
    Admitted(Group),
    /// The owner ignored it.
    Ignored,
    /// The account sent a pairing code.
    Paired,
}

/// The digits of a code, however it was spaced and cased.
fn code_digits(text: &str) -> Option<String> {
    let digits: String = text.chars().filter(|c| !c.is_whitespace() && *c != '-').take(CODE_DIGITS + 1).collect();
    (digits.len() == CODE_DIGITS && digits.chars().all(|c| c.is_ascii_hexdigit())).then(|| digits.to_ascii_uppercase())
}

fn new_member(account: &Account) -> Principal {
    let name = checked_name(&account.name.chars().take(100).collect::<String>()).unwrap_or_else(|_| account.id.clone());
    Principal::new(format!("person-{}", random_hex::<12>()), name, Role::Member)
}

impl Bridge {
    /// Says that the bot is connected, so that people can pair with it. `{code}` in `link` stands for a pairing code.
    pub async fn announce(&self, name: &str, link: Option<String>) -> Result<(), Error> {
        let bot = Bot { name: name.to_owned(), link };
        if BOTS.get(self.runtime.store(), &self.platform).await?.is_some_and(|stored| stored.value == bot) {
            return Ok(());
        }
        self.runtime.commit_records(Vec::new(), vec![Write::PutRecord(BOTS.put(&*self.platform, &bot)?)]).await
    }

    /// The one check for messages, commands and taps. Someone new in an admitted group becomes a member here.
    pub async fn standing(&self, account: &Account, chat: &Chat, groups: &[Group]) -> Result<Standing, Error> {
        let known = self.identity(&account.id).await?;
        if let Some((identity, person)) = &known
            && identity.through.is_none()
        {
            return Ok(Standing::Admitted(person.clone()));
        }
        let admitted = ADMISSIONS.tagged(self.runtime.store(), &self.platform).await?;
        let is_admitted = |group: &&Group| admitted.iter().any(|it| it.value.id == group.id);
        Ok(match (known, groups.iter().find(is_admitted).filter(|_| chat.room)) {
            (Some((_, person)), Some(_)) => Standing::Admitted(person),
            (Some((identity, person)), None) if !chat.room && identity.through.iter().any(|it| is_admitted(&it)) => {
                Standing::Visiting(person)
            }
            (None, Some(group)) if !self.is_barred(&account.id).await? => {
                let (person, key) = (new_member(account), self.key(&account.id));
                let stale = IDENTITIES.get(self.runtime.store(), &key).await?.map(|stored| stored.version);
                let writes = vec![person_put(&person)?, self.identity_put(account, &person.id, Some(group.clone()))?];
                self.runtime
                    .commit_records(vec![BARRED.check(&key, None), IDENTITIES.check(key, stale)], writes)
                    .await?;
                Standing::Admitted(Arc::new(person))
            }
            _ => Standing::Stranger,
        })
    }

    /// The person whose private chat this is.
    pub async fn person_in(&self, chat: &Chat) -> Result<Option<Arc<Principal>>, Error> {
        Ok(if chat.room { None } else { self.identity(&chat.id).await?.map(|(_, person)| person) })
    }

    /// If `text` is a current pairing code: has the changes spend it on this account, and gives its person.
    pub async fn pair(
        &self,
        account: &Account,
        text: &str,
        changes: &mut Changes,
    ) -> Result<Option<Arc<Principal>>, Error> {
        let Some(digits) = code_digits(text) else { return Ok(None) };
        let stored = CODES.get(self.runtime.store(), &self.key(&digest(&digits))).await?;
        let Some(code) = stored.filter(|code| self.runtime.is_current(Some(code.value.until))) else { return Ok(None) };
        let Some(person) = self.runtime.principal(&code.value.person).await? else { return Ok(None) };
        changes.checks.push(CODES.check(&code.key, Some(code.version)));
        changes.writes.extend([CODES.delete(code.key), self.identity_put(account, &person.id, None)?]);
        changes.writes.extend([REQUESTS.delete(self.key(&account.id)), BARRED.delete(self.key(&account.id))]);
        self.conclude(&account.id, &Decided::Paired, changes).await?;
        Ok(Some(person))
    }

    /// Whether `text` has the shape of a pairing code.
    pub fn looks_like_code(text: &str) -> bool {
        code_digits(text).is_some()
    }

    /// Has the changes ask the owner about a stranger, and says whether the stranger is due a notice.
    pub async fn request_pairing(
        &self,
        account: &Account,
        chat: &Chat,
        groups: &[Group],
        changes: &mut Changes,
    ) -> Result<bool, Error> {
        let (key, now) = (self.key(&account.id), self.runtime.millis());
        let earlier = self.stored_request(&account.id).await?.map(|stored| stored.value);
        if earlier
            .as_ref()
            .is_some_and(|it| it.denied || it.chat == *chat && it.listed.asked_at + NOTICE_INTERVAL > now)
        {
            return Ok(false);
        }
        let groups = match &earlier {
            // Admitting one would not let them in.
            _ if self.is_barred(&account.id).await? => Vec::new(),
            Some(earlier) if groups.is_empty() => earlier.listed.groups.clone(),
            _ => groups.to_vec(),
        };
        let waiting = self.requests().await?;
        changes
            .writes
            .extend(waiting.iter().skip(MAX_REQUESTS - 1).map(|it| REQUESTS.delete(self.key(&it.account.id))));
        let listed = PairingRequest { account: account.clone(), groups, asked_at: now };
        changes.writes.push(DECISIONS.delete(&key));
        changes.writes.push(self.request_put(key, &Request { listed, chat: chat.clone(), denied: false })?);
        if waiting.len() < MAX_ANNOUNCED {
            changes.writes.extend(self.tell_owner(&account.id).await?);
        }
        Ok(true)
    }

    /// An account's request, while it waits.
    pub async fn request(&self, account: &str) -> Result<Option<PairingRequest>, Error> {
        Ok(self.stored_request(account).await?.filter(|it| !it.value.denied).map(|it| it.value.listed))
    }

    /// How an account's last request ended, for a week.
    pub async fn decision(&self, account: &str) -> Result<Option<Decided>, Error> {
        Ok(DECISIONS.get(self.runtime.store(), &self.key(account)).await?.map(|stored| stored.value))
    }

    /// Decides a request. For the owner only.
    pub async fn decide(
        &self,
        who: &Principal,
        account: &str,
        decision: &PairingDecision,
        mut changes: Changes,
    ) -> Result<(), Error> {
        require_owner(who, "let people in")?;
        let stored = self.stored_request(account).await?.filter(|it| !it.value.denied);
        let Stored { key, version, value: request } = stored.ok_or_else(|| Error::not_found("such open request"))?;
        changes.checks.push(REQUESTS.check(&key, Some(version)));
        match decision {
            PairingDecision::Deny => {
                self.conclude(account, &Decided::Ignored, &mut changes).await?;
                changes.writes.push(self.request_put(key, &Request { denied: true, ..request })?);
                return changes.commit().await;
            }
            PairingDecision::Approve => {
                self.conclude(account, &Decided::Approved, &mut changes).await?;
                changes.writes.push(BARRED.delete(&key));
                let known = self.identity(account).await?.map(|(_, person)| person.id.clone());
                let new = new_member(&request.listed.account);
                changes.writes.extend(known.is_none().then(|| person_put(&new)).transpose()?);
                changes.writes.push(self.identity_put(&request.listed.account, &known.unwrap_or(new.id), None)?);
            }
            PairingDecision::Admit { group } => {
                let group = request.listed.groups.iter().find(|it| it.id == *group);
                let group =
                    group.ok_or_else(|| Error::invalid_at("/group", "That is not one of the request's groups."))?;
                let record = ADMISSIONS.put(self.key(&group.id), group)?;
                changes.writes.push(Write::PutRecord(PutRecord { tag: Some(self.platform.to_string()), ..record }));
                let decided = Decided::Admitted(group.clone());
                self.conclude(account, &decided, &mut changes).await?;
                for other in REQUESTS.tagged(self.runtime.store(), &self.platform).await? {
                    if other.value.chat.room && other.value.listed.groups.contains(group) {
                        changes.writes.push(REQUESTS.delete(other.key));
                        self.conclude(&other.value.listed.account.id, &decided, &mut changes).await?;
                    }
                }
            }
        }
        changes.writes.push(REQUESTS.delete(key));
        if request.chat.room || matches!(decision, PairingDecision::Approve) {
            changes.writes.push(self.runtime.post(&request.chat, Subject::Welcome)?);
        }
        changes.commit().await
    }

    /// The token of a sign-in link that works once, for the person whose private chat this is, if they are paired.
    pub async fn sign_in_token(&self, chat: &Chat) -> Result<Option<String>, Error> {
        let paired = self.identity(&chat.id).await?.filter(|(identity, _)| !chat.room && identity.through.is_none());
        let Some((_, person)) = paired else { return Ok(None) };
        Ok(Some(self.runtime.replace_link(&person.id, Kind::SingleLink).await?.token))
    }

    async fn identity(&self, account: &str) -> Result<Option<(Arc<Identity>, Arc<Principal>)>, Error> {
        let key = self.key(account);
        let read = async { Ok(IDENTITIES.get(self.runtime.store(), &key).await?.map(|stored| stored.value)) };
        let Some(identity) = self.runtime.0.surfaces.identities.get(&key, read).await? else { return Ok(None) };
        Ok(self.runtime.principal(&identity.person).await?.map(|person| (identity, person)))
    }

    fn identity_put(&self, account: &Account, person: &str, through: Option<Group>) -> Result<Write, Error> {
        let identity = Identity { person: person.to_owned(), account: account.clone(), through };
        Ok(Write::PutRecord(PutRecord {
            tag: Some(person.into()),
            ..IDENTITIES.put(self.key(&account.id), &identity)?
        }))
    }

    fn request_put(&self, key: String, request: &Request) -> Result<Write, Error> {
        let (tag, expires) = (Some(self.platform.to_string()), Some(request.listed.asked_at + REQUEST_LIFE));
        Ok(Write::PutRecord(PutRecord { tag, expires, ..REQUESTS.put(key, request)? }))
    }

    async fn stored_request(&self, account: &str) -> Result<Option<Stored<Request>>, Error> {
        let stored = REQUESTS.get(self.runtime.store(), &self.key(account)).await?;
        Ok(stored.filter(|it| self.runtime.is_current(Some(it.value.listed.asked_at + REQUEST_LIFE))))
    }

    /// Those that wait, newest first.
    async fn requests(&self) -> Result<Vec<PairingRequest>, Error> {
        let all = REQUESTS.tagged(self.runtime.store(), &self.platform).await?.into_iter();
        let mut waiting: Vec<PairingRequest> = all.filter(|it| !it.value.denied).map(|it| it.value.listed).collect();
        waiting.sort_by_key(|request| std::cmp::Reverse(request.asked_at));
        Ok(waiting)
    }

    async fn is_barred(&self, account: &str) -> Result<bool, Error> {
        Ok(BARRED.get(self.runtime.store(), &self.key(account)).await?.is_some())
    }

    async fn conclude(&self, account: &str, how: &Decided, changes: &mut Changes) -> Result<(), Error> {
        let expires = Some(self.runtime.millis() + REQUEST_LIFE);
        changes.writes.push(Write::PutRecord(PutRecord { expires, ..DECISIONS.put(self.key(account), how)? }));
        changes.writes.extend(self.tell_owner(account).await?);
        Ok(())
    }

    async fn tell_owner(&self, account: &str) -> Result<Option<Write>, Error> {
        let chat = self.private_chat(OWNER).await?;
        chat.map(|chat| self.runtime.post(&chat, Subject::Request(account.to_owned()))).transpose()
    }
}

impl Runtime {
    /// The bots that are connected, and who can use them.
    pub async fn pairings(&self, who: &Principal) -> Result<PairingList, Error> {
        let is_owner = who.role == Role::Owner;
        let filter = RecordFilter { tag: (!is_owner).then(|| who.id.clone()), last: None };
        let (identities, mut platforms) = (IDENTITIES.list(self.store(), filter).await?, Vec::new());
        for Stored { key: id, value: bot, .. } in BOTS.list(self.store(), RecordFilter::default()).await? {
            if who.role == Role::Guest || !self.settings(&id).is_working() {
                continue;
            }
            let bridge = self.bridge(&id);
            let mut pairings = Pairings { id, name: bot.name, ..Pairings::default() };
            for stored in identities.iter().filter(|it| it.key.starts_with(&bridge.key(""))) {
                let Identity { person, account, through } = stored.value.clone();
                let person = self.principal(&person).await?;
                pairings.accounts.extend(person.map(|person| PairedAccount {
                    account,
                    person: (&*person).into(),
                    through,
                }));
            }
            if is_owner {
                pairings.groups =
                    ADMISSIONS.tagged(self.store(), &pairings.id).await?.into_iter().map(|it| it.value).collect();
                pairings.requests = bridge.requests().await?;
            }
            platforms.push(pairings);
        }
        Ok(PairingList { platforms })
    }

    /// A code that makes the account which sends it the caller's. It works once, within 30 minutes.
    pub async fn pairing_code(&self, by: &Access, platform: &str) -> Result<PairingCode, Error> {
        by.require_in_person("pair an account")?;
        let person = self.member(&by.principal().id).await?.key;
        let bot = BOTS.get(self.store(), platform).await?.filter(|_| self.settings(platform).is_working());
        let bot = bot.ok_or_else(|| Error::not_found(format_args!("connected bot for {platform:.40}")))?.value;
        let (digits, until) = (random_hex::<{ CODE_DIGITS / 2 }>().to_ascii_uppercase(), self.millis() + CODE_LIFE);
        let record = CODES.put(self.bridge(platform).key(&digest(&digits)), &Code { person: person.clone(), until })?;
        let record = PutRecord { tag: Some(person), expires: Some(until), ..record };
        self.commit_records(Vec::new(), vec![Write::PutRecord(record)]).await?;
        let code = format!("{}-{}-{}", &digits[..4], &digits[4..8], &digits[8..]);
        Ok(PairingCode { link: bot.link.map(|link| link.replace("{code}", &code)), code, expires_at: until })
    }

    /// Decides a stranger's request. For the owner only.
    pub async fn decide_pairing(
        &self,
        by: &Access,
        platform: &str,
        account: &str,
        decision: &PairingDecision,
    ) -> Result<(), Error> {
        by.require_in_person("let people in")?;
        let bridge = self.bridge(platform);
        retry_races!(bridge.decide(by.principal(), account, decision, bridge.changes()).await)
    }

    /// Makes an account a stranger again, in admitted groups too. People can unpair their own, and the owner anyone's.
    pub async fn unpair(&self, who: &Principal, platform: &str, account: &str) -> Result<(), Error> {
        let stored = IDENTITIES.get(self.store(), &self.bridge(platform).key(account)).await?;
        let stored = stored.filter(|it| it.value.person == who.id || who.role == Role::Owner);
        let key = stored.ok_or_else(|| Error::not_found("such paired account"))?.key;
        self.commit_records(Vec::new(), vec![Write::PutRecord(BARRED.put(&key, &())?), IDENTITIES.delete(key)]).await
    }

    /// Takes back a group's admission. For the owner only.
    pub async fn expel_group(&self, who: &Principal, platform: &str, group: &str) -> Result<(), Error> {
        require_owner(who, "take back an admission")?;
        let stored = ADMISSIONS.get(self.store(), &self.bridge(platform).key(group)).await?;
        let key = stored.ok_or_else(|| Error::not_found("such admitted group"))?.key;
        self.commit_records(Vec::new(), vec![ADMISSIONS.delete(key)]).await
    }

    /// The writes that keep a person's accounts from coming back in through a group.
    pub(crate) async fn bar_accounts_of(&self, person: &str) -> Result<Vec<Write>, Error> {
        let theirs = IDENTITIES.tagged(self.store(), person).await?.into_iter();
        theirs.map(|it| Ok(Write::PutRecord(BARRED.put(it.key, &())?))).collect()
    }
}
