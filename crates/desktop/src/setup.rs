//! What the app's own page, `ui/`, can call.

use serde::Serialize;
use tauri::State;
use tauri::ipc::Invoke;

use crate::address::{Origin, token_in};
use crate::api::{Api, Failure};
use crate::request::{Request, Requests};
use crate::settings::Server;

/// What the page shows. It never holds a token.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct View {
    pub(crate) screen: Screen,
    pub(crate) problem: Option<String>,
    /// The chosen server's address, if it is a remote one.
    pub(crate) remote: Option<String>,
    /// How the connection stands, in a line.
    pub(crate) status: String,
    pub(crate) data: String,
    pub(crate) shortcut: String,
    pub(crate) shortcut_problem: Option<String>,
    pub(crate) shortcut_is_limited: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Screen {
    FirstRun,
    Settings,
    Connecting,
    Unreachable,
    SignedOut,
}

/// Why the form was not taken, and the field to say it at.
#[derive(Serialize)]
struct Refusal {
    field: &'static str,
    message: String,
}

fn at(field: &'static str, message: impl Into<String>) -> Refusal {
    Refusal { field, message: message.into() }
}

pub(crate) fn commands() -> impl Fn(Invoke) -> bool {
    tauri::generate_handler![view, use_this_computer, use_remote, set_shortcut, retry]
}

#[tauri::command]
async fn view(requests: State<'_, Requests>) -> Result<View, String> {
    requests.ask(Request::View).await
}

#[tauri::command]
async fn use_this_computer(requests: State<'_, Requests>) -> Result<(), String> {
    requests.ask(|reply| Request::Choose(Server::ThisComputer { session: None }, reply)).await?
}

/// What is pasted is never saved: the server trades it for a session, or refuses it.
#[tauri::command]
async fn use_remote(requests: State<'_, Requests>, address: &str, token: &str, name: &str) -> Result<(), Refusal> {
    let address = if address.trim().is_empty() && token.contains("://") { token } else { address };
    let origin = Origin::parse(address).map_err(|why| at("address", why))?;
    let name = Some(name.trim()).filter(|name| !name.is_empty());
    let api = Api::new(origin.clone()).map_err(refusal)?;
    let session = api.sign_in(&token_in(token), name).await.map_err(refusal)?;
    let saved = requests.ask(|reply| Request::Choose(Server::Remote { origin, session }, reply)).await;
    saved.flatten().map_err(|why| at("token", why))
}

fn refusal(failure: Failure) -> Refusal {
    match failure {
        Failure::Unreachable(why) => at("address", why),
        Failure::Refused { code, message, .. } => match code.as_str() {
            "name_required" => at("name", message),
            "not_a_link" => at("token", "An API token can’t sign a window in. Paste a sign-in link instead."),
            _ => at("token", message),
        },
    }
}

#[tauri::command]
async fn set_shortcut(requests: State<'_, Requests>, keys: &str) -> Result<(), String> {
    requests.ask(|reply| Request::SetShortcut(keys.trim().to_owned(), reply)).await?
}

#[tauri::command]
fn retry(requests: State<'_, Requests>) {
    requests.send(Request::Retry);
}
