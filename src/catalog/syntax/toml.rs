//! Builds the tree from TOML.

use std::ops::Range;

use toml::de::{DeTable, DeValue};

use super::{Kind, Node, Spanned};
use crate::catalog::report::{Flaw, Place, flaw};

pub fn parse(text: &str, origin: Place) -> Result<Vec<Node>, (Place, Flaw)> {
    let table = DeTable::parse(text).map_err(|error| {
        let message = format!("This is not TOML: {}.", error.message());
        (place(origin, error.span().unwrap_or_default()), flaw(message, "Put text in quotes, and state each key once."))
    })?;
    Ok(vec![Node { at: origin, kind: kind(DeValue::Table(table.into_inner()), origin) }])
}

fn place(origin: Place, span: Range<usize>) -> Place {
    Place { start: span.start, end: span.end, ..origin }
}

fn node(value: toml::Spanned<DeValue>, origin: Place) -> Node {
    Node { at: place(origin, value.span()), kind: kind(value.into_inner(), origin) }
}

fn kind(value: DeValue, origin: Place) -> Kind {
    match value {
        DeValue::String(text) => Kind::Text(text.into_owned()),
        DeValue::Integer(number) => Kind::Bare(match i128::from_str_radix(number.as_str(), number.radix()) {
            Ok(number) => number.to_string(),
            Err(_) => number.to_string(),
        }),
        DeValue::Float(number) => Kind::Bare(number.as_str().trim_start_matches('+').to_owned()),
        DeValue::Boolean(flag) => Kind::Bare(flag.to_string()),
        DeValue::Datetime(moment) => Kind::Text(moment.to_string()),
        DeValue::Array(items) => Kind::List(items.into_iter().map(|item| node(item, origin)).collect()),
        DeValue::Table(table) => {
            let entries = table.into_iter().map(|(key, value)| {
                (Spanned { at: place(origin, key.span()), value: key.into_inner().into_owned() }, node(value, origin))
            });
            Kind::Map(entries.collect())
        }
    }
}
