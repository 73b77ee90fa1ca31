//! Reads the `mcpServers` JSON of other MCP clients. No error quotes a value, since any may be a key.

use std::collections::BTreeMap;

use antiphon_protocol::marker::read_json5;
use serde_json::{Map, Value};

use super::config::{Launch, Place, ServerConfig, Target};

pub(super) const MAX_SERVERS: usize = 100;
const MAX_JSON_BYTES: usize = 1 << 20;
/// Some clients count `timeout` in seconds, and allow up to an hour. The others count milliseconds.
const LONGEST_IN_SECONDS: f64 = 3600.0;
const LONGEST_MILLIS: f64 = 86_400_000.0;
const BETWEEN_FOLDERS: &str = "Write \\\\ or / between folders.";

/// The servers in an `mcpServers` document, or what is wrong with it.
///
/// It takes UTF-8 or UTF-16, comments, trailing commas, `servers` for `mcpServers`, the bare list, and a fragment that
/// was copied without its outer braces or with its code fence.
pub fn read_servers(bytes: &[u8]) -> Result<Vec<ServerConfig>, String> {
    if bytes.len() > MAX_JSON_BYTES {
        return Err("The list of servers is larger than 1 MiB.".into());
    }
    let (text, _, damaged) = encoding_rs::UTF_8.decode(bytes);
    if damaged {
        return Err("The text is not UTF-8. Save it as UTF-8.".into());
    }
    let document = parse(&text)?;
    let lists = ["/mcpServers", "/servers", "/mcp/servers"].map(|path| document.pointer(path));
    let list = lists.into_iter().flatten().next().unwrap_or(&document);
    let list = list.as_object().filter(|list| !list.get("command").or(list.get("url")).is_some_and(Value::is_string));
    let list = list.ok_or(r#"Each server needs a name, as in {"mcpServers": {"NAME": {"command": "…"}}}."#)?;
    if list.len() > MAX_SERVERS {
        return Err(format!("There are {} servers, and the limit is {MAX_SERVERS}.", list.len()));
    }
    list.iter().map(|(name, entry)| server(name, entry).map_err(|why| format!("{name:.64}: {why}"))).collect()
}

fn parse(text: &str) -> Result<Value, String> {
    // Pages and chat apps indent with no-break spaces, which JSON5 takes, and the fence is blanked to keep line numbers.
    let lines: Vec<&str> =
        text.lines().map(|line| if line.trim_start().starts_with("```") { "" } else { line }).collect();
    let is_content = |line: &&str| !line.trim().is_empty() && !line.trim_start().starts_with("//");
    let Some(first) = lines.iter().copied().find(is_content) else { return Ok(Map::new().into()) };
    // JSON5 would drop the backslash of `C:\Users` without a word.
    if let Some(index) = lines.iter().position(|line| is_content(line) && has_lone_backslash(line)) {
        return Err(format!("Line {} has a lone backslash. {BETWEEN_FOLDERS}", index + 1));
    }
    let text = lines.join("\n");
    let whole = if first.trim_start().starts_with('"') { format!("{{{text}\n}}") } else { text };
    read_json5(&whole).map_err(|at| {
        let at = at.map(|(line, column)| format!(" at line {line}, column {column}"));
        let hint =
            if whole.contains(['“', '”']) { " It has curly quotes, which must be straight ones." } else { "" };
        format!("This is not valid JSON{}.{hint}", at.unwrap_or_default())
    })
}

fn has_lone_backslash(line: &str) -> bool {
    let is_escape = |rest: &str| match rest.strip_prefix('u') {
        Some(digits) => digits.get(..4).is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit())),
        None => rest.starts_with(['"', '\'', '/', 'n', 'r', 't']),
    };
    line.replace("\\\\", "").split('\\').skip(1).any(|rest| !is_escape(rest))
}

fn server(name: &str, entry: &Value) -> Result<ServerConfig, String> {
    let text = |keys: &[&str]| match keys.iter().find_map(|key| Some((key, entry.pointer(&format!("/{key}"))?))) {
        None | Some((_, Value::Null)) => Ok(None),
        Some((_, Value::String(text))) => Ok(Some(text.trim().to_owned()).filter(|text| !text.is_empty())),
        Some((key, _)) => Err(format!("`{key}` must be text.")),
    };
    if text(&["type", "transport"])?.is_some_and(|kind| kind.eq_ignore_ascii_case("sse")) {
        return Err(
            "The old SSE transport is not supported. Use its streamable HTTP address, often ending in /mcp.".into()
        );
    }
    let (place, secrets) = match (text(&["command"])?, text(&["url", "serverUrl", "httpUrl"])?) {
        (Some(command), None) => {
            let (args, cwd) = (words(&entry["args"], "args")?, text(&["cwd"])?);
            // The backslashes of `C:\tools\node.exe` are valid escapes.
            if [&command].into_iter().chain(&cwd).any(|path| path.contains(char::is_control)) {
                return Err(format!("Its `command` or `cwd` has a lone backslash. {BETWEEN_FOLDERS}"));
            }
            let place = match args.is_empty().then(|| Place::read(&command)).transpose()? {
                Some(Place::Stdio { command, args, .. }) => Place::Stdio { command, args, cwd },
                _ => Place::Stdio { command, args, cwd },
            };
            (place, values(entry, "env")?)
        }
        (None, Some(url)) => {
            let (client_id, scopes) = (text(&["oauth/clientId"])?, words(&entry["oauth"]["scopes"], "oauth.scopes")?);
            (Place::Http { url, client_id, scopes }, values(entry, "headers")?)
        }
        _ => return Err("It needs either a `command` or a `url`.".into()),
    };
    let timeout_millis = match &entry["timeout"] {
        Value::Null => None,
        given => {
            let amount = scalar(given)
                .and_then(|text| text.trim().parse::<f64>().ok())
                .filter(|amount| *amount > 0.0)
                .ok_or("`timeout` must be a number of seconds.")?;
            Some(if amount <= LONGEST_IN_SECONDS { amount * 1000.0 } else { amount.min(LONGEST_MILLIS) } as u64)
        }
    };
    let launch = Launch::new(Target { place, timeout_millis }, secrets, text(&["oauth/clientSecret"])?);
    let enabled = entry["disabled"] != true && entry["enabled"] != false;
    Ok(ServerConfig { enabled, ..ServerConfig::new(name, launch)? })
}

/// People write ports and switches without quotes.
fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn words(list: &Value, key: &str) -> Result<Vec<String>, String> {
    let read =
        if list.is_null() { Some(Vec::new()) } else { list.as_array().and_then(|it| it.iter().map(scalar).collect()) };
    read.ok_or_else(|| format!("`{key}` must be a list of texts."))
}

fn values(entry: &Value, key: &str) -> Result<BTreeMap<String, String>, String> {
    let pair = |(name, value): (&String, &Value)| Some((name.trim().to_owned(), scalar(value)?.trim().to_owned()));
    let read = match &entry[key] {
        Value::Null => Some(BTreeMap::new()),
        given => given.as_object().and_then(|it| it.iter().filter(|(_, value)| !value.is_null()).map(pair).collect()),
    };
    read.ok_or_else(|| format!(r#"`{key}` must be like {{"NAME": "value"}}."#))
}
