//! Finds stored secrets and well-known keys in text, and masks them. It is best effort.
//!
//! Each holder has a scanner of their own. So nobody learns whether a guess is someone else's secret, and nobody can
//! garble other people's output by storing a common word.

use std::ops::Range;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use antiphon_protocol::people::Principal;
use antiphon_protocol::secrets::{Holder, find_keys};
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use secrecy::ExposeSecret;
use serde_json::Value;

use super::vault::{SECRETS, all_of, holder};
use crate::{Ctx, Error, ErrorKind, Outcome, Runtime};

/// Shorter values turn up in ordinary text too often to be masked.
const SHORTEST_MASKED: usize = 6;

/// An automaton takes about 200 bytes for each byte of a secret, so longer forms are searched for one by one.
const LONGEST_PATTERN: usize = 128;

/// One holder's values, in the forms in which programs echo them.
pub(super) struct Scanner {
    automaton: Option<AhoCorasick>,
    /// For each pattern, the secret's name and the length of its value.
    secrets: Vec<(String, usize)>,
    /// The forms that are too long for the automaton, each with the same.
    long: Vec<(String, (String, usize))>,
}

impl Scanner {
    pub(super) fn matches<'a>(
        &'a self,
        text: &'a str,
        shortest: usize,
    ) -> impl Iterator<Item = (Range<usize>, &'a str)> {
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

    async fn masking_scanners(&self, who: &Principal) -> Result<Vec<Arc<Scanner>>, Error> {
        self.scanners(vec![holder(false, &who.id), Holder::Installation]).await
    }

    pub(super) async fn scanners(&self, holders: Vec<Holder>) -> Result<Vec<Arc<Scanner>>, Error> {
        let mut scanners = Vec::with_capacity(holders.len());
        for holder in holders {
            scanners.extend(self.0.vault.scanners.get(&holder, self.read_scanner(&holder)).await?);
        }
        Ok(scanners)
    }

    async fn read_scanner(&self, holder: &Holder) -> Result<Option<Scanner>, Error> {
        let (mut patterns, mut secrets, mut long) = (Vec::new(), Vec::new(), Vec::new());
        for stored in SECRETS.list(self.store(), all_of(holder)).await? {
            let Ok(secret) = self.0.vault.reveal(&stored.value) else {
                self.check_key().await?;
                // No process can read a damaged secret, so it cannot leak either.
                continue;
            };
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
