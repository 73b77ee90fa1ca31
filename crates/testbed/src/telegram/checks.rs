//! The rules for what a bot sends. Each refusal is the `description` of a 400.

use serde_json::Value;

use crate::platform::Control;

const ENTITY_TYPES: [&str; 7] = ["bold", "italic", "strikethrough", "code", "pre", "text_link", "blockquote"];

fn require(holds: bool, refusal: &str) -> Result<(), String> {
    holds.then_some(()).ok_or_else(|| refusal.to_owned())
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Telegram takes no address that only one machine can open.
fn check_url(url: &Value, refusal: &str) -> Result<(), String> {
    let rest = url.as_str().and_then(|url| url.strip_prefix("https://").or(url.strip_prefix("http://")));
    let host = rest.and_then(|rest| rest.split(['/', ':', '?', '#']).next()).unwrap_or_default();
    require(host.contains('.') && !host.starts_with("127.") && !host.ends_with(".localhost"), refusal)
}

/// The text of a message, and the content of its blocks of code.
pub(super) fn text(body: &Value) -> Result<(String, Vec<String>), String> {
    let text = body["text"].as_str().unwrap_or_default();
    let units: Vec<u16> = text.encode_utf16().collect();
    require(!text.trim().is_empty(), "message text is empty")?;
    require(units.len() <= 4096, "message is too long")?;
    require(body["link_preview_options"]["is_disabled"] == true, "a preview would fetch the message's links")?;
    require(items(&body["entities"]).len() <= 100, "ENTITIES_TOO_LONG")?;
    let (mut spans, mut code) = (Vec::<(usize, usize, &str)>::new(), Vec::new());
    for entity in items(&body["entities"]) {
        let number = |name: &str| entity[name].as_u64().unwrap_or_default() as usize;
        let (start, end, kind) =
            (number("offset"), number("offset") + number("length"), entity["type"].as_str().unwrap_or_default());
        let covered =
            units.get(start..end).and_then(|units| String::from_utf16(units).ok()).filter(|it| !it.is_empty());
        let covered = covered.ok_or("can't parse entities: an entity is empty, out of bounds or inside a character")?;
        require(ENTITY_TYPES.contains(&kind), "can't parse entities: unsupported type")?;
        if kind == "text_link" {
            check_url(&entity["url"], "entity URL is invalid")?;
        }
        for &(from, to, other) in spans.iter().filter(|(from, to, _)| *from < end && start < *to) {
            let is_nested = from <= start && end <= to || start <= from && to <= end;
            let holds_code = [kind, other].iter().any(|it| matches!(*it, "code" | "pre"));
            let is_allowed = kind != other && (!holds_code || other == "blockquote");
            require(is_nested && is_allowed, "can't parse entities: entities overlap")?;
        }
        code.extend((kind == "pre").then_some(covered));
        spans.push((start, end, kind));
    }
    Ok((text.to_owned(), code))
}

pub(super) fn keyboard(body: &Value) -> Result<Vec<Control>, String> {
    let mut controls = Vec::new();
    for row in items(&body["reply_markup"]["inline_keyboard"]) {
        require((1..=8).contains(&items(row).len()), "a row has 1 to 8 buttons")?;
        for button in items(row) {
            let label = button["text"].as_str().unwrap_or_default().to_owned();
            require(!label.trim().is_empty(), "a button's text is empty")?;
            let data = match (button["callback_data"].as_str(), &button["url"]) {
                (Some(data), Value::Null) => {
                    require((1..=64).contains(&data.len()), "BUTTON_DATA_INVALID").map(|()| data)
                }
                (None, url) => check_url(url, "BUTTON_URL_INVALID").map(|()| url.as_str().unwrap_or_default()),
                _ => Err("a button does one thing".to_owned()),
            }?;
            controls.push(Control { label, data: data.to_owned() });
        }
    }
    require(controls.len() <= 100, "reply markup is too long").map(|()| controls)
}

/// The names of a menu's commands.
pub(super) fn menu(body: &Value) -> Result<Vec<String>, String> {
    let (mut names, mut total) = (Vec::new(), 0);
    for command in items(&body["commands"]) {
        let [name, description] = ["command", "description"].map(|field| command[field].as_str().unwrap_or_default());
        let is_legal = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
        require(
            is_legal && (1..=32).contains(&name.len()) && names.iter().all(|it| it != name),
            "BOT_COMMAND_INVALID",
        )?;
        require((1..=256).contains(&description.chars().count()), "BOT_COMMAND_DESCRIPTION_INVALID")?;
        total += name.len() + description.chars().count();
        names.push(name.to_owned());
    }
    require(names.len() <= 100, "there are at most 100 commands")?;
    require(total <= 5000, "BOT_COMMANDS_TOO_MUCH").map(|()| names)
}

pub(super) fn webhook(body: &Value) -> Result<(), String> {
    let secret = body["secret_token"].as_str().unwrap_or_default();
    let is_legal = secret.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    require(is_legal && (1..=256).contains(&secret.len()), "secret token contains unallowed characters")?;
    require(
        body["url"].as_str().is_some_and(|url| url.starts_with("https://")),
        "An HTTPS URL must be provided for webhook",
    )
}
