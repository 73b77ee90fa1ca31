//! What can be told of an effect without knowing the entity.

use super::{Ask, Effect};
use crate::Problem;
use crate::command::SlashCommand;
use crate::limits::Limits;
use crate::widgets::{MAX_TASK_TITLE, Segment};

type Checked = Result<(), Problem>;

/// The store's keys are longer, and leave room for a prefix.
const MAX_KEY_BYTES: usize = 512;

impl Effect {
    /// Finds the first thing that is wrong with it. The path points into its JSON.
    pub fn check(&self, limits: &Limits) -> Checked {
        match self {
            Self::Reply { text, markers, segments } => {
                require(text.is_some() || !segments.is_empty(), "", "A reply needs `text` or `segments`.")?;
                require(!markers || segments.is_empty(), "/segments", "A reply with markers has only `text`.")?;
                check_segments("/segments", segments, limits)
            }
            Self::Delta(delta) => check_segments("/ending", delta.ending.as_deref().unwrap_or_default(), limits),
            Self::Ask(ask) => ask.check(limits),
            Self::Pause(ask) => {
                require(
                    ask.save_as.is_none(),
                    "/saveAs",
                    "A pause is asked after its response, so it has no key yet.",
                )?;
                ask.check(limits)
            }
            Self::Schedule { key, at, in_seconds, cron, .. } => {
                let given = [at.is_some(), in_seconds.is_some(), cron.is_some()].into_iter().filter(|it| *it).count();
                require(given == 1, "", "Give exactly one of `at`, `inSeconds` and `cron`.")?;
                check_key("/key", key)
            }
            Self::CancelQuestion { key }
            | Self::SetState { key, .. }
            | Self::RemoveState { key }
            | Self::Unschedule { key }
            | Self::Transcribe { key, .. }
            | Self::Untranscribe { key } => check_key("/key", key),
            Self::PinContext { id, .. } | Self::UnpinContext { id } => check_key("/id", id),
            Self::Step { name, .. } | Self::ExpireQuestions { name } => check_key("/name", name),
            Self::Spawn { title, save_as, .. } => {
                let fits = |title: &str| !title.trim().is_empty() && title.chars().count() <= MAX_TASK_TITLE;
                let rule = format!("A task's title has 1 to {MAX_TASK_TITLE} characters.");
                require(title.as_deref().is_none_or(fits), "/title", &rule)?;
                save_as.iter().try_for_each(|key| check_key("/saveAs", key))
            }
            Self::RegisterCommand { command, .. } => {
                command.clone().checked(limits).map(drop).map_err(|problem| problem.under("/command"))
            }
            Self::ReplaceCommands { commands, .. } => check_commands(commands, limits),
            _ => Ok(()),
        }
    }
}

impl Ask {
    fn check(&self, limits: &Limits) -> Checked {
        check_segments("/segments", &self.segments, limits)?;
        let answerable = matches!(self.widget, Segment::Choice(_) | Segment::Form(_) | Segment::Secret(_));
        require(answerable, "/widget/kind", "This must be choice, form or secret.")?;
        self.widget.check(limits).map_err(|problem| problem.under("/widget"))?;
        let both = self.deadline.is_some() && self.expires_in_seconds.is_some();
        require(!both, "/deadline", "Give `deadline` or `expiresInSeconds`, not both.")?;
        self.expires_with.iter().try_for_each(|name| check_key("/expiresWith", name))?;
        self.save_as.iter().try_for_each(|key| check_key("/saveAs", key))
    }
}

pub(super) fn check_commands(commands: &[SlashCommand], limits: &Limits) -> Checked {
    commands.iter().enumerate().try_for_each(|(index, command)| {
        command.clone().checked(limits).map(drop).map_err(|problem| problem.under(&format!("/commands/{index}")))
    })
}

fn check_segments(path: &str, segments: &[Segment], limits: &Limits) -> Checked {
    segments.iter().enumerate().try_for_each(|(index, segment)| {
        segment.check(limits).map_err(|problem| problem.under(&format!("{path}/{index}")))
    })
}

fn check_key(path: &str, key: &str) -> Checked {
    let fits = (1..=MAX_KEY_BYTES).contains(&key.len()) && !key.contains(char::is_control);
    require(fits, path, &format!("This must be one line of 1 to {MAX_KEY_BYTES} bytes."))
}

fn require(holds: bool, path: &str, message: &str) -> Checked {
    if holds { Ok(()) } else { Err(Problem::new(path, message)) }
}
