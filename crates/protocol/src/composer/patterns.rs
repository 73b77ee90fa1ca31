//! The token grammar as JavaScript regular expressions, for editors. They take no flag but `g`.

/// A whole command name, without its slash.
pub const COMMAND_NAME: &str = r"^[a-z][a-z0-9]*(?:-[a-z0-9]+)*$";

/// A command token. Group 1, in lower case, is its name. A match inside [`CODE`] does not count.
pub const COMMAND_TOKEN: &str = r"(?<=^|\s)/([A-Za-z][A-Za-z0-9]*(?:-[A-Za-z0-9]+)*)(?=[.,;:!?]?(?:$|\s))";

/// A command being typed, in the text before the cursor. Group 1 is the query. A match inside [`CODE`] does not count.
pub const COMMAND_TRIGGER: &str = r"(?<=^|\s)/([A-Za-z0-9_-]*)$";

/// A fenced block, which runs to the end if it is never closed, or inline code, which stays within its paragraph.
pub const CODE: &str = concat!(
    r"(?<=^|\n)[ \t]*(`{3,})[^`\n]*(?=\n|$)(?:[\s\S]*?\n[ \t]*\1`*[ \t\r]*(?=\n|$)|[\s\S]*)",
    r"|(?<=^|\n)[ \t]*(~{3,})(?!~)[^~\n]*(?=\n|$)(?:[\s\S]*?\n[ \t]*\2~*[ \t\r]*(?=\n|$)|[\s\S]*)",
    r"|(?<!`)(`+)(?!`)(?:(?!\n[ \t\r]*\n)[\s\S])*?(?<!`)\3(?!`)",
);
