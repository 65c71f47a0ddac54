//! JSON Schema: compiling it safely, and what can be told from it.

mod explain;
pub mod keywords;
mod refs;
mod shape;

use std::{collections::HashMap, sync::Arc};

pub use explain::explain;
use jsonschema::{PatternCache, PatternOptions, ValidationError, Validator};
pub use refs::inline;
use serde_json::{Number, Value};
pub use shape::{Shape, Types};

use super::report::{Flaw, flaw};
use crate::domain::text::shorten;

/// Whether JavaScript, and so n8n, holds this number as it was written. A float of 2^53 may have been 2^53 + 1.
pub fn is_exact(number: &Number) -> bool {
    const LIMIT: u64 = 1 << 53;
    match number.as_i128() {
        Some(whole) => whole.unsigned_abs() <= LIMIT.into(),
        None => number.as_f64().is_some_and(|float| float.abs() < LIMIT as f64),
    }
}

/// Compiles each distinct schema, and each distinct pattern, once.
#[derive(Default)]
pub struct Validators {
    compiled: HashMap<String, Result<Arc<Validator>, Flaw>>,
    patterns: PatternCache,
}

impl Validators {
    /// `schema` has passed `inline`. Words for people are left out, so schemas that differ only in them share one.
    pub fn compile(&mut self, schema: &Value) -> Result<Arc<Validator>, Flaw> {
        let schema = keywords::without_prose(schema);
        let compile = || {
            let options = jsonschema::options()
                .offline()
                .should_validate_formats(true)
                .with_pattern_options(PatternOptions::fancy_regex().backtrack_limit(100_000))
                .with_pattern_cache(self.patterns.clone());
            options.build(&schema).map(Arc::new).map_err(|error| unsound(&error))
        };
        self.compiled.entry(schema.to_string()).or_insert_with(compile).clone()
    }
}

pub fn unsound(error: &ValidationError) -> Flaw {
    let place = error.instance_path().as_str();
    let place = if place.is_empty() { String::new() } else { format!(" at {place}") };
    let fix = match place.rsplit('/').next() {
        Some("type") => "The types are string, number, integer, boolean, array, object and \"null\".",
        Some("pattern") => "Write a regular expression as JavaScript has them.",
        _ => "See json-schema.org for what the keyword takes.",
    };
    flaw(format!("The schema is not valid{place}: {}.", shorten(&error.to_string(), 200)), fix)
}
