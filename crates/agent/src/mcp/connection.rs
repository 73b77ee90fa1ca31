//! Opens a connection, in whichever revision of the protocol the server speaks.

use std::sync::atomic::Ordering;

use antiphon_http::client_for;
use antiphon_protocol::limits::ValueCount;
use antiphon_runtime::Runtime;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::RoleClient;
use rmcp::model::ProtocolVersion;
use rmcp::service::{
    ClientCacheConfig, ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService, ServiceError,
};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::auth::AuthClient;
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};
use rmcp::transport::{DynamicTransportError, StreamableHttpClientTransport};
use tokio::time::timeout;
use url::Url;

use super::MAX_MESSAGE_BYTES;
use super::config::Place;
use super::exchange::Client;
use super::flood::{Counted, Paced};
use super::process::Process;
use super::server::Server;

/// Over HTTP a message is parsed before its values can be counted, so it has less room.
const MAX_HTTP_MESSAGE_BYTES: usize = 2 << 20;

pub(super) type Session = RunningService<RoleClient, Client>;

/// Why there is no connection.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Trouble {
    Failed(String),
    /// It wants a sign-in, with this `WWW-Authenticate` challenge.
    SignIn(Option<String>),
}

impl From<String> for Trouble {
    fn from(reason: String) -> Self {
        Self::Failed(reason)
    }
}

impl Server {
    /// Connects. A child is left in `process` even on a failure, so that its last words can be read.
    pub(super) async fn connect(&self, runtime: &Runtime, process: &mut Option<Process>) -> Result<Session, Trouble> {
        let newest_first = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::V_2026_07_28],
            legacy_version: Some(ProtocolVersion::V_2025_11_25),
        };
        let attempts = async {
            match self.open(runtime, process, newest_first).await {
                // Some older servers hang up on any first request but `initialize`.
                Err(Trouble::Failed(_)) => self.open(runtime, process, ClientLifecycleMode::Initialize).await,
                result => result,
            }
        };
        // A launcher such as npx may have to download the server first.
        let patience = self.timeout() * 2;
        let late = || format!("It did not answer within {} seconds of starting.", patience.as_secs_f32());
        let session = timeout(patience, attempts).await.map_err(|_| late())??;
        session.set_response_cache_config(ClientCacheConfig::disabled()).await;
        Ok(session)
    }

    async fn open(
        &self,
        runtime: &Runtime,
        process: &mut Option<Process>,
        mode: ClientLifecycleMode,
    ) -> Result<Session, Trouble> {
        let (client, secrets) = (Client::new(self.stale.clone()), &self.launch.secrets);
        let opened = match &self.launch.target.place {
            Place::Stdio { command, args, cwd } => {
                let (started, output, input) = Process::start(command, args, cwd.as_deref(), secrets)?;
                *process = Some(started);
                let output = Counted::new(output, self.sent_too_much.clone());
                let pipes = AsyncRwTransport::new_client(output, input).with_max_line_length(MAX_MESSAGE_BYTES);
                client.serve_with_lifecycle(Paced::new(pipes), mode).await
            }
            Place::Http { url, .. } => {
                let http = client_for(&Url::parse(url).map_err(|error| error.to_string())?)?;
                let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str());
                config.custom_headers = secrets.iter().filter_map(|(name, value)| header(name, value)).collect();
                (config.max_sse_event_size, config.max_json_response_size) =
                    (MAX_HTTP_MESSAGE_BYTES, MAX_HTTP_MESSAGE_BYTES);
                match self.signed_in(runtime).await? {
                    Some(manager) => {
                        let transport =
                            StreamableHttpClientTransport::with_client(AuthClient::new(http, manager), config);
                        client.serve_with_lifecycle(Paced::new(transport), mode).await
                    }
                    None => {
                        let transport = StreamableHttpClientTransport::with_client(http, config);
                        client.serve_with_lifecycle(Paced::new(transport), mode).await
                    }
                }
            }
        };
        opened.map_err(|error| match error.auth_challenge().is_some() || error.is_authorization_required() {
            true => self.refusal(error.auth_challenge()),
            false => Trouble::Failed(self.explain_opening(error)),
        })
    }

    /// What it means that a request failed.
    pub(super) fn explain(&self, error: ServiceError) -> Trouble {
        if error.auth_challenge().is_some() || error.is_authorization_required() {
            return self.refusal(error.auth_challenge());
        }
        Trouble::Failed(match error {
            ServiceError::McpError(error) => error.message.into_owned(),
            ServiceError::TransportClosed => self.why_closed(),
            ServiceError::TransportSend(error) => self.explain_transport(&error),
            ServiceError::ResponseTooLarge { .. } => self.too_large(),
            other => format!("Its reply could not be used: {other}."),
        })
    }

    fn refusal(&self, challenge: Option<&str>) -> Trouble {
        match self.launch.secrets.keys().any(|name| name.eq_ignore_ascii_case("authorization")) {
            true => Trouble::Failed("It refused its Authorization header. Check the key.".to_owned()),
            false => Trouble::SignIn(challenge.map(str::to_owned)),
        }
    }

    pub(super) fn why_closed(&self) -> String {
        match self.sent_too_much.load(Ordering::SeqCst) {
            true => format!("It sent a message of more than {} JSON values.", ValueCount::FROM_A_SERVER),
            false => "It closed the connection.".to_owned(),
        }
    }

    fn too_large(&self) -> String {
        let most = if self.launch.target.place.url().is_some() { MAX_HTTP_MESSAGE_BYTES } else { MAX_MESSAGE_BYTES };
        format!("It sent a message of more than {} MiB.", most >> 20)
    }

    fn explain_opening(&self, error: ClientInitializeError) -> String {
        match error {
            ClientInitializeError::TransportError { error, .. } => self.explain_transport(&error),
            ClientInitializeError::ConnectionClosed(_) => self.why_closed(),
            ClientInitializeError::JsonRpcError(error) => format!("It refused to start: {}", error.message),
            ClientInitializeError::ResponseTooLarge { .. } => self.too_large(),
            other => format!("It does not speak MCP as expected: {other}."),
        }
    }

    fn explain_transport(&self, error: &DynamicTransportError) -> String {
        match error.error.downcast_ref::<StreamableHttpError<reqwest::Error>>() {
            Some(StreamableHttpError::Client(cause)) => {
                format!("It could not be reached: {}.", antiphon_http::root_cause(cause))
            }
            Some(StreamableHttpError::ResponseBodyTooLarge { .. }) => self.too_large(),
            Some(StreamableHttpError::UnexpectedServerResponse(said)) if said.starts_with("HTTP 3") => {
                "It redirects to another address, which is not followed. Enter that address instead.".to_owned()
            }
            Some(other) => format!("It did not answer as an MCP server does: {other}"),
            None => self.why_closed(),
        }
    }
}

fn header(name: &str, value: &str) -> Option<(HeaderName, HeaderValue)> {
    let mut value = HeaderValue::try_from(value).ok()?;
    value.set_sensitive(true);
    Some((name.try_into().ok()?, value))
}
