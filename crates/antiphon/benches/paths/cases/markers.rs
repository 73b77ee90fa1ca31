//! Parsing markers: the speed on ordinary replies, and that hostile ones cost no more a byte as they grow.

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use antiphon::protocol::marker::{self, Parser, Registry};
use antiphon::protocol::widgets::Segment;

use crate::Bench;
use crate::inputs::Inputs;
use crate::report::Figure;

const MB: usize = 1_000_000;
/// The MB/s of elizaOS's parser, on the machine that docs/performance.md names.
const PEER_ON_PROSE: f64 = 523.0;
const PEER_ON_BLOCKS: f64 = 44.0;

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

/// Makes a paragraph, or a block with its lead.
type Part = fn(&mut Inputs) -> String;

/// The best of several runs, in MB/s.
fn speed<T>(bench: &Bench, text: &str, run: impl Fn(&str) -> T) -> f64 {
    let (began, mut best) = (Instant::now(), Duration::MAX);
    while best == Duration::MAX || began.elapsed() < bench.span(Duration::from_millis(80)) {
        let start = Instant::now();
        black_box(run(black_box(text)));
        best = best.min(start.elapsed());
    }
    text.len() as f64 / MB as f64 / best.as_secs_f64()
}

fn small_form(inputs: &mut Inputs) -> String {
    let [id, title, name] = [(); 3].map(|()| inputs.noun());
    let form = format!(r#"{{"id":"{id}","title":"{title}","fields":[{{"name":"{name}","type":"text"}}]}}"#);
    format!("[FORM]\n{form}\n[/FORM]")
}

fn any_block(inputs: &mut Inputs) -> String {
    match inputs.below(4) {
        0 => inputs.choice(),
        1 => small_form(inputs),
        2 => FOLLOWUPS.trim_end().to_owned(),
        _ => TASK.trim_end().to_owned(),
    }
}

fn ordinary(bench: &Bench, registry: &Registry) {
    let parse = |text: &str| marker::parse(text, registry);
    let widgets =
        |text: &str| parse(text).iter().filter(|it| !matches!(it, Segment::Text(_) | Segment::Code(_))).count();
    let mut inputs = Inputs::new(1);
    for (name, part) in [("Prose", Inputs::prose as Part), ("Code", Inputs::code)] {
        let text = inputs.text(bench.size(MB), part);
        assert!(widgets(&text) == 0 && !parse(&text).is_empty());
        let figure = Figure::new(name, speed(bench, &text, parse), "MB/s");
        bench.show(if name == "Prose" { figure.against("elizaOS", PEER_ON_PROSE).ratio_at_least(2.0) } else { figure });
    }
    for (name, part) in [("choices", Inputs::choice as Part), ("forms", small_form), ("mixed blocks", any_block)] {
        let blocks = bench.size(10_000);
        let text = (0..blocks).map(|_| part(&mut inputs)).collect::<Vec<_>>().join("\n\n");
        assert_eq!(widgets(&text), blocks, "not all {name} were read");
        let name = format!("{blocks} {name} in {} KB", text.len() / 1000);
        let figure = Figure::new(name, speed(bench, &text, parse), "MB/s");
        bench.show(figure.against("elizaOS", PEER_ON_BLOCKS).ratio_at_least(2.0));
    }
}

/// At four times the size, a linear parser keeps its speed and a quadratic one has a quarter of it.
fn hostile(bench: &Bench, registry: &Arc<Registry>) {
    let whole = |text: &str| marker::parse(text, registry);
    let streamed = |text: &str| {
        let mut parser = Parser::new(registry.clone());
        for c in text.split_inclusive(|_| true) {
            parser.push(c);
            black_box(parser.take_pieces());
        }
        parser.finish()
    };
    let patches = format!("Here it is.\n{TABLE}{}", PATCH.repeat(1000));
    // A name, then what stands before the repeated part, that part, and what stands after it.
    let inputs = [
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
    let growth = |name: String, [small, large]: [f64; 2]| {
        Figure::new(name, large, "MB/s").against("a quarter of it", small).ratio_at_least(0.5)
    };
    let (size, mut by_character) = (bench.size(MB), Vec::new());
    for (name, before, repeated, after) in inputs {
        let texts =
            [1, 4].map(|times| [before, &repeated.repeat(times * size.div_ceil(repeated.len())), after].concat());
        let speeds = texts.each_ref().map(|text| speed(bench, text, whole));
        bench.show(growth(format!("{} KB of {name}", 4 * size / 1000), speeds));
        by_character.push((name, texts.each_ref().map(|text| speed(bench, text, streamed))));
    }
    let (name, speeds) =
        by_character.into_iter().min_by(|(_, a), (_, b)| (a[1] / a[0]).total_cmp(&(b[1] / b[0]))).unwrap();
    bench.show(growth(format!("A character at a time, at worst: {name}"), speeds));
}

pub(super) fn run(bench: &Bench) {
    let registry = Arc::new(Registry::default());
    ordinary(bench, &registry);
    hostile(bench, &registry);
}
