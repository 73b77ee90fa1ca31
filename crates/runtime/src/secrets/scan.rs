//! Finds stored secrets and well-known keys in text, to refuse a message or to mask output. It is best effort.
//!
//! Each holder has a scanner of their own. So nobody learns whether a guess is someone else's secret, and nobody can
//! garble other people's output by storing a common word.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use antiphon_protocol::Problem;
use antiphon_protocol::answer::Checked;
use antiphon_protocol::command::{self, Plan, Reading, SlashCommand};
use antiphon_protocol::composer::{self, ComposerInput};
use antiphon_protocol::people::Principal;
use antiphon_protocol::secrets::{Holder, find_keys, holds_key};
use antiphon_protocol::widgets::{Field, FieldType, Segment};
use antiphon_store::{Entity, Query};
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::Value;

use super::requests::field_path;
use super::vault::{SECRETS, all_of, holder, holders_of};
use crate::collections::{COMMANDS, decode};
use crate::{Ctx, Error, ErrorKind, Outcome, Runtime};

/// Shorter values turn up in ordinary text too often to be masked.
const SHORTEST_MASKED: usize = 6;
/// A refusal cannot be overruled, so it takes a longer one.
const SHORTEST_REFUSED: usize = 8;

/// An automaton takes about 200 bytes for each byte of a secret, so longer forms are searched for one by one.
const LONGEST_PATTERN: usize = 128;

const PASTED_KEY: &str = "This looks like a key, so it was not sent or stored. A key belongs in a secure field.";

/// One holder's values, in the forms in which programs echo them.
pub(super) struct Scanner {
    automaton: Option<AhoCorasick>,
    /// For each pattern, the secret's name and the length of its value.
    secrets: Vec<(String, usize)>,
    /// The forms that are too long for the automaton, each with the same.
    long: Vec<(String, (String, usize))>,
}

impl Scanner {
    fn matches<'a>(&'a self, text: &'a str, shortest: usize) -> impl Iterator<Item = (Range<usize>, &'a str)> {
        let found = self.automaton.iter().flat_map(move |automaton| automaton.find_overlapping_iter(text));
        let short = found.map(|found| (found.range(), &self.secrets[found.pattern()]));
        let long =
            self.long.iter().filter(move |(form, _)| form.len() <= text.len()).flat_map(move |(form, secret)| {
                text.match_indices(form.as_str()).map(move |(at, found)| (at..at + found.len(), secret))
            });
        short.chain(long).filter_map(move |(range, (name, length))| (*length >= shortest).then_some((range, &**name)))
    }
}

/// As it is, inside JSON, inside a URL, and as base64.
fn forms(value: &str) -> Vec<String> {
    let json = Value::from(value).to_string();
    let mut forms = vec![
        value.to_owned(),
        json[1..json.len() - 1].to_owned(),
        url::form_urlencoded::byte_serialize(value.as_bytes()).collect(),
        BASE64_STANDARD_NO_PAD.encode(value),
    ];
    forms.sort_unstable();
    forms.dedup();
    forms
}

/// The refusal's message stands alone, because it is shown to a person.
fn refusal(code: &'static str, path: &str, message: &str) -> Error {
    Error::new(ErrorKind::Invalid, code, message).with_details(vec![Problem::new(path, message)])
}

fn screen(scanners: &[Arc<Scanner>], path: &str, text: &str, allow_key: bool) -> Result<(), Error> {
    if let Some((_, name)) = scanners.iter().find_map(|scanner| scanner.matches(text, SHORTEST_REFUSED).next()) {
        let message = format!("This holds your secret {name}, so it was not sent or stored. Use its name instead.");
        return Err(refusal("pasted_secret", path, &message));
    }
    if !allow_key && holds_key(text) {
        return Err(refusal("pasted_key", path, PASTED_KEY));
    }
    Ok(())
}

/// Refuses text that repeats a secret which is being entered along with it.
pub(super) fn screen_beside(path: &str, text: &str, entered: &[&str]) -> Result<(), Error> {
    if entered.iter().any(|value| value.len() >= SHORTEST_REFUSED && text.contains(value)) {
        return Err(refusal("pasted_secret", path, "This holds the secret, which belongs only in its secure field."));
    }
    Ok(())
}

