//! What clients can see of an agent's work with a model.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

/// The tokens of one call to a model, as its provider counted them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
pub struct Usage {
    /// The whole prompt.
    pub input: u64,
    /// The reply, with any reasoning.
    pub output: u64,
    /// The part of the prompt that was read from the provider's cache.
    pub cached: u64,
}
