use antiphon_protocol::command::{Plan, SlashCommand, legal_name, normalize_name, plan, suggest};
use antiphon_protocol::composer::ComposerInput;
use antiphon_protocol::limits::Limits;
use proptest::prelude::*;
use serde_json::json;

use crate::input::{from_json, seeded};

fn planned(input: &ComposerInput) -> String {
    match plan(input, |name| ["remind", "help"].contains(&name)) {
        Plan::Prose => "prose".into(),
        Plan::Unknown(name) => format!("unknown {name}"),
        Plan::Run(all) => all.iter().map(|one| format!("{}({})", one.name, one.text)).collect(),
    }
}

#[test]
fn a_message_that_starts_with_a_command_runs_every_registered_one() {
    for (source, expected) in [
        ("hello", "prose"),
        ("what does /remind do?", "prose"),
        ("/etc/hosts is wrong", "prose"),
        ("/remnd tea /help", "unknown remnd"),
        ("\u{feff} /HELP?", "help()"),
        ("/remind: 🍵 in /opt\nnow /help me", "remind(🍵 in /opt\nnow)help(me)"),
        ("/remind `run /help now`", "remind(`run /help now`)"),
        ("/remind .env", "remind(.env)"),
    ] {
        assert_eq!(planned(&ComposerInput::from_source(source)), expected);
    }
}

#[test]
fn further_in_only_picked_commands_run() {
    let mut input = ComposerInput::from_source("please /remind tea /help me");
    input.nodes.as_mut().unwrap()[0].extra.insert("picked".into(), true.into());
    assert_eq!(planned(&input), "remind(tea)");
}

#[test]
fn names_are_normalized_or_mapped() {
    assert_eq!(normalize_name("/PR-Review").unwrap(), "pr-review");
    assert!(normalize_name("pr_review").unwrap_err().message.ends_with("Try `pr-review`."));
    for (name, legal) in [
        ("git:push", "git-push"),
        ("summarizePR", "summarize-pr"),
        ("  Résumé  Writer! ", "resume-writer"),
        ("what's_new", "whats-new"),
        ("2fa", "x-2fa"),
    ] {
        assert_eq!(legal_name(name).unwrap(), legal);
    }
    assert_eq!(legal_name("茶"), None);
}

#[test]
fn suggestions_are_near_and_best_first() {
    let near = |typed| suggest(typed, ["help", "reminders", "remind", "pr-review", "go"].into_iter());
    assert_eq!(near("remnid"), ["remind"]);
    assert_eq!(near("rem"), ["remind", "reminders"]);
    assert_eq!(near("reminder"), ["reminders", "remind"]);
    assert_eq!(near("hlep"), ["help"]);
    assert_eq!(near("review"), ["pr-review"]);
    assert!(near("opt").is_empty() && near("x").is_empty());
}

#[test]
fn a_bad_declaration_names_its_fault() {
    let text = json!({"name": "a", "type": "text", "rest": true});
    for (second, path) in [
        (json!({"name": "A", "type": "text"}), "/arguments/1/name"),
        (json!({"name": "b c", "type": "text"}), "/arguments/1/name"),
        (json!({"name": "b", "type": "text", "rest": true}), "/arguments/1/rest"),
        (json!({"name": "b", "type": "select"}), "/arguments/1/options"),
        (json!({"name": "b", "type": "date", "min": "soon"}), "/arguments/1/min"),
        (json!({"name": "b", "type": "secret", "default": "x"}), "/arguments/1/default"),
    ] {
        let command: SlashCommand = from_json(json!({"name": "go", "arguments": [text, second]}));
        assert_eq!(command.checked(&Limits::default()).unwrap_err().path, path);
    }
}

#[test]
fn usage_shows_what_can_be_typed() {
    let command: SlashCommand = from_json(json!({"name": "/Book", "arguments": [
        {"name": "guests", "type": "number", "required": true},
        {"name": "note", "type": "text"},
        {"name": "card", "type": "secret", "required": true},
    ]}));
    assert_eq!(command.checked(&Limits::default()).unwrap().usage(), "/book <guests> [note]");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_mapped_name_is_legal_and_maps_to_itself(name in "[a-cA-C0-2_:é茶 /-]{0,12}") {
        if let Some(legal) = legal_name(&name) {
            prop_assert_eq!(&normalize_name(&legal).unwrap(), &legal);
            prop_assert_eq!(legal_name(&legal), Some(legal));
        }
    }
}
