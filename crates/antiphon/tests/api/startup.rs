//! What the command says when it cannot start, and where it takes its settings from.

use tempfile::TempDir;

use crate::harness::{Server, antiphon};

fn refusal(home: &TempDir, arguments: &[&str]) -> String {
    let output = antiphon(home).arg("serve").args(arguments).output().unwrap();
    assert!(!output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

#[tokio::test]
async fn a_second_process_on_the_same_folder_or_port_is_refused() {
    let server = Server::with(&[(crate::harness::DATABASE, "")]);
    let port = server.owner.base.rsplit(':').next().unwrap();
    assert!(
        refusal(&server.home, &["--data", "data", "--port", port]).contains("another Antiphon process is using data")
    );
    assert!(refusal(&server.home, &["--data", "other", "--port", port]).contains("cannot listen on"));
    server.owner.chat("playground/a").await.say("still here").await;
}

#[test]
fn a_wrong_setting_is_named() {
    let home = TempDir::new().unwrap();
    assert!(refusal(&home, &["--public-url", "https://example.com/chat"]).contains("no path"));
    std::fs::write(home.path().join("antiphon.toml"), "# ours\nprot = 80\n").unwrap();
    assert!(refusal(&home, &["--config", "missing.toml"]).contains("cannot read missing.toml"));
    let message = refusal(&home, &["--config", "antiphon.toml"]);
    assert!(message.contains("line 2") && message.contains("prot"), "{message}");
}

#[tokio::test]
async fn the_file_raises_limits_as_windows_saves_it_and_flags_win_over_it() {
    let home = TempDir::new().unwrap();
    let settings = "\u{feff}data = \"elsewhere\"\r\n[limits]\r\nsource_bytes = 2_000_000\r\n";
    std::fs::write(home.path().join("antiphon.toml"), settings).unwrap();
    let server = Server::in_home(home, &[("ANTIPHON_CONFIG", "antiphon.toml")]);
    server.owner.chat("playground/a").await.send(&"x".repeat(1_500_000)).await.ok();
    assert!(!server.home.path().join("elsewhere").exists());
}

#[tokio::test]
async fn a_file_in_the_current_folder_is_not_obeyed_unasked() {
    let home = TempDir::new().unwrap();
    assert!(antiphon(&home).args(["init", "planted"]).output().unwrap().status.success());
    std::fs::write(home.path().join("antiphon.toml"), "agents = \"planted\"").unwrap();
    assert!(!Server::in_home(home, &[]).owner.get("/api/entity-types").await.text.contains("planted"));
}
