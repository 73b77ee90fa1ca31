//! The conversation as a model is told it: the stored transcript, and whatever has happened since its last entry.

use std::collections::HashSet;

use antiphon_protocol::answer::{Answer, FileRef};
use antiphon_protocol::model::clip;
use antiphon_protocol::rows::{InboxRow, InboxStatus, MessageRow, MessageStatus, Row};
use antiphon_protocol::widgets::Segment;
use antiphon_runtime::{Ctx, Decision, InboxMessage, Outcome, Transcript, Verdict, system_messages};
use serde::{Deserialize, Serialize};

use super::Chat;
use super::run::output_text;
use super::tokens::{IMAGE_TOKENS, message_tokens};
use crate::MODEL_PLUGIN;
use crate::provider::{Abilities, Message, Part, ToolCall};

/// The picture formats that both providers take, and the size that both allow once it is in base64.
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const IMAGE_BYTES: u64 = 3_750_000;

const TEXT_FILE_BYTES: u64 = 200_000;
const DECISION_CHARS: usize = 20_000;

/// One message of the history.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Entry {
    pub(super) message: Message,
    /// The ids of its uploaded pictures, which are read only when they are sent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) images: Vec<String>,
    /// Whether it only closes a question, and so says little about the topic.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_answer: bool,
}

impl Entry {
    pub(super) fn new(message: Message) -> Self {
        Self { message, images: Vec::new(), is_answer: false }
    }

    fn is_user(&self) -> bool {
        matches!(self.message, Message::User(_))
    }

    fn tokens(&self, abilities: Abilities) -> usize {
        let tokens = message_tokens(&self.message) + self.images.len() * IMAGE_TOKENS * usize::from(abilities.images);
        match self.message {
            Message::Result { .. } => tokens.min(abilities.context_tokens / 3),
            _ => tokens,
        }
    }
}

/// A call's result, with its key.
pub(super) fn result_entry(call: &str, text: String, failed: bool) -> (String, Entry) {
    (format!("result:{call}"), Entry::new(Message::Result { call: call.to_owned(), text, failed }))
}

pub(super) struct History {
    pub(super) entries: Vec<(String, Entry)>,
    /// How many of the entries are stored already.
    pub(super) stored: usize,
    /// The model's, in tokens.
    window: usize,
    /// The keys of earlier messages that got no reply, because their wakes failed.
    unanswered: Vec<String>,
}

impl History {
    /// `opening` is the key for the chat's prompt.
    pub(super) async fn load(ctx: &Ctx, chat: &Chat, opening: &str, window: usize) -> Outcome<Self> {
        let Transcript { entries, unseen } = ctx.transcript::<Entry>().await?;
        let mut history = Self { stored: entries.len(), entries, window, unanswered: Vec::new() };
        // What a crash left of this very wake's reply is written again, so it is not part of the history.
        let last_input = unseen.iter().rposition(|event| matches!(&event.row, Row::Inbox(row) if row.started));
        for (place, event) in unseen.into_iter().enumerate() {
            let key = format!("seen:{}", event.headers.order);
            if matches!(&event.row, Row::Inbox(row) if row.status == InboxStatus::Failed)
                && ctx.message().is_none_or(|current| current.key != event.key)
            {
                history.unanswered.push(key.clone());
            }
            let entry = match event.row {
                Row::Inbox(row) if row.started => history.read_input(ctx, chat, &message_of(&event.key, row)).await?,
                Row::Message(row) if row.status == MessageStatus::Completed || Some(place) < last_input => reply(&row),
                _ => None,
            };
            history.entries.extend(entry.map(|entry| (key, entry)));
        }
        if let Some(prompt) = chat.prompt.as_ref().filter(|_| history.entries.iter().all(|(key, _)| key != opening))
            && ctx.state::<String>(OPENED).await?.as_deref() != Some(opening)
        {
            history.entries.push((opening.to_owned(), Entry::new(Message::user(prompt))));
            ctx.set_state(OPENED, opening);
        }
        // A retry can come after later turns, and must still reply to its own message.
        if history.entries.last().is_none_or(|(_, entry)| matches!(entry.message, Message::Assistant(_))) {
            let again = match ctx.message() {
                Some(message) => history.read_input(ctx, chat, message).await?,
                None => None,
            };
            history.entries.push((ctx.new_key(), again.unwrap_or_else(|| Entry::new(Message::user("Go on.")))));
        }
        Ok(history)
    }

