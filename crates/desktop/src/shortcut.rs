//! The keys that open the quick prompt from any program.

use global_hotkey::hotkey::{HotKey, Modifiers};
use global_hotkey::{GlobalHotKeyEvent, GlobalHotKeyManager, HotKeyState};

use crate::request::{Request, Requests};

pub(crate) struct Shortcut {
    manager: Option<GlobalHotKeyManager>,
    held: Option<HotKey>,
}

impl Shortcut {
    pub(crate) fn new(requests: Requests) -> Self {
        GlobalHotKeyEvent::set_event_handler(Some(move |event: GlobalHotKeyEvent| {
            if event.state() == HotKeyState::Pressed {
                requests.send(Request::TogglePrompt);
            }
        }));
        Self { manager: GlobalHotKeyManager::new().ok(), held: None }
    }

    /// Empty `keys` mean none. On a failure the old shortcut stays.
    pub(crate) fn set(&mut self, keys: &str) -> Result<(), String> {
        let wanted = if keys.is_empty() { None } else { Some(parse(keys)?) };
        if wanted == self.held {
            return Ok(());
        }
        let manager = self.manager.as_ref().ok_or("This desktop has no global shortcuts.")?;
        if let Some(wanted) = wanted {
            manager.register(wanted).map_err(|_| format!("{keys} is not available. Another program may have it."))?;
        }
        if let Some(old) = std::mem::replace(&mut self.held, wanted) {
            let _ = manager.unregister(old);
        }
        Ok(())
    }
}

/// Wayland shows an X11 client only the keys that are typed into X11 windows.
pub(crate) fn is_limited() -> bool {
    std::env::var_os("WAYLAND_DISPLAY").is_some()
}

fn parse(keys: &str) -> Result<HotKey, String> {
    // Without one of these, the key could no longer be typed anywhere.
    let is_chord = |it: &HotKey| it.mods.intersects(Modifiers::CONTROL | Modifiers::ALT | Modifiers::META);
    let hint = "Give Ctrl, Alt or Super and one key, such as Ctrl+Alt+Space.";
    keys.parse().ok().filter(is_chord).ok_or_else(|| hint.to_owned())
}
