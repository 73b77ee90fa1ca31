//! Decides what is shown. Requests and reports are handled one at a time, so nothing here is shared.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tauri::menu::MenuItem;
use tauri::{AppHandle, WebviewWindow, Wry};
use tokio::sync::{Mutex, mpsc};
use tokio::time::timeout;

use crate::address::Origin;
use crate::api::Session;
use crate::connection::{Connection, Status};
use crate::local::LocalServer;
use crate::news::{Listener, News};
use crate::notifications::Notifier;
use crate::request::{Report, Request, Requests};
use crate::settings::{Folder, Server, Settings};
use crate::setup::{Screen, View};
use crate::shortcut::{self, Shortcut};
use crate::windows::{self, Kind, Maker};
use crate::{Outcome, menus};

/// More than this many at once become one notification.
const MOST_AT_ONCE: usize = 3;
const SIGN_OUT_TIMEOUT: Duration = Duration::from_secs(2);

struct Shell {
    folder: Folder,
    settings: Settings,
    /// Why the settings could not be read, or a page could not be loaded.
    problem: Option<String>,

    local: Arc<Mutex<LocalServer>>,
    data: PathBuf,
    connection: Option<Connection>,
    status: Status,
    /// What the server's windows were opened with.
    signed_in: Option<(Origin, Session)>,
    /// Whether they have been told that this outage needs them.
    warned: bool,

    maker: Maker,
    windows: HashMap<Kind, WebviewWindow>,
    /// What to open once there is a connection.
    waiting: Option<Request>,
    /// The setup window was asked for, and is not just standing in for another.
    in_settings: bool,
    zoom: f64,

    notifier: Notifier,
    shortcut: Shortcut,
    shortcut_problem: Option<String>,
    tray_status: Option<MenuItem<Wry>>,
}

/// Returns when the app is to quit.
pub(crate) async fn run(
    app: &AppHandle,
    folder: Folder,
    local: LocalServer,
    requests: Requests,
    mut inbox: mpsc::UnboundedReceiver<Request>,
) {
    let mut shell = Shell::start(app, folder, local, requests);
    loop {
        let report = async { shell.connection.as_mut()?.reports.recv().await };
        let handled = tokio::select! {
            Some(report) = report => shell.hear(report),
            request = inbox.recv() => match request {
                None | Some(Request::Quit) => break,
                Some(request) => shell.handle(request).await,
            },
        };
        if let Err(error) = handled {
            eprintln!("antiphon-desktop: {error}");
        }
    }
    shell.connection = None;
    shell.local.lock().await.stop().await;
}

impl Shell {
    fn start(app: &AppHandle, folder: Folder, local: LocalServer, requests: Requests) -> Self {
        let read = Settings::read(&folder);
        let (problem, settings) = (read.as_ref().err().cloned(), read.unwrap_or_default());
        let data = local.data.clone();
        let local = Arc::new(Mutex::new(local));
        let connection =
            settings.server.clone().map(|it| Connection::open(it, local.clone(), Listener::resume(&folder)));
        let mut shortcut = Shortcut::new(requests.clone());
        menus::listen(app, requests.clone());
        let tray = menus::tray(app, &folder).inspect_err(|error| eprintln!("antiphon-desktop: no tray icon: {error}"));
        let shell = Self {
            shortcut_problem: shortcut.set(&settings.shortcut).err(),
            notifier: Notifier::start(requests.clone()),
            maker: Maker::new(app.clone(), folder.clone(), requests),
            tray_status: tray.ok(),
            status: Status::Connecting,
            windows: HashMap::new(),
            signed_in: None,
            waiting: None,
            warned: false,
            in_settings: false,
            zoom: 1.0,
            folder,
            settings,
            problem,
            local,
            data,
            connection,
            shortcut,
        };
        if let (Some(problem), Some(_)) = (&shell.shortcut_problem, &shell.settings.server) {
            shell.notifier.show("The quick prompt has no shortcut", problem, Request::Settings);
        }
        shell.show_status();
        shell
    }

