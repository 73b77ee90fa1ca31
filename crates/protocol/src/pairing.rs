//! Accounts on chat platforms, and who the owner has let in.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::Millis;
use crate::people::Person;

/// Someone's account on a platform.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[ts(optional_fields)]
pub struct Account {
    /// The platform's id for it.
    pub id: String,
    /// What it calls itself. Anyone can choose any name.
    pub name: String,
    /// Its unique user name, without the `@`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub handle: Option<String>,
}

/// Accounts that the owner can admit together: a group, a server or a role.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[ts(rename = "AccountGroup")]
pub struct Group {
    /// Differs from that of every other group on its platform.
    pub id: String,
    /// `group`, `server` or `role`.
    pub kind: String,
    /// What it is called.
    pub name: String,
}

/// An account that stands for a person.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[ts(optional_fields)]
pub struct PairedAccount {
    /// The account.
    pub account: Account,
    /// Whose it is.
    pub person: Person,
    /// The admitted group that let it in. Such an account is heard only in admitted groups.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub through: Option<Group>,
}

/// A stranger who has spoken to the bot.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
pub struct PairingRequest {
    /// Their account.
    pub account: Account,
    /// The groups that they spoke from, the widest first.
    pub groups: Vec<Group>,
    /// When they last got the pairing notice.
    pub asked_at: Millis,
}

/// Who can use one platform's bot. Only the owner sees more than their own accounts.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema, TS)]
pub struct Pairings {
    /// The id of the platform's plugin.
    pub id: String,
    /// What the platform is called.
    pub name: String,
    /// The paired accounts.
    pub accounts: Vec<PairedAccount>,
    /// The admitted groups.
    pub groups: Vec<Group>,
    /// The strangers who wait for the owner.
    pub requests: Vec<PairingRequest>,
}

/// The platforms whose bots are switched on and have connected.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
pub struct PairingList {
    /// By id.
    pub platforms: Vec<Pairings>,
}

/// A code that pairs the account which sends it to the bot. It is not stored, so it cannot be read again.
#[derive(Clone, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct PairingCode {
    /// What to send.
    pub code: String,
    /// Opens the bot's private chat, with the code filled in where the platform can do that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
    /// When it stops working.
    pub expires_at: Millis,
}

/// The owner's answer to a pairing request.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, TS)]
#[serde(tag = "decision", rename_all = "snake_case")]
pub enum PairingDecision {
    /// Makes them a member.
    Approve,
    /// Lets everyone in one of the request's groups use the bot there.
    Admit {
        /// The group's id.
        group: String,
    },
    /// Ignores them for a week.
    Deny,
}
