//! The desktop's own notifications, by the freedesktop.org protocol.

use std::collections::BTreeMap;
use std::sync::mpsc;
use std::time::Duration;

use dbus::arg::{PropMap, Variant};
use dbus::blocking::Connection;
use dbus::message::MatchRule;

use crate::request::{Request, Requests};

const SERVICE: &str = "org.freedesktop.Notifications";
const PATH: &str = "/org/freedesktop/Notifications";
const CALL_TIMEOUT: Duration = Duration::from_secs(10);
/// How soon a click is noticed.
const CLICK_POLL: Duration = Duration::from_millis(100);
/// Some desktops never close a notification, so only this many of the newest can be clicked.
const CLICKABLE: usize = 256;

struct Notification {
    title: String,
    text: String,
    on_click: Request,
}

pub(crate) struct Notifier(mpsc::Sender<Notification>);

impl Notifier {
    pub(crate) fn start(requests: Requests) -> Self {
        let (sender, queue) = mpsc::channel();
        std::thread::spawn(move || {
            while let Ok(first) = queue.recv() {
                if let Err(error) = show_until_all_close(first, &queue, &requests) {
                    eprintln!("antiphon-desktop: a notification could not be shown: {error}");
                }
            }
        });
        Self(sender)
    }

    pub(crate) fn show(&self, title: &str, text: &str, on_click: Request) {
        let _ = self.0.send(Notification { title: title.to_owned(), text: text.to_owned(), on_click });
    }
}

fn show_until_all_close(
    first: Notification,
    queue: &mpsc::Receiver<Notification>,
    requests: &Requests,
) -> Result<(), dbus::Error> {
    let bus = Connection::new_session()?;
    bus.add_match_no_cb(&MatchRule::new().with_interface(SERVICE).with_path(PATH).match_str())?;
    let service = bus.with_proxy(SERVICE, PATH, CALL_TIMEOUT);
    let (capabilities,): (Vec<String>,) = service.method_call(SERVICE, "GetCapabilities", ())?;
    let reads_markup = capabilities.iter().any(|it| it == "body-markup");

    let mut open = BTreeMap::new();
    let mut next = Some(first);
    while next.is_some() || !open.is_empty() {
        if let Some(Notification { title, text, on_click }) = next {
            let body = if reads_markup { gtk::glib::markup_escape_text(&text).into() } else { text };
            let hints = PropMap::from([("desktop-entry".to_owned(), Variant(Box::new(ICON.to_owned()) as _))]);
            let arguments = ("Antiphon", 0_u32, ICON, title, body, vec!["default", "Open"], hints, -1_i32);
            let (id,): (u32,) = service.method_call(SERVICE, "Notify", arguments)?;
            open.insert(id, on_click);
            if open.len() > CLICKABLE {
                open.pop_first();
            }
        }
        next = queue.recv_timeout(CLICK_POLL).ok();
        while let Some(signal) = bus.channel().blocking_pop_message(Duration::ZERO)? {
            let clicked = match signal.member().as_deref() {
                Some("ActionInvoked") => true,
                Some("NotificationClosed") => false,
                _ => continue,
            };
            if let Some(on_click) = signal.get1().and_then(|id: u32| open.remove(&id)).filter(|_| clicked) {
                requests.send(on_click);
            }
        }
    }
    Ok(())
}

/// Also the name of the desktop entry.
const ICON: &str = "antiphon-desktop";