    async fn handle(&mut self, request: Request) -> Outcome {
        match request {
            Request::Open | Request::OpenAt(_) | Request::TogglePrompt => self.open(request)?,
            Request::StayHidden if self.settings.server.is_none() => self.show_setup()?,
            Request::StayHidden | Request::Quit => {}
            Request::Settings => {
                self.in_settings = true;
                // It is always on top, and would cover them.
                self.close(Kind::Prompt)?;
                self.show_setup()?;
            }
            Request::OpenInBrowser => self.open_in_browser(),
            Request::Reload => self.windows.get(&Kind::Main).map_or(Ok(()), WebviewWindow::reload)?,
            Request::Zoom(steps) => {
                self.zoom = if steps == 0 { 1.0 } else { (self.zoom + 0.1 * f64::from(steps)).clamp(0.5, 3.0) };
                self.windows.get(&Kind::Main).map_or(Ok(()), |window| window.set_zoom(self.zoom))?;
            }
            Request::View(reply) => drop(reply.send(self.view())),
            Request::Choose(server, reply) => drop(reply.send(self.choose(server).await)),
            Request::SetShortcut(keys, reply) => drop(reply.send(self.set_shortcut(keys))),
            Request::Retry => {
                self.problem = None;
                self.connection.iter().for_each(Connection::retry);
                self.open_waiting()?;
            }
            Request::Close(kind) => self.close(kind)?,
            Request::PageFailed(kind, why) => {
                let was_shown = self.is_visible(kind);
                self.discard(kind);
                if was_shown {
                    self.waiting = Some(if kind == Kind::Prompt { Request::TogglePrompt } else { Request::Open });
                    self.problem = Some(why);
                    self.show_setup()?;
                }
            }
            Request::Downloaded(path) => self.tell_of_download(path),
            Request::ShowFolder(path) => windows::open_with_system(path),
        }
        Ok(())
    }

    fn hear(&mut self, report: Report) -> Outcome {
        match report {
            Report::News(news) => self.tell_of_news(news),
            Report::Status(status) => {
                self.status = status;
                self.follow_status()?;
                self.show_status();
            }
        }
        Ok(())
    }

    fn follow_status(&mut self) -> Outcome {
        match self.status.clone() {
            Status::Connecting => {}
            Status::Connected(api, session) => {
                (self.warned, self.problem) = (false, None);
                let current = Some((api.origin, session.clone()));
                if self.signed_in != current {
                    self.discard_server_windows();
                    self.signed_in = current;
                }
                self.open_waiting()?;
                if let Some(Server::ThisComputer { session: kept }) = &mut self.settings.server
                    && kept.replace(session.clone()) != Some(session)
                {
                    self.settings.write(&self.folder)?;
                }
            }
            Status::SignedOut => {
                if self.discard_server_windows() {
                    self.show_setup()?;
                }
                self.warn("You’re signed out of Antiphon", "Sign in again to get replies and reminders.");
            }
            // An open page says so itself, and keeps what is typed. But only this app knows why its server is down.
            Status::Unreachable(_) if self.remote().is_none() => {
                if !self.warned && self.is_visible(Kind::Main) {
                    self.waiting = Some(Request::Open);
                    self.show_setup()?;
                }
                self.warn("Antiphon’s server has stopped", "Reminders wait until it runs again.");
            }
            Status::Unreachable(_) => {}
        }
        Ok(())
    }

    fn warn(&mut self, title: &str, text: &str) {
        if !std::mem::replace(&mut self.warned, true) && !self.is_visible(Kind::Setup) {
            self.notifier.show(title, text, Request::Open);
        }
    }

