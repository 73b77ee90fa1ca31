//! The people: they send in every mode, repeat themselves, and wait for what they are owed.

use std::collections::HashSet;
use std::time::Duration;

use antiphon::protocol::rows::Mode;
use fastrand::Rng;
use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::client::Client;
use crate::ledger::{Input, Job};

pub(crate) const ACKNOWLEDGED: &str = "inputs acknowledged: messages";

const SENDERS: usize = 2;
const INPUTS: usize = 12;
const LONGEST_PAUSE_MILLIS: u64 = 300;
/// No more pairs of conversations start while this many are owed something.
const UNSETTLED_PAIRS: usize = 6;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Phase {
    Faults,
    /// The faults are over, and what is owed must now come.
    Settling,
    /// Whatever has not come is lost.
    Over,
}

/// One entity, as its clients know it.
#[derive(Default)]
pub(crate) struct Conversation {
    pub(crate) address: String,
    /// The effects that must each happen once.
    pub(crate) expected: HashSet<String>,
    /// Lists of inputs, each of which must start in that order.
    pub(crate) sequences: Vec<Vec<String>>,
    /// The events that its live reader got.
    pub(crate) seen: Vec<Value>,
    /// Each offset that the reader was given, with how many events it had by then.
    pub(crate) offsets: Vec<(String, usize)>,
    /// The question and the value of each answer that was accepted.
    pub(crate) answers: Vec<(String, &'static str)>,
}

impl Conversation {
    pub(crate) fn new(address: String) -> Self {
        Self { address, ..Self::default() }
    }
}

#[derive(Clone)]
pub(crate) struct Planned {
    input: Input,
    mode: Mode,
    position: Option<String>,
    pause: Duration,
    /// Whether it is sent again later, as by a client that lost its acknowledgement.
    repeated: bool,
}

impl Planned {
    pub(crate) fn immediate(input: Input) -> Self {
        Self { input, mode: Mode::Immediate, position: None, pause: Duration::ZERO, repeated: false }
    }

    fn random(id: String, partner: &str, rng: &mut Rng) -> Self {
        let mode =
            [Mode::Immediate, Mode::Immediate, Mode::Queued, Mode::Queued, Mode::Paused, Mode::Steer][rng.usize(..6)];
        let job = match rng.usize(..100) {
            _ if mode == Mode::Steer => Job::Note,
            0..20 => Job::Stream,
            20..30 => Job::Step,
            30..45 => Job::Ask,
            45..55 => Job::Timer,
            55..57 => Job::Cron,
            57..72 => Job::Relay(partner.to_owned()),
            72..75 => Job::Panic,
            75 => Job::Hang,
            _ => Job::Note,
        };
        Self {
            input: Input { id, job },
            mode,
            position: (mode == Mode::Queued && rng.usize(..3) == 0).then(|| format!("0{}", rng.u8(..))),
            pause: Duration::from_millis(rng.u64(..LONGEST_PAUSE_MILLIS)),
            repeated: rng.usize(..10) == 0,
        }
    }

    pub(crate) async fn send(&self, client: &Client, address: &str) {
        self.post(client, address).await;
        client.report.count(ACKNOWLEDGED, 1);
    }

    async fn post(&self, client: &Client, address: &str) {
        let Self { input, mode, position, .. } = self;
        let body = json!({ "type": "input", "payload": input, "key": input.id, "mode": mode, "position": position });
        client.call(Method::POST, &format!("entities/{address}/send"), &body, &[]).await;
    }
}

/// Starts one pair of conversations after another while the faults last, and gives them all once they have settled.
pub(crate) async fn run(client: &Client, mut rng: Rng, phases: &watch::Receiver<Phase>) -> Vec<Conversation> {
    let (mut following, mut settled) = (JoinSet::new(), Vec::new());
    for pair in (0..).take_while(|_| *phases.borrow() == Phase::Faults) {
        let (conversations, scripts) = plan_pair(pair, &mut rng);
        join_all(conversations.iter().map(|conversation| client.create(&conversation.address))).await;
        for (side, conversation) in conversations.into_iter().enumerate() {
            let (client, phases) = (client.clone(), phases.clone());
            following.spawn(async move { conversation.follow(&client, side == 0, phases).await });
        }
        join_all(scripts.iter().map(|(address, script)| play(client, address, script, phases))).await;
        while following.len() > 2 * UNSETTLED_PAIRS {
            // One that never settles must not stop the load, which some faults wait for.
            let Ok(next) = tokio::time::timeout(Duration::from_secs(5), following.join_next()).await else { break };
            settled.extend(next.map(Result::unwrap));
        }
    }
    settled.extend(following.join_all().await);
    settled
}

/// Two conversations that relay to each other, and each sender's script with its address.
fn plan_pair(pair: usize, rng: &mut Rng) -> ([Conversation; 2], Vec<(String, Vec<Planned>)>) {
    let mut conversations = [0, 1].map(|side| Conversation::new(format!("ledger/c{pair}-{side}")));
    let mut scripts = Vec::new();
    for (side, sender) in (0..2).flat_map(|side| (0..SENDERS).map(move |sender| (side, sender))) {
        let plan = |number| {
            Planned::random(format!("c{pair}-{side}-{sender}-{number}"), &conversations[1 - side].address, rng)
        };
        let mut script: Vec<Planned> = (0..INPUTS).map(plan).collect();
        if (pair, sender) == (0, 0) {
            // So that even the shortest run has both.
            script[0] =
                Planned::immediate(Input { job: [Job::Panic, Job::Hang][side].clone(), ..script[0].input.clone() });
        }
        for Planned { input, .. } in &script {
            conversations[side].expected.insert(input.id.clone());
            let receiver = if matches!(input.job, Job::Relay(_)) { 1 - side } else { side };
            conversations[receiver].expected.extend(input.sequel());
        }
        for mode in [Mode::Immediate, Mode::Queued, Mode::Steer] {
            let in_turn = script.iter().filter(|planned| planned.mode == mode && planned.position.is_none());
            conversations[side].sequences.push(in_turn.map(|planned| planned.input.id.clone()).collect());
        }
        scripts.push((conversations[side].address.clone(), script));
    }
    (conversations, scripts)
}

async fn play(client: &Client, address: &str, script: &[Planned], phases: &watch::Receiver<Phase>) {
    for planned in script {
        if *phases.borrow() == Phase::Faults {
            tokio::time::sleep(planned.pause).await;
        }
        planned.send(client, address).await;
    }
    for planned in script {
        if planned.mode == Mode::Paused {
            // After a lost reply it may have started already.
            let path = format!("entities/{address}/inbox/{}", planned.input.id);
            client.call(Method::PATCH, &path, &json!({ "mode": "queued" }), &[409]).await;
        }
        if planned.repeated {
            planned.post(client, address).await;
            client.report.count("messages sent again on purpose", 1);
        }
    }
}
