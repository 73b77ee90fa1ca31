//! Drives the real app with a keyboard and a mouse, under Xvfb. `scripts/desktop test` installs what it needs.

mod desktop;
mod panel;
mod screen;
mod servers;

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::desktop::{Desktop, is_running, kill, until};
use crate::servers::{OWNER_TOKEN, call, free_port, redirect_of, serve, serve_mcp, serve_page};

const APP_FOLDER: &str = ".local/share/antiphon-desktop";

/// The playground replies with what it is sent.
fn have_said(desktop: &Desktop, conversation: &str, markers: &str) {
    desktop.run("antiphon", &["send", &format!("playground/{conversation}"), markers]);
}

fn sign_in(desktop: &Desktop, address: &str, token: &str) {
    desktop.click("radio", "A remote server");
    desktop.fill("entry", "Server address", address);
    desktop.fill("password", "Sign-in link or token", token);
    desktop.press("Return");
}

#[test]
fn on_this_computer() {
    let desktop = Desktop::start();
    let app = desktop.launch(&[]);
    let _witness = desktop.witness();
    desktop.sees("Welcome to Antiphon");
    desktop.screenshot("first-run");
    let squatter = TcpListener::bind(("127.0.0.1", desktop.port)).unwrap();
    desktop.click("button", "Continue");
    desktop.sees("cannot listen on");
    desktop.screenshot("port-taken");
    drop(squatter);

    // The composer's menu, and a reminder that fires with the window closed.
    desktop.fill("entry", "Message", "/remi");
    desktop.sees("[action]");
    desktop.screenshot("composer");
    desktop.write("nd stir the soup in 2 hours\n");
    desktop.has_focus_in("Stir the soup");
    desktop.write("/remind \n");
    desktop.fill("entry", "What", "Plant bulbs");
    desktop.write("\t03\t05\t2031\t09\t30");
    desktop.screenshot("date-and-time");
    desktop.click("button", "Submit");
    desktop.sees("5 Mar 2031, 09:30");
    desktop.press("alt+F4");
    desktop.has_no_window();
    desktop.panel.notified("Antiphon is still running");
    desktop.run("antiphon", &["send", "assistant/chores", "/remind water the fern in 1 second"]);
    desktop.panel.notified("Water the fern Reminder");

    // A question is one notification, and a click on it opens its form.
    let form = r#"Where **to** & when? [FORM]{"title": "Plan the trip", "submitLabel": "Book", "fields": [
        {"name": "city", "label": "City", "required": true}, {"name": "ticket", "label": "Ticket", "type": "file"}]}[/FORM]"#;
    let before = desktop.panel.notifications().len();
    have_said(&desktop, "trip", form);
    desktop.panel.click_notification(desktop.panel.notified("Where to &amp; when? Plan the trip"));
    desktop.fill("entry", "City", "Lisbon");
    let ticket = desktop.home.join("bin/ticket.txt");
    fs::write(&ticket, "Seat 12A").unwrap();
    desktop.click("button", "Ticket");
    desktop.has_focus_in("Select File");
    desktop.press("ctrl+l");
    until("the path to be typed whole", || {
        desktop.press("ctrl+a");
        desktop.write(&ticket.to_string_lossy());
        desktop.screen.words().contains(&*ticket.to_string_lossy()).then_some(())
    });
    desktop.click("button", "Open");
    desktop.sees("ticket.txt · 8 bytes");
    desktop.screenshot("form");
    desktop.click("button", "Book");
    desktop.click("button", "ticket.txt");
    desktop.panel.notified("Downloaded");
    assert_eq!(fs::read_to_string(desktop.home.join("ticket.txt")).unwrap(), "Seat 12A");
    assert!(desktop.run("antiphon", &["export", "playground/trip"]).contains("Lisbon"));

    let map = format!("http://127.0.0.1:{}/map?a=1&b=2", serve_page("A map".to_owned()));
    have_said(&desktop, "trip", &format!("See [the map]({map})."));
    desktop.click("link", "the map");
    assert_eq!(desktop.opened(1), [map]);
    desktop.screenshot("answered");
    let shown = desktop.panel.notifications();
    assert_eq!(shown.len(), before + 2, "only the question and the download: {shown:?}");

    // The quick prompt. The first Escape is the menu's.
    desktop.press("alt+F4");
    desktop.has_no_window();
    desktop.press("ctrl+alt+space");
    desktop.has_focus_in("Quick prompt");
    desktop.click("button", "New conversation");
    desktop.fill("entry", "Message", "/remind");
    desktop.sees("[action]");
    desktop.press("Escape");
    desktop.write(" feed the cat in 2 seconds\n");
    desktop.sees("Reminder: feed the cat");
    have_said(&desktop, "trip", "Meanwhile, elsewhere");
    desktop.panel.notified("Meanwhile, elsewhere");
    assert!(!desktop.panel.notifications().iter().any(|(_, body)| body.contains("feed the cat")));
    desktop.screenshot("quick-prompt");
    desktop.press("Escape");
    desktop.has_no_window();
    desktop.press("ctrl+alt+space");
    desktop.has_focus_in("Quick prompt");
    desktop.hold("ctrl+alt+space");
    desktop.has_no_window();

    // A server that dies is started again, and a second copy of the app only raises the first.
    let [server] = app.children_named("antiphon")[..] else { panic!("there is not one server") };
    desktop.run("antiphon", &["send", "assistant/bins", "/remind take the bins out in 1 second"]);
    kill(server);
    desktop.panel.notified("Take the bins out Reminder");
    desktop.launch_again(&[]);
    desktop.has_focus_in("Antiphon");
    assert_eq!(desktop.windows().len(), 1);

    let [server] = app.children_named("antiphon")[..] else { panic!("there is not one server") };
    kill(app.0.id() as i32);
    until("the server to end with the app", || (!is_running(server, "antiphon")).then_some(()));

    // It attaches to a server that is running, tells what came while it was closed, and leaves that server alone.
    let (mut own, _) = desktop::Running::until_it_prints(desktop.command("antiphon").arg("serve"));
    have_said(&desktop, "late", "While you were out");
    let before = desktop.panel.notifications().len();
    let mut app = desktop.launch(&["--hidden"]);
    desktop.panel.notified("While you were out");
    assert_eq!(desktop.panel.notifications().len(), before + 1);
    assert!(app.children_named("antiphon").is_empty() && desktop.windows().is_empty());
    desktop.panel.choose_in_tray("Quit");
    assert!(until("the app to quit", || app.0.try_wait().unwrap()).success());
    assert!(own.0.try_wait().unwrap().is_none());
}

