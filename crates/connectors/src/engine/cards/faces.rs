//! What each kind of card says and offers, as things stand.

use antiphon_protocol::pairing::Account;
use antiphon_protocol::people::Role;
use antiphon_protocol::rows::{InteractionRow, InteractionStatus, StepStatus};
use antiphon_protocol::task::TaskStatus;
use antiphon_protocol::widgets::{Choice, Form, Segment};
use antiphon_runtime::{Address, Bridge, Changes, Decided, ErrorKind};

use super::form::lines;
use super::steps::Setting;
use super::{About, Card, Draft, Filling, Stage, Verb};
use crate::engine::delivery::{Courier, Setback};
use crate::layout::{RichText, Row, shorten};

/// A task's card shows this many of its newest steps.
const SHOWN_STEPS: usize = 4;
/// A request offers to admit this many of its groups.
const OFFERED_GROUPS: usize = 100;

/// A card's own part of its message.
pub(in crate::engine) struct Face {
    pub(in crate::engine) text: RichText,
    pub(in crate::engine) rows: Vec<Row>,
    pub(in crate::engine) life: Life,
    /// Whose typing it takes once it is shown, and whether it takes all of it.
    pub(in crate::engine) listener: Option<(String, bool)>,
}

/// How long a card is kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::engine) enum Life {
    /// Until it closes.
    Open,
    /// For a while, since nothing will close it.
    Fading,
    /// It has no controls left.
    Closed,
}

impl Face {
    pub(super) fn open(text: RichText, rows: Vec<Row>) -> Self {
        Self { text, rows, life: Life::Open, listener: None }
    }

    fn closed(text: RichText) -> Self {
        Self { life: Life::Closed, ..Self::open(text, Vec::new()) }
    }
}

/// The options of a question that is answered with one.
pub(in crate::engine) fn choice_of(block: &Segment) -> Option<Choice> {
    match block {
        Segment::Choice(choice) => Some(choice.clone()),
        Segment::Permission(card) => Some(card.choice()),
        _ => None,
    }
}

/// Any other question waits for someone to take it up before it listens to what they type.
pub(in crate::engine) fn is_for_asker_alone(question: &InteractionRow) -> bool {
    let audience = &question.audience;
    audience.role.is_none() && !audience.room && audience.people == [question.asked_by.id.clone()]
}

impl Courier {
    /// `question` is the card's, unless it was deleted. `None` leaves the message as it is.
    pub(in crate::engine) async fn face(
        &self,
        id: &str,
        card: &Card,
        draft: &Draft,
        question: Option<&InteractionRow>,
        changes: &mut Changes,
    ) -> Result<Option<Face>, Setback> {
        let mut controls = self.bot.controls(id, 0);
        Ok(Some(match &card.about {
            About::Question { address, key } => match question {
                None => Face::closed(RichText::italic("This conversation was deleted.")),
                Some(row) if row.status != InteractionStatus::Open => self.receipt(row),
                Some(row) => return self.asking((id, card, draft), (address, key, row), changes).await,
            },
            About::Followups { options, .. } if draft.stage == Stage::Used => {
                let used = usize::try_from(draft.page).ok().and_then(|index| options.get(index));
                Face::closed(RichText::plain(format!("› {}", used.map_or("", |option| &option.label))))
            }
            About::Followups { options, .. } => {
                let labels =
                    controls.options(&options.iter().map(|it| (it.label.clone(), Verb::Pick)).collect::<Vec<_>>(), 0);
                Face { life: Life::Fading, ..Face::open(labels, controls.rows) }
            }
            About::Task { address, id: task, title } => self.task_face(id, address, task, title).await?,
            About::Request(account) => self.request_face(id, account, draft).await?,
        }))
    }

