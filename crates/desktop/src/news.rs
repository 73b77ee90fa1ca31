//! Finds the replies, reminders and questions that the person has not been told of.
//!
//! Live frames bring most. After a gap, and at the start, recent conversations are read for the rest, such as a
//! reminder that fired as the server came back. Every time here is from the server's clock.

use std::collections::HashMap;
use std::path::PathBuf;

use pulldown_cmark::{Event, Options, Parser, TagEnd};
use serde_json::Value;

use crate::api::{Api, Failure};
use crate::settings::Folder;

const PREVIEW_CHARS: usize = 200;
/// How far an entity's `updatedAt` may lag.
const UPDATED_AT_SLACK_MS: i64 = 1000;
const REMEMBERED: usize = 4096;

pub(crate) struct News {
    /// The conversation's name.
    pub(crate) title: String,
    pub(crate) text: String,
    /// The page that shows it.
    pub(crate) path: String,
    pub(crate) entity: String,
}

struct Item {
    entity: String,
    text: String,
}

pub(crate) struct Listener {
    /// Holds `newest` between runs.
    file: PathBuf,
    /// Nothing made at or before this is news. Absent until a server is first heard.
    floor: Option<i64>,
    newest: i64,
    /// The keys told of since `floor`, and when each was made.
    told: HashMap<String, i64>,
}

impl Listener {
    pub(crate) fn resume(folder: &Folder) -> Self {
        let file = folder.join("heard-until");
        let floor = std::fs::read_to_string(&file).ok().and_then(|time| time.parse().ok());
        Self { file, floor, newest: floor.unwrap_or_default(), told: HashMap::new() }
    }

    /// For another server, whose past is no news.
    pub(crate) fn afresh(folder: &Folder) -> Self {
        let _ = std::fs::remove_file(folder.join("heard-until"));
        Self::resume(folder)
    }

    /// What a live frame brings. After a failure nothing counts as told, so the next `sync` finds it again.
    pub(crate) async fn hear(&mut self, api: &Api, token: &str, frame: &str) -> Result<Vec<News>, Failure> {
        let frame: Value = serde_json::from_str(frame).unwrap_or_default();
        let (mut messages, mut asked) = (Vec::new(), false);
        let is_first = self.floor.is_none();
        match text(&frame["kind"]) {
            "sync" => (messages, asked) = (self.recent_messages(api, token).await?, true),
            "changed" => asked = frame["topic"] == "questions",
            "events" => {
                for event in list(&frame["events"]).iter().filter(|it| it["headers"]["operation"] != "delete") {
                    asked |= event["type"] == "interaction" && event["value"]["status"] == "open";
                    let entity = text(&frame["entity"]);
                    if event["type"] == "message" {
                        messages.push((entity.to_owned(), event.clone()));
                    }
                }
            }
            _ => {}
        }
        let questions = if asked { api.get(token, "/api/questions").await? } else { Value::Null };

        let newest_before = self.newest;
        let mut items: Vec<_> = list(&questions["questions"]).iter().rev().filter_map(|it| self.question(it)).collect();
        items.extend(messages.iter().filter_map(|(entity, row)| self.message(entity, row)));
        if is_first || self.newest > newest_before {
            // Losing this costs only the news from while the app was closed.
            let _ = std::fs::write(&self.file, self.newest.to_string());
        }
        Ok(if is_first { Vec::new() } else { locate(api, token, items).await })
    }

    async fn recent_messages(&mut self, api: &Api, token: &str) -> Result<Vec<(String, Value)>, Failure> {
        let page: Value = api.get(token, "/api/entities?limit=50").await?;
        let updated_at = |entity: &Value| entity["updatedAt"].as_i64().unwrap_or_default();
        let entities = list(&page["entities"]);
        let floor = *self.floor.get_or_insert_with(|| entities.iter().map(updated_at).max().unwrap_or_default());
        self.newest = self.newest.max(floor);
        let mut messages = Vec::new();
        for entity in entities.iter().rev().filter(|it| updated_at(it) + UPDATED_AT_SLACK_MS > self.newest) {
            let address = format!("{}/{}", text(&entity["type"]), text(&entity["id"]));
            match api.get::<Value>(token, &format!("/api/entities/{address}/timeline?limit=20")).await {
                Ok(page) => {
                    let rows = list(&page["events"]).iter().filter(|event| event["type"] == "message");
                    messages.extend(rows.map(|row| (address.clone(), row.clone())));
                }
                // It has just been deleted.
                Err(Failure::Refused { status, .. }) if status.is_client_error() => {}
                Err(failure) => return Err(failure),
            }
        }
        Ok(messages)
    }

