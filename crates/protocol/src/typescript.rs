//! The wire types, patterns and limits as one TypeScript module, which the web app imports.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde_json::{Value, json};
use ts_rs::{Config, TS, TypeVisitor};

use crate::composer::{self, patterns};
use crate::limits::Limits;
use crate::{answer, api, people, rows, secrets};

/// The text of `web/src/generated/protocol.ts`.
pub fn module() -> String {
    let mut types = Declarations { config: Config::new().with_large_int("number"), by_name: BTreeMap::new() };
    visit_roots(&mut types);
    types.by_name.insert("UiProps".into(), crate::ui::typescript());

    let mut out = String::from(
        "// Generated from crates/protocol. To update it, run\n\
         // ANTIPHON_BLESS=1 cargo test --workspace --test protocol typescript\n",
    );
    for (name, doc, value) in constants() {
        let _ = write!(out, "\n/** {doc} */\nexport const {name} = {value:#} as const;\n");
    }
    for declaration in types.by_name.values() {
        out.push('\n');
        for line in declaration.lines() {
            let _ = writeln!(out, "{}", line.trim_end());
        }
    }
    out
}

/// The types that no other mentions. What they mention is found from them.
fn visit_roots(types: &mut Declarations) {
    types.visit::<answer::FileRef>();
    types.visit::<answer::Submission>();
    types.visit::<api::Accepted>();
    types.visit::<api::CollectionPage>();
    types.visit::<api::EntityList>();
    types.visit::<api::EntityTypeList>();
    types.visit::<api::ErrorBody>();
    types.visit::<api::InboxPatch>();
    types.visit::<api::LiveFrame>();
    types.visit::<api::ProfilePatch>();
    types.visit::<api::QuestionList>();
    types.visit::<api::RenameRequest>();
    types.visit::<api::ScheduleList>();
    types.visit::<api::SendRequest>();
    types.visit::<api::SignInRequest>();
    types.visit::<api::SpawnRequest>();
    types.visit::<api::TimelinePage>();
    types.visit::<composer::ComposerInput>();
    types.visit::<crate::widgets::Field>();
    types.visit::<crate::widgets::ToolGrantList>();
    types.visit::<crate::mcp::McpServerDraft>();
    types.visit::<crate::mcp::McpServerList>();
    types.visit::<crate::mcp::McpServerPatch>();
    types.visit::<crate::model::MemoryList>();
    types.visit::<crate::model::ModelCallList>();
    types.visit::<crate::pairing::PairingCode>();
    types.visit::<crate::pairing::PairingDecision>();
    types.visit::<crate::pairing::PairingList>();
    types.visit::<crate::plugins::Completions>();
    types.visit::<crate::plugins::Extensions>();
    types.visit::<crate::plugins::PluginList>();
    types.visit::<crate::plugins::PluginPatch>();
    types.visit::<crate::plugins::PluginTest>();
    types.visit::<crate::plugins::TestResult>();
    types.visit::<crate::references::ReferenceList>();
    types.visit::<people::ApiTokenList>();
    types.visit::<people::ApiTokenRequest>();
    types.visit::<people::EmbedToken>();
    types.visit::<people::InviteList>();
    types.visit::<people::InviteRequest>();
    types.visit::<people::IssuedApiToken>();
    types.visit::<people::IssuedLink>();
    types.visit::<crate::task::TaskView>();
    types.visit::<people::PeopleList>();
    types.visit::<people::RoleChange>();
    types.visit::<rows::Row>();
    types.visit::<secrets::AuditTrail>();
    types.visit::<secrets::EntryPage>();
    types.visit::<secrets::NewSecret>();
    types.visit::<secrets::SecretLink>();
    types.visit::<secrets::SecretList>();
    types.visit::<secrets::SignInReturn>();
    types.visit::<secrets::SignInStart>();
}

fn constants() -> [(&'static str, &'static str, Value); 6] {
    [
        ("COMMAND_NAME_PATTERN", "A whole command name, without its slash.", json!(patterns::COMMAND_NAME)),
        (
            "COMMAND_TOKEN_PATTERN",
            "A command token; use the flag `g` alone. Group 1, in lower case, is its name. It does not count in code.",
            json!(patterns::COMMAND_TOKEN),
        ),
        (
            "COMMAND_TRIGGER_PATTERN",
            "A command being typed, in the text before the cursor. Group 1 is the query. It does not count in code.",
            json!(patterns::COMMAND_TRIGGER),
        ),
        ("CODE_PATTERN", "A fenced block or inline code; use the flag `g` alone.", json!(patterns::CODE)),
        ("KEY_PATTERN", "Something shaped like a well-known key.", json!(secrets::KEY_PATTERN)),
        ("DEFAULT_LIMITS", "The limits of an installation that has raised none.", json!(Limits::default())),
    ]
}

struct Declarations {
    config: Config,
    by_name: BTreeMap<String, String>,
}

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        T::visit_generics(self);
        // Only types with a declaration of their own have a path.
        if T::output_path().is_none() {
            return;
        }
        let name = T::ident(&self.config);
        if !self.by_name.contains_key(&name) {
            let docs = T::docs().unwrap_or_default();
            self.by_name.insert(name, format!("{docs}export {}", T::decl(&self.config)));
            T::visit_dependencies(self);
        }
    }
}
