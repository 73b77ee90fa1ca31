//! Reads models out of the settings, and picks an agent's.

use std::time::Duration;

use antiphon_protocol::Problem;
use antiphon_runtime::Settings;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use crate::provider::{Asking, Model, Provider};

pub(super) const MAIN: &str = "main";

const MAX_MODELS: usize = 12;

fn words(list: Option<&str>) -> impl Iterator<Item = String> {
    let words = list.unwrap_or_default().split(|c: char| c == ',' || c.is_whitespace());
    words.filter(|word| !word.is_empty()).map(str::to_lowercase)
}

fn is_name(word: &str) -> bool {
    word.len() <= 32 && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

/// The names of all models, the main one first.
pub(super) fn names(further: Option<&str>) -> Vec<String> {
    let mut names = vec![MAIN.to_owned()];
    for word in words(further).filter(|word| is_name(word)).take(MAX_MODELS) {
        if !names.contains(&word) {
            names.push(word);
        }
    }
    names
}

/// Starts the names of a model's parameters.
pub(super) fn prefix(name: &str) -> String {
    if name == MAIN { String::new() } else { format!("{name}.") }
}

/// The model with this name, unless it is not set up.
pub(super) fn read_model(settings: &Settings, name: &str) -> Result<Option<Model>, Problem> {
    let prefix = prefix(name);
    let get = |parameter: &str| settings.get(&format!("{prefix}{parameter}"));
    let text = |parameter: &str| get(parameter).and_then(Value::as_str).map(str::trim);
    let wrong = |parameter: &str, message: String| Problem::new(format!("/{prefix}{parameter}"), message);
    let Some((url, model)) = text("baseUrl").zip(text("model")) else { return Ok(None) };
    let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or_else(|| wrong("baseUrl", "The base URL must start with http:// or https://.".into()))?;
    let provider = get("provider").and_then(|it| Provider::deserialize(it).ok()).unwrap_or_default();

    let mut model = Model::new(provider, url, model);
    model.asking = get("asking").and_then(|it| Asking::deserialize(it).ok());
    model.context_tokens = get("contextTokens").and_then(|it| usize::deserialize(it).ok());
    model.timeout = get("timeoutSeconds").and_then(Value::as_u64).map(Duration::from_secs);
    model.extra = serde_json::from_str(text("extra").unwrap_or("{}"))
        .map_err(|error| wrong("extra", format!("The extra fields must be a JSON object: {error}.")))?;
    let main_url = settings.text("baseUrl").and_then(|url| Url::parse(url).ok());
    let shared =
        settings.secret("apiKey").filter(|_| main_url.is_some_and(|it| it.origin() == model.base_url.origin()));
    Ok(Some(model.key(settings.secret(&format!("{prefix}apiKey")).or(shared).unwrap_or_default())))
}

/// Each line of the routes as an agent and a model's name, or else as it stands.
fn routes(settings: &Settings) -> impl Iterator<Item = Result<(&str, String), &str>> {
    let lines = settings.text("routes").unwrap_or_default().split(['\n', ',']).map(str::trim);
    lines.filter(|line| !line.is_empty()).map(|line| {
        line.split_once(['=', ':']).map(|(agent, model)| (agent.trim(), model.trim().to_lowercase())).ok_or(line)
    })
}

pub(super) fn check(settings: &Settings) -> Vec<Problem> {
    let names = names(settings.text("models"));
    let unknown = |path: &str, name: &str| {
        let message = format!("There is no model named {name:.40?}. The names are {}.", names.join(", "));
        (!names.iter().any(|known| known == name)).then(|| Problem::new(path, message))
    };
    let mut problems: Vec<Problem> = names.iter().filter_map(|name| read_model(settings, name).err()).collect();
    if let Some(word) = words(settings.text("models")).find(|word| !is_name(word)) {
        problems.push(Problem::new("/models", format!("{word:.40?} is not a name. Use letters, digits, - and _.")));
    } else if words(settings.text("models")).count() > MAX_MODELS {
        problems.push(Problem::new("/models", format!("There can be {MAX_MODELS} more models at most.")));
    }
    problems.extend(routes(settings).find_map(|route| match route {
        Ok((_, name)) => unknown("/routes", &name),
        Err(line) => Some(Problem::new("/routes", format!("Write {line:.60?} as “agent = model”."))),
    }));
    problems.extend(words(settings.text("fallback")).find_map(|name| unknown("/fallback", &name)));
    problems
}

/// Whether an agent that asks for the model `name` would get another, which the owner never chose for it.
pub(crate) fn lacks_model(settings: &Settings, agent: &str, name: &str) -> bool {
    let is_routed = routes(settings).flatten().any(|(routed, _)| routed.eq_ignore_ascii_case(agent));
    !is_routed && matches!(read_model(settings, &name.to_lowercase()), Ok(None))
}

/// The models to try for an agent, in order. The owner's route comes before the author's wish.
pub(crate) fn models_for(settings: &Settings, agent: &str, wished: Option<&str>) -> Result<Vec<Model>, Problem> {
    if !settings.is_working() {
        return Ok(Vec::new());
    }
    let routed =
        routes(settings).flatten().find(|(routed, _)| routed.eq_ignore_ascii_case(agent)).map(|(_, name)| name);
    let mut first = MAIN.to_owned();
    if let Some(name) = routed.or_else(|| wished.map(str::to_lowercase))
        && read_model(settings, &name)?.is_some()
    {
        first = name;
    }
    let fallbacks = words(settings.text("fallback")).filter(|name| *name != first);
    std::iter::once(first.clone()).chain(fallbacks).filter_map(|name| read_model(settings, &name).transpose()).collect()
}
