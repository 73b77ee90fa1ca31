//! Which specs are valid, and how they read as text and in a prompt.

use antiphon_protocol::limits::Limits;
use antiphon_protocol::marker::{self, Registry};
use antiphon_protocol::ui::{self, Spec};
use antiphon_protocol::widgets::Segment;
use serde_json::{Map, Value, json};

/// A spec with every type of element.
pub(crate) fn everything() -> &'static str {
    include_str!("../cases/every-element.json")
}

fn problem(spec: Value) -> String {
    Spec::from_value(spec)
        .and_then(|spec| spec.check(&Limits::default()))
        .err()
        .map(|p| p.to_string())
        .unwrap_or_default()
}

fn lone(kind: &str, props: Value) -> Value {
    json!({"root": "a", "elements": {"a": {"type": kind, "props": props}}})
}

fn tree(children: impl IntoIterator<Item = (usize, Vec<usize>)>) -> Value {
    let ids = |children: Vec<usize>| children.iter().map(usize::to_string).collect::<Vec<_>>();
    let stack = |(id, children): (usize, _)| (id.to_string(), json!({"type": "stack", "children": ids(children)}));
    json!({"root": "0", "elements": children.into_iter().map(stack).collect::<Map<_, _>>()})
}

#[track_caller]
fn assert_refused(spec: Value, why: &str) {
    let problem = problem(spec);
    assert!(problem.contains(why), "{problem:?} does not say {why:?}");
}

#[test]
fn a_wrong_element_is_refused_with_its_place_and_cause() {
    let series = |values| json!({"labels": ["a"], "series": [{"values": values}]});
    for (kind, props, why) in [
        ("iframe", json!({}), "/elements/a/type: “iframe” is not one of stack, row"),
        ("text", json!({"text": "a", "href": "javascript:1"}), "/elements/a/props: a text has no prop “href”"),
        ("text", json!({"text": "a", "__proto__": {}}), "no prop “__proto__”"),
        ("text", json!({}), "/elements/a/props/text: is missing"),
        ("text", json!({"text": {"$state": "a"}}), "must be a string or a number"),
        ("text", json!({"text": "a".repeat(10_001)}), "has 10001 characters, and the limit is 10000"),
        ("button", json!({"label": " ", "message": "a"}), "label: must not be empty"),
        ("button", json!({"label": "a", "message": "{{ city }}"}), "message: “city” is not in the state"),
        ("badge", json!({"text": "a", "tone": "red"}), "tone: must be one of"),
        ("grid", json!({"columns": 0}), "from 1 to 6"),
        ("tabs", json!({"labels": ["a"]}), "one label for each child"),
        ("progress", json!({"label": "a", "value": 1, "max": 0}), "max above 0"),
        ("table", json!({"columns": ["a"], "rows": [[1, 2]]}), "rows/0: has 2 cells"),
        ("table", json!({"columns": ["a"], "rows": [[[1]]]}), "rows/0/0: must be"),
        ("table", json!({"columns": ["a"], "rows": vec![[1]; 1001]}), "has 1001 rows"),
        ("bar_chart", series(json!([1, 2])), "series/0/values: has 2 values"),
        ("line_chart", series(json!(["1"])), "series/0/values/0: must be a number"),
        ("line_chart", series(json!([1e308])), "must be a number between"),
        ("select", json!({"label": "a", "bind": "b", "options": [1, "1"]}), "options/1: is used twice"),
        ("number_input", json!({"label": "a", "bind": "b", "min": 2, "max": 1}), "min above max"),
    ] {
        assert_refused(lone(kind, props), why);
    }
}

#[test]
fn names_that_mean_something_to_javascript_are_refused() {
    for name in ["__proto__", "constructor", "prototype", "__defineGetter__"] {
        assert_refused(json!({"root": name, "elements": {name: {"type": "row"}}}), "reserved");
        assert_refused(json!({"root": "a", "elements": {"a": {"type": "row"}}, "state": {name: 1}}), "reserved");
        assert_refused(lone("checkbox", json!({"label": "a", "bind": name})), "reserved");
    }
}

#[test]
fn an_input_starts_with_a_value_that_it_can_show() {
    for (kind, options, fitting, other) in [
        ("checkbox", None, json!(true), json!("true")),
        ("number_input", None, json!(2), json!("two")),
        ("select", Some(["1", "2"]), json!(2), json!(3)),
    ] {
        let mut spec = lone(kind, json!({"label": "a", "bind": "b"}));
        if let Some(options) = options {
            spec["elements"]["a"]["props"]["options"] = json!(options);
        }
        spec["state"] = json!({"b": fitting});
        assert_eq!(problem(spec.clone()), "");
        spec["state"] = json!({"b": other});
        assert_refused(spec, "binds a value that is not");
    }
}

