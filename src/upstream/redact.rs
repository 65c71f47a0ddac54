//! Takes credentials, our own tokens and links, and stack traces out of whatever a workflow sends back.

use std::{borrow::Cow, cmp::Reverse, sync::OnceLock};

use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};
use indexmap::IndexSet;
use regex::{
    bytes::{Regex, RegexBuilder},
    escape,
};
use serde_json::Value;

use super::{signing::ENCODED_CLAIMS_START, spellings};
use crate::domain::{LINK_PREFIX, Secret};

const REDACTED: &str = "[redacted]";

/// A shorter secret also turns up in honest text, so it is removed only where it is a whole value.
const DISTINCTIVE_LENGTH: usize = 8;

/// One or more frames of a JavaScript stack, also where their line breaks have been escaped. A function's name has
/// few words, which keeps a search from reading far past each frame.
const FRAMES: &str = concat!(
    r"(?:(?:\s|\\n|<br>|&nbsp;)*\bat (?:(?:[^\s()]+ ){1,8}\()?[^\s()]*",
    r"(?:(?:\.[cm]?[jt]s|node:[\w/]+|<anonymous>|VmCodeWrapper):\d+:\d+|<anonymous>)\)?)+"
);
const FRAME_HINTS: [&str; 5] = ["js:", ".ts:", "node:internal", "<anonymous>", "VmCodeWrapper"];

/// Escapes that can hide a secret from a search of undecoded JSON.
const JSON_ESCAPES: [&str; 2] = [r"\u00", r"\/"];

/// How many secrets of earlier catalogs are kept, for a process that rotates them all its life.
const MAX_RETIRED: usize = 256;

pub struct Redactor {
    secrets: Vec<Secret>,
    /// Plain literals, which are quick to rule out. Nearly every answer ends here.
    hints: OnceLock<Regex>,
    /// Each pattern with its replacement. As one pattern, a long near miss of one would be read again after every find
    /// of another.
    passes: OnceLock<Vec<(Regex, &'static str)>>,
}

impl Redactor {
    pub fn new(secrets: &[Secret]) -> Self {
        Self { secrets: secrets.to_vec(), hints: OnceLock::new(), passes: OnceLock::new() }
    }

    /// For the next catalog. Workflows and saved executions still hold the secrets that it replaces.
    pub fn followed_by(&self, secrets: &[Secret]) -> Self {
        let all: IndexSet<_> = secrets.iter().chain(&self.secrets).collect();
        Self::new(&Vec::from_iter(all.into_iter().take(secrets.len() + MAX_RETIRED).cloned()))
    }

    pub fn bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        if !self.may_hold_secret(bytes) {
            return Cow::Borrowed(bytes);
        }
        if self.secrets.iter().any(|secret| secret.expose().as_bytes() == bytes) {
            return Cow::Borrowed(REDACTED.as_bytes());
        }
        let mut cleared = Cow::Borrowed(bytes);
        for (pattern, replacement) in self.passes.get_or_init(|| self.compile_passes()) {
            if let Cow::Owned(replaced) = pattern.replace_all(&cleared, replacement.as_bytes()) {
                cleared = Cow::Owned(replaced);
            }
        }
        cleared
    }

