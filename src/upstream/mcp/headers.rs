//! Since 2026-07-28, headers repeat a request's method, its tool, and the arguments that the tool's schema marks.

use base64::{Engine, engine::general_purpose::STANDARD};
use http::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;

use crate::domain::json::as_text;

pub const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
pub const PROTOCOL_VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");

pub fn mirror(headers: &mut HeaderMap, method: &str, params: &Value, schema: Option<&Value>) {
    add(headers, "mcp-method", method);
    if let Some(tool) = params["name"].as_str() {
        add(headers, "mcp-name", tool);
    }
    if let Some(schema) = schema {
        mirror_arguments(headers, schema, &params["arguments"]);
    }
}

fn mirror_arguments(headers: &mut HeaderMap, schema: &Value, arguments: &Value) {
    for (name, schema) in schema["properties"].as_object().into_iter().flatten() {
        match (&arguments[name], schema["x-mcp-header"].as_str()) {
            (inner @ Value::Object(_), _) => mirror_arguments(headers, schema, inner),
            (Value::Null | Value::Array(_), _) | (_, None) => {}
            (scalar, Some(header)) => add(headers, &format!("mcp-param-{header}"), &as_text(scalar)),
        }
    }
}

/// A name that cannot be a header's is left out, and the server then says what it misses.
fn add(headers: &mut HeaderMap, name: &str, text: &str) {
    let is_plain = text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        && text.trim() == text
        && !(text.starts_with("=?base64?") && text.ends_with("?="));
    let value = if is_plain { text.to_owned() } else { format!("=?base64?{}?=", STANDARD.encode(text)) };
    if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) {
        headers.try_insert(name, value).ok();
    }
}
