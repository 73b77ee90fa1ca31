//! A member who talks to the ledger through Telegram. The owner's phone would get every timer of the other load.

use std::collections::HashSet;
use std::ops::Range;
use std::time::{Duration, Instant};

use antiphon_testbed::FastClock;
use antiphon_testbed::platform::{Place, Platform};
use antiphon_testbed::telegram::Telegram;
use reqwest::Method;
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use crate::PATIENCE;
use crate::client::{Client, RETRY_PAUSE};
use crate::load::{Conversation, Phase};
use crate::report::Report;

const PHONE: Place = Place::Private(1);
/// The bot writes to a chat once a second, so it can catch up with this.
const PAUSE: Duration = Duration::from_secs(2);
const FIRST: &str = "bot-first";
const LAST: &str = "bot-last";

/// A frozen poller leaves one call open, and may make one more before it learns that it has been replaced.
const CLASHES_IN_A_FREEZE: usize = 3;
const THAW: Duration = Duration::from_secs(3);

pub(crate) struct Bot {
    telegram: Telegram,
    pub(crate) client: Client,
    address: String,
}

impl Bot {
    pub(crate) async fn pair(client: &Client) -> Self {
        // Its rate limits pass quickly, since a new process cannot know what the last one sent.
        let telegram = Telegram::start(FastClock::new(10)).await;
        client
            .call(Method::PUT, "plugins/telegram", &json!({ "enabled": true, "config": telegram.config() }), &[])
            .await;
        let client = client.invite().await;
        let code = loop {
            let issued = client.call(Method::POST, "pairing/telegram/codes", &json!({}), &[404, 409]).await;
            match issued.json["code"].as_str() {
                Some(code) => break code.to_owned(),
                None => sleep(RETRY_PAUSE).await,
            }
        };
        telegram.say(1, PHONE, &code).await;
        telegram.say(1, PHONE, FIRST).await;
        let address = loop {
            match client.get("entities").await.json["entities"][0]["id"].as_str() {
                Some(id) => break format!("ledger/{id}"),
                None => sleep(RETRY_PAUSE).await,
            }
        };
        Self { telegram, client, address }
    }

    pub(crate) async fn talk(&self, phases: &watch::Receiver<Phase>) -> Conversation {
        let (client, mut conversation) = (&self.client, Conversation::new(self.address.clone()));
        conversation.expected.insert(LAST.to_owned());
        let speak = async {
            let (mut said, mut phases) = (vec![FIRST.to_owned()], phases.clone());
            while timeout(PAUSE, phases.wait_for(|phase| *phase != Phase::Faults)).await.is_err() {
                said.push(format!("bot-{}", said.len()));
                self.telegram.say(1, PHONE, &said[said.len() - 1]).await;
            }
            // Nothing is owed after the last, so it waits until any Retry has been pressed.
            self.until_shown(&said).await;
            self.telegram.say(1, PHONE, LAST).await;
            said.push(LAST.to_owned());
            said
        };
        let (said, mut conversation) = tokio::join!(speak, conversation.follow(client, true, phases.clone()));
        client.report.count("inputs acknowledged: from Telegram", said.len());
        conversation.expected.extend(said.clone());
        conversation.sequences.push(said);
        conversation
    }

    /// The message that each of the ledger's replies on the phone is about.
    fn shown(&self) -> Vec<String> {
        let about = |text: &str| Some(text.strip_prefix("took ")?.split_once(' ')?.1.to_owned());
        self.telegram.messages(PHONE).iter().filter_map(|seen| about(&seen.text)).collect()
    }

    /// Gives the messages whose replies did not come in time.
    async fn until_shown<'a>(&self, said: impl IntoIterator<Item = &'a String>) -> Vec<&'a String> {
        let (mut missing, began): (Vec<_>, _) = (said.into_iter().collect(), Instant::now());
        loop {
            let shown: HashSet<_> = self.shown().into_iter().collect();
            missing.retain(|id| !shown.contains(*id));
            if missing.is_empty() || began.elapsed() > PATIENCE / 2 {
                return missing;
            }
            sleep(2 * RETRY_PAUSE).await;
        }
    }

    pub(crate) async fn check(&self, conversation: &Conversation, freezes: &[Range<Instant>], report: &Report) {
        for id in self.until_shown(&conversation.expected).await {
            report.violation("lost", format!("the reply to {id} did not reach Telegram"));
        }
        // Telegram cannot drop a repeat, so delivery is at least once.
        report.count(
            "replies that reached Telegram twice",
            self.shown().len().saturating_sub(conversation.expected.len()),
        );
        let mut clashes = self.telegram.clashes();
        for freeze in freezes {
            let window = freeze.start..freeze.end + THAW;
            clashes.extract_if(.., |moment| window.contains(moment)).take(CLASHES_IN_A_FREEZE).for_each(drop);
        }
        for moment in clashes {
            report.violation("two pollers", format!("{:.1?} before the end", moment.elapsed()));
        }
    }
}