    pub fn text(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.bytes(text.as_bytes())).into_owned()
    }

    /// `source` is the text that `value` was parsed from.
    pub fn json(&self, value: &mut Value, source: &[u8]) {
        if self.may_hold_secret(source) {
            self.walk(value);
        }
    }

    fn walk(&self, value: &mut Value) {
        match value {
            Value::String(text) if self.may_hold_secret(text.as_bytes()) => *text = self.text(text),
            Value::Number(number) => {
                let digits = number.to_string();
                if digits.len() >= DISTINCTIVE_LENGTH && self.text(&digits) != digits {
                    *value = REDACTED.into();
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.walk(item)),
            Value::Object(object) => {
                object.values_mut().for_each(|item| self.walk(item));
                let is_suspect = |key: &String| key.len() >= DISTINCTIVE_LENGTH && self.may_hold_secret(key.as_bytes());
                if object.keys().any(is_suspect) {
                    *object = std::mem::take(object).into_iter().map(|(key, item)| (self.text(&key), item)).collect();
                }
            }
            _ => {}
        }
    }

    fn may_hold_secret(&self, bytes: &[u8]) -> bool {
        let compile_hints = || {
            let fixed = FRAME_HINTS.into_iter().chain(JSON_ESCAPES).chain([LINK_PREFIX, ENCODED_CLAIMS_START]);
            let secrets = self.secrets.iter().flat_map(|secret| spellings::hints(secret.expose()));
            // Other scripts may come as `\uXXXX`.
            let any_escape = self.secrets.iter().any(|secret| !secret.expose().is_ascii()).then(|| r"\u".to_owned());
            compile(&any_of(fixed.map(String::from).chain(secrets).chain(self.in_base64()).chain(any_escape)))
        };
        self.hints.get_or_init(compile_hints).is_match(bytes)
    }

    /// Secrets come last, since one that is part of a link would leave the rest of the link unknown.
    fn compile_passes(&self) -> Vec<(Regex, &'static str)> {
        let (short, mut distinctive): (Vec<_>, Vec<_>) =
            self.secrets.iter().map(Secret::expose).partition(|secret| secret.len() < DISTINCTIVE_LENGTH);
        // So that a secret which begins with another is removed whole.
        distinctive.sort_by_key(|secret| Reverse(secret.len()));
        let passes = [
            (format!(r"(?:https?(?::|%3[Aa])[\w.:/%\\\[\]-]*)?{LINK_PREFIX}[\w-]*"), REDACTED),
            (format!(r"(?:[\w-]+\.)?{ENCODED_CLAIMS_START}[\w-]*(?:\.[\w-]+)?"), REDACTED),
            (format!(r"[\w+/-]*(?:{})[\w+/-]*=*", any_of(self.in_base64())), REDACTED),
            (FRAMES.to_owned(), " [stack trace removed]"),
            (Vec::from_iter(distinctive.into_iter().map(spellings::pattern)).join("|"), REDACTED),
            // A short secret is known by its quotes, which JSON within a text still needs.
            (any_of(short.iter().map(|secret| format!("\"{secret}\""))), "\"[redacted]\""),
        ];
        let needed = passes.into_iter().filter(|(pattern, _)| !pattern.is_empty());
        needed.map(|(pattern, replacement)| (compile(&pattern), replacement)).collect()
    }

    /// What each secret looks like within longer base64 text, at each of the three offsets it can have there.
    fn in_base64(&self) -> impl Iterator<Item = String> {
        let distinctive = self.secrets.iter().map(Secret::expose).filter(|secret| secret.len() >= DISTINCTIVE_LENGTH);
        distinctive.chain([LINK_PREFIX, ENCODED_CLAIMS_START]).flat_map(|secret| {
            (0..3).flat_map(|offset| {
                let padded = [&[0; 2][..offset], secret.as_bytes()].concat();
                let own_characters = (offset * 8).div_ceil(6)..padded.len() * 8 / 6;
                let standard = STANDARD_NO_PAD.encode(&padded)[own_characters].to_owned();
                [standard.replace('+', "-").replace('/', "_"), standard]
            })
        })
    }
}

/// Longest first, so that a secret which begins with another is removed whole.
fn any_of(literals: impl Iterator<Item = String>) -> String {
    let mut literals: Vec<_> = literals.filter(|literal| !literal.is_empty()).collect();
    literals.sort_unstable_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
    literals.dedup();
    literals.iter().map(|literal| escape(literal)).collect::<Vec<_>>().join("|")
}

fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).size_limit(usize::MAX).build().expect("every literal is escaped")
}
