//! `antiphon register` and `antiphon unregister`.

use std::path::{Path, PathBuf};

use antiphon::protocol::remote::Registered;
use reqwest::{Method, StatusCode};
use serde_json::{Map, Value, json};
use url::Url;

use super::Outcome;
use super::client::{Client, Target};

/// It is read from the environment, because other users can see a process's arguments.
const SECRET_VARIABLE: &str = "WEBHOOK_SECRET";

#[derive(clap::Args)]
#[command(after_help = "The signing secret is taken from WEBHOOK_SECRET. Without it, one is made and printed once.")]
pub(super) struct Register {
    /// The entity type's name
    name: String,
    /// Where its handler listens, such as http://127.0.0.1:8787
    #[allow(rustdoc::bare_urls, reason = "it is also the text of --help")]
    #[arg(value_name = "HANDLER_URL")]
    handler: Url,
    /// A JSON file with its description, commands, tools and the rest [default: those that it has]
    file: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

#[derive(clap::Args)]
pub(super) struct Unregister {
    /// The entity type's name
    name: String,
    #[command(flatten)]
    target: Target,
}

pub(super) async fn register(Register { name, handler, file, json, target }: Register) -> Outcome {
    let read = |path: PathBuf| read_object(&path).map_err(|why| format!("cannot read {}: {why}", path.display()));
    let (given, client) = (file.map(read).transpose()?, target.connect()?);
    let mut body = match given {
        Some(given) => given,
        None => stored(&client, &name).await?,
    };
    body.insert("url".into(), handler.as_str().into());
    let secret = std::env::var(SECRET_VARIABLE).ok().filter(|secret| !secret.trim().is_empty());
    body.extend(secret.map(|secret| ("secret".into(), secret.into())));
    let registered: Registered = client.json(client.request(Method::PUT, &["entity-types", &name]).json(&body)).await?;
    match registered {
        _ if json => println!("{}", json!(registered)),
        Registered { secret: Some(secret), .. } => {
            eprintln!("Registered {name}. Give its handler this signing secret, which is not shown again:");
            println!("{SECRET_VARIABLE}={secret}");
        }
        Registered { changed: true, .. } => eprintln!("Registered {name}."),
        Registered { changed: false, .. } => eprintln!("{name} is already registered like this."),
    }
    Ok(())
}

pub(super) async fn unregister(Unregister { name, target }: Unregister) -> Outcome {
    let client = target.connect()?;
    client.send(client.request(Method::DELETE, &["entity-types", &name]), None).await?;
    eprintln!("Unregistered {name}. Its conversations can still be read.");
    Ok(())
}

/// The registration of this name, which is empty if there is none.
pub(super) async fn stored(client: &Client, name: &str) -> Outcome<Map<String, Value>> {
    let found = client.send(client.request(Method::GET, &["entity-types", name]), Some(StatusCode::NOT_FOUND)).await?;
    Ok(if found.status().is_success() { found.json().await? } else { Map::new() })
}

fn read_object(path: &Path) -> Outcome<Map<String, Value>> {
    // It goes by a byte order mark, so the UTF-16 that PowerShell writes is read too.
    Ok(serde_json::from_str(&encoding_rs::UTF_8.decode(&std::fs::read(path)?).0)?)
}
