//! Messages: an answer to a card if one is listening, and otherwise the agent's.

use std::time::Duration;

use antiphon_protocol::answer::{FileRef, Submission};
use antiphon_protocol::api::SendRequest;
use antiphon_protocol::composer::{self, ComposerInput};
use antiphon_protocol::people::Principal;
use antiphon_protocol::typed;
use antiphon_protocol::widgets::Segment;
use antiphon_runtime::{Address, Error, ErrorKind};
use serde_json::json;

use super::forms::Claim;
use super::taps::Asked;
use super::{Event, Sender};
use crate::engine::cards::{Focus, focus_key, reply_key};
use crate::{Fault, RemoteFile, Response};

const DOWNLOAD_TRIES: u32 = 3;
const DOWNLOAD_PAUSE: Duration = Duration::from_secs(1);

/// The command that a text starts with, and what follows it.
pub(super) fn leading_command(text: &str) -> Option<(String, &str)> {
    let text = text.trim_start();
    let first = composer::parse_commands(text.split(char::is_whitespace).next()?).into_iter().next()?;
    Some((first.command_name()?.to_owned(), text.strip_prefix(&first.raw)?.trim()))
}

impl Event<'_> {
    pub(super) async fn message(
        mut self,
        from: &Sender,
        text: &str,
        files: &[RemoteFile],
        reply_to: Option<&str>,
    ) -> Result<Response, Error> {
        let command = leading_command(text);
        if let Some((_, rest)) = command.as_ref().filter(|(name, rest)| name == "anyway" && !rest.is_empty()) {
            return self.send(from, ComposerInput::from_source(rest), files, true).await;
        }
        self.bot.bridge.screen(&from.person, text).await?;
        if let Some((name, rest)) = command {
            if self.is_built_in(&name).await? {
                return self.built_in(from, &name, rest).await;
            }
            self.pass_over(from, &self.focus(from).await?)?;
            return self.send(from, ComposerInput::from_source(text), files, false).await;
        }

        let focus = self.focus(from).await?;
        let replied = match reply_to {
            Some(message) => self.bot.bridge.note::<String>(&reply_key(&self.incoming.chat, message)).await?.value,
            None => None,
        };
        let now = self.bot.runtime().now();
        let of_form = if focus.is_fresh(now) { Claim::Fresh } else { Claim::Faint };
        let listening = [(&replied, Claim::Replied), (&focus.choice, Claim::Faint), (&focus.form, of_form)];
        let mut is_missed = false;
        for (id, claim) in listening.into_iter().filter_map(|(id, claim)| Some((id.as_ref()?, claim))) {
            let Some(asked) = self.listening(from, id).await? else { continue };
            match &asked.row.block {
                Segment::Choice(choice) if files.is_empty() => {
                    let value = typed::read_option(&choice.options, text).map(|option| option.value.as_str());
                    if let Some(value) = value.ok().or((claim != Claim::Faint && choice.allow_custom).then_some(text)) {
                        let submission = Submission { value: Some(value.into()), ..Submission::default() };
                        self.set_focus(from, focus.without_choice())?;
                        return self.close(from, &asked, Some(submission)).await.map(|()| Response::Done);
                    }
                }
                Segment::Form(form) if self.bot.capacity.modal.is_none() => {
                    if let Some(filling) = self.filling_for_text(from, &asked, form, (text, files), claim).await? {
                        return self.type_into(from, &asked, filling, text, files).await;
                    }
                    is_missed |= focus.has_lapsed(now);
                }
                _ => {}
            }
        }
        if is_missed {
            self.notice("I took that as a new message. To answer the form that is still open, reply to it.")?;
        }
        self.pass_over(from, &focus)?;
        self.send(from, ComposerInput::from_source(text), files, false).await
    }

    fn pass_over(&mut self, from: &Sender, focus: &Focus) -> Result<(), Error> {
        let next = focus.passed_over(self.bot.runtime().now());
        if next == *focus { Ok(()) } else { self.set_focus(from, next) }
    }

    pub(super) async fn focus(&self, from: &Sender) -> Result<Focus, Error> {
        Ok(self.bot.bridge.note(&focus_key(&self.incoming.chat, &from.person.id)).await?.value.unwrap_or_default())
    }

    pub(super) fn set_focus(&mut self, from: &Sender, focus: Focus) -> Result<(), Error> {
        let key = focus_key(&self.incoming.chat, &from.person.id);
        if focus == Focus::default() {
            self.changes.forget(&key);
            return Ok(());
        }
        self.changes.keep(&key, &focus, None, Some(Duration::from_hours(365 * 24)))
    }

    /// The card's question, if the sender can answer it now.
    pub(super) async fn listening(&self, from: &Sender, id: &str) -> Result<Option<Asked>, Error> {
        let Some(card) = self.card(id).await? else { return Ok(None) };
        match self.asked(from, id, card).await {
            Err(error) if error.kind() != ErrorKind::Unavailable => Ok(None),
            asked => asked.map(Some),
        }
    }

    pub(super) async fn conversation(&self, person: &Principal) -> Result<Address, Error> {
        let (bot, incoming) = (self.bot, self.incoming);
        let title = incoming.title.as_ref().map_or_else(|| bot.name.clone(), |room| format!("{room} ({})", bot.name));
        bot.bridge.conversation(person, &incoming.chat, &bot.agent(), &title).await
    }

    /// Hands a message to the chat's agent.
    pub(super) async fn send(
        self,
        from: &Sender,
        mut input: ComposerInput,
        files: &[RemoteFile],
        allow_key: bool,
    ) -> Result<Response, Error> {
        if from.is_visiting {
            return self.turn_away().await;
        }
        if input.source.trim().is_empty() && files.is_empty() {
            return self.built_in(from, "start", "").await;
        }
        let address = self.conversation(&from.person).await?;
        let limit = self.bot.runtime().limits().attachments;
        if files.len() > limit {
            return self.tell(format!("A message has at most {limit} files (limits.attachments).")).await;
        }
        let mut uploads = Vec::new();
        for file in files {
            uploads.push(self.fetch(from, file).await?.id);
        }
        input.extra.extend((!uploads.is_empty()).then(|| (composer::ATTACHMENTS.to_owned(), json!(uploads))));
        self.send_to(from, &address, &input, allow_key).await
    }

    pub(super) async fn send_to(
        self,
        from: &Sender,
        address: &Address,
        input: &ComposerInput,
        allow_key: bool,
    ) -> Result<Response, Error> {
        let (kind, payload) = (composer::MESSAGE_TYPE.to_owned(), serde_json::to_value(input)?);
        let request = SendRequest { kind, payload, allow_key: Some(allow_key), ..SendRequest::default() };
        self.bot.bridge.send(&from.person, address, request, self.changes).await.map(|()| Response::Done)
    }

    /// Copies a file from the platform, whose links do not last.
    pub(super) async fn fetch(&self, from: &Sender, file: &RemoteFile) -> Result<FileRef, Error> {
        let limit = self.bot.runtime().limits().upload_bytes;
        let refuse = |why: &str| Error::invalid_at("", format!("I could not take {:.80}: {why}.", file.name));
        if file.size.is_some_and(|size| size > limit as u64) {
            return Err(refuse(&format!("it is over the limit of {limit} bytes (limits.upload_bytes)")));
        }
        let mut tries = 0;
        let bytes = loop {
            tries += 1;
            match self.bot.adapter.download(file, limit).await {
                Ok(bytes) => break bytes,
                Err(Fault::Unavailable(_)) if tries < DOWNLOAD_TRIES => self.bot.pacer.sleep(DOWNLOAD_PAUSE).await,
                Err(Fault::Refused(why)) => return Err(refuse(&why)),
                Err(fault) => return Err(refuse(&format!("{fault}. Please send it again"))),
            }
        };
        self.bot.runtime().upload(&from.person, &file.name, file.mime_type.as_deref(), bytes).await
    }
}
