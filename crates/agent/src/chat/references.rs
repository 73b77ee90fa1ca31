//! Gives the model what a message's references point to.

use std::collections::HashSet;

use antiphon_protocol::composer::{ComposerInput, ComposerNode};
use antiphon_protocol::model::{StepDetail, clip};
use antiphon_runtime::{Ctx, Outcome, Resolver};

use crate::provider::Part;

const MAX_REFERENCES: usize = 20;
/// For all of a message's references together. Each has an equal share.
const TOTAL_CHARS: usize = 100_000;
const SHOWN_CHARS: usize = 4000;

/// Each reference is read in a step, so the person sees what was given, or why nothing was.
pub(super) async fn parts(ctx: &Ctx, input: &ComposerInput, window: usize) -> Outcome<Vec<Part>> {
    let (resolvers, mut seen) = (ctx.resolvers(), HashSet::new());
    let served =
        input.nodes().iter().filter_map(|node| Some((node, resolvers.iter().find(|it| it.reads(&node.kind))?)));
    let distinct: Vec<_> = served.filter(|(node, _)| seen.insert((&node.kind, &node.extra))).collect();
    // A character for each token is about a third of the window.
    let share = TOTAL_CHARS.min(window) / distinct.len().clamp(1, MAX_REFERENCES);
    let mut parts = Vec::new();
    for (node, resolver) in distinct.iter().take(MAX_REFERENCES) {
        let name = format!("{:.200}", node.raw);
        parts.push(Part::Text(ctx.repeatable_step(&name, |ctx| read(ctx, &***resolver, node, share)).await?));
    }
    if distinct.len() > MAX_REFERENCES {
        parts.push(Part::Text(format!("[Only the first {MAX_REFERENCES} references were read. Tell the user.]")));
    }
    Ok(parts)
}

async fn read(ctx: Ctx, resolver: &dyn Resolver, node: &ComposerNode, chars: usize) -> Outcome<String> {
    let ComposerNode { kind, raw, .. } = node;
    let (summary, text, given) = match resolver.read(&ctx, node).await {
        Ok(text) => {
            let text = clip(&ctx.mask(&text).await?, chars);
            let given = format!("<reference kind={kind:?} to={raw:.200?}>\n{text}\n</reference>");
            (format!("{kind} read"), clip(&text, SHOWN_CHARS), given)
        }
        Err(failure) => {
            let why = ctx.mask(&failure.to_string()).await?;
            (format!("not read. {why}"), String::new(), format!("[{raw:.200} was not read. {why}]"))
        }
    };
    ctx.describe_step(StepDetail::Context { summary, text });
    Ok(given)
}