fn each_text(value: &Value, visit: &mut impl FnMut(&str) -> Result<(), Error>) -> Result<(), Error> {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter().try_for_each(|item| each_text(item, visit)),
        Value::Object(fields) => {
            fields.iter().try_for_each(|(name, it)| visit(name).and_then(|()| each_text(it, visit)))
        }
        _ => Ok(()),
    }
}

fn mask(scanners: &[Arc<Scanner>], text: &str) -> Option<String> {
    let mut found: Vec<_> = scanners.iter().flat_map(|scanner| scanner.matches(text, SHORTEST_MASKED)).collect();
    found.extend(find_keys(text).map(|range| (range, "key")));
    if found.is_empty() {
        return None;
    }
    // The sort is stable, so a stored key goes by its name.
    found.sort_by_key(|(range, _)| (range.start, usize::MAX - range.end));
    let (mut masked, mut done) = (String::with_capacity(text.len()), 0);
    for (range, name) in found {
        if range.start >= done {
            masked.extend([&text[done..range.start], "[secret:", name, "]"]);
        }
        done = done.max(range.end);
    }
    Some(masked + &text[done..])
}

fn mask_json(scanners: &[Arc<Scanner>], value: Value) -> Value {
    let text = |text: String| mask(scanners, &text).unwrap_or(text);
    match value {
        Value::String(string) => text(string).into(),
        Value::Number(number) => mask(scanners, &number.to_string()).map_or(number.into(), Value::from),
        Value::Array(items) => items.into_iter().map(|item| mask_json(scanners, item)).collect(),
        Value::Object(fields) => fields.into_iter().map(|(name, it)| (text(name), mask_json(scanners, it))).collect(),
        other => other,
    }
}

impl Ctx {
    /// `text` with the principal's and the installation's secrets replaced by `[secret:NAME]`, and anything else that
    /// is shaped like a well-known key by `[secret:key]`.
    pub async fn mask(&self, text: &str) -> Outcome<String> {
        Ok(self.runtime().mask(self.principal(), text).await?)
    }

    /// The same, for every string in a JSON value. Tools' results get this before they are stored.
    pub async fn mask_json(&self, value: Value) -> Outcome<Value> {
        Ok(mask_json(&self.runtime().masking_scanners(self.principal()).await?, value))
    }
}

impl Runtime {
    /// `text` with this person's and the installation's secrets replaced by `[secret:NAME]`.
    pub async fn mask(&self, who: &Principal, text: &str) -> Result<String, Error> {
        Ok(mask(&self.masking_scanners(who).await?, text).unwrap_or_else(|| text.to_owned()))
    }

    /// The reason for a failure, as it may be stored and logged.
    pub(crate) async fn mask_failure(&self, who: &Principal, reason: &str) -> String {
        self.mask(who, reason).await.unwrap_or_else(|error| format!("The reason could not be shown: {error}"))
    }

    /// Refuses a message that holds a secret, before anything of it is stored.
    pub(crate) async fn screen_message(
        &self,
        who: &Principal,
        entity: &Entity,
        (kind, payload): (&str, &Value),
        allow_key: bool,
    ) -> Result<(), Error> {
        let is_typed = kind == composer::MESSAGE_TYPE;
        if is_typed {
            self.screen_arguments(who, entity, payload).await?;
        }
        self.screen_json(who, if is_typed { "/source" } else { "" }, payload, allow_key).await
    }

    pub(crate) async fn screen_json(
        &self,
        who: &Principal,
        path: &str,
        value: &Value,
        allow_key: bool,
    ) -> Result<(), Error> {
        let scanners = self.screening_scanners(who).await?;
        each_text(value, &mut |text| screen(&scanners, path, text, allow_key))
    }

