//! `/config` and `/settings`.

use antiphon_agent::MODEL_PLUGIN;
use antiphon_protocol::plugins::{CAPABILITIES_CARD, PROFILE_CARD, PluginInfo};
use antiphon_protocol::widgets::{Config, MAX_FOLLOWUPS, Pick};
use antiphon_runtime::Completing;

use crate::prelude::*;

/// Set up a plugin
#[derive(Deserialize, JsonSchema)]
struct Configure {
    /// Which plugin. Leave it out to see them all
    #[schemars(extend("x-rest" = true))]
    plugin: Option<String>,
}

/// Change the model, the capabilities, your name or your time zone
#[derive(Deserialize, JsonSchema)]
struct ShowSettings {}

pub(super) fn config_command() -> Command {
    Command::new("config", configure).role(Role::Owner).private().complete("plugin", complete)
}

pub(super) fn settings_command() -> Command {
    Command::new("settings", settings).role(Role::Owner).private()
}

async fn configure(ctx: Ctx, Configure { plugin }: Configure) -> Outcome {
    let Some(typed) = plugin else {
        ctx.placeholder_title("Plugins");
        ctx.reply(Config::new(CAPABILITIES_CARD));
        return Ok(());
    };
    let plugins = ctx.runtime().plugins(ctx.principal()).await?.plugins;
    let by_id = plugins.iter().find(|plugin| plugin.id.eq_ignore_ascii_case(&typed));
    match by_id.or_else(|| plugins.iter().find(|plugin| plugin.name.to_lowercase() == typed.to_lowercase())) {
        Some(plugin) => {
            ctx.placeholder_title(format!("{} settings", plugin.name));
            ctx.reply(Config::new(&plugin.id));
        }
        None => ctx.reply(no_such_plugin(&typed, &plugins)),
    }
    Ok(())
}

fn no_such_plugin(typed: &str, plugins: &[PluginInfo]) -> Reply {
    let near = antiphon_protocol::command::suggest(&typed.to_lowercase(), plugins.iter().map(|it| it.id.as_str()));
    let offer = |followups: Followups, id: &str| followups.reply(format!("/config {id}"), format!("/config {id}"));
    let next = near.into_iter().take(MAX_FOLLOWUPS - 1).fold(Followups::new(), offer);
    Reply::from(Segment::note(format!("There is no plugin called {typed:.80}.")))
        .with(next.reply("/config", "See every plugin"))
}

async fn complete(Completing { runtime, principal, prefix, .. }: Completing) -> Outcome<Vec<Pick>> {
    let (mut plugins, prefix) = (runtime.plugins(&principal).await?.plugins, prefix.to_lowercase());
    plugins.retain(|plugin| plugin.id.contains(&prefix) || plugin.name.to_lowercase().contains(&prefix));
    plugins.sort_by_key(|plugin| !plugin.id.starts_with(&prefix));
    Ok(plugins.into_iter().map(|plugin| Pick::new(plugin.id, plugin.name)).collect())
}

async fn settings(ctx: Ctx, _: ShowSettings) -> Outcome {
    let has_model = ctx.runtime().plugin(ctx.principal(), MODEL_PLUGIN).await.is_ok();
    let cards = has_model.then_some(MODEL_PLUGIN).into_iter().chain([CAPABILITIES_CARD, PROFILE_CARD]);
    ctx.placeholder_title("Settings");
    ctx.reply(cards.map(Config::new).fold(Reply::default(), Reply::with));
    Ok(())
}
