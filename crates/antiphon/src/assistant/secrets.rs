//! `/secret` and `/secrets`.

use antiphon_protocol::answer::Answer;
use antiphon_protocol::secrets::{AuditEntry, Holder, SecretInfo, check_name, origin_of};
use antiphon_protocol::time;
use jiff::Timestamp;

use super::Asked;
use crate::prelude::*;

/// `/secrets` shows this many.
const LISTED: usize = 100;
const AUDIT_LINES: usize = 20;

/// Store a secret through a secure field
#[derive(Deserialize, JsonSchema)]
pub(super) struct Add {
    /// It replaces any secret of this name.
    #[schemars(length(max = 50), extend("x-placeholder" = "github-token"))]
    name: String,
    value: SecretRef,
    /// The only site that it may be sent to.
    #[schemars(extend("x-placeholder" = "api.github.com"))]
    site: Option<String>,
}

pub(super) async fn add(ctx: Ctx, Add { name, value, site }: Add) -> Outcome {
    ctx.placeholder_title("Secrets");
    let origin = match check_name(&name).and_then(|()| site.as_deref().map(origin_of).transpose()) {
        Ok(origin) => origin,
        Err(problem) => {
            ctx.runtime().revoke_secret(ctx.principal(), &value).await?;
            let text = Segment::plain(format!("Nothing was stored. {}", problem.message));
            ctx.reply(Reply::new(text).with(Followups::new().reply("/secret", "Try again")));
            return Ok(());
        }
    };
    let only = origin.as_ref().map(|origin| format!(" It can be sent only to {origin}.")).unwrap_or_default();
    let text = Segment::plain(format!("Stored as {name}.{only}"));
    ctx.name_secret(&value, WantedSecret { origin, ..WantedSecret::new(name) });
    ctx.reply(Reply::new(text).with(Followups::new().reply("/secrets", "See my secrets")));
    Ok(())
}

/// List or revoke your secrets, or see how they were used
#[derive(Deserialize, JsonSchema)]
pub(super) struct Secrets {
    action: Option<Action>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    Revoke,
    Audit,
}

pub(super) async fn list(ctx: Ctx, Secrets { action }: Secrets) -> Outcome {
    ctx.placeholder_title("Secrets");
    let secrets = ctx.runtime().secrets(ctx.principal()).await?.secrets;
    let shown = &secrets[..secrets.len().min(LISTED)];
    match action {
        Some(Action::Audit) => {
            let entries = ctx.runtime().secret_audit(ctx.principal(), AUDIT_LINES).await?.entries;
            let lines = bullets(entries.iter().map(|entry| describe_entry(&ctx, entry)));
            ctx.reply(match entries.is_empty() {
                true => "Nothing has been done with your secrets yet.".to_owned(),
                false => format!("The latest first:\n\n{lines}"),
            });
        }
        _ if secrets.is_empty() => {
            ctx.reply(Reply::new("You have no secrets.").with(Followups::new().reply("/secret", "Add one")));
        }
        Some(Action::Revoke) => {
            let field = Field::new("secrets", FieldType::Multiselect).label("Secrets").required();
            let field = shown.iter().fold(field, |field, secret| field.option(option(secret), describe(secret)));
            let form = Form::new("Revoke secrets").description("They are erased for good.").id("secrets");
            ctx.ask(Question::new(form.field(field).submit_label("Revoke")).context(Asked::WhichSecrets));
        }
        None => {
            let more = (secrets.len() > LISTED).then(|| format!("and {} more", secrets.len() - LISTED));
            let next = Followups::new()
                .reply("/secret", "Add one")
                .reply("/secrets revoke", "Revoke one")
                .reply("/secrets audit", "See how they were used");
            let lines = bullets(shown.iter().map(describe).chain(more));
            ctx.reply(Reply::new(format!("Your secrets:\n\n{lines}")).with(next));
        }
    }
    Ok(())
}

pub(super) async fn revoke(ctx: &Ctx, answer: &Answer) -> Outcome {
    let picked = answer.values.as_ref().and_then(|values| values.get("secrets")?.as_array());
    let mut revoked = Vec::new();
    for secret in ctx.runtime().secrets(ctx.principal()).await?.secrets {
        if picked.is_some_and(|picked| picked.contains(&option(&secret).into())) {
            let reference = SecretRef { name: secret.name, installation: secret.holder == Holder::Installation };
            ctx.runtime().revoke_secret(ctx.principal(), &reference).await?;
            revoked.push(reference.name);
        }
    }
    ctx.reply(Segment::plain(match revoked.is_empty() {
        true => "Those secrets have already gone, or have been replaced since.".to_owned(),
        false => format!("Revoked: {}", revoked.join(", ")),
    }));
    Ok(())
}

/// It includes the time of entry, so that an old form cannot revoke a newer value.
fn option(secret: &SecretInfo) -> String {
    format!("{}:{}:{}", secret.holder == Holder::Installation, secret.updated_at, secret.name)
}

fn bullets(lines: impl Iterator<Item = String>) -> String {
    lines.map(|line| format!("- {}", escape_markdown(&line))).collect::<Vec<_>>().join("\n")
}

fn describe(secret: &SecretInfo) -> String {
    let mut facts = Vec::new();
    facts.extend((secret.holder == Holder::Installation).then(|| "the installation's".to_owned()));
    facts.extend(secret.oauth.then(|| "a sign-in".to_owned()));
    facts.extend(secret.origin.as_ref().map(|origin| format!("only for {origin}")));
    facts.extend(secret.grants.iter().map(|grant| format!("granted to {}", grant.entity)));
    if facts.is_empty() { secret.name.clone() } else { format!("{} ({})", secret.name, facts.join(", ")) }
}

fn describe_entry(ctx: &Ctx, entry: &AuditEntry) -> String {
    let at = Timestamp::from_millisecond(entry.at).unwrap_or_default().to_zoned_datetime(ctx.now().time_zone().clone());
    let action = serde_json::json!(entry.action).as_str().unwrap_or_default().replace('_', " ");
    let agent = entry.entity.as_deref().and_then(|entity| entity.split('/').next());
    let agent = agent.map(|agent| format!(" ({agent})")).unwrap_or_default();
    format!("{}: {}, {action}{agent}", time::spell(&at), entry.name)
}
