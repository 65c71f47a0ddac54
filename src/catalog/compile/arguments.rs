//! `input`, `input_schema`, `fixed` and `from_claims`, and the keys that name an argument.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

use crate::{
    catalog::{
        Input,
        input::CONTEXT_ARGUMENT,
        report::{Flaw, Place, Report, flaw},
        schema::{Shape, Types, Validators, explain, inline, keywords},
        written::ToolEntry,
    },
    domain::{Object, REPEAT_OF},
};

/// The arguments that a tool is sent with, bound ones included.
#[derive(Default)]
pub struct Sent {
    pub shapes: IndexMap<String, Shape>,
    /// Those that no call lacks.
    certain: Vec<String>,
    /// The schema has errors, so nothing can be said about its arguments.
    pub is_unknown: bool,
}

impl Sent {
    pub fn find(&self, at: Place, name: &str, tool: &str, report: &mut Report) -> Option<&Shape> {
        let shape = self.shapes.get(name);
        if shape.is_none() && !self.is_unknown {
            report.unknown(at, &format!("argument of {tool} named"), name, self.shapes.keys().map(String::as_str));
        }
        shape
    }

    /// For a key, a lock or a path, which would be the same for all calls that lack the argument.
    pub fn need(&self, at: Place, name: &str, tool: &str, report: &mut Report) -> Option<&Shape> {
        let shape = self.find(at, name, tool, report)?;
        if !self.certain.iter().any(|certain| certain == name) {
            let message = format!("A call of {tool} may lack the argument {name:?}.");
            report.error(at, message, "Make it required, or give it a default.");
        }
        Some(shape)
    }
}

pub fn compile(at: Place, entry: &ToolEntry, validators: &mut Validators, report: &mut Report) -> (Input, Sent) {
    let errors_before = report.errors();
    let at = entry.input_schema.at.or(entry.input.at).unwrap_or(at);
    let mut schema = written_schema(entry, report);
    let bound = bound_names(entry, report);
    let mut sent = Sent { certain: bound.clone(), ..Sent::default() };
    for name in &bound {
        let fixed = entry.fixed.entries().iter().find(|(known, _)| known.value == *name).map(|(_, value)| &value.0);
        let declared = hide(&mut schema, name).map(|declared| Shape::of(&declared));
        let shape = fixed.map(|value| Shape::any_of(Types::of(value))).or(declared);
        sent.shapes.insert(name.clone(), shape.unwrap_or(Shape::any_of(Types::ANY)));
    }

    let built =
        if report.errors() == errors_before { report.accept(at, build(schema, bound, validators)) } else { None };
    let is_unread = |stated: bool, read: bool| stated && !read;
    sent.is_unknown = built.is_none()
        || is_unread(entry.input.is_stated(), entry.input.get().is_some_and(|input| input.unread.is_empty()))
        || is_unread(entry.input_schema.is_stated(), entry.input_schema.get().is_some());
    let input = built.unwrap_or_else(|| build(json!({}), Vec::new(), validators).expect("the empty schema is valid"));
    for name in &input.declared {
        let shape = input.shape.properties.get(name).cloned().unwrap_or(Shape::any_of(Types::ANY));
        if shape.default.is_some() || input.shape.required.contains(name) {
            sent.certain.push(name.clone());
        }
        sent.shapes.insert(name.clone(), shape);
    }
    for name in [REPEAT_OF, CONTEXT_ARGUMENT].into_iter().filter(|name| sent.shapes.contains_key(*name)) {
        report.error(at, format!("Hookgate uses the argument name {name:?} itself."), "Choose another.");
    }
    (input, sent)
}

fn written_schema(entry: &ToolEntry, report: &mut Report) -> Value {
    if let Some((at, schema)) = entry.input_schema.given() {
        if entry.input.get().is_some() {
            report.error(at, "There is both `input` and `input_schema`.", "Keep one.");
        }
        // It may come from another server, with that server's own keywords.
        keywords::idle_anywhere(&schema.0).for_each(|idle| report.warn(at, idle.message, idle.fix));
        return schema.0.clone();
    }
    let (mut properties, mut required) = (Object::new(), Vec::new());
    for (name, argument) in entry.input.entries() {
        keywords::idle_anywhere(&argument.schema).for_each(|idle| report.error(name.at, idle.message, idle.fix));
        properties.insert(name.value.clone(), argument.schema.clone());
        required.extend(argument.required.then(|| Value::from(name.as_str())));
    }
    let mut schema = json!({ "type": "object" });
    schema["properties"] = properties.into();
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    schema["additionalProperties"] = false.into();
    schema
}

