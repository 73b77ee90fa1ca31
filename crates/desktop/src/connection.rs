//! Stays connected to the chosen server, whatever the windows are doing.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use eventsource_stream::Eventsource;
use futures_util::StreamExt;
use tauri::async_runtime::{JoinHandle, spawn};
use tokio::sync::{Mutex, Notify, mpsc};
use tokio::time::{Instant, timeout};

use crate::api::{Api, Failure, Session};
use crate::local::LocalServer;
use crate::news::Listener;
use crate::request::Report;
use crate::settings::Server;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub(crate) enum Status {
    Connecting,
    Connected(Api, Session),
    Unreachable(String),
    /// The remote server no longer takes the session.
    SignedOut,
}

/// Dropping it disconnects, and no report of the old server can follow.
pub(crate) struct Connection {
    pub(crate) reports: mpsc::UnboundedReceiver<Report>,
    retry: Arc<Notify>,
    task: JoinHandle<()>,
}

impl Connection {
    pub(crate) fn open(server: Server, local: Arc<Mutex<LocalServer>>, listener: Listener) -> Self {
        let (sender, reports) = mpsc::unbounded_channel();
        let retry = Arc::new(Notify::new());
        let task = spawn(Link { server, local, listener, reports: sender }.keep(retry.clone()));
        Self { reports, retry, task }
    }

    /// Cuts short the pause between two attempts.
    pub(crate) fn retry(&self) {
        self.retry.notify_one();
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.task.abort();
    }
}

struct Link {
    server: Server,
    local: Arc<Mutex<LocalServer>>,
    listener: Listener,
    reports: mpsc::UnboundedSender<Report>,
}

impl Link {
    async fn keep(mut self, retry: Arc<Notify>) {
        let mut pause = FIRST_PAUSE;
        loop {
            let began = Instant::now();
            let Err(failure) = self.follow().await;
            if began.elapsed() > LONGEST_PAUSE {
                pause = FIRST_PAUSE;
            }
            self.report(Report::Status(match failure {
                // Streams end for everyday reasons. The next attempt tells whether anything is wrong.
                None => Status::Connecting,
                Some(it) if it.is_signed_out() && matches!(self.server, Server::Remote { .. }) => Status::SignedOut,
                Some(it) => Status::Unreachable(it.into_message()),
            }));
            if timeout(pause, retry.notified()).await.is_ok() {
                self.report(Report::Status(Status::Connecting));
            }
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// Ends with no failure if the stream was open and then closed.
    async fn follow(&mut self) -> Result<Infallible, Option<Failure>> {
        let (api, session) = match &mut self.server {
            Server::Remote { origin, session } => (Api::new(origin.clone())?, session.clone()),
            Server::ThisComputer { session: kept } => {
                let (api, session) = self.local.lock().await.connect(kept.as_ref()).await?;
                (api, kept.insert(session).clone())
            }
        };
        let mut frames = api.live(&session.token).await?.bytes_stream().eventsource();
        let mut announced = false;
        while let Some(Ok(frame)) = frames.next().await {
            let news = self.listener.hear(&api, &session.token, &frame.data).await;
            if !std::mem::replace(&mut announced, true) {
                self.report(Report::Status(Status::Connected(api.clone(), session.clone())));
            }
            let news = news.map_err(|_| None)?;
            if !news.is_empty() {
                self.report(Report::News(news));
            }
        }
        Err((!announced).then(|| Failure::Unreachable("It answers, but sends no live updates.".to_owned())))
    }

    fn report(&self, report: Report) {
        let _ = self.reports.send(report);
    }
}
