//! The other sites that may show the overlay and call the API from their pages.

use antiphon_protocol::Problem;
use antiphon_protocol::plugins::PluginStatus;
use antiphon_protocol::widgets::{Field, FieldType};
use antiphon_runtime::{Parameter, Plugin, Runtime, Settings};
use serde_json::{Map, Value};
use url::Url;

const ID: &str = "embed";
const ORIGINS: &str = "origins";

/// The plugin whose card lists the sites that may embed the chat. Until the owner adds one, none may.
pub struct Embedding;

impl Plugin for Embedding {
    fn id(&self) -> &str {
        ID
    }

    fn name(&self) -> &str {
        "Embedding"
    }

    fn description(&self) -> &str {
        "Lets your own sites show a floating chat to their customers."
    }

    fn enabled_by_default(&self) -> bool {
        true
    }

    fn parameters(&self, _: &Map<String, Value>) -> Vec<Parameter> {
        let field = Field::new(ORIGINS, FieldType::Textarea).label("Allowed sites");
        vec![field.placeholder("https://shop.example.com").help("One on each line. List each subdomain.").into()]
    }

    fn check(&self, settings: &Settings) -> Vec<Problem> {
        origins(settings).filter_map(Result::err).map(|why| Problem::new(format!("/{ORIGINS}"), why)).collect()
    }

    fn status(&self, settings: &Settings) -> Option<PluginStatus> {
        let allowed: Vec<String> = origins(settings).flatten().collect();
        Some(match allowed.as_slice() {
            [] => PluginStatus::info("No site is allowed."),
            _ => PluginStatus::ok(format!("Allowed: {}", allowed.join(", "))),
        })
    }
}

/// Whether the owner has allowed this origin, as a browser writes it.
pub(crate) fn is_allowed(runtime: &Runtime, origin: &str) -> bool {
    let settings = runtime.settings(ID);
    settings.is_working() && origins(&settings).flatten().any(|allowed| allowed == origin)
}

fn origins(settings: &Settings) -> impl Iterator<Item = Result<String, String>> {
    let entries = settings.text(ORIGINS).unwrap_or_default().split(|c: char| c.is_whitespace() || ",;".contains(c));
    entries.filter(|entry| !entry.is_empty()).map(origin)
}

/// A site without a scheme is an HTTPS one, unless it is on this machine.
fn origin(typed: &str) -> Result<String, String> {
    if typed.contains('*') {
        return Err(format!("{typed:.100?} has a wildcard. List each site."));
    }
    let is_local = matches!(typed.split([':', '/']).next(), Some("localhost" | "127.0.0.1"));
    let scheme = match typed.contains("://") {
        true => "",
        false if is_local => "http://",
        false => "https://",
    };
    // The origin goes into a content security policy, which gives other characters a meaning.
    let is_plain = |host: &str| host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte));
    let is_site = |url: &Url| {
        matches!(url.scheme(), "http" | "https") && url.username().is_empty() && url.host_str().is_some_and(is_plain)
    };
    let site = Url::parse(&format!("{scheme}{typed}")).ok().filter(is_site);
    let site =
        site.ok_or_else(|| format!("{typed:.100?} is not a site's address, such as https://shop.example.com."))?;
    Ok(site.origin().ascii_serialization())
}
