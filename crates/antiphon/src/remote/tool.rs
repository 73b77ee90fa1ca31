//! The tools that a handler runs.

use antiphon_protocol::remote::{Cause, RemoteTool};
use antiphon_runtime::{Ctx, Outcome, Tool, ToolSpec};
use async_trait::async_trait;
use serde_json::Value;

use super::delivery::Repeat;
use super::{Handler, request};

pub(super) struct HandlerTool {
    spec: ToolSpec,
    by: Handler,
}

impl Handler {
    pub(super) fn tool(&self, tool: &RemoteTool) -> HandlerTool {
        let spec = ToolSpec::new(&tool.name, &tool.description, tool.parameters.clone());
        HandlerTool {
            spec: ToolSpec { role: tool.role, needs_permission: !tool.without_permission, ..spec },
            by: self.clone(),
        }
    }
}

impl HandlerTool {
    async fn run(&self, ctx: &Ctx, arguments: Value, resumed: Option<Box<Cause>>) -> Outcome<Value> {
        self.by.run(ctx, Cause::Tool { name: self.spec.name.clone(), arguments, resumed }, Repeat::Unsafe).await
    }
}

#[async_trait]
impl Tool for HandlerTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    async fn call(&self, ctx: Ctx, arguments: Value) -> Outcome<Value> {
        self.run(&ctx, arguments, None).await
    }

    async fn resume(&self, ctx: Ctx, mut state: Value) -> Outcome<Value> {
        self.run(&ctx, state["arguments"].take(), request::closing(&ctx)).await
    }
}