fn bound_names(entry: &ToolEntry, report: &mut Report) -> Vec<String> {
    let mut names: Vec<_> = entry.fixed.entries().iter().map(|(name, _)| name.value.clone()).collect();
    for (name, _) in entry.from_claims.entries() {
        if names.contains(name) {
            report.error(name.at, format!("{:?} is in both `fixed` and `from_claims`.", name.value), "Keep one.");
        }
        names.push(name.value.clone());
    }
    names
}

/// Takes an argument out of the schema, and returns what was said of it.
fn hide(schema: &mut Value, name: &str) -> Option<Value> {
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|required| required != name);
    }
    schema.get_mut("properties")?.as_object_mut()?.shift_remove(name)
}

fn build(mut schema: Value, bound: Vec<String>, validators: &mut Validators) -> Result<Input, Flaw> {
    if !Types::stated(&schema).overlaps(Types::named("object")) {
        return Err(flaw("A tool's arguments are an object.", "Write `type: object`, with `properties`."));
    }
    schema["type"] = "object".into();
    let mut inlined = inline(&schema)?;
    let levels = same_level(&inlined);
    let names = |level: &&Value| {
        let properties = level["properties"].as_object().into_iter().flat_map(Object::keys).cloned();
        let required = level["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        properties.chain(required.map(str::to_owned)).collect::<Vec<_>>()
    };
    let declared: IndexSet<_> = levels.iter().flat_map(names).collect();
    if let Some(name) = bound.iter().find(|name| declared.contains(*name)) {
        let message = format!("{name:?} is bound, but the schema uses it below `allOf`, `$ref` or the like.");
        return Err(flaw(message, "Take it out of the schema."));
    }
    let states = |keyword: &str| levels.iter().any(|level| level.get(keyword).is_some_and(|value| *value != false));
    let (takes_others, has_patterns) =
        (states("additionalProperties") || states("unevaluatedProperties"), states("patternProperties"));
    if has_patterns && !takes_others {
        inlined.to_mut()["unevaluatedProperties"] = false.into();
    }
    let validator = validators.compile(&inlined)?;
    check_defaults(&inlined, validators)?;
    let shape = Shape::of(&inlined);
    let listed = Arc::new(if let Value::Object(listed) = schema { listed } else { Object::new() });
    Ok(Input { listed, validator, shape, declared, open: takes_others || has_patterns, bound })
}

/// The schema, and those inside it that speak of the same object.
fn same_level(schema: &Value) -> Vec<&Value> {
    let lists = ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|keyword| schema[keyword].as_array()).flatten();
    let single = ["if", "then", "else"].into_iter().filter_map(|keyword| schema.get(keyword));
    let dependent = schema["dependentSchemas"].as_object().into_iter().flat_map(Object::values);
    [schema].into_iter().chain(lists.chain(single).chain(dependent).flat_map(same_level)).collect()
}

/// A default that does not fit would fail every call that relies on it, and blame the model.
fn check_defaults(root: &Value, validators: &mut Validators) -> Result<(), Flaw> {
    for (name, schema) in keywords::descendants(root).filter_map(|schema| schema["properties"].as_object()).flatten() {
        let Some(default) = schema.get("default").filter(|default| !default.is_null()) else { continue };
        let mut alone = schema.clone();
        if let Some(dialect) = root.get("$schema") {
            alone["$schema"] = dialect.clone();
        }
        let problems = explain(&*validators.compile(&alone)?, default, "It");
        if !problems.is_empty() {
            return Err(flaw(format!("The default of {name:?} does not fit. {}", problems.join(" ")), "Change it."));
        }
    }
    Ok(())
}
