//! A tap against a turn in the web app, and many chats at once, on each platform's strict server with its real limits.
//!
//! `cargo bench -p antiphon-connectors --bench platforms -- [PLATFORM] [TAPS] [CHATS]`

use std::time::{Duration, Instant};

use antiphon::prelude::*;
use antiphon::{Config, Listening};
use antiphon_connectors::{Account, Chat};
use antiphon_protocol::pairing::PairingDecision;
use antiphon_protocol::plugins::PluginPatch;
use antiphon_runtime::Runtime;
use antiphon_testbed::FastClock;
use antiphon_testbed::discord::Discord;
use antiphon_testbed::platform::{Place, Platform, Seen};
use antiphon_testbed::telegram::Telegram;
use serde_json::json;

const OWNER_TOKEN: &str = "bench-owner-token-0123456789abcdef";
/// Taps go round this many chats, with a pause between them, so that none waits for a rate limit.
const TAPPING_CHATS: u32 = 30;
const PAUSE: Duration = Duration::from_millis(150);

/// What the benchmark needs of a strict server, beyond what the surface suite does.
trait Timed: Platform {
    const MESSAGES_PER_SECOND: f64;

    /// Lets the bot write to this account.
    fn open_chat(&self, _person: u32) {}

    /// Taps, and waits for nothing.
    fn press(&self, person: u32, on: &Seen, label: &str);

    fn last_sent_at(&self, place: Place) -> Option<Instant>;

    async fn until<T>(&self, what: &str, probe: impl FnMut() -> Option<T>) -> T;
}

impl Timed for Telegram {
    const MESSAGES_PER_SECOND: f64 = 30.0;

    fn open_chat(&self, person: u32) {
        self.open_chat(person);
    }

    fn press(&self, person: u32, on: &Seen, label: &str) {
        self.press(person, on, &on.control(label).data);
    }

    fn last_sent_at(&self, place: Place) -> Option<Instant> {
        self.last_sent_at(place)
    }

    async fn until<T>(&self, what: &str, probe: impl FnMut() -> Option<T>) -> T {
        self.until(what, probe).await
    }
}

impl Timed for Discord {
    const MESSAGES_PER_SECOND: f64 = 50.0;

    fn press(&self, person: u32, on: &Seen, label: &str) {
        self.press_unheard(person, on, label);
    }

    fn last_sent_at(&self, place: Place) -> Option<Instant> {
        self.last_sent_at(place)
    }

    async fn until<T>(&self, what: &str, probe: impl FnMut() -> Option<T>) -> T {
        self.until(what, probe).await
    }
}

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
async fn pair<P: Timed>(runtime: &Runtime, platform: &P, people: std::ops::Range<u32>) -> Outcome {
    let (bridge, owner) = (runtime.bridge(P::ID), runtime.owner().await?);
    for person in people.clone() {
        let account = Account { id: P::account(person), name: format!("Person {person}"), handle: None };
        let mut changes = bridge.changes();
        bridge.request_pairing(&account, &Chat::private(P::ID, &account.id), &[], &mut changes).await?;
        changes.commit().await?;
        platform.open_chat(person);
        bridge.decide(&owner, &account.id, &PairingDecision::Approve, bridge.changes()).await?;
    }
    for person in people {
        platform.until("a greeting", || platform.last_sent_at(Place::Private(person))).await;
    }
    tokio::time::sleep(Duration::from_secs(3)).await;
    Ok(())
}

async fn replied_after<P: Timed>(platform: &P, place: Place, start: Instant) -> Duration {
    platform.until("a reply", || platform.last_sent_at(place).filter(|at| *at > start)).await - start
}

fn quantile(times: &mut [Duration], share: f64) -> f64 {
    times.sort_unstable();
    times[((times.len() - 1) as f64 * share) as usize].as_secs_f64()
}

