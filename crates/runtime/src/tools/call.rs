//! Calling a tool, and finishing a call that had to wait for permission.

use std::ops::ControlFlow;
use std::sync::Arc;

use antiphon_protocol::widgets::{Permission, Segment};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Tool;
use crate::nesting::check_nesting;
use crate::records::digest;
use crate::wake::Resume;
use crate::{Ctx, Failure, Outcome, Pause, Question};

/// What came of [`Ctx::call_tool`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Called {
    /// It ran, and gave this.
    Done(Value),
    /// A permission card, or [the tool's own question](Pause), was shown with this key. A later wake has the [`Decision`].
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
    /// Set when it waits for the tool's own question, and not for permission.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    paused: Option<Value>,
    /// The key of its first question, once that has closed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    first_key: Option<String>,
}

impl StoredCall {
    /// Tells parallel calls of one tool apart, in whatever order a rerun makes them.
    fn identity(&self) -> String {
        format!("{}:{:.16}", self.tool, digest(&self.arguments.to_string()))
    }

    async fn find_tool(&self, ctx: &Ctx) -> Outcome<Arc<dyn Tool>> {
        let found = ctx.tools().await?.into_iter().find(|tool| tool.spec().name == self.tool);
        let tool = found.ok_or_else(|| format!("There is no tool called {:.80?} that you can use.", self.tool))?;
        self.check(ctx, &*tool).map(|()| tool)
    }

    fn check(&self, ctx: &Ctx, tool: &dyn Tool) -> Outcome {
        if tool.spec().role > ctx.role() && !tool.is_granted_to(&ctx.address().kind) {
            return Err(format!("You may not use {}.", self.tool).into());
        }
        check_nesting(&self.arguments)?;
        Ok(tool.check(&self.arguments).map_err(|problem| format!("Wrong arguments for {}: {problem}", self.tool))?)
    }

    /// Shows as a failed step that the call could not be made.
    async fn refuse(&self, ctx: &Ctx, failure: Failure) -> Outcome<Called> {
        let work = |ctx: Ctx| async move {
            let refused = Err(failure);
            ctx.describe_tool_call(&self.arguments, &refused);
            refused
        };
        ctx.run_step(&format!("{:.64}", self.tool), &format!("refused:{:.100}", self.identity()), true, work).await
    }

    async fn run(&self, ctx: &Ctx, tool: &dyn Tool) -> Outcome<Called> {
        let work = |ctx: Ctx| async move {
            let outcome = match &self.paused {
                None => tool.call(ctx.clone(), self.arguments.clone()).await,
                Some(state) => tool.resume(ctx.clone(), state.clone()).await,
            };
            let called: Outcome<Called> = match outcome.map_err(|failure| failure.downcast::<Pause>()) {
                Ok(output) => Ok(Called::Done(ctx.mask_json(output).await?)),
                Err(Err(failure)) => Err(ctx.mask(&failure.to_string()).await?.into()),
                Err(Ok(pause)) => {
                    let waiting = Self { paused: Some(pause.state), ..self.clone() };
                    Ok(Called::Asked(ctx.ask(pause.question.resume(Resume::Tool(waiting)))))
                }
            };
            ctx.describe_tool_call(&self.arguments, &called);
            called
        };
        ctx.run_step(&self.tool, &self.identity(), false, work).await
    }
}

impl Ctx {
    /// Runs, as a step, a tool that the agent does not have. Nobody is asked for permission.
    pub async fn run_tool(&self, tool: &dyn Tool, arguments: Value) -> Outcome<Called> {
        let call = StoredCall { tool: tool.spec().name.clone(), arguments, paused: None, first_key: None };
        match call.check(self, tool) {
            Ok(()) => call.run(self, tool).await,
            Err(failure) => call.refuse(self, failure).await,
        }
    }

    /// Runs a tool as a step, or shows a permission card if it needs one and has no standing grant.
    ///
    /// The error is the tool's own, or says that it is unknown, refuses the arguments, or was cut off by a crash.
    pub async fn call_tool(&self, name: &str, arguments: impl Serialize) -> Outcome<Called> {
        let arguments = serde_json::to_value(arguments)?;
        let call = StoredCall { tool: name.to_owned(), arguments, paused: None, first_key: None };
        let tool = match call.find_tool(self).await {
            Ok(tool) => tool,
            Err(failure) => return call.refuse(self, failure).await,
        };
        if !tool.spec().needs_permission {
            return call.run(self, &*tool).await;
        }
        // Remembered, so that a rerun neither asks about a call that has run nor runs one that it has asked about.
        let (identity, call, tool) = (call.identity(), &call, &*tool);
        let called = self.remember(&identity, |ctx| async move {
            if ctx.runtime().is_granted(ctx.principal(), &ctx.address().kind, tool).await? {
                return Ok(call.run(&ctx, tool).await.map_err(|failure| failure.to_string()));
            }
            let card = Segment::Permission(Permission::new(name, &tool.spec().description, call.arguments.clone()));
            Ok(Ok(Called::Asked(ctx.ask(Question::new(card).resume(Resume::Tool(call.clone()))))))
        });
        Ok(called.await??)
    }
}

/// If this wake closes a permission card, runs or drops its call before any handler sees the wake.
/// It breaks when the call has asked again, which leaves a handler nothing to do.
pub(crate) async fn settle(ctx: &Ctx) -> Outcome<ControlFlow<()>> {
    let (Some(Resume::Tool(call)), Some(key)) = (ctx.resume(), ctx.message().and_then(|it| it.question())) else {
        return Ok(ControlFlow::Continue(()));
    };
    let key = call.first_key.as_deref().unwrap_or(key).to_owned();
    let call = &StoredCall { first_key: Some(key.clone()), ..call.clone() };
    let permission = ctx.answer().and_then(|answer| answer.value).filter(|_| call.paused.is_none());
    let always = permission.as_deref() == Some(Permission::ALWAYS);
    let verdict = if always || call.paused.is_some() || permission.as_deref() == Some(Permission::ONCE) {
        // Even a failure is remembered: retrying the handler must not run the call again.
        let allowed = |ctx: Ctx| async move { Ok(run_allowed(&ctx, call, always).await.map_err(|it| it.to_string())) };
        match ctx.remember("allowed", allowed).await? {
            Ok(Called::Asked(_)) => return Ok(ControlFlow::Break(())),
            Ok(Called::Done(output)) => Verdict::Done(output),
            Err(reason) => Verdict::Failed(reason),
        }
    } else {
        Verdict::Denied
    };
    ctx.set_decision(Decision { key, tool: call.tool.clone(), arguments: call.arguments.clone(), verdict });
    Ok(ControlFlow::Continue(()))
}

async fn run_allowed(ctx: &Ctx, call: &StoredCall, always: bool) -> Outcome<Called> {
    let tool = call.find_tool(ctx).await?;
    if always {
        ctx.runtime().grant_tool(ctx.principal(), &ctx.address().kind, &*tool).await?;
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
