//! The part of `antiphon-agent` that reads streams. The whole crate would bring in the stores and the HTTP client.

#[path = "../crates/agent/src/provider"]
pub mod provider {
    mod anthropic;
    mod error;
    mod message;
    mod model;
    mod openai;
    mod stream;
    mod think;

    pub use self::error::*;
    pub use self::message::*;
    pub use self::model::*;
    pub use self::stream::*;
}
