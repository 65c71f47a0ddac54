//! A tool's arguments: the schema that clients see, and the check that every call passes.

use std::sync::Arc;

use indexmap::IndexSet;
use jsonschema::Validator;
use serde_json::Value;

use super::{
    diagnostics::{closest, some_of},
    schema::{Shape, explain, is_exact},
};
use crate::domain::{
    Object,
    digest::Digest,
    json::{MAX_DEPTH, nests_deeper_than},
    text::shorten,
};

/// Arguments that clients add by themselves. n8n's MCP client has sent the first with every call.
const ADDED_BY_CLIENTS: [&str; 1] = ["toolCallId"];

/// The Hookgate Trigger puts a call's context under this name.
pub(super) const CONTEXT_ARGUMENT: &str = "_call";

pub struct Input {
    pub(super) listed: Arc<Object>,
    pub(super) validator: Arc<Validator>,
    pub(super) shape: Shape,
    pub(super) declared: IndexSet<String>,
    /// The schema itself decides about arguments that it does not name.
    pub(super) open: bool,
    /// The names of `fixed` and `from_claims`.
    pub(super) bound: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Arguments {
    /// Normalised, with defaults, and valid.
    pub filled: Object,
    /// Of the normalised arguments before defaults.
    pub given_digest: String,
}

impl Input {
    /// As clients see it, without the bound arguments.
    pub fn schema(&self) -> &Arc<Object> {
        &self.listed
    }

    /// Whether a call can be sent with this argument, be it given or bound.
    pub fn may_send(&self, name: &str) -> bool {
        self.open || self.declared.contains(name) || self.bound.iter().any(|bound| bound == name)
    }

    /// The error tells a model what to change.
    pub fn admit(&self, mut given: Object) -> Result<Arguments, String> {
        given.retain(|name, _| !ADDED_BY_CLIENTS.contains(&name.as_str()) || self.declared.contains(name));
        let mut problems = self.take_out_undeclared(&mut given);
        let mut value = Value::Object(given);
        self.shape.normalise(&mut value);
        if nests_deeper_than(&value, MAX_DEPTH) {
            return Err(format!("The arguments nest deeper than {MAX_DEPTH} levels."));
        }
        if let Some(path) = inexact_number(&value) {
            let path = shorten(&path.join("."), 160);
            problems.push(format!("`{path}` is beyond ±2^53, so it would be rounded. Such a number must be a string."));
        }
        let given_digest = Digest::new("arguments").value(&value).finish();
        self.shape.fill_defaults(&mut value);
        let is_valid = self.validator.is_valid(&value);
        match value {
            Value::Object(filled) if is_valid && problems.is_empty() => Ok(Arguments { filled, given_digest }),
            value => Err([problems, explain(&self.validator, &value, "The arguments")].concat().join(" ")),
        }
    }

    /// Removes what may not be given, so that the schema's own errors do not say the same again.
    fn take_out_undeclared(&self, given: &mut Object) -> Vec<String> {
        let is_allowed = |name: &str| self.declared.contains(name) || (self.open && !self.is_reserved(name));
        let refuse = |name: &String| {
            let meant = closest(name, self.declared.iter().map(String::as_str));
            let hint = meant.map(|meant| format!(" Did you mean `{meant}`?")).unwrap_or_default();
            format!("`{}` is not an argument of this tool.{hint}", shorten(name, 64))
        };
        let mut problems: Vec<_> = given.keys().filter(|name| !is_allowed(name)).take(8).map(refuse).collect();
        if !problems.is_empty() {
            given.retain(|name, _| is_allowed(name));
            match some_of(self.declared.iter().map(String::as_str)) {
                _ if self.open => {}
                names if names.is_empty() => problems.push("It takes none.".into()),
                names => problems.push(format!("It takes: {names}.")),
            }
        }
        problems
    }

    /// In a query, `tenant[]` reaches a workflow as `tenant`, and many systems ignore case.
    fn is_reserved(&self, name: &str) -> bool {
        let stem = name.split(['[', ']']).find(|part| !part.is_empty()).unwrap_or(name).trim();
        stem == CONTEXT_ARGUMENT || self.bound.iter().any(|bound| bound == name || bound.eq_ignore_ascii_case(stem))
    }
}

/// The path to the first number that n8n would round.
fn inexact_number(value: &Value) -> Option<Vec<String>> {
    let below = |step: &dyn ToString, inner| inexact_number(inner).map(|path| [vec![step.to_string()], path].concat());
    match value {
        Value::Number(number) => (!is_exact(number)).then(Vec::new),
        Value::Array(items) => items.iter().enumerate().find_map(|(index, item)| below(&index, item)),
        Value::Object(object) => object.iter().find_map(|(name, item)| below(name, item)),
        _ => None,
    }
}
