//! Antiphon's HTTP API, sign-in, live reads and web app.
//!
//! Routes only translate. Who may do what is decided by the runtime, which gets a principal with every call.

mod auth;
mod error;
mod extract;
mod guard;
mod listen;
mod observe;
mod openapi;
mod routes;
mod routing;
mod sites;
mod sse;
mod web;

use std::ops::Deref;
use std::sync::Arc;

use antiphon_runtime::Runtime;
use axum::{Router, middleware};
use url::Url;

pub use crate::listen::serve;
pub use crate::observe::observed;
pub use crate::sites::Embedding;

/// How the server is reached.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The name or address that it listens on. Requests may name it, `localhost` or any IP address as their host.
    pub host: String,
    /// Where people reach it from outside, such as through a reverse proxy.
    pub public_url: Option<Url>,
    /// Where a tunnel leads to it.
    pub tunnel_url: Option<Url>,
}

impl Options {
    fn outside_urls(&self) -> impl Iterator<Item = &Url> {
        self.public_url.iter().chain(&self.tunnel_url)
    }
}

/// The whole server.
pub fn router(runtime: Runtime, options: Options) -> Router {
    let cookie_name = format!("antiphon-{}", runtime.installation());
    let app = App(Arc::new(Shared { runtime, options, cookie_name }));
    let routes = routes::all()
        .served()
        .route("/api/openapi.json", axum::routing::get(openapi::serve))
        .route("/overlay", axum::routing::get(web::overlay))
        .fallback(web::serve)
        .method_not_allowed_fallback(error::method_not_allowed)
        .layer(middleware::from_fn_with_state(app.clone(), guard::guard));
    observed(routes).with_state(app)
}

#[derive(Clone)]
struct App(Arc<Shared>);

struct Shared {
    runtime: Runtime,
    options: Options,
    /// Browsers share cookies between ports, so each installation has a name of its own.
    cookie_name: String,
}

impl Deref for App {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}
