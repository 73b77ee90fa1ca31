//! A throwaway PostgreSQL cluster.

use std::ffi::OsStr;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

/// PostgreSQL refuses to run as root, so root runs it as `nobody`.
const NOBODY: u32 = 65534;

/// A new database if `ANTIPHON_TEST_STORE` is `postgres`, which is how the suites are run on the second store.
pub fn database_under_test() -> Option<String> {
    match std::env::var("ANTIPHON_TEST_STORE").as_deref() {
        Ok("postgres") => Some(Cluster::shared().new_database()),
        Ok("sqlite") | Err(_) => None,
        Ok(other) => panic!("ANTIPHON_TEST_STORE must be sqlite or postgres, not {other}"),
    }
}

/// A cluster on a free loopback port. It is stopped and removed when it is dropped, or when this process ends.
pub struct Cluster {
    programs: PathBuf,
    folder: PathBuf,
    port: u16,
    as_root: bool,
    databases: AtomicU32,
    cleaner: Child,
}

impl Cluster {
    /// One that all the tests of this process share.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Cluster> = LazyLock::new(Cluster::start);
        &SHARED
    }

    /// One of the caller's own.
    pub fn start() -> Self {
        let (programs, folder) = (programs(), tempfile::tempdir().unwrap().keep());
        let as_root = folder.metadata().unwrap().uid() == 0;
        if as_root {
            std::os::unix::fs::chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        // Its input closes however this process ends. Its own group keeps Ctrl-C from ending it first.
        let script = r#"read -r _; "$0/pg_ctl" stop -D "$1/data" -m immediate >/dev/null 2>&1; rm -rf "$1""#;
        let mut cleaner = command("sh", &folder, as_root);
        cleaner.args(["-c", script]).arg(&programs).arg(&folder).process_group(0);
        let cleaner = cleaner.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let cluster = Self { programs, folder, port, as_root, databases: AtomicU32::new(0), cleaner };
        cluster
            .run("initdb", &["-D", "data", "-U", "antiphon", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]);
        cluster.resume("");
        cluster
    }

    /// Stops it as a crash would.
    pub fn crash(&self) {
        self.run("pg_ctl", &["stop", "-D", "data", "-m", "immediate"]);
    }

    /// Starts it again, with these further server options.
    pub fn resume(&self, options: &str) {
        let options = format!("-p {} -h 127.0.0.1 -k '' -N 400 {options}", self.port);
        self.run("pg_ctl", &["start", "-w", "-D", "data", "-l", "log", "-o", &options]);
    }

    /// Restarts it so that it takes only TLS, as `localhost`. Gives the file of the authority that vouches for it.
    pub fn require_tls(&self) -> PathBuf {
        let script = r#"umask 077
            new='openssl req -x509 -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
            $new -subj /CN=authority -keyout authority.key -out authority.crt
            $new -subj /CN=localhost -keyout data/server.key -out data/server.crt -CA authority.crt -CAkey authority.key \
                -addext subjectAltName=DNS:localhost -addext basicConstraints=critical,CA:false
            echo 'hostssl all all 127.0.0.1/32 trust' >data/pg_hba.conf"#;
        let output = command("sh", &self.folder, self.as_root).args(["-ec", script]).output().unwrap();
        assert!(output.status.success(), "openssl failed: {}", String::from_utf8_lossy(&output.stderr));
        self.crash();
        self.resume("-c ssl=on");
        self.folder.join("authority.crt")
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        (Ipv4Addr::LOCALHOST, self.port).into()
    }

    /// Makes every write to a file fail in the server processes that Antiphon is connected to. It needs Linux.
    ///
    /// As on a full disk, the first to write its journal panics. The cluster then recovers, free of the limit.
    pub fn fail_writes(&self, url: &str) {
        for process in self.sql(url, "select pid from pg_stat_activity where application_name = 'antiphon'").lines() {
            // The panic may have ended it already.
            command("prlimit", &self.folder, self.as_root).args(["--fsize=0", "--pid", process]).output().unwrap();
        }
    }

    /// The folder that holds its `data` and its `log`.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The URL of a new, empty database.
    pub fn new_database(&self) -> String {
        let name = format!("test{}", self.databases.fetch_add(1, Ordering::Relaxed));
        let server = format!("postgres://antiphon@127.0.0.1:{}", self.port);
        self.sql(&format!("{server}/postgres"), &format!("create database {name}"));
        format!("{server}/{name}")
    }

    /// Has the processes that were killed on this database count as dead now, rather than in a few seconds.
    pub fn bury_nodes(&self, url: &str) {
        let bury = "do $$ begin
            perform pg_terminate_backend(pid) from pg_stat_activity where datname = current_database() and application_name = 'antiphon';
            delete from antiphon.nodes;
            exception when undefined_table then null; end $$";
        self.sql(url, bury);
    }

    /// What `psql` prints for this SQL.
    pub fn sql(&self, url: &str, sql: &str) -> String {
        self.run("psql", &["-XAtq", "-v", "ON_ERROR_STOP=1", "-c", sql, url])
    }

    /// Everything in a database, with its text readable.
    pub fn dump(&self, url: &str) -> String {
        self.run("pg_dump", &["--data-only", &format!("{url}?options=-cbytea_output%3Descape")])
    }

    /// What one of PostgreSQL's own programs prints.
    pub fn run(&self, program: &str, arguments: &[&str]) -> String {
        let output = command(self.programs.join(program), &self.folder, self.as_root).args(arguments).output().unwrap();
        assert!(output.status.success(), "{program} failed: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.cleaner.wait();
    }
}

fn command(program: impl AsRef<OsStr>, folder: &Path, as_root: bool) -> Command {
    let mut command = Command::new(program);
    if as_root {
        command.uid(NOBODY).gid(NOBODY);
    }
    command.current_dir(folder).env_clear().env("PATH", "/usr/bin:/bin").env("LC_ALL", "C");
    command
}

/// Debian keeps the server's programs off the `PATH`.
fn programs() -> PathBuf {
    let debian =
        std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten().map(|it| it.path().join("bin"));
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found = debian.chain(std::env::split_paths(&path)).find(|folder| folder.join("initdb").exists());
    found.expect("these tests need PostgreSQL's server programs, which scripts/test installs")
}
