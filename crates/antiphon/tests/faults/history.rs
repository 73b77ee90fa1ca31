//! The rules that a conversation's log must keep, whatever went wrong meanwhile.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::ledger::{STREAMED, TICK, sequel};
use crate::load::Conversation;
use crate::report::Report;

/// The reasons for which a wake may fail, by some of their words. A Retry must then have its effect once.
const EXCUSES: [(&str, &str); 3] = [
    ("hit a bug", "wakes failed and retried: the handler panicked"),
    ("wake_seconds", "wakes failed and retried: past the time limit"),
    ("went down", "wakes failed and retried: three crashes in a row"),
];

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn reply_text(event: &Value) -> Option<&str> {
    (event["type"] == "message").then(|| event["value"]["segments"][0]["text"].as_str())?
}

/// The number and the name of the effect that an event records.
pub(crate) fn effect(event: &Value) -> Option<(usize, &str)> {
    let (number, id) = reply_text(event)?.strip_prefix("took ")?.split_once(' ')?;
    Some((number.parse().ok()?, id))
}

pub(crate) fn check(conversation: &Conversation, log: &[Value], report: &Report) {
    let history = History { conversation, log, report };
    history.effects_happen_once();
    history.replies_end_well();
    history.questions_take_one_answer();
    history.senders_keep_their_order(&history.modes_set_the_order());
}

struct History<'a> {
    conversation: &'a Conversation,
    log: &'a [Value],
    report: &'a Report,
}

/// An inbox row that has not started.
struct Waiting<'a> {
    /// `None` while it is paused. The lowest goes first.
    rank: Option<(u8, &'a str, u64)>,
    /// Where in the log it became ready to run.
    since: usize,
}

impl<'a> History<'a> {
    fn violation(&self, rule: &'static str, detail: impl std::fmt::Display) {
        self.report.violation(rule, format_args!("{detail} in {}", self.conversation.address));
    }

