//! The types that a schema allows at each place, and the repairs that follow from them.
//!
//! A shape allows at least what its schema does. So a value that it rules out is invalid, and may be changed.

use std::{fmt, sync::Arc};

use indexmap::IndexMap;
use serde_json::Value;

use super::keywords;
use crate::domain::json::MAX_DEPTH;

const TYPE_NAMES: [&str; 6] = ["null", "boolean", "number", "string", "array", "object"];

/// A set of JSON types, in which an integer is a number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Types(u8);

impl Types {
    pub const ANY: Self = Self(0b11_1111);

    pub fn named(name: &str) -> Self {
        let name = if name == "integer" { "number" } else { name };
        TYPE_NAMES.iter().position(|known| *known == name).map_or(Self::ANY, |index| Self(1 << index))
    }

    pub fn of(value: &Value) -> Self {
        Self(match value {
            Value::Null => 1,
            Value::Bool(_) => 1 << 1,
            Value::Number(_) => 1 << 2,
            Value::String(_) => 1 << 3,
            Value::Array(_) => 1 << 4,
            Value::Object(_) => 1 << 5,
        })
    }

    /// What the `type` of a schema says.
    pub fn stated(schema: &Value) -> Self {
        match &schema["type"] {
            Value::String(name) => Self::named(name),
            Value::Array(names) => Self::union(names.iter().map(|name| Self::named(name.as_str().unwrap_or("null")))),
            _ => Self::ANY,
        }
    }

    fn union(all: impl Iterator<Item = Self>) -> Self {
        Self(all.fold(0, |union, types| union | types.0))
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn admits(self, value: &Value) -> bool {
        self.overlaps(Self::of(value))
    }
}

impl fmt::Display for Types {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = TYPE_NAMES.into_iter().filter(|name| self.overlaps(Self::named(name))).collect();
        f.write_str(&names.join(" or "))
    }
}

#[derive(Clone, Debug)]
pub struct Shape {
    pub types: Types,
    pub properties: IndexMap<String, Shape>,
    pub required: Vec<String>,
    pub default: Option<Value>,
    /// The only values that are allowed, bar null, if the schema lists them.
    pub choices: Option<Arc<[Value]>>,
    /// Of the properties that are not named. None allows anything.
    others: Option<Arc<Shape>>,
    /// Of every item. None allows anything.
    pub items: Option<Arc<Shape>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Join {
    Both,
    Either,
}

impl Shape {
    pub fn any_of(types: Types) -> Self {
        Self {
            types,
            properties: IndexMap::new(),
            required: Vec::new(),
            default: None,
            choices: None,
            others: None,
            items: None,
        }
    }

    /// `schema` has its `$ref`s written out.
    pub fn of(schema: &Value) -> Self {
        let list = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
        let inner = |keyword: &str, unless: &str| {
            schema.get(keyword).filter(|_| schema.get(unless).is_none()).map(|inner| Arc::new(Self::of(inner)))
        };
        let choices = if *schema == false { Some(&[][..]) } else { keywords::choices(schema) };
        let of_choices = choices.map_or(Types::ANY, |choices| Types::union(choices.iter().map(Types::of)));
        let properties = schema["properties"].as_object().into_iter().flatten();
        let own = Self {
            types: Types(Types::stated(schema).0 & of_choices.0),
            choices: choices.map(Into::into),
            properties: properties.map(|(name, schema)| (name.clone(), Self::of(schema))).collect(),
            required: list("required").filter_map(Value::as_str).map(Into::into).collect(),
            default: schema.get("default").cloned(),
            others: inner("additionalProperties", "patternProperties"),
            items: inner("items", "prefixItems"),
        };
        let either = |keyword| list(keyword).map(Self::of).reduce(|a, b| a.join(&b, Join::Either));
        let parts = list("allOf").map(Self::of).chain(either("anyOf")).chain(either("oneOf"));
        let mut shape = parts.fold(own, |shape, part| shape.join(&part, Join::Both));
        // `default: null` is how many generators say "optional".
        shape.default.take_if(|default| !shape.types.admits(default) && default.is_null());
        shape
    }

