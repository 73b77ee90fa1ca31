//! Many live readers of one conversation.

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};

use crate::Bench;
use crate::chat::{Chat, live_path, send};
use crate::http::{EventStream, patiently};
use crate::inputs::Inputs;
use crate::report::{Figure, median, timed};
use crate::server::Installation;

const ADDRESS: &str = "playground/watched";
/// Under any listener's backlog.
const CONNECTING_AT_ONCE: usize = 64;
/// Linux has about 28,000 ports from which to reach one address.
const MOST_READERS: usize = 25_000;

/// The KiB that each reader adds once it has had events, and the median milliseconds from a send until all have its reply.
async fn measure(bench: &Bench, installation: Installation, path: &str, count: usize) -> (f64, f64) {
    let (server, mut inputs) = (installation.start().await, Inputs::new(1));
    let mut chat = Chat::create(&server, ADDRESS).await;
    chat.echoes(20, || inputs.message()).await;
    let before = server.resident_mib();
    let connecting = stream::iter(0..count).map(async |_| server.connect().await.follow(path).await);
    let mut readers: Vec<EventStream> = connecting.buffer_unordered(CONNECTING_AT_ONCE).collect().await;

    let mut times = Vec::new();
    for _ in 0..bench.repeats(5) {
        let text = inputs.message();
        let hear = async |reader: &mut EventStream| loop {
            let event = reader.next().await;
            if event.contains("\"replyTo\"") && event.contains(&text) {
                return;
            }
        };
        let all =
            async { tokio::join!(send(&mut chat.connection, ADDRESS, &text), join_all(readers.iter_mut().map(hear))) };
        times.push(timed(patiently("every reader to get the reply", all)).await.1);
    }
    let each = (server.resident_mib() - before) * 1024.0 / count as f64;
    // The side that closes first keeps its ports for a minute, and the next crowd needs the readers'.
    drop(server);
    (each, median(times))
}

pub(super) async fn run(bench: &Bench) {
    let (wanted, (files, _)) = (bench.size(10_000), rlimit::Resource::NOFILE.get().unwrap());
    let count = wanted.min(MOST_READERS).min(files as usize - 200);
    if count < wanted {
        println!("  The limits on open files ({files}) and ports allow only {count} of the {wanted} readers.");
    }
    let floor = measure(bench, Installation::floor(), &live_path(ADDRESS), count).await;
    for (name, path) in [("readers of a conversation", &*live_path(ADDRESS)), ("readers of /api/live", "/api/live")] {
        let (each, reaching) = measure(bench, Installation::product(bench), path, count).await;
        let memory = Figure::new(format!("Memory for each of {count} {name}"), each, "KiB");
        bench.show(memory.against("floor", floor.0).at_most(30.0));
        bench.show(Figure::ms("From a send until they all have its reply", reaching).against("floor", floor.1));
    }
}
