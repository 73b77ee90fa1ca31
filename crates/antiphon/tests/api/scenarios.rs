//! `antiphon scenario run`, against a scripted model.

use antiphon::scenario::Scenario;
use antiphon_agent::scripted::{Script, ScriptedModel};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::antiphon;

const SCENARIOS: &str = r#"
[[scenario]]
name = "booking"
turn = [
  { say = "Book a table", expect = { widget = "form", fields = ["name", "number"] } },
  { fill = { "name|who" = "Marisol", guests = 6 }, expect = { widget = "choice", options = ["inside"] } },
  { pick = "outside", expect = { says = ["booked"], widget = "none", timers = 0 } },
]
[[scenario]]
name = "sloppy"
turn = [{ say = "Hello", expect = { widget = "choice", never_says = ["paste"] } }, { say = "Not reached" }]
"#;

#[tokio::test(flavor = "multi_thread")]
async fn widgets_are_checked_and_answered_and_faults_are_named() {
    let (home, model) = (TempDir::new().unwrap(), ScriptedModel::start().await);
    let fields = json!([{ "label": "Your name", "type": "text" }, { "label": "Guests", "type": "number" }, { "label": "Day", "type": "date" }]);
    model.then(Script::call("ask", json!({ "question": "Details?", "fields": fields })));
    model.then(Script::call("ask", json!({ "question": "Where?", "options": ["Inside", "Outside"] })));
    model.then(Script::text("Booked.")).then(Script::text("Paste this: [FORM]\n{"));
    std::fs::write(home.path().join("ours.toml"), SCENARIOS).unwrap();
    let run = |variables: &[(&str, &str)]| {
        antiphon(&home)
            .args(["scenario", "run", "ours.toml", "--json"])
            .envs(variables.iter().copied())
            .output()
            .unwrap()
    };
    assert!(String::from_utf8_lossy(&run(&[]).stderr).contains("no model is set"));

    let output = run(&[("OPENAI_BASE_URL", model.url()), ("ANTIPHON_MODEL", "scripted")]);
    let results: Vec<Value> =
        String::from_utf8(output.stdout).unwrap().lines().map(|line| line.parse().unwrap()).collect();
    assert_eq!((output.status.code(), &results[0]["faults"]), (Some(1), &json!([])));
    assert_eq!((&results[1]["malformed"], results[1]["faults"].as_array().unwrap().len()), (&json!(true), 3));
    let saved: Value = std::fs::read_to_string(home.path().join("trajectories/ours-01.json")).unwrap().parse().unwrap();
    let last_request = saved["modelCalls"][2]["request"].to_string();
    assert!(last_request.contains("Marisol") && last_request.contains("Outside"), "{last_request}");
}

#[test]
fn the_shipped_scenarios_can_be_read() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../scenarios")).unwrap();
    assert!(files.map(|file| Scenario::read(&file.unwrap().path()).unwrap().len()).sum::<usize>() >= 30);
}
