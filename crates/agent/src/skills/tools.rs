//! What a model does with skills: find, load, read and remove them.

use std::path::Path;

use antiphon_protocol::command::legal_name;
use antiphon_protocol::people::Role;
use antiphon_runtime::{ContextSource, Ctx, Outcome, TypedTool};
use async_trait::async_trait;
use ignore::WalkBuilder;
use schemars::JsonSchema;
use serde::Deserialize;

use super::loader::{ENTRY_PREFIX, Shelf, loaded, pin};
use super::skill::Skill;
use crate::Chat;
use crate::workspace::{blocking, confine, excerpt, read_text};

const FOUND: usize = 8;
const LISTED_FILES: usize = 40;
const FILE_BYTES: usize = 48_000;

/// Load a skill's instructions.
#[derive(Deserialize, JsonSchema)]
struct UseSkill {
    /// Its name, or keywords to search for
    name: String,
    arguments: Option<String>,
}

/// Unload a skill that is no longer needed.
#[derive(Deserialize, JsonSchema)]
struct RemoveSkill {
    name: String,
}

/// Read one of a loaded skill's other files.
#[derive(Deserialize, JsonSchema)]
struct ReadSkillFile {
    name: String,
    path: String,
    from_line: Option<usize>,
}

/// The catalog's lines for this wake's message.
struct Suggested(String);

#[async_trait]
impl ContextSource for Suggested {
    fn id(&self) -> &str {
        "skills_matches"
    }

    async fn render(&self, _: &Ctx) -> Outcome<Option<String>> {
        Ok(Some(self.0.clone()))
    }
}

pub(super) fn equip(ctx: &Ctx, mut chat: Chat, shelf: Shelf, has_loaded: bool) -> Chat {
    let (catalog, open) = (shelf.catalog(), |tool: TypedTool| tool.role(Role::Guest).without_permission());
    if catalog.text.is_empty() && !has_loaded {
        return chat;
    } else if !catalog.text.is_empty() {
        let shelf = shelf.clone();
        let load = TypedTool::new("use_skill", move |ctx, asked| use_skill(ctx, shelf.clone(), asked));
        chat = chat.context("skills_catalog", &catalog.text).tool(open(load));
    }
    if let Some(lines) = ctx.input().and_then(|input| catalog.suggest(&input.source)) {
        chat = chat.source(Suggested(lines));
    }
    let read = TypedTool::new("read_skill_file", move |ctx, asked| read_file(ctx, shelf.clone(), asked));
    chat = chat.tool(open(read)).tool(open(TypedTool::new("remove_skill", remove_skill)));
    if has_loaded { chat } else { chat.on_demand("read_skill_file").on_demand("remove_skill") }
}

async fn use_skill(ctx: Ctx, shelf: Shelf, UseSkill { name, arguments }: UseSkill) -> Outcome<String> {
    let Some(skill) = legal_name(&name).and_then(|name| shelf.get(&name)).filter(|skill| skill.model_invocable) else {
        let found: Vec<String> = shelf.catalog().search(&name, FOUND).collect();
        if found.is_empty() {
            return Err(format!("No skill that you can load matches {name:.80?}.").into());
        }
        return Ok(format!("Nothing was loaded. Call again with one of these names:\n{}", found.join("\n")));
    };
    pin(&ctx, skill, &[arguments.unwrap_or_default()]).await?;
    Ok(format!("Loaded. Follow <skill name=\"{}\">, which is now in your instructions.", skill.name()))
}

/// The name of the loaded skill that a model means.
async fn loaded_name(ctx: &Ctx, asked: &str) -> Outcome<String> {
    let name = legal_name(asked).unwrap_or_default();
    let is_loaded = loaded(ctx).await?.any(|id| id.strip_prefix(ENTRY_PREFIX) == Some(&name));
    if is_loaded { Ok(name) } else { Err(format!("No skill called {asked:.80?} is loaded.").into()) }
}

async fn remove_skill(ctx: Ctx, RemoveSkill { name }: RemoveSkill) -> Outcome<&'static str> {
    ctx.unpin_context(&format!("{ENTRY_PREFIX}{}", loaded_name(&ctx, &name).await?));
    Ok("Removed.")
}

async fn read_file(ctx: Ctx, shelf: Shelf, ReadSkillFile { name, path, from_line }: ReadSkillFile) -> Outcome<String> {
    let skill = shelf.get(&loaded_name(&ctx, &name).await?);
    let folder = skill.and_then(|skill| skill.folder()).ok_or("That skill has no folder.")?.to_owned();
    blocking(move || {
        let file = confine(&folder, &path)?;
        // A skill's scripts may keep their keys in `.env`.
        if file.strip_prefix(folder.canonicalize()?)?.iter().any(|part| part.as_encoded_bytes().starts_with(b".")) {
            return Err("A skill's hidden files are not read.".into());
        }
        Ok(excerpt(&read_text(&file)?, from_line.unwrap_or(1), FILE_BYTES))
    })
    .await
}

/// A line that names the skill's other files, if it has any.
pub(super) fn list_files(skill: &Skill) -> Option<String> {
    let folder = skill.folder()?;
    let mut walk = WalkBuilder::new(folder);
    walk.standard_filters(false).hidden(true).max_depth(Some(4)).sort_by_file_path(Path::cmp);
    walk.filter_entry(|entry| !["node_modules", "__pycache__"].iter().any(|name| entry.file_name() == *name));
    let files =
        walk.build().flatten().filter(|it| it.path() != skill.file && it.file_type().is_some_and(|it| it.is_file()));
    let names = files.filter_map(|file| Some(file.path().strip_prefix(folder).ok()?.to_str()?.replace('\\', "/")));
    let names: Vec<String> = names.take(LISTED_FILES).collect();
    (!names.is_empty()).then(|| format!("Its other files, for read_skill_file: {}", names.join(", ")))
}
