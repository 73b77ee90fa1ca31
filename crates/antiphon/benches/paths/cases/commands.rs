//! The command line, beside a running server.

use std::time::Instant;

use super::files::write_and_sync;
use crate::Bench;
use crate::chat::Chat;
use crate::inputs::Inputs;
use crate::report::{Figure, medians, since};
use crate::server::Installation;

/// What it prints, and the milliseconds until it has exited.
fn antiphon(installation: &Installation, arguments: &[&str]) -> (String, f64) {
    let began = Instant::now();
    let output = installation.command().args(arguments).output().unwrap();
    let ms = since(began);
    assert!(output.status.success(), "{} failed: {}", arguments[0], String::from_utf8_lossy(&output.stderr));
    (String::from_utf8(output.stdout).unwrap(), ms)
}

/// The medians for a conversation of this many messages: its export, a backup, and writing as many bytes as that has.
async fn export_and_back_up(bench: &Bench, messages: usize) -> [f64; 3] {
    let (installation, mut inputs, mut turns) = (Installation::product(bench), Inputs::new(2), 0);
    let server = installation.start().await;
    let numbered = || {
        turns += 1;
        format!("Numbered {turns}. {}", inputs.message())
    };
    Chat::create(&server, "playground/long").await.fill(messages / 2, numbered).await;

    let mut rounds = Vec::new();
    for _ in 0..bench.repeats(3) {
        let (text, export) = antiphon(&installation, &["export", "playground/long"]);
        assert_eq!(text.matches("Numbered ").count(), 2 * turns, "the export is not whole");
        let folder = tempfile::tempdir().unwrap();
        let copy = folder.path().join("backup");
        let (_, backup) = antiphon(&installation, &["backup", copy.to_str().unwrap()]);
        let files = std::fs::read_dir(&copy).unwrap().map(|entry| entry.unwrap().path()).filter(|it| it.is_file());
        let bytes = files.map(|file| std::fs::read(file).unwrap()).collect::<Vec<_>>().concat();
        assert!(
            memchr::memmem::find(&bytes, format!("Numbered {turns}.").as_bytes()).is_some(),
            "the backup is not whole"
        );
        rounds.push([export, backup, write_and_sync(&bytes)]);
    }
    medians(&rounds)
}

pub(super) async fn run(bench: &Bench) {
    let (installation, mut inputs, mut rounds) = (Installation::product(bench), Inputs::new(1), Vec::new());
    let _server = installation.start().await;
    for _ in 0..bench.repeats(30) {
        let noun = inputs.noun();
        let (printed, send) = antiphon(&installation, &["send", "playground/short", &inputs.message(), noun]);
        assert!(printed.trim_end().ends_with(noun), "send printed {printed:?}");
        rounds.push([send, antiphon(&installation, &["--version"]).1]);
    }
    let [send, version] = medians(&rounds);
    bench.show(Figure::ms("send, until it has printed the reply", send).against("--version", version));

    let messages = bench.size(20_000);
    let [export, backup, written] = export_and_back_up(bench, messages).await;
    let [small_export, small_backup, _] = export_and_back_up(bench, (messages / 10).max(2)).await;
    bench.show(Figure::ms(format!("export of {messages} messages"), export).against("a tenth of them", small_export));
    bench.show(Figure::ms("backup of them", backup).against("a tenth of them", small_backup));
    bench.show(Figure::ms("The same, against writing its bytes", backup).against("write and sync", written));
}
