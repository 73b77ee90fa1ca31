//! The server on this computer: one that is running on the data folder already, or else a child of this app.

use std::fs::{self, File};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, getppid, kill_process, set_parent_process_death_signal};
use serde::Deserialize;
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep, timeout};

use crate::Outcome;
use crate::address::Origin;
use crate::api::{Api, Failure, Session};
use crate::settings::Folder;

/// Not for people: it makes this program [become the server](become_server).
pub(crate) const CHILD_FLAG: &str = "--become-server";

const START_TIMEOUT: Duration = Duration::from_secs(30);
const STOP_TIMEOUT: Duration = Duration::from_secs(5);
/// Time for a server that someone else runs to restart, before this app takes its data folder.
const RESTART_GRACE: Duration = Duration::from_secs(5);

/// The server's `server.json`.
#[derive(Deserialize)]
struct Doorbell {
    url: Origin,
    token: String,
}

pub(crate) struct LocalServer {
    pub(crate) data: PathBuf,
    log: PathBuf,
    /// Read at the start, because an upgrade unlinks the file that is running.
    program: PathBuf,
    child: Option<Child>,
    /// Whether the last server found was someone else's.
    attached: bool,
}

impl LocalServer {
    pub(crate) fn new(folder: &Folder) -> Outcome<Self> {
        let data = match std::env::var_os("ANTIPHON_DATA").filter(|path| !path.is_empty()) {
            Some(path) => std::path::absolute(path)?,
            None => dirs::data_local_dir().ok_or("there is no home folder")?.join("antiphon"),
        };
        let (log, program) = (folder.join("server.log"), std::env::current_exe()?);
        Ok(Self { data, log, program, child: None, attached: false })
    }

    /// Finds or starts the server, and gives an owner's session: `kept`, if that still works.
    pub(crate) async fn connect(&mut self, kept: Option<&Session>) -> Result<(Api, Session), Failure> {
        let (api, owner_token) = self.find_or_start().await?;
        if let Some(session) = kept {
            match api.me(&session.token).await {
                Err(failure) if failure.is_signed_out() => {}
                checked => return checked.map(|_| (api, session.clone())),
            }
        }
        let session = api.sign_in(&api.link_token(&owner_token).await?, None).await?;
        Ok((api, session))
    }

    async fn find_or_start(&mut self) -> Result<(Api, String), Failure> {
        let began = Instant::now();
        self.child.take_if(|child| !matches!(child.try_wait(), Ok(None)));
        loop {
            if let Some(found) = self.ring().await {
                self.attached = self.child.is_none();
                return Ok(found);
            }
            match &mut self.child {
                None if self.attached && began.elapsed() < RESTART_GRACE => {}
                None => {
                    let failed = |cause| Failure::Unreachable(format!("The server could not be started: {cause}."));
                    self.child = Some(self.start().map_err(failed)?);
                    self.attached = false;
                }
                Some(child) => match child.try_wait() {
                    Ok(None) if began.elapsed() < START_TIMEOUT => {}
                    Ok(None) => return Err(self.failure("The server is not answering.")),
                    _ => return Err(self.failure("The server stopped as it started.")),
                },
            }
            sleep(Duration::from_millis(25) + began.elapsed() / 10).await;
        }
    }

    /// The file outlasts its server, but its token does not.
    async fn ring(&self) -> Option<(Api, String)> {
        let Doorbell { url, token } = serde_json::from_slice(&fs::read(self.data.join("server.json")).ok()?).ok()?;
        let api = Api::new(url).ok()?;
        api.me(&token).await.ok()?;
        Some((api, token))
    }

    fn start(&self) -> std::io::Result<Child> {
        // The last log says why the last server died.
        let _ = fs::rename(&self.log, self.log.with_extension("previous.log"));
        let log = File::options().create(true).append(true).mode(0o600).open(&self.log)?;
        let mut command = Command::new(&self.program);
        command.arg(CHILD_FLAG).arg(std::process::id().to_string()).env("ANTIPHON_DATA", &self.data);
        // What it prints is a sign-in link, which belongs in no log.
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log).spawn()
    }

    fn failure(&self, what: &str) -> Failure {
        let log = fs::read_to_string(&self.log).unwrap_or_default();
        let last_words = log.find("antiphon: ").or(log.find("antiphon-desktop: ")).map_or("", |at| &log[at..]);
        let (settings, log) = (self.data.join("antiphon.toml"), self.log.display());
        let places = format!("Its settings, such as the port, go in {}. Its log is {log}.", settings.display());
        Failure::Unreachable(format!("{what}\n{last_words:.1000}\n{places}"))
    }

    /// Ends the child, if there is one. Someone else's server is left alone.
    pub(crate) async fn stop(&mut self) {
        self.attached = false;
        let Some(mut child) = self.child.take() else { return };
        if let Some(pid) = child.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
            let _ = kill_process(pid, Signal::TERM);
        }
        if timeout(STOP_TIMEOUT, child.wait()).await.is_err() {
            let _ = child.kill().await;
        }
    }
}

/// Runs in the child. The signal that it asks for outlasts `exec`, so the server ends even if the app is killed.
pub(crate) fn become_server(parent: &str) -> Outcome {
    set_parent_process_death_signal(Some(Signal::TERM))?;
    if getppid() != Pid::from_raw(parent.parse()?) {
        return Err("the app has ended".into());
    }
    let beside = std::env::current_exe()?.with_file_name("antiphon");
    let program = if beside.exists() { &beside } else { Path::new("antiphon") };
    let cause = std::process::Command::new(program).arg("serve").exec();
    Err(format!("cannot run `antiphon`, from beside this app or from PATH: {cause}").into())
}
