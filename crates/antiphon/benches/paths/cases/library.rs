//! Turns through a `Runtime` in this process, as a program that embeds Antiphon takes them.

use antiphon::protocol::api::SendRequest;
use antiphon::protocol::people::Principal;
use antiphon::runtime::{Address, Follower, Runtime, Start};
use antiphon::{Antiphon, Config};
use serde_json::{Value, json};

use super::turns::{CONVERSATIONS, LOAD, ask_and_answer};
use crate::Bench;
use crate::chat::{Reply, crowd, plain_turn, saturate};
use crate::http::patiently;
use crate::inputs::Inputs;
use crate::report::{Figure, medians, timed};
use crate::server::Installation;

struct Conversation {
    runtime: Runtime,
    who: Principal,
    address: Address,
    events: Follower,
}

impl Conversation {
    async fn create(runtime: &Runtime, id: usize) -> Self {
        let (who, address) = ((*runtime.owner().await.unwrap()).clone(), Address::new("playground", id.to_string()));
        runtime.spawn(&who, &address, Value::Null).await.unwrap();
        let events = runtime.follow(&who, &address, Start::Now).await.unwrap();
        Self { runtime: runtime.clone(), who, address, events }
    }

    async fn reply_to(&mut self, key: &str) -> Reply {
        loop {
            let batch = patiently("a reply", self.events.next()).await.unwrap();
            if let Some(reply) = Reply::among(&batch.events_json, key) {
                return reply;
            }
        }
    }

    async fn turn(&mut self, source: &str) -> Reply {
        let request =
            SendRequest { kind: "composer_input".into(), payload: json!({ "source": source }), ..Default::default() };
        let sent = self.runtime.send(&self.who, &self.address, request).await.unwrap();
        self.reply_to(&sent.key).await
    }

    async fn answer(&mut self, question: &str, submission: Value) -> Reply {
        let submission = serde_json::from_value(submission).unwrap();
        let sent = self.runtime.answer(&self.who, &self.address, question, submission).await.unwrap();
        self.reply_to(&sent.key).await
    }
}

/// The medians of a turn, of one that asks and of one that answers, and the turns a second of a crowd.
async fn in_process(turns: usize, size: usize, span: std::time::Duration) -> ([f64; 3], f64) {
    let data = tempfile::tempdir().unwrap();
    let antiphon = Antiphon::new().agent(antiphon::playground()).config(Config::new(data.path()));
    let runtime = antiphon.mount().await.unwrap().runtime;
    let (mut chat, mut inputs, mut rounds) = (Conversation::create(&runtime, 0).await, Inputs::new(2), Vec::new());
    for _ in 0..turns {
        let (text, (form, submission)) = (inputs.message(), inputs.form());
        let (echo, plain) = timed(chat.turn(&text)).await;
        let (asked, asking) = timed(chat.turn(&form)).await;
        let (answered, answering) = timed(chat.answer(asked.question(), submission)).await;
        echo.assert_says(&text);
        answered.assert_says("field0");
        rounds.push([plain, asking, answering]);
    }

    let mut chats = Vec::new();
    for id in 1..=size {
        chats.push(Conversation::create(&runtime, id).await);
    }
    let echo = async |chat: &mut Conversation, inputs: &mut Inputs| {
        let text = inputs.message();
        chat.turn(&text).await.assert_says(&text);
    };
    let load = saturate(&mut chats, span, echo).await;
    runtime.close().await.unwrap();
    (medians(&rounds), load.per_second)
}

pub(super) async fn run(bench: &Bench) {
    let (turns, size, span) = (bench.repeats(500), bench.size(CONVERSATIONS), bench.span(LOAD));
    // It gets a runtime like that of `#[tokio::main]`, rather than the load's one thread.
    let embedded = move || tokio::runtime::Runtime::new().unwrap().block_on(in_process(turns, size, span));
    let (times, per_second) = std::thread::spawn(embedded).join().unwrap();

    let over_http = ask_and_answer(bench).await;
    for (place, name) in ["Median turn", "One that asks a form", "One that answers it"].into_iter().enumerate() {
        bench.show(Figure::ms(name, times[place]).against("over HTTP", over_http[place]));
    }
    let server = Installation::product(bench).start().await;
    let over_http = saturate(&mut crowd(&server, "plain", size).await, span, plain_turn).await.per_second;
    bench.show(Figure::new(format!("Turns in {size} conversations"), per_second, "/s").against("over HTTP", over_http));
}
