//! `unless`: the arguments for which a rule asks no approval.
//!
//! In JSON Schema, `maximum` passes any string and `properties` any object that lacks them. Here both must fail.

use indexmap::IndexSet;
use jsonschema::{PatternOptions, Validator};
use serde_json::Value;

use super::{
    report::{Flaw, flaw, suggest},
    schema::{Shape, Types, keywords, unsound},
};
use crate::domain::{Object, json::as_text};

/// The keywords that can be made to fail closed, beside those for one type.
const GENERAL_KEYWORDS: [&str; 7] = ["type", "enum", "const", "format", "allOf", "anyOf", "not"];

#[derive(Default)]
pub struct Condition {
    written: Object,
    tests: Vec<(String, Validator)>,
}

impl Condition {
    pub(super) fn add(&mut self, argument: &str, schema: &Value) -> Result<(), Flaw> {
        let mut strict = schema.clone();
        tighten(&mut strict, false)?;
        // A backtracking pattern can give up, which `not` would turn into a pass.
        let options = jsonschema::options().offline().with_pattern_options(PatternOptions::regex());
        let options = options.should_validate_formats(true).should_ignore_unknown_formats(false);
        self.tests.push((argument.to_owned(), options.build(&strict).map_err(|error| unsound(&error))?));
        self.written.insert(argument.to_owned(), keywords::without_prose(schema));
        Ok(())
    }

    /// Every argument that it names is present and fits.
    pub fn holds(&self, arguments: &Object) -> bool {
        let passes = |(name, test): &(String, Validator)| arguments.get(name).is_some_and(|value| test.is_valid(value));
        !self.tests.is_empty() && self.tests.iter().all(passes)
    }

    /// A schema for each argument.
    pub fn written(&self) -> &Object {
        &self.written
    }
}

/// Adds the `type` and `required` that the keywords imply. Under `not`, leaving them out is what fails closed.
fn tighten(schema: &mut Value, negated: bool) -> Result<(), Flaw> {
    if let Some(idle) = keywords::idle(schema, Types::stated(schema)).next() {
        return Err(idle);
    }
    let says_nothing = || flaw("Every value fits this, so it decides nothing.", "Add a test such as `maximum`.");
    let Some(own) = schema.as_object_mut() else { return if *schema == true { Err(says_nothing()) } else { Ok(()) } };
    own.retain(|keyword, _| !keywords::PROSE.contains(&keyword.as_str()));
    let is_supported = |keyword: &str| {
        GENERAL_KEYWORDS.contains(&keyword)
            || (keywords::type_for(keyword).is_some() && !keyword.starts_with("content"))
    };
    if let Some(keyword) = own.keys().find(|keyword| !is_supported(keyword)) {
        return Err(flaw(format!("`{keyword}` cannot be used in `unless`."), "Test the value with other keywords."));
    }
    if own.is_empty() {
        return Err(says_nothing());
    }
    if let Some((keyword, _)) = own.iter().find(|(keyword, value)| is_blank(keyword, value)) {
        return Err(flaw(format!("`{keyword}` is empty here, so it decides nothing."), "Fill it in."));
    }
    let negation = own.shift_remove("not");
    keywords::children_mut(schema).try_for_each(|child| tighten(child, negated))?;
    if let Some(mut negation) = negation {
        tighten(&mut negation, !negated)?;
        schema["not"] = negation;
    }
    if !negated {
        let implied_type = |keyword: &String| keywords::type_for(keyword).or((keyword == "format").then_some("string"));
        let implied = schema.as_object().into_iter().flat_map(Object::keys).filter_map(implied_type);
        let mut all: Vec<_> = implied.map(|name| serde_json::json!({ "type": name })).collect();
        let named = schema["properties"].as_object().map(|named| named.keys().collect::<Vec<_>>());
        all.extend(named.map(|names| serde_json::json!({ "required": names })));
        all.insert(0, schema.take());
        *schema = serde_json::json!({ "allOf": all });
    }
    Ok(())
}

/// Whether a keyword looks begun and not finished. Every value passes it, or passes the `not` around it.
fn is_blank(keyword: &str, value: &Value) -> bool {
    match (keyword, value) {
        ("const", value) => value.is_null(),
        ("not", Value::Bool(_)) => true,
        (_, Value::String(text)) => text.is_empty(),
        (_, Value::Array(items)) => items.iter().all(Value::is_null),
        (_, Value::Object(entries)) => entries.is_empty() && keyword != "not",
        _ => false,
    }
}

/// Whether `schema` makes sense for an argument of this shape.
pub(super) fn check_fit(schema: &Value, shape: &Shape) -> Result<(), Flaw> {
    if let Some(idle) = keywords::idle(schema, shape.types).next() {
        return Err(idle);
    }
    if !Types::stated(schema).overlaps(shape.types) {
        return Err(flaw(format!("`type` does not fit a value of type {}.", shape.types), "Remove it."));
    }
    let only_type = keywords::without_prose(schema).as_object().is_some_and(|own| own.keys().eq(["type"]));
    if only_type && schema["type"] != "integer" && Types::stated(schema) == shape.types {
        return Err(flaw(
            "Every value of the argument has this type, so it decides nothing.",
            "Add a test such as `maximum`.",
        ));
    }
    check_choices(schema, shape)?;
    let branches = ["allOf", "anyOf"].into_iter().filter_map(|keyword| schema[keyword].as_array()).flatten();
    branches.chain(schema.get("not")).try_for_each(|branch| check_fit(branch, shape))?;
    let described =
        schema["properties"].as_object().into_iter().flatten().map(|(name, inner)| (name.as_str(), Some(inner)));
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    for (name, inner) in described.chain(required.map(|name| (name, None))) {
        match shape.properties.get(name) {
            Some(shape) => inner.map_or(Ok(()), |inner| check_fit(inner, shape))?,
            None if shape.properties.is_empty() => {}
            None => {
                let fix = suggest(name, shape.properties.keys().map(String::as_str));
                return Err(flaw(format!("The argument has no property {name:?}."), fix));
            }
        }
    }
    let of_items = ["items", "contains"].into_iter().filter_map(|keyword| schema.get(keyword));
    shape.items.as_ref().map_or(Ok(()), |items| of_items.into_iter().try_for_each(|inner| check_fit(inner, items)))
}

/// Under `not`, a misspelled value would exempt the very calls that it was meant to hold.
fn check_choices(schema: &Value, shape: &Shape) -> Result<(), Flaw> {
    let Some((named, possible)) = keywords::choices(schema).zip(shape.choices.as_deref()) else { return Ok(()) };
    let possible: IndexSet<_> = possible.iter().map(as_text).collect();
    match named.iter().find(|value| !value.is_null() && !possible.contains(&as_text(value))) {
        Some(value) => {
            let fix = suggest(&as_text(value), possible.iter().map(AsRef::as_ref));
            Err(flaw(format!("The argument can never be {value}."), fix))
        }
        None => Ok(()),
    }
}
