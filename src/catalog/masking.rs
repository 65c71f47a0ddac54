//! Keeps secrets out of the source lines that diagnostics show.
//!
//! A secret may stand under a misspelled key, so where secrets belong, all is hidden that is not known to be harmless.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use super::{
    report::Origin,
    syntax::{Kind, Node},
};

pub const MASK: &str = "***";

/// In bytes. A generated catalog may be one line with thousands of problems.
const AROUND_FOCUS: usize = 200;

const OPEN_SECTIONS: &[&str] = &["tools", "approvals", "endpoints"];

#[rustfmt::skip]
const HARMLESS_KEYS: &[&str] = &[
    "name", "listen", "public_url", "allowed_hosts", "allowed_origins", "store", "retention", "reply_within",
    "shutdown_grace", "max_request_size", "metrics_listen", "type", "url", "callback_url", "webhook_prefix",
    "max_concurrent", "tools", "except", "endpoints", "read_only", "scopes", "rate_limit", "issuer", "audience",
    "jwks_url", "any_subject", "identities",
];

/// Whether a header or key of this name is likely to hold a credential.
pub fn names_a_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["key", "token", "secret", "auth", "pass", "cookie", "credential"].iter().any(|word| name.contains(word))
}

#[derive(Clone, Copy, PartialEq)]
enum Zone {
    Open,
    Guarded,
    Harmless,
    Secret,
}

/// The bytes of a parsed document that may be secret.
pub fn find(document: &Node, hidden: &mut Vec<Range<usize>>) {
    let Kind::Map(sections) = &document.kind else { return walk(document, Zone::Secret, 0, hidden) };
    for (name, section) in sections {
        walk(section, if OPEN_SECTIONS.contains(&name.as_str()) { Zone::Open } else { Zone::Guarded }, 0, hidden);
    }
}

fn walk(node: &Node, zone: Zone, depth: usize, hidden: &mut Vec<Range<usize>>) {
    static ONLY_A_VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^(Bearer |Basic )?\$\{([A-Z0-9_]+|file:[^}]*)\}$").expect("a valid pattern"));
    match &node.kind {
        Kind::List(items) => items.iter().for_each(|item| walk(item, zone, depth, hidden)),
        Kind::Map(entries) => {
            for (key, value) in entries {
                let inner = match zone {
                    Zone::Secret => zone,
                    _ if *key.as_str() == *"headers" => Zone::Secret,
                    _ if names_a_credential(key) && (depth > 0 || value.text().is_some()) => Zone::Secret,
                    Zone::Open => zone,
                    _ if HARMLESS_KEYS.contains(&key.as_str()) => Zone::Harmless,
                    _ => Zone::Guarded,
                };
                // `{ key:abc }` and `{ key: abc,def }` make a key with no value out of a secret.
                let is_word = || key.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
                if matches!(value.kind, Kind::Null) && matches!(inner, Zone::Guarded | Zone::Secret) && !is_word() {
                    hidden.push(key.at.start..key.at.end);
                }
                walk(value, inner, depth + 1, hidden);
            }
        }
        _ => {
            let Some(text) = node.text() else { return };
            let is_secret = match zone {
                Zone::Open => text.contains("://") && text.contains('@'),
                Zone::Harmless => text.contains(['@', '?', '=']) && text.contains([':', '=']),
                Zone::Guarded | Zone::Secret => !text.contains("${") || !ONLY_A_VARIABLE.is_match(text),
            };
            if is_secret {
                hidden.push(node.at.start..node.at.end);
            }
        }
    }
}

/// A line as it may be shown, and what was taken out of it. Of a long line, only the part around `focus` shows.
pub fn show(origin: &Origin, whole: Range<usize>, focus: usize) -> (String, Vec<&str>) {
    let Some(hidden) = &origin.hidden else { return (show_unparsed(&origin.text, whole), Vec::new()) };
    let within = |index: usize| origin.text.floor_char_boundary(index.clamp(whole.start, whole.end));
    let line = within(focus.saturating_sub(AROUND_FOCUS))..within(focus + AROUND_FOCUS);
    let (mut shown, mut secrets, mut next) = (String::new(), Vec::new(), line.start);
    let from_here = &hidden[hidden.partition_point(|range| range.end <= line.start)..];
    for range in from_here.iter().take_while(|range| range.start < line.end) {
        let (start, end) = (range.start.max(next), range.end.clamp(next, line.end));
        shown.extend([&origin.text[next..start], MASK]);
        secrets.push(origin.text[range.clone()].trim_matches(['"', '\'']));
        next = end;
    }
    shown.push_str(&origin.text[next..line.end]);
    // A comment beside a credential often holds the one before it.
    if let Some(comment) =
        shown.find(" #").filter(|_| line != whole || !secrets.is_empty() || names_a_credential(&shown))
    {
        shown.truncate(comment);
    }
    (shown.trim_end().to_owned(), secrets)
}

/// Without a tree, a line shows whole only below a heading that takes no secrets. Otherwise only its key shows.
fn show_unparsed(text: &str, line: Range<usize>) -> String {
    static KEY: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^\s*([A-Za-z_.-]+(:(\s|$)|\s+=\s*))?").expect("a valid pattern"));
    let is_heading = |line: &&str| line.starts_with(|c: char| c == '[' || c.is_alphabetic()) && !line.contains('=');
    let heading = text[..line.end].lines().rev().find(is_heading).unwrap_or_default().trim_start_matches('[');
    let line = text[line].trim_end();
    let is_open = OPEN_SECTIONS.iter().any(|section| heading.starts_with(section));
    match KEY.find(line).map(|key| key.as_str()) {
        Some(key) if key != line && (!is_open || names_a_credential(line)) => format!("{key}{MASK}"),
        _ => line.to_owned(),
    }
}
