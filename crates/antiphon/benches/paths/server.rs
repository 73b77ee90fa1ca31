//! Antiphon or the floor as a child process, and what Linux says that it uses.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::http::{Connection, TOKEN, patiently};
use crate::report::since;
use crate::{Bench, floor};

/// A program with its data, which can be started many times.
#[derive(Clone)]
pub(crate) struct Installation {
    program: PathBuf,
    folder: Arc<TempDir>,
    variables: Vec<(&'static str, String)>,
}

impl Installation {
    fn of(program: PathBuf) -> Self {
        let installation = Self { program, folder: Arc::new(TempDir::new().unwrap()), variables: Vec::new() };
        std::fs::create_dir(installation.data()).unwrap();
        installation
    }

    pub(crate) fn product(bench: &Bench) -> Self {
        Self::of(bench.binary.clone())
    }

    pub(crate) fn floor() -> Self {
        let floor = Self::of(std::env::current_exe().unwrap());
        let data = floor.data().display().to_string();
        floor.with(floor::VARIABLE, &data)
    }

    pub(crate) fn with(mut self, variable: &'static str, value: &str) -> Self {
        self.variables.push((variable, value.to_owned()));
        self
    }

    pub(crate) fn data(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    /// The program, with none of the settings of whoever runs the benchmark.
    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.current_dir(self.folder.path()).env_clear().env("HOME", self.folder.path()).stdin(Stdio::null());
        command.env("ANTIPHON_DATA", self.data()).env("ANTIPHON_OWNER_TOKEN", TOKEN).env("ANTIPHON_LOG", "warn");
        command.envs(self.variables.iter().cloned());
        command
    }

    pub(crate) async fn start(&self) -> Server {
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap();
        let mut command = self.command();
        command.arg("serve").env("ANTIPHON_PORT", address.port().to_string()).stdout(Stdio::null());
        let began = Instant::now();
        let mut server =
            Server { child: command.spawn().unwrap(), address, ready_ms: 0.0, _installation: self.clone() };
        let listening = async {
            loop {
                if let Ok(connection) = Connection::open(address).await {
                    return connection;
                }
                assert_eq!(server.child.try_wait().unwrap(), None, "the server stopped");
                // Tokio's timers are no finer than a millisecond.
                std::thread::sleep(Duration::from_micros(200));
            }
        };
        patiently("the server to listen", listening).await.fetch("/health").await;
        server.ready_ms = since(began);
        server
    }
}

/// Dropping it is `kill -9`.
pub(crate) struct Server {
    child: Child,
    pub(crate) address: SocketAddr,
    /// From its start until `/health` answered.
    pub(crate) ready_ms: f64,
    _installation: Installation,
}

impl Server {
    pub(crate) async fn connect(&self) -> Connection {
        Connection::open(self.address).await.unwrap()
    }

    /// Turns a plugin on, with these settings.
    pub(crate) async fn configure(&self, plugin: &str, config: Value) {
        let settings = json!({ "enabled": true, "config": config });
        self.connect().await.call("PUT", &format!("/api/plugins/{plugin}"), &settings).await;
    }

    pub(crate) fn process(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn resident_mib(&self) -> f64 {
        self.status_mib("VmRSS:")
    }

    pub(crate) fn peak_mib(&self) -> f64 {
        self.status_mib("VmHWM:")
    }

    fn status_mib(&self, field: &str) -> f64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process())).expect("Linux's /proc");
        let kib = status.split_whitespace().skip_while(|word| *word != field).nth(1).expect("a running server");
        kib.parse::<f64>().unwrap() / 1024.0
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The processor time that a process has had, unless it has ended.
pub(crate) fn processor_ms(process: u32) -> Option<f64> {
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let user_and_system = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
    Some(user_and_system.map(|hundredths| hundredths.parse::<f64>().unwrap() * 10.0).sum())
}

pub(crate) fn write_file(path: &Path, text: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
}
