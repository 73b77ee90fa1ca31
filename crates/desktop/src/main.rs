//! Antiphon's web app in a window of its own, with a tray icon, notifications and a quick prompt.
//!
//! The server is always another process. [`connection`] keeps a session with it, and [`shell`] decides what is shown.

mod address;
mod api;
mod connection;
mod instance;
mod local;
mod menus;
mod news;
mod notifications;
mod request;
mod settings;
mod setup;
mod shell;
mod shortcut;
mod windows;

use std::process::ExitCode;

use tauri::RunEvent;
use tokio::signal::unix::{SignalKind, signal};

use crate::local::LocalServer;
use crate::request::{Request, Requests};
use crate::settings::Folder;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

const USAGE: &str = "\
Antiphon in a window of its own. If it is running already, that copy does what is asked.

Usage: antiphon-desktop [OPTION]

  --prompt     Open or close the quick prompt
  --settings   Choose the server and the shortcut
  --hidden     Start in the tray, with no window
  --quit       Stop the running copy
  --version    Print the version";

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).map(|it| it.to_string_lossy().into_owned()).collect();
    let outcome = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [local::CHILD_FLAG, parent] => local::become_server(parent),
        ["--help" | "-h"] => print(USAGE),
        ["--version" | "-V"] => print(concat!("antiphon-desktop ", env!("CARGO_PKG_VERSION"))),
        [] => run(""),
        [argument] if Request::parse(argument).is_some() => run(argument),
        _ => {
            eprintln!("antiphon-desktop: unexpected arguments\n\n{USAGE}");
            return ExitCode::from(2);
        }
    };
    outcome.map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        eprintln!("antiphon-desktop: {error}");
        ExitCode::FAILURE
    })
}

fn print(text: &str) -> Outcome {
    println!("{text}");
    Ok(())
}

fn run(argument: &str) -> Outcome {
    let folder = Folder::open()?;
    let Some(instance) = instance::claim(&folder, argument)? else { return Ok(()) };
    let Some(first) = Request::parse(argument).filter(|it| !matches!(it, Request::Quit)) else { return Ok(()) };
    let local = LocalServer::new(&folder)?;
    // Downloads go to the current folder where the desktop names none for them.
    std::env::set_current_dir(dirs::home_dir().ok_or("there is no home folder")?)?;
    gtk::init().map_err(|_| "there is no display to open a window on. `antiphon serve` needs none")?;

    let (requests, inbox) = Requests::channel();
    requests.send(first);
    instance.listen(requests.clone());
    tauri::async_runtime::spawn(quit_on_signal(requests.clone()));

    let builder = tauri::Builder::default().manage(requests.clone()).invoke_handler(setup::commands());
    let app = builder
        .setup(move |app| {
            let app = app.handle().clone();
            // Calls to windows wait for the main thread, so the shell has a thread of its own.
            std::thread::spawn(move || {
                tauri::async_runtime::block_on(shell::run(&app, folder, local, requests, inbox));
                app.exit(0);
            });
            Ok(())
        })
        .build(tauri::generate_context!())?;
    app.run(|_, event| {
        // The last window has closed, and the tray goes on.
        if let RunEvent::ExitRequested { code: None, api, .. } = event {
            api.prevent_exit();
        }
    });
    Ok(())
}

async fn quit_on_signal(requests: Requests) -> std::io::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    requests.send(Request::Quit);
    Ok(())
}
