//! Keeps what was handed to a server from coming back in what it says.

use std::cmp::Reverse;

use parking_lot::RwLock;
use serde_json::Value;

/// Shorter values, such as `true` or `8080`, are no secret and turn up everywhere.
const SHORTEST: usize = 6;

/// Longest first, so that a value which holds another is replaced whole.
#[derive(Default)]
pub(super) struct Mask(RwLock<Vec<String>>);

impl Mask {
    pub(super) fn add(&self, secret: &str) {
        let token = secret
            .split_once(' ')
            .filter(|(scheme, _)| ["bearer", "basic", "token"].contains(&&*scheme.to_lowercase()));
        let password = url::Url::parse(secret).ok().and_then(|url| url.password().map(str::to_owned));
        let quoted = Value::from(secret).to_string();
        let forms = [secret, &quoted[1..quoted.len() - 1]].into_iter().chain(token.map(|(_, token)| token));
        let mut known = self.0.write();
        for form in forms.chain(password.as_deref()).chain(secret.lines()).filter(|form| form.len() >= SHORTEST) {
            if !known.iter().any(|it| it == form) {
                known.push(form.to_owned());
            }
        }
        known.sort_by_key(|secret| Reverse(secret.len()));
    }

    pub(super) fn text(&self, text: &str) -> String {
        self.0.read().iter().fold(text.to_owned(), |text, secret| text.replace(secret, "[secret]"))
    }
}