    /// Leaves out earlier messages that got no reply, and says whether there were any.
    pub(super) fn drop_unanswered(&mut self) -> bool {
        let before = self.entries.len();
        let latest = self.entries.pop();
        self.entries.retain(|(key, _)| !self.unanswered.contains(key));
        self.entries.extend(latest);
        self.entries.len() < before
    }

    /// Stores the entries that are new.
    pub(super) fn save(&self, ctx: &Ctx) {
        for (key, entry) in &self.entries[self.stored..] {
            ctx.transcribe(key, entry);
        }
    }

    async fn read_input(&self, ctx: &Ctx, chat: &Chat, message: &InboxMessage) -> Outcome<Option<Entry>> {
        if let Some(input) = message.input() {
            let mut entry = Entry::new(Message::User(Vec::new()));
            let mut parts = vec![Part::Text(input.source.clone())];
            parts.extend(super::references::parts(ctx, &input, self.window).await?);
            for expander in &chat.expanders {
                parts.extend(expander(ctx.clone(), input.clone()).await?);
            }
            attach(ctx, input.attachments(), &mut parts, &mut entry.images).await;
            return Ok(Some(Entry { message: Message::User(masked(ctx, parts).await?), ..entry }));
        }
        let Some(key) = message.question() else { return Ok(None) };
        let Some(question) = ctx.question(key).await? else { return Ok(None) };
        let (mut parts, mut images) = (Vec::new(), Vec::new());
        let is_current = ctx.message().is_some_and(|current| current.key == message.key);
        let text = match (ctx.decision().filter(|_| is_current), &question.block, message.answer()) {
            (Some(decision), block, _) => decided(decision, matches!(block, Segment::Permission(_))),
            (None, Segment::Permission(card), answer) => {
                let answer = answer.and_then(|it| it.value).unwrap_or_else(|| "deny".to_owned());
                format!("[permission for {}: {answer}]", card.tool)
            }
            (None, _, Some(answer)) if is_retry(&answer) => return Ok(None),
            (None, _, Some(answer)) => {
                let files = answer.values.iter().flat_map(|values| values.values());
                attach(ctx, files.flat_map(FileRef::deserialize).collect(), &mut parts, &mut images).await;
                match question.prompt.filter(|prompt| !self.has_just_asked(prompt)) {
                    Some(prompt) => format!("[answering the earlier question: {prompt:.300}]\n{}", answer.model_line()),
                    None => answer.model_line(),
                }
            }
            (None, _, None) if message.kind == system_messages::EXPIRED => "[the question expired]".to_owned(),
            (None, _, None) => "[the user dismissed the question]".to_owned(),
        };
        parts.insert(0, Part::Text(text));
        Ok(Some(Entry { message: Message::User(masked(ctx, parts).await?), images, is_answer: true }))
    }

    fn has_just_asked(&self, prompt: &str) -> bool {
        let last_line = prompt.lines().next_back().unwrap_or_default().trim();
        self.entries.iter().rev().take_while(|(_, entry)| !entry.is_user()).any(|(_, entry)| match &entry.message {
            Message::Assistant(turn) => {
                let mut questions = turn.calls.iter().filter_map(|call| call.arguments["question"].as_str());
                turn.text.contains(last_line) || questions.any(|question| question.contains(last_line))
            }
            _ => false,
        })
    }

    /// What the person typed in their last `count` messages.
    pub(super) fn recent_text(&self, count: usize) -> String {
        let typed = self.entries.iter().rev().filter_map(|(_, entry)| match &entry.message {
            Message::User(parts) if !entry.is_answer => match parts.first()? {
                Part::Text(text) => Some(clip(text, 4000)),
                Part::Image { .. } => None,
            },
            _ => None,
        });
        typed.take(count).collect::<Vec<_>>().join("\n")
    }

    /// Whether the last thing in it is what a tool gave, at once or after a permission card.
    pub(super) fn ends_with_result(&self, ctx: &Ctx) -> bool {
        ctx.decision().is_some() || self.entries.last().is_some_and(|(_, entry)| !entry.is_user())
    }

    pub(super) fn tokens(&self, abilities: Abilities) -> usize {
        self.entries.iter().map(|(_, entry)| entry.tokens(abilities)).sum()
    }

