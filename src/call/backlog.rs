//! The memory that each caller's waiting calls take. A count alone would allow thousands of the largest size.

use std::collections::HashMap;

use serde_json::Value;

use crate::domain::{Code, Fault, Mutex, Object};

const MAX_BYTES: usize = 256 << 20;

#[derive(Default)]
pub struct Backlog(Mutex<HashMap<String, usize>>);

/// One call's part. Dropping it makes room.
pub struct Share<'a> {
    backlog: &'a Backlog,
    caller: String,
    bytes: usize,
}

impl Backlog {
    pub fn check(&self, caller: &str) -> Result<(), Fault> {
        if self.0.lock().get(caller).is_some_and(|bytes| *bytes >= MAX_BYTES) {
            let message = format!("Your calls that are waiting already take {} MiB.", MAX_BYTES >> 20);
            return Err(Code::Busy.because(message));
        }
        Ok(())
    }

    pub fn add(&self, caller: String, arguments: &Object) -> Share<'_> {
        let bytes = size_of_object(arguments);
        *self.0.lock().entry(caller.clone()).or_default() += bytes;
        Share { backlog: self, caller, bytes }
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        let mut all = self.backlog.0.lock();
        match all.get_mut(&self.caller) {
            Some(bytes) if *bytes > self.bytes => *bytes -= self.bytes,
            _ => drop(all.remove(&self.caller)),
        }
    }
}

fn size_of_object(object: &Object) -> usize {
    object.iter().map(|(name, value)| size_of::<String>() + name.len() + size_of_value(value)).sum()
}

fn size_of_value(value: &Value) -> usize {
    let held = match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(size_of_value).sum(),
        Value::Object(object) => size_of_object(object),
        _ => 0,
    };
    size_of::<Value>() + held
}
