//! Local servers often leave a model's reasoning at the start of its text, between `<think>` tags.

use super::Delta;

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

/// Tells that reasoning from the reply, however the text is cut into chunks.
#[derive(Default)]
pub(super) struct Splitter {
    place: Place,
    held: String,
}

#[derive(Default)]
enum Place {
    #[default]
    Start,
    Thinking,
    AfterThinking,
    Reply,
}

impl Splitter {
    pub(super) fn push(&mut self, text: &str, emit: &mut dyn FnMut(Delta<'_>)) {
        self.held.push_str(text);
        loop {
            let held = self.held.as_str();
            let (used, next) = match self.place {
                Place::Start => match held.trim_start().strip_prefix(OPEN) {
                    Some(rest) => (held.len() - rest.len(), Place::Thinking),
                    None if OPEN.starts_with(held.trim_start()) => return,
                    None => (0, Place::Reply),
                },
                Place::Thinking => {
                    let Some(end) = held.find(CLOSE) else {
                        let sure = held.rfind('<').filter(|at| CLOSE.starts_with(&held[*at..])).unwrap_or(held.len());
                        emit(Delta::Reasoning(&held[..sure]));
                        self.held.drain(..sure);
                        return;
                    };
                    emit(Delta::Reasoning(&held[..end]));
                    (end + CLOSE.len(), Place::AfterThinking)
                }
                Place::AfterThinking if held.trim_start().is_empty() => return,
                Place::AfterThinking => (held.len() - held.trim_start().len(), Place::Reply),
                Place::Reply => {
                    emit(Delta::Text(held));
                    return self.held.clear();
                }
            };
            self.held.drain(..used);
            self.place = next;
        }
    }

    pub(super) fn finish(self, emit: &mut dyn FnMut(Delta<'_>)) {
        if matches!(self.place, Place::Start) && !self.held.trim().is_empty() {
            emit(Delta::Text(&self.held));
        }
    }
}
