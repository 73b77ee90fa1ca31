//! Wires the store, the runtime and the server together.

use std::fmt;
use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use antiphon_agent::ModelPlugin;
use antiphon_agent::mcp::McpPlugin;
use antiphon_connectors::{Site, discord, telegram};
use antiphon_runtime::{Agent, Runtime};
use antiphon_store::Store;
use axum::Router;
use tokio::net::TcpListener;

use crate::signals::Signals;
use crate::{Config, Doorbell, Opening};

/// Why the server could not start or go on.
#[derive(thiserror::Error)]
pub enum ServeError {
    /// A flag, a variable or `antiphon.toml` is wrong.
    #[error("{0}")]
    Config(String),
    /// The data could not be opened.
    #[error(transparent)]
    Store(#[from] antiphon_store::Error),
    /// An agent is declared wrongly, or the runtime could not start.
    #[error(transparent)]
    Runtime(#[from] antiphon_runtime::Error),
    /// The address is taken or not allowed.
    #[error("cannot listen on {address}: {cause}. Choose another with --host and --port")]
    Listen {
        /// What was asked for.
        address: String,
        /// What the system said.
        cause: io::Error,
    },
    /// The system failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// A `main` that returns it prints this, so it is the sentence too.
impl fmt::Debug for ServeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A server that has not started yet.
///
/// [`serve`](Self::serve) is all that most programs need. [`listen`](Self::listen) gives the address first:
///
/// ```
/// use antiphon::{Config, prelude::*};
///
/// # #[tokio::main] async fn main() -> Outcome {
/// # let folder = tempfile::tempdir()?;
/// let config = Config { port: 0, ..Config::new(folder.path()) };
/// let listening = Antiphon::new().agent(Agent::new("host")).config(config).listen().await?;
/// let health = format!("http://{}/health", listening.address()).parse()?;
/// tokio::spawn(listening.run());
///
/// assert_eq!(antiphon::http::client_for(&health)?.get(health).send().await?.status(), 200);
/// # Ok(()) }
/// ```
#[derive(Default)]
pub struct Antiphon {
    runtime: antiphon_runtime::Builder,
    config: Option<Config>,
}

impl Antiphon {
    /// A server with no agents, set up by the `ANTIPHON_*` variables and `antiphon.toml`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an agent. The first is the one that new conversations get.
    pub fn agent(mut self, agent: Agent) -> Self {
        self.runtime = self.runtime.agent(agent);
        self
    }

    /// Adds a plugin.
    pub fn plugin(mut self, plugin: impl antiphon_runtime::Plugin) -> Self {
        self.runtime = self.runtime.plugin(plugin);
        self
    }

    /// Replaces the machine's clock, for a test.
    pub fn clock(mut self, clock: impl antiphon_runtime::Clock) -> Self {
        self.runtime = self.runtime.clock(clock);
        self
    }

    /// Uses this set-up, and reads no variable or file.
    pub fn config(mut self, config: Config) -> Self {
        self.config = Some(config);
        self
    }

    /// Opens the data, starts the runtime and takes the port.
    pub async fn listen(self) -> Result<Listening, ServeError> {
        let config = self.config.map_or_else(Config::from_environment, Ok)?;
        // The store comes first, so that a second copy is told about the first rather than about the port.
        let store = config.open_store(Opening::OrCreate).await?;
        let listener = TcpListener::bind((config.host.as_str(), config.port))
            .await
            .map_err(|cause| ServeError::Listen { address: format!("{}:{}", config.host, config.port), cause })?;
        let mut address = listener.local_addr()?;
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }

        let Mounted { router, runtime } = start(self.runtime, &config, store, Some(address)).await?;
        let base = config.public_url.as_ref().map_or_else(|| format!("http://{address}/"), ToString::to_string);
        let sign_in_link = format!("{base}#token={}", runtime.owner_link_token().await?);
        let url = format!("http://{address}/").parse().map_err(io::Error::other)?;
        Doorbell { url, token: runtime.local_token().to_owned() }.write(&config.data)?;
        Ok(Listening { listener, router, runtime, address, sign_in_link, place: config.place() })
    }

    /// Opens the data and starts the runtime, for an app that has a listener of its own.
    ///
    /// ```
    /// use antiphon::{Config, prelude::*};
    /// use axum::{Router, routing::get};
    ///
    /// # #[tokio::main] async fn main() -> Outcome {
    /// # let folder = tempfile::tempdir()?;
    /// let chat = Antiphon::new().agent(Agent::new("host")).config(Config::new(folder.path())).mount().await?;
    /// let app = Router::new().route("/menu", get(async || "Soup")).fallback_service(chat.router);
    /// let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    /// let site: url::Url = format!("http://{}", listener.local_addr()?).parse()?;
    /// tokio::spawn(axum::serve(listener, app).into_future());
    ///
    /// let http = antiphon::http::client_for(&site)?;
    /// assert_eq!(http.get(site.join("/menu")?).send().await?.text().await?, "Soup");
    /// assert_eq!(http.get(site.join("/api/me")?).send().await?.status(), 401);
    /// # Ok(()) }
    /// ```
    pub async fn mount(self) -> Result<Mounted, ServeError> {
        let config = self.config.map_or_else(Config::from_environment, Ok)?;
        start(self.runtime, &config, config.open_store(Opening::OrCreate).await?, None).await
    }

    /// Prints the sign-in link, and serves until the process is told to stop.
    pub async fn serve(self) -> Result<(), ServeError> {
        crate::Logging::from_environment()?.install();
        self.listen().await?.greet_and_run().await
    }
}

/// A running Antiphon whose routes another app serves.
pub struct Mounted {
    /// The API and the web app. They need the root of a host, so make them your router's `fallback_service`.
    pub router: Router,
    /// The runtime behind them. `/#token=` and its [`owner_link_token`](Runtime::owner_link_token) sign the owner in.
    pub runtime: Runtime,
}

/// Adds the built-in plugins, and starts.
async fn start(
    runtime: antiphon_runtime::Builder,
    config: &Config,
    store: Box<dyn Store>,
    local: Option<SocketAddr>,
) -> Result<Mounted, ServeError> {
    let mut builder = runtime
        .limits(config.limits.clone())
        .retention(config.retention)
        .plugin(antiphon_server::Embedding)
        .plugin(ModelPlugin::new(config.model_variables.clone()))
        .plugin(antiphon_agent::WorkspacePlugin::new(config.data.clone(), config.home.clone()))
        .plugin(antiphon_agent::SkillsPlugin::new(config.data.clone(), config.home.clone()));
    builder = builder.plugin(McpPlugin::new(Some(config.data.join("mcp.json"))));
    let site = Site { public_url: config.public_url.clone(), tunnel_url: config.tunnel_url.clone() };
    builder = builder.plugin(telegram::Telegram::new(site.clone()));
    builder = builder.plugin(discord::Discord::new(site.clone()));
    if let Some(place) = &config.agents {
        let unread = |cause| ServeError::Config(format!("cannot read the agents in {}: {cause}", place.display()));
        let folders = crate::folder::Folders::new(place).map_err(unread)?;
        builder = builder.plugin(folders.clone()).on_start(move |runtime| folders.start(runtime));
    }
    if let Some(token) = &config.owner_token {
        builder = builder.owner_token(token);
    }
    builder = match config.secret_key.clone() {
        Some(key) => builder.secret_key(key),
        None => builder.secret_key_file(config.secret_key_file()),
    };
    let reach = crate::remote::Reach { outside: config.public_url.clone().or(config.tunnel_url.clone()), local };
    builder = builder.remote_agents(move |name, registration| crate::remote::agent(name, registration, &reach));
    let runtime = builder.token_client(crate::token_client::Http).start(store).await?;
    let options = antiphon_server::Options {
        host: config.host.clone(),
        public_url: config.public_url.clone(),
        tunnel_url: config.tunnel_url.clone(),
    };
    let router = antiphon_server::router(runtime.clone(), options)
        .merge(antiphon_server::observed(telegram::webhook(runtime.clone(), site)));
    Ok(Mounted { router, runtime })
}

/// A server that has its port, and answers once it is [run](Self::run).
pub struct Listening {
    listener: TcpListener,
    router: Router,
    runtime: Runtime,
    address: SocketAddr,
    sign_in_link: String,
    place: String,
}

impl Listening {
    /// Where this machine reaches it.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The link that signs the owner in. It works for a day, or until the next start.
    pub fn sign_in_link(&self) -> &str {
        &self.sign_in_link
    }

    /// The runtime behind it.
    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    /// What to tell the person who started it.
    pub fn greeting(&self) -> String {
        let (link, data) = (&self.sign_in_link, &self.place);
        let local = format!("http://{}/", self.address);
        let also = if link.starts_with(&local) { String::new() } else { format!("On this machine it is at {local}\n") };
        format!(
            "Antiphon is ready. Open this link to sign in as the owner:\n\n    {link}\n\n{also}Your data is in {data}"
        )
    }

    /// Serves until the future is dropped. Everything acknowledged is on disk, so it can be stopped at any moment.
    pub async fn run(self) -> Result<(), ServeError> {
        self.run_until(std::future::pending()).await
    }

    /// Serves until `stop` is ready, lets the running wakes [finish](Runtime::drain), and hands over the rest.
    pub async fn run_until(self, stop: impl Future<Output = ()>) -> Result<(), ServeError> {
        let Self { listener, router, runtime, .. } = self;
        let drained = async {
            tokio::select! {
                () = stop => runtime.drain().await,
                () = runtime.until_drained() => {}
            }
        };
        antiphon_server::serve(listener, router, runtime.limits(), drained).await;
        Ok(runtime.close().await?)
    }

    /// Prints the [greeting](Self::greeting), and serves until Ctrl-C or `SIGTERM`. A second one cuts the wait short.
    pub async fn greet_and_run(self) -> Result<(), ServeError> {
        let (mut first, mut both, runtime) = (Signals::listen()?, Signals::listen()?, self.runtime.clone());
        // The usual soft limit of 1,024 files would also be the limit on readers.
        if let Err(error) = rlimit::increase_nofile_limit(runtime.limits().connections.saturating_add(1024) as u64) {
            tracing::warn!(%error, "could not raise the limit on open files");
        }
        // Whoever reads it may have had enough, which is no reason to stop serving.
        let _ = writeln!(io::stdout(), "{}", self.greeting());
        let insisted = async {
            both.next().await;
            tokio::select! {
                () = both.next() => return,
                () = tokio::time::sleep(Duration::from_secs(1)) => {}
            }
            tracing::info!("waiting for the replies under way; stop it again to leave them to the next start");
            both.next().await;
        };
        tokio::select! {
            result = self.run_until(first.next()) => result,
            () = insisted => Ok(runtime.close().await?),
        }
    }
}
