//! Filling in a form: field by field, or in modals. Each step is stored, so a restart loses none.

use antiphon_protocol::answer::Submission;
use antiphon_protocol::api::ProfilePatch;
use antiphon_protocol::widgets::{Field, FieldType, Form};
use antiphon_protocol::{time, typed};
use antiphon_runtime::{Error, ErrorKind};
use jiff::civil::Time;
use serde_json::Value;

use super::taps::{Asked, stale};
use super::{Event, Sender};
use crate::engine::cards::{
    Draft, Entry, Filling, Focus, Stage, Tap, Verb, date_of, draft_key, is_for_asker_alone, time_of,
};
use crate::layout::RichText;
use crate::{Entered, RemoteFile, Response};

/// How surely a message is meant for a card.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Claim {
    /// It is a reply to the card.
    Replied,
    /// The card has just been shown or used.
    Fresh,
    /// The card has been left alone.
    Faint,
}

/// A short text with a digit is a try at a number or a time, and is told what is wrong with it.
fn is_attempt(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit()) && !text.contains('?') && text.split_whitespace().count() <= 4
}

impl Event<'_> {
    fn filling<'f>(&self, from: &Sender, form: &'f Form, draft: Draft) -> Filling<'f> {
        Filling::new(form, draft, self.bot.runtime().now_for(&from.person))
    }

    /// The form as it stands, unless someone else is filling it in.
    async fn take_up<'f>(&mut self, from: &Sender, asked: &Asked, form: &'f Form) -> Result<Filling<'f>, Error> {
        let mut draft = self.draft(&asked.card, None).await?;
        match draft.by.replace((&*from.person).into()).filter(|by| by.id != from.person.id) {
            Some(by) => Err(Error::forbidden(format!("{} is filling this in.", by.name))),
            None => Ok(self.filling(from, form, draft)),
        }
    }

    /// Cancels a question of one's own, and leaves one of the room's to the others.
    pub(super) async fn abandon(mut self, from: &Sender, asked: &Asked) -> Result<Response, Error> {
        if !self.incoming.chat.room || asked.row.audience.people == [from.person.id.clone()] {
            return self.close(from, asked, None).await.map(|()| Response::Done);
        }
        let draft = self.draft(&asked.card, None).await?;
        if let Some(by) = draft.by.filter(|by| by.id != from.person.id && asked.row.asked_by.id != from.person.id) {
            return self.tell(format!("{} is filling this in.", by.name)).await;
        }
        self.redraw(&asked.card, asked.anchor, &Draft { turn: draft.turn + 1, ..Draft::default() })?;
        self.set_focus(from, Focus::default())?;
        self.done().await
    }

    /// The form, if this message is meant for it. One that could be no answer goes to the agent instead.
    pub(super) async fn filling_for_text<'f>(
        &mut self,
        from: &Sender,
        asked: &Asked,
        form: &'f Form,
        (text, files): (&str, &[RemoteFile]),
        claim: Claim,
    ) -> Result<Option<Filling<'f>>, Error> {
        let draft = self.draft(&asked.card, None).await?;
        let is_theirs = draft.by.as_ref().map_or(is_for_asker_alone(&asked.row), |by| by.id == from.person.id);
        let is_engaged = claim == Claim::Replied || claim == Claim::Fresh && draft.by.is_some();
        let filling = self.filling(from, form, Draft { by: Some((&*from.person).into()), ..draft });
        let is_meant = match filling.field() {
            _ if !is_theirs || filling.draft.stage == Stage::Secure => false,
            _ if filling.has_secrets() && self.bot.site.link("").is_none() => false,
            None => files.is_empty() && yes_or_no(text, &filling).is_some(),
            Some(_) if is_engaged => true,
            Some(field) if field.kind.is_upload() => !files.is_empty() && claim == Claim::Fresh,
            Some(_) if !files.is_empty() => false,
            Some(field) => match field.kind {
                FieldType::Select | FieldType::Multiselect | FieldType::Checkbox => filling.read(field, text).is_ok(),
                FieldType::Number | FieldType::Date | FieldType::Time | FieldType::Datetime => {
                    filling.read(field, text).is_ok() || claim == Claim::Fresh && is_attempt(text)
                }
                _ => claim == Claim::Fresh,
            },
        };
        Ok(is_meant.then_some(filling))
    }

    pub(super) async fn type_into(
        mut self,
        from: &Sender,
        asked: &Asked,
        mut filling: Filling<'_>,
        text: &str,
        files: &[RemoteFile],
    ) -> Result<Response, Error> {
        filling.draft.turn += 1;
        match filling.field() {
            None if yes_or_no(text, &filling) == Some(true) => return self.submit(from, asked, filling).await,
            None => filling.go_to(filling.fields.len() + 1),
            Some(field) if filling.draft.stage == Stage::Zone => match time::zone(text) {
                Ok(zone) => {
                    let patch =
                        ProfilePatch { time_zone: zone.iana_name().map(str::to_owned), ..ProfilePatch::default() };
                    self.bot.runtime().update_profile(&from.person, &patch).await?;
                    filling.draft.errors.remove(&field.name);
                    filling.draft.stage = Stage::Asking;
                }
                Err(problem) => drop(filling.set(field, Err(problem.message))),
            },
            Some(field) => {
                let on_day = filling.draft.day.and_then(|day| {
                    let time = typed::read(&Field::new("time", FieldType::Time), text, &filling.now).ok()?;
                    Some(filling.moment(field, Some(day), time.as_str()?.parse().ok()?))
                });
                let read = match files {
                    _ if field.kind.is_upload() => self.upload(from, &filling, field, files).await?,
                    [_, ..] => Err("This takes no file.".to_owned()),
                    [] => on_day.unwrap_or_else(|| filling.read(field, text)),
                };
                filling.answer(field, read);
            }
        }
        self.go_on(from, asked, &filling)?;
        self.done().await
    }

    async fn upload(
        &self,
        from: &Sender,
        filling: &Filling<'_>,
        field: &Field,
        files: &[RemoteFile],
    ) -> Result<Result<Entry, String>, Error> {
        let [file] = files else { return Ok(Err("Send one picture or file.".to_owned())) };
        match self.fetch(from, file).await {
            Ok(file) => Ok(filling.check(field, file.id.as_str().into(), Some(file))),
            Err(refusal) if refusal.kind() != ErrorKind::Unavailable => Ok(Err(refusal.to_string())),
            Err(error) => Err(error),
        }
    }

    fn go_on(&mut self, from: &Sender, asked: &Asked, filling: &Filling<'_>) -> Result<(), Error> {
        self.set_focus(from, Focus::begun(&asked.card, self.bot.runtime().now()))?;
        self.redraw(&asked.card, asked.anchor, &filling.draft)
    }

    pub(super) async fn tap_step(
        mut self,
        from: &Sender,
        asked: &Asked,
        form: &Form,
        tap: Tap<'_>,
    ) -> Result<Response, Error> {
        let mut filling = self.take_up(from, asked, form).await?;
        if tap.step != filling.step() || filling.draft.stage == Stage::Secure {
            return self.tell("The form has moved on since that button.").await;
        }
        match (tap.verb, filling.field()) {
            (Verb::Type, _) => {}
            (Verb::Submit, None) => return self.submit(from, asked, filling).await,
            (Verb::Page, _) => filling.draft.page = tap.number,
            (Verb::Go, field) => {
                filling.draft.stage = match (field, filling.draft.stage) {
                    (None, _) => Stage::Revising,
                    (_, Stage::Zone) => Stage::Asking,
                    (_, stage) => stage,
                };
                filling.go_to(tap.index());
            }
            (Verb::Zone, Some(_)) => filling.draft.stage = Stage::Zone,
            (Verb::Day, Some(field)) => {
                let today = filling.now.date();
                let day = [Ok(today), today.tomorrow()].into_iter().nth(tap.index()).and_then(Result::ok);
                let day = day.or_else(|| date_of(tap.number)).ok_or_else(stale)?;
                match field.kind {
                    FieldType::Date => filling.answer(field, filling.moment(field, Some(day), Time::MIN)),
                    _ => filling.draft.day = Some(day),
                }
            }
            (Verb::Time, Some(field)) => {
                filling.answer(field, filling.moment(field, filling.draft.day, time_of(tap.number).ok_or_else(stale)?));
            }
            (_, Some(field)) => {
                if let Some(read) = press(&mut filling, field, tap)? {
                    filling.answer(field, read);
                }
            }
            (_, None) => return Err(stale()),
        }
        self.go_on(from, asked, &filling)?;
        self.done().await
    }

    /// `values` are those of a submitted modal.
    pub(super) async fn tap_page(
        mut self,
        from: &Sender,
        asked: &Asked,
        form: &Form,
        tap: Tap<'_>,
        values: Option<&[(String, Entered)]>,
    ) -> Result<Response, Error> {
        let (bot, draft) = (self.bot, self.draft(&asked.card, Some(&from.person.id)).await?);
        let (mut filling, controls) = (self.filling(from, form, draft), |page| bot.controls(&asked.card, page));
        let pages = filling.pages(&bot.capacity);
        let mut page = if matches!(tap.verb, Verb::Open | Verb::List | Verb::Submit) { tap.index() } else { tap.step };
        let is_done = match (tap.verb, values) {
            (Verb::Open, None) => return filling.modal(&controls(page), page).map(Response::Modal).ok_or_else(stale),
            (Verb::Open, Some(values)) => {
                let mut all_good = true;
                for index in pages.get(page).ok_or_else(stale)?.clone() {
                    let entered = values.iter().find(|(id, _)| *id == index.to_string()).map(|(_, entered)| entered);
                    all_good &= self.enter(from, &mut filling, index, entered).await?;
                }
                all_good
            }
            (Verb::Submit, _) => return self.submit(from, asked, filling).await,
            (Verb::List | Verb::Page, _) => {
                filling.draft.page = if tap.verb == Verb::Page { tap.number } else { 0 };
                false
            }
            _ => {
                let field = filling.fields[pages.get(page).ok_or_else(stale)?.start];
                press(&mut filling, field, tap)?.is_some_and(|read| filling.set(field, read))
            }
        };
        if is_done {
            (page, filling.draft.page) = (page + 1, 0);
            if page == pages.len() {
                return self.submit(from, asked, filling).await;
            }
        }
        self.between(from, asked, filling, page).await
    }

    async fn between(
        mut self,
        from: &Sender,
        asked: &Asked,
        mut filling: Filling<'_>,
        page: usize,
    ) -> Result<Response, Error> {
        let page = page.min(filling.fields.len());
        filling.draft.step = Some(page);
        self.changes.keep(&draft_key(&asked.card, Some(&from.person.id)), &filling.draft, asked.anchor, None)?;
        let message = filling.between(self.bot.controls(&asked.card, page), page);
        self.respond(Response::Message(message)).await
    }

    /// Takes one field of a modal, and says whether it is good.
    async fn enter(
        &self,
        from: &Sender,
        filling: &mut Filling<'_>,
        index: usize,
        entered: Option<&Entered>,
    ) -> Result<bool, Error> {
        let field = filling.fields[index];
        let read = match entered {
            Some(Entered::Text(text)) => match self.bot.bridge.screen(&from.person, text).await {
                Ok(()) => {
                    filling.draft.typed.insert(field.name.clone(), text.clone());
                    filling.read(field, text)
                }
                Err(refusal) if refusal.kind() == ErrorKind::Invalid => Err(refusal.to_string()),
                Err(error) => return Err(error),
            },
            Some(Entered::Picks(picks)) => {
                let mut picks =
                    picks.iter().filter_map(|index| Some(Value::from(field.options.get(*index)?.value.as_str())));
                let value = if field.kind == FieldType::Multiselect {
                    picks.collect()
                } else {
                    picks.next().unwrap_or_default()
                };
                filling.check(field, value, None)
            }
            Some(Entered::Flag(ticked)) => filling.check(field, (*ticked).into(), None),
            Some(Entered::Files(files)) if !files.is_empty() => self.upload(from, filling, field, files).await?,
            _ => match filling.entry(field).filter(|entry| field.kind.is_upload() && !entry.value.is_null()) {
                Some(kept) => Ok(kept),
                None => filling.check(field, Value::Null, None),
            },
        };
        Ok(filling.set(field, read))
    }

    /// Answers the form. A value that is no longer good, such as a time that has passed, is asked for again.
    async fn submit(mut self, from: &Sender, asked: &Asked, mut filling: Filling<'_>) -> Result<Response, Error> {
        let has_modals = self.bot.capacity.modal.is_some();
        let closing = |text: &str| match has_modals && filling.draft.step.is_some() {
            true => Response::Message(RichText::plain(text).into()),
            false => Response::Done,
        };
        if let Some(anchor) = asked.anchor.filter(|_| filling.has_secrets()) {
            self.changes.hold_values(anchor, &asked.key, &from.person.id, &filling.values())?;
            let turn = self.draft(&asked.card, None).await?.turn + 1;
            let secure = Draft { stage: Stage::Secure, turn, by: Some((&*from.person).into()), ..Draft::default() };
            self.redraw(&asked.card, asked.anchor, &secure)?;
            return self.respond(closing("The rest goes through a secure page. Its link is on its way.")).await;
        }
        let (sent, attempt) = (closing("✓ Sent."), Event { changes: self.changes.clone(), ..self });
        let submission = Submission { values: Some(filling.values()), ..Submission::default() };
        let refusal = match attempt.close(from, asked, Some(submission)).await {
            Ok(()) => return Ok(sent),
            Err(refusal) => refusal,
        };
        let wrong = filling.take_problems(refusal.details()).ok_or(refusal)?;
        if has_modals {
            let page = filling.pages(&self.bot.capacity).iter().position(|page| page.contains(&wrong));
            return self.between(from, asked, filling, page.unwrap_or_default()).await;
        }
        filling.draft.stage = Stage::Revising;
        filling.go_to(wrong);
        self.go_on(from, asked, &filling)?;
        self.done().await
    }
}