    /// How many entries to summarise so that about `kept` tokens remain, unless there is nothing older to give up.
    pub(super) fn cut(&self, kept: usize, abilities: Abilities) -> Option<usize> {
        let (mut tokens, mut at_turn, mut at_call) = (0, None, None);
        for (place, (_, entry)) in self.entries.iter().enumerate().skip(1).rev() {
            tokens += entry.tokens(abilities);
            if tokens > kept && at_turn.or(at_call).is_some() {
                break;
            }
            match entry.message {
                Message::User(_) => at_turn = Some(place),
                Message::Assistant(_) => at_call = Some(place),
                Message::Result { .. } => {}
            }
        }
        at_turn.or(at_call)
    }

    /// Some servers give no ids, or the same ones in every turn, and Anthropic is strict about their letters.
    pub(super) fn make_ids_distinct(&self, calls: &mut [ToolCall], unique: &str) {
        let turns = self.entries.iter().filter_map(|(_, entry)| match &entry.message {
            Message::Assistant(turn) => Some(turn),
            _ => None,
        });
        let mut taken: HashSet<String> = turns.flat_map(|turn| &turn.calls).map(|call| call.id.clone()).collect();
        for (place, call) in calls.iter_mut().enumerate() {
            if !super::wire::is_name(&call.id) || !taken.insert(call.id.clone()) {
                call.id = format!("call_{unique}_{place}");
            }
        }
    }
}

/// The state key that names the last prompt, which compaction may have removed from the entries in the same wake.
const OPENED: &str = "chat.opened";

fn message_of(key: &str, row: InboxRow) -> InboxMessage {
    let InboxRow { kind, payload, from, created_at, .. } = row;
    InboxMessage {
        key: key.to_owned(),
        kind,
        payload,
        from,
        received_at: created_at,
        via: None,
        context: serde_json::Value::Null,
    }
}

fn is_retry(answer: &Answer) -> bool {
    answer.interaction.ends_with("-retry")
}

/// A call ends after its permission card, or after a question of the tool's own, to which the answer may have been no.
fn decided(Decision { tool, arguments, verdict, .. }: &Decision, after_card: bool) -> String {
    let did = if after_card { "allowed" } else { "was asked by" };
    match verdict {
        Verdict::Done(value) => {
            format!("[the user {did} {tool} {arguments}, and it gave:]\n{}", clip(&output_text(value), DECISION_CHARS))
        }
        Verdict::Failed(reason) => format!("[the user {did} {tool} {arguments}, and it failed: {reason}]"),
        Verdict::Denied => format!("[the user denied {tool} {arguments}. It did not run. Do not try it again]"),
    }
}

/// A reply that code made, or that was stopped. Notices about the model are left out, since it would take them as its own.
fn reply(row: &MessageRow) -> Option<Entry> {
    let about_model = |segment: &Segment| matches!(segment, Segment::Config(card) if card.plugin_id == MODEL_PLUGIN);
    if row.error.is_some() || row.segments.iter().any(about_model) {
        return None;
    }
    let said = row.segments.iter().filter(|segment| !matches!(segment, Segment::Followups(_) | Segment::Note(_)));
    let text = said.map(Segment::plain_text).collect::<Vec<_>>().join("\n");
    let ending = if row.status == MessageStatus::Completed { "" } else { " [stopped]" };
    (!text.trim().is_empty()).then(|| Entry::new(Message::assistant(text + ending)))
}

/// Gives the model each file that it can read, and tells it of the others.
async fn attach(ctx: &Ctx, files: Vec<FileRef>, parts: &mut Vec<Part>, images: &mut Vec<String>) {
    for FileRef { id, name, mime_type, size } in files {
        if IMAGE_TYPES.contains(&mime_type.as_str()) && size <= IMAGE_BYTES {
            parts.push(Part::Text(format!("[attached picture: {name}]")));
            images.push(id);
            continue;
        }
        let file = if size <= TEXT_FILE_BYTES { ctx.file(&id).await.ok() } else { None };
        let text = file.and_then(|file| String::from_utf8(file.bytes).ok()).filter(|text| !text.contains('\0'));
        parts.push(Part::Text(match text {
            Some(text) => format!("<attachment name={name:?}>\n{text}\n</attachment>"),
            None => format!("[attached: {name}, {mime_type}, {size} bytes. You cannot read this file]"),
        }));
    }
}

/// A file can hold a secret that is also stored.
async fn masked(ctx: &Ctx, mut parts: Vec<Part>) -> Outcome<Vec<Part>> {
    for part in parts.iter_mut().skip(1) {
        if let Part::Text(text) = part {
            *text = ctx.mask(text).await?;
        }
    }
    Ok(parts)
}
