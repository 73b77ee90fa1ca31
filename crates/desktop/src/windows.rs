//! The three windows. Only the setup window, which shows the app's own page, can call the app.
//!
//! The other two show one server for their whole life, and hand every other address to the system.

use gtk::prelude::*;
use tauri::webview::cookie::SameSite;
use tauri::webview::{Cookie, DownloadEvent, NewWindowResponse};
use tauri::{AppHandle, WebviewUrl, WebviewWindow, WebviewWindowBuilder, WindowEvent};
use url::Url;
use webkit2gtk::{
    LoadEvent, NetworkError, PolicyError, SettingsExt, UserContentInjectedFrames, UserContentManagerExt, UserScript,
    UserScriptInjectionTime, WebView, WebViewExt,
};

use crate::address::Origin;
use crate::api::Session;
use crate::request::{Request, Requests};
use crate::settings::Folder;
use crate::{Outcome, menus};

const CLOSE_URL: &str = "antiphon:close";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Setup,
    Main,
    Prompt,
}

/// Each window is made hidden.
pub(crate) struct Maker {
    app: AppHandle,
    folder: Folder,
    pub(crate) requests: Requests,
    /// A label is taken until its window is gone, which is a while after it is told to go.
    made: u32,
    watches_downloads: bool,
}

impl Maker {
    pub(crate) fn new(app: AppHandle, folder: Folder, requests: Requests) -> Self {
        Self { app, folder, requests, made: 0, watches_downloads: false }
    }

    pub(crate) fn setup(&mut self) -> Outcome<WebviewWindow> {
        self.made += 1;
        let window = WebviewWindowBuilder::new(&self.app, format!("setup-{}", self.made), WebviewUrl::default())
            .title("Set up Antiphon")
            .inner_size(560.0, 720.0)
            .min_inner_size(360.0, 400.0)
            .center()
            .visible(false)
            .data_directory(self.folder.join("webview/setup"))
            .on_navigation(|url| url.scheme() == "tauri")
            .build()?;
        self.ask_before_closing(&window, Kind::Setup);
        Ok(window)
    }

    /// A window that is signed in, and loading `path`.
    pub(crate) fn on_server(
        &mut self,
        kind: Kind,
        origin: &Origin,
        session: &Session,
        path: &str,
    ) -> Outcome<WebviewWindow> {
        self.made += 1;
        let (label, blank) = (format!("server-{}", self.made), WebviewUrl::External("about:blank".parse()?));
        let builder = WebviewWindowBuilder::new(&self.app, label, blank);
        let builder = match kind {
            Kind::Prompt => builder.title("Quick prompt").inner_size(480.0, 600.0).always_on_top(true),
            _ => builder.title("Antiphon").inner_size(1100.0, 760.0).menu(menus::bar(&self.app)?),
        };
        let (server, closes, downloads) = (origin.clone(), self.requests.clone(), self.requests.clone());
        // The windows share their downloads, so each of them would report every one.
        let reports_downloads = !std::mem::replace(&mut self.watches_downloads, true);
        let window = builder
            .min_inner_size(360.0, 400.0)
            .center()
            .visible(false)
            .data_directory(self.folder.join("webview/server"))
            // The page takes dropped files itself.
            .disable_drag_drop_handler()
            .on_navigation(move |url| {
                let stays = server.has(url);
                if !stays {
                    open_outside(url);
                }
                stays
            })
            .on_new_window(move |url, _| {
                match url.as_str() {
                    CLOSE_URL if kind == Kind::Prompt => closes.send(Request::Close(kind)),
                    _ => open_outside(&url),
                }
                NewWindowResponse::Deny
            })
            .on_download(move |_, event| {
                if let DownloadEvent::Finished { path, .. } = event
                    && reports_downloads
                {
                    downloads.send(Request::Downloaded(path));
                }
                true
            })
            .on_document_title_changed(move |window, title| {
                if kind == Kind::Main && !title.is_empty() {
                    let _ = window.set_title(&title);
                }
            })
            .build()?;
        self.ask_before_closing(&window, kind);
        let (server, requests) = (origin.clone(), self.requests.clone());
        window.with_webview(move |webview| prepare(&webview.inner(), kind, server, requests))?;

        // With no expiry, the cookie stays in memory.
        let cookie = Cookie::build((&session.cookie, &session.token)).http_only(true).same_site(SameSite::Strict);
        let host = origin.url().host_str().unwrap_or_default().trim_matches(['[', ']']);
        window.set_cookie(cookie.domain(host).path("/").secure(origin.url().scheme() == "https").build())?;
        window.navigate(origin.at(path))?;
        Ok(window)
    }

