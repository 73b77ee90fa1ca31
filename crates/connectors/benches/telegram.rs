//! A tap against a turn in the web app, and many chats at once, on the strict server with Telegram's real limits.
//!
//! `cargo bench -p antiphon-connectors --bench telegram -- [TAPS] [CHATS]`

use std::time::{Duration, Instant};

use antiphon::prelude::*;
use antiphon::{Config, Listening};
use antiphon_connectors::{Account, Chat};
use antiphon_protocol::pairing::PairingDecision;
use antiphon_protocol::plugins::PluginPatch;
use antiphon_runtime::Runtime;
use antiphon_testbed::FastClock;
use antiphon_testbed::platform::{Place, Platform};
use antiphon_testbed::telegram::Telegram;
use serde_json::json;

const OWNER_TOKEN: &str = "bench-owner-token-0123456789abcdef";
/// Taps go round this many chats, with a pause between them, so that none waits for a rate limit.
const TAPPING_CHATS: u32 = 30;
const PAUSE: Duration = Duration::from_millis(150);
const MESSAGES_PER_SECOND: f64 = 30.0;

/// "ask" gets a question, and so does the answer "again". Anything else gets a line of text.
async fn wake(ctx: Ctx) -> Outcome {
    match ctx.input().map(|input| input.source).or(ctx.answer().and_then(|answer| answer.value)).as_deref() {
        Some("ask" | "again") => {
            ctx.reply(Reply::new("Next?").with(Choice::new("next").option("again", "Again").option("done", "Done")));
        }
        Some(_) => ctx.reply("Noted."),
        None => {}
    }
    Ok(())
}

/// A conversation in the web app: a live read, and sends.
struct Web {
    client: reqwest::Client,
    url: String,
    events: reqwest::Response,
}

impl Web {
    async fn open(listening: &str) -> Outcome<Self> {
        let url = format!("{listening}/api/entities/bench/web");
        let client = antiphon_connectors::http::client(&url.parse()?)?;
        client.put(&url).bearer_auth(OWNER_TOKEN).json(&json!({})).send().await?.error_for_status()?;
        let events = client.get(format!("{url}/events?offset=now&live=sse")).bearer_auth(OWNER_TOKEN).send().await?;
        Ok(Self { client, url, events })
    }

