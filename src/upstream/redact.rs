//! Takes credentials, our own tokens and links, and stack traces out of whatever a workflow sends back.

use std::{borrow::Cow, sync::OnceLock};

use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};
use regex::{
    bytes::{Captures, Regex, RegexBuilder},
    escape,
};
use serde_json::Value;

use super::signing::ENCODED_CLAIMS_START;
use crate::domain::{LINK_PREFIX, Secret};

const REDACTED: &str = "[redacted]";

/// A shorter secret also turns up in honest text, so it is removed only where it is a whole value.
const DISTINCTIVE_LENGTH: usize = 8;

/// One or more frames of a JavaScript stack, also where their line breaks have been escaped.
const FRAMES: &str = concat!(
    r"(?P<frames>(?:(?:\s|\\n|<br>|&nbsp;)*\bat (?:[^\n()]+ \()?[^\s()]*",
    r"(?:(?:\.[cm]?[jt]s|node:[\w/]+|<anonymous>|VmCodeWrapper):\d+:\d+|<anonymous>)\)?)+)"
);
const FRAME_HINTS: [&str; 5] = ["js:", ".ts:", "node:internal", "<anonymous>", "VmCodeWrapper"];

/// Escapes that can hide a secret from a search of undecoded JSON.
const JSON_ESCAPES: [&str; 2] = [r"\u00", r"\/"];

pub struct Redactor {
    secrets: Vec<Secret>,
    /// Plain literals, which are quick to rule out. Nearly every answer ends here.
    hints: OnceLock<Regex>,
    exact: OnceLock<Regex>,
}

impl Redactor {
    pub fn new(secrets: &[Secret]) -> Self {
        Self { secrets: secrets.to_vec(), hints: OnceLock::new(), exact: OnceLock::new() }
    }

    pub fn bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        if !self.may_hold_secret(bytes) {
            return Cow::Borrowed(bytes);
        }
        if self.secrets.iter().any(|secret| secret.expose().as_bytes() == bytes) {
            return Cow::Borrowed(REDACTED.as_bytes());
        }
        self.exact.get_or_init(|| self.compile_exact()).replace_all(bytes, |found: &Captures| {
            match &found[0] {
                _ if found.name("frames").is_some() => " [stack trace removed]",
                // A short secret is known by its quotes, which JSON within a text still needs.
                [b'"', .., b'"'] => "\"[redacted]\"",
                _ => REDACTED,
            }
        })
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
            let secrets = self.secrets.iter().flat_map(|secret| spellings(secret.expose()));
            // Other scripts may come as `\uXXXX`.
            let any_escape = self.secrets.iter().any(|secret| !secret.expose().is_ascii()).then(|| r"\u".to_owned());
            compile(&any_of(fixed.map(String::from).chain(secrets).chain(self.in_base64()).chain(any_escape)))
        };
        self.hints.get_or_init(compile_hints).is_match(bytes)
    }

    fn compile_exact(&self) -> Regex {
        let whole = |secret: &Secret| match secret.expose() {
            short if short.len() < DISTINCTIVE_LENGTH => vec![format!("\"{short}\"")],
            distinctive => spellings(distinctive),
        };
        let mut patterns = vec![
            format!(r"(?:https?(?::|%3[Aa])[\w.:/%\\\[\]-]*)?{LINK_PREFIX}[\w-]*"),
            format!(r"(?:[\w-]+\.)?{ENCODED_CLAIMS_START}[\w-]*(?:\.[\w-]+)?"),
            format!(r"[\w+/-]*(?:{})[\w+/-]*=*", any_of(self.in_base64())),
            FRAMES.to_owned(),
        ];
        patterns.extend(Some(any_of(self.secrets.iter().flat_map(whole))).filter(|pattern| !pattern.is_empty()));
        compile(&patterns.join("|"))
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

/// A secret as it is, and as JSON, a URL, HTML or hex would spell it.
fn spellings(secret: &str) -> Vec<String> {
    let in_json = |text: &str| {
        let quoted = Value::from(text).to_string();
        quoted[1..quoted.len() - 1].to_owned()
    };
    let in_form: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
    // JavaScript's `encodeURIComponent` leaves these as they are.
    let kept = [("+", "%20"), ("%21", "!"), ("%27", "'"), ("%28", "("), ("%29", ")"), ("%7E", "~")];
    let in_component = kept.iter().fold(in_form.clone(), |text, (from, to)| text.replace(from, to));
    let in_html = maud::html! { (secret) }.into_string();
    vec![secret.into(), in_json(secret), in_json(&in_json(secret)), in_form, in_component, in_html, hex::encode(secret)]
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
