//! A server that runs as a child process.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use antiphon_protocol::layout::shorten;
use parking_lot::Mutex;
use process_wrap::tokio::{ChildWrapper, CommandWrap};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::mask::Mask;

/// All that a child inherits. Anything else may be one of Antiphon's keys.
const INHERITED: &[&str] = if cfg!(windows) {
    &[
        "APPDATA",
        "COMSPEC",
        "HOMEDRIVE",
        "HOMEPATH",
        "LOCALAPPDATA",
        "PATH",
        "PATHEXT",
        "PROGRAMFILES",
        "SYSTEMDRIVE",
        "SYSTEMROOT",
        "TEMP",
        "TMP",
        "USERNAME",
        "USERPROFILE",
    ]
} else {
    &["HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER"]
};

/// How long a child has to end by itself.
const GRACE: Duration = Duration::from_secs(2);
const KEPT_STDERR_BYTES: usize = 16 << 10;
const SHOWN_STDERR_LINES: usize = 12;
const SHOWN_LINE_CHARS: usize = 200;
/// The pause after each read of stderr, which slows a child that floods it.
const STDERR_PAUSE: Duration = Duration::from_millis(5);

/// A child and all that it starts. Dropping it ends them.
pub(super) struct Process {
    group: Option<Group>,
    stderr: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

struct Group {
    child: Box<dyn ChildWrapper>,
    _watchdog: Option<Child>,
}

impl Group {
    fn of(child: Box<dyn ChildWrapper>) -> Self {
        Self { _watchdog: child.id().and_then(watchdog), child }
    }
}

/// Joins the group, and ends it when its input closes, which even `kill -9` of Antiphon brings about.
#[cfg(unix)]
fn watchdog(group: u32) -> Option<Child> {
    let mut shell = tokio::process::Command::new("/bin/sh");
    shell.arg("-c").arg(format!("trap '' TERM; read _; kill -TERM 0; sleep {}; kill -KILL 0", GRACE.as_secs()));
    shell.env_clear().stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    shell.process_group(group.try_into().ok()?).spawn().ok()
}

#[cfg(not(unix))]
fn watchdog(_: u32) -> Option<Child> {
    None
}

impl Drop for Group {
    fn drop(&mut self) {
        // It fails only when nothing is left to kill.
        let _ = self.child.start_kill();
    }
}

impl Process {
    pub(super) fn start(
        command: &str,
        args: &[String],
        cwd: Option<&str>,
        env: &BTreeMap<String, String>,
    ) -> Result<(Self, ChildStdout, ChildStdin), String> {
        if let Some(cwd) = cwd.filter(|cwd| !std::path::Path::new(cwd).is_dir()) {
            return Err(format!("Its folder {cwd} does not exist."));
        }
        let mut wrapped = CommandWrap::with_new(command, |child| {
            child.env_clear().envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?)))).envs(env);
            child.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
            if let Some(cwd) = cwd {
                child.current_dir(cwd);
            }
        });
        #[cfg(unix)]
        wrapped.wrap(process_wrap::tokio::ProcessGroup::leader());
        #[cfg(windows)]
        wrapped.wrap(process_wrap::tokio::JobObject);
        let mut group = Group::of(wrapped.spawn().map_err(|error| match error.kind() {
            ErrorKind::NotFound => format!("There is no program called {command}. Install it, or give its whole path."),
            _ => format!("{command} could not be started: {error}."),
        })?);
        let pipes = (group.child.stdout().take(), group.child.stdin().take(), group.child.stderr().take());
        let (Some(output), Some(input), Some(errors)) = pipes else { unreachable!("all three are piped") };
        let stderr = Arc::<Mutex<Vec<u8>>>::default();
        let reader = tokio::spawn(keep_tail(errors, stderr.clone()));
        Ok((Self { group: Some(group), stderr, reader }, output, input))
    }

    /// How it ended, if it has, and the last that it wrote to stderr.
    pub(super) async fn last_words(mut self, mask: &Mask) -> String {
        // Its output closes a moment before it can be seen to have ended.
        let _ = timeout(Duration::from_millis(200), &mut self.reader).await;
        sleep(Duration::from_millis(20)).await;
        let ended = self.group.as_mut().and_then(|group| group.child.inner_mut().try_wait().ok()?);
        if ended.is_some() {
            // The group's id may soon be free for another, so what is left of it does not wait out the grace.
            self.group = None;
        }
        let written = mask.diagnostic(&String::from_utf8_lossy(&self.stderr.lock()));
        let lines: Vec<&str> = written.lines().filter(|line| !line.trim().is_empty()).collect();
        let last = lines[lines.len().saturating_sub(SHOWN_STDERR_LINES)..].iter();
        let last: String = last.map(|line| format!("\n{}", shorten(line, SHOWN_LINE_CHARS))).collect();
        let ended = ended.map(|status| format!(" It ended with {status}.")).unwrap_or_default();
        if last.is_empty() { ended } else { format!("{ended} It last wrote:{last}") }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.reader.abort();
        let (Some(group), Ok(tasks)) = (self.group.take(), tokio::runtime::Handle::try_current()) else { return };
        #[cfg(unix)]
        {
            const SIGTERM: i32 = 15;
            let _ = group.child.signal(SIGTERM);
        }
        // When Antiphon itself is ending, the task is dropped at once, and the group with it.
        tasks.spawn(async move {
            sleep(GRACE).await;
            drop(group);
        });
    }
}

async fn keep_tail(mut stderr: ChildStderr, tail: Arc<Mutex<Vec<u8>>>) {
    let (mut chunk, mut mid_line) = (vec![0; KEPT_STDERR_BYTES], false);
    while let Ok(read @ 1..) = stderr.read(&mut chunk).await {
        {
            let mut tail = tail.lock();
            tail.extend(&chunk[..read]);
            // Only whole lines are dropped, since half a secret could not be masked.
            if mid_line || tail.len() > 2 * KEPT_STDERR_BYTES {
                let from = if mid_line { 0 } else { tail.len() - KEPT_STDERR_BYTES };
                let end = tail[from..].iter().position(|byte| *byte == b'\n').map(|at| from + at);
                mid_line = end.is_none();
                let end = end.unwrap_or(tail.len());
                tail.drain(..end);
            }
        }
        sleep(STDERR_PAUSE).await;
    }
}