    async fn turn(&mut self, source: &str) -> Outcome<Duration> {
        let (message, start) = (json!({ "type": "composer_input", "payload": { "source": source } }), Instant::now());
        self.client
            .post(format!("{}/send", self.url))
            .bearer_auth(OWNER_TOKEN)
            .json(&message)
            .send()
            .await?
            .error_for_status()?;
        while !String::from_utf8_lossy(&self.events.chunk().await?.ok_or("the stream ended")?)
            .contains(r#""type":"message""#)
        {}
        Ok(start.elapsed())
    }
}

/// Pairs these accounts, and waits for their greetings.
async fn pair(runtime: &Runtime, telegram: &Telegram, people: std::ops::Range<u32>) -> Outcome {
    let (bridge, owner) = (runtime.bridge(Telegram::ID), runtime.owner().await?);
    for person in people.clone() {
        let account = Account { id: Telegram::account(person), name: format!("Person {person}"), handle: None };
        let mut changes = bridge.changes();
        bridge.request_pairing(&account, &Chat::private(Telegram::ID, &account.id), &[], &mut changes).await?;
        changes.commit().await?;
        telegram.open_chat(person);
        bridge.decide(&owner, &account.id, &PairingDecision::Approve, bridge.changes()).await?;
    }
    for person in people {
        telegram.until("a greeting", || telegram.last_sent_at(Place::Private(person))).await;
    }
    tokio::time::sleep(Duration::from_secs(3)).await;
    Ok(())
}

async fn replied_after(telegram: &Telegram, place: Place, start: Instant) -> Duration {
    telegram.until("a reply", || telegram.last_sent_at(place).filter(|at| *at > start)).await - start
}

fn quantile(times: &mut [Duration], share: f64) -> f64 {
    times.sort_unstable();
    times[((times.len() - 1) as f64 * share) as usize].as_secs_f64()
}

async fn taps(telegram: &Telegram, web: &mut Web, count: u32) -> Outcome {
    println!("{:<22}{:>14}{:>14}{:>8}", "Median of the reply", "Web turn", "Tap to reply", "Ratio");
    for (name, label, source) in [("with buttons", "Again", "ask"), ("with text", "Done", "hello")] {
        let (mut turns, mut taps) = (Vec::new(), Vec::new());
        for person in (0..count).map(|index| index % TAPPING_CHATS) {
            let place = Place::Private(person);
            let open = || telegram.messages(place).pop().filter(|last| !last.controls.is_empty());
            if open().is_none() {
                telegram.say(person, place, "ask").await;
            }
            let asked = telegram.until("a question", open).await;
            tokio::time::sleep(PAUSE / 2).await;
            turns.push(web.turn(source).await?);
            tokio::time::sleep(PAUSE / 2).await;
            let start = Instant::now();
            telegram.press(person, &asked, &asked.control(label).data);
            taps.push(replied_after(telegram, place, start).await);
        }
        let (turn, tap) = (quantile(&mut turns, 0.5), quantile(&mut taps, 0.5));
        println!("{name:<22}{:>11.2} ms{:>11.2} ms{:>7.2}x", turn * 1e3, tap * 1e3, tap / turn);
        tokio::time::sleep(Duration::from_secs(3)).await;
    }
    Ok(())
}

async fn crowd(telegram: &Telegram, chats: u32) {
    let start = Instant::now();
    for person in 0..chats {
        telegram.say(person, Place::Private(person), "hello").await;
    }
    telegram.until("every message to be stored", || (telegram.unconfirmed() == 0).then_some(())).await;
    let (stored, mut waits) = (start.elapsed().as_secs_f64(), Vec::new());
    for person in 0..chats {
        waits.push(replied_after(telegram, Place::Private(person), start).await);
    }
    let (median, last) = (quantile(&mut waits, 0.5), quantile(&mut waits, 1.0));
    let floor = (f64::from(chats) / MESSAGES_PER_SECOND).ceil() - 1.0;
    println!(
        "\n{chats} chats at once: stored in {stored:.2} s; half answered in {median:.1} s and all in {last:.1} s."
    );
    println!("Telegram's limit allows no less than {floor:.0} s. Limits broken: {}.", telegram.violations().len());
}

#[tokio::main]
async fn main() -> Outcome {
    let mut numbers = std::env::args().filter_map(|argument| argument.parse().ok());
    let (count, chats): (u32, u32) = (numbers.next().unwrap_or(150), numbers.next().unwrap_or(1000));
    // The system's temporary folder may be in memory, where a sync costs nothing.
    let (data, telegram) =
        (tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?, Telegram::start(FastClock::new(1)).await);
    let config = Config { port: 0, owner_token: Some(OWNER_TOKEN.into()), ..Config::new(data.path()) };
    let listening: Listening = Antiphon::new().agent(Agent::new("bench").on_wake(wake)).config(config).listen().await?;
    let (runtime, url) = (listening.runtime().clone(), format!("http://{}", listening.address()));
    tokio::spawn(listening.run());
    let patch = PluginPatch { enabled: Some(true), config: telegram.config().as_object().cloned(), tools: None };
    runtime.update_plugin(&*runtime.owner().await?, Telegram::ID, patch).await?;

    pair(&runtime, &telegram, 0..TAPPING_CHATS).await?;
    taps(&telegram, &mut Web::open(&url).await?, count).await?;
    pair(&runtime, &telegram, TAPPING_CHATS..chats).await?;
    crowd(&telegram, chats).await;
    if telegram.violations().is_empty() { Ok(()) } else { Err(telegram.violations().join("\n").into()) }
}