    fn question(&mut self, located: &Value) -> Option<Item> {
        let row = &located["value"];
        self.is_new(text(&located["key"]), row).then_some(())?;
        let prompt = text(&row["prompt"]);
        let prompt = if row["promptIsMarkdown"] == true { words_of_markdown(prompt) } else { prompt.to_owned() };
        let text = preview([prompt, words_of(&row["block"])], "A question is waiting for you");
        Some(Item { entity: text_owned(&located["entity"]), text })
    }

    fn message(&mut self, entity: &str, event: &Value) -> Option<Item> {
        let row = &event["value"];
        let is_shown = !is_worker(entity) && matches!(text(&row["status"]), "completed" | "failed");
        (is_shown && self.is_new(&format!("{entity}/{}", text(&event["key"])), row)).then_some(())?;
        let segments = list(&row["segments"]);
        let questions = segments.iter().filter_map(|segment| segment["key"].as_str());
        // A message and the question in it are one piece of news, whichever is heard first.
        if questions.filter(|key| !self.is_new(key, row)).count() > 0 {
            return None;
        }
        let text = match row["error"].as_str() {
            Some(error) => preview([error.to_owned()], "The reply failed"),
            None => preview(segments.iter().map(words_of), "New reply"),
        };
        Some(Item { entity: entity.to_owned(), text })
    }

    /// True once for each key.
    fn is_new(&mut self, key: &str, row: &Value) -> bool {
        let made = row["createdAt"].as_i64().unwrap_or_default();
        if self.floor.is_some_and(|floor| made <= floor) || self.told.insert(key.to_owned(), made).is_some() {
            return false;
        }
        self.newest = self.newest.max(made);
        if self.told.len() > REMEMBERED {
            let mut times: Vec<_> = self.told.values().copied().collect();
            let floor = *times.select_nth_unstable(REMEMBERED / 2).1;
            self.told.retain(|_, made| *made > floor);
            self.floor = Some(floor);
        }
        true
    }
}

/// Names each item's conversation. A question from one that the person cannot open is on the home page.
async fn locate(api: &Api, token: &str, items: Vec<Item>) -> Vec<News> {
    let mut places: HashMap<String, (String, String)> = HashMap::new();
    let mut news = Vec::new();
    for Item { entity, text: words } in items {
        if !places.contains_key(&entity) {
            let info: Value = api.get(token, &format!("/api/entities/{entity}")).await.unwrap_or_default();
            let opens = info.is_object() && info["parent"].is_null();
            let path = if opens { format!("/c/{entity}") } else { "/home".to_owned() };
            places.insert(entity.clone(), (preview([text_owned(&info["title"])], "Antiphon"), path));
        }
        let (title, path) = places[&entity].clone();
        news.push(News { title, text: words, path, entity });
    }
    news
}

/// Its parent says what came of its work.
fn is_worker(entity: &str) -> bool {
    entity.contains("/child-")
}

fn words_of(segment: &Value) -> String {
    let member = match text(&segment["kind"]) {
        "text" if segment["plain"] != true => return words_of_markdown(text(&segment["text"])),
        "text" | "note" => "text",
        "form" | "task" => "title",
        "permission" => "description",
        "secret" => "reason",
        _ => return String::new(),
    };
    text_owned(&segment[member])
}

fn words_of_markdown(markdown: &str) -> String {
    let start = &markdown[..markdown.floor_char_boundary(PREVIEW_CHARS * 20)];
    let mut words = String::new();
    for event in Parser::new_ext(start, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => words += &text,
            Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Strikethrough | TagEnd::Link) => {}
            Event::End(_) | Event::SoftBreak | Event::HardBreak => words.push(' '),
            _ => {}
        }
    }
    words
}

/// One short line.
fn preview(parts: impl IntoIterator<Item = String>, otherwise: &str) -> String {
    let all = parts.into_iter().collect::<Vec<_>>().join(" ");
    let words = all.split(|it: char| it.is_whitespace() || it.is_control()).filter(|word| !word.is_empty());
    let line = words.take(PREVIEW_CHARS).collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(PREVIEW_CHARS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None if line.is_empty() => otherwise.to_owned(),
        None => line,
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn text_owned(value: &Value) -> String {
    text(value).to_owned()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