    /// Refuses a command whose secret argument was typed with it.
    async fn screen_arguments(&self, who: &Principal, entity: &Entity, payload: &Value) -> Result<(), Error> {
        if payload["nodes"].as_array().is_none_or(Vec::is_empty) {
            return Ok(());
        }
        let input = ComposerInput::deserialize(payload)?;
        let names: HashSet<&str> = input.nodes().iter().filter_map(|node| node.command_name()).collect();
        if names.is_empty() {
            return Ok(());
        }
        // The rows are the commands in effect, whoever declared or registered them.
        let queries = names.iter().map(|name| Query::Key(COMMANDS, (*name).to_owned())).collect();
        let found = self.store().read(entity.id, queries).await?.found;
        let known: Vec<SlashCommand> = found.iter().flat_map(|it| &it.rows).map(decode).collect::<Result<_, _>>()?;
        let commands: HashMap<&str, &SlashCommand> = known.iter().map(|it| (it.name.as_str(), it)).collect();
        let find = |name: &str| commands.get(name).copied();
        let is_secret = |field: &Field| field.kind == FieldType::Secret;
        let Plan::Run(invocations) = command::plan(&input, |name| find(name).is_some()) else {
            return Ok(());
        };
        for invocation in invocations {
            if let Some(command) =
                find(&invocation.name).filter(|it| it.arguments.iter().any(|it| is_secret(&it.field)))
                && let Reading::Incomplete(form) =
                    command::read_arguments(command, &invocation.text, &self.now_for(who))
                && form.fields.iter().any(|field| is_secret(field) && field.error.is_some())
            {
                let message = format!(
                    "A secret is never taken from a message, so this was not sent or stored. \
                     Send /{} without it, and you get a secure field.",
                    command.name
                );
                return Err(refusal("secret_argument", "/source", &message));
            }
        }
        Ok(())
    }

    /// Refuses an answer that holds a secret anywhere but in a secure field.
    pub(crate) async fn screen_answer(
        &self,
        who: &Principal,
        block: &Segment,
        checked: &Checked,
        allow_key: bool,
    ) -> Result<(), Error> {
        let entered: Vec<&str> = checked.secrets.iter().map(|(_, value)| value.as_str()).collect();
        match (block, &checked.value, &checked.values) {
            (Segment::Choice(choice), Some(value), _) if choice.options.iter().all(|it| it.value != *value) => {
                self.screen_text(who, "/value", value, allow_key).await?;
            }
            (Segment::Form(form), _, Some(values)) => {
                for field in form.fields.iter().filter(|it| matches!(it.kind, FieldType::Text | FieldType::Textarea)) {
                    if let Some(Value::String(text)) = values.get(&field.name) {
                        screen_beside(&field_path(&field.name), text, &entered)?;
                        self.screen_text(who, &field_path(&field.name), text, allow_key).await?;
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub(crate) async fn screen_text(
        &self,
        who: &Principal,
        path: &str,
        text: &str,
        allow_key: bool,
    ) -> Result<(), Error> {
        screen(&self.screening_scanners(who).await?, path, text, allow_key)
    }

    async fn screening_scanners(&self, who: &Principal) -> Result<Vec<Arc<Scanner>>, Error> {
        self.scanners(holders_of(who).collect()).await
    }

    async fn masking_scanners(&self, who: &Principal) -> Result<Vec<Arc<Scanner>>, Error> {
        self.scanners(vec![holder(false, &who.id), Holder::Installation]).await
    }

    async fn scanners(&self, holders: Vec<Holder>) -> Result<Vec<Arc<Scanner>>, Error> {
        let mut scanners = Vec::with_capacity(holders.len());
        for holder in holders {
            scanners.extend(self.0.vault.scanners.get(&holder, self.read_scanner(&holder)).await?);
        }
        Ok(scanners)
    }

    async fn read_scanner(&self, holder: &Holder) -> Result<Option<Scanner>, Error> {
        let (mut patterns, mut secrets, mut long) = (Vec::new(), Vec::new(), Vec::new());
        for stored in SECRETS.list(self.store(), all_of(holder)).await? {
            // A damaged secret cannot be read, so it cannot leak either.
            let Ok(secret) = self.0.vault.reveal(&stored.value) else { continue };
            let value = secret.value.expose_secret();
            if value.len() >= SHORTEST_MASKED {
                let (mut forms, secret) = (forms(value), (stored.value.name, value.len()));
                let too_long = forms.extract_if(.., |form| form.len() > LONGEST_PATTERN);
                long.extend(too_long.map(|form| (form, secret.clone())));
                patterns.extend(forms);
                secrets.resize(patterns.len(), secret);
            }
        }
        // A DFA would take a kilobyte for each byte of each secret.
        let build = || AhoCorasick::builder().kind(Some(AhoCorasickKind::ContiguousNFA)).build(&patterns);
        let automaton = (!patterns.is_empty()).then(build).transpose();
        let automaton = automaton.map_err(|cause| Error::new(ErrorKind::Internal, "internal", cause.to_string()))?;
        Ok(Some(Scanner { automaton, secrets, long }))
    }
}
