//! The server processes, the database, and the proxies in front of each.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::ops::Range;
use std::process::Stdio;
use std::str::FromStr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use antiphon_testbed::{Cluster, Proxy};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::client::OWNER_TOKEN;
use crate::report::Report;
use crate::{PATIENCE, ledger};

const PROMISED_TAKEOVER: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Store {
    Sqlite,
    Postgres,
}

impl FromStr for Store {
    type Err = ();

    fn from_str(name: &str) -> Result<Self, ()> {
        match name {
            "sqlite" => Ok(Self::Sqlite),
            "postgres" => Ok(Self::Postgres),
            _ => Err(()),
        }
    }
}

/// What the processes have printed.
#[derive(Default)]
pub(crate) struct Heard {
    /// Whether each process takes requests.
    listening: HashMap<usize, bool>,
    /// When each probe's handler started.
    pub(crate) runs: HashMap<String, Vec<Instant>>,
    pub(crate) storage_failures: usize,
}

pub(crate) struct Process {
    child: Option<Child>,
    ear: Option<JoinHandle<()>>,
    folder: TempDir,
    /// Between it and its clients.
    pub(crate) door: Arc<Proxy>,
    /// Between it and PostgreSQL.
    pub(crate) line: Proxy,
}

pub(crate) struct Fleet {
    pub(crate) processes: Vec<Process>,
    /// With the URL of the database.
    pub(crate) cluster: Option<(Cluster, String)>,
    pub(crate) heard: watch::Sender<Heard>,
    /// Each probe, and when its process was lost.
    pub(crate) losses: Vec<(String, Instant)>,
    pub(crate) freezes: Vec<Range<Instant>>,
    /// When processes could not reach the database, so that none could take over.
    pub(crate) outages: Vec<Range<Instant>>,
    report: Arc<Report>,
}

impl Fleet {
    /// One process on SQLite, or three that start together on an empty PostgreSQL database.
    pub(crate) async fn start(store: Store, report: Arc<Report>) -> Self {
        let start_cluster = move || {
            let cluster = (store == Store::Postgres).then(Cluster::start)?;
            let url = cluster.new_database();
            Some((cluster, url))
        };
        let cluster = tokio::task::spawn_blocking(start_cluster).await.unwrap();
        let mut processes = Vec::new();
        for _ in 0..if cluster.is_some() { 3 } else { 1 } {
            let line = Proxy::start(cluster.as_ref().map(|(cluster, _)| cluster.address())).await;
            let door = Arc::new(Proxy::start(None).await);
            processes.push(Process { child: None, ear: None, folder: TempDir::new().unwrap(), door, line });
        }
        let (heard, losses, freezes, outages) = Default::default();
        let mut fleet = Self { processes, cluster, heard, losses, freezes, outages, report };
        (0..fleet.processes.len()).for_each(|process| fleet.launch(process));
        fleet.until_all_listen().await;
        fleet
    }

    pub(crate) fn doors(&self) -> Vec<SocketAddr> {
        self.processes.iter().map(|process| process.door.address()).collect()
    }

    pub(crate) fn launch(&mut self, number: usize) {
        let process = &mut self.processes[number];
        let through_proxy = |(cluster, url): &(Cluster, String)| {
            ("ANTIPHON_DATABASE", url.replace(&cluster.address().to_string(), &process.line.address().to_string()))
        };
        let mut child = Command::new(std::env::current_exe().unwrap())
            .arg(ledger::SERVE)
            .current_dir(&process.folder)
            .env_clear()
            .envs(["HOME", "ANTIPHON_DATA"].map(|name| (name, process.folder.path())))
            .envs([("ANTIPHON_PORT", "0"), ("ANTIPHON_OWNER_TOKEN", OWNER_TOKEN), ("TZ", "UTC")])
            .env("ANTIPHON_SECRET_KEY", "ab".repeat(32))
            .envs(self.cluster.as_ref().map(through_proxy))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let ear = Ear { number, door: process.door.clone(), heard: self.heard.clone(), report: self.report.clone() };
        tokio::spawn(ear.clone().listen(child.stderr.take().unwrap()));
        process.ear = Some(tokio::spawn(ear.listen(child.stdout.take().unwrap())));
        process.child = Some(child);
        self.heard.send_modify(|heard| _ = heard.listening.insert(number, false));
    }