async fn taps<P: Timed>(platform: &P, web: &mut Web, count: u32) -> Outcome {
    println!("{:<22}{:>14}{:>14}{:>8}", "Median of the reply", "Web turn", "Tap to reply", "Ratio");
    for (name, label, source) in [("with buttons", "Again", "ask"), ("with text", "Done", "hello")] {
        let (mut turns, mut taps) = (Vec::new(), Vec::new());
        for person in (0..count).map(|index| index % TAPPING_CHATS) {
            let place = Place::Private(person);
            let open = || platform.messages(place).pop().filter(|last| !last.controls.is_empty());
            if open().is_none() {
                platform.say(person, place, "ask").await;
            }
            let asked = platform.until("a question", open).await;
            tokio::time::sleep(PAUSE / 2).await;
            turns.push(web.turn(source).await?);
            tokio::time::sleep(PAUSE / 2).await;
            let start = Instant::now();
            platform.press(person, &asked, label);
            taps.push(replied_after(platform, place, start).await);
        }
        let (turn, tap) = (quantile(&mut turns, 0.5), quantile(&mut taps, 0.5));
        println!("{name:<22}{:>11.2} ms{:>11.2} ms{:>7.2}x", turn * 1e3, tap * 1e3, tap / turn);
        tokio::time::sleep(Duration::from_secs(3)).await;
    }
    Ok(())
}

async fn crowd<P: Timed>(platform: &P, chats: u32) {
    let start = Instant::now();
    for person in 0..chats {
        platform.say(person, Place::Private(person), "hello").await;
    }
    let mut waits = Vec::new();
    for person in 0..chats {
        waits.push(replied_after(platform, Place::Private(person), start).await);
    }
    let (median, last) = (quantile(&mut waits, 0.5), quantile(&mut waits, 1.0));
    let floor = (f64::from(chats) / P::MESSAGES_PER_SECOND).ceil() - 1.0;
    println!("\n{chats} chats at once: half answered in {median:.1} s and all in {last:.1} s.");
    println!("The platform's limit allows no less than {floor:.0} s. Limits broken: {}.", platform.violations().len());
}

async fn measure<P: Timed>(count: u32, chats: u32) -> Outcome {
    println!("\n{}", P::ID);
    // The system's temporary folder may be in memory, where a sync costs nothing.
    let (data, platform) = (tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?, P::start(FastClock::new(1)).await);
    let config = Config { port: 0, owner_token: Some(OWNER_TOKEN.into()), ..Config::new(data.path()) };
    let listening: Listening = Antiphon::new().agent(Agent::new("bench").on_wake(wake)).config(config).listen().await?;
    let (runtime, url) = (listening.runtime().clone(), format!("http://{}", listening.address()));
    tokio::spawn(listening.run());
    let patch = PluginPatch { enabled: Some(true), config: platform.config().as_object().cloned(), tools: None };
    runtime.update_plugin(&*runtime.owner().await?, P::ID, patch).await?;

    pair(&runtime, &platform, 0..TAPPING_CHATS).await?;
    taps(&platform, &mut Web::open(&url).await?, count).await?;
    pair(&runtime, &platform, TAPPING_CHATS..chats).await?;
    crowd(&platform, chats).await;
    if platform.violations().is_empty() { Ok(()) } else { Err(platform.violations().join("\n").into()) }
}

#[tokio::main]
async fn main() -> Outcome {
    let mut numbers = std::env::args().filter_map(|argument| argument.parse().ok());
    let (count, chats): (u32, u32) = (numbers.next().unwrap_or(150), numbers.next().unwrap_or(1000));
    let only = std::env::args().find(|argument| [Telegram::ID, Discord::ID].contains(&argument.as_str()));
    if only.as_deref() != Some(Discord::ID) {
        measure::<Telegram>(count, chats).await?;
    }
    if only.as_deref() != Some(Telegram::ID) {
        measure::<Discord>(count, chats).await?;
    }
    Ok(())
}