fn yes_or_no(text: &str, filling: &Filling<'_>) -> Option<bool> {
    let is_label = text.trim().eq_ignore_ascii_case(&filling.form.submit_label);
    is_label
        .then_some(true)
        .or_else(|| typed::read(&Field::new("", FieldType::Checkbox), text, &filling.now).ok()?.as_bool())
}

/// Applies a tap on one of a field's own controls, and gives the field's value if that completes it.
fn press(filling: &mut Filling<'_>, field: &Field, tap: Tap<'_>) -> Result<Option<Result<Entry, String>>, Error> {
    let value = match (tap.verb, field.kind) {
        (Verb::Pick | Verb::Unpick, FieldType::Multiselect) => {
            filling.draft.step = Some(filling.step());
            filling.toggle(field, tap.index(), tap.verb == Verb::Pick);
            return Ok(None);
        }
        (Verb::Pick, _) => field.options.get(tap.index()).ok_or_else(stale)?.value.as_str().into(),
        (Verb::Flag, _) => (tap.number != 0).into(),
        (Verb::Skip, _) => Value::Null,
        (Verb::Next, kind) if kind.is_upload() => {
            return Ok(Some(filling.entry(field).ok_or_else(stale).map_err(|it| it.to_string())));
        }
        (Verb::Next, _) => filling.entry(field).unwrap_or_default().value,
        _ => return Err(stale()),
    };
    Ok(Some(filling.check(field, value, None)))
}
