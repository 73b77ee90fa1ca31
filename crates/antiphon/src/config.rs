//! Where the server keeps its data and how it listens: flags, then variables, then `antiphon.toml`, then defaults.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use antiphon_agent::ModelVariables;
use antiphon_protocol::limits::Limits;
use antiphon_runtime::{KeySource, Retention, SecretKey};
use antiphon_store::{Postgres, Sqlite, Store};
use serde::Deserialize;
use url::{Position, Url};

use crate::ServeError;

const FILE_NAME: &str = "antiphon.toml";
const DEFAULT_PORT: u16 = 7264;

/// Settings as they are given on the command line, in variables or in a file.
#[derive(Clone, Default, clap::Args, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Overrides {
    /// A file of settings, which win over those of antiphon.toml in the data folder
    #[arg(long, env = "ANTIPHON_CONFIG", value_name = "FILE")]
    #[serde(skip)]
    pub config: Option<PathBuf>,
    /// The data folder [default: the platform's own]
    #[arg(long, env = "ANTIPHON_DATA", value_name = "DIR")]
    pub data: Option<PathBuf>,
    /// The port to listen on; 0 picks a free one [default: 7264]
    #[arg(long, env = "ANTIPHON_PORT", value_name = "N")]
    pub port: Option<u16>,
    /// The address to listen on [default: 127.0.0.1]
    #[arg(long, env = "ANTIPHON_HOST", value_name = "H")]
    pub host: Option<String>,
    /// Where people reach the server from outside, such as https://chat.example.com
    #[allow(rustdoc::bare_urls, reason = "it is also the text of --help")]
    #[arg(long, env = "ANTIPHON_PUBLIC_URL", value_name = "URL")]
    #[serde(alias = "public-url", alias = "publicUrl")]
    pub public_url: Option<Url>,
    /// Where a tunnel leads to this server, for the links on which secrets are entered
    #[arg(long, env = "ANTIPHON_TUNNEL_URL", value_name = "URL")]
    #[serde(alias = "tunnel-url", alias = "tunnelUrl")]
    pub tunnel_url: Option<Url>,
    /// A postgres:// URL, to keep the data there and share it between processes [default: SQLite in the data folder]
    #[arg(long, env = "ANTIPHON_DATABASE", value_name = "URL", hide_env_values = true)]
    pub database: Option<String>,
    /// Erase conversations that have been idle this long and wait for nothing [default: never]
    #[arg(long, env = "ANTIPHON_ERASE_IDLE_DAYS", value_name = "DAYS")]
    #[serde(alias = "erase-idle-days", alias = "eraseIdleDays")]
    pub erase_idle_days: Option<NonZeroU32>,
    /// Remove events older than this that no current row needs [default: never]
    #[arg(long, env = "ANTIPHON_TRIM_EVENTS_DAYS", value_name = "DAYS")]
    #[serde(alias = "trim-events-days", alias = "trimEventsDays")]
    pub trim_events_days: Option<NonZeroU32>,
    /// A folder of agent folders, or one of them, to serve and to reload when it changes
    #[arg(long, env = "ANTIPHON_AGENTS", value_name = "DIR")]
    pub agents: Option<PathBuf>,
    /// The limits. They can only be set in the file.
    #[arg(skip)]
    pub limits: Option<Limits>,
}

impl Overrides {
    /// What the `ANTIPHON_*` variables say.
    pub fn from_environment() -> Result<Self, ServeError> {
        from_variables()
    }

    fn or(self, lower: Self) -> Self {
        Self {
            config: self.config,
            data: self.data.or(lower.data),
            port: self.port.or(lower.port),
            host: self.host.or(lower.host),
            public_url: self.public_url.or(lower.public_url),
            tunnel_url: self.tunnel_url.or(lower.tunnel_url),
            database: self.database.or(lower.database),
            erase_idle_days: self.erase_idle_days.or(lower.erase_idle_days),
            trim_events_days: self.trim_events_days.or(lower.trim_events_days),
            agents: self.agents.or(lower.agents),
            limits: self.limits.or(lower.limits),
        }
    }

