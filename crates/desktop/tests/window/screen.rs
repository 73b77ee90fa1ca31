//! Reads the windows as a screen reader does, so the app needs no hook for tests.

use std::time::Duration;

use dbus::blocking::Connection;
use dbus::blocking::stdintf::org_freedesktop_dbus::Properties;
use dbus::channel::Channel;

const TIMEOUT: Duration = Duration::from_secs(10);
const ACCESSIBLE: &str = "org.a11y.atspi.Accessible";
/// The bit of an AT-SPI state set.
const SHOWING: u32 = 1 << 25;

type Node = (String, dbus::Path<'static>);

pub(crate) fn connect(address: &str) -> Connection {
    let mut channel = Channel::open_private(address).unwrap();
    channel.register().unwrap();
    channel.into()
}

pub(crate) struct Screen(Connection);

impl Screen {
    pub(crate) fn on(session_bus: &str) -> Self {
        let session = connect(session_bus);
        let launcher = session.with_proxy("org.a11y.Bus", "/org/a11y/bus", TIMEOUT);
        let (address,): (String,) = launcher.method_call("org.a11y.Bus", "GetAddress", ()).unwrap();
        Self(connect(&address))
    }

    /// A line for each thing that is showing: its role, its name and its text.
    pub(crate) fn words(&self) -> String {
        let line = |node: &Node| {
            let role = self.role(node);
            let has_text = role == "entry" || is_in_page(node);
            let text = has_text.then(|| self.call(node, "org.a11y.atspi.Text", "GetText", (0, -1)));
            let (text,): (String,) = text.flatten().unwrap_or_default();
            format!("{role}: {} | {text}\n", self.name(node))
        };
        self.nodes().iter().map(line).collect()
    }

    /// Of the last thing that has this role, and a name that starts so.
    pub(crate) fn middle_of(&self, role: &str, name: &str) -> Option<(i32, i32)> {
        let node = self.nodes().into_iter().rfind(|it| self.name(it).starts_with(name) && self.role(it) == role)?;
        let ((x, y, width, height),): ((i32, i32, i32, i32),) =
            self.call(&node, "org.a11y.atspi.Component", "GetExtents", (0_u32,))?;
        (width > 0).then_some((x + width / 2, y + height / 2))
    }

    fn nodes(&self) -> Vec<Node> {
        let root = ("org.a11y.atspi.Registry".to_owned(), "/org/a11y/atspi/accessible/root".into());
        let mut left: Vec<_> = self.children(&root).iter().flat_map(|app| self.children(app)).collect();
        left.retain(|window| {
            self.call::<(Vec<u32>,)>(window, ACCESSIBLE, "GetState", ()).is_some_and(|(it,)| it[0] & SHOWING != 0)
        });
        let mut nodes = Vec::new();
        while let Some(node) = left.pop() {
            left.extend(self.children(&node).into_iter().rev());
            nodes.push(node);
        }
        nodes
    }

    fn children(&self, node: &Node) -> Vec<Node> {
        let (children,): (Vec<Node>,) = self.call(node, ACCESSIBLE, "GetChildren", ()).unwrap_or_default();
        if !children.is_empty() || is_in_page(node) {
            return children;
        }
        // A page is in another process, and GTK leaves it out of the list.
        let page = self.call::<(Node,)>(node, ACCESSIBLE, "GetChildAtIndex", (0,));
        page.map(|(page,)| page).into_iter().filter(|(_, path)| !path.ends_with("null")).collect()
    }

    /// WebKit gives only AT-SPI's numbers.
    fn role(&self, node: &Node) -> &str {
        match self.call::<(u32,)>(node, ACCESSIBLE, "GetRole", ()).unwrap_or_default().0 {
            11 | 61 | 79 => "entry",
            40 => "password",
            43 => "button",
            44 => "radio",
            88 => "link",
            _ => "",
        }
    }

    fn name(&self, (bus, path): &Node) -> String {
        self.0.with_proxy(bus, path, TIMEOUT).get(ACCESSIBLE, "Name").unwrap_or_default()
    }

    /// A node can go at any moment.
    fn call<T: dbus::arg::ReadAll>(
        &self,
        (bus, path): &Node,
        interface: &str,
        method: &str,
        input: impl dbus::arg::AppendAll,
    ) -> Option<T> {
        let bus = dbus::strings::BusName::new(bus).ok()?;
        self.0.with_proxy(bus, path, TIMEOUT).method_call(interface, method, input).ok()
    }
}

/// GTK numbers its nodes, and WebKit gives them longer ids.
fn is_in_page((_, path): &Node) -> bool {
    path.rsplit('/').next().is_some_and(|id| id.len() > 10)
}
