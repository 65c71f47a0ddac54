//! The digests by which calls find each other: keys, locks and proofs. They are stored, so their form must not change.

use std::time::Duration;

use serde_json::Value;

use super::admit::Admitted;
use crate::{
    catalog::Tool,
    domain::{Key, KeyKind, Object, digest::Digest, json::as_text},
};

/// The call's key, had its tool been called `tool_name`.
pub fn key(call: &Admitted, tool_name: &str) -> Option<Key> {
    let (tool, dedupe) = (&call.tool, call.tool.dedupe.as_ref()?);
    let mut claims: Vec<_> = tool.from_claims.keys().cloned().collect();
    claims.sort();
    let scope = with_values(Digest::new("key").text(tool_name).value(&call.test.into()), &claims, &call.arguments);
    let by_caller = |digest: Digest, kind, text| digest.text(kind).text(&call.caller_id).text(text);

    let (kind, digest, window) = match &call.supplied_key {
        _ if !tool.is_write() => (KeyKind::InProgress, by_caller(scope, "arguments", &call.given), Duration::ZERO),
        _ if !dedupe.by.is_empty() => {
            let mut names = dedupe.by.clone();
            names.sort();
            (KeyKind::Named, with_values(scope.text("named"), &names, &call.arguments), dedupe.named_window())
        }
        Some(supplied) => (KeyKind::Supplied, by_caller(scope, "supplied", supplied), dedupe.named_window()),
        None if tool.hints.idempotent => {
            (KeyKind::InProgress, by_caller(scope, "arguments", &call.given), Duration::ZERO)
        }
        None => (KeyKind::Arguments, by_caller(scope, "arguments", &call.given), dedupe.implicit_window()),
    };
    let window_ms = window.as_millis().try_into().unwrap_or(u64::MAX);
    Some(Key { digest: digest.finish(), kind, window_ms, taken_from: None, freed: false })
}

/// Sorted. An absent argument names nothing to lock.
pub fn locks(tool: &Tool, arguments: &Object) -> Vec<String> {
    let lock = |(name, argument): (&String, &String)| {
        Some(with_value(Digest::new("lock").text(name), arguments.get(argument)?).finish())
    };
    let mut locks: Vec<_> = tool.locks.iter().filter_map(lock).collect();
    locks.sort();
    locks
}

/// What a call of `tool` by this caller shows about the arguments named `same`.
pub fn proof(tool: &str, caller: &str, test: bool, same: &[String], arguments: &Object) -> String {
    with_values(Digest::new("proof").text(tool).text(caller).value(&test.into()), same, arguments).finish()
}

fn with_values(digest: Digest, names: &[String], arguments: &Object) -> Digest {
    let add = |digest: Digest, name| with_value(digest.text(name), arguments.get(name).unwrap_or(&Value::Null));
    names.iter().map(String::as_str).fold(digest, add)
}

/// Order 7 and order "7" are one order, also if two tools, or two versions of one, disagree about its type.
fn with_value(digest: Digest, value: &Value) -> Digest {
    if value.is_number() { digest.text(&as_text(value)) } else { digest.value(value) }
}