    async fn asking(
        &self,
        (id, card, draft): (&str, &Card, &Draft),
        (address, key, row): (&Address, &str, &InteractionRow),
        changes: &mut Changes,
    ) -> Result<Option<Face>, Setback> {
        let is_theirs = self.person.as_ref().is_none_or(|person| Bridge::may_answer(person, row));
        let named: Vec<&str> = row.asked_of.iter().map(|person| person.name.as_str()).collect();
        let others = match row.audience.role {
            Some(Role::Owner) => "the owner".to_owned(),
            Some(Role::Admin) => "an admin".to_owned(),
            _ if row.audience.room || row.audience.role.is_some() => "anyone".to_owned(),
            _ if named.is_empty() => row.asked_by.name.clone(),
            _ => shorten(&named.join(" or "), 200).into_owned(),
        };
        if !is_theirs {
            let what = if let Segment::Form(form) = &row.block { form.title.as_deref() } else { None };
            let waiting = RichText::italic(format!("Waiting for {others} to answer."));
            return Ok(Some(Face::open(RichText::bold(what.unwrap_or_default()).line(waiting), Vec::new())));
        }
        let needs_app = |form: &Form| self.bot.site.link("").is_none() && form.secret_request().is_some();
        let listener = is_for_asker_alone(row).then(|| row.asked_by.id.clone());
        let mut face = match (&row.block, choice_of(&row.block)) {
            (_, Some(choice)) => {
                let mut controls = self.bot.controls(id, 0);
                let options: Vec<_> = choice.options.iter().map(|it| (it.label.clone(), Verb::Pick)).collect();
                let labels = controls.options(&options, draft.page);
                let own = if self.bot.capacity.modal.is_some() { Verb::Open } else { Verb::Type };
                controls.row(choice.allow_custom.then(|| controls.button("Something else…", own, 0)));
                let listener = listener.filter(|_| matches!(row.block, Segment::Choice(_)));
                Face { listener: listener.map(|person| (person, false)), ..Face::open(labels, controls.rows) }
            }
            (Segment::Form(form), _) if draft.stage != Stage::Secure && !needs_app(form) => {
                self.form_face(id, form, draft, listener).await?
            }
            // Showing it again would end the link that it has.
            _ if card.shown.is_some() && card.turn == draft.turn && !card.words.is_blank() => return Ok(None),
            _ => return self.secret_face((id, card, draft), (address, key, row), changes).await.map(Some),
        };
        if self.chat.room && others != "anyone" {
            face.text = face.text.paragraph(RichText::italic(format!("For {others}.")));
        }
        Ok(Some(face))
    }

    async fn form_face(&self, id: &str, form: &Form, draft: &Draft, asker: Option<String>) -> Result<Face, Setback> {
        let (runtime, filler) = (self.bot.runtime(), draft.by.as_ref().map(|by| &by.id).or(asker.as_ref()));
        let person = match filler {
            Some(filler) => runtime.principal(filler).await?,
            None => None,
        };
        let now = runtime.now_for(&*person.clone().map_or(runtime.owner().await, Ok)?);
        let filling = Filling::new(form, draft.clone(), now);
        let has_modals = self.bot.capacity.modal.is_some();
        let mut controls = self.bot.controls(id, if has_modals { 0 } else { filling.step() });
        let Some(person) = person.filter(|_| !has_modals) else {
            let start = match has_modals {
                true => filling.page_button(&controls, "Fill in", 0),
                false => controls.button("Fill in", Verb::Type, 0),
            };
            let cancel = (asker.is_some() || !self.chat.room).then(|| controls.button("Cancel", Verb::Cancel, 0));
            controls.row([start].into_iter().chain(cancel));
            let wrong = form
                .fields
                .iter()
                .filter_map(|it| Some((Some(format!("⚠️ {}", it.display_label())), it.error.clone()?)));
            return Ok(Face::open(filling.heading().paragraph(lines(wrong.collect(), 500)), controls.rows));
        };
        let setting = Setting { in_room: self.chat.room, has_zone: person.time_zone.is_some() };
        let mut text = filling.step_face(&mut controls, &setting);
        if self.chat.room && asker.is_none() {
            text = text.paragraph(RichText::italic(format!("{} is filling this in.", person.name)));
        }
        Ok(Face { listener: Some((person.id.clone(), true)), ..Face::open(text, controls.rows) })
    }

    fn receipt(&self, row: &InteractionRow) -> Face {
        let title = match &row.block {
            Segment::Form(form) => RichText::bold(shorten(form.title.as_deref().unwrap_or_default(), 200)),
            _ => RichText::default(),
        };
        let Some(answer) = &row.answer else {
            let expired = row.status == InteractionStatus::Expired;
            return Face::closed(title.line(RichText::italic(if expired { "Expired." } else { "Cancelled." })));
        };
        let values = answer.receipt.iter().map(|line| (line.label.clone(), line.text.clone())).collect();
        let text = match &row.block {
            // What was asked for is nobody else's business.
            Segment::Secret(_) if self.chat.room => RichText::plain("✓ Done, in private."),
            Segment::Form(_) => RichText::plain("✓ ").then(title).line(lines(values, self.bot.capacity.text / 2)),
            _ => RichText::plain("✓ ").then(lines(values, 400)),
        };
        let is_own = self.person.as_ref().is_some_and(|person| person.id == answer.by.id);
        Face::closed(if is_own {
            text
        } else {
            text.line(RichText::italic(format!("Answered by {}.", answer.by.name)))
        })
    }

