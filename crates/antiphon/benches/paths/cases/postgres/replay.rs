//! A pgbench script of the SQL that a turn really sends, taken from PostgreSQL's own log.
//!
//! Two turns in a row send the same statements. Where their values differ, the script goes on in the same way: a number
//! keeps rising by its step, and a key or a body gets the number of the run at its end.

use std::time::Duration;

use antiphon_testbed::Cluster;
use serde::Deserialize;

use super::{installation, number};
use crate::Bench;
use crate::chat::Chat;
use crate::inputs::Inputs;
use crate::report::median;

/// Server options. JSON logs need PostgreSQL 15.
pub(super) const LOGGING: &str = "-c logging_collector=on -c log_destination=jsonlog -c log_filename=statements";
const MARK: &str = "select 'the next turn'";
/// Enough that two in a row have no heartbeat in them.
const RECORDED_TURNS: usize = 12;

#[derive(Deserialize)]
struct Logged {
    message: String,
    #[serde(default)]
    detail: String,
}

impl Logged {
    /// The message is `statement: SQL` or `execute NAME: SQL`.
    fn sql(&self) -> Option<&str> {
        let (how, sql) = self.message.split_once(": ")?;
        (how == "statement" || how.starts_with("execute ")).then_some(sql.trim())
    }

    /// The detail is `parameters: $1 = 'VALUE', $2 = NULL`. Text is sent as `bytea`, so no value holds a separator.
    fn values(&self) -> Vec<&str> {
        let Some((_, listed)) = self.detail.split_once(": $") else { return Vec::new() };
        listed.split(", $").map(|value| value.split_once(" = ").unwrap().1).collect()
    }
}

/// An expression that goes on from two logged values.
fn continued(first: &str, second: &str) -> String {
    let [a, b] = [first, second].map(|value| value.trim_matches('\''));
    let is_plain_array = |it: &str| it.starts_with('{') && !it.contains(':');
    if a != b && is_plain_array(a) && is_plain_array(b) {
        let [a, b] = [a, b].map(|array| array.trim_matches(['{', '}']).split(',').collect::<Vec<_>>());
        assert_eq!(a.len(), b.len(), "two turns sent arrays of different lengths");
        return format!("array[{}]", a.into_iter().zip(b).map(|(a, b)| element(a, b)).collect::<Vec<_>>().join(", "));
    }
    if a != b && (b.parse::<i64>().is_ok() || b.starts_with("\\x")) {
        return element(a, b);
    }
    // To pgbench, a colon starts a variable even inside a string.
    if second == "NULL" {
        second.to_owned()
    } else {
        format!("E{}", second.replace('\\', "\\\\").replace(':', "\\072"))
    }
}

fn element(a: &str, b: &str) -> String {
    let hex = b.trim_matches('"').trim_start_matches('\\').strip_prefix('x');
    match (a.parse::<i64>(), b.parse::<i64>(), hex) {
        (Ok(a), Ok(b), _) => format!("({b} + {} * :run::bigint)", b - a),
        (.., Some(hex)) if a == b => format!("'\\x{hex}'::bytea"),
        (.., Some(hex)) => format!("('\\x{hex}'::bytea || int8send(:run::bigint))"),
        _ if b == "NULL" => b.to_owned(),
        _ => panic!("cannot go on from {a} and {b}"),
    }
}

fn statement(first: &Logged, second: &Logged) -> String {
    let values: Vec<String> = first.values().into_iter().zip(second.values()).map(|(a, b)| continued(a, b)).collect();
    let numbered = values.iter().enumerate().rev();
    numbered
        .fold(second.sql().unwrap().to_owned(), |sql, (place, value)| sql.replace(&format!("${}", place + 1), value))
}

pub(super) struct Replay<'a> {
    cluster: &'a Cluster,
    url: String,
    statements: Vec<String>,
    /// How many events and rows a real turn added.
    growth: [f64; 2],
    runs: usize,
}

fn sizes(cluster: &Cluster, url: &str) -> [f64; 2] {
    ["log", "rows"].map(|table| number(cluster, url, &format!("select count(*) from antiphon.{table}")))
}

