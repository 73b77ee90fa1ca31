//! Refuses a message, an answer or an effect that holds a secret, before anything of it is stored. It is best effort.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use antiphon_protocol::Problem;
use antiphon_protocol::answer::{Checked, field_path};
use antiphon_protocol::command::{self, Plan, Reading, SlashCommand};
use antiphon_protocol::composer::{self, ComposerInput};
use antiphon_protocol::people::Principal;
use antiphon_protocol::secrets::holds_key;
use antiphon_protocol::widgets::{Field, FieldType, Segment};
use antiphon_store::{Entity, Query};
use serde::Deserialize;
use serde_json::Value;

use super::scan::Scanner;
use super::vault::holders_of;
use crate::collections::{COMMANDS, decode};
use crate::{Error, ErrorKind, Runtime};

/// A refusal cannot be overruled, so it takes a longer value than masking does.
const SHORTEST_REFUSED: usize = 8;

const PASTED_KEY: &str = "This looks like a key, so it was not sent or stored. A key belongs in a secure field.";

/// The refusal's message stands alone, because it is shown to a person.
fn refusal(code: &'static str, path: &str, message: &str) -> Error {
    Error::new(ErrorKind::Invalid, code, message).with_details(vec![Problem::new(path, message)])
}

fn held_secret<'a>(scanners: &'a [Arc<Scanner>], text: &'a str) -> Option<&'a str> {
    scanners.iter().find_map(|scanner| Some(scanner.matches(text, SHORTEST_REFUSED).next()?.1))
}

fn screen(scanners: &[Arc<Scanner>], path: &str, text: &str, allow_key: bool) -> Result<(), Error> {
    if let Some(name) = held_secret(scanners, text) {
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

impl Runtime {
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

    /// Refuses what a handler would store, if it holds a secret. Masking it would change the author's data unseen.
    pub(crate) async fn screen_stored(&self, who: &Principal, what: &str, value: &Value) -> Result<(), Error> {
        let scanners = self.screening_scanners(who).await?;
        each_text(value, &mut |text| match held_secret(&scanners, text) {
            Some(name) => Err(Error::invalid_at(
                "",
                format!("{what} holds the secret {name}, so it was not stored. Keep its name instead, or mask it."),
            )),
            None => Ok(()),
        })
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
}
