//! Any text as the body of a generated UI: a spec, lines of patches, or both.

use antiphon_protocol::limits::Limits;
use antiphon_protocol::marker::{self, Registry};
use antiphon_protocol::ui::Spec;
use antiphon_protocol::widgets::Segment;
use json_patch::PatchOperation;
use serde_json::{Value, json};

use super::markers::{assert_sound, parse_with};

pub(crate) fn check(body: &str) {
    if body.contains("```") {
        return;
    }
    let registry = Registry::default();
    let drawn = match parse_with(&format!("```json\n{body}\r\n```"), &registry).as_slice() {
        [Segment::Code(code)] => {
            assert_eq!(code.text, body, "what is not drawn is shown");
            None
        }
        [segment @ Segment::Ui(ui)] => {
            assert_sound(segment, &registry);
            assert!(ui.proposed && ui.spec.plain_text().len() < 100 * body.len());
            Some(ui.spec.clone())
        }
        other => panic!("one block gave {other:?}"),
    };
    let Ok(patches) = body.lines().map(serde_json::from_str).collect::<Result<Vec<PatchOperation>, _>>() else {
        return;
    };
    // Appending to an element without `children` is the one departure from RFC 6902. JSON5 reads -0 as a whole number.
    if body.contains("-0") || patches.iter().any(|patch| patch.path().as_str().ends_with("/children/-")) {
        return;
    }
    let expected = by_the_standard(&patches);
    if drawn.is_some() {
        assert_eq!(drawn, expected);
    }
    let is_ordinary = |patch: &PatchOperation| {
        let path = patch.path().as_str();
        let is_cheap = !matches!(patch, PatchOperation::Copy(_) | PatchOperation::Move(_)) && patch.path().count() <= 7;
        is_cheap && (path == "/root" || path.starts_with("/elements/") || path.starts_with("/state/"))
    };
    let lines: String = patches.iter().map(|patch| format!("{}\n", json!(patch))).collect();
    let is_shallow = lines.lines().all(|line| line.matches(['{', '[']).count() < 32);
    if let Some(spec) = expected.filter(|_| is_shallow && patches.iter().all(is_ordinary)) {
        let bare = marker::parse(&lines, &registry);
        assert!(matches!(bare.as_slice(), [Segment::Ui(ui)] if ui.spec == spec), "valid patches gave {bare:?}");
    }
}

fn by_the_standard(patches: &[PatchOperation]) -> Option<Spec> {
    let mut document: Value = json!({"root": "", "elements": {}, "state": {}});
    for patch in patches {
        // Copies of copies grow exponentially.
        json_patch::patch(&mut document, std::slice::from_ref(patch))
            .ok()
            .filter(|()| document.to_string().len() < 100_000)?;
    }
    Spec::from_value(document).ok().filter(|spec| spec.check(&Limits::default()).is_ok())
}
