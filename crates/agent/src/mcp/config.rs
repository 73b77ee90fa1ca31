//! What a server is, and who may use it.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use antiphon_protocol::people::Role;
use reqwest::header::{HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};
use url::Url;

const MAX_NAME_BYTES: usize = 64;
const MAX_SECRET_NAME_BYTES: usize = 100;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// One server of a list. [`read_servers`](super::read_servers) makes them.
#[derive(Clone, PartialEq)]
pub struct ServerConfig {
    /// What its tools and commands start with.
    pub name: String,
    /// Whether it runs.
    pub enabled: bool,
    /// The least role that may use it. At first that is the owner.
    pub role: Role,
    /// The agents in which anyone may use its tools.
    pub agents: Vec<String>,
    pub(super) launch: Launch,
}

/// All that a connection depends on. A server whose launch changes is started again.
#[derive(Clone, PartialEq)]
pub(super) struct Launch {
    pub(super) target: Target,
    /// Its headers or its environment variables.
    pub(super) secrets: BTreeMap<String, String>,
    pub(super) client_secret: Option<String>,
    /// Counts the owner's restarts and sign-ins.
    pub(super) restarts: u64,
    /// Why it cannot be started as it stands.
    pub(super) fault: Option<String>,
}

/// The part of a launch that the owner is shown.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Target {
    #[serde(flatten)]
    pub(super) place: Place,
    pub(super) timeout_millis: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub(super) enum Place {
    Stdio { command: String, args: Vec<String>, cwd: Option<String> },
    Http { url: String, client_id: Option<String>, scopes: Vec<String> },
}

impl Place {
    /// An address, or else a command line.
    pub(super) fn read(line: &str) -> Result<Self, String> {
        let line = line.trim();
        if line.split_whitespace().next().is_some_and(|first| first.contains("://")) {
            return Ok(Self::Http { url: line.to_owned(), client_id: None, scopes: Vec::new() });
        }
        // On Windows a backslash parts folders, and escapes nothing.
        let escaped = if cfg!(windows) { line.replace('\\', "\\\\") } else { line.to_owned() };
        let words = if Path::new(line).is_file() { Some(vec![line.to_owned()]) } else { shlex::split(&escaped) };
        let mut words = words.ok_or("The command has a quote that is never closed.")?.into_iter();
        let command = words.next().ok_or("Enter a command, or an address such as https://example.com/mcp.")?;
        Ok(Self::Stdio { command, args: words.collect(), cwd: None })
    }

    /// What [`read`](Self::read) would take.
    pub(super) fn line(&self) -> String {
        let quoted = |word: &String| match word.is_empty()
            || word.contains(|c: char| c.is_whitespace() || "\"'\\#".contains(c))
        {
            true => shlex::try_quote(word).map_or_else(|_| word.clone(), Into::into),
            false => word.clone(),
        };
        match self {
            Self::Stdio { command, args, .. } => {
                [command].into_iter().chain(args).map(quoted).collect::<Vec<_>>().join(" ")
            }
            Self::Http { url, .. } => url.clone(),
        }
    }

    pub(super) fn url(&self) -> Option<&str> {
        if let Self::Http { url, .. } = self { Some(url) } else { None }
    }

    /// Where its secrets go. `None` is a child process.
    pub(super) fn origin(&self) -> Option<String> {
        Some(Url::parse(self.url()?).ok()?.origin().ascii_serialization())
    }
}

impl Target {
    /// How long it may stay silent on a request.
    pub(super) fn timeout(&self) -> Duration {
        self.timeout_millis.map_or(DEFAULT_TIMEOUT, Duration::from_millis)
    }
}

impl Launch {
    pub(super) fn new(target: Target, secrets: BTreeMap<String, String>, client_secret: Option<String>) -> Self {
        Self { target, secrets, client_secret, restarts: 0, fault: None }
    }

