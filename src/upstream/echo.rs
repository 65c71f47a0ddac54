//! The trigger's own item in a result. n8n answers with it when a workflow pauses or only passes it on.

use std::cell::LazyCell;

use serde_json::Value;

use crate::domain::{Object, digest::Digest};

/// What a Webhook node's item says of the request's journey, as opposed to its content.
const ENVELOPE: [&str; 4] = ["headers", "webhookUrl", "executionMode", "jwtPayload"];
const CONTENT: [&str; 3] = ["params", "query", "body"];

/// Where the Hookgate Trigger puts the call's context.
const CONTEXT: &str = "_call";

/// Removes the request's envelope at any depth, and tells whether the request is all there is.
///
/// The redactor knows only the catalog's secrets, and a proxy before n8n may have added headers with its own.
pub fn strip(result: &mut Value, arguments: &Object) -> bool {
    let digest = |object: &Object| Digest::new("item").object(object).finish();
    let sent = LazyCell::new(|| digest(arguments));
    strip_all(result, &|item| item.len() == arguments.len() && digest(item) == *sent)
}

fn strip_all(result: &mut Value, is_sent: &dyn Fn(&Object) -> bool) -> bool {
    match result {
        Value::Object(item) => {
            let is_echo = strip_item(item, is_sent);
            for inner in item.values_mut() {
                strip_all(inner, &|_| false);
            }
            is_echo
        }
        Value::Array(items) => {
            let echoes = items.iter_mut().map(|item| strip_all(item, is_sent)).filter(|is_echo| *is_echo).count();
            echoes > 0 && echoes == items.len()
        }
        _ => false,
    }
}

fn strip_item(item: &mut Object, is_sent: &dyn Fn(&Object) -> bool) -> bool {
    if item.contains_key("webhookUrl") && item.contains_key("headers") && item.contains_key("executionMode") {
        item.retain(|key, _| !ENVELOPE.contains(&key.as_str()));
        return item.keys().all(|key| CONTENT.contains(&key.as_str()));
    }
    if item.get(CONTEXT).is_some_and(|context| context.get("tool").is_some()) {
        item.shift_remove(CONTEXT);
        return is_sent(item);
    }
    false
}