    fn ask_before_closing(&self, window: &WebviewWindow, kind: Kind) {
        let requests = self.requests.clone();
        window.on_window_event(move |event| {
            if let WindowEvent::CloseRequested { api, .. } = event {
                api.prevent_close();
                requests.send(Request::Close(kind));
            }
        });
    }
}

fn prepare(webview: &WebView, kind: Kind, server: Origin, requests: Requests) {
    if let Some(content) = webview.user_content_manager() {
        // Tauri would refuse the page's calls. Without its scripts, the page has neither the means nor the key.
        content.remove_all_scripts();
        content.unregister_script_message_handler("ipc");
        if kind == Kind::Prompt {
            let (frames, time) = (UserContentInjectedFrames::TopFrame, UserScriptInjectionTime::Start);
            content.add_script(&UserScript::new(include_str!("close-on-escape.js"), frames, time, &[], &[]));
        }
    }
    if let Some(settings) = WebViewExt::settings(webview) {
        // A sign-in opens its page once the server has named it, which is after the click.
        settings.set_javascript_can_open_windows_automatically(true);
    }
    // Tauri lets through any address that it cannot parse.
    webview.connect_load_changed(move |webview, event| {
        let stays = webview.uri().and_then(|uri| uri.parse().ok()).is_some_and(|url| server.has(&url));
        if !stays && matches!(event, LoadEvent::Started | LoadEvent::Redirected) {
            webview.stop_loading();
        }
    });
    let crashes = requests.clone();
    webview.connect_web_process_terminated(move |_, _| {
        crashes.send(Request::PageFailed(kind, "The page crashed.".to_owned()));
    });
    webview.connect_load_failed(move |_, _, _, error| {
        // A load is also given up for another, or for a download.
        if !error.matches(NetworkError::Cancelled) && !error.is::<PolicyError>() {
            requests.send(Request::PageFailed(kind, format!("The page did not load: {}.", error.message())));
        }
        true
    });
}

/// The web app changes page without a load, but reads a query only as it starts.
pub(crate) fn go_to(window: &WebviewWindow, url: Url) -> tauri::Result<()> {
    if url.query().is_some() {
        return window.navigate(url);
    }
    let url = serde_json::json!(url);
    window.eval(format!("history.pushState(null, '', {url}); dispatchEvent(new PopStateEvent('popstate'))"))
}

/// Shows the window, in front and with the keyboard.
pub(crate) fn present(window: &WebviewWindow) -> Outcome {
    let shown = window.clone();
    Ok(window.run_on_main_thread(move || {
        let Ok(window) = shown.gtk_window() else { return };
        window.show_all();
        // With an older time than the last key press, a window manager leaves the window behind.
        match window.window().and_downcast::<gdkx11::X11Window>() {
            Some(x11) => window.present_with_time(gdkx11::x11_get_server_time(&x11)),
            None => window.present(),
        }
    })?)
}

/// Other schemes can start programs or read files.
pub(crate) fn open_outside(url: &Url) {
    if matches!(url.scheme(), "http" | "https" | "mailto") {
        open_with_system(url.as_str());
    }
}

pub(crate) fn open_with_system(target: impl AsRef<std::ffi::OsStr>) {
    let target = target.as_ref().to_owned();
    // It waits a while, to see whether the program fails.
    std::thread::spawn(move || {
        if let Err(error) = open::that_detached(target) {
            // The error's own words quote the link, which may hold a token.
            eprintln!("antiphon-desktop: no program opens links and folders: {}", error.kind());
        }
    });
}
