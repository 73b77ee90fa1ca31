//! What the composer asks of the server: references in a large workspace, and turns among many skills.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::Bench;
use crate::chat::Chat;
use crate::http::patiently;
use crate::inputs::Inputs;
use crate::model::{Model, OPENING};
use crate::report::{Figure, median, quantile, since, timed};
use crate::server::{Installation, write_file};

const SYMBOLS_A_FILE: usize = 4;

pub(super) async fn references(bench: &Bench) {
    let (files, workspace, mut inputs) = (bench.size(100_000), tempfile::tempdir().unwrap(), Inputs::new(1));
    write_file(&workspace.path().join(".gitignore"), "target/\n*.log\n");
    let mut last = String::new();
    for number in 0..files {
        let [a, b, c, d] = [(); 4].map(|()| inputs.noun());
        let code = [(); SYMBOLS_A_FILE].map(|()| format!("pub fn {}_{c}_{d}_{number}() {{}}\n", inputs.noun()));
        last = format!("{a}/src/{b}/{c}_{d}_{number}.rs");
        write_file(&workspace.path().join(&last), &code.concat());
    }
    let server = Installation::product(bench).start().await;
    server.configure("workspace", json!({ "folder": workspace.path() })).await;
    let mut connection = server.connect().await;
    let mut ask = async |query: &str| {
        let (found, ms) = timed(connection.get(&format!("/api/entities/assistant/a/references?query={query}"))).await;
        (found["references"].as_array().unwrap().clone(), ms)
    };

    let (began, (found, first)) = (Instant::now(), ask("").await);
    assert!(!found.is_empty(), "no files were listed");
    let (mut meanwhile, a_symbol) = (Vec::new(), last.rsplit('/').next().unwrap().trim_end_matches(".rs"));
    let indexed = async {
        loop {
            let (found, ms) = ask(&format!("_{a_symbol}")).await;
            meanwhile.push(ms);
            if found.iter().any(|reference| reference["kind"] == "symbol") {
                return since(began);
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    let indexed = patiently("the symbols", indexed).await;
    bench.show(Figure::ms(format!("The first @ in {files} files, which lists them"), first));
    bench.show(Figure::ms(format!("Until their {} symbols are in", files * SYMBOLS_A_FILE), indexed));
    bench.show(Figure::ms("The slowest keystroke meanwhile", quantile(meanwhile, 1.0)));

    let mut queries = Vec::new();
    for typed in [&last, a_symbol, "invcexprt", "e.rs", "zzqx", "srcsrcsrc"] {
        let mut times = Vec::new();
        for end in (1..=typed.len()).cycle().take(bench.repeats(60)) {
            times.push(ask(&typed[..end]).await.1);
        }
        queries.push(times);
    }
    assert!(json!(ask(&last).await.0).to_string().contains(&last), "{last} was not found");
    let slowest = quantile(queries.iter().map(|times| median(times.clone())), 1.0);
    bench.show(Figure::ms("A keystroke: the median of the slowest of six queries", slowest));
    bench.show(Figure::ms("The slowest keystroke", quantile(queries.concat(), 1.0)));
}

pub(super) async fn skills(bench: &Bench) {
    // The default limits take 5,000.
    let (count, skilled, mut inputs) = (bench.size(1000).min(5000), Installation::product(bench), Inputs::new(1));
    for number in 0..count {
        let [a, b, c] = [(); 3].map(|()| inputs.noun());
        let text =
            format!("---\ndescription: Checks the {a} of a {b}. Use it when the {c} changes.\n---\nDo {number}.");
        write_file(&skilled.data().join(format!("skills/{a}-{b}-{number}/SKILL.md")), &text);
    }
    let servers = [Installation::product(bench).start().await, skilled.start().await];
    let cases = [
        ("a command", "/timezone UTC", "UTC"),
        ("prose, no model", "hello", "model"),
        ("prose", "check my invoice", OPENING),
    ];
    for (place, (name, source, expected)) in cases.into_iter().enumerate() {
        let (address, mut chats) = (format!("assistant/{place}"), Vec::new());
        for server in &servers {
            if expected == OPENING {
                Model::serve(server, 100_000).await;
            }
            let mut chat = Chat::create(server, &address).await;
            chat.turn(source).await;
            chats.push(chat);
        }
        let commands = format!("/api/entities/{address}/collections/slashCommands?limit=10000");
        let listed = chats[1].connection.get(&commands).await["rows"].as_array().unwrap().len();
        assert!(listed > count, "only {listed} commands are offered");
        let mut times = [Vec::new(), Vec::new()];
        for side in [0, 1, 1, 0].into_iter().cycle().take(2 * bench.repeats(100)) {
            let (reply, ms) = timed(chats[side].turn(source)).await;
            reply.assert_says(expected);
            times[side].push(ms);
            chats[side].settle().await;
        }
        let [none, many] = times.map(median);
        bench.show(Figure::ms(format!("Median turn with {count} skills: {name}"), many).against("no skills", none));
    }
}