#[test]
fn on_a_remote_server() {
    let desktop = Desktop::start();
    let port = free_port();
    let (server, address) = (serve(&desktop, port), format!("127.0.0.1:{port}"));
    let settings = desktop.home.join(APP_FOLDER).join("settings.json");
    let mut app = desktop.launch(&[]);
    let witness = desktop.witness();

    // This would reach the server, but is not a loopback address.
    sign_in(&desktop, &format!("http://0.0.0.0:{port}"), OWNER_TOKEN);
    desktop.sees("Plain http would show your token");
    assert!(!desktop.screen.words().contains(OWNER_TOKEN));
    desktop.screenshot("plain-http");
    let api_token = call(port, "POST", "/tokens", json!({ "name": "script" }));
    sign_in(&desktop, &address, api_token["token"].as_str().unwrap());
    desktop.sees("An API token can’t sign a window in");
    assert!(!settings.exists());

    let invite = call(port, "POST", "/invites", json!({}))["token"].as_str().unwrap().to_owned();
    sign_in(&desktop, &address, &format!("http://{address}/#token={invite}"));
    desktop.sees("You are invited as a member");
    desktop.write("Ada");
    desktop.screenshot("invite");
    desktop.press("Return");
    desktop.click("entry", "Message");
    desktop.sees("Ada");

    // Only the session is kept, where only its user can read it.
    let mode = |path: &std::path::Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&settings), mode(settings.parent().unwrap())), (0o600, 0o700));
    let saved: serde_json::Value = serde_json::from_slice(&fs::read(&settings).unwrap()).unwrap();
    let session = saved["server"]["session"]["token"].as_str().unwrap();
    desktop.press("ctrl+q");
    assert!(until("the app to quit", || app.0.try_wait().unwrap()).success());
    let holders = desktop.run("grep", &["-rlF", "-e", session, "-e", &invite, &desktop.home.to_string_lossy()]);
    assert_eq!(holders, settings.to_string_lossy());

    drop((server, witness));
    let app = desktop.launch(&[]);
    let _witness = desktop.witness();
    desktop.sees("Antiphon can’t be reached");
    desktop.screenshot("unreachable");
    let _server = serve(&desktop, port);
    desktop.sees("Ada");

    let people = call(port, "GET", "/people", json!({}));
    let ada = people["people"].as_array().unwrap().iter().find(|it| it["name"] == "Ada").unwrap();
    call(port, "DELETE", &format!("/people/{}", ada["id"].as_str().unwrap()), json!({}));
    desktop.sees("Sign in again");
    desktop.screenshot("signed-out");

    // A change of mind, and of shortcut.
    desktop.click("radio", "This computer");
    desktop.click("button", "Continue");
    desktop.click("entry", "Message");
    assert_eq!(app.children_named("antiphon").len(), 1);
    desktop.panel.choose_in_tray("Server and shortcut…");
    desktop.fill("entry", "Quick prompt shortcut", "K\n");
    desktop.sees("Give Ctrl, Alt or Super");
    desktop.fill("entry", "Quick prompt shortcut", "ctrl + alt + k\n");
    desktop.sees("Saved.");
    desktop.screenshot("settings");
    sign_in(&desktop, &address, OWNER_TOKEN);
    until("the local server to stop", || app.children_named("antiphon").is_empty().then_some(()));
    desktop.click("entry", "Message");

    // An MCP sign-in leaves for the browser, which hands it back.
    let (_mcp, base) = serve_mcp();
    call(port, "POST", "/plugins/mcp/actions/save", json!({ "name": "tracker", "target": format!("{base}/mcp") }));
    desktop.launch_again(&["antiphon://mcp-sign-in?"]);
    desktop.click("button", "Sign in");
    let returned = redirect_of(&desktop.opened(1)[0]);
    desktop.launch_again(&[&format!("antiphon://mcp-sign-in?{}", returned.split_once('?').unwrap().1)]);
    desktop.sees("Connected.");
    desktop.screenshot("mcp");

    desktop.press("ctrl+alt+k");
    desktop.has_focus_in("Quick prompt");
}

