//! Every route of the API.

mod context;
mod embed;
mod entities;
mod events;
mod grants;
mod inbox;
mod me;
mod model;
mod operations;
mod pairing;
mod people;
mod plugins;
mod remote;
mod secrets;
mod tasks;
mod uploads;

use crate::routing::{ApiRouter, get_with};

/// The path of one entity, with `$rest` after it.
macro_rules! entity_path {
    ($rest:literal) => {
        concat!("/api/entities/{type}/{id}", $rest)
    };
}
use entity_path;

pub(crate) fn all() -> ApiRouter {
    ApiRouter::new()
        .api_route("/health", get_with(async || "ok", |op| op.id("health").summary("Say that the server is up")))
        .merge(context::routes())
        .merge(embed::routes())
        .merge(entities::routes())
        .merge(events::routes())
        .merge(grants::routes())
        .merge(tasks::routes())
        .merge(uploads::routes())
        .merge(secrets::routes())
        .merge(inbox::routes())
        .merge(me::routes())
        .merge(model::routes())
        .merge(operations::routes())
        .merge(plugins::routes())
        .merge(pairing::routes())
        .merge(people::routes())
        .merge(remote::routes())
}
