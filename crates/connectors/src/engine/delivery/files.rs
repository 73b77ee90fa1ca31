//! Sends the files of a question, ahead of its card.

use antiphon_protocol::answer::FileRef;
use antiphon_protocol::rows::InteractionRow;
use antiphon_runtime::{Anchor, Bridge};

use super::replies::SUGGESTION_LIFE;
use super::{Courier, Setback};
use crate::Fault;
use crate::layout::RichText;

impl Courier {
    /// Progress is stored after each file, so a crash or a setback repeats at most one.
    pub(super) async fn show_files(
        &self,
        card: &str,
        anchor: Option<Anchor>,
        question: &InteractionRow,
    ) -> Result<(), Setback> {
        if question.files.is_empty() || self.person.as_ref().is_some_and(|it| !Bridge::may_answer(it, question)) {
            return Ok(());
        }
        // A file may have been uploaded in private, so a room gets it only if it is asked, or the author chose it.
        let is_welcome = !self.chat.room || question.audience.room || question.origin.is_some();
        let progress = format!("files {card}");
        let sent: usize = self.bot.bridge.note(&progress).await?.value.unwrap_or_default();
        for (index, file) in question.files.iter().enumerate().skip(sent) {
            let name = format!("{progress} {index}");
            if !(is_welcome && self.send_file(file, &name).await?) {
                let words = if is_welcome { format!("{} is", file.name) } else { "A file is".to_owned() };
                self.put(
                    None,
                    &RichText::italic(format!("📎 {words} with this question on Home, in the app.")).into(),
                    &name,
                )
                .await?;
            }
            let mut changes = self.bot.bridge.changes();
            changes.keep(&progress, &(index + 1), anchor, Some(SUGGESTION_LIFE))?;
            changes.commit().await?;
        }
        Ok(())
    }

    /// Says whether the platform took it.
    async fn send_file(&self, file: &FileRef, name: &str) -> Result<bool, Setback> {
        let (adapter, nonce) = (&self.bot.adapter, self.card_id(None, name));
        if file.size > adapter.limits().file_bytes {
            return Ok(false);
        }
        let Some(file) = self.bot.bridge.file(file).await? else { return Ok(false) };
        match self.bot.pacer.pace(&self.chat, adapter.send_file(&self.chat, &file, &nonce)).await {
            // A bot that may not attach files here may well still write.
            Err(Fault::Refused(why) | Fault::Blocked(why)) => {
                tracing::warn!(error = %why, "{} refused a file", self.bot.name);
                Ok(false)
            }
            sent => Ok(sent.map(|()| true)?),
        }
    }
}
