//! Durable turns, in rounds that alternate between Antiphon and the floor.

use std::time::Duration;

use crate::Bench;
use crate::chat::{Chat, crowd, plain_turn, saturate};
use crate::inputs::Inputs;
use crate::report::{Figure, median, medians, quantile, timed};
use crate::server::Installation;

pub(super) const CONVERSATIONS: usize = 64;
pub(super) const LOAD: Duration = Duration::from_secs(2);

/// Just under the limit on a message.
const LONGEST_MESSAGE: usize = 1_000_000;

async fn round(bench: &Bench, installation: Installation, reads_markers: bool, long: usize) -> [f64; 5] {
    let (server, mut inputs) = (installation.start().await, Inputs::new(1));
    let mut chat = Chat::create(&server, "playground/alone").await;
    let alone = chat.echoes(bench.repeats(500), || inputs.message()).await;
    let long = chat.echoes(bench.repeats(40), || inputs.text(long, Inputs::prose)).await;

    let (size, span) = (bench.size(CONVERSATIONS), bench.span(LOAD));
    let plain = saturate(&mut crowd(&server, "plain", size).await, span, plain_turn).await;
    let form_turn = async |chat: &mut Chat, inputs: &mut Inputs| {
        let (form, _) = inputs.form();
        let reply = chat.turn(&form).await;
        if reads_markers {
            reply.question();
        } else {
            reply.assert_says(&form);
        }
    };
    let forms = saturate(&mut crowd(&server, "forms", size).await, span, form_turn).await;
    [median(alone.clone()), quantile(alone, 0.99), median(long), plain.per_second, forms.per_second]
}

/// The medians of a plain turn, a turn that asks a form, and the turn that answers it.
pub(super) async fn ask_and_answer(bench: &Bench) -> [f64; 3] {
    let (server, mut inputs) = (Installation::product(bench).start().await, Inputs::new(2));
    let (mut chat, mut rounds) = (Chat::create(&server, "playground/asking").await, Vec::new());
    for _ in 0..bench.repeats(500) {
        let (plain, (form, submission)) = (chat.echo(&inputs.message()).await, inputs.form());
        let (asked, asking) = timed(chat.turn(&form)).await;
        let (answered, answering) = timed(chat.answer(asked.question(), &submission)).await;
        answered.assert_says("field0");
        rounds.push([plain, asking, answering]);
    }
    medians(&rounds)
}

pub(super) async fn run(bench: &Bench) {
    let (mut ours, mut floors, long) = (Vec::new(), Vec::new(), bench.size(100_000).min(LONGEST_MESSAGE));
    for _ in 0..bench.repeats(5) {
        ours.push(round(bench, Installation::product(bench), true, long).await);
        floors.push(round(bench, Installation::floor(), false, long).await);
    }
    let (ours, floors, size) = (medians(&ours), medians(&floors), bench.size(CONVERSATIONS));
    let figure = |place: usize, name: &str, unit| Figure::new(name, ours[place], unit).against("floor", floors[place]);
    bench.show(figure(0, "Median turn", "ms").ratio_at_most(1.5));
    bench.show(figure(1, "99th percentile", "ms"));
    bench.show(figure(2, &format!("Median turn, a message of {} KB", long / 1000), "ms"));
    bench.show(figure(3, &format!("Turns in {size} conversations"), "/s").ratio_at_least(0.6));
    bench.show(figure(4, "The same, with a form in each reply", "/s").ratio_at_least(0.5));

    let [plain, asking, answering] = ask_and_answer(bench).await;
    bench.show(Figure::ms("Median turn that asks a form", asking).against("plain turn", plain));
    bench.show(Figure::ms("Median turn that answers it", answering).against("plain turn", plain));
}
