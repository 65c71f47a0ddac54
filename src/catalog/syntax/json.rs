//! Turns a part of the tree into JSON, without guessing what `007` or `1.10` was meant to be.

use serde_json::{Number, Value};

use super::{Kind, Node, distinct};
use crate::{
    catalog::{
        report::{Flaw, Report, flaw},
        schema::{
            is_exact,
            keywords::{HOLD_NAMED_SCHEMAS, HOLD_SCHEMAS},
        },
    },
    domain::Object,
};

/// What the keys around a value say that it is.
#[derive(Clone, Copy, PartialEq)]
enum Expected {
    Anything,
    Text,
    Number,
    Schema,
    /// Schemas under names that the user chose, which may look like keywords.
    NamedSchemas,
}

impl Node {
    pub fn to_json(&self, report: &mut Report) -> Value {
        self.json(Expected::Anything, report)
    }

    /// In a JSON Schema, the keyword and the `type` beside it tell what a bare value is.
    pub fn to_schema(&self, report: &mut Report) -> Value {
        self.json(Expected::Schema, report)
    }

    fn json(&self, expected: Expected, report: &mut Report) -> Value {
        match &self.kind {
            Kind::Null | Kind::Unknown => Value::Null,
            Kind::Text(text) | Kind::Expanded(text) => text.as_str().into(),
            Kind::Bare(text) => report.accept(self.at, bare(text, expected)).unwrap_or_else(|| text.as_str().into()),
            Kind::List(items) => items.iter().map(|item| item.json(expected, report)).collect(),
            Kind::Map(entries) => {
                let stated_type = entries.iter().find(|(key, _)| key.value == "type").and_then(|(_, node)| node.text());
                let mut object = Object::with_capacity(entries.len());
                for (key, node) in distinct(entries, report) {
                    let expected = match expected {
                        Expected::Schema => expected_by(key, stated_type),
                        Expected::NamedSchemas => Expected::Schema,
                        _ => Expected::Anything,
                    };
                    object.insert(key.value.clone(), node.json(expected, report));
                }
                object.into()
            }
        }
    }
}

fn expected_by(keyword: &str, stated_type: Option<&str>) -> Expected {
    match (keyword, stated_type) {
        ("minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf", _) => Expected::Number,
        ("enum" | "const" | "default" | "examples", Some("number" | "integer")) => Expected::Number,
        ("enum" | "const" | "default" | "examples", Some("string")) => Expected::Text,
        ("description" | "title" | "pattern" | "required", _) => Expected::Text,
        _ if HOLD_SCHEMAS.contains(&keyword) => Expected::Schema,
        _ if HOLD_NAMED_SCHEMAS.contains(&keyword) => Expected::NamedSchemas,
        _ => Expected::Anything,
    }
}

fn bare(text: &str, expected: Expected) -> Result<Value, Flaw> {
    let unclear = || flaw(format!("{text:?} could be text or a number."), "Put it in quotes, or write a plain number.");
    let digits = text.trim_start_matches(['+', '-', '.']);
    let looks_numeric = digits.starts_with(|c: char| c.is_ascii_digit()) && text.parse::<f64>().is_ok();
    match text {
        _ if expected == Expected::Text => Ok(text.into()),
        "true" | "True" | "TRUE" => Ok(true.into()),
        "false" | "False" | "FALSE" => Ok(false.into()),
        _ if !looks_numeric => Ok(text.into()),
        _ => {
            let number: Number = text.parse().map_err(|_| unclear())?;
            let is_plain = is_exact(&number) && number.to_string() == text;
            if is_plain || expected == Expected::Number { Ok(number.into()) } else { Err(unclear()) }
        }
    }
}