    fn open(&mut self, request: Request) -> Outcome {
        let (kind, path) = match &request {
            // Not by its focus, which X11 takes away while the shortcut's keys are down.
            Request::TogglePrompt if self.is_visible(Kind::Prompt) => return self.close(Kind::Prompt),
            Request::TogglePrompt => (Kind::Prompt, None),
            Request::OpenAt(path) => (Kind::Main, Some(path.as_str())),
            _ => (Kind::Main, None),
        };
        // During an outage, a page that has loaded can still be read.
        let is_down = matches!(self.status, Status::Unreachable(_) | Status::SignedOut);
        let is_usable = !is_down || (self.windows.contains_key(&kind) && path.is_none() && self.remote().is_some());
        let Some((origin, session)) = self.signed_in.as_ref().filter(|_| is_usable) else {
            self.waiting = Some(request);
            self.connection.iter().filter(|_| is_down).for_each(Connection::retry);
            return self.show_setup();
        };
        match (self.windows.get(&kind), path) {
            (Some(window), Some(path)) => windows::go_to(window, origin.at(path))?,
            (Some(_), None) => {}
            (None, _) => {
                let start = path.unwrap_or(if kind == Kind::Prompt { "/overlay" } else { "/" });
                self.windows.insert(kind, self.maker.on_server(kind, origin, session, start)?);
            }
        }
        windows::present(&self.windows[&kind])?;
        if !self.in_settings {
            self.discard(Kind::Setup);
            (self.waiting, self.problem) = (None, None);
        }
        Ok(())
    }

    fn open_waiting(&mut self) -> Outcome {
        self.show_status();
        match self.waiting.take_if(|_| matches!(self.status, Status::Connected(..))) {
            Some(request) => self.open(request),
            None => Ok(()),
        }
    }

    fn show_setup(&mut self) -> Outcome {
        if !self.windows.contains_key(&Kind::Setup) {
            self.windows.insert(Kind::Setup, self.maker.setup()?);
        }
        self.show_status();
        windows::present(&self.windows[&Kind::Setup])
    }

    fn close(&mut self, kind: Kind) -> Outcome {
        match kind {
            Kind::Setup if self.settings.server.is_none() => self.maker.requests.send(Request::Quit),
            Kind::Setup => {
                (self.in_settings, self.waiting, self.problem) = (false, None, None);
                self.discard(kind);
            }
            Kind::Main | Kind::Prompt => self.windows.get(&kind).map_or(Ok(()), WebviewWindow::hide)?,
        }
        if kind == Kind::Main && !std::mem::replace(&mut self.settings.knows_of_tray, true) {
            let text = "Reminders keep firing. To stop it, choose Quit from its tray icon or its menu.";
            self.notifier.show("Antiphon is still running", text, Request::Open);
            self.settings.write(&self.folder)?;
        }
        Ok(())
    }

    fn discard(&mut self, kind: Kind) {
        if let Some(window) = self.windows.remove(&kind) {
            let _ = window.destroy();
        }
    }

    /// Says whether the main one was showing. If so, it is opened again once it can be.
    fn discard_server_windows(&mut self) -> bool {
        let was_shown = self.is_visible(Kind::Main);
        if was_shown {
            self.waiting.get_or_insert(Request::Open);
        }
        self.signed_in = None;
        self.discard(Kind::Main);
        self.discard(Kind::Prompt);
        was_shown
    }

    async fn choose(&mut self, server: Server) -> Result<(), String> {
        let stays_local = matches!(
            (&server, &self.settings.server),
            (Server::ThisComputer { .. }, Some(Server::ThisComputer { .. }))
        );
        if !stays_local {
            let settings = Settings { server: Some(server.clone()), ..self.settings.clone() };
            settings.write(&self.folder)?;
            self.connection = None;
            // The old session is forgotten here, so it should not go on working there.
            if let Status::Connected(api, session) = std::mem::replace(&mut self.status, Status::Connecting) {
                let _ = timeout(SIGN_OUT_TIMEOUT, api.sign_out(&session)).await;
            }
            self.local.lock().await.stop().await;
            self.discard_server_windows();
            self.connection = Some(Connection::open(server, self.local.clone(), Listener::afresh(&self.folder)));
            (self.settings, self.warned) = (settings, false);
        }
        self.in_settings = false;
        self.waiting = Some(Request::Open);
        self.maker.requests.send(Request::Retry);
        Ok(())
    }