    /// Each event of one type: its place in the log, its key and its row.
    fn rows(&self, kind: &'static str) -> impl Iterator<Item = (usize, &'a str, &'a Value)> + use<'a> {
        let of_kind = self.log.iter().enumerate().filter(move |(_, event)| event["type"] == kind);
        of_kind.map(|(at, event)| (at, text(&event["key"]), &event["value"]))
    }

    fn effects_happen_once(&self) {
        let (mut happened, mut last) = (HashSet::new(), 0);
        for (number, id) in self.log.iter().filter_map(effect) {
            if !happened.insert(id) {
                self.violation("twice", id);
            } else if !self.conversation.expected.contains(id) && !id.starts_with(TICK) {
                self.violation("uncalled for", id);
            }
            if number != std::mem::replace(&mut last, number) + 1 {
                self.violation("state diverged", format_args!("{id} has the number {number}"));
            }
        }
        for id in self.conversation.expected.iter().filter(|id| !happened.contains(id.as_str())) {
            self.violation("lost", id);
        }
        self.report.count("effects checked", happened.len());
        let fired = self.log.iter().filter(|it| it["type"] == "schedule" && it["headers"]["operation"] != "insert");
        self.report.count("timers fired or removed", fired.count());
    }

    fn replies_end_well(&self) {
        let last: HashMap<_, _> = self.rows("message").map(|(at, key, _)| (key, &self.log[at])).collect();
        for (key, event) in last {
            let (row, said) = (&event["value"], reply_text(event).unwrap_or_default());
            match text(&row["status"]) {
                "completed" if said == STREAMED => self.report.count("streamed replies: whole", 1),
                "completed" if said.is_empty() || effect(event).is_some() => {}
                "interrupted" if STREAMED.starts_with(said) => self.report.count("streamed replies: cut off", 1),
                "failed" => match EXCUSES.iter().find(|(words, _)| text(&row["error"]).contains(words)) {
                    Some((_, excuse)) => self.report.count(*excuse, 1),
                    None => self.violation("wake failed", &row["error"]),
                },
                status => self.violation("broken reply", format_args!("{key} is {status} and says {said:?}")),
            }
        }
    }

    fn questions_take_one_answer(&self) {
        let (mut stored, mut accepted, mut passed_on) = (HashMap::new(), HashSet::new(), HashMap::new());
        for (_, key, row) in self.rows("interaction").filter(|(.., row)| row["status"] != "open") {
            if stored.insert(key, &row["answer"]["value"]).is_some() {
                self.violation("two answers", format_args!("{key} closed twice"));
            }
        }
        for (question, value) in &self.conversation.answers {
            if !accepted.insert(question) {
                self.violation("two answers", format_args!("{question} accepted two"));
            } else if stored.get(question.as_str()).is_none_or(|stored| *stored != value) {
                self.violation("lost", format_args!("the accepted answer to {question}"));
            }
        }
        for (_, key, row) in self.rows("inbox") {
            let Some(question) = row["payload"]["interaction"].as_str() else { continue };
            if *passed_on.entry(question).or_insert(key) != key
                || stored.get(question) != Some(&&row["payload"]["value"])
            {
                self.violation("two answers", format_args!("the handler got another answer to {question}"));
            }
        }
    }

    /// Replays the inbox, and gives its rows in the order that they started.
    ///
    /// The log does not show when a message was chosen to run next. But that was no earlier than when it was ready and
    /// the last wake had ended, so whatever was ready by then must not outrank it.
    fn modes_set_the_order(&self) -> Vec<&'a Value> {
        let (mut waiting, mut started, mut ended) = (HashMap::<&str, Waiting>::new(), Vec::new(), HashSet::new());
        let (mut running, mut last_end) = (None, 0);
        for (at, key, row) in self.rows("inbox") {
            if ended.contains(key) {
                let rule = if row["started"] == true { "stale commit" } else { "taken again" };
                self.violation(rule, format_args!("{key} changed after its wake had ended"));
                continue;
            }
            if row["started"] != true {
                let order = self.log[at]["headers"]["order"].as_u64().unwrap();
                let rank = match text(&row["mode"]) {
                    "steer" => Some((0, "", order)),
                    "immediate" => Some((1, "", order)),
                    "queued" => Some((2, text(&row["position"]), order)),
                    _ => None,
                };
                waiting.insert(key, Waiting { rank, since: at });
                continue;
            }
            let steers = running.is_some_and(|running| running != key);
            if let Some(chosen) = waiting.remove(key) {
                started.push(row);
                let earliest = chosen.since.max(last_end);
                let passed_over = |it: &Waiting| it.since < earliest && it.rank.is_some() && it.rank < chosen.rank;
                if chosen.rank.is_none() || (steers && row["mode"] != "steer") {
                    self.violation("out of order", format_args!("{key} ran while it was paused, or beside another"));
                } else if let Some((other, _)) = waiting.iter().find(|(_, other)| passed_over(other)) {
                    self.violation("out of order", format_args!("{key} ran before {other}"));
                }
                self.report.count("messages started while others waited", usize::from(!waiting.is_empty()));
                self.report.count("messages that steered a running wake", usize::from(steers));
            }
            if row["status"] == "pending" {
                running = Some(key);
                continue;
            }
            ended.insert(key);
            if !steers {
                (running, last_end) = (None, at);
            }
        }
        waiting.into_keys().chain(running).for_each(|key| self.violation("lost", format_args!("{key} still waits")));
        started
    }

    fn senders_keep_their_order(&self, started: &[&Value]) {
        let name = |row: &Value| row["payload"]["id"].as_str().or(row["payload"]["source"].as_str()).map(str::to_owned);
        let places: HashMap<_, _> = started.iter().enumerate().filter_map(|(at, row)| Some((name(row)?, at))).collect();
        for sequence in &self.conversation.sequences {
            if !sequence.iter().filter_map(|id| places.get(id)).is_sorted() {
                self.violation("out of order", format_args!("{sequence:?} did not start in that order"));
            }
        }
    }
}

/// What one entity relayed must reach the other in the order that it was sent.
pub(crate) fn check_relays(logs: &HashMap<&str, Vec<Value>>, report: &Report) {
    for (address, log) in logs {
        let arrivals = log.iter().filter(|it| it["type"] == "inbox" && it["headers"]["operation"] == "insert");
        let relayed: Vec<_> = arrivals.map(|event| &event["value"]).filter(|row| row["via"].is_string()).collect();
        let Some(source) = relayed.first().and_then(|row| logs.get(text(&row["via"]))) else { continue };
        let sent: HashMap<_, _> = source.iter().filter_map(effect).map(|(number, id)| (sequel(id), number)).collect();
        if !relayed.iter().map(|row| sent.get(text(&row["payload"]["id"]))).is_sorted() {
            report.violation("out of order", format_args!("the messages relayed to {address}"));
        }
        report.count("messages between entities", relayed.len());
    }
}
