//! Stands in for a desktop's panel: its notification service and its tray.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use dbus::Message;
use dbus::arg::{PropMap, Variant, prop_cast};
use dbus::blocking::Connection;
use dbus::blocking::stdintf::org_freedesktop_dbus::Properties;

use crate::desktop::until;
use crate::screen::connect;

const NOTIFICATIONS: &str = "org.freedesktop.Notifications";
const MENU: &str = "com.canonical.dbusmenu";
const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Default)]
struct Heard {
    /// Titles and bodies. An id is the place in this list, from 1.
    notifications: Vec<(String, String)>,
    /// Its bus name and path.
    tray_icon: Option<(String, String)>,
}

pub(crate) struct Panel {
    bus: Connection,
    heard: Arc<Mutex<Heard>>,
}

impl Panel {
    pub(crate) fn on(session_bus: &str) -> Self {
        let (service, heard) = (connect(session_bus), Arc::new(Mutex::default()));
        for name in [NOTIFICATIONS, "org.kde.StatusNotifierWatcher"] {
            service.request_name(name, false, true, true).unwrap();
        }
        let shared = heard.clone();
        std::thread::spawn(move || {
            while let Ok(call) = service.channel().blocking_pop_message(TIMEOUT) {
                if let Some(call) = call.filter(|it| it.msg_type() == dbus::MessageType::MethodCall) {
                    let _ = service.channel().send(answer(&call, &mut shared.lock().unwrap()));
                    service.channel().flush();
                }
            }
        });
        Self { bus: connect(session_bus), heard }
    }

    pub(crate) fn notifications(&self) -> Vec<(String, String)> {
        self.heard.lock().unwrap().notifications.clone()
    }

    /// Waits for a notification with these words, and gives its id.
    #[track_caller]
    pub(crate) fn notified(&self, words: &str) -> u32 {
        let find = || self.notifications().iter().position(|(title, body)| format!("{title} {body}").contains(words));
        until(&format!("a notification of {words:?}"), find) as u32 + 1
    }

    pub(crate) fn click_notification(&self, id: u32) {
        let signal = Message::new_signal("/org/freedesktop/Notifications", NOTIFICATIONS, "ActionInvoked").unwrap();
        self.bus.channel().send(signal.append2(id, "default")).unwrap();
        self.bus.channel().flush();
    }

    #[track_caller]
    pub(crate) fn choose_in_tray(&self, label: &str) {
        until(&format!("{label:?} in the tray"), || {
            let (app, icon) = self.heard.lock().unwrap().tray_icon.clone()?;
            let icon = self.bus.with_proxy(&app, icon, TIMEOUT);
            let path: dbus::Path = icon.get("org.kde.StatusNotifierItem", "Menu").ok()?;
            let menu = self.bus.with_proxy(&app, path, TIMEOUT);
            let (items,): (Vec<(i32, PropMap)>,) =
                menu.method_call(MENU, "GetGroupProperties", (Vec::from_iter(1..30), vec!["label"])).ok()?;
            let (id, _) =
                items.iter().find(|(_, it)| prop_cast::<String>(it, "label").is_some_and(|it| it == label))?;
            // The app may quit before it answers.
            let _: Result<(), _> = menu.method_call(MENU, "Event", (id, "clicked", Variant(0), 0_u32));
            Some(())
        });
    }
}

fn answer(call: &Message, heard: &mut Heard) -> Message {
    let reply = call.method_return();
    match call.member().as_deref() {
        Some("GetCapabilities") => reply.append1(vec!["actions", "body", "body-markup"]),
        Some("Notify") => {
            let (_, _, _, title, body): (String, u32, String, String, String) = call.read5().unwrap();
            heard.notifications.push((title, body));
            reply.append1(heard.notifications.len() as u32)
        }
        Some("RegisterStatusNotifierItem") => {
            heard.tray_icon = Some((call.sender().unwrap().to_string(), call.read1().unwrap()));
            reply
        }
        Some("GetAll") => {
            reply.append1(PropMap::from([("IsStatusNotifierHostRegistered".into(), Variant(Box::new(true) as _))]))
        }
        _ => reply,
    }
}
