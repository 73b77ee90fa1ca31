//! `/permissions`: the tools that run without asking.

use antiphon_protocol::answer::Answer;
use antiphon_protocol::widgets::ToolGrant;

use super::Asked;
use crate::prelude::*;

/// See or revoke the tools that you always allow
#[derive(Deserialize, JsonSchema)]
pub(super) struct Permissions {}

pub(super) async fn list(ctx: Ctx, _: Permissions) -> Outcome {
    ctx.placeholder_title("Permissions");
    let grants = ctx.runtime().tool_grants(ctx.principal()).await?.grants;
    if grants.is_empty() {
        ctx.reply("You have no standing permissions. A tool that changes anything outside the chat asks you first.");
        return Ok(());
    }
    let field = Field::new("grants", FieldType::Multiselect).label("Ask me again before using").required();
    let shown = grants.iter().take(ctx.runtime().limits().options);
    let field = shown.fold(field, |field, grant| field.option(&grant.id, describe(grant)));
    let form = Form::new("Tools that run without asking").id("permissions").field(field).submit_label("Revoke");
    ctx.ask(Question::new(form).context(Asked::WhichToRevoke));
    Ok(())
}

pub(super) async fn revoke(ctx: &Ctx, answer: &Answer) -> Outcome {
    let picked = super::picked(answer, "grants");
    let revoking = ctx.repeatable_step("Revoke", async |ctx| {
        let mut revoked = Vec::new();
        for grant in ctx.runtime().tool_grants(ctx.principal()).await?.grants {
            if picked.contains(&grant.id) {
                ctx.runtime().revoke_tool_grant(ctx.principal(), &grant.id).await?;
                revoked.push(describe(&grant));
            }
        }
        Ok(revoked.join(", "))
    });
    ctx.reply(Segment::plain(match revoking.await?.as_str() {
        "" => "Those permissions have already been revoked.".to_owned(),
        revoked => format!("Revoked: {revoked}"),
    }));
    Ok(())
}

fn describe(grant: &ToolGrant) -> String {
    format!("{} ({})", grant.tool, grant.agent)
}
