use std::collections::BTreeMap;

use antiphon_protocol::command::{CommandSource, Layers, SlashCommand};
use proptest::prelude::*;
use serde_json::json;

use crate::input::{from_json, seeded};

#[test]
fn a_refresh_does_not_take_a_name_back() {
    let go = |description: &str| SlashCommand::new("go", description);
    let shown = |layers: &Layers| layers.get("/Go").map(|command| command.description.clone()).unwrap();
    let mut layers = Layers::default();
    layers.replace_owned("skills", Some("1"), [go("skill")]);
    layers.register("mcp", None, go("prompt"));

    assert!(!layers.replace_owned("skills", Some("1"), [go("skill")]));
    assert!(layers.replace_owned("skills", Some("2"), [go("edited skill")]));
    assert_eq!((shown(&layers).as_str(), layers.version("skills", "go")), ("prompt", Some("2")));
    layers.unregister("mcp", "go");
    assert_eq!(shown(&layers), "edited skill");
    layers.replace_owned("skills", None, []);
    assert_eq!(layers.get("go"), None);
}

type Declared = (&'static str, &'static str);

#[derive(Clone, Debug)]
enum Step {
    Register(&'static str, Declared),
    Unregister(&'static str, &'static str),
    Replace(&'static str, Vec<Declared>),
}

fn step() -> impl Strategy<Value = Step> {
    use prop::sample::select;
    let owner = || select(&["host", "skills", "mcp"][..]);
    let name = || select(&["a", "b", "c"][..]);
    let declared = move || (name(), select(&["x", "y"][..]));
    let list = move || prop::collection::vec(declared(), 0..4);
    prop_oneof![
        (owner(), declared()).prop_map(|(owner, one)| Step::Register(owner, one)),
        (owner(), name()).prop_map(|(owner, name)| Step::Unregister(owner, name)),
        (owner(), list()).prop_map(|(owner, all)| Step::Replace(owner, all)),
    ]
}

/// Each claim by owner and name, with the step at which it was first made.
#[derive(Clone, Default, PartialEq)]
struct Model {
    claims: BTreeMap<(&'static str, &'static str), (usize, &'static str)>,
}

impl Model {
    fn apply(&mut self, step: &Step, time: usize) {
        match step {
            Step::Register(owner, (name, text)) => self.claims.entry((owner, name)).or_insert((time, text)).1 = text,
            Step::Unregister(owner, name) => drop(self.claims.remove(&(owner, name))),
            Step::Replace(owner, all) => {
                self.claims.retain(|(holder, name), _| holder != owner || all.iter().any(|one| one.0 == *name));
                all.iter().for_each(|one| self.apply(&Step::Register(owner, *one), time));
            }
        }
    }

    fn effective(&self, name: &str) -> Option<SlashCommand> {
        let (key, claim) = self.claims.iter().filter(|(key, _)| key.1 == name).max_by_key(|(_, claim)| claim.0)?;
        Some(SlashCommand { source: CommandSource::Dynamic, owner: key.0.into(), ..SlashCommand::new(name, claim.1) })
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn layers_follow_a_simple_model(steps in prop::collection::vec(step(), 0..25)) {
        let command = |&(name, text): &Declared| SlashCommand::new(name, text);
        let (mut layers, mut model) = (Layers::default(), Model::default());
        for (time, step) in steps.iter().enumerate() {
            let model_before = model.clone();
            let changed = match step {
                Step::Register(owner, one) => layers.register(owner, None, command(one)),
                Step::Unregister(owner, name) => layers.unregister(owner, name),
                Step::Replace(owner, all) => layers.replace_owned(owner, None, all.iter().map(command)),
            };
            model.apply(step, time);
            prop_assert_eq!(changed, model != model_before);

            let expected: Vec<SlashCommand> = ["a", "b", "c"].iter().filter_map(|name| model.effective(name)).collect();
            prop_assert!(layers.effective().eq(&expected));
            prop_assert_eq!(&from_json::<Layers>(json!(layers)), &layers);
        }
    }
}