    async fn task_face(&self, id: &str, address: &Address, task: &str, title: &str) -> Result<Face, Setback> {
        let runtime = self.bot.runtime();
        let view = match runtime.task(&*runtime.owner().await?, address, task).await {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            view => Some(view?),
        };
        let (status, is_over) = match view.as_ref().map_or(TaskStatus::Deleted, |view| view.status) {
            TaskStatus::Running => ("⏳ Running", false),
            TaskStatus::Waiting => ("⏳ Waiting for an answer", false),
            TaskStatus::Scheduled => ("⏳ Scheduled", false),
            TaskStatus::Done => ("✓ Done", true),
            TaskStatus::Failed => ("⚠️ Failed", true),
            TaskStatus::Refused => ("⚠️ Could not start", true),
            TaskStatus::Stopped => ("Stopped", true),
            TaskStatus::Deleted => ("Deleted", true),
        };
        let mut text = RichText::bold(title).line(RichText::plain(status));
        for step in view.iter().flat_map(|view| &view.steps[view.steps.len().saturating_sub(SHOWN_STEPS)..]) {
            let mark = match step.status {
                StepStatus::Running => "…",
                StepStatus::Done => "✓",
                StepStatus::Failed | StepStatus::Unknown => "✗",
            };
            text = text.line(RichText::plain(format!("{mark} {}", shorten(&step.name, 50))));
        }
        text = text.line(RichText::plain(shorten(&view.and_then(|view| view.error).unwrap_or_default(), 150)));
        let mut controls = self.bot.controls(id, 0);
        controls.row((!is_over).then(|| controls.button("Stop", Verb::Cancel, 0)));
        // A task that has ended can be sent more work.
        Ok(Face { life: if is_over { Life::Fading } else { Life::Open }, ..Face::open(text, controls.rows) })
    }

    async fn request_face(&self, id: &str, account: &Account, draft: &Draft) -> Result<Face, Setback> {
        let handle = account.handle.as_ref().map(|handle| format!("@{handle}, ")).unwrap_or_default();
        let who =
            RichText::bold(shorten(&account.name, 100)).then(RichText::plain(format!(" ({handle}id {})", account.id)));
        let request = self.bot.bridge.request(&account.id).await?;
        let Some(request) = request.filter(|_| self.person.as_ref().is_some_and(|it| it.role == Role::Owner)) else {
            let outcome = match self.bot.bridge.decision(&account.id).await? {
                Some(Decided::Approved) => "✓ Let in as a member.".to_owned(),
                Some(Decided::Admitted(it)) => format!("✓ The {} {} was admitted.", it.kind, shorten(&it.name, 200)),
                Some(Decided::Ignored) => "Ignored for a week.".to_owned(),
                Some(Decided::Paired) => "✓ Paired with a code.".to_owned(),
                None => "This request is no longer open.".to_owned(),
            };
            return Ok(Face::closed(who.line(RichText::italic(outcome))));
        };
        let mut controls = self.bot.controls(id, Self::groups_print(&request.groups));
        controls.row([controls.button("Let them in", Verb::Submit, 0), controls.button("Ignore", Verb::Cancel, 0)]);
        let groups = request.groups.iter().take(OFFERED_GROUPS);
        let groups: Vec<_> = groups.map(|it| (format!("Admit the {} {}", it.kind, it.name), Verb::Pick)).collect();
        let labels = if groups.is_empty() { RichText::default() } else { controls.options(&groups, draft.page) };
        Ok(Face::open(who.then(RichText::plain(" asks to use this bot.")).paragraph(labels), controls.rows))
    }

    /// Stands in a request's controls for its groups, so that a tap never admits one that the owner did not see.
    pub(in crate::engine) fn groups_print(groups: &[crate::Group]) -> usize {
        let print =
            crate::engine::fingerprint(&groups.iter().map(|group| format!("{} ", group.id)).collect::<String>());
        usize::from_str_radix(&print[..4], 16).unwrap_or_default()
    }
}
