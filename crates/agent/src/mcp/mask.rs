//! Keeps what was handed to a server from coming back in what it says.
//!
//! Not every value is a credential. Masking the `default` of `AWS_PROFILE` in schemas and results would corrupt them,
//! so such a setting is masked only in errors and stderr.

use std::cmp::Reverse;

use parking_lot::RwLock;
use serde_json::Value;
use url::Url;

use super::config::Place;

/// Shorter values, such as `true` or `8080`, are no secret and turn up everywhere.
const SHORTEST: usize = 6;
/// A run of this many letters and digits is taken for a key, whatever it is called.
const SHORTEST_KEY: usize = 16;
const CREDENTIAL_ENDINGS: &[&str] = &[
    "AUTH",
    "AUTHORIZATION",
    "COOKIE",
    "CREDENTIAL",
    "CREDENTIALS",
    "DSN",
    "KEY",
    "PASSPHRASE",
    "PASSWD",
    "PASSWORD",
    "PWD",
    "SECRET",
    "TOKEN",
];

/// These end other words too, such as `BYPASS` and `COMPAT`.
const CREDENTIAL_WORDS: &[&str] = &["PASS", "PAT"];

/// Whether a header or a variable looks like a credential, by its name or its value.
pub(super) fn is_credential(name: &str, value: &str) -> bool {
    let name = name.trim_end_matches(|c: char| !c.is_alphabetic()).to_uppercase();
    let is_key = |run: &str| run.len() >= SHORTEST_KEY && run.contains(|c: char| c.is_ascii_digit());
    let is_uuid = value.len() == 36 && value.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit());
    let last_word = name.rsplit(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
    let is_named = CREDENTIAL_ENDINGS.iter().any(|it| name.ends_with(it)) || CREDENTIAL_WORDS.contains(&last_word);
    is_named && !value.is_empty()
        || is_uuid
        || password(value).is_some()
        || value.split(|c: char| !c.is_ascii_alphanumeric()).any(is_key)
}

/// Whether people could well type it in a sentence, as they could the `created_at` of `SORT_KEY`.
pub(super) fn is_plain_word(value: &str) -> bool {
    value.len() < SHORTEST_KEY && value.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_')
}

fn password(url: &str) -> Option<String> {
    Url::parse(url).ok()?.password().map(str::to_owned)
}

/// Each text, and whether it is a credential. Longest first, so that one which holds another is replaced whole.
#[derive(Default)]
pub(super) struct Mask(RwLock<Vec<(String, bool)>>);

impl Mask {
    /// Adds the value of a header, a variable or a field of a token response.
    pub(super) fn add(&self, name: &str, value: &str) {
        self.hide(value, is_credential(name, value));
    }

    /// Adds what looks like a credential in a command line or an address. A path can, so results keep these.
    pub(super) fn add_place(&self, place: &Place) {
        let words: Vec<&str> = match place {
            Place::Stdio { args, .. } => args.iter().map(String::as_str).collect(),
            Place::Http { url, .. } => url.split(['/', '?', '&']).skip(3).collect(),
        };
        for (&before, &word) in std::iter::once(&"").chain(&words).zip(&words) {
            let flag = Some(before).filter(|it| it.starts_with('-') && !it.contains('=') && !word.starts_with('-'));
            let named = word.split_once('=').filter(|(name, _)| !name.contains(':'));
            for (name, value) in [(flag.unwrap_or_default(), word)].into_iter().chain(named) {
                if is_credential(name, value) {
                    self.hide(value, false);
                }
            }
        }
    }

    fn hide(&self, value: &str, is_credential: bool) {
        let is_scheme = |word: &str| ["bearer", "basic", "token"].contains(&&*word.to_lowercase());
        let token = value.split_once(' ').filter(|(scheme, _)| is_scheme(scheme)).map(|(_, token)| token);
        let (password, quoted) = (password(value), Value::from(value).to_string());
        let forms = [value, &quoted[1..quoted.len() - 1]].into_iter().chain(token).chain(password.as_deref());
        let mut known = self.0.write();
        known.extend(
            forms.chain(value.lines()).filter(|it| it.len() >= SHORTEST).map(|it| (it.to_owned(), is_credential)),
        );
        known.sort_by_cached_key(|entry| (Reverse(entry.0.len()), entry.clone()));
        known.dedup();
    }

    /// For results, prompts and lists.
    pub(super) fn text(&self, text: &str) -> String {
        self.replace(text, false)
    }

    /// For errors and stderr.
    pub(super) fn diagnostic(&self, text: &str) -> String {
        self.replace(text, true)
    }

    fn replace(&self, text: &str, settings_too: bool) -> String {
        let known = self.0.read();
        let masked = known.iter().filter(|(_, is_credential)| settings_too || *is_credential);
        masked.fold(text.to_owned(), |text, (secret, _)| text.replace(secret, "[secret]"))
    }
}
