//! Showing a plugin's card, and proposing a change. A model changes no setting: only the owner's tap does.

use antiphon_agent::Shown;
use antiphon_protocol::answer::Answer;
use antiphon_protocol::plugins::{PluginInfo, PluginPatch};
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
    /// The plugin's id
    plugin: String,
    /// The setting's name, or "enabled"
    setting: String,
    value: String,
}

/// A change that waits for the owner.
#[derive(Serialize, Deserialize)]
pub(in crate::assistant) struct Proposal {
    plugin: String,
    patch: PluginPatch,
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
    if ctx.principal().role != Role::Owner || ctx.in_room() {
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
        &["setting", "disable", "turn off", "switch off"],
    ))
}

async fn find(ctx: &Ctx, id: &str) -> Outcome<PluginInfo> {
    let plugins = ctx.runtime().plugins(ctx.principal()).await?.plugins;
    let ids = plugins.iter().map(|plugin| plugin.id.as_str()).collect::<Vec<_>>().join(", ");
    let found = plugins.into_iter().find(|plugin| plugin.id.eq_ignore_ascii_case(id.trim()));
    Ok(found.ok_or_else(|| format!("There is no such plugin. There are: {ids}."))?)
}

async fn propose(ctx: Ctx, Propose { plugin, setting, value }: Propose) -> Outcome<Shown> {
    let plugin = find(&ctx, &plugin).await?;
    let fields = plugin.parameters.into_iter().map(|parameter| parameter.field);
    let mut fields: Vec<Field> = fields.filter(|field| field.kind != FieldType::Secret).collect();
    fields.push(Field::new(ENABLED, FieldType::Checkbox));
    let Some(field) = fields.iter().find(|field| field.name.eq_ignore_ascii_case(&setting)) else {
        let names = fields.iter().map(|field| field.name.as_str()).collect::<Vec<_>>().join(", ");
        return Err(format!("You can propose only: {names}. Keys are entered on the card, with {SHOW}.").into());
    };
    let value = typed::read(field, &value, &ctx.now())?;
    let lead = Segment::plain(format!("Change “{}” of {} to this?", field.display_label(), plugin.name));
    let shown = Segment::code(value.as_str().map_or_else(|| value.to_string(), str::to_owned), None);
    let patch = match value {
        Value::Bool(on) if field.name == ENABLED => PluginPatch { enabled: Some(on), ..PluginPatch::default() },
        value => PluginPatch { config: Some(Map::from_iter([(field.name.clone(), value)])), ..PluginPatch::default() },
    };
    let choice = Choice::new("setting").option(APPLY, "Apply").option("keep", "Leave as it is");
    ctx.ask(
        Question::new(choice).text(lead).text(shown).context(Asked::Setting(Proposal { plugin: plugin.id, patch })),
    );
    Ok(Shown::Question("Proposed. Nothing changes unless the owner applies it.".into()))
}

pub(in crate::assistant) async fn decided(ctx: &Ctx, Proposal { plugin, patch }: Proposal, answer: &Answer) -> Outcome {
    if answer.value.as_deref() != Some(APPLY) {
        ctx.reply("Nothing was changed.");
        return Ok(());
    }
    let outcome = match ctx.runtime().update_plugin(ctx.principal(), &plugin, patch).await {
        Ok(_) => "Applied.".to_owned(),
        Err(refusal) => format!("That could not be applied. {refusal}"),
    };
    ctx.reply(Reply::new(Segment::plain(outcome)).with(Config::new(plugin)));
    Ok(())
}
