//! Hashes that name things: keys, locks and tool definitions. They are stored, so their form must not change.

use aws_lc_rs::digest::{SHA256, digest};
use serde_json::{Number, Value};

use super::Object;

pub fn sha256(bytes: &[u8]) -> [u8; 32] {
    let mut hash = [0; 32];
    hash.copy_from_slice(digest(&SHA256, bytes).as_ref());
    hash
}

/// Hashes a sequence of values so that equal meanings agree: key order, `1` and `1.0` do not matter.
pub struct Digest(Vec<u8>);

impl Digest {
    /// `purpose` keeps digests of different kinds apart.
    pub fn new(purpose: &str) -> Self {
        Self(Vec::with_capacity(256)).text(purpose)
    }

    pub fn text(mut self, text: &str) -> Self {
        self.tagged(b's', text.len(), text.as_bytes());
        self
    }

    pub fn value(self, value: &Value) -> Self {
        match value {
            Value::Null => self.scalar("null"),
            Value::Bool(flag) => self.scalar(if *flag { "true" } else { "false" }),
            Value::Number(number) => self.scalar(&plain(number)),
            Value::String(text) => self.text(text),
            Value::Array(items) => items.iter().fold(self.open(b'a', items.len()), Self::value),
            Value::Object(object) => self.object(object),
        }
    }

    pub fn object(self, object: &Object) -> Self {
        let mut entries: Vec<_> = object.iter().collect();
        entries.sort_unstable_by_key(|(name, _)| *name);
        entries.into_iter().fold(self.open(b'o', object.len()), |digest, (name, value)| digest.text(name).value(value))
    }

    /// 128 bits in hex: too many to collide, and few enough to keep an index small.
    pub fn finish(self) -> String {
        hex::encode(&sha256(&self.0)[..16])
    }

    fn scalar(mut self, text: &str) -> Self {
        self.tagged(b'n', text.len(), text.as_bytes());
        self
    }

    fn open(mut self, tag: u8, length: usize) -> Self {
        self.tagged(tag, length, &[]);
        self
    }

    fn tagged(&mut self, tag: u8, length: usize, bytes: &[u8]) {
        self.0.push(tag);
        self.0.extend_from_slice(&(length as u64).to_le_bytes());
        self.0.extend_from_slice(bytes);
    }
}

/// A number without exponent or needless fraction. Adding zero turns `-0.0` into `0`.
pub fn plain(number: &Number) -> String {
    match number.as_f64() {
        Some(float) if number.is_f64() => (float + 0.0).to_string(),
        _ => number.to_string(),
    }
}
