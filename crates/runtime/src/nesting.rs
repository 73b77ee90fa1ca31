//! How deep a stored value may be.

use serde_json::Value;

use crate::Error;

/// JSON is read up to 128 levels deep, and a value is stored and sent inside a few levels of Antiphon's own.
const MAX_VALUE_NESTING: usize = 112;

/// Refuses a value that could be stored but never read back.
pub(crate) fn check_nesting(value: &Value) -> Result<(), Error> {
    fn fits(value: &Value, levels: usize) -> bool {
        match value {
            Value::Array(items) => levels > 0 && items.iter().all(|item| fits(item, levels - 1)),
            Value::Object(fields) => levels > 0 && fields.values().all(|field| fits(field, levels - 1)),
            _ => true,
        }
    }
    if !fits(value, MAX_VALUE_NESTING) {
        return Err(Error::invalid_at(
            "",
            format!("A stored JSON value is nested at most {MAX_VALUE_NESTING} levels deep."),
        ));
    }
    Ok(())
}
