//! A tool behind a permission card.

use antiphon::prelude::*;
use antiphon::runtime::Decision;

/// Send an email in your name
#[derive(Serialize, Deserialize, JsonSchema)]
struct Email {
    to: String,
    #[schemars(extend("x-rest" = true))]
    body: String,
}

pub(crate) fn add(agent: Agent) -> Agent {
    let send = TypedTool::new("send_email", async |_, email: Email| Ok(format!("Pretended to write to {}.", email.to)));
    agent.tool(send.role(Role::Guest)).command("email", async |ctx, email: Email| {
        if let Called::Done(result) = ctx.call_tool("send_email", email).await? {
            ctx.reply(Segment::plain(result.as_str().unwrap_or_default()));
        }
        Ok(())
    })
}

pub(crate) fn decided(ctx: &Ctx, decision: &Decision) {
    ctx.reply(Segment::plain(match &decision.verdict {
        Verdict::Done(result) => result.as_str().unwrap_or_default(),
        Verdict::Failed(reason) => reason,
        Verdict::Denied => "Nothing was sent.",
    }));
}
