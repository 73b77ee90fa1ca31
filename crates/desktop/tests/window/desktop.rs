//! A desktop of the test's own: a display, a window manager, a session bus, a home folder and a stub browser.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::panel::Panel;
use crate::screen::Screen;

const PATIENCE: Duration = Duration::from_secs(60);

#[track_caller]
pub(crate) fn until<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = check() {
            return found;
        }
        assert!(began.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(100) + began.elapsed() / 10);
    }
}

/// A process and whatever it starts, which all end with this value.
pub(crate) struct Running(pub(crate) Child);

impl Running {
    pub(crate) fn start(command: &mut Command) -> Self {
        Self(command.process_group(0).spawn().unwrap_or_else(|error| panic!("{command:?}: {error}")))
    }

    /// For a program that says where it is once it is ready.
    pub(crate) fn until_it_prints(command: &mut Command) -> (Self, String) {
        let mut running = Self::start(command.stdout(Stdio::piped()).stderr(Stdio::null()));
        let mut line = String::new();
        BufReader::new(running.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        assert!(!line.is_empty(), "{command:?} ended");
        (running, line.trim().to_owned())
    }

    pub(crate) fn children_named(&self, name: &str) -> Vec<i32> {
        let tasks = fs::read_dir(format!("/proc/{}/task", self.0.id())).unwrap().flatten();
        let lists: Vec<_> = tasks.flat_map(|task| fs::read_to_string(task.path().join("children"))).collect();
        let children = lists.iter().flat_map(|list| list.split_whitespace()).map(|id| id.parse().unwrap());
        children.filter(|id| is_running(*id, name)).collect()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::TERM);
        let _ = self.0.wait();
    }
}

pub(crate) fn is_running(id: i32, name: &str) -> bool {
    let stat = fs::read_to_string(format!("/proc/{id}/stat")).unwrap_or_default();
    stat.split_once(&format!("({name}) ")).is_some_and(|(_, state)| !state.starts_with('Z'))
}

pub(crate) fn kill(id: i32) {
    kill_process(Pid::from_raw(id).unwrap(), Signal::KILL).unwrap();
}

pub(crate) struct Desktop {
    pub(crate) screen: Screen,
    pub(crate) panel: Panel,
    pub(crate) home: PathBuf,
    /// Where a server on this computer listens.
    pub(crate) port: u16,
    variables: Vec<(&'static str, String)>,
    _services: Vec<Running>,
    _folder: tempfile::TempDir,
}

impl Desktop {
    pub(crate) fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (home, bin) = (folder.path().to_owned(), folder.path().join("bin"));
        fs::create_dir(&bin).unwrap();
        let server = std::env::var_os("ANTIPHON_SERVER").expect("ANTIPHON_SERVER names the `antiphon` binary");
        std::os::unix::fs::symlink(server, bin.join("antiphon")).unwrap();
        fs::write(bin.join("xdg-open"), "#!/bin/sh\nprintf '%s\\n' \"$1\" >> ~/opened\n").unwrap();
        fs::set_permissions(bin.join("xdg-open"), fs::Permissions::from_mode(0o755)).unwrap();

        let arguments = ["-displayfd", "1", "-screen", "0", "1280x860x24", "-nolisten", "tcp", "-noreset"];
        let (display, number) = Running::until_it_prints(Command::new("Xvfb").args(arguments));
        let port = crate::servers::free_port();
        let mut variables = vec![
            ("HOME", home.display().to_string()),
            ("XDG_RUNTIME_DIR", home.display().to_string()),
            ("PATH", format!("{}:/usr/bin:/bin", bin.display())),
            ("LANG", "C.UTF-8".to_owned()),
            ("DISPLAY", format!(":{number}")),
            ("ANTIPHON_PORT", port.to_string()),
            // With no graphics card, this paints far faster.
            ("WEBKIT_DISABLE_COMPOSITING_MODE", "1".to_owned()),
        ];
        let arguments = ["--session", "--nofork", "--print-address"];
        let (bus, address) = Running::until_it_prints(command("dbus-daemon", &variables).args(arguments));
        variables.push(("DBUS_SESSION_BUS_ADDRESS", address.clone()));
        let (manager, _) = Running::until_it_prints(command("openbox", &variables).args(["--startup", "echo ready"]));
        let (screen, panel) = (Screen::on(&address), Panel::on(&address));
        Self { screen, panel, home, port, variables, _services: vec![manager, bus, display], _folder: folder }
    }

    pub(crate) fn command(&self, program: &str) -> Command {
        command(program, &self.variables)
    }

