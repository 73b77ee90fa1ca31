//! Everything that the shell can be asked or told.

use std::path::PathBuf;

use tokio::sync::{mpsc, oneshot};
use url::Url;

use crate::connection::Status;
use crate::news::News;
use crate::settings::Server;
use crate::setup::View;
use crate::windows::Kind;

pub(crate) enum Request {
    Open,
    /// Opens the main window at a path of the server.
    OpenAt(String),
    StayHidden,
    TogglePrompt,
    Settings,
    OpenInBrowser,
    Reload,
    /// By this many steps. 0 goes back to the actual size.
    Zoom(i8),
    Quit,

    View(oneshot::Sender<View>),
    Choose(Server, oneshot::Sender<Result<(), String>>),
    SetShortcut(String, oneshot::Sender<Result<(), String>>),
    Retry,

    Close(Kind),
    PageFailed(Kind, String),
    /// Where the file is, unless the download failed.
    Downloaded(Option<PathBuf>),
    ShowFolder(PathBuf),
}

/// What the connection has to tell.
pub(crate) enum Report {
    Status(Status),
    News(Vec<News>),
}

impl Request {
    /// What a command-line argument asks for.
    pub(crate) fn parse(argument: &str) -> Option<Self> {
        Some(match argument {
            "" => Self::Open,
            "--hidden" => Self::StayHidden,
            "--prompt" => Self::TogglePrompt,
            "--settings" => Self::Settings,
            "--quit" => Self::Quit,
            // Any site can link here, so the page is fixed, and the server checks the `state` in the query.
            link => {
                let link = Url::parse(link).ok()?;
                let returns = link.scheme() == "antiphon" && link.host_str() == Some("mcp-sign-in");
                Self::OpenAt(format!("/settings/mcp?{}", link.query().filter(|_| returns)?))
            }
        })
    }
}

#[derive(Clone)]
pub(crate) struct Requests(mpsc::UnboundedSender<Request>);

impl Requests {
    pub(crate) fn channel() -> (Self, mpsc::UnboundedReceiver<Request>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self(sender), receiver)
    }

    /// Once the app is quitting, nothing is left to ask for.
    pub(crate) fn send(&self, request: Request) {
        let _ = self.0.send(request);
    }

    pub(crate) async fn ask<T>(&self, request: impl FnOnce(oneshot::Sender<T>) -> Request) -> Result<T, String> {
        let (reply, answer) = oneshot::channel();
        self.send(request(reply));
        answer.await.map_err(|_| "Antiphon is quitting.".to_owned())
    }
}
