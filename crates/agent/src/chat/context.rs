//! Gathers a prompt's context, with what changes least first, so that providers' prefix caches hit.

use std::sync::{Arc, Weak};

use antiphon_protocol::model::PromptSection;
use antiphon_runtime::{ContextSource, Ctx, Outcome};
use futures_util::future::join_all;
use parking_lot::Mutex;

use super::history::History;
use super::sources::{self, MARKER_GUIDE};
use super::tokens::estimate_tokens;
use super::{Chat, compact, schema};
use crate::provider::Asking;

/// Gates look at this many of the person's messages, so that "make it blue" still gets what "draw a chart" got.
const RECENT_MESSAGES: usize = 3;

type Rendered = (Weak<dyn ContextSource>, Option<String>);

/// The text of each static source, for as long as the source lives.
static RENDERED: Mutex<Vec<Rendered>> = Mutex::new(Vec::new());

#[derive(Default)]
pub(super) struct Context {
    /// For the system prompt.
    pub(super) lasting: Vec<PromptSection>,
    /// For the latest message. It is not kept in the history.
    pub(super) passing: Vec<PromptSection>,
}

impl Context {
    pub(super) fn join(sections: &[PromptSection]) -> String {
        sections.iter().map(|section| section.text.as_str()).collect::<Vec<_>>().join("\n\n")
    }
}

pub(super) fn section(source: &str, text: String) -> PromptSection {
    PromptSection { source: source.to_owned(), tokens: estimate_tokens(&text), text }
}

pub(super) async fn gather(ctx: &Ctx, chat: &Chat, history: &History, asking: Asking) -> Outcome<Context> {
    let mut context =
        Context { lasting: vec![section("instructions", chat.instructions.clone())], passing: Vec::new() };
    match asking {
        Asking::Tool => {}
        Asking::Schema => context.lasting.push(section("reply-format", schema::GUIDE.to_owned())),
        Asking::Markers => context.lasting.push(section("marker-guide", MARKER_GUIDE.to_owned())),
    }

    if asking != Asking::Schema {
        context.lasting.push(section("prohibitions", chat.prohibitions.clone()));
    }

    let (role, channel, recent) = (ctx.role(), ctx.channel(), history.recent_text(RECENT_MESSAGES));
    let mut sources = chat.sources.clone();
    sources.extend(ctx.plugin_context_sources());
    sources.extend(sources::built_in(asking));
    sources.retain(|source| source.gate().admits(role, channel, &recent));
    for (source, text) in sources.iter().zip(join_all(sources.iter().map(|source| render(ctx, source))).await) {
        let lasts = !source.is_dynamic() && source.gate().keywords.is_empty();
        let place = if lasts { &mut context.lasting } else { &mut context.passing };
        if place.iter().all(|section| section.source != source.id()) {
            place.extend(text.map(|text| section(source.id(), text)));
        }
    }

    context.lasting.extend(chat.pinned.iter().map(|(id, text)| section(id, text.clone())));
    context.lasting.extend(ctx.pinned_context().await?.into_iter().map(|entry| section(&entry.id, entry.text)));
    context.lasting.extend(compact::summary(ctx).await?.map(|text| section("summary", text)));
    context.lasting.retain(|section| !section.text.trim().is_empty());
    context.passing.retain(|section| !section.text.trim().is_empty());
    Ok(context)
}

/// A source that fails does not take the chat with it. The model is told, so that it does not guess.
async fn render(ctx: &Ctx, source: &Arc<dyn ContextSource>) -> Option<String> {
    let identity = Arc::downgrade(source);
    if let Some((_, text)) = RENDERED.lock().iter().find(|(known, _)| known.ptr_eq(&identity)) {
        return text.clone();
    }
    match source.render(ctx).await {
        Ok(text) if source.is_dynamic() => text,
        Ok(text) => {
            let mut rendered = RENDERED.lock();
            rendered.retain(|(known, _)| known.strong_count() > 0);
            rendered.push((identity, text.clone()));
            text
        }
        Err(failure) => {
            tracing::warn!(error = %failure, "the context source {} failed", source.id());
            Some(format!("[{} could not be read just now]", source.id()))
        }
    }
}