#[test]
fn the_elements_make_one_tree_within_the_limits() {
    let chain =
        |length: usize, fan| tree((0..length).map(|id| (id, vec![id + 1; if id + 1 < length { fan } else { 0 }])));
    let flat = |count: usize| tree([(0, (1..count).collect())].into_iter().chain((1..count).map(|id| (id, vec![]))));
    assert_refused(tree([(1, vec![])]), "/root: “0” is not an element");
    assert_refused(tree([(0, vec![1])]), "/elements/0/children/0: “1” is not an element");
    assert_refused(tree([(0, vec![1]), (1, vec![0])]), "already in the tree");
    assert_refused(tree([(0, vec![]), (1, vec![2]), (2, vec![1])]), "cannot be reached");
    assert_eq!([problem(chain(16, 1)), problem(flat(500))], ["", ""]);
    assert_refused(chain(17, 1), "more than 16 deep");
    assert_refused(flat(501), "has 501 elements, and the limit is 500");
    assert_eq!(Spec::from_value(flat(501)).unwrap().check(&Limits { ui_elements: 501, ..Limits::default() }), Ok(()));

    // Drawn naively, this has 100^15 leaves.
    assert_refused(chain(16, 100), "already in the tree");
    assert_eq!(Spec::from_value(chain(16, 100)).unwrap().plain_text(), "");
}

#[test]
fn the_data_of_all_elements_shares_one_budget() {
    let mut spec = tree([(0, vec![1, 2])]);
    let table = json!({"type": "table", "props": {"columns": vec!["a"; 20], "rows": vec![[0; 0]; 501]}});
    (spec["elements"]["1"], spec["elements"]["2"]) = (table.clone(), table);
    assert_refused(spec, "has 20040 cells, points and options, and the limit is 20000");
    assert_refused(lone("table", json!({"columns": ["a"], "rows": vec![["a".repeat(1000)]; 1000]})), "bytes");
}

#[test]
fn unambiguous_spellings_are_read() {
    let sloppy = json!({"root": "a", "state": null, "elements": {
        "a": {"type": "BarChart", "props": {"labels": [2026], "series": [], "title": null}, "children": null},
    }});
    assert_eq!(problem(sloppy.clone()), "");
    assert_eq!(Spec::from_value(sloppy).unwrap().elements["a"].kind, "bar_chart");
}

#[test]
fn plain_text_keeps_the_data_and_promises_no_control() {
    let spec: Spec = serde_json::from_str(everything()).unwrap();
    let text = Segment::from(spec).plain_text();
    for part in [
        "Takings: €12,480 (+8% on May)",
        "Flour used: 340 of 500",
        "Sales:\nProfit by month\nShop | Market (€)\nJan: -420 | 150\n",
        "Wed: 131 | –\n",
        "Loaf | Baked | Sold out\nSourdough | 120 | yes\n",
        "Trays: 2\n",
        "Note: (not set)\n",
    ] {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
    assert!(text.ends_with("(Its buttons work only in the app.)") && !text.contains("Place order"), "{text}");
}

#[test]
fn the_guide_the_manual_and_the_example_have_the_same_catalogue() {
    let spec: Spec = serde_json::from_str(everything()).unwrap();
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/generated-ui.md")).unwrap();
    let signatures: Vec<_> = ui::guide().lines().filter_map(|line| line.strip_suffix(')')?.split_once('(')).collect();
    assert!(spec.elements.values().all(|element| signatures.iter().any(|(kind, _)| *kind == element.kind)));
    for (kind, props) in signatures {
        assert!(spec.elements.values().any(|element| element.kind == kind), "{kind} is not in the example");
        let names = props.split_terminator(", ").map(|prop| format!("`{}`", prop.split(':').next().unwrap()));
        let row = format!("| `{kind}` | {} |", names.collect::<Vec<_>>().join(", "));
        assert!(manual.contains(&row), "the manual lacks {row}");
    }
    for text in [ui::guide(), &manual] {
        let drawn = marker::parse(text, &Registry::default()).into_iter().filter(|part| matches!(part, Segment::Ui(_)));
        assert_eq!(drawn.count(), text.matches("```json").count());
    }
}
