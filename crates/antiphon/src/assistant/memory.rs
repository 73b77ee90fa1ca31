//! What the assistant remembers across conversations: its tools, its place in the prompt, and `/memory`.

use antiphon_agent::Shown;
use antiphon_protocol::model::Memory;
use antiphon_runtime::Channel;

use super::tools::{offer, tool};
use crate::prelude::*;

/// Characters of memory in a prompt. Older ones are found with `recall`.
const PROMPT_CHARS: usize = 2400;

const RECALLED: usize = 20;
const LISTED: usize = 20;

const PAGE: &str = "/settings/memory";

/// Save a lasting fact or preference of the user's for all later conversations.
#[derive(Deserialize, JsonSchema)]
struct Remember {
    /// One short sentence
    fact: String,
}

/// Remove a saved memory that is wrong or unwanted.
#[derive(Deserialize, JsonSchema)]
struct Forget {
    /// The memory's number
    number: u32,
}

/// Search older saved memories about the user.
#[derive(Deserialize, JsonSchema)]
struct Recall {
    keywords: String,
}

/// Gives the chat the person's memory, unless someone else can read the conversation.
pub(super) async fn equip(ctx: &Ctx, mut chat: Chat) -> Outcome<Chat> {
    if ctx.channel() != Channel::Private {
        return Ok(chat);
    }
    let memories = ctx.runtime().memories(ctx.principal()).await?.memories;
    if ctx.parent().is_none() {
        chat = chat.tool(tool("remember", remember)).keywords(
            "remember",
            ["remember that", "remember i", "remember my", "keep in mind", "note that", "from now on"],
        );
    }
    if memories.is_empty() {
        return Ok(chat);
    }
    let mut chars = 0;
    let fits = |memory: &&Memory| {
        chars += memory.text.len() + 6;
        chars <= PROMPT_CHARS
    };
    let older = memories.len() - memories.iter().rev().take_while(fits).count();
    let mut text = format!("What you remember about the user:\n{}", numbered(memories[older..].iter()));
    if older > 0 {
        text.push_str(&format!("\nThere are {older} older memories, which `recall` searches."));
        chat = chat.tool(tool("recall", recall)).keywords("recall", ["recall", "do you remember"]);
    }
    Ok(offer(chat, tool("forget", forget), &["forget"]).context("memory", text))
}

fn numbered<'a>(memories: impl Iterator<Item = &'a Memory>) -> String {
    memories.map(|memory| format!("{}. {}", memory.id, memory.text)).collect::<Vec<_>>().join("\n")
}

async fn remember(ctx: Ctx, Remember { fact }: Remember) -> Outcome<Shown> {
    let memory = ctx.runtime().save_memory(ctx.principal(), None, &fact).await?;
    Ok(receipt(&ctx, format!("Remembered: {}", memory.text)))
}

async fn forget(ctx: Ctx, Forget { number }: Forget) -> Outcome<Shown> {
    let memory = ctx.runtime().forget_memory(ctx.principal(), number).await?;
    Ok(receipt(&ctx, format!("Forgotten: {}", memory.text)))
}

/// Every change is shown, so that nothing that a model was talked into stays unseen.
fn receipt(ctx: &Ctx, text: String) -> Shown {
    ctx.reply(Reply::new(Segment::plain(&text)).with(Followups::new().navigate(PAGE, "Edit my memory")));
    Shown::Receipt(text)
}

async fn recall(ctx: Ctx, Recall { keywords }: Recall) -> Outcome<String> {
    let (keywords, mut memories) = (keywords.to_lowercase(), ctx.runtime().memories(ctx.principal()).await?.memories);
    let hits = |memory: &Memory| {
        let text = memory.text.to_lowercase();
        keywords.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 2 && text.contains(word)).count()
    };
    memories.retain(|memory| hits(memory) > 0);
    memories.sort_by_cached_key(|memory| std::cmp::Reverse(hits(memory)));
    Ok(if memories.is_empty() { "No memory matches.".to_owned() } else { numbered(memories.iter().take(RECALLED)) })
}

/// See what I remember about you
#[derive(Deserialize, JsonSchema)]
pub(super) struct ShowMemory {}

pub(super) async fn command(ctx: Ctx, _: ShowMemory) -> Outcome {
    ctx.placeholder_title("Memory");
    let memories = ctx.runtime().memories(ctx.principal()).await?.memories;
    let mut lines: Vec<_> =
        memories.iter().rev().take(LISTED).map(|it| format!("- {}", escape_markdown(&it.text))).collect();
    lines.extend((memories.len() > LISTED).then(|| format!("- and {} more", memories.len() - LISTED)));
    let text = match ctx.channel() {
        Channel::Group => "Your memory is shown only in your own conversations.".to_owned(),
        Channel::Private if lines.is_empty() => "I remember nothing about you yet.".to_owned(),
        Channel::Private => format!("What I remember about you:\n\n{}", lines.join("\n")),
    };
    ctx.reply(Reply::new(text).with(Followups::new().navigate(PAGE, "Edit my memory")));
    Ok(())
}