    fn read(path: Option<&Path>) -> Result<Self, ServeError> {
        let Some(path) = path else { return Ok(Self::default()) };
        let fault =
            |cause: &dyn std::fmt::Display| ServeError::Config(format!("cannot read {}: {cause}", path.display()));
        let text = std::fs::read_to_string(path).map_err(|cause| fault(&cause))?;
        let read: Self = toml::from_str(&text).map_err(|cause| fault(&cause))?;
        let beside = |named: PathBuf| path.with_file_name("").join(named);
        Ok(Self { data: read.data.map(beside), agents: read.agents.map(beside), ..read })
    }
}

/// How [`Config::open_store`] treats a data folder.
#[derive(Clone, Copy, Debug)]
pub enum Opening {
    /// Starts from nothing if it has no data.
    OrCreate,
    /// Refuses one with no data, since its path may be mistyped.
    Existing,
    /// The same, for reading only, which works while a server has it open.
    ToRead,
}

/// Everything that is fixed while the server runs.
#[derive(Clone)]
pub struct Config {
    /// The data folder.
    pub data: PathBuf,
    /// The home folder, whose `.agents/skills` are loaded.
    pub home: Option<PathBuf>,
    /// The port. 0 picks a free one.
    pub port: u16,
    /// The address to listen on.
    pub host: String,
    /// Where people reach the server from outside.
    pub public_url: Option<Url>,
    /// Where a tunnel leads to the server.
    pub tunnel_url: Option<Url>,
    /// The URL of a PostgreSQL database. Without one, the data is in SQLite in the data folder.
    pub database: Option<String>,
    /// A folder of [agent folders](crate::folder), or one of them.
    pub agents: Option<PathBuf>,
    /// The sizes past which input is refused.
    pub limits: Limits,
    /// How long things are kept.
    pub retention: Retention,
    /// A bearer token that is accepted as the owner's.
    pub owner_token: Option<String>,
    /// The key that encrypts secrets. Without one, a key file in the data folder is used.
    pub secret_key: Option<SecretKey>,
    /// What chooses a model until the owner has saved one.
    pub model_variables: ModelVariables,
}

impl Config {
    /// What a data folder holds besides the store, and a backup must hold too.
    pub const FILES: [&str; 4] = ["secret.key", FILE_NAME, "mcp.json", "skills"];

    /// The defaults, with this data folder.
    pub fn new(data: impl Into<PathBuf>) -> Self {
        let (host, limits) = ("127.0.0.1".to_owned(), Limits::default());
        Self {
            data: data.into(),
            home: None,
            port: DEFAULT_PORT,
            host,
            public_url: None,
            tunnel_url: None,
            database: None,
            agents: None,
            limits,
            retention: Retention::default(),
            owner_token: None,
            secret_key: None,
            model_variables: ModelVariables::default(),
        }
    }

    /// Fills in what `given` leaves open, from the file that it names and then from `antiphon.toml` in the data folder.
    pub fn load(given: Overrides) -> Result<Self, ServeError> {
        let named = Overrides::read(given.config.as_deref())?;
        let given = given.or(named);
        let platform = || Some(directories::ProjectDirs::from("", "", "antiphon")?.data_local_dir().to_owned());
        let no_home = || ServeError::Config("there is no home folder to keep data in. Choose one with --data".into());
        let defaults = Self::new(given.data.clone().or_else(platform).ok_or_else(no_home)?);
        let given = given.or(Overrides::read(Some(&*defaults.settings_file()).filter(|file| file.exists()))?);
        for (sort, url) in [("public", &given.public_url), ("tunnel", &given.tunnel_url)] {
            if let Some(url) = url
                && !(["http", "https"].contains(&url.scheme()) && url.path() == "/")
            {
                return Err(ServeError::Config(format!(
                    "the {sort} URL must be like https://chat.example.com, with no path: {url}"
                )));
            }
        }
        let limits = serde_json::json!(given.limits);
        if let Some((name, _)) = limits.as_object().into_iter().flatten().find(|(_, value)| **value == 0) {
            return Err(ServeError::Config(format!(
                "limits.{name} must be at least 1. For no limit, give a large number"
            )));
        }
        Ok(Self {
            port: given.port.unwrap_or(defaults.port),
            host: given.host.unwrap_or(defaults.host),
            public_url: given.public_url,
            tunnel_url: given.tunnel_url,
            database: given.database.filter(|url| !url.trim().is_empty()),
            agents: given.agents,
            limits: given.limits.unwrap_or(defaults.limits),
            retention: Retention { erase_idle_days: given.erase_idle_days, trim_events_days: given.trim_events_days },
            owner_token: secret_variable("ANTIPHON_OWNER_TOKEN"),
            secret_key: secret_variable("ANTIPHON_SECRET_KEY")
                .map(|digits| digits.parse().map_err(|why| ServeError::Config(format!("ANTIPHON_SECRET_KEY: {why}"))))
                .transpose()?,
            model_variables: ModelVariables::from_environment(),
            home: std::env::home_dir(),
            data: defaults.data,
        })
    }

