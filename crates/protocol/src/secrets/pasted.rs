//! The shapes of well-known keys.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

/// A well-known key. It means the same to JavaScript, and repeats are bounded so that its engine stays linear too.
pub const KEY_PATTERN: &str = concat!(
    r"\b(?:",
    // OpenAI, Anthropic, OpenRouter and their like. The unbroken stretch tells a key from hyphenated words.
    r"sk-(?:[A-Za-z0-9]{1,15}[-_]{1,4}){0,12}[A-Za-z0-9]{16}[\w-]*",
    // GitHub and GitLab.
    r"|gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{40,}|glpat-[\w.-]{20,}",
    // AWS and Google.
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{35}|GOCSPX-[\w-]{24,}|ya29\.[\w.-]{40,}",
    // Slack, Stripe and SendGrid.
    r"|(?:xox[abeprs]|xapp)-[0-9][A-Za-z0-9-]{20,}|[sr]k_(?:live|test)_[A-Za-z0-9]{20,}|whsec_[A-Za-z0-9+/]{24,}",
    r"|SG\.[\w-]{22}\.[\w-]{43}",
    // Hugging Face, npm, Groq, xAI, Perplexity and PyPI.
    r"|(?:hf_|npm_|gsk_|xai-|pplx-)[A-Za-z0-9]{30,}|pypi-AgE[\w-]{50,}",
    // Bot tokens of Telegram, also as part of its API's URL, and of Discord.
    r"|(?:bot)?[0-9]{8,12}:AA[\w-]{32,}|[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}",
    // A private key counts only with its body, so that people can talk about the header.
    r")|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:\s|\\n){1,8}[A-Za-z0-9+/]{40}[^-]*",
    r"(?:-----END [A-Z ]{0,20}PRIVATE KEY-----)?",
);

/// No key is shorter.
const SHORTEST: usize = 19;

static KEYS: LazyLock<Regex> =
    LazyLock::new(|| RegexBuilder::new(KEY_PATTERN).unicode(false).build().expect("the pattern is valid"));

/// Where `text` holds something shaped like a well-known key. Each range begins and ends between characters.
pub fn find_keys(text: &str) -> impl Iterator<Item = Range<usize>> {
    let found = (text.len() >= SHORTEST).then(|| KEYS.find_iter(text.as_bytes()));
    found.into_iter().flatten().map(|key| key.range())
}

/// Whether `text` holds something shaped like a well-known key.
pub fn holds_key(text: &str) -> bool {
    find_keys(text).next().is_some()
}
