//! Marker parsing speed: `cargo bench -p antiphon-protocol`.
//!
//! Each input is timed whole and one byte at a time, at 1 MB and at 4 MB. Growth is the cost of a byte at the larger
//! size over that at the smaller, so 1 is linear and 4 is quadratic.

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use antiphon_protocol::marker::{self, Parser, Registry};

const MB: usize = 1_000_000;

const PROSE: &str = "The ferry leaves at nine, so we should be at the pier by half past eight. Tickets are cheaper \
    online, and the **early** boat is rarely full.\n\n- Bring a coat: it gets cold on deck.\n- See \
    [the timetable](https://example.com/times), or run `ferry --next`.\n\n";
const CODE: &str = "Like so:\n```rust\nfn main() {\n    let stops = [1, 2, 3];\n    println!(\"{stops:?}\");\n}\n```\n";
const CHOICE: &str =
    "What would you like for lunch?\n[CHOICE:lunch id=l1]\nsoup=Lentil soup\nwrap=Falafel wrap\n[/CHOICE]\n\n";
const FORM: &str = "[FORM]\n{\"id\":\"trip\",\"title\":\"Trip\",\"fields\":[{\"name\":\"city\",\"type\":\"text\",\"required\":true}]}\n[/FORM]\n";
const FOLLOWUPS: &str =
    "Saved for you.\n[FOLLOWUPS]\nreply:Show tomorrow=Tomorrow\nnavigate:/calendar=Calendar\n[/FOLLOWUPS]\n\n";
const TASK: &str =
    "I have started on that now.\n[TASK:3fa85f64-5717-4562-b3fc-2c963f66afa6]Rebuild the index[/TASK]\n\n";
const SPEC: &str = r#"Here it is.
{"root":"a","elements":{"a":{"type":"card","children":["b"]},"b":{"type":"metric","props":{"label":"Steps","value":82}}}}
"#;
const TABLE: &str = r#"{"root":"t","elements":{"t":{"type":"table","props":{"columns":["a"],"rows":[]}}}}
"#;
const PATCH: &str = r#"{"op":"add","path":"/elements/t/props/rows/0","value":["Lentil soup"]}
"#;

/// The best of several runs, in MB/s.
fn speed<T>(text: &str, run: impl Fn(&str) -> T) -> f64 {
    let (began, mut best) = (Instant::now(), Duration::MAX);
    while began.elapsed() < Duration::from_millis(200) {
        let start = Instant::now();
        black_box(run(black_box(text)));
        best = best.min(start.elapsed());
    }
    text.len() as f64 / MB as f64 / best.as_secs_f64()
}

fn main() {
    let registry = Arc::new(Registry::default());
    let whole = |text: &str| marker::parse(text, &registry);
    let bytewise = |text: &str| {
        let mut parser = Parser::new(registry.clone());
        for c in text.split_inclusive(|_| true) {
            parser.push(c);
            black_box(parser.take_pieces());
        }
        parser.finish()
    };
    let mixed = [CHOICE, FORM, FOLLOWUPS, TASK].concat();
    let patches = format!("Here it is.\n{TABLE}{}", PATCH.repeat(1000));
    // A name, then what stands before the repeated part, that part, and what stands after it.
    let inputs = [
        ("prose", "", PROSE, ""),
        ("code", "", CODE, ""),
        ("10,000 choices a MB", "", CHOICE, ""),
        ("10,000 forms a MB", "", FORM, ""),
        ("10,000 mixed blocks a MB", "", &mixed, ""),
        ("small specs", "", SPEC, ""),
        ("tables of 1,000 patches", "", &patches, ""),
        ("ordinary JSON", "", "{\"root\": \"/srv\", \"port\": 80}\n", ""),
        ("endless patches", TABLE, PATCH, ""),
        ("nested would-be specs", "", "{\"state\":\n", ""),
        ("endless state patches", "", "{\"op\":\"add\",\"path\":\"/state/a\",\"value\":1}\n", ""),
        ("blank lines after a spec", TABLE, "\n", "a"),
        ("unclosed openers", "", "[CHOICE:a]\nb=B\n", ""),
        ("nested openers", "", "[FORM]{[TASK:a]b [CHOICE]c=", "[/CHOICE][/TASK]}[/FORM]"),
        ("one endless body", "[CHOICE:a]\n", "b=B\n", ""),
        ("one endless header", "[CHOICE:a ", "b ", "]"),
        ("deep JSON", "[FORM]{a:", "[", "}[/FORM]"),
        ("spaces", "", " ", "a"),
        ("spaces after an opener", "[CHOICE:a]", " ", "a"),
        ("brackets", "", "[", ""),
        ("backticks", "", "`", ""),
        ("backslashes", "", "\\", "["),
        ("openers after lone backticks", "", "\\``[CONFIG:a] ", ""),
    ];
    println!("{:30}{:>12}{:>8}{:>16}{:>8}", "", "whole, MB/s", "growth", "bytewise, MB/s", "growth");
    let only = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    for (name, before, repeated, after) in inputs.into_iter().filter(|(name, ..)| name.contains(&only)) {
        let [small, large] = [MB, 4 * MB].map(|size| [before, &repeated.repeat(size / repeated.len()), after].concat());
        let (at_once, streamed) = (speed(&small, whole), speed(&small, bytewise));
        let growth = (at_once / speed(&large, whole), streamed / speed(&large, bytewise));
        println!("{name:30}{at_once:12.0}{:8.1}{streamed:16.1}{:8.1}", growth.0, growth.1);
    }
}
