//! Calling a tool, and finishing a call that had to wait for permission.

use std::sync::Arc;

use antiphon_protocol::widgets::{Permission, Segment};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Tool;
use crate::inbox::check_nesting;
use crate::records::digest;
use crate::wake::Resume;
use crate::{Ctx, Outcome, Question};

/// What came of [`Ctx::call_tool`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Called {
    /// It ran, and gave this.
    Done(Value),
    /// A permission card with this key was shown. A later wake has the [`Decision`].
    Asked(String),
}

/// How a permission card ended. See [`Ctx::decision`].
#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    /// The key that [`Called::Asked`] gave.
    pub key: String,
    /// The tool's name.
    pub tool: String,
    /// The arguments on the card.
    pub arguments: Value,
    /// What happened.
    pub verdict: Verdict,
}

/// What happened to a call that asked for permission.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It was allowed, ran, and gave this.
    Done(Value),
    /// It was allowed, and failed or could no longer be run, for this reason.
    Failed(String),
    /// It was denied or dismissed, and did not run.
    Denied,
}

/// A call, as it waits beside its card.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StoredCall {
    tool: String,
    arguments: Value,
}

impl StoredCall {
    /// Tells parallel calls of one tool apart, in whatever order a rerun makes them.
    fn identity(&self) -> String {
        format!("{}:{:.16}", self.tool, digest(&self.arguments.to_string()))
    }

    async fn find_tool(&self, ctx: &Ctx) -> Outcome<Arc<dyn Tool>> {
        let found = ctx.tools().await?.into_iter().find(|tool| tool.spec().name == self.tool);
        let tool = found.ok_or_else(|| format!("There is no tool called {:.80?} that you can use.", self.tool))?;
        check_nesting(&self.arguments)?;
        tool.check(&self.arguments).map_err(|problem| format!("Wrong arguments for {}: {problem}", self.tool))?;
        Ok(tool)
    }

    async fn run(&self, ctx: &Ctx, tool: &dyn Tool) -> Outcome<Value> {
        let masked = |ctx: Ctx| async move {
            match tool.call(ctx.clone(), self.arguments.clone()).await {
                Ok(output) => ctx.mask_json(output).await,
                Err(failure) => Err(ctx.mask(&failure.to_string()).await?.into()),
            }
        };
        ctx.run_step(&self.tool, &self.identity(), false, masked).await
    }
}

impl Ctx {
    /// Runs a tool as a step, or shows a permission card if it needs one and has no standing grant.
    ///
    /// The error is the tool's own, or says that it is unknown, refuses the arguments, or was cut off by a crash.
    pub async fn call_tool(&self, name: &str, arguments: impl Serialize) -> Outcome<Called> {
        let call = StoredCall { tool: name.to_owned(), arguments: serde_json::to_value(arguments)? };
        let tool = call.find_tool(self).await?;
        if !tool.spec().needs_permission {
            return call.run(self, &*tool).await.map(Called::Done);
        }
        // Remembered, so that a rerun neither asks about a call that has run nor runs one that it has asked about.
        let (identity, call, tool) = (call.identity(), &call, &*tool);
        let called = self.remember(&identity, |ctx| async move {
            if ctx.runtime().is_granted(ctx.principal(), &ctx.address().kind, name).await? {
                return Ok(call.run(&ctx, tool).await.map(Called::Done).map_err(|failure| failure.to_string()));
            }
            let card = Segment::Permission(Permission::new(name, &tool.spec().description, call.arguments.clone()));
            Ok(Ok(Called::Asked(ctx.ask(Question::new(card).resume(Resume::Tool(call.clone()))))))
        });
        Ok(called.await??)
    }
}

/// If this wake closes a permission card, runs or drops its call before any handler sees the wake.
pub(crate) async fn settle(ctx: &Ctx) -> Outcome {
    let (Some(Resume::Tool(call)), Some(key)) = (ctx.resume(), ctx.message().and_then(|it| it.question())) else {
        return Ok(());
    };
    let verdict = match ctx.answer().and_then(|answer| answer.value).as_deref() {
        // Even a failure is remembered: retrying the handler must not run the call again.
        Some(answer @ (Permission::ONCE | Permission::ALWAYS)) => {
            let allowed = |ctx: Ctx| async move {
                let result = run_allowed(&ctx, call, answer == Permission::ALWAYS).await;
                Ok(result.map_or_else(|failure| Verdict::Failed(failure.to_string()), Verdict::Done))
            };
            ctx.remember("allowed", allowed).await?
        }
        _ => Verdict::Denied,
    };
    let StoredCall { tool, arguments } = call.clone();
    ctx.set_decision(Decision { key: key.to_owned(), tool, arguments, verdict });
    Ok(())
}

async fn run_allowed(ctx: &Ctx, call: &StoredCall, always: bool) -> Outcome<Value> {
    let tool = call.find_tool(ctx).await?;
    if always {
        ctx.runtime().grant_tool(ctx.principal(), &ctx.address().kind, &call.tool).await?;
    }
    call.run(ctx, &*tool).await
}

/// Says how an allowed call went, for an agent that has no handler to do so.
pub(crate) fn report(ctx: &Ctx) {
    let Some(Decision { tool, verdict, .. }) = ctx.decision() else { return };
    match verdict {
        Verdict::Done(Value::Null) | Verdict::Denied => {}
        Verdict::Done(Value::String(text)) => ctx.reply(Segment::plain(text)),
        Verdict::Done(value) => ctx.reply(Segment::code(format!("{value:#}"), Some("json"))),
        Verdict::Failed(reason) => ctx.reply(Segment::plain(format!("{tool} failed: {reason}"))),
    }
}
