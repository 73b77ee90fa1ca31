//! Uploads and downloads, against a plain file and a bare server.

use std::io::Write;
use std::time::Instant;

use axum::Router;
use axum::body::Bytes;
use axum::routing::get;
use serde_json::Value;

use crate::Bench;
use crate::http::{Connection, host};
use crate::inputs::Inputs;
use crate::report::{Figure, medians, since, timed};
use crate::server::Installation;

const UPLOAD_LIMIT: usize = 25 << 20;

/// The milliseconds that it takes to write and sync a new file.
pub(super) fn write_and_sync(bytes: &[u8]) -> f64 {
    let (mut file, began) = (tempfile::tempfile().unwrap(), Instant::now());
    file.write_all(bytes).unwrap();
    file.sync_all().unwrap();
    since(began)
}

pub(super) async fn run(bench: &Bench) {
    let (server, mut inputs) = (Installation::product(bench).start().await, Inputs::new(1));
    let (mut connection, idle) = (server.connect().await, server.resident_mib());
    for (size, repeats) in [(bench.size(20 << 10), 100), (bench.size(UPLOAD_LIMIT).min(UPLOAD_LIMIT), 5)] {
        let fixed = Bytes::from(inputs.bytes(size));
        let url = host(Router::new().route("/", get(async move || fixed.clone())), 0).await;
        let mut bare = Connection::open(url.trim_start_matches("http://").parse().unwrap()).await.unwrap();
        let mut rounds = Vec::new();
        for _ in 0..bench.repeats(repeats) {
            let file = Bytes::from(inputs.bytes(size));
            let upload = connection.bytes("POST", "/api/uploads?name=a.bin", "application/octet-stream", file.clone());
            let (stored, up) = timed(upload).await;
            let stored: Value = serde_json::from_slice(&stored).unwrap();
            let (back, down) =
                timed(connection.fetch(&format!("/api/uploads/{}", stored["id"].as_str().unwrap()))).await;
            assert!(back == file, "the download differs from the upload");
            rounds.push([up, write_and_sync(&file), down, timed(bare.fetch("/")).await.1]);
        }
        let ([up, written, down, from_memory], kib) = (medians(&rounds), size as f64 / 1024.0);
        bench.show(Figure::ms(format!("Upload of {kib:.0} KiB"), up).against("write and sync", written));
        bench.show(Figure::ms("Its download", down).against("from memory", from_memory));
    }
    bench.show(Figure::new("Most memory meanwhile", server.peak_mib(), "MiB").against("idle", idle));
}
