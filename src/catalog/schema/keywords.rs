//! JSON Schema's keywords: which exist, which hold further schemas, and which type each applies to.

use serde_json::Value;

use super::Types;
use crate::catalog::report::{Flaw, flaw, suggest};

#[rustfmt::skip]
pub const HOLD_SCHEMAS: &[&str] = &[
    "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "additionalProperties",
    "unevaluatedProperties", "propertyNames", "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "contentSchema",
];

pub const HOLD_NAMED_SCHEMAS: &[&str] =
    &["properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"];

pub const PROSE: &[&str] = &["title", "description", "examples", "$comment"];

#[rustfmt::skip]
const FOR_ANY_TYPE: &[&str] = &[
    "type", "enum", "const", "default", "format", "deprecated", "readOnly", "writeOnly", "$schema", "$id", "$ref",
    "$anchor",
];

#[rustfmt::skip]
const FOR_ONE_TYPE: [(&str, &[&str]); 4] = [
    ("number", &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"]),
    ("string", &["minLength", "maxLength", "pattern", "contentEncoding", "contentMediaType"]),
    ("array", &["items", "prefixItems", "contains", "minItems", "maxItems", "uniqueItems", "minContains", "maxContains"]),
    ("object", &[
        "properties", "required", "additionalProperties", "patternProperties", "propertyNames", "minProperties",
        "maxProperties", "dependentRequired",
    ]),
];

fn all() -> impl Iterator<Item = &'static str> + Clone {
    let typed = FOR_ONE_TYPE.iter().map(|(_, keywords)| *keywords);
    [FOR_ANY_TYPE, PROSE, HOLD_SCHEMAS, HOLD_NAMED_SCHEMAS].into_iter().chain(typed).flatten().copied()
}

/// The one type that `keyword` constrains. Values of every other type pass it.
pub fn type_for(keyword: &str) -> Option<&'static str> {
    FOR_ONE_TYPE.iter().find(|(_, keywords)| keywords.contains(&keyword)).map(|(name, _)| *name)
}

/// The values that `const` or `enum` lists.
pub fn choices(schema: &Value) -> Option<&[Value]> {
    schema.get("const").map(std::slice::from_ref).or(schema["enum"].as_array().map(Vec::as_slice))
}

/// The schemas directly inside `schema`.
pub fn children(schema: &Value) -> impl Iterator<Item = &Value> {
    schema.as_object().into_iter().flatten().flat_map(|(keyword, value)| match value {
        Value::Object(named) if HOLD_NAMED_SCHEMAS.contains(&keyword.as_str()) => named.values().collect(),
        _ if !HOLD_SCHEMAS.contains(&keyword.as_str()) => Vec::new(),
        Value::Array(schemas) => schemas.iter().collect(),
        one => vec![one],
    })
}

pub fn children_mut(schema: &mut Value) -> impl Iterator<Item = &mut Value> {
    schema.as_object_mut().into_iter().flatten().flat_map(|(keyword, value)| {
        match (value, HOLD_NAMED_SCHEMAS.contains(&keyword.as_str())) {
            (Value::Object(named), true) => named.values_mut().collect(),
            _ if !HOLD_SCHEMAS.contains(&keyword.as_str()) => Vec::new(),
            (Value::Array(schemas), _) => schemas.iter_mut().collect(),
            (one, _) => vec![one],
        }
    })
}

/// `schema` and every schema inside it.
pub fn descendants(schema: &Value) -> impl Iterator<Item = &Value> {
    let mut waiting = vec![schema];
    std::iter::from_fn(move || waiting.pop().inspect(|next| waiting.extend(children(next))))
}

pub fn without_prose(schema: &Value) -> Value {
    fn strip(schema: &mut Value) {
        if let Some(keywords) = schema.as_object_mut() {
            // A description that is not text stays, for the meta-schema to refuse.
            keywords.retain(|keyword, value| match keyword.as_str() {
                "examples" => !value.is_array(),
                keyword => !(PROSE.contains(&keyword) && value.is_string()),
            });
        }
        children_mut(schema).for_each(strip);
    }
    let mut bare = schema.clone();
    strip(&mut bare);
    bare
}

/// The keywords of `schema` itself that do nothing for, or can never be met by, a value of `types`.
pub fn idle(schema: &Value, types: Types) -> impl Iterator<Item = Flaw> {
    schema.as_object().into_iter().flatten().filter_map(move |(keyword, value)| {
        if !keyword.starts_with("x-") && !all().any(|known| known == keyword) {
            let fix = match value {
                Value::Null => "Inside { }, put text that holds a comma in quotes.".into(),
                _ if keyword == "optional" => "Below the top level, list what is needed under `required`.".into(),
                _ => suggest(keyword, all()),
            };
            return Some(flaw(format!("JSON Schema has no keyword {keyword:?}."), fix));
        }
        let fits = match (keyword.as_str(), value) {
            ("const", value) => types.admits(value),
            ("enum", Value::Array(choices)) => choices.iter().all(|choice| choice.is_null() || types.admits(choice)),
            (keyword, _) => type_for(keyword).is_none_or(|name| types.overlaps(Types::named(name))),
        };
        let message = || format!("`{keyword}` does not fit a value of type {types}.");
        (!fits).then(|| flaw(message(), "Change the keyword or the type. An array's choices go under `items`."))
    })
}

/// The idle keywords at any depth, each judged by the `type` beside it.
pub fn idle_anywhere(schema: &Value) -> impl Iterator<Item = Flaw> {
    descendants(schema).flat_map(|schema| idle(schema, Types::stated(schema)))
}