#[test]
fn a_page_cannot_call_the_app_or_take_the_window_elsewhere() {
    let desktop = Desktop::start();
    let elsewhere = format!("http://127.0.0.1:{}/", serve_page("Elsewhere".to_owned()));
    let file = desktop.home.join("app.log");
    let port = serve_page(format!(
        r#"<!doctype html><p id="report"></p>
        <a href="file://{0}">File</a> <a href="other-{elsewhere}" target="_blank">Program</a>
        <a href="tauri://localhost/">Setup</a> <a href="{elsewhere}">Away</a> <a href="mailto:ada@example.com">Mail</a>
        <button onclick="setTimeout(() => window.open('{elsewhere}later'), 1500)">Later</button>
        <script>report.textContent = `Bridges: ${{[window.__TAURI_INTERNALS__, window.ipc, window.webkit?.messageHandlers?.ipc].filter(Boolean).length}}`</script>"#,
        file.display()
    ));
    let _app = desktop.launch(&[]);
    let _witness = desktop.witness();
    sign_in(&desktop, &format!("localhost:{port}"), "any");
    desktop.sees("Bridges: 0");
    for link in ["File", "Program", "Setup", "Away"] {
        desktop.click("link", link);
    }
    desktop.opened(1);
    desktop.click("link", "Mail");
    desktop.click("button", "Later");
    assert_eq!(desktop.opened(3), [elsewhere.clone(), "mailto:ada@example.com".into(), format!("{elsewhere}later")]);
    desktop.sees("Bridges: 0");
    assert_eq!(desktop.windows().len(), 1);
}