    /// Says what would keep it from ever starting. No value is quoted.
    pub(super) fn check(&self) -> Result<(), String> {
        if let Some(url) = self.target.place.url() {
            let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
            let url = url.ok_or("Its address must be a whole one, such as https://example.com/mcp.")?;
            if url.password().is_some() || !url.username().is_empty() {
                return Err("Its address holds a user name or password. Send those in an Authorization header.".into());
            }
        }
        for (name, value) in &self.secrets {
            let (named, valued) = match self.target.place {
                Place::Http { .. } => (HeaderName::try_from(name).is_ok(), HeaderValue::try_from(value).is_ok()),
                Place::Stdio { .. } => (!name.contains(|c: char| c == '=' || c.is_control()), !value.contains('\0')),
            };
            if !named || !(1..=MAX_SECRET_NAME_BYTES).contains(&name.len()) {
                return Err(format!(
                    "Each header or variable needs a name of up to {MAX_SECRET_NAME_BYTES} letters, digits, _ or -."
                ));
            } else if !valued {
                return Err(format!("The value of {name} holds a line break or another control character."));
            }
        }
        Ok(())
    }

    /// Every text in which `${NAME}` may stand.
    pub(super) fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        let own: Vec<&mut String> = match &mut self.target.place {
            Place::Stdio { command, args, cwd } => [command].into_iter().chain(args).chain(cwd).collect(),
            Place::Http { url, client_id, .. } => [url].into_iter().chain(client_id).collect(),
        };
        own.into_iter().chain(self.secrets.values_mut()).chain(&mut self.client_secret)
    }

    /// It with each `${NAME}` replaced from the environment, and the variables that were put in.
    pub(super) fn expanded(&self) -> (Self, BTreeMap<String, String>) {
        let (mut launch, mut values) = (self.clone(), BTreeMap::new());
        let replaced = launch.texts().try_for_each(|text| expand(text, &mut values));
        launch.fault = launch.fault.take().or(replaced.and_then(|()| launch.check()).err());
        (launch, values)
    }
}

/// The first `${…}` in `text`: what is before it, in it and after it.
pub(super) fn reference(text: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = text.split_once("${")?;
    let (inside, after) = rest.split_once('}')?;
    Some((before, inside, after))
}

fn expand(text: &mut String, values: &mut BTreeMap<String, String>) -> Result<(), String> {
    let (mut done, mut rest) = (String::new(), text.as_str());
    while let Some((before, inside, after)) = reference(rest) {
        let inside = inside.strip_prefix("env:").unwrap_or(inside);
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, default)| (name, Some(default)));
        if name.to_ascii_uppercase().starts_with("ANTIPHON_") {
            return Err(format!("It asks for {name}, and Antiphon's own variables are never handed to a server."));
        }
        let value = std::env::var(name).ok().filter(|value| !value.is_empty());
        done.extend([
            before,
            value
                .as_deref()
                .or(default)
                .ok_or_else(|| format!("It needs the variable {name:.80}, which is not set."))?,
        ]);
        values.extend(value.filter(|_| name != "PWD").map(|value| (name.to_owned(), value)));
        rest = after;
    }
    *text = done + rest;
    Ok(())
}

impl ServerConfig {
    /// Has its process, if it is one, start in `folder`, or in its own `cwd` as seen from there.
    pub fn start_in(&mut self, folder: &Path) {
        if let Place::Stdio { cwd, .. } = &mut self.launch.target.place
            && !cwd.as_ref().is_some_and(|cwd| cwd.starts_with(['$', '~']))
        {
            *cwd = Some(folder.join(cwd.as_deref().unwrap_or_default()).to_string_lossy().into_owned());
        }
    }

    /// The names of the headers and variables whose values look like credentials, and are not `${NAME}`.
    pub fn written_credentials(&self) -> impl Iterator<Item = &str> {
        let is_written = |value: &str| reference(value).is_none();
        let named = self
            .launch
            .secrets
            .iter()
            .filter(move |(name, value)| is_written(value) && super::mask::is_credential(name, value));
        let client = self.launch.client_secret.as_deref().filter(|value| is_written(value)).map(|_| "clientSecret");
        named.map(|(name, _)| name.as_str()).chain(client)
    }

    pub(super) fn new(name: &str, launch: Launch) -> Result<Self, String> {
        let name = name.trim();
        if !(1..=MAX_NAME_BYTES).contains(&name.len()) || name.contains(char::is_control) {
            return Err(format!("A server's name is one line of 1 to {MAX_NAME_BYTES} bytes."));
        }
        Ok(Self { name: name.to_owned(), enabled: true, role: Role::Owner, agents: Vec::new(), launch })
    }
}
