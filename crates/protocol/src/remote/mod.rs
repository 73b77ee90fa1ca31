//! What passes between Antiphon and a handler in another process.

mod check;
mod effect;
mod reading;
mod registration;
mod request;
mod signing;

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

pub use self::effect::{Ask, Delta, Effect, ModelTurn, Response, SAVED_PREFIX};
pub use self::reading::read_strictly;
pub use self::registration::{Registered, Registration, RemoteTool, RemoteType};
pub use self::request::{
    Callback, Cause, CompletionRequest, Ending, Place, Read, ReadResult, Request, RevealedSecret, Verdict,
};
pub use self::signing::SigningKey;

/// The JSON Schema of all of it. Its root is a [`Response`].
pub fn schema() -> Value {
    let mut generator = SchemaSettings::draft2020_12().into_generator();
    let response = generator.subschema_for::<Response>();
    generator.subschema_for::<Request>();
    generator.subschema_for::<CompletionRequest>();
    generator.subschema_for::<crate::plugins::Completions>();
    generator.subschema_for::<crate::references::ReferenceList>();
    generator.subschema_for::<Registration>();
    generator.subschema_for::<Read>();
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Antiphon remote handlers",
        "description": "The root is a handler's response. $defs has Request, Effect, Registration and Read.",
        "$ref": response.get("$ref"),
        "$defs": generator.take_definitions(true),
    })
}