    /// `ANTIPHON_DESKTOP` puts another build to the test, such as an installed one.
    pub(crate) fn launch(&self, arguments: &[&str]) -> Running {
        let program = std::env::var("ANTIPHON_DESKTOP").unwrap_or(env!("CARGO_BIN_EXE_antiphon-desktop").to_owned());
        let log = fs::File::options().create(true).append(true).open(self.home.join("app.log")).unwrap();
        Running::start(self.command(&program).args(arguments).stdout(log.try_clone().unwrap()).stderr(log))
    }

    /// Starts a second copy, which must hand over and end.
    pub(crate) fn launch_again(&self, arguments: &[&str]) {
        let mut second = self.launch(arguments);
        assert!(until("the second copy to end", || second.0.try_wait().unwrap()).success());
    }

    pub(crate) fn run(&self, program: &str, arguments: &[&str]) -> String {
        let output = self.command(program).args(arguments).output().unwrap();
        // `antiphon send` exits with 3 when the reply asks a question.
        let worked = matches!(output.status.code(), Some(0 | 3));
        assert!(worked, "{program} {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    pub(crate) fn press(&self, keys: &str) {
        self.run("xdotool", &["key", keys]);
    }

    /// Presses keys for as long as a person does.
    pub(crate) fn hold(&self, keys: &str) {
        self.run("xdotool", &["keydown", keys, "sleep", "0.1", "keyup", keys]);
    }

    pub(crate) fn write(&self, text: &str) {
        self.run("xdotool", &["type", "--", &text.replace('\n', "\r")]);
    }

    #[track_caller]
    pub(crate) fn click(&self, role: &str, name: &str) {
        let mut last = None;
        let (x, y) = until(&format!("the {role} {name:?} to stand still"), || {
            let place = self.screen.middle_of(role, name);
            place.filter(|_| std::mem::replace(&mut last, place) == place)
        });
        self.run("xdotool", &["mousemove", &x.to_string(), &y.to_string(), "click", "1"]);
    }

    #[track_caller]
    pub(crate) fn fill(&self, role: &str, name: &str, text: &str) {
        self.click(role, name);
        self.press("ctrl+a");
        self.write(text);
    }

    #[track_caller]
    pub(crate) fn sees(&self, words: &str) {
        until(&format!("{words:?} on the screen"), || self.screen.words().contains(words).then_some(()));
    }

    /// The titles of the windows that are showing.
    pub(crate) fn windows(&self) -> Vec<String> {
        let search = ["search", "--onlyvisible", "--class", "antiphon-desktop", "getwindowname", "%@"];
        let output = self.command("xdotool").args(search).output().unwrap();
        String::from_utf8_lossy(&output.stdout).lines().map(str::to_owned).collect()
    }

    #[track_caller]
    pub(crate) fn has_focus_in(&self, title: &str) {
        until(&format!("{title:?} to have the keyboard"), || {
            let active = self.command("xdotool").args(["getactivewindow", "getwindowname"]).output().unwrap();
            String::from_utf8_lossy(&active.stdout).contains(title).then_some(())
        });
    }

    #[track_caller]
    pub(crate) fn has_no_window(&self) {
        until("the windows to close", || self.windows().is_empty().then_some(()));
    }

    /// All that the stub browser has been given, once that is this many links.
    #[track_caller]
    pub(crate) fn opened(&self, count: usize) -> Vec<String> {
        until("a link to open", || {
            let links: Vec<_> = fs::read_to_string(self.home.join("opened")).ok()?.lines().map(str::to_owned).collect();
            (links.len() >= count).then_some(links)
        })
    }

    pub(crate) fn screenshot(&self, name: &str) {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("screenshots");
        fs::create_dir_all(&folder).unwrap();
        let _ = self.command("scrot").arg("--overwrite").arg(folder.join(format!("{name}.png"))).status();
    }

    /// Declare it after the app, so that it is dropped while the windows are still there.
    pub(crate) fn witness(&self) -> Witness<'_> {
        Witness(self)
    }
}

/// Records how things stood when a test failed.
pub(crate) struct Witness<'a>(&'a Desktop);

impl Drop for Witness<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.screenshot(&format!("failed-{}", std::thread::current().name().unwrap_or_default()));
            let log = fs::read_to_string(self.0.home.join("app.log")).unwrap_or_default();
            eprintln!("On the screen:\n{}\nThe app printed:\n{log}", self.0.screen.words());
        }
    }
}

fn command(program: &str, variables: &[(&str, String)]) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(variables.iter().cloned()).stdin(Stdio::null());
    command
}
