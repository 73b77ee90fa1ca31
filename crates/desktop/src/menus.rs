//! The tray icon's menu, and the main window's, for desktops that have no tray.

use tauri::menu::{Menu, MenuBuilder, MenuItem, SubmenuBuilder};
use tauri::tray::TrayIconBuilder;
use tauri::{AppHandle, Wry};

use crate::Outcome;
use crate::request::{Request, Requests};
use crate::settings::Folder;

pub(crate) fn listen(app: &AppHandle, requests: Requests) {
    app.on_menu_event(move |_, event| {
        requests.send(match event.id().as_ref() {
            "open" => Request::Open,
            "prompt" => Request::TogglePrompt,
            "browser" => Request::OpenInBrowser,
            "settings" => Request::Settings,
            "reload" => Request::Reload,
            "larger" => Request::Zoom(1),
            "smaller" => Request::Zoom(-1),
            "actual-size" => Request::Zoom(0),
            "quit" => Request::Quit,
            _ => return,
        });
    });
}

/// Gives the line of its menu that says how the connection stands.
pub(crate) fn tray(app: &AppHandle, folder: &Folder) -> Outcome<MenuItem<Wry>> {
    let status = MenuItem::new(app, "No server chosen", false, None::<&str>)?;
    let menu = MenuBuilder::new(app).item(&status).separator().text("open", "Open Antiphon");
    let menu = menu.text("prompt", "Quick prompt").text("settings", "Server and shortcut…");
    let menu = menu.separator().text("quit", "Quit").build()?;
    let icon = app.default_window_icon().ok_or("the app has no icon")?.clone();
    TrayIconBuilder::new().icon(icon).temp_dir_path(folder.join("tray")).menu(&menu).build(app)?;
    Ok(status)
}

pub(crate) fn bar(app: &AppHandle) -> tauri::Result<Menu<Wry>> {
    let item = |id: &str, text: &str, keys: Option<&str>| MenuItem::with_id(app, id, text, true, keys);
    let antiphon = SubmenuBuilder::new(app, "Antiphon")
        .item(&item("prompt", "Quick prompt", None)?)
        .item(&item("browser", "Open in the browser", None)?)
        .item(&item("settings", "Server and shortcut…", Some("Ctrl+,"))?)
        .separator()
        .item(&item("quit", "Quit", Some("Ctrl+Q"))?);
    let view = SubmenuBuilder::new(app, "View")
        .item(&item("reload", "Reload", Some("Ctrl+R"))?)
        .separator()
        .item(&item("larger", "Zoom in", Some("Ctrl+="))?)
        .item(&item("smaller", "Zoom out", Some("Ctrl+-"))?)
        .item(&item("actual-size", "Actual size", Some("Ctrl+0"))?);
    MenuBuilder::new(app).item(&antiphon.build()?).item(&view.build()?).build()
}
