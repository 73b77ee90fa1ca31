//! What handlers use to read a payload without slicing by UTF-16 offsets themselves.

use std::ptr;

use serde_json::{Map, Value};

use super::{ComposerInput, ComposerNode, SLASH_COMMAND, Utf16Cursor, parse_commands};

/// What a node of a built-in kind says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KnownNode<'a> {
    /// Plain text.
    Text,
    /// A command.
    SlashCommand {
        /// Its name, without the slash.
        name: &'a str,
        /// Whether it was chosen from the popover.
        picked: bool,
    },
    /// A reference to a file, which may not exist.
    File {
        /// The path as the sender gave it.
        path: &'a str,
    },
    /// A reference to a symbol in code.
    Symbol {
        /// Its name.
        name: &'a str,
    },
    /// A reference to a branch.
    Branch {
        /// Its name.
        name: &'a str,
    },
}

impl ComposerNode {
    /// The typed view of this node, or `None` for a kind of the sender's own.
    pub fn known(&self) -> Option<KnownNode<'_>> {
        let field = |name: &str| self.extra.get(name).and_then(Value::as_str);
        Some(match self.kind.as_str() {
            "text" => KnownNode::Text,
            SLASH_COMMAND => KnownNode::SlashCommand { name: field("name")?, picked: self.picked() },
            "file" => KnownNode::File { path: field("path")? },
            "symbol" => KnownNode::Symbol { name: field("name")? },
            "branch" => KnownNode::Branch { name: field("name")? },
            _ => return None,
        })
    }

    /// The command's name, if this is a slash command.
    pub fn command_name(&self) -> Option<&str> {
        if self.kind == SLASH_COMMAND { self.extra.get("name")?.as_str() } else { None }
    }

    /// Whether the person chose it from the popover, and did not just type or paste it.
    pub fn picked(&self) -> bool {
        self.extra.get("picked") == Some(&Value::Bool(true))
    }
}

impl ComposerInput {
    /// A payload for plain text, with its slash commands derived.
    pub fn from_source(source: &str) -> Self {
        Self { source: source.to_owned(), nodes: Some(parse_commands(source)), extra: Map::new() }
    }

    /// Every node, in order.
    pub fn nodes(&self) -> &[ComposerNode] {
        self.nodes.as_deref().unwrap_or_default()
    }

    /// The slash commands, in order.
    pub fn slash_command_nodes(&self) -> impl Iterator<Item = &ComposerNode> {
        self.nodes().iter().filter(|node| node.kind == SLASH_COMMAND)
    }

    /// Whether the message has this command. A leading slash and ASCII case are ignored.
    pub fn has_slash_command(&self, name: &str) -> bool {
        let wanted = name.strip_prefix('/').unwrap_or(name);
        self.nodes().iter().filter_map(ComposerNode::command_name).any(|name| name.eq_ignore_ascii_case(wanted))
    }

    /// The first slash command, wherever it stands.
    pub fn first_slash_command(&self) -> Option<&ComposerNode> {
        self.slash_command_nodes().next()
    }

    /// All of the source after `node`, untrimmed.
    pub fn text_after_node(&self, node: &ComposerNode) -> &str {
        &self.source[Utf16Cursor::new(&self.source).floor(node.end)..]
    }

    /// The nodes that follow `node`.
    pub fn nodes_after_node(&self, node: &ComposerNode) -> &[ComposerNode] {
        let nodes = self.nodes();
        let later = &nodes[nodes.partition_point(|other| other.start < node.end)..];
        // An empty node starts where it ends, so it can be among these itself.
        let empty = || later.iter().take_while(|other| other.end == node.end);
        let own = empty().position(|other| ptr::eq(other, node)).or_else(|| empty().position(|other| other == node));
        &later[own.map_or(0, |index| index + 1)..]
    }

    /// The source from the end of `first` to the start of `second`, untrimmed. Empty if they are the other way round.
    pub fn slice_between_nodes(&self, first: &ComposerNode, second: &ComposerNode) -> &str {
        let mut cursor = Utf16Cursor::new(&self.source);
        &self.source[cursor.floor(first.end)..cursor.floor(second.start.max(first.end))]
    }

    /// The nodes of built-in kinds, each with its typed view.
    pub fn known_nodes(&self) -> impl Iterator<Item = (&ComposerNode, KnownNode<'_>)> {
        self.nodes().iter().filter_map(|node| Some((node, node.known()?)))
    }

    /// The nodes of the sender's own kinds.
    pub fn unknown_nodes(&self) -> impl Iterator<Item = &ComposerNode> {
        self.nodes().iter().filter(|node| node.known().is_none())
    }
}