impl<'a> Replay<'a> {
    /// Takes turns on a database of its own, which is then pgbench's.
    pub(super) async fn record(bench: &Bench, cluster: &'a Cluster) -> Self {
        let url = cluster.new_database();
        let set =
            |setting: &str| cluster.sql(&url, &format!("alter database {} {setting}", url.rsplit('/').next().unwrap()));
        set("set log_statement = 'all'");
        let (server, mut inputs) = (installation(bench, &url).start().await, Inputs::new(1));
        let mut chat = Chat::create(&server, "playground/alone").await;
        chat.echoes(3, || inputs.message()).await;
        let before = sizes(cluster, &url);
        for _ in 0..RECORDED_TURNS {
            cluster.sql(&url, MARK);
            chat.echo(&inputs.message()).await;
        }
        cluster.sql(&url, MARK);
        drop(server);
        let after = sizes(cluster, &url);
        set("reset log_statement");
        // Another process writes the log.
        tokio::time::sleep(Duration::from_millis(300)).await;

        let log = std::fs::read_to_string(cluster.folder().join("data/log/statements.json")).unwrap();
        let log = log.lines().map(|line| serde_json::from_str::<Logged>(line).unwrap());
        let log: Vec<Logged> = log.filter(|logged| logged.sql().is_some()).collect();
        let session = log.iter().filter_map(Logged::sql).find(|sql| sql.starts_with("set search_path")).unwrap();
        session.split(';').map(str::trim).filter(|it| it.starts_with("set ")).for_each(|setting| drop(set(setting)));

        let turns: Vec<&[Logged]> =
            log.split(|logged| logged.sql() == Some(MARK)).skip(1).take(RECORDED_TURNS).collect();
        let alike = turns.windows(2).filter(|pair| pair[0].iter().map(Logged::sql).eq(pair[1].iter().map(Logged::sql)));
        let pair = alike.min_by_key(|pair| pair[0].len()).expect("two turns in a row with the same statements");
        let statements = pair[0].iter().zip(pair[1]).map(|(first, second)| statement(first, second)).collect();
        let growth = [0, 1].map(|table| (after[table] - before[table]) / RECORDED_TURNS as f64);
        Self { cluster, url, statements, growth, runs: RECORDED_TURNS }
    }

    pub(super) fn statements(&self) -> usize {
        self.statements.len()
    }

    /// pgbench's median for a turn, with one client and prepared statements, after a fifth as many to warm up.
    pub(super) fn median_ms(&mut self, turns: usize, pipelined: bool) -> f64 {
        let lines = self.statements.iter().map(|sql| match &**sql {
            "begin" if pipelined => "\\startpipeline\nbegin;\n".to_owned(),
            "commit" if pipelined => "commit;\n\\endpipeline\n".to_owned(),
            _ => format!("{sql};\n"),
        });
        let (Self { cluster, url, .. }, runs, times) = (&*self, turns + turns / 5, format!("times-{}", self.runs));
        std::fs::write(cluster.folder().join("turn.sql"), format!("\\set run :run + 1\n{}", lines.collect::<String>()))
            .unwrap();
        let before = sizes(cluster, url);
        let options =
            format!("-n -M prepared -f turn.sql -t {runs} -D run={} -l --log-prefix {times} {url}", self.runs);
        cluster.run("pgbench", &options.split(' ').collect::<Vec<_>>());
        let after = sizes(cluster, url);
        assert_eq!(
            [0, 1].map(|table| (after[table] - before[table]) / runs as f64),
            self.growth,
            "pgbench stored less"
        );

        let mut files = std::fs::read_dir(cluster.folder()).unwrap().map(|entry| entry.unwrap().path());
        let log = std::fs::read_to_string(files.find(|path| path.file_stem().is_some_and(|it| *it == *times)).unwrap())
            .unwrap();
        self.runs += runs;
        median(log.lines().skip(turns / 5).map(|line| line.split(' ').nth(2).unwrap().parse::<f64>().unwrap() / 1e3))
    }
}
