//! Small questions about JSON values.

use std::borrow::Cow;

use serde_json::Value;

use super::digest::plain;

/// Arguments and results nest no deeper, which leaves room for the envelopes around them below the parser's 128.
pub const MAX_DEPTH: usize = 100;

pub fn nests_deeper_than(value: &Value, depth: usize) -> bool {
    match value {
        Value::Array(items) => depth == 0 || items.iter().any(|item| nests_deeper_than(item, depth - 1)),
        Value::Object(object) => depth == 0 || object.values().any(|item| nests_deeper_than(item, depth - 1)),
        _ => false,
    }
}

/// A string as it is, and anything else as JSON.
pub fn as_text(value: &Value) -> Cow<'_, str> {
    match value {
        Value::String(text) => Cow::Borrowed(text),
        Value::Number(number) => Cow::Owned(plain(number)),
        other => Cow::Owned(other.to_string()),
    }
}
