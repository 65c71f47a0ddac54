//! The arguments that a workflow's expressions and code read from its trigger's item.

use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

use super::{
    Hook,
    scan::{Use, uses_in},
};
use crate::domain::Object;

#[derive(Debug, Default)]
pub struct Reads {
    pub arguments: IndexMap<String, Argument>,
    /// The arguments are also used as a whole, so there may be more.
    pub takes_all: bool,
    /// Read from the body where Hookgate sends a query, or the other way round.
    pub never_sent: IndexSet<String>,
}

#[derive(Debug, Default)]
pub struct Argument {
    /// The JSON type that its use implies.
    pub r#type: Option<&'static str>,
    /// Some use allows for its absence.
    pub is_optional: bool,
}

impl Reads {
    /// As a catalog's `input`.
    pub fn input(&self) -> Object {
        let entry = |(name, argument): (&String, &Argument)| {
            let mut schema = argument.r#type.map_or(json!({}), |name| json!({ "type": name }));
            if argument.r#type == Some("array") {
                schema["items"] = json!({});
            }
            if argument.is_optional {
                schema["optional"] = Value::Bool(true);
            }
            (name.clone(), schema)
        };
        self.arguments.iter().map(entry).collect()
    }
}

impl Hook<'_> {
    pub fn reads(&self) -> Reads {
        let has_body = self.has_body();
        let (sent, unsent) = if has_body { ("body", "query") } else { ("query", "body") };
        let mut reads = Reads::default();
        for name in self.path_parameters() {
            reads.arguments.insert(name.to_owned(), Argument { r#type: Some("string"), is_optional: false });
        }
        let given_the_item = self.reach(|node| node.passes_items_on() || node.parameters["includeOtherFields"] == true);
        let steps = self.steps();
        for node in steps.iter().chain(&self.workflow.tools_of(&steps)) {
            let has_item = given_the_item.iter().any(|other| std::ptr::eq(*other, *node));
            for found in uses_in(node, &self.node.name, has_item) {
                let depth = usize::from(!self.is_hookgate_trigger());
                match found.path[..] {
                    [part, name, ..] if depth == 1 && part == unsent => drop(reads.never_sent.insert(name.to_owned())),
                    [part, ..] if depth == 1 && part != sent => {}
                    ["_call", ..] => {}
                    _ if found.path.len() > depth => self.add(&mut reads, &found, depth, has_body),
                    _ => reads.takes_all |= found.path.len() == depth,
                }
            }
        }
        // `$json.query.id ?? $json.body.id` takes either.
        reads.never_sent.retain(|name| !reads.arguments.contains_key(name));
        reads
    }

    fn add(&self, reads: &mut Reads, found: &Use, depth: usize, has_body: bool) {
        let name = found.path[depth];
        let argument = reads.arguments.entry(name.to_owned()).or_default();
        let implied = if found.path.len() > depth + 1 { Some("object") } else { found.r#type };
        argument.r#type = argument.r#type.or(implied).or((!has_body).then_some("string"));
        argument.is_optional |= found.optional_at == Some(depth + 1) && self.path_parameters().all(|it| it != name);
    }
}
