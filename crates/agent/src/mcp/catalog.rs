//! The tools and prompts that a server lists.

use antiphon_protocol::layout::shorten;
use antiphon_protocol::limits::ValueCount;
use rmcp::model::{ErrorCode, PaginatedRequestParams};
use rmcp::service::ServiceError;
use rmcp::{Peer, RoleClient};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::MAX_MESSAGE_BYTES;
use super::mask::Mask;

/// Of each of tools and prompts.
const MAX_ITEMS: usize = 2000;
const MAX_PAGES: usize = 200;
const MAX_DESCRIPTION_CHARS: usize = 2000;

/// It is stored, so that it is on offer from the moment that Antiphon starts.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Catalog {
    /// The fingerprint of the server that it was read from.
    pub(super) source: String,
    pub(super) tools: Vec<ListedTool>,
    pub(super) prompts: Vec<ListedPrompt>,
    pub(super) completes: bool,
    pub(super) notes: Vec<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ListedTool {
    pub(super) name: String,
    pub(super) description: String,
    pub(super) schema: Value,
    /// Whether it says that it only reads, and reaches nothing outside. A search or a fetch can carry data out.
    pub(super) is_harmless: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct ListedPrompt {
    pub(super) name: String,
    pub(super) description: String,
    pub(super) arguments: Vec<ListedArgument>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct ListedArgument {
    pub(super) name: String,
    pub(super) title: Option<String>,
    pub(super) description: Option<String>,
    pub(super) required: bool,
}

impl Catalog {
    pub(super) async fn read(peer: &Peer<RoleClient>, source: String, mask: &Mask) -> Result<Self, ServiceError> {
        let offers = peer.peer_info().map(|info| info.capabilities.clone()).unwrap_or_default();
        let mut catalog = Self { source, completes: offers.completions.is_some(), ..Self::default() };
        let text = |item: &Value, key: &str| {
            let text = item[key].as_str().map(str::trim).filter(|text| !text.is_empty())?;
            Some(shorten(&mask.text(text), MAX_DESCRIPTION_CHARS).into_owned())
        };
        let name = |item: &Value| item["name"].as_str().unwrap_or_default().to_owned();
        let description = |item: &Value| text(item, "description").or_else(|| text(item, "title")).unwrap_or_default();
        if offers.tools.is_some() {
            for tool in catalog.list(peer, "tools").await? {
                // Masking can break the JSON only where a secret is not inside a string.
                let schema = serde_json::from_str(&mask.text(&tool["inputSchema"].to_string()));
                catalog.tools.push(ListedTool {
                    name: name(&tool),
                    description: description(&tool),
                    schema: as_parameters(schema.unwrap_or_default()),
                    is_harmless: tool["annotations"]["readOnlyHint"] == true
                        && tool["annotations"]["openWorldHint"] == false,
                });
            }
        }
        if offers.prompts.is_some() {
            for prompt in catalog.list(peer, "prompts").await? {
                let arguments = prompt["arguments"].as_array().into_iter().flatten().map(|it| ListedArgument {
                    name: name(it),
                    title: text(it, "title"),
                    description: text(it, "description"),
                    required: it["required"] == true,
                });
                let (name, description) = (name(&prompt), description(&prompt));
                catalog.prompts.push(ListedPrompt { name, description, arguments: arguments.collect() });
            }
        }
        Ok(catalog)
    }

    async fn list(&mut self, peer: &Peer<RoleClient>, what: &str) -> Result<Vec<Value>, ServiceError> {
        let (mut items, mut cursor, mut bytes, mut values) = (Vec::new(), None, 0, 0);
        for _ in 0..MAX_PAGES {
            let params = Some(PaginatedRequestParams::default().with_cursor(cursor));
            let page = match what {
                "tools" => peer.list_tools(params).await.map(|page| json!(page)),
                _ => peer.list_prompts(params).await.map(|page| json!(page)),
            };
            let mut page = match page {
                // Servers declare more than they have.
                Err(ServiceError::McpError(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => return Ok(items),
                page => page?,
            };
            let text = page.to_string();
            (bytes, values) = (bytes + text.len(), values + ValueCount::of(text.as_bytes()));
            if values > ValueCount::FROM_A_SERVER {
                break;
            }
            items.append(page[what].as_array_mut().unwrap_or(&mut Vec::new()));
            cursor = page["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()).map(str::to_owned);
            if items.len() > MAX_ITEMS || bytes > MAX_MESSAGE_BYTES {
                break;
            } else if cursor.is_none() {
                return Ok(items);
            }
        }
        items.truncate(MAX_ITEMS);
        self.notes.push(format!("It lists too many {what}, so only the first {} are used.", items.len()));
        Ok(items)
    }
}

/// Providers refuse a whole request if one tool's schema is not an object with properties.
fn as_parameters(schema: Value) -> Value {
    let mut schema = if let Value::Object(schema) = schema { schema } else { Default::default() };
    schema.shift_remove("$schema");
    schema.insert("type".to_owned(), json!("object"));
    schema.entry("properties").or_insert_with(|| json!({}));
    schema.into()
}