    fn join(&self, other: &Self, join: Join) -> Self {
        // A branch that allows no object, or no array, has no say in what one holds.
        let decides = |name| match (self.types.overlaps(Types::named(name)), other.types.overlaps(Types::named(name))) {
            (true, false) => Some(self),
            (false, true) => Some(other),
            _ => None,
        };
        let inner = |a: Option<&Self>, b: Option<&Self>| match (a, b, join) {
            (Some(a), Some(b), _) => Some(a.join(b, join)),
            (a, b, Join::Both) => a.or(b).cloned(),
            (_, _, Join::Either) => None,
        };
        let mut joined = Self::any_of(Types(self.types.0 | other.types.0));
        if join == Join::Both {
            joined.types = Types(self.types.0 & other.types.0);
            joined.default = self.default.clone().or_else(|| other.default.clone());
        }
        joined.choices = match (&self.choices, &other.choices, join) {
            (a, b, Join::Both) => a.clone().or_else(|| b.clone()),
            // The usual way to write an optional choice.
            (only, _, Join::Either) if other.types == Types::named("null") => only.clone(),
            (a, b, Join::Either) => a.as_deref().zip(b.as_deref()).map(|(a, b)| [a, b].concat().into()),
        };
        joined.items = match decides("array") {
            Some(only) => only.items.clone(),
            None => inner(self.items.as_deref(), other.items.as_deref()).map(Arc::new),
        };
        if let Some(only) = decides("object") {
            return Self {
                types: joined.types,
                default: joined.default,
                choices: joined.choices,
                items: joined.items,
                ..only.clone()
            };
        }
        for name in self.properties.keys().chain(other.properties.keys()) {
            let shape = || inner(self.property(name), other.property(name)).unwrap_or(Self::any_of(Types::ANY));
            joined.properties.entry(name.clone()).or_insert_with(shape);
        }
        joined.others = inner(self.others.as_deref(), other.others.as_deref()).map(Arc::new);
        joined.required = match join {
            Join::Both => [&self.required[..], &other.required].concat(),
            Join::Either => self.required.iter().filter(|name| other.required.contains(name)).cloned().collect(),
        };
        joined
    }

    pub fn property(&self, name: &str) -> Option<&Self> {
        self.properties.get(name).or(self.others.as_deref())
    }

    /// Reads JSON sent as a string where no string is allowed, and drops a `null` that stands for an absent optional.
    pub fn normalise(&self, value: &mut Value) {
        if let Value::String(text) = &*value
            && !self.types.admits(value)
            && let Some(parsed) = read_losslessly(text).filter(|parsed| self.types.admits(parsed))
        {
            *value = parsed;
        }
        match (value, &self.items) {
            (Value::Array(items), Some(shape)) => items.iter_mut().for_each(|item| shape.normalise(item)),
            (Value::Object(object), _) => object.retain(|name, value| {
                let Some(shape) = self.property(name) else { return true };
                shape.normalise(value);
                let is_optional = || self.properties.contains_key(name) && !self.required.contains(name);
                !(value.is_null() && !shape.types.admits(value) && is_optional())
            }),
            _ => {}
        }
    }

    pub fn fill_defaults(&self, value: &mut Value) {
        match (value, &self.items) {
            (Value::Array(items), Some(shape)) => items.iter_mut().for_each(|item| shape.fill_defaults(item)),
            (Value::Object(object), _) => {
                for (name, shape) in &self.properties {
                    match (object.get_mut(name), &shape.default) {
                        (Some(given), _) => shape.fill_defaults(given),
                        (None, Some(default)) => shape.fill_defaults(object.entry(name).or_insert(default.clone())),
                        (None, None) => {}
                    }
                }
            }
            _ => {}
        }
    }
}

/// Neither `"null"`, which may be the word, nor a number with more digits than a float holds.
fn read_losslessly(text: &str) -> Option<Value> {
    let parsed: Value = serde_json::from_str(text).ok()?;
    let is_lossless = match &parsed {
        Value::Null | Value::String(_) => false,
        Value::Number(number) if number.is_f64() && number.to_string() != text => {
            !text.contains(['e', 'E']) && text.trim_end_matches('0').bytes().filter(u8::is_ascii_digit).count() <= 15
        }
        _ => !crate::domain::json::nests_deeper_than(&parsed, MAX_DEPTH),
    };
    is_lossless.then_some(parsed)
}
