//! Messages and taps against turns over HTTP, and many chats at once, on a platform's strict server with its real limits.

use std::time::{Duration, Instant};

use antiphon_testbed::FastClock;
use antiphon_testbed::discord::Discord;
use antiphon_testbed::platform::{Place, Platform, Seen};
use antiphon_testbed::telegram::Telegram;
use serde_json::json;
use tokio::time::sleep;

use crate::Bench;
use crate::chat::Chat;
use crate::http::patiently;
use crate::inputs::Inputs;
use crate::report::{Figure, median, quantile, timed};
use crate::server::{Installation, Server};

/// The timed turns go round this many chats, with pauses, so that none waits for a rate limit.
const TIMED_CHATS: usize = 30;
const PAUSE: Duration = Duration::from_millis(50);
/// After this long, what was sent to a chat no longer counts against it.
const LIMITS_FORGET: Duration = Duration::from_secs(3);

/// What the benchmark needs of a strict server, beyond what the surface suite does.
pub(super) trait Timed: Platform {
    const MESSAGES_PER_SECOND: f64;

    /// Taps, and waits for nothing.
    fn press(&self, person: u32, on: &Seen, label: &str);

    fn last_sent_at(&self, place: Place) -> Option<Instant>;

    async fn until<T>(&self, what: &str, probe: impl FnMut() -> Option<T>) -> T;
}

impl Timed for Telegram {
    const MESSAGES_PER_SECOND: f64 = 30.0;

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

/// Pairs these accounts with the owner, who may use the playground.
async fn pair<P: Timed>(server: &Server, platform: &P, people: u32) {
    let mut connection = server.connect().await;
    let connected = async {
        while connection.get(&format!("/api/plugins/{}", P::ID)).await["status"]["level"] != "ok" {
            sleep(PAUSE).await;
        }
    };
    patiently("the bot to connect", connected).await;
    for person in 0..people {
        let issued = connection.call("POST", &format!("/api/pairing/{}/codes", P::ID), &json!({})).await;
        platform.say(person, Place::Private(person), issued["code"].as_str().unwrap()).await;
        platform.until("a greeting", || platform.last_sent_at(Place::Private(person))).await;
    }
    sleep(LIMITS_FORGET).await;
}

/// The milliseconds from `began` until the bot's next message there, which must have these words.
async fn reply<P: Timed>(platform: &P, person: u32, began: Instant, words: &str) -> f64 {
    let place = Place::Private(person);
    let sent = platform.until("a reply", || platform.last_sent_at(place).filter(|at| *at > began)).await;
    let seen = platform.messages(place).pop().unwrap();
    assert!(seen.text.contains(words), "expected {words:?} in {seen:?}");
    (sent - began).as_secs_f64() * 1e3
}

async fn say<P: Timed>(platform: &P, person: u32, text: &str, words: &str) -> f64 {
    let began = Instant::now();
    platform.say(person, Place::Private(person), text).await;
    reply(platform, person, began, words).await
}

/// Times the same step over HTTP and on the platform, for each person in turn.
async fn compare(
    bench: &Bench,
    name: &str,
    people: u32,
    mut over_http: impl AsyncFnMut(u32) -> f64,
    mut on_platform: impl AsyncFnMut(u32) -> f64,
) {
    let (rested, mut turns, mut replies) = (sleep(LIMITS_FORGET), Vec::new(), Vec::new());
    for person in 0..people {
        sleep(PAUSE).await;
        turns.push(over_http(person).await);
        sleep(PAUSE).await;
        replies.push(on_platform(person).await);
    }
    bench.show(Figure::ms(name, median(replies)).against("over HTTP", median(turns)));
    rested.await;
}

async fn one_at_a_time<P: Timed>(bench: &Bench, server: &Server, platform: &P, people: u32) {
    let (mut web, mut inputs, mut questions) =
        (Chat::create(server, "playground/web").await, Inputs::new(1), Vec::new());
    let texts: Vec<String> = (0..people).map(|_| inputs.message()).collect();
    let choices: Vec<String> = (0..people).map(|_| inputs.choice()).collect();
    // A conversation is made by its first message, which is not timed.
    for person in 0..people {
        say(platform, person, "hello", "hello").await;
    }
    sleep(LIMITS_FORGET).await;

    let echo = async |person| web.echo(&texts[person as usize]).await;
    let message = async |person| say(platform, person, &texts[person as usize], &texts[person as usize]).await;
    compare(bench, "From a message to a reply of text", people, echo, message).await;

    let ask = async |person| {
        let (reply, ms) = timed(web.turn(&choices[person as usize])).await;
        questions.push(reply.question().to_owned());
        ms
    };
    let message = async |person| say(platform, person, &choices[person as usize], "would you like?").await;
    compare(bench, "From a message to a reply with buttons", people, ask, message).await;

    let answer = async |person| {
        let (reply, ms) = timed(web.answer(&questions[person as usize], &json!({ "value": "mine" }))).await;
        reply.assert_says("mine");
        ms
    };
    let tap = async |person| {
        let (question, began) = (platform.messages(Place::Private(person)).pop().unwrap(), Instant::now());
        platform.press(person, &question, "This one");
        reply(platform, person, began, "mine").await
    };
    compare(bench, "From a tap to its reply", people, answer, tap).await;
}

async fn all_at_once<P: Timed>(bench: &Bench, platform: &P, chats: u32) {
    sleep(LIMITS_FORGET).await;
    let (began, mut waits) = (Instant::now(), Vec::new());
    for person in 0..chats {
        platform.say(person, Place::Private(person), "all together").await;
    }
    for person in 0..chats {
        waits.push(reply(platform, person, began, "all together").await);
    }
    let least = (f64::from(chats) / P::MESSAGES_PER_SECOND).ceil() - 1.0;
    let all = Figure::new(format!("{chats} chats at once, until all are answered"), quantile(waits, 1.0) / 1e3, "s");
    bench.show(all.against("the rate limit", least));
}

pub(super) async fn run<P: Timed>(bench: &Bench) {
    let (server, platform) = (Installation::product(bench).start().await, P::start(FastClock::new(1)).await);
    let (mut config, chats) = (platform.config(), bench.size(100));
    config["agent"] = "playground".into();
    server.configure(P::ID, config).await;
    pair(&server, &platform, chats as u32).await;
    one_at_a_time(bench, &server, &platform, TIMED_CHATS.min(chats) as u32).await;
    all_at_once(bench, &platform, chats as u32).await;
    assert_eq!(platform.violations(), [""; 0], "the bot broke the platform's limits");
}
