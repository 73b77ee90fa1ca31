//! `mcpServers` JSON as people save and paste it.

use antiphon_agent::mcp::read_servers;

use super::{CANARY, assert_has};

const ENTRY: &str = r#""nötes": {"command": "npx", "args": ["-y", "my notes"], "env": {"PORT": "80"}}"#;

#[test]
fn every_usual_shape_gives_the_same_servers() {
    let clean = format!("{{\n\"mcpServers\": {{\n{ENTRY}\n}}\n}}\n");
    let expected = read_servers(clean.as_bytes()).unwrap();
    assert_eq!(expected.iter().map(|it| &it.name).collect::<Vec<_>>(), ["nötes"]);
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(read_servers(&utf16).unwrap() == expected);
    for text in [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        format!("// C:\\Users\n{{\u{a0}mcpServers: {{ /* mine */ {ENTRY}, }}, }}"),
        format!("```json\n{clean}```"),
        format!(r#"{{"servers": {{{ENTRY}}}, "inputs": []}}"#),
        format!(r#"{{"editor.tabSize": 2, "mcp": {{"servers": {{{ENTRY}}}}}}}"#),
        format!(r#""mcpServers": {{{ENTRY}}}"#),
        format!("{ENTRY},"),
        r#"{"nötes": {"type": "stdio", "command": "npx -y 'my notes'", "env": {"PORT": 80}, "autoApprove": []}}"#
            .into(),
    ] {
        assert!(read_servers(text.as_bytes()).unwrap() == expected, "{text}");
    }
    assert!(read_servers(b" \n").unwrap().is_empty());
}

#[test]
fn a_mistake_is_named_and_no_value_is_quoted() {
    for (text, expected) in [
        (r#"{"a": {"command": "x", "env": {"K": KEY}}}"#, "not valid JSON at line 1"),
        (r#"{"a": {"command": "x", "env": ["K=KEY"]}}"#, "a: `env` must be like"),
        (r#"{"a": {"command": "x", "args": "KEY"}}"#, "a: `args` must be a list"),
        (r#"{"a": {"command": "C:\Users\KEY"}}"#, "lone backslash"),
        (r#"{"a": {"command": "C:\tools\node.exe"}}"#, "lone backslash"),
        (r#"{"a": {"type": "sse", "url": "KEY"}}"#, "SSE transport is not supported"),
        (r#"{"a": {"env": {"K": "KEY"}}}"#, "either a `command` or a `url`"),
        (r#"{"command": "KEY"}"#, "needs a name"),
        (&format!("{{a: {}", "[".repeat(100_000)), "not valid JSON"),
        ("{“a”: “KEY”}", "curly quotes"),
    ] {
        let error = read_servers(text.replace("KEY", CANARY).as_bytes()).err().unwrap();
        assert_has(&error, expected);
        assert!(!error.contains(CANARY), "{error}");
    }
}