    /// `kill -9`.
    pub(crate) async fn kill(&mut self, number: usize) {
        let process = &mut self.processes[number];
        let mut child = process.child.take().unwrap();
        if let Some(status) = child.try_wait().unwrap() {
            self.report.violation("crashed", format!("process {number} ended by itself: {status}"));
        }
        // Its port may soon be anyone's, so nothing more goes there, whatever it had yet to print.
        process.door.point_at(None);
        let ear = process.ear.take().unwrap();
        let _ = child.start_kill();
        ear.abort();
        let _ = (ear.await, child.wait().await);
        process.door.point_at(None);
    }

    /// Runs a shell command in which `$0` is the process's id.
    pub(crate) async fn command(&self, number: usize, script: &str) {
        let id = self.processes[number].child.as_ref().and_then(Child::id).unwrap().to_string();
        assert!(Command::new("sh").args(["-c", script, &id]).status().await.unwrap().success(), "{script} failed");
    }

    pub(crate) async fn until(&self, what: &str, has_come: impl FnMut(&Heard) -> bool) {
        if tokio::time::timeout(PATIENCE, self.heard.subscribe().wait_for(has_come)).await.is_err() {
            self.report.violation("stuck", format!("waiting for {what}"));
        }
    }

    pub(crate) async fn until_all_listen(&self) {
        self.until("every process to start", |heard| heard.listening.values().all(|listens| *listens)).await;
    }

    /// Reports how long it took until a lost process's wake ran again. Only twice the promise is a violation.
    pub(crate) fn check(&mut self) {
        for child in self.processes.iter_mut().filter_map(|process| process.child.as_mut()) {
            child.try_wait().unwrap().inspect(|status| self.report.violation("crashed", status));
        }
        let (heard, mut times) = (self.heard.borrow(), Vec::new());
        for (probe, lost) in &self.losses {
            let Some(again) = heard.runs.get(probe).and_then(|runs| runs.iter().find(|run| *run > lost)) else {
                continue;
            };
            if !self.outages.iter().any(|outage| outage.start < *again && *lost < outage.end) {
                times.push((*again - *lost, probe));
            }
        }
        times.sort();
        let Some((longest, probe)) = times.last() else {
            return self.report.violation("untested", "no takeover was seen");
        };
        let late = times.iter().filter(|(time, _)| *time > PROMISED_TAKEOVER).count();
        let (count, median) = (times.len(), times[times.len() / 2].0);
        self.report.note(format!("{count} takeovers: median {median:.1?}, longest {longest:.1?}, {late} over 10 s"));
        if *longest > 2 * PROMISED_TAKEOVER {
            self.report.violation("slow takeover", format!("{probe} waited {longest:.1?}"));
        }
    }
}

/// Reads what a process prints.
#[derive(Clone)]
struct Ear {
    number: usize,
    door: Arc<Proxy>,
    heard: watch::Sender<Heard>,
    report: Arc<Report>,
}

impl Ear {
    async fn listen(self, output: impl AsyncRead + Unpin) {
        let mut lines = BufReader::new(output).lines();
        while let Ok(Some(line)) = lines.next_line().await {
            self.report.log(format_args!("process {}: {line}", self.number));
            if let Some(address) = line.strip_prefix("listening ") {
                self.door.point_at(address.parse().ok());
                self.heard.send_modify(|heard| _ = heard.listening.insert(self.number, true));
            } else if let Some(probe) = line.strip_prefix("running ") {
                self.heard.send_modify(|heard| heard.runs.entry(probe.into()).or_default().push(Instant::now()));
            } else if line.contains("storage failed") {
                self.heard.send_modify(|heard| heard.storage_failures += 1);
            } else if line.contains("panicked at") {
                self.report.violation("crashed", &line);
            }
        }
    }
}