    fn set_shortcut(&mut self, keys: String) -> Result<(), String> {
        self.shortcut.set(&keys)?;
        (self.settings.shortcut, self.shortcut_problem) = (keys, None);
        self.settings.write(&self.folder)
    }

    fn open_in_browser(&self) {
        let Status::Connected(api, session) = self.status.clone() else { return };
        tauri::async_runtime::spawn(async move {
            let mut url = api.origin.at("/");
            // Without a link, the page still opens and asks for one.
            let token = api.link_token(&session.token).await.ok();
            url.set_fragment(token.map(|token| format!("token={token}")).as_deref());
            windows::open_outside(&url);
        });
    }

    fn tell_of_news(&self, mut news: Vec<News>) {
        // The main window has its own toasts. The quick prompt shows one conversation, which its address names.
        if self.is_focused(Kind::Main) {
            return;
        }
        if self.is_focused(Kind::Prompt) {
            let page = self.windows[&Kind::Prompt].url().ok();
            news.retain(|it| page.as_ref().and_then(|url| url.fragment()) != Some(&it.entity));
        }
        if let Some(latest) = news.last().filter(|_| news.len() > MOST_AT_ONCE) {
            return self.notifier.show(&format!("{} new messages", news.len()), &latest.text, Request::Open);
        }
        for News { title, text, path, .. } in news {
            self.notifier.show(&title, &text, Request::OpenAt(path));
        }
    }

    fn tell_of_download(&self, path: Option<PathBuf>) {
        match path.as_ref().and_then(|path| Some((path, path.parent()?.to_owned()))) {
            Some((path, folder)) => {
                self.notifier.show("Downloaded", &path.to_string_lossy(), Request::ShowFolder(folder))
            }
            None => self.notifier.show("The download failed", "The file could not be saved.", Request::Open),
        }
    }

    fn is_visible(&self, kind: Kind) -> bool {
        self.windows.get(&kind).is_some_and(|window| window.is_visible().unwrap_or(false))
    }

    fn is_focused(&self, kind: Kind) -> bool {
        self.is_visible(kind) && self.windows[&kind].is_focused().unwrap_or(false)
    }

    fn remote(&self) -> Option<&Origin> {
        match &self.settings.server {
            Some(Server::Remote { origin, .. }) => Some(origin),
            _ => None,
        }
    }

    fn status_line(&self) -> String {
        let place = self.remote().map_or_else(|| "the server on this computer".to_owned(), Origin::to_string);
        match self.status {
            _ if self.settings.server.is_none() => "No server chosen".to_owned(),
            Status::Connecting => format!("Connecting to {place}"),
            Status::Connected(..) => format!("Connected to {place}"),
            Status::Unreachable(_) => format!("Can’t reach {place}"),
            Status::SignedOut => format!("Signed out of {place}"),
        }
    }

    fn show_status(&self) {
        if let Some(line) = &self.tray_status {
            let _ = line.set_text(self.status_line());
        }
        if let Some(setup) = self.windows.get(&Kind::Setup) {
            let _ = setup.eval("dispatchEvent(new Event('view-changed'))");
        }
    }

    fn view(&self) -> View {
        let problem = match &self.status {
            Status::Unreachable(why) => Some(why.clone()),
            _ => self.problem.clone(),
        };
        let screen = match self.status {
            _ if self.settings.server.is_none() => Screen::FirstRun,
            Status::SignedOut => Screen::SignedOut,
            _ if self.in_settings => Screen::Settings,
            _ if problem.is_some() => Screen::Unreachable,
            _ => Screen::Connecting,
        };
        View {
            screen,
            problem,
            remote: self.remote().map(Origin::to_string),
            status: self.status_line(),
            data: self.data.display().to_string(),
            shortcut: self.settings.shortcut.clone(),
            shortcut_problem: self.shortcut_problem.clone(),
            shortcut_is_limited: shortcut::is_limited(),
        }
    }
}
