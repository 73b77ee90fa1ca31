//! Tools and commands that stop partway to ask the person something.

use serde_json::Value;

use crate::error::retry_races;
use crate::{Error, Question, Runtime};

/// Returned in place of an error by a tool or a command's handler that needs an answer before it can finish.
///
/// The question is asked. When it closes in any way, [`Tool::resume`](crate::Tool::resume) or the
/// [command's resumer](crate::Command::on_resume) gets `state`, and may pause again. A tool's caller sees what it sees
/// of a permission card: [`Called::Asked`](crate::Called::Asked), and then one [`Decision`](crate::Decision).
#[derive(Debug, thiserror::Error)]
#[error("This needs an answer from the person, which cannot be asked for here.")]
pub struct Pause {
    /// What to ask.
    pub question: Question,
    /// What to go on from. It is stored with the question, and no client sees it.
    pub state: Value,
}

impl Question {
    /// Makes it one of those that [`Runtime::expire_questions`] closes when given this name.
    pub fn expires_with(mut self, name: &str) -> Self {
        self.terms.tags.push(tag(name));
        self
    }
}

/// Live feeds read what follows the colon as a person's id, and this is nobody's.
fn tag(name: &str) -> String {
    format!("expires:\n{name}")
}

impl Runtime {
    /// Expires the open questions that were [given this name](Question::expires_with), as their deadline would.
    ///
    /// This is for the program that embeds the runtime, so it checks no role.
    pub async fn expire_questions(&self, name: &str) -> Result<(), Error> {
        retry_races!(self.expire_tagged(&tag(name)).await)
    }

    async fn expire_tagged(&self, tag: &str) -> Result<(), Error> {
        for (entity, row) in self.store().tagged(tag, usize::MAX).await? {
            self.expire(entity.id, &row).await.or_else(|error| if error.erased() { Ok(()) } else { Err(error) })?;
        }
        Ok(())
    }
}