    /// Opens the database, or else the data folder's own.
    pub async fn open_store(&self, opening: Opening) -> Result<Box<dyn Store>, ServeError> {
        Ok(match (&self.database, opening) {
            (Some(url), _) if Self::is_database_url(url) => Postgres::open(url.trim()).await?.into(),
            (Some(_), _) => {
                return Err(ServeError::Config(
                    "the database must be a postgres:// URL. For SQLite, use --data".into(),
                ));
            }
            (None, _) if let Ok(place) = std::fs::read_to_string(self.moved_file()) => {
                return Err(ServeError::Config(format!(
                    "the data in {} was moved to {place}. Name that with ANTIPHON_DATABASE or ANTIPHON_DATA, \
                     or delete {} to go back to the data as it was then",
                    self.data.display(),
                    self.moved_file().display()
                )));
            }
            (None, Opening::Existing | Opening::ToRead) if !Sqlite::exists_in(&self.data) => {
                let folder = self.data.display();
                return Err(ServeError::Config(format!(
                    "there is no Antiphon data in {folder}, and ANTIPHON_DATABASE is not set"
                )));
            }
            (None, Opening::ToRead) => Sqlite::open_to_read(&self.data)?.into(),
            (None, _) => Sqlite::open(&self.data)?.into(),
        })
    }

    /// Where its store is, in words that hold no password.
    pub fn place(&self) -> String {
        let Some(database) = &self.database else { return self.data.display().to_string() };
        let at = |url: Url| format!(" at {}", &url[Position::BeforeHost..Position::AfterPath]);
        format!("PostgreSQL{}", Url::parse(database.trim()).map(at).unwrap_or_default())
    }

    /// The data folder's `antiphon.toml`.
    pub fn settings_file(&self) -> PathBuf {
        self.data.join(FILE_NAME)
    }

    /// The note that `antiphon migrate` leaves, so that nobody goes on with the old data by mistake.
    pub fn moved_file(&self) -> PathBuf {
        self.data.join("moved-to")
    }

    /// Where the secret key is kept when none is given.
    pub fn secret_key_file(&self) -> PathBuf {
        self.data.join("secret.key")
    }

    /// The key that was given, or else the key file.
    pub fn key_source(&self) -> KeySource {
        self.secret_key.clone().map_or_else(|| KeySource::File(self.secret_key_file()), KeySource::Given)
    }

    /// Whether this names a PostgreSQL database rather than a folder.
    pub fn is_database_url(place: &str) -> bool {
        ["postgres://", "postgresql://"].iter().any(|scheme| place.trim().starts_with(scheme))
    }

    /// [`load`](Self::load), from the `ANTIPHON_*` variables and `antiphon.toml` in the current folder.
    ///
    /// That file can start programs, so this suits a program that is run from its own folder. The `antiphon` command is
    /// run anywhere, and reads it only when `--config` names it.
    pub fn from_environment() -> Result<Self, ServeError> {
        let given = Overrides::from_environment()?;
        let here = || Some(PathBuf::from(FILE_NAME)).filter(|file| file.exists());
        Self::load(Overrides { config: given.config.or_else(here), ..given })
    }
}

/// An empty variable counts as unset, so that it can never be a token that anyone can guess.
fn secret_variable(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

/// These settings as their variables alone give them.
pub(crate) fn from_variables<T: clap::Args>() -> Result<T, ServeError> {
    let matches = T::augment_args(clap::Command::new("antiphon")).try_get_matches_from(["antiphon"]);
    matches.and_then(|matches| T::from_arg_matches(&matches)).map_err(|cause| ServeError::Config(cause.to_string()))
}
