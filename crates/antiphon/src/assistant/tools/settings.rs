//! Showing a plugin's card, and proposing a change. A model changes no setting: only the owner's tap does.

use antiphon_agent::Shown;
use antiphon_protocol::answer::Answer;
use antiphon_protocol::api::ProfilePatch;
use antiphon_protocol::plugins::{PROFILE_CARD, PluginInfo, PluginPatch};
use antiphon_protocol::typed;
use antiphon_protocol::widgets::Config;
use antiphon_runtime::{Tool, ToolSpec};
use async_trait::async_trait;
use serde_json::{Map, Value, json};

use super::super::Asked;
use super::{offer, tool};
use crate::prelude::*;

const SHOW: &str = "show_settings";
const ENABLED: &str = "enabled";
const APPLY: &str = "apply";

/// Propose a change to one setting of a plugin. The owner then applies it or not.
#[derive(Deserialize, JsonSchema)]
struct Propose {
    /// The plugin's id, or "profile" for the user's name and timeZone
    plugin: String,
    /// The setting's name, a tool's name, or "enabled"
    setting: String,
    value: String,
}

/// A change that waits for the owner.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub(in crate::assistant) enum Proposal {
    Plugin { plugin: String, patch: PluginPatch },
    Profile { profile: ProfilePatch },
}

/// Its schema lists the installed plugins, so it cannot be derived from a struct.
struct ShowSettings(ToolSpec);

#[async_trait]
impl Tool for ShowSettings {
    fn spec(&self) -> &ToolSpec {
        &self.0
    }

    async fn call(&self, ctx: Ctx, arguments: Value) -> Outcome<Value> {
        let plugin = find(&ctx, arguments["plugin"].as_str().unwrap_or_default()).await?;
        ctx.reply(Config::new(plugin.id));
        Ok(json!(Shown::Receipt(format!("The settings card of {} is open.", plugin.name))))
    }
}

pub(super) async fn equip(ctx: &Ctx, chat: Chat) -> Outcome<Chat> {
    if ctx.role() != Role::Owner {
        return Ok(chat);
    }
    let plugins = ctx.runtime().plugins(ctx.principal()).await?.plugins;
    let ids: Vec<&str> = plugins.iter().map(|plugin| plugin.id.as_str()).collect();
    let parameters =
        json!({"type": "object", "properties": {"plugin": {"type": "string", "enum": ids}}, "required": ["plugin"]});
    let description = "Show a plugin's settings card. Use it to set up or connect one: its keys are entered there.";
    let show = ShowSettings(ToolSpec { needs_permission: false, ..ToolSpec::new(SHOW, description, parameters) });
    let verbs =
        ["set up", "setup", "configure", "connect", "connect to", "enable", "change the", "change my", "switch"];
    let phrases = ids.iter().flat_map(|id| verbs.map(|verb| format!("{verb} {id}")));
    let keywords = phrases.chain(ids.iter().flat_map(|id| ["bot", "token", "key"].map(|it| format!("{id} {it}"))));
    let chat = chat.tool(show).keywords(SHOW, keywords).keywords(SHOW, ["settings"]);
    Ok(offer(
        chat,
        tool("propose_setting", propose).role(Role::Owner),
        &["setting", "disable", "turn off", "switch off", "call me", "my name", "time zone", "timezone"],
    ))
}

async fn find(ctx: &Ctx, id: &str) -> Outcome<PluginInfo> {
    let plugins = ctx.runtime().plugins(ctx.principal()).await?.plugins;
    let ids = plugins.iter().map(|plugin| plugin.id.as_str()).collect::<Vec<_>>().join(", ");
    let found = plugins.into_iter().find(|plugin| plugin.id.eq_ignore_ascii_case(id.trim()));
    Ok(found.ok_or_else(|| format!("There is no such plugin. There are: {ids}."))?)
}

async fn propose(ctx: Ctx, Propose { plugin, setting, value }: Propose) -> Outcome<Shown> {
    let read = |fields: Vec<Field>| -> Outcome<(Field, Value)> {
        let names = fields.iter().map(|field| field.name.as_str()).collect::<Vec<_>>().join(", ");
        let field = fields.into_iter().find(|field| field.name.eq_ignore_ascii_case(&setting));
        let field = field
            .ok_or_else(|| format!("You can propose only: {names}. Keys are entered on the card, with {SHOW}."))?;
        let value = typed::read(&field, &value, &ctx.now())?;
        Ok((field, value))
    };
    let (whose, field, value, proposal) = if plugin.trim().eq_ignore_ascii_case(PROFILE_CARD) {
        let text = |name, label| Field::new(name, FieldType::Text).label(label).required();
        let (field, value) = read(vec![text("name", "Name"), text("timeZone", "Time zone")])?;
        let profile = serde_json::from_value(json!({ &field.name: value }))?;
        ("your profile".to_owned(), field, value, Proposal::Profile { profile })
    } else {
        let PluginInfo { id, name, parameters, tools, .. } = find(&ctx, &plugin).await?;
        let switches = tools.iter().map(|tool| tool.name.as_str()).chain([ENABLED]);
        let fields = parameters.into_iter().map(|it| it.field).filter(|field| field.kind != FieldType::Secret);
        let (field, value) = read(fields.chain(switches.map(|name| Field::new(name, FieldType::Checkbox))).collect())?;
        let mut patch = PluginPatch::default();
        match value {
            Value::Bool(on) if field.name == ENABLED => patch.enabled = Some(on),
            Value::Bool(on) if tools.iter().any(|tool| tool.name == field.name) => {
                patch.tools = Some([(field.name.clone(), on)].into());
            }
            _ => patch.config = Some(Map::from_iter([(field.name.clone(), value.clone())])),
        }
        (name, field, value, Proposal::Plugin { plugin: id, patch })
    };
    let lead = Segment::plain(format!("Change “{}” of {whose} to this?", field.display_label()));
    let shown = Segment::code(value.as_str().map_or_else(|| value.to_string(), str::to_owned), None);
    let choice = Choice::new("setting").option(APPLY, "Apply").option("keep", "Leave as it is");
    ctx.ask(Question::new(choice).text(lead).text(shown).context(Asked::Setting(proposal)));
    Ok(Shown::Question("Proposed. Nothing changes unless the owner applies it.".into()))
}

pub(in crate::assistant) async fn decided(ctx: &Ctx, proposal: Proposal, answer: &Answer) -> Outcome {
    if answer.value.as_deref() != Some(APPLY) {
        ctx.reply("Nothing was changed.");
        return Ok(());
    }
    let (runtime, who) = (ctx.runtime(), ctx.principal());
    let (applied, card) = match proposal {
        Proposal::Plugin { plugin, patch } => (runtime.update_plugin(who, &plugin, patch).await.map(drop), plugin),
        Proposal::Profile { profile } => (runtime.update_profile(who, &profile).await.map(drop), PROFILE_CARD.into()),
    };
    let outcome =
        applied.map_or_else(|refusal| format!("That could not be applied. {refusal}"), |()| "Applied.".into());
    ctx.reply(Reply::new(Segment::plain(outcome)).with(Config::new(card)));
    Ok(())
}
